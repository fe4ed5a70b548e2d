"""Long files of label and score pairs are read in batches, by two parsers that must agree."""

import json

import numpy as np
import pytest

from making import check, refusal

NAMES = ["cat", "a, b", "NA", 7]
ROWS = 6000  # over half a megabyte, and three batches of cells


def file(cells):
    return "\n".join(
        f'{{"id": "s{at}", "label": {json.dumps(NAMES[at % 4])}, "predictions": {cell}}}'
        for at, cell in enumerate(cells)
    )


@pytest.fixture(scope="module")
def scores():
    return np.random.default_rng(0).dirichlet([0.2] * 4, ROWS)


@pytest.fixture
def cells(scores):
    return [json.dumps([[NAMES[at], row[at]] for at in np.argsort(row)]) for row in scores]


def test_every_score_reaches_its_class_whichever_parser_reads_its_batch(scores, cells):
    cells[2500] = json.dumps([{"label": n, "score": s} for n, s in json.loads(cells[2500])])
    rows = check(file(cells)).accepted().inferences["model"].rows

    for name, expected in zip(NAMES, scores.T, strict=True):
        (column,) = (each for each in rows if each.endswith(str(name)))
        assert rows[column].tolist() == expected.tolist()


def test_one_short_list_in_a_late_batch_leaves_each_row_its_top_label(scores, cells):
    cells[-1] = '[["cat", 0.4]]'
    rows = check(file(cells)).accepted().inferences["model"].rows

    assert rows["label"].tolist() == [*(str(NAMES[at]) for at in scores[:-1].argmax(1)), "cat"]
    assert rows["confidence"].tolist() == [*scores[:-1].max(axis=1), 0.4]


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ('[["cat", 0.5], ["cat", 0.5]]', ["row 5001", '[["cat",0.5],["cat",0.5]]', "label once"]),
        ('[["cat", null]]', ["row 5001", "label once"]),
        ('[["cat", 87]]', ["row 5001", "Probabilities run from 0 to 1"]),
        ('[["cat", 1],]', ["row 5001", "no valid JSON"]),
        ("[" * 60 + "]" * 60, ["50"]),
    ],
)
def test_a_fault_in_a_late_batch_is_found(cells, cell, words):
    cells[5000] = cell
    message = refusal(file(cells))
    assert all(each in message for each in words), message
