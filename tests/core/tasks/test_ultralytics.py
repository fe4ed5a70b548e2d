"""An Ultralytics dataset as it lies on disk gives pycocotools' numbers for the predicted split."""

import json

import pytest

from labelled import as_predictions_json, as_ultralytics, as_yolo, class_names, on_disk
from making import check, doubts, evaluate, refusal, said, source, zipped
from scenes import coco_metrics, plain_scene, pycocotools, twelve
from slicewise import Source, Workspace
from slicewise.core.intake.file_roles import guess_roles


def scene(seed, name):
    truth, results = plain_scene(seed, images=14)
    images = [each | {"file_name": name.format(at)} for at, each in enumerate(truth["images"])]
    return truth | {"images": images}, results


def expected(truth, results):
    return pytest.approx(coco_metrics(pycocotools(truth, results)), abs=1e-9)


VAL, FOUND = scene(0, "{:06}.jpg")
TRAIN, FOUND_IN_TRAIN = scene(1, "t{}.jpg")
SPLITS, EXPECTED = {"train": TRAIN, "val": VAL}, expected(VAL, FOUND)
FILES, PREDICTIONS = as_ultralytics(SPLITS), as_predictions_json(VAL, FOUND)
LISTED = "".join(f"./images/val/{image['file_name']}\n" for image in VAL["images"])
LAYOUTS = {
    "usual": FILES,
    "Roboflow": as_ultralytics(
        {"train": TRAIN, "valid": VAL},
        "{split}/{kind}",
        "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n",
    ),
    "moved": as_ultralytics(
        SPLITS, yaml="path: C:\\old\ntrain: images\\train\nval: [images\\val]\n"
    ),
    "listed": as_ultralytics(SPLITS, yaml="train: images/train\nval: val.txt\ntest:\n")
    | {"val.txt": LISTED},
    "side by side": as_ultralytics(SPLITS, "{split}"),
    "with its runs": FILES
    | {f"runs/detect/val/{name}": text for name, text in as_yolo(VAL, FOUND, names=None).items()},
}


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_the_yaml_the_root_and_a_zip_give_the_predicted_split(files, tmp_path):
    root = on_disk(tmp_path / "pets", files)
    nested = zipped({f"pets/{name}": content for name, content in files.items()})
    for truth in (root / "data.yaml", root, nested):
        evaluation = evaluate(PREDICTIONS, truth=truth)
        assert twelve(evaluation.values) == EXPECTED and evaluation.samples == 14
        assert set(evaluation.per_class()["class"]) <= set(class_names(VAL))
        assert doubts(check(PREDICTIONS, truth=truth)) == []


@pytest.mark.parametrize(
    "predictions",
    [
        as_predictions_json(VAL, FOUND, first_class=1),
        as_predictions_json(VAL, FOUND, first_class=1, file_names=True),
        zipped(as_yolo(VAL, FOUND, names=None)),
    ],
    ids=["from 1", "with file names", "labels"],
)
def test_every_form_of_predictions_needs_no_option(predictions):
    assert twelve(evaluate(predictions, truth=zipped(FILES)).values) == EXPECTED


def test_folders_name_the_splits_where_there_is_no_yaml():
    files = {name: content for name, content in FILES.items() if name != "data.yaml"}
    found = as_predictions_json(VAL, FOUND, first_class=1)
    assert evaluate(found, truth=zipped(files)).values["AP"] == pytest.approx(
        EXPECTED.expected["AP"]
    )


def test_a_yaml_may_lie_apart_from_its_dataset(tmp_path):
    root = on_disk(tmp_path / "datasets/pets", FILES)
    for base in (root, "../datasets/pets", "pets"):
        on_disk(tmp_path, {"project/pets.yaml": f"path: {base}\n{FILES['data.yaml']}"})
        assert (
            twelve(evaluate(PREDICTIONS, truth=tmp_path / "project/pets.yaml").values) == EXPECTED
        )


def test_predictions_of_the_training_images_get_that_split():
    evaluation = evaluate(as_predictions_json(TRAIN, FOUND_IN_TRAIN), truth=zipped(FILES))
    assert twelve(evaluation.values) == expected(TRAIN, FOUND_IN_TRAIN)
    assert said(evaluation, "split 'train'")


def test_models_of_different_splits_are_refused():
    other = as_predictions_json(TRAIN, FOUND_IN_TRAIN)
    error = str(check(PREDICTIONS, other, truth=zipped(FILES)).error)
    assert "baseline to val; candidate to train" in error


def test_predictions_of_two_splits_get_both_and_a_stray_image_is_a_doubt():
    other = as_predictions_json(TRAIN, FOUND_IN_TRAIN)
    both = check(PREDICTIONS + other, truth=zipped(FILES))
    assert len(both.accepted().dataset) == 28 and doubts(both) == []
    assert doubts(check(PREDICTIONS + other[:1], truth=zipped(FILES))) == ["split"]


