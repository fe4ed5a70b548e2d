from dataclasses import replace

import pytest

from slicewise import Limit, Listed, Margin, OneOf, Rules
from slicewise.core.model.rules import AcceptedLoss
from slicewise.core.model.rules.domain import Domain
from slicewise.core.model.rules.loosening import loosenings

CASES = {"Night": OneOf("time", ["night"]), "Hard": Listed(["1", "2"])}
DOMAIN = Domain(values={"time": ["day", "night"]}, required=True)
RULES = Rules(
    cases=CASES,
    must_pass={"Known": Listed(["3"])},
    slice_by=["site"],
    required=["Night", "site = a"],
    margins=[Margin("macro_f1", 0.02, "*")],
    limits=[Limit("ece", most=0.05), Limit("accuracy", least=0.9, slice="Night")],
    coverage=DOMAIN,
)
LOOSER = {
    "'Night' is removed": {"cases": {"Hard": CASES["Hard"]}},
    "'Night' is changed": {"cases": CASES | {"Night": OneOf("time", ["night", "day"])}},
    "'Hard' loses 1 sample": {"cases": CASES | {"Hard": Listed(["1", "5", "6"])}},
    "'Hard' is changed": {"cases": CASES | {"Hard": Listed(["1", "2"], ["a"])}},
    "place of the slice 'site = a'": {"cases": CASES | {"site = a": Listed(["1"])}},
    "must-pass case 'Known' is removed": {"must_pass": {}},
    "only the samples in test cases": {"samples": "cases"},
    "slices by 'site' are removed": {"slice_by": []},
    "'Night' is no longer required": {"required": ["site = a"]},
    "margin widens from 0.01 to 0.02": {"margin": 0.02},
    "'macro_f1' on '*' is removed": {"margins": [Margin("macro_f1", 0.02)]},
    "'macro_f1' on 'Hard' widens": {"margins": [*RULES.margins, Margin("macro_f1", 0.5, "Hard")]},
    "'Accuracy' on 'All samples' widens": {"margins": [*RULES.margins, Margin("Accuracy", 0.5)]},
    "limit on 'ece'": {"limits": [Limit("ece", most=0.06), RULES.limits[1]]},
    "limit on 'accuracy'": {"limits": [RULES.limits[0], Limit("accuracy", least=0.9)]},
    "safeguards are turned off": {"safeguards": False},
    "safeguards widen": {"safeguard_width": 0.5},
    "is accepted": {"accepted": [AcceptedLoss("recall", baseline=1, candidate=0, reason="r")]},
    "coverage is removed": {"coverage": None},
    "coverage is removed or eased": {"coverage": replace(DOMAIN, values={"time": ["day"]})},
    "`exact` changes": {"exact": True},
    "`group_by` changes": {"group_by": "video"},
    "`reference` changes": {"reference": ["Night"]},
}
NO_LOOSER = [
    {},
    {"exact": False},
    {"cases": CASES | {"Hard": Listed(["2", "1", "4"]), "Rain": OneOf("rain", [1])}},
    {"margin": 0, "safeguard_width": 0.01, "slice_by": ["site", "time"]},
    {"margins": [Margin("macro_f1", 0.01, "*"), Margin("ece", 0.5), Margin("accuracy", 0)]},
    {"limits": [Limit("ece", least=0, most=0.04), *RULES.limits[1:], Limit("mce", most=1)]},
    {"coverage": replace(DOMAIN, values={"time": ["day", "dusk", "night"]}, weakness=0.05)},
]


@pytest.mark.parametrize(("words", "change"), LOOSER.items(), ids=LOOSER)
def test_each_way_to_loosen_is_named(words, change):
    (found,) = loosenings(RULES, replace(RULES, **change), primary=["accuracy"])
    assert words in found


@pytest.mark.parametrize("change", NO_LOOSER)
def test_adding_and_tightening_loosen_nothing(change):
    assert loosenings(RULES, replace(RULES, **change), primary=["accuracy"]) == []
