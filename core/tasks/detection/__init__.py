"""The object detection task, judged by the COCO protocol.

Segmentation, boundary and keypoint tasks subclass it, and measure overlap in other ways.
"""

from contextlib import suppress
from typing import Any, ClassVar

import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.errors import InputError, SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.conditions import Condition, OneOf
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import OBJECT, Dataset, Outcomes
from slicewise.core.model.options import Option
from slicewise.core.model.shapes import Shape
from slicewise.core.readers.boxes import is_dataset, likeliest_split, looks_like_boxes, read_boxes
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks.base import FileTask, JudgedTables
from slicewise.core.tasks.detection.answering import Detecting
from slicewise.core.tasks.detection.boxes import Overlaps, boxes_of, overlaps
from slicewise.core.tasks.detection.images import with_images
from slicewise.core.tasks.detection.inferences import read_inferences
from slicewise.core.tasks.detection.info import DetectionOutcomesInfo, DetectorInfo
from slicewise.core.tasks.detection.judging import judge
from slicewise.core.tasks.detection.objects import objects_of
from slicewise.core.tasks.detection.options import CAPS, IOUS, SIZES
from slicewise.core.tasks.detection.protocol import (
    CLASS_AP,
    OBJECTS_FOUND,
    Protocol,
)
from slicewise.core.tasks.detection.scorecard import DetectionScorecard
from slicewise.core.tasks.detection.split_choice import with_its_split
from slicewise.core.tasks.detection.truth import read_truth
from slicewise.core.tasks.metrics import Metric
from slicewise.core.tasks.reading import Contents
from slicewise.core.tasks.safeguards import ClassSafeguard, Safeguard
from slicewise.core.tasks.scorecard import Scorecard


class Detection(FileTask):
    """Object detection: each true object passes if a detection of its class matches it.

    Attributes:
        shape: What is compared instead of boxes, if anything: masks or keypoints.
        measure: The name of the measure of overlap.
        protocol: The IoU thresholds, size ranges and caps that it judges with.
    """

    name = "detection"
    unit = "object"
    pass_rate_label = "Objects found"
    safeguards = (
        ClassSafeguard(CLASS_AP),
        # AP cannot see a class whose scores all slip under the threshold.
        ClassSafeguard(OBJECTS_FOUND, unless_rises="f1", at_given_thresholds=True),
        Safeguard("recall", at_given_thresholds=True),
        Safeguard("precision", at_given_thresholds=True),
        Safeguard("f1"),
    )
    trade_off_metric = "f1"
    roles = ("id", "truth", "prediction", "score", "box", "model", "seed")
    upload_options = (
        "box_format",
        "score_type",
        "class_map",
        "class_shift",
        "id_shift",
        "skip_unknown",
        "partial",
    )
    truth_upload_options = ("box_format", "class_map", "count_difficult", "ignore_as_crowd")
    needs = ("width", "height", "file_name")
    precedence = 5
    answering = Detecting(None)
    options: ClassVar[tuple[Option[Any], ...]] = (IOUS, SIZES, CAPS)

    shape: ClassVar[Shape | None] = None
    measure: ClassVar[str] = "IoU"

    def __init__(self, configuration: Configuration | None = None) -> None:
        super().__init__(configuration)
        chosen = {option.name: self.chosen(option) for option in self.options}
        self.protocol = Protocol(
            measure=self.measure,
            ious=chosen["ious"],
            sizes=chosen["sizes"],
            caps=chosen["caps"],
            is_cap_given=self.configuration.caps is not None,
            recall_by_threshold=self.shape == "keypoints",
        )
        self.metrics, self.primary = self.protocol.metrics, self.protocol.primary
        self.pass_rule = (
            "An object passes when a detection of its class, at or above the model's threshold, "
            f"matches it at {self.measure} {self.protocol.pass_iou:g}."
        )

    def recognise(self, source: Source) -> Contents | None:
        if not looks_like_boxes(source):
            return None
        with suppress(InputError):  # the full read reports the error, with corrections
            upload = Upload(likeliest_split(source))
            boxes = read_boxes(upload, Findings(file=source.name), "prediction")
            if self.shape not in (None, *boxes.shapes) and (len(boxes.score) or boxes.images):
                return None
            scored = boxes.scored or not boxes.images
            return Contents(truth=not scored, inferences=scored)
        return None if self.shape else Contents(truth=False, inferences=True)

    def read_truth(self, upload: Upload, findings: Findings) -> Dataset:
        def boxes_alone(split: Upload) -> Dataset:
            return read_truth(split, Findings(file=findings.file), self.name, None)

        if is_dataset(upload.source) and not findings.truth_from_inferences:
            upload = with_its_split(upload, findings, boxes_alone)
        return read_truth(upload, findings, self.name, self.shape)

    @property
    def pass_rate(self) -> Metric:
        return OBJECTS_FOUND

    def class_condition(self, dataset: Dataset, name: str) -> Condition | None:
        return OneOf(f"{OBJECT}class", [name])

    with_images = staticmethod(with_images)
    read_inferences = staticmethod(read_inferences)
    objects_of = staticmethod(objects_of)

    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: DetectorInfo
    ) -> tuple[JudgedTables, DetectionOutcomesInfo]:
        if self.shape not in (None, info["layout"]["shape"]):
            raise SlicewiseError(
                f"The inferences have no {self.shape}, so they cannot be judged as {self.name}. "
                "Upload some that have, or judge their boxes"
                + option_hint("--task", "detection")
                + "."
            )
        return judge(dataset, rows, info, self.protocol, self.overlaps, self.shape)

    def overlaps(
        self,
        dataset: Dataset,
        detections: pd.DataFrame,
        objects: pd.DataFrame,
        keys: tuple[Ints, Ints],
        least: float,
    ) -> Overlaps:
        """Return the pairs of a detection and a true object that overlap enough.

        A subclass overrides this to compare other shapes than boxes.

        Args:
            dataset: The dataset that the objects belong to.
            detections: A row for each detection, with its box or shape.
            objects: A row for each true object.
            keys: A key for each detection and for each object. Only equal keys are paired.
            least: The least overlap of a pair that is returned.
        """
        crowd = objects["crowd"].to_numpy()
        return overlaps(
            boxes_of(detections), keys[0], boxes_of(objects), keys[1], crowd=crowd, least=least
        )

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        return DetectionScorecard.at(outcomes, self.protocol, samples, threshold)


TASK = Detection()
