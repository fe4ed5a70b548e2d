"""Show why detector-v2 loses near pedestrians at night, by retraining it with changes undone.

    python -m slicewise.sample_data.make_streets.ablation

It needs hotcoco, from the `dev` extra.
"""

import json
from dataclasses import replace

import numpy as np
from hotcoco import COCO, COCOeval

from slicewise.sample_data import STREETS
from slicewise.sample_data.make_streets import detector, models, records
from slicewise.sample_data.make_streets.records import CATEGORY_IDS, Record

UNBRIGHTENED = replace(models.V2, design=replace(models.V2.design, brightens=False))
VARIANTS = {
    "v2 without brightening": UNBRIGHTENED,
    "v2 with the missing scenes": replace(models.V2, meets_near_pedestrians_at_night=True),
    "v2 with both mended": replace(UNBRIGHTENED, meets_near_pedestrians_at_night=True),
}


def average_precision(truth: Record, results: list[Record]) -> float:
    """COCO's AP over the images and categories that `truth` lists."""
    images, categories = ({each["id"] for each in truth[key]} for key in ("images", "categories"))

    def listed(boxes: list[Record]) -> list[Record]:
        return [
            dict(b) for b in boxes if b["image_id"] in images and b["category_id"] in categories
        ]

    coco = COCO({**truth, "annotations": listed(truth["annotations"])})
    evaluation = COCOeval(coco, coco.loadRes(listed(results)), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    assert evaluation.eval is not None
    return float(np.asarray(evaluation.eval["precision"])[..., 0, -1].mean())


def near_pedestrians_at_night(truth: Record) -> Record:
    """Farther pedestrians get an area beyond every size range, which makes COCO ignore them."""
    return {
        "categories": [{"id": CATEGORY_IDS["pedestrian"], "name": "pedestrian"}],
        "images": [image for image in truth["images"] if image["time_of_day"] == "night"],
        "annotations": [
            each if each["distance"] == "near" else {**each, "area": 1e11}
            for each in truth["annotations"]
        ],
    }


def main() -> None:
    truth = json.loads((STREETS / "truth.json").read_bytes())
    jpegs = {i["id"]: (STREETS / "images" / i["file_name"]).read_bytes() for i in truth["images"]}

    def show(name: str, results: list[Record]) -> None:
        overall = average_precision(truth, results)
        near = average_precision(near_pedestrians_at_night(truth), results)
        print(f"{name:28} AP {overall:.3f}, on near pedestrians at night {near:.3f}", flush=True)

    for model in models.MODELS:
        show(model.name, json.loads((STREETS / f"{model.name}.json").read_bytes()))
    for name, model in VARIANTS.items():
        weights = models.train(model)
        found = {n: detector.detect(weights, model.design, jpeg) for n, jpeg in jpegs.items()}
        show(name, records.results(found))


if __name__ == "__main__":
    main()
