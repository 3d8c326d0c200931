"""A path template as text and slots, whatever the language, and what a slot is called."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import islice, product
from typing import TypeAlias

from msgspec import Struct

from hermes_nb.layout.marks import counts_repeats
from hermes_nb.masking import masked_text
from hermes_nb.model import replace
from hermes_nb.vocabulary.labels import label_kind
from hermes_nb.vocabulary.roles import is_incidental, role_of
from hermes_nb.vocabulary.words import WORDS, joined, words

MOST_FORMS = 8  # of one expression, where branches give it several
_MOST_SLOTS = 12
_MOST_PIECES = 60
_LONGEST_PATH = 1024
_WORDS = WORDS["script"]
_NO_PATH = re.compile(r"[\n\t<>|*?]|://|: ")


class Slot(Struct, frozen=True, array_like=True):
    name: str = ""  # empty where nothing says what it holds
    values: tuple[str, ...] = ()  # those that the script spells out
    is_listed: bool = False  # they are all that it takes, and no mere default
    is_number: bool = False


Form: TypeAlias = tuple[str | Slot, ...]


class Template(Struct, frozen=True, array_like=True):
    """The end of a path, or of a folder's path."""

    segments: tuple[Form, ...]
    base: str = ""  # the variable that holds the folder before them
    is_written: bool = False


def chained(parts: Iterable[Sequence[Form]], gap: str = "") -> list[Form]:
    """The forms of several expressions, one after another."""
    forms = (
        tuple(piece for form in chosen for piece in (gap, *form))[1:]
        for chosen in islice(product(*parts), MOST_FORMS)
    )
    return [tuple(filter(None, f)) if _is_short(f) else (Slot(),) for f in forms]


def _is_short(form: Form) -> bool:
    """A variable that is joined to itself doubles each time."""
    texts = (piece for piece in form if isinstance(piece, str))
    return len(form) < _MOST_PIECES and sum(map(len, texts)) <= _LONGEST_PATH


def names_a_folder(name: str) -> bool:
    last = "".join(words(name)[-1:])
    return last in _WORDS["folders"] or last.endswith(("dir", "path", "folder"))


def is_telling(name: str) -> bool:
    """Whether a variable's name says what it holds. `name`, `x` and `timestamp` do not."""
    whole = joined(name)
    if len(whole) < 2 or whole in _WORDS["blank"] or names_a_folder(name):
        return False
    if role_of(name) in ("seed", "fold") or counts_repeats(name):
        return True
    if whole in WORDS["label"]["free_names"] or words(name)[-1] in _WORDS["blank"]:
        return words(name)[0] in WORDS["label"]["named_things"] and label_kind(name) is not None
    return not is_incidental(name) and (
        label_kind(name) is not None or role_of(name) not in ("score", "cost", "position")
    )


def is_known(name: str) -> bool:
    """Whether the rules can tell a role from the name."""
    return is_telling(name) and bool(
        label_kind(name) or role_of(name) in ("seed", "fold") or counts_repeats(name)
    )


def best_name(*names: str) -> str:
    return next(filter(is_known, names), "") or next(filter(is_telling, names), names[0])


def singular(name: str) -> str:
    """What one of `ALL_METHODS`, `method_list` or `n_seeds` is called."""
    kept = "_".join(word for word in words(name) if word not in _WORDS["collections"])
    forms = (re.sub(r"ies$", "y", kept), kept.removesuffix("es"), kept.removesuffix("s"))
    return next((form for form in forms if form != kept and is_known(form)), forms[-1])


def template_of(form: Form, is_written: bool) -> Template | None:
    """None for a text that is no path, has no named slot, or holds a secret."""
    segments: list[list[str | Slot]] = [[]]
    base = ""
    for piece in form:
        if isinstance(piece, Slot) and names_a_folder(piece.name):
            segments, base = [[]], piece.name
        elif isinstance(piece, Slot):
            _append(segments[-1], piece)
        elif _NO_PATH.search(piece):
            return None
        else:
            first, *others = re.split(r"[/\\]", piece)
            _append(segments[-1], first)
            segments += [[text] if text else [] for text in others]
    kept = [tuple(s) for s in segments if s and s not in (["."], [".."], ["~"])]
    if kept and len(kept[0]) == 1 and isinstance(kept[0][0], Slot) and not kept[0][0].name:
        kept = kept[1:]
    slots = [piece for segment in kept for piece in segment if isinstance(piece, Slot)]
    if len(slots) > _MOST_SLOTS or not any(slot.name for slot in slots):
        return None
    texts = ["".join(piece if isinstance(piece, str) else "x" for piece in form)]
    texts += [f"{slot.name}={value}" for slot in slots for value in slot.values]
    if any(masked_text(text) != text for text in texts):
        return None
    return Template(tuple(kept), base, is_written)


def _append(segment: list[str | Slot], piece: str | Slot) -> None:
    last = segment[-1] if segment else None
    if isinstance(piece, str):
        if isinstance(last, str):
            segment[-1] = last + piece
        elif piece:
            segment.append(piece)
        return
    slot = _named(piece, last if isinstance(last, str) else "")
    if isinstance(last, Slot) and not (last.is_listed or slot.is_listed):
        segment[-1] = Slot()  # nothing shows where one ends
    else:
        segment.append(slot)


def _named(slot: Slot, before: str) -> Slot:
    """The word before a slot, as in `seed{s}` or `k={x}`, names one that has no good name."""
    word = re.search(r"([A-Za-z]+)([=_-]?)$", before)
    name = "dataset" if joined(slot.name) in _WORDS["datasets"] else slot.name
    name = name if is_telling(name) else ""
    if word and not is_known(name):
        is_key = word[2] == "=" or (not word[2] and word[1] == slot.name)
        counts = role_of(word[1]) in ("seed", "fold") or counts_repeats(word[1])
        if is_key or (is_known(word[1]) and not name and (counts or not word[2])):
            name = word[1]
    values = slot.values if name else tuple(filter(is_plain_word, slot.values))
    return replace(slot, name=name, values=values)


def is_plain_word(text: str) -> bool:
    return re.fullmatch(r"[\w.+-]{0,24}", text) is not None


def as_variable(name: str, form: Form) -> Form:
    """What a variable stands for. A constant stays a slot, as people edit it between runs."""
    if len(form) == 1 and isinstance(slot := form[0], Slot):
        is_folder = names_a_folder(name) and not is_known(slot.name)
        return (replace(slot, name=name if is_folder else best_name(name, slot.name)),)
    if all(isinstance(piece, str) for piece in form):
        text = "".join(map(str, form))
        is_place = names_a_folder(name) or (not is_known(name) and re.search(r"/|^\.\w+$", text))
        return form if is_place else (Slot(name, (text,)),)
    return (Slot(name),) if is_known(name) and not counts_repeats(name) else form
