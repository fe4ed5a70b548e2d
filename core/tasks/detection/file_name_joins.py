"""Joining COCO results to the ground truth's images by file name, where ids do not serve."""

from dataclasses import replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.model.data import Dataset
from slicewise.core.phrases import quoted
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.columns.metadata import sizes_in
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import BoxFormat
from slicewise.core.tasks.detection.box_format_checks import Probe
from slicewise.core.tasks.detection.info import truth_info

_LEAST_TO_SWITCH = 5  # boxes that then lie on an object
_NUMBERED_FILE = r"^(?:.*[/\\])?0*(\d+)(?:\.[A-Za-z]\w*)?$"


def by_row_names(boxes: BoxFile, dataset: Dataset, findings: Findings) -> BoxFile:
    """Return the file with each row's `file_name` as its image, if both files have names.

    Raises:
        InputError: If only some rows have a file name.
    """
    names = boxes.row_names
    if names is None or not (
        truth_info(dataset)["ids_name_files"] or "file_name" in dataset.metadata
    ):
        return boxes
    columns = {**boxes.columns, "id": "file_name"}
    named = replace(boxes, image=names, by_file_name=True, columns=columns)
    if "" in names.values:
        remedy = "Other rows name their image's file. Name it on every row, or on none."
        named.flag(findings, names.codes == names.values.index(""), "id", names.at, remedy)
        findings.stop_if_flagged()
    return named


def note_text_ids(boxes: BoxFile, dataset: Dataset, findings: Findings) -> None:
    """Note when text ids were joined to numeric ones ("1" to 1), which pycocotools does not do."""
    info = truth_info(dataset)
    is_coco_truth = not info["ids_name_files"] and not info["omits_empty_images"]
    if not is_coco_truth or boxes.by_file_name or boxes.omits_empty_images:
        return
    number = next(filter(str.isdecimal, boxes.image.values), None)
    if number and boxes.has_quoted_ids != info.get("has_quoted_ids", False):
        ours, theirs = ("text", "numbers") if boxes.has_quoted_ids else ("numbers", "text")
        findings.note(
            f"its image ids, such as {number}, are {ours}, and were joined to the ground truth's, "
            f"which are {theirs}."
        )


class StemReading:
    """Tests whether image ids are the numbers in file names, as Ultralytics writes 7 for 007.jpg.

    Args:
        ids: The file's image ids, those of its boxes first.
        by_id: The sample that has each id, or -1.
        boxes: The file.
        dataset: The ground truth.
    """

    def __init__(self, ids: list[str], by_id: Ints, boxes: BoxFile, dataset: Dataset) -> None:
        self._ids, self._by_id, self._dataset = ids, by_id, dataset
        self._by_stem = by_id
        if "file_name" in dataset.metadata and not boxes.by_file_name and not boxes.images:
            self._by_stem = _samples_by_stem(ids, dataset)
        self._differs = (self._by_stem != by_id) & (self._by_stem >= 0)

    def chosen(self, boxes: BoxFile, box_format: BoxFormat, findings: Findings) -> Ints:
        """Return each id's sample: by file name if only that fits the boxes, or else by id."""
        if not self._differs.any():
            return self._by_id
        by_id, by_stem = self._probes(boxes)
        id_fit, stem_fit = by_id.fit(box_format), by_stem.fit(box_format)
        if self._by_stem.min() >= 0 > self._by_id.min():
            is_better = not by_id.fits_far_better(id_fit, stem_fit)
        else:
            is_better = stem_fit >= _LEAST_TO_SWITCH and by_stem.fits_far_better(stem_fit, id_fit)
        if not is_better:
            return self._by_id
        findings.note(
            "its image ids fit only as the numbers in the images' file names, and were joined "
            f"so: {self._example()}."
        )
        self._differs = np.zeros_like(self._differs)
        return self._by_stem

    def doubt_if_closer(self, boxes: BoxFile, box_format: BoxFormat, findings: Findings) -> None:
        """Doubt a join by id if file names fit better, though not by enough to be chosen."""
        if not self._differs.any():
            return
        by_id, by_stem = self._probes(boxes)
        if by_stem.closeness(box_format) > by_id.closeness(box_format):
            findings.doubt(
                "image-numbers",
                "Its images were joined by id, but its boxes fit better if each id is the number "
                f"in a file's name: {self._example()}.",
                "If that is what the ids mean, give each row its image's 'file_name'.",
            )

    def _probes(self, boxes: BoxFile) -> list[Probe]:
        sizes = sizes_in(self._dataset.metadata)
        readings = (self._by_id, self._by_stem)
        return [Probe(boxes, each[boxes.image.codes], self._dataset, sizes) for each in readings]

    def _example(self) -> str:
        at = int(np.argmax(self._differs))
        name = self._dataset.metadata["file_name"].iloc[int(self._by_stem[at])]
        return f"{self._ids[at]} is {quoted(name)}"


def _samples_by_stem(ids: list[str], dataset: Dataset) -> Ints:
    """Return the one sample whose file is named with each id's number, or -1."""
    names = dataset.metadata["file_name"].astype("str").reset_index(drop=True)
    names = names[names.str.match(_NUMBERED_FILE, na=False)]
    stems = names.str.replace(_NUMBERED_FILE, r"\1", regex=True).drop_duplicates(keep=False)
    return np.append(stems.index, -1)[pd.Index(stems).get_indexer(pd.Index(ids, dtype="str"))]
