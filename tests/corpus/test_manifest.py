import sqlite3

import pytest

from hermes_nb import LedgerError

WIKI = """[corpus.wiki]
source = "Salesforce/wikitext"
tokenizer = "gpt2"
seq_len = 256
"""
ASSIGN = '[assign]\nfamily.LM = "wiki"\n'
BLANK = {"base": {}, "wide": {}}


def test_a_manifest_fills_gaps(study, verdict, ledger):
    study({"base": {"dataset": "wikitext"}, "wide": {}}, {"corpora.toml": WIKI + ASSIGN})
    assert verdict().corpus.state == "same"
    assert "declaration in" in verdict().corpus.text
    assert set(ledger.runs()["corpus"]) == {"wiki"}
    listed = ledger.corpus.list().iloc[0]
    assert (listed["name"], listed["runs"], listed["seq_len"]) == ("wiki", 4, 256)
    shown = ledger.corpus.show("WIKI").set_index(["field", "grade"])
    assert shown.loc[("tokenizer", "declared"), "evidence"].endswith("corpora.toml:3")
    assert shown.loc[("source", "recorded"), "value"] == "wikitext"


def test_an_entry_needs_only_a_name(study, verdict, ledger):
    study(BLANK, {"corpora.toml": "[corpus.wiki]\n" + ASSIGN})
    assert verdict("accuracy").corpus.state == "same"
    assert verdict("val_loss").corpus.state == "unverified"
    assert ledger.corpus.list()["source"].isna().all()
    assert "?" in repr(ledger.corpus.list())


def test_data_that_is_declared_not_to_be_text_needs_no_tokenizer(study, verdict):
    study(BLANK, {"corpora.toml": "[corpus.wiki]\ntext = false\n" + ASSIGN})
    assert verdict().corpus.state == "same"


@pytest.mark.parametrize(
    "recorded",
    [{"dataset": "c4"}, {"dataset": "bob/wikitext"}, {"tokenizer": "char"}, {"block_size": 64},
     {"train_dataset": "c4"}, {"data_path": "elsewhere/c4"}, {"data_dir": "data/c4"}],
)  # fmt: skip
def test_a_contradicted_manifest_is_never_the_same(study, verdict, ledger, recorded):
    manifest = WIKI + 'path = "data/wiki"\n' + ASSIGN
    study({"base": recorded, "wide": recorded}, {"corpora.toml": manifest})
    corpus = verdict().corpus
    assert corpus.state == "unverified"
    assert "corpora.toml:" in corpus.text
    assert str(*recorded.values()) in corpus.text
    assert "Conflict" in repr(ledger.corpus.list())


def test_a_mended_conflict_is_gone(study, verdict, ledger):
    root = study({"base": {"seq_len": 64}, "wide": {}}, {"corpora.toml": WIKI + ASSIGN})
    assert verdict().corpus.state == "differ"
    (root / "corpora.toml").write_text(WIKI.replace("256", "64") + ASSIGN)
    ledger.scan(root)
    assert verdict().corpus.state == "same"
    assert "Conflict" not in repr(ledger.corpus.show("wiki"))


def test_a_run_entry_beats_a_family_entry(study, verdict, ledger):
    root = study(BLANK)
    runs = ledger.runs(where={"arm": "wide"})["name"]
    lines = "".join(f'run."{name}" = "c4"\n' for name in runs)
    (root / "corpora.toml").write_text(WIKI + "[corpus.c4]\n" + ASSIGN + lines)
    assert "base saw Salesforce/wikitext, wide saw c4" in verdict().corpus.text


def test_a_run_that_names_an_entry_gets_its_fields(study, verdict):
    study({"base": {"dataset": "wiki"}, "wide": {"dataset": "Wiki"}}, {"corpora.toml": WIKI})
    assert verdict().corpus.state == "same"


def test_an_entry_lends_no_tokenizer_to_a_run_of_another_model(study, verdict):
    models = {"base": "gpt2", "wide": "llama"}
    arms = {arm: {"dataset": "wiki", "model_name_or_path": name} for arm, name in models.items()}
    study(arms, {"corpora.toml": WIKI})
    assert verdict().corpus.state == "unverified"
    study(arms, {"corpora.toml": WIKI + ASSIGN})
    assert verdict().corpus.state == "same"


@pytest.mark.parametrize("folder", ["data", "./cache", "data/wiki", "data/wiki/train"])
def test_a_data_dir_above_or_inside_the_declared_path_is_no_conflict(study, verdict, folder):
    arms = {arm: {"data_dir": folder} for arm in BLANK}
    study(arms, {"corpora.toml": WIKI + 'path = "data/wiki"\n' + ASSIGN})
    assert verdict().corpus.state == "same"


def test_a_shared_source_or_folder_lends_no_tokenizer(study, verdict):
    for recorded in ({"dataset": "Salesforce/wikitext"}, {"data_path": "data/wiki"}):
        study({"base": recorded, "wide": recorded}, {"corpora.toml": WIKI + 'path = "data/wiki"'})
        assert verdict().corpus.state == "unverified"


def test_two_files_in_the_declared_folder_are_not_one(study, verdict):
    arms = {arm: {"train_file": f"data/wiki/{arm}.txt"} for arm in BLANK}
    study(arms, {"corpora.toml": WIKI + 'path = "data/wiki"\n' + ASSIGN})
    assert verdict().corpus.state == "unverified"


