"""Nothing out of date passes as current, and production changes only by a decision."""

import json

import numpy as np
import pandas as pd
import pytest

import shell
from making import source
from slicewise import Limit, Report, Rules, Settings, SlicewiseError
from slicewise.workspace.catalog.run_names import find_runs

N = 2000
LABELS = np.resize([0, 1], N)


def truth(labels=LABELS):
    return source(pd.DataFrame({"id": range(len(labels)), "label": labels}))


def scores(wrong=(), rows=slice(None), labels=LABELS):
    """A model's file, which is right at any threshold from 0.3 to 0.7 but on the samples given."""
    says = np.where(np.isin(np.arange(len(labels)), wrong), 1 - labels, labels)
    return pd.DataFrame({"id": range(len(labels)), "score": np.where(says, 0.8, 0.2)})[rows]


def upload(workspace, model, file):
    checked = workspace.check(dataset="d", inferences={model: source(file)})
    workspace.datasets.store(checked, replace=True)
    return workspace.runs.run(model, workspace.suites.get("d"))


@pytest.fixture
def runs(workspace):
    """ "old" is wrong on the first 200 samples, and "new" on none."""
    workspace.datasets.store(workspace.check(truth=truth()), "d")
    return upload(workspace, "old", scores(range(200))), upload(workspace, "new", scores())


def relabel(workspace):
    """It turns out that "old" was right."""
    labels = np.where(np.arange(N) < 200, 1 - LABELS, LABELS)
    workspace.datasets.store(workspace.check(dataset="d", truth=truth(labels)))


def test_a_gate_and_a_release_take_the_newest_truth(workspace, runs):
    assert shell.run("compare", "run:1", "run:2", "--gate").returncode == 0
    relabel(workspace)
    gate = shell.run("compare", "run:1", "run:2", "--gate", "--json")
    assert gate.returncode == 1 and "scored here on a newer one" in str(json.loads(gate.stdout))
    with pytest.raises(SlicewiseError, match="the verdict is fail"):
        workspace.decisions.record("approve", *runs, reason="r")
    waived = workspace.decisions.record("waive", *runs, reason="r")
    assert (waived.dataset_version, waived.candidate.metrics["accuracy"]) == (2, 0.9)


def test_an_old_run_stays_readable_and_is_marked(workspace, runs):
    relabel(workspace)
    as_made = workspace.evaluate(runs[1], settings=Settings(confirm=["old-truth"]))
    assert (as_made.values["accuracy"], as_made.verdict.outcome) == (1, "undecided")
    with pytest.raises(SlicewiseError, match="cannot be confirmed"):
        workspace.runs.confirm(as_made.doubts[0], runs[1])
    assert json.loads(shell.run("evaluate", "run:2", "--json").stdout)["metrics"]["accuracy"] == 1
    gated = json.loads(shell.run("evaluate", "run:2", "--json", "--gate").stdout)
    assert gated["metrics"]["accuracy"] == 0.9
    assert "older ground truth" in shell.run("runs").stdout


def test_a_decision_reopens_on_the_truth_of_its_day(workspace, runs):
    decision = workspace.decisions.record("approve", *runs, reason="r")
    relabel(workspace)
    upload(workspace, "old", scores(range(900)))
    assert workspace.decisions.comparison(decision).verdict.reason == decision.evidence["why"]


def test_files_that_were_checked_before_a_correction_cannot_pass(workspace, runs):
    checked = workspace.check(dataset="d", inferences={"next": source(scores())})
    relabel(workspace)
    assert (
        "Check the files again" in workspace.compare_files(checked, baseline=runs[0]).verdict.reason
    )


def test_replaced_inferences_neither_pass_nor_rank_nor_are_released(workspace, runs):
    again = upload(workspace, "new", scores(range(600)))
    assert workspace.compare(*runs).verdict.outcome == "undecided"
    for action in ("approve", "waive"):
        with pytest.raises(SlicewiseError, match="have been replaced since run 2"):
            workspace.decisions.record(action, *runs, reason="r")
    board = workspace.runs.leaderboard(workspace.suites.get("d")).fillna("")
    assert board["run"].tolist() == [1, again.id, 2]
    assert board["outdated"].tolist() == ["", "", "replaced inferences"]


