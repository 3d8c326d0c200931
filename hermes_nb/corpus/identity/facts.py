"""What is known about one run's data, fact by fact."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from hermes_nb.corpus.identity.names import Relation, is_path, is_vague, is_vague_path, relate_names
from hermes_nb.model import Overlap

Grade: TypeAlias = Literal["declared", "measured", "recorded", "inferred"]

GRADES: tuple[Grade, ...] = ("declared", "measured", "recorded", "inferred")  # highest first
PLACES = ("source", "path")
# The fields in the order in which they are told, each with its name in a sentence. "other" is a
# setting that may describe the data, though nothing says how.
FIELDS = {
    "source": "dataset",
    "path": "data path",
    "config": "config",
    "version": "version",
    "split": "split",
    "split_seed": "split seed",
    "limit": "sample limit",
    "shots": "few-shot count",
    "prompt": "prompt",
    "tokenizer": "tokenizer",
    "seq_len": "sequence length",
    "vocab_size": "vocabulary size",
    "task_hash": "task hash",
    "fingerprint": "fingerprint",
    "size": "size",
    "other": "setting",
}
ROLES = {"train": "training", "val": "validation", "test": "test", "eval": "evaluation"}
# Equal fingerprints of these kinds prove equal bytes. MLflow's digest reads only a sample.
CONTENT_HASHES = ("sha256", "dvc_md5", "sacred_md5", "wandb_digest")


class Slot(NamedTuple):
    """Facts are compared only with facts of the same slot."""

    field: str
    role: str | None = None
    kind: str = ""  # of a fingerprint, or the name of a part of the prompt or an "other" setting


class Fact(Struct, frozen=True):
    field: str
    value: str
    grade: Grade = "recorded"
    evidence: str = ""
    role: str | None = None
    kind: str = ""
    key: str = ""  # the setting that held it
    content: str | None = None  # a hash of what a name or a path leads to
    place: str | None = None  # where that was measured
    is_packed: bool = False  # a hash of Parquet or gzip, where equal content can give other bytes
    lacks_member: bool = False  # it names a collection, and the run does not say which part

    @property
    def slot(self) -> Slot:
        return Slot(self.field, self.role, self.kind)

    @property
    def identifies(self) -> bool:
        """Whether two runs that share this fact saw the same dataset."""
        if self.field == "fingerprint":
            return self.kind != "mlflow_digest"
        if self.field not in PLACES:
            return False
        is_common = is_vague_path if self.field == "path" else is_vague
        return self.grade == "declared" or not (self.lacks_member or is_common(self.value))


class Identity(Struct, frozen=True):
    """One run's data. Nothing in it comes from another run."""

    name: str | None = None
    facts: tuple[Fact, ...] = ()  # what the guard compares
    hints: tuple[Fact, ...] = ()  # only inferred
    echoes: tuple[Fact, ...] = ()  # other sources' values for the same fields
    conflicts: tuple[str, ...] = ()
    entry: str | None = None  # the manifest entry that speaks for it, as `file:line`
    is_text: bool | None = None
    measured: tuple[str, ...] = ()  # the paths of the measurements that it refers to
    overlaps: tuple[Overlap, ...] = ()
    outdated: str | None = None  # measured data that is newer than the run
    newer: tuple[tuple[str, bool], ...] = ()  # each path on disk, and whether it is newer


def relate(one: Fact, other: Fact) -> Relation:
    """How two facts of one slot stand to each other."""
    if "..." in one.value and one.value.endswith(" items]"):
        return "unsure"  # a long list, of which only the start was kept
    if one.value == other.value:
        return "same"
    # Two names for one folder may each pick another part of it.
    if one.content and one.content == other.content and one.place != other.place:
        return "same"
    if one.field in ("source", "tokenizer", "config"):
        return relate_names(one.value, other.value)
    if one.field in ("path", "other", "vocab_size") or one.is_packed or other.is_packed:
        return "unsure"
    if one.field == "version" and _abbreviates(one.value, other.value):
        return "unsure"
    return "same" if one.value.casefold() == other.value.casefold() else "differ"


def _abbreviates(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return len(short) >= 7 and long.startswith(short)


def label(slot: Slot) -> str:
    """A slot's name in a sentence."""
    if slot.field in ("other", "prompt"):
        return slot.kind
    name = "content hash" if slot.kind in CONTENT_HASHES else FIELDS[slot.field]
    name = "MLflow digest" if slot.kind == "mlflow_digest" else name
    return f"{ROLES.get(slot.role, slot.role)} {name}" if slot.role else name


def place_field(value: str) -> str:
    """Whether a value that says where data comes from is a name or a path."""
    return "path" if is_path(value) else "source"
