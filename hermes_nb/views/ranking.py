"""The view of a comparison: the verdict first, then what bears on it, then the arms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import pandas as pd

from hermes_nb.compare.across.panel import parts_of
from hermes_nb.compare.report import Caveat, Comparison, Overall, Part, Verdict
from hermes_nb.compare.wording import counted
from hermes_nb.errors import listing
from hermes_nb.quoting import option
from hermes_nb.views.arms import arm_blocks
from hermes_nb.views.formatting import roots_of, without_roots
from hermes_nb.views.page import (
    Banner,
    Block,
    Fold,
    Quiet,
    Room,
    Title,
    Tone,
    Verbatim,
)
from hermes_nb.views.paging import paged
from hermes_nb.views.score_matrix import across, down
from hermes_nb.views.verdict_list import overview
from hermes_nb.views.verdicts import (
    CORPUS_TONES,
    KINDS,
    condition_name,
    measure,
    rows_by_condition,
    unscored_conditions,
    unscored_line,
)

_SEVERITY_TONES: dict[str, Tone] = {"blocker": "bad", "warning": "warn", "note": "quiet"}
_MOST_OPEN_CONDITIONS = 3
_MOST_OPEN_CHANGES = 5
_GRAVEST_FIRST = ("differ", "unverified", "same")
_EACH_TABLE = "Each condition's table"
_OFFER = "For one verdict across the conditions, add --overall rank"
_IN_THE_CELLS = ("value", "lead", "could be best")
_SUGGESTION = "Lines for corpora.toml that would settle the corpus"


@dataclass(frozen=True)
class Ranking:
    comparison: Comparison

    def data(self) -> dict[str, object]:
        found = self.comparison
        fields = ("direction", "basis", "grouping", "reader", "summary")
        verdicts = [asdict(verdict) for verdict in found.verdicts]
        return {
            "title": found.request.title,
            **{field: getattr(found, field) for field in fields},
            "metric": found.shown_metric,
            **({"overall": _overall_data(found.overall)} if found.overall else {}),
            "unscored_conditions": unscored_conditions(found),
            **({"kept": "\n".join(found.kept)} if found.kept else {}),
            "baseline": found.request.baseline,
            "verdicts": [{k: v for k, v in one.items() if k != "shown"} for one in verdicts],
        }

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        return _Layout(self.comparison, room).blocks()


def _overall_data(overall: Overall) -> dict[str, object]:
    facts = ("interval_over", "test", "friedman_p", "critical_difference")
    metrics = {part.name: part.metric for part in overall.parts if part.name in overall.used}
    return {"conditions": metrics, **{name: getattr(overall, name) for name in facts}}


class _Layout:
    """What holds for every condition is said once, and the rest under the condition's name."""

    def __init__(self, comparison: Comparison, room: Room) -> None:
        self.comparison = comparison
        self.verdicts = comparison.verdicts
        self.room = room
        self.roots = roots_of(comparison.runs)
        self.rows = rows_by_condition(comparison)
        first, *others = self.verdicts
        self.shares_corpus = all(other.corpus.text == first.corpus.text for other in others)
        self.shares_suggestion = all(other.corpus == first.corpus for other in others)
        self.shares_checks = all(other.checked == first.checked for other in others)
        self.shared = set(first.caveats).intersection(*(other.caveats for other in others))

    def blocks(self) -> list[Block]:
        found, first = self.comparison, self.verdicts[0]
        name = found.request.title or "Comparison"
        shown = dict.fromkeys(c for v in self.verdicts for c in v.shown if c in self.shared)
        folded = [c for c in first.caveats if c in self.shared and c not in shown]
        notes: list[Block] = [*map(self._caveat, shown)]
        banners = [*self._overall_corpus(), *(self._first_few(notes) if found.overall else notes)]
        asides: list[str] = []
        if len(self.verdicts) == 1:
            name += "" if first.condition is None else f" on {first.condition}"
            table, asides = self._arms(first, self.room)
            body = [self._headline(first), *banners, *table]
            body += [*self._quiet(found.summary), *self._behind_the_overall()]
        else:
            summary = Banner("Summary", "quiet", found.summary, is_headline=True)
            body = [summary, *banners, *self._conditions()]
        checked = first.checked if self.shares_checks else ""
        asides += [f"Reader: {found.reader}"] if found.reader else []
        return [
            Title(name, measure(found)),
            *body,
            *self._all_unscored(),
            *self._quiet(found.grouping and f"Grouping: {found.grouping}"),
            *self._rest(first, folded, asides, checked, self.shares_suggestion),
            *self._kept(),
        ]

    def _crossed_parts(self) -> list[Part]:
        """None where the conditions have arms of their own."""
        parts = parts_of([self.comparison])
        arms = {arm for part in parts for arm in part.rows if part.has(arm)}
        filled = sum(part.has(arm) for part in parts for arm in part.rows)
        return parts if len(arms) > 1 and 2 * filled > len(arms) * len(parts) else []

    def _behind_the_overall(self) -> list[Block]:
        if (overall := self.comparison.overall) is None:
            return []
        against = self.comparison.baseline or self.verdicts[0].leader
        key = (
            f"Intervals are over {overall.interval_over}. wins: conditions in which it alone is "
            f"best. P(better): that one of its runs beats one of {against}."
        )
        each = across(overall.parts, self.room) or down(overall.parts, self.room)
        return [Quiet(key), Fold("Each condition", each, "")]

    def _kept(self) -> list[Block]:
        kept = self.comparison.kept
        return [Banner("Kept", "good", kept[0]), Verbatim(kept[1])] if kept else []

    def _conditions(self) -> list[Block]:
        verdicts, room = self.verdicts, self.room
        parts = self._crossed_parts()
        glance = across(parts, room) if parts else []
        offer = self._quiet(_OFFER if parts else "")
        if len(verdicts) <= _MOST_OPEN_CONDITIONS:
            return [*glance, *offer, *self._titled_sections()]
        lines = overview(verdicts[: room.rows + room.folded_rows], self.rows)
        if parts and not glance:
            summary = down(parts, room, [c for c in lines.columns if c.header not in _IN_THE_CELLS])
        else:
            summary = [*glance, *paged(lines, len(verdicts), room, "condition")]
        summary += [*offer, *self._changes_to_numbers()]
        if len(self.comparison.rows) <= room.rows:
            return [*summary, Fold(_EACH_TABLE, self._titled_sections())]
        most = room.rows * 2 if room.folded_rows else 0
        small = replace(room, rows=12, folded_rows=room.folded_rows // len(verdicts))
        folds = [Fold(condition_name(v), self._section(v, small), "") for v in verdicts[:most]]
        advice = f"For one condition's table and caveats, add {_only_the_first(verdicts)}"
        return [*summary, Fold(_EACH_TABLE, [*folds, Quiet(advice)], advice)]

    def _changes_to_numbers(self) -> list[Block]:
        """Beside an overview, since each condition's own banners are behind a click."""
        holders: dict[Caveat, list[str]] = {}
        for verdict in self.verdicts:
            for caveat in verdict.caveats:
                if caveat.changes_numbers and caveat not in self.shared:
                    holders.setdefault(caveat, []).append(condition_name(verdict))
        banners: list[Block] = [
            self._caveat(replace(caveat, message=f"On {listing(names)}. {caveat.message}"))
            for caveat, names in holders.items()
        ]
        return self._first_few(banners)

    def _first_few(self, banners: list[Block]) -> list[Block]:
        first, rest = banners[:_MOST_OPEN_CHANGES], banners[_MOST_OPEN_CHANGES:]
        more = f"{counted(len(rest), 'more note')} that changed numbers"
        instead = None if self.room.is_final else f"{more}: see df.ledger.caveats()"
        return [*first, Fold(more, rest, instead)] if rest else first

    def _all_unscored(self) -> list[Block]:
        """The summary names only the first few."""
        found = self.comparison
        if all(condition in found.summary for condition in unscored_conditions(found)):
            return []
        return [Fold(f"Conditions with no {found.metric}", [Quiet(unscored_line(found))])]

    def _titled_sections(self) -> list[Block]:
        blocks: list[Block] = []
        for verdict in self.verdicts:
            blocks.append(Title(condition_name(verdict), is_section=True))
            blocks += self._section(verdict, self.room)
        return blocks

    def _section(self, verdict: Verdict, room: Room) -> list[Block]:
        own = [caveat for caveat in verdict.caveats if caveat not in self.shared]
        blocks: list[Block] = [self._headline(verdict)]
        if not self.shares_corpus:
            blocks.append(self._corpus(verdict))
        blocks += [self._caveat(caveat) for caveat in own if caveat in verdict.shown]
        table, asides = self._arms(verdict, room)
        blocks += table
        folded = [caveat for caveat in own if caveat not in verdict.shown]
        checked = "" if self.shares_checks else verdict.checked
        return blocks + self._rest(verdict, folded, asides, checked, not self.shares_suggestion)

    def _arms(self, verdict: Verdict, room: Room) -> tuple[list[Block], list[str]]:
        rows = self.rows[verdict.condition]
        if not rows:
            return [], []
        return arm_blocks(rows, verdict, self.comparison, room)

    def _headline(self, verdict: Verdict) -> Banner:
        text = without_roots(verdict.text, self.roots)
        return Banner(*KINDS[verdict.kind], text, is_headline=True)

    def _caveat(self, caveat: Caveat) -> Banner:
        message = without_roots(caveat.prose, self.roots)
        return Banner(
            caveat.severity, _SEVERITY_TONES[caveat.severity], message, lines=caveat.lines
        )

    def _corpus(self, verdict: Verdict, prefix: str = "") -> Banner:
        text = prefix + without_roots(verdict.corpus.text, self.roots)
        return Banner("Corpus", CORPUS_TONES[verdict.corpus.state], text)

    def _overall_corpus(self) -> list[Block]:
        if self.shares_corpus:
            return [self._corpus(self.verdicts[0])]
        if len(self.verdicts) <= _MOST_OPEN_CONDITIONS:
            return []
        # Each condition's own banner is behind a click, so the gravest one stays in sight.
        gravest = min(self.verdicts, key=lambda v: _GRAVEST_FIRST.index(v.corpus.state))
        return [self._corpus(gravest, f"On {condition_name(gravest)}, ")]

    def _rest(
        self,
        verdict: Verdict,
        caveats: Sequence[Caveat],
        asides: Sequence[str],
        checked: str,
        settles: bool,
    ) -> list[Block]:
        """What does not change the decision, behind one line. `settles` adds the corpus lines."""
        inside: list[Block] = [*map(self._caveat, caveats)]
        inside += [block for line in (*asides, checked) for block in self._quiet(line)]
        topics = ["sources"] if asides else []
        topics += ["what was checked"] if checked else []
        said = [checked]
        if caveats:
            more = counted(len(caveats), "more note" if verdict.shown else "note")
            topics.insert(0, f"{more} ({listing(dict.fromkeys(c.code for c in caveats))})")
            said.insert(0, f"{topics[0]}: see df.ledger.caveats()")
        if settles and verdict.corpus.suggestion and verdict.corpus.is_worth_settling:
            inside += [Quiet(f"{_SUGGESTION}:"), self._suggested_lines(verdict)]
            topics.append("lines for corpora.toml")
            way = f"print(df.ledger.verdicts[{self.verdicts.index(verdict)}].corpus.suggestion)"
            if verdict is next(
                v for v in self.verdicts if v.corpus.is_worth_settling and v.corpus.suggestion
            ):
                said.append(f"{_SUGGESTION}: {way}")  # once, not under every condition
        if not inside:
            return []
        summary = "; ".join(topics)
        instead = ". ".join(line.removesuffix(".") for line in said if line)
        summary = summary[0].upper() + summary[1:]
        if self.room.is_final:
            return [Fold(summary, inside)]
        return [
            *(Fold("", [], without_roots(line, self.roots)) for line in asides),
            Fold(summary, inside, instead),
        ]

    def _suggested_lines(self, verdict: Verdict) -> Verbatim:
        return Verbatim(without_roots(verdict.corpus.suggestion, self.roots))

    def _quiet(self, line: str) -> list[Block]:
        return [Quiet(without_roots(line, self.roots))] if line else []


def _only_the_first(verdicts: Sequence[Verdict]) -> str:
    named = (verdict.condition for verdict in verdicts if verdict.condition is not None)
    return option("--where", f"condition={next(named, 'NAME')}")
