"""Detecting how COCO results number the classes of a YOLO dataset.

Ultralytics has counted them from 0, from 1 and as COCO's category ids, depending on its version.
"""

import numpy as np

from slicewise.core.arrays import Ints
from slicewise.core.data import Dataset
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.labels import label_number
from slicewise.core.tasks.detection.info import truth_info

_LEAST_TO_SWITCH = 5  # boxes on an object
_UNUSED_BY_COCO = (0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
_COCO_IDS = np.delete(np.arange(91), _UNUSED_BY_COCO).tolist()


def counted_from_zero(
    boxes: BoxFile, dataset: Dataset, on_objects: tuple[Ints, Ints], findings: Findings
) -> list[str] | None:
    """Return the file's class numbers counted from 0, if they only fit as counted another way.

    Args:
        boxes: The file of detections.
        dataset: The ground truth.
        on_objects: Some detections' places among the class numbers, and the true class under each.
        findings: Receives the note, or a doubt if the numbering is unclear.

    Returns:
        A new number for each of the file's classes, or None to keep them as written.
    """
    known: dict[str, int] = truth_info(dataset)["category_ids"]
    numbers = [label_number(each) or 0 for each in boxes.category.values]
    is_yolo_truth = truth_info(dataset)["ids_name_files"] and "0" in known
    if not is_yolo_truth or not boxes.is_coco_results or min(numbers, default=0) < 1:
        return None
    readings = {"from 0": numbers, "from 1": [number - 1 for number in numbers]}
    if len(known) == len(_COCO_IDS) and set(numbers) <= set(_COCO_IDS):
        readings["as COCO's category ids"] = [_COCO_IDS.index(number) for number in numbers]
    written, under = on_objects
    codes = {how: np.array([known.get(str(n), -1) for n in each]) for how, each in readings.items()}
    hits = {how: int(np.sum(each[written] == under)) for how, each in codes.items()}
    is_possible = {
        how: each.min() >= 0 or not truth_info(dataset)["lists_classes"]
        for how, each in codes.items()
    }
    others = [how for how in list(readings)[1:] if is_possible[how]]
    best = max(others, key=hits.__getitem__, default=None)
    if best is None or hits[best] < hits["from 0"]:
        return None
    is_clear = hits[best] >= _LEAST_TO_SWITCH and hits[best] > 2 * hits["from 0"]
    if is_clear or not is_possible["from 0"]:
        findings.note(f"its class numbers fit only when counted {best}, and were read so.")
        return list(map(str, readings[best]))
    if hits[best]:
        findings.doubt(
            "class-numbers",
            f"Its class numbers were counted from 0, and fit as well or better counted {best}.",
            "If they count from 1, say so (--class-shift -1).",
        )
    return None
