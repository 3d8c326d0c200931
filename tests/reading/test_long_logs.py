import random
import re

import pytest

from hermes_nb.adapters.files import step_lines
from hermes_nb.adapters.files.log_lines import read_line

# Each # is a digit.
LINES = [
    "step ### | loss=#.#### | acc=0.##",
    "Epoch [#/##] Step [##/500] Loss: -#.##e-0# lr: 0.00#",
    "iter ##: loss #.##, time ###.#ms, mfu ##.#%",
    "Validation at epoch #: loss 0.## top#=##.#",
    "{'loss': #.#, 'odd': 0.##, 'epoch': #.##}",
    "acc #.# step ##",
    "t#: step ## loss=#.##",
    "seed # epoch # loss=#.##",
    "epoch # acc: #/1# loss=0.#",
    "epoch # acc: ##/## (##.#%) loss=#.# ± 0.#",
    "step #,### loss=#,### val_loss=nan",
]


def example(template, noise):
    return re.sub("#", lambda _: noise.choice("0001234556789"), template)


@pytest.mark.parametrize("template", LINES)
@pytest.mark.parametrize("seed", range(3))
def test_a_line_of_a_known_shape_reads_as_it_would_alone(template, seed):
    noise, reader = random.Random(seed), step_lines.StepLines()
    for _ in range(400):
        text = example(template, noise)
        quick, slow = reader.read(text), read_line(text)
        assert repr((quick.steps, quick.measures)) == repr((slow.steps, slow.measures)), text
        assert quick.labels == slow.labels, text


@pytest.mark.parametrize("template", LINES[:3])
def test_the_words_of_a_repeated_line_are_not_read_again(template, monkeypatch):
    noise, reader = random.Random(0), step_lines.StepLines()
    for _ in range(300):
        reader.read(example(template, noise))
    monkeypatch.delattr(step_lines, "read_line")
    assert reader.read(example(template, noise)).measures
