"""Claims in a write-up, held against the runs. The file is never edited."""

from hermes_nb.claims.judging import Claim, Records, check
from hermes_nb.claims.reading import FORM

__all__ = ["FORM", "Claim", "Records", "check"]
