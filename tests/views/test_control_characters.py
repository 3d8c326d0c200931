import re

import pytest

from hermes_nb import LedgerError
from hermes_nb.views.export import FORMATS, render
from hermes_nb.views.page import Quiet
from hermes_nb.views.plain import to_text

NAME = "a\x1b[31m\x07\x00\x9b\u202e"
RAW = re.compile("[\x00\x07\x1b\x9b\u202e]")


@pytest.fixture
def frame(ranked):
    config = {NAME: {NAME: NAME}, "b": {NAME: "x"}}
    arms = {NAME: {NAME: [1, 1.1]}, "b": {NAME: [2, 2.1]}}
    return ranked(arms, NAME, config, NAME, direction="lower")


@pytest.mark.parametrize("format", FORMATS)
def test_no_export_holds_a_control_character(frame, format):
    for each in (frame, frame.ledger.diff(), frame.ledger.caveats(), frame[["arm"]]):
        assert not RAW.search(render(each, format))
    assert "x1b" in render(frame, format) or format == "json"


def test_nor_does_a_display_or_an_error(frame):
    with pytest.raises(LedgerError) as refusal:
        frame.ledger.compare(baseline="nobody")
    for text in (repr(frame), frame._repr_html_(), frame.ledger.style().to_html(), refusal.value):
        assert not RAW.search(str(text)) and r"a\x1b[31m" in str(text)
    assert frame["arm"][0] == NAME


@pytest.mark.parametrize("hint", ["--metric 'val  top 1'", "`%runs direction 'a b' lower`"])
def test_a_terminal_does_not_break_a_hint_in_two(hint):
    for words in range(12):
        assert hint in to_text([Quiet("word " * words + hint + " or else " * 9)], 40)
