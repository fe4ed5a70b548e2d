"""Boundary IoU (Cheng et al., 2021): a mask must also fit in a band along its outline.

A pair's overlap is the smaller of its masks' IoU and its bands' IoU. A crowd has no band.
"""

from dataclasses import dataclass
from math import hypot

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints
from slicewise.core.configuration import Configuration
from slicewise.core.data import Dataset
from slicewise.core.readers.source import Source
from slicewise.core.shapes import MASK_COLUMNS, Rle, mask_patch, rles_of
from slicewise.core.tasks.detection.boxes import Overlaps
from slicewise.core.tasks.segmentation import Segmentation

_USUAL_WIDTH = 0.02


@dataclass(frozen=True, slots=True)
class _Band:
    left: int
    top: int
    pixels: Bools
    area: int

    def within(self, other: "_Band") -> Bools:
        """The pixels that lie in the other's rectangle."""
        top, left = other.top - self.top, other.left - self.left
        bottom, right = top + other.pixels.shape[0], left + other.pixels.shape[1]
        return self.pixels[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]


class Boundary(Segmentation):
    name = "boundary"
    also_judged_as = ("segmentation", "detection")
    configurable = (*Segmentation.configurable, "boundary_width")
    measure = "boundary IoU"
    usual = Configuration(**Segmentation.usual.to_dict(), boundary_width=_USUAL_WIDTH)

    def recognise(self, source: Source) -> None:
        """Its files are those of segmentation, so it has to be asked for."""

    def overlaps(
        self,
        dataset: Dataset,
        detections: pd.DataFrame,
        objects: pd.DataFrame,
        keys: tuple[Ints, Ints],
        least: float,
    ) -> Overlaps:
        pairs = super().overlaps(dataset, detections, objects, keys, least)
        share, iou = self.configuration.boundary_width or _USUAL_WIDTH, pairs.iou.copy()
        banded = np.flatnonzero(~objects["crowd"].to_numpy()[pairs.truth])
        ours = rles_of(detections[list(MASK_COLUMNS)].iloc[pairs.detection[banded]])
        theirs = rles_of(objects[list(MASK_COLUMNS)].iloc[pairs.truth[banded]])
        bands: dict[str, _Band] = {}
        current = None
        for pair, found, true in zip(banded.tolist(), ours, theirs, strict=True):
            # Pairs come key by key, so only one image's bands are held at a time.
            if current != (current := keys[1][pairs.truth[pair]]):
                bands.clear()
            for rle in (found, true):
                if rle["counts"] not in bands:
                    bands[rle["counts"]] = _band(rle, share)
            iou[pair] = min(iou[pair], _iou(bands[found["counts"]], bands[true["counts"]]))
        close = iou >= least
        return Overlaps(detection=pairs.detection[close], truth=pairs.truth[close], iou=iou[close])


def _band(rle: Rle, share: float) -> _Band:
    from scipy.ndimage import minimum_filter

    left, top, pixels = mask_patch(rle)
    span = 2 * max(round(share * hypot(*rle["size"])), 1) + 1
    if min(pixels.shape) >= span:
        pixels &= ~minimum_filter(pixels, size=span, mode="constant")
    return _Band(left, top, pixels, int(np.count_nonzero(pixels)))


def _iou(one: _Band, other: _Band) -> float:
    shared = int(np.count_nonzero(one.within(other) & other.within(one)))
    return shared / (one.area + other.area - shared)


TASK = Boundary()
