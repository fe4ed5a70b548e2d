"""The COCO protocol's constants and metrics."""

import numpy as np

from slicewise.core.tasks.base import Metric

# Built exactly as pycocotools builds them: an IoU of 0.9 passes 0.8999999999999999.
IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALL_POINTS = np.linspace(0, 1, 101)
SIZES = {"all": (0, 1e10), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}
MOST_DETECTIONS = 100  # for each image and class
PASS_IOU = 0.5
CALIBRATION_FLOOR = 0.05

_NO_OBJECTS = "there is no true object"
_SIZE_WORDS = {
    "small": "under 32 x 32 pixels",
    "medium": "32 x 32 to 96 x 96 pixels",
    "large": "over 96 x 96 pixels",
}


def _by_size(key: str) -> list[Metric]:
    return [
        Metric(
            f"{key}_{size}",
            f"{key}, {size} objects",
            f"{key} for objects {words}",
            undefined_when=f"{_NO_OBJECTS} of this size",
        )
        for size, words in _SIZE_WORDS.items()
    ]


METRICS = (
    Metric("AP", "AP", "Average precision over IoU 0.5 to 0.95", undefined_when=_NO_OBJECTS),
    Metric("AP50", "AP at IoU 0.5", "AP with loose boxes accepted", undefined_when=_NO_OBJECTS),
    Metric("AP75", "AP at IoU 0.75", "AP with tight boxes required", undefined_when=_NO_OBJECTS),
    *_by_size("AP"),
    *(
        Metric(
            f"AR{most}",
            f"AR, top {most}",
            f"Average recall with {most} per image and class",
            undefined_when=_NO_OBJECTS,
        )
        for most in (1, 10, MOST_DETECTIONS)
    ),
    *_by_size("AR"),
    Metric(
        "precision",
        "Precision",
        "Detections at the threshold that match an object",
        undefined_when="no detection reaches the threshold",
    ),
    Metric("recall", "Recall", "Objects found at the threshold", undefined_when=_NO_OBJECTS),
    Metric(
        "false_alarms",
        "False alarms",
        "Detections at the threshold that match nothing",
        higher_is_better=False,
        kind="count",
    ),
)
