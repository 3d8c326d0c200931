import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_nb.masking import is_secret, masked_runs, masked_text, may_hold_secret
from hermes_nb.model import CorpusFact, Run

HEX = "0f3a9c17be44d2a8" * 2
MIXED = "Ab3dEf6hIj9l" * 3


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *((key, "tulip") for key in (
            "password", "db.PASSWD", "PGPASSWORD", "smtp_pass", "api_key", "apiKey", "APIKey",
            "llm.api-key", "OPENAI_API_KEY_2", "hf_token", "use_auth_token", "client_secret",
            "aws_access_key_id", "headers.Authorization", "headers.X-Api-Key", "wandb.key",
            "secrets.anything", "api_keys.first", "env.ANYTHING", "job.env_vars.lower", "cookie",
            "api_key.value", "slack_webhook_url", "passWord", "passcode", "db.pass", "login.pw",
        )),
        ("github_pat", MIXED), ("http.auth", "[me, tulip]"),
        ("password", 123456), ("token", "tok_abc123"), ("acme_token", "a1b2c3d4"),
        ("ACME_KEY", "not-for-you"), ("key", HEX), ("acme_key", MIXED), ("auth", "me:tulip"),
        ("env", "[A_NAME=tulip]"), ("env", "[{'name': 'A', 'value': 'b'}]"), ("env.thing", HEX),
    ],
)  # fmt: skip
def test_a_key_makes_its_value_a_secret(key, value):
    assert is_secret(key, value)
    assert may_hold_secret(key)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("max_tokens", 4096), ("max_new_tokens", "4k"), ("eos_token", "<|endoftext|>"),
        ("pad_token", "endoftext_1"), ("eos_token_id", 50256), ("tokenizer", "bert-base-uncased"),
        ("token", "Paris"), ("token", "<extra_id_0>"), ("token", 50256), ("cls_token", True),
        ("use_auth_token", True), ("tokens_per_second", 4000), ("token_mixer", "attention"),
        ("key", "resnet50"), ("key_dim", 2048), ("sort_key", "val_loss"), ("cache_key", HEX),
        ("model_key", "Qwen2.5-7B-Instruct"), ("num_key_value_heads", 8), ("keywords", "a, b"),
        ("pass@1", 0.5), ("pass", "forward"), ("passkey_length", 8192), ("author", "someone-2"),
        ("secret_len", 2048), ("api_key_env", "OPENAI_API_KEY"), ("secret_loss", 0.25),
        ("pat", "zigzag"), ("auth", "basic"), ("model.pass", "forward"), ("pw", "balanced"),
        ("env", "CartPole-v1"), ("env.name", "HalfCheetah-v4"), ("env.ENV_NAME", "Hopper-v4"),
        ("env.reward", "sparse"), ("env.OMP_NUM_THREADS", 8), ("commit", HEX),
    ],
)  # fmt: skip
def test_a_setting_of_the_research_is_left_alone(key, value):
    assert not is_secret(key, value)


