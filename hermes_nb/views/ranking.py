"""The view of a comparison: the verdict first, then what bears on it, then the arms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace

import pandas as pd

from hermes_nb.compare.report import Caveat, Comparison, Row, Verdict
from hermes_nb.compare.wording import argument, counted
from hermes_nb.errors import listing
from hermes_nb.views.arms import arm_blocks
from hermes_nb.views.page import (
    UNKNOWN,
    Banner,
    Block,
    Cell,
    Column,
    Fold,
    Grid,
    Quiet,
    Room,
    Title,
    Tone,
    Verbatim,
)
from hermes_nb.views.paging import paged
from hermes_nb.views.verdicts import (
    KINDS,
    condition_name,
    measure,
    row_digits,
    rows_by_condition,
    standings,
)
from hermes_nb.views.wording import roots_of, short_cells, without_roots

_SEVERITY_TONES: dict[str, Tone] = {"blocker": "bad", "warning": "warn", "note": "quiet"}
_CORPUS_TONES: dict[str, Tone] = {"same": "good", "differ": "bad", "unverified": "quiet"}
_MOST_OPEN_CONDITIONS = 3
_SUGGESTION = "Lines for corpora.toml that would settle the corpus"


@dataclass(frozen=True)
class Ranking:
    comparison: Comparison

    def data(self) -> dict[str, object]:
        found = self.comparison
        fields = ("metric", "direction", "basis", "grouping", "reader", "summary")
        verdicts = [asdict(verdict) for verdict in found.verdicts]
        return {
            "title": found.request.title,
            **{field: getattr(found, field) for field in fields},
            "baseline": found.request.baseline,
            "verdicts": [{k: v for k, v in one.items() if k != "shown"} for one in verdicts],
        }

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        return _Layout(self.comparison, room).blocks()


class _Layout:
    def __init__(self, comparison: Comparison, room: Room) -> None:
        self.comparison = comparison
        self.room = room
        self.roots = roots_of(comparison.runs)
        self.rows = rows_by_condition(comparison)
        # What holds for every condition is said once.
        first, *others = comparison.verdicts
        self.shares_corpus = all(other.corpus.text == first.corpus.text for other in others)
        self.shares_suggestion = all(other.corpus == first.corpus for other in others)
        self.shares_checks = all(other.checked == first.checked for other in others)
        self.shared = {c for c in first.caveats if all(c in other.caveats for other in others)}

    def blocks(self) -> list[Block]:
        found = self.comparison
        first = found.verdicts[0]
        title = Title(found.request.title or "Comparison", measure(found))
        shown = dict.fromkeys(c for v in found.verdicts for c in v.shown if c in self.shared)
        banners = self._banners(first, self.shares_corpus, shown)
        if len(found.verdicts) == 1:
            if first.condition is not None:
                title = Title(f"{title.name} on {first.condition}", title.detail)
            body = [self._headline(first), *banners, *self._arms(first, self.room)]
            body += [Quiet(found.summary)] if found.summary else []
        else:
            summary = Banner("Summary", "quiet", found.summary, is_headline=True)
            body = [summary, *banners, *self._conditions()]
        folded = [c for c in first.caveats if c in self.shared and c not in shown]
        lines = (
            first.checked if self.shares_checks else "",
            found.grouping and f"Grouping: {found.grouping}",
            found.reader and f"Reader: {found.reader}",
        )
        quiet = [Quiet(without_roots(line, self.roots)) for line in lines if line]
        suggestion = self._suggestion(first) if self.shares_suggestion else []
        return [title, *body, *self._notes(first, folded), *suggestion, *quiet]

    def _conditions(self) -> list[Block]:
        verdicts = self.comparison.verdicts
        if len(verdicts) <= _MOST_OPEN_CONDITIONS:
            return [block for verdict in verdicts for block in self._titled(verdict)]
        overview = paged(self._overview(), len(verdicts), self.room, "condition")
        if len(self.comparison.rows) <= self.room.rows:
            tables = [block for verdict in verdicts for block in self._titled(verdict)]
            return [*overview, Fold("Each condition's table", tables)]
        most = self.room.rows * 2 if self.room.folded_rows else 0
        room = replace(self.room, rows=12, folded_rows=self.room.folded_rows // len(verdicts))
        folds = [Fold(condition_name(v), self._section(v, room), "") for v in verdicts[:most]]
        example = next(v.condition for v in verdicts if v.condition is not None)
        advice = f"For one condition's table and caveats, add {_only(example)}"
        return [*overview, Fold("Each condition's table", [*folds, Quiet(advice)], advice)]

    def _titled(self, verdict: Verdict) -> list[Block]:
        return [Title(condition_name(verdict), is_section=True), *self._section(verdict, self.room)]

    def _section(self, verdict: Verdict, room: Room) -> list[Block]:
        own = [caveat for caveat in verdict.caveats if caveat not in self.shared]
        return [
            self._headline(verdict),
            *self._banners(verdict, not self.shares_corpus, [c for c in own if c in verdict.shown]),
            *self._arms(verdict, room),
            *self._notes(verdict, [c for c in own if c not in verdict.shown]),
            *([] if self.shares_suggestion else self._suggestion(verdict)),
            *([] if self.shares_checks or not verdict.checked else [Quiet(verdict.checked)]),
        ]

    def _overview(self) -> Grid:
        verdicts = self.comparison.verdicts[: self.room.rows + self.room.folded_rows]
        numbers = [_leading_numbers(v, self.rows[v.condition]) for v in verdicts]
        rivals = [_rivals(v, self.rows[v.condition]) for v in verdicts]
        flags = [", ".join(dict.fromkeys(c.code for c in v.shown)) for v in verdicts]
        columns = [
            Column("condition", short_cells([condition_name(v) for v in verdicts], 36)),
            Column("verdict", [Cell(*KINDS[verdict.kind]) for verdict in verdicts]),
            Column("leader", short_cells([v.leader or UNKNOWN for v in verdicts], 32)),
            Column("value", [Cell(value) for value, _ in numbers], "number"),
            Column("lead", [Cell(margin) for _, margin in numbers], "number"),
            Column("could be best", short_cells(rivals, 32)),
            Column("caveats", short_cells(flags, 36, "warn")),
        ]
        used = [column for column in columns if any(cell.text for cell in column.cells)]
        return Grid(used, fills_width=True)

    def _arms(self, verdict: Verdict, room: Room) -> list[Block]:
        rows = self.rows[verdict.condition]
        return arm_blocks(rows, verdict, self.comparison, room) if rows else []

    def _headline(self, verdict: Verdict) -> Banner:
        return Banner(*KINDS[verdict.kind], without_roots(verdict.text, self.roots), True)

    def _caveat(self, caveat: Caveat) -> Banner:
        message = without_roots(caveat.message, self.roots)
        return Banner(caveat.severity, _SEVERITY_TONES[caveat.severity], message)

    def _banners(self, verdict: Verdict, corpus: bool, caveats: Iterable[Caveat]) -> list[Block]:
        text = without_roots(verdict.corpus.text, self.roots)
        first = [Banner("Corpus", _CORPUS_TONES[verdict.corpus.state], text)] if corpus else []
        return [*first, *map(self._caveat, caveats)]

    def _notes(self, verdict: Verdict, caveats: Sequence[Caveat]) -> list[Block]:
        if not caveats:
            return []
        more = counted(len(caveats), "more note" if verdict.shown else "note")
        codes = listing(dict.fromkeys(caveat.code for caveat in caveats))
        instead = None if self.room.is_final else f"{more} ({codes}): see df.ledger.caveats()"
        return [Fold(f"{more}: {codes}", [self._caveat(caveat) for caveat in caveats], instead)]

    def _suggestion(self, verdict: Verdict) -> list[Block]:
        """The lines that would settle an unverified corpus, or the way to them."""
        if not verdict.corpus.suggestion:
            return []
        lines = Verbatim(without_roots(verdict.corpus.suggestion, self.roots))
        if not self.shares_suggestion:
            way = f"add {_only(condition_name(verdict))}"
        elif self.room.is_final:
            return [Quiet(f"{_SUGGESTION}:"), lines]
        else:
            way = "print(df.ledger.verdicts[0].corpus.suggestion)"
        return [Fold(_SUGGESTION, [lines], f"{_SUGGESTION}: {way}")]


def _only(condition: str) -> str:
    return "--where " + argument(f"condition={condition}")


def _leading_numbers(verdict: Verdict, rows: Sequence[Row]) -> tuple[str, str]:
    digits = row_digits(rows[:3])
    value = next((row.value for row in rows if row.arm == verdict.leader), None)
    return digits(value), "" if verdict.margin is None else digits(verdict.margin)


def _rivals(verdict: Verdict, rows: Sequence[Row]) -> str:
    marked = [arm for arm, word in standings(rows, verdict).items() if word]
    return listing([arm for arm in marked if arm != verdict.leader], 1)
