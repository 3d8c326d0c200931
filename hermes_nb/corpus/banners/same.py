"""The banner of arms that saw the same data: which data, and how that is known."""

from __future__ import annotations

from collections.abc import Sequence

from hermes_nb.corpus.agreement import Agreement, Finding
from hermes_nb.corpus.banners.phrases import all_arms, series, shared_value
from hermes_nb.corpus.identity import CONTENT_HASHES, PLACES, label

_UNTOLD = (*PLACES, "fingerprint", "size", "task_hash", "prompt", "other", "vocab_size")


def text(agreement: Agreement, metric: str, split: str | None) -> str:
    """`split` is the role of the data that the metric was scored on, if that is known."""
    findings, name = agreement.findings, _name(agreement)
    roles = {fact.role for finding in findings for fact in finding.facts if fact.identifies}
    seen = f"{all_arms(agreement)} {_verb(roles, len(agreement.arms))} {name}"
    if details := _details(agreement, name):
        seen += f" ({details})"
    told = [f"{seen}, by {_basis(findings)}."]
    if any(f.slot.field == "tokenizer" and f.relation == "differ" for f in agreement.aside):
        told.append(f"Their tokenizers differ, which {metric} allows.")
    if outdated := agreement.identities[0].outdated:
        told.append(f"Today's {outdated} is newer than the runs.")
    if unknown := _unrecorded(findings, roles, split):
        told.append(f"Not recorded: {', '.join(unknown)}.")
    return " ".join(told)


def _name(agreement: Agreement) -> str:
    """Several names are spellings of one, unless it is a hash that joins them."""
    names = list(dict.fromkeys(i.name for i in agreement.identities if i.name))
    is_hashed = any(finding.slot.kind in CONTENT_HASHES for finding in agreement.findings)
    return " = ".join(names if is_hashed else names[:1]) or "the same files"


def _verb(roles: set[str | None], arms: int) -> str:
    if roles == {"eval"}:
        return "were scored on" if arms > 1 else "was scored on"
    return "trained on" if roles == {"train"} else "saw"


def _details(agreement: Agreement, name: str) -> str:
    told = []
    for finding in (*agreement.findings, *agreement.aside):
        if finding.is_settled and finding.slot.field not in _UNTOLD:
            value = shared_value(finding)
            if value != "all" and not name.endswith(f":{value}"):
                told.append(f"{label(finding.slot)} {value}")
    return ", ".join(told)


def _basis(findings: Sequence[Finding]) -> str:
    facts = [fact for finding in findings for fact in finding.facts]
    kinds = {fact.kind for fact in facts if fact.field == "fingerprint"}
    recorded = {fact.field for fact in facts if fact.identifies and fact.grade == "recorded"}
    basis = []
    if kinds.intersection(CONTENT_HASHES):
        basis.append("content hash")
    elif recorded:
        basis.append("recorded name" if "source" in recorded else "recorded path")
    if "mlflow_digest" in kinds:
        basis.append("MLflow's digest of a sample")
    if any(fact.field == "task_hash" for fact in facts):
        basis.append("task hash")
    files = (fact.evidence.rpartition(":")[0] for fact in facts if fact.grade == "declared")
    return series([*basis, *(f"declaration in {file}" for file in files)])


def _unrecorded(
    findings: Sequence[Finding], roles: set[str | None], split: str | None
) -> list[str]:
    fields = {finding.slot.field for finding in findings}
    scored = {None, "eval", split} if split else {None, "eval", "val", "test"}
    unknown = ["evaluation set"] if roles.isdisjoint(scored) else []
    if fields.isdisjoint(("fingerprint", "task_hash")):
        unknown += ["content hash"] if "version" in fields else ["version", "content hash"]
    return unknown
