"""The project behind the ledgers in `formats/`. Its numbers are made up.

Running this file dumps a ledger of the newest format. Do that once, when a format is new: the
dump of a released format stands for what users have on disk, and is never made again.
"""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from hermes_nb import Ledger

FORMATS = Path(__file__).parent / "formats"
PLACE = "/stored"  # stands for the folder that held the project

TORN = "results/abl_wide_seed0.json"
FILES = {
    **{
        f"results/abl_{arm}_seed{seed}.json": (
            f'{{"seed": {seed}, "lr": 0.001, "val_loss": {loss + seed / 4}}}'
        )
        for arm, loss in (("base", 3), ("wide", 1))
        for seed in range(3)
    },
    "configs/abl_wide.yaml": "# Twice as wide.\nwidth: 512\nclip: .inf\n",
    "curves/fit_calm.csv": "step,val_loss\n1,3.5\n2,1.5\n3,2.5\n",
    "curves/fit_wild.csv": "step,val_loss\n1,3.5\n2,inf\n3,nan\n",
    "tasks/scores.csv": "model,dataset,acc\ncnn,mnist,0.75\ncnn,svhn,0.5\n"
    "mlp,mnist,0.625\nmlp,svhn,0.25\n",
    "broken/results.json": "{",
    "corpora.toml": '[corpus.notes]\nsource = "lab/notes"\ntokenizer = "gpt2"\nseq_len = 256\n'
    '[corpus.notes.splits]\ntrain = { n_tokens = 1000 }\n[assign]\nfamily.abl = "notes"\n',
}
DATA = {
    "train.txt": "a first sentence that is long enough\na second sentence that is long enough\n",
    "test.txt": "a first sentence that is long enough\n",
}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        os.environ["HOME"] = scratch
        write_files(folder / "project", {**FILES, TORN: FILES[TORN].replace("1.", "9.")})
        Ledger(folder / "hermes.db").scan(folder / "project")
        write_files(folder / "project", FILES)
        write_files(folder / "sentences", DATA)
        ledger = Ledger(folder / "hermes.db")
        ledger.scan(folder / "project")
        write_files(folder / "project", {TORN: FILES[TORN][:20]})
        ledger.scan(folder / "project")
        ledger.corpus.scan(folder / "sentences", hash=True)
        ledger.corpus.overlap("sentences")
        with closing(sqlite3.connect(ledger.path)) as connection:
            marks = {
                name: connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            }
            lines = [f"PRAGMA {name} = {value};" for name, value in marks.items()]
            text = "\n".join([*lines, *connection.iterdump(), ""]).replace(str(folder), PLACE)
    assert bytes(folder).hex().upper() not in text, "a packed record holds the scratch folder"
    with open(FORMATS / f"{marks['user_version']}.sql", "x", encoding="utf-8") as dump:
        dump.write(text)


if __name__ == "__main__":
    main()
