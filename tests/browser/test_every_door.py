"""The same inputs get the same checks through files, runs, Python, Home, a push and a decision."""

import json

import pytest
from junitparser import JUnitXml
from playwright.sync_api import expect

import gate_cases
import shell
from driving import server
from slicewise import Report, Workspace

OUTCOMES = {
    "better_detector": "pass",
    "unnamed_slice": "fail",
    "baseline_counts_from_one": "undecided",
}


def slicewise(*arguments, cwd):
    done = shell.run(*arguments, "--json", cwd=cwd)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def listed(junit):
    """Each check's name, and what it says."""
    (suite,) = JUnitXml.fromstring(junit)
    return [(test.name, test.system_out or test.result[0].message) for test in suite]


@pytest.mark.parametrize(("case", "outcome"), OUTCOMES.items())
def test_every_door_gives_the_same_checks(app, workspace, tmp_path, monkeypatch, case, outcome):
    arguments = gate_cases.write_case(case, tmp_path, seed=0)[0]
    base, cand, _, truth = (tmp_path / each for each in arguments)
    from_files = slicewise("compare", *arguments, cwd=tmp_path)
    assert from_files["verdict"] == outcome

    own = "--workspace", tmp_path / "own"
    saved = slicewise("compare", *arguments, "--save", *own, cwd=tmp_path)
    action = "approve" if outcome == "pass" else "waive"
    deciding = "decide", action, "run:cand", "--baseline", "run:base", "--reason", "r"
    stored = Workspace(own[1])
    both = stored.check(truth=truth, inferences={"base": base, "cand": cand})
    alone = stored.check(truth=truth, inferences={"cand": cand})
    in_python = stored.compare_files(both)
    doors = {
        "--save": saved,
        "stored runs": slicewise("compare", "run:base", "run:cand", *own, cwd=tmp_path),
        "a run and a file": slicewise("compare", "run:base", cand, *own, cwd=tmp_path),
        "Python, files": in_python.to_dict(),
        "Python, runs": stored.compare(1, 2).to_dict(),
        "Python, a run and a file": stored.compare_files(alone, baseline=1).to_dict(),
        "decide": slicewise(*deciding, *own, cwd=tmp_path),
    }

    team = Workspace(tmp_path / "team")
    token = team.tokens.add("ci")
    with server(team.path, "--sign-in") as url, monkeypatch.context() as pushing:
        for name, value in (("URL", url), ("TOKEN", token)):
            pushing.setenv(f"SLICEWISE_{name}", value)
        pushing.setenv("NO_PROXY", "127.0.0.1")
        doors["a push"] = slicewise("compare", *arguments, "--save", cwd=tmp_path)
        doors["a pull"] = slicewise("compare", "run:base", "run:cand", cwd=tmp_path)
    doors["the server"] = team.compare(1, 2).to_dict()
    for door, result in doors.items():
        assert (result["verdict"], result["checks"]) == (outcome, from_files["checks"]), door

    app.upload("Drop files", base, cand, truth)
    app.press("Compare")
    app.sees(f"{outcome.capitalize()}: ")
    app.press("For CI")
    with app.page.expect_download() as download:
        app.page.get_by_role("button", name="Checks as JUnit XML").click()
    expected = listed(Report(in_python).junit().encode())
    assert listed(download.value.path().read_bytes()) == expected
    assert workspace.compare(1, 2).to_dict()["checks"] == from_files["checks"]


def store(workspace, case, folder):
    base, cand, _, truth = (folder / each for each in gate_cases.write_case(case, folder, 0)[0])
    check = workspace.check(truth=truth, inferences={"base": base, "cand": cand})
    workspace.datasets.store(check, "d")
    return [workspace.runs.run(model, workspace.suites.get("d")) for model in ("base", "cand")]


_RECORD_ALERTS = """() => {
    window.alerts = [];
    new MutationObserver(() => document.querySelectorAll('[data-testid="stAlert"] h4').forEach(
        heading => window.alerts.push(heading.innerText)
    )).observe(document, {subtree: true, childList: true, characterData: true});
}"""


def test_no_pass_is_shown_before_the_search_and_a_loss_is_accepted_and_withdrawn(
    app, workspace, tmp_path
):
    runs = store(workspace, "unnamed_slice", tmp_path)
    app.page.evaluate(_RECORD_ALERTS)
    app.go("Compare")
    app.sees("Fail: cand may not replace base")
    shown = app.page.evaluate("window.alerts")
    assert "Still checking" in shown[0] and not any("Pass" in each for each in shown)

    app.press("Accept a loss")
    accept = app.page.get_by_role("button", name="Accept this loss")
    accept.click()
    expect(app.page.get_by_test_id("stPopoverBody")).to_contain_text("Give the reason")
    app.type("Why is that acceptable?", "Closed at *night*")
    accept.click()
    app.sees("That loss is accepted: Closed at *night*")
    (loss,) = workspace.suites.get("d").rules.accepted
    assert (loss.slice, workspace.compare(*runs).verdict.outcome) == ("light = night", "pass")

    app.go("Suites")
    app.tab("Suites and rules")
    app.choose("Suite", "All samples")
    app.click_text("Safeguards (on) and accepted losses (1)")
    app.main.get_by_text("Accept that accuracy on light = night").click()
    app.settle()
    app.press("Save as a new version")
    assert workspace.compare(*runs).verdict.outcome == "fail"


def test_a_doubt_is_confirmed_with_a_tick(app, workspace, tmp_path):
    runs = store(workspace, "baseline_has_corners", tmp_path)
    app.go("Compare")
    app.sees("The baseline is in doubt: its boxes fit far better as xyxy")
    app.click_text("base is right as it was read")
    assert workspace.compare(*runs).verdict.outcome == "undecided"
    app.press("Record that")
    app.sees("Pass: cand may replace base")
    app.sees("It was confirmed by")
