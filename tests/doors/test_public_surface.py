"""What users may rely on. A name can be added here, and never changed or taken away.

Commands and flags are held to docs/commands.md by test_docs.py, and the tools of the MCP server
to docs/agents.md by test_mcp.py.
"""

import inspect
from typing import get_args

import pandas as pd
import pytest

import hermes_nb
from hermes_nb.compare.checks import CHECKS
from hermes_nb.compare.report import VerdictKind
from hermes_nb.views.export import FORMATS, as_data

EXPORTED = """Ledger LedgerError Metric RunRecord UndeclaredDirection __version__
load_ipython_extension register_adapter unload_ipython_extension"""

LEDGER = """\
changes(since=None, *, project=None)
check(path, *, tables=False)
compare(family=None, metric=None, *, direction=None, by=None, per=None, roles=None, where=None, \
exclude=None, include=None, baseline=None, at=None, select=None, pattern=None, project=None, \
overall=None, normalize=None, tune=None, cost=None, keep=None)
corpus
curves(family, metric=None, *, project=None, smooth=None, **flags)
declare(metric, direction)
detail(project, name)
directions(metric=None)
effects(family, metric=None, **flags)
explore()
families(project=None)
forget(project)
grid(family=None, metric=None, **flags)
ignore(glob=None, *, project=None, undo=False)
known_roots(project=None)
layout(family, *, roles=None, by=None, per=None, pattern=None, project=None)
metrics(project=None, family=None, where=None)
names(kind, project=None, family=None)
path
problems()
report(families=None, save='report.html', *, project=None)
rescan(project=None, *, n_jobs=1, progress=None)
runs(project=None, family=None, where=None, limit=None)
scan(root='.', project=None, workspace=False, *, n_jobs=1, progress=None)
scoped()
table(family, metric=None, *, overall=None, digits=None, transpose=None, labels=None, \
caption=None, macros=None, **flags)
why(path)"""

CORPUS = """\
detect(path)
list()
overlap(name, columns=(), *, progress=None)
scan(data, hash=False, name=None, *, progress=None)
show(name)
verify(name=None, *, progress=None)"""

ACCESSOR = """\
caveats()
compare(metric=None, *, by=None, seed=None, per=None, roles=None, direction=None, baseline=None, \
at=None, select=None, include=None, overall=None, normalize=None, tune=None, cost=None)
diff()
effects(metric=None, **flags)
layout(metric=None, *, by=None, seed=None, per=None, roles=None)
plot(x=None, *, condition=None, ax=None, kind=None, caption=True)
style()
table(metric=None, *, overall=None, digits=None, transpose=None, labels=None, caption=None, \
macros=None, **flags)
to_latex(caption=None, label=None)
to_markdown(caption=None)
verdict
verdicts"""

RUN = "project name family arm seed status"
COLUMNS = {
    "scan": "project status runs families skipped note",
    "problems": "project path reason",
    "why": "run key role value reason",
    "families": "project family runs arms seeds conditions metric grouping leader verdict minor",
    "grid": "arm condition seed reason run command",
    "changes": "when project family change name before after",
    "runs": f"{RUN} started headline_metric headline_value corpus adapter source_path "
    "metrics.val_loss config.lr",
    "metrics": f"{RUN} condition metric split value step min max points n stderr source_path",
    "detail": "section key value number",
    "compare": "condition rank arm value sd seeds gap gap_low gap_high step corpus flags runs "
    "source_path config.lr",
    "curves": f"{RUN} condition metric step value source_path",
    "check": "location run metric claimed recorded result note",
    "directions": "metric direction source projects",
    "caveats": "condition code severity arms message",
    "diff": "arm config.lr",
    "corpus.scan": "name split role format n_files n_records n_tokens n_bytes fingerprint_kind",
    "corpus.list": "name runs source config tokenizer seq_len splits fingerprint_kind basis",
    "corpus.show": "field value grade evidence",
    "corpus.verify": "name check result path note",
    "corpus.detect": "field value grade evidence note",
    "corpus.overlap": "name split records in_train share skipped examples",
    "forget": "project runs",
}
COMPARISON = "title metric direction basis grouping reader summary baseline verdicts columns rows"
VERDICT = """condition kind leader contenders margin interval text corpus caveats checked evidence
more_seeds"""
DETAIL = f"{RUN} started adapter source_path notes config metrics"
KINDS = (
    "clear likely too_close ahead_on_test_set unreplicated not_comparable single_arm unconfirmed"
)
CODES = """failed_runs corpus_differs split_differs scale_mismatch mixed_checkpoints mixed_readings
stale_source steps_differ picked_on_test confounded eval_size_differs train_metric
metrics_disagree mixed_arm identical_arms code_differs best_differs train_test_overlap
small_sample missing_metric duplicate_runs edge_of_sweep unequal_search"""