def test_a_replaced_baseline_is_a_doubt_unless_it_is_still_meant(workspace, runs):
    old, new = runs
    mended = upload(workspace, "old", scores())
    assert [doubt.id for doubt in workspace.compare(old, new).doubts] == ["baseline:replaced"]
    assert workspace.compare(old, mended).verdict.outcome == "pass"
    workspace.history.pin(old)
    assert workspace.compare(old, new).verdict.outcome == "pass"


def test_production_can_be_compared_on_samples_that_were_added_since(workspace, runs):
    workspace.decisions.record("approve", None, runs[0], reason="r")
    longer = np.resize([0, 1], N + 100)
    workspace.datasets.store(workspace.check(dataset="d", truth=truth(longer)))
    assert workspace.compare(*runs).verdict.outcome == "undecided"
    old, new = (
        upload(workspace, m, scores(rows=slice(N, None), labels=longer)) for m in ("old", "new")
    )
    assert workspace.decisions.production_run("d") == old
    assert workspace.decisions.record("approve", old, new, reason="r").verdict == "pass"


@pytest.mark.parametrize("rows", [slice(50), slice(N - 50, None)], ids=["replaced", "the same"])
def test_a_gate_judges_the_file_that_it_is_given(workspace, runs, tmp_path, rows):
    scores([0], rows).to_csv(file := tmp_path / "new.csv", index=False)
    options = ["--save", "--replace", "--gate", "--json", "--confirm", "earlier-parts"]
    gate = shell.run("compare", "run:1", file, *options)
    assert gate.returncode == 3 and json.loads(gate.stdout)["samples"] == 50


def test_a_gate_on_one_part_of_a_detectors_run_judges_that_part(workspace, tmp_path):
    box = {"category_id": 1, "bbox": [0, 0, 20, 20]}
    coco = {
        "images": [{"id": at} for at in range(60)],
        "annotations": [{"id": at + 1, "image_id": at, **box} for at in range(60)],
        "categories": [{"id": 1, "name": "car"}],
    }
    found = [{"image_id": at, "score": 0.9, **box} for at in range(60)]
    files = {"old": source(found), "new": source(found[5:])}
    workspace.datasets.store(workspace.check(truth=source(coco), inferences=files), "d")
    workspace.runs.run("old", workspace.suites.get("d"))
    (file := tmp_path / "new.json").write_text(json.dumps(found[:5]))
    assert shell.run("compare", "run:1", file, "--save", "--gate").returncode == 1
    assert workspace.runs.all()[-1].metrics["AP"] == pytest.approx(1)


def test_the_threshold_in_production_changes_only_by_a_decision(workspace, runs):
    released = workspace.decisions.record("approve", None, runs[1], reason="r").candidate
    with pytest.raises(SlicewiseError, match="only by a decision"):
        workspace.runs.deploy(released, 0.6)
    with pytest.raises(SlicewiseError, match="only by a decision"):
        workspace.models.edit("new", threshold=0.6)
    assert shell.run("evaluate", "production", "--threshold", "0.6", "--deploy").returncode == 2
    assert workspace.runs.all() == list(runs)

    decide = "decide", "approve", "production", "--reason", "r", "--threshold"
    assert "the verdict is fail" in shell.run(*decide, "0.9").stderr
    assert shell.run(*decide, "0.6").returncode == 0
    moved = workspace.decisions.production_run("d")
    assert moved.threshold == workspace.models.get("new").threshold == 0.6
    workspace.decisions.record("reject", released, moved, reason="Back")
    assert workspace.decisions.production_run("d") == released
    assert workspace.models.get("new").threshold is None


