"""`slicewise run` and `postprocess`, through real processes."""

import hashlib
import subprocess

import pytest

from projects import SETTINGS

RUN = "run", "--input", "a.txt"


def test_the_context_has_every_property(project):
    project.write(
        {"qaboard.yaml": SETTINGS.replace("globs:", "configs: [base, {a: {x: 1, y: 1}}], globs:")}
    )
    project.code("""
        import os
        def metadata(absolute_input_path, database, input_path):
            return {"size": absolute_input_path.stat().st_size, "folder": input_path.parent}
        def run(context):
            kinds = {name: type(value).__name__ for name, value in vars(context).items()}
            return vars(context) | {"kinds": kinds, "label": os.environ["QA_LABEL"]}
    """)
    options = "--label", "try", "--platform", "hw-model", "run", "--json", "--tuning", "{a: {y: 2}}"
    seen = project(*options, "--input", "more/c.txt", "--verbose", "-n", "3")["metrics"]
    kinds, data = seen.pop("kinds"), project.root / "data"
    assert seen.pop("output_directory") == seen.pop("obj")["output_directory"] == seen["output_dir"]
    assert seen == {
        "input_path": str(data / "more/c.txt"),
        "rel_input_path": "more/c.txt",
        "input": "more/c.txt",
        "database": str(data),
        "type": "default",
        "input_metadata": {"size": 6, "folder": "more"},
        "configs": ["base", {"a": {"x": 1, "y": 1}}, {"a": {"y": 2}}],
        "params": {"a": {"x": 1, "y": 2}},
        "platform": "hw-model",
        "forwarded_args": ["--verbose", "-n", "3"],
        "output_dir": str(project.root / "output/hw-model--try/more-c--base--a-x-1-y-1--a-y-2"),
        "dryrun": False,
        "id": None,
        "configurations": ["base", {"a": {"x": 1, "y": 1}}],
        "extra_parameters": {"a": {"y": 2}, "forwarded_args": ["--verbose", "-n", "3"]},
        "label": "try",
        "is_failed": False,
    }
    paths = [name for name, kind in kinds.items() if kind.endswith("Path")]
    assert paths == ["input_path", "rel_input_path", "database", "output_dir", "output_directory"]


def test_it_prints_the_folder_the_log_and_the_metrics_and_writes_four_files(project, workspace):
    project.write({"qa/beside.py": "ONE = 1", "mine/__init__.py": "TWO = 2"})
    project.code("""
        import sys, beside, mine, numpy as np
        def run(context):
            print("to out"); print("to err", file=sys.stderr)
            (context.output_dir / "sub").mkdir()
            (context.output_dir / "sub/out.bin").write_bytes(b"xyz")
            heavy = {"pandas", "slicewise"} & set(sys.modules)
            loss = np.float32(beside.ONE + mine.TWO)
            return {"loss": loss, "nan": np.nan, "psnr": np.inf, "heavy": list(heavy)}
    """)
    metrics = {"loss": 3.0, "nan": None, "psnr": "inf", "heavy": [], "is_failed": False}
    folder = project.root / "output/linux/a"
    assert project(*RUN) == f"Outputs: {folder}\nto out\nto err\n{metrics}\n"
    assert (project.read("metrics.json"), project.read("log.txt")) == (metrics, "to out\nto err\n")
    for name, file, data in (("inputs", "a.txt", b"a"), ("outputs", "sub/out.bin", b"xyz")):
        facts = {"sha256": hashlib.sha256(data).hexdigest(), "st_size": len(data)}
        assert project.read(f"manifest.{name}.json") == {file: facts}
    assert not workspace.exists


def test_it_empties_its_own_folder_and_no_other(project):
    project(*RUN)
    project.write({"output/linux/a/old/stale.txt": "", "output/linux/b/mine.txt": "", "kept/x": ""})
    (project.root / "output/linux/a/link").symlink_to(project.root / "kept")
    project(*RUN)
    assert project.read("manifest.outputs.json") == {} and (project.root / "kept/x").exists()
    assert "did not make" in project("run", "--input", "b.txt", code=2)
    assert [each.name for each in (project.root / "output/linux/b").iterdir()] == ["mine.txt"]


def test_inputs_whose_names_look_alike_get_a_folder_each(project):
    project.write({"data/more-c.txt": ""})
    folders = [
        project("run", "-i", n, "--json")["output_dir"] for n in ("more/c.txt", "more-c.txt") * 2
    ]
    assert folders[0] != folders[1] and folders[:2] == folders[2:]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return {'is_failed': True, 'loss': 2}", "returned is_failed"),
        ("1 / 0", "ZeroDivisionError"),
        ("return [1]", "must return a dict"),
        ("pass", "must return a dict"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("import os; os._exit(0)", "ended too early"),
        ("import ctypes; ctypes.string_at(0)", "killed by SIGSEGV"),
        ("return }", "SyntaxError"),
    ],
)
def test_a_failed_run_exits_with_1_says_why_and_is_not_postprocessed(project, body, words):
    project.code(f"def run(context): {body}\ndef postprocess(*_): return {{'is_failed': False}}")
    assert words in project(*RUN, code=1) and project.read("metrics.json")["is_failed"] is True
    assert words in project.read("log.txt") or "is_failed" in body


