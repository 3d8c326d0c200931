"""Two records of one execution, made one."""

from __future__ import annotations

from hermes_nb.model import Run, replace


def absorb(run: Run, other: Run) -> Run:
    """`run` with its gaps filled from `other`. Where both have a metric or setting, `run` wins."""
    held = {(metric.name, metric.condition) for metric in run.metrics}
    added = [
        metric
        if metric.source or other.source_path == run.source_path
        else replace(metric, source=other.source_path)
        for metric in other.metrics
        if (metric.name, metric.condition) not in held
    ]
    files = dict.fromkeys((*run.files, other.source_path, *other.files))
    files.pop(run.source_path, None)
    gaps = ("started", "notes", "family", "arm", "seed", "fold", "title", "home", "script", "argv",
            "commit", "stale")  # fmt: skip
    return replace(
        run,
        metrics=(*run.metrics, *added),
        config=other.config | run.config,
        status=other.status
        if run.status == "unknown" and other.status != "planned"
        else run.status,
        files=tuple(files),
        goals=other.goals | run.goals,
        corpus_facts=tuple(dict.fromkeys(run.corpus_facts + other.corpus_facts)),
        undecided=other.undecided | run.undecided,
        units=other.units | run.units,
        reasons=other.reasons | run.reasons,
        **{gap: getattr(other, gap) for gap in gaps if getattr(run, gap) is None},
    )
