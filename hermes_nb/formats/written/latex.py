"""The tabulars of a LaTeX text. Only they, their captions and the headings are parsed."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

from hermes_nb.formats.written.cells import Cell, WrittenTable, parse_figure, squeezed
from hermes_nb.limits import WRITTEN_CELLS

COMMENT = re.compile(r"(?<!\\)((?:\\\\)*)%(.*)")
VERBATIM = re.compile(
    r"\\begin\{(verbatim|lstlisting|minted|comment)\}(?:(?!\\begin\{\1\}).)*?\\end\{\1\}", re.DOTALL
)
_TABULARS = {
    "tabular": "[{",
    "tabular*": "{[{",
    "tabularx": "{[{",
    "tabulary": "{[{",
    "longtable": "[{",
    "NiceTabular": "[{",
    "tblr": "[{",
}
_NAMES = "|".join(map(re.escape, _TABULARS))
_LANDMARK = re.compile(
    rf"\\(?P<edge>begin|end)\{{(?:{_NAMES})\}}|\\(?P<subs>(?:sub)*)section\*?(?=[\[{{])"
)
_FLOAT_EDGE = re.compile(r"\\(?:begin|end)\{(?:sub|wrap|sideways)?table\*?\}")
_DEFINITION = re.compile(r"\\(?:(?:re)?newcommand\*?\s*\{?|def\s*)\\([A-Za-z]+)\}?\s*(?=\{)")
_RULES = ("midrule", "hline", "endhead", "endfirsthead")
_BOLD = ("textbf", "mathbf", "bm", "boldsymbol", "bf", "bfseries", "boldmath", "best")
# Their arguments, of which the last is text.
_WRAPPERS = {
    "multicolumn": "{{{",
    "multirow": "[{[{[{",
    "textcolor": "[{{",
    "colorbox": "{{",
    "rotatebox": "[{{",
    "makecell": "[{",
    "shortstack": "[{",
    "parbox": "[{{",
    "scalebox": "{{",
    "raisebox": "{{",
    "href": "{{",
    "num": "[{",
}
# Their arguments, of which none is.
_SILENT = {
    **dict.fromkeys(("cite", "citep", "citet", "footnote"), "*[[{"),
    **dict.fromkeys(("label", "ref", "tnote", "cline", "phantom", "hphantom", "sout"), "{"),
    **dict.fromkeys(("color", "cellcolor", "rowcolor", "caption", "includegraphics"), "[{"),
    **dict.fromkeys(("toprule", "midrule", "bottomrule", "addlinespace", "footnotemark"), "["),
    **dict.fromkeys(("hspace", "vspace", "noalign"), "*{"),
    "rule": "[{{",
    "specialrule": "{{{",
}
_STYLES = re.compile(
    r"(?:tiny|small|scriptsize|footnotesize|normalsize|[lL]arge|scriptstyle|centering|it|em|rm|sc"
    r"|tt|sf|itshape|hline|hdashline|xspace|left|right|end\w*(?:head|foot)|qquad|quad)"
)
_TRIMMED_RULE = re.compile(r"\\cmidrule\s*(?:\[[^\]]{0,40}\])?\s*(?:\([^)]{0,40}\))?")
_LONGEST_CAPTION = 3000
_LONGEST_MACRO = 300
_DEEPEST_MACRO = 5


@cache
def _context() -> Any:
    from pylatexenc.latexwalker import get_default_latex_context_db
    from pylatexenc.macrospec import EnvironmentSpec, MacroSpec

    context = get_default_latex_context_db()
    context.add_context_category(
        "tables",
        macros=[MacroSpec(name, arguments) for name, arguments in (_WRAPPERS | _SILENT).items()],
        environments=[EnvironmentSpec(name, arguments) for name, arguments in _TABULARS.items()],
        prepend=True,
    )
    return context


@cache
def _converter() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text()


def _nodes(text: str, most: int | None = None) -> list[Any]:
    from pylatexenc.latexwalker import LatexWalker

    walker = LatexWalker(text, latex_context=_context(), tolerant_parsing=True)
    return list(walker.get_latex_nodes(read_max_nodes=most)[0])


def _kind(node: Any) -> str:
    return type(node).__name__.removeprefix("Latex").removesuffix("Node")


def _arguments(node: Any) -> list[Any]:
    return [each for each in getattr(node.nodeargd, "argnlist", None) or () if each is not None]


class _Source:
    """A LaTeX text. Each part that many cells or tables refer to is found and parsed once."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.macros = {found[1]: found.end() for found in _DEFINITION.finditer(text)}
        self.float_edges = [edge.start() for edge in _FLOAT_EDGE.finditer(text)]
        self._line_ends = [end.start() for end in re.finditer("\n", text)]
        self._arguments: dict[tuple[int, int], Cell] = {}

    def line_at(self, place: int) -> int:
        return bisect_left(self._line_ends, place) + 1

    def argument(self, start: int, depth: int = 0) -> Cell:
        """The group that opens there, after any optional argument. `depth` counts macros."""
        if (start, depth) not in self._arguments:
            ahead = self.text[start : start + _LONGEST_CAPTION]
            nodes = _nodes(re.sub(r"^\s*(?:\[[^\]]*\])?\s*", "", ahead), 1)
            self._arguments[start, depth] = _Text(self, depth).cell(nodes)
        return self._arguments[start, depth]