@pytest.mark.parametrize("baseline", [None, 0, 1])
def test_a_rejected_threshold_is_not_the_models_own(workspace, runs, baseline):
    workspace.decisions.record("approve", None, runs[1], reason="r")
    old = None if baseline is None else runs[baseline]
    for run in runs:
        settings = Settings(candidate_threshold=0.9)
        workspace.decisions.record("reject", old, run, reason="r", settings=settings)
    suite = workspace.suites.get("d")
    assert workspace.decisions.production_run("d") == runs[1]
    assert workspace.history.table(suite)["value"].tolist() == [0.9, 1]
    assert find_runs(workspace, ["run:old", "run:new"], None) == list(runs)
    assert workspace.runs.leaderboard(suite)["outdated"].isna().tolist() == [True] * 2 + [False] * 2
    relabel(workspace)
    assert workspace.runs.outdated("d") == list(runs)


def test_a_decision_covers_only_what_it_was_made_on(workspace, runs):
    new, old = runs

    def why_not(**settings):
        question = workspace.resolve(runs=[old, new], settings=Settings(**settings))
        return workspace.decisions.latest_on(question, question.comparison())[1]

    workspace.suites.save("d", "All samples", rules=Rules(safeguards=False))
    decision = workspace.decisions.record(
        "approve", old, new, reason="r", settings=Settings(margin=0.2)
    )
    assert why_not(margin=0.2) is None
    assert "made with another margin" in why_not()
    assert "another threshold for the candidate" in why_not(margin=0.2, candidate_threshold=0.9)
    assert (
        "does not cover this result"
        in Report(workspace.compare(old, new), decision=decision).html()
    )
    relabel(workspace)
    assert "other ground truth" in why_not(margin=0.2)
    workspace.decisions.record("reject", None, new, reason="r")
    question = workspace.resolve(runs=[old, new], settings=Settings(margin=0.2)).on_own_truth()
    latest, _ = workspace.decisions.latest_on(question, question.comparison())
    assert latest.action == "reject"


@pytest.mark.long
def test_every_output_says_when_the_suites_rules_are_overridden(workspace, runs):
    workspace.suites.save("d", "All samples", rules=Rules(limits=[Limit("accuracy", least=0.5)]))
    settings, words = Settings(margin=0.2), "margin 0.2 in place of 0.01"
    report = Report(workspace.compare(*runs, settings=settings))
    assert all(words in text for text in (report.html(), report.markdown(), report.junit()))
    assert "other limits" in Report(workspace.compare(*runs, rules=Rules())).html()
    assert "overridden" not in Report(workspace.compare(*runs)).html()
    decision = workspace.decisions.record("approve", *runs, reason="r", settings=settings)
    assert words in workspace.decisions.report(decision).html()


def test_a_gate_does_not_pass_on_ground_truth_that_has_since_been_corrected(workspace, runs):
    relabel(workspace)
    checked = workspace.check(dataset="d", truth=truth(), inferences={"next": source(scores())})
    comparison = workspace.compare_files(checked, baseline=runs[0])
    assert comparison.verdict.outcome == "undecided"
    assert "The ground truth of 200 samples changes" in comparison.verdict.reason


def test_a_model_that_is_put_back_has_the_threshold_of_its_release(workspace, runs):
    old, new = runs
    workspace.decisions.record("approve", None, old, reason="r")
    workspace.decisions.record("approve", old, new, reason="r")
    workspace.runs.deploy(old, 0.1)
    workspace.decisions.record("reject", old, new, reason="r")
    assert workspace.models.get("old").threshold is None


def test_the_shell_says_when_rules_are_loosened_or_passed_over(workspace, runs, tmp_path):
    workspace.suites.save("d", "All samples", rules=Rules(limits=[Limit("accuracy", least=0.95)]))
    (rules := tmp_path / "rules.toml").write_text("margin = 0.01")
    printed = shell.run("decide", "approve", "run:1", "--reason", "r", "--rules", rules).stdout
    assert "other rules than the suite's own: other limits" in printed
    scores().to_csv(file := tmp_path / "next.csv", index=False)
    printed = shell.run("compare", "run:1", file, "--rules", rules, "--save").stdout
    assert "asks less from version 3 on" in printed
