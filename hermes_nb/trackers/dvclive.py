"""DVCLive: `metrics.json` and `params.yaml`, with a series for each metric in `plots/metrics/`."""

from __future__ import annotations

from collections.abc import Container, Iterator
from posixpath import basename

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.documents import flatten, load_json, load_yaml
from hermes_nb.model import Reading, Remark, Run, replace
from hermes_nb.trackers.claiming import present
from hermes_nb.trackers.curve_checksums import marks_of
from hermes_nb.trackers.fields import folder_name, load_optional, mapping
from hermes_nb.trackers.logged_points import Series, numbers_in
from hermes_nb.trackers.text_logs import read_columns

SUMMARY, _PARAMS, _SERIES = "metrics.json", "params.yaml", "plots/metrics/"


def claim(tree: Tree) -> Iterator[Unit]:
    for folder, names in tree.folders.items():
        if (SUMMARY in names or basename(folder) == "dvclive") and (unit := unit_in(tree, folder)):
            yield unit


def unit_in(tree: Tree, folder: str) -> Unit | None:
    """The folder's files, if DVCLive wrote it."""
    series = [f for f in tree.under(join(folder, _SERIES[:-1])) if f.endswith(".tsv")]
    summary = present(tree, folder, SUMMARY)
    if not series and not (summary and basename(folder) == "dvclive"):
        return None
    files = (*summary, *series, *present(tree, folder, _PARAMS))
    covers = (*tree.under(join(folder, "plots")), *present(tree, folder, "report.md"))
    return Unit(tree.root, folder, files, covers)


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    summary = mapping(load_optional(unit, join(unit.key, SUMMARY), load_json, remarks))
    stated, series, start = numbers_in(summary, "/"), Series(), join(unit.key, _SERIES)
    for file in unit.files:
        if file.startswith(start):
            name = file[len(start) : -len(".tsv")]
            columns = list(read_columns(unit, file, ["step"], remarks).values())
            if columns:  # the value comes last, after any timestamp
                series.extend(name, *columns[-1])
    run = Run(
        name=folder_name(unit, unit.key),
        source_path=unit.files[0],
        files=unit.files[1:],
        metrics=tuple(
            metric if metric.name in stated else replace(metric, source=f"{start}{metric.name}.tsv")
            for metric in series.metrics(stated)
        ),
        config=flatten(mapping(load_optional(unit, join(unit.key, _PARAMS), load_yaml, remarks))),
        home=unit.key or None,
    )
    return Reading([replace(run, marks=marks_of(run.metrics))], remarks)


ADAPTER = Adapter("dvclive", 3, "DVCLive's metrics.json", claim, read)
