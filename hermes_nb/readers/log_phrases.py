"""Lines of a log that are read whole: sentences, announcements, and what common tools print."""

from __future__ import annotations

import re

from hermes_nb.formats.numbers import NUMBER, Measure
from hermes_nb.vocabulary.labels import is_generic, is_method
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of, split_in
from hermes_nb.vocabulary.words import words

_ANNOUNCEMENT = re.compile(
    r"(?:(?P<sure>(?:\w+ )?(?:results?|metrics|performance|scores|report) (?:for|of)"
    r"|(?:running|starting) experiment:?)|training|evaluating|testing|running|fitting)"
    r" (?:(?:the|model:?) )?(?!(?:on|in|with|for|from|a|an) )['\"]?"
    r"(?P<subject>[^\W\d][\w+/.=-]*?(?: [\w+/.=()-]+?){0,3}?)['\"]?(?: model)? ?(?::|\.{0,3})",
    re.IGNORECASE,
)
_EVALUATED_ON = re.compile(
    r"(?:evaluating|testing|results?) on (?:the |dataset:? )?"
    r"([^\W\d][\w+-]*)(?: dataset)? ?(?::|\.{0,3})",
    re.IGNORECASE,
)
_DEVICE = re.compile(r"cpu|gpu|cuda|mps|tpu", re.IGNORECASE)
# The lines that pycocotools prints.
_COCO = re.compile(
    r"\s*Average \w+ +\((A[PR])\) @\[ IoU=([\d.:]+) *\| area= *(\w+) \| maxDets= *(\d+) \] = "
    r"(-?\d+\.\d+)"
)
# `Mean reward over 100 episodes: 9.5` and `The test accuracy is 0.91`.
_SENTENCE = re.compile(
    r"\s*(?:((?:[A-Za-z]+ ){0,6}(?i:the|over|last|on|for) \d+ [a-z]+(?: [a-z]+){0,2}):"
    r"|(?:[Tt]he )?([A-Za-z][\w-]*(?: [A-Za-z][\w-]*){0,4}?) (?:is|was|of):?)"
    r" *(-?\d+\.\d+|\d+(?= ?%)) ?(%?)\.?"
)
_WANDB_SUMMARY = re.compile(rf"wandb: +([^\s:]+(?: [^\s:]+)?) ({NUMBER})")


def read_phrase(text: str) -> dict[str, Measure] | None:
    """The score that a whole line states; None when the line has none of these forms."""
    if coco := _COCO.fullmatch(text):
        kind, overlap, area, most, value = coco.groups()
        name = f"{area}.{kind}@{overlap if kind == 'AP' else most}".removeprefix("all.")
        return {} if value.startswith("-") else {name: Measure(float(value))}  # -1: no objects
    if summary := _WANDB_SUMMARY.fullmatch(text):
        is_result = role_of(summary[1]) in (*METRIC_ROLES, "spread", "unknown")
        return {summary[1]: Measure(float(summary[2]))} if is_result else {}
    found = _SENTENCE.fullmatch(text)
    if found and role_of(name := found[1] or found[2]) in ("score", "cost"):
        return {name: Measure(float(found[3]), None, found[4])}
    return None


def announced(text: str) -> tuple[str, bool] | None:
    """The `X` of `Results for X` or `Training X...`, and whether that is surely a run's name."""
    if len(text) > 100 or not (found := _ANNOUNCEMENT.fullmatch(text.strip())):
        return None
    subject = found["subject"]
    if is_generic(subject) or any(role_of(word) in ("step", "count") for word in words(subject)):
        return None
    is_sure = bool(found["sure"]) or is_method(subject)
    is_progress = re.search(r"(?i:ed|ing|complete|done|start|end|model)\b", subject)
    return None if split_in(subject) or (is_progress and not is_sure) else (subject, is_sure)


def evaluated_on(text: str) -> str | None:
    """The `X` of `Evaluating on X`, unless that is only a split or a device."""
    found = _EVALUATED_ON.fullmatch(text.strip()) if len(text) < 100 else None
    if not found or is_generic(found[1]) or split_in(found[1]) or _DEVICE.match(found[1]):
        return None
    return found[1]


def coco_task(text: str) -> str | None:
    """What the next COCO summary is of. Boxes need no word, being the usual."""
    found = re.fullmatch(r"(?:Evaluate annotation type|IoU metric:) \*?(\w+)\*?", text.strip())
    return found[1].replace("bbox", "") if found else None
