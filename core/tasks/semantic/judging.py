"""Compares a model's masks with the true ones, and keeps each image's confusion matrix."""

from collections.abc import Iterator, Mapping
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
from slicewise.core.tasks.semantic.confidence import CONFIDENCE, PixelScores
from slicewise.core.tasks.semantic.mask_table import MASK, by_sample
from slicewise.core.tasks.semantic.orientation import grid_of, orientation_doubts
from slicewise.core.tasks.semantic.regions import image_areas, true_regions

_MASKS_AT_ONCE = 8
_TRIED_ELSEWHERE = 32  # masks, to test against chance
_TRIED_TURNED = 16  # masks, to see whether they are mirrored or turned


class SemanticInfo(JudgedInfo):
    """The keys of `Outcomes.info` that the scorecard reads."""

    classes: list[str]  # the true ones first
    numbers: list[tuple[int, int]]  # the class's number for each value in the model's masks
    true_numbers: list[tuple[int, int]]  # and for each in the ground truth's
    scores_foreground: bool  # whether its maps hold the probability of the second of two classes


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
    maps = masks[CONFIDENCE][is_current]
    has_two_classes = len(true_classes(dataset)) == 2
    tables: JudgedTables = {
        "units": units.fillna(0).astype(np.int64),
        "spurious": regions[regions["area"] == 0].reset_index(drop=True),
        "pairs": pairs,
        "images": pd.DataFrame({"area": image_areas(dataset)}),
        "masks": masks[[MASK]].reset_index(),
        "elsewhere": _tried_elsewhere(masks, true, count),
        "confidences": maps.reset_index(),
    }
    return tables, SemanticInfo(
        classes=classes.names,
        numbers=list(classes.numbers.items()),
        true_numbers=list(numbers[0].items()),
        scores_foreground=has_two_classes and PixelScores(*numbers).are_of_the_foreground(maps),
        notes=[
            *orientation_doubts(_grids(truth, masks, true, numbers)),
            *_notes(classes, regions, int((has_map & ~is_current).sum())),
        ],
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
    size = max(0, *numbers[1].values()) + 2  # the model's classes, and void
    most = max(0, *numbers[0].values()) + 1

    def count(places: range) -> Ints:
        found = [
            shared_pixels(Runs.unpacked(true_cells[samples[at]]), Runs.unpacked(cells[at]))
            for at in places
        ]
        at = np.repeat(places, [len(counts) for _, _, counts in found])
        true, predicted, counts = np.concatenate(found, axis=1)
        true, predicted = looked_up(true, numbers[0]), looked_up(predicted, numbers[1])
        # Several values may stand for one class.
        scored, shape = true != VOID, (len(cells), most, size)
        keys = np.ravel_multi_index((at[scored], true[scored], predicted[scored] + 1), shape)
        keys, place = np.unique(keys, return_inverse=True)
        at, true, predicted = np.unravel_index(keys, shape)
        sums = np.bincount(place, counts[scored])
        return np.array([samples[at], true, predicted - 1, sums], dtype=np.int32)

    every = range(len(cells))
    groups = [every[first : first + _MASKS_AT_ONCE] for first in every[::_MASKS_AT_ONCE]]
    found = [np.zeros((4, 0), dtype=np.int32), *on_all_cores(count, groups)]
    names = ["sample", "truth", "predicted", "count"]
    return pd.DataFrame(dict(zip(names, np.concatenate(found, axis=1), strict=True)), copy=False)


def _regions(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the true `area` and the `predicted` and `right` pixels of each class in each image."""

    def summed(side: str, kept: pd.Series | slice) -> pd.Series:
        by_region = pairs[kept].groupby(["sample", side])["count"].sum()
        return by_region.rename_axis(["sample", "label"])

    columns = {
        "area": summed("truth", slice(None)),
        "predicted": summed("predicted", pairs["predicted"] != VOID),
        "right": summed("truth", pairs["truth"] == pairs["predicted"]),
    }
    return pd.DataFrame(columns).fillna(0).sort_index().reset_index().astype(np.int64)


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


def _grids(
    truth: pd.DataFrame, masks: pd.DataFrame, true: pd.DataFrame, numbers: _Numbers
) -> Iterator[tuple[Ints, Ints]]:
    """Yield coarse grids of the true and the given classes, for a few images that have several."""

    def grid(cell: PackedCell, own: Mapping[int, int]) -> Ints:
        mask = Runs.unpacked(cell)
        return grid_of(mask, looked_up(mask.values, own))

    samples = masks.index[true.groupby("sample").size().reindex(masks.index, fill_value=0) > 1]
    for sample in samples[:: len(samples) // _TRIED_TURNED + 1]:
        yield grid(truth[MASK].loc[sample], numbers[0]), grid(masks[MASK].loc[sample], numbers[1])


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
