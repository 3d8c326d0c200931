import pytest


@pytest.fixture
def study(write, ledger):
    """Write and scan a family `lm` whose arms have these settings, beside any other files."""

    def make(arms, files=None, project="project"):
        results = {
            f"results/lm_{arm}_seed{seed}.json": {
                **config,
                "seed": seed,
                "val_loss": 2 + place + seed / 10,
                "accuracy": 0.9 - place / 10 - seed / 100,
            }
            for place, (arm, config) in enumerate(arms.items())
            for seed in (0, 1)
        }
        root = write({**(files or {}), **results}, project)
        ledger.scan(root)
        return root

    return make


@pytest.fixture
def verdict(ledger):
    return lambda metric="val_loss", **keywords: (
        ledger.compare("lm", metric, **keywords).ledger.verdict
    )
