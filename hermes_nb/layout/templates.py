"""Scripts' path templates, fitted to the runs' paths: which variable made which part of a name."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice
from typing import NamedTuple, TypeAlias

from hermes_nb.formats.file_names import suffix_of, unpacked, without_suffix
from hermes_nb.layout.cuts import parts_of
from hermes_nb.layout.marks import counts_repeats
from hermes_nb.layout.members import Member
from hermes_nb.layout.scripts.pieces import Form, Slot, Template, is_known
from hermes_nb.model import Run, replace
from hermes_nb.readers.naming import folder_of, looks_like_results
from hermes_nb.vocabulary.labels import is_generic, label_kind, take_seed
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import WORDS, words

_NUMBER = re.compile(r"-?\d+(\.\d*)?(e[-+]?\d+)?")
_MOST_CUTS = 200  # of one path
_MOST_WORK = 3_000_000  # cuts that are weighed for one set of siblings
_FEWEST_LETTERS = 3

_Cut: TypeAlias = tuple[str, ...]  # a value for each slot


class _Part(NamedTuple):
    """A variable's value, and where a path has it."""

    start: int
    end: int
    name: str
    value: str


def with_templates(runs: Sequence[Run], scripts: Mapping[str, Sequence[Template]]) -> list[Run]:
    """The runs, each with the variables that made its path. `scripts` has templates by path."""
    if not any(scripts.values()):
        return list(runs)
    named = [run for run in runs if run.arm is None]
    paths = _Paths({path for run in named for path in run.paths()})
    writers: dict[Template, list[str]] = defaultdict(list)
    for script, templates in scripts.items():
        for template in templates:
            writers[template].append(script)
    parts: dict[str, set[_Part]] = defaultdict(set)
    for template, owners in writers.items():
        for path, found in _fitted(template, owners, paths):
            parts[path].update(found)
    agreed = {path: _agreed(found) for path, found in parts.items()}
    return [_with_template(run, agreed) if run.source_path in agreed else run for run in runs]


def share_a_template(members: Sequence[Member]) -> bool:
    """Whether the names are a grid of one template's variables, none of which is a study."""
    found = {(member.run.template, member.name) for member in members if member.run.template}
    templates = {template for template, _ in found}
    if not all(member.run.template for member in members) or len(templates) < len(found):
        return False
    if len({tuple(name for name, _ in template) for template in templates}) != 1:
        return False
    levels = Counter(name for name, _ in set().union(*templates))
    varying = [n for n, count in levels.items() if count > 1 and role_of(n) not in ("seed", "fold")]
    names = len({name for _, name in found})
    return len(varying) > 1 and all(
        levels[name] < names and label_kind(name) != "families" for name in varying
    )


def _with_template(run: Run, agreed: Mapping[str, dict[str, str]]) -> Run:
    """A variable that differs among a run's own files, such as an epoch, is not the run's."""
    others = [agreed.get(path, {}) for path in run.paths()]
    template = tuple(
        (name, value)
        for name, value in agreed[run.source_path].items()
        if all(other.get(name, value) == value for other in others)
    )
    return replace(run, template=template) if run.arm is None else run


def _agreed(parts: Iterable[_Part]) -> dict[str, str]:
    """The variables of one path in its order; none if two templates disagree about any."""
    ordered = sorted(parts, key=lambda part: (part.start, not is_known(part.name), part.name))
    for one, other in combinations(ordered, 2):
        if one.name == other.name and one.value != other.value:
            return {}
        if one.start < other.end and other.start < one.end:
            kinds = {_kind(one.name), _kind(other.name)} - {None}
            if one.value != other.value or len(kinds) > 1:
                return {}
    firsts = {part.start: part for part in reversed(ordered)}
    return {part.name: part.value for part in sorted(firsts.values())}


def _kind(name: str) -> str | None:
    if counts_repeats(name) or role_of(name) == "seed":
        return "seed"
    return "fold" if role_of(name) == "fold" else label_kind(name)


