"""One ranking across conditions, made from each condition's own rows and verdict."""
