"""Balanced accuracy, MCC, F1, top-k accuracy and WAPE against scikit-learn, weighted or not."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as oracle

from making import evaluate
from slicewise.core.analysis.evaluation import scored_model_of

RANDOM = np.random.default_rng(0)
WEIGHTS = pytest.mark.parametrize("weights", [None, RANDOM.random(400) * 3], ids=["plain", "with"])


def folded(file, keys, weights):
    fold = scored_model_of(evaluate(file)).judged.fold(np.arange(400), keys)
    return {key: each[0] for key, each in fold(None if weights is None else weights[None]).items()}


@WEIGHTS
@pytest.mark.parametrize("classes", [2, 6])
def test_metrics_of_labels_and_ranks(classes, weights):
    truth = RANDOM.integers(0, classes, 400)
    votes = RANDOM.integers(1, 5, (400, classes)) + np.eye(classes)[truth]  # with many ties
    scores = votes / votes.sum(axis=1, keepdims=True)
    labels, weighted = scores.argmax(axis=1), {"sample_weight": weights}
    expected = {
        "balanced_accuracy": oracle.balanced_accuracy_score(truth, labels, **weighted),
        "mcc": oracle.matthews_corrcoef(truth, labels, **weighted),
    }
    if classes == 2:
        expected["f1"] = oracle.f1_score(truth, labels, **weighted)
    for k in (2, 3, 5) if classes > 2 else ():
        expected[f"top_{k}_accuracy"] = oracle.top_k_accuracy_score(truth, scores, k=k, **weighted)
    file = pd.DataFrame(scores).add_prefix("proba_").assign(truth=truth)
    assert folded(file, expected, weights) == pytest.approx(expected, abs=1e-12)


def test_mcc_is_zero_for_one_answer_and_undefined_for_one_class():
    file = pd.DataFrame({"truth": np.arange(40) % 2, "prediction": 1, "part": np.arange(40) % 2})
    model = evaluate(file, slice_by=["part"])
    assert model.values["mcc"] == 0 and model.values_on("part = 1")["mcc"] is None
    assert "top_2_accuracy" not in model.values


@WEIGHTS
def test_wape_is_the_error_over_that_of_answering_zero(weights):
    truth, answers = RANDOM.normal(3, 4, (2, 400))
    errors = [
        oracle.mean_absolute_error(truth, each, sample_weight=weights)
        for each in (answers, 0 * answers)
    ]
    file = pd.DataFrame({"target": truth, "prediction": answers})
    assert folded(file, ["wape"], weights)["wape"] == pytest.approx(errors[0] / errors[1])