def test_the_boxes_tell_apart_splits_whose_images_have_the_same_names():
    test, found = scene(1, "{:06}.jpg")
    truth = zipped(as_ultralytics({"val": VAL, "test": test}))
    on_test = as_predictions_json(test, found)
    assert twelve(evaluate(on_test, truth=truth).values) == expected(test, found)
    assert twelve(evaluate(PREDICTIONS, truth=truth).values) == EXPECTED
    assert "different splits" in str(check(PREDICTIONS, on_test, truth=truth).error)
    astray = [each | {"bbox": [250, 500, 1, 1]} for each in PREDICTIONS]
    assert "split" in doubts(check(astray, truth=truth))


def test_class_numbers_that_fit_from_0_and_from_1_are_a_doubt():
    files = FILES | {"labels/val/000000.txt": "0 .25 .25 .5 .5\n1 .75 .75 .5 .5"}
    found = [{"image_id": 0, "category_id": 1, "bbox": [0, 0, 128, 256], "score": 0.9}]
    assert doubts(check(found, truth=zipped(files))) == ["class-numbers"]
    assert doubts(check(found, truth=zipped(files), class_shift=-1)) == []
    honest = [found[0] | {"bbox": [128, 256, 128, 256]}]
    assert doubts(check(honest, truth=zipped(files))) == []


def test_cocos_own_category_ids_meet_its_80_classes():
    files = FILES | {"data.yaml": "val: images/val\nnc: 80\n"}
    files["labels/val/000000.txt"] = "79 .25 .25 .5 .5"
    found = [{"image_id": 0, "category_id": 90, "bbox": [0, 0, 128, 256], "score": 0.9}]
    assert evaluate(found, truth=zipped(files)).values["precision"] == 1


def test_an_uploaded_yaml_leads_to_nothing_on_disk(tmp_path):
    root = on_disk(tmp_path / "private", FILES)
    text = f"path: {root}\n{FILES['data.yaml']}"
    uploaded = Source(str(root / "data.yaml"), text.encode())
    assert "did not come with it" in refusal(PREDICTIONS, truth=uploaded)
    assert check(PREDICTIONS, truth=zipped({"data.yaml": text})).error is not None


def test_a_yaml_on_a_server_leads_nowhere_outside_the_allowed_folders(tmp_path, monkeypatch):
    root = on_disk(tmp_path / "private", FILES)
    shared = on_disk(tmp_path / "shared", {"data.yaml": f"path: {root}\n{FILES['data.yaml']}"})
    assert check(PREDICTIONS, truth=shared / "data.yaml").error is None
    monkeypatch.setenv("SLICEWISE_CONFINED_TO", json.dumps([str(shared)]))
    assert "No labels were found" in refusal(PREDICTIONS, truth=shared / "data.yaml")


@pytest.mark.parametrize("given", ["data.yaml", "", "zip"])
def test_a_stored_dataset_keeps_its_split_and_its_images(given, tmp_path):
    root = on_disk(tmp_path / "pets", FILES)
    truth = source(zipped(FILES), "pets.zip") if given == "zip" else root / given
    first = Workspace(tmp_path / "store")
    first.datasets.store(first.check(truth=truth, inferences={"a": source(PREDICTIONS)}))
    later = Workspace(tmp_path / "store")
    checked = later.check(dataset="pets", inferences={"b": source(PREDICTIONS)})
    assert twelve(later.evaluate_files(checked).values) == EXPECTED
    imported = checked.accepted()
    shown = [imported.images.names[at] for at in imported.images.places_of(imported.dataset)]
    assert shown == [f"images/val/{image['file_name']}" for image in VAL["images"]]


def test_a_dataset_among_dropped_files_is_the_ground_truth(tmp_path):
    root, models = on_disk(tmp_path, FILES), [source(PREDICTIONS, name) for name in ("old", "new")]
    for dataset in (Source.open(root / "data.yaml"), Source.open(root), source(zipped(FILES))):
        assert guess_roles([*models, dataset]) == ["baseline", "candidate", "truth"]


def test_a_data_yaml_that_is_dropped_alone_is_taken_for_the_truth_and_asks_for_its_folders():
    alone, model = source(FILES["data.yaml"], "data.yaml"), source(PREDICTIONS, "predictions.json")
    assert guess_roles([alone, model]) == ["truth", "baseline"]
    assert "folders, which did not come with it" in refusal(model, truth=alone)
    assert guess_roles([alone, model, source(VAL, "val.json")]) == ["unused", "baseline", "truth"]
