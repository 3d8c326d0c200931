"""The paths that Python code builds, with each variable traced to where it gets its value."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from string import Formatter
from typing import NamedTuple

from hermes_nb.corpus.detection.values import dotted_name
from hermes_nb.layout.marks import counts_repeats
from hermes_nb.layout.scripts import pieces
from hermes_nb.layout.scripts.pieces import MOST_FORMS, Form, Slot, Template, chained
from hermes_nb.model import replace
from hermes_nb.vocabulary.labels import label_kind
from hermes_nb.vocabulary.words import WORDS, words

_WORDS = WORDS["script"]
_DEEPEST = 30
_MOST_VALUES = 500
_PERCENT = re.compile(r"%(?:\((\w+)\))?[-+0 #]*[\d.]*([sdifger])")
_UNKNOWN: list[Form] = [(Slot(),)]
_NO_PATHS = {ast.Constant, ast.Load, ast.Store, ast.arguments, ast.alias, ast.Raise, ast.Assert}
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class _Binding(NamedTuple):
    value: ast.expr | None
    line: int  # from which it holds
    last_line: int  # to which it surely holds
    is_each: bool = False  # the name takes each item of the value in turn


def python_templates(tree: ast.Module) -> Iterator[Template | None]:
    script = _Script(tree)
    for node, is_written in script.paths:
        yield from (pieces.template_of(form, is_written) for form in script.forms(node))


class _Script:
    def __init__(self, tree: ast.Module) -> None:
        self.paths: list[tuple[ast.expr, bool]] = []  # and whether each is written to
        self._scopes: dict[ast.AST, tuple[ast.AST, ...]] = {}  # of each name, innermost first
        self._bindings: dict[tuple[ast.AST | None, str], list[_Binding]] = defaultdict(list)
        self._flags: dict[str, Slot] = {}
        self._calls: dict[str, list[ast.Call]] = defaultdict(list)
        self._returns: dict[str, list[ast.expr]] = defaultdict(list)
        self._forms: dict[ast.AST, list[Form]] = {}
        self._depth = 0
        self._index(tree, (tree,), 1 << 30, is_inside=False)

    def _index(
        self, node: ast.AST, scopes: tuple[ast.AST, ...], last_line: int, is_inside: bool
    ) -> None:
        """`is_inside`: the node is a part of a longer text, and so no path of its own."""
        if isinstance(node, ast.Name):
            self._scopes[node] = scopes
            return
        is_text = _builds_text(node)
        if isinstance(node, ast.expr) and is_text and not is_inside:
            self.paths.append((node, False))
        if isinstance(node, _Function):
            scopes = (node, *scopes)
            for argument in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
                self._bindings[node, argument.arg].append(_Binding(None, 0, 1 << 30))
        if isinstance(node, ast.stmt | ast.Call) or hasattr(node, "generators"):
            self._note(node, scopes, last_line)
        for field in node._fields:
            value = getattr(node, field, None)
            children = value if isinstance(value, list) else [value]
            end = children[-1] if children else None
            last = _after(end) - 1 if isinstance(end, ast.stmt) else last_line
            for child in children:
                if isinstance(child, ast.AST) and type(child) not in _NO_PATHS:
                    self._index(child, scopes, last, is_text)

    def _note(self, node: ast.AST, scopes: tuple[ast.AST, ...], last_line: int) -> None:
        match node:
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) if node.value:
                self._bind(target, _Binding(node.value, _after(node), last_line), scopes[0])
            case ast.AugAssign(target=target):
                value = ast.copy_location(ast.BinOp(target, node.op, node.value), node)
                self._bind(target, _Binding(value, _after(node), last_line), scopes[0])
            case ast.For():
                each = _Binding(node.iter, _after(node.iter), _after(node), is_each=True)
                self._bind(node.target, each, scopes[0])
            case ast.ListComp() | ast.DictComp() | ast.SetComp() | ast.GeneratorExp():
                for loop in node.generators:
                    each = _Binding(loop.iter, node.lineno, _after(node) - 1, is_each=True)
                    self._bind(loop.target, each, scopes[0])
            case ast.Return(value=ast.expr() as value) if isinstance(scopes[0], _Function):
                self._returns[scopes[0].name] += [value] if _builds_text(value) else []
            case ast.Call():
                self._calls[_called(node)].append(node)
                self.paths += [(path, True) for path in _written(node)]
                self._flags.update(_flag(node))

    def _bind(self, target: ast.expr, binding: _Binding, scope: ast.AST) -> None:
        if isinstance(target, ast.Name):
            self._bindings[scope, target.id].append(binding)
        elif isinstance(target, ast.Tuple):
            values = _unpacked(binding, len(target.elts))
            for part, value in zip(target.elts, values, strict=True):
                self._bind(part, binding._replace(value=value), scope)
        elif name := _field(target):
            self._bindings[None, name].append(binding)

    def _reaching(self, node: ast.Name) -> tuple[ast.AST | None, list[_Binding]]:
        """The scope of a name, and the bindings that may hold where it is used."""
        scopes = self._scopes.get(node, ())
        for scope in scopes:
            if bindings := self._bindings.get((scope, node.id)):
                if scope is not scopes[0]:
                    return scope, bindings[-MOST_FORMS:]
                found: list[_Binding] = []
                for binding in reversed(bindings):
                    if binding.line <= node.lineno:
                        is_inside = node.lineno <= binding.last_line
                        if is_inside and binding.is_each:
                            return scope, [*found, binding]
                        found += [] if binding.is_each else [binding]
                        if is_inside:
                            break
                return scope, found[:MOST_FORMS]
        return None, []

    def forms(self, node: ast.expr) -> list[Form]:
        """The texts that an expression may be."""
        if node not in self._forms and self._depth < _DEEPEST:
            self._forms[node] = _UNKNOWN  # for one that is made of itself
            self._depth += 1
            self._forms[node] = list(dict.fromkeys(self._evaluate(node)))[:MOST_FORMS] or _UNKNOWN
            self._depth -= 1
        return self._forms.get(node, _UNKNOWN)

    def _evaluate(self, node: ast.expr) -> list[Form]:
        match node:
            case ast.Constant(value=str() | int() | float()):
                return [(str(node.value),)]
            case ast.JoinedStr():
                return chained(map(self.forms, node.values))
            case ast.FormattedValue():
                spec = ast.unparse(node.format_spec).rstrip("'\"") if node.format_spec else ""
                return _formatted(self.forms(node.value), spec)
            case ast.BinOp(op=ast.Add() | ast.Sub(), right=ast.Constant(value=int())):
                return _formatted(self.forms(node.left), "d")
            case ast.BinOp(op=ast.Add()):
                return chained([self.forms(node.left), self.forms(node.right)])
            case ast.BinOp(op=ast.Div()):
                return chained([self.forms(node.left), self.forms(node.right)], "/")
            case ast.BinOp(op=ast.Mod()) if text := self._text(node.left):
                return self._percent(text, node.right)
            case ast.IfExp():
                return [*self.forms(node.body), *self.forms(node.orelse)]
            case ast.Call():
                return self._call(node)
            case ast.Name():
                return self._variable(node)
        return self._member(name) if (name := _field(node)) else _UNKNOWN

    def _text(self, node: ast.expr) -> str:
        """A constant, given in place or through a name."""
        value = self._literal(node)
        return value.value if isinstance(value, ast.Constant) and type(value.value) is str else ""

    def _literal(self, node: ast.expr) -> ast.expr | None:
        if not isinstance(node, ast.Name):
            return node
        bindings = self._reaching(node)[1]
        return bindings[0].value if len(bindings) == 1 and not bindings[0].is_each else None

    def _variable(self, node: ast.Name) -> list[Form]:
        name = node.id.lower() if node.id.isupper() and len(node.id) > 1 else node.id
        scope, bindings = self._reaching(node)
        found: list[Form] = []
        for binding in bindings:
            if binding.is_each:
                found.append((self._each(name, binding.value),))
                continue
            values = [binding.value] if binding.value else []
            if not binding.line and isinstance(scope, _Function) and not pieces.is_known(name):
                values = list(self._arguments(scope, node.id))
            forms = [form for value in values for form in self.forms(value)]
            found += [pieces.as_variable(name, form) for form in forms] or [(Slot(name),)]
        return found or [(Slot(name),)]

    def _arguments(self, function: _Function, name: str) -> Iterator[ast.expr]:
        names = [arg.arg for arg in function.args.args if arg.arg not in ("self", "cls")]
        for call in self._calls.get(function.name, ()):
            given = dict(zip(names, call.args, strict=False))
            given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
            if name in given:
                yield given[name]

    def _member(self, name: str) -> list[Form]:
        """`args.x`, `self.x` and `cfg["x"]` are all x."""
        values = (binding.value for binding in self._bindings.get((None, name), ()))
        built = [form for value in values if value for form in self.forms(value) if len(form) > 1]
        if built and not pieces.is_known(name):
            return built
        slot = self._flags.get(name, Slot(name.lower() if name.isupper() else name))
        return [slot.values[:1]] if pieces.names_a_folder(name) and slot.values else [(slot,)]

    def _each(self, name: str, items: ast.expr | None) -> Slot:
        """A loop's variable, which the list that it runs over may name better."""
        while isinstance(items, ast.Call) and _called(items) in _WORDS["same_items"]:
            is_method = _called(items) == "keys" and isinstance(items.func, ast.Attribute)
            items = items.func.value if is_method else next(iter(items.args), None)  # type: ignore[attr-defined]
        if isinstance(items, ast.Call) and _called(items) == "range" and items.args:
            ends = (_field(part) for part in ast.walk(items.args[min(1, len(items.args) - 1)]))
            counted = pieces.singular(next(filter(None, ends), ""))
            counted = "run" if counted in _WORDS["counted_runs"] else counted
            is_repeat = pieces.is_known(counted) and not label_kind(counted)
            is_repeat |= counts_repeats(counted)
            return Slot(pieces.best_name(name, counted) if is_repeat else name, is_number=True)
        if items is None:
            return Slot(name)
        name = pieces.best_name(name, pieces.singular(_field(items)))
        values = _constants(self._literal(items))
        flag = self._flags.get(_field(items), Slot())
        return Slot(name, values or flag.values, bool(values) or flag.is_listed)

    def _call(self, node: ast.Call) -> list[Form]:
        name, arguments = _called(node), node.args
        owner = node.func.value if isinstance(node.func, ast.Attribute) else None
        if owner and name == "format" and (text := self._text(owner)):
            return self._format(text, node)
        if owner and name == "join" and isinstance(owner, ast.Constant) and arguments:
            items = getattr(self._literal(arguments[0]), "elts", None)
            return chained(map(self.forms, items), str(owner.value)) if items else _UNKNOWN
        if name in ("join", "joinpath", "Path", "PurePath"):
            parts = [owner, *arguments] if owner and name == "joinpath" else arguments
            first = [self._as_folder(part) for part in parts[:1]]
            return chained([*first, *map(self.forms, parts[1:])], "/")
        if name in _WORDS["same_text"] and arguments:
            return self.forms(arguments[0])
        if owner and name in _WORDS["edited_text"]:
            return _formatted(self.forms(owner), "s")
        if owner and name == "get" and arguments and (key := self._text(arguments[0])):
            return self._member(key)
        return [form for value in self._returns.get(name, ()) for form in self.forms(value)]

    def _as_folder(self, node: ast.expr) -> list[Form]:
        return [("",) if form == _UNKNOWN[0] else form for form in self.forms(node)]

    def _format(self, text: str, call: ast.Call) -> list[Form]:
        given = {str(place): value for place, value in enumerate(call.args)}
        given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
        places = map(str, count())
        parts: list[list[Form]] = []
        try:
            for literal, key, spec, _ in Formatter().parse(text):
                parts.append([(literal,)])
                if key is not None:
                    parts.append(_formatted(self._filled(key or next(places), given), spec or ""))
        except ValueError:
            return _UNKNOWN
        return chained(parts)

    def _percent(self, text: str, values: ast.expr) -> list[Form]:
        items = values.elts if isinstance(values, ast.Tuple) else [values]
        given = {str(place): value for place, value in enumerate(items)}
        split = _PERCENT.split(text)
        parts: list[list[Form]] = [[(split[0],)]]
        for place, at in enumerate(range(1, len(split), 3)):
            key, kind, literal = split[at : at + 3]
            filled = self._filled(key or str(place), given)
            parts += [_formatted(filled, "" if kind == "s" else kind), [(literal,)]]
        return chained(parts)

    def _filled(self, key: str, given: dict[str, ast.expr]) -> list[Form]:
        forms = self.forms(given[key]) if key in given else _UNKNOWN
        name = key.rpartition(".")[2]
        return [pieces.as_variable(name, form) for form in forms] if name.isidentifier() else forms


