"""A classifier's metrics, held to scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn import metrics

from making import compare, evaluate, said
from slicewise import Settings


def many_classes(seed, n=400, classes=5):
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=n)
    # Few distinct values, so that scores tie within a class's column.
    weights = rng.integers(1, 4, size=(n, classes)) + 2.5 * np.eye(classes)[truth] * rng.integers(
        2, size=(n, 1)
    )
    probabilities = weights / weights.sum(axis=1, keepdims=True)
    return truth, probabilities, pd.DataFrame(probabilities).add_prefix("p_").assign(label=truth)


def expected_for(truth, probabilities, weights=None):
    predicted, weighted = probabilities.argmax(axis=1), {"sample_weight": weights}
    return {
        "accuracy": metrics.accuracy_score(truth, predicted, **weighted),
        "macro_f1": metrics.f1_score(truth, predicted, average="macro", **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted, **weighted),
        "mcc": metrics.matthews_corrcoef(truth, predicted, **weighted),
        **{
            f"top_{k}_accuracy": metrics.top_k_accuracy_score(truth, probabilities, k=k, **weighted)
            for k in (2, 3, 5)
            if k < probabilities.shape[1]
        },
        "log_loss": metrics.log_loss(truth, probabilities, **weighted),
        "brier": metrics.brier_score_loss(truth, probabilities, **weighted),
        "roc_auc": metrics.roc_auc_score(truth, probabilities, multi_class="ovr", **weighted),
    }


@pytest.mark.parametrize("seed", range(5))
def test_many_classes(seed):
    truth, probabilities, file = many_classes(seed)
    evaluation, predicted = evaluate(file), probabilities.argmax(axis=1)
    assert evaluation.values == pytest.approx(expected_for(truth, probabilities), abs=1e-12)
    expected = np.array(metrics.precision_recall_fscore_support(truth, predicted)).T
    assert evaluation.per_class()[
        ["precision", "recall", "F1", "count"]
    ].to_numpy() == pytest.approx(expected)
    matrix = (
        evaluation.confusion().pivot(index="truth", columns="predicted", values="count").fillna(0)
    )
    assert (matrix.to_numpy() == metrics.confusion_matrix(truth, predicted)).all()


def test_resample_weights_equal_scikit_learns_sample_weights():
    truth, probabilities, file = many_classes(0)
    weights = np.random.default_rng(1).poisson(1, size=(3, len(truth))).astype(float)
    evaluation = evaluate(file)
    folded = evaluation._judged.card.fold(np.arange(len(truth)), list(evaluation.values))(weights)
    for row, each in enumerate(weights):
        ours = {key: values[row] for key, values in folded.items()}
        assert ours == pytest.approx(expected_for(truth, probabilities, each), abs=1e-12)


def two_classes():
    rng = np.random.default_rng(0)
    score = rng.uniform(0.01, 0.99, 300).round(2)
    return (rng.random(300) < score).astype(int), score


def expected_binary(truth, score, threshold=0.5):
    predicted = score >= threshold
    tn, fp, fn, tp = metrics.confusion_matrix(truth, predicted).ravel()
    return {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "macro_f1": metrics.f1_score(truth, predicted, average="macro"),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "mcc": metrics.matthews_corrcoef(truth, predicted),
        "f1": metrics.f1_score(truth, predicted),
        "log_loss": metrics.log_loss(truth, score),
        "brier": metrics.brier_score_loss(truth, score),
        "roc_auc": metrics.roc_auc_score(truth, score),
        "precision": metrics.precision_score(truth, predicted),
        "recall": metrics.recall_score(truth, predicted),
        "fpr": fp / (fp + tn),
        "fnr": fn / (fn + tp),
        "average_precision": metrics.average_precision_score(truth, score),
    }


@pytest.mark.parametrize("threshold", [None, 0.3])
@pytest.mark.parametrize("form", ["score", "y_pred", "beside a label", "confidence", "one column"])
def test_every_form_of_two_classes(form, threshold):
    truth, score = two_classes()
    label = (score >= 0.5).astype(int)
    columns = {
        "score": {"score": score},
        "y_pred": {"y_pred": score},
        "beside a label": {"y_pred": label, "y_prob": score},
        "confidence": {"prediction": label, "confidence": np.maximum(score, 1 - score)},
        "one column": {"prob_1": score},
    }[form]
    # Not on a rounded score, which 1 - (1 - score) may miss by a rounding error.
    cut = threshold and threshold + 0.001
    evaluation = evaluate(
        pd.DataFrame({"y_true": truth, **columns}), settings=Settings(threshold=cut)
    )
    assert evaluation.values == pytest.approx(expected_binary(truth, score, cut or 0.5), abs=1e-12)


def test_a_single_score_is_calibrated_as_it_stands_and_class_scores_on_the_top_label():
    truth, score = two_classes()
    single = evaluate(pd.DataFrame({"label": truth, "score": score})).calibration().table
    both = (
        evaluate(pd.DataFrame({"label": truth, "p0": 1 - score, "p1": score})).calibration().table
    )
    assert np.average(single["accuracy"], weights=single["count"]) == pytest.approx(truth.mean())
    assert (single["score_lo"].min(), both["score_lo"].min()) == (score.min(), 0.5)


def test_logits_give_what_their_probabilities_give():
    truth, score = two_classes()
    single = evaluate(pd.DataFrame({"label": truth, "score": logit(score)}), score_type="logit")
    assert single.values == pytest.approx(expected_binary(truth, score))
    truth, probabilities, _ = many_classes(0)
    file = pd.DataFrame(np.log(probabilities) + 3).add_prefix("logit_").assign(label=truth)
    expected = expected_for(truth, probabilities)
    assert evaluate(file, score_type="logit").values == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("score_type", "sign"), [("raw", 1), ("distance", -1)])
def test_scores_that_only_rank_get_the_best_f1_threshold(score_type, sign):
    truth, score = two_classes()
    evaluation = evaluate(
        pd.DataFrame({"label": truth, "score": sign * 8 * score}), score_type=score_type
    )
    best = max(set(score), key=lambda cut: (metrics.f1_score(truth, score >= cut), cut))
    assert evaluation.threshold.value == sign * 8 * best and said(evaluation, "chosen on this data")
    undefined = {"log_loss": None, "brier": None}
    assert evaluation.values == pytest.approx(expected_binary(truth, score, best) | undefined)
    assert evaluation.calibration() is None


def test_both_models_are_held_to_one_positive_class():
    truth, score = two_classes()
    labels = np.array(["ham", "spam"])[truth]
    score = score + 0.001
    files = (
        pd.DataFrame({"label": labels, "prob_spam": score}),
        pd.DataFrame({"label": labels, "prob_ham": 1 - score}),
    )
    comparison = compare(*files)
    assert comparison.candidate.values == pytest.approx(comparison.baseline.values)
