"""The docs are held to the product."""

import re
import shlex
import shutil
import subprocess
import sys
from functools import cache
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
import yaml

import shell
from labelled import on_disk
from making import evaluate
from projects import Project
from reference.pages import anchor
from slicewise import Rules, Source
from slicewise.cli.commands import app
from slicewise.core.intake.file_roles import uploads_in
from slicewise.sample_data import DIGITS

ROOT = Path(__file__).parents[2]
PAGES = {page: page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / page], re.DOTALL)


def titled_blocks(page):
    return re.findall(r'title="(.+?)"\n(.*?)```', PAGES[ROOT / page], re.DOTALL)


def test_the_readmes_command_prints_what_it_shows():
    folder, command, shown = blocks("README.md", "console")[0].splitlines()
    arguments = [sys.executable, "-m", *shlex.split(command)[1:]]
    assert shown in subprocess.check_output(arguments, cwd=ROOT / folder.split()[-1], text=True)


@pytest.mark.long
def test_the_rules_file_and_both_gates_work_as_shown(tmp_path):
    (tmp_path / "eval").mkdir()
    for name in ("rules.toml", "eval/rules.toml"):
        (tmp_path / name).write_text(blocks("docs/releases.md", "toml")[0])
    for file in DIGITS.iterdir():
        shutil.copy(file, tmp_path)
    truth, metadata = (pd.read_csv(DIGITS / f"{name}.csv") for name in ("truth", "metadata"))
    truth.merge(metadata).to_csv(tmp_path / "eval/truth.csv", index=False)
    for name in ("eval/production.csv", "candidate.csv"):
        shutil.copy(DIGITS / "digits-v3.csv", tmp_path / name)
    steps = yaml.safe_load(blocks("docs/releases.md", "yaml")[0])["jobs"]["gate"]["steps"]
    in_workflow = next(step["run"] for step in steps if step.get("name") == "Gate")
    # The second compares a model with itself, and the domain has a condition with no data.
    for command, code in ((blocks("docs/releases.md", "sh")[0], 1), (in_workflow, 3)):
        done = shell.run(*shlex.split(command)[1:], cwd=tmp_path)
        assert done.returncode == code and len(list(tmp_path.glob("out/*"))) == 3
        shutil.rmtree(tmp_path / "out")


@pytest.mark.long
@pytest.mark.parametrize("guide", sorted(ROOT.glob("docs/guides/*.md")), ids=lambda page: page.stem)
def test_a_guides_commands_print_what_it_shows(guide, tmp_path):
    """They run in order, in a checkout to which the guide's titled blocks are added as files.

    A command may end in `; echo $?`, and its exit code is then shown last. Otherwise it must be 0.
    """
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    on_disk(tmp_path, dict(titled_blocks(guide)))
    steps = re.split(r"^\$ ", "".join(blocks(guide, "console")).replace("\\\n", ""), flags=re.M)
    folder = tmp_path
    assert len(steps) > 1
    for command, *shown in (step.splitlines() for step in steps[1:]):
        code = int(shown.pop()) if command.endswith("; echo $?") else 0
        program, *arguments = shlex.split(command.removesuffix("; echo $?"))
        if program == "cd":
            folder /= arguments[0]
            continue
        done = shell.run(*arguments, cwd=folder)
        printed = " ".join((done.stdout + done.stderr).split())
        assert (program, done.returncode) == ("slicewise", code), printed
        assert [line for line in shown if " ".join(line.split()) not in printed] == [], printed


@pytest.mark.long
def test_the_python_examples_run():
    script = "\n".join(blocks("docs/python.md", "python"))
    assert "score_lo" in subprocess.check_output(
        [sys.executable, "-c", script], cwd=DIGITS, text=True
    )


@pytest.mark.long
def test_the_sdks_examples_run(tmp_path, workspace):
    subprocess.run([sys.executable, "-c", "\n".join(blocks("docs/sdk.md", "python"))], check=True)
    tasks = {run.task for run in workspace.runs.all()}
    assert tasks == {"classification", "detection", "workflow", "verification"}


@pytest.mark.long
def test_the_relations_examples_run_and_their_rules_can_be_saved(tmp_path, workspace):
    script = "\n".join(blocks("docs/robustness.md", "python"))
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert re.search("# (horizontal flip.*)", script)[1] in printed
    rules = Rules.load(Source("rules.toml", blocks("docs/robustness.md", "toml")[0].encode()))
    assert "at most 1%" in str(workspace.compare(1, 1, rules=rules).checks["rule"].tolist())


@pytest.mark.long
def test_the_runners_commands_and_files_work_as_shown(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "qaboard.yaml").unlink()
    shutil.rmtree(tmp_path / "qa")
    for command in blocks("docs/runner.md", "sh")[0].splitlines():
        project(*command.split()[1:])
    project.write(dict(titled_blocks("docs/runner.md")))
    found = project("batch", "all", "--json")
    assert found["notes"] == [] and len(found["runs"]) == 6
    assert all(each["metrics"]["ratio"] > 2 for each in found["runs"])


def test_the_example_of_each_format_is_read_right(tmp_path):
    on_disk(tmp_path, dict(titled_blocks("docs/formats.md")))
    for name in ("label.csv", "columns.csv", "pairs.jsonl", "score.json"):
        evaluation = evaluate(tmp_path / name, truth=tmp_path / "truth.csv", positive="cat")
        assert evaluation.values["brier"] == pytest.approx((0.1**2 + 0.6**2) / 2)
    assert list(uploads_in(Source.open(tmp_path / "both.csv"))) == ["v1", "v2"]
    mixes = [("coco.json", "results.json"), *product(["coco.json", "voc"], ["boxes.csv", "yolo"])]
    for truth, results in mixes:
        assert evaluate(tmp_path / results, truth=tmp_path / truth).values["AP"] == 1


def test_the_docs_name_every_option_and_no_other():
    options = {
        name
        for command in (app, *(app.get_command(None, name) for name in app.list_commands(None)))
        for parameter in command.params
        for name in parameter.opts
        if name.startswith("--")
    }
    text = "".join(
        PAGES[ROOT / f"docs/{page}.md"]
        for page in ("cli", "formats", "releases", "runner", "server")
    )
    assert set(re.findall(r"`(--[a-z-]+)", text)) == options


def test_the_tests_that_the_methods_cite_exist():
    written = "".join(path.read_text() for path in ROOT.glob("tests/**/*.py"))
    cited = re.findall(r"`(test_\w+)`", PAGES[ROOT / "docs/methods.md"])
    assert cited and [name for name in cited if f"def {name}(" not in written] == []


@cache
def anchors_in(page):
    return set(map(anchor, re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)))


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, heading in (t.partition("#") for t in re.findall(r"\]\((.+?)\)", PAGES[page])):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not heading or heading in anchors_in(linked)


def test_the_files_that_the_guide_for_developers_names_exist():
    text = PAGES[ROOT / "docs/development.md"]
    homes = ("", "core", "src/slicewise", "src/slicewise/workspace")
    named = re.findall(r"`([a-z_]+/[a-z_/]*(?:\.py)?)`", text)
    lacking = [name for name in named if not any((ROOT / h / name).exists() for h in homes)]
    assert len(named) > 50 and lacking == []
