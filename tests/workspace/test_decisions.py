import hashlib

import numpy as np
import pandas as pd
import pytest

from making import answers, source
from slicewise import Limit, Listed, Margin, OneOf, Rules, Settings, SlicewiseError, Workspace

N = 20_000
SIDE = np.resize(["left", "right"], N)


def release(workspace, name, failing, **options):
    """Store and run a model that fails the first so many samples."""
    file = source(answers(np.arange(N) >= failing, side=SIDE), f"{name}.csv")
    stored = "d" if workspace.datasets.all() else None
    workspace.datasets.store(
        workspace.check(inferences={name: file}, dataset=stored), "d", **options
    )
    return workspace.runs.run(name, workspace.suites.get("d"))


def in_production(workspace):
    decision = workspace.decisions.production("d")
    return decision and decision.candidate.model


def test_approving_and_waiving_put_a_model_in_production_and_rejecting_takes_it_out(workspace):
    first, bad = release(workspace, "v1", 1000), release(workspace, "v2", 2000)
    record = workspace.decisions.record
    assert in_production(workspace) is None
    steps = [
        ("approve", None, first),
        ("reject", first, bad),
        ("waive", first, bad),
        ("reject", first, bad),
    ]
    after = [record(*step, reason="Why not") and in_production(workspace) for step in steps]
    assert after == ["v1", "v1", "v2", "v1"]
    assert [each.verdict for each in workspace.decisions.all("d")] == ["pass", *["fail"] * 3]


@pytest.mark.parametrize(
    ("action", "order", "reason", "words"),
    [
        ("approve", (0, 1), "r", "Only a pass can be approved"),
        ("waive", (1, 0), "r", "nothing to waive"),
        ("reject", (0, 1), " \n", "Give the reason"),
        ("approve", (1, 1), "r", "its own baseline"),
        ("ship", (0, 1), "r", "approve, reject, waive"),
    ],
)
def test_a_decision_that_does_not_fit_is_refused(workspace, action, order, reason, words):
    runs = release(workspace, "v1", 1000), release(workspace, "v2", 2000)
    with pytest.raises(SlicewiseError, match=words):
        workspace.decisions.record(action, *(runs[at] for at in order), reason=reason)
    assert workspace.decisions.all() == []


def test_a_first_model_is_still_held_to_the_limits(workspace):
    run = release(workspace, "v1", 2000)
    strict = Rules(limits=[Limit("accuracy", least=0.95)])
    with pytest.raises(SlicewiseError, match=r"Accuracy is 90\.0%, under the limit of 95%\. Look"):
        workspace.decisions.record("approve", None, run, reason="r", rules=strict)


def test_the_record_stays_as_it_was_whatever_changes_later(workspace):
    old, new = release(workspace, "v1", 1000), release(workspace, "v2", 1400)
    made = workspace.decisions.record(
        "approve", old, new, reason="r", settings=Settings(margin=0.05, seed=7)
    )
    frozen, file = made.to_dict(), source(answers(np.arange(N) >= 1400, side=SIDE)).data
    assert frozen["candidate"]["files"] == [
        {"name": "v2.csv", "sha256": hashlib.sha256(file).hexdigest()}
    ]
    assert frozen["suite_rules_changed"] and frozen["rules"] == {"margin": 0.05}
    assert (frozen["suite"]["version"], frozen["settings"]["seed"]) == (1, 7)

    workspace.suites.save("d", "All samples", rules=Rules(margin=0, group_by="side"))
    release(workspace, "v2", 9000, replace=True)
    workspace.models.edit("v2", name="renamed")
    reopened = Workspace(workspace.path)
    (kept,) = reopened.decisions.all()
    assert kept.to_dict() == frozen
    assert reopened.decisions.comparison(kept).verdict.reason == frozen["why"]


