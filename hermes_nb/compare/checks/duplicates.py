"""Checks on whether an arm's runs are really separate results, and its name one arm's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from unicodedata import normalize

from hermes_nb.compare.arms import Arm
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.detail_cache import may_have_samples
from hermes_nb.compare.entries import Entry, Replicate
from hermes_nb.compare.metric_kinds import WORDS, is_rarely_tied, is_score
from hermes_nb.compare.repeats import recorded_draw
from hermes_nb.compare.report import Caveat, Severity
from hermes_nb.compare.spellings import alike_names
from hermes_nb.compare.stats import ENOUGH_SEEDS
from hermes_nb.compare.wording import agreeing, clauses, counted, in_runs, names, score, scores
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import words


def duplicate_runs(contest: Contest) -> Iterator[Caveat]:
    yield from _replaced_rows(contest)
    yield from _averaged_runs(contest)
    yield from _copied_files(contest)
    yield from _saved_means(contest)
    yield from _equal_results(contest)


def _names_of(arms: Iterable[Arm]) -> tuple[str, ...]:
    return tuple(arm.name for arm in arms)


def _scored(entries: Iterable[Entry]) -> dict[float, str]:
    return {entry.metric.value: entry.run.name for entry in entries if entry.metric}


def _earlier_scores(replicate: Replicate) -> list[float]:
    """What its file held for the same seed before."""
    return [
        *_scored(replicate.replaced),
        *replicate.entry.run.replaced.get(replicate.metric.name, ()),
    ]


def _could_change_leader(contest: Contest, arm: Arm) -> bool:
    """Whether it would, were each seed of this arm given another of its runs' scores."""
    sign, is_leader = contest.target.sign, arm is contest.leader
    pick = min if is_leader else max
    merits = [
        pick(sign * value for value in (*_scored((r.entry, *r.repeats)), *_earlier_scores(r)))
        for r in arm.replicates
    ]
    merit = sum(merits) / len(merits)
    if is_leader:
        return any(merit <= sign * rival.value for rival in contest.ranked[1:2])
    return merit >= sign * contest.leader.value


def _replaced_rows(contest: Contest) -> Iterator[Caveat]:
    replaced = {arm: [r for r in arm.replicates if _earlier_scores(r)] for arm in contest.ranked}
    if not (arms := [arm for arm, found in replaced.items() if found]):
        return

    def told(arm: Arm) -> str:
        run = replaced[arm][0].entry.run
        noun = "seed" if run.seed is not None else "fold" if run.fold is not None else "run"
        return f"has several results for {counted(len(replaced[arm]), noun)}"

    decisive = [arm for arm in arms if _could_change_leader(contest, arm)]
    example = replaced[(decisive or arms)[0]][0]
    later, earlier = scores(example.value, _earlier_scores(example)[0])
    message = (
        f"{clauses({arm.name: told(arm) for arm in arms})}; only the last of each counts, "
        f"such as {later} in place of {earlier}. If they are not reruns, record what tells them "
        "apart."
    )
    doubt = f"The earlier results of {names(_names_of(decisive))} would change the leader."
    yield Caveat(
        "duplicate_runs",
        "warning",
        _names_of(arms),
        message,
        doubt if decisive else "",
        changes_numbers=True,
    )


def _averaged_runs(contest: Contest) -> Iterator[Caveat]:
    def told(arm: Arm) -> str:
        repeated = [r for r in arm.replicates if r.repeats]
        which = f"seed {repeated[0].entry.run.seed}" if len(repeated) == 1 else "a seed"
        return f"has {sum(len(r.repeats) + 1 for r in repeated)} runs that repeat {which}"

    if not (arms := [arm for arm in contest.ranked if any(r.repeats for r in arm.replicates)]):
        return
    message = f"{clauses({a.name: told(a) for a in arms})}; each set is averaged and counted once."
    severity: Severity = "note"
    doubt = ""
    if unlike := {arm: text for arm in arms if (text := _unlike_repeats(contest, arm))}:
        decisive = [arm for arm in unlike if _could_change_leader(contest, arm)]
        severity = "blocker" if decisive else "warning"
        message += unlike[(decisive or list(unlike))[0]]
        if not unlike.keys().isdisjoint(contest.ranked[:2]):
            doubt = "Runs of one seed that disagree were averaged."
    yield Caveat("duplicate_runs", severity, _names_of(arms), message, doubt, changes_numbers=True)


