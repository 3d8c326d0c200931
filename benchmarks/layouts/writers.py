"""The layouts. Each turns an experiment into files, as {path: text}."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import Any, TypeAlias

import yaml

from benchmarks.layouts.experiment import Experiment, Result, by

Files: TypeAlias = dict[str, str]
Record: TypeAlias = Mapping[str, Any]
AXES = ("arm", "task", "seed")


@dataclass(frozen=True)
class Layout:
    write: Callable[[Experiment], Files]
    is_stated: bool  # columns, keys or a template say which axis is the arm and which the task


LAYOUTS: dict[str, Layout] = {}


def add(name: str, write: Callable[..., Files], *, stated: bool, **choices: Any) -> None:
    LAYOUTS[name] = Layout(partial(write, **choices), stated)


def as_json(e: Experiment, record: Record) -> str:
    return json.dumps(dict(e.order(record.items())))


def as_yaml(e: Experiment, record: Record) -> str:
    return yaml.safe_dump(dict(e.order(record.items())), sort_keys=False)


def as_jsonl(e: Experiment, records: Iterable[Record]) -> str:
    return "".join(f"{as_json(e, record)}\n" for record in records)


def as_csv(e: Experiment, records: Iterable[Record], fixed: int = 0, delimiter: str = ",") -> str:
    """A table, whose first `fixed` columns label the rows and so are never moved."""
    records = list(records)
    columns = list(dict.fromkeys(key for record in records for key in record))
    text = io.StringIO()
    writer = csv.DictWriter(
        text, columns[:fixed] + e.order(columns[fixed:]), delimiter=delimiter, lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def as_log(result: Result) -> str:
    line = "Epoch {epoch} | loss: {loss} | accuracy: {accuracy}\n"
    return "".join(line.format(**point) for point in result.curve())


def level(result: Result, axis: str) -> str:
    return f"seed{result.seed}" if axis == "seed" else str(getattr(result, axis))


def place(path: str, result: Result) -> str:
    return "results/" + path.format(**vars(result))


def others(*axes: str) -> list[str]:
    return [axis for axis in AXES if axis not in axes]


# A file for each run, whose path says which.


def run_files(e: Experiment, path: str, content: str = "json") -> Files:
    write: Callable[[Result], str] = {
        "json": lambda r: as_json(e, r.scores),
        "record": lambda r: as_json(e, e.named(r) | r.scores),
        "args": lambda r: as_json(e, {"args": e.named(r) | {"lr": 0.001}, "metrics": r.scores}),
        "yaml": lambda r: as_yaml(e, r.scores),
        "row": lambda r: as_csv(e, [r.scores]),
        "curve": lambda r: as_csv(e, r.curve()),
        "lines": lambda r: as_jsonl(e, r.curve()),
        "history": lambda r: as_json(e, {key: [p[key] for p in r.curve()] for key in r.scores}),
        "log": as_log,
        "header": lambda r: "".join(f"{k}: {v}\n" for k, v in e.named(r).items()) + as_log(r),
        "number": lambda r: f"{r.accuracy}\n",
    }[content]
    return {place(path, result): write(result) for result in e.results}


for order in permutations(AXES):
    parts = ["seed{seed}" if axis == "seed" else f"{{{axis}}}" for axis in order]
    name = "-".join(order)
    add(f"folders-{name}", run_files, stated=False, path="/".join(parts) + "/metrics.json")
    add(f"names-{name}", run_files, stated=False, path="_".join(parts) + ".json")
for name, path, content in [
    ("bare-seed-names", "{arm}-{task}-{seed}.json", "json"),
    ("bare-seed-folders", "{task}/{arm}/{seed}/results.json", "json"),
    ("task-folder-arm-name", "{task}/{arm}_s{seed}.yaml", "yaml"),
    ("arm-folder-task-name", "{arm}/{task}_run{seed}.csv", "row"),
    ("curve-files", "{task}_{arm}/seed_{seed}/progress.csv", "curve"),
    ("curve-lines", "{arm}/{task}/seed{seed}.jsonl", "lines"),
    ("histories", "{arm}__{task}__seed{seed}_history.json", "history"),
    ("log-per-run", "{arm}_{task}_seed{seed}.log", "log"),
    ("log-per-try", "{task}/{arm}/try{seed}.log", "log"),
    ("bare-numbers", "{task}/{arm}/seed{seed}/accuracy.txt", "number"),
    ("hashes-for-seeds", "{task}/{arm}/{key}.json", "json"),
]:
    add(name, run_files, stated=False, path=path, content=content)
add("records-named", run_files, stated=True, path="{arm}_{task}_{seed}.json", content="record")
add("records-hashed", run_files, stated=True, path="{key}.json", content="record")
add("records-with-args", run_files, stated=True, path="{key}/result.json", content="args")
add("logs-with-header", run_files, stated=True, path="{key}.log", content="header")


def keyed_paths(e: Experiment, separator: str) -> Files:
    names = [separator.join(f"{k}={v}" for k, v in e.order(e.named(r).items())) for r in e.results]
    return {
        f"results/{name}/metrics.json": as_json(e, result.scores)
        for name, result in zip(names, e.results, strict=True)
    }


add("key-value-folders", keyed_paths, stated=True, separator="/")
add("key-value-names", keyed_paths, stated=True, separator=",")


def baseline_apart(e: Experiment) -> Files:
    files = {}
    for r in e.results:
        folder = "reference" if r.arm == e.arms[0] else "experiments"
        files[f"results/{folder}/{r.key}.json"] = as_json(e, e.named(r) | r.scores)
    return files


def with_summary(e: Experiment) -> Files:
    rows = [
        {e.arm_word: arm, e.task_word: task, "accuracy_mean": mean}
        for task, arms in e.means().items()
        for arm, mean in arms.items()
    ]
    files = run_files(e, "{arm}_{task}_seed{seed}.json", "record")
    return files | {"results/summary.csv": as_csv(e, rows)}


add("baseline-apart", baseline_apart, stated=True)
add("runs-and-summary", with_summary, stated=True)


# A script whose path template names the axes.


def templated(e: Experiment, path: str, style: str) -> Files:
    words = {"arm": e.arm_word, "task": e.task_word, "seed": e.seed_word}
    arm, task, seed = words.values()

    def spelt(form: str) -> str:
        return "results/" + path.format(**{axis: form % word for axis, word in words.items()})

    if style == "shell":
        name = "run.sh"
        script = (
            f"for {arm} in $1; do\n  for {task} in $2; do\n    for {seed} in $3; do\n"
            f'      python train.py --out "{spelt("${%s}")}"\n    done\n  done\ndone\n'
        )
    else:
        name = "train.py"
        target = {
            "fstring": f'f"{spelt("{%s}")}"',
            "args": f'f"{spelt("{args.%s}")}"',
            "format": f'"{spelt("{%s}")}".format({arm}={arm}, {task}={task}, {seed}={seed})',
            "join": "os.path.join(" + ", ".join(f'f"{p}"' for p in spelt("{%s}").split("/")) + ")",
        }[style]
        given = "args" if style == "args" else f"{arm}, {task}, {seed}"
        script = (
            f"import json\nimport os\n\n\ndef save(scores, {given}):\n"
            f'    with open({target}, "w") as file:\n        json.dump(scores, file)\n'
        )
    return run_files(e, path) | {name: script}


for style, path in {
    "fstring": "{arm}_{task}_run{seed}.json",
    "args": "{task}/{arm}/{seed}/metrics.json",
    "format": "{task}-{arm}-{seed}.json",
    "join": "{arm}/{task}/seed{seed}.json",
    "shell": "{task}_{arm}_{seed}.json",
}.items():
    add(f"template-{style}", templated, stated=True, path=path, style=style)


# Tables and lists of records, whole or one for each level of some axes.


def tables(e: Experiment, path: str, shape: str = "rows") -> Files:
    split = [axis for axis in AXES if f"{{{axis}}}" in path]
    files = {}
    for _, results in by(e.results, *split):
        rows = [
            e.named(r, *others(*split)) | scores
            for r in results
            for scores in {
                "rows": [r.scores],
                "melted": [{"metric": key, "value": value} for key, value in r.scores.items()],
                "curves": r.curve(),
            }[shape]
        ]
        files[place(path, results[0])] = {
            "csv": as_csv(e, rows),
            "tsv": as_csv(e, rows, delimiter="\t"),
            "jsonl": as_jsonl(e, rows),
            "json": "[" + ",\n".join(as_json(e, row) for row in rows) + "]",
            "log": "".join(
                " ".join(f"{key}={value}" for key, value in e.order(row.items())) + "\n"
                for row in rows
            ),
        }[path.rpartition(".")[2]]
    return files


for name, path, shape in [
    ("long-csv", "results.csv", "rows"),
    ("long-tsv", "results.tsv", "rows"),
    ("long-melted", "results.csv", "melted"),
    ("long-curves", "curves.csv", "curves"),
    ("json-lines", "results.jsonl", "rows"),
    ("json-list", "results.json", "rows"),
    ("log-of-pairs", "results.log", "rows"),
    ("table-per-seed", "seed{seed}.csv", "rows"),
    ("table-per-task", "{task}.csv", "rows"),
    ("table-per-task-folder", "{task}/results.csv", "rows"),
    ("table-per-arm", "{arm}.csv", "rows"),
    ("table-per-arm-folder", "{arm}/scores.jsonl", "rows"),
    ("curves-per-task", "{task}.csv", "curves"),
]:
    # Naming one of the arm and the task leaves no choice for the other.
    add(name, tables, stated=True, path=path, shape=shape)
add("table-per-cell", tables, stated=False, path="{task}_{arm}.csv")


def wide(e: Experiment, path: str, header: str, suffix: str = "") -> Files:
    """A column for each level of `header`."""
    split = [axis for axis in AXES if f"{{{axis}}}" in path]
    labels = others(header, *split)
    return {
        place(path, results[0]): as_csv(
            e,
            (
                e.named(row[0], *labels) | {level(r, header) + suffix: r.accuracy for r in row}
                for _, row in by(results, *labels)
            ),
            fixed=len(labels),
        )
        for _, results in by(e.results, *split)
    }


for axis in AXES:
    add(f"wide-{axis}s", wide, stated=True, path="accuracy.csv", header=axis)
    # `mnist_accuracy` and `svhn_accuracy` may fairly be read as two metrics.
    named = axis != "task"
    add(f"wide-{axis}s-metric", wide, stated=named, path="all.csv", header=axis, suffix="_accuracy")
add("wide-arms-per-task", wide, stated=False, path="{task}/accuracy.csv", header="arm")
add("wide-seeds-per-task", wide, stated=True, path="{task}_accuracy.csv", header="seed")
add("wide-tasks-per-seed", wide, stated=True, path="accuracy_seed{seed}.csv", header="task")


def turned(e: Experiment) -> Files:
    """A row for each metric and a column for each arm."""
    return {
        place("{task}/seed{seed}.csv", results[0]): as_csv(
            e,
            (
                {"metric": key} | {r.arm: r.scores[key] for r in results}
                for key in results[0].scores
            ),
            fixed=1,
        )
        for _, results in by(e.results, "task", "seed")
    }


def two_header_rows(e: Experiment) -> Files:
    """What pandas writes for columns of two levels."""
    cells = by(e.results, "task", "arm")
    rows: list[list[Any]] = [
        [e.task_word, *(task for (task, _), _ in cells)],
        [e.arm_word, *(arm for (_, arm), _ in cells)],
        [e.seed_word, *[""] * len(cells)],
    ]
    for seed in sorted({r.seed for r in e.results}):
        scores = (next((r.accuracy for r in runs if r.seed == seed), "") for _, runs in cells)
        rows.append([seed, *scores])
    return {"results/accuracy.csv": "".join(",".join(map(str, row)) + "\n" for row in rows)}


add("turned", turned, stated=False)
add("two-header-rows", two_header_rows, stated=True)


# Nested keys.


def nested(e: Experiment, keys: str, path: str = "results.json", leaf: str = "scores") -> Files:
    """`keys` are the levels, outermost first. `axis:` puts the authors' word above its levels."""

    def below(results: list[Result], levels: list[str], metric: str | None) -> Any:
        if not levels:
            if leaf == "records":
                return [e.named(r, "seed") | r.scores for r in results]
            if leaf == "lists":
                lists = {key: [r.scores[key] for r in results] for key in results[0].scores}
                return lists[metric] if metric else {f"{k}_per_seed": v for k, v in lists.items()}
            return results[0].scores[metric] if metric else results[0].scores
        axis, *rest = levels
        if axis == "metric":
            return {key: below(results, rest, key) for key in e.order(results[0].scores)}
        axes = axis.rstrip(":").split("|")
        inner = {
            "|".join(level(group[0], each) for each in axes): below(group, rest, metric)
            for _, group in by(results, *axes)
        }
        return {f"{next(iter(e.named(results[0], *axes)))}s": inner} if axis[-1] == ":" else inner

    dump = partial(yaml.safe_dump, sort_keys=False) if path.endswith("yaml") else json.dumps
    return {
        place(path, results[0]): dump(below(results, keys.split(), None))
        for _, results in by(e.results, *(axis for axis in AXES if f"{{{axis}}}" in path))
    }


