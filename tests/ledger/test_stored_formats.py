"""What a released version stored opens whole in this one."""

import math
import sqlite3
from contextlib import closing

import pytest
from stored_project import DATA, FILES, FORMATS, PLACE, TORN, write_files

from hermes_nb import Ledger
from hermes_nb.store import schema

NUMBERS = range(1, len(schema.MIGRATIONS) + 1)
TABLES = "SELECT name FROM sqlite_master WHERE type != 'index' AND name {} LIKE 'cached%'"


def connect(path):
    return closing(sqlite3.connect(path, isolation_level=None))


def dump(number):
    return (FORMATS / f"{number}.sql").read_text(encoding="utf-8")


@pytest.fixture(params=NUMBERS)
def stored(request, tmp_path):
    """A ledger of each format, whose project is no longer on disk."""
    with connect(tmp_path / "hermes.db") as connection:
        connection.executescript(dump(request.param).replace(PLACE, str(tmp_path)))
    return Ledger(tmp_path / "hermes.db")


@pytest.fixture(params=["with its caches", "from its plain tables"])
def opened_either_way(request, stored):
    with connect(stored.path) as connection:
        for (table,) in connection.execute(TABLES.format("")).fetchall():
            if request.param == "from its plain tables":
                connection.execute(f"DELETE FROM {table}")
    return stored


@pytest.mark.parametrize("number", NUMBERS)
def test_a_released_migration_is_never_edited(number):
    def layout(script):
        with connect(":memory:") as connection:
            connection.executescript(script)
            return set(connection.execute("SELECT name, sql FROM sqlite_master"))

    assert layout("".join(schema.MIGRATIONS[:number])) == layout(dump(number))


def test_every_promised_column_keeps_its_rows(stored):
    with connect(stored.path) as connection:
        before = {}
        for (table,) in connection.execute(TABLES.format("NOT")).fetchall():
            rows = connection.execute(f"SELECT * FROM {table}")
            columns = ", ".join(column[0] for column in rows.description)
            before[f"SELECT {columns} FROM {table}"] = rows.fetchall()
    assert stored.names("family") == ["abl", "fit", "tasks"]
    with connect(stored.path) as connection:
        assert all(before.values())
        assert {query: connection.execute(query).fetchall() for query in before} == before


def test_its_runs_are_whole(opened_either_way, tmp_path):
    runs = opened_either_way.runs().set_index("name")
    assert len(runs) == 12
    wide = runs.loc["results/abl_wide_seed1"]
    assert wide[["family", "arm", "seed"]].tolist() == ["abl", "wide", 1]
    assert {"notes", "sentences"} <= set(opened_either_way.names("corpus"))
    assert wide[["config.lr", "config.width", "config.clip"]].tolist() == [0.001, 512, math.inf]
    assert wide["source_path"] == str(tmp_path / "project/results/abl_wide_seed1.json")
    assert "Twice as wide." in repr(opened_either_way.detail("project", wide.name))


def test_its_numbers_are_whole(opened_either_way):
    fit = opened_either_way.metrics(family="fit").set_index("arm")
    summary = ["value", "step", "min", "max", "points"]
    assert fit.loc["calm", summary].tolist() == [2.5, 3, 1.5, 3.5, 3]
    assert fit[summary].astype(float).loc["wild"].tolist() == pytest.approx(
        [math.nan, 3, 3.5, math.inf, 3], nan_ok=True
    )
    ranked = opened_either_way.compare("abl")
    assert ranked[["arm", "value", "seeds"]].values.tolist() == [
        ["wide", 1.25, 3],
        ["base", 3.25, 3],
    ]
    assert opened_either_way.compare("tasks")[["condition", "arm", "value"]].values.tolist() == [
        ["mnist", "cnn", 0.75],
        ["mnist", "mlp", 0.625],
        ["svhn", "cnn", 0.5],
        ["svhn", "mlp", 0.25],
    ]


def test_its_problems_are_whole(opened_either_way, tmp_path):
    paths = {str(tmp_path / "project" / path) for path in (TORN, "broken/results.json")}
    assert paths <= set(opened_either_way.problems()["path"])


def test_its_measurement_still_verifies_the_data(opened_either_way, tmp_path):
    write_files(tmp_path / "sentences", DATA)
    assert opened_either_way.corpus.verify("sentences")["result"].tolist() == ["verified"]
    write_files(tmp_path / "sentences", {"test.txt": DATA["test.txt"].upper()})
    assert opened_either_way.corpus.verify("sentences")["result"].tolist() == ["changed"]


def test_a_scan_keeps_the_last_rows_of_a_file_that_is_still_torn(stored, tmp_path):
    write_files(tmp_path / "project", {**FILES, TORN: FILES[TORN][:20]})
    assert stored.scan(tmp_path / "project")["runs"].tolist() == [12]
    wide = stored.compare("abl").iloc[0]
    assert (wide["value"], wide["seeds"]) == (1.25, 3)
    assert "stale_source" in wide["flags"]
