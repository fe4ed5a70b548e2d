"""A milestone keeps the outputs that were pinned, and experiments do not replace each other."""

import pytest

from driving import server
from projects import share

GATE = "batch", "all", "--gate", "--reference", "v1"


def psnr(workspace, record):
    return workspace.batches.load(record).outputs[0].metrics["psnr"]


def test_a_milestone_and_a_run_keep_their_outputs_when_the_commit_is_shared_again(workspace):
    pinned = share(workspace, 1, {"a": 40})
    workspace.history.pin(pinned.run, "v1")
    share(workspace, 1, {"a": 31})
    batch = share(workspace, 2, {"a": 35}).batch
    found = [workspace.batches.reference(batch, name) for name in ("v1", "milestone", None)]
    found += [workspace.batches.milestones("p")["v1"], workspace.batches.of_run(pinned.run)]
    assert [psnr(workspace, each) for each in found] == [40, 40, 31, 40, 40]


def test_each_batch_gets_its_own_milestone_of_a_name(workspace):
    own, other = (share(workspace, 1, {"a": 40}, name=name) for name in ("ci", "nightly"))
    for each in (own, other):
        workspace.history.pin(each.run, "v1")
    batch = share(workspace, 2, {"a": 35}).batch
    assert [workspace.batches.reference(batch, name) for name in ("v1", "milestone")] == [own, own]


def test_sharing_an_old_commit_keeps_the_inputs_that_were_added_since(workspace):
    share(workspace, 2, {"a": 31, "b": 31})
    share(workspace, 1, {"a": 31})
    assert workspace.datasets.get("p: ci").samples == 2


def test_experiments_at_one_commit_are_all_kept(quick, workspace):
    quick.commit("First")
    for user, loss in (("ann", 0.1), ("bob", 0.2)):
        quick.gives(loss)
        quick("--share", "batch", "all", QA_USER=user)
    for user in ("cat", "dan"):
        quick("--share", "batch", "all", "--tuning", f"{{by: {user}}}", QA_USER=user)
    kept = [(each.batch.user, each.run.metrics["loss"]) for each in workspace.batches.all()]
    assert kept == [("ann", 0.1), ("bob", 0.2), ("cat", 0.2), ("dan", 0.2)]


@pytest.mark.long
def test_on_a_server_a_milestone_outlasts_retries_and_an_old_commit_finds_its_parent(
    quick, workspace, monkeypatch
):
    quick.code("import os\ndef run(context): return {'loss': float(os.environ['LOSS'])}")
    quick.commit("First")
    with server(workspace.path) as url:
        monkeypatch.setenv("SLICEWISE_URL", url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        first = quick("batch", "all", "--json", CI="true", LOSS="0.1")["shared"]["run"]
        workspace.history.pin(first, "v1")
        retry = quick(*GATE, "--json", CI="true", LOSS="0.9", code=1)
        assert workspace.runs.get(retry["shared"]["run"]).metrics["loss"] == 0.9
        for message in ("Second", "Third"):
            quick.commit(message)
        found = quick(*GATE, "--json", CI="true", LOSS="0.2", code=1)
        assert found["comparison"]["change"]["value"] == 0.1
        quick.git("checkout", "--quiet", "HEAD~1")
        found = quick("batch", "all", "--gate", "--json", LOSS="0.4")
        assert found["comparison"]["change"]["value"] == -0.5
