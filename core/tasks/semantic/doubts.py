"""Signs of misread masks: they have other class numbers, are of other images, or are the truth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slicewise.core.messages import option_hint
from slicewise.core.model.notes import Note, doubt
from slicewise.core.phrases import listed, quoted
from slicewise.core.stats.chance import skill_of_overlaps
from slicewise.core.tasks.doubts import LEAST_FOR_A_COPY, chance_doubts, copy_doubt
from slicewise.core.tasks.semantic.classes import VOID

_FITS, _FAR_BETTER = 0.3, 5  # an IoU, and how many times that of either class with its namesake
_LEAST_IMAGES, _MOST_NAMED = 5, 3


def image_ious(regions: pd.DataFrame) -> pd.Series:
    """Return the mean IoU of each image's true regions, by its sample."""
    true = regions[regions["area"] > 0]
    ious = true["right"] / (true["area"] + true["predicted"] - true["right"])
    return ious.groupby(true["sample"]).mean()


def copy_doubts(pairs: pd.DataFrame) -> list[Note]:
    """Doubt many masks in which every scored pixel is right."""
    is_copy = (pairs["truth"] == pairs["predicted"]).all()
    return [copy_doubt()] if is_copy and pairs["sample"].nunique() >= LEAST_FOR_A_COPY else []


def other_image_doubts(units: pd.DataFrame, elsewhere: pd.DataFrame) -> list[Note]:
    """Doubt masks that fit other images as well as their own, as misnumbered files do.

    Args:
        units: The true regions, with the model's pixels.
        elsewhere: The same for a few images, each given the mask of another.
    """
    shuffled = image_ious(elsewhere)
    own = image_ious(units).loc[shuffled.index]
    return chance_doubts(skill_of_overlaps(own.to_numpy(), shuffled.to_numpy()))


def numbering_doubts(pairs: pd.DataFrame, classes: Sequence[str]) -> list[Note]:
    """Doubt a model that finds a class well, but under the number of another.

    A class that the model merges into another is no such sign, since that other still fits itself.
    """
    cells = pairs.groupby(["truth", "predicted"], as_index=False).agg(
        count=("count", "sum"), images=("count", "size")
    )
    true, given = (cells.groupby(side)["count"].transform("sum") for side in ("truth", "predicted"))
    cells["iou"] = cells["count"] / (true + given - cells["count"])
    own = cells[cells["truth"] == cells["predicted"]].set_index("truth")["iou"]
    as_it_is = np.maximum(cells["truth"].map(own).fillna(0), cells["predicted"].map(own).fillna(0))
    is_moved = (cells["iou"] >= _FITS) & (cells["iou"] > _FAR_BETTER * as_it_is)
    moved = cells[is_moved].sort_values("count", ascending=False)
    if 2 * len(moved) < cells["truth"].nunique():  # a rare class may be mistaken by chance
        moved = moved[moved["images"] >= _LEAST_IMAGES]
    if moved.empty or cells["predicted"].nunique() < 2:
        return []
    cases = [
        f"{'void' if theirs == VOID else quoted(classes[theirs])} lies on {quoted(classes[ours])}"
        for ours, theirs in moved[["truth", "predicted"]].to_numpy()[:_MOST_NAMED].tolist()
    ]
    return [
        doubt(
            "class-numbers",
            f"Its classes seem to be numbered otherwise than the ground truth's: {listed(cases)}.",
            "Shift its numbers"
            + option_hint("--class-shift")
            + ", or say what each stands for"
            + option_hint("--class-map")
            + ".",
        )
    ]
