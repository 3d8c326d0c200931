"""`%runs` and `%corpus`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import needs_local_scope, no_var_expand

from hermes_nb.commands.definitions import Group
from hermes_nb.commands.help import group_help
from hermes_nb.commands.parsing import parse
from hermes_nb.commands.table import GROUPS
from hermes_nb.errors import LedgerError
from hermes_nb.ledger import Ledger
from hermes_nb.notebook.completion import add_completion, remove_completion
from hermes_nb.notebook.line import split_line
from hermes_nb.settings import database_path


def load_ipython_extension(shell: InteractiveShell) -> None:
    for group in GROUPS.values():
        shell.register_magic_function(_magic(shell, group), "line", group.name)
    add_completion(shell, lambda: _ledger_of(shell))


def unload_ipython_extension(shell: InteractiveShell) -> None:
    for name in GROUPS:
        shell.magics_manager.magics["line"].pop(name, None)
    remove_completion(shell)


def _ledger_of(shell: InteractiveShell) -> Ledger:
    """The ledger that LEDGER_DB names now. The shell keeps it, so its scope survives a reload."""
    ledgers: dict[object, Ledger] = shell.meta.setdefault("hermes_nb", {})
    path = database_path()
    if path not in ledgers:
        ledgers[path] = Ledger(path)
    return ledgers[path]


def _magic(shell: InteractiveShell, group: Group) -> Callable[..., object]:
    def magic(line: str, local_ns: dict[str, Any] | None = None) -> object:
        typed = split_line(line)
        try:
            call = parse(group, typed.values({**shell.user_ns, **(local_ns or {})}))
            if isinstance(call, str):
                print(call)
                return None
            result = call.run(_ledger_of(shell))
        except LedgerError as error:
            message = str(error)
            for field in typed.unfilled_in(message)[:1]:
                message += f" ({field} was left as typed, since Python could not give its value.)"
            # IPython prints a traceback for anything but this very class.
            raise UsageError(message) from None
        return None if typed.silenced else result

    magic.__name__ = group.name
    magic.__doc__ = group_help(group)
    return no_var_expand(needs_local_scope(magic))
