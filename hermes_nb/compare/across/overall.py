"""Several conditions' comparisons as one: a row for each arm, and one verdict."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from hermes_nb.compare import caveats, stats
from hermes_nb.compare.across import aggregates
from hermes_nb.compare.across import caveats as across_caveats
from hermes_nb.compare.across.claims import Standings
from hermes_nb.compare.across.panel import Panel, check_scales, choose_panel, parts_of
from hermes_nb.compare.across.sentences import overall_text
from hermes_nb.compare.checks.tuning import luck_in_tuning
from hermes_nb.compare.costs import with_front
from hermes_nb.compare.report import (
    REFERENCE,
    Caveat,
    Comparison,
    Overall,
    OverallVerdict,
    Part,
    Record,
    Request,
    Row,
    VerdictKind,
    blank_row,
)
from hermes_nb.compare.scaling import unscaled_text
from hermes_nb.compare.wording import counted, names
from hermes_nb.model import Config, setting_text

_NAMES = {"mean": "mean", "median": "median", "iqm": "IQM", "geomean": "geometric mean"}
_WINS = ("clear", "likely", "ahead_on_test_set")
_MOST_WARNINGS = 2


def overall(comparisons: Sequence[Comparison], request: Request) -> Comparison:
    """`comparisons` hold different conditions, each under its own metric."""
    first = comparisons[0]
    parts = parts_of(comparisons)
    if any(part.verdict.condition is not None for part in parts):
        parts = [part for part in parts if part.verdict.condition is not None]
    baseline = first.baseline
    panel = choose_panel(parts, baseline)
    check_scales(panel, request)
    standings = Standings(panel, request)
    metrics = list(dict.fromkeys(part.metric for part in panel.parts))
    measure = _measure(request, metrics)
    verdict = _verdict(standings, request, measure, baseline)
    rows = [*_ranked_rows(standings, verdict, baseline), *_unranked_rows(panel, parts)]
    shown = {part.verdict.condition for part in parts}
    unscaled = {c: reason for each in comparisons for c, reason in each.unscaled.items()}
    unscored = [c for c in first.unscored if c not in shown and c not in unscaled]
    ranked_by = f" by {names(metrics)}" if request.overall == "rank" or metrics[1:] else ""
    return replace(
        first,
        request=request,
        score_name=measure,
        direction="higher" if standings.sign > 0 else "lower",
        basis=f"over {counted(len(panel.parts), 'condition')}{ranked_by}; in each, {first.basis}",
        summary=unscaled_text(unscaled),
        unscaled=unscaled,
        rows=tuple(with_front(rows, standings.sign, first.cost_sign)),
        verdicts=(verdict,),
        unscored=tuple(unscored),
        overall=Overall(
            parts=tuple(parts),
            basis=first.basis,
            used=tuple(part.name for part in panel.parts),
            interval_over="seeds" if standings.is_over_seeds else "conditions",
            test="signed-rank" if standings.uses_sizes else "sign",
            friedman_p=aggregates.friedman_test(standings.table),
            critical_difference=aggregates.critical_difference(len(panel.arms), len(panel.parts))
            if len(panel.arms) > 1
            else None,
        ),
    )


def _measure(request: Request, metrics: Sequence[str]) -> str:
    if request.overall == "rank":
        return "mean rank"
    quantity = metrics[0] if len(metrics) == 1 else "score"
    how = _NAMES[request.overall or "mean"] + " of" * (request.overall in ("iqm", "geomean"))
    return f"{how} {'normalised ' * bool(request.normalize)}{quantity}"


def _tuning_luck(standings: Standings, request: Request) -> Iterator[Caveat]:
    if not request.tune or standings.kind not in ("clear", "likely"):
        return
    again = Standings(standings.panel, request, lambda row: row.held_out or row.values)
    leader = standings.order[0]
    if open_ := [rival for rival in standings.rivals if again.duel(leader, rival).again() is False]:
        yield luck_in_tuning(leader, open_)


def _verdict(
    standings: Standings, request: Request, measure: str, baseline: str | None
) -> OverallVerdict:
    own = [
        *across_caveats.failed_runs(standings),
        *across_caveats.missing_cells(standings),
        *across_caveats.one_run_each(standings),
        *_tuning_luck(standings, request),
    ]
    own = caveats.acknowledged(own, request)
    found = caveats.by_importance([*own, *across_caveats.inherited(standings)])
    leader, *rivals = standings.order
    blockers = [caveat for caveat in found if caveat.severity == "blocker"]
    warnings = [caveat for caveat in found if caveat.severity == "warning"]
    kind: VerdictKind = standings.kind
    doubts = list(dict.fromkeys(c.doubt for c in warnings if c.doubt and kind in _WINS))
    if rivals and blockers:
        kind = "not_comparable"
    elif any(caveat.code == "layout_doubt" for caveat in warnings):
        kind = "unconfirmed"
    elif doubts and kind == "clear":
        kind = "likely"
    is_judged = bool(rivals) and kind not in ("not_comparable", "unconfirmed")
    in_play = {*standings.contenders, *rivals[:1], baseline}
    near = [c for c in warnings if not c.arms or in_play.intersection(c.arms)][:_MOST_WARNINGS]
    changes = [c for c in found if c.changes_numbers]
    agains = {duel.again() for duel in standings.rivals.values()}
    return OverallVerdict(
        condition=None,
        kind=kind,
        leader=leader,
        contenders=tuple(standings.order if kind == "not_comparable" else standings.contenders),
        margin=standings.lead(leader, rivals[0]) if rivals else None,
        interval=standings.lead_interval(leader, rivals[0]) if is_judged else None,
        text=overall_text(standings, kind, measure, blockers, doubts),
        corpus=across_caveats.gravest_corpus(standings.panel.parts),
        caveats=found,
        shown=tuple(
            c for c in found if c in blockers or c in near or c in changes or c.doubt in doubts
        ),
        evidence="seeds" if standings.is_over_seeds else "conditions",
        tied=tuple(standings.tied),
        wins_again=None if not is_judged or agains - {True} == {None} else False not in agains,
        wins_elsewhere=all(d.elsewhere() for d in standings.rivals.values()) if is_judged else None,
    )


def _ranked_rows(
    standings: Standings, verdict: OverallVerdict, baseline: str | None
) -> Iterator[Row]:
    order = standings.order
    reference = baseline or order[0]
    rank = 1
    for place, arm in enumerate(order):
        rank = place + 1 if place and standings.lead(order[place - 1], arm) else rank
        scores = standings.scores[arm]
        seeds = standings.over_seeds[arm] if standings.is_over_seeds else None
        by_seed = tuple(filter(math.isfinite, scores.by_seed(standings.how))) if seeds else ()
        is_rival = reference in order and arm != reference
        gap = standings.sign * standings.lead(arm, reference) + 0.0 if reference in order else None
        low = high = None
        bounds = is_rival and verdict.kind != "not_comparable"
        if bounds and (interval := standings.lead_interval(arm, reference)):
            low, high = sorted(standings.sign * end for end in interval)
        yield replace(
            _joined(arm, standings.panel.rows(arm)),
            rank=rank,
            value=standings.values[arm],
            sd=stats.sample_sd(by_seed) if len(by_seed) > 1 else None,
            seeds=int(scores.counts.min()),
            gap=gap,
            gap_low=low,
            gap_high=high,
            flags=tuple(dict.fromkeys(c.code for c in verdict.caveats if arm in c.arms)),
            values=by_seed,
            interval=standings.interval(arm),
            record=Record(
                conditions=len(scores.counts),
                wins=standings.wins(arm),
                mean_rank=float(standings.ranks[arm].mean()),
                p_improve=standings.improvement(arm, reference) if is_rival else None,
                p_value=standings.duel(reference, arm).p if is_rival else None,
                over_seeds=seeds,
            ),
        )


def _unranked_rows(panel: Panel, parts: Sequence[Part]) -> Iterator[Row]:
    for arm in panel.others:
        rows = [part.rows[arm] for part in parts if arm in part.rows]
        held = sum(row.rank is not None or row.status == REFERENCE for row in rows)
        status = f"{held:,} of {len(parts):,} conditions" if held else rows[0].status
        row = replace(_joined(arm, rows), status=status, record=Record(held), cost=None)
        ends = [row.value for row in rows if row.status == REFERENCE]
        yield replace(row, status=REFERENCE, value=ends[0]) if ends else row


def _joined(arm: str, rows: Sequence[Row]) -> Row:
    """An arm's rows as one, with no score yet."""
    costs = [row.cost for row in rows if row.cost is not None]
    corpora = {row.corpus for row in rows}
    return replace(
        blank_row(None, arm),
        corpus=corpora.pop() if len(corpora) == 1 else None,
        runs=tuple(dict.fromkeys(name for row in rows for name in row.runs)),
        source_paths=tuple(dict.fromkeys(path for row in rows for path in row.source_paths)),
        config=_shared_settings(rows),
        members=tuple(member for row in rows for member in row.members),
        trials=max((row.trials for row in rows if row.trials), default=None),
        cost=stats.mean(costs) if len(costs) == len(rows) else None,
    )


def _shared_settings(rows: Sequence[Row]) -> Config:
    """A setting that varies between conditions, as a tuned one does, lists its values."""
    values: dict[str, dict[object, None]] = {}
    for row in rows:
        for key, value in row.config.items():
            values.setdefault(key, {})[value] = None
    latest = {key: value for row in rows for key, value in row.config.items()}
    return {key: _one_of(found) if len(found) > 1 else latest[key] for key, found in values.items()}


def _one_of(values: Collection[object]) -> str:
    numbers = sorted(value for value in values if isinstance(value, int | float))
    return names(map(setting_text, numbers if len(numbers) == len(values) else values), last="or")
