"""Operating points, curves and costs, against scikit-learn and against sums by hand."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_curve, roc_curve

from making import compare, evaluate, refusal, source
from slicewise import Limit, Rules, Settings, SlicewiseError
from slicewise.core.analysis.curves import curves_of
from slicewise.core.stats.bootstrap import resampled_weights
from slicewise.core.stats.roc import AveragePrecisionOfScores, RocArea
from slicewise.core.stats.tally import times

RANDOM = np.random.default_rng(0)
TRUTH = (RANDOM.random(800) < 0.2) * 1
SCORE = (1 / (1 + np.exp(2 - RANDOM.normal(2 * TRUTH)))).round(2)  # with ties
AMOUNT, REPEATS = RANDOM.lognormal(3, 1, 800).round(2), RANDOM.integers(1, 4, 800)
FILE = pd.DataFrame({"truth": TRUTH, "score": SCORE, "amount": AMOUNT, "repeats": REPEATS})
COSTS = {"false_positive_cost": 5, "miss_cost": "amount"}


def losses(flagged):
    return np.where(TRUTH, AMOUNT * ~flagged, 5 * flagged)


@pytest.mark.parametrize("weights", [None, REPEATS], ids=["plain", "weighted"])
def test_curves_rates_and_costs_equal_their_oracles(weights):
    columns = {} if weights is None else {"weight": "repeats"}
    model = evaluate(FILE, settings=Settings(**COSTS), columns=columns)
    fpr, recall, cuts = roc_curve(TRUTH, SCORE, sample_weight=weights, drop_intermediate=False)
    precision = precision_recall_curve(TRUTH, SCORE, sample_weight=weights)[0][::-1]
    costs = np.array([np.average(losses(cut <= SCORE), weights=weights) for cut in cuts])
    lines = curves_of({"m": model}).lines[["threshold", "fpr", "recall", "precision", "cost"]]
    expected = np.column_stack([cuts, fpr, recall, precision, costs])[1:]
    assert lines.to_numpy() == pytest.approx(expected, abs=1e-12)
    assert model.thresholds.for_fpr(0.05).threshold == cuts[fpr <= 0.05].min()
    assert model.thresholds.cheapest().threshold == cuts[costs.argmin()]
    by_hand = np.average(losses(SCORE >= 0.5), weights=weights)
    assert model.values["expected_cost"] == pytest.approx(by_hand)


def test_a_budget_is_never_exceeded_by_ties():
    thresholds = evaluate(FILE).thresholds
    point = thresholds.for_top(200)
    assert point == thresholds.for_top_share(0.25)
    assert point.flagged == (point.threshold <= SCORE).sum() <= 200
    assert (SCORE[point.threshold > SCORE].max() <= SCORE).sum() > 200
    with pytest.raises(
        SlicewiseError, match=r"as few as 3 flagged outputs, since \d+ outputs share"
    ):
        evaluate(FILE.assign(score=SCORE.round())).thresholds.for_top(3)


@pytest.mark.parametrize("options", [{}, {"positive": "0"}, {"score_type": "distance"}])
def test_the_cheapest_may_be_to_flag_nothing(options):
    file = FILE.assign(prob_1=SCORE[::-1]).drop(columns="score")
    if "score_type" in options:
        file = file.rename(columns={"prob_1": "score"})
    costs = {"false_positive_cost": 1, "miss_cost": 0}
    point = evaluate(file, settings=Settings(**costs), **options).thresholds.cheapest()
    there = evaluate(file, settings=Settings(threshold=point.threshold, **costs), **options)
    assert there.values["expected_cost"] == point.cost == 0


def test_the_expected_cost_has_the_interval_of_a_mean():
    from scipy import stats

    cost, each = evaluate(FILE, settings=Settings(**COSTS)).expected_cost, losses(SCORE >= 0.5)
    expected = stats.t.interval(0.95, 799, each.mean(), stats.sem(each))
    assert (cost.low, cost.high) == pytest.approx(expected)


def test_missing_the_large_amounts_fails_on_cost_though_more_are_found():
    smallest_first = np.argsort(np.where(TRUTH, AMOUNT, np.inf))[: TRUTH.sum()]
    old, new = TRUTH.copy(), TRUTH.copy()
    old[smallest_first[:30]], new[smallest_first[-25:]] = 0, 0
    files = [FILE.drop(columns="score").assign(prediction=each) for each in (old, new)]
    assert compare(*files).change.value > 0
    result = compare(*files, rules=Rules(metric="expected_cost", **COSTS))
    assert result.verdict.outcome == "fail" and result.change.low > 0
    limited = compare(*files, rules=Rules(limits=[Limit("expected_cost", most=1)], **COSTS))
    assert "over the limit of 1" in " ".join(each.finding for each in limited.failures)


def test_costs_go_through_a_rules_file():
    rules = Rules.load(source('false_positive_cost = 0\nmiss_cost = "amount"\n'))
    assert rules == Rules(false_positive_cost=0, miss_cost="amount") != Rules()
    assert Rules.load(source(rules.to_toml())) == rules


def test_costs_that_cannot_be_used_are_refused():
    def without_amount(row):
        return FILE.assign(amount=FILE["amount"].mask(FILE.index == row))

    settings = Settings(**COSTS)
    assert evaluate(without_amount(TRUTH.argmin()), settings=settings).expected_cost
    assert "empty, negative" in refusal(without_amount(TRUTH.argmax()), settings=settings)
    assert "a miss too" in refusal(FILE, settings=Settings(false_positive_cost=1))
    assert "--miss-cost" in refusal(FILE, settings=Settings(metric="expected_cost"))
    three = pd.DataFrame({"truth": REPEATS, "prediction": REPEATS[::-1], "amount": AMOUNT})
    assert "two classes" in refusal(three, settings=settings)
    with pytest.raises(SlicewiseError, match="A cost of -1"):
        Settings(miss_cost="-1")


@pytest.mark.parametrize("area", [RocArea, AveragePrecisionOfScores])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_large_resamples_add_up_to_what_is_worked_out_anew(area, is_weighted):
    rng = np.random.default_rng(0)
    positive = rng.random(30_000) < 0.06
    fold = area(rng.normal(1.5 * positive).round(2), positive)
    drawn = next(resampled_weights(np.arange(30_000), resamples=40, seed=0))
    if is_weighted:
        drawn = times(drawn, rng.uniform(0.5, 2, (1, 30_000)))
    quick, exact = fold(drawn), fold(np.asarray(drawn))
    assert 0 < (quick - exact).std() < 0.1 * exact.std()
    assert quick.std() == pytest.approx(exact.std(), rel=0.02)


def test_given_costs_are_safeguarded_whatever_the_primary_metric():
    place = np.arange(1000)
    file = pd.DataFrame({"truth": (place < 300) * 1, "amount": np.where(place < 40, 5000, 20)})
    misses_cheap = file.assign(prediction=file["truth"] * ((place < 200) | (place >= 300)))
    misses_dear = file.assign(prediction=file["truth"] * (place >= 40))
    result = compare(misses_cheap, misses_dear, settings=Settings(resamples=100, **COSTS))
    assert result.primary.key == "accuracy" and result.change.value > 0
    failing = [check.metric for check in result.all_checks if check.outcome == "fail"]
    assert "expected_cost" in failing


def test_no_interval_of_a_cost_reaches_under_zero():
    file = FILE.assign(amount=np.where(np.arange(800) == np.argmax(TRUTH * (1 - SCORE)), 1e6, 1))
    gaps = evaluate(file, settings=Settings(resamples=50, **COSTS)).gaps("repeats", "expected_cost")
    assert gaps.groups["low"].min() == 0
