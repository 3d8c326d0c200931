"""Evaluation harnesses: real output against their own answers, and the ways people file it."""

import json
import shutil
import zipfile
from pathlib import Path
from urllib.parse import unquote

import pytest

import hermes_nb

RECORDED = Path(__file__).parents[2] / "fixtures/trackers/harnesses"
HARNESSES = ["lm-eval", "inspect-eval", "inspect-json", "lighteval", "mteb"]


def restore(name, root):
    """lighteval's file names are kept quoted, since Windows forbids their characters."""
    shutil.copytree(RECORDED / name, root, dirs_exist_ok=True)
    for path in list(root.rglob("*.parquet")):
        path.rename(path.with_name(unquote(path.name)))
    return root


@pytest.fixture(scope="module")
def harnesses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harnesses")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        ledger = hermes_nb.Ledger(db=folder / "hermes.db")
        for name in HARNESSES:
            ledger.scan(restore(name, folder / name))
    return ledger


def codes(verdict):
    return {caveat.code: caveat.severity for caveat in verdict.caveats}


@pytest.mark.parametrize("project", HARNESSES)
def test_each_score_is_the_tools_own(harnesses, project):
    keys = ["family", "arm", "condition", "metric"]
    ours = harnesses.metrics(project).set_index(keys)
    assert ours.index.is_unique
    answers = json.loads((RECORDED / f"{project}.json").read_text())
    assert answers
    for answer in answers:
        row = ours.loc[tuple(answer[key] for key in keys)]
        for field in {"value", "stderr"} & answer.keys():
            assert row[field] == pytest.approx(answer[field], rel=1e-9), answer


def test_they_are_read_without_a_problem(harnesses):
    assert harnesses.problems().to_dict("records") == []


@pytest.mark.parametrize("project", ["lm-eval", "inspect-eval", "inspect-json", "lighteval"])
def test_samples_pair_the_verdict_on_each_task(harnesses, project):
    assert len(harnesses.runs(project, "sums")) == 2
    verdicts = harnesses.compare("sums", project=project).ledger.verdicts
    assert [(v.kind, v.evidence) for v in verdicts] == [("ahead_on_test_set", "samples")] * 2
    assert all(v.leader.endswith("/large") and v.margin == pytest.approx(5 / 24) for v in verdicts)


@pytest.mark.parametrize("project", ["lm-eval", "inspect-eval", "inspect-json", "lighteval"])
def test_a_limit_on_samples_blocks_the_verdict(harnesses, project):
    verdict = harnesses.compare("limit", project=project).ledger.verdict
    assert verdict.kind == "not_comparable"
    assert "sample limit" in verdict.corpus.text


def test_a_chat_template_on_one_side_is_a_warning(harnesses):
    verdict = harnesses.compare("chat", project="lm-eval").ledger.verdict
    assert codes(verdict)["corpus_differs"] == "warning"
    assert "chat template is on for lab/large but off for lab/small" in verdict.corpus.text


@pytest.mark.parametrize(("name", "right"), [("strict-match", 10), ("flexible-extract", 15)])
def test_each_filter_has_its_own_samples(harnesses, name, right):
    table = harnesses.compare("sums", f"exact_match,{name}", project="lm-eval")
    assert table["value"].iloc[0] == pytest.approx(right / 24)
    assert table.ledger.verdict.evidence == "samples"


def test_a_group_is_no_task_and_can_be_asked_for(harnesses):
    tasks = harnesses.compare("sums", project="lm-eval").ledger.verdicts
    assert [verdict.condition for verdict in tasks] == ["pick", "pick_again"]
    group = harnesses.compare("sums", "picks", project="lm-eval").ledger.verdict
    assert "paired on 48 items" in group.text


def test_mteb_ranks_its_main_score(harnesses):
    table = harnesses.compare("results", project="mteb")
    assert str(table).startswith("results: main_score, higher is better")
    assert len(harnesses.runs("mteb")) == len(table.ledger.verdicts) == 2


