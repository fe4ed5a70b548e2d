"""Boundary IoU (Cheng et al., 2021): a mask must also fit in a band along its outline.

A pair's overlap is the smaller of its masks' IoU and its bands' IoU. A crowd has no band.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import hypot

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset
from slicewise.core.model.options import Option, read_number
from slicewise.core.model.shapes import MASK_COLUMNS, Rle, mask_patches, rles_of
from slicewise.core.readers.files.source import Source
from slicewise.core.tasks.detection.boxes import Overlaps
from slicewise.core.tasks.segmentation import Segmentation, runs_of_keys

_USUAL_WIDTH = 0.02


@dataclass(frozen=True, slots=True)
class _Band:
    """The pixels along a mask's outline, cropped to a rectangle at `left` and `top`."""

    left: int
    top: int
    pixels: Bools
    area: int

    def within(self, other: "_Band") -> Bools:
        """Return the pixels that lie in the other band's rectangle."""
        top, left = other.top - self.top, other.left - self.left
        bottom, right = top + other.pixels.shape[0], left + other.pixels.shape[1]
        return self.pixels[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]


def _checked_width(width: float) -> float:
    if not 0 < width <= 0.5:
        raise SlicewiseError(
            f"A boundary width of {width:g} cannot be used. It is a share of the image's "
            "diagonal, above 0 and up to 0.5, such as 0.02."
        )
    return width


WIDTH: Option[float] = Option(
    name="boundary_width",
    label="Boundary width",
    help="The width of a boundary, as a share of the image's diagonal.",
    default=_USUAL_WIDTH,
    read=read_number,
    check=_checked_width,
    write="{:g}".format,
    describe="width {}".format,
)


class Boundary(Segmentation):
    """Instance segmentation judged by boundary IoU, which is stricter about outlines."""

    name = "boundary"
    also_judged_as = ("segmentation", "detection")
    options = (*Segmentation.options, WIDTH)
    measure = "boundary IoU"

    def recognise(self, source: Source) -> None:
        """Recognise no file: they are the same as segmentation's, so the user has to choose it."""

    def overlaps(
        self,
        dataset: Dataset,
        detections: pd.DataFrame,
        objects: pd.DataFrame,
        keys: tuple[Ints, Ints],
        least: float,
    ) -> Overlaps:
        pairs = super().overlaps(dataset, detections, objects, keys, least)
        share, iou = self.chosen(WIDTH), pairs.iou.copy()
        banded = np.flatnonzero(~objects["crowd"].to_numpy()[pairs.truth])
        ours = rles_of(detections[list(MASK_COLUMNS)].iloc[pairs.detection[banded]])
        theirs = rles_of(objects[list(MASK_COLUMNS)].iloc[pairs.truth[banded]])
        # Pairs come key by key, so only one image's bands are held at a time.
        for part in runs_of_keys(keys[1][pairs.truth[banded]]):
            distinct = {rle["counts"]: rle for rle in (*ours[part], *theirs[part])}
            bands = dict(zip(distinct, _bands(list(distinct.values()), share), strict=True))
            fits = [
                _iou(bands[found["counts"]], bands[true["counts"]])
                for found, true in zip(ours[part], theirs[part], strict=True)
            ]
            iou[banded[part]] = np.minimum(iou[banded[part]], fits)
        close = iou >= least
        return Overlaps(detection=pairs.detection[close], truth=pairs.truth[close], iou=iou[close])


def _bands(rles: list[Rle], share: float) -> Iterator[_Band]:
    """Yield the band of each of one image's masks, as wide as `share` of its diagonal."""
    width = max(round(share * hypot(*rles[0]["size"])), 1)
    for left, top, pixels in mask_patches(rles):
        if min(pixels.shape) > 2 * width:
            core = _eroded(_eroded(pixels, width).T, width).T
            pixels[width:-width, width:-width] &= ~core
        yield _Band(left, top, pixels, int(np.count_nonzero(pixels)))


def _eroded(pixels: Bools, width: int) -> Bools:
    """Erode vertically: keep the pixels that have `width` pixels on both above and below.

    The result lacks `width` rows at each end. Each step doubles the number of rows that are
    combined.
    """
    known = 1
    while step := min(known, 2 * width + 1 - known):
        pixels, known = pixels[:-step] & pixels[step:], known + step
    return pixels


def _iou(one: _Band, other: _Band) -> float:
    shared = int(np.count_nonzero(one.within(other) & other.within(one)))
    return shared / (one.area + other.area - shared)


TASK = Boundary()
