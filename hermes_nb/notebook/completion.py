"""Tab completion of commands, flags and the names in the ledger. It never scans."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from glob import escape, glob
from typing import get_args

from IPython.core.completer import (
    CompletionContext,
    SimpleCompletion,
    SimpleMatcherResult,
    context_matcher,
)
from IPython.core.interactiveshell import InteractiveShell

from hermes_nb import quoting
from hermes_nb.commands.definitions import Argument, Command, Group
from hermes_nb.commands.table import GROUPS
from hermes_nb.errors import LedgerError
from hermes_nb.ledger import Ledger
from hermes_nb.model import AxisRole, fold_name
from hermes_nb.notebook.line import split_line

_IDENTIFIER = "hermes_nb"
_MAGIC = re.compile(rf"\s*(?:[^%#]*=\s*)?%({'|'.join(GROUPS)})\s(.*)")
_MOST = 500


def add_completion(shell: InteractiveShell, ledger: Callable[[], Ledger]) -> None:
    def complete(context: CompletionContext) -> SimpleMatcherResult:
        return _complete(context.text_until_cursor, ledger)

    remove_completion(shell)
    shell.Completer.custom_matchers.append(context_matcher(identifier=_IDENTIFIER)(complete))


def remove_completion(shell: InteractiveShell) -> None:
    matchers = shell.Completer.custom_matchers
    matchers[:] = [m for m in matchers if getattr(m, "matcher_identifier", "") != _IDENTIFIER]


def _complete(text: str, ledger: Callable[[], Ledger]) -> SimpleMatcherResult:
    magic = _MAGIC.fullmatch(text)
    if magic is None:
        return {"completions": []}
    line = split_line(magic[2])
    words = list(line.words)
    fragment = line.unclosed or (words.pop() if words and text.endswith(words[-1]) else "")
    if fragment.startswith(("$", "{")):
        return {"completions": []}  # IPython completes variables
    try:
        offers = _offers(
            GROUPS[magic[1]], [_bare(word) for word in words], _bare(fragment), ledger()
        )
    except LedgerError:
        offers = []
    start = fold_name(_bare(fragment))
    matching = [offer for offer in offers if fold_name(offer).startswith(start)][:_MOST]
    # With nothing at all, IPython would offer Python's names; the word itself changes nothing.
    texts = [_quoted(offer, fragment) for offer in matching] or [fragment]
    return {
        "completions": [SimpleCompletion(text, type="text") for text in texts],
        "matched_fragment": fragment,
        "suppress": True,
        "ordered": True,
    }


def _bare(word: str) -> str:
    return word.strip("'\"")


def _quoted(offer: str, fragment: str) -> str:
    if re.search(r"""[{}"]|'.*\$|\$.*'|;$""", offer) or quoting.printable(offer) != offer:
        return quoting.argument(offer)  # one pair of quotes would not keep it whole
    if fragment.startswith(("'", '"')) or re.search(r"""[\s'"$]|^#""", offer):
        quote = '"' if "'" in offer or fragment.startswith('"') else "'"
        # A folder's quote stays open, for the rest of the path.
        return quote + offer + ("" if offer.endswith(os.sep) else quote)
    return offer


def _offers(group: Group, words: list[str], fragment: str, ledger: Ledger) -> Sequence[str]:
    if not words:
        return [*(command.name for command in group.commands), "--help"]
    command = group.find(words[0])
    if command is None:
        return []
    given, argument = _read_so_far(command, words[1:])
    if "--all" in command.flags and "all" not in given:
        ledger = ledger.scoped()
    flag, equals, _ = fragment.partition("=")
    if equals and flag in command.flags:
        value = fragment.removeprefix(f"{flag}=") if command.flags[flag].names == "axis" else ""
        return [f"{flag}={name}" for name in _names(command.flags[flag], given, value, ledger)]
    if argument is None or fragment.startswith("-"):
        flags = command.flags.items()
        return [*(word for word, flag in flags if flag.many or word not in words), "--help"]
    return _names(argument, given, fragment, ledger)


def _read_so_far(command: Command, words: list[str]) -> tuple[dict[str, str], Argument | None]:
    """The first value of each parameter, and the argument that the next word belongs to."""
    given: dict[str, str] = {}
    waiting = command.positionals
    flag: Argument | None = None
    for word in words:
        name, equals, value = word.partition("=")
        if name in command.flags:
            flag = command.flags[name]
            if equals or flag.is_switch:
                given.setdefault(flag.parameter, value)
                flag = None
        elif flag:
            given.setdefault(flag.parameter, word)
            flag = None
        elif waiting:
            given.setdefault(waiting[0].parameter, word)
            waiting = waiting if waiting[0].many else waiting[1:]
    return given, flag or next(iter(waiting), None)


def _names(
    argument: Argument, given: dict[str, str], fragment: str, ledger: Ledger
) -> Sequence[str]:
    if argument.names == "path":
        return _paths(fragment)
    if not argument.names:
        return argument.choices
    if argument.value == "AXIS=ROLE" and "=" in fragment:
        return [f"{fragment.rpartition('=')[0]}={role}" for role in get_args(AxisRole)]
    family = None if argument.names in ("family", "project") else given.get("family")
    names = ledger.names(argument.names, project=given.get("project"), family=family)
    return [f"{name}=" for name in names] if "=" in argument.value else names


def _paths(fragment: str) -> list[str]:
    """Files and folders that go on from the fragment, which keeps its `~`."""
    start = os.path.expanduser(fragment)
    return [
        fragment + path[len(start) :] + (os.sep if os.path.isdir(path) else "")
        for path in sorted(glob(escape(start) + "*"))
    ]
