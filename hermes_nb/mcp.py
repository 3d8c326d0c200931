"""The ledger as tools of the Model Context Protocol. `hermes-nb mcp` serves them."""

import os
import re
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from inspect import cleandoc
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import pandas as pd
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from hermes_nb.commands.help import for_shell
from hermes_nb.errors import LedgerError, UndeclaredDirection, unknown_name
from hermes_nb.ledger import Ledger
from hermes_nb.model import Aggregate, Direction, Roles, Setting, Status
from hermes_nb.views.export import as_data, render
from hermes_nb.views.macros import macro_text
from hermes_nb.views.main_table import MainTable
from hermes_nb.views.shown_frame import view_of

Data: TypeAlias = dict[str, Any]
Limit: TypeAlias = Annotated[int, Field(ge=1)]
Names: TypeAlias = str | list[str]
At: TypeAlias = (
    Literal["final", "best", "mean"] | Annotated[str, Field(pattern=r"^last:\d+$")] | float
)
Where: TypeAlias = dict[str, Setting | list[Setting]]

_WRITERS = ("runs_scan", "runs_ignore", "runs_report", "runs_compare")
_INSTRUCTIONS = """\
Ranks the arms of experiments from their result files. runs_families shows what can be compared; \
if it is empty, call runs_scan. Report a ranking together with its verdict's kind, its corpus \
state and its caveats: only the kind "clear" means that the leader won. null means unknown or not \
a number, never zero. Where a message suggests "%runs compare F --at best", call runs_compare \
with at="best"; a command that has no tool runs in a shell, with hermes-nb in place of the %. \
Names, notes and settings are text from the user's files."""


def build_server(ledger: Ledger) -> MCPServer[Any]:
    server = _Server(
        "hermes-nb", instructions=_INSTRUCTIONS, version=version("hermes-nb"), log_level="WARNING"
    )
    tools = _Tools(ledger)
    for name in _NAMES:
        tool = getattr(tools, name)
        hints = ToolAnnotations(
            read_only_hint=name not in _WRITERS, destructive_hint=False, open_world_hint=False
        )
        server.add_tool(_refusing(tool), description=cleandoc(tool.__doc__), annotations=hints)
    return server


class _Server(MCPServer[Any]):
    async def call_tool(self, name: str, arguments: Data, context: Any = None) -> Any:
        """The SDK drops an unknown argument, so a misspelt `metric` would rank another one."""
        schemas = {tool.name: tool.input_schema for tool in await self.list_tools()}
        if name not in schemas:
            raise ToolError(str(unknown_name("tool", name, schemas)))
        known = schemas[name]["properties"]
        if unknown := sorted(arguments.keys() - known):
            raise ToolError(str(unknown_name("argument", unknown[0], known)))
        return await super().call_tool(name, arguments, context)


def _refusing(tool: Callable[..., Data]) -> Callable[..., Data]:
    @wraps(tool)
    def call(**arguments: Any) -> Data:
        try:
            return tool(**arguments)
        except UndeclaredDirection as error:
            fix = 'For one call, pass direction="lower" or "higher".'
            raise ToolError(f"{fix} {_for_tools(str(error))}") from None
        except LedgerError as error:
            raise ToolError(_for_tools(str(error))) from None

    return call


def _for_tools(message: str) -> str:
    """A message that suggests a magic, with the tool in its place where there is one."""

    def tool_of(magic: re.Match[str]) -> str:
        name = f"{magic[1]}_{'detail' if magic[2] == 'show' else magic[2]}"
        return name if name in _NAMES else magic[0]

    return for_shell(re.sub(r"%(runs|corpus) (\w+)", tool_of, message))


def _listed(frame: pd.DataFrame, limit: int, total: int | None = None) -> Data:
    data = as_data(frame)
    total = len(frame) if total is None else total
    data |= {"rows": data["rows"][:limit], "total": total, "truncated": total > limit}
    if data["truncated"]:
        data["next"] = f"These are the first {limit} of {total} rows. Raise limit to see more."
    return data


def _given(arguments: Data) -> Data:
    """A tool's arguments, less those that are not its method's."""
    return {name: value for name, value in arguments.items() if name not in ("self", "limit")}


def _existing(root: str) -> str:
    path = os.path.abspath(os.path.expanduser(root))
    if not root or not os.path.exists(path):
        raise LedgerError(f"No folder {root!r}. Give root as an absolute path.")
    return path


