"""The guard on lm-evaluation-harness results, where each task has data of its own."""

import pytest


def harness(model, score, spec=(), **settings):
    task = {"dataset_path": "allenai/ai2_arc", "dataset_name": "ARC-Easy", "test_split": "test"}
    return {
        "results": {"arc": {"acc,none": score}},
        "configs": {"arc": task | dict(spec)},
        "versions": {"arc": settings.get("version", 1.0)},
        "n-shot": {"arc": settings.get("shots", 0)},
        "config": {"model_args": f"pretrained={model}", "limit": settings.get("limit")},
    }


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({}, "same"),
        ({"spec": {"dataset_kwargs": {"trust_remote_code": True}}}, "same"),
        ({"spec": {"dataset_name": "ARC-Challenge"}}, "differ"),
        ({"spec": {"test_split": "validation"}}, "differ"),
        ({"shots": 5}, "differ"),
        ({"version": 2.0}, "differ"),
        ({"limit": 100}, "differ"),
        ({"spec": {"doc_to_text": "Think, then answer: {{question}}"}}, "differ"),
        ({"spec": {"dataset_kwargs": {"revision": "a1b2c3d"}}}, "unverified"),
        ({"spec": {"dataset_kwargs": {"data_files": {"test": "hard.parquet"}}}}, "unverified"),
    ],
)
def test_a_harness_task_is_the_same_only_as_it_was_configured(scan, other, expected):
    ledger = scan(
        {
            "evals/small/results.json": harness("small", 0.5),
            "evals/large/results.json": harness("large", 0.6, **other),
        }
    )
    (family,) = ledger.families()["family"]
    assert ledger.compare(family, "acc").ledger.verdict.corpus.state == expected
