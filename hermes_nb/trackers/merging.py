"""Two records of one execution, made one."""

from __future__ import annotations

from operator import attrgetter

from hermes_nb.model import Metric, Run, replace, setting_text
from hermes_nb.vocabulary.labels import take_fold, take_seed
from hermes_nb.vocabulary.roles import role_of

_GAPS = ("started", "notes", "family", "arm", "seed", "fold", "title", "home", "script", "argv",
         "commit", "stale")  # fmt: skip
_gaps_of = attrgetter(*_GAPS)
# All that `absorb` takes besides the settings. A plain config has none of it.
_extras_of = attrgetter(*_GAPS, "metrics", "files", "masked", "copies", "replaced", "goals",
                        "corpus_facts", "undecided", "units", "reasons")  # fmt: skip
_NO_EXTRAS = _extras_of(Run(name="", source_path=""))


def are_other_draws(one: Run, other: Run) -> bool:
    """Whether two records give different seeds or folds, so that no equal score makes them one."""
    for role in ("seed", "fold"):
        ours, theirs = _recorded(one, role), _recorded(other, role)
        if any(theirs.get(key, value) != value for key, value in ours.items()):
            return True
        named = _named(one, role), _named(other, role)
        if all(named) and named[0].isdisjoint(named[1]):
            return True
        known = named[0].union(ours.values()), named[1].union(theirs.values())
        if all(known) and known[0].isdisjoint(known[1]):
            return True
    return False


def _recorded(run: Run, role: str) -> dict[str, str]:
    return {
        key: setting_text(value)
        for key, value in run.config.items()
        if value is not None and role_of(key) == role
    }


def _named(run: Run, role: str) -> set[str]:
    take, stated = (take_seed, run.seed) if role == "seed" else (take_fold, run.fold)
    found = stated or take(run.name)[1] or take(run.title or "")[1]
    return set(found.split("/")) if found else set()


def _moved(metric: Metric, owner: Run, heir: Run) -> Metric:
    """A metric that keeps its file and its steps' name in another run."""
    if not metric.source and owner.source_path != heir.source_path:
        metric = replace(metric, source=owner.source_path)
    if metric.points and not metric.step_axis and owner.step_axis != heir.step_axis:
        metric = replace(metric, step_axis=owner.axis_of(metric))
    return metric


def absorb(run: Run, other: Run) -> Run:
    """`run` with its gaps filled from `other`. Where both have a metric or setting, `run` wins."""
    is_plain_config = other.status == "planned" and _extras_of(other) == _NO_EXTRAS
    if is_plain_config and not (run.files or run.masked or run.corpus_facts):
        paths = () if other.source_path == run.source_path else (other.source_path,)
        return replace(run, config=other.config | run.config, files=paths)
    held = {(metric.name, metric.condition) for metric in run.metrics} if other.metrics else ()
    added = [_moved(m, other, run) for m in other.metrics if (m.name, m.condition) not in held]
    files = dict.fromkeys((*run.files, other.source_path, *other.files))
    files.pop(run.source_path, None)
    gaps = _GAPS if _gaps_of(other).count(None) < len(_GAPS) else ()
    return replace(
        run,
        metrics=(*run.metrics, *added),
        config=other.config | run.config,
        status=other.status
        if run.status == "unknown" and other.status != "planned"
        else run.status,
        masked=tuple(dict.fromkeys(run.masked + other.masked)),
        files=tuple(files),
        copies=run.copies + other.copies,
        replaced=other.replaced | run.replaced,
        goals=other.goals | run.goals,
        corpus_facts=tuple(dict.fromkeys(run.corpus_facts + other.corpus_facts)),
        undecided=other.undecided | run.undecided,
        units=other.units | run.units,
        reasons=other.reasons | run.reasons,
        **{gap: getattr(other, gap) for gap in gaps if getattr(run, gap) is None},
    )
