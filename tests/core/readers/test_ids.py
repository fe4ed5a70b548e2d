"""Joining files by id or by position. No sample is lost in a join."""

import pytest

from making import check, evaluate, refusal, said


def test_007_and_7_are_two_samples():
    evaluation = evaluate("id,pred\n7,dog\n007,cat\n", truth="id,label\n007,cat\n7,dog\n")
    assert (evaluation.samples, evaluation.values["accuracy"]) == (2, 1)


@pytest.mark.parametrize("one", ["1", 1.0, "1.0"], ids=repr)
def test_a_number_joins_its_text(one):
    truth = [{"id": 2, "label": "dog"}, {"id": 1, "label": "cat"}]
    evaluation = evaluate([{"id": one, "pred": "cat"}, {"id": 2, "pred": "dog"}], truth=truth)
    assert (evaluation.samples, evaluation.values["accuracy"]) == (2, 1)
    assert said(evaluation, "were joined") == (one == "1.0")


def test_ids_are_not_joined_where_that_would_merge_two_samples():
    _, file = check("id,pred\n1.00,cat\n2,cat\n", truth="id,label\n1,cat\n1.0,dog\n2,cat\n").files
    assert (file.unknown, file.missing) == (["1.00"], ["1", "1.0"])


def test_rows_with_no_id_are_paired_by_position():
    evaluation = evaluate("pred\ncat\ncat\n", truth="label\ncat\ndog\n")
    assert evaluation.values["accuracy"] == 0.5 and said(evaluation, "paired by position")


def test_pairing_by_position_is_refused_if_lengths_or_truths_differ():
    truth = "label\ncat\ndog\n"
    assert "3 rows for 2 samples" in refusal("pred\ncat\ncat\ncat\n", truth=truth)
    assert "must be in one order" in refusal("truth,pred\ndog,dog\ncat,cat\n", truth=truth)


def test_an_id_under_any_name_is_found_before_rows_are_paired():
    evaluation = evaluate("scan,pred\nb,dog\na,cat\n", truth="scan,label\na,cat\nb,dog\n")
    assert evaluation.values["accuracy"] == 1


def test_identical_rows_are_merged_and_conflicting_ones_refused():
    file = "id,truth,pred\na,cat,cat\nb,dog,cat\na,cat,cat\n"
    evaluation = evaluate(file)
    assert evaluation.samples == 2 and said(evaluation, "merged 1 row")
    assert "row 5, column 'id': cannot use 'b'. An earlier row" in refusal(f"{file}b,dog,dog\n")


def test_what_only_one_side_has_is_counted_with_examples():
    evaluation = evaluate("id,pred\na,cat\nx,cat\n", truth="id,label\na,cat\nb,dog\nc,dog\n")
    assert (evaluation.samples, evaluation.missing) == (1, 2)
    assert said(evaluation, "no inference for 2 samples, such as 'b', 'c'")
    assert said(evaluation, "lacks 1 id of this file, such as 'x'")


def test_files_that_share_no_id_are_refused_with_examples_of_both():
    message = refusal("id,pred\nx,cat\n", truth="id,label\na,cat\n")
    assert "such as 'x'" in message and "which has 'a'" in message
