"""Grouped runs in a line or two, for tests of the engine."""

import math

from hermes_nb.compare import compare
from hermes_nb.compare.report import Request
from hermes_nb.model import Curve, Metric, Run, Samples, replace
from hermes_nb.vocabulary.summary import from_curve, from_samples

NAN = math.nan
HIGH, LOW, NEAR = [91.2, 91.5, 91.9], [90.1, 90.4, 90.6], [90.7, 91.0, 91.5]


def run(arm, *metrics, seed=None, name=None, **fields):
    name = name or (arm if seed is None else f"{arm}_s{seed}")
    seed = None if seed is None else str(seed)
    return Run(name=name, source_path=f"{name}.json", arm=arm, seed=seed, metrics=metrics, **fields)


def seeds(arm, values, metric="acc", of_metric=None, **fields):
    return [
        run(arm, Metric(metric, float(value), **(of_metric or {})), seed=seed, **fields)
        for seed, value in enumerate(values)
    ]


def single(arm, value, metric="acc", config=None, **of_metric):
    return run(arm, Metric(metric, float(value), **of_metric), config=config or {})


def folds(arm, values):
    return [
        run(arm, Metric("acc", value), name=f"{arm}_f{fold}", fold=str(fold))
        for fold, value in values.items()
    ]


def curve(name, values, steps=None):
    return from_curve(name, Curve(steps or list(range(1, len(values) + 1)), values))


def scored(arm, values, metric="acc", ids=None, seed=None, **more):
    ids = [f"item{i}" for i in ids or range(len(values))]
    samples = Samples(ids, [float(value) for value in values], **more)
    return run(arm, from_samples(metric, samples), seed=seed)


def also(runs, metric, values):
    return [
        replace(each, metrics=(*each.metrics, Metric(metric, value)))
        for each, value in zip(runs, values, strict=True)
    ]


def compared(runs, **request):
    return compare(runs, Request(**request))


def verdict(runs, **request):
    (only,) = compared(runs, **request).verdicts
    return only


def caveat(runs, code, **request):
    """The first caveat of that code, or None."""
    return next((c for c in verdict(runs, **request).caveats if c.code == code), None)


def rows(runs, **request):
    return {row.arm: row for row in compared(runs, **request).rows}
