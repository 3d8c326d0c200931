import errno
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import pytest

from hermes_nb import Ledger, LedgerError
from hermes_nb.store import Store, database, schema

FIRST = "results/abl_wide_seed0.json"


@pytest.fixture
def root(ledger, write, sweep):
    root = write(sweep())
    ledger.scan(root)
    return root


def stale_arms(ledger):
    frame = ledger.compare("abl")
    assert frame[["arm", "seeds"]].values.tolist() == [["wide", 3], ["base", 3]]
    return [row.arm for row in frame.itertuples() if "stale_source" in row.flags]


def python(code, *arguments):
    prelude = "import os, signal, sys, hermes_nb; ledger = hermes_nb.Ledger(sys.argv[1])\n"
    command = [sys.executable, "-c", prelude + code, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.PIPE, text=True)


@pytest.mark.parametrize("torn", ['{"seed": 0, "val_lo', "", "\0" * 40])
def test_a_half_written_file_keeps_its_last_rows(ledger, root, write, sweep, torn):
    write({FIRST: torn})
    assert stale_arms(ledger) == ["wide"]
    write({"results/notes.md": "", FIRST: torn + " "})
    assert ledger.scan(root)["status"].tolist() == ["partial"]
    assert stale_arms(ledger) == ["wide"]
    write(sweep())
    assert stale_arms(ledger) == []


TABLE = "model,val_acc,val_loss\n" + "".join(f"m{n},0.{n}123,1.{n}456\n" for n in range(1, 5))


@pytest.mark.parametrize("cut", ["m2", "m4"])
def test_a_table_cut_short_keeps_each_of_its_rows_once(ledger, write, cut):
    ledger.scan(write({"results.csv": TABLE}))
    write({"results.csv": TABLE[: TABLE.index(cut) + 5]})
    frame = ledger.compare(ledger.names("family"), "val_acc")
    assert frame["value"].tolist() == [0.4123, 0.3123, 0.2123, 0.1123]
    assert "stale_source" in frame["flags"][0]


def test_a_row_deleted_from_a_file_with_an_old_fault_is_gone(ledger, write):
    lines = [f'{{"model": "m{n}", "val_acc": 0.{n}123}}\n' for n in range(1, 5)]
    ledger.scan(write({"results.jsonl": "".join(lines) + "Killed\n"}))
    write({"results.jsonl": "".join(lines[1:]) + "Killed\n"})
    assert ledger.runs()["arm"].tolist() == ["m2", "m3", "m4"]


def test_a_failed_read_is_tried_again_though_the_file_is_unchanged(
    ledger, root, write, monkeypatch
):
    def failing(path, *arguments, real=open, **keywords):
        if str(path).endswith(FIRST):
            raise OSError(errno.EIO, "Input/output error")
        return real(path, *arguments, **keywords)

    write({FIRST: {"seed": 0, "val_loss": 0.75}})
    with monkeypatch.context() as patch:
        patch.setattr("builtins.open", failing)
        patch.setattr("os.open", partial(failing, real=os.open))
        ledger.scan(root)
        assert stale_arms(ledger) == ["wide"]
    ledger.scan(root)
    assert stale_arms(ledger) == []
    assert ledger.metrics()["value"].min() == 0.75


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_an_unmounted_project_keeps_its_rows(ledger, root, leaves_mount_point):
    away = root.rename(root.with_name("away"))
    if leaves_mount_point:
        root.mkdir()
        assert "not mounted" in ledger.scan(root)["note"][0]
        root.rmdir()
    with pytest.raises(LedgerError, match="keeps the rows of project"):
        ledger.scan(root)
    assert stale_arms(ledger) == ["wide", "base"]
    away.rename(root)
    assert stale_arms(ledger) == []


def test_the_curves_of_an_unmounted_project_are_not_said_never_to_have_existed(ledger, write):
    root = write({f"fit_{arm}.csv": f"step,val_loss\n1,3\n2,2\n3,0.{ord(arm)}\n" for arm in "xy"})
    ledger.scan(root)
    root.rename(root.with_name("away"))
    for ask in (lambda: ledger.curves("fit"), lambda: ledger.compare("fit", at="best")):
        with pytest.raises(LedgerError, match="folder is missing"):
            ask()
    assert ledger.compare("fit")["arm"].tolist() == ["x", "y"]


