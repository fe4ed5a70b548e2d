"""Safeguards, accepted losses, and what more slices may do to a verdict."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import gate_cases
from making import answers, check, compare, flipping
from slicewise import AcceptedLoss, OneOf, Rules, Settings, SlicewiseError, Source, Workspace
from slicewise.core.stats.paired import few_groups_p_value
from slicewise.core.tasks import all_tasks
from slicewise.core.tasks.safeguards import Safeguard


def classifier(recall, *, others=0.9, seed=0):
    """40 classes of 200 samples. The first has this recall, and is taken for any other."""
    rng, truth = np.random.default_rng(seed), np.repeat(np.arange(40), 200)
    right = np.tile(np.arange(200), 40) < 200 * np.where(truth == 0, recall, others)
    wrong = np.where(truth == 0, rng.integers(1, 40, len(truth)), truth % 39 + 1)
    names = {"truth": truth, "prediction": np.where(right, truth, wrong)}
    return pd.DataFrame(
        {"id": range(len(truth))} | {k: [f"c{n}" for n in v] for k, v in names.items()}
    )


def lost(before, after, rules=None):
    return compare(classifier(before), classifier(after, others=0.92), rules=rules)


@pytest.mark.parametrize(("after", "outcome"), [(0.9, "pass"), (0.82, "pass"), (0.6, "fail")])
def test_only_a_loss_that_is_shown_to_be_large_fails(after, outcome):
    assert lost(0.9, after).verdict.outcome == outcome


def test_a_check_says_its_kind_and_metric_and_leads_to_its_samples():
    comparison = lost(0.9, 0.6)
    (row,) = comparison.blocking.to_dict("records")
    assert (row["kind"], row["metric"], row["slice"]) == ("safeguard", "recall", "truth = c0")
    assert len(comparison.broken(comparison.condition_of(comparison.failures[0]))) == 60


def test_the_rules_can_widen_the_safeguards_or_turn_them_off_and_the_verdict_says_so():
    wide, off = (lost(0.9, 0.6, r) for r in (Rules(safeguard_width=0.4), Rules(safeguards=False)))
    assert wide.verdict.reason.endswith("The rules set the safeguards at 40 points.")
    assert off.verdict.reason.endswith("The rules turn the safeguards off.")
    assert "Each class's recall within 40 points" in wide.checks["rule"].tolist()
    assert off.checks.query("kind == 'safeguard'")["outcome"].tolist() == ["open"]


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        (0.9, 0.6, "pass"),
        (0.9, 0.57, "pass"),
        (0.9, 0.4, "fail"),
        (0.6, 0.3, "fail"),  # as much again, once the first loss is in production
        (1.0, 0.6, "fail"),
    ],
)
def test_an_accepted_loss_covers_about_its_own_size_and_no_later_one(before, after, outcome):
    (loss,) = lost(0.9, 0.6).losses
    rules = Rules.load(
        Source("r.toml", Rules().accepting([loss.acceptance("Rare")]).to_toml().encode())
    )
    verdict = lost(before, after, rules).verdict
    assert verdict.outcome == outcome
    assert ("beyond the accepted loss" in verdict.reason) == (outcome == "fail")


def test_an_accepted_loss_covers_no_other_class_or_metric():
    rule = AcceptedLoss("recall", slice="truth = c0", baseline=0.9, candidate=0.6, reason="Rare")
    for other in (
        replace(rule, slice="truth = c1"),
        replace(rule, slice=None),
        replace(rule, metric="f1"),
    ):
        assert lost(0.9, 0.6, Rules(accepted=[other])).verdict.outcome == "fail"
    with pytest.raises(SlicewiseError, match="Give the reason"):
        replace(rule, reason=" ")


def test_recall_that_is_traded_for_a_higher_f1_is_no_loss():
    """The baseline calls a tenth of all other samples c0, and so finds all of c0."""
    greedy = classifier(1.0)
    greedy.loc[greedy["truth"] != greedy["prediction"], "prediction"] = "c0"
    assert compare(greedy, classifier(0.7, others=0.92)).verdict.outcome == "pass"


def test_on_an_exact_suite_the_observed_loss_decides():
    assert lost(0.9, 0.82, Rules(exact=True)).verdict.outcome == "fail"
    assert lost(0.9, 0.86, Rules(exact=True)).verdict.outcome == "pass"


def test_a_wide_margin_hides_no_slice_from_the_search():
    old, new = flipping(broken=300, both=9700)
    side = np.where(np.arange(10_000) >= 8500, "night", "day")
    files = answers(old, side=side), answers(new, side=side)
    assert compare(*files, rules=Rules(margin=0.3)).verdict.reason.startswith("On side = night")


def test_a_search_among_named_attributes_counts_too():
    """A text that is mostly unique is not searched unasked."""
    is_x = np.arange(6000) % 29 == 7
    part = np.where(is_x, "x", [f"part {at}" for at in range(6000)])
    old, new = answers(np.ones(6000), part=part), answers(~is_x, part=part)
    rules = Rules(margin=0.2)
    assert compare(old, new, rules=rules).verdict.outcome == "pass"
    named = compare(old, new, rules=rules, settings=Settings(discover_by=["part"]))
    assert named.verdict.reason.startswith("On part = x, accuracy goes from 100.0% to 0.0%")


def test_a_saved_finding_is_checked_on_the_figure_that_found_it():
    rng = np.random.default_rng(0)
    files = gate_cases.one_region_is_locked_out(rng)
    how = {"truth": files["truth.csv"], "rules": Rules(safeguards=False)}
    finding = compare(files["base.csv"], files["cand.csv"], **how).discover().findings[0]
    how["rules"] = finding.added_to(how["rules"], "Region")
    assert finding.saved_as(how["rules"]) == ["Region"]
    assert finding.saved_as(Rules(cases={"Region": finding.condition})) == []
    failed = compare(files["base.csv"], files["cand.csv"], **how).blocking
    assert {*failed["metric"]} == {"fnmr", "pass_rate"}


@pytest.mark.parametrize("task", all_tasks().values(), ids=list(all_tasks()))
def test_each_safeguard_names_a_metric_of_its_task(task):
    metrics = {metric.key: metric for metric in task.metrics}
    for guard in (each for each in task.safeguards if isinstance(each, Safeguard)):
        assert not (guard.doubling and metrics[guard.metric].higher_is_better)
    # Those of given scores are the further scores that a dataset declares.
    assert bool(task.safeguards) == (task.reads_files and task.name not in ("unlabelled", "scores"))


@pytest.mark.parametrize("seed", range(20))
def test_the_exact_test_of_few_groups_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    excess = rng.choice([0.95, -0.05, -1.05, 2.9], rng.integers(1, 12))
    sums = np.array(list(product([-1, 1], repeat=len(excess)))) @ np.abs(excess)
    assert few_groups_p_value(excess) == pytest.approx((sums >= excess.sum() - 1e-9).mean())


@pytest.mark.long
def test_slicing_by_one_more_column_never_turns_a_fail_into_a_pass():
    """Each slice's loss is drawn near the line, where the correction decides."""
    rng, size, changes = np.random.default_rng(0), 3000, []
    for _ in range(40):
        counts = {"a": rng.integers(2, 6), "b": rng.integers(2, 12), "c": rng.integers(20, 90)}
        columns = {name: rng.integers(count, size=size) for name, count in counts.items()}
        weak = columns["a"] == 0
        old = rng.random(size) < 0.9
        new = np.where(weak, old & (rng.random(size) > rng.uniform(0.015, 0.03)), old)
        new |= ~weak & (rng.random(size) < 0.5)
        checked = check(answers(old, **columns), answers(new, **columns))
        cases = {"Weak": OneOf("a", [0])} if rng.random() < 0.5 else {}
        order = rng.permutation(list(counts)).tolist()
        outcomes = [
            Workspace()
            .compare_files(checked, slice_by=order[:n], rules=Rules(cases=cases))
            .verdict.outcome
            for n in range(4)
        ]
        changes += [(a, b) for at, a in enumerate(outcomes) for b in outcomes[at + 1 :]]
    assert ("fail", "pass") not in changes
    assert ("fail", "undecided") in changes and ("pass", "pass") in changes


