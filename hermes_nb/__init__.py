"""Which arm won, on what metric, by how much, and can you believe it?"""

from importlib import import_module as _import_module
from importlib.metadata import version as _version
from typing import TYPE_CHECKING

from hermes_nb.errors import LedgerError, UndeclaredDirection
from hermes_nb.model import Metric, RunRecord
from hermes_nb.notebook import registering as _registering  # noqa: F401  (adds `df.ledger`)

if TYPE_CHECKING:
    from hermes_nb.ledger import Ledger
    from hermes_nb.notebook.magics import load_ipython_extension, unload_ipython_extension
    from hermes_nb.scan.plugins import register_adapter

__version__ = _version("hermes-nb")

__all__ = [
    "Ledger",
    "LedgerError",
    "Metric",
    "RunRecord",
    "UndeclaredDirection",
    "__version__",
    "load_ipython_extension",
    "register_adapter",
    "unload_ipython_extension",
]

# Imported on first use: a script needs no IPython, and `df.ledger` needs no readers.
_HOMES = {
    "Ledger": "ledger",
    "register_adapter": "scan.plugins",
    "load_ipython_extension": "notebook.magics",
    "unload_ipython_extension": "notebook.magics",
}


if not TYPE_CHECKING:  # a type checker would take any misspelt name for one of these

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
