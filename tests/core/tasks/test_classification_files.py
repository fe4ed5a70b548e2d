"""The forms, headers, labels and scores that a classifier's files come with."""

import json

import pandas as pd
import pytest

from making import check, evaluate, refusal, said
from slicewise import CalibrationSettings

TRUTH = "id,label\na,cat\nb,dog\nc,owl\nd,cat\n"
NAMES = ["cat", "dog", "owl"]
ROWS = {"a": [0.7, 0.2, 0.1], "b": [0.1, 0.6, 0.3], "c": [0.5, 0.1, 0.4], "d": [0.9, 0.05, 0.05]}
PAIRS = {key: list(zip(NAMES, row, strict=True)) for key, row in ROWS.items()}
TOP = "a,cat,0.7\nb,dog,0.6\nc,cat,0.5\nd,cat,0.9\n"


def columns(pattern):
    table = pd.DataFrame(ROWS, index=[pattern.format(name) for name in NAMES]).T
    return table.rename_axis("id").reset_index()


def lines(records):
    return "\n".join(map(json.dumps, records))


def assert_top_labels_read(evaluation):
    assert evaluation.values["accuracy"] == 0.75
    assert evaluation.failures()[["id", "label", "confidence"]].to_numpy().tolist() == [
        ["c", "cat", 0.5]
    ]


@pytest.mark.parametrize(
    "file",
    [
        *(columns(pattern) for pattern in ("prob_{}", "{}", "P({})", "{} probability", "mine.{}")),
        columns("score_{}").iloc[::-1, ::-1],
        columns("{}").assign(brightness=[0.2, 0.3, 0.9, 0.4]),
        lines({"id": key, "predictions": pairs} for key, pairs in PAIRS.items()),
        lines({"id": key, "probs": dict(pairs)} for key, pairs in PAIRS.items()),
        [
            {"id": k, "scores": [{"label": n, "confidence": s} for n, s in p]}
            for k, p in PAIRS.items()
        ],
        pd.DataFrame({"id": list(PAIRS), "prediction": list(PAIRS.values())}),
        PAIRS,
        {key: dict(pairs) for key, pairs in PAIRS.items()},
    ],
)
def test_every_form_of_class_scores_is_bound_by_name(file):
    evaluation = evaluate(file, truth=TRUTH)
    assert_top_labels_read(evaluation)
    assert evaluation.values["brier"] == pytest.approx((0.14 + 0.26 + 0.62 + 0.015) / 4)


@pytest.mark.parametrize(
    "header",
    [
        "id,pred_label,conf",
        "ID,y_pred,Confidence",
        "Sample ID,Predicted Class,score",
        "id,Label,prob",
    ],
)
def test_headers_are_guessed_and_said(header):
    evaluation = evaluate(f"{header}\n{TOP}", truth=TRUTH)
    assert_top_labels_read(evaluation)
    assert said(evaluation, f"prediction from {header.split(',')[1]!r}")


@pytest.mark.parametrize(
    "name", ["y_true", "Label", "ground truth", "Actual", "true_label", "class"]
)
def test_truth_headers_are_guessed(name):
    assert_top_labels_read(evaluate(f"id,pred,conf\n{TOP}", truth=TRUTH.replace("label", name)))


def test_short_lists_give_the_top_label_alone():
    top_two = {key: sorted(pairs, key=lambda pair: pair[1])[1:] for key, pairs in PAIRS.items()}
    evaluation = evaluate(top_two, truth=TRUTH)
    assert_top_labels_read(evaluation)
    assert evaluation.values["log_loss"] is None and said(evaluation, "leave classes out")


def test_two_equally_good_guesses_are_asked_about():
    file = "id,y_pred,prediction\na,cat,dog\n"
    assert "'y_pred', 'prediction' could each be the prediction" in refusal(file, truth=TRUTH)
    assert evaluate(file, truth=TRUTH, columns={"prediction": "Y_PRED"}).values["accuracy"] == 1
    both = columns("old_{}").merge(columns("new_{}"))
    assert "'old_*', 'new_*' could each be the scores" in refusal(both, truth=TRUTH)
    assert_top_labels_read(evaluate(both, truth=TRUTH, columns={"score": "new_*"}))


def test_a_column_that_is_not_there_lists_those_that_are():
    message = refusal(f"id,pred,conf\n{TOP}", truth=TRUTH, columns={"score": "sureness"})
    assert "column 'sureness'" in message and "'id', 'pred', 'conf'" in message