def test_aliases_and_ignore_settle_what_the_guard_cannot(study, verdict):
    arms = {
        "base": {"data_path": "/a/wt2", "data.aug": 1},
        "wide": {"data_path": "/b/wt2", "data.aug": 2},
    }
    study(arms, {"corpora.toml": WIKI + ASSIGN})
    assert verdict().corpus.state == "unverified"
    study(arms, {"corpora.toml": WIKI + 'aliases = ["/a/wt2", "/b/wt2"]\nignore = ["data.aug*"]\n'})
    assert verdict().corpus.state == "same"


def test_a_manifest_speaks_for_its_project_only(study, verdict):
    study(BLANK, {"corpora.toml": WIKI + ASSIGN}, "one")
    study({arm: {"dataset": "wiki"} for arm in BLANK}, project="two")
    assert verdict(project="one").corpus.state == "same"
    assert verdict(project="two").corpus.state == "unverified"


def test_the_ladder_merges_key_by_key(study, verdict, scratch_home, tmp_path, monkeypatch):
    (scratch_home / ".hermes").mkdir()
    (scratch_home / ".hermes/corpora.toml").write_text(WIKI)
    (tmp_path / "first.toml").write_text("[corpus.wiki]\nseq_len = 64\n")
    monkeypatch.setenv("LEDGER_CORPUS_FILE", str(tmp_path / "first.toml"))
    study(BLANK, {"corpora.toml": '[corpus.wiki]\nseq_len = 8\ntokenizer = "char"\n' + ASSIGN})
    assert "tokenizer char, sequence length 64" in verdict().corpus.text


def test_the_home_folder_lends_no_tokenizer_by_name_alone(study, verdict, scratch_home):
    (scratch_home / ".hermes").mkdir()
    (scratch_home / ".hermes/corpora.toml").write_text(WIKI)
    study({arm: {"dataset": "wiki"} for arm in BLANK})
    assert verdict().corpus.state == "unverified"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[corpus.wiki\n", "corpora.toml:1: not valid TOML"),
        ("[corpus.wiki]\nseqlen = 3\n", "corpora.toml:2: a corpus has no 'seqlen'"),
        ('[corpus.wiki]\nseq_len = "long"\n', "corpora.toml:2: seq_len must be a whole number"),
        ("[corpus.wiki]\nseq_len = true\n", "seq_len must be a whole number"),
        ('[corpus.wiki]\nsource = "json"\n', "names no dataset"),
        ('[corpus.wiki]\ntokenizer = "..."\n', "says nothing"),
        ('[corpus.wiki]\ndtype = "float"\n', "dtype must be one of"),
        ("[corpus.wiki.splits]\ntrain = 3\n", "corpora.toml:2: a split takes"),
        ('[corpus.wiki]\nfingerprint = "sha256:4b2c"\n', "64 hex digits"),
        ("[corpora.wiki]\n", "is not expected here"),
        ("[corpus.a-b]\n[corpus.A_B]\n", "are one name"),
        (
            WIKI + '[assign]\nfamily.lm = "wika"\n',
            "corpora.toml:6: No corpus 'wika'. Nearest: wiki",
        ),
        (WIKI + '[assign]\nlm = "wiki"\n', "write family.NAME"),
    ],
)
def test_a_malformed_manifest_is_an_error_that_changes_nothing(study, ledger, text, message):
    root = study(BLANK, {"corpora.toml": WIKI + ASSIGN})
    before = ledger.path.read_bytes()
    (root / "corpora.toml").write_text(text)
    with pytest.raises(LedgerError, match=message):
        ledger.scan(root)
    assert ledger.path.read_bytes() == before


def test_a_manifest_saved_on_windows_reads_the_same(study, verdict):
    study(BLANK, {"corpora.toml": (WIKI + ASSIGN).replace("\n", "\r\n").encode("utf-8-sig")})
    assert verdict().corpus.state == "same"


def test_an_assignment_that_matches_nothing_is_a_problem(study, ledger):
    study(BLANK, {"corpora.toml": WIKI + '[assign]\nfamily.lmm = "wiki"\n'})
    (reason,) = ledger.problems()["reason"]
    assert "line 6" in reason
    assert "Nearest: lm" in reason


def test_the_tables_can_be_queried(study, ledger):
    manifest = WIKI + "splits.train = { n_tokens = 9 }\n"
    root = study({"base": {"dataset": "wiki"}, "wide": {}}, {"corpora.toml": manifest})
    query = (
        "SELECT DISTINCT arm, corpora.name, seq_len, n_tokens FROM runs LEFT JOIN corpora "
        "ON corpora.id = runs.corpus_id LEFT JOIN corpus_splits USING (corpus_id) ORDER BY arm"
    )
    connection = sqlite3.connect(ledger.path)
    assert connection.execute(query).fetchall() == [("base", "wiki", 256, 9), ("wide", *[None] * 3)]
    assert ledger.names("corpus") == ["wiki"]
    ledger.forget(root.name)
    assert connection.execute("SELECT count(*) FROM corpora").fetchone() == (0,)
    connection.close()
