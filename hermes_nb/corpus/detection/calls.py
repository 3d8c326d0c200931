"""A call's arguments, and the clues that are made of them."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace

from hermes_nb.corpus.detection.modules import Function
from hermes_nb.corpus.detection.values import Known, Scope, evaluate
from hermes_nb.corpus.names import is_nothing, without_secrets

UNKNOWN = Known(None, is_sure=False)


@dataclass(frozen=True)
class Clue:
    """One value in one call. A value of None is an argument that could not be resolved."""

    field: str
    value: str | None
    is_stated: bool
    evidence: str
    role: str | None = None
    flag: str | None = None  # the flag whose default it is
    call: int = 0  # tells the clues of one loader call from another's; 0 outside a loader
    doubt: str = ""  # why it is only a hint

    def doubted(self, why: str) -> Clue:
        """As a hint, if there is a reason."""
        return replace(self, is_stated=False, doubt=self.doubt or why) if why else self


class Call:
    """A call's arguments, as far as they are known."""

    def __init__(self, node: ast.Call, scope: Scope) -> None:
        self.node, self.scope = node, scope

    def argument(self, place: int | None, *names: str) -> Known | None:
        """None when it is not given."""
        for keyword in self.node.keywords:
            if keyword.arg in names:
                return self._value(keyword.value)
        if place is not None:
            if any(isinstance(given, ast.Starred) for given in self.node.args[: place + 1]):
                return UNKNOWN
            if place < len(self.node.args):
                return self._value(self.node.args[place])
        return None

    def _value(self, node: ast.expr) -> Known | None:
        known = evaluate(node, self.scope) or UNKNOWN
        return None if known.value is None and known.is_sure else known

    def clue(self, field: str, known: Known, role: str | None = None) -> Clue:
        fits = type(known.value) is int or (field != "seq_len" and isinstance(known.value, str))
        text = without_secrets(str(known.value))
        value = text if fits and not is_nothing(text) else None
        doubt = "" if known.is_sure else "a default" if known.flag else "it may be changed"
        where = self.scope.module.where(self.node.lineno)
        return Clue(field, value, known.is_sure and fits, where, role, known.flag, doubt=doubt)


def bound_arguments(function: Function, owner: Scope, call: Call | None) -> dict[str, Known | None]:
    """Each parameter's value in this call. A default is never sure."""
    spec = function.args
    places = [*spec.posonlyargs, *spec.args]
    given = dict(zip(reversed(places), reversed(spec.defaults), strict=False))
    given |= {
        arg: value for arg, value in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if value
    }
    first = 1 if function.name == "__init__" else 0
    arguments: dict[str, Known | None] = {a.arg: None for a in (spec.vararg, spec.kwarg) if a}
    for arg in (*places, *spec.kwonlyargs):
        place = places.index(arg) - first if arg in places[first:] else None
        known = call.argument(place, arg.arg) if call else None
        if known is None and arg in given and (default := evaluate(given[arg], owner)):
            known = Known(default.value, False, arg.arg)
        if known and function.decorator_list:  # it may pass on other arguments
            known = known._replace(is_sure=False)
        arguments[arg.arg] = known if known and known.value is not None else None
    return arguments
