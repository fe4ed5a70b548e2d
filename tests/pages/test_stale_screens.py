"""What the screens do when something has changed since a run was made, or a form was opened."""

import numpy as np
import pandas as pd
import pytest

from making import answers, check, source
from screens import opened, pressed, said
from slicewise import OneOf, Rules, Settings

N = 600
SIDE = np.resize(["left", "right"], N)


def model(wrong):
    return answers(np.arange(N) >= wrong, side=SIDE)


@pytest.fixture
def runs(workspace):
    workspace.datasets.store(check(model(120), model(30)), "d")
    workspace.suites.save_case("d", "Side", OneOf("side", ["left"]))
    suite = workspace.suites.save("d", "All samples", ["Side"])
    return [workspace.runs.run(name, suite) for name in ("baseline", "candidate")]


def field(app, kind, label):
    return next(each for each in getattr(app, kind) if each.label == label)


def test_compare_does_not_pass_replaced_inferences_and_offers_the_newest(workspace, runs):
    app = opened("compare", resamples="20")
    assert "may replace" in said(app.success)
    worse = workspace.check(dataset="d", inferences={"candidate": source(model(300))})
    workspace.datasets.store(worse, replace=True)
    assert not app.run().success and "have been replaced" in said(app.warning)
    assert pressed(app, "Use the newest").error and not app.success

    board = opened("runs", tab="every-run").dataframe[0].value
    assert board["run"].tolist() == [1, 3, 2]
    assert board["outdated"].tolist() == ["", "", "Replaced inferences"]


def test_old_runs_are_scored_on_corrected_truth_and_can_be_read_as_they_were(workspace, runs):
    truth = model(120)[["id", "prediction"]].rename(columns={"prediction": "truth"})
    workspace.datasets.store(workspace.check(dataset="d", truth=source(truth)))
    app = opened("compare", resamples="20")
    assert [each.value for each in app.metric][:2] == ["100.0%", "85.0%"] and app.error
    app = opened("compare", resamples="20", truth="own")
    assert [each.value for each in app.metric][:2] == ["80.0%", "95.0%"] and not app.success


def test_an_approval_shows_only_with_the_margin_that_it_was_made_with(workspace, runs):
    settings = Settings(margin=0.3, resamples=20)
    workspace.suites.save("d", "All samples", rules=Rules(safeguards=False))
    made = workspace.decisions.record("approve", *runs[::-1], reason="r", settings=settings)
    workspace.runs.rescore(runs[1], suite=workspace.suites.get("d"))
    chosen = {"baseline": "4", "candidate": str(made.candidate.id), "resamples": "20"}
    app = opened("compare", **chosen)
    assert app.error and "Approved" not in said(app.markdown)
    assert "made with another margin" in said(app.caption)
    app = opened("compare", **chosen, margin="0.3")
    assert "Approved" in said(app.markdown)
    assert "overridden: margin 0.3 in place of 0.01" in said(app.warning)


def test_editing_a_test_case_runs_the_models_again(workspace, runs):
    app = opened("suites")
    field(app, "selectbox", "Test case").set_value("Side").run()
    app.multiselect[0].set_value(["right"]).run()
    assert "2 models ran on it again" in said(pressed(app, "Save as a new version").success)
    assert [run.suite_version for run in workspace.runs.all()] == [2, 2, 3, 3]


def test_a_test_case_that_was_saved_meanwhile_is_not_undone(workspace, runs):
    app = opened("suites")
    field(app, "selectbox", "Test case").set_value("Side").run()
    app.multiselect[0].set_value(["right"]).run()
    theirs = workspace.suites.save_case("d", "Side", OneOf("side", ["left", "right"]))
    assert "saved version 2" in said(pressed(app, "Save as a new version").error)
    assert workspace.suites.cases("d") == [theirs] and app.multiselect[0].value == ["right"]


@pytest.mark.parametrize("theirs", [{"group_by": "side"}, {"margin": 0.02}])
def test_two_tabs_edits_of_one_suite_are_merged_or_the_clash_is_named(workspace, runs, theirs):
    app = opened("suites")
    field(app, "selectbox", "Suite").set_value("All samples").run()
    field(app, "number_input", "Margin").set_value(0.05).run()
    workspace.suites.save("d", "All samples", ["Side"], rules=Rules(**theirs))
    pressed(app, "Save as a new version")
    rules = workspace.suites.get("d").rules
    if "margin" in theirs:
        assert "has changed the margin meanwhile" in said(app.error) and rules.margin == 0.02
        assert field(app, "number_input", "Margin").value == 0.05
        pressed(app, "Drop my edit and load it")
        assert field(app, "number_input", "Margin").value == 0.02
    else:
        assert (rules.margin, rules.group_by, list(rules.cases)) == (0.05, "side", ["Side"])


def test_a_renamed_model_stays_chosen_and_keeps_what_another_tab_saved(workspace, runs):
    app = opened("models")
    app.selectbox[0].set_value("1").run()
    workspace.models.edit("baseline", description="From another tab")
    [each for each in app.text_input if each.label == "Name"][-1].set_value("first")
    pressed(pressed(app, "Save changes"), "Archive")
    states = [(m.name, m.description, m.archived) for m in workspace.models.all(archived=True)]
    assert states == [("first", "From another tab", True), ("candidate", "", False)]


def test_a_threshold_for_the_model_in_production_leads_to_a_decision(workspace):
    file = source(pd.DataFrame({"label": [0, 1] * 40, "score": [0.1, 0.9] * 40}))
    workspace.datasets.store(workspace.check(inferences={"m": file}), "d")
    run = workspace.runs.run("m", workspace.suites.get("d"))
    workspace.decisions.record("approve", None, run, reason="r")
    app = opened(
        "calibration", candidate="1", candidate_threshold="0.95", resamples="20", tab="thresholds"
    )
    assert "Save as deployed" not in [each.label for each in app.run().button]
    pressed(app, "Decide on it")
    assert app.title[0].value == "Compare" and app.error
    assert workspace.models.get("m").threshold is None
