"""Projects with a secret in each place where people leave one, and all that a ledger gives out."""

import json
import random
import string
import uuid

from hermes_nb import LedgerError
from hermes_nb.views.export import FORMATS, render

ARMS = {"base": 2.125, "wide": 1.125}
KEYS = ("api_key", "apiKey", "OPENAI_API_KEY", "password", "db.passwd", "hf_token", "token",
        "client_secret", "aws_secret_access_key", "wandb.key", "headers.Authorization",
        "env.SOME_SERVICE", "credentials.first", "auth_token")  # fmt: skip
URLS = ("https://me:{}@data.example/set", "postgresql://me:{}@db.example:5432/runs",
        "https://data.example/set?token={}&v=2", "https://data.example/set?v=2&sig={}")  # fmt: skip
FLAGS = ("api-key", "password", "hf_token", "token", "wandb-key")


class Planter:
    """Draws secrets, and remembers the part of each that must never be seen."""

    def __init__(self, seed):
        self.noise, self.planted = random.Random(seed), []

    def secret(self):
        letters = "".join(self.noise.choices(string.ascii_letters + string.digits, k=28))
        number = self.noise.getrandbits(128)
        secret = self.noise.choice([f"Q7{letters}", f"a{number:032x}", str(uuid.UUID(int=number))])
        self.planted += [secret[:12], secret[-12:]]
        return secret

    def token(self):
        """One that its form gives away."""
        body = "Z9" + "".join(self.noise.choices(string.ascii_letters + string.digits, k=34))
        self.planted += [body[:12], body[-12:]]
        return self.noise.choice(["sk-", "sk-ant-api03-", "hf_", "ghp_", "glpat-", "AIza"]) + body

    def key(self):
        return self.noise.choice(KEYS)

    def flag(self):
        return self.noise.choice(FLAGS)

    def url(self, shape=None):
        return (shape or self.noise.choice(URLS)).format(self.secret())

    def found_in(self, text):
        text = text.decode("latin-1") if isinstance(text, bytes) else text
        return [part for part in self.planted if part.lower() in text.lower()]


def each_run():
    return [(arm, seed, loss + seed / 64) for arm, loss in ARMS.items() for seed in range(3)]


def in_results(plant):
    key, flag, shape = plant.key(), plant.flag(), plant.noise.choice(URLS)
    return {
        f"results/abl_{arm}_seed{seed}.json": {
            "seed": seed,
            "val_loss": loss,
            "config": {
                key: plant.secret(),
                "dataset": plant.url(shape),
                "whatever": plant.token(),
                "command": f"python train.py --{flag} {plant.secret()} --lr 0.1",
                "args": [f"--{flag}", plant.secret()],
                "judges": [{"name": "judge", "api_key": plant.secret()}],
            },
        }
        for arm, seed, loss in each_run()
    }


def in_configs(plant):
    files = {
        f"configs/net_{arm}.yaml": f"# export WANDB_API_KEY={plant.secret()}\n"
        f"# Data at {plant.url()}, my key is {plant.secret()}\n"
        f"lr: 0.1\nwidth: {len(arm) * loss}\nenv:\n  ANYTHING: {plant.secret()}\n"
        f"job:\n  env:\n  - OTHER={plant.secret()}\n"
        for arm, loss in ARMS.items()
    }
    return files | {
        f"out/net_{arm}_seed{seed}.json": {"val_loss": loss} for arm, seed, loss in each_run()
    }


def in_tables(plant):
    keys = {arm: plant.secret() for arm in ARMS}
    rows = "".join(f"{arm},{keys[arm]},{seed},{loss}\n" for arm, seed, loss in each_run())
    ragged = f"method,password,acc\na,x,0.5\nb,y,0.6\nc,z,0.7\nd,{plant.secret()},0.8,9\n"
    return {"table/results.csv": f"method,api_key,seed,val_loss\n{rows}", "torn/scores.csv": ragged}


def in_logs(plant):
    return {
        f"logs/log_{arm}_seed{seed}.log": f"Namespace(lr=0.1, hf_token='{plant.secret()}')\n"
        f"api_key: {plant.secret()}\n"
        + "".join(f"epoch {epoch} val_loss {loss + 1 / epoch}\n" for epoch in (1, 2, 3))
        for arm, seed, loss in each_run()
    }


def in_hydra(plant):
    """Jobs in numbered folders, and in folders that are named after their overrides."""
    files = {}
    for job in ("numbered", "named"):
        for number, (arm, seed, loss) in enumerate(each_run()):
            secret = plant.secret()
            overrides = [f"model={arm}", f"+db.password={secret}", f"seed={seed}"]
            folder = (
                f"{job}/2026-01-02/03-04-05/{number if job == 'numbered' else ','.join(overrides)}"
            )
            files |= {
                f"{folder}/.hydra/overrides.yaml": json.dumps(overrides),
                f"{folder}/.hydra/hydra.yaml": f"hydra:\n  job:\n    name: {job}\n",
                f"{folder}/.hydra/config.yaml": f"model: {arm}\nseed: {seed}\n"
                f"db:\n  password: {secret}\n  greeting: hello ${{db.password}}\n",
                f"{folder}/metrics.csv": f"step,val_loss\n1,9\n2,{loss - 0.5}\n3,{loss}\n",
            }
    return files


def in_files_of_no_run(plant):
    return {
        "kaggle.json": {"username": plant.secret(), "key": plant.secret()},
        "secrets.yaml": f"first: {plant.secret()}\n",
        "configs/secrets.yaml": f"model: {plant.secret()}\n",
        "deploy/site.toml": f'anything = "{plant.secret()}"\n',
    }


def leaky_files(plant):
    places = (in_results, in_configs, in_tables, in_logs, in_hydra, in_files_of_no_run)
    return {path: text for place in places for path, text in place(plant).items()}


def ledger_bytes(ledger):
    return b"".join(path.read_bytes() for path in ledger.path.parent.glob(f"{ledger.path.name}*"))


def everything_shown(ledger):
    runs = ledger.runs()
    frames = [runs, ledger.metrics(), ledger.families(), ledger.problems(), ledger.corpus.list()]
    frames += [ledger.detail(None, name) for name in runs.groupby("family")["name"].first()]
    texts = []
    for family in ledger.names("family"):
        try:
            ranked = ledger.compare(family)
        except LedgerError as error:
            texts.append(str(error))
            continue
        frames += [ranked, ranked.ledger.diff(), ranked.ledger.caveats()]
        texts += [ranked.ledger.to_latex(), ranked.ledger.to_markdown()]
    for frame in frames:
        texts += [frame._repr_html_(), frame.to_csv(), *(render(frame, form) for form in FORMATS)]
    return "\n".join(texts)
