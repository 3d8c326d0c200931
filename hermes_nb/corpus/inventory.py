"""The corpora of some projects: those declared, those measured and those that runs recorded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from hermes_nb.corpus.catalog import Catalog, name_from
from hermes_nb.corpus.identity import GRADES, PLACES, Fact, Identity
from hermes_nb.corpus.manifest import Entry
from hermes_nb.corpus.merging import measured_conflicts
from hermes_nb.corpus.names import fold, is_within
from hermes_nb.model import Measurement, Run, replace


@dataclass
class Corpus:
    """For people to read. In the guard, it would lend one run's fields to another."""

    name: str
    root: str = ""  # empty when it belongs to no project
    entry: Entry | None = None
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
