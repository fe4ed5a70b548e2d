"""All of a file's problems are reported together."""

import json

from making import check, zipped


def problems(*models, **files):
    error = check(*models, **files).error
    return [(problem.file, problem.row, problem.column) for problem in error.problems], error


def test_problems_of_every_kind_come_at_once_and_once_each():
    rows = ["a,cat,cat,0.9", ",cat,cat,0.9", "c,cat,cat,-3", "d,dog,cat,high", "e,dog,cat,7.5"]
    rows += ["f,dog,cat,0.9,extra", "a,cat,dog,0.9"]
    found, error = problems("\n".join(["id,truth,pred,conf", *rows]))
    columns = ["id", "conf", "conf", "conf", None, "id"]
    assert found == [("model", row, column) for row, column in enumerate(columns, start=3)]
    assert error.count == 6


def test_the_first_twenty_are_listed_with_the_count_and_one_remedy():
    found, error = problems("truth,pred,conf\n" + "cat,cat,high\n" * 500)
    assert [row for _, row, _ in found] == list(range(2, 22)) and error.count == 500
    assert str(error).endswith("These are the first 20 of 500 problems.")
    assert str(error).count("Write a finite number") == 1


def test_several_files_are_reported_together():
    bad = "id,pred,conf\na,cat,high\n"
    found, _ = problems(bad, bad, truth="id,label\na,cat\nb,\n")
    assert [file for file, _, _ in found] == ["truth", "baseline", "candidate"]


def test_every_broken_line_of_json_lines_is_listed():
    good = '{"id": 1, "truth": "cat", "pred": "cat"}'
    found, _ = problems("\n".join([good, good[:-1], "", good, "{'id': 1}", good]))
    assert [row for _, row, _ in found] == [2, 5]


def test_a_faulty_coco_result_does_not_hide_an_impossible_one():
    box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9], "score": 0.5}
    truth = {"images": [{"id": 1}], "annotations": [box]}
    results = [box | {"bbox": [1, 2]}, box, box | {"score": 7}, box | {"image_id": 2}]
    found, _ = problems(json.dumps(results), truth=truth)
    assert found == [("model", 1, "bbox"), ("model", 3, "score"), ("model", 4, "image_id")]


def test_a_problem_in_a_folder_names_its_file_and_line():
    labels = {"a.txt": "0 .5 .5 .2 .2\n\n0 .5 .5 .2\n", "b.txt": "0 .5 .5 .2 .2\n0 .5 wide .2 .2\n"}
    found, _ = problems(truth=zipped(labels))
    assert found == [("truth/a.txt", 3, None), ("truth/b.txt", 2, "field 3")]
