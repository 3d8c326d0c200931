"""A text log as runs: its lines become curves, and its headings part one run from the next."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice

from hermes_nb.formats.logs import clean_lines, have_one_shape, printed_table, shape_of
from hermes_nb.limits import ROWS
from hermes_nb.model import Config, replace
from hermes_nb.readers.columns import Rows
from hermes_nb.readers.entries import Entry, Labels
from hermes_nb.readers.log_lines import Line
from hermes_nb.readers.log_sections import (
    HEADINGS,
    Section,
    are_one_training,
    with_its_notes,
    without_restarted,
)
from hermes_nb.readers.objects import read_table
from hermes_nb.readers.step_lines import Form, StepLines
from hermes_nb.trackers import slurm
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import label_kind
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of
from hermes_nb.vocabulary.words import joined, words

_CODE = re.compile(
    r"\s*(def \w+\(|class \w+[(:]|import [\w.]+$|import \w+ as |from [\w.]+ import )"
)
_RECALLS_BEST = re.compile(r"\D*\bbest\b", re.IGNORECASE)
_STOPS_EARLY = re.compile(r"early.?stop|stop\w* early", re.IGNORECASE)
_DIGIT = re.compile(r"\d|nan", re.IGNORECASE)
_DECIMAL = re.compile(r"(?<![\w@.])\d*\.\d")
_WIDE_GAP = re.compile(r"\s{2,}|\t")
_OUTER_LOOPS = ("round", "iteration")
_RESETS = 3
_TITLE_WORDS = 5
_LONGEST_TABLE = 400
_LINES_TOGETHER = 64


class _Log:
    def __init__(self) -> None:
        self.current = Section({}, {})
        self.sections: dict[frozenset[tuple[str, str]], Section] = {frozenset(): self.current}
        self.labels: dict[str, str] = {}
        self.settings: Config = {}
        self.split = self.last_words = self.outer_rule = ""
        self.names: list[str] = []  # on the lines just before
        self.word = self.first_word = ""  # alone on a line: since the last step, and before any
        self.dataset = ""  # that the lines since the last step were scored on
        self.scored_on: dict[str, tuple[str, str]] = {}  # by marked name: its own, and its dataset
        self.tabled: list[Entry] = []
        self.lines = StepLines()
        self.in_code = self.crashed = self.announces = self.are_words_headings = False
        self.is_dying = False  # a cancelled job logs on until it is killed
        self.is_steady = False  # the last line was a step of the current run, and said no more
        self.plain: dict[bytes, Form] = {}  # the shapes of such lines

    def read(self, text: str) -> None:
        self.is_steady = False
        if ending := slurm.ending_in(text):
            self.crashed, self.is_dying = True, not slurm.may_be_requeued(ending)
            return
        if any(map(str.isalpha, text)):
            self.last_words = text
        if text.startswith("Traceback (most recent call last)"):
            self.crashed = True
        if "arly" in text and _STOPS_EARLY.search(text):
            self.current.stopped_early = True
        self.in_code = self.in_code or _CODE.match(text) is not None
        if self.in_code and (text[:1] in " \t#" or " = " in text or "(" in text.partition(":")[0]):
            return
        line = self.lines.read(text)
        if self.in_code and not line.measures:
            return
        self.in_code = False
        if _RECALLS_BEST.match(text) and self.current.is_past(line.steps):
            # A line that recalls an earlier checkpoint gives the best value, and no last point.
            line = Line(measures={_as_best(name): found for name, found in line.measures.items()})
        if self.names and line.measures and not line.steps and not self.current.now:
            line.labels["section"] = " ".join(self.names)
        elif self.word and line.steps and "section" not in line.labels:
            self._name_training(line, self.word)
        self.word = "" if line.steps else line.name or self.word
        self.names = [*self.names[-2:], line.name] if line.name else []
        if line.subject:  # after `Training resnet`, `Training ox` names a run too
            self.announces = self.announces or "section" in line.labels
            line.labels |= {"section": line.subject} if self.announces else {}
        if "section" in line.labels:
            self._place_heading(line)
        self._mark_dataset(line)
        if line.split is not None or line.steps:
            self.split = line.split or ""
        self._move_to(line)
        self.current.advance(line.steps)
        self.current.add(line, self.split)
        self.is_dying = self.is_dying and bool(line.measures or line.steps)
        self.crashed = self.is_dying or (self.crashed and not (line.measures and line.steps))
        if line.steps and line.measures and not self.names and not self.split:
            self.is_steady = self.current.labels == self.labels
            form = self.lines.form_of(shape := shape_of(text))
            if form and form.measures and shape not in self.plain and _says_no_more(text):
                self.plain[shape] = form

    def goes_on(self, text: str) -> bool:
        """Take one more line of a steady training, without asking what else it could be."""
        form = self.plain.get(shape_of(text))
        if form is None or not self.current.go_on(form, text):
            return False
        self.last_words = text
        return True

    def all_go_on(self, texts: list[str]) -> bool:
        """The same for all of these lines at once, if they have one shape; else for none."""
        form = self.plain.get(shape_of(texts[0]))
        if not (form and have_one_shape(texts) and self.current.go_on_together(form, texts)):
            return False
        self.last_words = texts[-1]
        return True

    def _mark_dataset(self, line: Line) -> None:
        """Scores of one name on two datasets are not two points of a curve."""
        self.dataset = "" if line.steps or line.labels else line.dataset or self.dataset
        if self.dataset:
            marked = {f"{self.dataset}.{name}": name for name in line.measures}
            self.scored_on |= {key: (name, self.dataset) for key, name in marked.items()}
            line.measures = {key: line.measures[name] for key, name in marked.items()}

    def _unmark_datasets(self, entry: Entry) -> None:
        """Several datasets are conditions. A lone one needs no word, unless its name is taken."""
        are_several = len({dataset for _, dataset in self.scored_on.values()}) > 1
        for key, (name, dataset) in self.scored_on.items():
            condition = dataset if are_several else None
            if (key, None) in entry.metrics and (name, condition) not in entry.metrics:
                metric = entry.metrics.pop((key, None))
                entry.metrics[name, condition] = replace(metric, name=name, condition=condition)
                entry.units |= {name: entry.units.pop(key)} if key in entry.units else {}

    def _name_training(self, line: Line, name: str) -> None:
        """A word before the first epoch names a training, once a later one has another word."""
        if not self.current.now:
            self.first_word = name
        elif self._restarts(line) and self.first_word not in ("", name):
            if not self.current.labels:
                self.current.labels = {"section": self.first_word}
                self.sections[frozenset(self.current.labels.items())] = self.sections.pop(
                    frozenset()
                )
                self.are_words_headings = True
            if self.are_words_headings:
                line.labels["section"] = name

    def _place_heading(self, line: Line) -> None:
        """A heading of another style, below one drawn with `=` or `#`, is part of that one."""
        if line.rule[:1] in ("=", "#") and self.outer_rule in ("", line.rule):
            self.outer_rule = line.rule
            self.labels.pop("subsection", None)
        elif self.outer_rule:
            line.labels["subsection"] = line.labels.pop("section")

    def _move_to(self, line: Line) -> None:
        """Find the run that a line belongs to."""
        is_same_run = not line.labels and self.current.labels == self.labels
        if line.steps and is_same_run and self.current.values and not self._restarts(line):
            return
        if not line.steps:
            changed = (k for k, v in line.settings.items() if self.settings.get(k, v) != v)
            self.current.changes.update(changed if self.current.now else ())
            self.settings |= line.settings
        lasting = {key: value for key, value in line.labels.items() if key != "line"}
        if any(self.labels.get(key) != value for key, value in lasting.items()):
            self.labels.pop("part", None)
        self.labels |= lasting
        if self._restarts(line) and self.current.labels == self.labels:
            self.labels["part"] = str(int(self.labels.get("part", 1)) + 1)
        labels = self.labels | line.labels
        if line.measures and not line.steps and self.current.now:  # the end of a training
            self.current.settings |= line.settings
        elif line.measures and not line.steps:  # settings beside a score: one arm of a sweep
            labels |= {key: str(line.settings[key]) for key in line.varied}
        if labels != self.current.labels and (line.measures or line.steps or not line.settings):
            self.current = self._section(labels)
        if not self.current.values:
            self.current.settings = dict(self.settings)

    def _section(self, labels: dict[str, str]) -> Section:
        key, last = frozenset(labels.items()), self.current
        if key not in self.sections:
            ROWS.check(len(self.sections))
            # A run can print its size before its name.
            is_named_late = labels == self.labels and last.labels.items() < labels.items()
            if is_named_late and not last.has_results:
                self.sections[key] = self.sections.pop(frozenset(last.labels.items()))
                last.labels = labels
            else:
                self.sections[key] = Section(labels, self.settings)
        self.sections[key].return_to()
        return self.sections[key]

    def _restarts(self, line: Line) -> bool:
        """Whether epochs begin again, and not as the inner loop of a round or an iteration."""
        epoch, now = line.steps.get("epoch"), self.current.now
        if epoch is None or epoch > 1 or epoch + 1 >= now.get("epoch", 0):
            return False
        outer = [kind for kind in _OUTER_LOOPS if kind in now and kind not in line.steps]
        return not any(now[kind] <= self.current.inner_loops + 2 for kind in outer)

    def add_table(self, entries: list[Entry]) -> None:
        # Outside a training, tables of the same rows stay apart by the words above them.
        # A short title keeps its numbers: `ECL - 96` is another table than `ECL - 192`.
        named = re.findall(r"[^\W_]+(?:\.\d+)?", self.last_words)
        long = re.findall(r"[^\W\d_]{2,}", self.last_words)[:_TITLE_WORDS]
        title = " ".join(named if len(named) <= _TITLE_WORDS else long)
        caption = [] if self.current.now or self.labels else [("table", title)]
        for entry in entries:
            if entry.labels:
                entry.labels = (*self.labels.items(), *caption, *entry.labels)
                self.tabled.append(entry)
            else:
                self.current.tables.append(entry)

    def entries(self) -> list[Entry]:
        sections = [s for s in self.sections.values() if s.tables or any(map(_is_metric, s.values))]
        # What changes again and again during a training was logged, and not chosen.
        logged = {key for s in sections for key, count in s.changes.items() if count > _RESETS}
        for section in sections if logged else ():
            section.settings = {k: v for k, v in section.settings.items() if k not in logged}
        # Beside a training, a device's memory is no run.
        if any(section.now for section in sections):
            sections = without_restarted([s for s in sections if s.has_results])
        names = [name for section in sections for name in section.entry(()).metrics]
        if len(names) == len(set(names)) and len(sections) > 1:  # headings of one run's parts
            whole = Entry()
            for section in sections:
                whole.take(section.entry(()))
            own = [whole]
        elif are_one_training(sections):
            own = [with_its_notes(sections)]
        else:
            labels = _without_constants([tuple(s.labels.items()) for s in sections])
            own = [section.entry(label) for section, label in zip(sections, labels, strict=True)]
        if len(sections) == 1 and (heading := sections[0].labels.get("section")):
            own[0].lone_label = ("", heading)
        for entry in own:
            self._unmark_datasets(entry)
        if own and self.crashed:
            own[-1].config["status"] = "crashed"
        for entry, label in zip(
            self.tabled, _without_constants([e.labels for e in self.tabled]), strict=True
        ):
            entry.labels = label
        # A table that is printed again and again ends with its last rows.
        return own + list({entry.labels: entry for entry in self.tabled}.values())


def _as_best(name: str) -> str:
    return name if "best" in words(name) else f"best.{name}"


def _is_metric(name: str) -> bool:
    return role_of(name) in METRIC_ROLES


def _without_constants(all_labels: list[Labels]) -> list[Labels]:
    constant = set.intersection(*map(set, all_labels)) if all_labels else set()
    if any(key == "part" for labels in all_labels for key, _ in labels):
        all_labels = [_with_part_last(labels) for labels in all_labels]
    return [
        tuple(("" if k in HEADINGS else k, v) for k, v in labels if (k, v) not in constant)
        for labels in all_labels
    ]


def _with_part_last(labels: Labels) -> Labels:
    others = dict(labels)
    part = others.pop("part", "1")
    return (*others.items(), ("part", part))


def read_log(lines: Iterable[str], patience: int | None = None) -> list[Entry]:
    """`patience` is how many lines may pass without a number before the text is given up."""
    log = _Log()
    source = clean_lines(lines)
    ahead: deque[str] = deque()
    for number, text in enumerate(_with_lookahead(source, ahead)):
        if number == patience and not any(s.values for s in log.sections.values()):
            return []
        if log.is_steady and log.goes_on(text):
            while not ahead and (texts := list(islice(source, _LINES_TOGETHER))):
                ahead.extend(() if log.all_go_on(texts) else dropwhile(log.goes_on, texts))
            continue
        if not log.in_code and _could_head_table(text):
            ahead.extend(islice(source, _LONGEST_TABLE - len(ahead)))
            if found := printed_table([text, *ahead]):
                if not _lists_layers(text):
                    log.add_table(read_table(Rows.from_columns(found[0].columns)))
                for _ in range(found[1] - 1):
                    ahead.popleft()
                continue
        if text and (len(text) < 200 or _DIGIT.search(text)):
            log.read(text)
    return log.entries()


def _with_lookahead(source: Iterator[str], ahead: deque[str]) -> Iterator[str]:
    while (text := ahead.popleft() if ahead else next(source, None)) is not None:
        yield text


def _says_no_more(text: str) -> bool:
    """Whether no line of this shape can end a job, open code or a table, or recall the best."""
    is_marked = any(mark in text for mark in ("***", "error:", "Traceback"))
    is_special = _STOPS_EARLY.search(text) or _CODE.match(text) or _RECALLS_BEST.match(text)
    return _states_values(text) and not (is_marked or is_special)


def _states_values(text: str) -> bool:
    return "=" in text or ":" in text or _DECIMAL.search(text) is not None


def _could_head_table(text: str) -> bool:
    if _states_values(text):
        return False
    first, *others = _WIDE_GAP.split(text.strip())
    if len(others) > 1 and label_kind(first) == "arms" and joined(first) != "name":
        return True
    return "|" in text or "metric" in words(text) or any(map(built_in_name, words(text)))


def _lists_layers(header: str) -> bool:
    """A model's summary names its metric modules, but holds no scores."""
    return {"name", "type", "params"} <= set(words(header))
