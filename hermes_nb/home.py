"""The TOML files that commands write in `~/.hermes/`: for every project, or for one."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from hermes_nb.errors import LedgerError, Unreadable
from hermes_nb.text import read_text


def home_folder() -> Path:
    return Path.home() / ".hermes"


def project_folder(root: str | Path) -> Path:
    """Where one project's files are kept, since a scanned folder is never written in."""
    mark = hashlib.sha256(os.fsencode(root)).hexdigest()[:8]
    return home_folder() / "projects" / f"{os.path.basename(root)[:40]}-{mark}"


def follow_move(old_root: str, new_root: str) -> bool:
    """Give a moved project its files. False if it had none, or has some under its new path."""
    with suppress(OSError):
        project_folder(old_root).rename(project_folder(new_root))
        return True
    return False


def shown(path: str | Path) -> str:
    """A path as the user would type it, with `~` for the home folder."""
    is_here = Path(path).is_relative_to(home_folder())
    return f"~/{Path(path).relative_to(Path.home()).as_posix()}" if is_here else str(path)


@contextmanager
def editing(path: Path) -> Iterator[tomlkit.TOMLDocument]:
    """A file's document, empty if there is none, which replaces the file whole when the block ends.

    Comments and other entries stay. If the block raises, nothing is written.
    """
    try:
        document = tomlkit.parse(read_text(path) if path.is_file() else "")
    except (OSError, Unreadable, TOMLKitError) as error:
        raise LedgerError(f"{path} cannot be read: {error}.") from None
    yield document
    try:
        home_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.resolve().with_suffix(f".{os.getpid()}.tmp")
        draft.write_text(tomlkit.dumps(document), encoding="utf-8", newline="")
        draft.replace(path.resolve())
    except OSError as error:
        raise LedgerError(f"{path} cannot be written: {error.strerror}.") from None
