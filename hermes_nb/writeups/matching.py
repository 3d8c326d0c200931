"""What each cell should be, going by the cells around it that agree with the runs.

Two things can tell. Three agreeing corners of a rectangle give the fourth. And where the cells of a
line are each the one that their labels name, another cell of it is too. A cell is called wrong only
when one of these is sure, and nothing that fits its labels as well agrees with it.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from itertools import islice, product

from hermes_nb.formats.rounding import last_place
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import WORDS
from hermes_nb.writeups.averages import judge_averages
from hermes_nb.writeups.cells import Number
from hermes_nb.writeups.derived import Derived, Pool, pooled
from hermes_nb.writeups.support import ENOUGH, Labels, Link, Match, agrees, find_support
from hermes_nb.writeups.terms import Term, terms, tokens

_NEAREST = 6  # cells of a line that are asked
_TIES = 3  # links of a cell that are tried, where it agrees with several
_MOST_RIVALS = 5000
_GAPS = set(WORDS["label"]["gaps"])
_NEAR = 2  # times
_TELLING = 2.0  # rarity of the cells that show whose a line is


@dataclass(frozen=True)
class _Guess:
    link: Link
    is_sure: bool
    corners: int = 0  # the rectangles that give it


def match_table(numbers: Sequence[Number], pool: Pool) -> dict[Number, Match]:
    table = _Table(numbers, Labels(pool))
    # Cells of few digits are found through the others, and then speak for the rest.
    for order in (numbers, numbers[::-1]):
        for number in (each for each in order if each not in table.support):
            fitting = [g.link for g in table.guesses(number) if _fits(number, g.link) and g.is_sure]
            table.support |= {number: fitting[:1]} if fitting else {}
    matches = {number: table.judge(number) for number in numbers}
    return matches | dict(judge_averages(matches))


def _fits(number: Number, link: Link) -> bool:
    """Whether a number agrees, was cut off instead of rounded, or was rounded twice."""
    step, written, value = number.figure.step, abs(number.value), abs(link.value)
    if number.value * link.value < 0:
        return False
    slack = _recorded_step(link) / 2 if len(link.derived.values) > 1 else 0.0
    return -0.55 * step - min(slack, step / 2) <= value - written < step * (1 - 1e-6)


def _recorded_step(link: Link) -> float:
    """A unit of the last digit that the files have."""
    values = link.derived.values or (link.derived.value,)
    return link.scale * 10.0 ** min(last_place(Decimal(repr(v))) for v in values)


class _Table:
    def __init__(self, numbers: Sequence[Number], labels: Labels) -> None:
        self.labels, self.pool = labels, labels.pool
        self.support = find_support(numbers, labels)
        self.at = {(number.row, number.column): number for number in numbers}
        self.rows: dict[int, list[Number]] = defaultdict(list)
        self.columns: dict[int, list[Number]] = defaultdict(list)
        for number in numbers:
            self.rows[number.row].append(number)
            self.columns[number.column].append(number)
        self.best_named = cache(self._best_named)

    def judge(self, number: Number) -> Match:
        match = self._judged(number)
        if match.link and not match.is_supported and self._is_outnamed(number, match.link):
            return Match("unknown")
        return match

    def _is_outnamed(self, number: Number, link: Link) -> bool:
        """Whether a cell's labels name other runs better, which have another such number."""
        wanted, derived = self.labels.of(number), link.derived
        named = self.labels.matched(wanted, derived)
        return any(
            self.labels.matched(wanted, each) > named
            and not _are_alike(number, each.value * link.scale, link.value)
            and not self._is_alias(number, self.labels.matched(wanted, each) - named)
            for each in self.pool.by_measure[derived.metric, *derived.how][:_MOST_RIVALS]
        )

    def _is_alias(self, number: Number, words: frozenset[Term]) -> bool:
        """Whether several supported cells have these words too, and their runs do not."""
        lines = (*self.rows[number.row], *self.columns[number.column])
        mates = (other for other in lines if other is not number and other in self.support)
        unmet = [self._unmet(self._names(mate), self.support[mate][0].derived) for mate in mates]
        return all(sum(word in each for each in unmet) > 1 for word in words)

    def _judged(self, number: Number) -> Match:
        own, guesses = self.support.get(number, []), self.guesses(number)
        for guess in guesses:
            is_taken = guess.is_sure or any(link.derived == guess.link.derived for link in own)
            if is_taken and _fits(number, guess.link):
                return Match("agrees" if agrees(number, guess.link.value) else "loose", guess.link)
        if sure := [guess for guess in guesses if guess.is_sure]:
            # Many rectangles show where a column departs from what its rows would suggest.
            is_framed = sure[0].corners > _NEAREST
            if is_framed:
                own = [k for k in own if not self._is_other_metric(number, k, sure[0].link)]
            links = [guess.link for guess in sure if guess.corners or not is_framed]
            return replace(self._against(number, links, own), is_framed=is_framed)
        if own and own[0].evidence < ENOUGH and guesses:
            # Few digits agree with much. Its labels and its neighbours point elsewhere.
            wanted, guessed = self.labels.of(number), guesses[0].link
            named = self.labels.matched(wanted, guessed.derived)
            if self.labels.matched(wanted, own[0].derived) < named:
                return Match("unsure", guessed)
        if own and not self._names_another(number, own[0]):
            return Match("agrees" if agrees(number, own[0].value) else "loose", own[0])
        near = (guess.link for guess in guesses if _is_near(number.value, guess.link.value))
        likely = (link for link in near if not _fits(number, link))
        link = next(likely, None) or (self._names_another(number, own[0]) if own else None)
        return Match("unsure", link) if link else Match("unknown")

    def _is_other_metric(self, number: Number, link: Link, expected: Link) -> bool:
        """Whether a link is of a metric that the expected runs keep apart, and no line shows."""
        derived, spellings = expected.derived, self.pool.metric_spellings
        wanted = self.labels.of(number) + self.labels.context(number)
        named = self.labels.matched(wanted, derived)
        copies = {each.derived.metric for each in self.support[number] if _is_copy(each, link)}
        same = [
            each
            for each in self.pool.of_subject[derived.subject]
            if each.how == derived.how and each.metric in copies
        ]
        lines = self.rows[number.row], self.columns[number.column]
        return bool(same) and all(
            spellings[each.metric].isdisjoint(spellings[derived.metric])
            and self.labels.matched(wanted, each) <= named
            and all(self._rules_out(self._mates(number, line), each) for line in lines)
            for each in same
        )

    def _rules_out(self, mates: list[Number], like: Derived) -> bool:
        """Whether most of these cells are of runs that have this measure, and are not it."""

        def differs(mate: Number) -> bool:
            values = [
                each.value * link.scale
                for link in self.support[mate]
                for each in self.pool.of_subject[link.derived.subject]
                if (each.metric, each.how) == (like.metric, like.how)
            ]
            return bool(values) and not any(agrees(mate, value) for value in values)

        return 2 * sum(map(differs, mates)) > max(len(mates), 2)

    def _against(self, number: Number, sure: list[Link], own: list[Link]) -> Match:
        """A cell that is not what its neighbours make of it."""
        expected = sure[0]
        wanted = self.labels.of(number)
        named = self.labels.matched(wanted, expected.derived)
        unsaid = len(self._unsaid(number, expected.derived))
        rivals = [
            link
            for link in own
            if self.labels.matched(wanted, link.derived) >= named and link.evidence >= ENOUGH
        ]
        for link in rivals:
            if link.derived.subject is expected.derived.subject or (
                len(self._unsaid(number, link.derived)) <= unsaid
            ):
                return Match("agrees", link)
        if other := self._derived_otherwise(number, expected) or self._pooled(number, expected):
            return Match("agrees", other)
        is_open = any(
            not _are_alike(number, link.value, expected.value)
            and self.labels.matched(wanted, link.derived) >= named
            and len(self._unsaid(number, link.derived)) <= unsaid
            for link in sure
        )
        if (
            is_open
            or rivals
            or expected.derived.across == "setting"
            or self._could_be(number, expected)
            or self._has_a_double(number, expected)
            or self._is_from_elsewhere(number, expected)
            or not self._is_among_agreeing(number, expected)
        ):
            return Match("unsure", expected)
        return Match("differs", expected)

    def _is_from_elsewhere(self, number: Number, expected: Link) -> bool:
        """Whether it and the cell next to it are two numbers of a run in another family."""
        derived = expected.derived
        places = (
            (number.row + r, number.column + c) for r, c in ((0, 1), (0, -1), (1, 0), (-1, 0))
        )
        neighbours = [
            other
            for other in map(self.at.get, places)
            if other
            and other.value != number.value
            and min(other.rarity, number.rarity) >= _TELLING
        ]
        return any(
            beside.how == each.how and agrees(other, beside.value * expected.scale)
            for each in self._agreeing(number, expected)
            if each.subject.family != derived.subject.family
            for beside in self.pool.of_subject[each.subject]
            for other in neighbours
        )

    def _agreeing(self, number: Number, like: Link) -> Iterator[Derived]:
        """The numbers of the same measure that do agree."""
        low, high = (
            (number.value + side * number.figure.step / 2) / like.scale for side in (-1, 1)
        )
        for each in self.pool.between(low, high):
            if (each.metric, each.how) == (like.derived.metric, like.derived.how):
                yield each

    def _is_among_agreeing(self, number: Number, expected: Link) -> bool:
        """Where many cells differ, the table may be about other runs, or another measure."""
        derived = expected.derived
        is_list = 1 in (len(self.rows), len(self.columns))  # of one subject's metrics, maybe

        def is_alike(link: Link) -> bool:
            other = link.derived
            is_same = other.metric == derived.metric or (
                is_list and other.subject is derived.subject
            )
            return is_same and other.subject.kind == derived.subject.kind

        def agree(cells: list[Number], fits: Callable[[Link], bool]) -> bool:
            others = [self.support.get(cell, ()) for cell in cells if cell is not number]
            return 2 * sum(any(map(fits, links)) for links in others) >= len(others) > 0

        columns = (
            line for line in self.columns.values() if not self.support.keys().isdisjoint(line)
        )
        used = [cell for line in columns for cell in line if cell.row != number.row]
        lines = self.columns[number.column], self.rows[number.row]
        near = (link for line in lines for n in line for link in self.support.get(n, [])[:1])
        is_anchored = any(is_alike(link) and link.evidence >= ENOUGH for link in near)
        if not is_anchored and 3 * len(self.support) < len(self.at):
            return False
        return (not used or agree(used, bool)) and any(agree(line, is_alike) for line in lines)

    def _could_be(self, number: Number, link: Link) -> bool:
        """Whether the cell says "about", or has digits that the files do not."""
        derived = link.derived
        others = self.pool.by_measure[derived.metric, *derived.how]
        near = (each for each in others if each.subject.family == derived.subject.family)
        step = min(
            _recorded_step(Link(d, link.scale)) for d in (derived, *islice(near, _NEAREST * 5))
        )
        is_gap = not _GAPS.isdisjoint(tokens(derived.metric))  # of two rounded numbers
        slack = step * (1.001 if is_gap else 0.5)
        return number.figure.is_rough or abs(number.value - link.value) <= slack

    def _has_a_double(self, number: Number, expected: Link) -> bool:
        """Whether other runs, which its labels fit as well, do have the number."""
        wanted, derived = self.labels.of(number), expected.derived
        named, unsaid = self.labels.matched(wanted, derived), len(self._unsaid(number, derived))
        return any(
            self.labels.matched(wanted, each) >= named
            and len(self._unsaid(number, each)) <= unsaid + 1
            for each in self._agreeing(number, expected)
        )

    def _derived_otherwise(self, number: Number, expected: Link) -> Link | None:
        """The same runs' best seed or best epoch, where the rest of the table has means or ends."""
        derived = expected.derived
        others = (
            Link(each, expected.scale)
            for each in self.pool.of_subject[derived.subject]
            if each.metric == derived.metric and each.across in ("mean", "max", "min")
        )
        return next((link for link in others if agrees(number, link.value)), None)

    def _pooled(self, number: Number, expected: Link) -> Link | None:
        """The mean of these runs and another arm's that its labels fit too, as a glob gives it."""
        derived, wanted = expected.derived, self.labels.of(number)
        if derived.across != "mean" or derived.subject.kind != "arm" or number.rarity < _TELLING:
            return None
        named = self.labels.matched(wanted, derived)
        others = [
            each
            for each in self.pool.by_measure[derived.metric, *derived.how][:_MOST_RIVALS]
            if each.subject.kind == "arm" and self.labels.matched(wanted, each) >= named
        ]
        links = (Link(pooled(derived, each), expected.scale) for each in others if each != derived)
        return next((k for k in islice(links, _NEAREST) if agrees(number, k.value)), None)

    def _names_another(self, number: Number, link: Link) -> Link | None:
        """The rival that a cell's labels spell in full, where they do not spell its link."""
        best = self.best_named(number, link.derived, True)
        wanted = self.labels.of(number)
        if best is None or agrees(number, best.value * link.scale):
            return None
        is_better = self.labels.matched(wanted, best) > self.labels.matched(wanted, link.derived)
        is_spelled = not self._unsaid(number, best) and bool(self._unsaid(number, link.derived))
        is_rival = best.subject.family == link.derived.subject.family
        return Link(best, link.scale) if is_better and is_spelled and is_rival else None

    def _mates(self, number: Number, line: list[Number]) -> list[Number]:
        """The nearest supported cells of one of its lines."""
        mates = [other for other in line if other is not number and other in self.support]
        mates.sort(key=lambda other: abs(other.row - number.row + other.column - number.column))
        return mates[:_NEAREST]

    def guesses(self, number: Number) -> list[_Guess]:
        lines = self.columns[number.column], self.rows[number.row]
        found = list(self._by_rectangles(number))
        for line, is_by_subject in product(lines, (True, False)):
            if not any(guess.is_sure and _fits(number, guess.link) for guess in found):
                found += self._by_labels(number, line, is_by_subject)
        return [replace(g, is_sure=g.is_sure and self._is_free(number, g.link)) for g in found]

    def _is_free(self, number: Number, link: Link) -> bool:
        """Whether no other cell of its lines stands for this very number."""
        return _fits(number, link) or not any(
            other is not number and self._stands_for(other, link.derived)
            for other in (*self.columns[number.column], *self.rows[number.row])
            if other in self.support
        )

    def _stands_for(self, number: Number, derived: Derived) -> bool:
        """Whether it is a cell's first link, and not an equal number's whose name fits better."""
        first, *ties = (link.derived for link in self.support[number])
        if first != derived:
            return False
        wanted = self.labels.of(number)
        named = len(self.labels.matched(wanted, first))
        return all(len(self.labels.matched(wanted, each)) <= named for each in ties)

    def _by_rectangles(self, number: Number) -> Iterator[_Guess]:
        row, column = self.rows[number.row], self.columns[number.column]
        votes: Counter[Link] = Counter()
        corners = 0
        for beside, above in product(self._mates(number, row), self._mates(number, column)):
            opposite = self.at.get((above.row, beside.column))
            if opposite is None or opposite not in self.support:
                continue
            ties = (self.support[each][:_TIES] for each in (beside, above, opposite))
            found = (link for a, b, c in product(*ties) for link in self._fourth(a, b, c))
            named = self._shown_by(beside, number.row_names)
            named |= self._shown_by(above, number.column_names)
            fitting = (k for k in found if self.labels.matched(tuple(named), k.derived) == named)
            if link := next(fitting, None):
                votes[link] += 1
                corners += 1
        for link, count in votes.most_common(_TIES):
            # A result that is kept in several families is one answer, and splits no vote.
            alike = sum(n for other, n in votes.items() if _is_copy(other, link))
            is_agreed = 2 * alike > corners or (_fits(number, link) and count > 1)
            is_known = self._is_known(number, link, row, column, number.row_names)
            is_known &= self._is_known(number, link, column, row, number.column_names)
            yield _Guess(link, is_agreed and (is_known or agrees(number, link.value)), count)

    def _shown_by(self, mate: Number, names: tuple[str, ...]) -> frozenset[Term]:
        """The words of a line's name that another cell of it is matched by."""
        wanted = self.pool.vocabulary.read(names)
        ties = (self.labels.matched(wanted, link.derived) for link in self.support[mate][:_TIES])
        return frozenset.intersection(*ties)

    def _fourth(self, beside: Link, above: Link, opposite: Link) -> Iterator[Link]:
        code = beside.derived.code + above.derived.code - opposite.derived.code
        scale = above.scale if beside.scale == opposite.scale else beside.scale
        found = self.pool.by_code.get(code, ())
        if len(found) == 1 and found[0] not in (beside.derived, above.derived):
            yield Link(found[0], scale)

    def _is_known(
        self, number: Number, link: Link, line: list[Number], across: list[Number],
        names: tuple[str, ...],
    ) -> bool:  # fmt: skip
        """Whether a line is surely the link's: by its other cells, or else by its name."""
        others = [other for other in line if other is not number]
        found = [(other, self.support[other][0]) for other in others if other in self.support]
        # Variants of one model share its size, so that does not say which one a row is.
        telling = {n.value: n.rarity for n, each in found if _is_outcome(each.derived)}
        if sum(telling.values()) >= _TELLING and 3 * len(found) >= 2 * len(others):
            # A name that other runs have, and these lack, takes more than one agreement.
            is_foreign = any(self.pool.named((term,)) for term in self._unmet(names, link.derived))
            if not is_foreign or len(telling) > 1 or any(e.evidence >= ENOUGH for _, e in found):
                return True
        is_whole = len(found) == len(others) > 1
        if is_whole and self.labels.matched(self.pool.vocabulary.read(names), link.derived):
            if sum(telling.values()) >= _TELLING / 2:
                return True
            # Short numbers tell little one by one. It takes more of them, and a name that fits
            # no other runs as well.
            is_varied = len(others) > 2 and len(telling) > 1
            if is_varied and self.best_named(number, link.derived, True) == link.derived:
                return True
        mates = self._mates(number, across)
        return self._is_spelled(number, link.derived, mates, names)

    def _by_labels(self, number: Number, line: list[Number], is_by_subject: bool) -> list[_Guess]:
        """The line's subjects, or its metrics, are told apart by their labels."""
        mates = self._mates(number, line)
        votes: dict[Link, list[Number]] = defaultdict(list)
        for mate in mates:
            for link in self.support[mate][:_TIES]:
                if self.best_named(mate, link.derived, is_by_subject) == link.derived:
                    best = self.best_named(number, link.derived, is_by_subject)
                    if best and best != link.derived:
                        scale = link.scale if is_by_subject else _scale_of(number, best)
                        votes[Link(best, scale)].append(mate)
                        break
        is_column = line is self.columns[number.column]
        names = number.row_names if is_column else number.column_names
        supported = sum(other in self.support for other in line if other is not number)
        guesses = []
        for link, voters in sorted(votes.items(), key=lambda vote: -len(vote[1]))[:_TIES]:
            is_agreed = 2 * len(voters) > len(mates) and 2 * supported >= len(line) - 1
            is_telling = sum({voter.value: voter.rarity for voter in voters}.values()) >= _TELLING
            is_telling |= sum(self.support[v][0].evidence >= ENOUGH for v in voters) > 1
            is_named = self._is_spelled(number, link.derived, voters, names)
            is_named = is_named or self._is_last_left(number, link, line)
            is_sure = is_agreed and is_telling and is_named
            is_sure &= is_by_subject or _is_near(number.value, link.value)  # else another unit?
            guesses.append(_Guess(link, is_sure or (is_agreed and agrees(number, link.value))))
        return guesses

    def _rivals(self, like: Derived, is_by_subject: bool) -> list[Derived]:
        if not is_by_subject:
            return [each for each in self.pool.of_subject[like.subject] if each.how == like.how]
        alike = self.pool.by_measure[like.metric, *like.how]
        own = [each for each in alike if each.subject.family == like.subject.family]
        return list(islice(own if len(own) > 1 else alike, _MOST_RIVALS))

    def _best_named(self, number: Number, like: Derived, is_by_subject: bool) -> Derived | None:
        """Among the numbers like this one, the only one that a cell's labels fit best."""
        wanted, context = self.labels.of(number), self.labels.context(number)
        like_words = frozenset().union(*like.subject.own_terms)

        def fit(derived: Derived) -> tuple[int, ...]:
            found = len(self.labels.matched(wanted, derived))
            is_beside = derived.subject.condition == like.subject.condition
            unsaid = self._unsaid(number, derived)
            # What a table leaves unsaid, such as `full` or `smoke`, is the same along a line.
            shared = sum(not term.isdisjoint(like_words) for term in unsaid)
            return (
                found,
                -len(unsaid),
                len(self.labels.matched(context, derived)),
                is_beside,
                shared,
            )

        rivals = self._rivals(like, is_by_subject)
        counts = [len(self.labels.matched(wanted, each)) for each in rivals]
        most = max(counts, default=0)
        fits = [(fit(each), each) for each, n in zip(rivals, counts, strict=True) if n == most]
        top = max((score for score, _ in fits), default=None)
        best = [each for score, each in fits if score == top]
        return best[0] if len(best) == 1 and most else None

    def _unsaid(self, number: Number, derived: Derived) -> set[Term]:
        """The words of a derived number's name that are nowhere around the cell."""
        said = frozenset().union(*self.labels.of(number), *self.labels.context(number))
        own = (*derived.subject.own_terms, *terms(derived.metric))
        return {term for term in own if said.isdisjoint(term)}

    def _unmet(self, names: tuple[str, ...], derived: Derived) -> set[Term]:
        wanted = self.pool.vocabulary.read(names)
        return set(wanted) - self.labels.matched(wanted, derived)

    def _is_spelled(
        self, number: Number, derived: Derived, mates: list[Number], names: tuple[str, ...]
    ) -> bool:
        """Whether a name and a derived number differ in no word in which its mates' do not."""
        links = [(mate, self.support[mate][0].derived) for mate in mates]
        unmet = (self._unmet(self._names(m), each) for m, each in links)
        unsaid = (self._unsaid(mate, each) for mate, each in links)
        extra = self._unmet(names, derived)
        return (
            len(extra) < len(self.pool.vocabulary.read(names))
            and _are_among(extra, list(unmet))
            and _are_among(self._unsaid(number, derived), list(unsaid))
        )

    @staticmethod
    def _names(number: Number) -> tuple[str, ...]:
        return *number.row_names, *number.column_names

    def _is_last_left(self, number: Number, link: Link, line: list[Number]) -> bool:
        """Whether every other cell of a line has its subject, and one subject is left over."""
        others = [other for other in line if other is not number]
        if len(others) < 2 or not all(other in self.support for other in others):
            return False
        odd = (self._unmet(self._names(o), self.support[o][0].derived) for o in others)
        if len(self._unmet(self._names(number), link.derived)) > max(map(len, odd)):
            return False
        taken = {each.derived.subject for other in others for each in self.support[other]}
        subject = link.derived.subject
        rivals = {each.subject for each in self._rivals(link.derived, True)}
        left = {s for s in rivals - taken if s.condition == subject.condition}
        return left == {subject}


def _is_copy(one: Link, other: Link) -> bool:
    return math.isclose(one.value, other.value, rel_tol=1e-6)


def _is_near(one: float, other: float) -> bool:
    return one * other > 0 and 1 / _NEAR < one / other < _NEAR


def _scale_of(number: Number, derived: Derived) -> float:
    return 100.0 if _is_near(number.value, 100 * derived.value) else 1.0


def _are_among(found: set[Term], others: list[set[Term]]) -> bool:
    return all(
        2 * sum(any(term & other for other in each) for each in others) >= max(len(others), 1)
        for term in found
    )


def _is_outcome(derived: Derived) -> bool:
    role = "setting" if derived.across == "setting" else role_of(derived.metric)
    return role == "score" or (role != "setting" and not derived.value.is_integer())


def _are_alike(number: Number, one: float, other: float) -> bool:
    return abs(one - other) <= number.figure.step
