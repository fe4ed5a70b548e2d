"""Reading the files uploaded with a ground truth, for hints on its format and image sizes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats
from slicewise.core.errors import InputError
from slicewise.core.model.data import Dataset
from slicewise.core.readers.boxes import read_boxes
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.boxes.coco import id_text
from slicewise.core.readers.columns.metadata import metadata_frame, sizes_in
from slicewise.core.readers.columns.samples import read_samples
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.images.image_files import Images
from slicewise.core.tasks.detection.box_format_checks import Probe
from slicewise.core.tasks.detection.images import samples_of
from slicewise.core.tasks.detection.info import TruthInfo


@dataclass(frozen=True, slots=True)
class ModelBoxes:
    """One model's upload and the boxes in it, read before the ground truth is ready."""

    upload: Upload
    boxes: BoxFile

    @property
    def image_names(self) -> list[str]:
        """Each image that has a detection, by the best name that the file has for it."""
        boxes = self.boxes
        stated = {id_text(image["id"]): id_text(image.get("file_name")) for image in boxes.images}
        return [boxes.paths.get(each) or stated.get(each) or each for each in boxes.image.values]

    def fit(self, dataset: Dataset, sizes: Floats) -> tuple[int, float]:
        """Return how many confident boxes lie on an object, and the sum of their IoUs."""
        boxes, discarded_findings = self.boxes, Findings(file="")
        sample = samples_of(boxes.image.values, boxes, dataset, discarded_findings)[
            boxes.image.codes
        ]
        probe = Probe(boxes, sample, dataset, sizes)
        box_format = self.upload.box_format or boxes.box_format
        return probe.fit(box_format), probe.closeness(box_format)


def models_beside(findings: Findings) -> list[ModelBoxes]:
    """Return the boxes of each model uploaded with the ground truth, if it has any."""
    models = []
    for upload in findings.companions.models:
        with suppress(InputError):  # the full read reports the error
            boxes = read_boxes(upload, Findings(file=upload.source.name), "prediction")
            if boxes.row_names is not None:
                boxes = replace(boxes, image=boxes.row_names, by_file_name=True)
            if len(boxes.score):
                models.append(ModelBoxes(upload, boxes))
    return models


def images_alone(ids: pd.Index, metadata: pd.DataFrame, boxes: BoxFile) -> Dataset:
    """Return a dataset with no objects yet, which other files can be joined to."""
    info = TruthInfo(id_column="image_id", ids_name_files=boxes.by_file_name, fractions=False)
    return Dataset(task="", ids=ids, metadata=metadata, truth=pd.DataFrame(), info=dict(info))


def sizes_beside(dataset: Dataset, truth: Upload, findings: Findings) -> Floats:
    """Return each image's width and height from whichever file has them, or else NaN.

    It tries the metadata file, the ground truth, the image files and the stored dataset, in turn.

    Args:
        dataset: The images.
        truth: The ground truth's upload, whose folder may hold the image files.
        findings: Gives the other files that were uploaded.
    """
    sizes = np.full((len(dataset), 2), np.nan)
    for found in _sizes_by_source(dataset, truth, findings):
        sizes = np.where(np.isnan(sizes), found, sizes)
        if not np.isnan(sizes).any():
            break
    return sizes


def _sizes_by_source(dataset: Dataset, truth: Upload, findings: Findings) -> Iterator[Floats]:
    others = findings.companions
    if others.metadata is not None:
        with suppress(InputError):
            read = Findings(file="")
            table, _ = read_samples(others.metadata, read, dataset)
            sides = [name for name in ("width", "height") if name in table.columns]
            assert read.places is not None
            yield sizes_in(metadata_frame(table, sides, read.places, len(dataset)))
    yield sizes_in(dataset.metadata)
    if (folder := (others.images or truth).source.folder) is not None:
        images, sizes = Images(folder), np.full((len(dataset), 2), np.nan)
        for sample, place in enumerate(images.places_of(dataset) if images.names else ()):
            with suppress(InputError):
                sizes[sample] = images.size(images.names[place]) if place >= 0 else np.nan
        yield sizes
    if others.stored is not None:
        yield sizes_in(others.stored.metadata.set_axis(others.stored.ids).reindex(dataset.ids))
