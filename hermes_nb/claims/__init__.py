"""Claims in a write-up, held against the runs. The file is never edited."""

from hermes_nb.claims.comments import FORM
from hermes_nb.claims.judging import Claim, Records, check, targets_in
from hermes_nb.claims.lookup import Ambiguous
from hermes_nb.claims.tables import check_tables

__all__ = ["FORM", "Ambiguous", "Claim", "Records", "check", "check_tables", "targets_in"]
