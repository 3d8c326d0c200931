import math

import numpy as np
import pytest
from scipy import stats
from verdict_builders import HIGH, LOW, caveat, compared, rows, run, scored, seeds, single, verdict

from hermes_nb.compare import compare
from hermes_nb.compare.report import Request
from hermes_nb.model import Metric, Samples, replace

HARDNESS = np.random.default_rng(0).uniform(0, 1, 200)
BETTER, WORSE = HARDNESS < 0.75, HARDNESS < 0.70


def test_with_nothing_to_go_on_luck_is_not_ruled_out():
    found = verdict([single("A", 99.0), single("B", 10.0)])
    assert (found.kind, found.interval, found.contenders) == ("unreplicated", None, ("A", "B"))
    assert "no way to tell this from luck" in found.text


def test_items_are_paired_by_id_and_not_by_row():
    backwards = scored("B", WORSE[::-1], ids=range(199, -1, -1))
    found = verdict([scored("A", BETTER), backwards])
    expected = stats.ttest_rel(BETTER * 1.0, WORSE * 1.0).confidence_interval()
    assert (found.kind, found.evidence) == ("ahead_on_test_set", "samples")
    assert found.interval == pytest.approx(tuple(expected))
    assert "retraining could change this" in found.text


def test_items_without_ids_fall_back_on_the_standard_error():
    runs = [scored("A", BETTER), scored("B", WORSE)]
    bare = [
        replace(r, metrics=(replace(m, samples=Samples(None, m.samples.values)),))
        for r in runs
        for m in r.metrics
    ]
    found = verdict(bare)
    assert (found.kind, found.evidence) == ("too_close", "stderr")


def test_ids_that_are_paths_in_each_arms_own_folder_still_match():
    runs = [
        scored(arm, values, ids=[f"/out/{arm}/{i}.wav" for i in range(200)])
        for arm, values in (("A", BETTER), ("B", WORSE))
    ]
    assert verdict(runs).evidence == "samples"


def test_fewer_than_twenty_items_are_not_paired():
    assert verdict([scored("A", BETTER[:19]), scored("B", ~WORSE[:19])]).evidence == "stderr"


