"""`slicewise batch`, through real processes."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from projects import environment

COUNTING = """
    from pathlib import Path
    def run(context):
        with Path("calls").open("a") as calls:
            calls.write(context.input[-5])
        return {"loss": 1 / (context.input != "b.txt")}
    def postprocess(runtime_metrics, context):
        return {"again": not runtime_metrics}
"""


def test_one_failure_stops_nothing_and_existing_results_are_treated_as_asked(project):
    def batch(action, code=1):
        project.write({"calls": ""})
        runs = project("batch", "all", "--action-on-existing", action, "--json", code=code)["runs"]
        return "".join(sorted((project.root / "calls").read_text())), runs

    project.code(COUNTING)
    assert batch("assert-exists")[0] == ""
    calls, runs = batch("run")
    assert (calls, [each["metrics"]["is_failed"] for each in runs]) == ("abc", [False, True, False])
    assert batch("skip")[0] == "b"
    project.code(COUNTING.replace("b.txt", "nothing"))
    calls, runs = batch("postprocess", code=0)
    assert (calls, [each["metrics"]["again"] for each in runs]) == ("b", [True, False, True])
    assert (batch("assert-exists", code=0)[0], batch("run", code=0)[0]) == ("", "abc")


def test_jobs_run_at_once_with_progress_and_get_the_further_arguments(project):
    project.code("""
        import time
        from pathlib import Path
        def run(context):
            Path(f"started-{context.input[-5]}").touch()
            while len(list(Path().glob("started-*"))) < 3:
                time.sleep(0.02)
            return {"arguments": " ".join(context.forwarded_args)}
    """)
    printed = project("batch", "all", "--jobs", "3", "--timeout", "60", "--fast", "yes")
    assert "[3/3]" in printed and printed.count(": arguments --fast yes") == 3


def test_ctrl_c_leaves_and_shares_what_finished(project, workspace):
    project.code("""
        import time
        def run(context):
            time.sleep(600 * (context.input != "a.txt"))
            return {"loss": 1}
    """)
    process = project.start("--share", "batch", "all", "--jobs", "1")
    first = process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert "2 were stopped" in process.communicate()[0] and process.returncode == 130
    assert first.startswith("[1/3] a.txt") and project.read("metrics.json")["loss"] == 1
    (run,) = workspace.runs.all()
    assert (run.samples, run.missing) == (1, 2)


@pytest.mark.long
def test_results_from_elsewhere_are_imported_and_checked_bit_for_bit(project, workspace):
    project.write({f"data/standard/{name}/output.bin": name for name in ("a", "b")})
    project.write(
        {
            "qa/batches.yaml": """
                ours: {inputs: [a.txt, b.txt]}
                theirs: {inputs: [a.txt, b.txt], configs: [benchmark: standard]}
            """
        }
    )
    project.code("""
        import shutil
        def run(context):
            if benchmark := context.params.get("benchmark"):
                theirs = context.database / benchmark / context.rel_input_path.with_suffix("")
                shutil.copytree(theirs, context.output_dir, dirs_exist_ok=True)
            else:
                (context.output_dir / "output.bin").write_text("a")
            return {"is_failed": False}
    """)
    project("--share", "batch", "theirs")
    workspace.history.pin(workspace.batches.all()[0].run, "standard")
    project("batch", "ours")
    found = project("check-bit-accuracy", "ours", "--reference", "standard", "--json", code=1)
    assert [(f["input"], f["status"]) for f in found["files"]] == [
        ("b.txt", "differs"),
        ("a.txt", "identical"),
    ]
    assert "Bit-accurate" in project("check-bit-accuracy", "theirs", "--reference", "milestone")


@pytest.mark.long
def test_the_gate_needs_no_sharing_and_takes_any_name_that_git_knows(project, workspace):
    commit = project.commit("Good")
    project("--share", "batch", "all")
    project("--share", "batch", "all", "--config", "{trial: 1}")
    project.code("def run(context): return {'loss': 1.2 if context.input == 'b.txt' else 0.1}")
    project.commit("Better on average", "feature")
    assert "No batch 'all' was shared at 'nope'" in project(
        "batch", "all", "--reference", "nope", code=2
    )
    assert "from another commit" in project("check-bit-accuracy", "all", code=1)
    options = "--reference", "HEAD~1", "--junit", "j.xml", "--action-on-existing", "skip"
    found = project("batch", "all", "--gate", *options, "--json", code=1)
    assert (
        found["comparison"]["flips"]["broken"] == 1 and found["comparison"]["change"]["value"] < 0
    )
    shared = [(each.batch.commit.id, each.batch.name) for each in workspace.batches.all()]
    assert shared == [(commit, "all"), (commit, "all (tuning)")]
    assert "<failure" in (project.root / "j.xml").read_text()


@pytest.mark.long
def test_the_denoisers_third_commit_is_worse_on_thin_lines_and_the_gate_says_so(
    tmp_path, workspace
):
    script = Path(__file__).parents[2] / "examples/denoise/make_history.py"
    printed = subprocess.check_output(
        [sys.executable, script, tmp_path / "repo"], env=environment(), text=True
    )
    assert "FAIL. On scene = cables" in printed and printed.endswith("[3, 0, 1]\n")
    records = [each for each in workspace.batches.all() if each.batch.name == "scenes"]
    assert [each.batch.commit.branch for each in records] == ["main", "main", "smoother"]
    comparison = workspace.compare(records[1].run, records[2].run)
    assert comparison.verdict.reason in printed and comparison.change.value > 0
    assert comparison.broken()["id"].tolist() == ["noisy/cables-high.png", "noisy/cables-low.png"]
    history = workspace.history.table(workspace.suites.get("denoise: scenes"))
    assert list(history["model"].unique()) == [each.batch.model for each in records]


def test_results_made_with_other_arguments_do_not_stand_for_the_plain_batch(project):
    project.code("def run(context): return {'loss': len(context.forwarded_args)}")
    (project.root / "old.xml").write_text("<testsuites/>")
    skip = "batch", "all", "--json", "--action-on-existing", "skip"
    for more, loss in [(["--", "extra"], 1), (["--junit", "old.xml"], 0)]:
        assert {run["metrics"]["loss"] for run in project(*skip, *more)["runs"]} == {loss}
    assert not (project.root / "old.xml").exists()
