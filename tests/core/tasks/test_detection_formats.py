"""Boxes in every format, in any mix, give what pycocotools gives for the COCO files."""

import pandas as pd
import pytest

from labelled import as_images, as_rows, as_voc, as_yolo, class_names, jpeg, on_disk
from making import check, evaluate, refusal, said, source, zipped
from scenes import coco_metrics, plain_scene, pycocotools, twelve
from slicewise import Upload

TRUTH, RESULTS = plain_scene()
OBJECTS, NAMES = TRUTH["annotations"], class_names(TRUTH)
BY_NUMBER = {str(number): name for number, name in enumerate(NAMES)}
EXPECTED = pytest.approx(coco_metrics(pycocotools(TRUTH, RESULTS)), abs=1e-9)
TRUTHS = {
    "COCO": TRUTH,
    "zipped COCO": zipped({"_annotations.coco.json": source(TRUTH).data, "README.txt": "v 1.0"}),
    "YOLO": zipped(as_yolo(TRUTH, OBJECTS, names="data.yaml") | as_images(TRUTH)),
    "VOC": zipped(as_voc(TRUTH, OBJECTS) | {"ImageSets/Main/val.txt": "1\n2\n"}),
    "rows": as_rows(TRUTH, OBJECTS),
}
INFERENCES = {
    "COCO": TRUTH | {"annotations": RESULTS},
    "YOLO": zipped(as_yolo(TRUTH, RESULTS)),
    "YOLO, score second": zipped(as_yolo(TRUTH, RESULTS, score_second=True)),
    "VOC": zipped(as_voc(TRUTH, RESULTS)),
    "rows": as_rows(TRUTH, RESULTS).to_csv(sep=";", decimal=","),
}


@pytest.mark.parametrize("results", INFERENCES.values(), ids=INFERENCES)
@pytest.mark.parametrize("truth", TRUTHS.values(), ids=TRUTHS)
def test_any_mix_of_formats(truth, results):
    evaluation = evaluate(results, truth=truth)
    assert evaluation.samples == len(TRUTH["images"]) and twelve(evaluation.values) == EXPECTED


def test_a_folder_reads_as_its_zip(tmp_path):
    labels = on_disk(tmp_path / "truth", as_yolo(TRUTH, OBJECTS) | {".DS_Store": b"\0\1"})
    results = on_disk(tmp_path / "results", as_voc(TRUTH, RESULTS))
    images = on_disk(tmp_path / "photos", as_images(TRUTH))
    (images / "loop").symlink_to(images)
    assert twelve(evaluate(results, truth=labels, images=images).values) == EXPECTED


@pytest.mark.parametrize(
    ("columns", "numbers"),
    [
        (["x", "y", "w", "h"], lambda x, y, w, h: [x, y, w, h]),
        (["Left", "Top", "Right", "Bottom"], lambda x, y, w, h: [x, y, x + w, y + h]),
        (
            ["x_center", "y_center", "width", "height"],
            lambda x, y, w, h: [x + w / 2, y + h / 2, w, h],
        ),
        (
            ["x1", "x2", "y1", "y2"],
            lambda x, y, w, h: [x / 256, (x + w) / 256, y / 512, (y + h) / 512],
        ),
        (["width", "bbox_x", "bbox_y", "bbox_width", "bbox_height"], lambda *box: [256, *box]),
        (["bbox"], lambda *box: [list(box)]),
    ],
)
def test_the_names_of_columns_tell_the_box_format(columns, numbers):
    rows = [[r["image_id"], r["category_id"], r["score"], *numbers(*r["bbox"])] for r in RESULTS]
    table = pd.DataFrame(rows, columns=["image_id", "class_id", "score", *columns])
    evaluation = evaluate(table, truth=TRUTH)
    assert twelve(evaluation.values) == EXPECTED and said(evaluation, "read its boxes as")


def test_columns_with_other_names_can_be_chosen():
    table = as_rows(TRUTH, RESULTS).set_axis([*"fWHsk", *"abcd", "v"], axis=1)
    assert "--column box=" in refusal(table, truth=TRUTH)
    columns = {"id": "f", "prediction": "k", "score": "v", "box": "a,b,c,d"}
    assert said(evaluate(table, truth=TRUTH, columns=columns), "(--box-format xyxy)")
    assert (
        twelve(evaluate(table, truth=TRUTH, columns=columns, box_format="xyxy").values) == EXPECTED
    )


