"""From the words of a line to a command and its keywords."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NoReturn

from hermes_nb.commands.arguments import PROJECT
from hermes_nb.commands.help import command_help, group_help
from hermes_nb.commands.records import Argument, Command, Group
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
    if any(word in HELP_FLAGS for word in words):
        return command_help(group, command)
    title = f"%{group.name} {command.name}"
    return Call(command, keywords_of(title, command.arguments, words, next(iter(command.examples))))


def keywords_of(
    title: str, arguments: Sequence[Argument], words: list[str], example: str = ""
) -> dict[str, Any]:
    """The arguments that were given, by parameter. `title` names the command in an error."""
    return _Parser(title, arguments, example).keywords(words)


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
    near = elsewhere or [f"%{group.name} {n}" for n in get_close_matches(name.lower(), names, n=1)]
    guess = f" Did you mean {near[0]}?" if near else ""
    return LedgerError(f"%{group.name} has no command {name!r}.{guess} It has {', '.join(names)}.")


class _Parser(argparse.ArgumentParser):
    """argparse sorts the words. They are checked here, so that each message can teach."""

    def __init__(self, title: str, arguments: Sequence[Argument], example: str) -> None:
        super().__init__(add_help=False, allow_abbrev=False, usage=argparse.SUPPRESS)
        self.title, self.example, self.arguments = title, example, arguments
        self.flags = {argument.word: argument for argument in arguments if argument.is_flag}
        self.positionals = [argument for argument in arguments if not argument.is_flag]
        self.add_argument("words", nargs="*")
        for word, flag in self.flags.items():
            if flag.is_switch:
                self.add_argument(word, dest=word, action="store_true")
            else:
                self.add_argument(word, dest=word, action="append", nargs="?", const="")

    def error(self, message: str) -> NoReturn:
        raise LedgerError(f"{self.title} {message} See {self.title} --help")

    def keywords(self, words: list[str]) -> dict[str, Any]:
        self._refuse_unknown_flags(words)
        self._refuse_second_value(words)
        given = vars(self.parse_intermixed_args(words))
        rest = given.pop("words")
        for positional in self.positionals:
            count = len(rest) if positional.many else 1
            given[positional.word], rest = rest[:count], rest[count:]
        if rest:
            self.error(f"did not expect {' '.join(rest)!r}. {self._advice_on(rest[0])}")
        found = {}
        for argument in self.arguments:
            if given[argument.word]:
                found[argument.parameter] = self._value(argument, given[argument.word])
            elif argument.required:
                example = f"{self.title} {self.example}"
                self.error(f"needs {argument.spelling.rstrip('.')}, as in `{example}`.")
        return found

    def _refuse_unknown_flags(self, words: list[str]) -> None:
        for word in words[: words.index("--")] if "--" in words else words:
            flag = word.partition("=")[0]
            # Editors and slides turn -- into a dash.
            name = flag.lstrip("-–—")
            if name != flag and name[:1].isalpha() and flag not in self.flags:
                self.error(f"has no flag {flag}. {self._flags_near(name)}")

    def _flags_near(self, name: str) -> str:
        names = [flag.removeprefix("--") for flag in self.flags]
        if name.split()[0] in names and " " in name:
            return "A flag and its value are two words; a variable gives several as a list."
        near = [other for other in names if other.startswith(name)]
        near = near or get_close_matches(name, names, cutoff=0.65)
        if near:
            return f"Did you mean --{near[0]}?"
        return f"It has {', '.join(self.flags) or 'none'}."

    def _refuse_second_value(self, words: list[str]) -> None:
        """In `compare sweep --by lr wd`, the last word is not meant as a second family."""
        if not words or words[0].startswith("-") or not any(p.many for p in self.positionals):
            return
        for word, value, stray in zip(words, words[1:], words[2:], strict=False):
            flag = self.flags.get(word)
            if flag and flag.value and not value.startswith("-") and not stray.startswith("-"):
                again = f"Repeat the flag: {word} {value} {word} {stray}. " * flag.many
                self.error(
                    f"takes one value after {word}, and was also given {stray!r}. {again}"
                    "A value with spaces goes in quotes, and all families go before the flags."
                )

    def _advice_on(self, word: str) -> str:
        if self.positionals:
            return "Put quotes around a value that has spaces."
        flags = [flag for flag in self.flags.values() if not flag.is_switch]
        if not flags:
            return "It takes no names."
        return f"A value goes after its flag: {', '.join(flag.spelling for flag in flags)}."

    def _value(self, argument: Argument, words: Any) -> object:
        if argument.is_switch:
            return True
        if "" in words:
            self.error(f"needs a value for {argument.spelling}.")
        if len(set(words)) > 1 and not argument.many:
            self.error(f"takes one {argument.word}, and was given {' and '.join(words)}.")
        if argument.convert:
            return argument.convert(words)
        return words if argument.many else words[0]
