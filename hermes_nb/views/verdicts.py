"""The words for a comparison that tables, plots and exports share."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

from hermes_nb.compare.report import Comparison, Member, Row, Verdict, VerdictKind
from hermes_nb.compare.scaling import unscaled_text
from hermes_nb.formats.numbers import typed
from hermes_nb.model import Setting
from hermes_nb.views.formatting import Digits, digits_for, roots_of, without_roots
from hermes_nb.views.page import Tone

KINDS: dict[VerdictKind, tuple[str, Tone]] = {
    "clear": ("clear winner", "good"),
    "likely": ("likely winner", "info"),
    "too_close": ("too close", "info"),
    "ahead_on_test_set": ("ahead on test", "info"),
    "unreplicated": ("unreplicated", "info"),
    "not_comparable": ("not comparable", "bad"),
    "unconfirmed": ("unconfirmed", "warn"),
    "single_arm": ("single arm", "quiet"),
}
CORPUS_TONES: dict[str, Tone] = {"same": "good", "differ": "bad", "unverified": "quiet"}
STANDING_TONES: dict[str, Tone] = {
    "winner": "good",
    "leader": "info",
    "tied": "info",
    "contender": "info",
}


def measure(comparison: Comparison) -> str:
    """What was ranked: `val_loss, lower is better, final value, mean of 3 seeds`."""
    parts = (comparison.shown_metric, f"{comparison.direction} is better", comparison.basis)
    return ", ".join(filter(None, parts))


def standings(rows: Sequence[Row], verdict: Verdict) -> dict[str, str]:
    """By arm: `winner`, `leader`, `tied`, `contender` or nothing, as far as the verdict goes."""
    words = dict.fromkeys((row.arm for row in rows), "")
    if verdict.leader is None or verdict.kind in ("not_comparable", "single_arm", "unconfirmed"):
        return words
    # With no evidence at all every arm could be best, and marking them all would say nothing.
    if verdict.kind != "unreplicated":
        words |= dict.fromkeys(verdict.contenders, "contender")
    first = [row.arm for row in rows if row.rank == 1]
    if len(first) > 1:
        return words | dict.fromkeys(first, "tied")
    return words | {verdict.leader: "winner" if verdict.kind == "clear" else "leader"}


def row_digits(rows: Sequence[Row]) -> Digits:
    """Enough digits to tell the best arms apart."""
    best = [row for row in rows if math.isfinite(row.value)][:10]
    return digits_for((row.value for row in best), (row.sd for row in best))


def condition_name(verdict: Verdict) -> str:
    return "(no condition)" if verdict.condition is None else verdict.condition


def rows_by_condition(comparison: Comparison) -> dict[str | None, list[Row]]:
    rows: dict[str | None, list[Row]] = {verdict.condition: [] for verdict in comparison.verdicts}
    for row in comparison.rows:
        rows[row.condition].append(row)
    return rows


def members_by_run(rows: Iterable[Row]) -> dict[tuple[str, str | None], tuple[str, Member]]:
    """Each run's arm and its part in it, by the run's name and the condition."""
    return {(each.run.name, row.condition): (row.arm, each) for row in rows for each in row.members}


def captions(comparison: Comparison, verdicts: Sequence[Verdict]) -> list[str]:
    """The banners as sentences, for whatever leaves the notebook: verdicts, corpus, warnings."""
    lines = [
        *_said_once(verdicts, lambda v: [f"{KINDS[v.kind][0].capitalize()}: {v.text}"]),
        *_said_once(verdicts, lambda v: [f"Corpus: {v.corpus.text}"]),
        *_said_once(verdicts, lambda v: [f"{c.severity.title()}: {c.prose}" for c in v.shown]),
        *filter(None, [unscored_line(comparison), unscaled_text(comparison.unscaled)]),
    ]
    roots = roots_of(comparison.runs)
    return [without_roots(line, roots) for line in lines]


def unscored_conditions(comparison: Comparison) -> list[str]:
    """The conditions that lack the metric. Numbers that belong to no condition make none."""
    return [condition for condition in comparison.unscored if condition is not None]


def unscored_line(comparison: Comparison) -> str:
    """Every one is named, since the reader of an export cannot ask for the rest."""
    if not (conditions := unscored_conditions(comparison)):
        return ""
    return f"Not shown, having no {comparison.metric}: {', '.join(conditions)}."


def _said_once(verdicts: Sequence[Verdict], lines: Callable[[Verdict], list[str]]) -> list[str]:
    """Each line with the conditions that it holds for, unless it holds for all."""
    holders: dict[str, list[str]] = {}
    for verdict in verdicts:
        for line in lines(verdict):
            holders.setdefault(line, []).append(condition_name(verdict))
    return [
        line if len(names) >= len(verdicts) else f"On {', '.join(names)}. {line}"
        for line, names in holders.items()
    ]


def swept_settings(comparison: Comparison) -> list[str]:
    """The settings that a score can be plotted against."""
    return list(dict.fromkeys(key for row in comparison.rows for key in settings_of(row)))


def settings_of(row: Row) -> dict[str, Setting]:
    """An arm's settings, with those that only its name records, as `lr=0.1` does."""
    named: dict[str, Setting] = {}
    for key, equals, text in (part.partition("=") for part in row.arm.replace(",", " ").split()):
        if equals and not row.config:
            named[key] = typed(text)
    return named | row.config
