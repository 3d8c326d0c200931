import random
import re

import pytest

from hermes_nb.readers import logs, step_lines
from hermes_nb.readers.log_lines import read_line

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


BETWEEN = [
    "Loading the best model, of epoch # (acc=0.##)",
    "=== resnet ===",
    "=== vit ===",
    "Traceback (most recent call last):",
    "2024-01-0# 1#:00:0# INFO epoch ## loss=#.## acc=##.#%",
    "Test set: acc=0.###",
    "early stopping at step ### loss=#.###",
]


@pytest.mark.parametrize("seed", range(6))
def test_a_steady_training_reads_as_it_would_line_by_line(seed, monkeypatch):
    noise = random.Random(seed)
    usual = [LINES[seed % 3], noise.choice(LINES), BETWEEN[4]]
    lines = [example(noise.choice(usual * 30 + BETWEEN), noise) for _ in range(800)]
    for template in usual:  # epochs that rise, and then begin again
        lines += [
            example(re.sub("#", str(n // 150 % 3), template, count=1), noise) for n in range(500)
        ]
    taken, goes_on = [], logs._Log.goes_on

    def counted(log, text):
        taken.append(goes_on(log, text))
        return taken[-1]

    monkeypatch.setattr(logs._Log, "goes_on", counted)
    quick = repr(logs.read_log(lines))
    monkeypatch.setattr(logs._Log, "goes_on", lambda log, text: False)
    monkeypatch.setattr(logs._Log, "all_go_on", lambda log, texts: False)
    assert any(taken)
    assert quick == repr(logs.read_log(lines))
