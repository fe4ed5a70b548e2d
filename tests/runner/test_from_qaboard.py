"""A project that was written for QA-Board runs as it does there, or is refused."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from projects import SETTINGS
from slicewise.core.batches.batch import params_of
from slicewise.runner.child import metadata_of
from slicewise.runner.planning import Choices, Planner
from slicewise.runner.project import Limits, Project


def planned(project, batches, **choices):
    project.write({"qa/batches.yaml": batches})
    return Planner(Project(project.root), Choices(**choices)).plan(["x"])


def test_each_input_gets_what_qaboard_would_give_it(quick):
    shutil.copytree(Path(__file__).with_name("qaboard_project"), quick.root, dirs_exist_ok=True)
    quick.code("""
        def run(context):
            if context.params.get("tool_writes_metrics"):
                (context.output_dir / "metrics.json").write_text('{"psnr": 3}')
                return {"is_failed": False}
            return {"psnr": 40, "saw": [context.input_path.read_text().strip(), context.params]}
    """)
    names = ["per-input-configs", "super", "globs", "pair", "dotted", "per-input-database"]
    *runs, tool = quick("batch", *names, "tool-metrics", "--json")["runs"]
    assert [each["metrics"]["saw"] for each in runs] == [
        ["a", {"level": 9}],
        ["a", {"flags": ["a", "b"]}],
        ["b", {}],
        ["a", {}],
        ["a", {"k": 1}],
        ["OTHER", {}],
    ]
    assert runs[3]["configs"] == ["base"] and tool["metrics"]["psnr"] == 3


def test_the_code_finds_qaboards_names_and_its_environment(quick):
    quick.write({"qa/batches.yaml": "all: {inputs: [[a.txt, base, {ENV: {THREADS: 4}}]]}"})
    quick.code("""
        import os, qaboard.config
        from qaboard import config, is_ci
        def metadata(run_context): return {"kind": run_context.input_path.stem}
        def run(context):
            context.obj["note"] = os.environ["THREADS"]
            return {"loss": 1}
        def postprocess(metrics, context):
            obj = context.obj
            assert obj["output_directory"] == context.output_directory == context.output_dir
            seen = [obj["note"], obj["input_path"], obj["input_metadata"], obj["configuration"]]
            return {"seen": [*seen, config["inputs"]["globs"], is_ci, qaboard.config.project]}
    """)
    (run,) = quick("--offline", "batch", "all", "--json", CI="1")["runs"]
    configuration = 'base:{"ENV": {"THREADS": 4}}'
    assert run["metrics"]["seen"] == [
        "4",
        "a.txt",
        {"kind": "a"},
        configuration,
        "*.txt",
        True,
        "kit/isp",
    ]


@pytest.mark.parametrize(
    ("batches", "expected"),
    [
        ("x: {tests: [a.txt]}", [("a.txt", ["usual"])]),
        ("x: {inputs: [a.txt], configs: []}", [("a.txt", [])]),
        ("x: {inputs: [a.txt], matrix: {configuration: [m]}}", [("a.txt", ["m"])]),
        ("configs: [f]\nx: {inputs: [a.txt], matrix: {configs: [m]}}", [("a.txt", ["f", "m"])]),
        ("groups: {x: [y]}\ny: {inputs: [[b.txt]], configs: []}", [("b.txt", [])]),
        ("x: {inputs: ['more/*'], configs: []}", [("more/c.txt", [])]),
        ("x: {inputs: ['more/*.md'], configs: []}", [("more/d.md", [])]),
        (
            ".a: &a [a.txt, more]\nx: {inputs: [*a], configs: []}",
            [("a.txt", []), ("more/c.txt", [])],
        ),
        (".a: &a [a.txt: base]\nx: {inputs: [*a], configs: []}", [("a.txt", ["base"])]),
        ("x: {inputs: [more], configs: [], globs: }", [("more", [])]),
        ("x: {inputs: [more], configs: [], glob: 'm*e'}", [("more", [])]),
        ("x: {inputs: [.], configs: [], glob: c.txt, use_parent_folder: true}", [("more", [])]),
        ("x: {inputs: [more: {glob: '*.md', k: 1}], configs: []}", [("more/d.md", [{"k": 1}])]),
        ("x: {inputs: [more: {type: notes, lsf: {queue: q}}]}", [("more/d.md", ["usual"])]),
        ("x: {inputs: [a.txt: [{type: t}]], configs: []}", [("a.txt", [{"type": "t"}])]),
        (
            "x: {inputs: a.txt, matrix: {a.b: [[5, {c: 6}]]}, configs: '${matrix.a.b[1].c}'}",
            [("a.txt", [6])],
        ),
    ],
)
def test_a_batch_means_what_it_does_in_qaboard(project, batches, expected):
    more = "configs: [usual], types: {notes: {globs: '*.md'}}, globs:"
    project.write({"qaboard.yaml": SETTINGS.replace("globs:", more), "data/more/d.md": ""})
    assert [(r.output.input, r.output.configs) for r in planned(project, batches)] == expected


def test_tuning_can_extend_a_list(project):
    batch = "x: {inputs: [a.txt], configs: [k: {f: [a]}], tuning: {k: [f: [super, b]]}}"
    (run,) = planned(project, batch, tunings=[{"k": {"f": ["super", "c"]}}])
    assert params_of(run.output.configs) == {"k": {"f": ["a", "b", "c"]}}


def test_paths_limits_and_batches_of_one_name(project, monkeypatch):
    monkeypatch.setenv("DATA", str(project.root / "data"))
    settings = """
        project: {name: 'team/{project_path.name}'}
        runners: {local: {timeout: 9, concurrency: 1}}
        inputs:
          database: {path: $DATA}
          groups: ['qa/{subproject}/b*']
          allow_duplicate_batches: true
    """
    metrics = "available_metrics: {.usual: &usual {target: 1}, loss: *usual}"
    other = "x: {inputs: [b.txt: {platform: chip, local: {timeout: 2}}]}"
    project.write({"qaboard.yaml": settings, "qa/metrics.yaml": metrics, "qa/by.yaml": other})
    assert [
        (r.output.input, r.output.platform, r.limits)
        for r in planned(project, "x: {inputs: a.txt}")
    ] == [
        ("a.txt", "linux", Limits(timeout=9, concurrency=1)),
        ("b.txt", "chip", Limits(timeout=2, concurrency=1)),
    ]
    read = Project(project.root)
    assert (read.name, [each.key for each in read.metrics]) == ("team/my project", ["loss"])


def test_the_projects_timeout_and_action_on_existing_apply(quick):
    quick.write(
        {
            "qaboard.yaml": SETTINGS.replace(
                "outputs: {", "outputs: {action_on_existing: assert-exists, "
            )
        }
    )
    assert "It has not been run" in quick("batch", "all", code=1)
    quick.write({"qa/batches.yaml": "all: {inputs: [a.txt], local: {timeout: 0.1}}"})
    quick.code("import time\ndef run(context): time.sleep(30)")
    assert "timed out after 0.1 s" in quick("batch", "all", "--action-on-existing", "run", code=1)


@pytest.mark.parametrize(
    ("file", "text", "command", "words"),
    [
        ("qaboard.yaml", f"{SETTINGS}include: a.yaml", "run -i a.txt", "line 5: 'include' is not"),
        ("../qaboard.yaml", "inputs: {configs: [a]}", "run -i a.txt", "inherit 'inputs.configs'"),
        (
            "qaboard.yaml",
            f"{SETTINGS}gate: {{max_failed_runs: 0}}",
            "batch all --gate",
            "'gate' is",
        ),
        (
            "qaboard.yaml",
            f"{SETTINGS}bit_accuracy: {{patterns: a}}",
            "check-bit-accuracy all",
            "'patterns' is not",
        ),
        ("qaboard.yaml", "outputs: {action_on_existing: sync}", "batch all", "'sync' is not"),
        ("qa/batches.yaml", "all: {inputs: [.], only: {iso: 1}}", "batch all", "'only' is not"),
        ("qa/batches.yaml", "all: {inputs: [.], exclude: a}", "batch all", "'exclude' is not"),
        ("qa/batches.yaml", "all: {inputs: [.], type: pipeline}", "batch all", "A pipeline is not"),
        ("qa/batches.yaml", "all: {inputs: [[a.txt, b.txt]]}", "batch all", "an input itself"),
        ("qa/batches.yaml", ".a: &a [a.txt, z.txt]\nall: {inputs: [*a]}", "batch all", "no input"),
        ("qa/batches.yaml", ".a: &a [more, gone]\nall: {inputs: [*a]}", "batch all", "no input"),
        ("qa/batches.yaml", ".a: &a [more, gone: c]\nall: {inputs: [*a]}", "batch all", "no input"),
        ("qa/batches.yaml", "all: {inputs: [&a [a.txt, gone]]}", "batch all", "no input"),
        ("qa/batches.yaml", "all: {inputs: [a.txt: {configs: [c], k: 1}]}", "batch all", "Move it"),
        ("qa/batches.yaml", "all: {inputs: [a.txt: {ENV: {A: [1]}}]}", "batch all", "ENV cannot"),
        ("qa/main.py", "from lists import iter_inputs", "batch all", "has iter_inputs()"),
    ],
)
def test_what_would_change_results_is_refused_before_any_run(quick, file, text, command, words):
    quick.write({file: text})
    assert words in quick(*command.split(), code=2)
    assert not (quick.root / "output").exists()


def test_a_project_below_another_can_stand_alone(project):
    project.write({"../qaboard.yaml": SETTINGS})  # it has nothing to inherit
    assert Project(project.root).notes == []
    project.write({"../qaboard.yaml": "include: a.yaml", "qaboard.yaml": f"{SETTINGS}root: true"})
    assert Project(project.root).notes == []


def test_a_metadata_function_that_asks_for_the_database_gets_it():
    context = SimpleNamespace(input_path="/data/a.txt", database="/data", rel_input_path="a.txt")
    assert metadata_of(lambda database: {"in": database}, context) == {"in": "/data"}
