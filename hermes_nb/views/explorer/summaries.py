"""The explorer's offer of an overall score and of tuning, each where it can be followed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, get_args

from hermes_nb.compare.report import Comparison
from hermes_nb.compare.tuning import tunable
from hermes_nb.model import Aggregate
from hermes_nb.views.explorer.controls import Choice

_AND = " + "


class Summaries:
    """Two menus, which take the conditions and the trials out of the table."""

    def __init__(self) -> None:
        self.overall, self.tune = Choice("overall", "none"), Choice("tune", "none")
        self._settings: dict[str, tuple[str, ...]] = {}  # by their entry in the menu
        self._standing: set[str] = set()  # a family's own flags, which only "none" takes away

    def clear(self) -> None:
        self._settings.clear()
        self._standing.clear()
        self.overall.offer([])
        self.tune.offer([])

    def keywords(self) -> dict[str, Any]:
        chosen = {"overall": self.overall.value, "tune": self._settings.get(self.tune.value)}
        return {
            name: value or "none"
            for name, value in chosen.items()
            if value or name in self._standing
        }

    def offer_overall(self, conditions: int) -> None:
        self.overall.offer(get_args(Aggregate) if conditions > 1 or self.overall.value else ())

    def follow(self, comparison: Comparison, asked: Iterable[str]) -> None:
        """Show what was ranked. `asked` are the keywords that the comparison was given."""
        request = comparison.request
        self._standing |= {name for name in ("overall", "tune") if getattr(request, name)} - {
            *asked
        }
        if request.overall or len(comparison.verdicts) > 1:
            self.offer_overall(2)
        self.overall.value = request.overall
        keys = tunable(comparison)
        for each in (*((key,) for key in keys), keys, request.tune):
            if each and not any({*each} == {*known} for known in self._settings.values()):
                self._settings[_AND.join(each)] = each
        self.tune.offer(self._settings)
        tuned = (name for name, each in self._settings.items() if {*each} == {*request.tune})
        self.tune.value = next(tuned, None)
