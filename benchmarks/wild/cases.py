"""The labels, how their tokens are matched, and the checkouts that they describe."""

from __future__ import annotations

import json
import math
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

Label: TypeAlias = dict[str, Any]

# The formats that docs/reading.md does not list as read, with the suffixes of their files.
UNREAD = {
    "pickle": (".pkl", ".pickle", ".pt", ".pth", ".joblib"),
    "other": (".html", ".mat", ".h5", ".pdf", ".png", ".xls", ".ods", ".rst", ".docx", ".py"),
}


def load(path: Path) -> Label:
    label: Label = json.loads(path.read_text(encoding="utf-8"))
    return label


def is_read(path: str) -> bool:
    return not any(PurePosixPath(path).suffix.lower() in each for each in UNREAD.values())


@cache
def _pattern(token: str) -> re.Pattern[str]:
    end = "(?![a-z0-9])" if token[-1].isalnum() else ""
    return re.compile(f"(?<![a-z0-9]){re.escape(token.lower())}{end}")


def has(token: str, text: str) -> bool:
    """Whether a token stands in the text, in any case, and not inside a longer word."""
    return _pattern(token).search(text.lower()) is not None


def longest(tokens: Iterable[str], text: str) -> str | None:
    return max((token for token in tokens if has(token, text)), key=len, default=None)


def close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-12)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


@cache
def names_metric(wanted: str, metric: str, condition: str = "") -> bool:
    """Whether a row has the label's metric: by name, as a nested name's tail, or as its task."""
    tails = [metric, *(metric[mark.end() :] for mark in re.finditer("[/.]", metric))]
    return condition == wanted or any(_words(tail) == _words(wanted) for tail in tails)


@dataclass(frozen=True)
class Question:
    """The authors' main comparison, and its answer."""

    metric: str
    direction: str
    values: dict[str, float]  # by arm token
    scope: tuple[str, ...]
    exclude: tuple[str, ...]
    held: tuple[str, ...]
    condition_tokens: tuple[str, ...]
    paths: tuple[str, ...]  # globs, from the checkout
    files: frozenset[str]  # what they match

    @classmethod
    def of(cls, label: Label, checkout: Path) -> Question:
        asked = label["question"]
        paths = tuple(asked.get("paths", ()))
        found = [
            path
            for glob in paths
            for path in ([checkout / glob] if (checkout / glob).exists() else checkout.glob(glob))
        ]
        return cls(
            asked["metric"],
            asked["direction"],
            {arm: asked["arm_values"][arm] for arm in asked["arms"]},
            tuple(asked["scope"]),
            tuple(asked["exclude"]),
            tuple(asked.get("held", ())),
            tuple(asked.get("condition_tokens", ())),
            paths,
            frozenset(path.relative_to(checkout).as_posix() for path in found),
        )

    def covers(self, source: str) -> bool:
        """Whether a run's source is one of the question's files, or a folder above or below one."""
        return not self.paths or any(
            f"{source}/".startswith(f"{file}/") or file.startswith(f"{source}/")
            for file in self.files
        )

    def arm_of(self, text: str, settings: str = "") -> str | None:
        """The arm that a run stands for, if it is in scope."""
        if any(token.lower() in text.lower() for token in self.exclude):
            return None
        if not all(has(token, f"{text} {settings}") for token in self.scope):
            return None
        return longest(self.values, text)

    def conditions_in(self, text: str) -> frozenset[str]:
        """The condition tokens in a text, less those that are part of a longer one there."""
        found = {token for token in self.condition_tokens if has(token, text)}
        return frozenset(t for t in found if not any(has(t, other) for other in found - {t}))

    def is_best(self, arm: str, among: Iterable[str]) -> bool:
        best = max if self.direction == "higher" else min
        return close(self.values[arm], best(self.values[other] for other in among))


def clone(label: Label, checkout: Path, remote: str) -> None:
    """Check out the labelled commit. The folder appears only once it is whole."""
    quiet = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"}
    checkout.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=checkout.parent) as scratch:
        work = Path(scratch, "work")
        work.mkdir()
        for command in (
            ["init"],
            ["fetch", "--depth=1", "--", remote.format(repo=label["repo"]), label["commit"]],
            ["checkout", "--detach", "FETCH_HEAD"],
        ):
            subprocess.run(
                ["git", *command], cwd=work, env=quiet, check=True, capture_output=True, text=True
            )
        work.rename(checkout)
