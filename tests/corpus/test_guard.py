"""The guard on what runs recorded, with no manifest and no disk."""

import random
from collections import Counter
from itertools import combinations

import pytest

from hermes_nb.compare.guard import Guard
from hermes_nb.model import CorpusFact, Metric, Run

LM = {"dataset": "wikitext", "tokenizer": "gpt2", "seq_len": 256}


def run(config, name="r", **fields):
    return Run(name=name, source_path=f"{name}.json", config=config, **fields)


def check(*arms, metric="accuracy", condition=None, varies=()):
    """Each arm is a config, a run or a list of either."""
    members = [arm if isinstance(arm, list) else [arm] for arm in arms]
    runs = [[one if isinstance(one, Run) else run(one) for one in arm] for arm in members]
    return Guard().check(dict(zip("abcd", runs, strict=False)), metric, condition, varies)


def state(*arms, **keywords):
    return check(*arms, **keywords).corpus.state


def test_same_names_the_corpus_and_the_basis():
    result = check(LM, LM, metric="val_loss")
    assert result.corpus.text == (
        "same: both arms saw wikitext (tokenizer gpt2, sequence length 256), by recorded name. "
        "Not recorded: version, content hash."
    )
    assert result.caveats == ()
    assert result.names == {"a": "wikitext", "b": "wikitext"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"dataset": "CIFAR10"}, {"dataset": "cifar-10"}),
        ({"dataset": "wikitext"}, {"args.dataset_name": "Salesforce/wikitext"}),
        ({"data.name": "Fashion MNIST"}, {"run_info.train_config.dataset": "fashion_mnist"}),
        ({"data_path": "data\\power.txt"}, {"data_path": "./data/power.txt"}),
        ({"env_id": "CartPole-v1"}, {"env_id": "CartPole-v1"}),
    ],
)
def test_two_spellings_of_one_dataset_are_the_same(one, other):
    assert state(one, other) == "same"


@pytest.mark.parametrize(
    ("key", "one", "other"),
    [
        ("dataset_config_name", "wikitext-2-raw-v1", "wikitext-2-v1"),
        ("dataset_config", "wikitext-2-v1", "wikitext-103-v1"),
        ("task_name", "mrpc", "sst2"),
        ("seq_len", 256, 512),
        ("model_args.block_size", 256, 128),
        ("dataset_revision", "a1b2c3d", "e4f5a6b"),
        ("eval_split", "validation", "test"),
        ("dataset_split", "train[:10%]", "train[:1%]"),
        ("max_eval_samples", 100, None),
        ("split_seed", 0, 1),
        ("num_fewshot", 0, 5),
        ("testset", "ptb", "lambada"),
    ],
)
@pytest.mark.parametrize("metric", ["accuracy", "val_loss"])
def test_one_name_with_two_variants_differs(key, one, other, metric):
    result = check(LM | {key: one}, LM | {key: other}, metric=metric)
    assert result.corpus.state == "differ"
    assert str(one) in result.corpus.text


@pytest.mark.parametrize(
    "name",
    ["json", "None", "csv", "imagefolder", "", None, "???", "${data.name}", "custom", "synthetic",
     "<Dataset object at 0x7f>", "./data", True, float("nan"), "[]", "[a, b, ... 40 items]",
     "N/A", "TODO", "$DATASET", "{dataset}", "my_dataset", "SFTDataset", "torch.utils.data.Dataset",
     "json_dataset", "test_set", "~/.cache/huggingface", "data/processed", "data/latest.csv"],
)  # fmt: skip
def test_a_value_that_names_nothing_is_never_the_same(name):
    assert state({"dataset": name}, {"dataset": name}) == "unverified"


def test_a_format_is_identified_by_its_files():
    files = {"dataset": "json", "train_file": "d/train.json", "validation_file": "d/val.json"}
    assert state(files, files) == "same"
    assert state(files, files | {"validation_file": "e/val.json"}) == "unverified"


@pytest.mark.parametrize(
    ("one", "other"),
    [("ann/toy", "bob/toy"), ("ann/toy", "toy"), ("data/toy", "toy"), ("data/Toy", "data/toy")],
)
def test_names_that_may_be_one_are_unverified(one, other):
    assert state({"dataset": one}, {"dataset": other}) == "unverified"


@pytest.mark.parametrize(("one", "other"), [("cifar10", "cifar100"), ("v1_1", "v11"), ("c", "c++")])
def test_folding_keeps_digits_and_signs(one, other):
    assert state({"dataset": one}, {"dataset": other}) == "differ"


