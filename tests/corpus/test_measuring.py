import gzip
import hashlib
import io
import json
import os
import time
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hermes_nb import LedgerError

DAY = 86400


def lines(word, count, start=0):
    return "".join(f"{word} sentence number {n}\n" for n in range(start, start + count))


def corpus(folder, train="red", val="blue"):
    return {f"{folder}/train.txt": lines(train, 9), f"{folder}/val.txt": lines(val, 3)}


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def parquet(columns, **options):
    pq.write_table(pa.table(columns), buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def arrow(columns):
    table, buffer = pa.table(columns), io.BytesIO()
    with pa.ipc.new_stream(buffer, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    return buffer.getvalue()


def age(path, seconds):
    for file in [path] if path.is_file() else path.rglob("*"):
        os.utime(file, (time.time() - seconds,) * 2)


def counts(frame, column="n_records"):
    return (
        frame.set_index("split")[column].astype(object).where(lambda s: s.notna(), None).to_dict()
    )


@pytest.mark.parametrize("is_hashed", [False, True])
@pytest.mark.parametrize(
    ("name", "content", "records"),
    [
        ("train.txt", "a\n\nb", 3),
        ("train.txt", "a\r\nb\r\n", 2),
        ("train.txt", "a\rb\r", 2),
        ("train.txt", "\u010a\nb\n".encode("utf-16"), 2),
        ("train.txt", "", 0),
        ("train.txt.gz", gzip.compress(b"a\nb\n"), 2),
        ("train.jsonl", '{"a": 1}\n\n{"a": 2}\n'.encode("utf-8-sig"), 2),
        ("train.jsonl.gz", gzip.compress(b'{"a": 1}\n'), 1),
        ("train.jsonl", json.dumps([{"a": 1}] * 4, indent=1), 4),
        ("train.jsonl", "not\nJSON\n", None),
        ("train.json", '{"a": 1}\n{"a": 2}\n', 2),
        ("train.json", json.dumps([{"a": 1}] * 4, indent=1), 4),
        ("train.csv", 'text,y\n"two\nlines",1\nb,0\n', 2),
        ("train.csv", "text;y\r\ncafé;1\r\n".encode("cp1252"), 1),
        ("train.csv", "text,y\na,1\n  \n,\nb,0\n", 2),
        ("train.csv", "Reviews,\n# exported in May\ntext,y\na,1\nb,0\n", 2),
        ("train.csv", "sep=;\ntext;y\na;1\nb;0\n", 2),
        ("train.csv", "text\nrain, then sun\nsnow\nfog, hail\n", 3),
        ("train.csv", "0.5,1\n0.7,0\n", 2),
        ("train.csv", f"text,y\n{'a' * 200_000},1\n", 1),
        ("train.tsv", 'text\ty\n"He said" and "left\t1\nb\t0\n', 2),
        ("train-00000-of-00001.parquet", parquet({"a": [1, 2, 3]}), 3),
        ("train.npy", npy(np.zeros((5, 2))), 5),
        ("train.npy", npy(np.array([{}], dtype=object)), None),
        ("train.bin", b"\0" * 8, None),
        ("train.parquet", b"broken", None),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[:40] else "",
)
def test_records_are_counted_by_format(write, ledger, name, content, records, is_hashed):
    frame = ledger.corpus.scan(write({name: content}), hash=is_hashed)
    assert counts(frame) == {"train": records}
    assert frame["n_tokens"].isna().all()


def test_splits_come_from_whole_words(write, ledger):
    names = ["latest.txt", "train_test.txt", "wiki.valid.raw", "eval.txt", "test-clean/a.txt"]
    names += ["test-other/a.txt", "train_00.txt", "train_01.txt", ".hidden", "README.md"]
    frame = ledger.corpus.scan(write(dict.fromkeys(names, "a\n")))
    assert counts(frame) == {
        "train": 2, "wiki.valid": 1, "eval": 1, "test-clean": 1, "test-other": 1, "unsplit": 2
    }  # fmt: skip
    assert list(counts(frame, "role").values()) == ["train", "val", "eval", "test", "test", None]


def test_two_corpora_in_one_folder_keep_their_splits_apart(write, ledger):
    frame = ledger.corpus.scan(write(corpus("x") | corpus("y")))
    assert counts(frame) == {"x/train": 9, "y/train": 9, "x/val": 3, "y/val": 3}


def test_a_saved_hugging_face_dataset_is_counted_from_its_shards(write, ledger):
    state = {"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}
    files = {
        "dataset_dict.json": {"splits": ["extra"]},
        "extra/state.json": state,
        "extra/dataset_info.json": {"splits": {"train": {"num_examples": 100}}},
        "extra/data-00000-of-00001.arrow": arrow({"text": list("abcde")}),
        "extra/data-00000-of-00002.arrow": arrow({"text": ["left by an earlier save"]}),
        "extra/cache-1f.arrow": arrow({"text": ["x"]}),
    }
    assert counts(ledger.corpus.scan(write(files))) == {"extra": 5}


def test_images_are_counted_by_class(write, ledger):
    names = ["train/cat/1.png", "train/cat/2.JPG", "train/dog/1.png", "val/cat/1.png"]
    frame = ledger.corpus.scan(write(dict.fromkeys(names, b"not decoded")))
    assert counts(frame) == {"train": 3, "val": 1}
    assert counts(frame, "detail")["train"] == "cat 2, dog 1"


def test_tokens_are_counted_only_with_a_declared_dtype(study, ledger):
    manifest = '[corpus.owt]\npath = "bins"\ndtype = "uint16"\n'
    root = study(
        {}, {"bins/train.bin": b"\0" * 8, "bins/val.bin": b"\0" * 3, "corpora.toml": manifest}
    )
    frame = ledger.corpus.scan(root / "bins")
    assert counts(frame, "n_tokens") == {"train": 4, "val": None}
    assert set(frame["name"]) == {"owt"}


def test_bad_lines_and_a_large_corpus_are_reported(write, ledger, monkeypatch):
    root = write({"train.jsonl": '{"a": 1}\n{"a\n'})
    assert "line 2" in repr(ledger.corpus.scan(root))
    monkeypatch.setenv("LEDGER_MAX_COUNTED_MB", "0")
    assert counts(ledger.corpus.scan(root)) == {"train": None}
    assert counts(ledger.corpus.scan(root, hash=True)) == {"train": 1}


def test_a_link_loop_is_walked_once(write, ledger):
    root = write(corpus("."))
    (root / "again").symlink_to(root)
    assert counts(ledger.corpus.scan(root)) == {"train": 9, "val": 3}


def test_what_cannot_be_measured_is_an_error_that_changes_nothing(write, ledger):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
    root = write({"lfs/train.txt": pointer, "empty/README.md": "", **corpus("linked")})
    (root / "linked/test.txt").symlink_to(root / "gone")
    for folder, message in {
        "linkd": "No data folder.*Nearest.*linked",
        "empty": "holds no data",
        "lfs": "git lfs pull",
        "linked": "test.txt cannot be read",
    }.items():
        with pytest.raises(LedgerError, match=message):
            ledger.corpus.scan(root / folder)
    assert not ledger.path.exists()


def test_a_file_gets_its_plain_sha256_with_progress(write, ledger):
    content, seen = os.urandom(3_000_000), []
    file = write({"tokens.bin": content}) / "tokens.bin"
    ledger.corpus.scan(file, hash=True, progress=lambda *report: seen.append(report))
    shown = ledger.corpus.show("tokens").set_index("field").loc["fingerprint"]
    assert (shown["value"], shown["evidence"]) == (
        hashlib.sha256(content).hexdigest(),
        "file_sha256",
    )
    assert (1, 3, "MB hashed") in seen
    assert (3, 3, "MB hashed") in seen


def test_only_a_content_hash_says_verified(write, ledger):
    root = write({**corpus("hashed"), **corpus("dated")})
    ledger.corpus.scan(root / "hashed", hash=True)
    ledger.corpus.scan(root / "dated")

    def results():
        return ledger.corpus.verify()[["check", "result"]].to_numpy().tolist()

    assert results() == [["size_mtime", "looks_unchanged"], ["dir_sha256", "verified"]]
    for file in root.glob("*/val.txt"):  # an edit that keeps the size and the date
        before = file.stat()
        file.write_text(lines("gray", 3))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert results() == [["size_mtime", "looks_unchanged"], ["dir_sha256", "changed"]]
    (root / "hashed/val.txt").write_text(lines("blue", 3))
    age(root, DAY)
    assert results() == [["size_mtime", "changed"], ["dir_sha256", "verified"]]
    assert "may have changed" in ledger.corpus.verify("dated")["note"][0]
    (root / "dated").rename(root / "moved")
    assert results()[0] == ["size_mtime", "missing"]


def test_a_typed_fingerprint_is_never_verified(study, ledger):
    study({}, {"corpora.toml": '[corpus.toy]\nfingerprint = "abc"\n'})
    assert ledger.corpus.verify("toy").loc[0, ["check", "result"]].tolist() == [
        "declared",
        "not_measured",
    ]


def test_a_pinned_hash_is_checked_without_a_measurement(study, verdict, ledger):
    digest = hashlib.sha256(b"one\n").hexdigest()
    manifest = f'[corpus.toy]\npath = "a.txt"\nfingerprint = "sha256:{digest}"\n'
    root = study(paths(base="a.txt", wide="a.txt"), {"corpora.toml": manifest, "a.txt": "one\n"})

    def result():
        return ledger.corpus.verify()[["check", "result"]].to_numpy().tolist()

    assert result() == [["file_sha256", "verified"]]
    (root / "a.txt").write_text("two\n")
    assert result() == [["file_sha256", "changed"]]
    assert "Conflict" in repr(ledger.corpus.scan(root / "a.txt", hash=True))
    assert result() == [["file_sha256", "changed"]]
    assert "declares another hash" in verdict("accuracy").corpus.text
    (root / "a.txt").unlink()
    assert result() == [["declared", "missing"]]


def test_a_rescan_keeps_a_hash_that_still_holds_and_tells_of_changes(write, ledger):
    root = write(corpus("."))
    ledger.corpus.scan(root, hash=True, name="toy")
    assert set(ledger.corpus.scan(root)["fingerprint_kind"]) == {"dir_sha256"}
    (root / "val.txt").write_text("other\n")
    assert "edited: val.txt" in repr(ledger.corpus.scan(root))
    assert ledger.corpus.list()["name"].tolist() == ["toy"]


def paths(**folders):
    return {arm: {"data_path": folder} for arm, folder in folders.items()}


def test_hashes_settle_what_paths_cannot(study, verdict, ledger):
    root = study(paths(base="d/one", wide="d/two"), corpus("d/one") | corpus("d/two"))
    assert "only content hashes can tell" in verdict("accuracy").corpus.text
    ledger.corpus.scan(root / "d/one", hash=True)
    ledger.corpus.scan(root / "d/two")
    assert verdict("accuracy").corpus.state == "unverified"
    ledger.corpus.scan(root / "d/two", hash=True)
    assert "same: both arms saw one = two, by content hash" in verdict("accuracy").corpus.text


def test_equal_sizes_and_dates_prove_nothing(study, verdict, ledger):
    root = study(paths(base="d/one", wide="d/two"), corpus("d/one") | corpus("d/two", val="gray"))
    for file in root.glob("d/*/*"):
        os.utime(file, (1e9, 1e9))
    ledger.corpus.scan(root / "d")
    assert verdict("accuracy").corpus.state == "unverified"
    ledger.corpus.scan(root / "d", hash=True)
    assert verdict("accuracy").kind == "not_comparable"


@pytest.mark.parametrize(("train", "state"), [("red", "same"), ("tan", "differ")])
def test_a_measurement_reaches_runs_by_name(study, verdict, ledger, train, state):
    arms = {"base": {"dataset": "old"}, "wide": {"dataset": "new"}}
    root = study(arms, corpus("d/one") | corpus("d/two", train))
    ledger.corpus.scan(root / "d/one", hash=True, name="old")
    ledger.corpus.scan(root / "d/two", hash=True, name="new")
    found = verdict("accuracy")
    assert found.corpus.state == state
    assert found.kind != "not_comparable"
    assert ("valid ablation" in found.corpus.text) == (state == "differ")


def test_one_hashed_folder_does_not_join_two_of_its_datasets(study, verdict, ledger):
    arms = {
        arm: {"dataset": name, "data_path": "d/all"} for arm, name in (("base", "x"), ("wide", "y"))
    }
    ledger.corpus.scan(study(arms, corpus("d/all")) / "d/all", hash=True)
    assert verdict("accuracy").corpus.state == "differ"


def test_unequal_parquet_may_hold_equal_records(study, verdict, ledger):
    files = {
        f"d/{c}/train.parquet": parquet({"a": [1] * 99}, compression=c) for c in ("none", "gzip")
    }
    ledger.corpus.scan(study(paths(base="d/none", wide="d/gzip"), files) / "d", hash=True)
    assert verdict("accuracy").corpus.state == "unverified"


def test_a_data_dir_counts_once_it_is_measured_as_one_corpus(study, verdict, ledger):
    root = study(
        {arm: {"data_dir": "d"} for arm in ("base", "wide")}, corpus("d/x") | corpus("d/y")
    )
    ledger.corpus.scan(root / "d", hash=True)
    assert verdict("accuracy").corpus.state == "unverified"
    study({arm: {"data_dir": "d/x"} for arm in ("base", "wide")})
    ledger.corpus.scan(root / "d/x", hash=True)
    assert verdict("accuracy").corpus.state == "same"


@pytest.mark.parametrize(
    ("files", "state"),
    [
        (corpus("data"), "same"),
        (corpus("data/x") | corpus("data/y"), "unverified"),
        (corpus("data") | {"data/other/all.txt": "a"}, "unverified"),
        ({"data/x.csv": "a", "data/y.csv": "b"}, "unverified"),
    ],
)
def test_the_hash_of_a_data_folder_counts_if_it_is_one_corpus(study, verdict, ledger, files, state):
    ledger.corpus.scan(study(paths(base="data", wide="data"), files) / "data", hash=True)
    assert verdict("accuracy").corpus.state == state


def test_the_project_folder_is_no_data_path(study, verdict):
    study(paths(base=".", wide="./"))
    assert verdict("accuracy").corpus.state == "unverified"


@pytest.mark.parametrize("is_measured", [False, True])
def test_a_link_that_was_moved_between_two_runs_is_not_the_same(
    study, verdict, ledger, is_measured
):
    root = study(paths(base="d/toy", wide="d/toy"), corpus("d/v2"))
    age(root, DAY)
    (root / "d/toy").symlink_to(root / "d/v2")
    for file in root.glob("results/*wide*"):
        age(file, -10)
    if is_measured:
        ledger.corpus.scan(root / "d/v2", hash=True)
    assert "between the runs, so base may have seen" in verdict("accuracy").corpus.text


def test_data_that_is_newer_than_the_runs_says_nothing_of_them(study, verdict, ledger):
    root = study(paths(base="d/one", wide="d/two"), corpus("d/one") | corpus("d/two"))
    age(root / "results", DAY)
    ledger.corpus.scan(root / "d", hash=True)
    assert verdict("accuracy").corpus.state == "unverified"
    assert "newer than the runs" in verdict("accuracy").corpus.text


@pytest.mark.parametrize("folder", ["d/one", "d/one/shards"])
@pytest.mark.parametrize("is_measured", [False, True])
def test_data_written_between_two_runs_is_not_the_same(study, verdict, ledger, is_measured, folder):
    root = study(paths(base="d/one", wide="d/one"), corpus(folder))
    age(root / "d", 10)
    for file in root.glob("results/*base*"):
        age(file, 20)
    if is_measured:
        ledger.corpus.scan(root / "d/one", hash=True)
    assert "between the runs, so base may have seen" in verdict("accuracy").corpus.text


@pytest.mark.parametrize("setting", [{"tokenizer": "d/toy/bpe.json"}, {"data_dir": "d/toy"}])
def test_a_tokenizer_or_a_data_dir_written_between_two_runs(study, verdict, setting):
    config = {"dataset": "toy", "tokenizer": "gpt2", "seq_len": 8} | setting
    root = study({"base": config, "wide": config}, {"d/toy/bpe.json": "{}"})
    age(root / "d", 10)
    assert verdict().corpus.state == "same"
    for file in root.glob("results/*base*"):
        age(file, 20)
    assert "between the runs, so base may have seen" in verdict().corpus.text


def test_a_measurement_does_not_speak_for_later_data(study, verdict, ledger, write):
    root = write(corpus("d/one") | corpus("d/two"))
    age(root, DAY)
    ledger.corpus.scan(root / "d", hash=True)
    time.sleep(0.02)  # file times are coarser than the clock
    study(paths(base="d/one", wide="d/two"), corpus("d/two", val="gray"))
    assert "has changed since it was measured" in verdict("accuracy").corpus.text


def test_declared_counts_are_checked(study, verdict, ledger):
    manifest = (
        '[corpus.toy]\npath = "d"\nsplits.valid = { n_records = 4 }\n[assign]\nfamily.lm = "toy"'
    )
    root = study({"base": {}, "wide": {}}, corpus("d") | {"corpora.toml": manifest})
    assert "Conflict" in repr(ledger.corpus.scan(root / "d"))
    assert "n_records 4 for valid, but 3 was measured" in verdict("accuracy").corpus.text


def overlap(ledger, root, **keywords):
    ledger.corpus.scan(root, name="toy")
    return ledger.corpus.overlap("toy", **keywords)


def test_overlap_counts_held_out_records(write, ledger):
    heading = " = = Early life = = \n\nok\n"
    test = heading + lines("red", 2, 8) + lines("red", 1, 8).replace("\n", "  \r\n")
    root = write(
        {"train.txt": heading + lines("red", 9), "test.txt": test, "val.txt": lines("tan", 2)}
    )
    frame = overlap(ledger, root)
    assert frame[["split", "records", "in_train", "skipped"]].to_numpy().tolist() == [
        ["val", 2, 0, 0],
        ["test", 3, 2, 3],
    ]
    assert frame["examples"][1] == "test.txt:4"


def test_short_lines_count_when_the_data_is_made_of_them(write, ledger):
    frame = overlap(ledger, write({"train.txt": "emma\nava\n", "test.txt": "ava\n\nmia\n"}))
    assert frame[["records", "in_train", "skipped"]].to_numpy().tolist() == [[2, 1, 1]]


@pytest.mark.parametrize(
    "train",
    [
        "TEXT,Score,y\nthe café,0.5,1\n",
        "text,score,y\nthe\u00a0cafe\u0301,0.5,1\n",
        "text,score,y\nthe café,5.00E-01,1.0\n",
        "text;score;y\nthe café;0,5;1\n",
    ],
)
def test_the_way_a_table_was_saved_hides_no_duplicate(write, ledger, train):
    test = '{"y": 1, "text": "the café", "score": 0.5}\n{"y": 1, "text": "the cafe", "score": 0.5}'
    assert overlap(ledger, write({"train.csv": train, "test.jsonl": test}))["in_train"][0] == 1


def test_an_id_or_a_format_hides_no_duplicate(write, ledger):
    root = write({
        "train.csv": "id,text,label\n1,the first text,0\n2,the second text,1\n",
        "val.jsonl": '{"label": 0, "id": 8, "text": "the first text"}\n',
        "test.parquet": parquet({"id": [9], "text": ["the second text"], "label": [0]}),
    })  # fmt: skip
    assert counts(overlap(ledger, root), "in_train") == {"val": 1, "test": 0}
    assert counts(overlap(ledger, root, columns="text"), "in_train") == {"val": 1, "test": 1}
    with pytest.raises(LedgerError, match="Nearest: text"):
        overlap(ledger, root, columns=["txt"])


@pytest.mark.parametrize(
    "files",
    [
        {
            "train/cat/1.png": b"1",
            "train/cat/2.png": b"2",
            "test/dog/3.png": b"1",
            "test/dog/4.png": b"4",
        },
        {"train.bin": b"12345678", "test.bin": b"12345678"},
        {
            "X_train.npy": npy(np.eye(3)),
            "X_test.npy": npy(np.eye(3)[:1]),
            "y_test.npy": npy(np.eye(3)),
        },
    ],
)
def test_overlap_of_images_arrays_and_whole_files(write, ledger, files):
    assert overlap(ledger, write(files))["in_train"].tolist() == [1]


def test_overlap_is_a_lower_bound_when_train_is_damaged(write, ledger):
    row = '{"text": "a long enough text"}\n'
    assert "at least 1 of 1" in repr(
        overlap(ledger, write({"train.jsonl": row + "{", "test.jsonl": row}))
    )


def test_overlap_says_what_it_cannot_do(write, ledger):
    with pytest.raises(LedgerError, match="needs a train split and a held-out one"):
        overlap(ledger, write({"all.txt": "a\n"}))
    root = write({"all.txt": "a\n", "train.bin": b"12", "val.bin": b"34"})
    with pytest.raises(LedgerError, match="not as it was measured"):
        ledger.corpus.overlap("toy")
    with pytest.raises(LedgerError, match="no records to compare"):
        overlap(ledger, root)


def test_overlap_memory_does_not_follow_train(write, ledger):
    root = write({"train.txt": lines("red", 60_000), "test.txt": lines("red", 10)})
    overlap(ledger, root)
    tracemalloc.start()
    ledger.corpus.overlap("toy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (root / "train.txt").stat().st_size * 0.6


def test_a_known_overlap_is_a_caveat_until_the_data_is_mended(study, verdict, ledger):
    root = study(paths(base="d/toy", wide="d/toy"), corpus("d/toy", val="red"))

    def leaks():
        return [c.message for c in verdict().caveats if c.code == "train_test_overlap"]

    assert leaks() == []
    ledger.corpus.overlap("d/toy")
    ledger.corpus.scan(root / "d/toy", hash=True)
    assert leaks() == ["In toy, 3 of 3 val records (100%) also occur in train."]
    study(paths(base="d/toy", wide="d/toy"), corpus("d/toy"))
    ledger.corpus.scan(root / "d/toy")
    assert leaks() == []


@pytest.mark.parametrize(
    ("settings", "leaks"),
    [
        ({"data_path": "d/x"}, 1),
        ({"data_path": "d/y"}, 0),
        ({"train_file": "d/x/train.txt", "validation_file": "d/x/val.txt"}, 1),
        ({"train_file": "d/y/train.txt", "validation_file": "d/y/val.txt"}, 0),
        ({"train_file": "d/x/train.txt"}, 0),
    ],
)
def test_a_leak_touches_only_runs_that_used_its_splits(study, verdict, ledger, settings, leaks):
    files = corpus("d/x", val="red") | corpus("d/y", "tan")
    overlap(ledger, study({"base": settings, "wide": settings}, files) / "d")
    assert [caveat.code for caveat in verdict().caveats].count("train_test_overlap") == leaks


def test_another_projects_data_is_not_reached_by_name(study, verdict, ledger):
    arms = {arm: {"dataset": "toy"} for arm in ("base", "wide")}
    ledger.corpus.scan(study(arms, corpus("toy"), "one") / "toy", hash=True)
    study(arms, project="two")
    assert "by content hash" in verdict("accuracy", project="one").corpus.text
    assert "by recorded name" in verdict("accuracy", project="two").corpus.text


def test_verify_tells_the_corpora_of_two_projects_apart(study, ledger):
    study({"base": {"dataset": "mnist"}}, project="one")
    assert "project" not in ledger.corpus.verify()
    study({"base": {"dataset": "mnist"}}, project="two")
    assert ledger.corpus.verify()["project"].tolist() == ["one", "two"]
