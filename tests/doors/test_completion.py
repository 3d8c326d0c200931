"""Completion is asked of a real kernel, as a front end asks it."""

import json
import os

import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from hermes_nb import Ledger


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("completion")


@pytest.fixture(scope="module")
def client(folder):
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    inherited = {key: text for key, text in os.environ.items() if not key.startswith("LEDGER_")}
    manager.start_kernel(
        cwd=folder, env=inherited | {"HOME": str(folder), "USERPROFILE": str(folder)}
    )
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        execute(client, "%load_ext hermes_nb\n%reload_ext hermes_nb")
        yield client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def execute(client, code):
    reply = client.execute(code, reply=True, timeout=120)["content"]
    assert reply["status"] == "ok", reply


def completed(client, text):
    """The lines that the offered completions would leave, other than the line as it is."""
    reply = client.complete(text, reply=True, timeout=120)["content"]
    return list({text[: reply["cursor_start"]] + match for match in reply["matches"]} - {text})


@pytest.fixture(scope="module")
def scanned(client, folder):
    assert completed(client, "%runs compare l") == []
    assert not (folder / ".hermes").exists()
    runs = {
        "study/lm-mp2_a": {"val/loss": 1.0, "top@5 acc": 0.5, "lr": 0.1},
        "study/lm-mp2_b": {"val/loss": 2.0, "top@5 acc": 0.6, "lr": 0.2},
        "elsewhere/old_a": {"wer": 0.1},
        "elsewhere/old_b": {"wer": 0.2},
    }
    for name, values in runs.items():
        for seed in (0, 1):
            path = folder / f"{name}_seed{seed}.json"
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(values | {"seed": seed}))
    (folder / "my data").mkdir()
    (folder / "my data" / "train.txt").write_text("a\n")
    Ledger(folder / ".hermes" / "hermes.db").scan(folder / "elsewhere")
    execute(client, "%runs scan study\n%corpus scan --data 'my data' --name tiny\nchosen = 1")


@pytest.mark.parametrize(
    ("typed", "endings"),
    [
        ("%runs |com", ["compare"]),
        ("%runs |c", ["compare", "curves", "check", "changes"]),
        ("%corpus |v", ["verify"]),
        ("%runs compare |", ["lm-mp2"]),
        ("%runs compare |lm-m", ["lm-mp2"]),
        ("%runs compare |LM_m", ["lm-mp2"]),
        ("df = %runs compare |l", ["lm-mp2"]),
        ("x = 1\nif x:\n    %runs compare |l", ["lm-mp2"]),
        ("%runs compare |o", []),
        ("%runs compare --all |o", ["old"]),
        ("%runs compare lm-mp2 |--m", ["--metric"]),
        ("%runs compare lm-mp2 --baseline a |--ba", []),
        ("%runs compare lm-mp2 --metric |val/l", ["val/loss"]),
        ("%runs compare lm-mp2 |--metric=val/l", ["--metric=val/loss"]),
        ("%runs compare lm-mp2 --metric |top@", ["'top@5 acc'"]),
        ('%runs compare lm-mp2 --metric |"top@5 a', ['"top@5 acc"']),
        ("%runs compare lm-mp2 --baseline |", ["a", "b"]),
        ("%runs compare lm-mp2 --at |b", ["best"]),
        ("%runs compare lm-mp2 --where |l", ["lr="]),
        ("%runs compare nothing --metric |", []),
        ("%runs list --project |", ["study"]),
        ("%runs forget |e", ["elsewhere"]),
        ("%runs show |lm-mp2_a", ["lm-mp2_a_seed0", "lm-mp2_a_seed1"]),
        ("%runs direction val/loss |l", ["lower"]),
        ("%corpus show |t", ["tiny"]),
        ("%runs scan |stu", ["study/"]),
        ("%runs scan |~/stu", ["~/study/"]),
        ("%corpus scan --data |my", ["'my data/"]),
        ("%corpus scan --data |'my data/t", ["'my data/train.txt'"]),
        ("%runs compare $|chos", ["chosen"]),
        ("|chos", ["chosen"]),
    ],
)
def test_completion(client, scanned, typed, endings):
    before, _, word = typed.partition("|")
    assert sorted(completed(client, before + word)) == sorted(before + end for end in endings)
