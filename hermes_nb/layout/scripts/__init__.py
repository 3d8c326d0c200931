"""The paths that a project's scripts build from variables. A script is parsed, and never run."""

from __future__ import annotations

from hermes_nb.corpus.detection import Sources
from hermes_nb.layout.scripts.pieces import Template
from hermes_nb.layout.scripts.python import python_templates
from hermes_nb.layout.scripts.shell import shell_templates
from hermes_nb.text import read_text

_SHELL = (".sh", ".bash", ".zsh", ".slurm", ".sbatch")
SUFFIXES = (".py", ".ipynb", *_SHELL)

__all__ = ["SUFFIXES", "Template", "templates_in"]


def templates_in(path: str) -> list[Template]:
    """Raises `Unreadable` or `OSError`."""
    try:
        if path.endswith(_SHELL):
            found = list(shell_templates(read_text(path)))
        else:
            found = list(python_templates(Sources("").load(path).tree))
    except RecursionError:
        return []
    return list(dict.fromkeys(filter(None, found)))
