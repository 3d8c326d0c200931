import hashlib
import json

import pytest

from hermes_nb import LedgerError

HUB = "from datasets import load_dataset\n"
TOKENIZER = "from transformers import AutoTokenizer\n"
LOADERS = (
    HUB
    + TOKENIZER
    + """
def load_wikitext2(seq_len=128, tokenizer="char"):
    AutoTokenizer.from_pretrained("gpt2")
    return load_dataset("Salesforce/wikitext", "wikitext-2-raw-v1")

def load_c4(seq_len):
    return load_dataset("allenai/c4", "en")

def load_any(name):
    if name == "c4":
        return load_c4(64)
    return load_wikitext2(32)
"""
)
WIKI = {"source": "Salesforce/wikitext", "config": "wikitext-2-raw-v1", "tokenizer": "gpt2"}


@pytest.fixture
def detect(write, ledger):
    def found(code, files=None, name="train.py", grade="stated"):
        frame = ledger.corpus.detect(write({name: code, **(files or {})}) / name)
        rows = frame[frame["grade"] == grade]
        return {field: " ".join(values) for field, values in rows.groupby("field")["value"]}

    return found


@pytest.mark.parametrize(
    ("code", "stated"),
    [
        (
            HUB + "load_dataset('glue', name='rte', revision='ab1')",
            {"source": "glue", "config": "rte", "version": "ab1"},
        ),
        ("import datasets as d\nN = 'imdb'\nd.load_dataset(path=N)", {"source": "imdb"}),
        (HUB + "datasets = load_dataset('imdb')", {"source": "imdb"}),
        (
            HUB + "load_dataset('imdb', split='train')\nload_dataset('imdb', split='test')",
            {"source": "imdb", "split": "train test"},
        ),
        (
            HUB + "load_dataset('json', data_files={'train': 'a.json', 'test': 'b.json'})",
            {"path": "a.json b.json"},
        ),
        (HUB + "load_dataset('glue', task)", {"source": "glue"}),
        (HUB + "load_dataset('glue', 'rte')\nload_dataset('glue', 'mrpc')", {"source": "glue"}),
        (
            "import os, datasets\nD = 'd'\ndatasets.load_from_disk(os.path.join(D, f'{D}1'))",
            {"path": "d/d1"},
        ),
        ("import torchvision as tv\ntv.datasets.CIFAR10('./cache')", {"source": "CIFAR10"}),
        (
            "from torchvision.datasets import ImageFolder\nImageFolder('pets/train')",
            {"path": "pets/train"},
        ),
        ("from tensorflow import keras\nkeras.datasets.mnist.load_data()", {"source": "mnist"}),
        ("import tensorflow_datasets as tfds\ntfds.load('svhn')", {"source": "svhn"}),
        (
            "from sklearn.datasets import *\nfetch_openml('adult', version=2)",
            {"source": "adult", "version": "2"},
        ),
        (
            "from torch_geometric.datasets import Planetoid\nPlanetoid('/c', 'Cora')",
            {"source": "Cora"},
        ),
        (
            "from ogb.nodeproppred import NodePropPredDataset as D\nD(name='ogbn-arxiv')",
            {"source": "ogbn-arxiv"},
        ),
        (
            "import gymnasium as gym\ndef main():\n  gym.make('Ant-v4')\n"
            "if __name__ == '__main__':\n  main()",
            {"source": "Ant-v4"},
        ),
        ("import tiktoken\ntiktoken.get_encoding('gpt2')", {"tokenizer": "gpt2"}),
        (
            "tokenizer(x, max_length=64)\ntokenizer(text_target=y, max_length=8)\n"
            "model.generate(max_length=20)",
            {"seq_len": "64"},
        ),
        ("from trl import SFTConfig\nSFTConfig(max_length=512)", {"seq_len": "512"}),
        (HUB + "def old():\n  load_dataset('c4')\nload_dataset('imdb')", {"source": "imdb"}),
    ],
)
def test_what_the_syntax_states(detect, code, stated):
    assert detect(code) == stated


