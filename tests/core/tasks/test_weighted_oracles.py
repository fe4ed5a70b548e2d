"""Every metric under fractional sample weights, against scikit-learn's `sample_weight`."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression
from statsmodels.stats.proportion import proportion_confint

from making import evaluate
from slicewise import CalibrationSettings

SIZE = 400
WEIGHTS = np.random.default_rng(0).lognormal(size=SIZE) * (np.arange(SIZE) % 20 > 0)
BY = {"sample_weight": WEIGHTS}


def weighted(table, **options):
    return evaluate(table.assign(w=WEIGHTS), columns={"weight": "w"}, **options)


def assert_every_metric_equals(evaluation, oracles):
    """A metric that has no oracle here fails the test, unless it is undefined on this data."""
    defined = {key: value for key, value in evaluation.values.items() if value is not None}
    assert defined == pytest.approx({key: oracles[key] for key in defined}, abs=1e-12)


def of_any_classifier(truth, predicted, probabilities):
    return {
        "accuracy": sk.accuracy_score(truth, predicted, **BY),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, predicted, **BY),
        "mcc": sk.matthews_corrcoef(truth, predicted, **BY),
        "macro_f1": sk.f1_score(truth, predicted, average="macro", **BY),
        "log_loss": sk.log_loss(truth, probabilities, **BY),
        "brier": sk.brier_score_loss(truth, probabilities, **BY),
    }


@pytest.fixture(scope="module")
def risks():
    rng = np.random.default_rng(1)
    truth = (rng.random(SIZE) < 0.3).astype(int)
    score = (1 / (1 + np.exp(1 - 2 * truth - rng.normal(size=SIZE)))).round(2).clip(0.01, 0.99)
    table = pd.DataFrame({"label": truth, "score": score, "site": np.resize(list("abc"), SIZE)})
    return truth, score, weighted(table, slice_by=["site"])


def test_two_classes(risks):
    truth, score, evaluation = risks
    predicted = (score >= 0.5).astype(int)
    (_, fpr), (fnr, _) = sk.confusion_matrix(truth, predicted, normalize="true", **BY)
    oracles = of_any_classifier(truth, predicted, score) | {
        "roc_auc": sk.roc_auc_score(truth, score, **BY),
        "average_precision": sk.average_precision_score(truth, score, **BY),
        "precision": sk.precision_score(truth, predicted, **BY),
        "recall": sk.recall_score(truth, predicted, **BY),
        "f1": sk.f1_score(truth, predicted, **BY),
        "fpr": fpr,
        "fnr": fnr,
    }
    assert_every_metric_equals(evaluation, oracles)


def test_many_classes():
    rng = np.random.default_rng(2)
    truth = rng.integers(7, size=SIZE)
    scores = np.exp(rng.normal(size=(SIZE, 7)) + 1.5 * np.eye(7)[truth])
    scores /= scores.sum(axis=1, keepdims=True)
    evaluation = weighted(pd.DataFrame(scores).add_prefix("prob_").assign(label=truth))
    predicted = scores.argmax(axis=1)
    oracles = of_any_classifier(truth, predicted, scores)
    oracles["roc_auc"] = sk.roc_auc_score(truth, scores, multi_class="ovr", **BY)
    for k in (2, 3, 5):
        oracles[f"top_{k}_accuracy"] = sk.top_k_accuracy_score(truth, scores, k=k, **BY)
    assert_every_metric_equals(evaluation, oracles)
    classes = evaluation.per_class()
    expected = sk.precision_recall_fscore_support(truth, predicted, **BY)[:3]
    assert pytest.approx(np.array(expected)) == classes[["precision", "recall", "F1"]].to_numpy().T
    assert classes["count"].tolist() == np.bincount(truth).tolist()


def test_regression():
    rng = np.random.default_rng(3)
    truth = rng.normal(50, 10, SIZE)
    answer = truth + rng.normal(1, 4, SIZE)
    mae = sk.mean_absolute_error(truth, answer, **BY)
    tolerance = np.sqrt(np.cov(truth, aweights=WEIGHTS, ddof=0)) / 4
    oracles = {
        "mae": mae,
        "rmse": sk.root_mean_squared_error(truth, answer, **BY),
        "r2": sk.r2_score(truth, answer, **BY),
        "median_error": sk.median_absolute_error(truth, answer, **BY),
        "mean_error": np.average(answer - truth, weights=WEIGHTS),
        "within_tolerance": np.average(abs(answer - truth) <= tolerance, weights=WEIGHTS),
        "wape": mae / np.average(abs(truth), weights=WEIGHTS),
    }
    table = pd.DataFrame({"target": truth, "prediction": answer})
    assert_every_metric_equals(weighted(table), oracles)


def test_multilabel():
    rng = np.random.default_rng(4)
    truth = rng.random((SIZE, 4)) < 0.4
    truth[:, 0] |= ~truth.any(axis=1)
    predicted = truth ^ (rng.random((SIZE, 4)) < 0.15)
    names = np.array(["red", "green", "blue", "grey"])
    cells = {"labels": truth, "prediction": predicted}
    table = pd.DataFrame({n: [";".join(names[row]) for row in rows] for n, rows in cells.items()})
    oracles = {
        "accuracy": sk.accuracy_score(truth, predicted, **BY),
        "micro_f1": sk.f1_score(truth, predicted, average="micro", **BY),
        "macro_f1": sk.f1_score(truth, predicted, average="macro", **BY),
        "precision": sk.precision_score(truth, predicted, average="micro", **BY),
        "recall": sk.recall_score(truth, predicted, average="micro", **BY),
        "hamming_loss": sk.hamming_loss(truth, predicted, **BY),
    }
    assert_every_metric_equals(weighted(table, task="multilabel"), oracles)


def test_verification(risks):
    truth, score, _ = risks
    evaluation = weighted(pd.DataFrame({"same": truth, "similarity": score}), task="verification")
    false, true, thresholds = sk.roc_curve(truth, score, drop_intermediate=False, **BY)
    at, closest = (
        np.flatnonzero(thresholds >= evaluation.threshold.value)[-1],
        abs(false + true - 1),
    )
    oracles = {
        "roc_auc": sk.roc_auc_score(truth, score, **BY),
        "fmr": false[at],
        "fnmr": 1 - true[at],
        "eer": (false + 1 - true)[closest.argmin()] / 2,
        "fte": 0,
    }
    assert_every_metric_equals(evaluation, oracles)
    assert false[at] <= 0.001 < false[at + 1]


def test_a_slice_has_the_interval_of_its_effective_size(risks):
    truth, score, evaluation = risks
    row = evaluation.slices.set_index("slice").loc["site = a"]
    own, passed = WEIGHTS[::3], ((score >= 0.5) == truth)[::3]
    size, rate = own.sum() ** 2 / (own**2).sum(), np.average(passed, weights=own)
    expected = proportion_confint(rate * size, size, method="wilson")
    assert row[["pass_rate", "low", "high"]].tolist() == pytest.approx([rate, *expected])
    assert row[["units", "failed"]].tolist() == [len(own), (~passed).sum()]


def test_calibration_and_its_correction(risks):
    truth, score, evaluation = risks
    calibration = evaluation.calibration(CalibrationSettings(bins=4, binning="equal-width"))
    gaps = pd.Series(WEIGHTS * (truth - score)).groupby(score // 0.25).sum()
    assert calibration.ece == pytest.approx(gaps.abs().sum() / WEIGHTS.sum())
    fitted, tried = calibration.recalibrate("isotonic"), np.linspace(0.1, 0.9, 9)
    expected = IsotonicRegression().fit(score, truth, **BY).predict(tried)
    assert fitted.apply(tried) == pytest.approx(expected)
    assert fitted.brier.baseline == pytest.approx(sk.brier_score_loss(truth, score, **BY))
    # A logistic fit matches the weighted base rate, whatever the rate among the rows.
    corrected = calibration.recalibrate().apply(score)
    assert np.average(corrected - truth, weights=WEIGHTS) == pytest.approx(0, abs=0.005)
