"""The tabulars of a LaTeX text. Only they, their captions and the headings are parsed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from hermes_nb.formats.written.cells import Cell, WrittenTable, parse_figure, squeezed
from hermes_nb.formats.written.html import Outline

COMMENT = re.compile(r"(?<!\\)((?:\\\\)*)%(.*)")
VERBATIM = re.compile(r"\\begin\{(verbatim|lstlisting|minted|comment)\}.*?\\end\{\1\}", re.DOTALL)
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
_TRIMMED_RULE = re.compile(r"\\cmidrule\s*(?:\[[^\]]*\])?\s*(?:\([^)]*\))?")
_LONGEST_CAPTION = 3000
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


class _Text:
    """Nodes as plain text. `macros` holds the text's own commands that take no argument."""

    def __init__(self, macros: Mapping[str, str], depth: int = 0) -> None:
        self.macros, self.depth = macros, depth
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
        if name in self.macros and self.depth < _DEEPEST_MACRO:
            inner = _Text(self.macros, self.depth + 1).cell(_nodes(self.macros[name], 1))
            self.is_bold |= inner.is_bold
            return inner.text[:_LONGEST_CAPTION] + " " * bool(node.macro_post_space)
        if name in ("multicolumn", "multirow") and arguments:
            count = next(filter(str.isdecimal, (self.of([a]).strip() for a in arguments)), "1")
            setattr(self, "columns" if name == "multicolumn" else "rows", int(count[:4]))
        if name in _WRAPPERS or (name.isalpha() and len(name) > 1 and arguments):
            return "^" * (name == "textsuperscript") + self.of(arguments[-1:])
        return str(_converter().nodelist_to_text([node])) or _unknown(node, name)


def _unknown(node: Any, name: str) -> str:
    """A command of another file, such as `\\ours`, is known by its name, unless it wraps text."""
    is_wrapper = node.parsing_state.s[node.pos + node.len :][:2] not in ("{}", "") and (
        node.parsing_state.s[node.pos + node.len] == "{"
    )
    if name == "textsuperscript":
        return "^"
    return "" if is_wrapper or name in _BOLD or not name.isalpha() else name


def latex_cell(source: str) -> Cell:
    return _Text({}).cell(_nodes(source))


def latex_tables(text: str) -> list[WrittenTable]:
    text = COMMENT.sub(r"\1", blanked(VERBATIM, text))
    # Its round brackets are no argument to a parser. `\cline` has the same last one.
    text = _TRIMMED_RULE.sub(lambda rule: "\n" * rule[0].count("\n") + r"\cline", text)
    macros = {found[1]: _ahead(text, found.end()) for found in _DEFINITION.finditer(text)}
    outline, tables, depth, start = Outline(), [], 0, 0
    for mark in _LANDMARK.finditer(text):
        if mark["edge"] == "begin":
            start, depth = start if depth else mark.start(), depth + 1
        elif mark["edge"] and depth:
            depth -= 1
            if not depth:
                rows, header_rows = _rows(text, start, mark.end(), macros)
                caption = _caption(text, start, mark.end(), macros)
                tables.append(WrittenTable(rows, header_rows, outline.headings, caption))
        elif not mark["edge"]:
            outline.enter(len(mark["subs"]), _argument(text, mark.end(), macros))
    return tables


def blanked(pattern: re.Pattern[str], text: str) -> str:
    """The text without what fits the pattern, and with its lines where they were."""
    return pattern.sub(lambda found: "\n" * found[0].count("\n"), text)


def _ahead(text: str, start: int) -> str:
    return text[start : start + _LONGEST_CAPTION]


def _argument(text: str, start: int, macros: Mapping[str, str]) -> str:
    source = re.sub(r"^\s*(?:\[[^\]]*\])?\s*", "", _ahead(text, start))
    return _Text(macros).cell(_nodes(source, 1)).text


def _caption(text: str, start: int, end: int, macros: Mapping[str, str]) -> str:
    """The caption between the nearest edges of a float."""
    edges = [edge.start() for edge in _FLOAT_EDGE.finditer(text)]
    before = max((edge for edge in edges if edge < start), default=start)
    is_floating = text.startswith(r"\begin", before) and before < start
    after = min((edge for edge in edges if edge >= end), default=end)
    found = re.compile(r"\\caption\*?(?=\s*[\[{])").search(
        text, *((before, after) if is_floating else (start, end))
    )
    return _argument(text, found.end(), macros) if found else ""


def _rows(
    text: str, start: int, end: int, macros: Mapping[str, str]
) -> tuple[list[list[Cell]], int]:
    """A tabular's rows, and how many are its header."""
    source, first_line = text[start:end], text.count("\n", 0, start) + 1
    rows: list[list[Cell]] = []
    rules = []
    for row in _split(getattr(_nodes(source, 1)[0], "nodelist", ()), "\\"):
        if any(getattr(node, "macroname", "") in _RULES for node in row):
            rules.append(len(rows))
        cells = []
        for nodes in _split(row, "&"):
            last = max((n.pos + len(n.latex_verbatim().rstrip()) for n in nodes), default=0)
            line = first_line + source.count("\n", 0, last)
            cells.append(_Text(macros).cell(nodes)._replace(line=line))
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
    starts = [{sum(c.columns for c in row[:at]): at for at in range(len(row))} for row in rows]
    for top, row in enumerate(rows):
        for left, at in starts[top].items():
            span, row[at] = row[at].rows, row[at]._replace(rows=1)
            for below, places in zip(rows[top + 1 : top + span], starts[top + 1 :], strict=False):
                if left in places and not below[places[left]].text:
                    below[places[left]] = row[at]._replace(columns=below[places[left]].columns)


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
