"""Matching expected detections with actual ones, and saying what became of each.

Overlaps are worked out once, with no threshold. At a threshold, a case keeps its relation if every
detection on either side can have a partner of its own. That is a maximum matching, so neither the
order of the detections nor a tie in their scores can cause a violation.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from slicewise.core.arrays import Bools, Floats, Ints, Texts
from slicewise.core.model.shapes import PERSON_SIGMAS, mask_as_image, rle_of
from slicewise.core.readers.columns.labels import label_key
from slicewise.core.robustness.relations.outputs.base import (
    KEPT,
    NOTHING_FOUND,
    ROUNDING,
    WAVERED,
    Case,
    Compared,
)

WAVER = 0.1  # a score that crosses the threshold by moving no further only wavers
VANISHED, APPEARED, MOVED, RELABELLED = "vanished", "appeared", "moved", "changed class"
_GRAVEST_LAST = [WAVERED, MOVED, RELABELLED, APPEARED, VANISHED]
_TOUCHING = 0.1  # the overlap from which two detections may be of one thing
_LEAST_IN_VIEW = 0.9  # a box with less of its area left in the image counts as cut off
_USUAL_SIGMA = 0.05

Found = Sequence[dict[str, Any]]


def compare(cases: Sequence[Case], least_overlaps: Sequence[float]) -> Compared:
    """Find which expected and actual detections overlap in each case.

    Args:
        cases: The cases, whose answers are lists of detections.
        least_overlaps: For each case, the overlap from which two detections are in the same place.

    Returns:
        Three tables. `units` has a row for each case. `found` lists each case's expected detections
        and then its actual ones, with `cut` true for those that the change cut off. `pairs` links
        the rows of `found` that overlap, with `alike` true for the same label and `close` true for
        enough overlap.
    """
    found: list[tuple[int, bool, str, float, bool]] = []
    pairs: list[tuple[int, int, bool, bool]] = []
    for at, (case, least) in enumerate(zip(cases, least_overlaps, strict=True)):
        old, new = (_boxes(each) for each in (case.expected, case.actual))
        cut = np.zeros(len(old), dtype=bool)
        if case.geometry is not None and case.geometry.crops:
            whole = _areas(old)
            old, new = (each.clip(0, case.geometry.new_size * 2) for each in (old, new))
            cut = _areas(old) < _LEAST_IN_VIEW * whole
        first, both = len(found), [*case.expected, *case.actual]
        labels = [label_key(str(each["label"])) for each in both]
        for place, each in enumerate(both):
            is_actual = place >= len(old)
            is_cut = not is_actual and cut[place]
            found.append((at, is_actual, str(each["label"]), each["score"], is_cut))
        box_ious = _box_overlaps(old, new)
        overlap = _shape_overlaps(case.expected, case.actual, box_ious) + ROUNDING
        for row, column in np.argwhere((overlap >= least) | (box_ious >= _TOUCHING)).tolist():
            other, is_close = len(old) + column, overlap[row, column] >= least
            pairs.append((first + row, first + other, labels[row] == labels[other], is_close))
    kinds = {"case": "int32", "actual": "bool", "label": "str", "score": "float", "cut": "bool"}
    linked = {"expected": "int32", "actual": "int32", "alike": "bool", "close": "bool"}
    return {
        "units": pd.DataFrame({"result": [KEPT] * len(cases), "answer": "the same detections"}),
        "found": pd.DataFrame(found, columns=list(kinds)).astype(kinds),
        "pairs": pd.DataFrame(pairs, columns=list(linked)).astype(linked),
    }


def states(compared: Compared, threshold: float) -> Texts:
    """Return what became of each detection in the table `found`, at a threshold on scores.

    A state is kept, wavered, moved, changed class, appeared or vanished. It is "" for a detection
    that does not count, because it is under the threshold or was cut off.
    """
    found, pairs = compared["found"], compared["pairs"]
    score, is_actual, cut = (found[name].to_numpy() for name in ("score", "actual", "cut"))
    old, new, alike, close = (pairs[name].to_numpy() for name in pairs.columns)
    above = score >= threshold
    # A detection that the change cut off needs no partner, and nor do those that overlap it.
    excused = cut.copy()
    excused[new[cut[old]]] = True
    needed = above & ~excused
    # A firm pair has both scores above the threshold. For a loose one, similar scores will do.
    firm = alike & close & above[old] & above[new]
    loose = firm | (alike & close & (np.abs(score[old] - score[new]) <= WAVER + ROUNDING))
    # If each side's needed detections can be covered, both can be at once (Mendelsohn-Dulmage).
    paired = _covered(old[firm], new[firm], needed)
    lost = needed & ~_covered(old[loose], new[loose], needed)
    state = np.where(needed, np.where(paired, KEPT, WAVERED), "").astype(object)
    state[lost] = np.where(is_actual[lost], APPEARED, VANISHED)
    for name, kind in ((MOVED, alike), (RELABELLED, ~alike & close)):
        both = kind & lost[old] & lost[new]
        state[old[both]] = state[new[both]] = name
    return state


def results(compared: Compared, threshold: float) -> pd.DataFrame:
    """Return each case's gravest state at a threshold as `result`, and a summary as `answer`."""
    table = compared["units"][["result", "answer"]].copy()
    found = compared["found"].assign(state=states(compared, threshold))
    # A moved detection shows on both sides, and is counted on the first.
    is_repeat = found["actual"] & found["state"].isin([MOVED, RELABELLED])
    odd = found[found["state"].isin(_GRAVEST_LAST) & ~is_repeat]
    words: dict[int, list[str]] = {}
    for state in _GRAVEST_LAST:
        own = odd[odd["state"] == state]
        table.loc[own["case"].unique(), "result"] = state
        counts = own[["case", "label"]].value_counts(sort=False)
        for (case, label), count in zip(counts.index, counts, strict=True):
            words.setdefault(case, []).insert(0, f"{count} {label} {state}")
    table.loc[list(words), "answer"] = [", ".join(each) for each in words.values()]
    with_detections = found["case"][found["state"] != ""]
    table.loc[~table.index.isin(with_detections), "answer"] = NOTHING_FOUND
    return table


