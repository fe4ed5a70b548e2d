"""COCO files that trip other evaluators. Each varies one box that is found exactly."""

import json

import pytest

from making import compare, evaluate, refusal, said, source
from slicewise import CalibrationSettings, Settings, SlicewiseError, Upload

BOX = [40, 60, 30, 20]
IMAGE = {"id": 7, "file_name": "street.jpg", "width": 320, "height": 240}
OBJECT = {"id": 1, "image_id": 7, "category_id": 1, "bbox": BOX, "area": 600, "iscrowd": 0}
FOUND = {"image_id": 7, "category_id": 1, "bbox": BOX, "score": 0.8}
CAR, BUS = {"id": 1, "name": "car"}, {"id": 2, "name": "bus"}


def truth(*annotations, images=(IMAGE,), categories=(CAR,)):
    return {"images": images, "categories": categories, "annotations": annotations}


def without(record, key):
    return {name: value for name, value in record.items() if name != key}


@pytest.mark.parametrize(
    ("document", "results", "note"),
    [
        (truth(OBJECT | {"id": 0}), [FOUND], "pycocotools differs"),
        (
            truth(OBJECT | {"image_id": "a"}, images=[IMAGE | {"id": "a"}]),
            [FOUND | {"image_id": "a"}],
            "",
        ),
        (truth(OBJECT), [FOUND | {"image_id": "7"}], ""),
        (truth(OBJECT), [FOUND | {"image_id": "7.0"}], "were joined"),
        (truth(OBJECT), [FOUND | {"score": "0.8", "bbox": list(map(str, BOX))}], ""),
        (truth(without(OBJECT, "area")), [FOUND], "taken from the box"),
        (truth(without(OBJECT, "iscrowd")), [FOUND], ""),
        (truth(OBJECT | {"segmentation": []}), [FOUND | {"segmentation": []}], ""),
        (
            truth(OBJECT, OBJECT | {"id": 2, "bbox": [200, 9, 9, 9], "ignore": 1}),
            [FOUND],
            "'ignore'",
        ),
        (truth(OBJECT, OBJECT), [FOUND, FOUND], "renumbered"),
        (truth(OBJECT), [FOUND | {"score": 1.00001}], "rounding error"),
        (truth(OBJECT), json.dumps(FOUND) + "\n", ""),
        (truth(OBJECT), {"model": "v2", "results": [FOUND]}, ""),
        (json.dumps(truth(OBJECT)).encode("utf-16"), json.dumps([FOUND]).encode("utf-8-sig"), ""),
    ],
)
def test_an_ordinary_variation_is_still_a_perfect_score(document, results, note):
    evaluation = evaluate(results, truth=document)
    assert evaluation.values["AP"] == 1
    assert not note or said(evaluation, note)


def test_no_detections_at_all():
    evaluation = evaluate([], truth=truth(OBJECT))
    assert (evaluation.values["AP"], evaluation.values["precision"]) == (0, None)
    assert said(evaluation, "Did the run finish?")
    assert evaluation.to_dict()["calibration"]["ece"] is None


def test_no_true_boxes():
    values = evaluate([FOUND], truth=truth()).values
    assert (values["AP"], values["recall"], values["false_alarms"]) == (None, None, 1)


def test_a_class_that_is_only_predicted_is_a_false_alarm():
    results = [FOUND, FOUND | {"category_id": 2, "score": 0.95}]
    values = evaluate(results, truth=truth(OBJECT, categories=[CAR, BUS])).values
    assert (values["AP"], values["false_alarms"]) == (1, 1)


def test_a_false_alarm_on_an_empty_image_counts():
    results = [FOUND, FOUND | {"image_id": 8, "score": 0.95}]
    assert (
        evaluate(results, truth=truth(OBJECT, images=[IMAGE, IMAGE | {"id": 8}])).values["AP"]
        == 0.5
    )


def test_an_unknown_image_is_refused_unless_it_is_to_be_left_out():
    results = [FOUND, FOUND | {"image_id": 99, "score": 0.95}]
    message = refusal(results, truth=truth(OBJECT))
    assert "row 2, column 'image_id': cannot use '99'" in message and "--skip-unknown" in message
    evaluation = evaluate(results, truth=truth(OBJECT), skip_unknown=True)
    assert evaluation.values["AP"] == 1 and said(evaluation, "left out 1 detection")


@pytest.mark.parametrize(
    ("box_format", "box"),
    [
        ("xyxy", [40, 60, 70, 80]),
        ("cxcywh", [55, 70, 30, 20]),
        ("xywh-fraction", [40 / 320, 60 / 240, 30 / 320, 20 / 240]),
        ("cxcywh-fraction", [55 / 320, 70 / 240, 30 / 320, 20 / 240]),
    ],
)
def test_another_box_format_is_pointed_out_and_never_switched_to(box_format, box):
    results = [FOUND | {"bbox": box}]
    as_written = evaluate(results, truth=truth(OBJECT))
    assert as_written.values["AP"] == 0 and said(as_written, f"--box-format {box_format})")
    assert evaluate(results, truth=truth(OBJECT), box_format=box_format).values["AP"] == 1


def test_shifted_class_numbers_are_refused_with_the_shift():
    results = [FOUND | {"category_id": 0}]
    assert "--class-shift 1" in refusal(results, truth=truth(OBJECT))
    assert evaluate(results, truth=truth(OBJECT), class_shift=1).values["AP"] == 1
    assert evaluate(results, truth=truth(OBJECT), class_map={"0": "car"}).values["AP"] == 1