def test_an_unknown_tokenizer_matters_for_a_loss_only():
    unknown = {"dataset": "wikitext", "seq_len": 256}
    assert state(LM, unknown) == "same"
    for metric in ("val_loss", "eval/perplexity", "ppl", "test_nll", "valLoss", "cross_entropy"):
        result = check(LM, unknown, metric=metric).corpus
        assert result.state == "unverified"
        assert "b does not record the tokenizer" in result.text


@pytest.mark.parametrize("name", ["auto", "default", "AutoTokenizer", "PreTrainedTokenizerFast"])
def test_a_tokenizer_that_is_not_named_is_unknown(name):
    config = LM | {"tokenizer": name}
    assert state(config, config, metric="loss") == "unverified"


@pytest.mark.parametrize(
    ("metrics", "expected"),
    [
        ("valppl lossval bpt val_perp mean_token_accuracy surprisal ppl2 lm_losses", "differ"),
        ("bits_per_byte val_bpb word_perplexity byte_perplexity bleu apples", "same"),
    ],
)
def test_two_tokenizers_matter_to_what_is_scored_per_token(metrics, expected):
    for metric in metrics.split():
        assert state(LM, LM | {"tokenizer": "char"}, metric=metric) == expected, metric


def test_a_loss_on_images_needs_no_tokenizer():
    assert state({"dataset": "mnist"}, {"dataset": "MNIST"}, metric="loss") == "same"
    assert state({"dataset": "toy"}, {"dataset": "toy"}, metric="loss") == "unverified"


def test_a_model_name_only_suggests_a_tokenizer():
    config = {"dataset": "wikitext", "seq_len": 8, "model_name_or_path": "gpt2"}
    result = check(config, config, metric="loss").corpus
    assert result.state == "unverified"
    assert "suggests tokenizer gpt2" in result.text


def test_same_says_when_the_scored_split_is_not_recorded():
    config = {"train_dataset": "c4", "val_dataset": "ptb"}
    assert "evaluation set" not in check(config, config, metric="val_acc").corpus.text
    assert "Not recorded: evaluation set" in check(config, config, metric="test_acc").corpus.text


def test_silence_is_said():
    assert check({}, {}).corpus.text == "unverified: no arm records its data."
    assert "b does not record its data" in check({"dataset": "x"}, {}).corpus.text
    assert "not every run of b" in check({"dataset": "x"}, [{"dataset": "x"}, {}]).corpus.text


def test_a_difference_stands_although_another_arm_is_unknown():
    result = check(LM, LM | {"dataset": "c4"}, {}, metric="val_loss")
    assert result.corpus.text.startswith("differ: a saw wikitext, b saw c4 (not recorded for c).")
    assert "close to fatal" in result.corpus.text
    assert [(c.code, c.severity) for c in result.caveats] == [("corpus_differs", "blocker")]


def test_a_declared_sweep_changes_only_the_words():
    result = check(LM, LM | {"dataset": "c4"}, metric="val_loss", varies=["source"])
    assert result.corpus.state == "differ"
    assert "as the family intends" in result.corpus.text
    assert result.caveats[0].severity == "blocker"


@pytest.mark.parametrize(
    ("key", "one", "other"),
    [
        ("data.n_labeled", 100, 1000),
        ("data_dir", "/a", "/b"),
        ("dataset_revision", "main", "a1b2c3d"),
        ("val_frac", 0.1, 0.2),
        ("n_train", 10, 20),
        ("max_length", 20, 128),
        ("corpus_mix", "a", "b"),
        ("tokenizer_kwargs.lower", True, False),
        ("subset", "test", "train"),
        ("source_lang", "en", "de"),
        ("test_domain", "art", "photo"),
        ("test_fold", 1, 2),
        ("test_subject", 1, 2),
        ("eval_iters", 20, 200),
        ("limit_val_batches", 0.1, 1),
        ("eval_tgt_len", 64, 128),
        ("input_val_bin", "a.bin", "b.bin"),
        ("num_classes", 10, 100),
        ("pred_len", 96, 192),
        ("data.shuffle_labels", True, False),
        ("data.start_time", 2020, 2021),
        ("parallel_corpus", "a", "b"),
    ],
)
def test_an_unrecognised_data_setting_that_varies_is_unverified(key, one, other):
    assert state(LM | {key: one}, LM | {key: one}) == "same"
    result = check(LM | {key: one}, LM | {key: other}).corpus
    assert result.state == "unverified"
    assert str(one) in result.text


