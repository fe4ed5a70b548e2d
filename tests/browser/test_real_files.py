"""Label folders, images, corrections and parts, on the Data screen."""

import pytest

from labelled import as_images, as_voc, as_yolo, class_names, on_disk
from making import zipped
from scenes import coco_metrics, plain_scene, pycocotools

TRUTH, RESULTS = plain_scene(images=12)


def shown_ap(app, run="1"):
    app.go("Runs")
    app.tab("Every run")
    best, *_ = app.table("AP", until=lambda rows: rows[0]["Run"] == run)
    return float(best["AP"].rstrip("%")) / 100


def ap_of(truth, results):
    return pytest.approx(coco_metrics(pycocotools(truth, results))["AP"], abs=5e-4)


def test_folders_are_mapped_drawn_stored_in_parts_and_corrected(app, tmp_path):
    first = [result for result in RESULTS if result["image_id"] % 2]
    second = [result for result in RESULTS if result not in first]
    corrected = TRUTH | {"annotations": TRUTH["annotations"][3:]}
    on_disk(tmp_path / "labels", as_voc(TRUTH, TRUTH["annotations"]))
    on_disk(tmp_path / "rest", as_yolo(TRUTH, second, names=None))
    files = {
        "photos.zip": zipped(as_images(TRUTH)),
        "yolo.zip": zipped(as_yolo(TRUTH, first, names=None)),
        "mended.zip": zipped(as_voc(TRUTH, corrected["annotations"])),
        "obj.names": "\n".join(class_names(TRUTH)),
    }
    on_disk(tmp_path, files)

    app.go("Data")
    app.upload_folder("Ground truth", tmp_path / "labels")
    app.upload("Images", tmp_path / "photos.zip")
    app.upload("Inferences", tmp_path / "yolo.zip")
    app.sees("The ground truth has no such class")
    app.upload("File of class names", tmp_path / "obj.names")
    app.sees("A few samples, as read")
    assert app.main.get_by_test_id("stImage").count() == 4
    app.click_text("was never run")
    assert {row["problem"] for row in app.table("id", "problem")} == {"never ran"}
    app.press("Store")
    app.sees("Stored labels, version 1, with the inferences of yolo.")

    app.choose("Add to", "labels")
    app.type("Inferences: path", str(tmp_path / "rest"))
    app.choose("Model of rest", "yolo")
    app.sees("A file like this was read with: classes 0 = class 1")
    app.press("Use that again")
    app.sees("A few samples, as read")
    app.press("Store")
    app.go("Runs")
    app.press("Run")
    assert shown_ap(app) == ap_of(TRUTH, RESULTS)

    app.go("Data")
    app.choose("Add to", "labels")
    app.upload("Corrected ground truth", tmp_path / "mended.zip")
    app.sees("its models are scored again")
    app.press("Store")
    assert shown_ap(app, "2") == ap_of(corrected, RESULTS)


def test_a_corrected_file_replaces_inferences_only_once_confirmed(app, workspace, tmp_path):
    on_disk(tmp_path, {"a/m.csv": "id,label,pred\n1,x,y\n2,y,y\n", "b/m.csv": "id,pred\n1,x\n"})
    workspace.datasets.store(workspace.check(inferences={"m": tmp_path / "a/m.csv"}), "d")
    app.go("Data")
    app.choose("Add to", "d")
    app.type("Inferences: path", str(tmp_path / "a/m.csv"))
    app.sees("These inferences of m are stored already.")
    app.type("Inferences: path", str(tmp_path / "b/m.csv"))
    assert app.main.get_by_role("button", name="Store").is_disabled()
    app.click_text(
        "Replace 1 stored inference of m. It keeps the other 1. "
        "Its earlier runs are kept, and marked."
    )
    app.press("Store")
    app.sees("Stored d")
    assert workspace.runs.run("m", workspace.suites.get("d")).metrics["accuracy"] == 1
