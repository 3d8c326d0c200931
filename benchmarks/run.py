"""Measure every speed target: python benchmarks/run.py [--quick] [--only WORD ...].

The two sides of a ratio run in turn, each in a process of its own, and must arrive at the same
numbers. Times are CPU seconds. A missed target is printed as missed and is not an error.
"""

import argparse
import json
import math
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from statistics import median

import workloads

HERE = Path(__file__).resolve().parent
OFFLINE = {
    "WANDB_MODE": "offline",
    "WANDB_SILENT": "true",
    "WANDB_ERROR_REPORTING": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "DO_NOT_TRACK": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
LAYOUTS = {
    "folders": {},
    "one-folder": {"one_folder": True},
    "one-family": {"family_size": 10**6},
}
BIG_FILES = ("predictions.json", "predictions.jsonl", "predictions.csv", "train.log")
# Public repositories, which are looked for where `make wild` keeps its own.
RTDL, SAKANA = "yandex-research+rtdl-revisiting-models", "SakanaAI+AI-Scientist"
# What `--quick` leaves out: it takes minutes to write or to read, or needs the trackers.
SLOW = ("mlflow-files", "mlflow-db", "tensorboard", "wandb", "images", "-100000", RTDL, SAKANA)
LOG_SECONDS = 17 / 5
# A function that fills a folder, or the name of the peers' job that does.
WORKLOADS = {
    "json": partial(workloads.json_results, runs=2000),
    "mlflow-files": "write_mlflow_files",
    "mlflow-db": "write_mlflow_db",
    "tensorboard": "write_tensorboard",
    "wandb": "write_wandb",
    "logs": partial(workloads.long_logs, lines=1_000_000),
    "images": partial(workloads.images, count=100_000),
    **{name: partial(workloads.big_file, name=name, megabytes=300) for name in BIG_FILES},
    **{
        f"{layout}-{runs}": partial(workloads.json_results, runs=runs, **options)
        for layout, options in LAYOUTS.items()
        for runs in (1000, 10_000, 100_000)
    },
}


@dataclass(frozen=True)
class Ratio:
    """One job's time over another's. A job is `script:function:workload`."""

    title: str
    top: str
    bottom: str
    at_least: float = 0
    at_most: float = math.inf
    megabytes: float | None = None  # the most that the top job may hold
    same_numbers: bool = True

    @property
    def workloads(self):
        return [job.rpartition(":")[2] for job in (self.top, self.bottom)]


def against_peer(title, workload, peer, times):
    return Ratio(title, f"peers:{peer}:{workload}", f"ours:scan:{workload}", at_least=times)


RATIOS = [
    against_peer("peer: hand loop / scan, JSON and YAML", "json", "hand_loop", 5),
    Ratio(
        "peer: hand loop / scan with its verdict shown",
        "peers:hand_loop:json",
        "ours:scan_and_show:json",
        at_least=1,
    ),
    against_peer("peer: search_runs / scan, mlruns", "mlflow-files", "search_runs", 5),
    against_peer("peer: search_runs / scan, mlflow.db", "mlflow-db", "search_runs", 2),
    against_peer("peer: tbparse / scan, TensorBoard", "tensorboard", "tbparse", 30),
    against_peer("peer: DataStore / scan, W&B", "wandb", "datastore", 2.5),
    Ratio(
        "real: scan / parsing its JSON, rtdl",
        f"ours:scan_only:{RTDL}",
        f"ours:parse_json:{RTDL}",
        at_most=4,
        same_numbers=False,
    ),
    Ratio(
        "real: AI-Scientist / rtdl",
        f"ours:scan_only:{SAKANA}",
        f"ours:scan_only:{RTDL}",
        at_most=1,
        same_numbers=False,
    ),
    Ratio(
        "rescan: one changed file / none, 10,000 runs",
        "ours:rescan_one_changed:folders-10000",
        "ours:rescan:folders-10000",
        at_most=4,
    ),
    *(
        Ratio(f"rescan / stat, {name}", f"ours:rescan:{name}", f"ours:bare_stat:{name}", at_most=3)
        for name in ("json", "mlflow-files", "images")
    ),
    *(
        Ratio(
            f"growth: {10 * runs:,} / {runs:,} runs, {layout}",
            f"ours:scan:{layout}-{10 * runs}",
            f"ours:scan:{layout}-{runs}",
            at_most=12,
            megabytes=700,
            same_numbers=False,
        )
        for layout in LAYOUTS
        for runs in (1000, 10_000)
    ),
    Ratio(
        "compare: among 100,000 / 1,000 runs",
        "ours:compare:folders-100000",
        "ours:compare:folders-1000",
        at_most=2,
    ),
]


@dataclass
class Bench:
    work: Path
    rounds: int
    checkouts: Path

    @cached_property
    def peers_python(self):
        """The peers' environment, installed again whenever their list changes."""
        folder, wanted = self.work / "peers", (HERE / "peers.txt").read_text()
        python = folder / "bin" / "python"
        if not (done := folder / "peers.txt").exists() or done.read_text() != wanted:
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            subprocess.run(
                [python, "-m", "pip", "-q", "install", "-r", HERE / done.name], check=True
            )
            done.write_text(wanted)
        return python

    def workload(self, name):
        if name not in WORKLOADS:
            return self.checkouts / name
        folder, done = self.work / name, self.work / f"{name}.done"
        if not done.exists():
            print(f"(writing {name})", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make = WORKLOADS[name]
            make(folder) if callable(make) else self.call("peers", make, folder)
            done.touch()
        return folder

    def call(self, script, function, folder):
        needs_trackers = script == "peers" and function != "hand_loop"
        python = self.peers_python if needs_trackers else sys.executable
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("LEDGER_")}
        with tempfile.TemporaryDirectory(dir=self.work) as home:
            done = subprocess.run(
                [python, HERE / f"{script}.py", function, folder],
                env={**inherited, **OFFLINE, "HOME": home, "LEDGER_DB": f"{home}/hermes.db"},
                cwd=home,
                capture_output=True,
                text=True,
            )
        if done.returncode:
            sys.exit(f"{function} failed on {folder}:\n{done.stderr}")
        return json.loads(done.stdout.splitlines()[-1])

    def job(self, job):
        script, function, workload = job.split(":")
        folder = self.workload(workload)
        warm(folder)
        return self.call(script, function, folder)

    def ratio(self, ratio):
        for name in set(ratio.workloads) - WORKLOADS.keys():
            if not (folder := self.workload(name)).is_dir():
                print(f"{ratio.title:48} not measured: clone {name.replace('+', '/')} as {folder}")
                return
        pairs = [(self.job(ratio.top), self.job(ratio.bottom)) for _ in range(self.rounds)]
        sums = [side["checksum"] for side in pairs[0]]
        if ratio.same_numbers and not math.isclose(*sums, rel_tol=1e-6):
            sys.exit(f"{ratio.title}: the two sides read different numbers, {sums}")
        top, bottom = (median(pair[side]["seconds"] for pair in pairs) for side in (0, 1))
        each = sorted(a["seconds"] / b["seconds"] for a, b in pairs)
        is_met = ratio.at_least <= median(each) <= ratio.at_most
        target = f">= {ratio.at_least}" if ratio.at_least else f"<= {ratio.at_most}"
        if ratio.megabytes:
            peak = max(a["megabytes"] for a, _ in pairs)
            is_met &= peak < ratio.megabytes
            target += f", {peak:,.0f} of {ratio.megabytes:,} MB"
        figure = (
            f"{top:.3g} s / {bottom:.3g} s = {median(each):.1f} ({each[0]:.1f} to {each[-1]:.1f})"
        )
        report(ratio.title, figure, target, is_met)

    def long_log(self):
        seconds = median(self.job("ours:scan_only:logs")["seconds"] for _ in range(self.rounds))
        is_met = seconds <= LOG_SECONDS
        report("log: scan, a million lines", f"{seconds:.3g} s", f"<= {LOG_SECONDS} s", is_met)
        cost = self.job("ours:compare_logs:logs")
        figure = f"{cost['seconds']:.3g} s, {cost['checksum']} logs opened"
        report("log: compare again, a million lines", figure, "0 opened", not cost["checksum"])

    def big_file(self, name):
        cost = self.job(f"ours:capped_scan:{name}")
        outcome = "a problem row" if cost["checksum"] else "read"
        figure = f"{cost['seconds']:.3g} s, {cost['megabytes']:,.0f} MB, {outcome}"
        is_met = cost["seconds"] < 60 and cost["megabytes"] < 1000
        report(f"big: 300 MB {name}", figure, "< 60 s, < 1,000 MB", is_met)


def warm(folder):
    """Bring a workload into the page cache, so that no side pays for the disk."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with open(path, "rb", buffering=0) as file:
            while file.read(1 << 16):
                pass


def report(title, figure, target, is_met):
    print(f"{title:48} {figure:42} {'met   ' if is_met else 'MISSED'} {target}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="words in the titles to measure")
    parser.add_argument("--quick", action="store_true", help="only what takes a few minutes in all")
    parser.add_argument(
        "--checkouts",
        type=Path,
        default=Path.home() / ".cache" / "hermes_nb" / "wild",
        help="a folder that holds the public repositories, each as OWNER+NAME",
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--work",
        type=Path,
        default=HERE.parent / "build" / "bench",
        help="where the workloads and the peers are kept for next time; about 6 GB",
    )
    options = parser.parse_args()
    bench = Bench(options.work.resolve(), options.rounds, options.checkouts.resolve())
    quick = [ratio for ratio in RATIOS if not any(w.endswith(SLOW) for w in ratio.workloads)]
    jobs = {
        **{r.title: partial(bench.ratio, r) for r in (quick if options.quick else RATIOS)},
        "log: scan": bench.long_log,
        **{
            f"big: {name}": partial(bench.big_file, name) for name in BIG_FILES if not options.quick
        },
    }
    chosen = [job for title, job in jobs.items() if any(word in title for word in options.only)]
    if not chosen:
        parser.error(f"no title has such a word; the titles are: {'; '.join(jobs)}")
    bench.work.mkdir(parents=True, exist_ok=True)
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    for job in chosen:
        job()


if __name__ == "__main__":
    main()