def test_words_for_nothing_are_labels_but_missing_numbers():
    evaluation = evaluate("id,label,pred,conf\n1,NA,NA,0.9\n2,None,None,NA\n3,null,NA,null\n")
    assert evaluation.per_class()["class"].tolist() == ["NA", "None", "null"]
    assert (evaluation.values["accuracy"], evaluation.calibration().count) == (2 / 3, 1)


def test_spellings_of_one_label_are_one_label():
    evaluation = evaluate("label,pred\ncat, Cat \ncat,CAT\n1,1.0\n1,True\n0,false\n")
    assert evaluation.values["accuracy"] == 1 and said(evaluation, "'True' as '1'")


@pytest.mark.parametrize(
    "file",
    [
        "id,pred\na,0\nb,1\nc,2\n",
        "id,prob_0,prob_1,prob_2\na,1,0,0\nb,0,1,0\nc,0,0,1\n",
        {"a": [0.9, 0.1, 0], "b": [0, 1, 0], "c": [0, 0, 1]},
    ],
)
def test_class_numbers_against_names_ask_for_a_mapping(file):
    assert "--class-map 0=cat" in refusal(file, truth=TRUTH)
    mapped = evaluate(file, truth=TRUTH, class_map=dict(zip("012", NAMES, strict=True)))
    assert mapped.values["accuracy"] == 1


def test_class_numbers_from_another_start_are_pointed_out():
    file = pd.DataFrame({"truth": [1, 2, 3] * 5, "pred": [0, 1, 2] * 5})
    assert said(evaluate(file), "--class-shift 1")
    assert evaluate(file, class_shift=1).values["accuracy"] == 1


@pytest.mark.parametrize("pattern", ["prob_{}", "{}"])
def test_a_class_that_the_truth_never_uses_is_kept(pattern):
    evaluation = evaluate(columns(pattern), truth="id,label\na,cat\nb,dog\nc,dog\nd,cat\n")
    assert said(evaluation, "never uses: 'owl'")
    assert evaluation.values["brier"] == pytest.approx((0.14 + 0.26 + 1.22 + 0.015) / 4)


@pytest.mark.parametrize(
    ("written", "note"), [("1.00001", "rounding error"), ("100%", "percentages")]
)
def test_probabilities_as_people_write_them(written, note):
    evaluation = evaluate(f"id,pred,conf\na,cat,{written}\nb,dog,0\n", truth=TRUTH)
    table = evaluation.calibration(CalibrationSettings(binning="equal-width")).table
    assert table["mean_score"].iloc[[0, -1]].tolist() == [0, 1] and said(evaluation, note)


def test_scores_beyond_probabilities_are_refused_with_the_remedy():
    message = refusal("id,label,score\na,0,-2\nb,1,0.5\nc,1,7.5\n")
    assert "model, row 2, column 'score': cannot use '-2'" in message
    assert "model, row 4, column 'score': cannot use '7.5'" in message and "--score-type" in message


def test_a_single_score_for_two_named_classes_asks_which():
    file = "label,score\nham,0.9\nspam,0.2\n"
    assert "--positive" in refusal(file)
    assert evaluate(file, positive="ham").values["accuracy"] == 1
    assert evaluate(file.replace("ham", "not spam")).values["accuracy"] == 0


def test_one_label_column_is_never_both_truth_and_prediction():
    assert "cannot be both" in refusal(f"id,label,confidence\n{TOP}")


def test_an_empty_prediction_is_a_failed_inference():
    evaluation = evaluate("id,pred\na,cat\nb,\nc,owl\nd,dog\n", truth=TRUTH)
    assert (evaluation.samples, evaluation.missing, evaluation.values["accuracy"]) == (3, 1, 2 / 3)


def test_a_slice_with_one_class_has_no_auc_and_says_why():
    file = "label,score,site\n1,0.9,a\n1,0.4,a\n0,0.2,b\n1,0.7,b\n"
    result = evaluate(file, slice_by=["site"]).to_dict()
    assert [each["metrics"]["roc_auc"] for each in result["slices"]] == [None, 1]
    assert result["slices"][0]["metrics"]["accuracy"] == 0.5
    assert any("site = a: roc_auc" in note and "two classes" in note for note in result["notes"])


def test_a_models_outputs_do_not_become_metadata():
    file = columns("prob_{}").assign(label=["cat", "dog", "owl", "cat"], site=list("xxyy"))
    assert list(check(file).accepted().dataset.metadata) == ["label", "site"]
