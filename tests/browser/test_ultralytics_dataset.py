"""Dropping an Ultralytics dataset and two predictions.json on Home."""

import json

from labelled import as_predictions_json, as_yolo, class_names, on_disk
from making import zipped
from scenes import coco_metrics, pycocotools


def test_the_validation_ap_needs_no_correction(app, data, tmp_path):
    voc = data / "voc100-formats"
    truth = json.loads((voc / "gts/coco_format_v1/instances_default.json").read_text())
    results = json.loads((voc / "converted/results.json").read_text())
    validation = [image["id"] for image in truth["images"][::4]]
    labels = as_yolo(truth, truth["annotations"], names=None)
    files = {"data.yaml": f"train: images/train\nval: images/val\nnames: {class_names(truth)}\n"}
    for image in truth["images"]:
        split, name = "val" if image["id"] in validation else "train", image["file_name"]
        label = name.replace(".jpg", ".txt")
        files[f"images/{split}/{name}"] = (voc / "images" / name).read_bytes()
        files[f"labels/{split}/{label}"] = labels[f"labels/{label}"]
    found = [result for result in results if result["image_id"] in validation]
    confident = [result for result in found if result["score"] > 0.6]
    dropped = {
        "voc.zip": zipped(files),
        "old/predictions.json": json.dumps(as_predictions_json(truth, confident)),
        "new/predictions.json": json.dumps(
            as_predictions_json(truth, found, first_class=1, file_names=True)
        ),
    }
    on_disk(tmp_path, dropped)

    app.upload("Drop files", *(tmp_path / name for name in dropped))
    app.sees("25 of 25 matched")
    app.press("Compare")
    app.sees("(predictions)")
    shown = app.table("Metric")[0]
    for side, own in (("baseline", confident), ("candidate", found)):
        wanted = coco_metrics(pycocotools(truth, own, validation))["AP"]
        assert shown[f"{side} (predictions)"] == f"{wanted:.1%}"
