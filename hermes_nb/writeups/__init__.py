"""Which recorded number each cell of a write-up's table stands for.

`derived` lists what could be written of the runs, `support` finds the cells that agree with one of
those, and `matching` works out from them what the other cells should be.
"""

from hermes_nb.writeups.cells import Number, numbers_in
from hermes_nb.writeups.derived import Derived, Pool
from hermes_nb.writeups.matching import match_table
from hermes_nb.writeups.support import Match

__all__ = ["Derived", "Match", "Number", "Pool", "match_table", "numbers_in"]
