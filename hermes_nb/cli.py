"""The `hermes-nb` program: the magics' commands, from a shell."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib.metadata import version
from typing import TYPE_CHECKING

from hermes_nb.commands.definitions import Argument, Command
from hermes_nb.commands.help import for_shell, program_help
from hermes_nb.commands.keywords import keywords_of
from hermes_nb.commands.parsing import HELP_FLAGS, Call, parse
from hermes_nb.commands.table import GROUPS
from hermes_nb.errors import LedgerError

if TYPE_CHECKING:  # help and mistakes are answered without pandas, which is slow to import
    import pandas as pd

FORMATS = ("text", "json", "csv", "markdown", "latex", "html")
_FORMAT = Argument("--format", f"One of {', '.join(FORMATS)}.", "F")
_DB = Argument("--db", "The ledger; by default LEDGER_DB, else ~/.hermes/hermes.db.", "FILE")
_MCP_HELP = "hermes-nb mcp [--db FILE]: serve the ledger to an MCP client, over stdio."
_CHECK_FAILED, _MISTAKE, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except LedgerError as error:
        message = for_shell(str(error)).removeprefix("hermes-nb ")
        print(f"hermes-nb: {message}", file=sys.stderr)
        return _MISTAKE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED  # the reader, such as `head`, has enough


def _dispatch(words: list[str]) -> int:
    first, *rest = words or ["--help"]
    if first == "help":
        return _dispatch([*rest, "--help"])
    if first in HELP_FLAGS:
        _write(program_help(GROUPS.values()))
    elif first == "--version":
        _write(f"hermes-nb {version('hermes-nb')}")
    elif first == "mcp" and set(rest) & set(HELP_FLAGS):
        _write(_MCP_HELP)
    elif first == "mcp":
        _serve(rest)
    elif first not in GROUPS:
        raise _unknown_group(first)
    elif isinstance(call := parse(GROUPS[first], rest, (_FORMAT, _DB)), Call):
        return _run(call)
    else:
        _write(for_shell(call))
    return 0


def _unknown_group(word: str) -> LedgerError:
    homes = [f"hermes-nb {name} {word}" for name, group in GROUPS.items() if group.find(word)]
    if homes:
        advice = f"Did you mean {' or '.join(homes)}?"
    elif word.startswith("-"):
        advice = "Flags go after the command, as in hermes-nb runs list --format json"
    else:
        advice = "See hermes-nb --help"
    return LedgerError(f"The first word is runs, corpus or mcp, not {word!r}. {advice}")


def _run(call: Call) -> int:
    style = call.keywords.pop("format", "text")
    if style not in FORMATS:
        raise LedgerError(f"--format is one of {', '.join(FORMATS)}, not {style!r}.")
    if call.command.needs_notebook:
        raise LedgerError(f"{call.command.name} needs a notebook. Here, use runs compare FAMILY")
    if "--save" in call.command.flags and "save" not in call.keywords:
        raise LedgerError("A shell cannot show a plot. Add --save arms.png")
    import pandas as pd

    from hermes_nb.ledger import Ledger
    from hermes_nb.views.export import render

    ledger = Ledger(call.keywords.pop("db", None))
    with redirect_stdout(sys.stderr):  # what a plug-in prints is no part of the output
        result = call.run(ledger)
    if not isinstance(result, pd.DataFrame):
        return 0
    output = render(result, style)
    _write(for_shell(output) if style == "text" else output)
    return _status(call.command, result)


def _status(command: Command, frame: pd.DataFrame) -> int:
    results = frame["result"].drop(frame.attrs.get("advisory", [])) if command.failures else ()
    failed = Counter(result for result in results if result in command.failures)
    if not failed:
        return 0
    counts = ", ".join(f"{count} {result}" for result, count in failed.items())
    print(f"hermes-nb: {command.name} failed: {counts}.", file=sys.stderr)
    return _CHECK_FAILED


def _write(text: str) -> None:
    """Always UTF-8: on Windows a redirected stream would refuse the signs in a table."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        print(text.removesuffix("\n"), flush=True)
    except OSError as error:
        # Python would try to write the rest as it exits, and complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise LedgerError(f"The output cannot be written: {error.strerror}.") from None


def _serve(words: list[str]) -> None:
    options = keywords_of("hermes-nb mcp", [_DB], words)
    try:
        from hermes_nb.mcp import build_server
    except ImportError:
        raise LedgerError("The MCP server needs its SDK: pip install 'mcp>=2,<3'") from None
    from hermes_nb.ledger import Ledger

    build_server(Ledger(**options)).run("stdio")
