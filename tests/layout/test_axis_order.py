"""The order of a family's axes follows from its runs, and is the same in every process."""

from hermes_nb.layout.grid import Grid
from hermes_nb.layout.members import members_of
from hermes_nb.model import Run


def test_columns_that_no_run_has_together_keep_the_order_of_the_runs():
    keys = [f"knob_{letter}" for letter in "abcdefghijklmnop"]
    runs = [Run(name=key, source_path="sweep.json", labels=((key, "on"),)) for key in keys]
    assert [axis.key for axis in Grid(members_of(runs)).names if axis.key] == keys
