"""A message names an option by its flag in the shell, and by its control in the app."""

import ast
import copy
import re
from pathlib import Path

import pytest

import slicewise
from making import check, compare, source
from slicewise import Workspace
from slicewise.core.messages import RUN_OPTION_LABELS, in_app, option_hint
from slicewise.core.model.notes import Note, doubt, with_notes_as_json, with_notes_from_json
from slicewise.core.model.options import declared_options

PACKAGE = Path(slicewise.__file__).parent
SHELL_ONLY = ("cli", "runner")

ROWS = [(at, ("cat", "dog")[at % 2]) for at in range(200)]
TRUTH = "id,label\n" + "".join(f"{at},{label}\n" for at, label in ROWS)
GOOD = "id,prediction\n" + "".join(f"{at},{label if at % 7 else 'cat'}\n" for at, label in ROWS)
MISNAMED = GOOD.replace("dog", "dogs")


def modules():
    # The top folders are listed one by one, since some are links, which rglob does not follow.
    yield from PACKAGE.glob("*.py")
    for folder in PACKAGE.iterdir():
        if folder.is_dir() and folder.name not in SHELL_ONLY:
            yield from folder.rglob("*.py")


def test_no_message_spells_out_the_hint_at_an_option():
    paths, found = list(modules()), []
    assert PACKAGE / "core/errors.py" in paths
    for path in paths:
        text = path.read_text(encoding="utf-8")
        if "(--" not in text:
            continue
        nodes = list(ast.walk(ast.parse(text)))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        found += [
            f"{path}:{node.lineno}"
            for node in nodes
            if isinstance(node, ast.Constant)
            and node not in docstrings
            and "(--" in str(node.value)
        ]
    assert not found, "Write these with option_hint, so that the app can name its control."


def test_a_refused_file_names_the_control():
    error = check("id,a,b\n0,x,y\n1,y,x\n", truth=TRUTH, task="classification").error
    assert "Choose one (--column prediction=NAME or --column score=NAME)." in str(error)
    assert "Choose one (Predicted label or Score)." in in_app(error.message)
    assert "--" not in in_app(error.message)


def test_a_doubt_in_a_verdict_names_the_control():
    comparison = compare(GOOD, MISNAMED, truth=TRUTH)
    blocking = next(each for each in comparison.all_checks if each.kind == "doubt")
    for text in (comparison.verdict.reason, blocking.finding):
        assert "(--class-map dogs=dog)" in text and "(--confirm candidate:class-names)" in text
        assert "(Class map: dogs=dog)" in in_app(text) and "--" not in in_app(text)


def test_a_stored_doubt_names_the_control(tmp_path):
    workspace = Workspace(tmp_path)
    checked = workspace.check(truth=source(TRUTH), inferences={"new": source(MISNAMED, "new")})
    workspace.datasets.store(checked, "pets")
    run = workspace.runs.run("new", workspace.suites.get("pets"))
    note = Workspace(tmp_path).evaluate(run).doubts[0].note
    assert "(--class-map dogs=dog)" in note
    assert "(Class map: dogs=dog)" in in_app(note.text) and "--" not in in_app(note)


@pytest.mark.parametrize("level", ["info", "warning"])
def test_a_note_keeps_both_wordings_when_it_is_stored_or_copied(level):
    note = Note("Say which" + option_hint("--positive", "CLASS") + ".", level=level, file="a.csv")
    (stored,) = with_notes_from_json(with_notes_as_json({"notes": [note]}))["notes"]
    for each in (stored, copy.deepcopy(note)):
        assert each == note and in_app(each).endswith("a.csv: say which (Positive class).")


def test_a_note_that_was_stored_without_the_apps_wording_shows_the_shells():
    note = doubt("cut-short", "It is short.", "Say so" + option_hint("--partial") + ".")
    stored = note.to_dict()
    del stored["remedy_in_app"]
    assert in_app(Note.from_dict(stored)) == note


def test_the_app_names_a_task_s_option_as_its_field_is_labelled():
    options = declared_options()
    assert {name: options[name].label for name in RUN_OPTION_LABELS} == RUN_OPTION_LABELS
    hinted = {
        name
        for path in modules()
        for flag in re.findall(r'option_hint\(\s*"--([a-z-]+)"', path.read_text(encoding="utf-8"))
        if (name := flag.replace("-", "_")) in options
    }
    assert "tolerance" in hinted
    assert not [name for name in hinted if "--" in in_app(option_hint(options[name].flag))]


def test_the_app_shortens_the_paths_in_stored_notes(tmp_path):
    folder = tmp_path / "results"
    folder.mkdir()
    for name, text in (("truth.csv", TRUTH), ("v1.csv", GOOD)):
        (folder / name).write_text(text)
    workspace = Workspace(tmp_path / "workspace")
    checked = workspace.check(truth=folder / "truth.csv", inferences={"v1": folder / "v1.csv"})
    workspace.datasets.store(checked, "pets")
    run = workspace.runs.run("v1", workspace.suites.get("pets"))
    notes = Workspace(workspace.path).evaluate(run).notes
    about_files = [note for note in notes if str(folder) in note]
    assert len(about_files) == 2
    assert all(in_app(note).startswith(str(Path("…", "results"))) for note in about_files)
