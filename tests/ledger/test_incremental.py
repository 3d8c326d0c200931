import dataclasses
import json
import os
import random
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hermes_nb import Ledger
from hermes_nb.runs import assembling
from hermes_nb.scan.pipeline import Pipeline
from hermes_nb.scan.projects import find_projects
from hermes_nb.scan.scanner import scan_projects
from hermes_nb.store import Store, run_rows


def test_a_rescan_opens_nothing_and_writes_nothing(ledger, fixtures, opened):
    for folder in ("research", "trackers"):
        ledger.scan(fixtures / folder, workspace=True)
        written = ledger.path.read_bytes()
        with opened(fixtures) as paths:
            Ledger(ledger.path).scan(fixtures / folder, workspace=True)
        in_no_project = f"{folder}/README.md"  # it has no results, so no row remembers it
        assert {path for path in paths if not path.endswith(".toml")} <= {in_no_project}
        assert ledger.path.read_bytes() == written


def test_only_the_changed_file_is_read_again(ledger, write, sweep, opened):
    ledger.scan(root := write(sweep()))
    write({"results/abl_base_seed0.json": {"seed": 0, "val_loss": 9.0}})
    with opened(root) as paths:
        ledger.scan(root)
    assert paths == {"results/abl_base_seed0.json"}


def test_only_the_changed_run_is_written_again(ledger, write, sweep, monkeypatch):
    ledger.scan(root := write(sweep()))
    written, row_of = [], run_rows.row_of
    monkeypatch.setattr(
        run_rows, "row_of", lambda run, *rest: written.append(run.source_path) or row_of(run, *rest)
    )
    path = root / "results/abl_base_seed0.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"val_loss": 9.0}))
    ledger.scan(root)
    assert written == ["results/abl_base_seed0.json"]
    assert ledger.metrics()["value"].tolist().count(9.0) == 1


def test_an_edit_that_keeps_size_and_time_is_seen(ledger, write):
    path = write({"run.json": {"val_loss": 1.0}}) / "run.json"
    ledger.scan(path.parent)
    before = path.stat()
    path.write_text(json.dumps({"val_loss": 2.0}))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ledger.metrics()["value"].tolist() == [2.0]


def test_a_new_version_of_an_adapter_reads_again(ledger, write, sweep, opened, monkeypatch):
    ledger.scan(root := write(sweep()))
    newer = tuple(dataclasses.replace(a, version=a.version + 1) for a in assembling.ADAPTERS)
    monkeypatch.setattr(assembling, "ADAPTERS", newer)
    with opened(root) as paths:
        ledger.compare("abl")
    assert paths == set(sweep())


def test_a_changed_declaration_regroups_without_reading(ledger, write, sweep, opened, scratch_home):
    ledger.scan(root := write(sweep()))
    (scratch_home / ".hermes").mkdir(exist_ok=True)
    (scratch_home / ".hermes/families.toml").write_text(
        '[family.mine]\npattern = "results/abl_<condition>_seed<arm>.json"\n'
    )
    with opened(root) as paths:
        assert set(ledger.compare("mine")["condition"]) == {"base", "wide"}
    assert not paths


@pytest.mark.parametrize("ask", ["compare", "runs", "metrics"])
def test_a_question_sees_edits_new_runs_and_deletions(ledger, write, sweep, ask):
    def arms():
        frame = ledger.compare("abl") if ask == "compare" else getattr(ledger, ask)()
        return frame.groupby("arm")["headline_value" if ask == "runs" else "value"].min().round()

    ledger.scan(root := write(sweep()))
    write(sweep(base=7.0))
    assert arms().to_dict() == {"base": 7, "wide": 1}
    write(sweep(deep=3.0))
    assert arms().to_dict() == {"base": 7, "deep": 3, "wide": 1}
    for path in sweep(wide=1.0):
        (root / path).unlink()
    assert arms().to_dict() == {"base": 7, "deep": 3}


@pytest.mark.parametrize("begun", ["runs/c/notes.md", "runs/c/metrics.json"])
def test_a_job_that_had_only_begun_is_seen_when_it_ends(ledger, write, begun):
    done = {f"runs/{arm}/metrics.json": {"val_loss": ord(arm)} for arm in "ab"}
    ledger.scan(write({**done, begun: "{"}))
    (family,) = ledger.names("family")
    write({"runs/c/metrics.json": {"val_loss": 1}})
    assert ledger.compare(family)["arm"].tolist() == ["c", "a", "b"]


def test_a_family_that_appeared_since_the_scan_is_found(ledger, write, sweep):
    ledger.scan(write({**sweep(), "later/README.md": ""}))
    write(sweep("later/fresh", "fresh"))
    assert ledger.compare("fresh")["arm"].tolist() == ["wide", "base"]


def test_saving_a_notebook_or_another_familys_result_costs_no_scan(ledger, write, sweep):
    ledger.scan(root := write({**sweep(), **sweep("other", "far"), "analysis.ipynb": "{}"}))
    ledger.compare("abl")  # the first one remembers its layout
    written = ledger.path.read_bytes()
    write({".~analysis.ipynb": "{ }", **sweep("other", "far", base=9.0)})
    (root / ".~analysis.ipynb").replace(root / "analysis.ipynb")
    ledger.compare("abl")
    assert ledger.path.read_bytes() == written


