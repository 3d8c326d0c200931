"""Several studies in one folder, told apart by how their names begin."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from hermes_nb.formats.file_names import suffix_of
from hermes_nb.layout.cuts import crossing
from hermes_nb.layout.marks import is_opaque, is_tuned
from hermes_nb.layout.members import Member, are_disjoint
from hermes_nb.layout.templates import share_a_template
from hermes_nb.layout.tokens import between, is_study, shared_start, tokens
from hermes_nb.readers.naming import place_of
from hermes_nb.vocabulary.labels import is_dataset, is_method, is_reference, mostly
from hermes_nb.vocabulary.words import joined, words

_FEWEST_UNMARKED = 3  # arms in a study that only its shared opening marks as one
_TAGS = ("tag", "arm", "variant")


def split_by_prefix(members: Sequence[Member]) -> list[list[Member]]:
    """The families among the runs of one folder. Most folders hold one."""
    if share_a_template(members):
        return [list(members)]
    names = {member.name for member in members}
    start = shared_start(names)
    by_word: dict[str, list[Member]] = defaultdict(list)
    for member in members:
        by_word["".join(tokens(member.name)[start : start + 1])].append(member)
    several = {word: group for word, group in by_word.items() if len(_names(group)) > 1}
    alone = [word for word in by_word if word not in several]
    if own := _apart_from_strangers(by_word):
        return [family for group in own for family in split_by_prefix(group)]
    if len(several) < 2 or any(is_reference(word) or not word for word in alone):
        return [list(members)]
    if all(_opens_with_a_setting(group[0], start) for group in several.values()):
        return [list(members)]
    if all(map(_extend_one_name, several.values())) and not any(map(is_study, several)):
        return [list(members)]
    if start and is_tuned(between(min(names), start - 1, start + 1)):
        return [list(members)]  # `alpha_0.3_` and `alpha_0.5_` are values, not studies
    studies = _studies(several, start)
    is_crossed = crossing(names) is not None or _share_their_rests(several)
    if is_crossed and _have_own_metrics(several):
        return [list(members)]  # `safety_x` and `quality_x`: two evaluations of the same arms
    if 2 * len(studies) < len(several):
        is_doubtful = is_crossed or len(alone) * 3 > len(several) or mostly(is_method, several)
        are_few = all(len(_names(group)) < _FEWEST_UNMARKED for group in several.values())
        is_doubtful |= are_few and not any(map(is_dataset, several))
        if is_doubtful or start or mostly(is_opaque, several):
            return [list(members)]
    chosen = [w for w in several if w in studies or not (start or is_method(w))]
    rest = [member for word in by_word if word not in chosen for member in by_word[word]]
    families = [family for word in chosen for family in split_by_prefix(several[word])]
    return [*families, rest] if rest else families


def _apart_from_strangers(by_word: dict[str, list[Member]]) -> list[list[Member]]:
    """Many names with one opening, and the rest, if those are of another kind of file."""
    word = max(by_word, key=lambda word: len(_names(by_word[word])))
    rest = [member for other, group in by_word.items() if other != word for member in group]
    if not rest or len(_names(by_word[word])) < _FEWEST_UNMARKED:
        return []
    kinds = {(_kind_of_file(member), member.scores) for member in by_word[word]}

    def could_be_rival(member: Member) -> bool:
        is_named = is_reference(member.name) or (is_method(word) and is_method(member.name))
        return not member.scores or any(
            2 * len(scores & member.scores) >= len(scores | member.scores)
            and (is_named or kind == _kind_of_file(member))
            for kind, scores in kinds
        )

    if any(map(could_be_rival, rest)) or _share_their_rests(by_word):
        return []
    return [by_word[word], rest]


def _kind_of_file(member: Member) -> tuple[str, bool]:
    """Its format, and whether it is one of several files that each hold a step."""
    path = member.run.source_path
    return suffix_of(path), place_of(path).step is not None


def _names(members: Sequence[Member]) -> set[str]:
    return {member.name for member in members}


def _share_their_rests(groups: dict[str, list[Member]]) -> bool:
    """Whether most names, less the opening of their group, are in another group too."""
    rests: Counter[str] = Counter()
    for names in map(_names, groups.values()):
        start = shared_start(names)
        rests.update(between(name, start) for name in names)
    return 2 * sum(count for count in rests.values() if count > 1) > rests.total()


def _extend_one_name(members: Sequence[Member]) -> bool:
    """`cbam` beside `cbam_aug` is an arm with a variant. A study has no run of its own name."""
    names = _names(members)
    return all(name.startswith(min(names)) for name in names)


def _opens_with_a_setting(member: Member, start: int) -> bool:
    """Whether the opening is only the first word of a recorded value, such as a dataset's name."""
    name = between(member.name, start)
    values = (value for value in member.run.config.values() if isinstance(value, str))
    return any(
        len(tokens(value)) > 1 and name.startswith(value) and name != value for value in values
    )


def _studies(groups: dict[str, list[Member]], start: int) -> set[str]:
    """The openings that something beyond their being shared marks as a study's name."""
    apart = _have_own_metrics(groups)
    openings = {
        word: set(tokens(min(_names(group)))[start : shared_start(_names(group))])
        for word, group in groups.items()
    }
    common = set.intersection(*openings.values())  # an `experiment` in every name marks none
    return {
        word
        for word, group in groups.items()
        if apart
        or is_study(word)
        or (not is_method(word) and any(map(is_study, openings[word] - common)))
        or (not is_method(word) and _is_varied_setting(word, group))
        or (
            not is_method(word)
            and all(_ends_in_its_tag(member) for member in group)
            and crossing(_names([m for g in groups.values() for m in g])) is None
        )
    }


def _have_own_metrics(groups: dict[str, list[Member]]) -> bool:
    return are_disjoint(
        frozenset().union(*(member.scores for member in group[:20])) for group in groups.values()
    )


def _is_varied_setting(word: str, group: list[Member]) -> bool:
    keys = [key for key in group[0].run.config if joined(word) in words(key)]
    return any(len({member.run.config.get(key) for member in group}) > 1 for key in keys)


def _ends_in_its_tag(member: Member) -> bool:
    name = member.name
    return any(name.endswith(f"{gap}{member.run.config.get(key)}") for key in _TAGS for gap in "_-")
