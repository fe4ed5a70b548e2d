"""Instance segmentation: detection in which masks overlap, not boxes."""

from typing import ClassVar

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, batches, run_starts
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset
from slicewise.core.model.run_lengths import CHARACTERS_AT_ONCE
from slicewise.core.model.shapes import CompressedMasks
from slicewise.core.model.spans import Spans
from slicewise.core.parallel import on_all_cores
from slicewise.core.tasks.detection import Detection
from slicewise.core.tasks.detection.answering import Detecting
from slicewise.core.tasks.detection.boxes import Overlaps, pairs_by_key


class Segmentation(Detection):
    """Instance segmentation: detections match true objects by the IoU of their masks."""

    name = "segmentation"
    also_judged_as: ClassVar[tuple[str, ...]] = ("boundary", "detection")
    precedence = 6
    shape = "masks"
    answering = Detecting("masks")
    measure = "mask IoU"

    def overlaps(
        self,
        dataset: Dataset,
        detections: pd.DataFrame,
        objects: pd.DataFrame,
        keys: tuple[Ints, Ints],
        least: float,
    ) -> Overlaps:
        if not len(detections) or not len(objects):
            return Overlaps.none()
        found, true = CompressedMasks.of(detections), CompressedMasks.of(objects)
        crowd = objects["crowd"].to_numpy()

        def close_pairs(batch: tuple[Ints, Ints]) -> Overlaps:
            rows, columns = batch
            ours, theirs = found.take(rows), true.take(columns)
            own_keys = keys[0][rows], keys[1][columns]
            pairs = self._close_pairs(ours, theirs, own_keys, crowd[columns], least)
            return Overlaps(
                detection=rows[pairs.detection], truth=columns[pairs.truth], iou=pairs.iou
            )

        return Overlaps.joined(on_all_cores(close_pairs, _batches_of_keys(found, true, keys)))

    def _close_pairs(
        self,
        found: CompressedMasks,
        true: CompressedMasks,
        keys: tuple[Ints, Ints],
        crowd: Bools,
        least: float,
    ) -> Overlaps:
        """Do the work of `overlaps` on few enough masks to decode them all at once."""
        ours, theirs = found.spans(), true.spans()

        def iou(detection: Ints, truth: Ints) -> Floats:
            _check_sizes(ours, detection, theirs, truth)
            areas, is_crowd = (ours.areas[detection], theirs.areas[truth]), crowd[truth]
            # Most pairs lie too far apart, or differ too much in area, to be worth counting.
            at_most = iou_of(ours.most_shared(detection, theirs, truth), *areas, is_crowd)
            near, shared = np.flatnonzero(at_most >= least), np.zeros(len(truth))
            shared[near] = ours.shared(detection[near], theirs, truth[near])
            return iou_of(shared, *areas, is_crowd)

        return pairs_by_key(*keys, iou, least=least)


def iou_of(shared: Ints | Floats, found: Ints, true: Ints, crowd: Bools | bool) -> Floats:
    """Return the IoU of pairs of masks, from their shared pixels and the areas of both sides.

    Against a crowd, what counts is the share of the detection that lies inside it.
    """
    return np.asarray(shared / np.maximum(np.where(crowd, found, found + true - shared), 1))


def _check_sizes(ours: Spans, detection: Ints, theirs: Spans, truth: Ints) -> None:
    """Raise an error if masks that are to be compared differ in size.

    Correcting the ground truth can bring that about.
    """
    sides = (ours.heights, theirs.heights), (ours.widths, theirs.widths)
    if any((own[detection] != other[truth]).any() for own, other in sides):
        raise SlicewiseError(
            "The masks of one image differ in size, so they cannot be compared. Upload inferences "
            "and ground truth that were made at the same size."
        )


def _batches_of_keys(
    found: CompressedMasks, true: CompressedMasks, keys: tuple[Ints, Ints]
) -> list[tuple[Ints, Ints]]:
    """Return rows of detections and of objects, in batches that each hold all rows of their keys.

    A mask whose key the other side lacks is in no batch, and so is never decoded.
    """
    rows, columns = _in_key_order(*keys), _in_key_order(*keys[::-1])
    our_starts, their_starts = run_starts(keys[0][rows]), run_starts(keys[1][columns])
    characters = np.add.reduceat(found.lengths[rows], our_starts)
    characters += np.add.reduceat(true.lengths[columns], their_starts)
    cuts = [part.start for part in batches(characters, CHARACTERS_AT_ONCE)][1:]
    ours, theirs = np.split(rows, our_starts[cuts]), np.split(columns, their_starts[cuts])
    return list(zip(ours, theirs, strict=True)) if len(rows) else []


def _in_key_order(keys: Ints, others: Ints) -> Ints:
    """Return the rows whose key is also among `others`, sorted by key."""
    rows = np.flatnonzero(pd.Index(keys).isin(others))
    return rows[np.argsort(keys[rows], kind="stable")]


TASK = Segmentation()
