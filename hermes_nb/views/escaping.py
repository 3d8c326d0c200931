"""Users' text as text: in LaTeX, Markdown and HTML, and in a spreadsheet."""

from __future__ import annotations

import html
import re
import unicodedata

from hermes_nb.quoting import printable

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    # After a row's closing `\\`, a bracket or a star would be read as its argument.
    **{sign: f"{{{sign}}}" for sign in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "…": r"\dots{}",
    "–": "{--}",
    "—": "{---}",
    "‘": "{`}",
    "’": "{'}",
    "“": "{``}",
    "”": "{''}",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "→": r"$\rightarrow$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "∞": r"$\infty$",
    "°": r"$^\circ$",
    "†": r"$\dagger$",
    "ο": "o",
}
_LETTERS = {"ß": "ss", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "æ": "ae", "œ": "oe", "ı": "i"}
_LATEX |= {letter: f"{{\\{macro}}}" for letter, macro in _LETTERS.items()}
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_COMBINING, "`'^~=u.\"rHvc", strict=True))
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def for_latex(text: str) -> str:
    """Text that pdflatex compiles with no package. What its fonts lack is given by code point."""
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"(?<!\{)(?<!\{-)-(?=-)", "-{}", escaped)


def _latex_character(character: str) -> str:
    if character in _LATEX or character.isascii():
        return _LATEX.get(character, character)
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name if character.islower() else name.title()}$"
    parts = unicodedata.normalize("NFKD", character)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    if parts != character and all(part.isascii() or part in _GREEK for part in parts):
        return "".join(map(_latex_character, parts))
    return f"{{[U+{ord(character):04X}]}}"


def for_markdown(text: str) -> str:
    # An underscore between two letters is never emphasis, and `val_loss` reads better bare.
    signs = r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])"
    return html.escape(re.sub(signs, r"\\\g<0>", printable(text)), quote=False)


def for_html(text: str, keep: str = "") -> str:
    return html.escape(printable(text, keep))


def for_spreadsheet(text: str) -> str:
    """Text that a spreadsheet would evaluate gets a leading apostrophe."""
    text = printable(text, keep="\t\r\n")
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
