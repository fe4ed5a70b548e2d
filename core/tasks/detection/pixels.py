"""Bringing boxes in fractions and boxes in pixels to the same units.

Boxes are stored in the units that they came in, and converted to pixels where sizes are known.
"""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.data import BOX_COLUMNS, Dataset
from slicewise.core.phrases import quoted
from slicewise.core.readers.columns.metadata import sizes_in
from slicewise.core.tasks.detection.info import truth_info

_NO_SIZES = (
    "The boxes are fractions of images whose sizes are not known, so no object has a size. Give "
    "the images" + option_hint("--images") + " for AP and AR by size."
)


def lacking_size(dataset: Dataset, samples: Ints) -> str | None:
    """Return an error message if one of these samples has no known size, or else None."""
    lacking = samples[np.isnan(sizes_in(dataset.metadata)[samples, 0])]
    if not len(lacking):
        return None
    return (
        "Boxes in fractions and boxes in pixels can only meet where the image's size is known, and "
        f"that of {quoted(dataset.ids[int(lacking[0])])} is not. Give the images"
        + option_hint("--images")
        + ", or metadata with a width and a height."
    )


def in_common_units(
    dataset: Dataset, rows: pd.DataFrame, *, fractions: bool
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Convert the true boxes and the detections to pixels, where their images' sizes are known.

    If both are fractions and a size is unknown, they stay fractions: IoU is the same in either
    unit.

    Args:
        dataset: The ground truth.
        rows: The detections.
        fractions: Whether the detections are in fractions.

    Returns:
        The true objects, the detections, and any notes.

    Raises:
        SlicewiseError: If only one of the two is in fractions, and a size is unknown.
    """
    truth, true_fractions = dataset.truth, truth_info(dataset)["fractions"]
    if not fractions and not true_fractions:
        return truth, rows, []
    relative = []
    if true_fractions:
        relative.append(truth)
    if fractions:
        relative.append(rows)
    if refusal := lacking_size(dataset, np.concatenate([each["sample"] for each in relative])):
        if true_fractions and (fractions or rows.empty):
            return truth.assign(area=np.nan), rows, [_NO_SIZES]
        raise SlicewiseError(refusal)
    sizes = sizes_in(dataset.metadata)
    if true_fractions:
        truth = _scaled(truth, sizes)
        truth = truth.assign(area=truth["width"] * truth["height"])
    if fractions:
        rows = _scaled(rows, sizes)
    return truth, rows, []


def _scaled(rows: pd.DataFrame, sizes: Floats) -> pd.DataFrame:
    sides = sizes[rows["sample"].to_numpy()]
    return rows.assign(**{c: rows[c] * sides[:, at % 2] for at, c in enumerate(BOX_COLUMNS)})
