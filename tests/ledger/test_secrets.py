"""A secret in a user's file is in no byte of the ledger, and of nothing that it gives out."""

import json
import os
import sqlite3
import stat
from contextlib import closing

import pandas as pd
import pytest
from leaky_project import Planter, each_run, everything_shown, leaky_files, ledger_bytes

import hermes_nb
from hermes_nb import Ledger, RunRecord
from hermes_nb.scan import cache, packing, pipeline
from hermes_nb.store import database
from hermes_nb.store.schema import MIGRATIONS

FAMILIES = ["abl", "logs", "named", "net", "numbered", "table"]
NUMBERS = "SELECT run_id, metric, value, step, min, max, points FROM run_metrics"
posix_only = pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def connect(ledger):
    return closing(sqlite3.connect(ledger.path, isolation_level=None))


@pytest.mark.parametrize("seed", range(6))
def test_a_planted_secret_is_in_no_byte_stored_or_shown(scan, seed):
    plant = Planter(seed)
    ledger = scan(leaky_files(plant))
    curves = ledger.curves("named").to_csv()
    explained = ledger.why("named").to_csv() + ledger.why("kaggle.json").to_csv()
    assert not plant.found_in(everything_shown(ledger) + curves + explained)
    assert not plant.found_in(ledger_bytes(ledger))
    for family in FAMILIES:
        ranked = ledger.compare(family)
        assert ranked[["arm", "seeds"]].values.tolist() == [["wide", 3], ["base", 3]]
        assert ranked.ledger.verdict.kind == "clear"


@pytest.mark.parametrize("other", ["a-second-password", None, "absent"])
def test_a_secret_neither_names_an_arm_nor_confounds_one(scan, other):
    secrets = {"base": {"password": "swordfish"}, "wide": {"password": other}}
    secrets["wide"] = {} if other == "absent" else secrets["wide"]
    ledger = scan(
        {
            f"results/run{number}.json": {
                "config": {"model": arm, "seed": seed, **secrets[arm]},
                "val_loss": loss,
            }
            for number, (arm, seed, loss) in enumerate(each_run())
        }
    )
    ranked = ledger.compare("results")
    assert ranked["arm"].tolist() == ["wide", "base"]
    assert "password" not in repr(ranked) + ranked.to_csv() + ranked.ledger.caveats().to_csv()
    assert ledger.runs()["config.password"][0] == "***"


def test_rows_that_only_a_secret_tells_apart_are_all_kept(scan):
    rows = "".join(
        f"{word},0.{place + 5}\n" for place, word in enumerate(["tulip", "daisy", "lily"])
    )
    ledger = scan({"results.csv": f"password,accuracy\n{rows}"})
    assert sorted(ledger.metrics()["value"]) == [0.5, 0.6, 0.7]
    assert b"tulip" not in ledger_bytes(ledger)


def test_folders_that_differ_only_in_a_secret_stay_apart_and_are_watched(scan, write, opened):
    plant = Planter(0)
    paths = sorted(f"runs/lr=0.1,token={plant.secret()}/metrics.csv" for _ in range(2))
    ledger = scan(
        {path: f"step,acc\n1,0.1\n2,0.{n + 2}\n3,0.{n + 4}\n" for n, path in enumerate(paths)}
    )
    (family,) = ledger.names("family")
    assert sorted(ledger.curves(family)["value"]) == [0.1, 0.1, 0.2, 0.3, 0.4, 0.5]
    written = ledger_bytes(ledger)
    with opened(root := write({})) as read:
        ledger.runs()
        ledger.scan(root)
    assert not read
    assert ledger_bytes(ledger) == written
    write({paths[1]: "step,acc\n1,0.1\n2,0.2\n3,0.9\n"})
    assert sorted(ledger.metrics()["value"]) == [0.4, 0.9]
    assert not plant.found_in(ledger_bytes(ledger))


def test_a_config_is_stored_only_while_it_has_a_result(scan, write):
    ledger = scan({"wide.yaml": "colour: heliotrope\n", "results/base.json": {"val_loss": 2.5}})
    assert b"heliotrope" not in ledger_bytes(ledger)
    root = write({"results/wide.json": {"val_loss": 1.5}})
    assert ledger.runs().set_index("arm")["config.colour"]["wide"] == "heliotrope"
    (root / "results/wide.json").unlink()
    ledger.scan(root)
    assert b"heliotrope" not in ledger_bytes(ledger)


def test_a_problem_row_quotes_no_secret(scan):
    plant = Planter(0)
    ledger = scan({"a/config.yaml": f"x: *{plant.secret()}\n", "b/config.yaml": "x: *swordfish\n"})
    plant.planted.append("swordfish")
    assert len(ledger.problems()) == 2
    assert not plant.found_in(ledger_bytes(ledger))


def test_what_a_plug_in_gives_or_raises_is_masked(scan):
    plant = Planter(0)

    def giving(root):
        config = {"api_key": plant.secret()}
        yield RunRecord("a", "a.bin", {"acc": 0.5}, config, notes=f"from {plant.url()}")

    def raising(root):
        raise ValueError(f"cannot reach {plant.url()}")

    hermes_nb.register_adapter(giving)
    hermes_nb.register_adapter(raising)
    ledger = scan({"a.bin": ""})
    assert (len(ledger.runs()), len(ledger.problems())) == (1, 1)
    assert not plant.found_in(ledger_bytes(ledger))


