import math
import pickle

import pandas as pd
import pytest

from hermes_nb.model import Curve, Metric, Run, replace
from hermes_nb.views import frames
from hermes_nb.views.export import FORMATS, render

RUN_COLUMNS = (
    "project name family arm seed status started headline_metric headline_value corpus adapter "
    "source_path"
)
METRIC_COLUMNS = (
    "project name family arm seed status condition metric split value step min max points n "
    "stderr source_path"
)
COMPARE_COLUMNS = (
    "condition rank arm value sd seeds gap gap_low gap_high step corpus flags runs source_path"
)


def runs_frame(runs):
    return frames.runs_frame(runs, [next(iter(r.metrics), None) for r in runs], [None] * len(runs))


def configured(*values):
    return [Run(name=f"r{n}", source_path="r", config={"x": v}) for n, v in enumerate(values)]


@pytest.fixture
def every_frame(make_runs, clear, two_tasks):
    config = {"a": {"x": 1, "on": True}, "b": {"x": "auto", "big": 2**70}}
    runs = make_runs({"a": [1, math.nan], "b": [3, math.inf]}, config=config)
    curve = Metric("loss", 1.0, curve=Curve([1, 2], [2.0, 1.0]))
    return [
        runs_frame(runs),
        frames.metrics_frame(runs),
        frames.detail_frame(runs[-1]),
        frames.curves_frame([replace(run, metrics=(curve,)) for run in runs], "loss"),
        frames.table([{"a": 1, "b": None}, {"a": "x", "b": ("p", "q")}], ["a", "b"], title="T"),
        runs_frame([]),
        frames.metrics_frame([]),
        frames.curves_frame([], None),
        frames.claims_frame([]),
        clear,
        two_tasks,
        clear.ledger.diff(),
        clear.ledger.caveats(),
    ]


def test_empty_frames_have_their_columns():
    assert list(runs_frame([])) == RUN_COLUMNS.split()
    assert list(frames.metrics_frame([])) == METRIC_COLUMNS.split()
    assert " ".join(frames.claims_frame([])) == "location run metric claimed recorded result note"
    assert list(frames.table([], ["a", "b"])) == list(frames.table({}, ["a", "b"])) == ["a", "b"]
    assert "%runs scan" in repr(runs_frame([]))


def test_a_comparison_has_its_columns_and_unrounded_values(clear):
    assert isinstance(clear, pd.DataFrame)
    assert list(clear) == [*COMPARE_COLUMNS.split(), "config.d"]
    assert clear["value"][0] == pytest.approx((91.2 + 91.5 + 91.9) / 3, abs=1e-12)
    assert clear["runs"][0] == ("wide_s0", "wide_s1", "wide_s2")
    assert clear["source_path"][0] == "/somewhere/project/results/wide_s0.json"


def test_every_frame_survives_pickle_with_its_view(every_frame):
    for frame in every_frame:
        loaded = pickle.loads(pickle.dumps(frame))
        pd.testing.assert_frame_equal(loaded, frame)
        assert (repr(loaded), loaded._repr_html_()) == (repr(frame), frame._repr_html_())


def test_every_frame_survives_parquet(every_frame, tmp_path):
    for frame in every_frame:
        frame.to_parquet(tmp_path / "frame.parquet")
        loaded = pd.read_parquet(tmp_path / "frame.parquet")
        assert list(loaded) == list(frame)
        pd.testing.assert_frame_equal(loaded.isna(), frame.isna())


@pytest.mark.parametrize("format", FORMATS)
def test_every_frame_renders_in_every_format(every_frame, format):
    for frame in every_frame:
        assert render(frame, format) == render(frame, format) != ""


def test_a_filtered_frame_pickles_without_this_package(clear):
    assert b"hermes_nb" not in pickle.dumps(clear[clear["arm"] != "wide"])


@pytest.mark.parametrize(
    "edit",
    [
        lambda df: df.loc.__setitem__((0, "value"), 0.0),
        lambda df: df.iloc.__setitem__((0, 2), "other"),
        lambda df: df.__setitem__("value", -df["value"]),
        lambda df: df.__setitem__("new", 1),
        lambda df: df.drop(index=0, inplace=True),
        lambda df: df.sort_values("value", inplace=True),
        lambda df: df.rename(columns={"value": "loss"}, inplace=True),
        lambda df: df.pop("sd"),
        lambda df: df["rank"].array.__setitem__(0, 9),
        lambda df: df.at.__setitem__((1, "value"), 99.0),
        lambda df: df.update(pd.DataFrame({"value": [1.0]})),
        lambda df: df.loc.__setitem__((3, "arm"), "new"),
        lambda df: setattr(df, "columns", df.columns[::-1]),
    ],
)
@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_an_edit_in_place_takes_the_banners_away(clear, edit):
    assert "CLEAR WINNER" in repr(clear)
    edit(clear)
    for shown in (repr(clear), str(clear), clear._repr_html_(), render(clear)):
        assert "CLEAR WINNER" not in shown
    assert frames.comparison_of(clear) is None


def test_derived_frames_are_plain(clear):
    for derived in (clear.head(2), clear.copy(), clear.assign(x=1), pd.concat([clear, clear])):
        assert type(derived) is pd.DataFrame


def test_editing_a_copy_leaves_the_original_shown(clear):
    copy = clear.copy()
    copy.loc[0, "value"] = 0
    assert "CLEAR WINNER" in repr(clear)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((1, 2), [1, 2]),
        ((1, 0.5), [1.0, 0.5]),
        ((1e-4, "auto"), ["0.0001", "auto"]),
        ((True, 2), ["True", "2"]),
        ((2**70, 1), [str(2**70), "1"]),
        ((2**62 + 1, None), [2**62 + 1]),
        ((False, None), [False]),
    ],
)
def test_a_setting_keeps_its_value_in_a_column_of_one_type(values, expected):
    assert runs_frame(configured(*values))["config.x"].dropna().tolist() == expected


@pytest.mark.parametrize(
    ("seeds", "expected"),
    [(["1", None, "42"], [1, 42]), (["1", "01"], ["1", "01"]), (["a"], ["a"])],
)
def test_seeds_are_integers_unless_that_would_change_one(seeds, expected):
    runs = [Run(name=str(seed), source_path="r", seed=seed) for seed in seeds]
    assert runs_frame(runs)["seed"].dropna().tolist() == expected


def test_metric_columns_name_the_condition_only_where_a_run_has_several(make_runs):
    frame = runs_frame(make_runs({"a": {"easy": [1], "hard": [2]}, "b": {"easy": [3]}}))
    assert frame.loc[0, ["metrics.easy.accuracy", "metrics.hard.accuracy"]].tolist() == [1, 2]
    assert frame.loc[1, ["condition", "metrics.accuracy"]].tolist() == ["easy", 3]


def test_each_metric_leads_back_to_its_own_file():
    metrics = (Metric("val_loss", 1.0), Metric("acc", 0.5, n=20, source="eval.json"))
    runs = [Run(name="planned", source_path="p"), Run(name="r", source_path="r", metrics=metrics)]
    frame = frames.metrics_frame([replace(run, root="/p") for run in runs])
    assert frame["source_path"].tolist() == ["/p/r", "/p/eval.json"]
    assert frame["name"].tolist() == ["r", "r"]
    assert (frame["split"][0], frame["n"][1]) == ("val", 20)


def test_a_file_name_that_is_not_utf8_still_makes_a_frame():
    frame = runs_frame([Run(name="caf\udce9", source_path="caf\udce9.json")])
    assert "caf" in repr(frame).encode().decode()
