"""A sample's photo, and its objects and detections as marks to draw on it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from slicewise.charts.drawing import Mark, Photo
from slicewise.core.data import BOX_COLUMNS, Dataset
from slicewise.core.errors import InputError, SlicewiseError
from slicewise.core.readers.images import Size, upright
from slicewise.core.readers.locators import Locators
from slicewise.core.shapes import points_of, rles_of

TRUTH_COLOUR = "#19e37a"


def stated_size(dataset: Dataset, sample: int) -> Size | None:
    cells = [dataset.metadata[s].iloc[sample] for s in ("width", "height") if s in dataset.metadata]
    sides = pd.to_numeric(np.array(cells, dtype=object), errors="coerce").astype(float)
    known = len(sides) == 2 and ((sides >= 1) & (sides <= 1e9)).all()
    return (int(sides[0]), int(sides[1])) if known else None


def photo_of(locators: Locators, sample: int, stated: Size | None, scale: float) -> Photo:
    """With no image, the photo has the stated size, or none, and the reason."""
    try:
        with locators.open(sample) as stream:
            image, size = upright(stream, labelled_as=stated, scale=scale)
    except SlicewiseError as error:
        reason = error.problems[0].remedy if isinstance(error, InputError) else str(error)
        return Photo(image=None, size=stated or (0, 0), remark=reason)
    return Photo(image=image, size=stated or size)


def extent(*tables: pd.DataFrame) -> tuple[float, float]:
    """A size that holds every box, for an image whose own is not known."""
    boxes = np.concatenate([each[list(BOX_COLUMNS)].to_numpy(float) for each in tables])
    width, height = 1.1 * (boxes[:, :2] + boxes[:, 2:]).max(axis=0, initial=1)
    return width, height


def marks_of(
    rows: pd.DataFrame, dataset: Dataset, scale: tuple[float, float], colour: str
) -> Iterator[Mark]:
    """`rows` has `class`, a box that `scale` turns into pixels, and any shape."""
    boxes = rows[list(BOX_COLUMNS)].to_numpy(float) * np.tile(scale, 2)
    masks: list[Any] = rles_of(rows) if "mask" in rows else [None] * len(rows)
    points = points_of(rows)
    placed = np.where(points[..., 2:] > 0, points[..., :2], np.nan)
    for at, name in enumerate(rows["class"].tolist()):
        x, y, width, height = boxes[at].tolist()
        yield Mark(
            box=(x, y, width, height),
            colour=colour,
            text=str(name),
            mask=masks[at],
            points=placed[at] if points.shape[1] else None,
            bones=dataset.info.get("skeletons", {}).get(name, {}).get("bones", ()),
        )
