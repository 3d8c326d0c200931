"""A run as the layout sees it: its path and its labels, less the seed and the fold in them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from functools import lru_cache

from hermes_nb.formats.file_names import without_suffix
from hermes_nb.formats.numbers import typed
from hermes_nb.layout.tokens import tokens
from hermes_nb.model import Given, Run, replace, setting_text
from hermes_nb.readers.naming import place_of
from hermes_nb.vocabulary.labels import is_dataset, names_method, take_fold, take_seed
from hermes_nb.vocabulary.roles import role_of

NAME = "name"
_RARE = 10  # one name in this many
_NOTHING_GIVEN = Given()


@dataclass(slots=True)
class Member:
    run: Run
    given: Given
    seed: str | None = None
    fold: str | None = None
    path: tuple[str, ...] = ()  # folders, and then the name of the run or of its table
    places: tuple[str, ...] = ()  # the axis that each of those is, such as `folder2`
    labels: tuple[tuple[str, str], ...] = ()  # its place inside its file
    repeats: tuple[tuple[str, str], ...] = ()  # (axis, "seed" or "fold") that held nothing else

    @property
    def shelf(self) -> tuple[str, ...]:
        """Its folder, or the table of which it is one row."""
        return self.path if self.labels else self.path[:-1]

    @property
    def name(self) -> str:
        return "" if self.labels or not self.path else self.path[-1]

    @property
    def scores(self) -> frozenset[str]:
        return _scores_among(tuple([metric.name for metric in self.run.metrics]))

    @property
    def findings(self) -> set[tuple[str, str | None]]:
        """Its scores with their conditions: what another run would repeat if it had them too."""
        scores = self.scores
        return {(m.name, m.condition) for m in self.run.metrics if m.name in scores}


@lru_cache(maxsize=1 << 8)  # siblings have the same names
def _scores_among(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(name for name in names if role_of(name) != "cost") or frozenset(names)


def are_disjoint(findings: Iterable[AbstractSet[object]]) -> bool:
    """Whether no two sets share anything, so that their files add up to one evaluation."""
    seen: set[object] = set()
    for found in findings:
        if not found or not seen.isdisjoint(found):
            return False
        seen |= found
    return True


def with_condition(run: Run, condition: str | None) -> Run:
    """The run under another condition, or none. Its metrics' own conditions stay after that."""
    if condition == run.condition:
        return run

    def moved(own: str) -> str | None:
        own = own.removeprefix(run.condition).removeprefix("/") if run.condition else own
        return "/".join(filter(None, (condition, own))) or None

    after = {own: moved(own or "") for own in {metric.condition for metric in run.metrics}}
    metrics = [replace(metric, condition=after[metric.condition]) for metric in run.metrics]
    return replace(run, metrics=tuple(metrics), condition=condition)


def given_to(run: Run) -> Given:
    if run.given is not None:
        return run.given
    given = Given(run.family, run.arm, run.seed, run.fold, run.condition)
    return _NOTHING_GIVEN if given == _NOTHING_GIVEN else given


def members_of(runs: Sequence[Run]) -> list[Member]:
    """One member for each run, whether it has been laid out before or not."""
    paths = _paths(runs)
    members = [_member(run, path) for run, path in zip(runs, paths, strict=True)]
    # Where few of many names have a `_s24`, it is part of a model's name and no seed.
    sizes = Counter(member.shelf for member in members)
    seeded = Counter(member.shelf for member in members if member.seed)
    for place, member in enumerate(members):
        if member.seed and seeded[member.shelf] * _RARE < sizes[member.shelf]:
            members[place] = _member(runs[place], paths[place], trusts_bare_seeds=False)
    _restore_plain_folders(members)
    return members


def _paths(runs: Sequence[Run]) -> list[str]:
    """A table of nothing but seeds or folds is named like a file of one run, if that is unique."""
    tables: dict[str, bool] = {}
    for run in runs:
        if run.labels and given_to(run).family is None:
            tables[run.source_path] = tables.get(run.source_path, True) and _only_repeats(run)
    homes = Counter(place_of(path).name for path in tables if path)
    named = {
        path: place_of(path).name
        if path and is_one_arm and homes[place_of(path).name] == 1
        else without_suffix(path)
        for path, is_one_arm in tables.items()
    }
    return [named.get(run.source_path, run.name) if run.labels else run.name for run in runs]


def _only_repeats(run: Run) -> bool:
    return all(
        role_of(key) in ("seed", "fold") or not take_fold(take_seed(value)[0])[0]
        for key, value in run.labels
    )


def _restore_plain_folders(members: list[Member]) -> None:
    """`svm/raw/metrics.json` is named `svm`. Beside `svm/scaled/metrics.json`, `raw` is an arm."""
    files: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for member in members:
        files[member.shelf].add(member.run.source_path.rpartition("/")[2])
    for member in members:
        if member.path and not member.labels and member.path in files:
            *folders, file = member.run.source_path.split("/")
            if tuple(folders[:-1]) == member.path and file in files[member.path]:
                member.path += (folders[-1],)
                member.places += (f"folder{len(folders)}",)


