"""Runs that are meant to be compared, while their family is still being worked out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from hermes_nb.grouping.factors import varying_settings
from hermes_nb.grouping.marks import is_opaque
from hermes_nb.grouping.members import Member, are_disjoint
from hermes_nb.grouping.tokens import without_value
from hermes_nb.metrics.roles import is_incidental


@dataclass(eq=False)
class Family:
    members: list[Member]
    home: tuple[str, ...]  # the folder, or the table's path
    is_table: bool = False
    name: str = ""
    basis: str = ""  # why these runs are one family
    is_split: bool = False  # it shares its folder or table with other families
    is_gathered: bool = False  # from folders of one arm each
    hint: str = ""  # the name that its tables share

    def add(self, members: list[Member]) -> None:
        self.members += members
        for cached in ("leaves", "scores", "is_one_arm"):
            vars(self).pop(cached, None)

    @cached_property
    def leaves(self) -> frozenset[tuple[str, ...]]:
        """Its runs' names, without the name of their folder, which files often repeat."""
        folder = self.home[-1] if self.home and not self.is_table else ""
        return frozenset(
            tuple(without_value(text, folder) or text for text in member.slots.values())
            for member in self.members
        )

    @cached_property
    def scores(self) -> frozenset[str]:
        return frozenset().union(*(member.scores for member in self.members[:50]))

    @cached_property
    def is_one_arm(self) -> bool:
        """One name, files of different scores or tasks, or only times and counters."""
        if len(self.leaves) == 1:
            return True
        if not self.is_table and are_disjoint(member.scores for member in self.members):
            return True
        if all(metric.condition for member in self.members for metric in member.run.metrics):
            return self.is_gathered or are_disjoint(member.findings for member in self.members)
        if not all(is_opaque(text) for leaf in self.leaves for text in leaf):
            return False
        return all(map(is_incidental, varying_settings(self.members)))
