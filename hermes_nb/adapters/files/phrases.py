"""Lines of a log that are read whole: sentences, announcements, and what common tools print."""

from __future__ import annotations

import re

from hermes_nb.formats.numbers import NUMBER, Measure
from hermes_nb.metrics.labels import is_generic, is_method
from hermes_nb.metrics.roles import METRIC_ROLES, role_of, split_in
from hermes_nb.metrics.words import words

_ANNOUNCEMENT = re.compile(
    r"(?:(?P<sure>(?:\w+ )?(?:results?|metrics|performance|scores|report) (?:for|of)"
    r"|(?:running|starting) experiment:?)|training|evaluating|testing|running|fitting)"
    r" (?:(?:the|model:?) )?(?!(?:on|in|with|for|from|a|an) )['\"]?"
    r"(?P<subject>[^\W\d][\w+/.=-]*?(?: [\w+/.=()-]+?){0,3}?)['\"]?(?: model)? ?(?::|\.{0,3})",
    re.IGNORECASE,
)
# The lines that pycocotools prints.
_COCO = re.compile(
    r"\s*Average \w+ +\((A[PR])\) @\[ IoU=([\d.:]+) *\| area= *(\w+) \| maxDets= *(\d+) \] = "
    r"(-?\d+\.\d+)"
)
# `Mean reward over 100 episodes: 9.5` and `The test accuracy is 0.91`.
_SENTENCE = re.compile(
    r"\s*(?:((?:[A-Za-z]+ ){1,7}\d+ [a-z]+(?: [a-z]+){0,2}):"
    r"|(?:[Tt]he )?([A-Za-z][\w-]*(?: [A-Za-z][\w-]*){0,4}?) (?:is|was|of):?)"
    r" *(-?\d+\.\d+|\d+(?= ?%)) ?(%?)\.?"
)
_WANDB_SUMMARY = re.compile(rf"wandb: +([^\s:]+(?: [^\s:]+)?) ({NUMBER})")


def read_phrase(text: str) -> dict[str, Measure] | None:
    """The score that a whole line states; None when the line has none of these forms."""
    if coco := _COCO.fullmatch(text):
        kind, overlap, area, most, value = coco.groups()
        name = f"{area}.{kind}@{overlap if kind == 'AP' else most}".removeprefix("all.")
        return {name: Measure(float(value))}
    if summary := _WANDB_SUMMARY.fullmatch(text):
        is_result = role_of(summary[1]) in (*METRIC_ROLES, "spread", "unknown")
        return {summary[1]: Measure(float(summary[2]))} if is_result else {}
    found = _SENTENCE.fullmatch(text)
    if found and role_of(name := found[1] or found[2]) in ("score", "cost"):
        return {name: Measure(float(found[3]), None, found[4])}
    return None


def announced(text: str) -> str | None:
    """The `X` of `Results for X`, or of `Training X...` where that is a known method."""
    if len(text) > 100 or not (found := _ANNOUNCEMENT.fullmatch(text.strip())):
        return None
    subject = found["subject"]
    if is_generic(subject) or any(role_of(word) in ("step", "count") for word in words(subject)):
        return None
    return subject if not split_in(subject) and (found["sure"] or is_method(subject)) else None