def test_items_of_one_speaker_count_as_one():
    speakers = [str(i // 40) for i in range(200)]
    shift = np.repeat([0.3, 0.2, -0.15, 0.1, -0.1], 40)
    a, b = HARDNESS, HARDNESS + shift
    assert verdict([scored("A", a, "wer"), scored("B", b, "wer")]).kind == "ahead_on_test_set"
    found = verdict([scored(n, v, "wer", groups=speakers) for n, v in (("A", a), ("B", b))])
    expected = stats.ttest_1samp(shift[::40], 0).confidence_interval()
    assert found.kind == "too_close"
    assert found.interval == pytest.approx(tuple(expected))


def test_seeds_are_tested_by_their_means_and_items_are_not_pooled():
    runs = [scored("A", p > HARDNESS, seed=i) for i, p in enumerate((0.7, 0.8, 0.9))]
    runs += [scored("B", p > HARDNESS, seed=i) for i, p in enumerate((0.6, 0.7, 0.8))]
    found = verdict(runs)
    assert (found.kind, found.evidence) == ("too_close", "seeds")


def test_a_list_that_does_not_add_up_to_the_stated_score_is_not_used():
    runs = [scored("A", BETTER), scored("B", WORSE)]
    stated = [
        replace(r, metrics=(replace(r.metrics[0], value=r.metrics[0].value + 0.05),)) for r in runs
    ]
    assert verdict(stated).evidence == "stderr"


def test_corpus_wer_is_given_beside_the_mean_and_warns_only_when_the_leader_changes():
    lengths = [2.0] * 15 + [40.0] * 15
    steady = scored("steady", [0.2, 0.3] * 15, "wer", weights=lengths)
    short = scored("short", [0.0] * 15 + [0.4] * 15, "wer", weights=lengths)
    worse = scored("worse", [0.5, 0.4, 0.3] * 10, "wer", weights=lengths)
    assert compared([steady, short]).basis == "mean per-item wer, one run each"
    assert rows([steady, short])["short"].corpus_rate == pytest.approx(0.4 * 40 / 42)
    assert (
        "steady leads over the whole corpus" in caveat([steady, short], "metrics_disagree").message
    )
    assert verdict([steady, short]).text.endswith(") for steady.")
    assert caveat([steady, worse], "metrics_disagree") is None
    assert (
        "Corpus-level wer: 0.253 against 0.400, a lead of 0.15 (" in verdict([steady, worse]).text
    )


def test_standard_errors_add_in_quadrature():
    found = verdict([single("A", 0.8, stderr=0.01), single("B", 0.75, stderr=0.02)])
    reach = 1.959964 * math.hypot(0.01, 0.02)
    assert found.kind == "ahead_on_test_set"
    assert found.interval == pytest.approx((0.05 - reach, 0.05 + reach))


def test_a_rival_with_no_error_bar_is_not_beaten():
    found = verdict(
        [single("A", 0.8, stderr=0.01), single("B", 0.7, stderr=0.01), single("C", 0.6)]
    )
    assert (found.kind, found.contenders) == ("unreplicated", ("A", "C"))
    assert "C has no error bar" in found.text


def test_a_perfect_score_is_not_certain():
    runs = [single("A", 1.0, n=50, stderr=0.0), single("B", 0.92, n=50, stderr=0.0384)]
    assert verdict(runs).kind == "too_close"


@pytest.mark.parametrize("scale", [1, 100])
def test_a_count_gives_an_interval_for_an_accuracy(scale):
    found = verdict([single("A", 0.8 * scale, n=1000), single("B", 0.7 * scale, n=1000)])
    reach = 1.959964 * math.sqrt(0.16 / 1000 + 0.21 / 1000)
    assert found.interval == pytest.approx((scale * (0.1 - reach), scale * (0.1 + reach)))


@pytest.mark.parametrize(
    ("metric", "top"), [("f1", 0.8), ("macro_acc", 0.8), ("bleu", 0.8), ("acc", 0.995)]
)
def test_a_count_gives_none_for_other_metrics_or_too_few_misses(metric, top):
    runs = [single("A", top, metric, n=1000), single("B", 0.5, metric, n=1000)]
    assert verdict(runs).kind == "unreplicated"


def test_a_stated_sd_and_n_give_an_interval_but_never_a_clear_winner():
    found = verdict([single("A", 91.5, sd=0.3, n=5), single("B", 90.4, sd=0.4, n=3)])
    test = stats.ttest_ind_from_stats(91.5, 0.3, 5, 90.4, 0.4, 3, equal_var=False)
    assert (found.kind, found.caveats) == ("ahead_on_test_set", ())
    assert (found.interval[0] > 0) == (test.pvalue < 0.05)
    assert "whether that spread is over seeds or items" in found.text
    assert "test set" not in found.text


def test_a_stated_sd_beside_a_count_of_seeds_is_likely():
    runs = [single(a, v, config={"n_seeds": 5}, sd=0.3) for a, v in (("A", 91.5), ("B", 90.4))]
    found = verdict(runs)
    assert (found.kind, found.evidence) == ("likely", "stated_seeds")


def test_a_stated_sd_alone_is_shown_and_proves_nothing():
    runs = [single("A", 91.5, sd=0.01), single("B", 80.4, sd=0.02)]
    assert (verdict(runs).kind, rows(runs)["B"].sd) == ("unreplicated", 0.02)
    assert "do not say what they are over" in verdict(runs).text


def test_source_files_are_read_once_and_only_when_needed():
    full = {r.name: r for r in (scored("A", BETTER), scored("B", WORSE))}
    stored = [replace(r, metrics=(replace(r.metrics[0], samples=None),)) for r in full.values()]
    asked = []

    def details(runs):
        asked.append([each.name for each in runs])
        return [full[each.name] for each in runs]

    curves = {"points": 9, "basis": "curve"}
    compare(
        seeds("A", HIGH, of_metric=curves) + seeds("B", LOW, of_metric=curves),
        Request(),
        details=details,
    )
    assert asked == []
    found = compare([*stored, run("C", Metric("acc", 0.1))], Request(), details=details)
    assert asked == [["A", "B"]]
    assert found.verdicts[0].evidence == "samples"
