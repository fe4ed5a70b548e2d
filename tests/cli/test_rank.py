"""`slicewise rank`, and `compare` on files of seeds."""

import json

import pandas as pd
import pytest
from junitparser import JUnitXml

from contenders import Animals
from in_process import command
from slicewise import Limit, Rules


@pytest.fixture
def animals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = Animals()
    made.models = made.five()
    made.written(tmp_path, made.models)
    return made


FILES = [f"v{at}.csv" for at in range(1, 6)]
TRUTH = ["--truth", "truth.csv", "--slice-by", "weather"]


def ranked(*arguments):
    code, printed = command("rank", *arguments, "--json")
    assert code == 0, printed
    return json.loads(printed)


def essence(result):
    keys = ("model", "value", "tied_with_best", "verdict", "reason", "slices", "metrics")
    return [{key: each[key] for key in keys} for each in result["models"]]


@pytest.mark.long
def test_files_one_table_stored_runs_and_python_agree(animals, workspace):
    pd.concat(t.assign(model=name) for name, t in animals.models.items()).to_csv(
        "all.csv", index=False
    )
    expected = essence(ranked(*FILES[1:], *TRUTH, "--baseline", "v1.csv", "--save"))
    assert {each["model"]: each["verdict"] for each in expected}["v3"] == "fail"
    assert essence(ranked("all.csv", *TRUTH, "--baseline", "v1")) == expected
    assert essence(ranked("2", "3", "run:v4", "v5.csv", "--baseline", "run:v1")) == expected
    assert essence(ranked("--baseline", "run:v1")) == expected
    assert {each["verdict"] for each in ranked()["models"]} == {None}
    workspace.decisions.record("approve", None, 1, reason="The first")
    assert essence(ranked()) == expected
    assert essence(workspace.rank(suite=workspace.suites.get("truth")).to_dict()) == expected


@pytest.mark.parametrize(("files", "code"), [(["v2.csv", "v4.csv"], 0), (FILES, 1)])
def test_a_gate_exits_by_the_worst_verdict(animals, files, code):
    assert command("rank", *files, *TRUTH, "--baseline", "v1.csv", "--gate")[0] == code


def test_the_tables_and_the_reports_show_the_regression(animals, tmp_path):
    reports = ["--report", "r.html", "--markdown", "r.md", "--junit", "r.xml"]
    printed = command("rank", *FILES, *TRUTH, "--baseline", "v1", *reports)[1]
    in_snow = f"{animals.passes(animals.models['v3'])[animals.is_snow].mean():.1%}"
    for text in (printed, (tmp_path / "r.md").read_text(), (tmp_path / "r.html").read_text()):
        assert "v4 and v2 may replace v1." in text and in_snow in text
    failures = {suite.name.split()[0]: suite.failures > 0 for suite in JUnitXml.fromfile("r.xml")}
    assert failures == {"v2": False, "v3": True, "v4": False, "v5": True}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--gate"], "takes verdicts"),
        (["--baseline", "v9"], "no model 'v9'"),
        (["--metric", "speed"], "no metric 'speed'"),
        (["--recipe", "a=", "--save"], "NAME=PATTERN"),
        (["--heat-map", "weather,wind", "--save"], "wind"),
    ],
)
def test_bad_usage_is_refused_and_stores_nothing(animals, workspace, options, words):
    code, printed = command("rank", *FILES, *TRUTH, *options)
    assert code == 2 and words in printed and "Rank " not in printed
    assert not workspace.exists or not workspace.runs.all()


def test_each_model_gets_its_own_best_threshold(animals):
    is_cat = animals.truth["label"] == "cat"
    animals.truth.assign(label=is_cat.astype(int)).to_csv("truth.csv", index=False)
    for name, top in {"low": 0.2, "high": 0.9}.items():
        animals.truth[["id"]].assign(score=top * (0.6 + 0.4 * is_cat)).to_csv(
            f"{name}.csv", index=False
        )
    usual, best = (
        ranked("low.csv", "high.csv", *TRUTH, *more)["models"]
        for more in ([], ["--threshold", "best-f1"])
    )
    assert usual[0]["value"] < 0.7 and [each["value"] for each in best] == [1, 1]


def test_files_of_seeds_are_compared_as_recipes(animals, workspace):
    animals.seeds(0.88, 0.84, 0.86).to_csv("old.csv", index=False)
    animals.seeds(0.83, 0.87, 0.85).to_csv("new.csv", index=False)
    code, printed = command("compare", "old.csv", "new.csv", *TRUTH, "--gate", "--json", "--save")
    result = json.loads(printed)
    assert (code, result["verdict"]) == (3, "undecided")
    assert result["candidate"]["seeds"] == [f"new seed {at}" for at in range(3)]
    for recipe in (["--recipe", "recipe"], ["--recipe", "old=old*", "--recipe", "new=new*"]):
        new = next(m for m in ranked(*recipe, "--baseline", "old")["models"] if m["model"] == "new")
        assert (new["reason"], new["change"]) == (result["reason"], result["change"])
    assert command("compare", "v5.csv", "new.csv", *TRUTH)[1].count("3 seeds against 1 seed") == 1


def test_a_confirmed_doubt_is_kept_with_the_model_that_it_is_about(animals, workspace):
    animals.truth[["id", "label"]].to_csv("copy.csv", index=False)
    files = ["copy.csv", "v1.csv", *TRUTH, "--baseline", "v1"]
    (doubt,) = ranked(*files)["models"][0]["doubts"]
    confirm = doubt["id"].replace("model:", "candidate:")
    assert ranked(*files, "--confirm", confirm, "--save")["models"][0]["verdict"] == "pass"
    assert workspace.compare(2, 1).verdict.outcome == "pass"


def test_with_no_arguments_the_rules_of_the_release_apply(animals, workspace):
    _, runs = animals.stored(workspace, {name: animals.models[name] for name in ("v1", "v4")})
    strict = workspace.suites.save(
        "animals", "Release", rules=Rules(limits=[Limit("accuracy", most=0.87)])
    )
    released, _ = (workspace.runs.run(name, strict) for name in runs)
    workspace.decisions.record("approve", None, released, reason="The first")
    workspace.runs.run("v4", workspace.suites.get("animals"), slice_by=["label"])
    assert command("rank", "--gate")[0] == 1
    code, printed = command("rank", "--gate", "--suite", "All samples")
    assert code == 0 and "released on the suite 'Release', whose rules are not applied" in printed
