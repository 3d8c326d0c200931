import os
import shutil
import subprocess

import pytest

from hermes_nb.compare import compare
from hermes_nb.compare.report import Request
from hermes_nb.model import Metric, Run
from hermes_nb.views.frames import comparison_frame


@pytest.fixture
def make_runs():
    """Runs from {arm: values}, or from {arm: {condition: values}}: one run for each seed."""

    def runs(arms, metric="accuracy", config=None, root="/somewhere/project"):
        made = []
        for arm, scores in arms.items():
            scores = scores if isinstance(scores, dict) else {None: scores}
            for seed, values in enumerate(zip(*scores.values(), strict=True)):
                metrics = [
                    Metric(metric, float(value), condition=condition)
                    for condition, value in zip(scores, values, strict=True)
                ]
                made.append(
                    Run(
                        name=f"{arm}_s{seed}",
                        source_path=f"results/{arm}_s{seed}.json",
                        metrics=tuple(metrics),
                        config=(config or {}).get(arm, {}),
                        project="project",
                        root=root,
                        family="study",
                        arm=arm,
                        seed=str(seed),
                        adapter="json",
                    )
                )
        return made

    return runs


@pytest.fixture
def ranked(make_runs):
    """A comparison frame, made by the real engine."""

    def frame(arms, metric="accuracy", config=None, title="study", **request):
        runs = make_runs(arms, metric, config)
        return comparison_frame(compare(runs, Request(title, metric, **request)), compare)

    return frame


@pytest.fixture
def clear(ranked):
    arms = {"wide": [91.2, 91.5, 91.9], "base": [90.1, 90.4, 90.6], "thin": [85.0, 85.2, 85.9]}
    return ranked(arms, config={"wide": {"d": 512}, "base": {"d": 256}, "thin": {"d": 64}})


@pytest.fixture
def close(ranked):
    return ranked(
        {"wide": [91.2, 91.5, 91.9], "base": [90.7, 91.0, 91.5], "thin": [85, 85.2, 85.9]}
    )


@pytest.fixture
def two_tasks(ranked):
    return ranked(
        {
            "wide": {"easy": [91.2, 91.5, 91.9], "hard": [40.1, 40.9, 41.5]},
            "base": {"easy": [90.1, 90.4, 90.6], "hard": [40.3, 41.2, 41.6]},
            "thin": {"easy": [85.0, 85.2, 85.9], "hard": [30.0, 30.2, 30.9]},
        }
    )


@pytest.fixture
def research(ledger, fixtures):
    ledger.scan(fixtures / "research")
    return ledger


@pytest.fixture(scope="session")
def program():
    """The path of a program that a test needs. Where CI is set, a missing one is a failure."""

    def find(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        if path is None:
            (pytest.fail if "CI" in os.environ else pytest.skip)(f"{names[0]} is not installed")
        return path

    return find


@pytest.fixture
def compiled(program, tmp_path):
    """What pdflatex logged, after it has compiled a table with no package but booktabs."""
    pdflatex = program("pdflatex")

    def log_of(table):
        start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        (tmp_path / "paper.tex").write_text(f"{start}\n{table}\n\\end{{document}}", "ascii")
        command = [
            pdflatex,
            "-no-shell-escape",
            "-halt-on-error",
            "-interaction=batchmode",
            "paper",
        ]
        finished = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
        log = (tmp_path / "paper.log").read_text(errors="replace")
        assert finished.returncode == 0, log
        return log

    return log_of
