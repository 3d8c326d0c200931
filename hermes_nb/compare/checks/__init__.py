"""The ways in which a ranking misleads. A check takes a `Contest` and yields caveats."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from hermes_nb.compare.checks import (
    agreement,
    budgets,
    design,
    duplicates,
    layout,
    missing,
    runs,
    scoring,
    sources,
    tuning,
    values,
)
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.report import Caveat

# By code, the most harmful first. None marks a code that the corpus guard or --overall raises.
CHECKS: dict[str, Callable[[Contest], Iterable[Caveat]] | None] = {
    "layout_doubt": layout.layout_doubt,
    "layout_changed": layout.layout_changed,
    "failed_runs": runs.failed_runs,
    "impossible_value": values.impossible_value,
    "goal_differs": values.goal_differs,
    "corpus_differs": None,
    "corpus_in_doubt": None,
    "split_differs": scoring.split_differs,
    "scale_mismatch": scoring.scale_mismatch,
    "mixed_checkpoints": scoring.mixed_checkpoints,
    "mixed_readings": scoring.mixed_readings,
    "reported_numbers": sources.reported_numbers,
    "stale_source": runs.stale_source,
    "seed_not_varied": duplicates.seed_not_varied,
    "unread_files": sources.unread_files,
    "assumed_seeds": layout.assumed_seeds,
    "missing_cells": None,
    "one_run_each": None,
    "tuned_on_test": tuning.tuned_on_test,
    "tuning_luck": tuning.tuning_luck,
    "steps_differ": budgets.steps_differ,
    "history_replaced": sources.history_replaced,
    "picked_on_test": scoring.picked_on_test,
    "confounded": design.confounded,
    "eval_size_differs": scoring.eval_size_differs,
    "train_metric": scoring.train_metric,
    "metrics_disagree": agreement.metrics_disagree,
    "mixed_arm": runs.mixed_arm,
    "arm_spelling": duplicates.arm_spelling,
    "identical_arms": agreement.identical_arms,
    "code_differs": design.code_differs,
    "best_differs": agreement.best_differs,
    "train_test_overlap": None,
    "small_sample": scoring.small_sample,
    "missing_metric": missing.missing_metric,
    "duplicate_runs": duplicates.duplicate_runs,
    "ignored_files": sources.ignored_files,
    "edge_of_sweep": design.edge_of_sweep,
    "unequal_search": design.unequal_search,
}
