"""Corpus identity, measuring and detection."""
