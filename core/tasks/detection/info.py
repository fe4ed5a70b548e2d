"""The keys that detection, segmentation and keypoints keep in the `info` of their data."""

from typing import TypedDict, cast

from slicewise.core.model.data import Dataset, DatasetInfo, Inferences, JudgedInfo, Outcomes
from slicewise.core.model.shapes import Shape
from slicewise.core.readers.files.upload import ScoreType


class TruthInfo(DatasetInfo, total=False):
    """Detection's keys of `Dataset.info`. The last two are present only when they are true."""

    omits_empty_images: bool  # whether the format leaves out the images that have no object
    fractions: bool  # whether the boxes are in fractions of the image, not in pixels
    category_ids: dict[str, int]  # the class code of each category id in the file
    lists_classes: bool  # whether the classes were listed, by the file or by a class map
    shape: Shape | None  # what the objects have besides a box
    has_quoted_ids: bool  # whether the file gave its images' ids as text
    has_corner_lines: bool  # whether it was text files with boxes as two corners, in pixels


class Layout(TypedDict):
    """How the rows of a detector's inferences are read."""

    score_type: ScoreType
    fractions: bool  # whether the boxes are in fractions of the image, not in pixels
    shape: Shape | None  # what the detections have besides a box


class DetectorInfo(TypedDict):
    """Detection's keys of `Inferences.info`."""

    layout: Layout


class DetectionOutcomesInfo(JudgedInfo):
    """Detection's keys of `Outcomes.info`."""

    classes: list[str]  # the true classes, then those that only the model gives
    score_type: ScoreType
    fractions: bool  # whether the boxes are in fractions, with no object's area known
    cap: int  # how many detections of a class in an image count toward AP


def truth_info(dataset: Dataset) -> TruthInfo:
    """Return the `info` of a dataset of objects, with its types."""
    return cast(TruthInfo, dataset.info)


def inferences_info(inferences: Inferences) -> DetectorInfo:
    """Return the `info` of a detector's inferences, with its types."""
    return cast(DetectorInfo, inferences.info)


def outcomes_info(outcomes: Outcomes) -> DetectionOutcomesInfo:
    """Return the `info` of a detector's outcomes, with its types."""
    return cast(DetectionOutcomesInfo, outcomes.info)
