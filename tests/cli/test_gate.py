"""From rules to a decision in the shell, through real processes."""

import numpy as np
import pandas as pd
import pytest
from junitparser import JUnitXml

from slicewise import Rules

RULES = '[cases.Fog]\nwhere = {weather = "fog"}\n'


@pytest.fixture(autouse=True)
def files(tmp_path):
    """The new model is better, except in fog."""
    rng, ids = np.random.default_rng(0), np.arange(4000)
    label, weather = (
        rng.integers(2, size=4000),
        rng.choice(["sun", "rain", "fog"], 4000, p=[0.6, 0.3, 0.1]),
    )
    pd.DataFrame({"id": ids, "label": label, "weather": weather}).to_csv(
        tmp_path / "truth.csv", index=False
    )
    for name, skill in (("old", 1), ("new", np.where(weather == "fog", 0, 1.6))):
        score = 1 / (1 + np.exp(-skill * (2 * label - 1) - rng.normal(size=4000)))
        pd.DataFrame({"id": ids, "score": score}).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "rules.toml").write_text(RULES)


PAIR = "compare", "old.csv", "new.csv", "--truth", "truth.csv", "--resamples", "20"


def test_a_regression_fails_unasked_until_the_printed_rule_accepts_it(slicewise, tmp_path):
    printed = slicewise(*PAIR, "--gate", code=1)
    assert "FAIL. On weather = fog" in printed and "accept this loss with a reason" in printed
    rule = printed[printed.index("[[accepted]]") :].partition("\n\n")[0]
    (tmp_path / "accept.toml").write_text(rule.replace("Say why", "No fog here"))
    outputs = "--junit", "junit.xml", "--markdown", "summary.md", "--report", "report.html"
    result = slicewise(*PAIR, "--gate", "--rules", "accept.toml", "--json", *outputs)
    assert result["reason"].endswith("The rules accept 1 loss.")
    assert [each["where"] for each in result["discovered"]] == [{"weather": "fog"}]
    for name in outputs[1::2]:
        assert "That loss is accepted: No fog here" in (tmp_path / name).read_text()


def test_with_safeguards_off_a_finding_counts_once_it_is_in_the_rules(slicewise, tmp_path):
    (tmp_path / "off.toml").write_text("safeguards = false\n")
    unguarded = *PAIR, "--gate", "--rules", "off.toml"
    result = slicewise(*unguarded, "--json")
    assert result["discovered"] == [] and "turn the safeguards off" in result["reason"]
    printed = slicewise(*unguarded, "--discover", "--heat-map", "weather,label", "--recalibrate")
    assert "PASS" in printed and "platt" in printed and "weather by label" in printed
    (tmp_path / "found.toml").write_text(
        "safeguards = false\n" + printed[printed.index("[cases.") : printed.index("\nNotes")]
    )
    outputs = (
        "--junit",
        "out/junit.xml",
        "--markdown",
        "out/summary.md",
        "--report",
        "out/report.html",
    )
    result = slicewise(
        *PAIR, "--gate", "--rules", "found.toml", "--discover", "--json", *outputs, code=1
    )
    (found,) = result["discovered"]
    assert found.keys() >= result["slices"][0].keys() - {"more_samples"}
    assert (found["where"], found["status"]) == ({"weather": "fog"}, "worse")
    assert JUnitXml.fromfile(str(tmp_path / "out/junit.xml")).failures == 1
    for name in ("summary.md", "report.html"):
        assert "Fail: new may not replace old" in (tmp_path / "out" / name).read_text()


def test_files_stored_runs_and_the_app_give_one_verdict(slicewise, workspace, tmp_path):
    saving = "--rules", "rules.toml", "--save", "--dataset", "d", "--suite", "Release"
    of_files = slicewise(*PAIR, *saving, "--json")
    assert of_files["reason"] == workspace.compare(1, 2).verdict.reason
    stored = slicewise("compare", "run:old", "2", "--gate", "--json", code=1)
    assert stored["checks"] == of_files["checks"]
    assert Rules.load(tmp_path / "rules.toml").to_toml() == slicewise("rules", "--suite", "Release")

    assert "Approve one" in slicewise("compare", "production", "new.csv", code=2)
    assert "old is now in production" in slicewise(
        "decide", "approve", "run:old", "--reason", "First"
    )
    mixed = slicewise("compare", "production", "new.csv", "--gate", "--json", code=1)
    assert mixed["checks"] == of_files["checks"]
    assert "waive" in slicewise("decide", "approve", "2", "--reason", "r", code=2)
    made = slicewise(
        "decide", "waive", "2", "--reason", "No fog here", "--report", "d.html", "--json"
    )
    assert made["baseline"]["model"] == "old" and "No fog here" in (tmp_path / "d.html").read_text()
    history = slicewise("history", "--pin", "1", "--json")
    assert history["drift"]["verdict"] == "fail" and len(history["decisions"]) == 2
    assert "new against the milestone old: fail" in slicewise("history")