@pytest.mark.parametrize(
    "code",
    [
        "def load_dataset(split): ...\nload_dataset('train')",
        "from mylib import load_dataset\nload_dataset('imdb')",
        HUB + "load_dataset(name)",
        HUB + "load_dataset('json', data_files=files)",
        HUB + "load_dataset('imdb')\nload_dataset('c4', 'en')",
        HUB + "load_dataset('imdb')\nload_dataset(other)",
        HUB + "load_dataset('imdb')\nload_dataset('csv', data_files='a.csv')",
        HUB + "if x:\n  load_dataset('imdb')",
        HUB + "data = own() if x else load_dataset('imdb')",
        HUB + "try:\n  load_dataset('imdb')\nexcept OSError:\n  own()",
        HUB + "def get(x):\n  if x:\n    return own()\n  return load_dataset('imdb')\nget(y)",
        HUB + "N = 'imdb'\nif x:\n  N = 'c4'\nload_dataset(N)",
        HUB + "N = 'imdb'\nN += '2'\nload_dataset(N)",
        HUB + "N = 'imdb'\nfor N in names:\n  load_dataset(N)",
        HUB + "N = 'imdb'\n[load_dataset(N) for N in names]",
        HUB + "N = 'imdb'\ndef f(N):\n  load_dataset(N)\nf(x)",
        HUB + "N = 'imdb'\ndef f():\n  global N\n  N = x\nload_dataset(N)",
        HUB + "N = 'imdb'\nexec(open('configurator.py').read())\nload_dataset(N)",
        HUB + "N = 'imdb'\nglobals().update(x)\nload_dataset(N)",
        HUB + "N = 'imdb'\nlocals().update(x)\nload_dataset(N)",
        HUB + "N = 'imdb'\nsetattr(sys.modules[__name__], k, v)\nload_dataset(N)",
        "from torchvision import datasets as d\nd.CocoDetection(root, annotations)",
        "from sklearn.datasets import load_svmlight_files\nload_svmlight_files(x)",
        TOKENIZER + "AutoTokenizer.from_pretrained('org/model', subfolder='tokenizer_2')",
        HUB + "N = 'imdb'\nfrom local import *\nload_dataset(N)",
        HUB + "F = {'train': 'a.csv'}\nF['train'] = x\nload_dataset('csv', data_files=F)",
        HUB + "def f(name='imdb'):\n  load_dataset(name)\nf()",
        HUB + "class C:\n  name: str = 'imdb'\nload_dataset(C().name)",
        HUB + "# load_dataset('imdb')\n'load_dataset(\"c4\")'",
        "from torchvision import datasets as d\nd.MNIST('c')\nother = {'c': d.CIFAR10}[x]('c')",
        "from torchvision import datasets as d\nd.MNIST('c')\ngetattr(d, x)('c')",
        "from torchvision import datasets as d\nd.MNIST('c')\nd.__dict__[x]('c')",
        HUB + "load_dataset('imdb')\nother = partial(load_dataset, 'c4')",
        "from torchvision import datasets as d\nd.FakeData()",
        "from transformers import AutoModel\nAutoModel.from_pretrained('gpt2')\nGPT(block_size=8)",
        "import pandas as pd\npd.read_csv('history.csv')",
    ],
)
def test_what_it_does_not_state(detect, code):
    assert detect(code) == {}


def test_a_default_is_a_hint(detect):
    code = HUB + "p.add_argument('-d', '--data-name', default='imdb')\nload_dataset(args.data_name)"
    assert detect(code) == {}
    assert detect(code, grade="hint") == {"source": "imdb"}


@pytest.mark.parametrize(
    ("code", "stated"),
    [
        (
            "from lib.loaders import load_wikitext2\nload_wikitext2(seq_len=256)",
            WIKI | {"seq_len": "256"},
        ),
        ("from lib import load_wikitext2 as get\nget(256)", WIKI | {"seq_len": "256"}),
        ("import lib.loaders as data\ndata.load_wikitext2()", WIKI),
        (
            "from lib.loaders import *\nload_any('c4')",
            {"source": "allenai/c4", "config": "en", "seq_len": "64"},
        ),
        ("from lib.loaders import load_any\nload_any(name)", {}),
        ("import lib.loaders", {}),
    ],
)
def test_only_the_projects_function_that_is_called_is_followed(detect, code, stated):
    files = {"lib/loaders.py": LOADERS, "lib/__init__.py": "from .loaders import load_wikitext2"}
    assert detect(code, files, "experiments/lm.py") == stated


def test_a_projects_module_hides_a_library(detect):
    assert detect(HUB + "load_dataset('train')", {"datasets.py": "def load_dataset(s): ..."}) == {}


def test_an_imported_constant_that_the_driver_assigns_is_not_stated(detect):
    files = {"config.py": "NAME = 'imdb'"}
    assert detect(HUB + "import config\nload_dataset(config.NAME)", files) == {"source": "imdb"}
    assert detect(HUB + "import config\nconfig.NAME = x\nload_dataset(config.NAME)", files) == {}


def test_modules_that_import_each_other_end(detect):
    files = {"a.py": "from b import f\ndef g(): g()", "b.py": "from a import f"}
    assert detect("from a import f, g\nf()\ng()", files) == {}


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "load_dataset('x')"}, *code]})


