"""Event files and W&B logs that are torn, damaged or strange."""

import contextlib
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from log_bytes import BLOCK, event, event_file, field, items, wandb_file

from hermes_nb.adapter import Unit
from hermes_nb.errors import Unreadable
from hermes_nb.formats.framing import Damaged, _all_intact, event_payloads, wandb_payloads
from hermes_nb.trackers import tensorboard, wandb
from hermes_nb.trackers.tensorboard_events import EventLog
from hermes_nb.trackers.wandb_log import Sitting

each_framing = pytest.mark.parametrize(
    ("frame", "unframe"),
    [(event_file, event_payloads), (wandb_file, wandb_payloads)],
    ids=["events", "wandb"],
)
# Sizes on both sides of a block's end, and of one read.
sizes = st.integers(1, 40) | st.integers(BLOCK - 30, BLOCK) | st.sampled_from([3 * BLOCK, 1 << 20])
payload_lists = st.lists(sizes, min_size=1, max_size=5).map(
    lambda lengths: [bytes([65 + place]) * length for place, length in enumerate(lengths)]
)
fractions = st.floats(0, 1, exclude_max=True)
names = st.sampled_from(["loss", "val/acc", "précision"])
numbers = st.floats(width=32, allow_nan=False)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("logs") / "log"


def read(unframe, log, data):
    """The payloads that came out, and whether the log was then called damaged."""
    log.write_bytes(data)
    found = []
    try:
        for batch in unframe(str(log)):
            found += batch
    except Damaged:
        return found, True
    return found, False


def points(series):
    return {name: list(zip(*pair, strict=True)) for name, pair in series.items()}


@each_framing
@given(payloads=payload_lists, cut=fractions)
def test_a_log_cut_anywhere_gives_its_whole_records(frame, unframe, log, payloads, cut):
    data = frame(payloads)
    assert read(unframe, log, data) == (payloads, False)
    size = int(cut * len(data))
    whole = sum(len(frame(payloads[: count + 1])) <= size for count in range(len(payloads)))
    assert read(unframe, log, data[:size]) == (payloads[:whole], False)


@each_framing
@given(payloads=payload_lists, place=fractions, bit=st.integers(0, 7))
def test_a_flipped_bit_never_gives_a_wrong_record(frame, unframe, log, payloads, place, bit):
    data = bytearray(frame(payloads))
    data[7 + int(place * (len(data) - 7))] ^= 1 << bit
    found, _ = read(unframe, log, data)
    assert found == payloads[: len(found)]


@each_framing
@pytest.mark.parametrize("blocks", [2, 70])
def test_zeros_end_a_log_but_a_hole_in_it_is_damage(frame, unframe, log, blocks):
    head = frame([b"first"])
    zeros = head.ljust(blocks * BLOCK, b"\0")
    assert read(unframe, log, zeros) == ([b"first"], False)
    assert read(unframe, log, zeros + head[7:]) == ([b"first"], True)


@given(
    st.lists(st.tuples(st.integers(0, 1 << 40), st.lists(st.tuples(names, numbers), max_size=2)))
)
@example([(1, [("loss", 1.0), ("val/acc", 2.0)]), (2, [])])
def test_each_scalar_keeps_its_tag_and_step(events):
    expected = defaultdict(list)
    for step, values in events:
        for tag, value in values:
            expected[tag].append((step, value))
    log = EventLog(started=0)
    log.add([event(*each) for each in events])
    assert points(log.series) == expected