def test_saving_the_same_files_again_keeps_the_rules_and_old_runs_meet_the_new_ones(
    slicewise, workspace
):
    assert "On Fog" not in slicewise(*PAIR, "--save")
    slicewise("rules", "--load", "rules.toml")
    assert "On Fog" in slicewise(
        "decide", "approve", "2", "--baseline", "1", "--reason", "r", code=2
    )
    assert [run.suite_version for run in workspace.runs.all()] == [1, 1, 2, 2]
    assert "newest rules" in slicewise("compare", "1", "2", "--gate", code=1)
    slicewise(*PAIR, "--save", "--gate", code=1)
    assert [suite.version for suite in workspace.suites.all()] == [2]


def test_a_run_on_another_suite_does_not_escape_the_rules_of_production(slicewise):
    slicewise(*PAIR, "--rules", "rules.toml", "--save", "--dataset", "d", "--suite", "Release")
    slicewise("decide", "approve", "run:old", "--reason", "First")
    slicewise("evaluate", "new.csv", "--dataset", "d", "--save")
    slicewise("compare", "production", "run:new", "--gate", code=1)
    assert "On Fog" in slicewise("decide", "approve", "run:new", "--reason", "r", code=2)


def test_thresholds_by_target_can_be_deployed(slicewise, workspace):
    aims = "--baseline-threshold", "recall=0.95", "--candidate-threshold", "equal-false-alarms"
    result = slicewise(*PAIR, *aims, "--save", "--deploy", "--json")
    old, new = result["baseline"], result["candidate"]
    assert old["metrics"]["recall"] == pytest.approx(0.95, abs=0.001)
    assert old["metrics"]["fpr"] == new["metrics"]["fpr"]
    assert [m.threshold for m in workspace.models.all()] == [old["threshold"], new["threshold"]]
    assert workspace.compare(1, 2).candidate.values == new["metrics"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--report", "truth.csv"], "in use by this command"),
        (["--junit", "truth.csv/junit.xml"], "cannot be written"),
        (["--rules", "truth.csv"], "not valid TOML"),
        (["--threshold", "high"], "best-f1"),
        (["--heat-map", "weather"], "ROWS,COLUMNS"),
    ],
)
def test_bad_usage_stores_and_writes_nothing(slicewise, workspace, tmp_path, options, words):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert words in slicewise(*PAIR, "--save", *options, code=2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_saved_candidate_keeps_its_baselines_slices_and_says_what_it_lacked(slicewise, tmp_path):
    stored = "--dataset", "d", "--save", "--json"
    slicewise("evaluate", "old.csv", "--truth", "truth.csv", "--slice-by", "weather", *stored)
    slicewise("compare", "run:old", "new.csv", *stored)
    assert len(slicewise("evaluate", "run:new", "--json")["slices"]) == 3
    pd.read_csv(tmp_path / "new.csv")[:100].to_csv(tmp_path / "new.csv", index=False)
    notes = slicewise("evaluate", "new.csv", *stored)["notes"]
    assert any(note.startswith("Warning: The run of 'new' also holds") for note in notes)


def test_what_would_be_ignored_is_refused(slicewise):
    assert "no dataset 'digits'" in slicewise(*PAIR, "--dataset", "digits", "--gate", code=2)
    assert "is for the app" in slicewise("--sign-in", "demo", code=2)


def test_a_baseline_joins_the_suite_that_its_candidate_is_saved_on(slicewise, workspace):
    slicewise("evaluate", "old.csv", "--truth", "truth.csv", "--save")
    slicewise("compare", "run:old", "new.csv", "--rules", "rules.toml", "--suite", "Fog", "--save")
    assert {run.model for run in workspace.runs.all() if run.suite == "Fog"} == {"old", "new"}


def test_a_first_model_is_gated_on_limits_must_pass_samples_and_doubts(slicewise, tmp_path):
    alone = "evaluate", "new.csv", "--truth", "truth.csv", "--gate"
    assert "PASS. There is no baseline" in slicewise(*alone)
    for rules, kind in (
        ('[[limits]]\nmetric = "accuracy"\nleast = 0.99\n', "limit"),
        ('[must_pass.Fog]\nwhere = {weather = "fog"}\n', "must pass"),
    ):
        (tmp_path / "rules.toml").write_text(rules)
        result = slicewise(*alone, "--rules", "rules.toml", "--json", code=1)
        assert (result["verdict"], result["checks"][0]["kind"]) == ("fail", kind)
    scores = pd.read_csv(tmp_path / "new.csv")
    scores.assign(score=1 - scores["score"]).to_csv(tmp_path / "new.csv", index=False)
    assert "(--confirm model:score-direction)" in slicewise(*alone, "--save", code=3)
    assert "is in doubt" in slicewise("decide", "approve", "run:new", "--reason", "r", code=2)
    slicewise(*alone, "--save", "--confirm", "model:score-direction")
    assert "1 doubt about the files is settled" in slicewise("evaluate", "run:new", "--gate")


def test_a_doubt_shows_in_junit_markdown_and_the_report(slicewise, tmp_path):
    scores = pd.read_csv(tmp_path / "old.csv")
    scores.assign(score=1 - scores["score"]).to_csv(tmp_path / "old.csv", index=False)
    outputs = "--junit", "junit.xml", "--markdown", "summary.md", "--report", "report.html"
    slicewise(*PAIR, "--gate", *outputs, code=3)
    assert JUnitXml.fromfile(str(tmp_path / "junit.xml")).failures == 1
    for name in outputs[1::2]:
        assert "The baseline is in doubt: its score fits" in (tmp_path / name).read_text()
