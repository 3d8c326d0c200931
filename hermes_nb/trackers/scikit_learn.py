"""scikit-learn's `cv_results_`, saved as a table or as JSON: a run for each candidate and fold."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hermes_nb.adapter import Format
from hermes_nb.formats.documents import flatten
from hermes_nb.formats.file_names import without_suffix
from hermes_nb.formats.numbers import as_number
from hermes_nb.formats.tables import Table
from hermes_nb.model import Config, Metric, Run, setting_text, varying_keys
from hermes_nb.trackers.fields import mapping, records

_OWN = re.compile(r"params$|(?:param|split\d+|mean|std|rank)_")
_FOLD = re.compile(r"split(\d+)_((?:test|train)_.+)")
_Content = Table | dict[str, Any] | list[Any]


def fits(content: Any) -> bool:
    content = content[0] if isinstance(content, list) and content else content
    names = content.columns if isinstance(content, Table) else mapping(content)
    starts = ("split0_test_", "rank_test_", "param_")
    return all(any(str(name).startswith(start) for name in names) for start in starts)


def runs(content: _Content, path: str, _name: str) -> Iterator[Run]:
    rows = _rows(content)
    settings = [_settings(row) for row in rows]
    for place, (row, name) in enumerate(zip(rows, _candidates(settings), strict=True)):
        # A column such as `model` parts several searches in one table.
        searches = {k: v for k, v in row.items() if isinstance(v, str) and not _OWN.match(k)}
        config = flatten(searches) | settings[place]
        for fold, metrics in _folds(row).items():
            yield Run(
                name=f"{without_suffix(path)}/candidate_{place}/split{fold}",
                source_path=path,
                metrics=tuple(metrics),
                config=config,
                labels=(*searches.items(), ("estimator", name), ("fold", fold)),
                goals={m.name: "higher" for m in metrics if not m.name.endswith("_time")},
            )


def _rows(content: _Content) -> list[dict[str, Any]]:
    if isinstance(content, Table):
        rows = records(content)
        for name, places in content.nones.items():  # None is a chosen value, and not a missing one
            for place in places:
                rows[place][name] = "None"
        return rows
    if isinstance(content, list):
        return records(content)
    columns = {k: list(v.values()) if isinstance(v, dict) else v for k, v in content.items()}
    lists = {key: cells for key, cells in columns.items() if isinstance(cells, list)}
    return records(Table(lists)) if len(set(map(len, lists.values()))) == 1 else []


def _candidates(settings: list[Config]) -> list[str]:
    """Each is named by all the parameters that vary, in no more digits than tell them apart."""
    keys = dict.fromkeys(key for config in settings for key in config)
    varying = varying_keys(settings)

    def name(config: Config, digits: int) -> str:
        values = ((key, config[key]) for key in varying or keys if key in config)
        return ",".join(
            f"{k}={v:.{digits}g}" if isinstance(v, float) and v % 1 else f"{k}={setting_text(v)}"
            for k, v in values
        )

    short, full = ([name(config, digits) for config in settings] for digits in (4, 12))
    return short if len(set(short)) == len(set(full)) else full


def _settings(row: Mapping[str, Any]) -> Config:
    stated = {
        key.removeprefix("param_"): value
        for key, value in row.items()
        if key.startswith("param_") and value is not None
    }
    # pandas saves `None` as a blank, but the printed dict has it.
    nones = re.findall(r"'(\w+)': None", str(row.get("params")))
    return flatten(dict.fromkeys(nones) | stated)


def _folds(row: Mapping[str, Any]) -> dict[str, list[Metric]]:
    """A halving search's rounds are conditions. The mean times are kept with the first fold."""
    resources = row.get("n_resources")
    condition = None if resources is None else f"n_resources={setting_text(resources)}"
    folds: dict[str, list[Metric]] = {}
    for key, cell in row.items():
        if found := _FOLD.fullmatch(key):
            value = as_number(cell)  # blank where the fit failed
            split = "train" if found[2].startswith("train") else "val"
            metric = Metric(
                found[2], float("nan") if value is None else value, None, split, condition
            )
            folds.setdefault(found[1], []).append(metric)
    for name in ("fit_time", "score_time"):
        if (value := as_number(row.get(f"mean_{name}"))) is not None:
            sd = as_number(row.get(f"std_{name}"))
            mean = Metric(f"mean_{name}", value, condition=condition, sd=sd, is_overall=True)
            folds["0"].append(mean)
    return folds


FORMAT = Format("scikit-learn", "a fold's score, where higher is better", fits, runs)
