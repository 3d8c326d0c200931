"""The SQLite ledger."""
