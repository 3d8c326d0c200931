"""One line of a text log, as the numbers and labels that it states."""

from __future__ import annotations

import re

from msgspec import Struct

from hermes_nb.formats.logs import Pair, banner, number_pairs, text_pairs
from hermes_nb.formats.numbers import NUMBER, Measure, typed
from hermes_nb.formats.rounding import is_round
from hermes_nb.model import Config
from hermes_nb.readers.log_phrases import announced, coco_task, evaluated_on, read_phrase
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import is_dataset, is_generic, is_method, label_kind
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of, split_in
from hermes_nb.vocabulary.values import whole
from hermes_nb.vocabulary.words import WORDS, joined, words

_LEAD = re.compile(r"\s*(?:\[([^\]\d][^\]]{0,40})\]|([^\W\d][^:|=,]{0,50}?) *(?::|\||-+>|=>| - ))")
_RUN_NAME = re.compile(r"[^\W\d_][^\W_]*(?:(?:[_\-+.]+|::)[^\W_]+)*")
_ITEM = re.compile(r"[^:=]{0,80}?\w\.(?:png|jpe?g|bmp|tiff?|wav|flac|mp4|nii(?:\.gz)?)\b[ :,;|-]*")
_TUPLE = re.compile(rf"\('([^']{{1,60}})', ({NUMBER})\)")  # as an OrderedDict prints its items
_VAGUE_LABELS = ("name", "data", "config")
_OPENING = re.compile(r".*\b[Rr]esults?\b(?: \([^)]*\))? ")  # `Test result (greedy) bleu: 18`
_FILLERS = {"and", "with", "is", "was", "the", "of", "at", "to", "for", "from", "in", "on", "by"}
_STEP_WORDS = {*WORDS["role"]["steps"], "ep"} - {"checkpoint", "it"}


class Line(Struct):
    steps: dict[str, float] = {}
    measures: dict[str, Measure] = {}
    labels: dict[str, str] = {}  # whose numbers these, or the next, are
    settings: Config = {}
    varied: list[str] = []  # not the settings that only follow a score
    count: int | None = None
    split: str | None = None  # of a heading, for the lines below it
    dataset: str = ""  # likewise
    is_item: bool = False  # its scores are those of one image or recording
    is_summary: bool = False
    subject: str | None = None  # of `Training X...`, which may or may not name a run
    rule: str = ""  # the mark that a heading is drawn with
    name: str | None = None  # all that the line holds: a heading, if scores come right after it


_BLANK = Line()


def read_line(text: str) -> Line:
    if (measures := read_phrase(text)) is not None:
        return Line(measures=measures)
    if (task := coco_task(text)) is not None:
        return Line(split=task)
    if dataset := evaluated_on(text):
        return Line(dataset=dataset)
    if (item := _ITEM.match(text)) and _STEP_WORDS.isdisjoint(words(item[0])):
        scores = _read_pairs(text[item.end() :])
        if scores.measures and not scores.steps:
            return Line(measures=scores.measures, is_item=True)
    return _read_pairs(text)


def _read_pairs(text: str) -> Line:
    line = Line()
    text = _TUPLE.sub(r"\1: \2", text) if "('" in text else text
    pairs = list(number_pairs(text))
    if "Namespace(" in text:  # argparse prints every argument, whatever its name
        numbers = {pair.name.split(" ")[-1]: whole(pair.measure.value) for pair in pairs}
        return Line(settings={name: typed(value) for name, value in text_pairs(text)} | numbers)
    first = None  # the first pair that says anything
    for pair in pairs:
        _read_pair(line, pair)
        if first is None and line != _BLANK:
            first = pair
    for name, value in text_pairs(text):
        if label_kind(name) in ("arms", "conditions") and joined(name) not in _VAGUE_LABELS:
            line.labels[name.lower()] = value
        elif not line.steps and (label_kind(name) or role_of(name) == "setting" or "token" in name):
            line.settings[name] = typed(value)
            line.varied.append(name)
    if not any(role_of(n) in METRIC_ROLES or m.unit == "%" for n, m in line.measures.items()):
        line.measures = {n: m for n, m in line.measures.items() if line.steps or f"{n}=" in text}
    if line == _BLANK and len(pairs) == 1 and _is_lone_measure(text, pairs[0]):
        return Line(measures={pairs[0].name: pairs[0].measure})
    if line.measures and first:
        _read_lead(line, text, first)
        if line.steps and (between := _between_step_and_scores(line, text, pairs)):
            _name_split(line, between)
    elif not line.steps and not line.labels and (heading := banner(text)):
        if (subject := announced(heading)) and (subject[1] or not text.endswith(":")):
            line.labels["section"], line.rule = subject[0], _rule_of(text)
        elif is_generic(heading.replace(" set", "")) or split_in(heading):
            line.split = split_in(heading) or ""
        elif not text.endswith(":") or is_method(heading) or is_dataset(heading):
            line.labels["section"], line.rule = heading, _rule_of(text)
    elif not line.steps and not line.labels and (subject := announced(text)):
        line.subject = subject[0]
        if subject[1]:
            line.labels["section"] = line.subject
    elif _is_bare_name(text.strip()):
        line.name = text.strip()
    return line


def _is_lone_measure(text: str, pair: Pair) -> bool:
    """`OA: 0.9312` on a line of its own. It counts only in a log that has a known score too."""
    is_whole_line = not (text[: pair.start] + text[pair.value_at.stop :]).strip(" \t-*")
    value = pair.measure.value
    is_measured = not (is_round(value) or value.is_integer())
    return is_whole_line and is_measured and bool(pair.sign) and role_of(pair.name) == "unknown"


