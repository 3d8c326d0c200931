"""The corpus guard: did the arms see the same data? It warns, and never withholds a number."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hermes_nb.compare.report import Caveat, CorpusCheck, Severity
from hermes_nb.corpus.catalog import Catalog
from hermes_nb.corpus.identity import banners
from hermes_nb.corpus.identity.agreement import Agreement, Finding, assess
from hermes_nb.corpus.identity.facts import PLACES, Identity
from hermes_nb.corpus.identity.suggest_manifest import suggested_lines
from hermes_nb.model import Overlap, Run
from hermes_nb.vocabulary.roles import split_in, split_of
from hermes_nb.vocabulary.words import joined, words

_PER_TOKEN_WORDS = {"loss", "losses", "ppl", "nll", "xent", "ce", "bpt", "perp", "lprob"}
_PER_TOKEN = re.compile(
    r"^loss|loss(?:es)?$|ppl$|(?<!word)(?<!byte)perplexity|crossentropy"
    r"|likelihood|logprob|surprisal|pertoken|tokenacc"
)


@dataclass(frozen=True)
class GuardResult:
    corpus: CorpusCheck
    caveats: tuple[Caveat, ...]
    names: Mapping[str, str | None]  # what each arm's data is called


class Guard:
    """`identify` tells what is known of a run's data. By default that is the run's own record."""

    def __init__(self, identify: Callable[[Run, str | None], Identity] | None = None) -> None:
        self._identify = identify or Catalog().identify

    def check(
        self,
        arms: Mapping[str, Sequence[Run]],
        metric: str,
        condition: str | None,
        varies: Sequence[str] = (),
    ) -> GuardResult:
        """`varies` names the fields that were swept on purpose. It changes words, not the state."""
        identities = {
            arm: list(dict.fromkeys(self._identify(run, condition) for run in runs))
            for arm, runs in arms.items()
        }
        is_per_token = _is_per_token(metric)
        agreement = assess(identities, is_per_token)
        split = _split(arms, metric)
        caveats = list(_leaks(identities, split))
        if agreement.differing:
            severity, meaning = _consequence(agreement, metric, split)
            told = banners.differ_text(agreement, varies)
            check = CorpusCheck("differ", f"differ: {told}. {meaning}")
            message = banners.differ_caveat(agreement, is_ablation=severity != "blocker")
            doubt = "The arms were prompted differently." if _only_prompts_differ(agreement) else ""
            caveats.insert(0, Caveat("corpus_differs", severity, tuple(arms), message, doubt))
        elif agreement.is_same:
            check = CorpusCheck("same", f"same: {banners.same_text(agreement, metric, split)}")
        else:
            text = f"unverified: {banners.unverified_text(agreement, metric)}"
            # Where nothing is known of any arm's data, the lines would be a blank form.
            has_clue = any(finding.values for finding in (*agreement.findings, *agreement.hints))
            lines = suggested_lines(agreement, arms)
            check = CorpusCheck("unverified", text, lines, has_clue and len(arms) > 1)
            caveats += _suspicions(agreement)
        names = {arm: banners.corpus_name(held) for arm, held in identities.items()}
        return GuardResult(check, tuple(caveats), names)


def _suspicions(agreement: Agreement) -> Iterator[Caveat]:
    """A script proves nothing, but no win is clear while the only clue speaks against it."""
    if any(found.is_settled and found.slot.field in PLACES for found in agreement.findings):
        return
    for hint in agreement.hints:
        is_between_arms = len(banners.arms_by_value(hint)) > 1
        if hint.slot.field in PLACES and hint.relation != "same" and is_between_arms:
            doubt = "The arms' scripts suggest different data."
            message = (
                "The gap may come from the data and not from the arms. Declare each arm's data "
                "in corpora.toml."
            )
            yield Caveat("corpus_in_doubt", "warning", tuple(hint.values), message, doubt)
            return


def _is_per_token(metric: str) -> bool:
    """Whether a metric depends on how the text was cut. Bits per byte, for one, does not."""
    said = {word.rstrip("0123456789") for word in words(metric)}
    return bool(said & _PER_TOKEN_WORDS or _PER_TOKEN.search(joined(metric)))


def _split(arms: Mapping[str, Sequence[Run]], metric: str) -> str | None:
    scores = (m for runs in arms.values() for run in runs for m in run.metrics if m.name == metric)
    return next(map(split_of, scores), split_in(metric))


def _consequence(agreement: Agreement, metric: str, split: str | None) -> tuple[Severity, str]:
    """How much the difference matters for this metric, and a sentence that says so."""
    differing = agreement.differing
    if _only_prompts_differ(agreement):
        return "warning", f"The gap in {metric} may come from the prompts and not from the arms."
    if split != "train" and not agreement.conflicts:
        if (shared := _shared_evaluation(agreement, split)) is not None:
            unsettled = [f for f in agreement.findings if _is_scale(f) and not f.is_settled]
            if not unsettled or not _is_per_token(metric):
                return "note", banners.ablation_text(shared)
            if all(finding.relation != "differ" for finding in unsettled):
                needs = banners.ablation_needs(unsettled, metric)
                return "warning", f"{banners.ablation_text(shared)} {needs}"
        elif all(f.slot.role == "train" and not _is_dataset(f) for f in differing):
            return "warning", "That is a valid ablation if all were scored on one evaluation set."
    if _is_per_token(metric):
        return "blocker", (
            f"That is close to fatal for {metric}: a loss or a perplexity compares only on the "
            "same data, tokenizer and sequence length."
        )
    if all(map(_is_scale, differing)):
        return "note", f"{metric} still compares, if the length did not change the items scored."
    return "blocker", f"The gap in {metric} may come from the data and not from the arms."


def _only_prompts_differ(agreement: Agreement) -> bool:
    """A task's hash covers its prompts, so it differs when they do."""
    return {finding.slot.field for finding in agreement.differing} - {"task_hash"} == {"prompt"}


