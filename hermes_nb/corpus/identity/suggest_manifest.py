"""The manifest lines that would settle an unverified corpus."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence

import tomlkit

from hermes_nb.corpus.identity.agreement import Agreement, Finding
from hermes_nb.corpus.identity.facts import PLACES
from hermes_nb.model import Run

_BLANKS = {
    "source": '"..."',
    "path": '"..."',
    "config": '"..."',
    "version": '"..."',
    "split": '"..."',
    "tokenizer": '"..."',
    "seq_len": "...",
    "vocab_size": "...",
}


def suggested_lines(agreement: Agreement, arms: Mapping[str, Sequence[Run]]) -> str:
    """Nothing where the arms disagree, as no declaration should paper over that."""
    runs = [run for members in arms.values() for run in members]
    findings = [*agreement.findings, *agreement.hints]
    if not runs or not all(run.root and run.family for run in runs):
        return ""
    if agreement.conflicts or agreement.changed:
        return ""
    if any(f.relation != "same" and f.slot.field != "other" for f in findings):
        return ""
    root = os.path.join(runs[0].root, "")
    values = {field: text.removeprefix(root) for field, text in _values(findings).items()}
    entries = {(i.entry, i.name) for i in agreement.identities}
    entry, name = entries.pop() if len(entries) == 1 else (None, None)
    place = values.get("source") or values.get("path")
    name = name if entry and name else _bare(place or f"{runs[0].family}_data")
    lines = [f"[corpus.{_key(name)}]" + (f"  # extend {entry}" if entry else "")]
    lines += [f"{field} = {_literal(field, value)}" for field, value in values.items()]
    return "\n".join([*lines, *_blanks(findings, values), "[assign]", *_assignments(runs, name)])


def _blanks(findings: Sequence[Finding], values: Mapping[str, str]) -> Iterator[str]:
    """Commented lines for what only the user can fill in."""
    wanted = {finding.slot.field for finding in findings if finding.lacking} - {*values, *PLACES}
    if values.keys().isdisjoint(PLACES):
        wanted.add("source")
    yield from (f"# {field} = {blank}" for field, blank in _BLANKS.items() if field in wanted)
    if {"tokenizer", "seq_len"} <= wanted:
        yield "# text = false  # instead of those two, if the data is not text"
    if others := [f.slot.kind for f in findings if f.slot.field == "other" and not f.is_settled]:
        yield f"# ignore = {tomlkit.item(others).as_string()}  # if the data is the same"


def _values(findings: Sequence[Finding]) -> dict[str, str]:
    values: dict[str, str] = {}
    for field in _BLANKS:
        found = [finding for finding in findings if finding.slot.field == field]
        facts = [fact for finding in found for fact in finding.facts]
        if field in PLACES:
            facts = [fact for fact in facts if fact.identifies]
        else:
            facts = [fact for fact in facts if fact.role is None]
        texts = list(dict.fromkeys(fact.value for fact in facts))
        if len(texts) == 1 or (texts and not any(fact.role for fact in facts) and field != "path"):
            values[field] = texts[0]
        elif field == "path" and len(folders := {os.path.dirname(text) for text in texts}) == 1:
            values[field] = folders.pop()
    return values


def _assignments(runs: Sequence[Run], name: str) -> list[str]:
    value = tomlkit.item(name).as_string()
    # A family with several conditions may have other data in each, so only these runs are named.
    if any(metric.condition for run in runs for metric in run.metrics):
        if any(len({metric.condition for metric in run.metrics}) > 1 for run in runs):
            return ["# One run holds several conditions: assign it only if they share this data."]
        return [f"run.{_key(run.name)} = {value}" for run in runs]
    families = dict.fromkeys(str(run.family) for run in runs)
    return [f"family.{_key(family)} = {value}" for family in families]


def _bare(place: str) -> str:
    return re.sub(r"\.[A-Za-z]\w*$", "", place.rpartition("/")[2]) or "data"


def _key(name: str) -> str:
    return tomlkit.key(name).as_string()


def _literal(field: str, value: str) -> str:
    return value if field in ("seq_len", "vocab_size") else tomlkit.item(value).as_string()
