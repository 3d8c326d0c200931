"""`ledger.compare?` is where notebook users look, so its examples run and nothing is left out."""

import doctest
import inspect
import re
import shutil

import pandas as pd

import hermes_nb
from hermes_nb.corpus_ledger import CorpusLedger
from hermes_nb.notebook.accessor import LedgerAccessor


def members(owner):
    """The class, then its public methods and whatever else has an example."""
    yield owner
    for name, member in list(vars(owner).items()):
        if not name.startswith("_") and (callable(member) or ">>>" in (member.__doc__ or "")):
            yield member


def section(text, heading):
    found = re.search(rf"(?ms)^{heading}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", text)
    return found[1] if found else ""


def test_every_parameter_is_described():
    for owner in (hermes_nb.Ledger, CorpusLedger, LedgerAccessor):
        for method in filter(inspect.isfunction, members(owner)):
            lines = section(inspect.getdoc(method), "Parameters").splitlines()
            named = [line for line in lines if not line.startswith(" ")]
            described = re.findall(r"\w+", " ".join(named))
            taken = list(inspect.signature(method).parameters)[1:]
            assert sorted(described) == sorted(taken), method.__qualname__


def test_every_example_runs_and_every_column_is_described(fixtures, tmp_path, monkeypatch):
    for folder in ("research", "sweep"):
        shutil.copytree(fixtures / folder, tmp_path / "fixtures" / folder)
    (tmp_path / "notes.md").write_text("|activation|test accuracy|\n|-|-|\n|relu|0.976|\n")
    monkeypatch.chdir(tmp_path)
    names = {"hermes_nb": hermes_nb, "pd": pd}
    undescribed = {}
    for owner in (hermes_nb.Ledger, CorpusLedger, LedgerAccessor):
        for member in members(owner):
            text = inspect.getdoc(member)
            examples = doctest.DocTestParser().get_examples(text)
            assert examples, member
            for example in examples:
                is_assignment = re.match(r"\w+ = ", example.source)
                result = (exec if is_assignment else eval)(example.source, names)
                returns = section(text, "Returns")
                # The columns of a table are named after conditions.
                if isinstance(result, pd.DataFrame) and returns and "NAME sd" not in returns:
                    fixed = [name for name in result if "." not in name]
                    if missing := [name for name in fixed if f"`{name}`" not in returns]:
                        undescribed[example.source] = missing
    assert not undescribed
