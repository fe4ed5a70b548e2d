"""Matching one image's inferred boxes or polygons to its true ones, for users' evaluators."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.settings import check_choice
from slicewise.core.phrases import quoted
from slicewise.core.tasks.detection.boxes import Overlaps
from slicewise.core.tasks.detection.matching import Matcher
from slicewise.sdk.overlap import iou
from slicewise.sdk.serialization import with_extras

Truth = TypeVar("Truth")
Found = TypeVar("Found")


@dataclass(frozen=True)
class InferenceMatches(Generic[Truth, Found]):
    """The result of `match_inferences`. Each inference is a copy that also has its `iou`.

    Attributes:
        matched: Pairs of a true object and the inference that found it.
        unmatched_gt: The true objects that were missed.
        unmatched_inf: The inferences that found nothing, with their best IoU.
    """

    matched: list[tuple[Truth, Found]]
    unmatched_gt: list[Truth]
    unmatched_inf: list[Found]


@dataclass(frozen=True)
class MulticlassInferenceMatches(Generic[Truth, Found]):
    """The result of `match_inferences_multiclass`. Each inference is a copy with its `iou`.

    Attributes:
        matched: Pairs of a true object and the inference that found it.
        unmatched_gt: Each missed object, with the inference that gave it another label, or None.
        unmatched_inf: The inferences that found nothing of their own label.
    """

    matched: list[tuple[Truth, Found]]
    unmatched_gt: list[tuple[Truth, Found | None]]
    unmatched_inf: list[Found]


def match_inferences(
    ground_truths: Sequence[Truth],
    inferences: Sequence[Found],
    *,
    ignored_ground_truths: Sequence[Truth] | None = None,
    mode: Literal["pascal"] = "pascal",
    iou_threshold: float = 0.5,
    required_match_fields: Sequence[str] | None = None,
) -> InferenceMatches[Truth, Found]:
    """Match one image's inferences to its true objects, whatever their labels.

    From the highest score down, each inference claims the object that it overlaps most. If that one
    is taken, the inference is a false positive, as in Pascal VOC.

    Args:
        ground_truths: The true boxes or polygons.
        inferences: The inferred ones, each with a `score`.
        ignored_ground_truths: Objects that need not be found. An inference that claims one is left
            out of the result.
        mode: The protocol, which can only be "pascal".
        iou_threshold: The least IoU of a match.
        required_match_fields: Fields in which an inference must equal the object that it claims.

    Raises:
        SlicewiseError: If the mode is unknown, or a score or a shape cannot be used.
    """
    check_choice("mode", mode, ("pascal",))
    names = required_match_fields or ()
    groups: dict[tuple[Any, ...], tuple[list[Any], ...]] = defaultdict(lambda: ([], [], []))
    for side, shapes in enumerate([ground_truths, inferences, ignored_ground_truths or ()]):
        for each in shapes:
            groups[tuple(getattr(each, name, None) for name in names)][side].append(each)
    parts = [_match(*sides, least=iou_threshold) for sides in groups.values()]
    return InferenceMatches(
        [each for part in parts for each in part.matched],
        [each for part in parts for each in part.unmatched_gt],
        [each for part in parts for each in part.unmatched_inf],
    )


def match_inferences_multiclass(
    ground_truths: Sequence[Truth],
    inferences: Sequence[Found],
    *,
    ignored_ground_truths: Sequence[Truth] | None = None,
    mode: Literal["pascal"] = "pascal",
    iou_threshold: float = 0.5,
    required_match_fields: Sequence[str] | None = None,
) -> MulticlassInferenceMatches[Truth, Found]:
    """Match within each label, and then find the missed objects that were given another label.

    Args:
        ground_truths: The true boxes or polygons, each with a `label`.
        inferences: The inferred ones, each with a `label` and a `score`.
        ignored_ground_truths: Objects that need not be found. An inference that claims one is left
            out of the result.
        mode: The protocol, which can only be "pascal".
        iou_threshold: The least IoU of a match.
        required_match_fields: Fields in which an inference must equal the object that it claims.

    Raises:
        SlicewiseError: If a shape has no label, the mode is unknown, or a score or a shape cannot
            be used.
    """
    if bare := [each for each in (*ground_truths, *inferences) if not hasattr(each, "label")]:
        raise SlicewiseError(f"{quoted(bare[0])} has no label. Use match_inferences for one class.")
    options: dict[str, Any] = {
        "ignored_ground_truths": ignored_ground_truths,
        "mode": mode,
        "iou_threshold": iou_threshold,
    }
    names = list(required_match_fields or ())
    within: Any = match_inferences(
        ground_truths, inferences, required_match_fields=[*names, "label"], **options
    )
    across = match_inferences(
        within.unmatched_gt, within.unmatched_inf, required_match_fields=names, **options
    )
    confused = [(true, found) for true, found in across.matched if true.label != found.label]
    plain_misses = [*across.unmatched_gt, *(t for t, f in across.matched if t.label == f.label)]
    return MulticlassInferenceMatches(
        within.matched, [*confused, *((each, None) for each in plain_misses)], within.unmatched_inf
    )


def _match(
    counted: list[Any], inferences: list[Any], ignored: list[Any], *, least: float
) -> InferenceMatches[Any, Any]:
    ranked, objects = sorted(inferences, key=_falling_score), [*counted, *ignored]
    if not ranked or not objects:
        return InferenceMatches([], counted, [_with_iou(each, 0.0) for each in ranked])
    overlaps = np.array([[iou(found, true) for true in objects] for found in ranked])
    # The matcher follows COCO, where a second choice is allowed. Offered only each inference's
    # first choice, it follows Pascal VOC. An ignored object is a crowd, which any number may claim.
    best, choice = overlaps.max(axis=1), overlaps.argmax(axis=1)
    close = np.flatnonzero(best >= least)
    is_ignored = np.arange(len(objects)) >= len(counted)
    matches = Matcher(
        Overlaps(detection=close, truth=choice[close], iou=best[close]),
        truth_keys=np.zeros(len(objects), dtype=int),
        crowd=is_ignored,
        detections=len(ranked),
        thresholds=np.array([least]),
    ).match(is_ignored)
    nearest = overlaps[:, : len(counted)].max(axis=1, initial=0)
    matched, false = [], []
    for at, found in enumerate(ranked):
        if matches.truth[at] >= 0:
            matched.append((counted[matches.truth[at]], _with_iou(found, best[at])))
        elif not matches.excused[at]:
            false.append(_with_iou(found, nearest[at]))
    taken = set(matches.truth.tolist())
    return InferenceMatches(matched, [t for at, t in enumerate(counted) if at not in taken], false)


def _falling_score(inference: Any) -> float:
    score = getattr(inference, "score", None)
    if score is None or score != score:
        raise SlicewiseError(f"{quoted(inference)} has no score. Matching goes by falling score.")
    return -float(score)


def _with_iou(inference: Any, overlap: float) -> Any:
    return with_extras(copy.copy(inference), {"iou": float(overlap)})
