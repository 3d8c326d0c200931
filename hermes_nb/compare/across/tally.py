"""What the count of wins alone can say, for the summary of a plain comparison."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from hermes_nb.compare.across.aggregates import LEVEL, sign_test
from hermes_nb.compare.across.tasks import tasks_of
from hermes_nb.compare.report import Row, Verdict
from hermes_nb.compare.wording import p_text


def winning_streak(verdicts: Sequence[Verdict], rows: Sequence[Row]) -> str:
    """A sentence when one arm beats every other too often for chance; else nothing.

    A condition in which it has no score and a rival has one counts as a loss.
    """
    if any(verdict.kind in ("not_comparable", "unconfirmed") for verdict in verdicts):
        return ""
    wins = Counter(v.leader for v in verdicts if v.margin is not None and not v.tied)
    if not wins:
        return ""
    ((leader, count),) = wins.most_common(1)
    ranks = {row.condition: row.rank for row in rows if row.arm == leader and row.rank}
    conditions = [verdict.condition or "" for verdict in verdicts]
    tasks = dict(zip(conditions, tasks_of(conditions), strict=True))
    balances: dict[str, Counter[str]] = {}  # against each rival: wins less losses, by task
    for row in rows:
        if row.rank and row.arm != leader:
            balance = balances.setdefault(row.arm, Counter())
            if (own := ranks.get(row.condition, row.rank + 1)) != row.rank:
                balance[tasks[row.condition or ""]] += 1 if own < row.rank else -1
    records = [Counter(net > 0 for net in each.values() if net) for each in balances.values()]
    if any(record[True] <= record[False] for record in records):
        return ""
    p = max(sign_test(record[True], record[False]) for record in records)
    if p > LEVEL:
        return ""
    share = f"all {count:,}" if count == len(verdicts) else f"{count:,} of {len(verdicts):,}"
    return (
        f"{leader} has the best score on {share} conditions, and beats each rival too often for "
        f"the choice of conditions to explain it (sign test, {p_text(p)})."
    )
