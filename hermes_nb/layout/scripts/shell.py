"""The paths that a shell script builds from `$VARIABLES`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hermes_nb.layout.scripts import pieces
from hermes_nb.layout.scripts.pieces import Form, Slot, Template

_COMMAND = re.compile(r"\$\([^()]*\)+|`[^`]*`")
_VARIABLE = re.compile(r"\$\{(\w++)([^{}]*(?:\{[^{}]*\}[^{}]*)?)\}|\$([A-Za-z_]\w*|\d)")
_WORD = re.compile(r"(?<![^\s=<>|&])[^\s=<>|&]*\$[^\s<>|&]*")  # that has a variable
_LOOP = re.compile(r"\bfor\s+(\w+)\s+in\s+([^;]*)")
_ARRAY = re.compile(r"\b(\w+)=\(([^()]*)\)")
_ASSIGNMENT = re.compile(r"\s*(?:(?:export|local|readonly)\s+)?(\w+)=(\S*)\s*$")
_WRITTEN = re.compile(r"(>|\btee( -a)?|\bmkdir( -p)?|(out|log|save|result)[\w.-]*=?)\s*$")


def shell_templates(text: str) -> Iterator[Template | None]:
    text = re.sub(r"(?m)(^|\s)#.*", "", text)
    text = re.sub(r"[\"']|\\\n", "", _COMMAND.sub("$0", text))
    known: dict[str, list[Form]] = {
        name: [(Slot(pieces.singular(name), tuple(items.split()), "$" not in items),)]
        for name, items in _ARRAY.findall(text)
    }
    for line in re.split(r"[\n;]", text):
        if loop := _LOOP.search(line):
            known[loop[1]] = [(_looped(loop[1].lower(), loop[2], known),)]
            continue
        for word in _WORD.finditer(line):
            is_written = _WRITTEN.search(line[max(word.start() - 40, 0) : word.start()]) is not None
            yield from (pieces.template_of(form, is_written) for form in _forms(word[0], known))
        if (given := _ASSIGNMENT.match(line)) and not given[2].startswith("("):
            known[given[1]] = _assigned(given[1].lower(), _forms(given[2], known))


def _forms(word: str, known: dict[str, list[Form]]) -> list[Form]:
    parts: list[list[Form]] = []
    end = 0
    for found in _VARIABLE.finditer(word):
        name, edit = found[1] or found[3], found[2] or ""
        forms = known.get(name) or [(Slot("" if name.isdecimal() else name.lower()),)]
        if edit.startswith(":-") and pieces.names_a_folder(name) and "$" not in edit:
            forms = [(edit[2:],)]
        elif edit and not edit.startswith(("[", ":-")):
            forms = [(Slot(name.lower()),)]
        parts += [[(word[end : found.start()],)], forms]
        end = found.end()
    return pieces.chained([*parts, [(word[end:],)]])


def _looped(name: str, items: str, known: dict[str, list[Form]]) -> Slot:
    if "$" not in items and not set(items) & set("*?{"):
        return Slot(name, tuple(items.split()), is_listed=True)
    match _forms(items.strip(), known):
        case [(Slot() as slot,)]:
            each = pieces.singular(slot.name)
            return Slot(pieces.best_name(name, each), slot.values, slot.is_listed)
    return Slot(name, is_number=".." in items and "/" not in items)


def _assigned(name: str, forms: list[Form]) -> list[Form]:
    return [pieces.as_variable(name, form) for form in forms]
