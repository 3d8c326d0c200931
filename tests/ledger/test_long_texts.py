"""Prose, very long lines and long logs: what is not read, or not read twice."""

from hermes_nb.scan import details

SENTENCE = "We show that the accuracy of a model is not all that matters to the people who use it\n"
PAPER = SENTENCE * 200 + "method acc loss\nours 0.913 0.214\nbase 0.871 0.305\n"


def test_long_prose_gives_a_problem_row_and_no_runs(ledger, write):
    ledger.scan(write({"bench/paper.txt": PAPER}))
    assert "bench/paper" not in " ".join(ledger.runs()["name"])
    (reason,) = ledger.problems()["reason"]
    assert "long prose is not read" in reason


def test_prose_is_read_if_it_states_a_score_or_is_named_as_a_log(ledger, write):
    files = {"bench/wide.txt": SENTENCE * 200 + "accuracy: 0.9134\n", "bench/paper.log": PAPER}
    ledger.scan(write(files))
    values = set(ledger.metrics()["value"])
    assert {0.9134, 0.913, 0.871} <= values
    assert ledger.problems().empty


def test_a_score_past_the_end_of_what_is_read_of_a_line_is_a_problem(ledger, write):
    long = "x" * 5000
    ledger.scan(
        write(
            {
                "logs/cut.log": f"val_loss: 0.512\n{long} accuracy: 0.9134\n",
                "logs/whole.log": f"val_loss: 0.431\n{long} lr: 0.01\n",
            }
        )
    )
    ((path, reason),) = ledger.problems()[["path", "reason"]].to_numpy()
    assert path.endswith("cut.log")
    assert "4,000 characters" in reason
    assert "line 2" in reason
    assert {0.512, 0.431} <= set(ledger.metrics()["value"])


def test_a_long_log_is_read_for_its_curves_once_until_it_changes(
    ledger, write, opened, monkeypatch
):
    def log(last):
        return {"logs/long.log": f"step 1 loss=0.913\nstep 2 loss=0.724\nstep 3 loss={last}\n"}

    monkeypatch.setattr(details, "_LONG_LOG_BYTES", range(10**6))
    ledger.scan(root := write(log(0.611)))
    ledger.curves("logs", "loss")
    with opened(root) as paths:
        assert ledger.curves("logs", "loss")["value"].tolist() == [0.913, 0.724, 0.611]
    assert not paths
    write(log(0.522))
    assert ledger.curves("logs", "loss")["value"].tolist() == [0.913, 0.724, 0.522]
