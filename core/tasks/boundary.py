"""Boundary IoU (Cheng et al., 2021): a mask must also fit in a band along its outline.

A pair's overlap is the smaller of its masks' IoU and its bands' IoU. A crowd has no band.
"""

import numpy as np

from slicewise.core.arrays import Bools, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.options import Option, read_number
from slicewise.core.model.shapes import CompressedMasks
from slicewise.core.model.spans import Spans
from slicewise.core.readers.files.source import Source
from slicewise.core.tasks.detection.boxes import Overlaps
from slicewise.core.tasks.segmentation import Segmentation, iou_of

_USUAL_WIDTH = 0.02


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

    def _close_pairs(
        self,
        found: CompressedMasks,
        true: CompressedMasks,
        keys: tuple[Ints, Ints],
        crowd: Bools,
        least: float,
    ) -> Overlaps:
        pairs = super()._close_pairs(found, true, keys, crowd, least)
        banded = np.flatnonzero(~crowd[pairs.truth])
        if not len(banded):
            return pairs
        ours, detection = self._bands(found, pairs.detection[banded])
        theirs, truth = self._bands(true, pairs.truth[banded])
        shared = ours.shared(detection, theirs, truth)
        fits = iou_of(shared, ours.areas[detection], theirs.areas[truth], crowd=False)
        pairs.iou[banded] = np.minimum(pairs.iou[banded], fits)
        return pairs.take(np.flatnonzero(pairs.iou >= least))

    def _bands(self, masks: CompressedMasks, rows: Ints) -> tuple[Spans, Ints]:
        """Return the bands of the masks in some rows, and each row's place among those."""
        distinct, places = np.unique(rows, return_inverse=True)
        spans = masks.take(distinct).spans()
        diagonals = np.sqrt(spans.heights**2 + spans.widths**2)
        widths = np.maximum(np.rint(self.chosen(WIDTH) * diagonals), 1).astype(np.int64)
        return spans.bands(widths), places


TASK = Boundary()
