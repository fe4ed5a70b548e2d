"""Give each box of make_coco's ground truth a polygon, and each of model_a's a compressed mask.

python benchmarks/add_masks.py FOLDER
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco

_TURN = np.linspace(0, 2 * np.pi, 24, endpoint=False)


def outline(record: dict[str, Any]) -> list[float]:
    """A lobed shape that fills the box. Its class decides the number of lobes."""
    x, y, width, height = record["bbox"]
    reach = 0.43 + 0.07 * np.cos(_TURN * (2 + record["category_id"] % 5))
    across, down = 0.5 + reach * np.cos(_TURN), 0.5 + reach * np.sin(_TURN)
    return list(np.column_stack([x + width * across, y + height * down]).round(2).ravel().tolist())


def add_masks(folder: Path) -> None:
    truth, results = (json.loads((folder / n).read_text()) for n in ("gt.json", "model_a.json"))
    size = truth["images"][0]["height"], truth["images"][0]["width"]
    for each in truth["annotations"]:
        each["segmentation"] = [outline(each)]
    for each in results:
        (rle,) = coco.frPyObjects([outline(each)], *size)
        each["segmentation"] = {"size": size, "counts": rle["counts"].decode()}
    for name, document in (("gt.json", truth), ("model_a.json", results)):
        (folder / name).write_text(json.dumps(document, separators=(",", ":")))


if __name__ == "__main__":
    add_masks(Path(sys.argv[1]))
