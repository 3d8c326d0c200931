"""From the words of a line to the command that they call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING, Any

from hermes_nb.commands.arguments import PROJECT
from hermes_nb.commands.definitions import Argument, Command, Group
from hermes_nb.commands.help import command_help, group_help
from hermes_nb.commands.keywords import keywords_of
from hermes_nb.commands.table import GROUPS
from hermes_nb.errors import LedgerError

if TYPE_CHECKING:
    from hermes_nb.ledger import Ledger

HELP_FLAGS = ("--help", "-h")


@dataclass(frozen=True)
class Call:
    command: Command
    keywords: dict[str, Any]

    def run(self, ledger: Ledger) -> object:
        """A ledger that has scanned something shows only that, unless `--all` was given."""
        keywords = dict(self.keywords)
        if "--all" in self.command.flags and not keywords.pop("all", False):
            ledger = ledger.scoped()
        return self.command.run(ledger, **keywords)


def parse(group: Group, words: Sequence[str], extra: Sequence[Argument] = ()) -> Call | str:
    """The call that the words ask for, or the help that they ask for.

    `extra` are flags of the door itself, which takes them out of the call's keywords.
    """
    words = list(words)
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    if words and words[0] in HELP_FLAGS:
        return group_help(group)
    name = words.pop(0) if words and not words[0].startswith("-") else _default(group, words)
    command = group.find(name)
    if command is None:
        raise _unknown_command(group, name)
    command = replace(command, arguments=(*command.arguments, *extra))
    if any(word in HELP_FLAGS for word in takewhile("--".__ne__, words)):
        return command_help(group, command)
    title = f"%{group.name} {command.name}"
    example = next(iter(command.examples))
    return Call(command, keywords_of(title, command.arguments, words, example))


def _default(group: Group, words: Sequence[str]) -> str:
    """The command of a line that has only flags. One that follows them is a mistake."""
    for before, word in pairwise(words):
        if group.find(word) and before != PROJECT.word:
            raise LedgerError(
                f"The command goes before its flags: %{group.name} {word} {words[0]} ..."
            )
    return group.default


def _unknown_command(group: Group, name: str) -> LedgerError:
    names = [command.name for command in group.commands]
    elsewhere = [f"%{other.name} {name}" for other in GROUPS.values() if other.find(name)]
    alike = [f"%{group.name} {other}" for other in get_close_matches(name.lower(), names)]
    near = elsewhere + alike
    guess = f" Did you mean {near[0]}?" if near else ""
    return LedgerError(f"%{group.name} has no command {name!r}.{guess} It has {', '.join(names)}.")