def test_the_threshold_on_the_screen_is_the_one_approved(workspace):
    file = source(pd.DataFrame({"label": [0, 1] * 20, "score": [0.6, 0.9] * 20}))
    workspace.datasets.store(workspace.check(inferences={"m": file}), "d")
    run = workspace.runs.run("m", workspace.suites.get("d"))
    made = workspace.decisions.record(
        "approve", None, run, reason="r", settings=Settings(candidate_threshold=0.7)
    )
    assert made.evidence["candidate"]["threshold"] == {"value": 0.7, "origin": "given"}
    assert (run.metrics["accuracy"], made.candidate.metrics["accuracy"]) == (0.5, 1)

    assert workspace.models.get("m").threshold == 0.7
    assert workspace.decisions.production_run("d") == made.candidate
    assert workspace.runs.get(run) == run


def test_small_losses_that_each_pass_fail_against_the_milestone(workspace):
    runs = [release(workspace, f"v{n}", 1000 + 130 * n) for n in range(4)]
    workspace.history.pin(runs[0])
    for old, new in zip([None, *runs], runs, strict=False):
        workspace.decisions.record("approve", old, new, reason="Within the margin")
    workspace.suites.save_case("d", "Left", OneOf("side", ["left"]))
    suite = workspace.suites.add(workspace.suites.get("d"), "Left")

    drift = workspace.history.drift(suite)
    assert (drift.candidate.model, drift.verdict.outcome) == ("v3", "fail")
    table = workspace.history.table(suite).query("slice == 'Left'")
    assert table["role"].tolist() == ["milestone", "", "", "production"]
    assert table["against_milestone"].tolist() == pytest.approx([0, -0.0065, -0.013, -0.0195])
    assert table["against_production"].tolist() == pytest.approx([0.0195, 0.013, 0.0065, 0])
    workspace.history.unpin("d", "v0")
    assert workspace.history.drift(suite) is None


def test_rules_are_versioned_with_the_suite_and_a_file_of_them_changes_nothing(workspace):
    old, new = release(workspace, "v1", 1000), release(workspace, "v2", 1000)
    rules = Rules(cases={"Left": OneOf("side", ["left"])}, limits=[Limit("accuracy", least=0.99)])
    second = workspace.suites.save("d", "All samples", rules=rules)
    again = Rules.load(source(second.rules.to_toml()))
    assert workspace.suites.save("d", "All samples", rules=again) == second
    assert (second.version, [case.name for case in workspace.suites.cases("d")]) == (2, ["Left"])
    later = workspace.runs.rescore(new, suite=second)
    assert [workspace.compare(old, run).verdict.outcome for run in (new, later)] == ["fail", "fail"]
    first = workspace.suites.get(new.dataset, new.suite, new.suite_version)
    assert workspace.compare(old, new, suite=first).blocking["rule"].tolist() == [
        "The result is current"
    ]
    assert later.samples == N


@pytest.mark.parametrize(
    "rules",
    [
        Rules(cases={"A": OneOf("side", ["left"]), "B": OneOf("side", ["up"])}),
        Rules(cases={"A": OneOf("side", ["left"])}, limits=[Limit("AP", least=0.5)]),
        Rules(cases={"A": OneOf("side", ["left"])}, required=["B"]),
    ],
)
def test_bad_rules_store_nothing(workspace, rules):
    release(workspace, "v1", 1000)
    with pytest.raises(SlicewiseError):
        workspace.suites.save("d", "Release", rules=rules)
    assert workspace.suites.cases("d") == [] and len(workspace.suites.all()) == 1


@pytest.mark.parametrize("baseline", [None, "worse"])
def test_only_a_comparison_with_the_model_in_production_can_replace_it(workspace, baseline):
    best, new = release(workspace, "best", 100), release(workspace, "new", 1000)
    workspace.decisions.record("approve", None, best, reason="r")
    old = baseline and release(workspace, baseline, 2000)
    with pytest.raises(SlicewiseError, match="'best' is in production"):
        workspace.decisions.record("approve", old, new, reason="r")
    workspace.decisions.record("reject", old, new, reason="r")
    assert in_production(workspace) == "best"


