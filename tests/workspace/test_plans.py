"""The round trip for a model that lives elsewhere."""

import io
import json
import zipfile

import pandas as pd
import pytest
from PIL import Image

import blobs
from making import source
from slicewise import SlicewiseError, Upload
from slicewise import metamorphic as m
from slicewise.core.model.shapes import rle_of


def unzipped(workspace, name):
    return zipfile.ZipFile(io.BytesIO(b"".join(workspace.robustness.zip(name))))


def images_in(archive):
    assert archive.read("manifest.csv").startswith(b'"id",')  # with no byte-order mark
    manifest = pd.read_csv(archive.open("manifest.csv"))
    return {row.id: Image.open(archive.open(row.file)) for row in manifest.itertuples()}


def uploaded(workspace, name, file, model="remote", **confirmed):
    check = workspace.robustness.check(name, {model: file})
    (run,) = workspace.robustness.store(name, check, **confirmed)
    return workspace.evaluate(run).robustness


@pytest.fixture
def photos(tmp_path, workspace):
    blobs.on_disk(folder := tmp_path / "photos", 12)
    workspace.datasets.store(workspace.check(images=folder), "Photos")
    return folder


def as_coco(images, task):
    shape = {
        "detection": lambda each: {},
        "segmentation": lambda each: {"segmentation": rle_of(each["mask"])},
        "keypoints": lambda each: {"keypoints": [n for xy in each["keypoints"] for n in (*xy, 1)]},
    }[task]
    return [
        {"image_id": key, "category_id": blobs.COLOURS[e["label"]], "bbox": e["bbox"], "score": 0.9}
        | shape(e)
        for key, image in images.items()
        for e in blobs.blind_on_the_right(image)
    ]


@pytest.mark.parametrize("task", ["detection", "segmentation", "keypoints"])
def test_uploaded_detections_give_what_the_live_model_gives(workspace, photos, task):
    relations = m.horizontal_flip(swap=[(1, 2)]), m.shift(), m.resize(2), m.noise()
    name = workspace.robustness.prepare("Photos", *relations, task=task).name
    results = as_coco(images_in(unzipped(workspace, name)), task)
    remote = uploaded(workspace, name, source(results, "results.json")).relations
    live = m.test("live", blobs.blind_on_the_right, "Photos", *relations, task=task)
    pd.testing.assert_frame_equal(remote, workspace.evaluate(live).robustness.relations)
    assert remote["violations"].iloc[0] > 0 and live.dataset_version == 1


def test_yolo_files_in_fractions_are_read_at_each_changed_images_size(workspace, photos, tmp_path):
    name = workspace.robustness.prepare("Photos", m.quarter_turn(), m.pad(), task="detection").name
    (folder := tmp_path / "labels").mkdir()
    for key, image in images_in(unzipped(workspace, name)).items():
        ((x, y, width, height),) = (each["bbox"] for each in blobs.detect(image))
        box = (x + width / 2, y + height / 2, width, height)
        fractions = (side / whole for side, whole in zip(box, image.size * 2, strict=True))
        (folder / f"{key}.txt").write_text(f"0 {' '.join(map(str, fractions))} 0.8\n")
    found = uploaded(workspace, name, folder)
    assert found.relations[["samples", "violations"]].to_numpy().tolist() == [[12, 0]] * 2


FORMS = {
    "label": ("classification", lambda up: {"label": up.map({True: "loud", False: "calm"})}),
    "confidence": ("classification", lambda up: {"prediction": up * 7, "confidence": 0.8}),
    "one score": ("classification", lambda up: {"score": up * 0.6 + 0.2}),
    "scores as y_pred": ("classification", lambda up: {"y_pred": up * 0.6 + 0.2}),
    "class columns": ("classification", lambda up: {"prob_a": up * 0.6, "prob_b": 1 - up * 0.6}),
    "number": ("regression", lambda up: {"prediction": up * 2.5}),
    "text": ("text", lambda up: {"output": up.map({True: "a b", False: ""})}),
    "tags": ("multilabel", lambda up: {"tags": up.map({True: "a|b", False: "a"})}),
    "tag columns": ("multilabel", lambda up: {"prob_a": 0.9, "prob_b": up * 0.7}),
}


