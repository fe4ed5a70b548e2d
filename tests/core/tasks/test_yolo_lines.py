"""Lines of text that are more than a box in fractions: polygons, poses, track ids and corners."""

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from labelled import as_images, as_rows, as_yolo
from making import check, doubts, evaluate, refusal, said, source, zipped
from scenes import coco_metrics, plain_scene, pycocotools, twelve
from slicewise import Upload

TRUTH, RESULTS = plain_scene(images=16)
OBJECTS, SIZE = TRUTH["annotations"], np.array([256, 512])
IMAGES = as_images(TRUTH)
NAME_OF = {image["id"]: image["file_name"].replace(".jpg", ".txt") for image in TRUTH["images"]}


def as_lines(boxes, numbers, *, tracked=False, more=None):
    files = dict.fromkeys(NAME_OF.values(), "")
    for at, box in enumerate(boxes):
        ending = [box["score"]] if "score" in box else []
        line = [box["category_id"] - 1, *numbers(box), *ending, *[at + 1] * tracked]
        files[NAME_OF[box["image_id"]]] += " ".join(map(str, line)) + "\n"
    return zipped(files | (more or {}))


def in_fractions(numbers):
    return (np.reshape(numbers, (-1, 2)) / SIZE).ravel().tolist()


def centre_and_size(box):
    x, y, w, h = box["bbox"]
    return in_fractions([x + w / 2, y + h / 2, w, h])


def diamond(box):
    x, y, w, h = box["bbox"]
    return [x + w / 2, y, x + w, y + h / 2, x + w / 2, y + h, x, y + h / 2]


def outline(box):
    """Polygons differ in their count of corners."""
    return diamond(box) + box["bbox"][:2] * (box["category_id"] % 2)


def with_mask(box, polygon):
    rle = coco_mask.frPyObjects([polygon(box)], 512, 256)[0]
    rle["counts"] = rle["counts"].decode()
    return box | {"segmentation": rle, "area": int(coco_mask.area(rle))}


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize("polygon", [outline, diamond], ids=["polygons", "rotated boxes"])
def test_polygons_are_masks(polygon, tracked):
    masked = [with_mask(box, polygon) for box in RESULTS]
    oracle = pycocotools(
        TRUTH | {"annotations": [with_mask(box, polygon) for box in OBJECTS]}, masked, kind="segm"
    )
    truth = as_lines(OBJECTS, lambda box: in_fractions(polygon(box)), more=IMAGES)
    found = as_lines(RESULTS, lambda box: in_fractions(polygon(box)), tracked=tracked)
    evaluation = evaluate(found, truth=truth)
    assert evaluation.task == "segmentation"
    assert twelve(evaluation.values) == pytest.approx(coco_metrics(oracle), abs=1e-9)
    as_boxes = twelve(evaluate(found, truth=truth, task="detection").values)
    assert as_boxes == pytest.approx(coco_metrics(pycocotools(TRUTH, RESULTS)), abs=1e-9)


def test_rotated_boxes_in_json_are_polygons_too():
    truth = as_lines(OBJECTS, lambda box: in_fractions(diamond(box)), more=IMAGES)
    found = [
        {"image_id": NAME_OF[box["image_id"]][:-4], "category_id": box["category_id"] - 1}
        | {"score": 0.9, "rbox": [0, 0, 0, 0, 0], "poly": diamond(box)}
        for box in OBJECTS
    ]
    evaluation = evaluate(found, truth=truth)
    assert (evaluation.task, evaluation.values["AP"]) == ("segmentation", pytest.approx(1))


def test_polygons_ask_for_sizes_which_metadata_can_give():
    truth, found = (
        zipped({"a.txt": "0 .1 .1 .3 .1 .3 .3"}),
        zipped({"a.txt": "0 .1 .1 .3 .1 .3 .3 .9"}),
    )
    assert "size is not known" in refusal(found, truth=truth)
    assert evaluate(found, truth=truth, metadata="id,width,height\na,640,480\n").values["AP"] == 1


@pytest.mark.parametrize(("parts", "yaml"), [(3, ""), (3, "[4, 3]"), (2, "[4, 2]")])
@pytest.mark.parametrize("tracked", [False, True])
def test_poses_are_keypoints(parts, yaml, tracked):
    def points(box, corners):
        third = np.full((4, 1), 0.8 if "score" in box else 2)
        return np.hstack([np.reshape(corners, (4, 2)), third])

    def line(box):
        return (
            centre_and_size(box)
            + points(box, in_fractions(diamond(box)))[:, :parts].ravel().tolist()
        )

    def posed(boxes):
        return [
            box | {"keypoints": points(box, diamond(box)).ravel().tolist(), "num_keypoints": 4}
            for box in boxes
        ]

    oracle = pycocotools(
        TRUTH | {"annotations": posed(OBJECTS)},
        posed(RESULTS),
        kind="keypoints",
        kpt_oks_sigmas=np.full(4, 1 / 4),
    )
    stated = {"data.yaml": f"kpt_shape: {yaml}\n"} if yaml else {}
    truth = as_lines(OBJECTS, line, more=IMAGES | stated)
    evaluation = evaluate(as_lines(RESULTS, line, tracked=tracked), truth=truth)
    assert evaluation.task == "keypoints"
    assert evaluation.values["AP"] == pytest.approx(oracle.stats[0], abs=1e-9)


