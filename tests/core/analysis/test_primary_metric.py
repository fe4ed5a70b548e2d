"""The choice of the primary metric, its default where a class is rare, and what guards it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gate_cases import risk_scores
from making import check, compare, evaluate, said
from slicewise import OneOf, Rules, Settings, SlicewiseError, Workspace
from slicewise.core.model.conditions import Listed
from slicewise.core.model.rules import Margin
from slicewise.core.model.rules.loosening import loosenings

RANDOM = np.random.default_rng(0)
TRUTH = (np.arange(3000) % 20 == 0) * 1
WEAK, STRONG = (risk_scores(RANDOM, TRUTH, gap, 0.05) for gap in (2.0, 3.5))


def scored(scores, truth=TRUTH):
    return pd.DataFrame({"id": range(len(truth)), "truth": truth, "score": scores})


def labelled(labels, truth=TRUTH):
    return pd.DataFrame({"id": range(len(truth)), "truth": truth, "prediction": labels * 1})


def by(metric):
    return Settings(metric=metric, resamples=100)


@pytest.mark.parametrize(
    ("file", "key"),
    [
        (scored(WEAK), "average_precision"),
        (labelled(WEAK > 0.5), "f1"),
        (scored(1 - WEAK, 1 - TRUTH), "roc_auc"),
        (labelled(WEAK < 0.5, 1 - TRUTH), "macro_f1"),
    ],
)
def test_a_rare_class_changes_the_default_and_says_why(file, key):
    model = evaluate(file)
    assert model.primary.key == key == next(iter(model.values))
    assert said(model, "Only 5.0% of the samples are") and said(model, "(--metric)")


def test_a_class_of_one_in_ten_is_not_rare():
    model = evaluate(scored(WEAK, (np.arange(3000) % 10 == 0) * 1))
    assert model.primary.key == "accuracy" and not said(model, "primary metric")


def test_the_settings_win_over_the_rules_and_the_slices_follow():
    files = scored(WEAK).assign(side=np.arange(3000) < 1500), scored(STRONG)
    rules = Rules(metric="MCC", slice_by=["side"])
    assert compare(*files, rules=rules).change.metric == "mcc"
    result = compare(*files, rules=rules, settings=by("recall"))
    printed = result.to_dict()
    assert {each["change"]["metric"] for each in (printed, *printed["slices"])} == {"recall"}
    assert result.change.candidate == (STRONG[TRUTH == 1] >= 0.5).mean()
    assert result.verdict.reason.startswith("Recall is better")


def test_a_candidate_cannot_choose_its_metric_by_leaving_its_scores_out():
    result = compare(scored(WEAK), labelled(STRONG >= 0.5))
    assert (result.change.metric, result.verdict.outcome) == ("average_precision", "undecided")
    assert "it needs scores" in result.verdict.reason
    assert compare(labelled(WEAK >= 0.5), scored(STRONG)).change.metric == "f1"


def test_a_candidate_with_a_third_class_does_not_pass():
    labels = np.where(np.arange(3000) == 1, 2, STRONG >= 0.5)
    result = compare(labelled(WEAK >= 0.5), labelled(labels))
    assert result.change.value is None and result.verdict.outcome == "undecided"
    assert result.to_dict()["candidate"]["metrics"]["f1"] is None


def test_decisions_that_collapse_on_a_test_case_fail_though_its_ranking_holds():
    listed = np.arange(3000) < 100
    rules = Rules(cases={"Listed": Listed([str(at) for at in range(100)])})
    cand = np.where(listed, 0.5 + STRONG / 100, STRONG)
    result = compare(scored(WEAK), scored(cand), rules=rules)
    assert ("safeguard", "Listed", "accuracy") in [
        (each.kind, each.slice, each.metric) for each in result.failures
    ]


def test_the_usual_metric_is_safeguarded_unless_the_rules_say_otherwise():
    truth = np.arange(3000) % 3
    right = RANDOM.random((3000, 3)) * 0.2 + np.eye(3)[truth]
    second = right + 1.5 * np.eye(3)[(truth + 1) % 3] * (np.arange(3000) % 4 == 0)[:, None]
    right[::20] = 1.2 - right[::20]
    old, new = (
        pd.DataFrame(p / p.sum(axis=1, keepdims=True)).add_prefix("proba_").assign(truth=truth)
        for p in (right, second)
    )
    result = compare(old, new, settings=by("top_2_accuracy"))
    assert result.change.low > 0 and "accuracy" in [each.metric for each in result.failures]
    unguarded = compare(old, new, settings=by("top_2_accuracy"), rules=Rules(safeguards=False))
    assert unguarded.verdict.outcome == "pass"


def test_a_metric_must_exist_and_have_a_direction():
    numbers = pd.DataFrame({"target": WEAK, "prediction": STRONG})
    with pytest.raises(SlicewiseError, match=r"no metric 'f1' for the primary metric.*mae"):
        evaluate(numbers, settings=by("f1"))
    with pytest.raises(SlicewiseError, match="Neither way is better"):
        evaluate(numbers, settings=by("mean_error"))


def test_a_ranking_with_no_baseline_takes_a_default_that_every_model_has():
    files = scored(WEAK), labelled(STRONG >= 0.5)
    assert Workspace().rank_files(check(*files)).metric.key == "f1"
    against = Workspace().rank_files(check(*files), baseline="baseline")
    assert against.primary.key == "average_precision"


def test_another_metric_counts_as_looser_rules():
    rules = Rules(metric="f1")
    assert loosenings(Rules(), rules, primary=["accuracy"]) == ["`metric` changes"]
    wider = replace(rules, margins=[Margin("f1", 0.2)])
    assert "widens from 0.01 to 0.2" in loosenings(rules, wider, primary=["accuracy"])[0]


def test_one_more_positive_found_shows_no_margin_on_recall():
    old = np.where(np.arange(3000) % 200 == 0, 0, TRUTH)
    new = np.where(np.arange(3000) == 0, 1, old)
    result = compare(labelled(old), labelled(new), settings=by("recall"))
    assert result.change.value > 0 and result.verdict.outcome == "undecided"


@pytest.mark.parametrize(("lost", "outcome"), [(0, "pass"), (8, "fail")])
def test_a_test_case_of_one_class_holds_its_margin_on_accuracy(lost, outcome):
    """Average precision is 100% on positives alone, whatever a model does."""
    old = np.where(TRUTH, 0.6, WEAK.clip(0, 0.4))
    frauds = np.flatnonzero(TRUTH)
    old[frauds[20:]] = 0.3
    new = np.where(TRUTH, 0.9, old)
    new[frauds[:lost]] = 0.45
    large = np.isin(np.arange(len(TRUTH)), frauds[: 20 if lost else 100]) * 1
    rules = Rules(cases={"large": OneOf("large", [1])}, required=["large"], safeguards=False)
    files = (scored(each).assign(large=large) for each in (old, new))
    result = compare(*files, rules=rules, settings=by(None))
    assert (result.primary.key, result.verdict.outcome) == ("average_precision", outcome)
    assert "too small" not in result.verdict.reason
    (row,) = result.slices_of_one_class().to_dict("records")
    expected = ("worse", 1, 12 / 20) if lost else ("better", 20 / 100, 1)
    assert (row["status"], row["baseline"], row["candidate"]) == expected


@pytest.mark.parametrize("shuffled", [0, 500])
def test_a_pass_warns_if_the_scores_are_shown_to_rank_worse(shuffled):
    """The decisions are the same, so accuracy cannot see that the scores were mixed up."""
    truth = np.arange(3000) % 2
    old = risk_scores(np.random.default_rng(1), truth, 1.2, 0.5)
    new = old.copy()
    for side in (old >= 0.5, old < 0.5):
        mixed = np.flatnonzero(side)[:shuffled]
        new[mixed] = np.random.default_rng(2).permutation(old[mixed])
    result = compare(scored(old, truth), scored(new, truth), settings=by(None))
    warned = [note for note in result.notes if "ranks the samples less well" in note]
    assert (result.verdict.outcome, len(warned)) == ("pass", bool(shuffled))


@pytest.mark.parametrize("positive", ["0", "1"])
def test_a_rare_class_keeps_its_precision_whichever_is_positive(positive):
    place = np.arange(len(TRUTH))
    old, new = (TRUTH == 1) & (place < 1800), (TRUTH == 1) | (place % 40 == 1)
    result = compare(labelled(old), labelled(new), settings=by("accuracy"), positive=positive)
    assert "precision" in [each.metric for each in result.all_checks if each.outcome == "fail"]
