"""Claims in a write-up, held against the runs. The file is never edited."""

from hermes_nb.claims.judging import Claim, check

__all__ = ["Claim", "check"]
