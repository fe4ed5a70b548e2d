"""From a discovered slice to a failed gate, a recorded decision and a report."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from making import source
from slicewise import Domain, Limit, Margin, Rules


@pytest.fixture(autouse=True)
def runs(workspace):
    """v2 is better, except in rain at night."""
    rng, ids = np.random.default_rng(0), np.arange(5000)
    truth = pd.DataFrame(
        {
            "id": ids,
            "label": rng.integers(2, size=5000),
            "weather": rng.choice(["sun", "rain"], 5000, p=[0.7, 0.3]),
            "time": rng.choice(["day", "night"], 5000, p=[0.7, 0.3]),
        }
    )
    weak, files = (truth["weather"] == "rain") & (truth["time"] == "night"), {}
    for name, skill in (("v1", 1), ("v2", np.where(weak, 0, 1.6))):
        logit = skill * (2 * truth["label"] - 1) + rng.normal(size=5000)
        files[name] = source(pd.DataFrame({"id": ids, "score": 1 / (1 + np.exp(-logit))}))
    workspace.datasets.store(workspace.check(truth=source(truth), inferences=files), "Drives")
    return [workspace.runs.run(name, workspace.suites.get("Drives")) for name in files]


def gate(workspace):
    command = ["-m", "slicewise", "compare", "run:v1", "run:v2", "--gate", "--resamples", "20"]
    return subprocess.run([sys.executable, *command], capture_output=True).returncode


def test_from_a_discovered_slice_to_a_report_that_opens_offline(app, browser, workspace, tmp_path):
    app.go("Compare")
    app.sees("Fail: v2 may not replace v1")
    app.sees("Discovered. On weather = rain and time = night, the share of samples that pass goes")
    assert gate(workspace) == 1
    app.press("Look at it")
    app.press("Save as a test case")
    app.sees("It counts from All samples v2 on")
    app.go("Compare")
    app.sees("On weather = rain and time = night, accuracy is worse by")

    app.press("Decide")
    record = app.page.get_by_role("button", name="Record the decision")
    record.click()
    expect(app.page.get_by_test_id("stPopoverBody")).to_contain_text("Give the reason")
    app.type("Reason", "Unsafe in <b>rain</b> at *night*")
    record.click()
    app.sees("Rejected: v2")
    app.settle()
    (decision,) = workspace.decisions.all()
    assert (decision.action, decision.verdict, decision.candidate.suite_version) == (
        "reject",
        "fail",
        2,
    )
    (tmp_path / "report.html").write_bytes(app.download("Download the report"))
    app.go("History")
    app.tab("Decisions")
    assert app.table("Reason")[0]["Reason"] == "Unsafe in <b>rain</b> at *night*"
    assert json.loads(app.download("Download the record")) == decision.to_dict()

    offline = browser.new_context(offline=True)
    page, asked = offline.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    first = page.locator("#summary")
    for words in (
        "Fail: v2 may not replace v1",
        "rain and time = night",
        "in <b>rain</b> at *night*",
    ):
        expect(first).to_contain_text(words)
    widths = page.locator("img").evaluate_all("images => images.map(each => each.naturalWidth)")
    assert len(widths) == 4 and min(widths) >= 400  # slices, two curves and calibration
    assert [url for url in asked if not url.startswith("data:")] == [page.url]
    page.add_style_tag(content="section:not(#summary) { display: none }")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1
    offline.close()


def test_thresholds_recalibration_the_heat_map_and_rules(app, workspace, runs):
    app.go("Calibration")
    app.tab("Recalibrate")
    assert json.loads(app.download("Download the mapping"))["method"] == "platt"
    app.tab("Thresholds")
    flips = app.main.get_by_text("broken and").inner_text()
    app.main.get_by_role("slider").last.press("ArrowRight")
    app.sees("threshold of v2: 0.51")
    expect(app.main.get_by_text("broken and")).not_to_have_text(flips)
    app.settle()
    old, new = (workspace.evaluate(run).thresholds for run in runs)
    equal = new.for_false_alarms(old.current.false_alarms).threshold
    app.main.get_by_role("button", name="Equal false alarms").last.click()
    app.sees(f"threshold of v2: {equal:.4g}")
    app.settle()
    app.main.get_by_role("button", name="Save as deployed").last.click()
    app.sees("v2 is deployed with the threshold")
    assert workspace.models.get("v2").threshold == equal

    app.go("Slices")
    app.tab("Coverage")
    app.choose("Columns that describe the conditions", "weather")
    app.field("Values of weather").fill("snow")
    app.field("Values of weather").press("Enter")
    app.sees("weather = snow, which has 0 samples")
    app.page.keyboard.press("Escape")
    app.press("Save to the suite")
    app.tab("Heat map")
    app.choose("Rows", "weather")
    app.choose("Columns", "time")
    app.main.locator("svg .mark-rect.role-mark path").nth(1).click(position={"x": 9, "y": 9})
    app.press("See weather = rain and time = night")
    expect(app.field("Slice")).to_have_value("weather = rain and time = night")

    app.go("Suites")
    app.tab("Suites and rules")
    app.choose("Suite", "All samples")
    for section, kind, metric, field in (
        ("Further margins", "margin", "Recall", "Margin"),
        ("Limits", "limit", "Broken rate", "At most"),
    ):
        app.click_text(f"{section} (0)")
        app.press(f"Add a {kind}")
        app.choose(f"Metric of {kind} 1", metric)
        app.type(f"{field} ({kind} 1)", "0.02")
    app.press("Save as a new version")
    app.sees("version 3. 2 models ran on it again")
    assert workspace.suites.get("Drives").rules == Rules(
        margins=[Margin("recall", 0.02)],
        limits=[Limit("broken_rate", most=0.02)],
        coverage=Domain(values={"weather": ["rain", "sun", "snow"]}),
    )
    app.go("Compare")
    app.sees("over the limit of 2%")
