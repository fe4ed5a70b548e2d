"""The history accounts for every run of a dataset, in Python, in the shell and on the screen."""

import json

import pytest

import shell
from making import answers, source
from screens import opened, said
from slicewise import OneOf, Rules
from slicewise.workspace.releases import history


@pytest.fixture
def suite(workspace):
    """A suite of the right side. Run 1 is archived, 2 has the left alone, and 4 repeats 3."""
    every = answers([True, False] * 10, side=["left"] * 10 + ["right"] * 10)
    for name, file in (("retired", every), ("partial", every[:10]), ("v3", every)):
        stored = "d" if workspace.datasets.all() else None
        checked = workspace.check(inferences={name: source(file, name)}, dataset=stored)
        workspace.datasets.store(checked, "d")
        workspace.runs.run(name, workspace.suites.get("d"))
    workspace.models.archive("retired")
    rules = Rules(cases={"Right": OneOf("side", ["right"])}, samples="cases")
    right = workspace.suites.save("d", "Right", rules=rules)
    workspace.runs.run("v3", right)
    return right


def test_each_run_is_in_the_table_or_has_a_reason(workspace, suite):
    reasons = workspace.history.left_out(suite).set_index("run")["reason"]
    assert set(workspace.history.table(suite)["run"]) == {4} and list(reasons.index) == [1, 2, 3]
    assert "archived" in reasons[1] and "cannot be scored on this suite" in reasons[2]
    assert "same inferences" in reasons[3]


def test_runs_beyond_the_limit_are_named(workspace, suite, monkeypatch):
    monkeypatch.setattr(history, "_MOST_RUNS", 1)
    assert "Only the newest" in workspace.history.left_out(suite)["reason"][1]


def test_the_shell_and_the_screen_say_so(workspace, suite):
    words = "Left out: run 1 (retired). The model is archived."
    assert words in shell.run("history", "--suite", "Right").stdout
    printed = json.loads(shell.run("history", "--suite", "Right", "--json").stdout)
    assert [each["model"] for each in printed["left_out"]] == ["retired", "partial", "v3"]
    assert words in said(opened("history", suite=str(suite.id)).caption)
