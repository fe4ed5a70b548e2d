"""The docs are held to the product."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from slicewise.cli import app
from slicewise.sample_data import DIGITS

ROOT = Path(__file__).parents[2]
PAGES = {page: page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / page], re.DOTALL)


def test_the_readmes_command_prints_what_it_shows():
    folder, command, shown = blocks("README.md", "console")[0].splitlines()
    arguments = [sys.executable, "-m", *shlex.split(command)[1:]]
    assert shown in subprocess.check_output(arguments, cwd=ROOT / folder.split()[-1], text=True)


def test_the_python_examples_run():
    script = "\n".join(blocks("docs/python.md", "python"))
    assert "score_lo" in subprocess.check_output(
        [sys.executable, "-c", script], cwd=DIGITS, text=True
    )


def test_the_docs_name_every_option_and_no_other():
    root = typer.main.get_command(app)
    options = {
        name
        for command in (root, *root.commands.values())
        for parameter in command.params
        for name in parameter.opts
        if name.startswith("--")
    }
    text = PAGES[ROOT / "docs/cli.md"] + PAGES[ROOT / "docs/formats.md"]
    assert set(re.findall(r"`(--[a-z-]+)", text)) == options


def test_the_tests_that_the_methods_cite_exist():
    written = "".join(path.read_text() for path in ROOT.glob("tests/**/*.py"))
    cited = re.findall(r"`(test_\w+)`", PAGES[ROOT / "docs/methods.md"])
    assert cited and [name for name in cited if f"def {name}(" not in written] == []


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, heading in (t.partition("#") for t in re.findall(r"\]\((.+?)\)", PAGES[page])):
        text = (page.parent / target if target else page).read_text().lower()
        assert not heading or f"# {heading.replace('-', ' ')}\n" in text
