"""What each kind of rule does to the verdict."""

import numpy as np
import pandas as pd
import pytest

from examples import EXAMPLES
from making import answers, compare, flipping
from slicewise import Domain, Limit, Listed, Margin, OneOf, Rules, Settings, SlicewiseError

NIGHT = {"Night": OneOf("time", ["night"])}


def held(settings=None, **rules):
    """Better overall, and six points worse on the 1,000 samples of the night."""
    day, night = (
        flipping(both=8000, fixed=400, broken=40),
        flipping(both=900, broken=60, neither=40),
    )
    time = np.repeat(["day", "night"], [8440, 1000])
    old, new = (
        answers(np.append(*each), time=time, confidence=0.8)
        for each in zip(day, night, strict=True)
    )
    return compare(old, new, rules=Rules(**rules), settings=settings)


@pytest.mark.parametrize(
    ("rules", "outcome", "words"),
    [
        ({}, "pass", "better by 3.2 points"),
        (
            {"cases": {"Day": OneOf("time", ["day"])}, "safeguards": False},
            "pass",
            "and no slice is shown to be worse",
        ),
        ({"cases": NIGHT}, "fail", "On Night, accuracy is worse by 6.0 points"),
        ({"slice_by": ["time"]}, "fail", "On time = night"),
        (
            {"cases": NIGHT, "margins": [Margin("accuracy", 0.1, "Night")]},
            "pass",
            "no loss that is shown to be large",
        ),
        (
            {"cases": NIGHT, "margin": 0.1, "margins": [Margin("accuracy", 0.02, "Night")]},
            "fail",
            "margin of 2 points",
        ),
        (
            {
                "cases": NIGHT,
                "margins": [Margin("accuracy", 0.1, "Night"), Margin("accuracy", 0, "*")],
            },
            "pass",
            "margin of 0 points",
        ),
        (
            {"cases": NIGHT, "margin": 0.1, "margins": [Margin("macro_f1", 0.01, "*")]},
            "fail",
            "On Night, macro F1 is worse",
        ),
        ({"cases": NIGHT, "margin": 0.06}, "pass", "On Night, accuracy goes from 96.0% to 90.0%"),
        (
            {"cases": NIGHT, "margin": 0.06, "required": ["Night"]},
            "undecided",
            "required test case Night",
        ),
        ({"cases": NIGHT, "margin": 0.06, "required": ["Night"], "exact": True}, "pass", "within"),
        ({"cases": NIGHT, "margin": 0.059, "exact": True}, "fail", "worse by 6.0 points, beyond"),
        (
            {"slice_by": ["time"], "margin": 0.1, "required": ["time = dusk"]},
            "undecided",
            "time = dusk",
        ),
        ({"margins": [Margin("brier", 0.01)]}, "undecided", "Brier score is undefined"),
        ({"limits": [Limit("accuracy", least=0.98)]}, "pass", "better"),
        (
            {"limits": [Limit("accuracy", least=0.99)]},
            "fail",
            "Accuracy is 98.5%, under the limit of 99%",
        ),
        ({"limits": [Limit("accuracy", least=0.9853)]}, "fail", "Accuracy is 98.5169%, under"),
        (
            {"cases": NIGHT, "margin": 0.1, "limits": [Limit("accuracy", least=0.9, slice="*")]},
            "pass",
            "better",
        ),
        (
            {"cases": NIGHT, "margin": 0.1, "limits": [Limit("accuracy", least=0.91, slice="*")]},
            "fail",
            "On Night",
        ),
        (
            {"limits": [Limit("broken_rate", most=0.01)]},
            "fail",
            "1.1% (100 of 9,440), over the limit of 1%",
        ),
        ({"limits": [Limit("broken_rate", most=0.011)]}, "pass", "better"),
        ({"limits": [Limit("ece", most=0.1)]}, "fail", "ECE is 0.1852 (noise floor 0.00"),
        ({"limits": [Limit("log_loss", most=1)]}, "undecided", "cannot be checked"),
        ({"must_pass": {"Key": Listed(["1", "2"])}}, "pass", "better"),
        ({"must_pass": {"Key": Listed(["1", "8001"])}}, "fail", "1 mistake on Key"),
        ({"must_pass": {"Key": Listed(["nowhere"])}}, "undecided", "holds nothing"),
        ({"coverage": Domain(values={"time": ["day", "dusk"]})}, "pass", "better"),
        (
            {"coverage": Domain(values={"time": ["day", "dusk"]}, required=True)},
            "undecided",
            "time = dusk, which has 0",
        ),
        ({"coverage": Domain(values={"time": ["day", "night"]}, required=True)}, "pass", "better"),
    ],
)
def test_outcome_and_reason(rules, outcome, words):
    comparison = held(**rules)
    assert comparison.verdict.outcome == outcome and words in comparison.verdict.reason
    blocking = set(comparison.checks["outcome"]) - {"pass", "open"}
    assert blocking == {outcome} - {"pass"}


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"limits": [Limit("acuracy", least=0.9)]}, "no metric 'acuracy' for a limit"),
        ({"limits": [Limit("accuracy", least=95)]}, "Write 95% as 0.95"),
        ({"limits": [Limit("new_false_alarms", most=1)]}, "no metric"),
        ({"margins": [Margin("ece", 0.1)]}, "no metric 'ece' for a margin"),
        ({"margins": [Margin("accuracy", 2)]}, "margin of 2"),
        ({"cases": NIGHT, "required": ["night"]}, "Its slices are: 'Night'"),
        ({"group_by": "video"}, "no column 'video'"),
    ],
)
def test_a_rule_that_could_never_apply_is_refused(rules, words):
    with pytest.raises(SlicewiseError, match=words):
        held(**rules)


