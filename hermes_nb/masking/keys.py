"""Whether the value under a key is a secret.

Masking a real setting would merge arms. So the more uses a key's name has in research, the more
its value must look like a credential.
"""

from __future__ import annotations

import re
from enum import IntEnum
from functools import lru_cache

MASK = "***"


class Suspicion(IntEnum):
    """Which values a key makes secret."""

    NONE = 0
    IF_RANDOM = 1
    UNLESS_WORD = 2
    VARIABLE = 3  # of the environment: any text
    ALWAYS = 4


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


# These match a key's words, in lower case and joined by `_`.
_ISSUERS = _any_of("""
    api access auth oauth bearer refresh secret private signing encryption license licence
    subscription account app client consumer master ssh sas bot service admin personal hf hub
    huggingface hugging_face wandb comet neptune mlflow clearml kaggle openai open_ai anthropic
    claude gemini google cohere mistral groq together openrouter deepseek replicate azure aws gcp
    github git_hub gh gitlab slack discord telegram databricks dagshub security
""")
_ACCOUNTS = _any_of("""
    db database smtp mail email user admin login auth proxy redis mysql pg postgres mongo ftp ssh
""")
_CREDENTIAL = re.compile(
    r"(?:^|_)(?:[a-z]*(?:pass_?(?:words?|wd|phrase|code)|apikeys?)|(?:client|app|api)?secrets?|pwd"
    rf"|credentials?|creds|authorization|cookies?|webhook|{_ISSUERS}_?(?:keys?|token)"
    rf"|{_ACCOUNTS}_?(?:pass|pw))(?:_|$)"
)
# These names are credentials directly under such a block.
_OWNERS = {"key": _ISSUERS, "token": _ISSUERS, "pass": _ACCOUNTS, "pw": _ACCOUNTS}
_USER_AND_PASSWORD = re.compile(r"[\[(][^,]+,[^,]+[\])]")
_ABOUT_ONE = re.compile(
    "_"
    + _any_of("""
        file path dir env var name type kind mode method format scheme source policy strategy len
        length size bits dim count limit budget rate weight loss acc accuracy score model dataset
        encoder decoder task set list index position steps
    """)
    + "$"
)
_OF_A_MODEL = _any_of("""
    eos bos eot eod pad padding unk sep cls mask blank start end stop special image video audio
    class first last next new per target query prefix suffix think answer pool pooling
""")
_MODEL_TOKEN = re.compile(rf"(?:^|_){_OF_A_MODEL}_(?:[a-z]+_)?token$")
_OF_A_LOOKUP = _any_of("""
    run cache model dataset data task config experiment exp group sort metric label text input
    output target rng prng random seed trial job hash primary row item sample
""")
_LOOKUP_KEY = re.compile(rf"(?:^|_){_OF_A_LOOKUP}_keys?$")
_TOKEN = re.compile(r"(?:^|_)(?:token|auth|pass|pw|jwt|bearer|dsn)(?:_\d+)?$")
_KEY = re.compile(r"(?:^|_)(?:keys?|tokens|login|pat)(?:_\d+)?$|^token_|(?:token|key)$")
_SECRET_BLOCK = re.compile(r"(?:^|_)(?:secrets|credentials?|creds|passwords|api_?keys?|cookies)$")
_VARIABLES = re.compile(r"(?:^|_)(?:environ|env_?vars?|env(?:ironment)?_variables)$")
# In reinforcement learning these hold the task, so only a name in capitals is a variable.
_ENVIRONMENT = re.compile(r"(?:^|_)(?:envs?|environment)$")
_OF_A_TASK = re.compile(
    r"^(?:env|task|game|map|scenario|layout)(?:_name|_id|_kwargs)?$|^(name|id)$"
)
_LISTED_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]+=|'value':")

_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W\d_]{1,12}|.{0,6}|[<\[].*[>\]]|\S+\s.*", re.DOTALL)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_LONG_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_SMALLEST_PIN = 1000


def _words(name: str) -> str:
    return "_".join(re.findall(r"[a-z]+|\d+", _HUMP.sub("_", name).lower()))


@lru_cache(maxsize=1 << 16)
def suspicion_of(key: str) -> Suspicion:
    """What a key, whose levels are joined by `.` or `/`, says about its value."""
    *outer, leaf = re.split(r"[./]", key.removesuffix(".value"))
    name, blocks = _words(leaf), [_words(block) for block in outer]
    if _CREDENTIAL.search(name) and not _ABOUT_ONE.search(name):
        return Suspicion.ALWAYS
    if blocks and name in _OWNERS and re.fullmatch(_OWNERS[name], blocks[-1]):
        return Suspicion.ALWAYS
    if any(map(_SECRET_BLOCK.search, blocks)):
        return Suspicion.ALWAYS
    is_in_environment = bool(blocks and _ENVIRONMENT.search(blocks[-1]))
    is_variable = is_in_environment and leaf.isupper() and not _OF_A_TASK.search(name)
    if is_variable or any(map(_VARIABLES.search, (*blocks, name))):
        return Suspicion.VARIABLE
    if _MODEL_TOKEN.search(name) or _LOOKUP_KEY.search(name):
        return Suspicion.NONE
    if _TOKEN.search(name) or leaf.endswith("_KEY") or "auth" in blocks:
        return Suspicion.UNLESS_WORD
    if is_in_environment and not _OF_A_TASK.search(name):
        return Suspicion.IF_RANDOM
    is_keyed = _KEY.search(name) or not {"keys", "tokens", "headers"}.isdisjoint(blocks)
    return Suspicion.IF_RANDOM if is_keyed else Suspicion.NONE


def is_secret(key: str, value: object) -> bool:
    """Whether the key makes the value a secret. Switches, fractions and small counts never are."""
    suspicion = suspicion_of(key)
    if isinstance(value, str):
        if suspicion >= Suspicion.VARIABLE or (suspicion and value == MASK):
            return True
        if suspicion is Suspicion.UNLESS_WORD and not is_word(value):
            return True
        if key.lower().endswith("auth") and _USER_AND_PASSWORD.fullmatch(value):
            return True
        if "=" in value or "{" in value:
            is_environment = _ENVIRONMENT.search(_words(key))
            if is_environment and _LISTED_VARIABLE.search(value):
                return True
        return bool(suspicion) and looks_random(value)
    if suspicion is not Suspicion.ALWAYS:
        return value is None and key.rpartition(".")[2] == "token"
    return value is None or (
        isinstance(value, int | float) and value >= _SMALLEST_PIN and value % 1 == 0
    )


def is_word(value: str) -> bool:
    """Whether it could be a word, a phrase or a special token of a vocabulary."""
    return bool(_WORD.fullmatch(value)) and not (value.isupper() and value.isalpha() and value[7:])


def looks_random(value: str) -> bool:
    """Whether a part of it is too long, or mixes letters and digits too often, to be a name."""
    for run in _LONG_RUN.findall(value):
        numbers = len(re.findall(r"\d+", run))
        if numbers >= 3 or len(run) >= (16 if numbers else 24):
            return True
    return bool(_UUID.search(value))
