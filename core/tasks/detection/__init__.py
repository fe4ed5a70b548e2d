"""Box detection, by the COCO protocol."""

import numpy as np

from slicewise.core.readers.coco import looks_like_coco, read_coco
from slicewise.core.readers.source import Source
from slicewise.core.tasks.base import Contents, Task
from slicewise.core.tasks.detection.inferences import read_inferences
from slicewise.core.tasks.detection.judging import judge
from slicewise.core.tasks.detection.protocol import METRICS
from slicewise.core.tasks.detection.scorecard import DetectionScorecard
from slicewise.core.tasks.detection.truth import read_truth


class Detection(Task):
    name = "detection"
    metrics = METRICS
    unit = "object"
    pass_rule = (
        "An object passes when a detection of its class, at or above the model's threshold, "
        "matches it at an IoU of 0.5."
    )
    pass_rate_label = "Objects found"
    options = ("box_format", "score_type", "class_map", "class_shift", "skip_unknown", "partial")
    precedence = 1

    def recognise(self, source: Source) -> Contents | None:
        if not looks_like_coco(source):
            return None
        coco = read_coco(source)
        scored = not coco.images or bool(len(coco.score) and not np.isnan(coco.score).any())
        return Contents(truth=not scored, inferences=scored)

    read_truth = staticmethod(read_truth)
    read_inferences = staticmethod(read_inferences)
    judge = staticmethod(judge)
    scorecard = staticmethod(DetectionScorecard.at)


TASK = Detection()