@pytest.mark.parametrize("project", ["inspect-eval", "inspect-json"])
def test_an_inspect_log_that_failed_is_listed(harnesses, project):
    runs = harnesses.runs(project, "crash").set_index("arm")
    assert runs["status"].to_dict() == {"mockllm/large": "failed", "mockllm/small": "finished"}


def inspect_log():
    logs = (json.loads(path.read_text()) for path in (RECORDED / "inspect-json/sums").iterdir())
    return next(log for log in logs if log["eval"]["task"] == "add")


def test_an_inspect_retry_replaces_its_attempt_and_an_index_is_no_run(scan):
    log = inspect_log()
    attempt = log | {"status": "error", "results": None, "reductions": None}
    ledger = scan({"logs/a.json": attempt, "logs/b.json": log, "logs/logs.json": {"b.json": log}})
    assert list(ledger.runs()["status"]) == ["finished"]
    assert ledger.problems().empty


def test_inspect_archives_that_are_running_cut_short_or_something_else(write, ledger):
    whole = next((RECORDED / "inspect-eval/sums").iterdir()).read_bytes()
    root = write({"logs/cut.eval": whole[:500], "logs/text.eval": "accuracy: 0.9123\n"})
    for name, member in (("running", "_journal/start.json"), ("other", "notes.json")):
        with zipfile.ZipFile(root / f"logs/{name}.eval", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(member, json.dumps({"eval": inspect_log()["eval"]}))
    ledger.scan(root)
    assert sorted(ledger.runs()["status"]) == ["unfinished", "unknown"]
    problems = {Path(row.path).name: row.reason for row in ledger.problems().itertuples()}
    assert "damaged" in problems["cut.eval"]
    assert "no log of Inspect AI" in problems["other.eval"]


def results(model, scores, arguments="", shots=0, size=1000, **more):
    """The parts of a current results file that matter here."""
    return {
        "results": {t: {"acc,none": s, "acc_stderr,none": 0.01} for t, s in scores.items()},
        "configs": {task: {"dataset_path": f"org/{task}", "test_split": "test"} for task in scores},
        "n-shot": dict.fromkeys(scores, shots),
        "n-samples": {task: {"original": 1000, "effective": size} for task in scores},
        "config": {"model": "hf", "model_args": f"pretrained={model}{arguments}", "random_seed": 0},
        **more,
    }


def filed(*evaluations):
    """Each (folder, results) where the harness would put it."""
    return {
        f"{folder}/{model.replace('/', '__')}/results_2026-01-05T10-0{n}-00.100137.json": content
        for n, (folder, content) in enumerate(evaluations)
        for model in [content["config"]["model_args"].split(",")[0].removeprefix("pretrained=")]
    }


def cells(ledger):
    (family,) = ledger.families()["family"]
    table = ledger.compare(family).dropna(subset="value")
    return {(row["arm"], row.get("condition")): row["value"] for row in table.to_dict("records")}


A, B = results("org/a", {"arc": 0.5}), results("org/b", {"arc": 0.6})
BOTH = {("org/a", "arc"): 0.5, ("org/b", "arc"): 0.6}


@pytest.mark.parametrize(
    ("evaluations", "expected"),
    [
        pytest.param([("out/first", A), ("out/second", B)], BOTH, id="a folder for each model"),
        pytest.param(
            [
                *(("out/arc", each) for each in (A, B)),
                ("out/piqa", results("org/a", {"piqa": 0.7})),
                ("out/piqa", results("org/b", {"piqa": 0.8})),
            ],
            BOTH | {("org/a", "piqa"): 0.7, ("org/b", "piqa"): 0.8},
            id="a folder for each task",
        ),
        pytest.param(
            [("out", results("org/a", {"arc": 0.9}, size=10)), ("out", A), ("out", B)],
            BOTH | {("org/a", "arc/limit=10"): 0.9},
            id="a trial run before the whole one",
        ),
        pytest.param(
            [("out", A), ("out", B), ("out", results("org/a", {"arc": 0.4}, ",dtype=int8"))],
            BOTH | {("org/a (dtype=int8)", "arc"): 0.4},
            id="one model under two settings",
        ),
        pytest.param(
            [("out/dense", A), ("out/pruned", results("org/a", {"arc": 0.4}))],
            {("dense", "arc"): 0.5, ("pruned", "arc"): 0.4},
            id="one model in two folders",
        ),
        pytest.param(
            [("out", A), ("out", results("org/a", {"arc": 0.7}, shots=5))],
            {("shots=0", "arc"): 0.5, ("shots=5", "arc"): 0.7},
            id="one model with two numbers of shots",
        ),
        pytest.param(
            [("out", A), ("out", results("org/a", {"arc": 0.6}, ",peft=org/tuned"))],
            {("org/a", "arc"): 0.5, ("org/tuned", "arc"): 0.6},
            id="an adapter on its base",
        ),
        pytest.param(
            [
                ("out", results(f"/work/models/{arm}_seed{seed}", {"arc": score + seed / 8}))
                for arm, score in (("base", 0.25), ("wide", 0.5))
                for seed in (0, 1, 2)
            ],
            {("base", "arc"): 0.375, ("wide", "arc"): 0.625},
            id="seeds in the paths of models",
        ),
    ],
)
def test_models_are_arms_however_they_are_filed(scan, evaluations, expected):
    assert cells(scan(filed(*evaluations))) == expected


def test_each_models_own_chat_template_is_the_same_set_up(scan):
    chats = [
        ("out", each | {"chat_template": name, "task_hashes": {"arc": name * 10}})
        for name, each in (("a", A), ("b", B))
    ]
    assert scan(filed(*chats)).compare("out").ledger.verdict.corpus.state == "same"


def test_a_lead_under_another_prompt_says_so(scan):
    ledger = scan(filed(("out", A), ("out", B | {"system_instruction": "Be careful."})))
    assert "prompted differently" in ledger.compare("out").ledger.verdict.text


def test_evaluations_of_checkpoints_are_a_curve(scores):
    files = {
        f"runs/{arm}/checkpoint-{step}/results.json": results(f"{arm}/{step}", {"arc": step / top})
        for arm, top in (("base", 400), ("wide", 250))
        for step in (100, 200)
    }
    assert scores(files) == {("base", "acc"): 0.5, ("wide", "acc"): 0.8}


def test_mteb_on_other_subsets_is_blocked(scan):
    def task(*subsets):
        scores = [{"main_score": score, "hf_subset": name} for name, score in subsets]
        return {"task_name": "STS17", "dataset_revision": "faeb762", "scores": {"test": scores}}

    ledger = scan(
        {
            "results/org__a/1/STS17.json": task(("en-en", 0.75)),
            "results/org__b/1/STS17.json": task(("en-en", 0.875), ("en-ar", 0.125)),
        }
    )
    table = ledger.compare("results")
    assert dict(zip(table["arm"], table["value"], strict=True)) == {"org/a": 0.75, "org/b": 0.5}
    assert table.ledger.verdict.kind == "not_comparable"


@pytest.mark.parametrize("project", HARNESSES)
@pytest.mark.parametrize("content", [b"", b"[1]\n", b'{"new": {"key": [null]}}\n'])
def test_strange_files_among_theirs_break_no_reader(tmp_path, ledger, project, content):
    root = restore(project, tmp_path / "project")
    for path in sorted(filter(Path.is_file, root.rglob("*")))[len(content) % 2 :: 2]:
        path.write_bytes(content)
    ledger.scan(root)
    assert [why for why in ledger.problems()["reason"] if "reader failed" in why] == []


def test_two_solvers_of_one_model_are_arms(scan):
    log = inspect_log()
    logs = {f"logs/{s}.json": log | {"eval": log["eval"] | {"solver": s}} for s in ("cot", "react")}
    assert sorted(scan(logs).compare("logs")["arm"]) == ["solver=cot", "solver=react"]
