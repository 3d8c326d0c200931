"""The arguments that commands share, and how their words become values."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from typing import get_args

from hermes_nb.commands.definitions import Argument
from hermes_nb.errors import LedgerError
from hermes_nb.model import Aggregate, AxisRole, Status


def _keys(words: list[str]) -> list[str]:
    return [key.strip() for word in words for key in word.split(",") if key.strip()]


def _filters(words: list[str]) -> dict[str, object]:
    """`K=V` words as a dict. A key that is given twice accepts either value."""
    values: dict[str, list[str]] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals or not key.strip() or key[-1] in "<>!":
            raise LedgerError(
                f"--where takes KEY=VALUE with no spaces, such as --where lr=0.001, not {word!r}. "
                "For any other test, filter the DataFrame."
            )
        values.setdefault(key.strip(), []).append(value.removeprefix("=").strip())
    return {key: found if len(found) > 1 else found[0] for key, found in values.items()}


def _roles(words: list[str]) -> dict[str, str]:
    roles: dict[str, str] = {}
    for word in words:
        axis, _, role = (part.strip() for part in word.rpartition("="))
        if not axis:
            raise LedgerError(
                f"--role takes AXIS=ROLE, such as --role name2=condition, not {word!r}."
            )
        if roles.setdefault(axis, role) != role:
            raise LedgerError(f"{axis!r} is given two roles: {roles[axis]} and {role}.")
    return roles


def _limit(words: list[str]) -> int:
    if not words[0].isdecimal():
        raise LedgerError(f"--limit takes a whole number, such as --limit 20, not {words[0]!r}.")
    return int(words[0])


def _whole(flag: str, words: list[str]) -> int:
    if not words[0].isdecimal() or len(words[0]) > 9:
        raise LedgerError(f"{flag} takes a whole number, such as {flag} 3, not {words[0]!r}.")
    return int(words[0])


def _labels(words: list[str]) -> dict[str, str]:
    """An arm's name may hold an `=` itself, as `lr=0.1` does, so the last one divides."""
    pairs = [word.rpartition("=") for word in words]
    for name, _, text in pairs:
        if not name or not text:
            raise LedgerError(f"--label takes NAME=TEXT, such as --label mlp=MLP, not {text!r}.")
    return {name: text for name, _, text in pairs}


def _jobs(words: list[str]) -> int:
    if not re.fullmatch(r"-1|[1-9]\d*", words[0]):
        raise LedgerError(f"--jobs takes a number of workers, or -1 for all, not {words[0]!r}.")
    return int(words[0])


ALL = Argument("--all", "Look at the whole ledger, not only at what this kernel has scanned.")
PROJECT = Argument("--project", "Only this project.", "P", names="project")
FAMILY = Argument(
    "--family", "Only this family, prefix of run names, folder, file or glob.", "F", names="family"
)
KEEP = Argument("--keep", "Save these flags as a family of this name.", "NAME")
FAMILIES = Argument(
    "FAMILY",
    "A family, a prefix of run names, or a folder, file or glob. Several make one table.",
    required=True,
    many=True,
    names="family",
)
METRIC = Argument(
    "--metric", "The metric. By default, a held-out score that most arms have.", "M", names="metric"
)
WHERE = Argument(
    "--where",
    "Only runs with this setting, arm, seed, status or condition.",
    "K=V",
    many=True,
    names="setting",
    convert=_filters,
)
LIMIT = Argument("--limit", "At most this many runs.", "N", convert=_limit)
JOBS = Argument(
    "--jobs", "Read with this many workers; -1 is one a core.", "N", keyword="n_jobs", convert=_jobs
)
DIRECTIONS = ("lower", "higher")
PINS = (
    Argument(
        "--role",
        f"Give an axis its role: {', '.join(get_args(AxisRole))}.",
        "AXIS=ROLE",
        keyword="roles",
        many=True,
        names="axis",
        convert=_roles,
    ),
    Argument("--by", "An axis that makes an arm.", "K", many=True, names="axis", convert=_keys),
    Argument(
        "--per", "An axis that makes a condition.", "K", many=True, names="axis", convert=_keys
    ),
    Argument("--pattern", "Group by path, with <arm>, <seed> and <condition>.", "P"),
)
OVERALL = Argument(
    "--overall",
    "One score for each arm across the conditions, and one verdict.",
    "|".join(get_args(Aggregate)),
    choices=get_args(Aggregate),
)
COST = Argument(
    "--cost", "Mark the arms that none beats on both this and the score.", "M", names="metric"
)
DIRECTION = Argument(
    "--direction", "Which way is better, this once.", "lower|higher", choices=DIRECTIONS
)
EXCLUDE = Argument("--exclude", "Leave this arm out.", "ARM", many=True, names="arm")
COMPARISON = (
    replace(FAMILIES, required=False, help=f"{FAMILIES.help} By default, the first family."),
    replace(METRIC, many=True, convert=lambda words: words if len(set(words)) > 1 else words[0]),
    DIRECTION,
    *PINS,
    WHERE,
    EXCLUDE,
    Argument(
        "--include",
        "Also rank runs of this status, such as unfinished.",
        "STATUS",
        many=True,
        choices=get_args(Status),
        convert=_keys,
    ),
    Argument("--baseline", "Measure each gap from this arm.", "ARM", names="arm"),
    Argument(
        "--at",
        "Each run's final value, its best checkpoint, its value at a step, or the mean of its "
        "curve or last N points. By default, the model that was kept.",
        "final|best|mean|last:N|STEP",
        choices=("final", "best", "mean"),
    ),
    Argument(
        "--select", "The metric that picks the best checkpoint or setting.", "M", names="metric"
    ),
    OVERALL,
    Argument(
        "--normalize",
        "Score each condition from 0 to 1: between two arms or numbers, or its worst and best arm.",
        "LOW:HIGH|minmax",
        choices=("minmax",),
    ),
    Argument(
        "--tune",
        "Pick this setting for each arm on validation.",
        "K",
        many=True,
        names="setting",
        convert=_keys,
    ),
    COST,
    PROJECT,
    ALL,
)
SCORES = (FAMILIES, *(argument for argument in COMPARISON[1:] if argument is not COST))
SMOOTH = Argument(
    "--smooth", "Each point as the mean of the last N.", "N", convert=partial(_whole, "--smooth")
)
LOOKS = (
    Argument("--digits", "So many decimals.", "N", convert=partial(_whole, "--digits")),
    Argument("--transpose", "Arms across. By default, whichever way fits."),
    Argument(
        "--label",
        "Print an arm, condition or metric under another name.",
        "NAME=TEXT",
        keyword="labels",
        many=True,
        convert=_labels,
    ),
    Argument("--caption", "The table's caption.", "TEXT"),
    Argument("--macros", "Write each number as a LaTeX command.", "FILE", names="path"),
)
PICTURES = ("arms", "ranks", "profile", "cost", "effects")