for order in permutations(AXES):
    add(f"keys-{'-'.join(order)}", nested, stated=False, keys=" ".join(order))
add("keys-yaml", nested, stated=False, keys="task arm seed", path="results.yaml")
add("keys-composite", nested, stated=False, keys="arm|task|seed")
add("keys-named", nested, stated=True, keys="task: arm: seed")
add("metric-first", nested, stated=False, keys="metric arm task seed")
add("metric-between", nested, stated=False, keys="task arm metric seed")
add("keys-of-records", nested, stated=False, keys="arm task", leaf="records")
add("lists-by-seed", nested, stated=False, keys="task arm", leaf="lists")
add("lists-unnamed", nested, stated=False, keys="arm task metric", leaf="lists")
add("lists-per-task", nested, stated=False, keys="arm", path="{task}.json", leaf="lists")
add("keys-per-arm", nested, stated=False, keys="task", path="{arm}_seed{seed}.json")
add("keys-per-task", nested, stated=False, keys="arm seed", path="{task}.json")
add("keys-per-seed", nested, stated=False, keys="task arm", path="seed{seed}.json")


def records_of_lists(e: Experiment) -> Files:
    records = [
        e.named(runs[0], "arm", "task")
        | {"seeds": [r.seed for r in runs], "accuracy": [r.accuracy for r in runs]}
        for _, runs in by(e.results, "arm", "task")
    ]
    return {"results/results.jsonl": as_jsonl(e, records)}


