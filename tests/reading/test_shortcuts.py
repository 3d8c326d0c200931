"""What is read by a shorter way equals what the long way gives."""

import itertools
import random
import struct

import pytest

from hermes_nb.adapter import Unit
from hermes_nb.errors import Unreadable
from hermes_nb.formats import framing
from hermes_nb.formats.documents import parse_yaml
from hermes_nb.formats.logs import clean_line, clean_lines
from hermes_nb.model import ExactReading
from hermes_nb.readers import FILES
from hermes_nb.scan.packing import pack_as_is, unpack

KEYS = ("lr", "on", "null", "lr")
VALUES = ("1e-4", "1.0e-4", "007", "0x1F", "1_000", "-1", "-0.0", "no", "null", "2024-01-02",
          "2024-13-45", "a/b.c", "0b2", "a b", "[1]", "")  # fmt: skip


def outcome(text):
    try:
        return repr(parse_yaml(text))
    except Unreadable as error:
        return str(error)


@pytest.mark.parametrize("end", ["", "\n", "\n  more\n"])
def test_flat_yaml_is_read_as_any_other(end):
    for key, value in itertools.product(KEYS, VALUES):
        text = f"lr: 3\n{key}: {value}{end}"
        assert outcome(text) == outcome(text.replace("\n", " # not flat\n", 1)), text


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("results/wide_seed1.json", '{"val_loss": 0.5, "val_acc": NaN}'),
        ("configs/wide.yaml", "# why\n1: 2024-01-02\nb: {c: [1], d: !!binary aGk=}\ncommit: 12\n"),
        ("configs/wide.toml", "version = 1.10\nstarted = 2024-01-02T03:04:05\non = true\n"),
    ],
)
def test_an_exact_reading_is_what_its_bytes_give(path, text):
    reading = FILES.read(Unit("", path, (path,), content=text.encode()), ())
    assert isinstance(reading, ExactReading)
    assert repr(unpack(pack_as_is(reading)).runs) == repr(reading.runs)


def test_events_are_split_alike_whatever_their_payloads_hold():
    noise = random.Random(0)
    for _ in range(300):
        sizes = noise.choices([0, 1, 40, 255, 256], [1, 4, 20, 4, 1], k=noise.randrange(12))
        written = [bytes(noise.choices([0, 5, 200], [3, 1, 1], k=size)) for size in sizes]
        records = [struct.pack("<Q", len(each)) + b"head" + each + b"tail" for each in written]
        data = b"".join(records)
        cut = noise.choice([len(data), noise.randint(0, len(data))])
        whole = sum(end <= cut for end in itertools.accumulate(map(len, records)))
        assert framing._split_events(data[:cut])[0] == written[:whole]


def test_lines_are_cleaned_together_as_they_are_alone():
    forms = ("step {} loss=0.5 \n", "12:00:01 step {} loss=0.5\n", "step {} INFO=0.5 \n")
    lines = [forms[step // 70 % 3].format(step) for step in range(900, 1400)]
    assert list(clean_lines(lines)) == list(map(clean_line, lines))
