"""From the words after a command's name to its method's keywords."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

from hermes_nb.commands.definitions import Argument
from hermes_nb.errors import LedgerError
from hermes_nb.scan.packing import printable


def keywords_of(
    title: str, arguments: Sequence[Argument], words: list[str], example: str = ""
) -> dict[str, Any]:
    """The arguments that were given, by parameter. `title` names the command in an error."""
    return _Parser(title, arguments, example).keywords(words)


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
        end = words.index("--") if "--" in words else len(words)
        words, names = self._with_dashed_values_joined(words[:end]), words[end + 1 :]
        self._refuse_unknown_flags(words)
        self._refuse_second_value(words)
        given = vars(self.parse_intermixed_args(words))
        rest = given.pop("words") + names
        for positional in self.positionals:
            count = len(rest) if positional.many else 1
            given[positional.word], rest = rest[:count], rest[count:]
        if rest:
            self.error(f"did not expect {' '.join(rest)!r}. {self._advice_on_stray_words()}")
        found = {}
        for argument in self.arguments:
            if given[argument.word]:
                found[argument.parameter] = self._value(argument, given[argument.word])
            elif argument.required:
                example = f"{self.title} {self.example}"
                self.error(f"needs {argument.spelling.rstrip('.')}, as in `{example}`.")
        return found

    def _with_dashed_values_joined(self, words: list[str]) -> list[str]:
        """`--exclude -dropout` as `--exclude=-dropout`: argparse would see two flags."""
        joined: list[str] = []
        for word in words:
            flag = self.flags.get(joined[-1]) if joined else None
            is_flag = word.partition("=")[0] in self.flags
            if flag and flag.value and word.startswith(("-", "–", "—")) and not is_flag:
                joined[-1] += f"={word}"
            else:
                joined.append(word)
        return joined

    def _refuse_unknown_flags(self, words: list[str]) -> None:
        for word in words:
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
        has_family_first = bool(words) and not words[0].startswith("-")
        if not has_family_first or not any(positional.many for positional in self.positionals):
            return
        for word, value, stray in zip(words, words[1:], words[2:], strict=False):
            flag = self.flags.get(word)
            if flag and flag.value and not value.startswith("-") and not stray.startswith("-"):
                again = f"Repeat the flag: {word} {value} {word} {stray}. " if flag.many else ""
                self.error(
                    f"takes one value after {word}, and was also given {stray!r}. {again}"
                    "A value with spaces goes in quotes, and all families go before the flags."
                )

    def _advice_on_stray_words(self) -> str:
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
        if argument.names != "path":
            words = list(map(printable, words))  # as the ledger keeps a name that is not UTF-8
        if argument.convert:
            return argument.convert(words)
        return words if argument.many else words[0]
