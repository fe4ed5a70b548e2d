"""Masks and keypoints for the boxes of a random scene."""

import numpy as np
from pycocotools import mask as coco

SIDE = 200
_SKELETON = {"keypoints": [f"point {n}" for n in range(17)], "skeleton": [[1, 2], [2, 3]]}


def outline(box, corners=12):
    x, y, width, height = box
    turn = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    across, down = x + width * (1 + np.cos(turn)) / 2, y + height * (1 + np.sin(turn)) / 2
    return np.column_stack([across, down]).round(2).ravel().tolist()


def compressed(polygons):
    rle = coco.merge(coco.frPyObjects(polygons, SIDE, SIDE))
    return rle | {"counts": rle["counts"].decode()}


def plain_runs(polygons):
    pixels = np.concatenate([[0], coco.decode(compressed(polygons)).ravel(order="F"), [2]])
    changes = np.flatnonzero(np.diff(pixels))
    return {"size": [SIDE, SIDE], "counts": np.diff(changes, prepend=0).tolist()}


def with_masks(rng, truth, *models):
    """Objects get polygons, some in two parts, and crowds plain runs. Results lose their boxes."""

    def masked(each):
        parts = [outline(each["bbox"]), outline([*each["bbox"][:2], 9, 9])][: rng.integers(1, 3)]
        return each | {"segmentation": plain_runs(parts) if each["iscrowd"] else parts}

    def found(each):
        rest = {key: value for key, value in each.items() if key != "bbox"}
        return rest | {"segmentation": compressed([outline(each["bbox"])])}

    annotations = [masked(each) for each in truth["annotations"]]
    return truth | {"annotations": annotations}, *([found(r) for r in model] for model in models)


def with_keypoints(rng, truth, *models, count=17):
    """Points lie at the same places in every box, and some objects have none labelled."""
    places = rng.random((count, 2))

    def points(box, third):
        at = np.array(box[:2]) + places * box[2:] + rng.normal(size=(count, 2))
        return np.column_stack([at * (third > 0)[:, None], third]).round(3).ravel().tolist()

    def labelled(each):
        seen = rng.integers(3, size=count) * (not each["iscrowd"] and rng.random() > 0.1)
        facts = {"keypoints": points(each["bbox"], seen), "num_keypoints": int((seen > 0).sum())}
        return each | facts

    def found(each):
        rest = {key: value for key, value in each.items() if key != "bbox"}
        return rest | {"keypoints": points(each["bbox"], 0.1 + rng.random(count))}

    skeleton = _SKELETON | {"keypoints": _SKELETON["keypoints"][:count]}
    truth = truth | {
        "annotations": [labelled(each) for each in truth["annotations"]],
        "categories": [each | skeleton for each in truth["categories"]],
    }
    return truth, *([found(each) for each in model] for model in models)
