"""Noticing boxes that were written in another format than the one they were read in."""

from typing import get_args

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.data import Dataset
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.source import BoxFormat
from slicewise.core.tasks.detection.boxes import boxes_of, overlaps, to_xywh
from slicewise.core.tasks.detection.protocol import PASS_IOU

_DETECTIONS_PROBED = 500
_FAR_BETTER = 2


def image_sizes(dataset: Dataset) -> Floats | None:
    """Return each image's width and height, if all are known."""
    sides = dataset.metadata.reindex(columns=["width", "height"])
    sizes = sides.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    return sizes if (sizes > 0).all() else None


def warn_of_better_format(
    written: Floats,
    sample: Ints,
    score: Floats,
    dataset: Dataset,
    chosen: BoxFormat,
    findings: Findings,
) -> None:
    """Try the most confident boxes in every format. The format is never switched unasked."""
    probed = np.arange(len(score))
    if len(score) > _DETECTIONS_PROBED:
        probed = np.argpartition(-score, _DETECTIONS_PROBED)[:_DETECTIONS_PROBED]
    probed = probed[sample[probed] >= 0]
    sizes = image_sizes(dataset)
    truth = dataset.truth[dataset.truth["sample"].isin(sample[probed]) & ~dataset.truth["crowd"]]

    def on_objects(box_format: BoxFormat) -> int:
        if sizes is None and box_format.endswith("-fraction"):
            return 0
        pairs = overlaps(
            to_xywh(written[probed], box_format, None if sizes is None else sizes[sample[probed]]),
            sample[probed],
            boxes_of(truth),
            truth["sample"].to_numpy(),
            crowd=truth["crowd"].to_numpy(),
            least=PASS_IOU,
        )
        return len(np.unique(pairs.detection))

    as_read = on_objects(chosen)
    if as_read * _FAR_BETTER >= len(probed):
        return
    fits = {box_format: on_objects(box_format) for box_format in get_args(BoxFormat)}
    best = max(fits, key=fits.__getitem__)
    if fits[best] > max(_FAR_BETTER * as_read, len(probed) / 20):
        findings.warn(
            f"its boxes fit far better as {best}: {fits[best]} of the {len(probed)} most confident "
            f"then lie on an object, against {as_read} as {chosen}. If that is how they were "
            f"written, say so (--box-format {best})."
        )
    elif len(probed) and not as_read and np.abs(written[probed]).max() <= 1:
        findings.warn(
            "no box is larger than a pixel, so they look like fractions. Give the ground truth's "
            "images a width and height, and choose the format (--box-format xywh-fraction)."
        )
