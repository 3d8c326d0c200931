"""The axes of one family, each under a name that a user can type. No role is chosen here."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from string import ascii_lowercase

from hermes_nb.layout import marks, tokens
from hermes_nb.layout.alignment import Path, align
from hermes_nb.layout.axes import Axis, Origin, cells, determines, mirrors, recurs, without
from hermes_nb.layout.cuts import parts_of
from hermes_nb.layout.members import NAME, Member, lone_arm, recorded_seed, varying_settings
from hermes_nb.model import setting_text
from hermes_nb.readers.columns import HEADER
from hermes_nb.vocabulary.labels import are_ablations, is_method, label_kind
from hermes_nb.vocabulary.roles import is_incidental, role_of
from hermes_nb.vocabulary.words import WORDS, joined, leaf

ROW = "row"  # a reader's count of the rows that nothing else tells apart
_UNNAMED_KEY = re.compile(r"key\d")


class Grid:
    """`apart` are keys whose values are cut out of the names, and `whole` names not to be cut."""

    def __init__(
        self,
        members: Sequence[Member],
        apart: Sequence[str] = (),
        whole: Collection[str] = (),
        is_pattern: bool = False,
    ) -> None:
        self.members = members
        self.names = [*self._recorded(), *self._paths(), *self._labels()]
        stated = self._template("pattern" if is_pattern else "template")
        keyed = {
            axis.key or axis.name: axis
            for axis in (*self.names, *stated)
            if axis.key or not axis.is_path
        }
        self.apart = held = [keyed.get(key) or setting_axis(members, key) for key in apart]
        taken = {*keyed, *apart}
        varying = [key for key in varying_settings(members) if key not in taken]
        self.seed, self.fold = self._repeats(varying, stated)
        self.settings = [
            setting_axis(members, key)
            for key in sorted(varying, key=_preference)
            if not is_incidental(key) and role_of(key) not in ("count", "step")
        ]
        # Counts and steps tell runs apart only where nothing else does.
        self.spare = [setting_axis(members, k) for k in varying if role_of(k) in ("count", "step")]
        stated = [axis for axis in stated if role_of(axis.key) not in ("seed", "fold")]
        names = [axis for axis in self.names if len(axis.levels) > 1]
        names = self._beside_template(list(map(self._less_the_seed, names)), stated, is_pattern)
        self.data = self._recurring_data(names, held)
        for setting in (*held, *self.data):
            names = [without(axis, setting) for axis in names if axis is not setting]
        self.named = self._with_datasets_apart(
            [part for axis in names for part in _parts(axis, whole)]
        )

    @cached_property
    def draws(self) -> Axis:
        """The seed and the fold as one."""
        pairs = zip(self.seed.values, self.fold.values, strict=True)
        return Axis("draw", [f"{seed}|{fold}" for seed, fold in pairs], "recorded")

    def find(self, name: str) -> Axis | None:
        """The axis that a user means. Case and punctuation count only where they must."""
        axes = (*self.apart, *self.data, *self.named, *self.settings, *self.spare)
        axes += tuple(axis for axis in (self.seed, self.fold) if any(axis.levels))
        for spelling in (str, joined):
            for axis in axes:
                if spelling(name) in map(spelling, (axis.name, *axis.aliases)):
                    return axis
        return None

    def settings_like(self, axis: Axis) -> list[Axis]:
        return [other for other in self.settings if other is not axis and mirrors(other, axis)]

    def _recorded(self) -> Iterator[Axis]:
        given = [member.given for member in self.members]
        if len({each.family for each in given}) > 1:
            yield Axis("family", [each.family or "" for each in given], "folder")
        if any(each.condition for each in given):
            yield Axis(
                "condition", [each.condition or "" for each in given], "recorded", "condition"
            )
        if any(each.arm is not None for each in given):
            yield Axis("arm", [each.arm or "" for each in given], "recorded")

    def _paths(self) -> list[Axis]:
        paths = [() if m.given.arm is not None else m.path for m in self.members]
        places = dict(zip(paths, (member.places for member in self.members), strict=True))
        axes: list[Axis] = []
        for values, name in _columns(paths, places):
            origin: Origin = "name" if name == NAME else "folder"
            axis = Axis(_unused(name, axes), values, origin)
            # `mnist/mnist_wide` says `mnist` twice.
            for outer in axes:
                if len(outer.levels) > 1 and len(axis.levels) > 1:
                    axis = without(axis, outer)
            axes += _keyed_parts(axis) or [axis]
        return axes

    def _labels(self) -> list[Axis]:
        """Columns by their names, and the levels of keys by their depth."""
        if not any(member.labels for member in self.members):
            return []
        distinct = dict.fromkeys(member.labels for member in self.members)
        split = {labels: _named_and_not(labels) for labels in distinct}
        rows = [split[member.labels] for member in self.members]
        paths = [unnamed for _, unnamed in rows]
        places = {path: tuple(f"key{n}" for n in range(1, len(path) + 1)) for path in set(paths)}
        axes: list[Axis] = []
        for values, name in _columns(paths, places):
            axes.append(Axis(_unused(name, axes), values, "key"))
        for key in dict.fromkeys(key for named, _ in rows for key in named if key != ROW):
            values = [
                named.get(key) or _unvaried(member, key)
                for (named, _), member in zip(rows, self.members, strict=True)
            ]
            is_header = key == HEADER
            axes.append(
                Axis(key, values, "header") if is_header else Axis(key, values, "column", key)
            )
        # In the order in which the file has them.
        longest = max(split, key=len)
        unnamed = iter(axis.name for axis in axes if axis.origin == "key")
        order = [key if key in split[longest][0] else next(unnamed, "") for key, _ in longest]
        return sorted(axes, key=lambda a: order.index(a.name) if a.name in order else len(order))

    def _template(self, origin: Origin) -> list[Axis]:
        """The variables that made every path, where a script or a pattern names them."""
        if not all(member.run.template for member in self.members):
            return []
        found = [dict(member.run.template) for member in self.members]
        if any(each.keys() != found[0].keys() for each in found):
            return []
        axes = [Axis(key, [each[key] for each in found], origin, key) for key in found[0]]
        if origin == "pattern":
            return axes
        columns = {axis.key for axis in self.names}
        return [axis for axis in axes if len(axis.levels) > 1 and axis.key not in columns]

    def _repeats(self, varying: Sequence[str], stated: Sequence[Axis]) -> tuple[Axis, Axis]:
        """Seeds and folds from a template, else from names and labels, else from the settings."""
        keys = list({key: None for member in self.members[:50] for key in member.run.config})
        seeds = [key for key in varying if role_of(key) == "seed"]
        seeds = seeds or sorted((key for key in keys if role_of(key) == "seed"), key=len)[:1]
        folds = [key for key in keys if role_of(key) == "fold"][:1]
        return self._repeat("seed", seeds, stated), self._repeat("fold", folds, stated)

    def _repeat(self, role: str, keys: list[str], stated: Sequence[Axis]) -> Axis:
        if found := next((axis for axis in stated if role_of(axis.key) == role), None):
            return Axis(role, found.values, found.origin, role, aliases=(found.name,))
        values = [
            getattr(member, role) or (keys and recorded_seed(member.run, keys)) or ""
            for member in self.members
        ]
        first = self.members[0]
        places = [place for place, kind in first.repeats if kind == role]
        origin: Origin = "name" if getattr(first, role) else "setting"
        if getattr(first.given, role):
            origin = "recorded"
        elif places and places[0] != NAME:
            origins: dict[str, Origin] = {"folder": "folder", "key": "key", HEADER: "header"}
            origin = origins.get(places[0].rstrip("0123456789"), "column")
        return Axis(role, values, origin, role, aliases=(*places, *keys))

    def _less_the_seed(self, axis: Axis) -> Axis:
        """Where most folders are named by their run's seed, only the other folders say more."""
        if not axis.is_path or axis.key or len(self.seed.levels - {""}) < 2:
            return axis
        pairs = list(zip(axis.values, self.seed.values, strict=True))
        spelled = sum(level == seed != "" for level, seed in pairs)
        if 2 * spelled <= len(pairs) or determines([self.seed], axis):
            return axis
        return axis.with_values(["" if level == seed else level for level, seed in pairs])

    def _beside_template(
        self, names: list[Axis], stated: list[Axis], is_pattern: bool
    ) -> list[Axis]:
        """The template's axes, and what it leaves unsaid of the paths."""
        if is_pattern and any(axis.key != "condition" for axis in stated):
            return [*stated, *(a for a in names if not a.is_path and a.origin != "recorded")]
        stated = [axis for axis in stated if len(axis.levels) > 1]
        repeats = [
            axis for axis in (self.seed, self.fold) if axis.origin in ("template", "pattern")
        ]
        if not stated and not repeats:
            return names
        kept = []
        for axis in names:
            if axis.is_path and determines([*stated, *repeats], axis):
                continue
            for variable in (*stated, *repeats) if axis.is_path else ():
                axis = without(axis, variable)
            kept.append(axis)
        return [*stated, *kept]

    def _recurring_data(self, names: list[Axis], held: Sequence[Axis]) -> list[Axis]:
        """Datasets and tasks among the settings and columns, when the same arms recur in them."""
        found: list[Axis] = []
        for axis in (*(axis for axis in names if axis.key), *self.settings):
            is_data = label_kind(axis.key) == "conditions" and not are_ablations(
                axis.key, axis.levels
            )
            is_new = len(axis.levels - {""}) > 1 and not determines([*held, *found], axis)
            if is_data and is_new and (self._is_no_arm(axis) or self._has_arms_across(axis, names)):
                # A dataset tells its domain, so the domain adds nothing.
                found = [*(other for other in found if not determines([axis], other)), axis]
        return found

    def _is_no_arm(self, data: Axis) -> bool:
        """A corpus may be what was tried. A task never is, nor is the data of one named method."""
        is_task = joined(leaf(data.key)).removesuffix("name") in WORDS["label"]["tasks"]
        return data.origin == "setting" and (is_task or bool(lone_arm(self.members)))

    def _has_arms_across(self, data: Axis, names: list[Axis]) -> bool:
        rests = [without(axis, data) for axis in names if axis is not data]
        rests = [a for a in rests if len(a.levels) > 1 and not marks.are_ids(a.key, a.levels)]
        others = [other for other in self.settings if not determines([data], other)]
        if not rests:
            return recurs(others, data)
        # A name may spell the dataset in a way of its own, and then only mirror the settings.
        mirrors_settings = cells([*others, data]) == cells(rests)
        return recurs(rests, data) or (mirrors_settings and recurs(others, data))

    def _with_datasets_apart(self, named: list[Axis]) -> list[Axis]:
        """Well-known datasets that stand now here and now there in the paths, as one axis."""
        loose = [axis for axis in named if not axis.key and any(map(_hides_dataset, axis.levels))]
        if not loose:
            return named
        rows = zip(*(axis.values for axis in named if not axis.key), strict=True)
        # Of `cifar/cifar100_wide`, the last says most.
        found = [next(filter(None, map(tokens.dataset_in, reversed(row))), "") for row in rows]
        data = Axis("data", found, "name")
        if len(data.levels - {""}) < 2 or 2 * found.count("") > len(found):
            return named
        if determines(self.data, data) or any(
            a not in loose and determines([a], data) for a in named
        ):
            return named
        if any(mirrors(axis, data) for axis in loose):
            return named
        rests = [axis if axis.key else without(axis, data) for axis in named]
        rests = [axis for axis in rests if len(axis.levels) > 1]
        has_rivals = any(is_method(level) for rest in rests for level in rest.levels)
        return [data, *rests] if has_rivals and recurs(rests, data) else named