def test_columns_that_describe_the_image_become_metadata():
    table = as_rows(TRUTH, OBJECTS)
    evaluation = evaluate(
        INFERENCES["COCO"], truth=table.assign(pose=table.index), slice_by=["side"]
    )
    assert evaluation.slices["samples"].tolist() == [15, 15]
    assert said(evaluation, "took 'pose' to describe objects")


def test_a_classifiers_table_may_have_box_columns():
    table = "file,label,pred,xmin,ymin,xmax,ymax\na.jpg,cat,cat,1,1,5,5\n"
    assert evaluate(table).task == "classification"


def test_fractions_need_no_sizes_until_they_meet_pixels():
    labels = zipped(as_yolo(TRUTH, OBJECTS))
    values = evaluate(INFERENCES["YOLO"], truth=labels).values
    assert (values["AP"], values["AP_small"]) == (pytest.approx(EXPECTED.expected["AP"]), None)
    assert evaluate(INFERENCES["VOC"], truth=labels).values == pytest.approx(values)
    assert "--images" in refusal(RESULTS, truth=labels)
    sizes = pd.DataFrame(TRUTH["images"])
    assert (
        twelve(evaluate(RESULTS, truth=labels, metadata=sizes, class_shift=-1).values) == EXPECTED
    )


def test_an_image_with_no_label_file_has_no_object():
    files = {name: text for name, text in as_yolo(TRUTH, OBJECTS).items() if text}
    assert "an empty label file" in refusal(INFERENCES["YOLO"], truth=zipped(files))
    evaluation = evaluate(INFERENCES["YOLO"], truth=zipped(files), images=zipped(as_images(TRUTH)))
    assert twelve(evaluation.values) == EXPECTED and said(evaluation, "with no labels")


def test_a_photo_has_the_size_that_its_exif_rotation_gives_it():
    labels, images = {"a.txt": "0 0.25 0.5 0.5 0.25"}, {"a.JPG": jpeg((80, 40), orientation=6)}
    found = "image,class,score,x,y,w,h\na.jpg,0,0.9,0,30,20,20\n"
    assert evaluate(found, truth=zipped(labels), images=zipped(images)).values["AP"] == 1


def test_an_image_that_is_damaged_or_too_large_is_named(monkeypatch):
    monkeypatch.setattr("slicewise.core.readers.files.limits.MOST_PIXELS", 100)
    images = {"a.jpg": jpeg((10, 10)), "b.jpg": jpeg((11, 10)), "c.jpg": b"not one"}
    checked = check(
        truth=zipped({f"{n}.txt": "0 .5 .5 .1 .1" for n in "abc"}), images=zipped(images)
    )
    assert "2 images cannot be read, such as 'b.jpg', 'c.jpg'" in checked.files[1].warnings[0]


def test_difficult_objects_are_ignored_unless_they_are_to_count():
    box = {"image_id": TRUTH["images"][0]["id"], "category_id": 1, "bbox": [0, 0, 9, 9]}
    labels = source(zipped(as_voc(TRUTH, [box, box | {"bbox": [50, 0, 9, 9], "difficult": 1}])))
    found = as_rows(TRUTH, [box | {"score": 0.9}])
    evaluation = evaluate(found, truth=labels)
    assert evaluation.values["recall"] == 1 and said(evaluation, "1 object marked 'difficult'")
    assert evaluate(found, truth=Upload(labels, count_difficult=True)).values["recall"] == 0.5


def test_class_numbers_against_names_ask_for_the_names():
    numbers = zipped(as_yolo(TRUTH, RESULTS, names=None))
    assert "--class-map" in refusal(numbers, truth=TRUTHS["VOC"])
    assert twelve(evaluate(numbers, truth=TRUTHS["VOC"], class_map=BY_NUMBER).values) == EXPECTED
    labels = source(zipped(as_yolo(TRUTH, OBJECTS, names=None)))
    assert "--truth-class-map" in refusal(INFERENCES["YOLO"], truth=labels)
    named = evaluate(INFERENCES["YOLO"], truth=Upload(labels, class_map=BY_NUMBER))
    assert named.values["AP"] == pytest.approx(EXPECTED.expected["AP"])


