"""What a write-up's table says of the family that it sums up: its arms, and its headline metric.

It moves no number and no direction.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from math import isfinite

from hermes_nb.formats.written.cells import Figure
from hermes_nb.model import Run, replace
from hermes_nb.readers.reported import WRITEUP
from hermes_nb.vocabulary.metric_choice import default_metric
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.writeups import Derived, Number, Pool
from hermes_nb.writeups.support import Labels, find_support

_MOST_VALUES = 100_000  # of a project's runs; beyond it the search would slow a scan
_MOST_NUMBERS = 2000  # of its write-ups


@dataclass
class Mention:
    """One table's numbers that a family's runs bear out."""

    path: str
    rows: dict[str, str] = field(default_factory=dict)  # by run: the arm that the table calls it
    headline: str | None = None
    size: int = 0

    def on(self, run: Run) -> Run:
        metrics = run.metrics
        if self.headline:
            metrics = tuple(replace(m, is_headline=m.name == self.headline) for m in metrics)
        row = self.rows.get(run.name, "")
        return replace(run, written_in=self.path, written_as=row, metrics=metrics)


def mentions(runs: Sequence[Run], reported: Sequence[Run]) -> dict[str, Mention]:
    """By family, the table that has most of its numbers. Both kinds of run are laid out."""
    tables: dict[str | None, list[Run]] = defaultdict(list)
    for run in reported:
        if run.adapter == WRITEUP:
            tables[run.family].append(run)
    if not tables or not 0 < sum(len(run.metrics) for run in runs) <= _MOST_VALUES:
        return {}
    pool, left = Pool(runs), _MOST_NUMBERS
    found: dict[str, Mention] = {}
    for rows in sorted(tables.values(), key=lambda rows: rows[0].source_path.count("/")):
        numbers = list(_numbers(rows))
        if len(numbers) > left:
            continue
        left -= len(numbers)
        by_family: dict[str, dict[Number, Derived]] = defaultdict(dict)
        for number, links in find_support(numbers, Labels(pool)).items():
            if (derived := links[0].derived).across != "setting":
                by_family[derived.subject.family][number] = derived
        for family, links_ in by_family.items():
            is_larger = family not in found or len(links_) > found[family].size
            if is_larger and (mention := _mention(rows, links_)):
                found[family] = mention
    return found


def _numbers(rows: Sequence[Run]) -> Iterator[Number]:
    columns: dict[str, int] = {}
    for place, run in enumerate(rows):
        names = tuple(text for _, text in run.labels)
        for metric in run.metrics:
            if isfinite(metric.value):
                figure = Figure(Decimal(repr(metric.value).removesuffix(".0")))
                column = columns.setdefault(metric.name, len(columns))
                yield Number(figure, place, column, names, (metric.name,))


def _mention(rows: Sequence[Run], links: dict[Number, Derived]) -> Mention | None:
    """A table is about a family if it has numbers of two of its arms or conditions."""
    subjects = {(each.subject.arm, each.subject.condition) for each in links.values()}
    if len(subjects) < 2 or len({number.row for number in links}) < 2:
        return None
    mention = Mention(rows[0].source_path, size=len(links))
    for number, derived in links.items() if not rows[0].doubts else ():
        for run in derived.subject.runs:
            mention.rows.setdefault(run.name, rows[number.row].arm or "")
    scores = {
        number: derived.metric
        for number, derived in links.items()
        if role_of(derived.metric) in ("score", "unknown") and derived.across not in ("sd", "sd0")
    }
    written = {number.column_names[0] for number in scores}
    chosen = default_metric(([m for m in row.metrics if m.name in written] for row in rows), {})
    votes = Counter(metric for number, metric in scores.items() if number.column_names[0] == chosen)
    mention.headline = next((name for name, count in votes.most_common(1) if count > 1), None)
    return mention
