"""A detector's outcomes.

`detections` are in the order that AP reads them: by class, score, image, then place in the file.
`objects` holds all ground truth, and `units` those that count, each with its match's score.
`overlaps` pairs detections with objects of any class, for confusions and error types.
"""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, place_in_run, stable_order
from slicewise.core.data import BOX_COLUMNS, Dataset, Info
from slicewise.core.phrases import counted
from slicewise.core.readers.labels import Classes
from slicewise.core.tasks.base import JudgedTables
from slicewise.core.tasks.detection.boxes import boxes_of, overlaps
from slicewise.core.tasks.detection.matching import Matcher
from slicewise.core.tasks.detection.pixels import in_common_units
from slicewise.core.tasks.detection.protocol import IOU_THRESHOLDS, MOST_DETECTIONS, SIZES

_LEAST_OVERLAP_KEPT = 0.1


def judge(dataset: Dataset, rows: pd.DataFrame, info: Info) -> tuple[JudgedTables, Info]:
    classes = Classes(dataset.info["classes"])
    labels = rows["label"].cat
    label = classes.codes(labels.categories.tolist())[labels.codes.to_numpy()]
    truth, rows, notes = in_common_units(dataset, rows, fractions=info["layout"]["fractions"])
    detections = _ranked(rows, label, len(classes))
    objects = truth.assign(label=truth["label"].cat.codes.astype(np.int32))
    crowd = objects["crowd"].to_numpy()
    object_keys = image_and_class(objects, len(classes))
    pairs = overlaps(
        boxes_of(detections),
        image_and_class(detections, len(classes)),
        boxes_of(objects),
        object_keys,
        crowd=crowd,
        least=IOU_THRESHOLDS[0],
    )
    matcher = Matcher(
        pairs,
        truth_keys=object_keys,
        crowd=crowd,
        detections=len(detections),
        thresholds=IOU_THRESHOLDS,
    )
    for size in SIZES:
        matches = matcher.match(~counting_objects(objects, size))
        detections[f"hit_{size}"], detections[f"excused_{size}"] = matches.hit, matches.excused
        if size == "all":
            detections["object"] = matches.truth

    if dropped := len(rows) - len(detections):
        notes.append(
            f"Left out {counted(dropped, 'detection')} beyond the best {MOST_DETECTIONS} of a "
            "class in an image, as COCO does."
        )
    tables: JudgedTables = {
        "units": _units(objects, detections),
        "objects": objects,
        "detections": detections,
        "overlaps": lambda: _overlaps_across_classes(objects, detections),
    }
    return tables, {
        "classes": classes.names,
        "score_type": info["layout"]["score_type"],
        "ious": IOU_THRESHOLDS.round(2).tolist(),
        "notes": notes,
    }


def image_and_class(rows: pd.DataFrame, classes: int) -> Ints:
    return np.asarray(rows["sample"].to_numpy(np.int64) * classes + rows["label"].to_numpy())


def within(area: Floats, size: str) -> Bools:
    """An area that is not known lies in no range but that of all."""
    low, high = SIZES[size]
    return ~((area < low) | (area > high)) if size == "all" else (area >= low) & (area <= high)


def counting_objects(objects: pd.DataFrame, size: str) -> Bools:
    ignored = objects["crowd"].to_numpy() | objects["ignore"].to_numpy()
    return np.asarray(~ignored & within(objects["area"].to_numpy(), size))


def _ranked(rows: pd.DataFrame, label: Ints, classes: int) -> pd.DataFrame:
    sample, score = rows["sample"].to_numpy(), rows["score"].to_numpy()
    order = stable_order(sample)
    order = order[_by_falling_score(score[order])]
    order = order[stable_order(label[order])]
    sample, label = sample[order], label[order]
    by_image = stable_order(sample)
    rank = np.empty(len(order), dtype=np.int32)
    rank[by_image] = place_in_run((sample.astype(np.int64) * classes + label)[by_image])
    columns = {"sample": sample, "label": label, "rank": rank}
    columns |= {name: rows[name].to_numpy()[order] for name in ("score", *BOX_COLUMNS)}
    detections, capped = pd.DataFrame(columns, copy=False), rank >= MOST_DETECTIONS
    return detections[~capped].reset_index(drop=True) if capped.any() else detections


def _by_falling_score(score: Floats) -> Ints:
    # Scores are usually rounded, and ranking the few distinct ones lets the sort be a radix sort.
    codes, distinct = pd.factorize(score + 0.0)  # adding zero makes -0.0 and 0.0 one score
    return stable_order(np.argsort(np.argsort(-distinct))[codes])


def _units(objects: pd.DataFrame, detections: pd.DataFrame) -> pd.DataFrame:
    matched = detections["object"].to_numpy()
    score = np.full(len(objects), np.nan)
    score[matched[matched >= 0]] = detections["score"].to_numpy()[matched >= 0]
    counts = np.flatnonzero(counting_objects(objects, "all"))
    return pd.DataFrame(
        {
            "sample": objects["sample"].to_numpy()[counts],
            "label": objects["label"].to_numpy()[counts],
            "object": counts.astype(np.int32),
            "score": score[counts],
        }
    )


def _overlaps_across_classes(objects: pd.DataFrame, detections: pd.DataFrame) -> pd.DataFrame:
    pairs = overlaps(
        boxes_of(detections),
        detections["sample"].to_numpy(),
        boxes_of(objects),
        objects["sample"].to_numpy(),
        crowd=objects["crowd"].to_numpy(),
        least=_LEAST_OVERLAP_KEPT,
    )
    return pd.DataFrame(
        {
            "detection": pairs.detection.astype(np.int32),
            "object": pairs.truth.astype(np.int32),
            "iou": pairs.iou,
        }
    )
