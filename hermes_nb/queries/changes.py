"""What has changed lately, from the history that scans and verdicts leave."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import TypeAlias, get_args

import pandas as pd

from hermes_nb.errors import LedgerError
from hermes_nb.queries.catalog import Catalog
from hermes_nb.queries.families import current_families, why_no_families
from hermes_nb.queries.standings import standings
from hermes_nb.store import history
from hermes_nb.store.history import Change, ChangeKind
from hermes_nb.views.changes import News, moment_text
from hermes_nb.views.shown_frame import shown
from hermes_nb.views.typed_columns import texts

When: TypeAlias = str | date | timedelta | None
_Dated: TypeAlias = tuple[datetime, Change]
_COLUMNS = ("when", "project", *Change._fields)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?(min(?:ute)?|h(?:our)?|d(?:ay)?|w(?:eek)?)s?(?: ago)?")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def changes_frame(catalog: Catalog, since: When, project: str | None) -> pd.DataFrame:
    start = parse_since(since, history.now().astimezone())
    families = current_families(catalog, project)
    standings(catalog, families)
    places = {(family.project.name, family.name): n for n, family in enumerate(families)}
    projects = catalog.projects(project)
    found = []
    late: dict[str, list[str]] = {}
    with catalog.store.read() as connection:
        for name in (each.name for each in projects):
            rows = _without_steps(history.since(connection, name, start))
            found += [(when, name, change) for when, change in rows]
            if (whole := history.whole_after(connection, name)) and whole > start:
                late.setdefault(moment_text(whole), []).append(name)
    kinds = get_args(ChangeKind)
    found.sort(key=lambda row: row[0], reverse=True)
    found.sort(
        key=lambda row: (
            kinds.index(row[2].change) > kinds.index("verdict"),
            places.get((row[1], row[2].family), len(places)),
        )
    )
    table = [(when.astimezone().isoformat(timespec="seconds"), p, *c) for when, p, c in found]
    columns = {name: texts([row[n] for row in table]) for n, name in enumerate(_COLUMNS)}
    behind = [each.name for each in projects if catalog.is_behind(each) or _is_unread(each.note)]
    empty = "Nothing has changed." if projects else why_no_families(catalog, project)
    return shown(columns, News(start, late, tuple(behind), empty))


def _is_unread(note: str) -> bool:
    return "its last rows are kept" in note


def _without_steps(rows: Iterable[_Dated]) -> list[_Dated]:
    """A job that is still running changes at every look. That is one change, from first to last."""
    kept: list[_Dated] = []
    open_at: dict[str | None, int] = {}
    for when, change in rows:
        if change.change == "changed" and change.name in open_at:
            place = open_at[change.name]
            kept[place] = when, change._replace(before=kept[place][1].before)
            continue
        if change.change == "changed":
            open_at[change.name] = len(kept)
        elif change.change in ("added", "removed"):
            open_at.pop(change.name, None)
        kept.append((when, change))
    return kept


def parse_since(since: When, now: datetime) -> datetime:
    """A day begins at local midnight, and a weekday is the last one before today."""
    try:
        moment = _moment(timedelta(weeks=1) if since is None else since, now)
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        return moment.astimezone()
    except (ValueError, OverflowError, OSError):
        raise LedgerError(
            "since takes a span such as 12h, 3d or 2w, a day such as yesterday or friday, "
            f"or a date such as 2025-03-14, not {since!r}."
        ) from None


def _moment(since: str | date | timedelta, now: datetime) -> date:
    if isinstance(since, timedelta):
        return now - abs(since)
    if isinstance(since, date):
        return since
    word = str(since).strip().lower()
    if span := _SPAN.fullmatch(word):
        return now - timedelta(**{_UNITS[span[2][0]]: float(span[1])})
    days = {"today": 0, "yesterday": 1}
    for number, name in enumerate(_WEEKDAYS):
        days[name] = days[name[:3]] = (now.weekday() - number) % 7 or 7
    if word in days:
        return now.date() - timedelta(days[word])
    return datetime.fromisoformat(word.upper())
