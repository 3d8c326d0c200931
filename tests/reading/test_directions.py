"""The direction table against how each field uses its names."""

import pytest

from hermes_nb.model import Metric
from hermes_nb.vocabulary.directions import BUILT_IN, TABLE, direction_of, meaning_of
from hermes_nb.vocabulary.metric_choice import default_metric

# For each field: lower is better, higher is better, and names that must be asked about.
FIELDS = {
    "vision": (
        "error/top1 top1/error err@1 val/top1_err dice_loss loss/ssim_loss FID lpips abs_rel bpp",
        "Top-1 mIoU pixel_acc per_class_acc bbox/AP50 AP_small AR@100 PQ liver_dice",
        "Loss/dice loss_dice Loss/ssim loss/iou Error/acc 1-ssim precision_mm FPs deletion_auc",
    ),
    "speech and language": (
        "asr/wer WER(%) PER si_snr_loss mcd loss_per_token self_bleu neg_log_likelihood",
        "SI-SDR pesq rtfx pass@1 acc_norm,none log_likelihood rewards/accuracies",
        "attack_success_rate ASR SER RTF vq/perplexity forget_acc attack/acc d_loss elbo",
    ),
    "retrieval": (
        "fpr@95 miss_rate",
        "HR@10 R@1 P@10 Hits@1 nDCG@10 MAP gold_recall@5 code/MRR out_of_domain/acc",
        "hr MR mean_rank",
    ),
    "reinforcement learning": (
        "collision_rate reward_model_loss cumulative_regret",
        "charts/episodic_return rollout/ep_rew_mean time/fps charts/SPS reward_per_episode",
        "cost/return loss/reward episode/time survival_time losses/value_loss critic/loss win_loss",
    ),
    "systems": (
        "s/it ms/token ns/op p99_latency real_time MACs ttft",
        "GFLOP/s tflops_per_sec GMAC/s it/s GB/s items_per_second ops/sec",
        "GFLOPs TFLOPS memory/s params/s free_memory time_saved return_loss",
    ),
    "signs and statistics": (
        "Score↓ max_error relative_l2_error",
        "Score↑ neg_mse test_neg_log_loss mean_test_neg_root_mean_squared_error",
        "acc↓ -mse -loss 1-r2 neg_acc neg_loss mae_err std_error best_acc_epoch mse_reduction",
    ),
}


@pytest.mark.parametrize("field", FIELDS)
def test_a_name_runs_as_its_field_uses_it(field):
    ways = zip(FIELDS[field], ("lower", "higher", None), strict=True)
    expected = {name: way for names, way in ways for name in names.split()}
    assert {name: direction_of(name, {}) for name in expected} == expected


def test_a_refusal_names_what_contradicts_the_table():
    assert "higher for dice, but loss says lower" in meaning_of("Loss/dice").conflict


def test_a_declaration_does_not_cover_its_negation():
    assert direction_of("-gain", {"gain": "higher"}) is None


def test_no_entry_runs_both_ways_and_every_listed_one_exists():
    lower, higher = ({e for names in TABLE[w].values() for e in names} for w in ("lower", "higher"))
    lists = {**TABLE["range"], **TABLE["kind"]}
    listed = {e for key in lists.keys() - {"rescalers", "false_heads"} for e in lists[key]}
    assert (lower & higher, listed - lower - higher) == (set(), set())
    assert all(direction_of(name, {}) in (way, None) for name, way in BUILT_IN.items())


def test_a_part_of_the_loss_is_not_the_default_beside_a_whole_score():
    assert default_metric([[Metric("test_box_loss", 1), Metric("val_acc", 1)]], {}) == "val_acc"
