import shlex
from itertools import product
from unittest.mock import Mock

import pytest
from ipywidgets import HTML, Dropdown

from hermes_nb import Ledger, LedgerError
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


def pair(metric="val_loss", **fields):
    return {f"r/x_{arm}.json": {metric: v, **fields} for arm, v in [("a", 0.1), ("b", 0.2)]}


def boxes(widget):
    """The text of each box on show."""
    shown = [p for p in parts(widget) if isinstance(p, Dropdown) and p.layout.display != "none"]
    return {box.description: box.label for box in shown}


def test_it_opens_on_the_project_just_scanned_and_never_on_an_empty_one(ledger, write):
    for name, files in [("aaa", {"notes.md": "-"}), ("bbb", pair()), ("ccc", pair())]:
        ledger.scan(write(files, name))
    assert (
        boxes(ledger.explore())["project"] == boxes(ledger.scoped().explore())["project"] == "ccc"
    )
    assert boxes(Ledger(ledger.path).explore())["project"] == "bbb"


def test_it_follows_later_scans_and_keeps_what_was_chosen(ledger, write):
    widget = ledger.scoped().explore()
    assert boxes(widget) == {}
    ledger.scan(write(pair(acc=0.5), "one"))
    widget.choose(metric="val_loss", baseline="b", plot="none")
    ledger.scan(write({"r/x_c.json": {"val_loss": 0.05, "acc": 0.5}}, "one"))
    assert widget.frame["arm"][0] == "c" and "--metric val_loss --baseline b" in widget.command
    ledger.scan(write(pair(), "two"))
    assert boxes(widget)["project"] == "two" and len(widget.frame) == 2
    ledger.forget("two")
    assert boxes(widget)["project"] == "one" and all(boxes(widget).values())


def test_a_condition_offers_only_its_own_metrics(scan):
    rows = [
        "model,dataset,accuracy,rmse",
        "a,iris,0.9,",
        "b,iris,0.8,",
        "a,boston,,3",
        "b,boston,,2",
    ]
    widget = scan({"results.csv": "\n".join(rows)}).explore()
    for condition, metric in [("iris", "accuracy"), ("boston", "rmse")]:
        widget.choose(condition=condition, plot="none")
        assert part(widget, description="metric").offered == [metric] and len(widget.frame) == 2


def test_a_metric_that_must_be_chosen_is_asked_for_in_its_box(scan):
    widget = scan(pair("runtime")).explore()
    assert widget.frame is None and boxes(widget)["metric"] == "choose one"
    widget.choose(metric="runtime")
    assert widget.frame["arm"][0] == "a" and None not in part(widget, description="metric").offered


def test_advice_can_be_followed_in_the_box_of_flags(research):
    def call(line):
        return parse(GROUPS["runs"], shlex.split(line)).run(research)

    widget = call("explore")
    widget.choose(project="digits", family="init", plot="curves")
    box = part(widget, description="flags")
    box.value = "--at 5 --exclude he --metric val_accuracy"
    assert "he" not in set(widget.frame["arm"]) and boxes(widget)["metric"] == "val_accuracy"
    assert repr(call(widget.command.removeprefix("%runs"))) == repr(widget.frame)
    widget.choose(metric="val_loss")
    assert box.value == "--at 5 --exclude he" and "val_loss" in repr(widget.frame).split("\n")[0]
    for wrong, told in [("--metrc x", "Did you mean --metric"), ("--by 'a", "not closed")]:
        box.value = wrong
        assert widget.frame is None and told in visible(widget) and "init" in widget.command


def is_reproduced(explorer, ledger):
    again = parse(GROUPS["runs"], shlex.split(explorer.command)[1:]).run(ledger)
    return again.equals(explorer.frame)


@pytest.fixture
def sweep(ledger, write):
    """Two models at two rates and two depths on three tasks, the last scored by an error."""
    lines = ["model,dataset,lr,depth,seed,val_accuracy,test_accuracy,val_rmse,test_rmse"]
    grid = product(
        enumerate(("cnn", "mlp")), ("cars", "pets", "rent"), (0.1, 0.01), (2, 4), range(3)
    )
    for (place, model), task, lr, depth, seed in grid:
        score = 0.8 - place / 10 + lr / 5 + depth / 500 + seed / 1000
        scores = f",,{1 - score},{1.01 - score}" if task == "rent" else f"{score},{score - 0.01},,"
        lines.append(f"{model},{task},{lr},{depth},{seed},{scores}")
    return write({"results.csv": "\n".join(lines)})


def test_it_offers_an_overall_score_and_tuning(ledger, sweep):
    ledger.scan(sweep)
    explorer = ledger.explore()
    explorer.choose(plot="none", baseline=explorer.frame["arm"][0])
    assert part(explorer, description="tune").offered == [None, "lr", "depth", "lr + depth"]
    explorer.choose(overall="rank", tune="lr + depth")
    table = explorer.frame
    assert table[["arm", "conditions", "trials"]].values.tolist() == [["cnn", 3, 4], ["mlp", 3, 4]]
    assert is_reproduced(explorer, ledger)
    explorer.choose(plot="ranks")
    assert part(explorer, format="png").layout.display is None
    explorer.choose(overall="mean")
    assert "not on one scale" in visible(explorer)
    explorer.choose(condition="pets", plot="none")
    assert list(explorer.frame["config.lr"]) == [0.1, 0.1] and "--overall" not in explorer.command


def test_a_familys_own_overall_score_and_tuning_can_be_taken_away(ledger, sweep):
    (sweep / "families.toml").write_text('[family.results]\noverall = "rank"\ntune = ["lr"]')
    ledger.scan(sweep)
    explorer = ledger.explore()
    assert [part(explorer, description=name).value for name in ("overall", "tune")] == [
        "rank",
        "lr",
    ]
    explorer.choose(plot="none", overall=None, tune=None)
    assert explorer.frame["arm"].nunique() == 8 and "wins" not in explorer.frame
    assert is_reproduced(explorer, ledger)


def test_neither_is_offered_with_one_condition_and_no_sweep(explorer):
    for name in ("overall", "tune"):
        assert part(explorer, description=name).layout.display == "none"


def test_it_opens_on_the_family_that_matters_most(scan):
    tables = {"a_debug.csv": "model,f1\na,0.31\nb,0.42", "width.csv": "model,acc\nc,0.51\nd,0.62"}
    ledger = scan(tables)
    assert boxes(ledger.explore())["family"] == ledger.families()["family"][0] == "width"