class _Text:
    """Nodes as plain text, with those of the source's own commands that take no argument."""

    def __init__(self, source: _Source, depth: int = 0) -> None:
        self.source, self.depth = source, depth
        self.is_bold, self.columns, self.rows = False, 1, 1

    def cell(self, nodes: Sequence[Any]) -> Cell:
        text = re.sub(r"_\s*(?=[±(])|(?<=\d)\^(?=[*†‡↑↓])", "", self.of(nodes))
        return Cell(squeezed(text), self.is_bold, 0, self.columns, self.rows)

    def of(self, nodes: Sequence[Any]) -> str:
        return "".join(map(self._of, nodes))

    def _of(self, node: Any) -> str:
        kind = _kind(node)
        if kind == "Chars":
            return str(node.chars)
        if kind in ("Group", "Math", "Environment"):
            return self.of(node.nodelist)
        if kind == "Macro":
            return self._macro(node, node.macroname, _arguments(node))
        return str(_converter().nodelist_to_text([node])) if kind == "Specials" else ""

    def _macro(self, node: Any, name: str, arguments: list[Any]) -> str:
        self.is_bold |= name in _BOLD
        if name in _SILENT or _STYLES.fullmatch(name):
            return ""
        if name in self.source.macros and self.depth < _DEEPEST_MACRO:
            inner = self.source.argument(self.source.macros[name], self.depth + 1)
            self.is_bold |= inner.is_bold
            return inner.text[:_LONGEST_MACRO] + " " * bool(node.macro_post_space)
        if name in ("multicolumn", "multirow") and arguments:
            count = next(filter(str.isdecimal, (self.of([a]).strip() for a in arguments)), "1")
            setattr(self, "columns" if name == "multicolumn" else "rows", int(count[:4]))
        if name in _WRAPPERS or (name.isalpha() and len(name) > 1 and arguments):
            return "^" * (name == "textsuperscript") + self.of(arguments[-1:])
        return str(_converter().nodelist_to_text([node])) or _unknown(node, name)


def _unknown(node: Any, name: str) -> str:
    """A command of another file, such as `\\ours`, is known by its name, unless it wraps text."""
    after = node.parsing_state.s[node.pos + node.len : node.pos + node.len + 2]
    is_wrapper = after.startswith("{") and after != "{}"
    if name == "textsuperscript":
        return "^"
    return "" if is_wrapper or name in _BOLD or not name.isalpha() else name


def latex_cell(source: str) -> Cell:
    return _Text(_Source("")).cell(_nodes(source))


