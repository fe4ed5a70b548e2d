"""The primary metric, operating points and costs in suites, decisions, the shell and the app."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gate_cases import risk_scores
from in_process import command
from making import source
from screens import opened, said
from slicewise import Rules, Settings, SlicewiseError


@pytest.fixture
def runs(workspace):
    rng, truth = np.random.default_rng(0), (np.arange(2000) % 20 == 0) * 1
    amount = rng.integers(10, 90, 2000)
    files = {
        name: source(
            pd.DataFrame({"truth": truth, "score": scores, "amount": amount}), f"{name}.csv"
        )
        for name, gap in (("old", 2.0), ("new", 3.5))
        for scores in [risk_scores(rng, truth, gap, 0.05)]
    }
    workspace.datasets.store(workspace.check(inferences=files), "risk")
    return [workspace.runs.run(name, workspace.suites.get("risk")) for name in files]


def test_home_history_and_the_leaderboard_follow_the_suite(workspace, runs):
    def followed(suite):
        status = workspace.overview.status("risk")
        assert [each.value for each in status.trend] == [r.metrics[status.metric.key] for r in runs]
        history = workspace.history.table(suite)["metric"][0]
        return {status.metric.key, history, workspace.runs.listing()[-1]["metric"]}

    assert followed(workspace.suites.get("risk")) == {"average_precision"}
    suite = workspace.suites.save("risk", "All samples", rules=Rules(metric="fpr"))
    workspace.runs.carry_over(suite)
    assert followed(suite) == {"fpr"}
    assert workspace.runs.leaderboard(suite)["fpr"].is_monotonic_increasing
    with pytest.raises(SlicewiseError, match="no metric 'mae'"):
        workspace.suites.save("risk", "All samples", rules=Rules(metric="mae"))


def test_a_decision_reopens_on_the_metric_that_it_had(workspace, runs):
    decisions, settings = workspace.decisions, Settings(metric="mcc", resamples=100)
    made = decisions.record("reject", *runs, reason="Not yet", settings=settings)
    assert made.to_dict()["metric"] == decisions.comparison(made).change.metric == "mcc"
    assert "primary metric 'mcc'" in made.evidence["overrides"]
    question = workspace.resolve(runs=runs)
    assert "another primary metric" in decisions.latest_on(question, question.comparison())[1]
    # Before there was a choice, a record named no metric, and accuracy was the only one.
    evidence = {key: value for key, value in made.evidence.items() if key != "metric"}
    early = replace(made, rules=Rules(), settings=Settings(), evidence=evidence | {"change": None})
    assert decisions.comparison(early).change.metric == "accuracy"


def test_every_command_takes_the_metric(workspace, runs):
    def printed(*arguments):
        code, text = command(*arguments, "--metric", "f1", "--json")
        assert code == 0, text
        return json.loads(text)

    assert printed("evaluate", "run:new")["metric"] == "f1"
    assert printed("compare", "run:old", "run:new")["change"]["metric"] == "f1"
    best = printed("rank", "--baseline", "run:old")["models"][0]
    assert best["change"]["metric"] == "f1" and best["reason"].startswith("F1")
    assert printed("decide", "approve", "run:old", "--reason", "The first")["metric"] == "f1"


def test_compare_has_a_selector_that_lives_in_the_url(runs):
    app = opened("compare")
    assert "Only 5.0% of the samples" in said(app.caption)
    assert "Average precision is better" in said(app.success)
    app.selectbox("choice-primary").select("recall").run()
    assert "recall" in app.query_params["primary"] and "Recall is better" in said(app.success)
    assert "Average precision is better" in said(opened("compare", primary="mae").success)


def test_the_shell_aims_at_a_rate_a_budget_and_the_least_cost(runs, tmp_path):
    def printed(aim, *more):
        return json.loads(command("evaluate", "run:new", "--json", "--threshold", aim, *more)[1])

    assert printed("fpr=0.01")["metrics"]["fpr"] == pytest.approx(0.01)
    assert printed("top=2%")["threshold"] == printed("top=40")["threshold"]
    assert "cannot be used" in command("evaluate", "run:new", "--threshold", "top=0.01")[1]
    assert "--miss-cost" in command("evaluate", "run:new", "--threshold", "cheapest")[1]
    costs = "--false-positive-cost", "2", "--miss-cost", "amount"
    cost = printed("cheapest", *costs, "--report", tmp_path / "r.html")["expected_cost"]
    assert cost["value"] == pytest.approx(cost["cheapest"]["cost"])
    report = (tmp_path / "r.html").read_text()
    assert all(
        f"<h3>{title}" in report for title in ("ROC curve", "Precision and", "Expected cost")
    )


def test_costs_are_typed_under_thresholds_and_can_be_primary(runs):
    app = opened("calibration", tab="thresholds", false_positive_cost="2")
    assert "Give the cost of a miss too" in said(app.warning)
    app.text_input("choice-miss_cost").input("amount").run()
    app.button("Cheapest-candidate_threshold").click().run()
    assert "Its cheapest threshold" in said(app.markdown) and not app.warning
    chosen = {"primary": "expected_cost", "tab": "curves"}
    app = opened("compare", **{**app.query_params, **chosen})
    assert "xpected cost is better" in said([*app.success, *app.error])
    assert list(app.dataframe[0].value["Model"]) == ["old", "new"]


def test_a_suite_keeps_its_costs_and_refuses_wrong_ones(workspace, runs):
    rules = Rules(metric="expected_cost", false_positive_cost=2, miss_cost="amount")
    suite = workspace.suites.save("risk", "Money", rules=rules)
    assert (suite.rules.false_positive_cost, suite.rules.miss_cost) == (2, "amount")
    assert workspace.compare(*runs, suite=suite).primary.key == "expected_cost"
    with pytest.raises(SlicewiseError, match="no column 'amuont'"):
        workspace.suites.save("risk", "Money", rules=replace(rules, miss_cost="amuont"))
    with pytest.raises(SlicewiseError, match="takes the cost of a false positive"):
        workspace.suites.save("risk", "Money", rules=Rules(metric="expected_cost"))