def _is_scale(finding: Finding) -> bool:
    return finding.slot.field in ("tokenizer", "seq_len")


def _is_dataset(finding: Finding) -> bool:
    return finding.slot.field in (*PLACES, "config", "version", "fingerprint", "size")


def _shared_evaluation(agreement: Agreement, split: str | None) -> Finding | None:
    """What identifies the set that the metric was scored on, if only other data differs."""
    roles = {"eval", split} if split else {"eval", "val", "test"}
    findings = [finding for finding in agreement.findings if not _is_scale(finding)]
    scored = [finding for finding in findings if finding.slot.role in roles]
    if not any(fact.identifies for finding in scored for fact in finding.facts):
        scored += [finding for finding in findings if finding.slot.role is None]
    else:
        # With an evaluation set of its own, the run's dataset is what it was trained on.
        scored += [f for f in findings if f.slot.role is None and not _is_dataset(f)]
    if not all(finding.is_settled for finding in scored) or agreement.changed:
        return None
    if not any(f.relation == "differ" and f.slot.role in (None, "train") for f in findings):
        return None
    return next((f for f in scored if all(fact.identifies for fact in f.facts)), None)


def _leaks(arms: Mapping[str, Sequence[Identity]], split: str | None) -> Iterator[Caveat]:
    leaking: dict[tuple[str | None, tuple[Overlap, ...]], dict[str, None]] = {}
    for arm, identities in arms.items():
        for identity in identities:
            if found := tuple(overlap for overlap in identity.overlaps if overlap.in_train):
                leaking.setdefault((identity.name, found), {})[arm] = None
    for (name, found), touched in leaking.items():
        scored = [o for o in found if split is None or o.role in (split, "eval", None)]
        told = "; ".join(map(banners.overlap_text, scored or found))
        severity: Severity = "warning" if scored else "note"
        yield Caveat("train_test_overlap", severity, tuple(touched), f"In {name}, {told}.")
