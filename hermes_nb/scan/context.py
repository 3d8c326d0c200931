"""What a project's rows depend on, besides its files."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec

from hermes_nb import settings
from hermes_nb.limits import LIMITS
from hermes_nb.runs import assembling
from hermes_nb.scan.stamps import digest

_OPTIONAL_ENGINES = ("pyarrow", "openpyxl")


@cache
def package_version() -> str:
    return version("hermes-nb")


def code_digest() -> str:
    """Changes when any unit could be read differently."""
    engines = [find_spec(name) is not None for name in _OPTIONAL_ENGINES]
    return digest(package_version(), [limit.value for limit in LIMITS], engines)[:8]


def context_digest(folders: Sequence[str]) -> str:
    """Changes with the code, the limits, an adapter's version or a declaration."""
    adapters = [(adapter.name, adapter.version) for adapter in assembling.ADAPTERS]
    declared = [
        (file.path, file.text)
        for name in settings.VARIABLES
        for file in settings.ladder(name, folders)
    ]
    return digest(code_digest(), adapters, folders, declared)
