"""The lines of a log that belong to one run, and how they become entries."""

from __future__ import annotations

from array import array
from collections import Counter
from itertools import pairwise, repeat
from operator import gt, itemgetter

from hermes_nb.formats.numbers import Measure
from hermes_nb.formats.rounding import agree
from hermes_nb.limits import METRICS
from hermes_nb.model import Config, Curve, Samples, replace
from hermes_nb.readers.entries import Entry, Labels
from hermes_nb.readers.log_lines import Line
from hermes_nb.readers.step_lines import Form
from hermes_nb.vocabulary.history import from_history
from hermes_nb.vocabulary.labels import is_dataset, is_method
from hermes_nb.vocabulary.roles import is_incidental, role_of, split_in
from hermes_nb.vocabulary.summary import from_samples
from hermes_nb.vocabulary.words import WORDS

HEADINGS = ("section", "subsection", "line")


class Section:
    """The lines that belong to one run."""

    def __init__(self, labels: dict[str, str], settings: Config) -> None:
        self.labels, self.settings = labels, dict(settings)
        self.values: dict[str, array[float]] = {}
        self.steps: dict[str, dict[str, array[float]]] = {}  # by metric, then by kind of step
        self.last: dict[str, Measure] = {}
        self.summaries: dict[str, int | None] = {}  # metrics stated over all items, and their n
        self.item_counts: Counter[str] = Counter()  # of a metric's values, those of single items
        self.now: dict[str, float] = {}
        self.tables: list[Entry] = []
        self.changes: Counter[str] = Counter()  # of settings, while it trained
        self.replaced: dict[str, list[float]] = {}
        self.settled: set[str] = set()  # metrics whose next value is a rerun's
        self.inner_loops = 0  # how often its epochs began again
        self.stopped_early = self.is_restart = False

    @property
    def has_results(self) -> bool:
        return bool(self.now or self.tables) or any(role_of(n) == "score" for n in self.values)

    def is_past(self, steps: dict[str, float]) -> bool:
        return len(steps) == 1 and any(1 < at < self.now.get(kind, 0) for kind, at in steps.items())

    def advance(self, steps: dict[str, float]) -> None:
        self.inner_loops += "epoch" in steps and steps["epoch"] < self.now.get("epoch", 0)
        self.now |= steps

    def return_to(self) -> None:
        """A seed or a fold that the log left with one result, and scores again, was run again."""
        if not self.now and any(role_of(key) in ("seed", "fold") for key in self.labels):
            self.settled = {name for name, values in self.values.items() if len(values) == 1}

    def add(self, line: Line, split: str) -> None:
        for name, measure in line.measures.items():
            name = f"{split}.{name}" if split and not split_in(name) and not line.steps else name
            if name not in self.values:
                METRICS.check(len(self.values))
                self.values[name] = array("d")
                self.steps[name] = {kind: array("d") for kind in self.now}
            elif name in self.settled and not self.now:
                self.settled.remove(name)
                if not agree(earlier := self.values[name].pop(), measure.value):  # or a recap
                    self.replaced.setdefault(name, []).append(earlier)
            self.values[name].append(measure.value)
            for kind, steps in self.steps[name].items():
                steps.append(self.now[kind])
            is_item = line.is_item and not self.now
            if is_item:
                self.item_counts[name] += 1
            if not is_item or self.item_counts[name] == len(self.values[name]):
                self.last[name] = measure
            if not self.now and (line.count or line.is_summary):
                self.summaries[name] = line.count

    def go_on(self, form: Form, text: str) -> bool:
        """Take a step's line as `advance` and `add` would, if it only makes known curves longer."""
        for name, start in form.names:
            if not text.startswith(name, start):
                return False
        now, values = self.now, self.values
        for name, _, _ in form.measures:
            if name not in values:
                return False
        if form.epoch and float(text[form.epoch]) < now.get("epoch", 0):
            return False
        for kind, place in form.steps:
            now[kind] = float(text[place])
        for name, place, unit in form.measures:
            values[name].append(value := float(text[place]))
            for kind, steps in self.steps[name].items():
                steps.append(now[kind])
            self.last[name] = tuple.__new__(Measure, (value, None, unit))
        return True

    def go_on_together(self, form: Form, texts: list[str]) -> bool:
        """`go_on` for many lines of one form, a column at a time."""

        def column(place: slice) -> array[float]:
            return array("d", list(map(float, map(itemgetter(place), texts))))

        for name, start in form.names:
            if not all(map(str.startswith, texts, repeat(name), repeat(start))):
                return False
        moved = {kind: column(place) for kind, place in form.steps}
        epochs = moved.get("epoch", array("d"))
        is_known = all(name in self.values for name, _, _ in form.measures)
        if not is_known or any(map(gt, [self.now.get("epoch", 0), *epochs], epochs)):
            return False
        for name, place, unit in form.measures:
            self.values[name] += column(place)
            for kind, steps in self.steps[name].items():
                steps += moved.get(kind) or array("d", [self.now[kind]]) * len(texts)
            self.last[name] = Measure(self.values[name][-1], None, unit)
        self.now |= {kind: steps[-1] for kind, steps in moved.items()}
        return True

    def entry(self, labels: Labels) -> Entry:
        entry = Entry(labels, config=dict(self.settings))
        for key, value in self.labels.items():
            if key not in (*HEADINGS, "part"):
                entry.add(key, value)
        for name, values in self.values.items():
            axis = self._axis(name)
            steps = self.steps[name][axis] if axis else None
            is_curve = len(values) > 1 and name not in self.summaries and role_of(name) != "spread"
            entry.add(name, self.last[name], among_results=bool(self.now))
            if (stated := entry.metrics.get((name, None))) is None:
                continue
            entry.note_replaced(name, self.replaced.get(name, ()))
            if self.item_counts[name] == len(values) > 1 or self._are_test_episodes(name):
                entry.metrics[name, None] = from_samples(name, Samples(None, list(values)))
            elif is_curve and not self.item_counts[name]:
                curve = Curve(steps or range(len(values)), values)
                entry.metrics[name, None] = replace(from_history(name, curve), step_axis=axis)
            else:
                step = steps[-1] if steps else None
                entry.metrics[name, None] = replace(stated, step=step, n=self.summaries.get(name))
        if self.is_restart:
            entry.metrics = {k: replace(m, history="restarted") for k, m in entry.metrics.items()}
        for table in self.tables:
            entry.metrics |= table.metrics
        entry.settle()
        return entry

    def _are_test_episodes(self, name: str) -> bool:
        """Episodes that are counted one by one, with no training among them, are items."""
        episodes = self.steps[name].get("episode") or array("d")
        is_counted = len(episodes) > 1 and episodes[0] <= 1 and self.now.keys() == {"episode"}
        is_counted = is_counted and all(b == a + 1 for a, b in pairwise(episodes))
        scores = (other for other in self.values if role_of(other) == "score")
        return is_counted and all(split_in(other) in ("val", "test") for other in (name, *scores))

    def _axis(self, name: str) -> str | None:
        """The kind of step that goes back least: the epoch, when batches restart in each."""
        kinds = sorted(self.steps[name], key=lambda kind: WORDS["role"]["steps"].get(kind, 0))
        returns = {kind: sum(map(gt, at, at[1:])) for kind, at in self.steps[name].items()}
        return min(kinds, key=returns.__getitem__, default=None)


