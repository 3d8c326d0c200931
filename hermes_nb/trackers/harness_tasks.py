"""What the evaluation harnesses share: a task's scores, its samples and its set-up.

A harness's run has a condition for each task, and its model in the setting `model`.
`runs.evaluations` names the arms and families once it can see every file.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping

from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Config, CorpusFact, Metric, Samples, replace, setting_text

STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?")  # in the names of one run's files
# Settings that decide how fast a model is scored, or where, and not how well.
_MACHINERY = re.compile(
    r"(?:^|\.)(?:\w*batch_sizes?|device\w*|\w*cache\w*|bootstrap_iters|trust_remote_code|timeout"
    r"|low_cpu_mem_usage|parallelize|\w+_parallel_size|gpu_memory_utilization|max_connections"
    r"|max_retries|num_concurrent)$"
)


def model_settings(config: Config) -> Config:
    return {k: v for k, v in config.items() if v is not None and not _MACHINERY.search(k)}


def count(value: object) -> int | None:
    number = as_number(value)
    return int(number) if number and 0 < number < 1e15 else None


def as_samples(scores: Iterable[tuple[object, object]]) -> Samples | None:
    """From (id, score) pairs. None unless each score is a number, as those of a mean are."""
    pairs = [(str(key), float(v) if isinstance(v, bool) else as_number(v)) for key, v in scores]
    values = [value for _, value in pairs if value is not None]
    return (
        Samples([key for key, _ in pairs], values) if pairs and len(values) == len(pairs) else None
    )


def of_group(metric: Metric) -> Metric:
    """A score over several tasks has a name of its own, so that it counts as no further task."""
    return replace(metric, name=f"group.{metric.name}", is_headline=False)


def digest(text: object) -> str:
    """A short stand-in for a prompt. A printed function's address is no part of it."""
    return f"#{zlib.crc32(re.sub(r' at 0x[0-9a-f]+', '', str(text)).encode()):08x}"


def set_up(
    task: str,
    path: str,
    data: Mapping[str, object],
    prompt: Mapping[str, object] | None = None,
    other: Mapping[str, object] | None = None,
) -> Iterator[CorpusFact]:
    """How a task was run, for the corpus guard. `data` is keyed by the guard's own fields."""
    for field, value in data.items():
        if value is not None:
            yield CorpusFact(field, setting_text(value), path, role="eval", condition=task)
    for field, stated in (("prompt", prompt), ("other", other)):
        for kind, value in (stated or {}).items():
            if value is not None:
                yield CorpusFact(field, _told(value), path, condition=task, kind=kind)


def _told(value: object) -> str:
    """The guard takes `True` and `False` for blanks."""
    return ("on" if value else "off") if isinstance(value, bool) else setting_text(value)
