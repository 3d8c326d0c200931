"""Fuzz the parsers with atheris, starting from the fixtures.

    pip install atheris
    python benchmarks/fuzz.py GROUP... [--seconds 60] [--findings DIR]

One file of a small project is mutated, and the project is read, joined and laid out. A finding is
an error other than `LedgerError` and `OSError`, or an input that takes over five CPU seconds. The
first input of each is saved, and the search goes on.
"""

import argparse
import io
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["hermes_nb"]):
    from hermes_nb import layout
    from hermes_nb.errors import LedgerError
    from hermes_nb.layout.scripts import SUFFIXES, templates_in
    from hermes_nb.masking import masked_text
    from hermes_nb.model import Pins, Reading
    from hermes_nb.runs.assembling import assemble
    from hermes_nb.scan.packing import pack
    from hermes_nb.scan.units import claim_units, read_in_full, summarised

ROOT = Path(__file__).parent.parent
TRACKERS = ROOT / "fixtures/trackers"
LARGEST_SEED = 40_000
ODD_VALUES = (
    None,
    True,
    "",
    "x",
    "1",
    -1,
    0,
    0.5,
    1e308,
    10**30,
    float("nan"),
    [],
    {},
    [[]],
    [None],
)

MARKDOWN = """# Results
Accuracy (%) on the test sets:

| Method | CIFAR-10 | | SVHN ↑ |
|---|--:|---|---|
| | top-1 | top-5 | top-1 |
| **Ours** [1] | **91.2 ± 0.3**† | $9.9 \\times 10^{1}$ | 92.5 (+0.5) |
| ResNet | ~88,1 | - | <b>90</b><sup>*</sup> |

<table><caption>F1</caption><tr><th rowspan=2>model<th colspan=2>f1</tr><tr><th>dev<th>test</tr>
<tr><td>bert<td>0.8<td>0.7</tr><tr><td>lstm<td>0.6<td>0.5</tr></table>
"""
LATEX = r"""\newcommand{\ours}{\textsc{Net}}\section{Results}
\begin{table}\caption{Accuracy of \ours.}\begin{tabular}{llcc}\toprule
& & \multicolumn{2}{c}{Accuracy $\uparrow$} \\ \cmidrule(lr){3-4} Size & Model & MNIST & SVHN \\
\midrule \multirow{2}{*}{small} & \ours{} & $\mathbf{91.2}_{\pm 0.3}$ & 80.1\% \\ % old
& MLP~\cite{a} & \underline{88.0} & 7e-1 \\ \bottomrule \end{tabular}\end{table}
"""
LOG = "== lr=0.1 seed 1 ==\nEpoch 1/2 - loss: 0.9 - acc: 51%\nEpoch 2/2 - loss: 0.5 - acc: 71%\n"
SHELL = 'for m in a b; do for s in 1 2; do\nrun --out "res/${m}_$1/s$s.json" > $m.log\ndone; done\n'
PYTHON = """import os
from pathlib import Path
def save(method, args, i):
    folder = Path("res") / args.dataset / ("%s_%d" % (method, i))
    open(os.path.join(folder, f"{method}_{args.lr:.0e}_run{i}" + "{}.json".format(i)), "w")
for i, method in enumerate(["a", "b"]):
    save(method, args, i)
"""
SECRETS = "--api-key sk-ant-Ab3dEf6hIj9kLm2n https://u:p4ss@h/x?sig=a {'token': \"hf_Ab1\"} pw=[1]"


def notebook():
    outputs = [{"text": [LOG]}, {"data": {"text/html": [MARKDOWN[MARKDOWN.index("<table") :]]}}]
    cells = [{"cell_type": "markdown", "source": [MARKDOWN]}]
    return json.dumps({"cells": [*cells, {"cell_type": "code", "source": "", "outputs": outputs}]})


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def workbook():
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["", "MNIST", ""], ["model", "acc", "f1"], ["a", 0.9, 0.8], ["b", 0.7, "=B4"]):
        book.active.append(row)
    return saved(book.save)


def arrays():
    scores = np.linspace(0, 1, 24).reshape(2, 12)
    rows = np.array([("a", 0.9), ("b", 0.8)], [("model", "U1"), ("acc", "f4")])
    return {
        "results/acc.npy": saved(np.save, scores),
        "results/table.npy": saved(np.save, rows),
        "results/a.npz": saved(np.savez, acc=scores, seeds=[1, 2], lr=0.1),
        "evaluations.npz": saved(np.savez, timesteps=[1, 2], results=scores, ep_lengths=scores),
        "results.xlsx": workbook(),
    }


