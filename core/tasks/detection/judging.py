"""Matching detections to true objects, which gives the tables of a detector's outcomes.
`detections` are in the order that AP reads them: by class, score, image, then place in the file.
Those whose `rank` reaches the `cap` count at a threshold, and not in AP or AR.
`objects` holds all ground truth, and `units` those that count, each with its match's score.
`overlaps` pairs detections with objects of any class, for error types and slices of objects.
`shapes` has each detection's mask or keypoints, for drawing.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import (
    FEW_VALUES,
    Bools,
    Floats,
    Ints,
    positions_within,
    stable_order,
)
from slicewise.core.messages import option_hint
from slicewise.core.model.data import BOX_COLUMNS, Dataset
from slicewise.core.model.shapes import Shape, points_of, shape_columns
from slicewise.core.parallel import on_all_cores
from slicewise.core.phrases import counted
from slicewise.core.readers.columns.labels import Classes
from slicewise.core.tasks.base import JudgedTables
from slicewise.core.tasks.detection.boxes import Overlaps
from slicewise.core.tasks.detection.info import DetectionOutcomesInfo, DetectorInfo, truth_info
from slicewise.core.tasks.detection.matching import Matcher, Matches
from slicewise.core.tasks.detection.pixels import in_common_units
from slicewise.core.tasks.detection.protocol import BACKGROUND_IOU, Protocol

# Gives the pairs of a detection and an object that share a key and overlap by some least amount.
Measure = Callable[[Dataset, pd.DataFrame, pd.DataFrame, tuple[Ints, Ints], float], Overlaps]

_OBJECT_COLUMNS = ["sample", "label", *BOX_COLUMNS, "area", "crowd", "ignore"]


def judge(
    dataset: Dataset,
    rows: pd.DataFrame,
    info: DetectorInfo,
    protocol: Protocol,
    measure: Measure,
    shape: Shape | None,
) -> tuple[JudgedTables, DetectionOutcomesInfo]:
    """Match a model's detections to the true objects at every IoU threshold and size range.

    Args:
        dataset: The ground truth.
        rows: A row for each detection.
        info: The inferences' info, with their `layout`.
        protocol: The thresholds, sizes and caps.
        measure: Finds the pairs that overlap.
        shape: Masks or keypoints, or None for boxes.

    Returns:
        The tables that this module's docstring lists, and the info needed to read them.

    Raises:
        SlicewiseError: If fractions must be compared with pixels, and an image's size is unknown.
    """
    classes = Classes(truth_info(dataset)["classes"])
    labels = rows["label"].cat
    label = classes.codes(labels.categories.tolist())[labels.codes.to_numpy()]
    truth, rows, notes = in_common_units(dataset, rows, fractions=info["layout"]["fractions"])
    detections, origin = _ranked(rows, label)
    truth = truth.assign(label=truth["label"].cat.codes.astype(np.int32))
    if shape == "keypoints":
        truth["ignore"] |= np.count_nonzero(points_of(truth)[..., 2] > 0, axis=1) == 0
    objects = truth[_OBJECT_COLUMNS]

    def close_pairs(keys: tuple[Ints, Ints], least: float) -> Overlaps:
        if shape is None:
            return measure(dataset, detections, truth, keys, least)
        # Shapes are large, so they are measured where they are, and not sorted as well.
        place = positions_within(origin, len(origin))
        pairs = measure(dataset, rows, truth, (keys[0][place], keys[1]), least)
        pairs = replace(pairs, detection=place[pairs.detection])
        return pairs.take(np.argsort(pairs.detection, kind="stable"))

    def shapes() -> pd.DataFrame:
        return rows[shape_columns(rows)].iloc[origin].reset_index(drop=True)

    keys = image_and_class(detections, len(classes)), image_and_class(objects, len(classes))
    cap, cap_notes = _cap(keys[1][real_objects(objects)], detections["rank"].to_numpy(), protocol)
    pairs = close_pairs(keys, protocol.thresholds[0])
    matcher = matcher_of(pairs, objects, len(detections), len(classes), protocol)
    detections, units = matched(matcher, objects, detections, protocol)

    def across_classes() -> pd.DataFrame:
        samples = detections["sample"].to_numpy(), objects["sample"].to_numpy()
        near = close_pairs(samples, min(BACKGROUND_IOU, protocol.ious[0]))
        ends = {"detection": near.detection, "object": near.truth}
        return pd.DataFrame(ends, dtype=np.int32).assign(iou=near.iou)

    tables: JudgedTables = {
        "units": units,
        "objects": objects,
        "detections": detections,
        "overlaps": across_classes,
        **({} if shape is None else {"shapes": shapes}),
    }
    return tables, {
        "classes": classes.names,
        "score_type": info["layout"]["score_type"],
        "fractions": bool(truth_info(dataset)["fractions"] and objects["area"].isna().all()),
        "cap": cap,
        "notes": [*notes, *cap_notes],
    }


def _cap(object_keys: Ints, ranks: Ints, protocol: Protocol) -> tuple[int, list[str]]:
    """Return how many detections of a class in an image count toward AP, and notes on that."""
    most = int(np.unique(object_keys, return_counts=True)[1].max(initial=0))
    cap, usual, notes = protocol.cap_for(most), protocol.caps[-1], []
    if cap > usual:
        notes.append(
            f"An image has {most:,} true objects of one class, so AP takes the best {cap:,} "
            f"detections of a class in an image, where COCO takes {usual}. Give a cap to fix it"
            + option_hint("--caps", str(usual))
            + "."
        )
    if beyond := int((ranks >= cap).sum()):
        notes.append(
            f"AP and AR leave out {counted(beyond, 'detection')} beyond the best {cap:,} of a "
            "class in an image, as COCO does. Figures at a threshold count them all."
        )
    return cap, notes


def matcher_of(
    pairs: Overlaps, objects: pd.DataFrame, detections: int, classes: int, protocol: Protocol
) -> Matcher:
    """Return a `Matcher` that follows a protocol.

    Args:
        pairs: The overlapping pairs of the same image and class.
        objects: The true objects.
        detections: The number of detections.
        classes: The number of classes.
        protocol: Gives the IoU thresholds.
    """
    return Matcher(
        pairs,
        truth_keys=image_and_class(objects, classes),
        crowd=objects["crowd"].to_numpy(),
        detections=detections,
        thresholds=protocol.thresholds,
    )


def matched(
    matcher: Matcher, objects: pd.DataFrame, detections: pd.DataFrame, protocol: Protocol
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Run a matcher for each size range of a protocol.

    Returns:
        The detections with columns for their matches, and the `units` table.
    """

    def match(size: str) -> Matches:
        return matcher.match(~counting_objects(objects, protocol, size), at=protocol.pass_at)

    sizes, columns = ("all", *protocol.sizes), {}
    for size, matches in zip(sizes, on_all_cores(match, sizes, rows=len(detections)), strict=True):
        columns[f"hit_{size}"], columns[f"excused_{size}"] = matches.hit, matches.excused
        if size == "all":
            columns["object"] = matches.truth
    # `assign` would copy each column.
    detections = pd.DataFrame(dict(detections.items()) | columns, copy=False)
    return detections, _units(objects, detections, protocol)


