"""Results belong to the very code that made them, committed or not."""

import os
import shutil
from pathlib import Path

import pytest

from quick_project import with_one_input
from slicewise.runner.project import Project
from slicewise.runner.working_copy import WorkingCopy

SKIP = "--action-on-existing", "skip"
GATE = "batch", "all", "--gate", "--reference", "good"
READING = """
    from pathlib import Path
    def run(context):
        path = Path("qa/loss.txt")
        return {"loss": float(path.read_text()) if path.exists() else 0.5}
"""


def name_of(project):
    return WorkingCopy(Project(project.root)).commit.short


def pin_good(project, workspace):
    project("--share", "batch", "all")
    workspace.history.pin(workspace.batches.all()[-1].run, "good")


@pytest.mark.long
@pytest.mark.parametrize("kind", ["unstaged", "staged", "untracked", "outside git"])
def test_an_edit_that_never_ran_does_not_pass_on_the_results_of_another(quick, workspace, kind):
    def edit(loss):
        quick.write({"qa/loss.txt": loss})
        if kind == "staged":
            quick.git("add", "qa")

    quick.code(READING)
    if kind in ("unstaged", "staged"):
        quick.write({"qa/loss.txt": "0.5"})
    if kind != "outside git":
        quick.commit("Good")
    pin_good(quick, workspace)
    edit("0.4")
    quick(*GATE)
    assert "(from before)" in quick(*GATE, *SKIP)
    edit("9.0")
    assert "blocks a pass" in quick(*GATE, "--action-on-existing", "assert-exists", code=3)
    assert "from another commit" in quick("check-bit-accuracy", "all", *GATE[3:], code=1)
    assert "loss 9" in quick(*GATE, *SKIP, code=1)


def test_the_name_follows_the_content_wherever_it_is(quick, tmp_path):
    quick.write({"qa/old.txt": "", "lib/tool.c": "1"})
    quick.commit("First")
    quick.git("add", "lib")
    commit = quick.commit("Second")
    names = [name_of(quick)]
    for change in (
        lambda: quick.write({"lib/tool.c": "2"}),
        lambda: quick.write({"lib/tool.c": "3"}),
        lambda: (quick.root / "qa/old.txt").rename(quick.root / "qa/new.txt"),
        lambda: quick.write({"qa/deep/é \n.bin": b"\xff"}),
    ):
        change()
        names.append(name_of(quick))
    assert names[0] == commit[:7] and len(set(names)) == 5
    quick.git("add", "qa", "lib")
    quick.root = Path(shutil.copytree(quick.root, tmp_path / "copy", copy_function=shutil.copy))
    assert name_of(quick) == names[-1]


@pytest.mark.parametrize("in_git", [True, False])
def test_what_is_no_code_leaves_the_name_alone(quick, in_git):
    settings = (quick.root / "qaboard.yaml").read_text()
    quick.write({"qaboard.yaml": settings.replace("name:", "not_code: [scratch/], name:")})
    quick.write({"output/linux/z/kept.py": "1"})
    if in_git:
        quick.commit("First")
        quick.git("add", "output")
        quick.commit("With outputs")
    before = name_of(quick)
    others = "output/linux/z/kept.py output/new.py qa/__pycache__/main.pyc data/new.txt scratch/a/b"
    others += " env/pyvenv.cfg env/lib/x.py store/slicewise.db store/files/ab run.log"
    quick.write(dict.fromkeys(others.split(), "2"))
    assert name_of(quick) == before


def test_edits_count_beside_the_project_in_submodules_and_in_an_ignored_project(quick):
    outer, library = quick, with_one_input(quick.root / "library")
    library.commit("Library")
    outer.commit("First")
    outer.git("-c", "advice.addEmbeddedRepo=false", "add", "library")
    inner, ignored = (with_one_input(outer.root / name) for name in ("inner", "ignored"))
    outer.write({".gitignore": "ignored\ndata"})
    outer.git("add", ".gitignore", "inner")
    outer.commit("Second")
    for project, edited in ((inner, outer), (outer, library), (ignored, ignored)):
        names = set()
        for loss in (2, 3):
            edited.gives(loss)
            names.add(name_of(project))
        assert len(names) == 2 and all("+changes" in name for name in names)


def test_a_commands_own_reports_are_no_edit(quick, workspace):
    quick.code("def run(context): (context.output_dir / 'o').touch(); return {'loss': 1}")
    quick.commit("Good")
    pin_good(quick, workspace)
    quick(*GATE, "--junit", "junit.xml")
    with (quick.root / "printed.txt").open("w") as printed:
        usual = os.dup(1)
        os.dup2(printed.fileno(), 1)
        try:
            assert "(from before)" in quick(*GATE, *SKIP)
        finally:
            os.dup2(usual, 1)
            os.close(usual)
    assert "Bit-accurate" in quick("check-bit-accuracy", "all", *GATE[3:])


def test_an_untracked_source_file_is_a_change_unless_ci_made_it(quick, monkeypatch):
    commit = quick.commit("First")[:7]
    quick.write({"notes.txt": ""})
    assert name_of(quick).startswith(f"{commit}+untracked-")
    quick.write({"qa/override.py": ""})
    assert name_of(quick).startswith(f"{commit}+changes-")
    monkeypatch.setenv("CI", "true")
    assert name_of(quick).startswith(f"{commit}+untracked-")


def test_results_of_another_input_or_without_postprocess_are_made_again(quick, workspace):
    quick.code("""
        def run(context): return {"loss": 0}
        def postprocess(_, context): return {"loss": len(context.input_path.read_text())}
    """)
    quick.commit("Good")
    pin_good(quick, workspace)
    quick("batch", "all", "--no-postprocess")
    assert "loss 1\n" in quick(*GATE, *SKIP)
    quick.write({"data/a.txt": "harder"})
    quick("postprocess", "--input", "a.txt")
    assert "(from before)" not in quick(*GATE, *SKIP, code=1)


def test_results_that_an_edit_postprocessed_do_not_stand_for_the_commit(quick, workspace):
    quick.gives(0.5)
    quick.commit("Good")
    pin_good(quick, workspace)
    quick.gives(9)
    quick.commit("Bad", "feature")
    quick("batch", "all")
    quick.code("def postprocess(*_): return {'loss': 0.5}")
    quick("postprocess", "--input", "a.txt")
    quick.git("checkout", "--quiet", "qa")
    quick(*GATE, *SKIP, code=1)


def test_an_edit_made_while_the_batch_runs_blocks_a_pass(quick, workspace):
    quick.commit("Good")
    pin_good(quick, workspace)
    quick.code("""
        def run(context):
            open(__file__, "a").write("# edited")
            return {"loss": 1}
    """)
    assert "an edit made while it ran" in quick(*GATE, code=3)
