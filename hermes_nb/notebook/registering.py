"""Adding `df.ledger` to pandas, now or whenever it is imported: `--help` has no use for it."""

from __future__ import annotations

from typing import Any

from wrapt import register_post_import_hook


def _accessor(frame: Any) -> object:
    """On a comparison, `df.ledger` describes it. On a frame of runs, it ranks them first."""
    # Not at the top: pandas may be imported by one of the modules that the accessor needs.
    from hermes_nb.notebook.accessor import LedgerAccessor

    return LedgerAccessor(frame)


def _register(pandas: Any) -> None:
    pandas.api.extensions.register_dataframe_accessor("ledger")(_accessor)


register_post_import_hook(_register, "pandas")
