"""Secrets inside a text: known forms of token, URLs, assignments and command lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse, groupby
from operator import itemgetter

from hermes_nb.formats.numbers import typed
from hermes_nb.masking.keys import MASK, is_secret, looks_random

# Whatever a rule of this package can mask holds one of these, in lower case.
_HINTS = (
    r"key(?!word) token(?!iz) secret pass(?!@|_at|age|ed) pw cred auth cookie webhook env jwt "
    r"bearer dsn login headers :// sk(?<![tm]ask)[-_] rk_live rk_test hf_ gh[pousr]_ "
    r"github_pat glpat xox akia asia aiza eyj xai- r8_ pplx- nvapi- wandb_v dapi ya29 npm_ "
    r"pypi- curl pat(?![a-z]) @tcp\( @[\w.-]+:\d *\*\*"
)
# Grouped by their first character, so that few are tried at each place.
_HINT = re.compile(
    "|".join(
        f"{re.escape(first)}(?:{'|'.join(hint[1:] for hint in hints)})"
        for first, hints in groupby(sorted(_HINTS.split()), itemgetter(0))
    ).encode()
)
# But for `://`, no hint reaches across any other character, so texts are judged word by word.
_AS_WORDS = bytes(
    byte if re.match(rb"[\w.:@(*-]", bytes([byte])) else ord(" ") for byte in range(256)
).lower()
_HARMLESS_WORDS: set[bytes] = set()
_MOST_WORDS, _LONGEST_KEPT, _LONGEST_JUDGED = 1 << 16, 256, 1 << 20
_MOST_NESTED = 20
# In each, the last group that matched is the secret.
_FORMS = tuple(
    map(
        re.compile,
        (
            r"""(?x) (?<![A-Za-z0-9]) (
                sk-(?=[\w-]{0,200}(?:[A-Z]|[a-z0-9]{16})|ant-|proj-|live-|test-|or-)[\w-]{12,}
              | [sr]k_(?:live|test)_\w{10,}
              | (?:hf|gh[pousr]|gsk|r8|npm)_(?=[a-z]*[A-Z0-9]|[a-z]{30})[A-Za-z0-9]{20,}
              | (?:xai|pplx)-[A-Za-z0-9]{30,}
              | (?:github_pat_|glpat-|nvapi-|wandb_v1_|pypi-AgE|AIza|ya29\.)[\w-]{20,}
              | xox[abeprs]-[\w-]{10,}
              | (?:AKIA|ASIA)[A-Z0-9]{16}
              | dapi[0-9a-f]{32}
              | eyJ[\w-]{8,10000}+\.[\w-]{8,}\.[\w-]*
            )""",
            r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\Z))",
            r"""://([^\s/@:'"]*:(?!\d+/)(?:(?!://)[^\s'"@])*+(?:@[^\s/@'"]*)*"""
            r"""|[^\s/@:'"?]+)@""",
            r"""(?<![^\s='"])([\w.-]+:[^\s/@'"]+)@(?:tcp\(|[\w.-]+:\d{2,5}\b)""",
            r"""(?i)://[^\s?]{0,2000}\?(?:\S{0,2000}&)?(?:[\w-]*signature|sig)=([^\s&#'"]+)""",
            r"""://(?:hooks\.slack\.com/\w+|[\w.]+/(?:api/)?webhook\w*)/([^\s'",]+)""",
            r"://api\.telegram\.org/bot([^\s/]+)",
            r"(?i)\b(?:bearer|authorization\W{1,4}(?:basic|token))\s+(?![a-z]{1,12}\b(?![-.]\w))"
            r"([\w.~+/=-]{8,})",
            r"""\bcurl\b.{0,500}?\s(?:-u|--user)[ =]['"]?([^\s:]+:[^\s'"]+)""",
            r"""(?:\blogin\b.{0,200}?|\bsshpass)\s-p ?([^\s'"]+)""",
        ),
    )
)
_KEY = re.compile(
    r"""(?x) (?<![\w.-]) (?:
        (?P<flag>--?[A-Za-z][\w.-]{0,80}) (?:['"]?,)? [ \t]+ (?!-)
      | ['"]name['"]:\ ?['"] (?P<named>[\w.-]{1,80}) ['"],\ ?['"]value['"]:\ ?
      | (?P<key>(?:(?i:api|access|secret|private|auth|hf|wandb)\ )?[\w.-]{1,120})
        (?: \\?['"]?\]?[ \t]* (?:=|:(?!//)) [ \t]* | (?P<prose>[ \t]+(?:is[ \t]+)?) )
    )"""
)
_VALUE = re.compile(
    r"""(?x) \\?"((?:[^"\\\n]|\\[^"])*) | '([^'\n]*) | (\[[^\]\n]*\]|\{[^}\n]*\})
    | ((?:(?![,;&](?:\s|$|[+~]*[\w.-]+=)|[\]})]+(?:[\s,]|$)|['"](?:[\s,\]})]|$))\S)+)"""
)
# A name has no spaces to end a value, so the next setting or the suffix does.
_IN_A_NAME = re.compile(r"(?<![\w.-])([\w.-]{1,120})=")
_VALUE_IN_A_NAME = re.compile(r".+?(?=,|[_-][a-z]+=|[_-]seed\d|(?:\.[a-z]{2,7}){1,2}$|$)")
_YAML_ALIAS = re.compile(r"(?<=undefined alias ')[^']+")  # an unquoted password that starts with *
_QUOTED = re.compile(r"""(?<!\w)'[^'\n]*'|"[^"\n]*"|`[^`\n]*`""")


