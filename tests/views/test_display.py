import math
import re
from html.parser import HTMLParser

import nbformat
import pytest
from IPython.core.formatters import DisplayFormatter
from wcwidth import wcswidth

from hermes_nb.compare import compare
from hermes_nb.compare.report import Request
from hermes_nb.model import Metric, Run, replace
from hermes_nb.views import frames
from hermes_nb.views.export import render
from hermes_nb.views.formatting import digits_for, path_pattern, short_labels
from hermes_nb.views.run_views import sparkline

MARKUP = '<script>alert("x")</script> & $a$'


class Parsed(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def row_of(arm, frame):
    return next(x for x in repr(frame).splitlines() if re.match(rf"\s*(\d+|–)  {arm} ", x))


def test_the_verdict_comes_first_then_the_corpus_then_the_arms(clear):
    title, verdict, corpus, *_ = repr(clear).splitlines()
    assert title == "study: accuracy, higher is better, final value, mean of 3 seeds"
    assert verdict.startswith("CLEAR WINNER  wide ")
    assert corpus.startswith("CORPUS        unverified")
    text = Parsed(clear._repr_html_()).text
    assert text.index("CLEAR WINNER") < text.index("CORPUS") < text.index("rank")


def test_leader_and_contenders_are_marked_as_far_as_the_verdict_goes(clear, close):
    assert "winner" in row_of("wide", clear) and "contender" not in repr(clear)
    assert "leader" in row_of("wide", close) and "contender" in row_of("base", close)
    assert "winner" not in repr(close) and "contender" not in row_of("thin", close)


def test_arms_that_do_not_compare_have_no_leader_and_keep_their_numbers(ranked):
    config = {"a": {"dataset": "c4"}, "b": {"dataset": "pile"}}
    frame = ranked({"a": [1.0, 1.1, 1.2], "b": [2.0, 2.1, 2.2]}, "val_loss", config)
    assert "NOT COMPARABLE" in repr(frame) and "differ" in repr(frame)
    assert not re.search("winner|leader|contender", row_of("a", frame))
    assert "1.100" in row_of("a", frame)


def test_the_bar_grows_with_the_gap(clear):
    bars = [row_of(arm, clear).count("▪") for arm in ("wide", "base", "thin")]
    assert bars[0] == 0 < bars[1] < bars[2]


def test_a_warning_is_a_word_and_an_unranked_arm_says_why(ranked):
    frame = ranked({"a": [1.0, 1.1, 1.2], "b": [1.05, 1.2, math.nan], "c": [math.nan] * 3}, "loss")
    assert "WARNING" in repr(frame) and "WARNING" in frame._repr_html_()
    assert re.match(r"\s*–  c +NaN +\? ", row_of("c", frame))


def test_only_the_settings_that_differ_are_shown(ranked):
    frame = ranked({"a": [1], "b": [2]}, config={"a": {"lr": 1, "bs": 8}, "b": {"lr": 2, "bs": 8}})
    assert "config.lr" in repr(frame) and "config.bs" not in repr(frame)


def test_paths_show_relative_to_the_project(clear, make_runs):
    runs = make_runs({"a": [1, 2]})
    for frame in (clear, frames.metrics_frame(runs), frames.detail_frame(runs[0])):
        assert "results/" in repr(frame)
        assert "/somewhere" not in repr(frame) + frame._repr_html_()
    assert "results/wide_s*.json" in clear._repr_html_()


def test_html_needs_nothing_that_an_untrusted_notebook_removes(two_tasks):
    parsed = Parsed(two_tasks._repr_html_())
    assert parsed.tags.isdisjoint({"style", "script", "svg"})
    assert {name for name, _ in parsed.attributes} <= {"style", "class", "title", "cellpadding"}
    styles = ";".join(value for name, value in parsed.attributes if name == "style")
    assert not re.search(r"(^|;)color:|var\(|currentColor", styles)


def test_users_text_stays_text_in_html(ranked):
    config = {MARKUP: {MARKUP: MARKUP * 3}, "b": {MARKUP: 1}}
    arms = {MARKUP: {MARKUP: [1, 2]}, "b": {MARKUP: [3, 4]}}
    comparison = ranked(arms, MARKUP, config, MARKUP, direction="lower")
    run = Run(name=MARKUP, source_path=MARKUP, notes=MARKUP, config={MARKUP: MARKUP})
    table = frames.table([{MARKUP: MARKUP}], [MARKUP], title=MARKUP, notes=[MARKUP])
    pages = [f._repr_html_() for f in (comparison, table, frames.detail_frame(run))]
    for page in (*pages, comparison.ledger.style().to_html(), table.ledger.style().to_html()):
        parsed = Parsed(page)
        assert "script" not in parsed.tags and MARKUP in parsed.text


def test_control_characters_do_not_reach_the_terminal(ranked):
    text = repr(ranked({"a\x1b[2J\nb": [1], "c": [2]}))
    assert "\x1b" not in text and r"a\x1b[2J\nb" in text


def test_wide_characters_line_up():
    lines = repr(frames.table({"arm": ["模型", "abcd"], "n": [1, 2]}, ["arm", "n"])).splitlines()
    assert len(set(map(wcswidth, lines))) == 1


def test_unknown_is_a_question_mark_and_a_recorded_nan_is_not():
    metrics = (Metric("a", math.nan, step=5), Metric("b", 1.0))
    lines = repr(frames.metrics_frame([Run(name="r", source_path="r", metrics=metrics)]))
    assert re.search(r"^r +a +NaN +5$", lines, re.M) and re.search(r"^r +b +1 +\?$", lines, re.M)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([-152.0624890867, -152.0624890112], ["-152.0624891", "-152.0624890"]),
        ([0.912345, 0.85], ["0.9123", "0.8500"]),
        ([91.2, 90.5], ["91.2", "90.5"]),
        ([120000.0, 98000.0], ["120000", "98000"]),
        ([1.5e-9, 2.25e-9], ["1.500e-9", "2.250e-9"]),
        ([0.1 + 0.2, 0.3], ["0.3", "0.3"]),
        ([0.0, math.inf], ["0", "inf"]),
    ],
)
def test_there_are_enough_digits_to_tell_values_apart(values, expected):
    assert list(map(digits_for(values), values)) == expected


