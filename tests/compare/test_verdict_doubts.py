"""What any check can do to a verdict: cap it at `likely`, and stay in sight."""

import pytest
from verdict_builders import HIGH, LOW, NEAR, seeds, verdict

from hermes_nb.compare.checks import CHECKS
from hermes_nb.compare.report import Caveat

DOUBT = "The seeds are only assumed."


@pytest.fixture
def raising(monkeypatch):
    def raise_these(*caveats):
        monkeypatch.setitem(CHECKS, "made_up", lambda contest: caveats)

    return raise_these


def test_a_doubt_caps_a_clear_win_and_gives_its_reason(raising):
    runs = seeds("a", HIGH) + seeds("b", LOW)
    sure = verdict(runs)
    raising(Caveat("made_up", "warning", ("b",), "Look.", doubt=DOUBT))
    found = verdict(runs)
    assert (sure.kind, found.kind, found.interval) == ("clear", "likely", sure.interval)
    assert found.text.startswith("a is likely ahead of b")
    assert found.text.endswith(f"3 seeds each). {DOUBT}")
    assert verdict(runs, acknowledge=frozenset({"made_up"})).text == sure.text


def test_a_doubt_joins_other_reasons_and_leaves_a_close_call_alone(raising):
    raising(Caveat("made_up", "warning", (), "Look.", doubt=DOUBT))
    short = verdict(seeds("a", HIGH) + seeds("b", [80.0, 80.1]))
    assert short.kind == "likely"
    assert f"{DOUBT} That assumes" in short.text
    close = verdict(seeds("a", HIGH) + seeds("b", NEAR))
    assert close.kind == "too_close"
    assert DOUBT not in close.text


def test_what_changed_a_number_or_the_verdict_is_never_folded(raising):
    raising(
        *(Caveat("made_up", "warning", (), f"Warning {n}.") for n in range(3)),
        Caveat("made_up", "warning", (), "Doubted.", doubt=DOUBT),
        Caveat("made_up", "note", ("c",), "Changed.", changes_numbers=True),
        Caveat("made_up", "note", (), "Folded."),
    )
    found = verdict(seeds("a", HIGH) + seeds("b", LOW) + seeds("c", [1, 2, 3]))
    assert [c.message for c in found.shown] == ["Warning 0.", "Warning 1.", "Doubted.", "Changed."]