@pytest.mark.parametrize("turn", ["a", "abc", "abcb", "aab", ["x" * 200, "y"], ["", "a", "aa"]])
@pytest.mark.parametrize("odd", [None, 0, 300, 4999])
def test_long_loops_keep_each_tag_and_step(turn, odd):
    events = [(at // 3, [(turn[at % len(turn)], at / 4)]) for at in range(5000)]
    if odd is not None:
        events[odd] = (7, [("other", 0.5)])
    expected = defaultdict(list)
    for step, [(tag, value)] in events:
        expected[tag].append((step, value))
    log = EventLog()
    log.add([event(*each) for each in events])
    assert list(points(log.series).items()) == list(expected.items())


def test_sound_events_are_checked_in_one_pass():
    payloads = [b"", b"abc", b"x" * 300]
    ends = np.cumsum([len(payload) + 16 for payload in payloads]) - 4
    data = event_file(payloads)
    assert _all_intact(data, ends)
    for at in range(len(data)):
        assert not _all_intact(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :], ends)


@given(
    st.lists(
        st.dictionaries(names, numbers | st.integers(-9, 9) | st.sampled_from(["text", None]))
    ),
    st.booleans(),
)
def test_each_history_value_keeps_its_key_and_step(rows, by_path):
    expected, summary, payloads = defaultdict(list), {}, []
    for step, row in enumerate(rows):
        logged = items(row | {"_step": step}, by_path)
        payloads += [field(3, logged), field(2, logged)]
        summary |= row | {"_step": step}
        for key, value in row.items():
            if isinstance(value, int | float):
                expected[key].append((step, value))
    sitting = Sitting()
    sitting.add(payloads)
    assert points(sitting.history) == expected
    assert sitting.summary == summary


edits = st.lists(st.tuples(fractions, fractions, st.binary(max_size=3)), min_size=1, max_size=4)


@pytest.mark.parametrize(
    ("pattern", "frame", "unframe", "adapter"),
    [
        ("tensorboard/accidents/mixed/events*", event_file, event_payloads, tensorboard),
        ("lightning-events/optimizers/version_0/events*", event_file, event_payloads, tensorboard),
        ("wandb/wandb/*-noname12/*.wandb", wandb_file, wandb_payloads, wandb),
        ("wandb-0.17/wandb/*-noname12/*.wandb", wandb_file, wandb_payloads, wandb),
    ],
    ids=["tensors", "hparams", "wandb", "wandb-0.17"],
)
@given(edits=edits)
def test_strange_records_in_sound_framing_raise_only_unreadable(
    projects, log, pattern, frame, unframe, adapter, edits
):
    (real,) = projects.glob(pattern)
    payloads = [payload for batch in unframe(str(real)) for payload in batch]
    for which, place, new in edits:
        old = payloads[at := int(which * len(payloads))]
        start = int(place * len(old))
        payloads[at] = old[:start] + new + old[start + len(new) :]
    (log.parent / real.name).write_bytes(frame(payloads))
    with contextlib.suppress(Unreadable):
        reading = adapter.read(Unit(str(log.parent), "", (real.name,)), ())
        assert reading.runs or reading.remarks


def test_a_torn_event_file_keeps_what_came_before(projects, scan):
    (real,) = projects.glob("tensorboard/accidents/diverged/events*")
    ledger = scan({f"run/{real.name}": real.read_bytes()[:-5]})
    assert ledger.metrics().set_index("metric")["step"].to_dict() == {
        "train/loss": 7,
        "val/loss": 7,
        "val/acc": 6,
    }
    assert ledger.problems().empty


def test_a_torn_wandb_log_is_an_unfinished_run(projects, scan):
    (real,) = projects.glob("wandb/wandb/*-noname12/*.wandb")
    data = real.read_bytes()
    ledger = scan({str(real.relative_to(projects / "wandb")): data[: data.rindex(b"val/loss")]})
    assert list(ledger.runs()["status"]) == ["unfinished"]
    assert ledger.metrics()["points"].min() >= 7
    assert ledger.problems().empty


def test_damage_is_a_problem_and_the_points_before_it_are_kept(scan):
    data = bytearray(event_file([event(step, [("loss", 1 / step)]) for step in (1, 2, 4)]))
    data[-6] ^= 1
    ledger = scan({"run/events.out.tfevents.1.host": bytes(data)})
    assert list(ledger.metrics()["value"]) == [0.5]
    assert list(ledger.problems()["reason"]) == [
        "a record is damaged; only those before it were read"
    ]


@pytest.mark.parametrize(
    ("data", "reason"),
    [(wandb_file([]), "stopped before W&B wrote anything"), (b"<html>hello", "not a W&B log")],
)
def test_a_wandb_log_with_no_run_says_why(scan, data, reason):
    ledger = scan({"wandb/offline-run-20260101_000000-abcd1234/run-abcd1234.wandb": data})
    assert reason in ledger.problems()["reason"].item()


def test_typed_history_values_need_no_json(scan):
    loss = field(2, "loss") + b"\x31" + bytes.fromhex("000000000000e03f")  # the double 0.5
    reward = field(2, "reward") + field(5, 5)  # -3, in zigzag
    row = field(1, loss) + field(1, reward) + field(2, field(1, 9))
    metrics = scan({"run-abcd1234.wandb": wandb_file([field(2, row)])}).metrics()
    assert metrics[["metric", "value", "step"]].values.tolist() == [
        ["loss", 0.5, 9],
        ["reward", -3, 9],
    ]