@pytest.mark.parametrize(
    "key",
    ["data_seed", "dataloader_num_workers", "dataset_num_proc", "data.batch_size", "cache_dir",
     "peft_config.block_size", "attn.block_size", "max_position_embeddings", "min_samples_split",
     "model_revision", "config_name", "metadata.host", "train_batch_size", "lr", "eval_steps",
     "eval_batch_size", "train_iters", "num_train_epochs", "max_train_steps", "data.cache_dir",
     "num_envs", "eval_interval", "data_parallel_size", "checkpoint_path", "start_time"],
)  # fmt: skip
def test_look_alikes_do_not_count(key):
    assert state(LM | {key: 1}, LM | {key: 2}, metric="loss") == "same"


def test_swapped_datasets_differ():
    one = {"teacher.dataset": "x", "student.dataset": "y"}
    assert state(one, one) == "same"
    assert state(one, {"teacher.dataset": "y", "student.dataset": "x"}) == "differ"


def test_an_arm_that_mixes_datasets_differs():
    mixed = [{"dataset": "x"}, {"dataset": "y"}]
    assert state(mixed, mixed) == "differ"


def test_replicates_may_each_have_a_split_if_all_arms_share_them():
    folds = [LM | {"split_seed": seed} for seed in range(3)]
    assert state(folds, folds) == "same"
    assert state(folds, folds[:2]) == "unverified"


def test_recorded_arguments_fill_in_for_settings():
    one, other = (run({}, argv=("--dataset", "x", f"--seq-len={n}")) for n in (8, 16))
    assert state(one, one) == "same"
    assert state(one, other) == "differ"
    assert state(run({"dataset": "y"}, argv=("dataset=x",)), {"dataset": "y"}) == "same"


def test_different_training_data_on_one_evaluation_set_is_an_ablation():
    shared = {"eval_dataset": "lambada", "tokenizer": "gpt2", "seq_len": 8}
    for key in ("train_dataset", "dataset"):
        result = check(shared | {key: "c4"}, shared | {key: "pile"}, metric="val_loss")
        assert result.corpus.state == "differ"
        assert "one evaluation set (lambada), so this is a valid ablation" in result.corpus.text
        assert result.caveats[0].severity == "note"


def test_fewer_training_samples_of_one_dataset_is_an_ablation():
    result = check(LM | {"max_train_samples": 10}, LM | {"max_train_samples": 99})
    assert "valid ablation" in result.corpus.text


@pytest.mark.parametrize(
    ("other", "metric"),
    [
        ({"tokenizer": "char"}, "val_loss"),
        ({"val_dataset": "ptb"}, "val_loss"),
        ({"max_eval_samples": 5}, "val_loss"),
        ({}, "train_loss"),
        ({}, "test_loss"),
    ],
)
def test_it_is_no_ablation_unless_the_scored_data_is_shared(other, metric):
    one = {"train_dataset": "c4", "val_dataset": "lambada", "tokenizer": "gpt2", "seq_len": 8}
    result = check(one, one | {"train_dataset": "pile"} | other, metric=metric)
    assert result.caveats[0].severity == "blocker"
    assert "valid ablation" not in result.corpus.text


def hashed(digest, kind, **config):
    return run(config, corpus_facts=(CorpusFact("fingerprint", digest, "lock", kind=kind),))


def test_tracker_hashes():
    assert "by content hash" in check(*[hashed("1", "dvc_md5")] * 2).corpus.text
    assert (
        state(hashed("1", "dvc_md5", dataset="x"), hashed("2", "dvc_md5", dataset="x")) == "differ"
    )
    assert state(hashed("1", "dvc_md5"), hashed("1", "wandb_digest")) == "unverified"
    assert state(*[hashed("1", "mlflow_digest")] * 2) == "unverified"
    assert state(hashed("1", "mlflow_digest"), hashed("2", "mlflow_digest")) == "differ"


def test_the_hash_of_a_shared_folder_does_not_join_two_of_its_datasets():
    assert (
        state(hashed("1", "dvc_md5", dataset="x"), hashed("1", "dvc_md5", dataset="y")) == "differ"
    )


def test_each_task_has_its_own_identity():
    def model(shots):
        facts = [CorpusFact("source", task, "f", role="eval", condition=task) for task in "xy"]
        facts.append(CorpusFact("shots", shots, "f", role="eval", condition="y"))
        return run({}, corpus_facts=tuple(facts), metrics=(Metric("accuracy", 1, condition="x"),))

    assert state(model("0"), model("5"), condition="x") == "same"
    assert state(model("0"), model("5"), condition="y") == "differ"


