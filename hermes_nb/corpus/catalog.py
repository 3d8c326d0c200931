"""Each run's identity and each project's corpora, as declared, measured and recorded."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from hermes_nb.corpus.identity.facts import GRADES, PLACES, Fact, Identity
from hermes_nb.corpus.identity.manifest import (
    Manifest,
    ManifestEntry,
    find_entry,
    load_manifest,
    measured_conflicts,
    merged,
)
from hermes_nb.corpus.identity.names import (
    fold,
    is_collection,
    is_not_text,
    is_vague,
    is_within,
    picks_member,
)
from hermes_nb.corpus.identity.recorded import Record, record_of, recorded_facts
from hermes_nb.corpus.measuring.match_runs import Disk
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
            entry: ManifestEntry | None = manifest.entries.get(assigned or "")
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
    identifying = {fact.field for fact in facts if fact.identifies}
    for place in PLACES:
        found = sorted((f for f in facts if f.field == place), key=lambda f: f.role is not None)
        if place == "source" and place not in identifying and "path" in identifying:
            continue
        values = list(dict.fromkeys(f.value for f in found if bool(f.role) == bool(found[0].role)))
        if place == "path":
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


@dataclass
class Corpus:
    """For people to read. In the guard, it would lend one run's fields to another."""

    name: str
    root: str = ""  # empty when it belongs to no project
    entry: ManifestEntry | None = None
    measurements: list[Measurement] = field(default_factory=list)
    identities: Counter[Identity] = field(default_factory=Counter)
    runs: list[str] = field(default_factory=list)

    def facts(self) -> dict[Fact, int]:
        """Every source's facts, highest first, each with the number of runs that it speaks for."""
        found = dict.fromkeys(self.entry.facts() if self.entry else (), 0)
        for identity, runs in self.identities.items():
            for fact in dict.fromkeys((*identity.facts, *identity.echoes, *identity.hints)):
                fact = replace(fact, place=None)
                found[fact] = found.get(fact, 0) + runs
        return dict(sorted(found.items(), key=lambda item: GRADES.index(item[0].grade)))

    def values(self, name: str) -> list[str | None]:
        """A field's values from its highest source, with None if some run's is unknown."""
        facts = [f for f in self.facts() if f.field == name and f.grade != "inferred"]
        if self.entry and name == "source" and not self.entry.get(name):
            facts = [fact for fact in facts if fact.grade != "declared"]  # it is only the name
        values = {fold(f.value): f.value for f in reversed(facts) if f.grade == facts[0].grade}
        is_known = bool(facts) and (
            facts[0].grade == "declared"
            or all(any(f.field == name for f in identity.facts) for identity in self.identities)
        )
        return [*sorted(values.values()), *([] if is_known else [None])]

    @property
    def conflicts(self) -> list[str]:
        found = [conflict for identity in self.identities for conflict in identity.conflicts]
        if self.entry:
            found += [c for m in self.measurements for c in measured_conflicts(self.entry, m)]
        return list(dict.fromkeys(found))

    @property
    def grades(self) -> list[str]:
        found = {fact.grade for fact in self.facts() if fact.field in PLACES}
        found |= {"measured"} if self.measurements else set()
        return [grade for grade in GRADES if grade in found]

    @property
    def is_inferred(self) -> bool:
        return self.grades == ["inferred"]

    @property
    def path(self) -> str | None:
        """Where the manifest or the runs say that it is, if that is one place."""
        paths = [path for path in self.values("path") if path]
        return paths[0] if len(paths) == 1 else None

    def is_called(self, name: str) -> bool:
        names = [self.name, *(measurement.name for measurement in self.measurements)]
        return fold(name) in map(fold, names) or bool(self.entry and self.entry.is_called(name))


def corpora_of(catalog: Catalog, roots: Sequence[str], runs: Iterable[Run]) -> list[Corpus]:
    """A corpus that drivers only suggest is kept apart from one of that name that is known."""
    found: dict[tuple[str, str, bool], Corpus] = {}
    for run in runs:
        for identity in catalog.descriptions(run):
            if name := identity.name or name_from(identity.hints, run.root):
                key = (run.root, identity.entry or fold(name), identity.name is None)
                corpus = found.get(key) or found.setdefault(key, Corpus(name, run.root))
                corpus.identities[identity] += 1
                if not corpus.runs or corpus.runs[-1] != run.name:
                    corpus.runs.append(run.name)
    corpora = list(found.values())
    declared = {where for _, where, _ in found}
    for root in roots:
        for entry in catalog.manifest(root).entries.values():
            if used := found.get((root, entry.where, False)):
                used.entry = entry
            elif entry.where not in declared:
                declared.add(entry.where)
                corpora.append(
                    Corpus(entry.name, root if is_within(entry.where, root) else "", entry)
                )
    return corpora


def with_measurements(
    corpora: Sequence[Corpus], measurements: Sequence[Measurement], roots: Sequence[str]
) -> list[Corpus]:
    """Each measurement goes to the corpora that it describes, or stands as one of its own."""
    alone = []
    for measurement in measurements:
        owners = list(_owners(corpora, measurement, roots))
        for corpus in owners:
            corpus.measurements.append(measurement)
        if not owners:
            root = next((root for root in roots if is_within(measurement.path, root)), "")
            alone.append(Corpus(measurement.name, root, measurements=[measurement]))
    return sorted([*corpora, *alone], key=lambda c: (c.root, c.name.casefold(), -len(c.grades)))


def _owners(
    corpora: Sequence[Corpus], measurement: Measurement, roots: Sequence[str]
) -> Iterator[Corpus]:
    home = next((root for root in roots if is_within(measurement.path, root)), None)
    for corpus in corpora:
        if corpus.identities:
            is_owner = any(measurement.path in identity.measured for identity in corpus.identities)
        elif corpus.entry and corpus.entry.get("path"):
            is_owner = corpus.entry.is_at(measurement.path)
        else:
            is_foreign = home is not None and corpus.root not in (home, "")
            is_owner = corpus.is_called(measurement.name) and not is_foreign
        if is_owner:
            yield corpus
