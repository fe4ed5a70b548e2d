"""Text files with no header are read whole."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics

from making import check, evaluate, refusal, said, source
from slicewise.core.intake.file_roles import guess_roles
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.tables.formats import read_table

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(0, 3, 40)
PROBABILITIES = RNG.dirichlet(np.ones(3), 40) / 2 + np.eye(3)[TRUTH] * RNG.random((40, 1)) / 2
PROBABILITIES /= PROBABILITIES.sum(axis=1, keepdims=True)


def lines(values):
    return "".join(f"{value}\n" for value in values)


def savetxt(array, **options):
    np.savetxt(buffer := io.BytesIO(), array, **options)
    return buffer.getvalue()


def cells(content):
    table = read_table(source(content))
    assert not table.faults
    return {name: table.text(name).to_pylist() for name in table.columns}


@pytest.mark.parametrize(
    "names",
    [
        [0, 1, 2],
        ["cat", "dog", "bird"],
        ["traffic light", "stop sign", "fire hydrant"],
        ["class 0", "class 1", "class 2"],
        ["1 star", "2 stars", "3 stars"],
        ["LABEL_0", "LABEL_1", "LABEL_2"],
        ["N", "M", "Y"],
        ["ant", "tench, Tinca tinca", "bee"],
    ],
    ids=str,
)
def test_a_label_on_each_line_is_truth_or_prediction(names):
    truth, predicted = ([names[at] for at in each] for each in ([2, 0, 1, 1, 0], [0, 0, 1, 1, 0]))
    result = evaluate(lines(predicted), truth=lines(truth))
    assert (result.samples, result.values["accuracy"]) == (5, 0.8)
    assert said(result, "it has no header")


@pytest.mark.parametrize("header", ["label", "y_true", "Survived", "# label", "species label"])
def test_a_real_header_of_one_column_is_no_sample(header):
    assert cells(lines([header, 1, 0, 1])) == {header: ["1", "0", "1"]}


def test_naming_the_first_number_as_a_column_loses_no_line():
    result = evaluate("0\n0\n1\n1\n0\n", truth="2\n0\n1\n1\n0\n", columns={"prediction": "0"})
    assert (result.samples, result.values["accuracy"]) == (5, 0.8)


def test_a_first_word_that_never_recurs_is_a_doubt_or_can_be_named_as_the_header():
    values = ["cat", "dog"] * 8
    content = lines(["species", *values])
    assert "'species', is scored" in check(truth=content).files[0].warnings[0]
    result = evaluate(content, truth=lines(values), columns={"prediction": "species"})
    assert result.samples == 16


def test_a_blank_line_keeps_the_later_rows_in_their_places():
    result = evaluate("a\n\nb\na\nb\n\n", truth="a\na\nb\na\nb\n")
    assert result.values["accuracy"] >= 0.8 and said(result, "no answer in 1 row")


def test_a_number_on_each_line_is_an_amount_or_a_score():
    amounts, scores = RNG.normal(size=40), RNG.random(40)
    result = evaluate(savetxt(amounts + scores), truth=savetxt(amounts))
    assert result.values["mae"] == pytest.approx(scores.mean())
    result = evaluate(savetxt(scores), truth=savetxt(TRUTH > 0))
    assert result.values["roc_auc"] == pytest.approx(metrics.roc_auc_score(TRUTH > 0, scores))


@pytest.mark.parametrize(
    "options",
    [{}, {"delimiter": ","}, {"delimiter": "\t"}, {"fmt": "%12.8f"}, {"header": "p0 p1 p2"}],
    ids=str,
)
@pytest.mark.parametrize("truth", [TRUTH, np.eye(3)[TRUTH]], ids=["numbers", "one-hot"])
def test_rows_of_probabilities_match_scikit_learn(truth, options):
    result = evaluate(savetxt(PROBABILITIES, **options), truth=savetxt(truth))
    assert result.samples == 40
    assert result.values["log_loss"] == pytest.approx(metrics.log_loss(TRUTH, PROBABILITIES))


@pytest.mark.parametrize(
    ("trial", "scored", "words"),
    [
        ("{same} {a}.wav {b}.wav", "{score} {a}.wav {b}.wav", "01"),
        ("{same} {a}.wav {b}.wav", "{a}.wav\t{b}.wav\t{score}", "01"),
        ("{a} {b} {same}", "{a} {b} {score}", ["nontarget", "target"]),
        ("{a} {b} {same}", "{a} {b} {same} {score}", ["nontarget", "target"]),
    ],
)
def test_speaker_trials_are_joined_by_their_pairs(trial, scored, words):
    same = np.roll(TRUTH > 0, -np.argmax(TRUTH > 0))
    scores = RNG.normal(size=40) + same
    rows = [
        {"a": f"id{at % 7}-u1", "b": f"id{at}-u2", "same": words[int(same[at])], "score": score}
        for at, score in enumerate(scores)
    ]
    result = evaluate(
        lines(scored.format(**row) for row in rows[::-1]),
        truth=lines(trial.format(**row) for row in rows),
    )
    assert result.to_dict()["task"] == "verification" and result.samples == 40
    assert result.values["roc_auc"] == pytest.approx(metrics.roc_auc_score(same, scores))


@pytest.mark.parametrize("separator", " ,\t")
def test_a_name_and_a_label_on_each_line_are_joined_by_the_name(separator):
    truth, predicted = "a.jpg 1\nb.jpg 0\nc.jpg 2\nd.jpg 0\n", "d.jpg 0\nc.jpg 2\nb.jpg 1\na.jpg 1"
    result = evaluate(predicted.replace(" ", separator), truth=truth.replace(" ", separator))
    assert (result.samples, result.values["accuracy"]) == (4, 0.75)


@pytest.mark.parametrize("content", ["0,1\n1,1\n0,0\n0,0\n", "cat,dog\ndog,dog\ncat,cat\ncat,cat"])
def test_two_unnamed_columns_are_asked_about_and_keep_their_first_row(content):
    assert "'column 1', 'column 2'" in refusal(content)
    result = evaluate(content, columns={"truth": "column 1", "prediction": "column 2"})
    assert (result.samples, result.values["accuracy"]) == (4, 0.75)


def test_class_numbers_above_probabilities_are_a_header():
    assert list(cells(pd.DataFrame(PROBABILITIES))) == ["0", "1", "2"]


@pytest.mark.parametrize(
    "content",
    [
        savetxt(PROBABILITIES, delimiter=",", newline=",\n"),
        PROBABILITIES.tolist(),
        lines(PROBABILITIES.tolist()),
        savetxt(np.column_stack([TRUTH, PROBABILITIES])),
        savetxt(np.column_stack([np.arange(40), PROBABILITIES]), fmt="%.17g"),
    ],
    ids=["a comma at the end", "JSON", "JSON Lines", "after the label", "after the row number"],
)
def test_other_rows_of_probabilities_start_at_the_class_0(content):
    result = evaluate(content, truth=lines(TRUTH))
    assert result.values["log_loss"] == pytest.approx(metrics.log_loss(TRUTH, PROBABILITIES))


def test_a_missing_probability_does_not_renumber_the_classes():
    assert list(cells("nan 0.5\n0.2 0.8\n0.6 0.4\n")) == ["prob_0", "prob_1"]


def test_a_pandas_series_keeps_the_rows_that_equal_its_header():
    assert cells(pd.Series([1, 0, 1]).to_csv())["label"] == ["1", "0", "1"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0,9\n0,15\n", {"label": ["0,9", "0,15"]}),
        ("output\ninput\noutput\noutput\n", {"label": ["output", "input", "output", "output"]}),
        ("n01 tench\nn02 carp\n", {"id": ["n01", "n02"], "label": ["tench", "carp"]}),
        ("17 cat\n5 cat\n", {"column 1": ["17", "5"], "column 2": ["cat", "cat"]}),
        ("pic,same\na,same\nb,other\n", {"pic": ["a", "b"], "same": ["same", "other"]}),
    ],
)
def test_lines_that_could_be_taken_for_something_else(content, expected):
    assert cells(content) == expected


def test_a_short_first_line_is_a_fault_and_no_title():
    assert "row 1" in refusal("0.5\n0.2 0.8\n0.4 0.6\n0.1 0.9\n", truth="0\n1\n1\n")


def test_a_labels_txt_with_repeats_is_ground_truth_and_no_list_of_classes():
    files = [source("0\n1\n1\n", name) for name in ("old.txt", "new.txt", "labels.txt")]
    assert guess_roles(files) == ["baseline", "candidate", "truth"]


@pytest.mark.parametrize("gap", " \xa0\u202f'")
def test_a_gap_between_thousands_is_part_of_the_number(gap):
    written = [f"1{gap}716,02", f"-12{gap}000{gap}000", "716,020", "1 2"]
    read = parse_numbers(pa.array(written))
    assert read.values[:3].tolist() == [1716.02, -12e6, 716.02]
    assert read.bad.tolist() == [False, False, False, True]
    result = evaluate("1716.52\n3.75\n", truth=f"1{gap}716,02\n3,25\n", task="regression")
    assert result.values["mae"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    "run",
    [
        '{"query": "q1", "documents": ["b", "a"]}',
        '{"qid": "q1", "documents": ["a", "b"], "scores": [0.1, 0.9]}\n',
    ],
)
def test_json_lines_of_one_query_are_a_ranking(run):
    assert evaluate(run, truth="q1 0 a 1\nq1 0 b 0\n").values["map"] == 0.5
