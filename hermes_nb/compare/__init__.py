"""Rankings, verdicts and caveats: pure, with no files or SQL."""

from hermes_nb.compare.engine import compare

__all__ = ["compare"]
