"""JSON, JSON Lines, YAML and TOML text to plain values. Each raises `Unreadable` with the cause."""

from __future__ import annotations

import ast
import json
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import jiter
import ryaml
import yaml

from hermes_nb.errors import Unreadable
from hermes_nb.formats import yaml_tags
from hermes_nb.formats.numbers import is_version, typed
from hermes_nb.limits import DEPTH, YAML_NODES
from hermes_nb.model import Config, Setting
from hermes_nb.text import read_text

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_OTHER_IN_1_2 = re.compile(
    r"(?<![\w./])(?:yes|no|on|off|0o?\d+|\d+(?::\d+)+|[\d.]+e[-+]?\d+)(?![\w/])", re.IGNORECASE
)
_FLAT_LINE = re.compile(r"[A-Za-z_]\w{0,99}: -?\w[\w./+-]{0,199}", re.ASCII)
_MOST_FLAT_LINES = 500
_JSON_LEVELS = 200  # where the parser itself stops
_LONGEST_LIST = 32
_WIDEST = 1 << 63  # an integer from here on is kept as text
_LONGEST_PRINTED = 2_000_000  # characters; a syntax tree takes a hundred times their memory


def _from_json(text: str) -> Any:
    try:
        return jiter.from_json(text.encode())
    except ValueError as error:
        if not _SURROGATE.search(text) or str(error).startswith("recursion limit"):
            raise
    # Half of a surrogate pair is valid JSON, but no character. It becomes `?`.
    try:
        text = json.dumps(json.loads(text), ensure_ascii=False)
    except RecursionError:
        raise DEPTH.exceeded() from None
    return jiter.from_json(text.encode(errors="replace"))


def parse_json(text: str) -> Any:
    try:
        return _from_json(text)
    except ValueError as error:
        if str(error).startswith("recursion limit"):
            DEPTH.check(_JSON_LEVELS)
        raise Unreadable(f"not valid JSON: {error}") from None


def parse_json_lines(lines: Iterable[str], bad_lines: list[int]) -> Iterator[Any]:
    """One value a line. The numbers of the lines that are not JSON are added to `bad_lines`."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield _from_json(line)
            except ValueError:
                bad_lines.append(number)


def parse_appended(text: str) -> list[Any] | None:
    """Indented objects one after another, as `json.dump` leaves them in a file opened to append."""
    try:
        return [parse_json(piece) for piece in re.split(r"(?<=\n\})\s*(?=\{)", text)]
    except Unreadable:
        return None


def parse_printed(text: str) -> Any:
    """A dict or list as Python prints it. Only literals are read, and nothing is run."""
    if len(text) > _LONGEST_PRINTED:
        raise Unreadable("too long for a printed value")
    try:
        return ast.literal_eval(re.sub(r"\bnp\.(?:float|int)\d\d(?=\()", "", text.strip()))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise Unreadable("not a printed Python value") from None


def parse_assignments(text: str) -> dict[str, Any]:
    """The `name = value` lines of a Python config. Nothing is run, and other code stays text."""

    def value_of(node: ast.expr) -> Any:
        match node:
            case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
                return {str(keyword.arg): value_of(keyword.value) for keyword in keywords}
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return list(map(value_of, items))
        try:
            return ast.literal_eval(node)
        except (ValueError, TypeError):
            return ast.unparse(node)

    if len(text) > _LONGEST_PRINTED:
        raise Unreadable("too long for a config")
    try:
        lines = [line for line in ast.parse(text).body if isinstance(line, ast.Assign)]
        return {ast.unparse(line.targets[0]): value_of(line.value) for line in lines}
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        raise Unreadable("not a Python config") from None


def parse_yaml(text: str) -> Any:
    """No object is ever constructed. `1e-4` stays text here; `flatten` makes it a number."""
    if flat := _parse_flat_yaml(text):
        return flat
    # The parser takes quadratic time on deep brackets, so they are refused before it runs.
    if text.count("[") + text.count("{") > DEPTH.default:
        DEPTH.check(max(len(run) for run in re.findall(r"[\[{]+", re.sub(r"[\s\w:]", "", text))))
    try:
        document = ryaml.loads(text)
    except ryaml.ConstructorError:
        return _parse_tagged(text)
    except (ryaml.InvalidYamlError, RecursionError) as error:
        raise _not_yaml(error) from None
    except (ValueError, KeyError):  # such as a date that no calendar has
        return _parse_tagged(text)
    if "*" in text:
        _check_aliases(document, _values_in)
    return document


def _parse_flat_yaml(text: str) -> dict[Any, Any] | None:
    """Sibling configs repeat nearly all of their lines, so each line is parsed once."""
    lines = text.removesuffix("\n").split("\n", _MOST_FLAT_LINES)
    try:
        document = dict(map(_yaml_pair, lines))
    except (ryaml.InvalidYamlError, ryaml.ConstructorError, ValueError, KeyError):
        return None  # it is parsed whole, so an error has its line's number
    return document if len(document) == len(lines) else None


@lru_cache(maxsize=1 << 12)
def _yaml_pair(line: str) -> tuple[Any, Any]:
    if not _FLAT_LINE.fullmatch(line):
        raise ValueError("its meaning may depend on other lines")
    document: Any = ryaml.loads(line)
    [(key, value)] = document.items()
    return key, value


def _parse_tagged(text: str, kind: type[yaml_tags.PlainLoader] = yaml_tags.PlainLoader) -> Any:
    """The fast parser takes no constructors, so a file with tags of its own goes to PyYAML."""
    try:
        loader = kind(text)
        root = loader.get_single_node()
        _check_aliases(root, yaml_tags.children)
        return root and loader.construct_document(root)
    except RecursionError:
        raise DEPTH.exceeded() from None
    except (yaml.YAMLError, ValueError, KeyError) as error:
        raise _not_yaml(error) from None


def _not_yaml(error: Exception) -> Unreadable:
    """PyYAML quotes the line, which may hold a secret, so only its number is told."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return Unreadable(f"not valid YAML: {error.problem}, line {error.problem_mark.line + 1}")
    return Unreadable(f"not valid YAML: {' '.join(str(error).split())}")