def setting_axis(members: Sequence[Member], key: str) -> Axis:
    configs = (member.run.config for member in members)
    values = [setting_text(config[key]) if key in config else "" for config in configs]
    if label_kind(key) == "conditions":  # `data/adult` beside `adult` is where that data lies
        levels = set(values)
        names = {level: level.rstrip("/").rpartition("/")[2] for level in levels}
        places = Counter(name for level, name in names.items() if name != level)
        same = {level: n for level, n in names.items() if n in levels and places[n] == 1}
        values = [same.get(value, value) for value in values]
    return Axis(key, values, "setting", key)


def _unvaried(member: Member, key: str) -> str:
    """A column that is constant in a run's own table is among its settings, and not its labels."""
    return "" if member.given.family else setting_text(member.run.config.get(key, ""))


def _keyed_parts(axis: Axis) -> list[Axis]:
    """`agent=ppo,run=2` says what its parts are. Their levels keep their keys, as labels do."""
    parts = {level: tokens.tokens(level) for level in axis.levels}
    keys = {tuple(sorted(part.partition("=")[0] for part in found)) for found in parts.values()}
    is_keyed = all(re.fullmatch(r"[A-Za-z][\w.]*=.+", p) for found in parts.values() for p in found)
    if len(keys) > 1 or not is_keyed or len(set(min(keys))) < len(min(keys)):
        return []
    by_key = {level: {p.partition("=")[0]: p for p in found} for level, found in parts.items()}
    aliases = (axis.name, f"{axis.name}1") if len(min(keys)) == 1 else ()
    return [
        Axis(
            key, [by_key[value][key] for value in axis.values], axis.origin, key, axis.name, aliases
        )
        for key in by_key[axis.values[0]]
    ]


