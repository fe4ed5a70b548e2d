"""Box detection, by the COCO protocol."""

import numpy as np

from slicewise.core.errors import InputError
from slicewise.core.readers.boxes import looks_like_boxes, read_boxes
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.source import Source
from slicewise.core.readers.upload import Upload
from slicewise.core.tasks.base import Contents, Task
from slicewise.core.tasks.detection.images import with_images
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
    roles = ("id", "truth", "prediction", "score", "box", "model")
    options = ("box_format", "score_type", "class_map", "class_shift", "skip_unknown", "partial")
    truth_options = ("box_format", "class_map", "count_difficult")
    needs = ("width", "height", "file_name")
    precedence = 1

    def recognise(self, source: Source) -> Contents | None:
        if not looks_like_boxes(source):
            return None
        try:
            boxes = read_boxes(Upload(source), Findings(file=source.name), "prediction")
        except InputError:  # reading it in earnest will say why, and offer corrections
            return Contents(truth=False, inferences=True)
        # Some exports of ground truth give every box a confidence of 1.
        scored = bool((~np.isnan(boxes.score) & (boxes.score != 1)).any()) or not boxes.images
        return Contents(truth=not scored, inferences=scored)

    with_images = staticmethod(with_images)
    read_truth = staticmethod(read_truth)
    read_inferences = staticmethod(read_inferences)
    judge = staticmethod(judge)
    scorecard = staticmethod(DetectionScorecard.at)


TASK = Detection()
