SCORES = {
    ("ox", "hill"): 0.7123,
    ("ox", "dale"): 0.6234,
    ("yak", "hill"): 0.7456,
    ("yak", "dale"): 0.6567,
}
FILES = {
    f"zoo/{animal}/{place}/metrics.json": {"acc": value, "f1": value - 0.1111}
    for (animal, place), value in SCORES.items()
} | {"aside/a.json": {"loss": 0.31}, "aside/b.json": {"loss": 0.32}}
BY_ANIMAL = "F1:\n\n|Method|hill|dale|\n|-|-|-|\n|ox|60.1|51.2|\n|yak|63.5|54.6|\n"
BY_PLACE = "F1:\n\n|Method|ox|yak|\n|-|-|-|\n|hill|60.1|63.5|\n|dale|51.2|54.6|\n"


def test_a_table_lifts_its_family_and_names_the_headline(scan):
    before = scan(FILES).families()
    assert before["metric"].tolist()[before["family"].tolist().index("zoo")] == "acc"
    after = scan({"README.md": BY_ANIMAL}).families()
    assert after["family"].tolist() == ["zoo", "aside", "README.md"]
    assert after["metric"].iloc[0] == "f1"


def test_a_table_tells_which_axis_is_the_arm_and_moves_no_number(scan):
    for table, arms in ((BY_ANIMAL, {"ox", "yak"}), (BY_PLACE, {"hill", "dale"})):
        ranked = scan({**FILES, "README.md": table}).compare("zoo", "acc")
        assert set(ranked["arm"]) == arms
        assert sorted(ranked["value"]) == sorted(SCORES.values())
        assert "unconfirmed" not in {verdict.kind for verdict in ranked.ledger.verdicts}


def test_an_arrow_in_a_table_turns_no_ranking_of_runs(scan):
    ledger = scan({**FILES, "README.md": "|Method|F1 ↓|\n|-|-|\n|ox|60.12|\n|yak|63.45|\n"})
    assert ledger.compare("zoo", "f1")["arm"].iloc[0] == "yak"


def test_a_table_of_other_numbers_says_nothing(scan):
    other = BY_ANIMAL.replace("|6", "|2").replace("|5", "|1")
    families = scan({**FILES, "README.md": other}).families()
    assert families.loc[families["family"] == "zoo", "metric"].item() == "acc"
