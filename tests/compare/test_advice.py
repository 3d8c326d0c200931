"""Advice is offered only when following it would help."""

import pytest

from hermes_nb.compare import compare
from hermes_nb.compare.metric_kinds import breakdowns
from hermes_nb.compare.report import Request
from hermes_nb.model import Curve, Metric, Run


def seeds(arm, values, others=(), **fields):
    return [
        Run(
            name=f"{arm}{seed}",
            source_path=f"{arm}{seed}",
            arm=arm,
            seed=str(seed),
            metrics=(Metric("acc", value), *(Metric(name, 1 - value) for name in others)),
            **fields,
        )
        for seed, value in enumerate(values)
    ]


def verdict(runs, **request):
    return compare(runs, Request("study", "acc", **request)).verdicts[0]


def told(runs, code, **request):
    return " ".join(c.message for c in verdict(runs, **request).caveats if c.code == code)


def spread(mean, count):
    return [mean + 0.2 * (n / (count - 1) - 0.5) for n in range(count)]


def test_seeds_are_asked_only_of_arms_that_lack_them():
    many, rival = seeds("a", spread(0.5, 100)), seeds("b", spread(0.499, 100))
    few = seeds("c", spread(0.498, 3))
    assert "Even 100 seeds each" in verdict(many + rival + few).text
    assert verdict(many + few).text.endswith("more than 20 seeds of c.")
    assert verdict(seeds("a", spread(0.5, 3)) + few).text.endswith("more than 20 seeds each.")


@pytest.mark.parametrize(
    ("others", "is_advised"),
    [
        (["val.0.recall", "val.1.recall"], False),
        (["val/cat/f1", "val/dog/f1", "val/owl/f1"], False),
        (["recall_class_0", "recall_class_1"], False),
        (["val.0.recall", "val.1.recall", "val.macro avg.recall"], True),
        (["val/recall", "val/precision", "val/f1"], True),
        (["recall@1", "recall@5", "recall@10"], True),
    ],
)
def test_one_class_is_no_second_opinion(others, is_advised):
    runs = seeds("a", [0.8, 0.81, 0.82], others) + seeds("b", [0.6, 0.61, 0.62], others)
    message = told(runs, "metrics_disagree")
    assert bool(message) == is_advised and "val.0" not in message


def test_the_peers_of_the_ranked_metric_are_not_its_parts():
    tasks = ["arc.acc", "piqa.acc", "boolq.acc"]
    assert breakdowns(tasks, "arc.acc") == set() and breakdowns(tasks, "acc") == set(tasks)


@pytest.mark.parametrize(
    ("key", "confounds"),
    [
        *((key, False) for key in ("artifact_uri", "env.gpu.driver", "nvidia_driver")),
        *((key, False) for key in ("driver_version", "torch_version", "system.os")),
        *((key, True) for key in ("dropout", "prompt_version", "driver")),
    ],
)
def test_the_machine_and_the_tracker_confound_nothing(key, confounds):
    runs = seeds("a", [0.8, 0.81], config={"lr": 1, key: "x"})
    runs += seeds("b", [0.6, 0.61], config={"lr": 2, key: "y"})
    assert bool(told(runs, "confounded")) == confounds


def test_where_an_arm_was_saved_confounds_nothing():
    runs = seeds("DQN", [0.8, 0.81], config={"lr": 1, "model_path": "models/dqn/best.zip"})
    runs += seeds("PPO", [0.6, 0.61], config={"lr": 2, "model_path": "models/ppo/best.zip"})
    assert not told(runs, "confounded")


def trained(arm, end, status="finished"):
    value = 0.9 if arm == "a" else 0.5
    curve = Curve([5, end], [0.1, value])
    metric = Metric("acc", value, step=end, points=2, basis="curve", curve=curve)
    return Run(name=arm, source_path=arm, arm=arm, status=status, metrics=(metric,))


def test_no_step_is_advised_at_which_training_has_barely_begun():
    done = [trained("a", 2e6), trained("b", 2e6)]
    barely, halfway = trained("c", 25, "unfinished"), trained("d", 1e6, "unfinished")
    assert "--at" not in told([*done, barely], "failed_runs")
    assert "--at 1000000 to count those" in told([*done, barely, halfway], "failed_runs")
    assert "--at 1000000 to count them" in told([*done, halfway], "failed_runs")
    assert told([done[0], trained("c", 25)], "steps_differ").endswith("at an equal budget.")
    assert "Try --at" not in told([*done, trained("c", 25)], "missing_metric", at=2e6)
    assert "Try --at 1000000" in told([*done, trained("c", 1e6)], "missing_metric", at=2e6)
