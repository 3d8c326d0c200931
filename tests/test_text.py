import random

import pytest

from hermes_nb.errors import Unreadable
from hermes_nb.text import read_text, stream_lines


def assert_read_back(write, text, encoding):
    path = write({"a.csv": text.encode(encoding)}) / "a.csv"
    assert read_text(path) == "".join(stream_lines(path)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["m,d\na,−0.5\n", "a,0.91 ± 0.02\n", "λ,R²\n", "x,—\n"])
def test_a_short_file_keeps_its_signs(write, text, encoding):
    assert_read_back(write, text, encoding)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("方法,acc\n原始模型,0.71\n我们的,0.83\n", "gbk"),
        ("метод,acc\nбазовая,0.91\nновая,0.83\n", "cp1251"),
        ("モデル,acc\n提案手法,0.9\nベース,0.8\n", "shift_jis"),
        ("모델,acc\n기준,0.9\n제안,0.8\n", "cp949"),
        ("model,acc\ngröße,0.91\nnaïve,0.8\n", "cp1252"),
        ("model,acc\na,0.9\nb,0.8\n", "utf-16-le"),
        ("█ loss: 0.3\b\b\b\b\b\b\b\b\x1b[0m\n" * 9, "utf-8"),
        ("a,0.9\n" * 60_000 + "café,0.3\n", "utf-8"),
    ],
    ids=lambda value: value[:9],
)
def test_text_is_read_as_its_machine_saved_it(write, text, encoding):
    assert_read_back(write, text, encoding)


def test_a_windows_table_whose_only_sign_is_plus_minus_keeps_it(write):
    draw = random.Random(0)
    for _ in range(100):
        sign, arms = draw.choice(["±", " ± "]), ["base", "Ours", "ResNet-50", "w/o attn", "SVM"]
        rows = [
            f"{draw.choice(arms)},{draw.random():.3f}{sign}{draw.random() / 9:.3f}\n"
            for _ in range(draw.choice([2, 3, 5, 20, 200]))
        ]
        assert_read_back(write, f"model,{draw.choice(['acc', 'F1'])}\n{''.join(rows)}", "cp1252")


def test_bytes_that_are_no_text_are_refused(write):
    with pytest.raises(Unreadable, match="not text"):
        read_text(write({"a.csv": bytes(range(256))}) / "a.csv")