def _after(node: ast.stmt | ast.expr) -> int:
    return (node.end_lineno or node.lineno) + 1


def _called(call: ast.Call) -> str:
    return _field(call.func)


def _field(node: ast.AST) -> str:
    """The last word of `x`, `args.x` or `cfg["x"]`. That of `model.name` is `model_name`."""
    match node:
        case ast.Name():
            return node.id
        case ast.Attribute(attr="name" | "id" | "type" | "value" | "__name__" | "__class__"):
            return _with_owner(node.attr, node.value)
        case ast.Attribute():
            return node.attr
        case ast.Subscript(slice=ast.Constant(value=str() as key)):
            return _with_owner(key, node.value) if key in ("name", "id", "type") else key
    return ""


def _with_owner(name: str, owner: ast.expr) -> str:
    outer = _field(owner)
    return outer if pieces.is_known(outer) else name


def _builds_text(node: ast.AST) -> bool:
    match node:
        case ast.JoinedStr():
            return True
        case ast.BinOp(op=ast.Add() | ast.Div() | ast.Mod()):
            return not isinstance(node.right, ast.Constant) or isinstance(node.right.value, str)
        case ast.Call():
            return _called(node) in ("format", "join", "joinpath", "Path", "PurePath")
    return False


def _formatted(forms: Sequence[Form], spec: str) -> list[Form]:
    """A value that is formatted or edited is no longer spelled as the script spells it."""
    if not spec:
        return list(forms)
    is_number = spec[-1] in "difge"
    return [
        tuple(
            replace(p, values=(), is_listed=False, is_number=p.is_number or is_number)
            if isinstance(p, Slot)
            else p
            for p in form
        )
        for form in forms
    ]