add("records-of-lists", records_of_lists, stated=True)


# Logs with sections.


def sections(e: Experiment, path: str, heading: str) -> Files:
    words = {"arm_word": e.arm_word.title(), "task_word": e.task_word.title()}
    return {
        place(path, results[0]): "".join(
            f"{heading.format(**vars(r), **words)}\n{as_log(r)}\n" for r in results
        )
        for _, results in by(e.results, *(axis for axis in AXES if f"{{{axis}}}" in path))
    }


for name, path, heading, stated in [
    ("log-per-repeat", "{task}/run{seed}.log", "=== {arm} ===", False),
    ("log-per-arm", "{arm}_seed{seed}.log", "Results for {task}", False),
    ("log-named-sections", "seed{seed}.log", "{arm_word}: {arm}, {task_word}: {task}", True),
]:
    add(name, sections, stated=stated, path=path, heading=heading)


# Configs beside results, and folders like those of trackers.


def configured(e: Experiment, style: str) -> Files:
    files = {}
    for number, r in enumerate(e.results):
        config = e.named(r) | {"lr": 0.001, "batch_size": 64}
        series = {key: [point[key] for point in r.curve()] for key in r.scores}
        stamp = f"20240301_{10 + number // 60}{number % 60:02}00"
        folder, written = {
            "hashes": (r.key, {"config.yaml": as_yaml(e, config),
                               "metrics.json": as_json(e, r.scores)}),
            "times": (stamp, {"args.json": as_json(e, config), "train.log": as_log(r)}),
            "apart": ("", {f"configs/exp{number}.yaml": as_yaml(e, config),
                           f"logs/exp{number}.json": as_json(e, r.scores)}),
            "hydra": (f"multirun/2024-03-01/10-00-00/{number}", {
                ".hydra/config.yaml": as_yaml(e, config),
                ".hydra/overrides.yaml": "".join(f"- {k}={v}\n" for k, v in e.named(r).items()),
                "metrics.json": as_json(e, r.scores)}),
            "lightning": (f"lightning_logs/version_{number}", {
                "hparams.yaml": as_yaml(e, config),
                "metrics.csv": as_csv(e, (p | {"step": 100 * p["epoch"]} for p in r.curve()))}),
            "sacred": (f"sacred/{number + 1}", {
                "config.json": as_json(e, config),
                "run.json": as_json(e, {"experiment": {"name": "study"}, "status": "COMPLETED"}),
                "metrics.json": as_json(e, {key: {"steps": [1, 2, 3, 4, 5], "values": values}
                                            for key, values in series.items()})}),
            "wandb": (f"wandb/run-{stamp}-{r.key}/files", {
                "config.yaml": as_yaml(e, {key: {"value": value} for key, value in config.items()}),
                "wandb-summary.json": as_json(e, r.scores | {"_step": 4})}),
        }[style]  # fmt: skip
        files |= {f"results/{folder}/{k}".replace("//", "/"): v for k, v in written.items()}
    return files


