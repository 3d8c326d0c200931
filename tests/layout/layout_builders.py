def results(paths, **config):
    return {path: {"acc": 0.5 + place / 997, **config} for place, path in enumerate(paths)}


def arms(ledger):
    return {family: sorted(set(runs["arm"])) for family, runs in ledger.runs().groupby("family")}


def cells(ledger):
    """Replicates by (condition, arm), in the only family."""
    (family,) = arms(ledger)
    table = ledger.compare(family)
    conditions = [c if isinstance(c, str) else None for c in table["condition"]]
    return dict(zip(zip(conditions, table["arm"], strict=True), table["seeds"], strict=True))
