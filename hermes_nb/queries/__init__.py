"""Answers from the ledger: names are looked up, rows brought up to date, and frames asked for."""
