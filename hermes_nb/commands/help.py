"""Help, written from the table. Examples come before the list of flags."""

from __future__ import annotations

import re
from collections.abc import Iterable
from textwrap import fill

from hermes_nb.commands.definitions import Command, Group

_WIDTH = 88


def usage(group: Group, command: Command) -> str:
    spellings = (a.spelling if a.required else f"[{a.spelling}]" for a in command.arguments)
    return " ".join([f"%{group.name}", command.name, *spellings])


def program_help(groups: Iterable[Group]) -> str:
    rows = [(group.name, ", ".join(each.name for each in group.commands)) for group in groups]
    rows.append(("mcp", "serve the ledger to an MCP client, over standard input and output"))
    return "\n\n".join(
        [
            "Which arm won, by how much, and can you believe it?",
            "Start with:\n  hermes-nb runs scan ~/research\n  hermes-nb runs compare FAMILY",
            "Commands:\n" + _columns(rows),
            "Each has examples: hermes-nb runs compare --help",
        ]
    )


def group_help(group: Group) -> str:
    first, second, *_ = group.commands
    return "\n\n".join(
        [
            group.summary,
            "\n".join(["Start with:", _examples(group, first)[0], _examples(group, second)[0]]),
            "Commands:\n" + _columns((command.name, command.summary) for command in group.commands),
            f"With no command, it is {group.default}. "
            f"Each has examples: %{group.name} {second.name} --help",
        ]
    )


def command_help(group: Group, command: Command) -> str:
    arguments = _columns(
        (a.spelling, f"{a.help} May be repeated." if a.many and a.is_flag else a.help)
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
        f"  # {purpose}\n  %{group.name} {command.name} {words}".rstrip()
        for words, purpose in command.examples.items()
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