def test_a_case_that_nothing_meets_blocks_a_pass():
    comparison = held(cases={"X": OneOf("time", ["nihgt"])})
    (doubt,) = comparison.doubts
    assert doubt.note.finding == "Nothing meets the test case 'X': time = nihgt."
    assert (doubt.id, comparison.verdict.outcome) == ("suite:case=X", "undecided")


def test_other_settings_leave_the_rules_alone_and_a_given_margin_wins():
    rules = {"cases": NIGHT, "margin": 0.1}
    outcomes = [
        held(Settings(**each), **rules).verdict.outcome for each in ({"seed": 3}, {"margin": 0.01})
    ]
    assert outcomes == ["pass", "fail"]


def test_an_exact_suite_decides_on_three_samples_and_has_no_interval():
    comparison = compare(answers([1, 1, 0]), answers([1, 0, 0]), rules=Rules(exact=True))
    assert comparison.verdict.outcome == "fail" and comparison.metrics["low"].isna().all()


def test_an_unbounded_metrics_margin_is_a_share_of_the_baselines_value():
    label = np.arange(400) % 2
    old, new = (
        pd.DataFrame({"label": label, "score": np.where(label, s, 1 - s)}) for s in (0.9, 0.89)
    )
    outcomes = [
        compare(
            old, new, rules=Rules(exact=True, margins=[Margin("brier", margin)])
        ).verdict.outcome
        for margin in (0.2, 0.22)  # from 0.0100 to 0.0121
    ]
    assert outcomes == ["fail", "pass"]


def test_false_alarms_can_be_limited_in_all_per_sample_and_where_new():
    example = EXAMPLES["detection"]()
    models = example.baseline, example.candidate
    plain = compare(*models, **example.files)
    alarms, new = plain.candidate.values["false_alarms"], len(plain.new_false_alarms())
    figures = {
        "false_alarms": alarms,
        "false_alarms_per_sample": alarms / 60,
        "new_false_alarms": new,
    }
    for slack, outcome in ((0, "pass"), (0.01, "fail")):
        limits = [Limit(name, most=figure - slack) for name, figure in figures.items()]
        checks = compare(*models, rules=Rules(limits=limits), **example.files).checks
        assert checks["outcome"][checks["rule"].str.contains("alarms")].tolist() == [outcome] * 3
