"""Data on disk: its files, counts and fingerprints, and the overlap between its splits."""