def _rule_of(heading: str) -> str:
    first = heading.lstrip()[0]
    return heading.split()[0] if first == "#" else first


def _is_bare_name(text: str) -> bool:
    is_progress = text.endswith("ing") or text.lower() in WORDS["status"]["finished"]
    return bool(_RUN_NAME.fullmatch(text)) and not is_progress and not is_generic(text)


def _read_pair(line: Line, pair: Pair) -> None:
    parts = pair.name.split(" ")
    last, value = parts[-1], pair.measure.value
    if len(parts) > 1 and last.lower() in ("number", "no") and joined(parts[-2]) in _STEP_WORDS:
        last = parts[-2]
    if joined(last) in _STEP_WORDS and role_of(" ".join(parts[-2:])) != "position":
        if joined(last).endswith("s") and len(parts) == 1 and pair.sign and pair.out_of is None:
            line.settings[last] = whole(value)
            line.varied.append(last)
        elif "size" not in pair.name:
            line.steps.setdefault("epoch" if joined(last) == "ep" else joined(last), value)
        return
    is_number = not pair.sign or (len(parts) == 1 and value.is_integer() and not pair.measure.unit)
    if role_of(last) in ("seed", "fold") or (joined(last) in ("run", "trial") and is_number):
        line.labels[last.lower()] = str(whole(value))
        return
    name = _name_of(pair)
    role = role_of(name)
    is_known_score = built_in_name(name) and role == "score" and not value.is_integer()
    if not (pair.sign or is_known_score or (line.steps and role in METRIC_ROLES)):
        return  # a word before a number, as in any sentence
    if role == "count":
        line.count = int(value) if 0 < value < 1e15 else None
    elif role == "setting" or (role == "unknown" and _looks_chosen(pair) and not line.steps):
        line.settings[name] = whole(value)
        if not line.measures or label_kind(name):
            line.varied.append(name)
    elif role != "unknown" or " " not in name:
        share = value / pair.out_of if pair.out_of and role == "score" else None
        line.measures.setdefault(name, pair.measure if share is None else Measure(share))
        line.is_summary |= not {"mean", "final", "overall"}.isdisjoint(words(pair.name))


def depends_on_value(pair: Pair) -> bool:
    """Whether `_read_pair`, before it has met a step, needs the value to know what a pair is."""
    name = _name_of(pair)
    return role_of(name) == "unknown" if pair.sign else built_in_name(name) is not None


def _looks_chosen(pair: Pair) -> bool:
    return is_round(pair.measure.value) and pair.measure.unit not in ("s", "ms", "us")


def _name_of(pair: Pair) -> str:
    """The words before a value that are its name, and not the end of a sentence."""
    parts, sign = _OPENING.sub("", pair.name).split(" "), pair.sign
    if sign in ("=", ""):
        start = len(parts) - 1 - parts[-1].startswith(("(", "@"))
        while start > 0 and (split_in(parts[start - 1]) or _continues(parts[start - 1 :], sign)):
            start -= 1
        return " ".join(parts[start:])
    ends = [i + 1 for i, part in enumerate(parts[:-1]) if part.endswith(".")]
    parts = parts[max(ends, default=0) :]
    while len(parts) > 1 and parts[0].lower() in _FILLERS:
        parts = parts[1:]
    return " ".join(parts)


def _continues(parts: list[str], sign: str) -> bool:
    is_mean = sign == "=" and parts[0].lower() == "mean"
    return not is_mean and built_in_name(" ".join(parts)) is not None


def _read_lead(line: Line, text: str, first: Pair) -> None:
    """Words before the numbers give their split (`Test set:`) or their arm (`resnet:`)."""
    found = _LEAD.match(text)
    if found and found.end() <= first.start + 1:
        lead = (found[1] or found[2]).partition("{")[0].strip()
    elif first.sign == "=" and first.name.lower().endswith((" seed", " fold")) and not first.start:
        lead = first.name.rpartition(" ")[0]
    else:
        lead = text[: first.start].strip(" \t*->#=|:,{'\"")
    is_lead = bool(lead) and bool(found or re.fullmatch(r"[^\W\d][\w.+/-]*", lead))
    if is_lead and split_in(lead):
        _name_split(line, lead)
    elif _is_held_out_step(line, first.name) or (
        _OPENING.match(first.name) and split_in(first.name)
    ):
        _name_split(line, first.name)
    elif is_lead and line.labels.keys() <= {"seed", "fold"} and _could_be_arm(lead, line):
        line.labels["line"] = lead


def _between_step_and_scores(line: Line, text: str, pairs: list[Pair]) -> str | None:
    """The `valid` of `epoch 3 | valid | loss 0.4`, where no score has a split of its own."""
    scores = [pair for pair in pairs if pair.measure in line.measures.values()]
    if not scores or any(map(split_in, line.measures)):
        return None
    between = text[pairs[0].value_at.stop : scores[0].start]
    return between if split_in(between) in ("val", "test") else None


def _is_held_out_step(line: Line, name: str) -> bool:
    """Whether the step's name has a held-out split, which then applies to the line's scores."""
    is_step = joined(name.split(" ")[-1]) in line.steps
    return is_step and split_in(name) in ("val", "test")


def _name_split(line: Line, text: str) -> None:
    word = next(word for word in words(text) if split_in(word) == split_in(text))
    line.measures = {
        name if split_in(name) else f"{word}.{name}": measure
        for name, measure in line.measures.items()
    }


def _could_be_arm(lead: str, line: Line) -> bool:
    if is_generic(lead) or role_of(lead) in ("step", "position") or len(lead.split()) > 4:
        return False
    return is_method(lead) or not line.steps
