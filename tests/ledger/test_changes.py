"""What changed since the last look."""

from datetime import UTC, date, datetime, timedelta

import pytest

from hermes_nb import Ledger, LedgerError
from hermes_nb.queries.changes import parse_since
from hermes_nb.store import history

RUN = "results/abl_{}_seed{}"


def news(ledger, since=None):
    frame = ledger.changes(since)[["change", "name", "before", "after"]].astype(object)
    return [tuple(row) for row in frame.where(frame.notna(), None).values]


@pytest.fixture
def root(write, ledger, sweep):
    ledger.scan(folder := write(sweep()))
    return folder


@pytest.fixture
def days_pass(monkeypatch):
    def wait(days):
        later = history.now() + timedelta(days)
        monkeypatch.setattr(history, "now", lambda: later)

    return wait


def test_a_first_scan_and_a_touched_file_are_no_news(root, ledger, write, sweep):
    write(sweep())
    assert news(ledger) == []
    assert "Nothing has changed." in repr(ledger.changes())
    assert "The history of project starts" in repr(ledger.changes())


def test_a_weekend_of_jobs(root, ledger, write, sweep):
    write(sweep(deep=0.5))
    write({RUN.format("base", 0) + ".json": {"seed": 0, "val_loss": 2.5}})
    write({RUN.format("base", 3) + ".json": {"seed": 3, "val_loss": 7.0, "status": "failed"}})
    (root / f"{RUN.format('wide', 2)}.json").unlink()
    assert news(ledger) == [
        ("leader", None, "wide", "deep"),
        ("verdict", None, "clear", "likely"),
        ("changed", RUN.format("base", 0), "val_loss 2", "val_loss 2.5"),
        ("added", RUN.format("base", 3), None, "failed, val_loss 7"),
        ("added", RUN.format("deep", 0), None, "val_loss 0.5"),
        ("added", RUN.format("deep", 1), None, "val_loss 0.515625"),
        ("added", RUN.format("deep", 2), None, "val_loss 0.53125"),
        ("removed", RUN.format("wide", 2), "val_loss 1.03125", None),
    ]
    shown = repr(ledger.changes())
    assert "abl: leader wide → deep; verdict clear winner → likely winner" in shown
    assert f"1 run: {RUN.format('base', 3)}" in shown
    assert len(news(Ledger(ledger.path))) == 8, "looking neither clears nor repeats the news"


def test_what_a_question_found_by_itself_is_kept(root, ledger, write, sweep):
    write(sweep(deep=0.5))
    assert ledger.compare("abl")["arm"][0] == "deep"
    assert [change for change, *_ in news(ledger)] == ["leader", "added", "added", "added"]


def test_a_run_that_keeps_changing_is_one_row(root, ledger, write):
    for loss in (2.25, 2.125):
        write({RUN.format("base", 0) + ".json": {"seed": 0, "val_loss": loss}})
        ledger.runs()
    assert news(ledger) == [("changed", RUN.format("base", 0), "val_loss 2", "val_loss 2.125")]


def test_a_changed_setting_is_named_and_a_secret_is_not(root, ledger, write):
    secret = {"api_key": "hunter2hunter2"}
    write({RUN.format("base", 0) + ".json": {"seed": 0, "val_loss": 2.0, "lr": 0.1, **secret}})
    (after,) = [after for change, _, _, after in news(ledger) if change == "changed"]
    assert "lr=0.1" in after
    assert b"hunter2" not in ledger.path.read_bytes()


def test_a_week_by_default_and_old_rows_make_way(root, ledger, write, sweep, days_pass):
    write(sweep(slow=3.0))
    assert len(news(ledger)) == 3
    days_pass(8)
    assert (len(news(ledger)), len(news(ledger, "2w"))) == (0, 3)
    days_pass(history.KEPT_DAYS)
    write(sweep(slower=4.0))
    assert [name for _, name, *_ in news(ledger, "52w")] == [
        RUN.format("slower", n) for n in range(3)
    ]


def test_the_history_is_bounded_and_says_so(root, ledger, write, sweep, monkeypatch, days_pass):
    monkeypatch.setattr(history, "KEPT_ROWS", 4)
    days_pass(30)
    write(sweep(slow=3.0))
    assert "starts" not in repr(ledger.changes())
    write(sweep(slower=4.0))
    assert len(news(ledger)) == 4
    assert "The history of project starts" in repr(ledger.changes())


def test_a_moved_project_keeps_its_history_and_a_forgotten_one_does_not(root, ledger, write, sweep):
    write(sweep(slow=3.0))
    before = news(ledger)
    ledger.scan(moved := root.rename(root.with_name("renamed")))
    assert news(ledger) == before
    assert set(ledger.changes()["project"]) == {"renamed"}
    ledger.forget("renamed")
    ledger.scan(moved)
    assert news(ledger) == []


def test_a_folder_that_is_missing_removes_nothing(root, ledger):
    root.rename(root.with_name("unmounted"))
    assert [row for row in news(ledger) if row[0] == "removed"] == []
    assert "Not checked for newer changes: project" in repr(ledger.changes())


MONDAY = datetime(2025, 3, 17, 9, 30).astimezone()


@pytest.mark.parametrize(
    ("since", "expected"),
    [
        ("12h", MONDAY - timedelta(hours=12)),
        ("3 days", MONDAY - timedelta(3)),
        (timedelta(2), MONDAY - timedelta(2)),
        ("Friday", datetime(2025, 3, 14)),
        ("mon", datetime(2025, 3, 10)),
        ("yesterday", datetime(2025, 3, 16)),
        ("2025-03-01", datetime(2025, 3, 1)),
        (date(2025, 3, 1), datetime(2025, 3, 1)),
        ("2025-03-01T12:00Z", datetime(2025, 3, 1, 12, tzinfo=UTC)),
    ],
)
def test_since(since, expected):
    assert parse_since(since, MONDAY) == expected.astimezone()


@pytest.mark.parametrize("since", ["soon", "3", "3m", "", "99999999999w"])
def test_a_time_that_is_not_understood_is_refused(since):
    with pytest.raises(LedgerError, match="such as 12h"):
        parse_since(since, MONDAY)
