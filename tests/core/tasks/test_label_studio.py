"""Label Studio's exports as ground truth."""

import pytest

from labelled import as_rows, boxes_by_image, class_names
from making import check, doubts, evaluate, refusal, said
from scenes import coco_metrics, plain_scene, pycocotools, twelve

TRUTH, RESULTS = plain_scene(images=12)
FOUND = as_rows(TRUTH, RESULTS)
SIZE = {"original_width": 256, "original_height": 512}


def region(box):
    x, y, w, h = box["bbox"]
    sides = {"x": x / 2.56, "y": y / 5.12, "width": w / 2.56, "height": h / 5.12, "rotation": 0}
    return sides | {"rectanglelabels": [class_names(TRUTH)[box["category_id"] - 1]]}


def task(number, data, *annotations):
    control = {"from_name": "label", "to_name": "image"}
    results = [[control | SIZE | {"value": value} for value in values] for values in annotations]
    return {"id": number, "data": data, "annotations": [{"result": each} for each in results]}


LABELLED = [
    ({"image": f"/data/upload/1/0badcafe-{image['file_name']}"}, list(map(region, boxes)))
    for image, boxes in boxes_by_image(TRUTH, TRUTH["annotations"])
]
FULL = [task(at, data, regions) for at, (data, regions) in enumerate(LABELLED)]
MIN = [
    data | {"id": at, "annotator": 1, "annotation_id": at + 1, "box": [r | SIZE for r in regions]}
    for at, (data, regions) in enumerate(LABELLED)
]


@pytest.mark.parametrize("export", [FULL, MIN], ids=["JSON", "JSON-MIN"])
def test_rectangles_give_what_coco_gives(export):
    wanted = coco_metrics(pycocotools(TRUTH, RESULTS))
    values = twelve(evaluate(FOUND, truth=export).values)
    assert (values["AP50"], values["AP"]) == pytest.approx((wanted["AP50"], wanted["AP"]), abs=1e-9)
    assert doubts(check(FOUND, truth=export)) == []


def test_a_skipped_task_is_no_image_without_objects():
    skipped = task(99, {"image": "z.jpg"}, [])
    skipped["annotations"][0]["was_cancelled"] = True
    evaluation = evaluate(FOUND, truth=[*FULL, skipped])
    assert evaluation.samples == 12 and said(evaluation, "1 task that nobody has labelled")


def test_turned_boxes_and_annotators_who_differ_are_doubts():
    box = region(TRUTH["annotations"][0])
    assert doubts(check(truth=[task(1, {"image": "a.jpg"}, [box | {"rotation": 30}])])) == [
        "other-shapes"
    ]
    disputed = task(1, {"image": "a.jpg"}, [box], [box | {"x": 1}])
    assert doubts(check(truth=[disputed])) == ["annotators"]
    disputed["annotations"][0]["ground_truth"] = True
    assert doubts(check(truth=[disputed])) == []


@pytest.mark.parametrize(
    "answers",
    ["id,pred\n9,dog\n7,cat\n8,cat\n", "image,pred\nc.jpg,dog\na.jpg,cat\nb.jpg,cat\n"],
    ids=["by task", "by file"],
)
def test_choices_are_classes(answers):
    export = [
        task(
            7 + at,
            {"image": f"/data/upload/1/0badcafe-{name}.jpg", "label": "old"},
            [{"choices": [c]}],
        )
        for at, (name, c) in enumerate(zip("abc", ["cat", "dog", "dog"], strict=True))
    ]
    evaluation = evaluate(answers, truth=export)
    assert (evaluation.task, evaluation.values["accuracy"]) == (
        "classification",
        pytest.approx(2 / 3),
    )


def test_choices_that_disagree_and_other_kinds_of_export_are_refused():
    disputed = [task(1, {"text": "a"}, [{"choices": ["cat"]}], [{"choices": ["dog"]}])]
    assert "annotations disagree" in refusal("id,pred\n1,cat\n", truth=disputed)
    spans = [task(1, {"text": "a"}, [{"start": 0, "end": 1, "labels": ["PER"]}])]
    assert "Label Studio" in refusal("id,pred\n1,cat\n", truth=spans)


@pytest.mark.parametrize(("rotation", "count"), [("0", 0), (0.0, 0), ("30", 1), (0.5, 1)])
def test_only_a_turned_rectangle_is_in_doubt(rotation, count):
    export = [
        task(at, data, [each | {"rotation": rotation} for each in regions])
        for at, (data, regions) in enumerate(LABELLED)
    ]
    assert len(doubts(check(FOUND, truth=export))) == count
