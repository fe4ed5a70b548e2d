"""Compares a model's masks with the true ones, and keeps each image's confusion matrix."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, JudgedInfo
from slicewise.core.model.notes import doubt, warning
from slicewise.core.model.packed_cells import PackedCell
from slicewise.core.parallel import on_all_cores
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.masks.runs import Runs, shared_pixels
from slicewise.core.tasks.base import JudgedTables
from slicewise.core.tasks.semantic.classes import (
    VOID,
    ModelClasses,
    ModelInfo,
    looked_up,
    true_classes,
    true_numbers,
)
from slicewise.core.tasks.semantic.confidence import CONFIDENCE, as_top_label, confidence_rows
from slicewise.core.tasks.semantic.mask_table import MASK, by_sample
from slicewise.core.tasks.semantic.regions import image_areas, true_regions

_TRIED_ELSEWHERE = 32  # masks, to test against chance


class SemanticInfo(JudgedInfo):
    """The keys of `Outcomes.info` that the scorecard reads."""

    classes: list[str]  # the true ones first
    numbers: list[tuple[int, int]]  # the class's number for each value in the model's masks
    has_confidences: bool


def judge(
    dataset: Dataset, rows: pd.DataFrame, info: ModelInfo
) -> tuple[JudgedTables, SemanticInfo]:
    """Return a model's outcomes. The arguments are those of `Task.judge`.

    The table `pairs` has the `count` of each image's pixels by `truth` and `predicted` class.
    `units` has each true region's `area`, and its `predicted` and `right` pixels. `spurious` has
    the same for the classes that an image lacks.

    Raises:
        SlicewiseError: If a mask has another size than the ground truth's.
    """
    truth, masks = by_sample(dataset.truth), by_sample(rows)
    _check_sizes(dataset, truth.loc[masks.index], masks)
    classes = ModelClasses(dataset, info["layout"], rows["value"].unique().tolist())
    numbers = true_numbers(dataset), classes.numbers
    count = partial(_pairs, truth[MASK].tolist(), numbers)
    samples, cells = masks.index.to_numpy(), masks[MASK].tolist()
    pairs = count(samples, cells)
    regions = _regions(pairs)
    true = true_regions(dataset)
    units = true.merge(regions.drop(columns="area"), how="left", on=["sample", "label"])

    has_map = masks[CONFIDENCE].notna()
    is_current = masks["counted_on"] == truth["digest"].loc[masks.index]
    tables: JudgedTables = {
        "units": units.fillna(0).astype(np.int64),
        "spurious": regions[regions["area"] == 0].reset_index(drop=True),
        "pairs": pairs,
        "images": pd.DataFrame({"area": image_areas(dataset)}),
        "masks": masks[[MASK]].reset_index(),
        "elsewhere": _tried_elsewhere(masks, true, count),
        "confidences": partial(
            _confidences, masks[CONFIDENCE][is_current], numbers, len(true_classes(dataset))
        ),
    }
    return tables, SemanticInfo(
        classes=classes.names,
        numbers=list(classes.numbers.items()),
        has_confidences=bool(is_current.any()),
        notes=_notes(classes, regions, int((has_map & ~is_current).sum())),
    )


def _check_sizes(dataset: Dataset, truth: pd.DataFrame, masks: pd.DataFrame) -> None:
    """Refuse stored masks that a correction of the ground truth has left with another size."""
    ours, theirs = (each[["mask_width", "mask_height"]].to_numpy() for each in (masks, truth))
    for at in np.flatnonzero((ours != theirs).any(axis=1))[:1]:
        sizes = "{} by {} pixels, and the ground truth's is {} by {}".format(*ours[at], *theirs[at])
        raise SlicewiseError(
            f"The model's mask of {quoted(dataset.ids[masks.index[at]])} is {sizes}. Upload masks "
            "of the ground truth's size."
        )


_Numbers = tuple[Mapping[int, int], Mapping[int, int]]  # of the truth's values, and the model's


def _pairs(
    true_cells: list[PackedCell], numbers: _Numbers, samples: Ints, cells: list[PackedCell]
) -> pd.DataFrame:
    """Count the scored pixels of some masks, each on the truth of one of `samples`."""

    def count(at: int) -> tuple[Ints, Ints, Ints]:
        return shared_pixels(Runs.unpacked(true_cells[samples[at]]), Runs.unpacked(cells[at]))

    found = on_all_cores(count, range(len(cells)))
    true, predicted, counts = (
        np.concatenate([np.zeros(0, dtype=np.int64), *(each[part] for each in found)])
        for part in range(3)
    )
    table = pd.DataFrame(
        {
            "sample": np.repeat(samples, [len(each[0]) for each in found]),
            "truth": looked_up(true, numbers[0]),
            "predicted": looked_up(predicted, numbers[1]),
            "count": counts,
        }
    )
    scored = table[table["truth"] != VOID]
    return scored.groupby(["sample", "truth", "predicted"], as_index=False)[["count"]].sum()


def _regions(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the true `area` and the `predicted` and `right` pixels of each class in each image."""
    count, is_right = pairs["count"], pairs["truth"] == pairs["predicted"]
    as_true = pd.DataFrame({"label": pairs["truth"], "area": count, "predicted": 0, "right": 0})
    as_predicted = pd.DataFrame(
        {"label": pairs["predicted"], "area": 0, "predicted": count, "right": count * is_right}
    )
    both = pd.concat([each.assign(sample=pairs["sample"]) for each in (as_true, as_predicted)])
    return both[both["label"] != VOID].groupby(["sample", "label"], as_index=False).sum()