@pytest.mark.parametrize(("task", "columns"), FORMS.values(), ids=FORMS)
def test_each_form_of_answers_on_texts_with_no_labels(workspace, task, columns):
    texts = pd.DataFrame({"id": list("abcd"), "text": ["=red fox", "a, b\nc", "blue sky", "12"]})
    workspace.datasets.store(workspace.check(metadata=source(texts)), "Texts")
    name = workspace.robustness.prepare("Texts", m.letter_case(), task=task).name
    archive = unzipped(workspace, name)
    inputs = pd.read_csv(archive.open("inputs.csv"))
    assert inputs.equals(pd.read_json(archive.open("inputs.jsonl"), lines=True))
    assert inputs["text"].tolist()[:4] == ["=red fox", "=RED FOX", "a, b\nc", "A, B\nC"]
    answers = inputs[["id"]].assign(**columns(inputs["text"].str.contains("RED")))
    (row,) = uploaded(workspace, name, source(answers)).relations.to_dict("records")
    assert (row["samples"], row["violations"], row["left_out"]) == (3, 1, 1)


def test_rows_go_out_without_their_labels_and_come_back_in_parts(workspace):
    table = pd.DataFrame({"id": range(8), "label": [1, 1, 1, 1, 1, 1, 0, 0], "age": [20, 60] * 4})
    workspace.datasets.store(workspace.check(truth=source(table)), "People")
    name = workspace.robustness.prepare("People", m.irrelevant_column("age")).name
    inputs = pd.read_csv(unzipped(workspace, name).open("inputs.csv"))
    assert list(inputs.columns) == ["id", "age"] and inputs["age"].tolist()[:2] == [20, 60]
    answers = inputs.assign(prediction=1)
    with pytest.raises(SlicewiseError, match="no column of the manifest's ids"):
        uploaded(workspace, name, source(answers.drop(columns="id")))
    first = uploaded(workspace, name, source(answers[:5]))
    assert first.of("age must not matter").samples == 2 and len(first.left_out) == 6
    whole = uploaded(workspace, name, source(answers[5:]), add=True)
    assert whole.of("age must not matter").samples == 8
    assert whole.wrong_both_times == {"age must not matter": 2}


def test_an_unreadable_image_is_in_neither_the_zip_nor_n(workspace, photos):
    (photos / "s004.png").unlink()
    name = workspace.robustness.prepare("Photos", m.blur(), task="detection").name
    archive = unzipped(workspace, name)
    assert pd.read_csv(archive.open("left-out.csv"))["input"].tolist() == ["s004"]
    assert len(json.load(archive.open("images.json"))["images"]) == len(images_in(archive)) == 22
    results = source(as_coco(images_in(archive), "detection"), "results.json")
    assert uploaded(workspace, name, results).of("blur 1 px").samples == 11
    (photos / "s005.png").unlink()
    with pytest.raises(SlicewiseError, match="'s005' cannot be used"):
        workspace.robustness.zip(name)


def test_answers_for_other_inputs_or_for_no_original_are_refused(workspace, photos):
    name = workspace.robustness.prepare("Photos", m.noise(), task="detection").name
    results = as_coco(images_in(unzipped(workspace, name)), "detection")
    changed = [each for each in results if "original" not in each["image_id"]]
    with pytest.raises(SlicewiseError, match="no inference on any of the originals"):
        uploaded(workspace, name, Upload(source(changed, "results.json")))
    workspace.robustness.prepare("Photos", m.noise(seed=1), task="detection", replace=True)
    with pytest.raises(SlicewiseError, match="The manifest has no such image"):
        uploaded(workspace, name, source(results, "results.json"))
    assert workspace.models.all() == workspace.runs.all() == []