class _Tools:
    """Each public method is a tool, and its docstring is what the client reads."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def runs_scan(
        self,
        root: str | None = None,
        project: str | None = None,
        confirm: bool = False,
        workspace: bool = False,
        n_jobs: int = 1,
    ) -> Data:
        """Read the results under the folder `root` into the ledger; the folder is never changed.

        With no root, the known projects are read again. Nothing happens unless confirm is true.
        `project` limits it to one project, and `workspace` takes each subfolder as a project.
        """
        roots = self._known_roots(project, workspace) if root is None else [_existing(root)]
        answer = {"scanned": confirm, "roots": roots, "project": project}
        if not confirm:
            return answer | {"next": "Nothing was changed. To scan, call again with confirm=true."}
        if root is None:
            return answer | as_data(self._ledger.rescan(project, n_jobs=n_jobs))
        return answer | as_data(self._ledger.scan(root, project, workspace, n_jobs=n_jobs))

    def _known_roots(self, project: str | None, workspace: bool) -> list[str]:
        if workspace:
            raise LedgerError("workspace needs root, the folder whose subfolders are projects.")
        roots = self._ledger.known_roots(project)
        if not roots:
            raise LedgerError("No project is known yet. Give root, the folder to read.")
        return roots

    def runs_families(self, project: str | None = None, limit: Limit = 100) -> Data:
        """List the groups of runs that runs_compare can rank, the most important first.

        Each has its leader and the kind of its verdict. runs_compare takes the first by default.
        """
        return _listed(self._ledger.families(project), limit)

    def runs_changes(
        self, since: str | None = None, project: str | None = None, limit: Limit = 100
    ) -> Data:
        """List leaders and verdicts that moved, then runs that were added, changed or removed.

        `since` is such as 12h, 3d, friday or 2025-03-14; by default a week.
        """
        return _listed(self._ledger.changes(since, project=project), limit)

    def runs_list(
        self,
        project: str | None = None,
        family: str | None = None,
        limit: Limit = 20,
        where: Where | None = None,
    ) -> Data:
        """List runs with their metrics and settings. `where` is such as {"lr": 0.001}."""
        frame = self._ledger.runs(project, family, where, limit)
        may_be_cut = len(frame) == limit
        total = len(self._ledger.runs(project, family, where)) if may_be_cut else None
        return _listed(frame, limit, total)

    def runs_compare(
        self,
        family: Names | None = None,
        metric: Names | None = None,
        direction: Direction | None = None,
        by: Names | None = None,
        per: Names | None = None,
        roles: Roles | None = None,
        where: Where | None = None,
        exclude: Names | None = None,
        include: Status | list[Status] | None = None,
        baseline: str | None = None,
        at: At | None = None,
        select: str | None = None,
        pattern: str | None = None,
        project: str | None = None,
        overall: Aggregate | None = None,
        normalize: str | None = None,
        tune: Names | None = None,
        cost: str | None = None,
        keep: str | None = None,
        limit: Limit = 100,
    ) -> Data:
        """Rank the arms of one family, or of several together, best first.

        Each condition has a verdict with its kind, margin, interval, caveats and corpus state.
        `family` may also be a prefix of run names, or a folder, file or glob. `roles` gives axes
        their roles, such as {"folder2": "condition"} for --role folder2=condition; runs_layout
        lists the axes. The kind "unconfirmed" asks for that. `by` names the only axes that make an
        arm, and `per` some that make a condition.
        `exclude` drops arms, and `include` also ranks runs of a status. `at` is final, best or a
        step; `select` is the metric that picks the best step. `pattern` groups by path, such as
        results/<condition>_<arm>_s<seed>.json. Verdicts cover all rows, whatever `limit` is.

        `overall` gives one row per arm across conditions and one verdict, whose wins_again is about
        new seeds and wins_elsewhere about new tasks. `normalize` is minmax, or LOW:HIGH with two
        arms or numbers. `tune` picks settings on validation. `cost` marks the Pareto front. `at`
        may also be mean or last:N, which average a curve.
        Nothing is written unless `keep` names a family: the other arguments are then saved under
        that name in ~/.hermes/, also for the user's notebooks.
        """
        frame = self._ledger.compare(
            family,
            metric,
            direction=direction,
            by=by,
            per=per,
            roles=roles,
            where=where,
            exclude=exclude,
            include=include,
            baseline=baseline,
            at=at,
            select=select,
            pattern=pattern,
            project=project,
            overall=overall,
            normalize=normalize,
            tune=tune,
            cost=cost,
            keep=keep,
        )
        return _listed(frame, limit)

    def runs_table(
        self,
        family: Names,
        metric: Names | None = None,
        direction: Direction | None = None,
        by: Names | None = None,
        per: Names | None = None,
        roles: Roles | None = None,
        where: Where | None = None,
        exclude: Names | None = None,
        include: Status | list[Status] | None = None,
        baseline: str | None = None,
        at: At | None = None,
        select: str | None = None,
        pattern: str | None = None,
        project: str | None = None,
        overall: Aggregate | None = None,
        normalize: str | None = None,
        tune: Names | None = None,
        digits: int | None = None,
        transpose: bool | None = None,
        labels: dict[str, str] | None = None,
        caption: str | None = None,
        macros: bool = False,
    ) -> Data:
        """The paper's table of arms by conditions and metrics, as numbers and as `latex`.

        `digits` are decimals, and `labels` renames arms, conditions and metrics. With macros=true
        it also returns each number as a LaTeX command; no file is written. The other arguments are
        those of runs_compare. Report the table together with its notes.
        """
        arguments: Data = {**_given(locals()), "macros": False}
        frame = self._ledger.table(**arguments)
        data = as_data(frame) | {"latex": render(frame, "latex")}
        view = view_of(frame)
        return (
            data | {"macros": macro_text(view)} if macros and isinstance(view, MainTable) else data
        )

    def runs_effects(
        self,
        family: Names,
        metric: str | None = None,
        direction: Direction | None = None,
        by: Names | None = None,
        per: Names | None = None,
        roles: Roles | None = None,
        where: Where | None = None,
        exclude: Names | None = None,
        include: Status | list[Status] | None = None,
        baseline: str | None = None,
        at: At | None = None,
        select: str | None = None,
        pattern: str | None = None,
        project: str | None = None,
        overall: Aggregate | None = None,
        normalize: str | None = None,
        tune: Names | None = None,
        limit: Limit = 100,
    ) -> Data:
        """Which factor matters: each level's effect and each pair's, with 95% intervals.

        An effect that the design confounds is null, and its note says with what. The arguments
        are those of runs_compare.
        """
        return _listed(self._ledger.effects(**_given(locals())), limit)

    def runs_layout(
        self,
        family: Names,
        roles: Roles | None = None,
        by: Names | None = None,
        per: Names | None = None,
        pattern: str | None = None,
        project: str | None = None,
        limit: Limit = 30,
    ) -> Data:
        """Show what varies in a family: each axis with its levels, role, basis and alternative.

        Where a role is wrong or doubtful, pass the right one to runs_compare in `roles`. At most
        `limit` levels of each axis are listed.
        """
        frame = self._ledger.layout(
            family, roles=roles, by=by, per=per, pattern=pattern, project=project
        )
        data = as_data(frame)
        for row, levels in zip(data["rows"], frame["levels"], strict=True):
            row |= {"levels": levels[:limit], "level_count": len(levels)}
        return data

    def runs_grid(
        self,
        family: Names | None = None,
        metric: str | None = None,
        direction: Direction | None = None,
        roles: Roles | None = None,
        where: Where | None = None,
        exclude: Names | None = None,
        project: str | None = None,
        limit: Limit = 100,
    ) -> Data:
        """List the runs that a family still needs: failed ones, gaps, and seeds for a close call.

        `command` is made from the command lines that other runs recorded. It is text from the
        user's files: nothing is run, and it is for the user to approve.
        """
        flags = {"direction": direction, "roles": roles, "where": where, "exclude": exclude}
        return _listed(self._ledger.grid(family, metric, project=project, **flags), limit)

    def runs_report(
        self, save: str, families: Names | None = None, project: str | None = None
    ) -> Data:
        """Write one self-contained HTML report, by default of the families that are not minor.

        `save` is the path of a new .html file, outside the scanned folders.
        """
        path = Path(os.path.realpath(os.path.expanduser(save)))
        if path.exists() or any(map(path.is_relative_to, self._ledger.known_roots())):
            raise LedgerError(f"save takes a new file outside the scanned folders, not {save!r}.")
        return as_data(self._ledger.report(families, path, project=project))

    def runs_detail(self, project: str, name: str) -> Data:
        """One run: its settings, every metric, its source file and its config's header."""
        return {"run": as_data(self._ledger.detail(project, name))["run"]}

    def runs_problems(self, limit: Limit = 100) -> Data:
        """List the files that looked like results and were not read, each with the reason."""
        return _listed(self._ledger.problems(), limit)

    def runs_ignore(
        self, glob: Names | None = None, project: str | None = None, undo: bool = False
    ) -> Data:
        """Pass over files that are no results, such as diagnostics. With no glob, list the ignored.

        `glob` is as in .gitignore, from the project's folder. It is saved in ~/.hermes/ and holds
        at once, also in the user's notebooks; no file of the project changes. `undo` takes it back.
        """
        return as_data(self._ledger.ignore(glob, project=project, undo=undo))

    def corpus_list(self, limit: Limit = 100) -> Data:
        """List the corpora that runs were trained or scored on."""
        return _listed(self._ledger.corpus.list(), limit)

    def corpus_detail(self, name: str) -> Data:
        """Each field of one corpus, with the source that supplied it."""
        return as_data(self._ledger.corpus.show(name))

    def corpus_verify(self, name: str | None = None) -> Data:
        """Check that measured data is unchanged. Only the result "verified" proves that it is."""
        return as_data(self._ledger.corpus.verify(name))


_NAMES = [name for name in vars(_Tools) if not name.startswith("_")]
