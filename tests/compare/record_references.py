"""Write references.json: what rliable and autorank say of fixtures/sweep at one learning rate.

Run it in an environment that has both. They are not needed to run the tests.
"""

import json
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from autorank import autorank
from rliable import metrics

HERE = Path(__file__).parent
runs = pd.read_csv(HERE.parent.parent / "fixtures/sweep/results.csv").query("lr == 0.01")
runs["arm"] = runs.model + "_" + runs.inputs
scores = {
    arm: own.pivot(index="seed", columns="dataset", values="test_accuracy")
    for arm, own in runs.groupby("arm")
}
# Rounded, so that equal means tie whatever order they were summed in.
means = pd.DataFrame({arm: table.mean().round(12) for arm, table in scores.items()})
ranked = autorank(means, force_mode="nonparametric")
base = "linear_raw"
answers = {
    "versions": {name: version(name) for name in ("rliable", "autorank")},
    **{
        how: {arm: getattr(metrics, f"aggregate_{how}")(s.values) for arm, s in scores.items()}
        for how in ("mean", "median", "iqm")
    },
    "rank": ranked.rankdf.meanrank.to_dict(),
    "friedman_p": ranked.pvalue,
    "critical_difference": ranked.cd,
    "p_improve": {
        arm: metrics.probability_of_improvement(s.values, scores[base].values)
        for arm, s in scores.items()
        if arm != base
    },
    "p_value": {
        arm: autorank(means[[arm, base]], force_mode="nonparametric").pvalue
        for arm in scores
        if arm != base
    },
}
(HERE / "references.json").write_text(json.dumps(answers, indent=2) + "\n")
