import shlex
from pathlib import PurePosixPath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_nb.errors import LedgerError
from hermes_nb.notebook.line import split_line

VARIABLES = {
    "folder": PurePosixPath("/my runs"),
    "names": {"a b": "first"},
    "both": ["x", "y z"],
    "lr": 0.001,
    "none": None,
    "empty": [],
    "array": np.array(["x", "y"]),
    "odd": "it's #1; {lr} $lr",
}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("  a \t b ", ["a", "b"]),
        ("""--metric="val loss" 'a b'""", ["--metric=val loss", "a b"]),
        (r"C:\Users\new\table", [r"C:\Users\new\table"]),
        ('"D:\\My runs\\" --workspace', ["D:\\My runs\\", "--workspace"]),
        (r"\\server\c$\runs", [r"\\server\c$\runs"]),
        (r"C:\$Recycle.Bin", [r"C:\$Recycle.Bin"]),
        ('''"O'Brien"''', ["O'Brien"]),
        ("a # don't {look}", ["a"]),
        ("run#3 '#4'", ["run#3", "#4"]),
        ("a;b 'c;'", ["a;b", "c;"]),
        ("$folder {folder} ${folder}/x", ["/my runs", "/my runs", "/my runs/x"]),
        ('{folder / "a b"} {names["a b"]}', ["/my runs/a b", "first"]),
        ("""'{names['a b']}' "{names["a b"]}" """, ["first", "first"]),
        ("lr=$lr lr={lr * 2:.0e}", ["lr=0.001", "lr=2e-03"]),
        ("""'$lr' "$lr" '{lr}' '${lr}'""", ["$lr", "0.001", "0.001", "$0.001"]),
        ("$folder.name $folder.csv", ["my runs", "/my runs.csv"]),
        ("$both {both}", ["x", "y z", "x", "y z"]),
        ("a --by $both b", ["a", "--by", "x", "--by", "y z", "b"]),
        ("$array --by {array}", ["x", "y", "--by", "x", "--by", "y"]),
        ("a --by $empty --metric $none --all", ["a", "--all"]),
        ("scan $none", ["scan", "None"]),
        ("$odd", ["it's #1; {lr} $lr"]),
        ("$unknown {unknown} ${unknown} $lr", ["$unknown", "{unknown}", "${unknown}", "0.001"]),
        ("a{ b} {{lr}} '{' '}'", ["a{ b}", "{lr}", "{", "}"]),
        ("''", [""]),
    ],
)
def test_words(line, words):
    typed = split_line(line)
    assert typed.values(VARIABLES) == words
    assert not typed.silenced


@pytest.mark.parametrize("line", ["a b;", "a b ;", "a 'b';  # quiet", "a b;;", "a b;# quiet"])
def test_a_last_semicolon_silences(line):
    typed = split_line(line)
    assert (typed.values({}), typed.silenced) == (["a", "b"], True)


def test_the_environment_serves_when_python_has_no_such_variable(monkeypatch):
    monkeypatch.setenv("SCRATCH", "/scratch")
    assert split_line("$SCRATCH/runs").values({}) == ["/scratch/runs"]
    assert split_line("$SCRATCH/runs").values({"SCRATCH": "mine"}) == ["mine/runs"]


@pytest.mark.parametrize("line", ['a "b c', "O'Brien", "--metric='val"])
def test_an_open_quote_is_refused(line):
    with pytest.raises(LedgerError, match="quote is not closed"):
        split_line(line).values({})


@given(st.lists(st.text("ab \\'\"$#;=<>*/", max_size=8), max_size=4))
def test_what_a_message_quotes_for_a_shell_is_read_back(words):
    assert split_line(shlex.join(words)).values({"a": "filled"}) == words
