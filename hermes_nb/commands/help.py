"""Help, written from the table. Examples come before the list of flags."""

from __future__ import annotations

import re
from collections.abc import Iterable
from textwrap import fill

from hermes_nb.commands.records import Command, Group

_WIDTH = 88


def usage(group: Group, command: Command) -> str:
    spellings = (a.spelling if a.required else f"[{a.spelling}]" for a in command.arguments)
    return " ".join([f"%{group.name}", command.name, *spellings])


def group_help(group: Group) -> str:
    first_steps = [line for command in group.commands[:2] for line in _examples(group, command)[:2]]
    return "\n\n".join(
        [
            group.summary,
            "\n".join(["Start with:", *first_steps]),
            "Commands:\n" + _columns((command.name, command.summary) for command in group.commands),
            f"With no command, it is {group.default}. "
            f"Each has examples: %{group.name} {group.commands[1].name} --help",
        ]
    )


def command_help(group: Group, command: Command) -> str:
    arguments = _columns(
        (a.spelling, a.help + " May be repeated." * (a.many and a.is_flag))
        for a in command.arguments
    )
    parts = [
        f"%{group.name} {command.name}: {command.summary}",
        "\n".join(["Examples:", *_examples(group, command)]),
        f"Arguments:\n{arguments}" if arguments else "",
    ]
    return "\n\n".join(filter(None, parts))


def _examples(group: Group, command: Command) -> list[str]:
    """Each is a comment above a line, so that the two can be pasted together."""
    return [
        line
        for words, purpose in command.examples.items()
        for line in (f"  # {purpose}", f"  %{group.name} {command.name} {words}".rstrip())
    ]


def _columns(rows: Iterable[tuple[str, str]]) -> str:
    rows = list(rows)
    width = max((len(left) for left, _ in rows), default=0) + 4
    return "\n".join(
        fill(right, _WIDTH, initial_indent=f"  {left}".ljust(width), subsequent_indent=" " * width)
        for left, right in rows
    )


def for_shell(text: str) -> str:
    """A message whose lines to type are magics, with those lines as a shell takes them."""
    return re.sub(r"(?<!\w)%(runs|corpus)\b", r"hermes-nb \1", text)
