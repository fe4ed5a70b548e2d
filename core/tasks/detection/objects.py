"""The columns by which conditions choose objects, and the detections that go with them."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats
from slicewise.core.model.data import BOX_COLUMNS, OBJECT, Dataset
from slicewise.core.tasks.base import Objects
from slicewise.core.tasks.detection.info import truth_info
from slicewise.core.tasks.detection.judging import real_objects
from slicewise.core.tasks.detection.pixels import in_common_units
from slicewise.core.tasks.detection.protocol import COCO_SIZES
from slicewise.core.tasks.detection.truth import ATTRIBUTE


def objects_of(dataset: Dataset) -> Objects:
    """Return a dataset's true objects, with their class, size and attributes as columns."""
    truth = in_common_units(dataset, dataset.truth.head(0), fractions=False)[0]
    codes = truth["label"].cat.codes
    table = described(
        truth.assign(label=codes), truth["area"].to_numpy(), truth_info(dataset)["classes"]
    )
    known = len(table.columns)
    for column in [name for name in truth.columns if name.startswith(ATTRIBUTE)]:
        name = column.replace(ATTRIBUTE, OBJECT, 1)
        table[f"{name} (attribute)" if name in table else name] = truth[column]
    return Objects(
        table=table,
        counts=real_objects(truth),
        keys=lambda: _keys(dataset),
        attributes=list(table.columns[known:]),
    )


def described(rows: pd.DataFrame, area: Floats, classes: list[str]) -> pd.DataFrame:
    """Return the columns that both objects and detections have: class, size, area and sides.

    Args:
        rows: The objects or detections, with class numbers in `label`.
        area: Each one's area. Where it is NaN, the size, width and height are missing too.
        classes: The classes' names.
    """
    known = ~np.isnan(area)
    size = np.searchsorted([low for low, _ in COCO_SIZES.values()], area, side="right") - 1
    columns = {
        "class": pd.Categorical.from_codes(rows["label"], pd.Index(classes, dtype="str")),
        "size": pd.Categorical.from_codes(np.where(known, size, -1), pd.Index(list(COCO_SIZES))),
        "area": area,
        **{side: np.where(known, rows[side], np.nan) for side in ("width", "height")},
    }
    named = {f"{OBJECT}{name}": values for name, values in columns.items()}
    return pd.DataFrame({"sample": rows["sample"].to_numpy(), **named})


def _keys(dataset: Dataset) -> pd.Series:
    """Return a key for each object, made of its image, class and box.

    An object keeps its key through versions of a dataset, until its own label is corrected.
    """
    truth = dataset.truth
    parts = [dataset.ids[truth["sample"]], truth["label"], *(truth[side] for side in BOX_COLUMNS)]
    rows = zip(*(part.tolist() for part in parts), strict=True)
    return pd.Series(["{}: {} at {:g},{:g},{:g},{:g}".format(*row) for row in rows], dtype="str")
