"""The ledger's SQLite file."""

from hermes_nb.store.runs import Store

__all__ = ["Store"]