def test_notebooks(detect):
    start = ("!pip install \\\n  datasets\n%load_ext x", "%%bash\nls -l |", HUB + "N = 'imdb'")
    assert detect(notebook(*start, "%%time\nload_dataset(N)"), name="a.ipynb") == {"source": "imdb"}
    assert detect(notebook(*start, "load_dataset(N)", "N = 'c4'"), name="a.ipynb") == {}
    assert detect(notebook(*start, "%run other.py", "load_dataset(N)"), name="a.ipynb") == {}


def test_evidence_is_a_place_and_nothing_is_run(write, ledger):
    code = HUB + "open(__file__ + '.ran', 'w')\nload_dataset('imdb', token='hf_secret')"
    root = write({"train.py": code, "requirements.txt": "", "broken.py": "def ("})
    frame = ledger.corpus.detect(root)
    assert frame["evidence"].tolist() == ["train.py:3"]
    assert "hf_secret" not in repr(frame)
    assert "broken.py cannot be read" in repr(frame)
    assert not (root / "train.py.ran").exists()
    for name, message in {
        "broken.py": "line 1",
        "gone.py": "No script",
        "requirements.txt": "not a .py",
    }.items():
        with pytest.raises(LedgerError, match=message):
            ledger.corpus.detect(root / name)


DRIVER = """from loaders import load_wikitext2
load_wikitext2(seq_len=256)
json.dump(result, open(f"results/lm_{arm}_seed{seed}.json", "w"))
"""
BLANK = {"base": {}, "wide": {}}


def test_a_driver_suggests_and_its_lines_confirm(study, verdict, ledger):
    root = study(
        BLANK,
        {
            "train.py": DRIVER,
            "loaders.py": LOADERS,
            "plot.py": "open('results/lm_base_seed0.json')",
        },
    )
    corpus = verdict().corpus
    assert corpus.state == "unverified"
    assert "suggests Salesforce/wikitext" in corpus.text
    assert ledger.runs()["corpus"].isna().all()
    (root / "corpora.toml").write_text(corpus.suggestion)
    assert "tokenizer gpt2, sequence length 256" in verdict().corpus.text
    assert verdict().corpus.state == "same"


def test_a_script_named_as_the_family_is_its_driver(study, verdict):
    study(BLANK, {"lm.py": HUB + "load_dataset('imdb')"})
    assert "lm.py:2 suggests imdb" in verdict().corpus.text


@pytest.mark.parametrize(
    "scripts",
    [
        {"train.py": DRIVER, "again.py": DRIVER.replace("wikitext2", "c4")},
        {"train.py": HUB + "load_dataset('imdb')"},
        {"lm.py": HUB + "p.add_argument('--d', default='imdb')\nload_dataset(args.d)"},
    ],
)
def test_two_drivers_a_lone_script_or_a_default_suggest_nothing(study, verdict, scripts):
    study(BLANK, {"loaders.py": LOADERS, **scripts})
    assert verdict().corpus.text == "unverified: no arm records its data."


def sacred_runs(sources):
    saved = [
        [name, f"_sources/x_{hashlib.md5(text.encode()).hexdigest()}.py"]
        for name, text in sources.items()
    ]
    experiment = {"name": "lm", "mainfile": "train.py", "sources": saved}
    files = {}
    for number in (1, 2):
        files[f"runs/{number}/run.json"] = {"experiment": experiment, "status": "COMPLETED"}
        files[f"runs/{number}/config.json"] = {"lr": number}
        files[f"runs/{number}/metrics.json"] = {"val_loss": {"steps": [0], "values": [number]}}
    return files


@pytest.mark.parametrize("rest", ["name", "split=part", "language=code", "**options"])
def test_a_recorded_driver_that_leaves_the_data_open_is_not_the_same(write, ledger, verdict, rest):
    sources = {"train.py": HUB + f"load_dataset('wikipedia', {rest})"}
    ledger.scan(write(sources | sacred_runs(sources)))
    assert verdict().corpus.state == "unverified"
    assert "no arm records its data" in verdict().corpus.text


@pytest.mark.parametrize("edited", ["train.py", "loaders.py"])
def test_a_driver_counts_as_recorded_until_it_is_edited(write, ledger, verdict, edited):
    sources = {"train.py": DRIVER, "loaders.py": LOADERS}
    root = write(sources | sacred_runs(sources))
    ledger.scan(root)
    assert verdict().corpus.state == "same"
    (root / edited).write_text(sources[edited] + "# later\n")
    ledger.scan(root)
    assert verdict().corpus.state == "unverified"
    assert "suggests Salesforce/wikitext" in verdict().corpus.text
