"""Configs that have no result yet, put in the family that they were written for."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from hermes_nb.layout.tokens import between, tokens
from hermes_nb.model import Run, fold_name, replace


def is_adopted(run: Run) -> bool:
    return run.status == "planned" and run.given is None and run.family is not None


def without_adopted(runs: Sequence[Run]) -> Sequence[Run]:
    """A config lies elsewhere than the results, so its path would add axes to their layout."""
    return [run for run in runs if not is_adopted(run)] or runs


def adopt_planned(planned: Sequence[Run], placed: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    """The configs that found a family, by its name or by their neighbours, and the others."""
    families = {fold_name(run.family or ""): run for run in placed}
    neighbours: dict[str, Counter[str]] = defaultdict(Counter)
    for run in placed if planned else ():
        for path in run.files:
            neighbours[path.rpartition("/")[0]][fold_name(run.family or "")] += 1
        if run.files:
            neighbours[run.name.rpartition("/")[0]][fold_name(run.family or "")] += 1
    adopted, left = [], []
    for run in planned:
        folder, _, name = run.name.rpartition("/")
        cuts = range(len(tokens(name)) - 1, 0, -1)
        cut = next((at for at in cuts if fold_name(between(name, 0, at)) in families), 0)
        if cut:
            host = families[fold_name(between(name, 0, cut))]
        elif len(neighbours[folder]) == 1:
            host = families[next(iter(neighbours[folder]))]
        else:
            left.append(run)
            continue
        adopted.append(replace(run, family=host.family, arm=between(name, cut), rule=host.rule))
    return adopted, left
