"""The epoch that best.pt holds. These files are typed from the trainers' source."""

import pytest

BOXES = "metrics/mAP50(B),metrics/mAP50-95(B)"
TOPS = "metrics/accuracy_top1,metrics/accuracy_top5"
NEW, OLD = ("args.yaml", "compile: false"), ("args.yaml", "save: true")
V5 = "opt.yaml", "nosave: false"
CLOSE = ["0.9,0.49", "0.6,0.5", "0.5,0.4"]


def training(name, columns, rows, arguments=NEW):
    lines = "".join(f"{epoch},1,{row},{epoch}\n" for epoch, row in enumerate(rows, 1))
    return {
        f"runs/{name}/results.csv": f"epoch,train/loss,{columns},val/loss\n{lines}",
        f"runs/{name}/{arguments[0]}": arguments[1],
    }


@pytest.mark.parametrize(
    ("columns", "rows", "arguments", "epoch", "value"),
    [
        (BOXES, CLOSE, NEW, 2, 0.5),
        (BOXES, CLOSE, OLD, 1, 0.49),
        (BOXES, CLOSE, ("args.yaml", "save: false"), 3, 0.4),
        (BOXES, ["0.9,0.5", "0.6,0.5", "0.5,0.4"], NEW, 2, 0.5),
        ("metrics/mAP_0.5,metrics/mAP_0.5:0.95", CLOSE, V5, 1, 0.49),
        ("metrics/mAP50-95(B),metrics/mAP50-95(M)", CLOSE, NEW, 1, 0.49),
        (TOPS, ["0.7,0.8", "0.65,0.9", "0.6,0.8"], NEW, 2, 0.65),
        (TOPS, ["0.7,0.8", "0.65,0.9", "0.6,0.8"], V5, 1, 0.7),
        ("metrics/pixel_acc,metrics/mIoU", CLOSE, NEW, 2, 0.5),
        ("metrics/rmse,metrics/delta1", CLOSE, NEW, 2, 0.5),
    ],
)
def test_the_result_is_the_fittest_epoch(scan, columns, rows, arguments, epoch, value):
    ledger = scan(training("ox", columns, rows, arguments))
    (family,) = ledger.runs()["family"]
    assert list(ledger.compare(family)["value"]) == [value]
    assert list(ledger.compare(family, "val/loss")["value"]) == [epoch]


def test_final_is_still_the_last_epoch(scan):
    steady = training("steady", BOXES, ["0.5,0.3", "0.5,0.4", "0.5,0.45"])
    ledger = scan(training("peaked", BOXES, CLOSE) | steady)
    kept, final = ledger.compare("runs"), ledger.compare("runs", at="final")
    assert (list(kept["arm"]), list(kept["value"])) == (["peaked", "steady"], [0.5, 0.45])
    assert (list(final["arm"]), list(final["value"])) == (["steady", "peaked"], [0.45, 0.4])
    assert "value of the kept checkpoint" in str(kept)


def test_a_tracker_that_holds_the_last_epoch_is_the_same_run(scan):
    table = f"epoch,train/loss,{BOXES}\n1,1.91234,0.6,0.5\n2,1.23456,0.5,0.4\n"
    summary = {"train/loss": 1.23456, "metrics/mAP50-95(B)": 0.4}
    files = {"wandb/run-20260101_120000-abcd1234/files/wandb-summary.json": summary}
    ledger = scan(files | {"runs/ox/results.csv": table})
    assert list(ledger.runs()["headline_value"]) == [0.5]