def test_a_tiny_gap_is_not_shown_as_none():
    assert digits_for([1.0, 2.0])(0.0002, signed=True) == "+2e-4"


def test_long_names_stay_distinct_when_cut():
    names = [f"{'x' * 50}_{middle}_{'y' * 50}" for middle in "ab"]
    assert len(set(short_labels(names, 20))) == 2


@pytest.mark.parametrize(
    ("names", "short"),
    [
        (
            [f"long_term_forecast_{model}_ftM_sl96_ll48_pl96_dm512" for model in ("iT", "DLinear")],
            ["…forecast_iT_ftM…", "…forecast_DLinear_ftM…"],
        ),
        (
            ["base", *(f"resnet50_imagenet_lr_{lr}_cosine_warmup5_ema" for lr in ("1e-3", "0.1"))],
            ["base", "…lr_1e-3_cosine…", "…lr_0.1_cosine…"],
        ),
        (
            [f"model=transformer_large,dropout={p},scheduler=cosine_restarts" for p in (0.1, 0.2)],
            ["…dropout=0.1…", "…dropout=0.2…"],
        ),
        (["resnet50_imagenet_a", "resnet50_imagenet_b"],) * 2,
    ],
)
def test_long_names_lose_what_they_share(names, short):
    assert short_labels(names, 24) == short


@pytest.mark.parametrize("stem", ["", "transformer_wikitext103_cosine_restarts_"])
@pytest.mark.parametrize("settings", [2, 30])
def test_a_comparison_of_a_hundred_arms_saves_small_and_whole(ranked, stem, settings):
    names = [f"{stem}v{n}" for n in range(100)]
    config = {
        arm: {f"k{k}": n * (k + 1) % 17 for k in range(settings)} for n, arm in enumerate(names)
    }
    scores = {arm: [0.7 + n / 1e4 + s / 100 for s in range(3)] for n, arm in enumerate(names)}
    frame = ranked(scores, config=config)
    saved = nbformat.v4.new_output("display_data", DisplayFormatter().format(frame)[0])
    cell = nbformat.v4.new_code_cell("%runs compare study", outputs=[saved])
    assert len(nbformat.writes(nbformat.v4.new_notebook(cells=[cell])).encode()) < 60_000
    assert all(name in saved.data["text/html"] for name in names)


@pytest.mark.parametrize(
    ("paths", "pattern"),
    [
        (["r/a_seed1.json", "r/a_seed12.json"], "r/a_seed*.json"),
        (["a/0/m.csv", "b/1/m.csv"], "*/*/m.csv"),
        (["r/lr_trust_s1.json", "r/base_s1.json"], "r/*_s1.json"),
    ],
)
def test_several_paths_read_as_one_pattern(paths, pattern):
    assert path_pattern(paths) == pattern


def test_a_sparkline_shows_shape_and_divergence():
    assert sparkline([3, 2, 1, math.nan]) == "█▅▁×"


def test_hundreds_of_arms_fold_and_the_baseline_stays_in_sight(ranked):
    frame = ranked({f"arm{n}": [n] for n in range(400)}, baseline="arm3")
    assert len(repr(frame).splitlines()) < 40 and "380 more arms" in repr(frame)
    assert "baseline" in row_of("arm3", frame)
    assert len(re.findall(r"^ *\d+  arm\d+ ", render(frame), re.M)) == 400


