"""A sample's photo, and its objects and detections as marks to draw on it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from slicewise.charts.drawing import Box, Mark, Photo
from slicewise.core.errors import SlicewiseError, reason_of
from slicewise.core.model.data import Dataset
from slicewise.core.model.shapes import points_of, rles_of, shape_columns
from slicewise.core.readers.columns.metadata import sizes_in
from slicewise.core.readers.images.image_files import Size, upright
from slicewise.core.readers.images.locators import Locators

TRUTH_COLOUR = "#19e37a"


@dataclass(frozen=True, slots=True, kw_only=True)
class Figure:
    """A true object or a detection, with the mark that draws it."""

    sample: int
    number: int  # its row in its table
    score: float | None
    state: str
    object: int  # the row of the object that it is, found or aims at
    mark: Mark  # in the colour of the ground truth, with its class as text


def stated_size(dataset: Dataset, sample: int) -> Size | None:
    """Return the width and height that the metadata gives for a sample's image, if it does."""
    width, height = sizes_in(dataset.metadata.iloc[sample : sample + 1])[0]
    return None if np.isnan(width) else (int(width), int(height))


def photo_of(locators: Locators, sample: int, stated: Size | None, scale: float) -> Photo:
    """Read a sample's photo. If that fails, return a blank one with the reason as its remark.

    Args:
        locators: Where the images are.
        sample: The sample's position in the dataset.
        stated: The size that the metadata gives. Without it, a blank photo has the size (0, 0).
        scale: The share of the full resolution that is needed.
    """
    try:
        with locators.open(sample) as stream:
            image, size = upright(stream, labelled_as=stated, scale=scale)
    except SlicewiseError as error:
        return Photo(image=None, size=stated or (0, 0), remark=reason_of(error))
    return Photo(image=image, size=stated or size)


def figures_of(rows: pd.DataFrame, dataset: Dataset) -> list[Figure]:
    """Return a figure for each row of a table of objects or detections.

    `rows` has `sample`, `class` and a box, and may have a shape, `score`, `state` and `object`.
    """
    masks: list[Any] = rles_of(rows) if "mask" in rows else [None] * len(rows)
    points, skeletons = points_of(rows), dataset.info.get("skeletons", {})
    placed = np.where(points[..., 2:] > 0, points[..., :2], np.nan)
    plain = rows.drop(columns=shape_columns(rows)).to_dict("index")
    return [
        Figure(
            sample=row["sample"],
            number=cast(int, number),
            score=row.get("score"),
            state=row.get("state", ""),
            object=row.get("object", -1),
            mark=Mark(
                box=(row["x"], row["y"], row["width"], row["height"]),
                colour=TRUTH_COLOUR,
                text=row["class"],
                mask=masks[at],
                points=placed[at] if points.shape[1] else None,
                bones=skeletons.get(row["class"], {}).get("bones", ()),
            ),
        )
        for at, (number, row) in enumerate(plain.items())
    ]


def extent(figures: Iterable[Figure]) -> tuple[float, float]:
    """Return a size that holds every box, for an image whose own size is not known."""
    boxes = np.reshape([each.mark.box for each in figures], (-1, 4))
    width, height = 1.1 * (boxes[:, :2] + boxes[:, 2:]).max(axis=0, initial=1)
    return width, height


def in_pixels(box: Box, units: tuple[float, float]) -> Box:
    """Scale a box by the width and the height in pixels of one of its units."""
    return box[0] * units[0], box[1] * units[1], box[2] * units[0], box[3] * units[1]
