"""What the user declares: three TOML files on one ladder, and where the ledger lives."""

from __future__ import annotations

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import msgspec
import tomlkit
from pathspec import GitIgnoreSpec

from hermes_nb.errors import LedgerError, Unreadable
from hermes_nb.home import editing, home_folder, project_folder
from hermes_nb.model import AxisRole, Direction, fold_name
from hermes_nb.text import read_text

DIRECTIONS = "metric_direction.toml"
CORPORA = "corpora.toml"
FAMILIES = "families.toml"
VARIABLES = {
    DIRECTIONS: "LEDGER_METRIC_DIRECTION_FILE",
    CORPORA: "LEDGER_CORPUS_FILE",
    FAMILIES: "LEDGER_FAMILY_FILE",
}
# Keys of a family that no flag of `compare` gives.
_NO_FLAGS = (
    "varies",
    "acknowledge",
    "smooth",
    "digits",
    "transpose",
    "labels",
    "caption",
    "macros",
)


def database_path(db: str | os.PathLike[str] | None = None) -> Path:
    chosen = db or os.environ.get("LEDGER_DB") or home_folder() / "hermes.db"
    return Path(chosen).expanduser().absolute()


@dataclass(frozen=True)
class Declarations:
    """One TOML file on the ladder."""

    path: Path
    text: str
    data: dict[str, Any]

    def where(self, *keys: str) -> str:
        """`file:line` of the entry that the keys lead to."""
        lines, found = self.text.splitlines(), 0
        for key in keys:
            word = re.compile(rf"[^#]*(?<![\w-]){re.escape(key)}(?![\w-])")
            found = next((i for i in range(found, len(lines)) if word.match(lines[i])), found)
        return f"{self.path}:{found + 1}"

    def error(self, message: str, *keys: str) -> LedgerError:
        return LedgerError(f"{self.where(*keys)}: {message}")

    def table(self, name: str, *others: str, beside: str | None = None) -> dict[str, Any]:
        """A top-level table. Anything but it, the `others` and the key `beside` is a mistake."""
        for key, value in self.data.items():
            if key != beside and (key not in (name, *others) or not isinstance(value, dict)):
                raise self.error(f"{key!r} is not expected here; entries go under [{name}].", key)
        return dict(self.data.get(name, {}))


def ladder(name: str, folders: Sequence[str | Path] = ()) -> Iterator[Declarations]:
    """The files of that name that exist, the winning one first.

    `folders` are the project and then its workspace. What commands kept for the project follows.
    """
    kept = map(project_folder, folders[:1])
    paths = [Path(folder, name) for folder in (*folders, *kept, home_folder()) if folder]
    paths = [path for path in paths if os.path.isfile(path)]  # a locked folder has none
    if named := os.environ.get(VARIABLES[name]):
        paths.insert(0, Path(named).expanduser())
        if not paths[0].is_file():
            raise LedgerError(f"{VARIABLES[name]} names {named}, which is not a file.")
    return map(_load, dict.fromkeys(paths))


def _load(path: Path) -> Declarations:
    try:
        text = read_text(path)
        return Declarations(path, text, tomllib.loads(text))
    except (OSError, Unreadable) as error:
        raise LedgerError(f"{path} cannot be read: {error}.") from None
    except tomllib.TOMLDecodeError as error:
        raise _not_toml(path, text, str(error)) from None


def _not_toml(path: Path, text: str, complaint: str) -> LedgerError:
    """Quotes the line, and names a pasted character that only looks like a space or a quote."""
    lines = text.rstrip().split("\n")
    place = re.search(r"\(at line (\d+), column (\d+)\)", complaint)
    number = min(int(place[1]), len(lines)) if place else len(lines)
    line = lines[number - 1].removesuffix("\r")
    message = f"{path}:{number}: not valid TOML: {complaint}, in {line[:80]!r}."
    column = int(place[2]) if place else 0
    if not (letter := line[column - 1 : column]).isascii():
        message += f" It has a {unicodedata.name(letter, 'special character').lower()} there."
    return LedgerError(message)


@dataclass(frozen=True)
class DeclaredDirection:
    direction: Direction
    source: str  # file:line


def parse_direction(word: object) -> Direction:
    spelled = str(word).strip().lower().removesuffix("_is_better")
    if spelled == "lower":
        return "lower"
    if spelled == "higher":
        return "higher"
    raise LedgerError(f"A direction is lower or higher, not {word!r}.")


def declared_directions(folders: Sequence[str | Path] = ()) -> dict[str, DeclaredDirection]:
    """The user's directions by metric name, those of the winning file first."""
    found: dict[str, DeclaredDirection] = {}
    for file in ladder(DIRECTIONS, folders):
        for metric, word in dotted(file.table("metric_direction")):
            place = file.where("metric_direction", metric)
            try:
                found.setdefault(metric, DeclaredDirection(parse_direction(word), place))
            except LedgerError:
                raise LedgerError(
                    f'{place}: {metric} must be "lower_is_better" or "higher_is_better", '
                    f"not {word!r}."
                ) from None
    return found


def dotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """TOML reads an unquoted `val.loss` as a nested table; the user meant one name.

    A quoted name comes first, and so wins: that is how `declare_direction` writes it.
    """
    for key, value in sorted(table.items(), key=lambda entry: isinstance(entry[1], dict)):
        if isinstance(value, dict):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def direction_lines(metric: str, direction: Direction) -> str:
    return tomlkit.dumps({"metric_direction": {metric: f"{direction}_is_better"}})


def declare_direction(metric: str, direction: Direction) -> Path:
    """Record a direction in the home folder, keeping the file's comments and other entries."""
    path = home_folder() / DIRECTIONS
    if path.is_file():
        _load(path).table("metric_direction")  # a malformed file is refused, not rewritten
    with editing(path) as document:
        document.setdefault("metric_direction", tomlkit.table())[metric] = f"{direction}_is_better"
    return path


class FamilyDeclaration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One `[family.NAME]` table."""

    runs: tuple[str, ...] = ()  # families, prefixes, folders, files or globs
    pattern: str | None = None
    metric: str | None = None
    baseline: str | None = None
    by: tuple[str, ...] = ()
    per: tuple[str, ...] = ()
    roles: dict[str, AxisRole] = {}
    where: dict[str, Any] = {}
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    direction: str | None = None
    at: str | int | float | None = None
    select: str | None = None
    overall: str | None = None
    normalize: str | None = None
    tune: tuple[str, ...] = ()
    cost: str | None = None
    smooth: int | None = None
    digits: int | None = None
    transpose: bool | None = None
    labels: dict[str, str] = {}
    caption: str | None = None
    macros: str | None = None
    macros_from: str = ""  # file:line
    varies: tuple[str, ...] = ()
    acknowledge: tuple[str, ...] = ()
    fallbacks: tuple[str, ...] = ()  # the metrics after the first, where `metric` is a list
    source: str = ""  # file:line

    @property
    def metrics(self) -> tuple[str, ...]:
        return (self.metric, *self.fallbacks) if self.metric else ()

    @property
    def chooses_runs(self) -> bool:
        return bool(self.runs or self.where or self.exclude)

    def over(self, other: FamilyDeclaration) -> FamilyDeclaration:
        """Its keys, and the other's where it has none. A direction goes with its metric."""
        if self.metric not in (None, other.metric):
            other = msgspec.structs.replace(other, direction=None, fallbacks=())
        own = msgspec.structs.asdict(self).items()
        return msgspec.structs.replace(
            other, **{k: v for k, v in own if v not in (None, (), {}, "")}
        )


def declared_family(folders: Sequence[str | Path], name: str) -> FamilyDeclaration | None:
    entries = declared_families(folders).items()
    return next((entry for key, entry in entries if fold_name(key) == fold_name(name)), None)


def is_for_project(entry: FamilyDeclaration, root: str) -> bool:
    """Whether it stands in a file of that project alone."""
    return Path(entry.source).parent in (Path(root), project_folder(root))


def family_lines(name: str, entry: Mapping[str, Any]) -> str:
    return tomlkit.dumps({"family": {name: _family_table(entry)}})


def _family_table(entry: Mapping[str, Any]) -> Any:
    table = tomlkit.table()
    for key, value in entry.items():
        if isinstance(value, dict):
            table[key] = tomlkit.inline_table()
            table[key].update(value)
        else:
            table[key] = value
    return table


def keep_family(folders: Sequence[str], name: str, entry: Mapping[str, Any]) -> Path:
    """Record a family of one project in the home folder, unless a file above would overrule it."""
    path = project_folder(folders[0]) / FAMILIES
    written = _family_entries(Declarations(path, name, {}), name, dict(entry))
    for file in ladder(FAMILIES, folders):
        if file.path in (path, home_folder() / FAMILIES):
            break
        for spelled, table in file.table("family", beside="ignore").items():
            is_same = fold_name(spelled) == fold_name(name)
            for key, value in _family_entries(file, spelled, table).items() if is_same else ():
                if key not in (*_NO_FLAGS, "source", "macros_from") and written.get(key) != value:
                    raise file.error(
                        f"[family.{spelled}] sets {key}, and wins over what is kept. "
                        "Edit it there, or keep another name.",
                        spelled,
                        key,
                    )
    with editing(path) as document:
        families = document.setdefault("family", tomlkit.table(is_super_table=True))
        kept = {}
        for spelled in [key for key in families if fold_name(key) == fold_name(name)]:
            kept = families.pop(spelled).unwrap()
        families[name] = _family_table({**entry, **{k: kept[k] for k in _NO_FLAGS if k in kept}})
    return path