def test_what_is_inferred_is_never_the_same():
    def guessed(name, **config):
        return run(config, corpus_facts=(CorpusFact("source", name, "lm.py:3", "inferred"),))

    assert check(guessed("toy"), guessed("toy")).corpus.text == (
        "unverified: no arm records its data. lm.py:3 suggests toy."
    )
    clash = check(guessed("toy"), guessed("c4")).corpus
    assert clash.state == "unverified"
    assert "drivers suggest different data" in clash.text.lower()
    assert state(guessed("toy", dataset="x"), guessed("c4", dataset="x")) == "same"


def test_a_token_in_a_url_is_not_shown_and_still_counts():
    one, other = (
        {"data_path": f"https://me:{key}@example.org/a.csv?id={key}"} for key in ("k1", "k2")
    )
    result = check(one, other).corpus
    assert result.state == "unverified"
    assert "k1" not in result.text


VALUES = {
    "dataset": ["wikitext", "Salesforce/wikitext", "c4", "json", "mnist", "ann/c4"],
    "dataset_config_name": ["a", "b"],
    "dataset_revision": ["a1b2c3d", "main"],
    "eval_split": ["test", "validation"],
    "tokenizer": ["gpt2", "char"],
    "vocab_size": [100, 128],
    "seq_len": [128, 256],
    "data_path": ["d/a.txt", "d/b.txt"],
    "eval_dataset": ["ptb", "lambada"],
    "max_eval_samples": [None, 10],
    "task_name": ["mrpc", "rte"],
    "data.fraction": [0.5, 1],
}


def similar_runs(rng):
    """Two to four configs that are one config, but for up to two values."""
    keys = ["dataset", *rng.sample(sorted(VALUES), rng.randint(0, 4))]
    base = {key: rng.choice(VALUES[key]) for key in keys}
    configs = [dict(base) for _ in range(rng.randint(2, 4))]
    for key in rng.choices(keys, k=rng.randint(0, 2)):
        rng.choice(configs)[key] = rng.choice(VALUES[key])
    return configs


def hidings(configs):
    """A field that no run records at all cannot be missed, so one run always keeps it."""
    for key in configs[0]:
        for count in range(1, len(configs)):
            for places in combinations(range(len(configs)), count):
                yield [
                    {k: v for k, v in config.items() if k != key or place not in places}
                    for place, config in enumerate(configs)
                ]


@pytest.mark.parametrize("metric", ["accuracy", "val_loss"])
def test_hiding_a_recorded_field_never_turns_another_state_into_same(metric):
    rng, states = random.Random(metric), Counter()
    for _ in range(150):
        configs = similar_runs(rng)
        before = state(configs[:1], configs[1:], metric=metric)
        states[before] += 1
        for hidden in hidings(configs) if before != "same" else ():
            assert state(hidden[:1], hidden[1:], metric=metric) != "same", (configs, hidden)
    assert min(states["differ"], states["unverified"]) > 10


@pytest.mark.parametrize("name", ["glue", "nyu-mll/glue", "super_glue", "Atari", "UCI"])
def test_a_collection_is_no_dataset(name):
    bare = {"dataset": name}
    assert f"{name} is a collection" in check(bare, bare).corpus.text
    for beside in ({}, {"split": "test"}, {"num_tasks": 9}, {"task": "all"}, {"task": name}):
        assert state(bare | beside, bare | beside) == "unverified"
    for member in ("task_name", "task", "dataset_config_name", "game"):
        assert state(bare | {member: "one"}, bare | {member: "one"}) == "same"
    assert state(bare, {"dataset": "mnist"}) == "differ"


def test_a_collection_is_no_shared_evaluation_set():
    one, other = ({"train_dataset": name, "eval_dataset": "glue"} for name in ("c4", "pile"))
    assert [caveat.severity for caveat in check(one, other).caveats] == ["blocker"]


def test_scripts_that_read_different_data_put_a_win_in_doubt():
    def reading(folder):
        paths = (f"data/{folder}/{part}.npy" for part in "abcd")
        return run({}, corpus_facts=tuple(CorpusFact("path", p, "f:3", "inferred") for p in paths))

    assert not check(reading("first"), reading("first")).caveats
    found = check(reading("first"), reading("resplit"))
    assert [(c.code, c.severity, bool(c.doubt)) for c in found.caveats] == [
        ("corpus_in_doubt", "warning", True)
    ]
    assert "4 files in data/resplit/" in found.corpus.text
