"""Seeing a layout and mending it: on the screen, in the explorer, and as new runs come."""

import re
from html import unescape
from itertools import product

import pandas as pd
import pytest
from IPython.core.completer import provisionalcompleter

from hermes_nb import LedgerError

BIRDS, PLACES = ["heron", "kestrel", "plover"], ["forest", "valley"]
DOUBTFUL = {
    "results.json": {
        bird: {
            place: {f"seed{s}": {"acc": 0.5 + b / 30 + p / 5 + s / 997} for s in range(3)}
            for p, place in enumerate(PLACES)
        }
        for b, bird in enumerate(BIRDS)
    }
}


def grid(*levels):
    return {
        f"results/{'/'.join(parts)}/seed{seed}.json": {"acc": 0.5 + place / 50 + seed / 997}
        for place, parts in enumerate(product(*levels))
        for seed in range(3)
    }


def changes(frame):
    caveats = frame.ledger.caveats()
    return list(dict.fromkeys(caveats[caveats.code == "layout_changed"].message))


def test_the_next_comparison_says_that_an_axis_changed_its_role(run, write):
    run(f"%runs scan {write(grid(['aa', 'bb'], ['base']))}")
    assert set(run("%runs compare results/").arm) == {"aa", "bb"}
    write(grid(["aa", "bb"], ["resnet", "vit"]))
    now = run("%runs compare results/")
    assert set(now.condition) == {"aa", "bb"}
    (message,) = changes(now)
    assert "folder2 (aa, bb) was read as arms, and is now read as conditions" in message
    before = run(message.partition("\nAs before: ")[2])
    assert set(before[before.condition == "base"].arm) == {"aa", "bb"}
    assert not changes(run("%runs compare results/"))


def test_it_says_that_the_arms_are_made_of_another_axis(scan, write):
    def table(rates):
        rows = product(["ox", "elk"], rates, range(3))
        return "method,lr,seed,acc\n" + "".join(
            f"{m},{lr},{s},{len(m) / 7 + lr + s / 997}\n" for m, lr, s in rows
        )

    ledger = scan({"results.csv": table([0.1])})
    ledger.compare("results")
    write({"results.csv": table([0.1, 0.2])})
    (message,) = changes(ledger.compare("results"))
    assert "lr (0.1, 0.2) did not vary, and is now read as arms" in message
    assert message.endswith("--role lr=condition")


@pytest.mark.parametrize("more", [(["mnist"], ["gnu"]), (["svhn"], ["ox", "elk"])])
def test_one_more_arm_or_condition_is_no_change(scan, write, more):
    ledger = scan(grid(["mnist"], ["ox", "elk"]))
    ledger.compare("results/")
    write(grid(*more))
    assert not changes(ledger.compare("results/"))


def test_a_role_that_the_user_gave_is_no_change(scan, write):
    ledger = scan(DOUBTFUL)
    ledger.compare("results")
    assert not changes(ledger.compare("results", roles={"key1": "condition"}))
    write({"families.toml": '[family.results]\nroles = { key1 = "condition" }'})
    assert not changes(ledger.compare("results"))


@pytest.mark.parametrize("command", ["compare", "layout"])
def test_each_reading_is_a_line_of_its_own_that_runs(run, write, command):
    run(f"%runs scan {write(DOUBTFUL)}")
    frame = run(f"%runs {command} results")
    lines = [unescape(x) for x in re.findall(r"user-select:all[^>]*>([^<]*)", frame._repr_html_())]
    assert [sorted(set(run(line).arm)) for line in lines] == [BIRDS, PLACES]
    assert re.findall(r"(?m)^ +(?:As shown|Or): +(.*)$", str(frame)) == lines


def test_an_export_has_the_doubt_without_the_lines(scan):
    text = scan(DOUBTFUL).compare("results").ledger.to_markdown()
    assert "could be conditions" in text
    assert "--role" not in text


def test_a_long_list_of_levels_is_cut_on_the_screen_and_whole_in_the_frame(scan):
    frame = scan(grid([f"net{n}x" for n in range(40)])).layout("results")
    assert len(frame.levels[0]) == 40
    assert "net0x, net1x, net2x, net3x, net4x +35 more" in str(frame)


def test_a_winner_claimed_on_an_unconfirmed_verdict_is_not_supported(scan, write):
    ledger = scan(DOUBTFUL)
    claim = "<!-- claim: project/results metric=acc condition=forest winner={} -->\n"
    note = write({"a.md": claim.format("plover") + claim.format("heron")}) / "a.md"
    assert list(ledger.check(note).result) == ["unsupported", "unsupported"]
    ledger.compare("results", roles={"key1": "arm", "key2": "condition"}, keep="results")
    assert list(ledger.check(note).result) == ["supported", "contradicted"]


def test_the_layout_of_a_users_own_frame():
    rows = product(["ox", "elk"], ["mnist", "svhn"], range(3))
    frame = pd.DataFrame(rows, columns=["method", "dataset", "try"]).assign(acc=range(12))
    roles = dict(frame.ledger.layout()[["axis", "role"]].values)
    assert roles == {"method": "arm", "dataset": "condition", "try": "seed", "metric": "metric"}
    pinned = frame.ledger.layout(roles={"dataset": "arm"}).set_index("axis").loc["dataset"]
    assert (pinned.role, pinned.basis, pinned.levels) == ("arm", "declared", ["mnist", "svhn"])


@pytest.mark.parametrize(
    ("typed", "offers"),
    [
        ("--role ke", ["key1=", "key2="]),
        ("--role key1=c", ["key1=condition"]),
        ("--role=key2=se", ["--role=key2=seed", "--role=key2=setting"]),
        ("--per ke", ["key1", "key2"]),
    ],
)
def test_axes_and_roles_complete(shell, run, write, typed, offers):
    run(f"%runs scan {write(DOUBTFUL)}")
    line = f"%runs compare results {typed}"
    with provisionalcompleter():
        assert [c.text for c in shell.Completer.completions(line, len(line))] == offers


def test_a_role_is_changed_in_the_explorer(run, write):
    run(f"%runs scan {write(DOUBTFUL)}")
    explorer = run("%runs explore")
    explorer.choose(condition="forest", baseline="heron")
    explorer._roles._menus["key1"].value = "condition"
    assert (set(explorer.frame.arm), set(explorer.frame.condition)) == ({*PLACES}, {*BIRDS})
    explorer.choose(condition="heron")
    assert list(run(explorer.command).value) == list(explorer.frame.value)
    assert len(explorer.frame) == 2
    with pytest.raises(LedgerError, match="No axis 'key9'"):
        explorer.set_role("key9", "arm")
    explorer._roles._reset.click()
    assert set(explorer.frame.arm) == {*BIRDS}


def test_the_reading_on_show_is_confirmed_in_the_explorer(scan):
    explorer = scan(DOUBTFUL).explore()
    assert {verdict.kind for verdict in explorer.frame.ledger.verdicts} == {"unconfirmed"}
    explorer._roles._menus["key2"].value = "condition"
    assert {verdict.kind for verdict in explorer.frame.ledger.verdicts} == {"clear"}
