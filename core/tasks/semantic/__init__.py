"""The task of semantic segmentation, in which a model gives each pixel a class."""

import re

from slicewise.core.arrays import Ints
from slicewise.core.model.conditions import Condition, OneOf
from slicewise.core.model.data import OBJECT, Dataset, Outcomes
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.masks.mask_files import holds_masks, mask_files
from slicewise.core.tasks.base import FileTask
from slicewise.core.tasks.reading import Contents
from slicewise.core.tasks.safeguards import ClassSafeguard, Safeguard
from slicewise.core.tasks.scorecard import Scorecard
from slicewise.core.tasks.semantic.inferences import read_inferences
from slicewise.core.tasks.semantic.judging import judge
from slicewise.core.tasks.semantic.metrics import METRICS, PASS_IOU, iou, miou, regions_found
from slicewise.core.tasks.semantic.regions import objects_of
from slicewise.core.tasks.semantic.scorecard import SemanticScorecard
from slicewise.core.tasks.semantic.truth import read_truth

# The masks of a model look like those of the ground truth, so only a folder's name can tell.
_TRUTH_NAME = re.compile(
    r"truth|annot|gold|gt(fine|coarse)|segmentationclass|(^|[\W_])(gt|true|labels?)([\W_]|$)|"
    r"^((val|test|train)[\W_]?)?masks?$",
    re.I,
)
_PNG_OPENING = b"\x89PNG\r\n"


class Semantic(FileTask):
    """Semantic segmentation: each class in each image passes if the model's pixels overlap it."""

    name = "semantic"
    metrics, primary = METRICS, miou
    unit = "region"
    pass_rule = (
        "A region is all the pixels of one class in one image. It passes when the model's pixels "
        f"of that class overlap it at an IoU of {PASS_IOU:g} or more."
    )
    pass_rate_label = "Regions found"
    safeguards = (
        ClassSafeguard(iou),
        # A class's IoU is decided by its large regions, and cannot see the small ones vanish.
        ClassSafeguard(regions_found),
        Safeguard("pixel_accuracy"),
    )
    upload_options = ("class_map", "class_shift")
    truth_upload_options = ("class_map", "void")
    truth_may_hold_photos = False
    precedence = 8

    def recognise(self, source: Source) -> Contents | None:
        if source.folder is None and source.opening.startswith(_PNG_OPENING):
            return Contents(truth=False, inferences=True)  # reading it will ask for a folder
        if not holds_masks(source):
            return None
        is_truth = bool(_TRUTH_NAME.search(source.stem)) and "pred" not in source.stem.lower()
        return Contents(truth=is_truth, inferences=not is_truth)

    def ids_in(self, source: Source) -> list[str]:
        return source.parsed(mask_files).names

    def read_truth(self, upload: Upload, findings: Findings) -> Dataset:
        return read_truth(upload, findings, self.name)

    def class_condition(self, dataset: Dataset, name: str) -> Condition:
        return OneOf(f"{OBJECT}class", [name])

    read_inferences = staticmethod(read_inferences)
    objects_of = staticmethod(objects_of)
    judge = staticmethod(judge)

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        return SemanticScorecard(outcomes)


TASK = Semantic()