def test_a_declared_corpus_and_a_script_keep_their_secrets(scan, sweep):
    plant = Planter(0)
    manifest = f'[corpus.c]\npath = "{plant.url()}"\n[assign]\nfamily.abl = "c"\n'
    script = f'from datasets import load_dataset\nload_dataset("{plant.url()}")\n'
    ledger = scan({**sweep(), **sweep("more", "fit"), "corpora.toml": manifest, "fit.py": script})
    assert not plant.found_in(everything_shown(ledger) + repr(ledger.corpus.show("c")))
    assert not plant.found_in(ledger_bytes(ledger))


def test_a_users_own_frame_is_ranked_and_exported_without_its_secrets():
    plant = Planter(0)
    frame = pd.DataFrame(
        {"api_key": plant.secret(), "model": arm, "seed": seed, "val_loss": loss}
        | {"store": plant.url("https://me:{}@data.example"), "extra": {"token": plant.secret()}}
        for arm, seed, loss in each_run()
    )
    before = frame.copy()
    ranked = frame.ledger.compare()
    assert ranked[["arm", "seeds"]].values.tolist() == [["wide", 3], ["base", 3]]
    shown = [repr(ranked), ranked.to_csv(), frame.ledger.diff().to_csv(), frame.ledger.to_latex()]
    shown += [frame.set_index("api_key").ledger.style().to_html(), frame.ledger.to_markdown()]
    assert not plant.found_in("".join(shown))
    assert frame.equals(before)


@posix_only
def test_the_ledger_and_a_folder_made_for_it_are_private(scan, sweep):
    ledger = scan(sweep())
    assert (mode(ledger.path), mode(ledger.path.parent)) == (0o600, 0o700)


@posix_only
@pytest.mark.parametrize(("folder", "wanted"), [(".hermes", 0o700), ("chosen", 0o755)])
def test_only_our_own_folder_is_made_private(write, sweep, scratch_home, folder, wanted):
    (place := scratch_home / folder).mkdir()
    place.chmod(0o755)
    Ledger(place / "hermes.db").scan(write(sweep()))
    assert (mode(place / "hermes.db"), mode(place)) == (0o600, wanted)


@pytest.fixture
def unmasked(ledger, write, monkeypatch):
    """A ledger of format 1 with secrets in its rows and its free pages, whose files are gone."""
    plant = Planter(7)
    by_password = {
        f"only/run{number}.json": {"config": {"password": word}, "acc": 0.5 + number / 8}
        for number, word in enumerate(["swordfish", plant.secret()])
    }
    plant.planted.append("swordfish")
    root = write(leaky_files(plant) | by_password)
    with monkeypatch.context() as patch:
        patch.setattr(packing, "may_hold_secret", lambda text: False)
        patch.setattr(packing, "shown_path", lambda root, path: path)
        patch.setattr(pipeline, "masked_remark", lambda remark, root: remark)
        patch.setattr(cache.Readings, "withhold_unused", lambda self, runs: None)
        ledger.scan(root)
    with connect(ledger) as connection:
        row = "1 of 4 rows were left out, such as 'a,swordfish,1'; quote cells that hold it"
        connection.execute("INSERT INTO remarks VALUES ('project', 'a.csv', ?, 1)", [row])
        connection.executescript(f"""
            ALTER TABLE projects DROP COLUMN former_names; DROP TABLE cached_layouts;
            ALTER TABLE projects DROP COLUMN history_from; DROP TABLE changes;
            DROP TABLE cached_verdicts;
            PRAGMA user_version = 1;
            PRAGMA secure_delete = OFF;
            CREATE TABLE gone AS SELECT '{plant.secret() * 5000}'; DROP TABLE gone;
        """)
    ledger.path.chmod(0o644)
    root.rename(root.with_name("away"))
    plant.planted = plant.found_in(ledger_bytes(ledger))  # no reader keeps the rest
    assert len(plant.planted) > 100
    return plant


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_opening_a_released_ledger_scrubs_it_and_keeps_every_number(ledger, unmasked, journal):
    with connect(ledger) as other:
        other.execute(f"PRAGMA journal_mode = {journal}")
        other.execute("UPDATE runs SET notes = notes || ' '")
        before = other.execute(NUMBERS).fetchall()
        (runs,) = other.execute("SELECT count(*) FROM runs").fetchone()
        ledger.names("family")
        assert not unmasked.found_in(ledger_bytes(ledger))
        assert other.execute(NUMBERS).fetchall() == before
        assert other.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS),)
        if os.name == "posix":
            assert set(map(mode, ledger.path.parent.iterdir())) == {0o600}
    assert len(ledger.runs()) == runs
    assert not unmasked.found_in(everything_shown(ledger))
    assert ledger.compare("abl")["seeds"].tolist() == [3, 3]


def test_a_scrubbed_ledger_is_then_as_a_new_one(ledger, unmasked, tmp_path, rows):
    (tmp_path / "away").rename(tmp_path / "project")
    ledger.runs()
    fresh = Ledger(tmp_path / "fresh.db")
    fresh.scan(tmp_path / "project")
    assert rows(ledger) == rows(fresh)


def test_a_scrub_that_is_cut_short_is_done_again(ledger, unmasked, monkeypatch):
    def interrupt(connection, version):
        raise KeyboardInterrupt

    with connect(ledger) as connection:
        (runs,) = connection.execute("SELECT count(*) FROM runs").fetchone()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(database, "_migrate", interrupt)
        ledger.names("run")
    assert len(ledger.names("run")) == runs
    assert not unmasked.found_in(ledger_bytes(ledger))


def test_a_released_ledger_that_is_read_only_is_shown_masked(ledger, unmasked, monkeypatch):
    before = ledger_bytes(ledger)
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    names = ledger.names("run") + ledger.names("arm")
    assert len(names) > 41
    assert not unmasked.found_in(json.dumps(names))
    assert ledger_bytes(ledger) == before