def spelled(function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(bare))


def members(instance):
    """Each public name, with its parameters if it is a method."""
    return [
        name + spelled(getattr(instance, name))
        if callable(inspect.getattr_static(instance, name))
        else name
        for name in dir(instance)
        if not name.startswith("_")
    ]


def lacking(promised, actual):
    return set(promised.split()) - set(actual)


def test_the_exported_names():
    assert dir(hermes_nb) == hermes_nb.__all__ == EXPORTED.split()
    assert all(hasattr(hermes_nb, name) for name in EXPORTED.split())
    assert issubclass(hermes_nb.UndeclaredDirection, hermes_nb.LedgerError)


def test_the_methods_and_their_arguments(ledger):
    assert spelled(hermes_nb.Ledger) == "(db=None)"
    assert members(ledger) == LEDGER.splitlines()
    assert members(ledger.corpus) == CORPUS.splitlines()
    assert members(pd.DataFrame().ledger) == ACCESSOR.splitlines()


def test_what_a_plugin_uses():
    assert spelled(hermes_nb.register_adapter) == "(discover, directions=None)"
    assert spelled(hermes_nb.RunRecord) == (
        "(name, source_path, metrics, config=<factory>, family=None, arm=None, seed=None, "
        "status='unknown', started=None, notes=None)"
    )
    assert spelled(hermes_nb.Metric).startswith(
        "(name, value, step=None, split=None, condition=None, n=None, stderr=None"
    )


def test_the_words_that_a_program_branches_on():
    assert set(get_args(VerdictKind)) == set(KINDS.split())
    assert not lacking(CODES, CHECKS)
    assert FORMATS == ("text", "json", "csv", "markdown", "latex", "html")


@pytest.fixture
def frames(ledger, study, write):
    line = "a record that is long enough to be compared\n"
    data = write({"train.txt": line, "test.txt": line, "train.py": "", "N.md": ""}, "data")
    return {
        "scan": ledger.scan(study),
        "problems": ledger.problems(),
        "why": ledger.why(study / "results/depth_deep_seed0.json"),
        "families": ledger.families(),
        "grid": ledger.grid("depth"),
        "changes": ledger.changes(),
        "runs": ledger.runs(),
        "metrics": ledger.metrics(),
        "detail": ledger.detail("study", "depth_deep_seed0"),
        "compare": (comparison := ledger.compare("depth")),
        "curves": ledger.curves("depth"),
        "check": ledger.check(data / "N.md"),
        "directions": ledger.directions(),
        "caveats": comparison.ledger.caveats(),
        "diff": comparison.ledger.diff(),
        "corpus.scan": ledger.corpus.scan(data),
        "corpus.list": ledger.corpus.list(),
        "corpus.show": ledger.corpus.show("data"),
        "corpus.verify": ledger.corpus.verify(),
        "corpus.detect": ledger.corpus.detect(data / "train.py"),
        "corpus.overlap": ledger.corpus.overlap("data"),
        "forget": ledger.forget("study"),
    }


def test_the_columns_of_each_frame(frames):
    missing = {name: lacking(columns, frames[name]) for name, columns in COLUMNS.items()}
    assert {name: columns for name, columns in missing.items() if columns} == {}


def test_the_keys_of_json(frames):
    assert all(as_data(frame)["columns"] == list(frame) for frame in frames.values())
    assert not lacking(DETAIL, as_data(frames["detail"])["run"])
    comparison = as_data(frames["compare"])
    (verdict,) = comparison["verdicts"]
    assert not lacking(COMPARISON, comparison)
    assert not lacking(VERDICT, verdict)
    assert not lacking(VERDICT, dir(frames["compare"].ledger.verdict))
    assert not lacking("state text suggestion", verdict["corpus"])


def test_the_explorer(ledger, study):
    ledger.scan(study)
    assert not lacking("frame command choose", dir(ledger.explore()))
