"""The tools whose files go by any name. The plain reader offers them what it has parsed."""

from __future__ import annotations

from functools import lru_cache

from hermes_nb.adapter import Format
from hermes_nb.model import Run, replace
from hermes_nb.trackers import (
    google_benchmark,
    hyperfine,
    inspect_ai,
    jmh,
    lighteval,
    lm_eval,
    mteb,
    pytest_benchmark,
    scikit_learn,
)

# The first that fits reads the file.
FORMATS: tuple[Format, ...] = (
    lighteval.FORMAT,
    lm_eval.FORMAT,
    inspect_ai.FORMAT,
    mteb.FORMAT,
    scikit_learn.FORMAT,
    google_benchmark.FORMAT,
    jmh.FORMAT,
    pytest_benchmark.FORMAT,
    hyperfine.FORMAT,
)


def read_recognised(content: object, path: str, name: str) -> list[Run]:
    """The runs of a document or a `Table` that a known tool wrote; none for any other."""
    if isinstance(content, dict) and {dict, list}.isdisjoint(map(type, content.values())):
        tool = _tool_of_keys(tuple(content))
    else:
        tool = _tool_of(content)
    if tool is None:
        return []
    return [replace(r, adapter=tool.name, final=tool.final) for r in tool.read(content, path, name)]


def _tool_of(content: object) -> Format | None:
    return next((tool for tool in FORMATS if tool.fits(content)), None)


@lru_cache(maxsize=1 << 8)
def _tool_of_keys(keys: tuple[object, ...]) -> Format | None:
    return _tool_of(dict.fromkeys(keys))
