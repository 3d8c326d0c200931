"""Files that nobody instrumented: JSON, YAML, TOML, tables and text logs."""

from __future__ import annotations

from hermes_nb.adapter import Adapter
from hermes_nb.masking import MASK
from hermes_nb.model import Run, Setting
from hermes_nb.readers.reader import READ_WHOLE, claim, passed_over, read
from hermes_nb.vocabulary.roles import METRIC_ROLES, explain_role

__all__ = ["FILES", "explain", "passed_over"]

_FINAL = "the stated score, or the last point of a curve"
FILES = Adapter("files", 9, _FINAL, claim, read, READ_WHOLE)

_BASES = {"curve": "the last point of its curve", "samples": "the mean of its items"}


def explain(run: Run) -> list[tuple[str, str, Setting, str]]:
    """Each key of a run with its role, its value, and the reason for that role."""
    rows: list[tuple[str, str, Setting, str]] = []
    for metric in run.metrics:
        role, reason = explain_role(metric.name)
        reason = run.reasons.get(metric.name) or (
            reason if role in METRIC_ROLES else "it stands among results"
        )
        if metric.basis in _BASES:
            reason += f"; {_BASES[metric.basis]}"
        key = f"{metric.condition}: {metric.name}" if metric.condition else metric.name
        rows.append((key, "cost" if role == "cost" else "metric", metric.value, reason))
    rows += [(key, "setting", MASK, "a secret, which stays in its file") for key in run.masked]
    for key, value in run.config.items():
        role, reason = explain_role(key)
        if role in (*METRIC_ROLES, "unknown", "spread"):
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            reason = "it stands among settings" if is_number else "it is not a number"
        shown = role if role in ("seed", "fold", "count") else "setting"
        rows.append((key, shown, value, run.reasons.get(key, reason)))
    named = {metric.name for metric in run.metrics} | run.config.keys()
    rows += [(key, "attached", None, why) for key, why in run.reasons.items() if key not in named]
    return rows