class _Paths:
    """The runs' paths, by each of their folders' and files' names."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.places: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        self.stems: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        for path in sorted(paths):
            names = unpacked(path).split("/")
            for depth, name in enumerate(names, 1):
                self.places[name].append((path, names[:depth]))
            if suffix_of(path):
                stem = without_suffix(names[-1])
                self.stems[stem].append((path, [*names[:-1], stem]))
        self.text = "/".join(self.places)

    def ending_in(self, last: Form) -> Iterator[tuple[str, list[str]]]:
        """Each path up to a name that the segment could be. One with no suffix may be a stem."""
        texts = [piece for piece in last if isinstance(piece, str)]
        has_suffix = isinstance(last[-1], str) and bool(suffix_of(f"x{last[-1]}"))
        for name, found in self.places.items():
            is_file = name == unpacked(found[0][0]).rpartition("/")[2] and bool(suffix_of(name))
            if (has_suffix or not is_file) and all(text in name for text in texts):
                yield from found
        for stem, found in self.stems.items() if texts and not has_suffix else ():
            if all(text in stem for text in texts):
                yield from found


def _fitted(
    template: Template, scripts: Sequence[str], paths: _Paths
) -> Iterator[tuple[str, list[_Part]]]:
    """The parts of each path that is in a set of siblings which the template fits in one way."""
    segments, base = list(template.segments), template.base
    # Results are often moved out of the folder that the script wrote them to.
    while isinstance(first := segments[0][0], str) and len(segments[0]) == 1:
        if first in paths.places:
            break
        base = first
        del segments[0]
    pieces = tuple(piece for segment in segments for piece in ("/", *segment))[1:]
    if not all(piece in paths.text for piece in pieces if isinstance(piece, str)):
        return
    slots = [piece for piece in pieces if isinstance(piece, Slot)]
    anchor = _anchor(segments)
    is_output = template.is_written and (not base or _is_for_output(base))
    if not anchor and not is_output and not any(slot.values for slot in slots):
        return
    siblings: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path, names in paths.ending_in(segments[-1]):
        if len(names) >= len(segments):
            above = "/".join([*names[: -len(segments)], ""])
            siblings[above]["/".join(names[-len(segments) :])].append(path)
    cuts = {text: _cuts(pieces, slots, text) for text in set[str]().union(*siblings.values())}
    fitting = {above: [t for t in texts if cuts[t]] for above, texts in siblings.items()}
    homes = {_home(script, [a for a in fitting if fitting[a]]) for script in scripts}
    for above, texts in fitting.items():
        if len(texts) < 2 or not above.startswith(tuple(homes)):
            continue
        chosen = _one_way([cuts[text] for text in texts])
        if chosen and _is_believed(slots, chosen, anchor, is_output):
            named = _named(slots, chosen)
            for text, cut in zip(texts, chosen, strict=True):
                parts = [p for p in _parts(pieces, cut, len(above)) if p.name in named]
                yield from ((path, parts) for path in siblings[above][text])


def _anchor(segments: Sequence[Form]) -> bool:
    """Whether it spells out enough, beside a suffix, that it would not fit by chance."""
    text = "/".join("".join(p if isinstance(p, str) else "_" for p in s) for s in segments)
    text = without_suffix(text)
    slots = sum(isinstance(piece, Slot) for segment in segments for piece in segment)
    if slots == 1 and isinstance(segments[0][0], Slot) and all(map(is_generic, words(text))):
        return False  # `{x}_results.csv` fits whatever has results
    return sum(map(str.isalpha, text)) >= _FEWEST_LETTERS


def _is_for_output(folder: str) -> bool:
    return looks_like_results(folder) or any(
        word.startswith(tuple(WORDS["script"]["outputs"])) for word in words(folder)
    )


def _home(script: str, folders: Sequence[str]) -> str:
    """A script speaks for the nearest paths that it fits, and not for another study's."""
    home = folder_of(script)
    while home and not any(folder.startswith(f"{home}/") for folder in folders):
        home = folder_of(home)
    return home and f"{home}/"


def _cuts(pieces: Form, slots: Sequence[Slot], text: str) -> list[_Cut]:
    """The ways in which a text is the template, with as many of the script's values as can be."""
    dead: set[tuple[int, int]] = set()

    def rest(place: int, start: int) -> Iterator[_Cut]:
        if place == len(pieces):
            yield from [()] if start == len(text) else []
        elif isinstance(piece := pieces[place], str):
            if text.startswith(piece, start):
                yield from rest(place + 1, start + len(piece))
        elif (place, start) not in dead:
            dead.add((place, start))
            following = pieces[place + 1] if place + 1 < len(pieces) else ""
            for end in range(start + bool(piece.name), f"{text}/".index("/", start) + 1):
                is_next = not isinstance(following, str) or text.startswith(following, end)
                if is_next and _could_hold(piece, text[start:end]):
                    for others in rest(place + 1, end):
                        dead.discard((place, start))
                        yield (text[start:end], *others)

    found = list(islice(rest(0, 0), _MOST_CUTS + 1))
    found = [cut for cut in found if _is_consistent(slots, cut)] if len(found) <= _MOST_CUTS else []
    spelled = [sum(v in s.values for s, v in zip(slots, cut, strict=True)) for cut in found]
    most = max(spelled, default=0)
    return [cut for cut, count in zip(found, spelled, strict=True) if count == most]


def _could_hold(slot: Slot, value: str) -> bool:
    is_number = slot.is_number or _kind(slot.name) in ("seed", "fold")
    return not is_number or value in slot.values or _NUMBER.fullmatch(value) is not None