def _check_aliases(document: object, children: Callable[[Any], Collection[Any]]) -> None:
    level, count = [document], 0
    for _ in range(DEPTH.value):
        broods = list(map(children, level))
        count += sum(map(len, broods))
        YAML_NODES.check(count)
        level = [child for brood in broods for child in brood]
        if not level:
            return
    raise DEPTH.exceeded()


def _values_in(value: object) -> Collection[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(re.sub(r"\r(?!\n)", "\n", text))
    except ValueError as error:
        raise Unreadable(f"not valid TOML: {error}") from None
    except RecursionError:
        raise DEPTH.exceeded() from None


def load_json(path: str | os.PathLike[str]) -> Any:
    return parse_json(read_text(path))


def load_yaml(path: str | os.PathLike[str]) -> Any:
    return parse_yaml(read_text(path))


def load_yaml_1_2(path: str | os.PathLike[str]) -> Any:
    """The fast parser knows only YAML 1.1, which reads most files alike."""
    document = parse_yaml(text := read_text(path))
    return _parse_tagged(text, yaml_tags.CoreLoader) if _OTHER_IN_1_2.search(text) else document


def comment_header(text: str) -> str | None:
    """The comment lines that open a YAML or TOML file, verbatim."""
    if "#" not in text:
        return None
    header = re.match(r"\s*(?:---\s*\n)?((?:[ \t]*(?:#.*)?\r?\n)*)", text + "\n")
    return (header and header[1].replace("\r\n", "\n").strip()) or None


def as_setting(value: object) -> Setting:
    """Any value as one flat setting. Text that spells a number, a truth value or None is one."""
    if isinstance(value, str):
        return typed(value)
    if isinstance(value, int) and abs(value) >= _WIDEST:
        return str(value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, list | tuple):
        more = f", ... {len(value)} items" if len(value) > _LONGEST_LIST else ""
        return f"[{', '.join(str(as_setting(item)) for item in value[:_LONGEST_LIST])}{more}]"
    return str(value)


def flatten(tree: Mapping[Any, Any], prefix: str = "", depth: int = 0) -> Config:
    """Nested settings as one level, their keys joined with `.`."""
    if depth:
        DEPTH.check(depth)
    flat: Config = {}
    for key, value in tree.items():
        if (kind := type(value)) is float or (kind is int and -_WIDEST < value < _WIDEST):
            flat[f"{prefix}{key}".strip()] = value
        elif isinstance(value, str):
            flat[f"{prefix}{key}".strip()] = str(value) if is_version(str(key)) else typed(value)
        elif isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{key}.", depth + 1))
        else:
            flat[f"{prefix}{key}".strip()] = as_setting(value)
    return flat
