"""Which metric a user means: the one they named, or the default."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.model import Direction, Metric
from hermes_nb.vocabulary.directions import BUILT_IN, built_in_name, declared_entry, direction_of
from hermes_nb.vocabulary.roles import role_of, split_of
from hermes_nb.vocabulary.words import joined, leaf, words

_SPLIT_ORDER = {"test": 0, "val": 1, None: 2, "train": 3}
_TABLE_ORDER = {name: place for place, name in enumerate(BUILT_IN)}
_NEVER_DEFAULT = ("cost", "position", "step")
_HEADLINERS = ("acc", "accuracy", "accuracytop1", "map5095", "wer", "f1", "successrate", "mae",
               "rmse", "eprew")  # fmt: skip


def find_metric(wanted: str, names: Iterable[str]) -> str:
    """The one name that is `wanted`: exactly, in any case, or as the end of a nested name."""
    names = set(names)
    if wanted in names:
        return wanted
    for found in (
        [name for name in names if joined(name) == joined(wanted)],
        [name for name in names if joined(leaf(name)) == joined(wanted)],
        [name for name in names if wanted.endswith(f".{name}") and wanted.startswith("metrics.")],
        [
            name
            for name in names
            if joined(name) in (f"mean{joined(wanted)}", f"{joined(wanted)}mean")
        ],
        [name for name in names if joined(wanted) == f"mean{joined(name)}"],
    ):
        if len(found) == 1:
            return found[0]
        if found:
            raise LedgerError(f"{wanted!r} could be {listing(sorted(found))}. Name one in full.")
    raise unknown_name("metric", wanted, names)


def default_metric(
    arms: Iterable[Iterable[Metric]], declared: Mapping[str, Direction]
) -> str | None:
    """A declared, held-out score that most arms report; a cost only as a tool's headline.

    `arms` holds each arm's metrics. When only scores of undeclared direction qualify, the best of
    those is returned, for the caller to refuse by name.
    """
    reporting: dict[str, int] = {}
    splits: dict[str, str | None] = {}
    headlines: set[str] = set()
    for metrics in arms:
        for name, metric in {metric.name: metric for metric in metrics}.items():
            reporting[name] = reporting.get(name, 0) + 1
            splits[name] = split_of(metric)
            if metric.is_headline:
                headlines.add(name)
    scores = [
        name for name in reporting if name in headlines or role_of(name) not in _NEVER_DEFAULT
    ]
    most = max((reporting[name] for name in scores), default=0)

    def preference(name: str) -> tuple[object, ...]:
        entry = built_in_name(name) or ""
        return (
            role_of(name) == "setting",  # logged as it changes, such as a learning rate
            reporting[name] * 2 <= most,
            name not in headlines,
            direction_of(name, declared) is None and role_of(name) != "score",
            splits[name] == "train",
            direction_of(name, declared) is None,
            not entry and declared_entry(name, declared) is None,  # a part, such as `box_loss`
            -reporting[name],
            _SPLIT_ORDER.get(splits[name], 2),
            not {"best", "max", "min"}.isdisjoint(words(name)),
            _HEADLINERS.index(entry) if entry in _HEADLINERS else len(_HEADLINERS),
            entry == "loss" and splits[name] is None,
            _TABLE_ORDER.get(entry, len(_TABLE_ORDER)),
            role_of(name) != "score",
            len(name),
            name,
        )

    return min(scores, key=preference, default=None)