def files_in(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def apart(files):
    return [
        {name: data.encode() if isinstance(data, str) else data} for name, data in files.items()
    ]


def projects_in(folder):
    return [files_in(path) for path in sorted(folder.iterdir()) if path.is_dir()]


GROUPS = {
    "plain": lambda: apart(files_in(ROOT / "fixtures/research") | {"train.log": LOG}),
    "written": lambda: apart({"README.md": MARKDOWN, "paper.tex": LATEX, "a.ipynb": notebook()}),
    "arrays": lambda: apart(arrays()),
    "scripts": lambda: apart({"run.sh": SHELL, "run.py": PYTHON}),
    "masking": lambda: apart({"secrets": SECRETS}),
    "harnesses": lambda: projects_in(TRACKERS / "harnesses"),
    "trackers": lambda: projects_in(TRACKERS / "projects") + projects_in(TRACKERS / "cases"),
}


def with_odd_value(value, rng):
    """A JSON value with one of its parts replaced or dropped."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = with_odd_value(value[key], rng)
    return value


def mutated(data, rng):
    """Bytes alone seldom get past a zip's checksum or a JSON parser."""
    try:
        if data.startswith(b"PK") and rng.random() < 0.8:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                members = {name: archive.read(name) for name in archive.namelist()}
            name = rng.choice(list(members))
            members[name] = mutated(members[name], rng)
            with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
                for name, member in members.items():
                    archive.writestr(name, member)
            return file.getvalue()
        if data.startswith((b"{", b"[")) and rng.random() < 0.8:
            lines = data.splitlines() if b"}\n{" in data else [data]
            at = rng.randrange(len(lines))
            lines[at] = json.dumps(with_odd_value(json.loads(lines[at]), rng)).encode()
            return b"\n".join(lines)
    except Exception:
        pass  # an earlier mutation broke it
    return atheris.Mutate(data, len(data) + 200)


class Slow(BaseException):
    pass


class Search:
    """An input is two bytes that choose a file, and then that file's content."""

    def __init__(self, group, scratch, findings):
        self.group, self.findings, self.seen = group, findings, set()
        self.files = []
        for number, project in enumerate(GROUPS[group]()):
            root = scratch / str(number)
            folders = {"": []}
            for name, data in project.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(data)
                for parent in Path(name).parents[:-1]:
                    folders.setdefault(parent.as_posix(), [])
                folders[name.rpartition("/")[0]].append(name.rpartition("/")[2])
            claims, _ = claim_units(str(root), folders, set())
            for name, data in project.items():
                is_read = any(name in claim.unit.files for claim in claims)
                if len(data) <= LARGEST_SEED and (is_read or group in ("scripts", "masking")):
                    self.files.append((root / name, data, (str(root), folders, name)))

    def mutate(self, data, _most, seed):
        return data[:2] + mutated(data[2:] or b" ", random.Random(seed))

    def run(self, data):
        path, original, place = self.files[int.from_bytes(data[:2]) % len(self.files)]
        path.write_bytes(data[2:])
        signal.setitimer(signal.ITIMER_VIRTUAL, 5)
        try:
            self.read(path, *place)
        except (LedgerError, OSError):
            pass
        except (Exception, Slow) as error:
            self.note(error, path, data[2:])
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            path.write_bytes(original)

    def read(self, path, root, folders, name):
        if self.group == "masking":
            text = path.read_text(errors="replace")
            masked_text(text), masked_text(text, is_name=True)
        elif path.name.endswith(SUFFIXES):
            templates_in(str(path))
        runs = []
        claims, _ = claim_units(root, folders, set())
        for claim in [claim for claim in claims if name in claim.unit.files][:2]:
            reading, adapter = read_in_full(claim), claim.adapter
            runs += [summarised(run, claim.id, adapter.name, adapter.final) for run in reading.runs]
        pack(Reading(runs), root)
        if runs := assemble(runs).runs:
            layout.regroup(runs, Pins(), None)

    def note(self, error, path, data):
        frames = traceback.extract_tb(error.__traceback__)
        frame = [frame for frame in frames if "hermes_nb" in frame.filename][-1]
        place = f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
        if place not in self.seen:
            self.seen.add(place)
            (self.findings / f"{place}-{path.name}").write_bytes(data)
            print(f"finding: {place} on {path.name}: {str(error)[:100]}", flush=True)


def interrupt(*_):
    raise Slow


def fuzz(group, seconds, findings):
    scratch = Path(tempfile.mkdtemp())
    search = Search(group, scratch, findings)
    (seeds := scratch / "seeds").mkdir()
    for number, (_, data, _) in enumerate(search.files):
        (seeds / str(number)).write_bytes(number.to_bytes(2) + data)
    signal.signal(signal.SIGVTALRM, interrupt)
    end, count = time.process_time() + seconds, 0

    def run(data):
        nonlocal count
        search.run(data)
        count += 1
        if time.process_time() > end:
            print(f"{group}: {count} inputs, {len(search.seen)} findings", flush=True)
            shutil.rmtree(scratch)
            os._exit(bool(search.seen))  # libFuzzer counts only wall time, and never returns

    options = [sys.argv[0], str(seeds), "-seed=1", f"-max_len={2 * LARGEST_SEED}", "-verbosity=0"]
    atheris.Setup(options, run, custom_mutator=search.mutate)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    parser.add_argument("--seconds", type=int, default=60, help="of CPU time, for each group")
    parser.add_argument("--findings", type=Path, default=Path("findings"))
    arguments = parser.parse_args()
    arguments.findings.mkdir(exist_ok=True)
    statuses = []
    for group in arguments.groups:  # a process can fuzz only once
        if not os.fork():
            fuzz(group, arguments.seconds, arguments.findings)
        statuses.append(os.wait()[1])
    sys.exit(any(statuses))


if __name__ == "__main__":
    main()
