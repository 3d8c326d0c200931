"""The manual is held to the product.

Each page's `python` blocks, and the `hermes-nb` lines of its `sh` blocks, run in one fresh kernel
beside a copy of `fixtures/`. A `text` block right after an example is its output: each of its lines
must occur there, with `...` for anything. An example may fail only when that block shows the error.
"""

import os
import re
import shutil
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from markdown_it import MarkdownIt
from nbclient import NotebookClient

from hermes_nb import limits, settings
from hermes_nb.commands.help import usage
from hermes_nb.commands.table import GROUPS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LANGUAGES = {"python", "sh", "text", "toml", "json", "markdown", "sql", "latex"}
ERROR = re.compile(r"^(\w*Error|UndeclaredDirection|hermes-nb): ", re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@dataclass
class Example:
    line: int
    code: str
    shown: str


def text_of(page):
    return page.read_text(encoding="utf-8")


def tokens(page):
    return MarkdownIt().enable("table").parse(text_of(page))


def examples(page):
    blocks = tokens(page)
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        shown = following.content if following and following.info == "text" else ""
        lines = block.content.replace("\\\n", "").splitlines()
        commands = [line for line in lines if line.startswith("hermes-nb")]
        if block.info == "python":
            yield Example(block.map[0] + 1, block.content, shown)
        elif block.info == "sh" and commands:
            yield Example(block.map[0] + 1, in_bash(*commands), shown)


def in_bash(*commands):
    """Bash reads the script from standard input, so the commands must not."""
    return "\n".join(["%%bash", "set -eo pipefail", "{", *commands, "} </dev/null"])


def run(codes, folder):
    """The outputs of each cell, from one kernel of this interpreter."""
    cells = [nbformat.v4.new_code_cell(code) for code in ("%load_ext hermes_nb", *codes)]
    client = NotebookClient(
        nbformat.v4.new_notebook(cells=cells),
        km=AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[])),
        allow_errors=True,
        resources={"metadata": {"path": folder}},
    )
    programs = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    notebook = client.execute(env=os.environ | {"PATH": programs}, cleanup_kc=True)
    return [cell.outputs for cell in notebook.cells[1:]]


def printed(output):
    if output.output_type == "stream":
        return output.text
    if output.output_type == "error":
        return f"{output.ename}: {output.evalue}"
    return output.data.get("text/plain", "")


def faults(example, outputs):
    text = "\n".join(map(printed, outputs))
    errors = [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    if errors and not ERROR.search(example.shown):
        yield f"line {example.line} failed:\n{text}"
        return
    for line in example.shown.splitlines():
        pieces = [re.escape(" ".join(piece.split())) for piece in line.split("...")]
        if not re.search(".*".join(pieces), " ".join(text.split())):
            yield f"line {example.line} does not print {line!r}. It prints:\n{text}"
            return


@each_page
def test_every_example_runs_and_prints_what_the_page_shows(page, tmp_path, fixtures):
    found = list(examples(page))
    shutil.copytree(fixtures, tmp_path / "fixtures")
    outputs = run([example.code for example in found], tmp_path) if found else []
    wrong = [fault for pair in zip(found, outputs, strict=True) for fault in faults(*pair)]
    assert not wrong, "\n\n".join(wrong)


def test_a_failing_example_and_a_wrong_output_are_both_noticed(tmp_path):
    found = [
        Example(1, "%runs compare nothing", ""),
        Example(2, in_bash("hermes-nb runs compare nothing"), ""),
        Example(3, "6 * 7", "41"),
        Example(4, "6 * 7", "4..."),
        Example(5, "%runs nothing", "UsageError: %runs has no command"),
    ]
    outputs = run([example.code for example in found], tmp_path)
    noticed = [bool(list(faults(*pair))) for pair in zip(found, outputs, strict=True)]
    assert noticed == [True, True, True, False, False]


@each_page
def test_every_block_names_its_language_and_toml_parses(page):
    for block in tokens(page):
        if block.type == "fence":
            assert block.info in LANGUAGES
        if block.info == "toml":
            assert tomllib.loads(block.content)


def anchors(page):
    blocks = tokens(page)
    titles = [blocks[i + 1].content for i, b in enumerate(blocks) if b.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_relative_links_resolve(page):
    inline = [child for block in tokens(page) for child in block.children or ()]
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        if "://" not in link:
            path, _, anchor = unquote(link).partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    readme = text_of(PAGES[0])
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_commands_page_is_the_command_table():
    text = text_of(ROOT / "docs" / "commands.md").replace("\\|", "|")
    documented = re.findall(r"^\| `(%(?:runs|corpus) [^`]+)` \| (.+?) \|", text, re.MULTILINE)
    assert documented == [
        (usage(group, command), command.summary)
        for group in GROUPS.values()
        for command in group.commands
    ]
    flags = {
        flag.spelling
        for group in GROUPS.values()
        for command in group.commands
        for flag in command.flags.values()
    }
    assert flags <= set(re.findall(r"^\| `(--[^`]+)` \|", text, re.MULTILINE))


def test_the_settings_page_names_every_environment_variable():
    text = text_of(ROOT / "docs" / "settings.md")
    sizes = [value for value in vars(limits).values() if isinstance(value, limits.Limit)]
    variables = {"LEDGER_DB", *settings.VARIABLES.values(), *(size.variable for size in sizes)}
    assert set(re.findall(r"LEDGER_\w+", text)) == variables
    assert [size for size in sizes if f"| `{size.variable}` | {size.default} |" not in text] == []