@pytest.mark.long
def test_a_time_out_ends_what_the_run_started_too(project):
    project.code("""
        import subprocess, time
        def run(context):
            print(subprocess.Popen(["sleep", "600"]).pid)
            time.sleep(600)
    """)
    assert "timed out after 2 s" in project(*RUN, "--timeout", "2", code=1)
    listing = ["ps", "-o", "stat=", "-p", project.read("log.txt").split()[0]]
    assert subprocess.run(listing, capture_output=True, text=True).stdout[:1] in ("", "Z")


def test_an_executable_is_logged_live_and_its_metrics_are_read(project):
    tool = '#!/bin/sh\necho "working on $1"\nuntil [ -e go ]; do sleep 0.05; done\n'
    project.write({"build/tool": tool + 'echo \'{"loss": 0.5}\' > "$2/metrics.json"\n'})
    (project.root / "build/tool").chmod(0o755)
    project.code("""
        import json, subprocess
        def run(context):
            subprocess.run(["build/tool", context.input, context.output_dir], check=True)
            return json.loads((context.output_dir / "metrics.json").read_text())
    """)
    process = project.start(*RUN)
    try:
        process.stdout.readline()
        assert process.stdout.readline() == project.read("log.txt") == "working on a.txt\n"
    finally:
        project.write({"go": ""})
        process.communicate()
    assert project.read("metrics.json") == {"loss": 0.5, "is_failed": False}


TWO_STEPS = """
    def run(context):
        (context.output_dir / "raw.txt").write_text("7")
        print("ran")
        return {"runtime": 3, "loss": 9}
    def postprocess(runtime_metrics, context):
        print("postprocessed")
        raw = int((context.output_dir / "raw.txt").read_text())
        return {"loss": raw / SCALE, "got": runtime_metrics}
"""


def test_postprocess_follows_run_and_can_be_done_again_alone(project):
    project.code(TWO_STEPS.replace("SCALE", "1"))
    assert "has not been run" in project("postprocess", "--input", "a.txt", code=2)
    assert project(*RUN, "--no-postprocess", "--json")["metrics"]["loss"] == 9
    assert project(*RUN, "--json")["metrics"]["got"] == {"runtime": 3, "loss": 9}
    project.code(TWO_STEPS.replace("SCALE", "0"))
    project("postprocess", "--input", "a.txt", code=1)
    project.code(TWO_STEPS.replace("SCALE", "2.0"))
    project("postprocess", "--input", "a.txt")
    assert project.read("metrics.json") == {
        "runtime": 3,
        "loss": 3.5,
        "got": {},
        "is_failed": False,
    }
    assert project.read("log.txt").count("ran\n") == 1


def test_a_dry_run_calls_the_code_and_leaves_the_last_results_alone(project, workspace):
    project.code(
        "def run(context): print('dry' * context.dryrun); return {'loss': context.dryrun * 5}"
    )
    project(*RUN)
    assert "dry\n" in project("--dryrun", "--share", *RUN)
    assert project.read("metrics.json")["loss"] == 0 and not workspace.exists


def test_the_settings_and_git_facts_are_importable_in_the_run_alone(project):
    project.code("""
        import multiprocessing
        from qaboard.config import config, project, commit_id, commit_branch, is_ci
        def in_a_worker(_): return commit_branch
        def run(context):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                branch = pool.apply(in_a_worker, [0])
            globs = config["inputs"]["globs"]
            return {"seen": [globs, project.name, commit_id, branch, is_ci, context.id]}
    """)
    commit = project.commit("First", "feature/x")
    seen = project("--offline", *RUN, "--json", GIT_COMMIT=commit)["metrics"]["seen"]
    assert seen == ["*.txt", "isp", commit, "feature/x", True, None]
    with pytest.raises(ImportError):
        __import__("qaboard")


def test_ci_always_shares_and_the_environment_overrides_the_facts(project, workspace):
    project.code("def run(context): return {'loss': 1, 'id': context.id}")
    facts = {"QA_USER": "robot", "GIT_MESSAGE": "No git here", "CI": "true"}
    made = project(
        "--label", "night", *RUN, "--json", GIT_AUTHORED_DATETIME="2026-03-01T12:00+01:00", **facts
    )
    (record,) = workspace.batches.all()
    batch = workspace.batches.load(record)
    assert (batch.user, batch.label, batch.commit.message) == ("robot", "night", "No git here")
    assert batch.commit.date == "2026-03-01T11:00:00+00:00"
    assert made["metrics"]["id"] == batch.outputs[0].id is not None


def test_the_starter_project_runs_as_it_is(project):
    project.root = project.root.parent / "new"
    project.root.mkdir()
    assert "slicewise init" in project(*RUN, code=2)
    project("init")
    assert "2 succeeded" in project("batch", "example") and "already" in project("init", code=2)


def test_sharing_is_refused_before_a_command_that_would_ignore_it(project):
    assert "--share is for" in project("--share", "runs", code=2)
