"""What the three YAML files stand for, and what is said of a bad one."""

import re

import pytest

from projects import SETTINGS
from slicewise import SlicewiseError
from slicewise.core.batches.batch import MetricSpec, keyed, params_of
from slicewise.runner.planning import Choices, Planner
from slicewise.runner.project import Project


def planned(project, batches, *names, **choices):
    project.write({"qa/batches.yaml": batches})
    runs = Planner(Project(project.root), Choices(**choices)).plan(names or ["x"])
    return [each.output for each in runs]


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ("[b.txt, a.txt, b.txt]", ["b.txt", "a.txt"]),
        ("[more]", ["more/c.txt"]),
        ("'*.txt'", ["a.txt", "b.txt"]),
        ("['**/c.*', 007, '[x].txt']", ["more/c.txt", "007", "[x].txt"]),
    ],
)
def test_inputs_are_files_folders_or_globs(project, inputs, expected):
    project.write({"data/more/notes.md": "", "data/007": "", "data/more/.hidden.txt": ""})
    if "[x]" in inputs:
        project.write({"data/[x].txt": ""})
    assert [each.input for each in planned(project, f"x: {{inputs: {inputs}}}")] == expected


def test_configs_merge_deeply_and_the_later_one_wins(project):
    batches = """
        .base: &base [base, {isp: {denoise: 1, sharpen: 1}}]
        x:
          configurations: [*base, isp: {sharpen: 2}]
          inputs:
          - a.txt:
          - b.txt: [night, isp: {denoise: 3}]
          - [b.txt, {crop: left}]
    """
    plain, night, cropped = outputs = planned(project, batches, configs=[{"seed": 1}])
    assert params_of(plain.configs) == {"isp": {"denoise": 1, "sharpen": 2}, "seed": 1}
    assert params_of(night.configs)["isp"] == {"denoise": 3, "sharpen": 2}
    assert "night" in night.configs and params_of(cropped.configs)["crop"] == "left"
    assert list(keyed(outputs))[1:] == [
        "b.txt [base, night, isp.denoise=3]",
        "b.txt [base, crop=left, isp.denoise=1]",
    ]


def test_aliases_nest_and_take_patterns(project):
    batches = """
        aliases: {all: [first, 'day-*'], first: [night]}
        .shared: &shared {configs: [c]}
        night: {<<: *shared, inputs: [a.txt]}
        day-1: {inputs: [b.txt]}
        day-2: {inputs: [b.txt, more]}
    """
    outputs = planned(project, batches, "all")
    assert [(each.input, each.configs) for each in outputs] == [
        ("a.txt", ["c"]),
        ("b.txt", []),
        ("more/c.txt", []),
    ]


def test_a_matrix_and_a_grid_multiply(project):
    batches = """
        x:
          inputs: [a.txt]
          configs: ['v${matrix.at[x]}', k: '${matrix.at[x]}']
          matrix: {platform: [linux, hw], configs: [[p, q], r], at: [{x: 1}, {x: 2}]}
          tuning: {t: [0.5, 1]}
    """
    outputs = planned(project, batches, tunings=[{"u": 1}, {"u": 2}])
    assert len(keyed(outputs)) == 32 and {each.platform for each in outputs} == {"linux", "hw"}
    assert outputs[0].configs == ["v1", {"k": 1}, "p", "q", {"t": 0.5, "u": 1}]


def test_a_database_for_each_system_types_of_input_and_notes_on_other_keys(project):
    settings = """
        project: {url: somewhere, entrypoint: qa/main.py}
        runners: {default: lsf}
        inputs:
          database: {linux: data, windows: 'F:/data'}
          batches: [qa/b*.yaml]
          types: {default: text, text: {globs: a.*}, clip: {globs: c.txt, use_parent_folder: true}}
    """
    project.write({"qaboard.yaml": settings})
    outputs = planned(project, "x: {inputs: [.]}\ny: {type: clip, inputs: [.]}", "x", "y")
    assert [each.input for each in outputs] == ["a.txt", "more"]
    assert Project(project.root / "data/more").notes == [
        "qaboard.yaml, line 2: 'url' is ignored.",
        "qaboard.yaml, line 3: 'default' is ignored.",
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_metrics_however_the_file_was_saved(project, encoding):
    text = "available_metrics:\r\n  t: {label: Durée, target: 1e-3, scale: 1000, suffix: ms}\r\n"
    text += "  psnr: {smaller_is_better: false}\r\n  bare:\r\ndefault_metric: psnr\r\n"
    project.write({"qa/metrics.yaml": text.encode(encoding)})
    assert Project(project.root).metrics == [
        MetricSpec(key="psnr", label="psnr", smaller_is_better=False),
        MetricSpec(key="t", label="Durée", target=0.001, scale=1000, suffix="ms"),
        MetricSpec(key="bare", label="bare", smaller_is_better=True),
    ]


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)
)


@pytest.mark.parametrize(
    ("file", "text", "line", "words"),
    [
        ("qaboard.yaml", "project:\n  name: a\n entrypoint: b", 3, "Check the indentation"),
        ("qaboard.yaml", "project:\n  entrypoint: qa/none.py", 2, "no file 'qa/none.py'"),
        ("qaboard.yaml", "\ninputs: [a]", 2, "must be a mapping"),
        ("qaboard.yaml", "inputs:\n  database: nowhere", 2, "Name the one that holds"),
        ("qaboard.yaml", "inputs:\n  database: {windows: x}", 2, "Add `linux: PATH`"),
        ("qaboard.yaml", f"{SETTINGS}x: !!python/object/apply:os.mkdir [made]", 5, "plain value"),
        ("qaboard.yaml", "a: &a [*a]", 1, "holds itself"),
        ("qaboard.yaml", BOMB, 7, "Use fewer"),
        ("qa/metrics.yaml", "available_metrics:\n  a:\n    target: high", 3, "Write a number"),
        ("qa/metrics.yaml", "available_metrics:\n  a: {smaller_is_better: 0}", 2, "true or false"),
        ("qa/metrics.yaml", "psnr: {target: 1}", 1, "under `available_metrics:`"),
        ("qa/batches.yaml", "all:\n  inputs:\n  - a.txt\n  - z.txt", 4, "no input 'z.txt'"),
        ("qa/batches.yaml", "all:\n  input: [a.txt]", 1, "under `inputs:`"),
        ("qa/batches.yaml", "aliases:\n  all:\n  - all", 3, "holds itself"),
        ("qa/batches.yaml", "aliases:\n  all: [typo]", 2, "no batch 'typo'"),
        ("qa/batches.yaml", "all:\n  inputs: a.txt\n  configs: ['${matrix.k}']", 3, "Add it"),
        ("qa/batches.yaml", "all:\n  inputs: a.txt\n  matrix: {k: []}", 3, "List some"),
    ],
)
def test_a_bad_config_names_its_file_its_line_and_a_remedy(project, file, text, line, words):
    project.write({file: text})
    with pytest.raises(SlicewiseError, match=f"^{file}, line {line}: .*{re.escape(words)}"):
        Planner(Project(project.root), Choices()).plan(["all"])
