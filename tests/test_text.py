import pytest

from hermes_nb.text import read_text, stream_lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["m,d\na,−0.5\n", "a,0.91 ± 0.02\n", "λ,R²\n", "x,—\n"])
def test_a_short_file_keeps_its_signs(write, text, encoding):
    path = write({"a.csv": text.encode(encoding)}) / "a.csv"
    assert read_text(path) == "".join(stream_lines(path)) == text