def test_dozens_of_settings_and_long_names_keep_to_the_width(ranked):
    names = [f"{'a_very_long_name_' * 4}{n}" for n in range(4)]
    config = {arm: {f"model.k{k}": n * k for k in range(1, 40)} for n, arm in enumerate(names)}
    frame = ranked({arm: [n, n + 0.1, n + 0.3] for n, arm in enumerate(names)}, config=config)
    assert max(map(len, repr(frame).splitlines())) <= 110
    assert "df.ledger.diff()" in repr(frame)
    assert "model.k39" in frame.ledger.diff()._repr_html_()


def test_many_conditions_start_with_one_line_each(ranked):
    tasks = [f"task{n}" for n in range(25)]
    frame = ranked({arm: dict.fromkeys(tasks, (score,)) for arm, score in [("a", 1), ("b", 2)]})
    assert len(re.findall(r"^task\d+ +unreplicated +b ", repr(frame), re.M)) == 25
    assert "--where condition=task0" in repr(frame) and len(repr(frame).splitlines()) < 45
    assert frame._repr_html_().count("<table") == 26


def test_what_holds_for_every_condition_is_said_once(two_tasks):
    text = repr(two_tasks)
    assert text.count("CORPUS") == 1 and text.index("SUMMARY") < text.index("CLEAR WINNER")


def test_a_run_shows_its_prose_header_verbatim():
    notes = "Hypothesis: wider is better.\n  - unless it overfits"
    frame = frames.detail_frame(Run(name="r", source_path="r", notes=notes))
    assert notes in Parsed(frame._repr_html_()).text
    assert notes in frame["value"].tolist()


def test_arms_that_share_first_place_are_marked_alike(ranked):
    frame = ranked({"a": [2, 2.2], "b": [2.2, 2], "c": [1, 1.1]})
    assert "tied" in row_of("a", frame) and "tied" in row_of("b", frame)


def test_a_planned_arm_adds_no_corpus_column_and_blurs_no_source(research):
    text = repr(research.compare("init"))
    assert "results/init_*_seed*.json" in text and "configs/init_orthogonal.yaml" in text
    assert "corpus" not in text and "…" not in text


def test_text_leads_to_the_lines_that_would_settle_the_corpus(ranked):
    frame = ranked({"a": [1], "b": [2]}, config={"a": {"dataset": "mnist"}})
    assert "corpus.suggestion" in repr(frame) and "[assign]" not in repr(frame)
    assert "[assign]" in render(frame) and "[assign]" in frame._repr_html_()


def test_the_way_to_those_lines_is_told_once(make_runs):
    runs = [
        replace(run, name=run.name + task)
        for task in ("mnist", "svhn")
        for run in make_runs({"a": {task: [1]}, "b": {task: [2]}}, config={"a": {"dataset": task}})
    ]
    frame = frames.comparison_frame(compare(runs, Request("study", "accuracy")))
    assert repr(frame).count("corpus.suggestion") == 1
    assert frame._repr_html_().count("[assign]") == 2


def test_a_blank_form_for_the_corpus_is_not_offered_unasked(clear):
    assert "corpora.toml" not in repr(clear) + render(clear) + clear._repr_html_()
    assert "[assign]" in clear.ledger.verdict.corpus.suggestion


def test_what_does_not_change_the_decision_is_behind_one_line(clear):
    in_sight, folded = clear._repr_html_().split("<details")
    assert all(each in folded and each not in in_sight for each in ("Checked", "Reader", "NOTE"))


def test_a_column_of_like_numbers_lines_up():
    frame = frames.table({"x": [0.975, 0.96667], "y": [1e-7, 1200.5]}, ["x", "y"])
    assert repr(frame).split()[2:] == ["0.97500", "1e-7", "0.96667", "1200.5"]


def test_prose_with_no_room_beside_its_row_goes_below_it():
    reason = "a reason that goes on " * 4
    frame = frames.table(
        {"path": ["p" * 64], "n": ["n" * 12], "reason": [reason]}, ["path", "n", "reason"]
    )
    assert repr(frame).splitlines()[-1] == f"    {reason.strip()}"


def test_data_that_differs_in_one_of_many_conditions_gets_a_banner(make_runs):
    runs = []
    for task in range(5):
        config = {"a": {"tokenizer": "gpt2"}, "b": {"tokenizer": "char" if task == 3 else "gpt2"}}
        scores = {"a": {f"t{task}": [1.0]}, "b": {f"t{task}": [2.0]}}
        runs += [replace(r, name=f"{r.name}{task}") for r in make_runs(scores, "loss", config)]
    frame = frames.comparison_frame(compare(runs, Request("study", "loss")))
    before_any_fold = frame._repr_html_().partition("<details")[0]
    assert "On t3, differ" in before_any_fold


def test_an_interval_keeps_its_digits_beside_whole_scores(make_runs):
    runs = [
        replace(run, metrics=(replace(run.metrics[0], stderr=0.1),))
        for run in make_runs({"a": [1], "b": [2]}, "loss")
    ]
    frame = frames.comparison_frame(compare(runs, Request("study", "loss")))
    assert "+0.72 to +1.28" in row_of("b", frame)
