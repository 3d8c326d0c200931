"""Which columns name a row, and which are its results."""

import pytest


@pytest.mark.parametrize(
    ("table", "arms"),
    [
        ("beta,loss,remark\n0.1,0.712,timid\n0.5,0.634,bold\n", {"beta=0.1", "beta=0.5"}),
        (
            "A,B,acc\n✓,,0.912\n,✓,0.834\n✓,✓,0.951\n",
            {"A=True,B=False", "A=False,B=True", "A=True,B=True"},
        ),
        ("model,acc\nmlp (64,32),0.912\nsvm,0.834\n", {"mlp (64,32)", "svm"}),
        (
            "run_id,reward,lr,gamma,batch_size,dropout\n0,24.7,0.1,0.9,64,0.1\n1,18.5,0.2,0.8,32,0.2\n",
            {"run_id=0", "run_id=1"},
        ),
        ("run_id,reward,lr\n0,24.7,0.1\n1,18.5,0.2\n", {"lr=0.1", "lr=0.2"}),
        (
            "model,depth,acc\nox,2,0.912\nox,4,0.834\nelk,8,0.851\n",
            {"ox,depth=2", "ox,depth=4", "elk,depth=8"},
        ),
        ("env,agent,reward\nhop,ox,24.7\nwalk,ox,18.5\n", {"ox"}),
    ],
)
def test_arms(scan, table, arms):
    assert set(scan({"results/t.csv": table}).runs()["arm"]) == arms


def test_the_same_word_in_two_columns_is_two_runs(scan):
    ledger = scan({"results/t.csv": "neck,head,acc\nwide,,0.912\n,wide,0.834\n"})
    assert sorted(ledger.runs()["headline_value"]) == [0.834, 0.912]


@pytest.mark.parametrize(
    ("table", "metrics"),
    [
        ("method,OA,AA\nox,0.91,0.85\nelk,0.93,0.8\n", {"OA", "AA"}),
        ("name,acc,eval_final\nox,0.912,0.38\nelk,0.834,0.46\n", {"acc", "eval_final"}),
        ("name,acc,lr,subsample\nox,0.912,0.1,0.5\nelk,0.834,0.2,0.7\n", {"acc"}),
        (
            "name,acc,num_correct,num_layers\nox,0.912,91,2\nelk,0.834,83,4\n",
            {"acc", "num_correct"},
        ),
        ("name,acc,reply_length\nox,0.912,51.37\nelk,0.834,77.02\n", {"acc", "reply_length"}),
        ("name,acc,p\nox,0.912,0.9657\nelk,0.834,0.9591\n", {"acc", "p"}),
        ("name,acc,p\nox,0.912,0.1\nelk,0.834,0.5\n", {"acc"}),
        ("name,acc,data_fraction\nox,0.912,0.5\nelk,0.834,1\n", {"acc"}),
        ("name,acc,max_length\nox,0.912,128\nelk,0.834,512\n", {"acc"}),
        ("name,acc,Cost ($/step)\nox,0.912,51.3\nelk,0.834,77.1\n", {"acc", "Cost ($/step)"}),
        ("name,acc\nox,91/100 (91.0%)\nelk,83 / 100 = 83.0%\n", {"acc"}),
        ("name,Map,success\nox,1,0.912\nox,2,0.712\nelk,1,0.834\nelk,2,0.634\n", {"success"}),
        (
            "parameter,value,acc\nact,relu,0.912\nact,gelu,0.922\nlr,0.1,0.834\nlr,0.2,0.844\n",
            {"acc"},
        ),
    ],
)
def test_metrics(scan, table, metrics):
    ledger = scan({"results/t.csv": table})
    assert set(ledger.metrics()["metric"]) == metrics
    assert ledger.problems().empty


def test_scores_that_are_all_unreadable_are_reported(scan):
    ledger = scan({"results/t.csv": "model,acc\nox,91/100\nelk,83/100\n"})
    assert "'83/100', '91/100', which is not a number" in ledger.problems()["reason"].item()


@pytest.mark.parametrize(
    ("table", "arms"),
    [
        ("prompt,f1\nshort,0.912\nlong,0.834\nnone,0.712\n", {"short", "long", "none"}),
        (
            "file,acc\na.jsonl,0.912\nb.jsonl,0.834\nc.jsonl,0.712\n",
            {f"file={n}.jsonl" for n in "abc"},
        ),
        ("id,description,acc\nE1,wider,0.912\nE2,deeper,0.834\n", {"wider", "deeper"}),
        ("Rank,Team,Score\n1,ox,0.912\n2,elk,0.834\n", {"Team=ox", "Team=elk"}),
        ("steps,fid\n10,20.12\n50,12.34\n100,9.87\n", {"steps=10", "steps=50", "steps=100"}),
        ("steps,fid\n10,20.12\n20,12.34\n30,9.87\n", {"t"}),
        ("depth,acc\nNone,0.912\n4,0.834\n8,0.851\n", {"None", "depth=4", "depth=8"}),
    ],
)
def test_a_few_rows_are_arms_whatever_their_column_is_called(scan, table, arms):
    assert set(scan({"results/t.csv": table}).runs()["arm"]) == arms


def test_a_time_only_tells_reruns_apart(scan):
    rows = [f"2026-01-0{n} 10:00:00,{arm},0.{n}12" for n, arm in enumerate(["ox", "elk", "ox"], 1)]
    arms = scan({"results/t.csv": "\n".join(["timestamp,model,acc", *rows])}).runs()["arm"]
    assert sorted(arm.partition(",")[0] for arm in arms) == ["elk", "ox", "ox"]
    assert arms.nunique() == 3


@pytest.mark.parametrize(
    "files",
    [
        {"t.csv": "method,accuracy,p_value\nox,81.2 ± 0.4,\nelk,85.3 ± 0.3,0.003\n"},
        {"t.csv": "method,mean,std,p_value\nox,81.23,0.41,\nelk,85.37,0.32,0.003\n"},
        {"t.csv": "model,mAP\nox,45\nelk,45\nemu,31\nyak,31\n"},
        {"t.json": {"prediction_file": "preds.json", "mean_score": 0.8123}},
    ],
)
def test_results_that_only_resemble_diagnostics_are_read(scan, files):
    assert len(scan({f"results/{name}": content for name, content in files.items()}).metrics())