def test_a_project_emptied_on_purpose_has_no_runs(ledger, root):
    shutil.rmtree(root / "results")
    assert ledger.scan(root)["runs"].tolist() == [0]


def test_a_workspace_keeps_its_missing_project(ledger, write, sweep, tmp_path):
    write(sweep(family="other"), "ws/a")
    gone = write(sweep(), "ws/b")
    ledger.scan(tmp_path / "ws", workspace=True)
    shutil.rmtree(gone)
    report = ledger.scan(tmp_path / "ws", workspace=True)
    assert report[["status", "runs"]].values.tolist() == [["ok", 6], ["partial", 6]]
    assert "%runs forget b" in report["note"][1]


def test_results_behind_a_link_to_an_unmounted_disk_are_kept(ledger, write, sweep):
    disk, root = write(sweep(), "disk"), write({"train.py": ""})
    (root / "results").symlink_to(disk / "results")
    ledger.scan(root)
    away = disk.rename(disk.with_name("away"))
    assert stale_arms(ledger) == ["wide", "base"]
    away.rename(disk)
    assert stale_arms(ledger) == []


@pytest.fixture
def open_folder():
    """A scratch folder that any user may enter, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@pytest.fixture
def bound_by_modes(open_folder, monkeypatch):
    """File modes do not bind the superuser, who gives way to `nobody` inside this block."""
    monkeypatch.setenv("HOME", str(open_folder))

    @contextmanager
    def block():
        user = os.geteuid()
        for ledger in open_folder.glob("*.db"):
            ledger.chmod(0o666)
        os.seteuid(user or 65534)
        try:
            yield
        finally:
            os.seteuid(user)

    return block


@pytest.mark.parametrize(
    ("locked", "stale"), [("", ["wide", "base"]), ("results", ["wide", "base"]), (FIRST, ["wide"])]
)
def test_what_may_no_longer_be_read_keeps_its_rows(
    write, sweep, open_folder, bound_by_modes, locked, stale
):
    root = shutil.copytree(write(sweep()), open_folder / "project")
    ledger = Ledger(open_folder / "hermes.db")
    ledger.scan(root)
    assert stale_arms(ledger) == []
    (root / locked).chmod(0)
    with bound_by_modes():
        assert stale_arms(ledger) == stale
        assert "Permission denied" in ledger.scan(root)["note"][0]
    (root / locked).chmod(0o755)
    assert stale_arms(ledger) == []


def test_a_read_only_project_gives_the_same_rows(fixtures, open_folder, bound_by_modes, rows):
    root = shutil.copytree(fixtures / "trackers", open_folder / "trackers")
    writable, read_only = Ledger(open_folder / "a.db"), Ledger(open_folder / "b.db")
    writable.scan(root)
    for path in (*root.rglob("*"), root):
        if not path.is_symlink():
            path.chmod(0o555)
    with bound_by_modes():
        assert read_only.scan(root)["runs"].sum() > 20
    assert rows(read_only) == rows(writable)


def test_a_read_only_ledger_answers_and_says_when_it_is_behind(
    write, sweep, open_folder, bound_by_modes
):
    root = shutil.copytree(write(sweep()), open_folder / "project")
    ledger = Ledger(open_folder / "shared.sqlite")
    ledger.scan(root)
    assert stale_arms(ledger) == []
    ledger.path.chmod(0o444)
    with bound_by_modes():
        assert stale_arms(ledger) == []
    (root / FIRST).write_text('{"seed": 0, "val_loss": 0.5}')
    with bound_by_modes():
        assert stale_arms(ledger) == ["wide", "base"]


def test_kernels_that_scan_at_once_all_succeed(ledger, write, sweep):
    shared = write(sweep(), "shared")
    code = "print(flush=True); input()\nfor root in sys.argv[2:]: ledger.scan(root); ledger.runs()"
    kernels = [
        python(code, ledger.path, shared, write(sweep(), f"{name}/exp"), shared) for name in "abc"
    ]
    for kernel in kernels:
        kernel.stdout.readline()
    for kernel in kernels:
        print(file=kernel.stdin, flush=True)
    assert [(kernel.communicate(), kernel.returncode)[1] for kernel in kernels] == [0, 0, 0]
    assert ledger.runs()["project"].value_counts().tolist() == [6, 6, 6, 6]


def test_a_kill_in_mid_write_leaves_the_old_ledger(ledger, root, write, sweep, rows):
    before = rows(ledger)
    write(sweep(**{f"arm{n}": n for n in range(100)}))
    code = (
        "from hermes_nb.scan import scanner\n"
        "def die(connection, *arguments, save=scanner.save_project):\n"
        "    connection.execute('PRAGMA cache_size = 1')\n"
        "    save(connection, *arguments); os.kill(os.getpid(), signal.SIGKILL)\n"
        "scanner.save_project = die; ledger.scan(sys.argv[2])"
    )
    size = ledger.path.stat().st_size
    with python(code, ledger.path, root) as kernel:
        assert kernel.wait() == -signal.SIGKILL
    assert ledger.path.stat().st_size > size  # half of the new rows had reached the file
    assert len(ledger.names("run")) == 6
    assert rows(ledger) == before


def test_a_full_disk_leaves_the_old_ledger_and_questions_say_so(ledger, root, write, sweep, rows):
    before = rows(ledger)
    write(sweep(**{f"arm{n}": n for n in range(100)}))
    code = (
        "import resource; size = os.path.getsize(sys.argv[1])\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))\n"
        "try: ledger.scan(sys.argv[2])\n"
        "except hermes_nb.LedgerError as error: print(error)\n"
        "print(*ledger.compare('abl')['flags'])"
    )
    with python(code, ledger.path, root) as kernel:
        error, flags = kernel.stdout.read().splitlines()
    assert "Nothing in it was changed" in error
    assert flags.count("stale_source") == 2
    assert rows(ledger) == before


def test_a_ledger_held_for_too_long_is_a_clear_error(ledger, root, write, sweep, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0.1)
    write(sweep(deep=3.0))
    with Store(ledger.path).transaction(), pytest.raises(LedgerError, match="Another process"):
        ledger.scan(root)


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def foreign(path):
    path.unlink()
    run_sql(path, "CREATE TABLE runs (id); INSERT INTO runs VALUES (1)")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (foreign, "not a hermes_nb ledger"),
        (lambda path: path.write_text("my notes\n" * 50), "not a hermes_nb ledger"),
        (lambda path: path.write_text("x"), "not a hermes_nb ledger"),
        (lambda path: run_sql(path, "DROP TABLE cached_scans"), "damaged"),
        (lambda path: run_sql(path, "PRAGMA user_version = 99"), "newer hermes_nb"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:100].ljust(1 << 17, b"\xff")), "damaged"),
    ],
)
def test_a_file_that_is_no_sound_ledger_is_refused_untouched(ledger, root, spoil, message):
    spoil(ledger.path)
    spoilt = ledger.path.read_bytes()
    for ask in (lambda: ledger.scan(root), ledger.runs, lambda: ledger.forget("project")):
        with pytest.raises(LedgerError, match=message):
            ask()
    assert ledger.path.read_bytes() == spoilt
    assert os.listdir(ledger.path.parent) == [ledger.path.name]


def test_a_ledger_that_cannot_be_made_is_a_clear_error(root):
    for path in (root, root / FIRST / "hermes.db"):
        with pytest.raises(LedgerError, match="LEDGER_DB"):
            Ledger(path).scan(root)


def test_an_older_ledger_is_migrated_and_keeps_its_rows(ledger, root, rows, monkeypatch):
    before = rows(ledger)
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, "CREATE TABLE later (x);"))
    assert len(ledger.runs()) == 6
    assert rows(ledger) == before
    run_sql(ledger.path, "SELECT x FROM later")


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM cached_readings; DELETE FROM cached_watches",
        "UPDATE cached_readings SET reading = x'c1'; UPDATE cached_watches SET watch = x'c1'",
    ],
)
def test_the_caches_are_disposable(ledger, root, rows, script):
    before = rows(ledger)
    run_sql(ledger.path, script)
    assert stale_arms(ledger) == []
    assert rows(ledger) == before


def test_the_tables_can_be_read_with_plain_sql(ledger, root):
    with closing(sqlite3.connect(ledger.path)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        found = connection.execute(
            "SELECT arm, metric, min(value) FROM runs JOIN run_metrics ON run_id = runs.id "
            "WHERE family = 'abl' AND json_valid(config_json) GROUP BY arm"
        )
        assert found.fetchall() == [("base", "val_loss", 2.0), ("wide", "val_loss", 1.0)]
