"""Masks and keypoints as people have them, and faulty ones."""

import json

import pytest

from making import check, evaluate, refusal, said, source
from shapes import SIDE, compressed, outline, plain_runs
from slicewise import Configuration, SlicewiseError
from slicewise.core.model.configuration import parse_configuration

BOX = [20, 30, 60, 40]
RING = outline(BOX)
POINTS = [30, 40, 2, 50, 60, 1]


def truth_with(size=SIDE, **fields):
    return {
        "images": [{"id": 1, "width": size, "height": size}],
        "categories": [{"id": 1, "name": "a", "sigmas": [0.05, 0.05]}],
        "annotations": [{"image_id": 1, "category_id": 1, **fields}],
    }


def results_with(**fields):
    return [{"image_id": 1, "category_id": 1, "score": 0.9, **fields}]


MASKED, POSED = truth_with(segmentation=[RING]), truth_with(keypoints=POINTS, bbox=BOX)
FORMS = {
    "polygon": [RING],
    "flat polygon": RING,
    "corners": [RING[at : at + 2] for at in range(0, len(RING), 2)],
    "with a stub": [[1, 1, 2, 2], RING],
    "plain runs": plain_runs([RING]),
    "compressed": compressed([RING]),
}


@pytest.mark.parametrize("mask", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("box", [{}, {"bbox": []}, {"bbox": BOX}])
def test_every_form_of_a_mask_is_the_same_mask(mask, box):
    exact = Configuration(ious=[1])
    for found, true in ((mask, [RING]), ([RING], mask)):
        files = results_with(segmentation=found, **box), truth_with(segmentation=true, **box)
        evaluation = evaluate(files[0], truth=files[1], configuration=exact)
        assert (evaluation.task, evaluation.values["AP_medium"]) == ("segmentation", 1)


@pytest.mark.parametrize("points", [POINTS, [30, 40, 50, 60], [[30, 40, 0.9], [50, 60, 0]]])
def test_every_form_of_keypoints_is_read(points):
    evaluation = evaluate(results_with(keypoints=points), truth=POSED)
    assert (evaluation.task, evaluation.values["AP"]) == ("keypoints", 1)


def test_shapes_survive_the_lenient_ways_of_reading_json():
    lines = "\n".join(
        json.dumps(each | {"score": "0.9"}) for each in results_with(segmentation=[RING]) * 2
    )
    assert evaluate(lines, truth=MASKED).values["AP"] == 1


def test_the_task_is_the_richest_that_every_file_serves():
    boxes, masks = results_with(bbox=BOX, segmentation=[]), results_with(segmentation=[RING])
    assert check(masks, [], truth=MASKED).task == check(truth=MASKED).task == "segmentation"
    assert check(masks, boxes, truth=MASKED).task == "detection"
    as_boxes = evaluate(masks, truth=truth_with(bbox=BOX))
    assert as_boxes.values["AP50"] == 1 and said(as_boxes, "its masks are not scored")


@pytest.mark.parametrize(("truth", "task"), [(MASKED, "boundary"), (POSED, "keypoints")])
def test_no_detections_are_ap_0_and_boxes_alone_are_refused(truth, task):
    assert evaluate([], truth=truth, task=task).values["AP"] == 0
    assert "--task detection" in refusal(results_with(bbox=BOX), truth=truth, task=task)
    assert "--task detection" in refusal([], truth=truth_with(bbox=BOX), task=task)


RUNS = compressed([RING])


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        (RUNS | {"counts": RUNS["counts"][:-3]}, "do not add up"),
        (RUNS | {"counts": str(RUNS["counts"].encode())}, "damaged"),
        (RUNS | {"counts": "é"}, "damaged"),
        (RUNS | {"counts": "o" * 50 + "0"}, "damaged"),
        (RUNS | {"counts": [-5, SIDE**2 + 5]}, "do not add up"),
        ({"size": [100, 400], "counts": RUNS["counts"]}, "[height, width] of its image"),
        ({"size": [10**6, 10**6], "counts": "0"}, "at most"),
        ({"size": [10**30, 0], "counts": "0"}, "list of polygons"),
        ([[0, 0, 1e12, 0, 5, 5]], "far outside"),
        ([[0, 0, 5, 5, 9]], "list of polygons"),
        ([[0, 1, 1], [0, 0, 1]], "a bitmap as run lengths"),
        ([[0.1, 0.1, 0.5, 0.1, 0.3, 0.9]], "a polygon in pixels"),
        ("mask.png", "list of polygons"),
        (None, "--task detection"),
    ],
)
def test_a_faulty_mask_is_refused_with_its_row(mask, words):
    results = results_with(segmentation=RUNS) + results_with(segmentation=mask, bbox=BOX)
    message = refusal(results, truth=MASKED)
    assert "row 2, column 'segmentation'" in message and words in message


