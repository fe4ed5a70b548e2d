"""Boxes are stored in the units that they came in, and meet in pixels where sizes are known."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.data import BOX_COLUMNS, Dataset
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.core.readers.metadata import sizes_in

_NO_SIZES = (
    "The boxes are fractions of images whose sizes are not known, so no object has a size. "
    "Give the images (--images) for AP and AR by size."
)


def lacking_size(dataset: Dataset, samples: Ints) -> str | None:
    """Say which of these samples has no size, if any."""
    lacking = samples[np.isnan(sizes_in(dataset.metadata)[samples, 0])]
    if not len(lacking):
        return None
    return (
        "Boxes in fractions and boxes in pixels can only meet where the image's size is known, "
        f"and that of {quoted(dataset.ids[int(lacking[0])])} is not. Give the images (--images), "
        "or metadata with a width and a height."
    )


def in_common_units(
    dataset: Dataset, rows: pd.DataFrame, *, fractions: bool
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return the ground truth, the detections and any note. IoU is the same in either unit."""
    truth, true_fractions = dataset.truth, dataset.info["fractions"]
    if not fractions and not true_fractions:
        return truth, rows, []
    relative = [each for each, it_is in ((truth, true_fractions), (rows, fractions)) if it_is]
    if refusal := lacking_size(dataset, np.concatenate([each["sample"] for each in relative])):
        if true_fractions and (fractions or rows.empty):
            return truth.assign(area=np.nan), rows, [_NO_SIZES]
        raise SlicewiseError(refusal)
    sizes = sizes_in(dataset.metadata)
    if true_fractions:
        truth = _scaled(truth, sizes)
        truth = truth.assign(area=truth["width"] * truth["height"])
    return truth, _scaled(rows, sizes) if fractions else rows, []


def _scaled(rows: pd.DataFrame, sizes: Floats) -> pd.DataFrame:
    sides = sizes[rows["sample"].to_numpy()]
    return rows.assign(**{c: rows[c] * sides[:, at % 2] for at, c in enumerate(BOX_COLUMNS)})