def _unlike_repeats(contest: Contest, arm: Arm) -> str:
    """Two runs of one seed that lie further apart than seeds and arms do were not the same run."""
    seed_range = max(max(each.values) - min(each.values) for each in contest.ranked[:2])
    margin = contest.ruling.lead.value if contest.ruling.lead else 0.0
    for replicate in arm.replicates:
        values = _scored((replicate.entry, *replicate.repeats))
        low, high = min(values), max(values)
        if high - low > max(margin, 2 * seed_range):
            low_text, high_text = scores(low, high)
            return (
                f" Yet {values[low]} scored {low_text} and {values[high]} {high_text}. "
                "If one replaces the other, leave the old one out."
            )
    return ""


def _copied_files(contest: Contest) -> Iterator[Caveat]:
    copies = {copy: arm for arm in contest.arms for run in arm.runs for copy in run.copies}
    if same := [copy.path for copy in copies if not copy.is_problem]:
        message = (
            f"{names(same)} {agreeing(same, 'is a copy', 'are copies')}, by name and by content, "
            "and not counted again."
        )
        arms = dict.fromkeys(arm for copy, arm in copies.items() if not copy.is_problem)
        yield Caveat("duplicate_runs", "note", _names_of(arms), message, changes_numbers=True)
    if unlike := [copy.path for copy in copies if copy.is_problem]:
        message = (
            f"{names(unlike)} {agreeing(unlike, 'is named as a copy', 'are named as copies')}, "
            "with other results than the original, and not counted here. Keep the right one, or "
            "give each a name of its own."
        )
        arms = dict.fromkeys(arm for copy, arm in copies.items() if copy.is_problem)
        doubt = "Another version of these results was left out."
        yield Caveat(
            "duplicate_runs", "warning", _names_of(arms), message, doubt, changes_numbers=True
        )


def _saved_means(contest: Contest) -> Iterator[Caveat]:
    """A run with no seed that scores the mean of its arm's seeds is kept under another name."""
    renamed = f"mean.{contest.target.metric}"
    means = {
        entry.run.name: arm
        for arm in contest.ranked
        for entry in arm.reasons("missing")
        if renamed in entry.metrics
    }
    if means:
        message = (
            f"Not counted, as a saved mean of the seeds: {names(means)}. If it is a run of its "
            "own, give it a seed."
        )
        arms = _names_of(dict.fromkeys(means.values()))
        yield Caveat("duplicate_runs", "note", arms, message, changes_numbers=True)


def _equal_results(contest: Contest) -> Iterator[Caveat]:
    """Equal scores count as seeds. They may also mean a copied file, or a seed never set."""
    if len(contest.ranked) < 2:
        return
    alike = {arm: groups for arm in contest.ranked if (groups := _alike_runs(contest, arm))}
    told = {
        arm: f"scored {score(groups[0][0].value)} {in_runs(len(groups[0]), len(arm.values))}"
        for arm, groups in alike.items()
    }
    if contest.ruling.kind in ("clear", "likely"):
        # A win whose interval reflects nothing but rounding.
        repeated = [arm for arm in contest.ranked if len(arm.values) > 1]
        behind = contest.ranked[:2] if contest.leader in repeated else repeated
        if all(arm.is_constant for arm in behind):
            counts = {arm: len(arm.values) for arm in behind}
            told = {a: f"scored {score(a.value)} {in_runs(n, n)}" for a, n in counts.items()} | told
    if not told:
        return
    message = (
        f"{clauses({arm.name: text for arm, text in told.items()})}. Each run counts. Unless that "
        "is expected, check that the seed takes effect and that no file is a copy."
    )
    thin = _names_of(arm for arm, groups in alike.items() if _may_be_too_few(arm, groups))
    doubt = f"If the equal runs of {names(thin)} are copies, there are too few seeds."
    yield Caveat("duplicate_runs", "warning", _names_of(told), message, doubt if thin else "")