def _member(run: Run, path: str, trusts_bare_seeds: bool = True) -> Member:
    given = given_to(run)
    member = Member(with_condition(run, None), given, given.seed, given.fold)
    taker = _RepeatTaker(member, trusts_bare_seeds)
    segments = path.split("/")
    places = _places(len(segments), run.source_path.count("/"))
    if given.family is not None:  # a tracker's folders are its own bookkeeping
        segments, places = ([], ()) if run.labels or not given.family else (segments[-1:], (NAME,))
    if run.title and not run.labels:
        segments, places = [*segments[:-1], run.title], (*places[:-1], NAME)
    bare = [taker.bare(text, place) for text, place in zip(segments, places, strict=True)]
    member.path = tuple(filter(None, bare))
    member.places = (
        places if all(bare) else tuple(p for p, text in zip(places, bare, strict=True) if text)
    )
    if run.labels and given.arm is None:
        member.labels = taker.labels(run.labels)
    if "=" in run.name or "=" in (run.title or ""):
        member.run = _with_named_settings(member)
    return member


@lru_cache(maxsize=1 << 8)
def _places(segments: int, folders: int) -> tuple[str, ...]:
    return tuple(
        f"folder{depth}" if depth <= folders or depth < segments else NAME
        for depth in range(1, segments + 1)
    )


@dataclass(slots=True)
class _RepeatTaker:
    """Takes seeds and folds out of a member's names, and gives them to the member."""

    member: Member
    trusts_bare_seeds: bool

    def labels(self, labels: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
        member, kept, has_column = self.member, [], False
        for depth, (key, value) in enumerate(labels, 1):
            role = role_of(key)
            if role == "seed":
                # A name may spell the same seed. Two columns are two seeds, even when equal.
                is_same = not has_column and member.seed == value
                member.seed = f"{member.seed}/{value}" if member.seed and not is_same else value
                has_column = True
            elif role == "fold":
                member.fold = value
            elif bare := self.bare(value, key or f"key{depth}"):
                kept.append((key, bare))
            if role in ("seed", "fold"):
                member.repeats += ((key, role),)
        return tuple(kept)

    def bare(self, text: str, place: str) -> str:
        member = self.member
        rest, seed = take_seed(text)
        if seed is not None and not self._is_seed(seed, text):
            rest, seed = text, None
        elif seed is not None:
            both = f"{member.seed}/{seed}" if member.seed not in (None, seed) else seed
            member.seed = member.given.seed or both
        rest, fold = take_fold(rest)
        member.fold = member.fold or fold
        if text and not rest:
            member.repeats += ((place, "fold" if seed is None else "seed"),)
        return rest

    def _is_seed(self, number: str, text: str) -> bool:
        """A bare `_s8` is no seed if the run records another, and `_s1200` often counts steps."""
        if "seed" in text.lower() or "rep" in text.lower():
            return True
        if stated := recorded_seed(self.member.run):
            return number in stated.split("/")
        return self.trusts_bare_seeds and not number.endswith("00")


def _with_named_settings(member: Member) -> Run:
    """`gain=0.5` in a name is a setting, unless the run records it."""
    config = member.run.config
    for text in (*member.path, *(value for _, value in member.labels)):
        for token in tokens(text) if "=" in text else ():
            key, _, value = token.partition("=")
            if key and value and not any(name.endswith(key) for name in config):
                config = config | {key: typed(value)}
    return replace(member.run, config=config)


def recorded_seed(run: Run, keys: Sequence[str] | None = None) -> str | None:
    keys = [key for key in run.config if role_of(key) == "seed"] if keys is None else keys
    values = (run.config.get(key) for key in keys)
    return "/".join(dict.fromkeys(setting_text(v) for v in values if v is not None)) or None


def varying_settings(members: Sequence[Member]) -> list[str]:
    """The keys whose values differ. Runs that record nothing have no say."""
    configs = [member.run.config for member in members if member.run.config]
    if not configs:
        return []
    first = configs[0].items()
    differing: set[str] = set()
    for config in configs:
        if config.items() != first:
            differing.update(key for key, _ in config.items() ^ first)
    return sorted(
        key
        for key in differing
        if len({str(config.get(key)) for config in configs[:50]}) > 1 or len(configs) > 50
    )


def lone_arm(members: Sequence[Member]) -> str | None:
    """The one method that a table's column, such as `agent`, names on all of its rows."""
    first = members[0].run
    is_table = bool(first.labels or first.step_axis) and not first.files
    # A row's own columns come after the settings of a config that was joined to it.
    for key, value in reversed(first.config.items()) if is_table or first.labels else ():
        is_method = names_method(key) and isinstance(value, str) and not is_dataset(value)
        if is_method and all(member.run.config.get(key) == value for member in members):
            return str(value)
    return None