@pytest.mark.parametrize(
    ("shape", "secret"),
    [
        *(("use {} here", prefix + MIXED) for prefix in (
            "sk-", "sk-proj-", "sk_live_", "hf_", "ghp_", "github_pat_", "glpat-", "xoxb-", "AIza",
            "gsk_", "xai-", "r8_", "nvapi-", "wandb_v1_",
        )),
        ("{}", "AKIA" + "A1B2" * 4), ("{}", f"eyJ{MIXED}.{MIXED}.{MIXED}"),
        ("{}", f"-----BEGIN RSA PRIVATE KEY-----\n{MIXED}\n-----END RSA PRIVATE KEY-----"),
        ("https://{}@host/a@b", "me:tulip"), ("redis://{}@host:6379/0", ":p@ss"),
        ("s3://{}@bucket/a", "id:with/slash"), ("https://{}@github.com/a/b", HEX),
        ("https://host/a?api_key={}&page=2", "tulip"), ("https://host/a?v=1&sig={}", "a%2Fb"),
        ("https://host/a?X-Amz-Signature={}", HEX), ("https://host/a?key={}", HEX),
        ("{}@tcp(host:3306)/db", "me:tulip"), ("--proxy {}@proxy.lab:8080", "me:tulip"),
        ("https://hooks.slack.com/services/{}", "T1/B2/c3"),
        ("train.py --password {} --lr 1", "tulip"), ("train.py --hf-token={} -v", "tulip"),
        ("train.py --password '{}' -v", "two words"), ("[--api_key, {}, --lr, 1]", "tulip"),
        ("HF_TOKEN={} python train.py", "tulip"), ("lr=1,+db.password={},seed=2", "a,b"),
        ("# password: {}\n# lr: 1", "tulip"), ("# API key: {}", "tulip"),
        ("# wandb login {}", HEX), ("# my token is {}", HEX),
        ('{{"api_key": "{}", "n": 1}}', "tulip"), ("os.environ['HF_TOKEN'] = '{}'", "tulip"),
        ("[{{'name': 'HF_TOKEN', 'value': '{}'}}]", "tulip"), ("Server=a;Pwd={};Port=1", "tulip"),
        ("-H Bearer {}", HEX), ("curl -s -u {} host", "me:tulip"), ("docker login -p {}", "tulip"),
    ],
)  # fmt: skip
def test_a_text_loses_its_secret_and_nothing_else(shape, secret):
    assert masked_text(shape.format(secret)) == shape.format("***")
    assert masked_text(shape.format("***")) == shape.format("***")


@pytest.mark.parametrize(
    "text",
    [
        "train.py --max_tokens 2048 --eos_token '</s>' --tokenizer gpt2 --use_auth_token --lr 1",
        "# Key idea: predict the next token, with a secret ingredient.",
        "sk-learn-random-forest", "task-specific-head-Large", "hf_bertbaseuncasedsquadmodel",
        "https://host:8080/a@b?split=train", "git@github.com:lab/repo.git", "api_key=None",
        "the bearer of bad news", f"commit {HEX}", f"image:v1@sha256:{HEX}", "llama3:8b@runs/0",
    ],
)  # fmt: skip
def test_other_text_is_left_alone(text):
    assert masked_text(text) == text


def test_a_secret_is_masked_wherever_its_run_repeats_it():
    run = Run(
        name=f"a-{HEX}",
        source_path="a.json",
        config={"api_key": HEX, "greeting": f"hello {HEX}", "lr": 0.1},
        argv=("--password", "two words", "--lr", "0.1"),
        corpus_facts=(CorpusFact("source", f"set/{HEX}", "a.json"),),
    )
    (masked,) = masked_runs([run])
    assert HEX not in repr(masked)
    assert (masked.masked, masked.config) == (("api_key",), {"greeting": "hello ***", "lr": 0.1})
    assert masked.argv == ("--password", "***", "--lr", "0.1")


def test_a_password_that_is_a_common_word_costs_no_other_setting():
    config = {"password": "postgres", "engine": "postgres"}
    (masked,) = masked_runs([Run(name="postgres", source_path="postgres.json", config=config)])
    assert (masked.name, masked.config) == ("postgres", {"engine": "postgres"})


PIECES = ["token", "password", "--", "=", ": ", " ", "'", '"', "://", "@", ",", "[", "{", HEX, "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_masking_any_text_twice_is_masking_it_once(text):
    assert masked_text(masked_text(text)) == masked_text(text)


@pytest.mark.parametrize("piece", ["http://host:x,", "sk-", "key="])
def test_a_secret_is_found_after_a_very_long_word(piece):
    masked = masked_text(piece * 20_000 + " postgres://me:tulip@host password=tulip")
    assert masked.startswith(piece)
    assert "tulip" not in masked