def image_and_class(rows: pd.DataFrame, classes: int) -> Ints:
    """Return one integer for each row's image and class, given the number of classes."""
    return np.asarray(rows["sample"].to_numpy(np.int64) * classes + rows["label"].to_numpy())


def is_outside(rows: pd.DataFrame) -> Bools:
    """Return whether each object or detection lies outside the slice of objects, if any."""
    return rows["outside"].to_numpy() if "outside" in rows else np.zeros(len(rows), dtype=bool)


def real_objects(objects: pd.DataFrame) -> Bools:
    """Return whether each true object is neither a crowd nor ignored."""
    return np.asarray(~objects["crowd"].to_numpy() & ~objects["ignore"].to_numpy())


def counting_objects(objects: pd.DataFrame, protocol: Protocol, size: str = "all") -> Bools:
    """Return whether each object counts: it is real, in the size range, and in any slice."""
    sized = protocol.within(objects["area"].to_numpy(), size)
    return real_objects(objects) & sized & ~is_outside(objects)


def detection_areas(detections: pd.DataFrame) -> Floats:
    """Return each detection's own area where it has one, or else its box's."""
    of_boxes = detections["width"].to_numpy() * detections["height"].to_numpy()
    if "area" not in detections:
        return np.asarray(of_boxes)
    return np.where(detections["area"].isna(), of_boxes, detections["area"])


def _ranked(rows: pd.DataFrame, label: Ints) -> tuple[pd.DataFrame, Ints]:
    """Return the detections sorted for AP and ranked in their image and class, and their rows."""
    sample, score = rows["sample"].to_numpy(), rows["score"].to_numpy()
    if (sample[1:] >= sample[:-1]).all():  # as most files are written
        order = _by_falling_score(score)
    else:
        order = stable_order(sample)
        order = order[_by_falling_score(score[order])]
    order = order[stable_order(label[order])]
    sample, label = sample.take(order), label.take(order)

    def column(name: str) -> np.ndarray:
        if name == "rank":
            return _ranks(sample, label)
        return np.asarray(rows[name].to_numpy().take(order))

    names = ["rank", *(name for name in ("score", *BOX_COLUMNS, "area") if name in rows)]
    columns = {"sample": sample, "label": label}
    columns |= zip(names, on_all_cores(column, names, rows=len(order)), strict=True)
    return pd.DataFrame(columns, copy=False), order


def _ranks(sample: Ints, label: Ints) -> Ints:
    """Return each detection's place in its image and class. They are sorted by class and score."""
    by_image = stable_order(sample)
    sample, label = sample.take(by_image), label.take(by_image)
    place = np.arange(len(sample), dtype=np.int32)
    firsts = place.copy()
    firsts[1:] *= (sample[1:] != sample[:-1]) | (label[1:] != label[:-1])
    place -= np.maximum.accumulate(firsts, out=firsts)
    ranks = np.empty_like(place)
    ranks[by_image] = place
    return ranks


def _by_falling_score(score: Floats) -> Ints:
    # Scores are usually rounded, and ranking the few distinct ones lets the sort be a radix sort.
    # Adding zero makes -0.0 and 0.0 one score.
    codes, distinct = pd.factorize(score + 0.0, size_hint=FEW_VALUES)
    ranks = np.argsort(np.argsort(-distinct)).astype(np.min_scalar_type(len(distinct)))
    return stable_order(ranks.take(codes))


def _units(objects: pd.DataFrame, detections: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    hit = detections["object"].to_numpy()
    score = np.full(len(objects), np.nan)
    score[hit[hit >= 0]] = detections["score"].to_numpy()[hit >= 0]
    counts = np.flatnonzero(counting_objects(objects, protocol))
    return pd.DataFrame(
        {
            "sample": objects["sample"].to_numpy()[counts],
            "label": objects["label"].to_numpy()[counts],
            "object": counts.astype(np.int32),
            "score": score[counts],
        }
    )