def _hides_dataset(text: str) -> bool:
    return all(tokens.without_dataset(text))


def _columns(
    paths: Sequence[Path], places: dict[Path, tuple[str, ...]]
) -> Iterator[tuple[list[str], str]]:
    """Each column of the aligned paths, with the name that most of its cells have."""
    spreads = align(set(paths))
    for column in range(len(spreads[paths[0]])):
        texts = {p: "/".join([p[at] for at in spread[column]]) for p, spread in spreads.items()}
        names = Counter(places[p][s[column][0]] for p, s in spreads.items() if s[column])
        yield [texts[path] for path in paths], max(sorted(names), key=names.__getitem__)


def _unused(name: str, axes: Sequence[Axis]) -> str:
    taken = {axis.name for axis in axes}
    return next(
        n for n in (name, *(f"{name}_{k}" for k in range(2, len(axes) + 2))) if n not in taken
    )


def _named_and_not(labels: tuple[tuple[str, str], ...]) -> tuple[dict[str, str], Path]:
    named: dict[str, str] = {}
    unnamed = []
    for key, value in labels:
        if key and key not in named and not _UNNAMED_KEY.fullmatch(key):
            named[key] = value
        else:
            unnamed.append(value)
    return named, tuple(unnamed)


def _parts(axis: Axis, whole: Collection[str]) -> list[Axis]:
    """An axis as the parts of its names that vary. A column that says what it is stays whole."""
    is_free = joined(axis.key) in WORDS["label"]["free_names"] and not axis.is_path
    is_fixed = (axis.key and not is_free) or axis.origin in ("recorded", "pattern")
    found = [axis.values] if is_fixed or axis.name in whole else parts_of(axis.values, is_free)
    parts = [values for values in found if len(set(values)) > 1]
    if parts == [axis.values]:
        is_name = axis.name == NAME and not axis.key
        return [Axis(f"{NAME}1", axis.values, "name", aliases=(NAME,)) if is_name else axis]
    suffixes = ascii_lowercase if axis.name[-1].isdigit() else range(1, len(parts) + 1)
    gap = " " if all(" " in level and "_" not in level for level in axis.levels) else "_"
    return [
        Axis(f"{axis.name}{suffix}", values, axis.origin, whole=axis.name, gap=gap)
        for suffix, values in zip(suffixes, parts, strict=False)
    ]


def _preference(key: str) -> tuple[int, int, str]:
    order = {"arms": 0, "conditions": 1, "tuned": 2}
    return order.get(label_kind(key) or "", 3), len(leaf(key)), key
