import shlex
from unittest.mock import Mock

import pytest
from ipywidgets import HTML

from hermes_nb import LedgerError
from hermes_nb.commands.parsing import parse
from hermes_nb.commands.table import GROUPS


@pytest.fixture
def explorer(research):
    widget = research.explore()
    widget.choose(project="digits", family="init", plot="none")
    return widget


def visible(widget):
    """The HTML of all that is on show, with the captions of the buttons."""
    if widget.layout.display == "none":
        return ""
    own = widget.value if isinstance(widget, HTML) else getattr(widget, "description", "")
    return own + "".join(map(visible, getattr(widget, "children", ())))


def parts(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from parts(child)


def part(widget, **traits):
    return next(p for p in parts(widget) if traits.items() <= p.trait_values().items())


def test_the_ranking_follows_the_metric(explorer):
    explorer.choose(metric="val_loss")
    assert explorer.frame["arm"][0] == "xavier" and "xavier leads" in visible(explorer)
    explorer.choose(metric="val_accuracy")
    assert explorer.frame["arm"][0] == "he" and "he leads" in visible(explorer)


@pytest.mark.parametrize(
    "choices",
    [
        {"family": "lr_sweep", "metric": "val_loss", "at": "best", "baseline": "lr=0.1"},
        {"project": "messy", "family": "out", "condition": "wine"},
    ],
)
def test_its_command_reproduces_the_view(explorer, research, choices):
    explorer.choose(**choices)
    again = parse(GROUPS["runs"], shlex.split(explorer.command)[1:]).run(research)
    assert again.equals(explorer.frame) and repr(again) == repr(explorer.frame)


def test_one_change_costs_one_comparison(explorer, research, monkeypatch):
    spy = Mock(wraps=research.compare)
    monkeypatch.setattr(research, "compare", spy)
    explorer.choose(family="lr_sweep", plot="none", arm="lr=0.1")
    assert [call.args for call in spy.call_args_list] == [("lr_sweep",)]


def test_an_open_arm_shows_seeds_settings_hypothesis_and_files(explorer, research):
    explorer.choose(arm="he")
    page = visible(explorer)
    assert all(f"results/init_he_seed{seed}.json" in page for seed in range(3))
    assert "weight_decay" in page and "Hypothesis" in page


def test_an_undeclared_direction_offers_two_buttons(ledger, write):
    ledger.scan(write({"r/x_a.json": {"zest_score": 1.5}, "r/x_b.json": {"zest_score": 2.5}}))
    widget = ledger.explore()
    assert widget.frame is None and "Lower is betterHigher is better" in visible(widget)
    part(widget, description="Higher is better").click()
    assert widget.frame["value"].tolist() == [2.5, 1.5] and "--direction higher" in widget.command
    part(widget, description="Lower is better").click()
    assert widget.frame["value"].tolist() == [1.5, 2.5]


def test_each_plot_is_drawn_or_says_why_not(explorer):
    pictures = set()
    for plot in ("arms", "curves", "against lr"):
        explorer.choose(family="lr_sweep", plot=plot)
        pictures.add(bytes(part(explorer, format="png").value))
    assert len(pictures) == 3 and all(each.startswith(b"\x89PNG") for each in pictures)
    explorer.choose(family="hidden", plot="curves")
    assert "no curves" in visible(explorer)


def test_every_family_can_be_opened(explorer, research):
    for project in research.names("project"):
        for family in research.names("family", project):
            explorer.choose(project=project, family=family, plot="none")
            assert explorer.frame is not None or "Lower is better" in visible(explorer), family


def test_a_saved_notebook_gets_a_static_table(explorer):
    forms = explorer._repr_mimebundle_()
    assert "<table" in forms["text/html"] and explorer.command in forms["text/plain"]


def test_an_empty_ledger_says_what_to_type(ledger):
    assert "%runs scan" in visible(ledger.explore())


def test_a_wrong_choice_names_the_nearest(explorer):
    with pytest.raises(LedgerError, match="val_loss"):
        explorer.choose(metric="val_los")


def test_a_declared_baseline_shows_in_its_control(scan):
    files = {f"r/{arm}.json": {"val_loss": v} for arm, v in [("a", 1.5), ("b", 2.5)]}
    widget = scan(files | {"families.toml": '[family.r]\nbaseline = "b"'}).explore()
    assert part(widget, description="baseline").value == "b" and "--baseline b" in widget.command