def test_the_ground_truth_says_how_many_keypoints_a_models_lines_have():
    files = {
        "truth": zipped({"a.txt": "0 .5 .5 .4 .4 .4 .6 2"}),
        "metadata": "id,width,height\na,640,480\n",
    }
    found = zipped({"a.txt": "0 .5 .5 .4 .4 .4 .6 .8 .9"})  # as long as a rotated box's line
    assert evaluate(found, task="keypoints", **files).values["AP"] == pytest.approx(1)


def test_lines_that_could_be_polygons_or_poses_are_a_doubt():
    lines = {"a.txt": "0 .5 .5 .4 .4 .4 .4 .6 .4 .5 .6"}
    assert doubts(check(truth=zipped(lines), task="detection")) == ["line-form"]
    stated = zipped(lines | {"data.yaml": "kpt_shape: [3, 2]"})
    assert doubts(check(truth=stated, task="detection")) == []


def test_a_track_id_is_ignored_and_never_taken_for_a_score():
    truth = as_lines(OBJECTS, centre_and_size, tracked=True, more=IMAGES)
    found = as_lines(RESULTS, centre_and_size, tracked=True)
    wanted = coco_metrics(pycocotools(TRUTH, RESULTS))
    assert twelve(evaluate(found, truth=truth).values) == pytest.approx(wanted, abs=1e-9)
    assert doubts(check(found, truth=truth)) == []
    assert "no scores" in refusal(truth, truth=truth)


def test_a_line_that_lacks_a_number_is_named():
    lines = "0 .1 .1 .3 .1 .3 .3\n0 .1 .1 .3 .1 .3 .3 .2 .2\n0 .1 .1 .3 .1 .3 .3 .2"
    assert "a.txt, row 3" in str(check(truth=zipped({"a.txt": lines}), task="detection").error)


def corners(box):
    x, y, w, h = box["bbox"]
    return [x, y, x + w, y + h]


def test_corners_that_the_files_cannot_settle_are_a_doubt_until_stated():
    truth = source(zipped({"a.txt": "van 100 100 140 140\nvan 300 200 340 240"}))
    found = zipped({"a.txt": "van 0.9 125 125 165 165\nvan 0.8 330 230 370 270"})
    assert doubts(check(found, truth=truth)) == ["box-format"]
    for stated in ({"box_format": "xyxy"}, {"truth": Upload(truth, box_format="xyxy")}):
        assert evaluate(found, **{"truth": truth} | stated).values["AP50"] == 0
        assert doubts(check(found, **{"truth": truth} | stated)) == []
    assert doubts(check(found, truth=truth, box_format="xywh")) == []


def test_true_boxes_that_would_leave_the_image_are_corners():
    truth = zipped({"a.txt": "van 100 100 140 140\nvan 300 200 340 240"})
    found = zipped({"a.txt": "van 0.9 100 100 140 140\nvan 0.8 330 230 370 270"})
    files = {"truth": truth, "metadata": "id,width,height\na,400,300\n"}
    evaluation = evaluate(found, **files)
    assert evaluation.values["AP50"] == pytest.approx(51 / 101) and said(evaluation, "would leave")
    assert doubts(check(found, **files)) == []


def test_the_other_files_boxes_settle_corners():
    wanted = pytest.approx(coco_metrics(pycocotools(TRUTH, RESULTS))["AP"])
    names = {"classes.txt": as_yolo(TRUTH, OBJECTS)["classes.txt"]}
    for found, truth in (
        (as_lines(RESULTS, corners, more=names), TRUTH),
        (as_rows(TRUTH, RESULTS), as_lines(OBJECTS, corners, more=names)),
        (as_lines(RESULTS, lambda box: box["bbox"]), as_lines(OBJECTS, lambda box: box["bbox"])),
    ):
        assert evaluate(found, truth=truth).values["AP"] == wanted
        assert doubts(check(found, truth=truth)) == []


def test_a_line_that_ends_in_difficult_is_ignored_as_in_pascal_voc():
    truth = zipped({"a.txt": "van 100 100 40 40\nvan 300 200 40 40 difficult\n"})
    found = zipped({"a.txt": "van 0.9 100 100 40 40\n"})
    assert evaluate(found, truth=truth).values["AP"] == pytest.approx(1)
