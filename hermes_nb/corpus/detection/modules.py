"""Python files and notebooks as syntax trees, with the names that each scope binds."""

from __future__ import annotations

import ast
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import load_json
from hermes_nb.text import read_text

Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef
Definition: TypeAlias = Function | ast.ClassDef

_MAGIC = re.compile(
    r"^([ \t]*)(?:(\w+)[ \t]*=[ \t]*)?(?:!(?!=)|%[%A-Za-z])(?:.*\\\n)*.*", re.MULTILINE
)
_DYNAMIC = {"exec", "globals", "get_ipython"}
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")


@dataclass(frozen=True)
class Binding:
    """One place where a name gets a value."""

    line: int
    is_certain: bool = False  # it is not under a branch or in a loop
    value: ast.expr | None = None
    imported: str | None = None  # a dotted name; leading dots make it relative
    definition: Definition | None = None


@dataclass(eq=False)
class Module:
    path: str
    tree: ast.Module
    cells: list[int] = field(default_factory=list)  # of a notebook: each cell's first line
    skipped: list[int] = field(default_factory=list)  # the cells that are not Python
    defaults: list[Any] | None = None  # kept for `values.defaults`
    _bindings: dict[ast.AST, dict[str, list[Binding]]] = field(default_factory=dict)

    def where(self, line: int) -> str:
        """`file:line`. A notebook's lines are counted through its code cells, and one is named."""
        cell = sum(first <= line for first in self.cells)
        return f"{self.path}:{line}" + (f" (code cell {cell})" if cell else "")

    def bindings(self, scope: ast.Module | Function) -> dict[str, list[Binding]]:
        if scope not in self._bindings:
            found: dict[str, list[Binding]] = {}
            for name, binding in _bindings(scope.body, is_certain=True):
                found.setdefault(name, []).append(binding)
            self._bindings[scope] = found
        return self._bindings[scope]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @cached_property
    def rebound(self) -> set[str]:
        """Names that code elsewhere may assign: through `global`, or as a module's attribute."""
        names: set[str] = set()
        for node in self.nodes:
            if isinstance(node, ast.Global | ast.Nonlocal):
                names.update(node.names)
            elif (
                isinstance(node, ast.Attribute)
                and isinstance(node.ctx, ast.Store)
                and ast.unparse(node.value) != "self"
            ):
                names.add(node.attr)
        return names

    @cached_property
    def is_dynamic(self) -> bool:
        """Whether its variables may be assigned in ways that the syntax does not show."""
        called = {
            n.func.id
            for n in self.nodes
            if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)
        }
        return bool(self.skipped or called & _DYNAMIC or any(map(_opens_module, self.nodes)))

    @cached_property
    def stars(self) -> list[Binding]:
        return self.bindings(self.tree).get("*", [])


def _opens_module(node: ast.AST) -> bool:
    """`sys.modules[__name__]`, `locals().update(...)` or `vars().update(...)`."""
    match node:
        case ast.Subscript(value=ast.Attribute(attr="modules"), slice=ast.Name(id="__name__")):
            return True
        case ast.Attribute(
            value=ast.Call(func=ast.Name(id="locals" | "vars"), args=[]), attr="update"
        ):
            return True
    return False


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _bindings(body: list[ast.stmt], is_certain: bool) -> Iterator[tuple[str, Binding]]:
    for node in body:
        line = node.lineno
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name, Binding(line, is_certain, definition=node)
            case ast.Import():
                for alias in node.names:
                    name = alias.asname or alias.name.partition(".")[0]
                    yield name, Binding(line, True, imported=alias.name if alias.asname else name)
            case ast.ImportFrom():
                package = "." * node.level + (f"{node.module}." if node.module else "")
                for alias in node.names:
                    yield (
                        alias.asname or alias.name,
                        Binding(line, is_certain, imported=package + alias.name),
                    )
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                if node.value is not None:
                    yield name, Binding(line, is_certain, node.value)
                    yield from _other_bindings(node.value, line)
            case _:
                holds = isinstance(node, ast.With) or (
                    is_main_guard(node) and not getattr(node, "orelse", ())
                )
                yield from _within(node, line, is_certain and holds)


