"""What is imported before any work is asked for."""

import subprocess
import sys

import pytest

from hermes_nb import cli
from hermes_nb.views import export


def printed(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return done.stdout.splitlines()[-1]


def test_help_and_mistakes_need_no_pandas():
    lines = [["--help"], ["runs", "compare", "--help"], ["--version"], ["runs", "compaer"]]
    code = (
        f"import sys; from hermes_nb.cli import main; codes = list(map(main, {lines})); "
        "print(codes, sorted({'pandas', 'numpy'} & set(sys.modules)))"
    )
    assert printed(code) == "[0, 0, 0, 2] []"


@pytest.mark.parametrize(
    "imports", ["pandas, hermes_nb", "hermes_nb, pandas", "hermes_nb.views.frames, pandas"]
)
def test_the_accessor_is_there_in_any_order_of_imports(imports):
    frame = "pandas.DataFrame({'model': ['a', 'b'], 'accuracy': [0.61, 0.72]})"
    assert printed(f"import {imports}; print({frame}.ledger.compare()['arm'].iloc[0])") == "b"


def test_the_program_offers_every_format():
    assert cli.FORMATS == export.FORMATS
