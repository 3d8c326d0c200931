"""A run's identity, from every source: the manifest, measurements and its own record."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence

from hermes_nb.corpus.identity import PLACES, Fact, Identity
from hermes_nb.corpus.manifest import Entry, Manifest, load_manifest
from hermes_nb.corpus.merging import find_entry, merged
from hermes_nb.corpus.names import is_collection, is_not_text, is_vague, picks_member
from hermes_nb.corpus.reach import Disk
from hermes_nb.corpus.recorded import Record, record_of, recorded_facts
from hermes_nb.errors import unknown_name
from hermes_nb.model import Measurement, Remark, Run, fold_name, replace


class Catalog:
    """Make one for each question: it remembers what it has read.

    `folders` maps each project's root to its folders on the ladder. A run of any other root is
    known by its own record alone.
    """

    def __init__(
        self,
        folders: Mapping[str, Sequence[str]] | None = None,
        measurements: Sequence[Measurement] = (),
    ) -> None:
        self._folders = folders or {}
        self._disk = Disk(measurements, list(self._folders))
        self._manifests: dict[str, Manifest] = {}
        self._known: dict[tuple[Record, str | None], Identity] = {}

    def manifest(self, root: str) -> Manifest:
        if root not in self._manifests:
            folders = self._folders.get(root)
            self._manifests[root] = load_manifest(folders) if folders else Manifest()
        return self._manifests[root]

    def describe(self, run: Run, condition: str | None = None) -> Identity:
        """What the run's data is called and declared to be. It looks at no run's file."""
        manifest = self.manifest(run.root)
        record, assigned = key = (record_of(run, condition), manifest.assigned(run))
        if (identity := self._known.get(key)) is None:
            identity = _own_identity(record)
            entry: Entry | None = manifest.entries.get(assigned or "")
            if entry := entry or find_entry(manifest, identity.facts, run.root):
                identity = merged(entry, assigned is not None, identity, run.root)
            identity = self._disk.refer(identity, entry, run.root)
            identity = self._known[key] = _completed(identity, run.root)
        return identity

    def identify(self, run: Run, condition: str | None = None) -> Identity:
        """The same, with the measurements that still describe the data that the run saw."""
        return self._disk.as_seen_by(run, self.describe(run, condition))

    def name(self, run: Run) -> str | None:
        names = [identity.name for identity in self.descriptions(run)]
        return ", ".join(dict.fromkeys(filter(None, names))) or None

    def descriptions(self, run: Run) -> list[Identity]:
        """One for each condition that has data of its own."""
        if not run.corpus_facts:
            return [self.describe(run)]
        conditions = sorted({fact.condition for fact in run.corpus_facts if fact.condition})
        return [self.describe(run, condition) for condition in conditions] or [self.describe(run)]


def _own_identity(record: Record) -> Identity:
    facts = recorded_facts(record)
    return Identity(
        facts=tuple(fact for fact in facts if fact.grade != "inferred"),
        hints=tuple(fact for fact in facts if fact.grade == "inferred"),
    )


def _completed(identity: Identity, root: str) -> Identity:
    sources = [fact.value for fact in identity.facts if fact.field == "source"]
    if identity.is_text is None and sources and all(map(is_not_text, sources)):
        identity = replace(identity, is_text=False)
    if any(map(is_collection, sources)) and not any(map(_is_member, identity.facts)):
        facts = (
            replace(fact, lacks_member=fact.field == "source" and is_collection(fact.value))
            for fact in identity.facts
        )
        identity = replace(identity, facts=tuple(facts))
    return replace(identity, name=identity.name or name_from(identity.facts, root))


def _is_member(fact: Fact) -> bool:
    if fact.field == "other":
        is_name = not (is_vague(fact.value) or is_collection(fact.value))
        return is_name and picks_member(fact.kind)
    return fact.field in ("config", "task_hash")


def name_from(facts: Sequence[Fact], root: str) -> str | None:
    """What to call data that nobody named: its source and config, else its path."""
    telling = {fact.field for fact in facts if fact.identifies}
    for field in PLACES:
        found = sorted((f for f in facts if f.field == field), key=lambda f: f.role is not None)
        if field == "source" and field not in telling and "path" in telling:
            continue
        values = list(dict.fromkeys(f.value for f in found if bool(f.role) == bool(found[0].role)))
        if field == "path":
            values = [path.removeprefix(root + os.sep) if root else path for path in values]
            folders = {os.path.dirname(path) for path in values}
            if len(values) > 1 and len(folders) == 1 and "" not in folders:
                values = list(folders)
        if values:
            configs = [fact.value for fact in facts if fact.field == "config"]
            return " + ".join(values) + (f":{configs[0]}" if len(set(configs)) == 1 else "")
    return None


def check_manifest(folders: Sequence[str], runs: Sequence[Run]) -> list[Remark]:
    """Remarks on the project's own manifest: entries and assignments that match no run.

    Raises `LedgerError` when a file on the ladder is malformed.
    """
    folders = [str(folder) for folder in folders]
    catalog = Catalog({folders[0]: folders})
    manifest = catalog.manifest(folders[0])
    if not manifest.entries:
        return []
    found = list(_unmatched(manifest, runs))
    used = {
        identity.entry
        for run in runs
        for identity in catalog.descriptions(replace(run, root=folders[0]))
    }
    found += [
        (entry.where, f"[corpus.{entry.name}] matches no run; name it under [assign].", False)
        for entry in manifest.entries.values()
        if entry.where not in used
    ]
    own = os.path.join(folders[0], "")
    return [
        Remark(path.removeprefix(own), f"line {line}: {reason}", is_problem)
        for where, reason, is_problem in found
        for path, _, line in [where.rpartition(":")]
        if path.startswith(own)
    ]


def _unmatched(manifest: Manifest, runs: Sequence[Run]) -> Iterator[tuple[str, str, bool]]:
    families = {fold_name(run.family or "") for run in runs}
    names = {key for run in runs for key in manifest.run_keys(run)} if manifest.runs else set()
    for kind, assigned, known in (
        ("family", manifest.families, families),
        ("run", manifest.runs, names),
    ):
        for key, given in assigned.items():
            if key not in known:
                reason = f"[assign] matches nothing. {unknown_name(kind, key, known)}"
                yield given.where, reason, True
