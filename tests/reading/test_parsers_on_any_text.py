"""Whatever the text, our own parsers give an answer or name a cause."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from hermes_nb.errors import LedgerError
from hermes_nb.formats.tables import parse_table
from hermes_nb.layout.patterns import compile_pattern
from hermes_nb.readers.logs import read_log
from hermes_nb.readers.objects import read_document
from hermes_nb.readers.tables import read_delimited

WORDS = ["acc", "loss", "epoch", "step", "seed", "model", "n", "mean", "std", "id", "lr", "resnet"]
PIECES = [*WORDS, "0", "1", "0.5", "1,5", "nan", "inf", "1e999", *' ,;:=|\t\n"%/±<>*#-']
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(PIECES),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(PIECES), inner, max_size=4)
    ),
    max_leaves=25,
)


def assert_well_formed(entries):
    for entry in entries:
        assert all(type(metric.value) is float for metric in entry.metrics.values())


@given(texts)
def test_tables(text):
    with suppress(LedgerError):
        table = parse_table(text)
        assert len({len(cells) for cells in table.columns.values()}) <= 1
        assert_well_formed(read_delimited(table, "results.csv")[0])


@given(texts)
def test_logs(text):
    with suppress(LedgerError):
        assert_well_formed(read_log(text.splitlines()))


@given(values)
def test_documents(document):
    with suppress(LedgerError):
        assert_well_formed(read_document(document))


@given(texts)
def test_patterns(text):
    with suppress(LedgerError):
        assert compile_pattern(text).groups >= 1


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_logged_number_is_read_exactly(value):
    (entry,) = read_log([f"step 3 val_loss: {value!r}"])
    assert entry.metrics["val_loss", None].value == value
