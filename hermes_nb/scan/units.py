"""Offering the tree to the adapters, and reading the units that they claim."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import groupby, repeat

from msgspec import Struct

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.errors import LedgerError
from hermes_nb.limits import METRICS, ROWS, current_limits, fixed_limits
from hermes_nb.model import ExactReading, Metric, Origin, Reading, Remark, Run, replace
from hermes_nb.runs import assembling
from hermes_nb.scan.packing import all_shown, pack, pack_and_keep, pack_if_harmless
from hermes_nb.text import is_lfs_pointer, read_if_small

_BATCHES_PER_WORKER = 8
_READ_TOGETHER = 64


class Claim(Struct, frozen=True, gc=False):
    id: str  # `adapter:key`, unique in the project
    adapter: Adapter
    unit: Unit


class Outcome(Struct, frozen=True, gc=False):
    packed: bytes
    settled: bool  # False when the same bytes might be read better next time
    reading: Reading | None = None  # what `packed` would unpack to, if that is at hand


def claim_units(
    root: str, folders: Mapping[str, list[str]], taken: set[str]
) -> tuple[list[Claim], list[Remark]]:
    """Each adapter's units, in turn. The `taken` files, a plug-in's, are offered to none."""
    claims: list[Claim] = []
    remarks: list[Remark] = []
    tree = _without(Tree(root, folders), taken)
    for adapter in assembling.ADAPTERS:
        try:
            units = list(adapter.claim(tree))
        except Exception as error:
            remarks.append(Remark("", failure(adapter.name, error)))
            continue
        keys = all_shown(root, [unit.key for unit in units])
        claims += map(Claim, [f"{adapter.name}:{key}" for key in keys], repeat(adapter), units)
        if adapter is not assembling.ADAPTERS[-1]:
            tree = _without(tree, {path for u in units for path in (*u.files, *u.covers)})
    return claims, remarks


def _without(tree: Tree, paths: set[str]) -> Tree:
    if not paths:
        return tree
    folders = dict(tree.folders)
    for folder in {path.rpartition("/")[0] for path in paths} & folders.keys():
        prefix = join(folder, "")
        folders[folder] = [name for name in folders[folder] if prefix + name not in paths]
    return Tree(tree.root, folders)


def failure(reader: str, error: Exception) -> str:
    """An exception as the reason of a problem row."""
    if isinstance(error, LedgerError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror}"
    return " ".join(f"the {reader} reader failed: {type(error).__name__}: {error}".split())[:500]


def read_in_full(claim: Claim, wanted: Container[str] = ()) -> Reading:
    """The unit's runs as the adapter gives them, within the limits."""
    reading = claim.adapter.read(claim.unit, wanted)
    if len(reading.runs) > 1:
        ROWS.check(len(reading.runs))
    if reading.runs:
        METRICS.check(max([len(run.metrics) for run in reading.runs]))
    return reading


def summarised(run: Run, unit_id: str, adapter: str, final: str) -> Run:
    """The run as it is stored: each curve and set of samples gives way to its origin."""
    metrics = [
        _with_origin(metric, unit_id, run.name)
        if metric.points or metric.curve or metric.samples or metric.basis in ("curve", "samples")
        else metric
        for metric in run.metrics
    ]
    return replace(
        run, metrics=tuple(metrics), adapter=run.adapter or adapter, final=run.final or final
    )


def _with_origin(metric: Metric, unit_id: str, run: str) -> Metric:
    origin = Origin(unit_id, run, metric.name, metric.condition)
    return replace(metric, origin=origin, curve=None, samples=None)


def _read_summary(claim: Claim) -> Reading | Outcome:
    """Whatever goes wrong becomes a remark on the unit."""
    adapter, unit = claim.adapter, claim.unit
    try:
        reading = read_in_full(claim)
        if isinstance(reading, ExactReading):
            runs = [replace(run, adapter=adapter.name, final=adapter.final) for run in reading.runs]
            return ExactReading(runs, [])
        runs = [summarised(run, claim.id, adapter.name, adapter.final) for run in reading.runs]
        has_problem = reading.remarks and any(remark.is_problem for remark in reading.remarks)
        pointers = _lfs_pointers(unit) if has_problem else []
        return Reading(runs, pointers or reading.remarks)
    except Exception as error:
        return _failed(claim, error)


def _packed(claim: Claim, read: Reading | Outcome) -> Outcome:
    if isinstance(read, Outcome):
        return read
    try:
        if isinstance(read, ExactReading) and (packed := pack_if_harmless(read)):
            return Outcome(packed, True, read)
        packed, kept = pack_and_keep(read, claim.unit.root)
        return Outcome(packed, True, kept)
    except Exception as error:
        return _failed(claim, error)


def _failed(claim: Claim, error: Exception) -> Outcome:
    unit = claim.unit
    remarks = _lfs_pointers(unit) or [Remark(unit.key, failure(claim.adapter.name, error))]
    return Outcome(pack(Reading((), remarks), unit.root), isinstance(error, LedgerError))


def _read_in_turn(claims: Sequence[Claim]) -> Iterator[Outcome]:
    """Small files go through each stage together, which the processor's caches reward."""
    for start in range(0, len(claims), _READ_TOGETHER):
        batch = list(map(_with_content, claims[start : start + _READ_TOGETHER]))
        for are_small, alike in groupby(batch, lambda claim: claim.unit.content is not None):
            for together in [list(alike)] if are_small else ([claim] for claim in alike):
                yield from list(map(_packed, together, list(map(_read_summary, together))))


def _with_content(claim: Claim) -> Claim:
    unit = claim.unit
    if not unit.key.endswith(claim.adapter.reads_whole):
        return claim
    content = read_if_small(f"{unit.root}/{unit.key}")
    return Claim(claim.id, claim.adapter, replace(unit, content=content))


def _lfs_pointers(unit: Unit) -> list[Remark]:
    found = []
    for path in unit.files:
        try:
            if is_lfs_pointer(unit.path(path)):
                found.append(Remark(path, "a Git LFS pointer; `git lfs pull` fetches the file"))
        except OSError:
            continue  # the reader's own error says so
    return found


def read_units(claims: Sequence[Claim], n_jobs: int) -> Iterator[Outcome]:
    """The outcomes in the order of the claims, from this process or from joblib's workers."""
    if n_jobs == 1 or len(claims) < 2:
        yield from _read_in_turn(claims)
        return
    import joblib

    limits = current_limits()
    size = max(1, len(claims) // (joblib.effective_n_jobs(n_jobs) * _BATCHES_PER_WORKER))
    batches = (claims[start : start + size] for start in range(0, len(claims), size))
    parallel = joblib.Parallel(n_jobs=n_jobs, batch_size=1, return_as="generator")
    for outcomes in parallel(joblib.delayed(_read_batch)(batch, limits) for batch in batches):
        yield from outcomes


def _read_batch(claims: Sequence[Claim], limits: Mapping[str, int]) -> list[Outcome]:
    # A worker has an environment of its own, and must apply the limits of the scan.
    with fixed_limits(limits):
        return [replace(outcome, reading=None) for outcome in _read_in_turn(claims)]