def _within(node: ast.AST, line: int, is_certain: bool) -> Iterator[tuple[str, Binding]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield from _bindings([child], is_certain)
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            if name := getattr(child, "name", None):
                yield name, Binding(line)
            yield from _within(child, line, is_certain=False)
        else:
            yield from _other_bindings(child, line)


def _other_bindings(tree: ast.AST, line: int) -> Iterator[tuple[str, Binding]]:
    """Loop variables, `with ... as`, `:=` and the like, whose values are not followed."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id, Binding(line)
        elif isinstance(node, ast.arg):
            yield node.arg, Binding(line)
        elif isinstance(node, ast.MatchAs | ast.MatchStar) and node.name:
            yield node.name, Binding(line)


def _code_cells(path: str) -> list[str]:
    notebook = load_json(path)
    try:
        return ["".join(c["source"]) for c in notebook["cells"] if c["cell_type"] == "code"]
    except (LookupError, TypeError):
        raise Unreadable("not a notebook in format 4") from None


def script_text(path: str) -> str:
    """A script's text, or that of a notebook's code cells."""
    return "\n".join(_code_cells(path)) if path.endswith(".ipynb") else read_text(path)


def _parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as an invalid escape: the script's own affair
            return ast.parse(text)
    except SyntaxError as error:
        raise Unreadable(f"not valid Python, at line {error.lineno}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError):
        raise Unreadable("not Python that can be parsed") from None


def _without_magics(magic: re.Match[str]) -> str:
    indent, name = magic.groups()
    if magic[0].lstrip().startswith(("%run", "%store", "%load ")):
        return f"{indent}exec()"  # it can assign anything
    return indent + (f"{name} = shell()" if name else "pass") + "\n" * magic[0].count("\n")


def _notebook(path: str) -> Module:
    module, line = Module(path, ast.Module([], [])), 1
    for number, cell in enumerate(_code_cells(path), 1):
        module.cells.append(line)
        if not cell.lstrip().startswith("%%") or cell.lstrip().startswith(_PYTHON_CELL_MAGICS):
            try:
                tree = _parse(_MAGIC.sub(_without_magics, cell))
                module.tree.body += ast.increment_lineno(tree, line - 1).body
            except Unreadable:
                module.skipped.append(number)
        line += max(1, len(cell.splitlines()))
    return module


class Sources:
    """A project's modules, each parsed once. Imports are looked for only under `root`."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.consulted: dict[str, None] = {}  # the files that imports led to
        self._modules: dict[str, Module] = {}

    def load(self, path: str) -> Module:
        """Raises `Unreadable` or `OSError`."""
        if path not in self._modules:
            is_notebook = path.endswith(".ipynb")
            self._modules[path] = (
                _notebook(path) if is_notebook else Module(path, _parse(read_text(path)))
            )
        return self._modules[path]

    def imported(self, name: str, by: Module, is_driver: bool) -> tuple[Module, list[str]] | None:
        """The project's module that a dotted name starts with, and the rest of the name."""
        parts = name.lstrip(".").split(".")
        for folder in self._search_path(by.path, len(name) - len(name.lstrip(".")), is_driver):
            for count in range(len(parts), 0, -1):
                stem = os.path.join(folder, *parts[:count])
                for path in (f"{stem}.py", os.path.join(stem, "__init__.py")):
                    if path != by.path and os.path.isfile(path):
                        self.consulted[path] = None
                        try:
                            return self.load(path), parts[count:]
                        except (OSError, Unreadable):
                            return Module(path, ast.Module([], [])), parts[count:]
        return None

    def _search_path(self, path: str, dots: int, is_driver: bool) -> list[str]:
        folders = [os.path.dirname(path)]
        while len(folders[-1]) > len(self.root):
            folders.append(os.path.dirname(folders[-1]))
        if dots:
            return folders[dots - 1 : dots]
        # Inside a package, `import datasets` does not mean the package's own datasets.py.
        plain = [f for f in folders[1:] if not os.path.isfile(os.path.join(f, "__init__.py"))]
        is_package = os.path.isfile(os.path.join(folders[0], "__init__.py"))
        beside = folders[:1] if is_driver or not is_package or not plain else []
        return [*beside, *plain, os.path.join(self.root, "src")]
