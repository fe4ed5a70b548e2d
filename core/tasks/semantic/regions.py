"""Regions, which are this task's objects. A region is all the pixels of one class in one image."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.model.data import OBJECT, Dataset
from slicewise.core.tasks.base import Objects
from slicewise.core.tasks.semantic.classes import VOID, true_classes

# The share of its image from which a region has each size. Shares suit images of any resolution.
SIZES = {"small": 0.0, "medium": 0.01, "large": 0.1}


def true_regions(dataset: Dataset) -> pd.DataFrame:
    """Return the `sample`, `label` and `area` of each true region, sorted by the first two."""
    rows = dataset.truth[["sample", "area"]].assign(label=dataset.truth["label"].cat.codes)
    scored = rows[rows["label"] != VOID]
    return scored.groupby(["sample", "label"], as_index=False)[["area"]].sum()


def image_areas(dataset: Dataset) -> Ints:
    """Return the number of pixels in each image, the void ones too."""
    truth = dataset.truth
    return np.bincount(truth["sample"], truth["area"], len(dataset)).astype(np.int64)


def described(regions: pd.DataFrame, images: Ints, classes: list[str]) -> pd.DataFrame:
    """Return the columns by which conditions choose regions: class, size and area.

    Args:
        regions: Each one's `sample`, `label` and `area`.
        images: The number of pixels in each image.
        classes: The classes' names.
    """
    sample, area = regions["sample"].to_numpy(), regions["area"].to_numpy()
    size = np.searchsorted(list(SIZES.values()), area / images[sample], side="right") - 1
    columns = {
        "class": pd.Categorical.from_codes(regions["label"], pd.Index(classes, dtype="str")),
        "size": pd.Categorical.from_codes(size, pd.Index(list(SIZES))),
        "area": area,
    }
    return pd.DataFrame({"sample": sample, **{OBJECT + name: own for name, own in columns.items()}})


def objects_of(dataset: Dataset) -> Objects:
    """Return a dataset's true regions, in the order of the units."""
    table = described(true_regions(dataset), image_areas(dataset), true_classes(dataset))

    def keys() -> pd.Series:
        rows = zip(dataset.ids[table["sample"]], table[f"{OBJECT}class"], strict=True)
        return pd.Series([f"{image}: {name}" for image, name in rows], dtype="str")

    return Objects(table=table, counts=np.ones(len(table), dtype=bool), keys=keys, attributes=[])
