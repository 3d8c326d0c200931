"""Numbers that a write-up or a notebook shows.

They may repeat runs that have files of their own, so they stay in families apart from those.
"""

from hermes_nb.adapter import Adapter
from hermes_nb.readers.reported import documents, workbooks
from hermes_nb.readers.reported.documents import NOTEBOOK, NOTHING_SHOWN, WRITEUP
from hermes_nb.readers.reported.stacking import stack_files

__all__ = ["NOTEBOOK", "NOTHING_SHOWN", "REPORTED", "WRITEUP", "stack_files"]

REPORTED = (
    Adapter(WRITEUP, 2, "the number as it is reported", documents.claim_texts, documents.read),
    Adapter(NOTEBOOK, 2, "the last value shown", documents.claim_notebooks, documents.read),
    Adapter("workbook", 2, "the number as it is reported", workbooks.claim, workbooks.read),
)
