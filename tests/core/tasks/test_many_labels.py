"""Multilabel memory grows with the labels that are given."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, hamming_loss
from sklearn.preprocessing import MultiLabelBinarizer

from making import compare, evaluate

ROWS, LABELS = 10_000, 5_000
RNG = np.random.default_rng(0)
TRUTH = RNG.integers(0, LABELS, (ROWS, 3))
TRUTH[:LABELS, 0] = np.arange(LABELS)
OLD, NEW = (np.where(RNG.random((ROWS, 3)) < share, TRUTH[::-1], TRUTH) for share in (0.1, 0.2))


def table(column, tags):
    cells = ["|".join(f"tag{each}" for each in row) for row in tags]
    return pd.DataFrame({"id": range(len(tags)), column: cells})


def test_many_labels_match_scikit_learn():
    binarizer = MultiLabelBinarizer(sparse_output=True)
    true, given = binarizer.fit_transform(TRUTH), binarizer.transform(OLD)
    found = evaluate(table("prediction", OLD), truth=table("tags", TRUTH), task="multilabel").values
    assert found["micro_f1"] == pytest.approx(f1_score(true, given, average="micro"))
    assert found["macro_f1"] == pytest.approx(f1_score(true, given, average="macro"))
    assert found["hamming_loss"] == pytest.approx(hamming_loss(true, given))


@pytest.mark.long
def test_a_comparison_holds_no_number_for_each_row_and_label():
    files = table("prediction", OLD), table("prediction", NEW)
    tracemalloc.start()
    try:
        result = compare(*files, truth=table("tags", TRUTH), task="multilabel").to_dict()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result["verdict"] == "fail" and peak < 3 * ROWS * LABELS
