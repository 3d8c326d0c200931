"""A line that is offered to paste gives back the names in it, in a magic and in a shell."""

import re
import shutil
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from IPython.core.inputtransformer2 import TransformerManager

from hermes_nb.commands.parsing import parse
from hermes_nb.commands.table import GROUPS
from hermes_nb.notebook.line import split_line
from hermes_nb.quoting import argument, command_line, printable

AWKWARD = ["a; b", "$L_{2}$ reg", "--no-norm", "{x}", "{{x}}", "it's $x", "-h", "--all", "a;", "a?"]
PARTS = [*"ax2 '\"{}$\\;#-=`!*?~()[],\n\t\x1b\x9b\u202eé模–", "{x}", "$x", "--", "$'", "\\x41"]
names = st.lists(st.sampled_from(PARTS), min_size=1, max_size=8).map("".join)


def in_a_magic(line):
    """The call that IPython and the magic make of a cell's line, where `x` is a variable."""
    calls = []
    shell = type("Shell", (), {"run_line_magic": lambda _, *call: calls.append(call)})()
    exec(TransformerManager().transform_cell(line), {"get_ipython": lambda: shell})
    ((group, rest),) = calls
    return parse(GROUPS[group], split_line(rest).values({"x": "FILLED"})).keywords


@settings(max_examples=300)
@given(names, names.filter("--".__ne__))  # argparse takes no bare `--` for a flag's value
@example("--", "-")
def test_a_magic_gets_the_names_back(family, arm):
    line = command_line("%runs compare", family, baseline=arm)
    assert in_a_magic(line) == {"family": [family], "baseline": arm}
    assert printable(line) == line


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_names_come_back_from_a_magic(name):
    line = command_line("%runs direction", name, "lower")
    assert in_a_magic(line) == {"metric": name, "direction": "lower"}
    assert in_a_magic(command_line("%runs compare", "f", metric=name))["metric"] == name


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
@settings(max_examples=20)
@given(st.lists(names, min_size=10, max_size=30))
@example(AWKWARD)
def test_a_shell_gets_the_names_back(words):
    script = "printf '%s\\0' " + " ".join(map(argument, words))
    printed = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    assert printed.decode().split("\0")[:-1] == words


@pytest.mark.parametrize("metric", ["a; zest_score", "$Z_{2}$ zest_score", "--zest_score"])
def test_the_line_in_a_refusal_settles_it(write, run, refusal, metric):
    write({"r/x_a.json": {metric: 1.5, "loss": 0.1}, "r/x_b.json": {metric: 2.5, "loss": 0.2}})
    family = run("%runs scan project\n%runs families")["family"][0]
    compare = command_line("%runs compare", family, metric=metric)
    run(re.search("`(.*)`", refusal(compare))[1])
    assert run(compare)["value"].tolist() == [1.5, 2.5]


def test_a_project_is_quoted_in_the_advice_to_choose_one(write, run, refusal):
    for project in ("a; {1}", "b c"):
        write({"r/x_a.json": {"loss": 1.5}, "r/x_b.json": {"loss": 2.5}}, project)
        family = run(f"{command_line('%runs scan', project)}\n%runs families")["family"][0]
    advice = refusal(f"%runs compare {family}").partition("Add ")[2]
    assert all("a; {1}" in path for path in run(f"%runs compare {family} {advice}")["source_path"])


def test_a_dashed_name_follows_its_flag_as_typed():
    assert in_a_magic("%runs compare f --exclude --no-norm")["exclude"] == ["--no-norm"]
