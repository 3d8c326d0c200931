from pathlib import Path

import pytest

from hermes_nb import settings
from hermes_nb.errors import LedgerError


def directions(**entries):
    lines = [f'{metric} = "{word}_is_better"' for metric, word in entries.items()]
    return "\n".join(["[metric_direction]", *lines, ""])


def declared(*folders):
    return {name: entry.direction for name, entry in settings.declared_directions(folders).items()}


@pytest.fixture
def home_file(scratch_home):
    (scratch_home / ".hermes").mkdir()
    return scratch_home / ".hermes" / "metric_direction.toml"


def test_the_database_is_the_argument_then_the_variable_then_home(scratch_home, monkeypatch):
    assert settings.database_path() == scratch_home / ".hermes" / "hermes.db"
    monkeypatch.setenv("LEDGER_DB", "~/other.db")
    assert settings.database_path() == scratch_home / "other.db"
    assert settings.database_path("mine.db") == Path.cwd() / "mine.db"
    assert list(scratch_home.iterdir()) == []


def test_an_empty_variable_counts_as_unset(scratch_home, monkeypatch):
    monkeypatch.setenv("LEDGER_DB", "")
    monkeypatch.setenv("LEDGER_METRIC_DIRECTION_FILE", "")
    assert settings.database_path() == scratch_home / ".hermes" / "hermes.db"
    assert declared() == {}


def test_the_ladder_merges_key_by_key_and_the_earlier_wins(write, home_file, monkeypatch):
    root = write(
        {
            "named.toml": directions(a="lower"),
            "p/metric_direction.toml": directions(a="higher", b="lower"),
            "metric_direction.toml": directions(a="higher", b="higher", c="lower"),
        }
    )
    home_file.write_text(directions(a="higher", b="higher", c="higher", d="lower"))
    monkeypatch.setenv("LEDGER_METRIC_DIRECTION_FILE", str(root / "named.toml"))
    found = settings.declared_directions([root / "p", root])
    assert {name: (entry.direction, entry.source) for name, entry in found.items()} == {
        "a": ("lower", f"{root / 'named.toml'}:2"),
        "b": ("lower", f"{root / 'p' / 'metric_direction.toml'}:3"),
        "c": ("lower", f"{root / 'metric_direction.toml'}:4"),
        "d": ("lower", f"{home_file}:5"),
    }


@pytest.mark.parametrize(("name", "variable"), settings.VARIABLES.items())
def test_a_variable_that_names_no_file_is_an_error(name, variable, monkeypatch):
    monkeypatch.setenv(variable, "nowhere.toml")
    with pytest.raises(LedgerError, match=f"{variable} names nowhere.toml"):
        settings.ladder(name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_an_editor_saved_it(write, encoding, newline):
    text = '# déjà vu\n[metric_direction]\n"coût" = "lower_is_better"\n'.replace("\n", newline)
    assert declared(write({"metric_direction.toml": text.encode(encoding)})) == {"coût": "lower"}


def test_a_dotted_name_is_one_metric_with_or_without_quotes(write):
    text = '[metric_direction]\nval.regret = "lower"\n"test.gain" = "HIGHER_is_better"\n'
    root = write({"metric_direction.toml": text})
    assert declared(root) == {"val.regret": "lower", "test.gain": "higher"}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("[metric_direction]\n\nregret = lower\n", 3, "not valid TOML"),
        ('[metric_direction]\nregret = "lower', 2, "not valid TOML"),
        ('[metric_direction]\nregret\u00a0= "lower"\n', 2, "a no-break space"),
        ("[metric_direction]\r\nregret = “lower”\r\n", 2, "a left double quotation mark"),
        ('```toml\n[metric_direction]\nregret = "lower"\n```\n', 1, "in '```toml'"),
        ('[metric_direction]\n# regret\nregret = "down"\n', 3, 'must be "lower_is_better"'),
        ('# mine\nregret = "lower_is_better"\n', 2, "entries go under [metric_direction]"),
        ('\n[metric_directions]\nregret = "lower"\n', 2, "entries go under [metric_direction]"),
    ],
)
def test_a_malformed_direction_names_its_file_and_line(write, text, line, cause):
    root = write({"metric_direction.toml": text})
    with pytest.raises(LedgerError) as caught:
        declared(root)
    assert str(caught.value).startswith(f"{root / 'metric_direction.toml'}:{line}: ")
    assert cause in str(caught.value)


@pytest.mark.parametrize("metric", ["regret", "val/regret", "a.b", 'say "hi"', "acc,none", "Δ@5"])
def test_any_name_survives_being_declared(metric, write):
    settings.declare_direction(metric, "lower")
    assert declared() == {metric: "lower"}
    project = write({"metric_direction.toml": settings.direction_lines(metric, "higher")})
    assert declared(project) == {metric: "higher"}


def test_declaring_keeps_comments_and_other_entries(home_file):
    home_file.write_text("# ours\n" + directions(gain="higher", regret="higher"))
    assert settings.declare_direction("regret", "lower") == home_file
    assert home_file.read_text() == "# ours\n" + directions(gain="higher", regret="lower")
    assert list(home_file.parent.iterdir()) == [home_file]


def test_declaring_again_beats_a_dotted_entry_written_by_hand(home_file):
    home_file.write_text('[metric_direction]\nval.regret = "higher_is_better"\n')
    settings.declare_direction("val.regret", "lower")
    assert declared() == {"val.regret": "lower"}


@pytest.mark.parametrize("text", ["[metric_direction\n", 'metric_direction = "lower"\n'])
def test_declaring_leaves_a_malformed_file_as_it_is(home_file, text):
    home_file.write_text(text)
    with pytest.raises(LedgerError, match=r"metric_direction\.toml:1"):
        settings.declare_direction("regret", "lower")
    assert home_file.read_text() == text


def test_declaring_writes_through_a_link(home_file, tmp_path):
    kept_in_dotfiles = tmp_path / "directions.toml"
    kept_in_dotfiles.write_text(directions(gain="higher"))
    home_file.symlink_to(kept_in_dotfiles)
    settings.declare_direction("regret", "lower")
    assert kept_in_dotfiles.read_text() == directions(gain="higher", regret="lower")


def test_families_merge_key_by_key_whatever_their_spelling(write):
    root = write(
        {
            "p/families.toml": '[family.LM-mp2]\nmetric = "wer"\nby = "lr"\n',
            "families.toml": '[family.lm_mp2]\nmetric = "cer"\nper = ["task", "lang"]\n',
        }
    )
    (name, family), *others = settings.declared_families([root / "p", root]).items()
    assert (name, others) == ("LM-mp2", [])
    assert (family.metric, family.by, family.per) == ("wer", ("lr",), ("task", "lang"))
    assert family.source == f"{root / 'p' / 'families.toml'}:1"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (
            '[family.a]\nmetric = "m"\n[family.b]\nmetrc = "m"\n',
            4,
            "it takes runs, pattern, metric",
        ),
        ("[family.a]\nbaseline = 3\n", 2, "must be text in quotes"),
        ('[family.a]\nbaseline = ""\n', 2, "baseline is empty"),
        ('[family.a]\nbaseline = ["m"]\n', 2, "must be text in quotes"),
        ('[family]\nmetric = "m"\n', 2, "write [family.metric]"),
    ],
)
def test_a_malformed_family_names_its_file_and_line(write, text, line, cause):
    root = write({"families.toml": text})
    with pytest.raises(LedgerError) as caught:
        settings.declared_families([root])
    assert str(caught.value).startswith(f"{root / 'families.toml'}:{line}: ")
    assert cause in str(caught.value)