def _alike_runs(contest: Contest, arm: Arm) -> list[list[Replicate]]:
    """The sets of replicates that agree more closely than separate trainings do, largest first."""
    times = Counter(arm.values)
    tied = [replicate for replicate in arm.replicates if times[replicate.value] > 1]
    contest.sources.load((r.entry.run, r.metric) for r in tied if may_have_samples(r.metric))
    groups: dict[Hashable, list[Replicate]] = {}
    for replicate in tied:
        if results := _rarely_tied_results(contest, replicate):
            groups.setdefault(results, []).append(replicate)
    return sorted((group for group in groups.values() if len(group) > 1), key=len, reverse=True)


def _rarely_tied_results(contest: Contest, replicate: Replicate) -> Hashable:
    """All that a run scored; None when that is so little that a tie could be chance."""
    if samples := contest.sources.samples(replicate.entry.run, replicate.metric):
        is_varied = len(set(samples.values)) > 1
        return (tuple(samples.ids or ()), tuple(samples.values)) if is_varied else None
    found = {name: m.value for name, m in replicate.entry.metrics.items() if is_score(name)}
    return (
        frozenset(found.items()) if any(is_rarely_tied(*pair) for pair in found.items()) else None
    )


def _may_be_too_few(arm: Arm, groups: Sequence[Sequence[Replicate]]) -> bool:
    """Runs that each record a seed or fold of their own are no copies."""
    spare = sum(
        len(group) - len({frozenset(recorded_draw(r.entry.run).items()) for r in group})
        for group in groups
    )
    return len(arm.values) - spare < ENOUGH_SEEDS <= len(arm.values)


def seed_not_varied(contest: Contest) -> Iterator[Caveat]:
    told = {arm.name: text for arm in contest.ranked if (text := _shared_seed(arm))}
    if told:
        message = (
            f"{clauses(told)}, though their names give different seeds. Check that the seed "
            "reaches the training script."
        )
        doubt = "The runs may share one seed, and then do not measure luck."
        yield Caveat("seed_not_varied", "warning", tuple(told), message, doubt)


def _shared_seed(arm: Arm) -> str:
    """What the most runs of one fold record, where that is the same in several."""
    runs = [r.entry.run for r in arm.replicates if r.entry.run.seed is not None]
    draws = Counter((run.fold, tuple(sorted(recorded_draw(run).items()))) for run in runs)
    for (_, draw), count in draws.most_common():
        main = [f"{key} {value}" for key, value in draw if _is_main_seed(key)]
        if count > 1 and main:
            return f"records {main[0]} {in_runs(count, len(arm.values))}"
    return ""


def _is_main_seed(key: str) -> bool:
    """A seed of one part, such as the data's, is often fixed on purpose."""
    return role_of(key) == "seed" and all(w in WORDS["setting"]["main_seed"] for w in words(key))


def arm_spelling(contest: Contest) -> Iterator[Caveat]:
    written = {
        arm.name: sorted({run.written_arm for run in arm.runs if run.written_arm})
        for arm in contest.arms
    }
    told = {
        arm: f"is also written {names(_quoted(name, arm) for name in spellings)}"
        for arm, spellings in written.items()
        if spellings
    }
    if told:
        message = f"{clauses(told)}; each such set is one arm. Rename any that is another method."
        yield Caveat("arm_spelling", "note", tuple(told), message, changes_numbers=True)
    for spellings in alike_names(arm.name for arm in contest.ranked):
        message = (
            f"{names(spellings)} differ only in case or separators, and are ranked apart since "
            "their seeds do not show them to be one. If they are one arm, spell them alike."
        )
        yield Caveat("arm_spelling", "warning", tuple(spellings), message)


def _quoted(spelling: str, usual: str) -> str:
    """With escapes where the difference could not be seen."""
    return ascii(spelling) if normalize("NFC", spelling) == usual else repr(spelling)
