"""COCO's greedy matching, for all images, classes and IoU thresholds at once."""

from dataclasses import dataclass

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints, place_in_run, renumbered, stable_order
from slicewise.core.tasks.detection.boxes import Overlaps


@dataclass(frozen=True, slots=True, kw_only=True)
class Matches:
    """What each detection matched. Bit t of `hit` and of `excused` stands for IoU threshold t."""

    hit: Ints  # matched to an object that counts
    excused: Ints  # matched to an ignored object or a crowd
    truth: Ints  # the object hit at one threshold, or -1


class Matcher:
    """Matches detections to true objects greedily, as COCO does.

    Within an image and class, a detection with a lower number chooses first. It takes the free
    object with the highest IoU, the last of equals, and an ignored one only if none that counts is
    free. Any number of detections may take a crowd.

    Args:
        pairs: The overlapping pairs of the same image and class.
        truth_keys: A key for each object's image and class.
        crowd: Whether each object is a crowd.
        detections: The number of detections.
        thresholds: The IoU thresholds, in rising order.
    """

    def __init__(
        self,
        pairs: Overlaps,
        *,
        truth_keys: Ints,
        crowd: Bools,
        detections: int,
        thresholds: Floats,
    ) -> None:
        order = _in_order_of_choice(pairs, truth_keys, detections)
        self._detection, self._truth = pairs.detection[order], pairs.truth[order]
        self._mask = np.min_scalar_type(2 ** len(thresholds) - 1)
        reached = np.searchsorted(thresholds, pairs.iou[order], side="right")
        self._reaches = ((1 << reached) - 1).astype(self._mask)
        self._turn = np.cumsum(place_in_run(self._detection) == 0)
        # Each step handles one pair from every image and class, so no two can clash.
        step = place_in_run(truth_keys[self._truth])
        self._steps = np.split(stable_order(step), np.cumsum(np.bincount(step))[:-1])
        self._crowd, self._detections = crowd, detections

    def match(self, ignored: Bools, at: int = 0) -> Matches:
        """Return the matches at every threshold.

        Args:
            ignored: Whether each object is ignored, as a size range or a slice of objects requires.
            at: The position of the threshold for which `Matches.truth` is given.
        """
        order = np.argsort(2 * self._turn + ignored[self._truth], kind="stable")
        detection, truth, reaches = self._detection[order], self._truth[order], self._reaches[order]
        busy: Ints = np.zeros(self._detections, self._mask)
        taken = np.zeros(len(ignored), self._mask)
        won = np.zeros(len(order), self._mask)
        for pairs in self._steps:
            d, t = detection[pairs], truth[pairs]
            won[pairs] = free = reaches[pairs] & ~busy[d] & ~taken[t]
            busy[d] |= free
            taken[t] |= np.where(self._crowd[t], 0, free)

        counts = ~ignored[truth]
        hit = np.zeros(self._detections, self._mask)
        np.bitwise_or.at(hit, detection[counts], won[counts])
        first = counts & ((won >> at) & 1 > 0)
        matched = np.full(self._detections, -1, dtype=np.int32)
        matched[detection[first]] = truth[first]
        return Matches(hit=hit, excused=busy ^ hit, truth=matched)


def _in_order_of_choice(pairs: Overlaps, truth_keys: Ints, detections: int) -> Ints:
    """Order the pairs by image and class, detection, falling IoU, and falling object number."""
    turn = renumbered(truth_keys)[pairs.truth] * detections + pairs.detection
    order = np.argsort(turn)
    # Few detections have a choice, and only their pairs need the slow sort.
    repeats = np.diff(turn[order], prepend=-1, append=-1) == 0
    open_choice = np.flatnonzero(repeats[:-1] | repeats[1:])
    own = order[open_choice]
    order[open_choice] = own[np.lexsort((-pairs.truth[own], -pairs.iou[own], turn[own]))]
    return order


def pair_off(pairs: Overlaps, *, truth_keys: Ints, detections: int, least: float) -> Ints:
    """Match one to one at a single threshold, and return each detection's object, or -1.

    Args:
        pairs: The overlapping pairs.
        truth_keys: A key for each object. Detections compete within a key.
        detections: The number of detections.
        least: The least IoU of a match.
    """
    nothing = np.zeros(len(truth_keys), dtype=bool)
    matcher = Matcher(
        pairs,
        truth_keys=truth_keys,
        crowd=nothing,
        detections=detections,
        thresholds=np.array([least]),
    )
    return matcher.match(nothing).truth