def test_slices_never_weaken_the_test_of_the_whole_suite():
    old, new = flipping(broken=66, both=4934)
    part = np.arange(5000) % 200
    sliced = compare(answers(old, part=part), answers(new, part=part), slice_by=["part"])
    assert sliced.verdict.reason.startswith("Accuracy is worse by 1.32 points")
    assert sliced.verdict.outcome == "fail"


def test_a_pass_says_how_many_slices_are_too_small_to_tell():
    old, new = flipping(both=5000, fixed=100)
    site = np.where(np.arange(5100) >= 5070, np.arange(5100) % 3, 9)
    verdict = compare(answers(old, site=site), answers(new, site=site), slice_by=["site"]).verdict
    assert verdict.outcome == "pass" and "3 of 4 slices are too small to tell" in verdict.reason


def test_a_small_value_whose_error_is_many_times_as_large_fails_though_none_of_it_passed():
    rng = np.random.default_rng(0)
    store = np.where(np.arange(4000) < 25, "north", rng.choice(["east", "west"], 4000))
    truth = pd.DataFrame({"id": range(4000), "truth": rng.normal(0, 1, 4000), "store": store})
    error = rng.uniform(1, 2, 4000) * rng.choice([-1, 1], 4000)
    old = truth.assign(prediction=truth["truth"] + error / 2)
    new = truth.assign(prediction=truth["truth"] + error * np.where(store == "north", 2.5, 0.4))
    result = compare(old, new)
    assert result.change.high < 0
    assert [(each.slice, each.metric) for each in result.failures] == [("store = north", "mae")]


def test_an_accepted_loss_does_not_dilute_the_collapse_of_a_value_that_overlaps_it():
    at = np.arange(12_000)
    is_night, is_small = at < 3000, (at >= 3000) & (at < 3030)
    columns = {
        "time": np.where(is_night, "night", "day"),
        "site": np.where(is_small | (at < 1000), "a", "b"),
    }
    old = answers((at < 3030) | (at % 2 == 0), **columns)
    new = answers(~is_small & ~(is_night & (at % 5 == 0)), **columns)
    (night,) = (each for each in compare(old, new).failures if each.slice == "time = night")
    result = compare(old, new, rules=Rules(accepted=[night.acceptance("known")]))
    assert "site = a" in [each.slice for each in result.failures]
