"""The ledger's SQLite file."""

from hermes_nb.store.reading import Store

__all__ = ["Store"]