def _tried_elsewhere(
    masks: pd.DataFrame, true: pd.DataFrame, count: partial[pd.DataFrame]
) -> pd.DataFrame:
    """Return the regions of a few images, each given another's mask, to show what chance scores."""
    has_several = true.groupby("sample").size().reindex(masks.index, fill_value=0) > 1
    sizes = [own for _, own in masks[has_several].groupby(["mask_width", "mask_height"])]
    alike = max(sizes, key=len, default=masks.head(0))
    tried = min(len(alike), _TRIED_ELSEWHERE)
    places = np.arange(tried) * len(alike) // max(tried, 1)
    others = alike[MASK].iloc[np.roll(places, tried // 2)].tolist()
    return _regions(count(alike.index.to_numpy()[places], others))


def _confidences(cells: pd.Series, numbers: _Numbers, classes: int) -> pd.DataFrame:
    """Return the pixels of each image by their predicted class, score and correctness."""
    by_image = zip(cells.index.tolist(), cells.tolist(), strict=True)
    parts = [confidence_rows(sample, cell, *numbers) for sample, cell in by_image]
    if not parts:
        return pd.DataFrame({"sample": np.zeros(0, dtype=np.int32)})
    columns = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    return as_top_label(pd.DataFrame(columns, copy=False), classes)


def _notes(classes: ModelClasses, regions: pd.DataFrame, stale_maps: int) -> list[str]:
    notes: list[str] = []
    if classes.strangers:
        notes.append(
            doubt(
                "unknown-classes",
                f"The ground truth lacks classes of its legend: {examples(classes.strangers)}.",
                "Spell them as the ground truth does" + option_hint("--class-map") + ".",
            )
        )
    areas = regions.groupby("label")["area"].sum()
    if absent := [classes.names[label] for label in areas.index[areas == 0]]:
        notes.append(
            f"A model gives pixels to {examples(absent)}, which no true pixel has. Each such class "
            "counts in its mIoU and Dice as 0."
        )
    if stale_maps:
        notes.append(
            warning(
                f"Calibration leaves out {counted(stale_maps, 'image')} whose true mask was "
                "corrected after the maps of confidence were read.",
                "Upload the model's folder again.",
            )
        )
    return notes