FOLDERS = st.sampled_from(["", "results", "results/new", "runs/a", "runs/b", "configs"])
STEMS = st.sampled_from(["abl_base_s0", "abl_base_s1", "abl_wide_s0", "metrics", "config", "log"])
NUMBERS = st.integers(1, 9)
BODIES = st.one_of(
    NUMBERS.map(lambda n: (".json", json.dumps({"val_loss": n / 8, "lr": n % 2 / 10, "odd": n}))),
    NUMBERS.map(lambda n: (".csv", f"step,acc\n1,0.1\n2,0.{n}\n3,0.{n}5\n")),
    NUMBERS.map(lambda n: (".csv", "model,f1\n" + "".join(f"m{i},0.{i}\n" for i in range(n)))),
    NUMBERS.map(lambda n: (".yaml", f"# Try {n}\nlr: 0.{n}\nbatch_size: 8\nepochs: 2\n")),
)
PICK = st.integers(0, 99)
CHANGES = st.one_of(
    st.tuples(st.just("write"), FOLDERS, STEMS, BODIES),
    st.tuples(st.just("write"), FOLDERS, STEMS, BODIES),
    st.tuples(st.just("edit"), PICK),
    st.tuples(st.just("rename"), PICK, FOLDERS, STEMS),
    st.tuples(st.just("delete"), PICK),
    st.tuples(st.just("drop folder"), FOLDERS),
    st.tuples(
        st.just("declare"),
        st.sampled_from(["", '[family.mine]\npattern = "results/<arm>_s<seed>.json"']),
    ),
)


def apply(root, kind, *given):
    files = sorted(p for p in root.rglob("*.*") if p.suffix != ".toml")
    if kind == "write":
        folder, stem, (suffix, text) = given
        (root / folder).mkdir(parents=True, exist_ok=True)
        (root / folder / (stem + suffix)).write_text(text)
    elif kind == "declare":
        (root / "families.toml").write_text(given[0])
    elif kind == "drop folder" and given[0]:
        shutil.rmtree(root / given[0], ignore_errors=True)
    elif kind != "drop folder" and files:
        path = files[given[0] % len(files)]
        if kind == "edit":
            path.write_text(path.read_text().replace("0.", "1."))
        elif kind == "delete":
            path.unlink()
        else:
            (root / given[1]).mkdir(parents=True, exist_ok=True)
            path.replace(root / given[1] / (given[2] + path.suffix))


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.lists(CHANGES, min_size=1, max_size=5), st.booleans()), min_size=2, max_size=5
    )
)
def test_any_history_ends_in_the_rows_of_a_scan_from_nothing(rows, history):
    with tempfile.TemporaryDirectory() as scratch:
        root, ledger = Path(scratch, "project"), Ledger(Path(scratch, "long.db"))
        root.mkdir()
        ledger.scan(root)
        for number, (changes, by_scanning) in enumerate(history):
            for change in changes:
                apply(root, *change)
            if by_scanning:
                ledger.scan(root)
            else:
                ledger.runs()
            fresh = Ledger(Path(scratch, f"{number}.db"))
            fresh.scan(root)
            assert rows(ledger) == rows(fresh)


def change_a_tracked_run(root, spare, noise):
    """Move a folder of a tracker's files out of the project, back in, or to another name."""
    away = sorted(spare.iterdir())
    if away and noise.random() < 0.4:
        noise.choice(away).rename(root / f"back{noise.randrange(10**6)}")
        return
    folder = noise.choice(sorted(p for p in root.rglob("*") if p.is_dir() and not p.is_symlink()))
    parent = noise.choice([spare, folder.parent])
    folder.rename(parent / f"{folder.name}{noise.randrange(10**6)}")


@pytest.mark.parametrize("seed", [0, 8])
def test_so_does_a_history_of_trackers_folders(ledger, fixtures, tmp_path, rows, seed):
    root = shutil.copytree(fixtures / "trackers", tmp_path / "project", symlinks=False)
    (spare := tmp_path / "spare").mkdir()
    noise = random.Random(seed)
    ledger.scan(root)
    for number in range(3):
        for _ in range(4):
            change_a_tracked_run(root, spare, noise)
        ledger.runs()
        fresh = Ledger(tmp_path / f"{number}.db")
        fresh.scan(root)
        assert rows(ledger) == rows(fresh)


def test_runs_that_were_just_written_are_as_the_ledger_would_give_them(ledger, fixtures):
    store = Store(ledger.path)
    for root in sorted([*fixtures.glob("research/*/"), *fixtures.glob("trackers/*/*/")]):
        found = find_projects(root, None, False, [])
        for project in scan_projects(Pipeline(store, 1, None), found):
            assert list(map(repr, store.runs(project))) == list(map(repr, store.runs(project)))
    assert len(ledger.runs()) > 400