@pytest.mark.parametrize("images", [12, 13])
def test_frames_counted_from_one_with_no_class_are_told_both_remedies(images):
    """With a spare last image, every number exists, and only the boxes show the shift."""
    objects = [OBJECT | {"id": n, "image_id": n, "bbox": [20 * n, 9, 20, 20]} for n in range(12)]
    frames = [{"id": n, "width": 320, "height": 240} for n in range(images)]
    document = truth(*objects, images=frames, categories=[BUS, CAR])
    file = "image,x,y,w,h,score\n" + "".join(f"{n + 1},{20 * n},9,20,20,0.9\n" for n in range(12))
    options = {"truth": document}
    assert "(--class-map '(object)=car')" in refusal(file, **options)
    options["class_map"] = {"(object)": "car"}
    told = refusal(file, **options) if images == 12 else str(evaluate(file, **options).notes)
    assert "(--id-shift -1)" in told
    assert evaluate(file, **options, id_shift=-1).values["AP"] == 1


def test_an_ignored_object_excuses_what_lies_inside_it_only_as_a_crowd():
    document = truth(OBJECT, OBJECT | {"id": 2, "bbox": [100, 0, 200, 200], "ignore": 1})
    results = [FOUND, FOUND | {"bbox": [110, 10, 20, 20], "score": 0.9}]
    usual = evaluate(results, truth=document)
    assert usual.values["AP"] == 0.5 and said(usual, "(--ignore-as-crowd)")
    assert evaluate(results, truth=Upload(source(document), ignore_as_crowd=True)).values["AP"] == 1


def test_a_whole_coco_file_joins_by_file_name_and_class_name():
    results = truth(
        FOUND | {"image_id": 0, "category_id": 2},
        images=[IMAGE | {"id": 0}],
        categories=[{"id": 2, "name": "Car"}],
    )
    assert evaluate(results, truth=truth(OBJECT, categories=[CAR, BUS])).values["AP"] == 1


def test_a_silent_image_found_nothing_unless_it_was_never_run():
    document = truth(OBJECT, OBJECT | {"id": 2, "image_id": 8}, images=[IMAGE, IMAGE | {"id": 8}])
    whole, part = (evaluate([FOUND], truth=document, partial=partial) for partial in (False, True))
    assert (whole.values["recall"], whole.missing) == (0.5, 0) and said(whole, "found nothing")
    assert (part.values["recall"], part.missing) == (1, 1)


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (FOUND | {"bbox": [1, 2, 3]}, "row 2, column 'bbox': cannot use '[1,2,3]'. A box is four"),
        (FOUND | {"bbox": [1, 2, -3, 4]}, "row 2, column 'bbox': cannot use [1.0, 2.0, -3.0, 4.0]"),
        (FOUND | {"bbox": [1, 2, float("nan"), 4]}, "row 2, column 'bbox'"),
        (FOUND | {"score": 7.5}, "row 2, column 'score': cannot use 7.5. Probabilities run"),
        (FOUND | {"score": "high"}, "row 2, column 'score': cannot use 'high'"),
        (without(FOUND, "score"), "row 2, column 'score': It is missing"),
        (None, "row 2: cannot use 'null'"),
    ],
)
def test_a_faulty_result_is_named(record, expected):
    assert f"model, {expected}" in refusal([FOUND, record], truth=truth(OBJECT))


def test_swapped_files_are_refused():
    assert "no ground truth" in refusal(truth(OBJECT), truth=[FOUND])
    assert "looks like ground truth" in refusal(truth(OBJECT), truth=truth(OBJECT))


def test_a_cut_inside_a_string_does_not_mislead_the_fast_reader():
    results = [FOUND | {"note": '},{"' * 40_000}, *[FOUND | {"score": 0.9}] * 3]
    assert (
        evaluate(results, truth=truth(OBJECT), settings=Settings(threshold=0)).values[
            "false_alarms"
        ]
        == 3
    )


def test_confusion_has_a_background_and_tells_a_wrong_class_from_a_miss():
    far, farther = [200, 9, 30, 30], [200, 100, 30, 30]
    document = truth(
        OBJECT, OBJECT | {"bbox": far}, OBJECT | {"bbox": farther}, categories=[CAR, BUS]
    )
    results = [FOUND, FOUND | {"bbox": far, "category_id": 2}, FOUND | {"bbox": [0, 0, 9, 9]}]
    confusion = evaluate(results, truth=document).confusion()
    assert set(confusion.itertuples(index=False, name=None)) == {
        ("car", "car", 1),
        ("car", "bus", 1),
        ("car", "(background)", 1),
        ("(background)", "car", 1),
    }


def test_a_false_alarm_that_moves_a_little_is_not_new():
    old = [FOUND, FOUND | {"bbox": [200, 9, 30, 30]}, FOUND | {"bbox": [0, 0, 9, 9]}]
    new = [FOUND, FOUND | {"bbox": [202, 9, 30, 30]}, FOUND | {"bbox": [100, 100, 9, 9]}]
    comparison = compare(old, new, truth=truth(OBJECT))
    assert comparison.new_false_alarms()["x"].tolist() == [100]
    assert comparison.removed_false_alarms()["x"].tolist() == [0]


def test_an_iou_that_was_not_judged_lists_those_that_were():
    with pytest.raises(SlicewiseError, match=r"IoU 0.52. Choose from: 0.5, 0.55, .*0.95"):
        evaluate([FOUND], truth=truth(OBJECT)).calibration(CalibrationSettings(iou=0.52))