def _covered(old: Ints, new: Ints, needed: Bools) -> Bools:
    """Return which needed detections get a partner, when each side is matched in its turn."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    rows, columns = np.concatenate([old, new]), np.concatenate([new, old])
    used = needed[rows]
    if not used.any():
        return np.zeros(len(needed), dtype=bool)
    links = np.ones(used.sum(), dtype=bool), (rows[used], columns[used])
    graph = csr_array(links, shape=(len(needed), len(needed)))
    return np.asarray(maximum_bipartite_matching(graph, perm_type="column") >= 0)


def _boxes(found: Found) -> Floats:
    """Return the detections' boxes as left, top, right and bottom."""
    boxes = np.array([each["bbox"] for each in found], dtype=float).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def _areas(boxes: Floats) -> Floats:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).clip(0).prod(axis=-1))


def _box_overlaps(old: Floats, new: Floats) -> Floats:
    """Return the IoU of every pair of boxes. Identical boxes get 1, even if they have no area."""
    ours, theirs = old[:, None], new[None]
    low, high = np.maximum(ours, theirs)[..., :2], np.minimum(ours, theirs)[..., 2:]
    shared = _areas(np.concatenate([low, high], axis=-1))
    union = _areas(ours) + _areas(theirs) - shared
    same = (np.abs(ours - theirs) < 1e-6).all(axis=-1)
    return np.asarray(
        np.divide(shared, union, out=np.array(same, float), where=(union > 0) & ~same)
    )


def _shape_overlaps(expected: Found, actual: Found, box_ious: Floats) -> Floats:
    """Return the overlaps of the masks or keypoints, or else those of the boxes."""
    if box_ious.size and "segmentation" in expected[0]:
        return _mask_overlaps(expected, actual, box_ious)
    if box_ious.size and "keypoints" in expected[0]:
        return np.array([[_keypoint_similarity(old, new) for new in actual] for old in expected])
    return box_ious


def _mask_overlaps(expected: Found, actual: Found, box_ious: Floats) -> Floats:
    from pycocotools import mask as coco

    size = expected[0]["segmentation"]["size"]

    def fitted(rle: dict[str, Any]) -> dict[str, Any]:
        if rle["size"] == size:
            return rle
        image = mask_as_image(rle).resize((size[1], size[0]), Image.Resampling.NEAREST)
        return rle_of(np.asarray(image) > 0)

    old, new = ([fitted(each["segmentation"]) for each in side] for side in (expected, actual))
    both_empty = (coco.area(old) == 0)[:, None] & (coco.area(new) == 0)
    return np.where(both_empty, box_ious, coco.iou(old, new, [0] * len(new)))


def _keypoint_similarity(expected: dict[str, Any], actual: dict[str, Any]) -> float:
    """Return COCO's OKS over the points that either has. A point that only one has scores 0."""
    old, new = np.array(expected["keypoints"]), np.array(actual["keypoints"])
    if old.shape != new.shape:
        return 0.0
    in_old, in_new = old[:, 2] > 0, new[:, 2] > 0
    either, both = in_old | in_new, in_old & in_new
    sigmas = PERSON_SIGMAS if len(old) == len(PERSON_SIGMAS) else _USUAL_SIGMA
    area = max(expected["bbox"][2] * expected["bbox"][3], 1)
    near = np.exp(-((old - new)[:, :2] ** 2).sum(axis=1) / (8 * sigmas**2 * area))
    return float((near * both)[either].mean()) if either.any() else 1.0