def without_restarted(sections: list[Section]) -> list[Section]:
    """Without the trainings that began again, unless each is a turn of a loop in the script."""
    attempts: dict[frozenset[tuple[str, str]], list[Section]] = {}
    for section in sections:
        labels = frozenset(item for item in section.labels.items() if item[0] != "part")
        attempts.setdefault(labels, []).append(section)
    replaced: set[Section] = set()
    for *earlier, last in attempts.values():
        ends = Counter(section.now.get("epoch") for section in (*earlier, last))
        is_loop = len(earlier) > 1 and ends[max(ends, key=lambda end: end or 0)] > 1
        if earlier and not is_loop and not any(_stands_beside(s, last) for s in earlier):
            replaced.update(earlier)
            last.is_restart = True
            for done in (s for s in earlier if s.now.get("epoch", 0) >= last.now.get("epoch", 0)):
                for name, values in done.values.items():
                    last.replaced.setdefault(name, []).append(values[-1])
            last.labels = {key: value for key, value in last.labels.items() if key != "part"}
    return [section for section in sections if section not in replaced]


def _stands_beside(earlier: Section, last: Section) -> bool:
    """Whether a training had other settings, or came to an end and printed its result."""
    has_result = earlier.tables or any(
        len(values) == 1 and role_of(name) == "score" for name, values in earlier.values.items()
    )
    differs = any(
        last.settings.get(key, value) != value
        and (role_of(key) == "seed" or not is_incidental(key))
        for key, value in earlier.settings.items()
    )
    return bool(has_result or differs or earlier.stopped_early or not earlier.now)


def are_one_training(sections: list[Section]) -> bool:
    """Whether one section has steps, and nothing says that the others are another run's."""
    trainings = [section for section in sections if section.now]
    if len(sections) < 2 or len(trainings) != 1:
        return False
    pairs = {pair for section in sections for pair in section.labels.items()}
    others = pairs - trainings[0].labels.items()
    seeds = [key for key, _ in pairs if role_of(key) == "seed"]
    return len(seeds) < 2 and all(
        not (is_method(text) or is_dataset(text)) if key in HEADINGS else key in seeds
        for key, text in others
    )


def with_its_notes(sections: list[Section]) -> Entry:
    """The training, and what was printed around it. A score given twice gets its heading's name."""
    training, *notes = sorted(sections, key=lambda section: not section.now)
    whole, entries = training.entry(()), [note.entry(()) for note in notes]
    uses = Counter(key for entry in (whole, *entries) for key in entry.metrics)
    for note, entry in zip(notes, entries, strict=True):
        headings = [text for key, text in note.labels.items() if key in HEADINGS]
        if headings and any(uses[key] > 1 for key in entry.metrics):
            entry.rename(f"{headings[-1]}.")
        whole.take(entry)
    return whole