def test_numbers_that_count_other_classes_are_refused_unless_the_user_insists():
    scrambled = [r | {"category_id": [0, 3, 1, 2, 4][r["category_id"]]} for r in RESULTS]
    assert "seem to count other classes" in refusal(scrambled, truth=TRUTH)
    insisted = evaluate(scrambled, truth=TRUTH, class_map={"1": "1"})
    assert insisted.values["AP"] < 0.1 and said(insisted, "seem to count other classes")
    mended = evaluate(scrambled, truth=TRUTH, class_map={"3": "1", "1": "2", "2": "3"})
    assert twelve(mended.values) == EXPECTED


def test_a_shift_that_stays_among_the_true_ids_is_noticed():
    shifted = [r | {"category_id": r["category_id"] + 1} for r in RESULTS if r["category_id"] < 4]
    assert "(--class-shift -1)" in refusal(shifted, truth=TRUTH)


def test_an_empty_file_found_nothing_and_an_absent_one_may_never_have_run():
    labels = zipped({f"{name}.txt": "0 .5 .5 .2 .2" for name in "abc"})
    found = zipped({"a.txt": "0 .5 .5 .2 .2 .9", "b.txt": ""})
    whole, part = (check(found, truth=labels, partial=p).files[1].unmatched for p in (False, True))
    assert dict(whole.to_numpy()) == {"b": "found nothing", "c": "found nothing"}
    assert dict(part.to_numpy()) == {"b": "found nothing", "c": "never ran"}
    assert evaluate(found, truth=labels, partial=True).values["recall"] == 0.5


def test_an_empty_folder_found_nothing_at_all(tmp_path):
    evaluation = evaluate(tmp_path, truth=TRUTH)
    assert evaluation.values["AP"] == 0 and said(evaluation, "Did the run finish?")


def test_images_of_one_name_in_two_folders_stay_two():
    labels = {"day/labels/1.txt": "0 .5 .5 .2 .2", "night/labels/1.txt": "0 .1 .1 .2 .2"}
    found = zipped({"run/night/1.txt": "0 .1 .1 .2 .2 .9"})
    slices = evaluate(found, truth=zipped(labels), slice_by=["folder"]).metrics_by_slice()
    assert slices["recall"].tolist() == [0, 1]
    assert "no such image" in refusal(zipped({"1.txt": "0 .1 .1 .2 .2 .9"}), truth=zipped(labels))


def test_ground_truth_in_another_box_format_is_pointed_out():
    corners = {"images": [{"id": 1, "width": 100, "height": 100}]}
    corners["annotations"] = [{"image_id": 1, "category_id": 1, "bbox": [50, 50, 90, 90]}]
    assert "--truth-box-format xyxy" in check(truth=corners).files[0].warnings[0]
    found = [{"image_id": 1, "category_id": 1, "bbox": [50, 50, 40, 40], "score": 1}]
    assert evaluate(found, truth=Upload(source(corners), box_format="xyxy")).values["AP"] == 1


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.txt": "0 .5 .5 .2 .2\n0 10 10 20 10 20 20"}, "is in fractions of the image"),
        ({"a.txt": "1 .5 .5 .2 .2", "obj.names": "cat"}, "cannot use '1'"),
        ({"a.txt": "0 .5 .5 .2 .2", "a.names": "cat", "classes.txt": "dog"}, "names differ"),
        ({"a.xml": "<annotation><object>"}, "a.xml: This is no valid XML"),
        ({"a.xml": "<annotation><object><name>cat</name></object></annotation>"}, "four numbers"),
        ({"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>'}, "entities"),
        ({"a.jpg": b""}, "--images"),
    ],
)
def test_faulty_labels_are_explained(files, words):
    assert words in str(check(truth=zipped(files)).error)


def test_labels_given_as_inferences_are_refused():
    assert "no scores" in refusal(TRUTHS["YOLO"], truth=TRUTH)
    assert "no ground truth" in refusal(INFERENCES["YOLO"])
