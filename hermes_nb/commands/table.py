"""Every command. Each is a few lines over a method of `Ledger`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hermes_nb.commands.arguments import (
    ALL,
    COMPARISON,
    DIRECTION,
    DIRECTIONS,
    EXCLUDE,
    FAMILIES,
    FAMILY,
    JOBS,
    KEEP,
    LIMIT,
    LOOKS,
    METRIC,
    PICTURES,
    PINS,
    PROJECT,
    SCORES,
    SMOOTH,
    WHERE,
)
from hermes_nb.commands.definitions import Argument, Command, Group, MethodsByName
from hermes_nb.commands.keywords import keywords_of
from hermes_nb.errors import LedgerError

if TYPE_CHECKING:
    from hermes_nb.ledger import Ledger
else:
    Ledger = MethodsByName()  # help needs this table, and not pandas


def _plot(
    ledger: Ledger,
    x: str | None = None,
    condition: str | None = None,
    save: str | None = None,
    kind: str | None = None,
    **keywords: Any,
) -> object:
    if kind == "ranks":  # at once, since unlike scales bear no other
        keywords.setdefault("overall", "rank")
    accessor: Any = ledger.compare(**keywords).ledger  # the stubs of pandas take it for a column
    axes = accessor.plot(x, condition=condition, kind=kind)
    if save:
        try:
            axes.figure.savefig(Path(save).expanduser(), bbox_inches="tight")
        except (OSError, ValueError) as error:
            raise LedgerError(f"The plot cannot be saved as {save}: {error}") from None
    return axes


def _explore(ledger: Ledger) -> object:
    flags = [
        argument for argument in COMPARISON if argument.is_flag and argument not in (ALL, PROJECT)
    ]
    explorer = ledger.explore()
    explorer.take_flags(partial(keywords_of, "%runs compare", flags))
    return explorer


def _direction(ledger: Ledger, metric: str | None = None, direction: str | None = None) -> object:
    if metric and direction:
        return ledger.declare(metric, direction)
    return ledger.directions(metric)


_RUNS = (
    Command(
        "scan",
        "Read the results in a folder. Nothing in it is changed.",
        Ledger.scan,
        (
            Argument(
                "DIR", "The folder; by default the current one.", keyword="root", names="path"
            ),
            Argument("--project", "Only this project of a workspace.", "P", names="project"),
            Argument("--workspace", "Take each subfolder as a project."),
            JOBS,
        ),
        {
            "~/research": "Read every project in a folder; a rescan reads only what changed",
            '"D:\\My runs" --workspace --jobs 4': "One project a subfolder, on four cores",
        },
    ),
    Command(
        "compare",
        "Rank a family's arms, and say how far to believe the ranking.",
        Ledger.compare,
        (*COMPARISON, KEEP),
        {
            "lm_ablation": "Which arm won?",
            "lm_ablation --metric val_loss --baseline adamw": "Each arm's gap from one arm",
            "sweep --by lr --per dataset": "Say what makes an arm, and what is held fixed",
            "sweep --role folder2=condition": "Give an axis its role; layout lists the axes",
            "sweep --where layers=6 --exclude debug": "Only some of the runs",
            "sweep --metric test_acc --at best": "Test score at the best validation checkpoint",
            "sweep --at 2000 --include unfinished": "An equal budget, with jobs still running",
            "pe --pattern 'results/<condition>_pe_<arm>_s<seed>.json'": "Group by path",
            "sweep --tune lr --overall rank": "Each arm at its best rate, across the tasks",
            "atari --overall iqm --normalize random:human": "Scores between two reference arms",
            "sweep --cost train_time": "Which arms are worth what they cost?",
            "new_models baselines": "Two families in one table",
            "results/ --per dataset --keep main": "Save it as a family, which gains new runs",
        },
    ),
    Command(
        "layout",
        "Show what varies in a family, what each axis was taken for, and why.",
        Ledger.layout,
        (FAMILIES, *PINS, PROJECT, ALL),
        {
            "sweep": "Which axis is the arm, and how sure is that?",
            "results/ --role folder2=condition": "A whole folder, with one role given",
        },
    ),
    Command(
        "families",
        "List what can be compared, with leaders and verdicts, the most important first.",
        Ledger.families,
        (PROJECT, ALL),
        {"": "Who leads where?", "--all": "Also what other notebooks have scanned"},
    ),
    Command(
        "changes",
        "Show what is new: runs that came, changed, failed or went, and verdicts that moved.",
        Ledger.changes,
        (
            Argument("--since", "Such as 12h, 3d, friday or a date; by default a week.", "WHEN"),
            PROJECT,
            ALL,
        ),
        {"": "What happened in the last week?", "--since friday": "And over the weekend?"},
    ),
    Command(
        "list",
        "List runs, each with its metrics and settings.",
        lambda ledger, **keywords: ledger.runs(**keywords),
        (PROJECT, FAMILY, WHERE, LIMIT, ALL),
        {
            "--family sweep --where lr=0.001": "Some of one family",
            "--where status=failed": "Crashes",
        },
    ),
    Command(
        "metrics",
        "List every number, one row per run and metric.",
        lambda ledger, **keywords: ledger.metrics(**keywords),
        (PROJECT, FAMILY, WHERE, ALL),
        {"--family sweep": "A long table for groupby or seaborn"},
    ),
    Command(
        "show",
        "Show one run: settings, metrics, files and its config's header.",
        lambda ledger, name, project=None: ledger.detail(project, name),
        (
            Argument("RUN", "A run's name.", keyword="name", required=True, names="run"),
            PROJECT,
            ALL,
        ),
        {"lm_ablation_ortho_seed0": "Everything that is known of one run"},
    ),
    Command(
        "curves",
        "Read a family's curves, one row per run and step.",
        Ledger.curves,
        (*SCORES, SMOOTH),
        {
            "lm_ablation --metric val_loss": "The points behind each final value",
            "agents --smooth 10 --overall mean": "Each seed's smoothed curve across the tasks",
        },
    ),
    Command(
        "table",
        "Make the paper's table: arms by conditions and metrics.",
        Ledger.table,
        (*SCORES, *LOOKS),
        {
            "sweep --tune lr --overall rank --digits 3": "Tuned arms by tasks, with mean ranks",
            "sweep --metric accuracy --metric f1 --label mlp=MLP": "Two metrics, and a label",
            "sweep --macros numbers.tex": "Each number as a command, for the prose",
        },
    ),
    Command(
        "effects",
        "Show which factor matters: main effects and pairwise interactions.",
        Ledger.effects,
        SCORES,
        {
            "sweep": "The effect of each level, with its interval",
            "sweep --overall mean --baseline plain": "Across the tasks, against one arm's levels",
        },
    ),
    Command(
        "plot",
        "Draw a comparison: each arm with its seeds and interval.",
        _plot,
        (
            *COMPARISON,
            Argument("--kind", "The picture.", "|".join(PICTURES), choices=PICTURES),
            Argument("--x", "Draw the score against this setting.", "K", names="setting"),
            Argument("--condition", "Draw only this condition.", "C", names="condition"),
            Argument("--save", "Write it to a .png, .pdf or .svg.", "FILE", names="path"),
        ),
        {
            "lm_ablation": "Draw it",
            "sweep --kind ranks": "A critical-difference diagram",
            "sweep --x lr": "Score against learning rate",
            "lm_ablation --save arms.pdf": "Keep it for a paper",
        },
    ),
    Command(
        "grid",
        "List what to run next: failed runs, missing cells, and seeds for a close call.",
        Ledger.grid,
        (COMPARISON[0], METRIC, DIRECTION, *PINS, WHERE, EXCLUDE, PROJECT, ALL),
        {
            "sweep": "What is still needed, and with which command lines?",
            "sweep --exclude debug --where condition=cifar10": "Only a part of it",
        },
    ),
    Command(
        "report",
        "Write one HTML file for someone who has no notebook.",
        Ledger.report,
        (
            Argument(
                "FAMILY",
                "A family; by default, all but the minor ones.",
                keyword="families",
                many=True,
                names="family",
            ),
            Argument("--save", "The .html file to write.", "FILE", required=True, names="path"),
            PROJECT,
            ALL,
        ),
        {
            "--save report.html": "The comparisons that matter",
            "lm_ablation sweep --save report.html": "Only these, each in its own section",
        },
    ),
    Command(
        "explore",
        "Choose family, metric and baseline in a widget.",
        _explore,
        (ALL,),
        {"": "Browse what was scanned"},
        needs_notebook=True,
    ),
    Command(
        "check",
        "Check the claims or the tables of a write-up against the runs.",
        Ledger.check,
        (
            Argument(
                "FILE", "A .md, .ipynb or .tex file.", keyword="path", required=True, names="path"
            ),
            Argument("--tables", "Also check each number in its tables, with no annotation."),
            ALL,
        ),
        {
            "INDEX.md": "Check each <!-- claim: PROJECT/RUN metric=NAME value=NUMBER -->",
            "README.md --tables": "Find the numbers that have gone stale",
        },
        failures=("contradicted", "unsupported", "ambiguous", "malformed"),
    ),
    Command(
        "problems",
        "List the files that looked like results and were not read.",
        Ledger.problems,
        (ALL,),
        {"": "What was left out, and why?"},
    ),
    Command(
        "why",
        "Explain how one file was read, or why it was not.",
        Ledger.why,
        (Argument("PATH", "A file in a scanned project.", required=True, names="path"), ALL),
        {"results/final.json": "Which keys became metrics, and which settings?"},
    ),
    Command(
        "ignore",
        "Pass over files that are no results, or list what is ignored.",
        Ledger.ignore,
        (
            Argument("GLOB", "A path, or a line as in .gitignore.", many=True, names="path"),
            Argument("--undo", "Read those files again."),
            PROJECT,
            ALL,
        ),
        {
            "debug/ '*_stats.json'": "Keep them out of this project's runs and problems",
            "debug/ --undo": "Take it back",
            "": "What is ignored, and how many files is that?",
        },
    ),
    Command(
        "direction",
        "Show or declare whether lower or higher is better.",
        _direction,
        (
            Argument("METRIC", "A metric; by default, all of them.", names="metric"),
            Argument("lower|higher", "Declare it.", keyword="direction", choices=DIRECTIONS),
            ALL,
        ),
        {"regret lower": "Declare it, for every project", "": "Show each metric's direction"},
    ),
    Command(
        "forget",
        "Drop a project from the ledger. Its files are not touched.",
        Ledger.forget,
        (Argument("PROJECT", "A project.", required=True, names="project"),),
        {"old_sweeps": "Drop it; a scan brings it back"},
    ),
)

_NAME = Argument("NAME", "A corpus.", required=True, names="corpus")
_CORPUS = (
    Command(
        "scan",
        "Measure a data folder or file, by split.",
        lambda ledger, **keywords: ledger.corpus.scan(**keywords),
        (
            Argument("--data", "The folder or file.", "DIR", required=True, names="path"),
            Argument("--hash", "Fingerprint its content, not its sizes and dates."),
            Argument("--name", "The corpus's name; by default the folder's.", "N", names="corpus"),
        ),
        {
            "--data data/wikitext2": "Count records and bytes",
            "--data data/wt2 --hash --name wikitext2": "Hash it, so that a change can be proved",
        },
    ),
    Command(
        "verify",
        "Check that measured data is still what it was.",
        lambda ledger, **keywords: ledger.corpus.verify(**keywords),
        (Argument("NAME", "A corpus; by default, all of them.", names="corpus"), ALL),
        {"": "Has any data changed?", "wikitext2": "Has this corpus?"},
        failures=("changed", "missing"),
    ),
    Command(
        "list",
        "List the corpora, with how many runs used each.",
        lambda ledger: ledger.corpus.list(),
        (ALL,),
        {"": "What data is known?"},
    ),
    Command(
        "show",
        "Show each field of a corpus, with its source.",
        lambda ledger, name: ledger.corpus.show(name),
        (_NAME, ALL),
        {"wikitext2": "What is known of it, and from where?"},
    ),
    Command(
        "detect",
        "Read what a script or notebook says of its data. It is not run.",
        lambda ledger, path: ledger.corpus.detect(path),
        (Argument("PATH", "A .py or .ipynb file, or a folder.", required=True, names="path"),),
        {"train.py": "Which dataset, tokenizer and length does it name?"},
    ),
    Command(
        "overlap",
        "Count the held-out records that also occur in train.",
        lambda ledger, **keywords: ledger.corpus.overlap(**keywords),
        (
            _NAME,
            Argument(
                "--column",
                "A column that makes a record; by default, all but ids.",
                "C",
                keyword="columns",
                many=True,
            ),
            ALL,
        ),
        {"wikitext2": "Did the test set leak?"},
    ),
)

RUNS = Group("runs", "Which arm won, by how much, and can you believe it?", "families", _RUNS)
CORPUS = Group("corpus", "What data did the runs see, and is it still the same?", "list", _CORPUS)
GROUPS = {group.name: group for group in (RUNS, CORPUS)}