def declared_families(folders: Sequence[str | Path] = ()) -> dict[str, FamilyDeclaration]:
    """The user's families by name, merged key by key down the ladder."""
    merged: dict[str, dict[str, Any]] = {}
    spellings: dict[str, str] = {}
    for file in ladder(FAMILIES, folders):
        for name, table in file.table("family", beside="ignore").items():
            entries = _family_entries(file, name, table)
            name = spellings.setdefault(fold_name(name), name)
            merged[name] = entries | merged.get(name, {})
    return {name: msgspec.convert(entries, FamilyDeclaration) for name, entries in merged.items()}


_TYPED_KEYS: dict[str, tuple[Any, str]] = {
    "smooth": (int, "a whole number"),
    "digits": (int, "a whole number"),
    "transpose": (bool, "true or false"),
    "labels": (dict[str, str], 'such as { mlp = "MLP" }'),
}


def _family_entries(file: Declarations, name: str, table: object) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise file.error(f"write [family.{name}] and its entries below it.", "family", name)
    defaults = msgspec.structs.asdict(FamilyDeclaration())
    del defaults["source"], defaults["fallbacks"], defaults["macros_from"]
    lists = [key for key, default in defaults.items() if default == ()]
    entries: dict[str, Any] = {"source": file.where("family", name)}
    for key, value in table.items():
        if key == "macros":
            entries["macros_from"] = file.where("family", name, key)
        if key == "ignore":
            raise file.error("ignore goes at the top of the file, above every [family].", name, key)
        if key == "roles":
            entries[key] = _roles(file, name, value)
            continue
        if key in _TYPED_KEYS:
            kind, wanted = _TYPED_KEYS[key]
            try:
                given = dict(dotted(value)) if isinstance(value, dict) else value
                entries[key] = msgspec.convert(given, kind)
            except msgspec.ValidationError:
                raise file.error(f"{key} must be {wanted}, not {value!r}.", name, key) from None
            continue
        if key == "where":
            entries[key] = _where(file, name, value)
            continue
        if key == "at" and type(value) in (int, float):
            entries[key] = value
            continue
        if key not in defaults:
            known = ", ".join(defaults)
            raise file.error(f"a family has no {key!r}; it takes {known}.", name, key)
        is_list = isinstance(value, list) and (key in lists or (key == "metric" and value))
        words = value if is_list else [value]
        if not all(isinstance(word, str) for word in words):
            raise file.error(f"{key} must be text in quotes, not {value!r}.", name, key)
        if not all(word.strip() for word in words):
            raise file.error(f"{key} is empty; fill it in, or remove the line.", name, key)
        entries[key] = words if key in lists else words[0]
        if key == "metric":
            entries["fallbacks"] = words[1:]
    if "direction" in entries and "metric" not in entries:
        raise file.error("direction needs the metric that it is for.", name, "direction")
    return entries


def _where(file: Declarations, family: str, table: object) -> dict[str, object]:
    if not isinstance(table, dict):
        raise file.error("write where = { layers = 6, seed = [0, 1] }.", family, "where")
    return dict(dotted(table))


@dataclass(frozen=True)
class IgnoredGlob:
    glob: str
    source: str  # file:line


def declared_ignores(folders: Sequence[str | Path] = ()) -> list[IgnoredGlob]:
    """The `ignore` of every file on the ladder. The winning file comes last, as `!` needs."""
    files = reversed(list(ladder(FAMILIES, folders)))
    return [IgnoredGlob(glob, file.where("ignore")) for file in files for glob in _globs(file)]


def ignored_in(folder: str | Path) -> list[str]:
    """The globs of one folder's file alone."""
    path = Path(folder, FAMILIES)
    return _globs(_load(path)) if os.path.isfile(path) else []


def _globs(file: Declarations) -> list[str]:
    value = file.data.get("ignore", [])
    globs = value if isinstance(value, list) else [value]
    for glob in globs:
        if not is_glob(glob):
            raise file.error(f'ignore takes globs such as "debug/", not {glob!r}.', "ignore")
    return globs


def is_glob(text: object) -> bool:
    """False for what git would take for a blank line or a comment, and what TOML cannot hold."""
    with suppress(ValueError, re.error):
        if isinstance(text, str) and text.encode():
            return any(p.include is not None for p in GitIgnoreSpec.from_lines([text]).patterns)
    return False


def ignore_lines(globs: Sequence[str]) -> str:
    return tomlkit.dumps({"ignore": list(dict.fromkeys(globs))})


def keep_ignored(root: str, globs: Sequence[str]) -> None:
    """Record in the home folder the globs that one project ignores."""
    with editing(project_folder(root) / FAMILIES) as document:
        document["ignore"] = list(globs)


def _roles(file: Declarations, family: str, table: object) -> dict[str, object]:
    if not isinstance(table, dict):
        raise file.error('write roles = { folder2 = "condition" }.', family, "roles")
    roles = dict(dotted(table))
    for axis, role in roles.items():
        if role not in get_args(AxisRole):
            known = ", ".join(get_args(AxisRole))
            raise file.error(f"{axis} cannot be {role!r}; the roles are {known}.", family, "roles")
    return roles
