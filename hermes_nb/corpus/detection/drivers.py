"""Which script made a run, and what that script says about the run's data."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from hermes_nb.corpus.detection import Clue, Detection, Sources, detect, script_text
from hermes_nb.corpus.detection.tracing import OF_THE_DATASET, SEVERAL
from hermes_nb.corpus.identity.facts import PLACES, Fact, Grade
from hermes_nb.corpus.identity.names import relate_names
from hermes_nb.corpus.identity.recorded import arguments, record_of, recorded_facts
from hermes_nb.errors import Unreadable
from hermes_nb.model import CorpusFact, Run, fold_name, replace

_CODE = "code"  # the field in which a tracker gives a source file's md5, with its path as evidence
_RESULT_PATH = re.compile(
    r"""["']([^"'\s]{1,200}\.(?:jsonl?|[ct]sv|ya?ml|log|txt|xlsx|parquet|np[yz]))["']"""
)
_BLANK = re.compile(r"\{[^{}]*\}|%[\d.]*[sdfg]")
_WRITES = re.compile(
    r"""\.(?:dump|to_csv|to_json|to_excel|to_parquet|write\w*|save(?:z|txt)?)\(|["'][wa]b?\+?["']"""
)
_START = "(?:^|/)"
_MOST_PIECES = 6  # with more blanks, a pattern can take very long to fail
_FEWEST_LETTERS = 4  # that a path with blanks must spell out, beside its suffix


def link_drivers(root: str, scripts: Sequence[str], runs: Sequence[Run]) -> list[Run]:
    """The runs, with what their drivers say among their `corpus_facts`.

    A fact is recorded when the run names the script and holds the hashes of the very files that
    are there now. Any other is inferred.
    """
    drivers = _Drivers(root, scripts)
    return [
        drivers.linked(run) if (scripts or run.corpus_facts) and not run.is_reported else run
        for run in runs
    ]


class _Drivers:
    def __init__(self, root: str, scripts: Sequence[str]) -> None:
        self._root = os.path.abspath(root)
        self._scripts = scripts
        self._sources = Sources(self._root)
        self._detections: dict[str, Detection | None] = {}
        self._facts: dict[object, tuple[CorpusFact, ...]] = {}
        self._hashes: dict[str, str] = {}

    def linked(self, run: Run) -> Run:
        code = tuple(fact for fact in run.corpus_facts if fact.field == _CODE)
        if code:
            run = replace(run, corpus_facts=tuple(f for f in run.corpus_facts if f.field != _CODE))
        script = self._named(run.script) if run.script else self._likely(run)
        if script is None:
            return run
        record = record_of(run, None)
        key = (script, record, code, run.argv, run.script is None)
        if key not in self._facts:
            self._facts[key] = tuple(self._told(script, run, recorded_facts(record), code))
        added = self._facts[key]
        return replace(run, corpus_facts=run.corpus_facts + added) if added else run

    def _named(self, recorded: str) -> str | None:
        """The script that a run names, perhaps by a path on another machine."""
        parts = recorded.replace("\\", "/").removeprefix("./").split("/")
        namesakes = self._by_stem.get(_stem(parts[-1]), ())
        if "/".join(parts) in namesakes:
            return "/".join(parts)
        found = [s for s in namesakes if _ends_alike(s.split("/"), parts)]
        return found[0] if len(found) == 1 else None

    def _likely(self, run: Run) -> str | None:
        """The one script that writes the result's path, or that is named as the family is."""
        spelled: dict[str, int] = {}
        if self._any_path.search(run.source_path):
            for script, path, letters in self._writers:
                if path.search(run.source_path):
                    spelled[script] = max(letters, spelled.get(script, 0))
        # The script that spells out most of the path has the best claim.
        found = [script for script in spelled if spelled[script] == max(spelled.values())]
        found = found or self._by_stem.get(fold_name(run.family or ""), [])
        return found[0] if len(found) == 1 else None

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for script in self._scripts:
            found.setdefault(_stem(script), []).append(script)
        return found

    @cached_property
    def _writers(self) -> list[tuple[str, re.Pattern[str], int]]:
        """The result paths that each script may write. Its text is searched, and not parsed."""
        found: list[tuple[str, re.Pattern[str], int]] = []
        for script in self._scripts:
            try:
                text = script_text(os.path.join(self._root, script))
            except (OSError, Unreadable):
                continue
            if _WRITES.search(text):
                found += [(script, path, letters) for path, letters in _path_patterns(text)]
        return found

    @cached_property
    def _any_path(self) -> re.Pattern[str]:
        paths = "|".join({path.pattern.removeprefix(_START) for _, path, _ in self._writers})
        return re.compile(f"{_START}(?:{paths})" if paths else "(?!)")

    def _detection(self, script: str) -> Detection | None:
        if script not in self._detections:
            try:
                self._detections[script] = detect(os.path.join(self._root, script), self._sources)
            except (OSError, Unreadable):
                self._detections[script] = None
        return self._detections[script]

    def _told(
        self, script: str, run: Run, own: Sequence[Fact], code: Sequence[CorpusFact]
    ) -> Iterator[CorpusFact]:
        held = {fact.field for fact in own if fact.grade != "inferred"}
        if {"tokenizer", "seq_len"} <= held and not held.isdisjoint(PLACES):
            return
        if (detection := self._detection(script)) is None:
            return
        if not held.isdisjoint(PLACES):
            held |= set(PLACES if _agrees(detection.clues, own) else OF_THE_DATASET)
        clues = [c for c in detection.clues if c.field not in held and c.field != "split"]
        digest = self._proof(detection, code) if run.script else None
        is_whole = all(clue.is_stated for clue in detection.clues if clue.field in OF_THE_DATASET)
        is_identified = False
        for clue in clues:
            if clue.value is None or not _is_worth_quoting(clue, run):
                continue
            is_recorded = (
                digest and clue.is_stated and (is_whole or clue.field not in OF_THE_DATASET)
            )
            is_identified |= bool(is_recorded) and clue.field in PLACES
            evidence = clue.evidence.removeprefix(self._root + os.sep)
            field, kind = (
                ("other", "the selection") if clue.field == "selection" else (clue.field, None)
            )
            grade: Grade = "recorded" if is_recorded else "inferred"
            yield CorpusFact(field, clue.value, evidence, grade, clue.role, kind=kind)
        if is_identified and digest:
            # Other code may load the same name and keep another part of it.
            yield CorpusFact("other", f"{script} ({digest[:8]})", script, kind="the driver")

    def _proof(self, detection: Detection, code: Sequence[CorpusFact]) -> str | None:
        """One hash of the files that were consulted, if the run recorded each as it is now."""
        if not code:
            return None
        digests = [self._md5(path) for path in detection.files]
        if not {fact.value for fact in code}.issuperset(digests):
            return None
        return hashlib.sha256("".join(digests).encode()).hexdigest()

    def _md5(self, path: str) -> str:
        if path not in self._hashes:
            try:
                with open(path, "rb") as file:
                    self._hashes[path] = hashlib.md5(file.read(), usedforsecurity=False).hexdigest()
            except OSError:
                return ""
        return self._hashes[path]


def _stem(path: str) -> str:
    return fold_name(os.path.splitext(path.rpartition("/")[2])[0])


def _ends_alike(one: Sequence[str], other: Sequence[str]) -> bool:
    return all(a == b for a, b in zip(reversed(one), reversed(other), strict=False))


def _path_patterns(text: str) -> Iterator[tuple[re.Pattern[str], int]]:
    """Each result path in a script, and how many letters of the file's name it spells out."""
    for literal in dict.fromkeys(_RESULT_PATH.findall(text)):
        pieces = _BLANK.split(re.sub(r"^(?:\.{0,2}/)+", "", literal))
        stem = "".join(pieces).rpartition(".")[0]
        is_specific = sum(map(str.isalpha, stem)) >= _FEWEST_LETTERS
        if len(pieces) == 1 or (is_specific and len(pieces) <= _MOST_PIECES):
            pattern = re.compile(f"{_START}{'[^/]*'.join(map(re.escape, pieces))}$")
            yield pattern, sum(map(str.isalpha, stem.rpartition("/")[2]))


def _agrees(clues: Sequence[Clue], own: Sequence[Fact]) -> bool:
    """Whether the script loads the dataset that the run recorded."""
    named = [clue.value for clue in clues if clue.field == "source" and clue.value]
    sources = [fact.value for fact in own if fact.field == "source"]
    return bool(named and sources) and all(
        relate_names(a, b) == "same" for a in named for b in sources
    )


def _is_worth_quoting(clue: Clue, run: Run) -> bool:
    """A default counts only if the run's whole command line is known, and left it alone."""
    if clue.doubt == SEVERAL:
        return False
    if clue.flag is None:
        return True
    recorded = {key.rpartition(".")[2] for key in run.config}
    return run.argv is not None and clue.flag not in recorded | arguments(run.argv).keys()