def may_hold_secret(text: str | bytes) -> bool:
    """A quick test, which may be made on a whole packed record. False is certain."""
    raw = text.encode(errors="replace") if isinstance(text, str) else text
    if len(raw) > _LONGEST_JUDGED or b"://" in raw:
        return _HINT.search(raw.lower()) is not None
    # Sibling files repeat nearly all of their words, and each is searched once.
    unseen = list(filterfalse(_HARMLESS_WORDS.__contains__, raw.translate(_AS_WORDS).split()))
    if not unseen:
        return False
    if _HINT.search(new := b" ".join(unseen)):
        return True
    if len(_HARMLESS_WORDS) > _MOST_WORDS:
        _HARMLESS_WORDS.clear()
    if len(new) < _LONGEST_KEPT * len(unseen):
        _HARMLESS_WORDS.update(unseen)
    return False


@lru_cache(maxsize=1 << 14)
def secrets_in(text: str, is_name: bool = False) -> tuple[tuple[int, int], ...]:
    """The start and end of each secret, in order. A name is that of one file or folder."""
    if not may_hold_secret(text):
        return ()
    found = [match.span(match.lastindex or 0) for form in _FORMS for match in form.finditer(text)]
    found += _assigned_in_name(text) if is_name else _assigned(text)
    spans: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        elif start < end and not text.startswith(MASK, start):
            spans.append((start, end))
    return tuple(spans)


def _assigned(text: str) -> Iterator[tuple[int, int]]:
    """Values can hold keys. Where they are nested beyond reason, the rest is masked unread."""
    budget = _MOST_NESTED * len(text)
    for key in _KEY.finditer(text):
        name = key["flag"] or key["named"] or key["key"]
        if may_hold_secret(name) and (value := _VALUE.match(text, key.end())):
            written = value[value.lastindex or 0]
            if (budget := budget - len(written)) < 0:
                yield key.end(), len(text)
                return
            is_assigned = key["prose"] is None or looks_random(written)
            if is_assigned and typed(written) is not None and is_secret(name, typed(written)):
                yield value.span(value.lastindex or 0)


def _assigned_in_name(name: str) -> Iterator[tuple[int, int]]:
    for key in _IN_A_NAME.finditer(name):
        value = _VALUE_IN_A_NAME.match(name, key.end())
        if value and typed(value[0]) is not None and is_secret(key[1], typed(value[0])):
            yield value.span()


def masked_text(text: str, is_name: bool = False) -> str:
    for start, end in reversed(secrets_in(text, is_name)):
        text = text[:start] + MASK + text[end:]
    return text


def masked_message(text: str) -> str:
    """What a message quotes from a file has lost its key, so all that looks random is masked."""

    def masked_word(word: re.Match[str]) -> str:
        return MASK if looks_random(word[0]) else word[0]

    text = _YAML_ALIAS.sub(MASK, masked_text(text))
    return _QUOTED.sub(lambda quote: re.sub(r"[\w+-]+", masked_word, quote[0]), text)
