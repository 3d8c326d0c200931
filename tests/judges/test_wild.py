"""The judge of public repositories, on small ones made here."""

import json
import subprocess
from dataclasses import replace

import pytest

from benchmarks.wild.__main__ import main
from benchmarks.wild.cases import Question, has, names_metric
from benchmarks.wild.judging import Member, Ranking, Row, fault, outcome
from benchmarks.wild.scoring import score

TABLE = "method,dataset,seed,accuracy\n" + "".join(
    f"{arm},{task},{seed},{base + shift + seed / 1000:.3f}\n"
    for arm, base in {"ours": 0.8, "theirs": 0.7}.items()
    for task, shift in {"mnist": 0.1, "svhn": 0}.items()
    for seed in range(3)
)
QUESTION = Question(
    "accuracy", "higher", {"ours": 0.9, "theirs": 0.8}, ("mnist",), (), ("mnist",),
    ("mnist", "svhn", "tiny_mnist"), (), frozenset(),
)  # fmt: skip


def label(**question):
    return {
        "repo": "owner/study",
        "folder": "owner+study",
        "root": ".",
        "not_runs": [],
        "facts": [
            {"path": "all.csv", "arm": "ours", "where": "svhn", "metric": "accuracy", "value": 0.8},
            {"path": "all.csv", "arm": "ours", "where": "svhn", "metric": "accuracy", "value": 0.7},
            {"path": "scores.pkl", "arm": "ours", "metric": "f1", "value": 0.5},
        ],
        "question": {
            "arms": ["ours", "theirs"],
            "arm_values": {"ours": 0.901, "theirs": 0.801},
            "metric": "accuracy",
            "direction": "higher",
            "scope": ["mnist"],
            "held": ["mnist"],
            "exclude": [],
            "paths": ["*.csv"],
            "condition_tokens": ["mnist", "svhn"],
            "format": "csv",
        }
        | question,
    }


def ranking(*rows):
    """Each row is a value, and the texts of its runs."""
    made = [Row(runs[0], x, tuple(Member(run, "", "") for run in runs)) for x, *runs in rows]
    return Ranking("", "clear", tuple(made))


def counted(case, root):
    return [
        key for f in score(case, root, root.parent / "x.db") for key, n in f.counts.items() if n
    ]


@pytest.mark.parametrize(
    ("rows", "expected", "is_wrong"),
    [
        ([(0.9, "ours mnist"), (0.8, "theirs mnist")], "answered", False),
        ([(0.95, "new mnist"), (0.9, "ours mnist"), (0.8, "theirs mnist")], "answered", False),
        ([(0.8, "theirs mnist"), (0.9, "ours mnist")], "backwards", True),
        ([(0.91, "ours mnist"), (0.8, "theirs mnist")], "wrong value", False),
        ([(0.9, "ours mnist"), (0.8, "theirs mnist"), (0.7, "ours svhn")], "pooled", True),
        ([(0.9, "ours mnist"), (0.8, "theirs mnist"), (0.7, "x tiny_mnist")], "pooled", True),
        ([(0.9, "ours mnist"), (0.7, "ours svhn")], "not grouped", True),
        ([(0.8, "ours mnist", "ours svhn"), (0.7, "theirs mnist")], "wrong value", True),
        ([(0.9, "ours mnist 1"), (0.9, "ours mnist 2")], "not grouped", True),
        ([(0.85, "ours mnist", "theirs mnist"), (0.1, "x mnist")], "not grouped", True),
        ([(0.9, "theirs svhn"), (0.8, "ours svhn")], "not grouped", False),
    ],
)
def test_a_ranking_is_held_against_the_label(rows, expected, is_wrong):
    assert outcome(QUESTION, ranking(*rows))[0] == expected
    assert bool(fault(QUESTION, ranking(*rows))) == is_wrong


def test_either_of_two_tied_arms_may_lead():
    tied = replace(QUESTION, values={"ours": 0.9, "theirs": 0.9})
    assert outcome(tied, ranking((0.9, "theirs mnist"), (0.9, "ours mnist")))[0] == "answered"


def test_tokens_and_metrics_match_whole_words():
    assert has("GCN", "runs/gcn_s1") and not has("gcn", "h2gcn")
    assert names_metric("Test Acc", "eval/test_acc") and not names_metric("acc", "train_acc")


def test_a_label_that_disagrees_makes_a_confident_verdict_wrong(write):
    counts = counted(label(direction="lower"), write({"all.csv": TABLE}))
    assert "wrong" in counts and "unaided" not in counts


def test_one_line_is_found_where_the_scan_alone_does_not_answer(write):
    case = label(
        arms=["0.1", "0.2"], arm_values={"0.1": 0.85, "0.2": 0.65}, scope=[], held=[],
        condition_tokens=[],
    )  # fmt: skip
    table = "lr,depth,accuracy\n0.1,2,0.9\n0.1,4,0.8\n0.2,2,0.7\n0.2,4,0.6\n"
    counts = counted(case, write({"all.csv": table}))
    assert "one line" in counts and "unaided" not in counts


def test_a_family_of_files_that_are_no_results_is_junk(write):
    assert "junk" in counted(label() | {"not_runs": ["all.csv"]}, write({"all.csv": TABLE}))


@pytest.fixture
def command(write, tmp_path):
    """Arguments for a repository that is not yet cloned, and has moved on since its label."""
    origin = write({"all.csv": TABLE}, "remote/owner/study")

    def git(*words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        done = subprocess.run(["git", *who, *words], cwd=origin, check=True, capture_output=True)
        return done.stdout.decode().strip()

    git("init")
    git("add", ".")
    git("commit", "-m", "results")
    case = json.dumps(label() | {"commit": git("rev-parse", "HEAD")})
    git("rm", "all.csv")
    git("commit", "-m", "later")
    labels = write({f"{part}/owner+study.json": case for part in ("open", "sealed")}, "labels")
    remote = (tmp_path / "remote").as_uri() + "/{repo}"
    return [str(tmp_path / "checkouts"), "--labels", str(labels), "--remote", remote]


def printed(capsys):
    return " ".join(capsys.readouterr().out.split())


def test_what_is_missing_is_cloned_at_its_commit_and_scored(command, tmp_path, capsys):
    main([*command, "-v", "--keep", str(tmp_path / "kept")])
    text = printed(capsys)
    assert "Numbers found 1 of 3 (33%) 1 of 2 (50%)" in text
    assert "Answered unaided 1 of 1" in text and "Confidently wrong 0 of 1" in text
    assert "missed ours svhn accuracy = 0.7 in all.csv" in text
    assert (tmp_path / "kept" / "owner+study.db").exists()


def test_a_clone_that_fails_is_counted_and_leaves_no_folder(command, tmp_path, capsys):
    main([*command, "--remote", str(tmp_path / "nowhere")])
    assert "no checkout: 1" in printed(capsys)
    assert not any((tmp_path / "checkouts").iterdir())


def test_a_repository_out_of_time_still_counts_and_a_sealed_one_is_not_named(command, capsys):
    main([*command, "--sealed", "--limit", "0"])
    text = printed(capsys)
    assert "Answered unaided 0 of 1" in text and "out of time: 1" in text
    assert "study" not in text


@pytest.mark.parametrize("more", [["-v"], ["study"], ["--keep", "kept"]])
def test_the_sealed_part_gives_no_details(command, more):
    with pytest.raises(SystemExit):
        main([*command, "--sealed", *more])