def _is_consistent(slots: Sequence[Slot], cut: _Cut) -> bool:
    pairs = {(slot.name, value) for slot, value in zip(slots, cut, strict=True) if slot.name}
    return len(pairs) == len({name for name, _ in pairs})


def _one_way(options: Sequence[Sequence[_Cut]]) -> list[_Cut] | None:
    """A cut for each path, if one choice makes a smaller grid of values than every other."""
    starts = min((cuts for cuts in options if len(cuts) > 1), key=len, default=None)
    if starts is None:
        return [cuts[0] for cuts in options]
    if len(starts) * sum(map(len, options)) > _MOST_WORK:
        return None
    support = Counter(pair for cuts in options for pair in {p for c in cuts for p in enumerate(c)})
    readings = {
        _grown([[s] if cuts is starts else cuts for cuts in options], support) for s in starts
    }
    best, *others = sorted(readings, key=_size)
    if others and _size(others[0]) == _size(best):
        return None
    uses = Counter(pair for cut in best for pair in enumerate(cut))
    for own, cuts in zip(best, options, strict=True):
        recurring = {
            cut: sum(uses[at, value] > (own[at] == value) for at, value in enumerate(cut))
            for cut in cuts
        }
        if any(cut != own and count >= recurring[own] for cut, count in recurring.items()):
            return None
    return list(best)


def _grown(
    options: Sequence[Sequence[_Cut]], support: Counter[tuple[int, str]]
) -> tuple[_Cut, ...]:
    """Each path takes the cut with most of the values that plainer paths have shown."""
    seen: set[tuple[int, str]] = set()
    chosen: dict[int, _Cut] = {}
    for place in sorted(range(len(options)), key=lambda place: len(options[place])):
        chosen[place] = max(
            options[place],
            key=lambda cut: (
                len(seen.intersection(enumerate(cut))),
                math.prod(support[pair] for pair in enumerate(cut)),
            ),
        )
        seen.update(enumerate(chosen[place]))
    return tuple(chosen[place] for place in range(len(options)))


def _size(cuts: Sequence[_Cut]) -> tuple[int, int]:
    """The cells of the grid that the values span, and how many slots never vary."""
    levels = [len(set(column)) for column in zip(*cuts, strict=True)]
    return math.prod(levels), levels.count(1)


def _is_believed(
    slots: Sequence[Slot], cuts: Sequence[_Cut], is_anchored: bool, is_output: bool
) -> bool:
    """Whether this template made these paths, and does not just happen to fit them."""
    columns = list(zip(slots, map(set, zip(*cuts, strict=True)), strict=True))
    if any(slot.is_listed and values.isdisjoint(slot.values) for slot, values in columns):
        return False
    if any(_kind(slot.name) != "seed" and _hides_seeds(slot, values) for slot, values in columns):
        return False
    if any(_swallows(slot, values) for slot, values in columns if not values <= set(slot.values)):
        return False
    varying = [(slot, values) for slot, values in columns if len(values) > 1]
    is_spelled = any(
        not value.isdecimal() for slot, values in varying for value in values & set(slot.values)
    )
    is_grid = len(varying) > 1 and all(len(values) < len(cuts) for _, values in varying)
    return is_anchored or is_spelled or (is_output and is_grid)


def _swallows(slot: Slot, values: set[str]) -> bool:
    """Whether its datasets end in a variant that another template wrote: `x` and `x_private`."""
    parted = (re.fullmatch(r"(.+)[_-](\D[^_-]*)", value) for value in values)
    endings = Counter(found[2] for found in parted if found and found[1] in values)
    return _kind(slot.name) == "conditions" and max(endings.values(), default=0) > 1


def _hides_seeds(slot: Slot, values: set[str]) -> bool:
    return bool(slot.name) and len({take_seed(value)[1] for value in values} - {None}) > 1


def _named(slots: Sequence[Slot], cuts: Sequence[_Cut]) -> set[str]:
    """The variables, less any that was given a whole grid, as `--model ours_cifar` is."""
    columns = list(zip(slots, map(set, zip(*cuts, strict=True)), strict=True))
    varying = sum(len(values) > 1 and _kind(slot.name) != "seed" for slot, values in columns)
    return {
        slot.name
        for slot, values in columns
        if slot.name
        and (
            values <= set(slot.values)
            or (varying > 1 and _kind(slot.name) == "conditions")
            or sum(len(set(part)) > 1 for part in parts_of(sorted(values))) < 2
        )
    }


def _parts(pieces: Form, cut: _Cut, start: int) -> Iterator[_Part]:
    values = iter(cut)
    for piece in pieces:
        text = piece if isinstance(piece, str) else next(values)
        if isinstance(piece, Slot):
            yield _Part(start, start + len(text), piece.name, text)
        start += len(text)
