"""YAML whose tags name Python objects, read as the plain data under the tags."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import yaml

_PYTHON = "tag:yaml.org,2002:python/"
_NUMPY_SCALAR = re.compile(r"object/apply:numpy\._?core\.multiarray\.scalar$")
_NUMPY_NUMBER = re.compile(r"b1|[iu][1248]|f[248]")


class PlainLoader(yaml.SafeLoader):
    """Imports nothing and calls nothing that a tag names."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        return {self._key(key): self.construct_object(value, True) for key, value in node.value}

    def _key(self, node: yaml.Node) -> object:
        key = self.construct_object(node, deep=True)
        return str(key) if isinstance(key, list | dict | set) else key


def _untagged(loader: PlainLoader, node: yaml.Node) -> object:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node)
    if isinstance(node, yaml.SequenceNode):
        items = loader.construct_sequence(node, deep=True)
        return _numpy_number(items) if _NUMPY_SCALAR.search(node.tag) else items
    if node.tag.startswith((f"{_PYTHON}name:", f"{_PYTHON}module:")):
        return node.tag.rpartition(":")[2]
    return node.value


def _numpy_number(items: list[Any]) -> object:
    """NumPy dumps a scalar as its type and its bytes."""
    match items:
        case [{"args": [str(kind), *_], "state": [_, "<" | ">" | "|" as order, *_]}, bytes(data)]:
            if _NUMPY_NUMBER.fullmatch(kind) and len(data) == int(kind[1]):
                number = np.frombuffer(data, order + kind)[0]
                return float(str(number)) if kind[0] == "f" else number.item()
    return items


def _typed_or_text(loader: PlainLoader, tag: str, node: yaml.Node) -> object:
    """A scalar under an unknown tag has the type that it would have without one."""
    if isinstance(node, yaml.ScalarNode) and node.style is None:
        plain = loader.resolve(yaml.ScalarNode, node.value, (True, False))  # type: ignore[no-untyped-call]
        if plain in loader.yaml_constructors and not tag.startswith(f"{_PYTHON}name:"):
            return loader.yaml_constructors[plain](loader, node)
    return _untagged(loader, node)


PlainLoader.add_multi_constructor("", _typed_or_text)
# A date is only ever shown, and one that no calendar has must not cost the file.
PlainLoader.add_constructor("tag:yaml.org,2002:timestamp", _untagged)


class CoreLoader(PlainLoader):
    """YAML 1.2, in which `no` and `1:30` are text, `010` is ten, and `1e-3` is a number."""


_CORE_FORMS = {
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(?:[0-9][0-9_]*|0o[0-7]+|0x[0-9a-fA-F]+)",
    "float": r"[-+]?(?:(?:\.[0-9]+|[0-9][0-9_]*(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
    r"|\.(?:inf|Inf|INF))|\.(?:nan|NaN|NAN)",
    "null": "~|null|Null|NULL|",
    "merge": "<<",
}


def _core_integer(_loader: PlainLoader, node: yaml.Node) -> int:
    digits = node.value.replace("_", "")
    return int(digits, 0 if "o" in digits or "x" in digits else 10)


CoreLoader.yaml_implicit_resolvers = {
    None: [
        (f"tag:yaml.org,2002:{kind}", re.compile(f"(?:{form})$"))
        for kind, form in _CORE_FORMS.items()
    ]
}
CoreLoader.add_constructor("tag:yaml.org,2002:int", _core_integer)


def children(node: object) -> list[Any]:
    """The nodes directly under one, with each alias counted in full."""
    if isinstance(node, yaml.MappingNode):
        return [part for pair in node.value for part in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []
