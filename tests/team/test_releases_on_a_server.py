"""With `SLICEWISE_URL`, decisions, history and rules are the server's, and not the local ones."""

import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

import histories
import shell
from driving import server
from histories import answers, labels, upload
from making import source
from slicewise import SlicewiseError, Workspace
from slicewise.web.receipts import answer_once
from slicewise.workspace.releases.release_requests import (
    DecisionRequest,
    HistoryRequest,
    RulesRequest,
)
from slicewise.workspace.sharing.remote import Pull, Remote

LIMIT = '[[limits]]\nmetric = "accuracy"\nleast = 0.999'


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("served"))
    suite = histories.begin(workspace)
    for name, wrong in (("worse", 12), ("better", 3)):
        upload(workspace, name, answers(wrong))
        workspace.runs.run(name, suite)
    token = workspace.tokens.add("ann")
    with server(workspace.path, "--sign-in") as url:
        yield workspace, url, token


@pytest.fixture
def team(served, monkeypatch):
    """The server's workspace, with the environment that leads to it."""
    workspace, url, token = served
    monkeypatch.setenv("SLICEWISE_URL", url)
    monkeypatch.setenv("SLICEWISE_TOKEN", token)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return workspace


def add_dataset(workspace, name, *models):
    workspace.datasets.store(workspace.check(truth=source(labels())), name)
    for model in models:
        upload(workspace, model, answers(6), name)
    return [workspace.runs.run(model, workspace.suites.get(name)) for model in models]


@pytest.mark.long
def test_each_command_prints_what_it_would_on_the_servers_machine(
    team, filled, tmp_path, monkeypatch
):
    twin = shutil.copytree(team.path, tmp_path / "twin")
    local_decisions = filled.decisions.all()
    (rules := tmp_path / "rules.toml").write_text("margin = 0.02\nexact = true")
    report, on_suite = tmp_path / "report.html", ["--dataset", "Signs", "--suite", "Release"]
    monkeypatch.setenv("LOGNAME", "ann")
    commands = [
        ["decide", "reject", "run:2", "--reason", "Worse", "--report", report],
        ["decide", "approve", "better", "--reason", "Ok", "--rules", rules, "--json", *on_suite],
        ["history", "--pin", "run:v1", "--metric", "accuracy"],
        ["rules", "--load", rules, "--replace", *on_suite],
    ]
    for command in commands:
        there = shell.run(*command)
        if "--report" in command:
            assert "Worse" in report.read_text()
        with monkeypatch.context() as patch:
            patch.delenv("SLICEWISE_URL")
            here = shell.run(*command, "--workspace", twin)
        assert (there.returncode, there.stderr) == (0, "")
        timeless = [re.sub('"created_at": ".*"', "", each.stdout) for each in (here, there)]
        assert timeless[0] == timeless[1]

    made = [(d.action, d.candidate.model, d.made_by) for d in team.decisions.all("Signs")[1:]]
    assert made == [("reject", "worse", "ann"), ("approve", "better", "ann")]
    assert [each.run.id for each in team.history.milestones("Signs")] == [1]
    assert "margin = 0.02" in shell.run("rules", *on_suite).stdout
    assert len(json.loads(shell.run("history", "--json", *on_suite).stdout)["decisions"]) == 3
    assert filled.decisions.all() == local_decisions


def test_the_server_judges_by_its_own_rules_and_signs_with_the_token(team):
    (run,), remote = add_dataset(team, "Judged", "judged"), Remote.from_environment()
    remote.rules(RulesRequest(dataset="Judged", load=LIMIT, replace=True))
    asked = {"candidate": "judged", "reason": "Why not", "account": "bob"}
    with pytest.raises(SlicewiseError, match="Only a pass can be approved"):
        remote.decide(DecisionRequest(action="approve", **asked))
    with pytest.raises(SlicewiseError, match="no metric"):
        remote.history(HistoryRequest(pin=str(run.id), metric="nonsense"))
    assert team.decisions.all("Judged") == team.history.milestones("Judged") == []
    assert remote.decide(DecisionRequest(action="waive", **asked)).decision["made_by"] == "ann"


def test_changing_everyones_rules_must_be_confirmed(team):
    add_dataset(team, "Ruled")
    remote = Remote.from_environment()

    def load(text, suite, **more):
        return remote.rules(RulesRequest(dataset="Ruled", suite=suite, load=text, **more)).version

    left = '[cases]\nLeft = { where = { side = "l" } }'
    assert [load(left, "New"), load(left, "New")] == [1, 1]
    for name in ("New", " New "):
        with pytest.raises(SlicewiseError, match=r"in 'margin'.*--replace"):
            load(f"margin = 0.5\n{left}", name)
    with pytest.raises(SlicewiseError, match=r"test cases 'Left'.*--replace"):
        load(left.replace('"l"', '"r"'), "Another")
    assert team.suites.get("Ruled", "New").version == 1
    assert load(f"margin = 0.5\n{left}", "New", replace=True) == 2


def test_a_decision_that_is_sent_again_is_recorded_once(team, monkeypatch):
    old, new = add_dataset(team, "Retried", "old", "new")
    team.decisions.record("approve", None, old, reason="First")
    action = "approve" if team.decisions.verdict(old, new).outcome == "pass" else "waive"
    team.decisions.record(action, old, new, reason="Second")
    send, sent = requests.Session.request, []

    def losing_answers(*arguments, **options):
        """Send it twice at once and lose both answers, and then let the retry through."""
        sent.append(arguments)
        if len(sent) > 1:
            return send(*arguments, **options)
        with ThreadPoolExecutor(2) as pool:
            assert all(pool.map(lambda _: send(*arguments, **options).content, range(2)))
        raise requests.ConnectionError

    monkeypatch.setattr("requests.Session.request", losing_answers)
    monkeypatch.setattr("slicewise.workspace.sharing.remote._PAUSES", (0,))
    asked = DecisionRequest(action="reject", candidate="production", dataset="Retried", reason="No")
    assert Remote.from_environment().decide(asked).production == "old"
    assert [each.action for each in team.decisions.all("Retried")] == ["approve", action, "reject"]
    assert Remote.from_environment().decide(asked).production is None  # a new command


def test_work_that_broke_off_or_was_refused_is_not_begun_again(workspace):
    def crash():
        raise MemoryError

    def refuse():
        raise SlicewiseError("Not so.")

    with pytest.raises(MemoryError):
        answer_once(workspace, b"first", crash)
    with pytest.raises(SlicewiseError, match="may have taken effect"):
        answer_once(Workspace(workspace.path), b"first", lambda: b"{}")
    for work in (refuse, crash):
        with pytest.raises(SlicewiseError, match=r"^Not so\.$"):
            answer_once(workspace, b"second", work)
    for receipt in (workspace.path / "receipts").iterdir():
        os.utime(receipt, (0, 0))
    assert answer_once(workspace, b"third", lambda: b"{}") == b"{}"
    assert len(list((workspace.path / "receipts").iterdir())) == 1


def test_a_pull_of_an_old_run_brings_the_newest_ground_truth(team, other):
    (run,) = add_dataset(team, "Corrected", "early")
    for label in (1, 2):
        corrected = labels().assign(label=lambda t, to=label: t["label"].mask(t["id"] == 0, to))
        team.datasets.store(team.check(truth=source(corrected), dataset="Corrected"))
    Remote.from_environment().pull(other, Pull(runs=[f"run:{run.id}"]))
    here, there = (each.runs.repeat(each.runs.get(run.id)) for each in (other, team))
    assert here.metrics == there.metrics != run.metrics


def test_a_name_that_may_be_the_servers_is_not_taken_for_a_local_one(team, filled, tmp_path):
    filled.tokens.add("ann")
    runs, bundle = filled.runs.all(), tmp_path / "signs.zip"
    for command in (
        ["delete", "run", "3", "--workspace", filled.path],
        ["tokens", "--revoke", "ann"],
        ["export", bundle, "--dataset", "Signs"],
    ):
        done = shell.run(*command)
        assert done.returncode == 2 and "unset SLICEWISE_URL" in done.stderr
    assert filled.runs.all() == runs and not filled.tokens.all()[0].revoked
    assert not bundle.exists()
    assert "in use" in shell.run("tokens", "--workspace", filled.path).stdout
