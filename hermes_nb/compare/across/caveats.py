"""What stands against an overall ranking: its conditions' caveats, and the cells that it lacks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hermes_nb.compare.across.claims import Standings
from hermes_nb.compare.checks.runs import FAILURES
from hermes_nb.compare.report import Caveat, CorpusCheck, Part, Row
from hermes_nb.compare.wording import agreeing, counted, names
from hermes_nb.quoting import option

# Among many conditions, a few will have these. They say nothing against the rest.
_ABOUT_ONE_CONDITION = ("metrics_disagree", "identical_arms", "best_differs", "small_sample")
_MOST_EXCLUDED = 3
_GRAVEST_FIRST = ("differ", "unverified", "same")


def merged(parts: Sequence[Part]) -> list[Caveat]:
    """The conditions' caveats, one of each kind, in the words of the first that has it.

    One that changed a number is never spoken for by another.
    """
    kinds: dict[tuple[str, str, str], list[tuple[str, Caveat]]] = {}
    for part in parts:
        for caveat in part.verdict.caveats:
            kind = caveat.code, caveat.severity, caveat.message * caveat.changes_numbers
            kinds.setdefault(kind, []).append((part.name, caveat))
    return [_as_one(found, len(parts)) for found in kinds.values()]


def _as_one(found: Sequence[tuple[str, Caveat]], total: int) -> Caveat:
    first = found[0][1]
    alike = list(dict.fromkeys(name for name, each in found if each.message == first.message))
    others = list(dict.fromkeys(name for name, _ in found if name not in alike))
    message = first.message if len(alike) == total else f"On {names(alike)}. {first.message}"
    if others:
        message += f" Likewise on {names(others)}."
    arms = tuple(dict.fromkeys(arm for _, each in found for arm in each.arms))
    doubt = next((each.doubt for _, each in found if each.doubt), "")
    return replace(first, arms=arms, message=message, doubt=doubt)


def gravest_corpus(parts: Sequence[Part]) -> CorpusCheck:
    gravest = min(parts, key=lambda part: _GRAVEST_FIRST.index(part.verdict.corpus.state))
    corpus = gravest.verdict.corpus
    if all(part.verdict.corpus.text == corpus.text for part in parts):
        return corpus
    if corpus.state == "same":
        return CorpusCheck("same", "Within each condition, the arms saw the same data.")
    alike = [p.name for p in parts if p is not gravest and p.verdict.corpus.state == corpus.state]
    return replace(
        corpus,
        text=f"On {gravest.name}, {corpus.text}" + f" Likewise on {names(alike)}." * bool(alike),
        # Its lines would settle one condition, and leave the others as they are.
        is_worth_settling=corpus.is_worth_settling and not alike,
    )


def inherited(standings: Standings) -> list[Caveat]:
    """What was held against a condition's own leader is judged again for the overall one."""
    found = []
    parts = standings.panel.parts
    spread = Counter(code for p in parts for code in {c.code for c in p.verdict.caveats})
    for caveat in merged(parts):
        is_local = caveat.code in _ABOUT_ONE_CONDITION and 2 * spread[caveat.code] < len(parts)
        if is_local and caveat.severity == "warning" and not caveat.doubt:
            caveat = replace(caveat, severity="note")
        if caveat.code == "failed_runs" and caveat.severity == "blocker":
            caveat = replace(caveat, severity="warning")
        if caveat.code != "tuning_luck":
            found.append(caveat)
    return found


def _failures(row: Row | None) -> int:
    return sum(member.left_out in FAILURES for member in row.members) if row else 0


def failed_runs(standings: Standings) -> Iterator[Caveat]:
    """Dropping its failures, or the conditions where it had nothing else, flatters the leader."""
    panel, leader = standings.panel, standings.order[0]
    parts = [*panel.parts, *panel.unshared]

    def failed_share(arm: str) -> float:
        rows = [part.rows[arm] for part in parts if arm in part.rows]
        failed = sum(map(_failures, rows))
        return failed / (failed + sum(row.seeds for row in rows))

    rivals = dict.fromkeys([*standings.order[1:2], *standings.contenders[1:]])
    if luckier := [rival for rival in rivals if failed_share(rival) < failed_share(leader)]:
        where = [part.name for part in parts if _failures(part.rows.get(leader))]
        message = (
            f"{leader} failed on {names(where)}, more often than {names(luckier)}, and its score "
            "leaves those runs out. Rerun them, or acknowledge failed_runs."
        )
        yield Caveat("failed_runs", "blocker", (leader,), message, changes_numbers=True)


def one_run_each(standings: Standings) -> Iterator[Caveat]:
    """A lucky model that is scored on every task wins on every task, and rows do not show it."""
    if standings.kind == "clear" and any(d.seeds is None for d in standings.rivals.values()):
        message = (
            "Nothing here measures the luck of training. If each condition had a training of its "
            "own, acknowledge one_run_each; otherwise run three seeds."
        )
        doubt = "That holds if each condition had a training of its own."
        yield Caveat("one_run_each", "warning", (), message, doubt)


def missing_cells(standings: Standings) -> Iterator[Caveat]:
    panel, leader = standings.panel, standings.order[0]
    if panel.unshared:
        lacking = [arm for arm in standings.order if not all(p.has(arm) for p in panel.unshared)]
        where = [part.name for part in panel.unshared]
        advice = f"Run {agreeing(where, 'it', 'them')}"
        absent = ([arm for arm in lacking if not part.has(arm)] for part in panel.unshared)
        fewest = min((arms for arms in absent if leader not in arms), key=len, default=[])
        if 0 < len(fewest) <= min(_MOST_EXCLUDED, len(standings.order) - 2):
            advice += f", or add {' '.join(option('--exclude', arm) for arm in fewest)}"
        message = (
            f"{names(where)} {agreeing(where, 'counts', 'count')} for no arm, since "
            f"{names(lacking)} {agreeing(lacking, 'has', 'have')} no score there. {advice}."
        )
        own = names(part.name for part in panel.unshared if not part.has(leader))
        doubt = own and f"It has no score on {own}, where it might have lost."
        yield Caveat("missing_cells", "warning", tuple(lacking), message, doubt, True)
    if foreign := [part.name for part in panel.foreign]:
        message = f"No ranked arm has a score on {names(foreign)}."
        yield Caveat("missing_cells", "warning", (), message, changes_numbers=True)
    everywhere = [*panel.parts, *panel.unshared, *panel.foreign]
    if partial := [arm for arm in panel.others if any(part.has(arm) for part in everywhere)]:
        message = (
            f"{names(partial)} {agreeing(partial, 'has', 'have')} too few of the "
            f"{counted(len(panel.parts), 'condition')} to be ranked. Compare without --overall to "
            f"see {agreeing(partial, 'it', 'them')}."
        )
        ahead = [arm for arm in partial if _may_be_ahead(arm, leader, everywhere)]
        doubt = f"It is not shown to beat {names(ahead)}, left unranked." if ahead else ""
        yield Caveat("missing_cells", "warning", tuple(partial), message, doubt, True)


def _may_be_ahead(arm: str, other: str, parts: Sequence[Part]) -> bool:
    shared = [part for part in parts if part.has(arm) and part.has(other)]
    wins = sum((part.rows[arm].rank or 0) < (part.rows[other].rank or 0) for part in shared)
    return 2 * wins >= len(shared)
