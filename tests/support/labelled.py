"""One detection scene, written in each format."""

import io
from collections import defaultdict

import pandas as pd
from PIL import Image


def boxes_by_image(truth, boxes):
    found = defaultdict(list)
    for box in boxes:
        found[box["image_id"]].append(box)
    return [(image, found[image["id"]]) for image in truth["images"]]


def class_names(truth):
    return [category["name"] for category in truth["categories"]]


def stem(image):
    return image["file_name"].removesuffix(".jpg")


def as_yolo(truth, boxes, *, score_second=False, names="classes.txt"):
    """Ultralytics' layout: no file for an image with no detection."""
    files = {}
    for image, own in boxes_by_image(truth, boxes):
        lines = []
        for box in own:
            x, y, w, h = box["bbox"]
            width, height = image["width"], image["height"]
            numbers = [(x + w / 2) / width, (y + h / 2) / height, w / width, h / height]
            score = [box["score"]] if "score" in box else []
            numbers = score + numbers if score_second else numbers + score
            lines.append(" ".join(map(str, [box["category_id"] - 1, *numbers])))
        if lines or "score" not in boxes[0]:
            files[f"labels/{stem(image)}.txt"] = "\n".join(lines)
    listed = class_names(truth)
    texts = {"classes.txt": "\n".join(listed), "data.yaml": f"nc: 4\nnames: {listed}\n"}
    return files | ({names: texts[names]} if names else {})


def as_voc(truth, boxes):
    names, files = class_names(truth), {}
    for image, own in boxes_by_image(truth, boxes):
        objects = "".join(
            f"<object><name>{names[box['category_id'] - 1]}</name>"
            f"<difficult>{box.get('difficult', 0)}</difficult><score>{box.get('score', '')}</score>"
            "<part><name>hand</name><bndbox><xmin>1</xmin></bndbox></part>"
            f"<bndbox><xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax>"
            "</bndbox></object>"
            for box in own
            for x, y, w, h in [box["bbox"]]
        )
        size = f"<size><width>{image['width']}</width><height>{image['height']}</height></size>"
        files[f"{stem(image)}.xml"] = (
            f"<annotation><filename>stale.jpg</filename>{size}{objects}</annotation>"
        )
    return files


def as_rows(truth, boxes):
    """TensorFlow's layout, with a row of no box for an image with none."""
    names, rows = class_names(truth), []
    for image, own in boxes_by_image(truth, boxes):
        facts = {"filename": image["file_name"]} | {
            k: image[k] for k in ("width", "height", "side")
        }
        rows += [
            facts
            | {"class": names[box["category_id"] - 1]}
            | {"xmin": x, "ymin": y, "xmax": x + w, "ymax": y + h}
            | ({"conf": box["score"]} if "score" in box else {})
            for box in own
            for x, y, w, h in [box["bbox"]]
        ] or [facts]
    return pd.DataFrame(rows)


def jpeg(size, *, orientation=None, picture=None):
    exif, buffer = Image.Exif(), io.BytesIO()
    if orientation:
        exif[0x0112] = orientation
    (picture or Image.new("RGB", size, "gray")).save(buffer, "JPEG", exif=exif)
    return buffer.getvalue()


def as_images(truth):
    return {f"images/{i['file_name']}": jpeg((i["width"], i["height"])) for i in truth["images"]}


def as_ultralytics(splits, folder="{kind}/{split}", yaml=None):
    """A dataset's files. `splits` has each split's COCO truth; an empty image has no label file."""
    files = {}
    for split, truth in splits.items():
        labels = as_yolo(truth, truth["annotations"], names=None)
        for path, content in (labels | as_images(truth)).items():
            kind, name = path.split("/")
            if content:
                files[f"{folder.format(kind=kind, split=split)}/{name}"] = content
    listed = "".join(f"{s}: {folder.format(kind='images', split=s)}\n" for s in splits)
    return files | {"data.yaml": f"{listed if yaml is None else yaml}names: {class_names(truth)}\n"}


def as_predictions_json(truth, results, *, first_class=0, file_names=False):
    """As Ultralytics' validator writes it: an image's id is its stem, as a number if it is one."""
    images = {image["id"]: image for image in truth["images"]}
    return [
        result
        | {"image_id": int(stem(image)) if stem(image).isdecimal() else stem(image)}
        | {"category_id": result["category_id"] - 1 + first_class}
        | ({"file_name": image["file_name"]} if file_names else {})
        for result in results
        for image in [images[result["image_id"]]]
    ]


def on_disk(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