def latex_tables(text: str) -> list[WrittenTable]:
    text = COMMENT.sub(r"\1", blanked(VERBATIM, text))
    # Its round brackets are no argument to a parser. `\cline` has the same last one.
    text = _TRIMMED_RULE.sub(lambda rule: "\n" * rule[0].count("\n") + r"\cline", text)
    source, tables, depth, start = _Source(text), [], 0, 0
    sections: dict[int, int] = {}  # where the title of each open one starts, by level
    for mark in _LANDMARK.finditer(text):
        if mark["edge"] == "begin":
            start, depth = start if depth else mark.start(), depth + 1
        elif mark["edge"] and depth:
            depth -= 1
            if not depth:
                rows, header_rows = _rows(source, start, mark.end())
                headings = tuple(filter(None, (source.argument(s).text for s in sections.values())))
                caption = _caption(source, start, mark.end())
                tables.append(WrittenTable(rows, header_rows, headings, caption))
        elif not mark["edge"]:
            level = len(mark["subs"])
            sections = {at: s for at, s in sections.items() if at < level} | {level: mark.end()}
    return tables


def blanked(pattern: re.Pattern[str], text: str) -> str:
    """The text without what fits the pattern, and with its lines where they were."""
    return pattern.sub(lambda found: "\n" * found[0].count("\n"), text)


def _caption(source: _Source, start: int, end: int) -> str:
    """The caption between the nearest edges of a float."""
    edges = source.float_edges
    before, after = bisect_left(edges, start), bisect_left(edges, end)
    if before and source.text.startswith(r"\begin", edges[before - 1]):
        start, end = edges[before - 1], edges[after] if after < len(edges) else end
    found = re.compile(r"\\caption\*?(?=\s*[\[{])").search(source.text, start, end)
    return source.argument(found.end()).text if found else ""


def _rows(source: _Source, start: int, end: int) -> tuple[list[list[Cell]], int]:
    """A tabular's rows, and how many are its header."""
    tabular = source.text[start:end]
    WRITTEN_CELLS.check(tabular.count("&"))
    rows: list[list[Cell]] = []
    rules = []
    for row in _split(getattr(_nodes(tabular, 1)[0], "nodelist", ()), "\\"):
        if any(getattr(node, "macroname", "") in _RULES for node in row):
            rules.append(len(rows))
        cells = []
        for nodes in _split(row, "&"):
            last = max((n.pos + len(n.latex_verbatim().rstrip()) for n in nodes), default=0)
            cells.append(_Text(source).cell(nodes)._replace(line=source.line_at(start + last)))
        if any(cell.text for cell in cells):
            rows.append(cells)
    _fill_below(rows)
    words = next(
        (n for n, row in enumerate(rows) if n and any(parse_figure(c.text) for c in row[1:])), 1
    )
    ruled = next((at for at in rules if at), 0)
    return rows, ruled if 0 < ruled <= 3 and (ruled <= words or _has_spans(rows)) else 1


def _has_spans(rows: list[list[Cell]]) -> bool:
    return any(cell.columns > 1 for cell in rows[0])


def _fill_below(rows: list[list[Cell]]) -> None:
    """Repeat each `\\multirow` in the empty cells that it covers."""
    lefts = (accumulate((cell.columns for cell in row[:-1]), initial=0) for row in rows)
    starts = [{left: at for at, left in enumerate(row)} for row in lefts]
    for top, row in enumerate(rows):
        for left, at in starts[top].items():
            span, row[at] = row[at].rows, row[at]._replace(rows=1)
            for lower in range(top + 1, min(top + span, len(rows))):
                below, place = rows[lower], starts[lower].get(left)
                if place is not None and below[place].rows > 1:
                    break
                if place is not None and not below[place].text:
                    below[place] = row[at]._replace(columns=below[place].columns)


def _split(nodes: Sequence[Any], mark: str) -> Iterator[list[Any]]:
    part: list[Any] = []
    for node in nodes:
        name = getattr(node, "macroname", "").replace("tabularnewline", "\\")
        if (name if mark == "\\" else getattr(node, "specials_chars", "")) == mark:
            yield part
            part = []
        else:
            part.append(node)
    yield part
