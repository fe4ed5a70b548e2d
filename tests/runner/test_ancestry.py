"""Which commit is the reference, in real repositories whose commits all have one date."""

import zipfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from projects import PSNR
from quick_project import QuickProject
from slicewise.core.batches.batch import Batch, Output
from slicewise.core.model.records import BatchRecord
from slicewise.runner.git import current_commit
from slicewise.workspace.batches.references import References


def batch_at(project, **commit):
    return Batch(
        project="p",
        name="ci",
        label="default",
        platform="",
        commit=replace(current_commit(project.root, ["main"]), **commit),
        user="test",
        reference_branches=["main"],
        metrics=[PSNR],
        outputs=[Output(input="a", platform="linux", finished=True, metrics={"psnr": 40})],
    )


class Shared:
    """Batches at real commits, which are known by their messages."""

    def __init__(self, project):
        self.project, self.records = project, []

    def add(self, **commit):
        batch = batch_at(self.project, **commit)
        record = BatchRecord(id=len(self.records), batch=batch, run=None, is_replaced=False)
        self.records.append(record)

    def commit(self, *messages, branch="main"):
        for message in messages:
            self.project.commit(message, branch)
            self.add()

    def reference(self, name=None, **commit):
        references = References(batch_at(self.project, **commit), self.records)
        found = references.named(name) if name else references.usual()
        return found and found.batch.commit.message


@pytest.fixture
def shared(quick):
    return Shared(quick)


def test_a_commit_that_is_run_late_is_its_childs_reference_and_not_the_reverse(quick, workspace):
    quick.gives(0.5)
    parent = quick.commit("Good")
    quick.gives(0.9)
    child = quick.commit("Worse")
    quick("--share", "batch", "all")
    quick.git("checkout", "--quiet", "HEAD~1")
    assert "No earlier batch" in quick("--share", "batch", "all", "--gate", code=3)
    quick.git("checkout", "--quiet", "main")
    quick("batch", "all", "--gate", code=1)
    first, second = workspace.batches.all()
    assert [each.batch.commit.id for each in (first, second)] == [parent, child]
    assert [workspace.batches.reference(each.batch) for each in (first, second)] == [None, first]
    history = workspace.history.table(workspace.suites.get("kit/isp: all"))
    assert history["value"].tolist() == [0.5, 0.9]


def test_ancestry_wins_over_dates_and_over_the_order_of_sharing(quick, shared):
    ids = [quick.commit(message) for message in "ABCD"]
    for at, year in ((2, 2001), (0, 2030), (1, 2020)):
        quick.git("checkout", "--quiet", ids[at])
        shared.add(date=f"{year}-01-01T00:00:00+00:00")
    assert shared.reference() == "A"
    quick.git("checkout", "--quiet", "-b", "old", ids[2])
    assert shared.reference() == "B"
    quick.commit("Side", "feature")
    assert (shared.reference(), shared.reference("main")) == ("C", "C")


def test_a_commit_made_on_a_detached_head_is_not_on_the_branch(quick, shared):
    shared.commit("A", "B")
    quick.git("checkout", "--quiet", "HEAD~1")
    quick.git("commit", "--quiet", "--allow-empty", "--message", "Stray")
    shared.add()
    assert shared.reference() == "B"
    quick.git("checkout", "--quiet", "main")
    assert shared.reference() == "A"


def test_an_amended_commit_is_no_reference(quick, shared):
    shared.commit("A", "Mistake")
    quick.git("commit", "--quiet", "--allow-empty", "--amend", "--message", "B")
    assert shared.reference() == "A"
    quick.commit("Side", "feature")
    assert (shared.reference(), shared.reference("main")) == ("A", "A")


def test_after_a_fast_forward_a_branch_is_the_reference_but_not_its_own(quick, shared):
    shared.commit("A")
    shared.commit("F1", "F2", branch="feature")
    quick.git("checkout", "--quiet", "-B", "main")
    assert shared.reference() == "A"
    quick.commit("Next", "another")
    assert (shared.reference(), shared.reference("main")) == ("F2", "F2")


def test_a_merged_branch_is_neither_a_reference_nor_held_against_its_merge(quick, shared):
    shared.commit("A")
    shared.commit("F", branch="feature")
    quick.git("checkout", "--quiet", "main")
    quick.git("merge", "--quiet", "--no-ff", "--message", "Merge", "feature")
    shared.add()
    assert shared.reference() == "A"
    quick.git("checkout", "--quiet", "HEAD^2")
    assert shared.reference() == "A"


def test_shallow_clones_know_their_parents(quick, shared, tmp_path):
    ids = [quick.commit(message) for message in "ABC"]
    for at in (2, 0, 1):
        quick.git("checkout", "--quiet", "-B", "main", ids[at])
        quick.git("clone", "--quiet", "--depth", "1", quick.root.as_uri(), tmp_path / str(at))
        shared.project = QuickProject(tmp_path / str(at))
        shared.add()
    assert shared.reference() == "A"
    shared.project = QuickProject(tmp_path / "2")
    assert shared.reference() == "B"


def test_a_retry_with_other_untracked_files_is_not_held_against_its_first_try(shared):
    shared.commit("A", "B")
    shared.add(edits="11111111", message="B with more files")
    assert [shared.reference(name, edits="22222222") for name in (None, "main")] == ["A", "A"]
    assert shared.reference(edits="22222222", has_changes=True) == "B"


def test_batches_of_the_first_format_are_references(quick, workspace):
    with zipfile.ZipFile(Path(__file__).parents[1] / "team/formats/workspace-0001.zip") as archive:
        archive.extractall(workspace.path)
    first, second = workspace.batches.all()
    assert workspace.batches.reference(second.batch) == first
    for branch in ("main", "feature"):
        quick.commit("New", branch)
        assert workspace.batches.reference(batch_at(quick)) == second
    comparison = workspace.batches.compare(workspace.batches.load(second), batch_at(quick))
    assert comparison.change.value == 8
