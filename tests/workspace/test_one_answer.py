"""What the workspace settles for every caller, and what it keeps of doubts and accepted losses."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import gate_cases
from making import answers, flipping, source
from slicewise import (
    Configuration,
    Limit,
    OneOf,
    Rules,
    Settings,
    SlicewiseError,
    Upload,
    Workspace,
)
from slicewise.db import runs as stored_runs

FORMATS = Path(__file__).parents[1] / "team/formats"


@pytest.fixture
def files():
    """The candidate is better, and three points worse at night, which no safeguard minds."""
    old, new = flipping(broken=30, both=5000, fixed=300)
    side = np.where((np.arange(5330) >= 4030) & (np.arange(5330) < 5030), "night", "day")
    table = answers(old, side=side)
    predictions = (answers(each)[["id", "prediction"]] for each in (old, new))
    return table.drop(columns="prediction"), *predictions


def store(workspace, truth, old, new=None, **options):
    models = {"old": old} | ({} if new is None else {"new": new})
    inferences = {name: Upload(source(each, name), **options) for name, each in models.items()}
    workspace.datasets.store(workspace.check(truth=source(truth), inferences=inferences), "d")
    return [workspace.runs.run(name, workspace.suites.get("d")) for name in models]


@pytest.mark.parametrize("kept_in", ["suite", "run"])
@pytest.mark.parametrize("checked", ["on the dataset", "with the truth", "holding the truth"])
def test_a_file_is_held_to_its_baselines_rules_and_slices(workspace, files, kept_in, checked):
    truth, old, new = files
    (run,) = store(workspace, truth, old)
    if kept_in == "suite":  # after the run, so the newest version must be found
        workspace.suites.save("d", "All samples", rules=Rules(slice_by=["side"]))
    else:
        run = workspace.runs.run("old", workspace.suites.get("d"), slice_by=["side"])
    bare = truth.drop(columns="side")
    given = {
        "on the dataset": {"dataset": "d", "inferences": {"new": source(new)}},
        "with the truth": {"truth": source(bare), "inferences": {"new": source(new)}},
        "holding the truth": {"inferences": {"new": source(bare.merge(new))}},
    }
    comparison = workspace.compare_files(workspace.check(**given[checked]), baseline=run)
    assert comparison.verdict.reason.startswith("On side = night, accuracy is worse by 3.0 points")


def test_files_on_a_stored_dataset_are_held_to_its_suite(workspace, files):
    truth, old, new = files
    store(workspace, truth, old)
    workspace.suites.save("d", "All samples", rules=Rules(limits=[Limit("accuracy", least=0.999)]))
    workspace.suites.save("d", "Night", rules=Rules(cases={"Night": OneOf("side", ["night"])}))
    both = workspace.check(dataset="d", inferences={"a": source(old), "b": source(new)})
    assert workspace.compare_files(both).blocking["kind"].tolist() == ["limit"]
    assert workspace.compare_files(both, suite="Night").blocking["slice"].tolist() == ["Night"]
    assert workspace.compare_files(both, rules=Rules()).verdict.outcome == "pass"
    one = workspace.check(dataset="d", inferences={"b": source(new)})
    assert workspace.evaluate_files(one).verdict.outcome == "fail"


def test_a_file_is_judged_in_its_baselines_configuration(workspace):
    made = gate_cases.better_detector(np.random.default_rng(0))
    store(workspace, made["truth.json"], made["base.json"])
    loose = [Configuration(ious=[0.3])]
    run = workspace.runs.run("old", workspace.suites.get("d"), configurations=loose)
    check = workspace.check(dataset="d", inferences={"new": source(made["cand.json"])})
    assert workspace.compare_files(check, baseline=run).configuration.ious == (0.3,)


def test_an_old_run_is_read_under_its_own_rules_and_cannot_pass_under_them(workspace, files):
    (run,) = store(workspace, *files[:2])
    assert workspace.evaluate(run).verdict.outcome == "pass"
    workspace.suites.save("d", "All samples", rules=Rules(limits=[Limit("accuracy", least=0.99)]))
    assert workspace.evaluate(run).verdict.outcome == "undecided"
    assert workspace.evaluate(run, suite="All samples").verdict.outcome == "fail"


def test_an_accepted_loss_is_a_version_of_the_suite_and_is_frozen_in_the_decision(workspace):
    old, new = store(workspace, *gate_cases.unnamed_slice(np.random.default_rng(0)).values())
    losses = workspace.compare(old, new).losses
    suite = workspace.suites.accept(workspace.suites.get("d"), *losses, reason="Closed at night")
    decision = workspace.decisions.record("approve", old, new, reason="Better by day")
    assert (suite.version, decision.candidate.suite_version) == (2, 2)
    (check,) = (each for each in decision.evidence["checks"] if each["accepted"])
    assert (check["slice"], check["accepted"]) == ("light = night", "Closed at night")
    assert "That loss is accepted: Closed at night" in workspace.decisions.report(decision).html()


@pytest.mark.parametrize("case", ["baseline_has_corners", "baseline_in_another_order"])
def test_a_doubt_and_its_confirmation_stay_with_the_upload(workspace, tmp_path, case):
    old, new = store(workspace, *gate_cases.CASES[case][0](np.random.default_rng(0)).values())
    other = Workspace(tmp_path / "other")

    def outcome_elsewhere():
        (file := tmp_path / "all.zip").unlink(missing_ok=True)
        workspace.bundles.export(file)
        other.bundles.load(file)
        assert len(other.runs.all()) == 2
        return other.compare(1, 2).verdict.outcome

    for baseline, candidate in ((old, new), (None, old)):
        with pytest.raises(SlicewiseError, match="is in doubt"):
            workspace.decisions.record("approve", baseline, candidate, reason="r")
    assert outcome_elsewhere() == "undecided"
    (doubt,) = workspace.compare(old, new).doubts
    workspace.runs.confirm(doubt, old, new, made_by="release")
    assert outcome_elsewhere() == "pass"
    checks = workspace.decisions.record("approve", old, new, reason="r").evidence["checks"]
    assert any("confirmed by release" in each["finding"] for each in checks)


def test_the_same_file_again_with_its_reading_stated_settles_the_doubt(workspace):
    made = gate_cases.baseline_has_corners(np.random.default_rng(0)).values()
    runs = store(workspace, *made)
    assert store(workspace, *made, box_format="xywh") == runs
    assert workspace.compare(*runs).verdict.outcome == "pass"


def test_a_doubt_that_a_decision_confirms_is_not_raised_again(workspace):
    old, new = store(workspace, *gate_cases.baseline_empty(np.random.default_rng(0)).values())
    workspace.decisions.record("approve", None, old, reason="r", settings=Settings(confirm="empty"))
    assert workspace.compare(old, new).verdict.outcome == "pass"


def test_outcomes_of_an_older_method_are_judged_again_and_runs_keep_their_figures(
    workspace, files, monkeypatch
):
    (run,) = store(workspace, *files[:2])
    with closing(sqlite3.connect(workspace.path / "slicewise.db")) as database, database:
        database.execute("UPDATE run SET metrics = ?", [json.dumps([{"accuracy": 0.5}])])
        database.execute("UPDATE chunk SET crc32 = 0 WHERE frame = 'units'")
    monkeypatch.setattr(stored_runs, "JUDGING_METHOD", stored_runs.JUDGING_METHOD + 1)
    upgraded = Workspace(workspace.path)
    assert upgraded.evaluate(run).values == run.metrics  # the spoilt outcomes were not read
    again = upgraded.runs.run("old", upgraded.suites.get("d"))
    assert [each.metrics["accuracy"] for each in upgraded.runs.all()] == [0.5, 5030 / 5330]
    assert again.id != run.id


@pytest.mark.parametrize("kind", ["workspace-0001", "bundle-1"])
def test_uploads_of_the_first_format_meet_the_doubts_and_decisions_keep_their_verdicts(
    workspace, kind
):
    """Each dataset has a misread baseline, against which that format approved the candidate."""
    file = FORMATS / f"misread/{kind}.zip"
    if kind.startswith("bundle"):
        workspace.bundles.load(file)
    else:
        shutil.unpack_archive(file, workspace.path)
    found = {}
    for decision in workspace.decisions.all():
        comparison = workspace.compare(decision.baseline, decision.candidate)
        assert (decision.verdict, comparison.verdict.outcome) == ("pass", "undecided")
        assert "The verdict on that day was pass" in workspace.decisions.report(decision).html()
        found[decision.candidate.dataset] = [doubt.id for doubt in comparison.doubts]
    assert found == {"Corners": ["baseline:box-format"], "Shuffled": ["baseline:chance"]}


def test_a_bundle_of_the_first_format_adds_no_run_to_the_workspace_that_it_came_from(workspace):
    shutil.unpack_archive(FORMATS / "misread/workspace-0001.zip", workspace.path)
    before = workspace.runs.all()
    workspace.bundles.load(FORMATS / "misread/bundle-1.zip")
    assert workspace.runs.all() == before


@pytest.mark.parametrize(("weak_at", "outcome"), [("a", "undecided"), (None, "pass")])
def test_a_loss_by_a_column_that_only_the_candidate_has_does_not_go_unseen(
    workspace, weak_at, outcome
):
    rng = np.random.default_rng(0)
    site, old = rng.choice(list("abcdefghij"), 4000), rng.random(4000) < 0.88
    new = answers(rng.random(4000) < np.where(site == weak_at, 0.55, 0.96), site=site)
    truth, new = new[["id", "truth"]], source(new.drop(columns="truth"))
    (run,) = store(workspace, truth, answers(old).drop(columns="truth"))
    check = workspace.check(dataset="d", inferences={"new": new})
    assert workspace.compare_files(check, baseline=run).verdict.outcome == outcome
    mended = workspace.check(dataset="d", metadata=new, inferences={"new": new})
    verdict = workspace.compare_files(mended, baseline=run).verdict
    assert verdict.outcome == ("fail" if weak_at else "pass")
    workspace.datasets.store(check)
    stored = workspace.runs.run("new", workspace.suites.get("d"))
    assert workspace.compare(run, stored).verdict.outcome == outcome
