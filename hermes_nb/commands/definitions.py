"""What a command and an argument are."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Argument:
    """A flag such as `--metric`, or a positional word such as `FAMILY`."""

    word: str
    help: str
    value: str = ""  # how help spells a flag's value; a flag without one is a switch
    keyword: str = ""  # the method's parameter, when it is not the word itself
    required: bool = False
    many: bool = False
    choices: tuple[str, ...] = ()
    names: str = ""  # the kind of name that completes it, or "path"
    convert: Callable[[list[str]], object] | None = None  # from all the words given for it

    @property
    def is_flag(self) -> bool:
        return self.word.startswith("-")

    @property
    def is_switch(self) -> bool:
        return self.is_flag and not self.value

    @property
    def parameter(self) -> str:
        return self.keyword or self.word.lstrip("-").lower()

    @property
    def spelling(self) -> str:
        if self.is_flag:
            return f"{self.word} {self.value}".strip()
        return f"{self.word}..." if self.many else self.word


@dataclass(frozen=True)
class Command:
    """`run` takes a ledger, and the arguments that were given as keywords."""

    name: str
    summary: str
    run: Callable[..., object]
    arguments: tuple[Argument, ...]
    examples: Mapping[str, str]  # the words after the command's name, and what they do
    failures: tuple[str, ...] = ()  # values of the `result` column that fail in a shell
    needs_notebook: bool = False

    @property
    def flags(self) -> dict[str, Argument]:
        return {argument.word: argument for argument in self.arguments if argument.is_flag}

    @property
    def positionals(self) -> list[Argument]:
        return [argument for argument in self.arguments if not argument.is_flag]


@dataclass(frozen=True)
class Group:
    """One magic, and the word after `hermes-nb`."""

    name: str
    summary: str
    default: str  # the command that the bare name runs
    commands: tuple[Command, ...]

    def find(self, name: str) -> Command | None:
        return next((command for command in self.commands if command.name == name), None)


class MethodsByName:
    """Stands for a class that is slow to import: `Ledger.scan(ledger)` is `ledger.scan()`."""

    def __getattr__(self, name: str) -> Callable[..., object]:
        return lambda instance, **keywords: getattr(instance, name)(**keywords)
