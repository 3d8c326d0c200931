import io
import math
import subprocess
import sys

import matplotlib
import pytest
from matplotlib import pyplot
from matplotlib.axes import Axes

from hermes_nb import LedgerError
from hermes_nb.model import Curve, Metric, Run
from hermes_nb.views import frames
from hermes_nb.views.plots import fonts


@pytest.fixture(autouse=True)
def no_windows():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def caption(ax):
    return " ".join(" ".join(text.get_text() for text in ax.texts).split())


def curves(**arms):
    runs = [
        Run(
            name=f"{arm}{seed}",
            source_path="r",
            arm=arm,
            metrics=(Metric("loss", values[-1], curve=Curve(range(len(values)), values)),),
        )
        for arm, each in arms.items()
        for seed, values in enumerate(each)
    ]
    return frames.curves_frame(runs, "loss")


def test_arms_show_seeds_intervals_direction_and_verdict(clear):
    ax = clear.ledger.plot()
    assert isinstance(ax, Axes) and ax.yaxis_inverted()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["wide", "base", "thin"]
    assert ax.collections[0].get_offsets()[:, 0].tolist() == [91.2, 91.5, 91.9]
    assert list(ax.lines[0].get_xdata()) == pytest.approx([90.661, 92.406], abs=1e-3)
    assert ax.get_xlabel() == "accuracy (higher is better)"
    assert clear.ledger.verdict.text in caption(ax)


def test_each_plot_draws_on_the_axes_it_is_given(clear):
    figure, axes = pyplot.subplots(3)
    assert clear.ledger.plot(ax=axes[0]) is axes[0]
    assert clear.ledger.plot("d", ax=axes[1]) is axes[1]
    assert curves(a=[[2, 1]]).ledger.plot(ax=axes[2]) is axes[2]
    assert pyplot.get_fignums() == [figure.number]


def test_each_condition_has_its_own_panel(two_tasks):
    panels = two_tasks.ledger.plot().figure.axes
    assert [ax.get_title("left") for ax in panels] == ["study on easy", "study on hard"]
    assert "Too close" in caption(two_tasks.ledger.plot(condition="hard"))
    with pytest.raises(LedgerError, match="easy, hard"):
        two_tasks.ledger.plot(ax=panels[0])


def test_a_sweep_has_a_line_for_each_value_of_the_other_setting(ranked):
    config = {f"{o}{lr}": {"lr": lr, "opt": o} for o in ("sgd", "adam") for lr in (1e-4, 1e-2, 1)}
    ax = ranked({arm: [n] for n, arm in enumerate(config)}, config=config).ledger.plot("lr")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["opt=adam", "opt=sgd"]
    assert ax.lines[0].get_xydata().tolist() == [[1e-4, 3], [1e-2, 4], [1, 5]]
    assert ax.get_xscale() == "log"


def test_a_sweep_names_the_arms_that_it_cannot_draw(ranked):
    ax = ranked({"lr=0.1": [1], "lr=0.2": [2], "lr=9": [math.nan]}).ledger.plot("lr")
    assert "Not drawn: lr=9 (NaN)" in caption(ax)


def test_an_unknown_setting_lists_those_that_differ(clear):
    with pytest.raises(LedgerError, match="Known: d"):
        clear.ledger.plot("lr")


def test_curves_show_the_mean_only_where_every_run_has_a_value():
    ax = curves(a=[[4, 2, 1], [2, 1]]).ledger.plot()
    assert ax.lines[0].get_ydata().tolist() == pytest.approx([3, 1.5, math.nan], nan_ok=True)
    assert len(ax.collections) == 1 and ax.get_ylabel() == "loss (lower is better)"


def test_curves_from_the_ledger_carry_the_verdict_until_they_are_edited(research):
    points = research.curves("activation", "val_loss")
    assert "Clear winner: relu" in caption(points.ledger.plot())
    assert "winner" not in caption(points[points["arm"] != "relu"].ledger.plot())


def test_names_are_not_read_as_mathematics(ranked):
    name = r"_$\nonsense{$"
    config = {name: {name: name}, "b": {name: "x"}}
    frame = ranked({name: [1], "b": [2]}, name, config, name, direction="lower")
    drawn = curves(**{name: [[1, 2]]}).ledger.plot()
    for ax in (frame.ledger.plot(), frame.ledger.plot(name), drawn):
        ax.figure.savefig(io.BytesIO())
    assert "nonsense" in drawn.get_legend().get_texts()[0].get_text()


def test_without_matplotlib_it_says_what_to_install():
    script = (
        "import sys; sys.modules['matplotlib'] = None; import hermes_nb, pandas;"
        "pandas.DataFrame({'arm': ['a', 'b'], 'loss': [0.1, 0.2]}).ledger.plot()"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "hermes-nb[plot]" in finished.stderr.splitlines()[-1]


def test_equal_scores_are_each_a_dot_of_their_own(ranked):
    dots = ranked({"a": [2, 2, 2], "b": [1, 1, 1.5]}).ledger.plot().collections[0].get_offsets()
    assert len(set(map(tuple, dots))) == 3


def test_a_wide_range_gets_a_log_scale_only_where_lower_is_better(ranked):
    arms = {"a": [0.001], "b": [0.9]}
    scales = [ranked(arms, metric).ledger.plot().get_xscale() for metric in ("loss", "accuracy")]
    assert scales == ["log", "linear"]


@pytest.mark.parametrize("diverged", [[3, 1e30, math.inf], [3, 1e9, 1e30]])
def test_a_run_that_diverged_does_not_flatten_the_other_curves(diverged):
    ax = curves(a=[[3, 2, 1]], b=[diverged]).ledger.plot()
    assert ax.get_ylim() == pytest.approx((0.9, 3.1)) and "diverged" in caption(ax)


def test_on_screen_a_plot_suits_any_theme_and_a_saved_one_is_black_on_white(clear):
    figure = clear.ledger.plot().figure
    pixels = pyplot.imread(io.BytesIO(figure.png()))
    inked = pixels[pixels[..., 3] == 1][:, :3]
    assert pixels[0, 0, 3] == 0 and inked.max(axis=1).min() > 0.4 and inked.min(axis=1).max() < 0.75
    figure.savefig(saved := io.BytesIO())
    pixels = pyplot.imread(io.BytesIO(saved.getvalue()))
    assert pixels[0, 0].tolist() == [1, 1, 1, 1] and pixels[..., :3].max(axis=2).min() == 0


def test_a_style_with_a_background_is_shown_as_it_is(clear):
    with pyplot.style.context("dark_background"):
        pixels = pyplot.imread(io.BytesIO(clear.ledger.plot().figure.png()))
    assert pixels[0, 0].tolist() == [0, 0, 0, 1]


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("has_fonts", [True, False])
def test_no_name_is_drawn_as_boxes(ranked, monkeypatch, has_fonts):
    if not has_fonts:
        monkeypatch.setattr(fonts, "_family_with", lambda _: None)
    config = {"模型": {"方法": "甲"}, "기준": {"方法": "乙"}}
    frame = ranked({"模型": [2, 3], "기준": [1, 2]}, config=config, title="实验")
    arms = frame.ledger.plot()
    for ax in (arms, frame.ledger.plot("方法"), curves(模型=[[2, 1]]).ledger.plot()):
        ax.figure.png()
    expected = "模型" if fonts._family_with("模") else "[U+6A21][U+578B]"
    assert arms.get_yticklabels()[0].get_text() == expected