def _constants(node: ast.expr | None) -> tuple[str, ...]:
    """The items of a literal list, or the keys of a literal dict, if all are constants."""
    items = node.keys if isinstance(node, ast.Dict) else getattr(node, "elts", ())
    values = [str(item.value) for item in items if isinstance(item, ast.Constant)]
    return tuple(values) if len(values) == len(items) <= _MOST_VALUES else ()


def _unpacked(binding: _Binding, size: int) -> Sequence[ast.expr | None]:
    """What each name of `a, b = ...` or `for a, b in ...` gets its values from."""
    value = binding.value
    found: Sequence[ast.expr | None] = ()
    if isinstance(value, ast.Tuple) and not binding.is_each:
        found = value.elts
    elif isinstance(value, ast.Call) and binding.is_each:
        if _called(value) in ("product", "zip"):
            found = value.args
        elif _called(value) == "enumerate":
            found = [None, *value.args[:1]]
        elif _called(value) == "items" and isinstance(value.func, ast.Attribute):
            found = [value.func.value, None]
    return found if len(found) == size else [None] * size


def _written(call: ast.Call) -> Iterator[ast.expr]:
    """The arguments of a call, or its owner, that may be a path to which it writes."""
    name = _called(call)
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    modes = (str(value.value) for value in given if isinstance(value, ast.Constant))
    if name == "open" and not any(re.fullmatch(r"[wax][bt+]*", mode) for mode in modes):
        return
    if (
        name == "open"
        or name.startswith("to_")
        or not _WORDS["writes"].keys().isdisjoint(words(name))
    ):
        yield from given
        if isinstance(call.func, ast.Attribute) and name.startswith(("open", "write_", "mkdir")):
            yield call.func.value


def _flag(call: ast.Call) -> Iterator[tuple[str, Slot]]:
    """A command-line flag, with its default and its choices."""
    if dotted_name(call.func)[-1:] not in (["add_argument"], ["option"]):
        return
    texts = [str(arg.value) for arg in call.args if isinstance(arg, ast.Constant)]
    given = {keyword.arg: keyword.value for keyword in call.keywords}
    name = max(texts, key=len, default="").lstrip("-").replace("-", "_")
    default = given.get("default")
    is_plain = isinstance(default, ast.Constant) and default.value is not None
    defaults = (str(getattr(default, "value", "")),) if is_plain else _constants(default)
    choices = _constants(given.get("choices"))
    yield name, Slot(name, tuple(dict.fromkeys((*defaults, *choices))), bool(choices))