def tracker_export(e: Experiment) -> Files:
    rows = (
        {"run_id": r.key, "status": "FINISHED"}
        | {f"params.{key}": value for key, value in e.named(r).items()}
        | {f"metrics.{key}": value for key, value in r.scores.items()}
        for r in e.results
    )
    return {"results/runs.csv": as_csv(e, rows)}


for style in ["hashes", "times", "apart"]:
    add(f"configs-{style}", configured, stated=True, style=style)
for style in ["hydra", "lightning", "sacred", "wandb"]:
    add(f"like-{style}", configured, stated=True, style=style)
add("like-an-export", tracker_export, stated=True)


def unrelated(e: Experiment) -> Files:
    """Another study, which uses the experiment's words in other roles."""
    rows = [
        {"optimizer": task, "corpus": arm, "seed": seed, "bleu": 20.17 + 3 * i + j + seed / 8}
        for i, task in enumerate([*e.tasks, "adam"])
        for j, arm in enumerate(e.arms)
        for seed in range(3)
    ]
    timings = {
        f"unrelated/timing/{name}.json": json.dumps({e.task_word: 0.3172 * n, "latency": 1.93 * n})
        for n, name in enumerate(["cpu", "gpu"], 1)
    }
    return timings | {"unrelated/translation.csv": as_csv(e, rows)}
