"""Random detection scenes, and pycocotools' answer for them."""

import contextlib
import copy
import io

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

COCO_KEYS = [
    *["AP", "AP50", "AP75", "AP_small", "AP_medium", "AP_large"],
    *["AR1", "AR10", "AR100", "AR_small", "AR_medium", "AR_large"],
]


def random_truth(rng, *, images=8, classes=3, objects=5):
    """Boxes on a coarse grid, so that IoUs tie and land on thresholds, and areas on size limits."""
    ids = rng.permutation(10 * images)[:images].tolist()
    annotations = []
    for image in ids:
        for _ in range(rng.poisson(objects)):
            box = [
                *(8 * rng.integers(0, 8, 2)).tolist(),
                *rng.choice([16, 32, 40, 96, 120], 2).tolist(),
            ]
            for _ in range(1 + (rng.random() < 0.15)):
                annotations.append(
                    {
                        "image_id": image,
                        "category_id": int(rng.integers(1, classes + 1)),
                        "bbox": box,
                        "area": box[2] * box[3] * float(rng.choice([1, 1, 0.6])),
                        "iscrowd": int(rng.random() < 0.12),
                    }
                )
    shuffled = [
        annotations[at] | {"id": n + 1} for n, at in enumerate(rng.permutation(len(annotations)))
    ]
    return {
        "info": {},
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "width": 200, "height": 200, "side": "ab"[n % 2]}
            for n, i in enumerate(ids)
        ],
        "categories": [{"id": c, "name": f"class {c}"} for c in range(1, classes + 2)],
        "annotations": shuffled,
    }


def plain_scene(seed=0, images=30):
    """Ground truth and results that every format can hold exactly."""
    rng = np.random.default_rng(seed)
    truth = random_truth(rng, images=images, objects=2)
    truth["images"] = [image | {"width": 256, "height": 512} for image in truth["images"]]
    for box in truth["annotations"]:
        box |= {"iscrowd": 0, "area": box["bbox"][2] * box["bbox"][3]}
    silent = truth["images"][0]["id"]
    return truth, [r for r in random_results(rng, truth, ties=False) if r["image_id"] != silent]


def random_results(rng, truth, *, ties=True, flood=0):
    """Near hits, duplicates and false alarms; `flood` more of one class in one image."""
    classes = len(truth["categories"])
    sources = [each for each in truth["annotations"] for _ in range(rng.poisson(1.6))]
    results = []
    for each in [*sources, *truth["annotations"][:1] * flood]:
        box = np.array(each["bbox"]) + 4 * rng.choice([-1, 0, 0, 0, 0, 1, 2], 4)
        wrong = len(results) < len(sources) and rng.random() < 0.15
        category = int(rng.integers(1, classes + 1)) if wrong else each["category_id"]
        results.append(
            {"image_id": each["image_id"], "category_id": category, "bbox": box.tolist()}
        )
    for image in truth["images"]:
        box, category = rng.integers(0, 100, 4).tolist(), int(rng.integers(1, classes + 1))
        results.append({"image_id": image["id"], "category_id": category, "bbox": box})
    scores = rng.random(len(results)).round(1 if ties else 12).tolist()
    return [results[at] | {"score": scores[at]} for at in rng.permutation(len(results))]


def pycocotools(truth, results, image_ids=None, kind="bbox", **params):
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = copy.deepcopy(truth)
        coco.createIndex()
        evaluation = COCOeval(coco, coco.loadRes(copy.deepcopy(results)), kind)
        vars(evaluation.params).update(params)
        if image_ids is not None:
            evaluation.params.imgIds = image_ids
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation


def coco_metrics(evaluation):
    stats = zip(COCO_KEYS, evaluation.stats, strict=True)
    return {key: None if value == -1 else value for key, value in stats}


def twelve(metrics):
    return {key: metrics[key] for key in COCO_KEYS}