def test_a_release_takes_the_newest_rules_and_the_deployed_threshold(workspace):
    file = source(pd.DataFrame({"label": [0, 1] * 20, "score": [0.1, 0.9] * 20}))
    workspace.datasets.store(workspace.check(inferences={"m": file}), "d")
    run = workspace.runs.run("m", workspace.suites.get("d"))
    deployed = workspace.runs.deploy(run, 0.97)
    assert (
        "now deployed with the threshold 0.97" in workspace.compare(deployed, run).doubts[-1].note
    )
    with pytest.raises(SlicewiseError, match=r"deployed with the threshold 0\.97"):
        workspace.decisions.record("approve", None, run, reason="r")
    workspace.suites.save("d", "All samples", rules=Rules(limits=[Limit("accuracy", least=0.9)]))
    with pytest.raises(SlicewiseError, match="under the limit of 90%"):
        workspace.decisions.record("approve", None, deployed, reason="r")
    first = workspace.suites.get("d", version=1)
    with pytest.raises(SlicewiseError, match="has changed since"):
        workspace.decisions.record("approve", None, deployed, reason="r", suite=first)


def test_one_suites_rules_leave_another_suite_with_a_case_of_the_same_name_alone(workspace):
    release(workspace, "v1", 1000)
    left, right = (Rules(cases={"Hard": OneOf("side", [side])}) for side in ("left", "right"))
    first = workspace.suites.save("d", "Release", rules=left)
    workspace.suites.save("d", "Experiment", rules=right)
    workspace.suites.save_case("d", "Other", OneOf("side", ["left"]))
    assert workspace.suites.get("d", "Release") == first
    assert workspace.suites.save("d", "Release", rules=left) == first


@pytest.mark.parametrize(
    ("rules", "verdict", "warning"),
    [
        (Rules(must_pass={"X": Listed(["5000", "nope"])}), "undecided", "lacks: 'nope'"),
        (Rules(cases={"X": OneOf("side", ["lfet", "right"])}), "undecided", "side = lfet"),
        (Rules(margins=[Margin("accuracy", 0.3, "*")]), "pass", "does not apply"),
    ],
)
def test_a_rule_that_holds_less_than_it_seems_to_is_warned_of(workspace, rules, verdict, warning):
    runs = release(workspace, "v1", 1000), release(workspace, "v2", 900)
    comparison = workspace.compare(*runs, rules=rules, settings=Settings(margin=0.01))
    (note,) = (each for each in comparison.notes if each.startswith("Warning"))
    assert (comparison.verdict.outcome, warning in note) == (verdict, True)


def test_the_history_follows_calibration(workspace):
    file = source(pd.DataFrame({"label": [0, 1] * 20, "score": 0.75}))
    workspace.datasets.store(workspace.check(inferences={"m": file}), "d")
    workspace.runs.run("m", suite := workspace.suites.get("d"))
    assert workspace.history.table(suite, "ece")["value"].tolist() == [0.25]


def test_production_is_held_at_its_own_threshold(workspace):
    label = np.resize([0, 1], 2000)
    noise = np.random.default_rng(0).normal(0, 0.12, 2000)
    scores = {"good": 0.5 + (label - 0.5) * 0.7, "bad": 0.5 + (label - 0.5) * 0.2}
    files = {
        name: source(
            pd.DataFrame({"id": range(2000), "label": label, "score": (s + noise).clip(0, 1)})
        )
        for name, s in scores.items()
    }
    workspace.datasets.store(workspace.check(inferences=files), "d")
    suite, record = workspace.suites.get("d"), workspace.decisions.record
    good, crippled = (workspace.runs.run("good", suite, threshold=at) for at in (0.5, 0.99))
    bad = workspace.runs.run("bad", suite)
    record("approve", None, good, reason="First")
    tried = Settings(baseline_threshold=0.99)
    for old, new, settings in [(crippled, bad, None), (good, bad, tried), (None, crippled, None)]:
        with pytest.raises(SlicewiseError, match=r"in production with the threshold 0\.5"):
            record("approve", old, new, reason="Why not", settings=settings)
    record("reject", good, crippled, reason="Too strict")
    assert workspace.decisions.production_run("d") == good
