"""Sample weights decide verdicts, and cannot be used to slip a worse model through."""

import numpy as np
import pandas as pd
import pytest

from making import answers, check, compare, evaluate, flipping
from slicewise import Listed, Rules, Settings, SlicewiseError, Workspace

BY_W = {"columns": {"weight": "w"}}


def pair(old, new, weights, **metadata):
    return answers(old, w=weights, **metadata), answers(new, w=weights, **metadata)


def test_a_gain_on_light_samples_does_not_pay_for_a_loss_on_heavy_ones():
    old, new = flipping(both=2500, broken=60, fixed=140, neither=300)
    order = np.random.default_rng(0).permutation(len(old))
    weights = np.where(old & ~new, 8, np.where(np.arange(len(old)) % 4, 1, 2))[order]
    files = pair(old[order], new[order], weights)
    assert (
        compare(*files, columns={"weight": ""}, rules=Rules(safeguards=False)).verdict.outcome
        == "pass"
    )
    comparison = compare(*files, **BY_W)
    assert comparison.verdict.outcome == "fail"
    assert (comparison.flips.broken, comparison.flips.fixed) == (60, 140)
    assert comparison.flips.broken_share > comparison.flips.fixed_share
    ranking = Workspace().rank_files(
        check(*files, **BY_W), baseline="baseline", settings=Settings(resamples=100)
    )
    assert ranking.tied == ["baseline"] and ranking.verdict_of("candidate") == comparison.verdict
    assert ranking.to_dict()["weights"]["column"] == "w"


def test_equal_weights_give_about_the_unweighted_interval():
    files = pair(*flipping(both=900, broken=3, fixed=1, neither=96), 0.37)
    plain, weighted = compare(*files), compare(*files, **BY_W)
    assert (weighted.change.low, weighted.change.high) == pytest.approx(
        (plain.change.low, plain.change.high), abs=0.001
    )
    assert weighted.flips.p_value == pytest.approx(plain.flips.p_value, abs=0.01)


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
@pytest.mark.parametrize("recipes", [{}, {"old": "base*"}])
@pytest.mark.parametrize(
    ("heaviest", "why"), [(30, "a few samples weigh so much"), (3000, "are worth only")]
)
def test_agreeing_on_a_few_heavy_samples_is_no_pass(heaviest, why, metric, recipes):
    old, new = flipping(both=2900, broken=10, fixed=20, neither=70)
    files = pair(old, new, np.where(np.arange(3000) < 10, heaviest, 1))
    settings = Settings(metric=metric, resamples=100)
    checked = check(*files, **BY_W)
    if recipes:
        models = dict(checked.accepted().inferences)
        checked.imported.inferences["base again"] = models["baseline"]
    ranking = Workspace().rank_files(
        checked, baseline="old" if recipes else "baseline", recipes=recipes, settings=settings
    )
    verdict = ranking.verdict_of("candidate")
    assert verdict.outcome == "undecided" and why in verdict.reason


def test_a_weight_of_zero_hides_no_must_pass_failure_and_no_missing_inference():
    passes = np.arange(2000) % 10 > 0
    old, new = pair(passes, passes & (np.arange(2000) != 1), (np.arange(2000) != 1) * 1)
    assert compare(old, new, **BY_W).verdict.outcome == "pass"
    must = compare(old, new, rules=Rules(must_pass={"Vital": Listed(["1"])}), **BY_W)
    assert must.verdict.outcome == "fail" and must.flips.broken == 1
    assert compare(old, new.drop(index=1), **BY_W).blocking["kind"].tolist() == ["missing"]


def test_a_slice_with_no_weight_is_undefined_and_cannot_be_shown_to_hold():
    old, new = flipping(both=1800, broken=30, neither=170)
    site = np.where(old & ~new, "void", "usual")
    files = pair(old, new, (site == "usual") * 1.5, site=site)
    comparison = compare(*files, rules=Rules(slice_by=["site"], required=["site = void"]), **BY_W)
    assert comparison.verdict.outcome == "undecided"
    assert set(comparison.candidate.values_on("site = void").values()) == {None}
    assert comparison.candidate.calibration(on="site = void") is None
    assert comparison.to_dict()["slices"][0]["flips"]["broken"] == 30
    rules = Rules(cases={"Void": Listed(["1800"])}, samples="cases")
    with pytest.raises(SlicewiseError, match="has the weight 0"):
        compare(*files, rules=rules, **BY_W)


def test_discovery_finds_a_loss_that_only_the_weights_show():
    """At one site the heavy samples break and as many light ones are fixed."""
    rng = np.random.default_rng(0)
    site, is_heavy = rng.choice(list("abcde"), 6000), rng.random(6000) < 0.5
    flips = (site == "c") & (rng.random(6000) < 0.4)
    files = pair(~(flips & ~is_heavy), ~(flips & is_heavy), np.where(is_heavy, 9, 1), site=site)
    assert not compare(*(each.drop(columns="w") for each in files)).discover().findings
    comparison = compare(*files, **BY_W)
    (finding,) = comparison.discover().findings
    here = [
        model.values_on(finding.condition)["accuracy"]
        for model in (comparison.baseline, comparison.candidate)
    ]
    assert finding.name == "site = c" and finding.whole.here == pytest.approx(here)
    assert "discovered" in comparison.blocking["kind"].tolist()


def test_a_few_heavy_failures_are_not_discovered_as_a_weak_slice():
    rng = np.random.default_rng(1)
    site, passes = rng.choice(list("abcde"), 3000), rng.random(3000) < 0.9
    weights = np.ones(3000)
    weights[np.flatnonzero((site == "a") & ~passes)[:6]] = 200
    assert not evaluate(answers(passes, w=weights, site=site), **BY_W).discover().findings


def test_a_class_that_is_rare_by_weight_makes_average_precision_primary():
    truth = np.arange(400) % 2
    score = np.random.default_rng(0).random(400) * 0.7 + 0.3 * truth
    table = pd.DataFrame({"label": truth, "score": score, "w": np.where(truth, 1, 50)})
    assert evaluate(table).primary.key == "accuracy"
    assert evaluate(table, **BY_W).primary.key == "average_precision"