def test_a_polygon_needs_the_size_of_its_image():
    assert "width and a height" in refusal([], truth=truth_with(None, segmentation=[RING]))
    sized_by_its_mask = truth_with(None, segmentation=RUNS)
    assert evaluate(results_with(segmentation=[RING]), truth=sized_by_its_mask).values["AP"] == 1


def test_polygons_on_unknown_images_can_be_left_out():
    results = results_with(segmentation=[RING]) + results_with(segmentation=[RING], image_id=7)
    assert evaluate(results, truth=MASKED, skip_unknown=True).values["AP"] == 1


@pytest.mark.parametrize(
    ("points", "words"),
    [([1, 2, 3], "give 6 numbers"), ([1, None, 1, 2, 2, 1], "finite"), ("x", "finite"), ([], "6")],
)
def test_faulty_keypoints_are_refused_with_their_row(points, words):
    results = results_with(keypoints=POINTS) + results_with(keypoints=points, bbox=BOX)
    message = refusal(results, truth=POSED)
    assert "row 2, column 'keypoints'" in message and words in message


def test_other_keypoints_than_cocos_need_sigmas():
    truth, results = POSED | {"categories": [{"id": 1}]}, results_with(keypoints=POINTS)
    assert "has 2 keypoints" in refusal(results, truth=truth)
    assert "3 sigmas" in refusal(
        results, truth=truth, configuration=Configuration(sigmas=[1, 1, 1])
    )


def test_classes_may_have_different_keypoints():
    second = {"image_id": 1, "category_id": 2, "keypoints": [9, 9, 2], "bbox": [0, 0, 20, 20]}
    truth = POSED | {
        "categories": [*POSED["categories"], {"id": 2, "name": "b", "sigmas": [0.1]}],
        "annotations": [*POSED["annotations"], second],
    }
    results = results_with(keypoints=POINTS) + results_with(keypoints=[90, 9, 1], category_id=2)
    assert evaluate(results, truth=truth).per_class()["AP"].tolist() == [1, 0]


@pytest.mark.parametrize(
    "typed",
    [
        {"ious": "50,75"},
        {"ious": "0.5:0.95:0"},
        {"ious": "nan"},
        {"sizes": "small"},
        {"sizes": "all=0:5"},
        {"sizes": "a=9:1"},
        {"caps": "0"},
        {"caps": "inf"},
        {"sigmas": "a"},
        {"boundary_width": "2"},
        {"colour": "red"},
    ],
)
def test_a_faulty_configuration_is_refused(typed):
    with pytest.raises(SlicewiseError):
        parse_configuration(typed)


def test_a_choice_that_the_task_would_ignore_is_refused():
    assert "--sigmas" in refusal([], truth=MASKED, configuration=Configuration(sigmas=[1]))
    assert "--ious" in refusal("id,label,pred\na,1,1", configuration=Configuration(ious=[0.5]))
    assert "not for keypoints" in refusal(
        [], truth=MASKED, configuration=Configuration(task="keypoints")
    )


@pytest.mark.parametrize(
    ("truth", "shape", "corrected", "words"),
    [
        (MASKED, {"segmentation": RUNS}, truth_with(300, segmentation=[RING]), "differ in size"),
        (
            POSED,
            {"keypoints": POINTS},
            truth_with(keypoints=[9, 9, 2] * 17) | {"categories": [{"id": 1, "name": "a"}]},
            "now has 17",
        ),
    ],
)
def test_corrected_ground_truth_that_no_longer_fits_the_shapes(
    workspace, truth, shape, corrected, words
):
    workspace.datasets.store(check(results_with(**shape), truth=truth), "d")
    workspace.datasets.store(workspace.check(truth=source(corrected), dataset="d"))
    with pytest.raises(SlicewiseError, match=words):
        workspace.runs.run("model", workspace.suites.get("d"))
