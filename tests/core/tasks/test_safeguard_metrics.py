"""The metrics that safeguards rest on, against their oracles, with and without sample weights."""

import jiwer
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import gate_cases
from making import evaluate
from scenes import pycocotools
from slicewise import Configuration


def weighted(evaluation, key, weights):
    fold = evaluation._judged.fold(np.arange(len(weights)), [key])
    return fold(weights[None, :].astype(float))[key][0]


@pytest.fixture(params=range(4))
def rng(request):
    return np.random.default_rng(request.param)


def test_average_precision_with_ties_is_scikit_learns(rng):
    truth, weights = rng.integers(2, size=300), rng.integers(3, size=300)
    score = (rng.random(300) * 0.7 + 0.3 * truth).round(1)
    model = evaluate(pd.DataFrame({"label": truth, "score": score}))
    expected = metrics.average_precision_score(truth, score, sample_weight=weights)
    assert weighted(model, "average_precision", weights) == pytest.approx(expected)


def test_the_median_error_is_that_of_really_repeated_samples(rng):
    truth, answer, weights = *rng.normal(size=(2, 200)), rng.integers(3, size=200)
    model = evaluate(pd.DataFrame({"target": truth, "prediction": answer}))
    assert model.values["median_error"] == pytest.approx(
        metrics.median_absolute_error(truth, answer)
    )
    expected = metrics.median_absolute_error(truth.repeat(weights), answer.repeat(weights))
    assert weighted(model, "median_error", weights) == pytest.approx(expected)


def test_the_word_error_rate_is_jiwers(rng):
    truth, answer = (
        [
            " ".join(rng.choice(["a", "A", "b,", "é", "dd"], rng.integers(least, 12)))
            for _ in range(60)
        ]
        for least in (2, 0)
    )
    weights = rng.integers(3, size=60)
    model = evaluate(pd.DataFrame({"reference": truth, "prediction": answer}))
    assert model.values["wer"] == pytest.approx(jiwer.wer(truth, answer))
    expected = jiwer.wer(*(np.repeat(each, weights).tolist() for each in (truth, answer)))
    assert weighted(model, "wer", weights) == pytest.approx(expected)


@pytest.mark.long
@pytest.mark.parametrize(("caps", "cap"), [(None, 200), ([100], 100)])
def test_ap_takes_the_cap_that_fits_unless_one_is_given_and_recall_takes_none(rng, caps, cap):
    truth = gate_cases.scene(rng, 3, 1, 150)
    truth["annotations"] = [each | {"area": 3600, "iscrowd": 0} for each in truth["annotations"]]
    results = gate_cases.detect(rng, truth, 1) + gate_cases.strays(rng, truth, 80, 1, 0.1, 0.9)
    values = evaluate(results, truth=truth, configuration=Configuration(caps=caps)).values
    oracle = pycocotools(truth, results, maxDets=[1, 100, cap]).eval
    assert values["AP"] == pytest.approx(oracle["precision"][:, :, 0, 0, 2].mean(), abs=1e-9)
    assert values["AR100"] == pytest.approx(oracle["recall"][:, 0, 0, 1].mean(), abs=1e-9)
    assert values["recall"] > 0.95
