"""A few samples with their boxes drawn, to show at a glance whether files were read right."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from PIL import Image

from slicewise.charts.drawing import Canvas, Mark
from slicewise.charts.photos import TRUTH_COLOUR, extent, marks_of, photo_of, stated_size
from slicewise.core.data import BOX_COLUMNS, Dataset
from slicewise.core.intake.check import Imported
from slicewise.core.readers.locators import Locators

_SIDE = 640
_MOST_BOXES, _MOST_LABELS = 30, 8


@dataclass(frozen=True, slots=True)
class Picture:
    sample: str
    image: Image.Image
    remark: str  # why there is no photo, or the sample's label


def pictures(
    imported: Imported, model: str | None, colour: str, count: int = 4
) -> Iterator[Picture]:
    """Draw the ground truth, and over it the most confident of one model's boxes."""
    dataset, images = imported.dataset, imported.images
    boxed = set(BOX_COLUMNS) <= set(dataset.truth.columns)
    if not boxed and images is None:
        return
    locators = Locators(dataset, images, ())
    places = np.full(len(dataset), -1) if images is None else images.places_of(dataset)
    rows, fractions = dataset.truth.head(0).assign(score=0.0), False
    if boxed and model is not None:
        inferences = imported.inferences[model]
        rows, fractions = inferences.aligned(dataset)[1], inferences.info["layout"]["fractions"]
    for sample in _telling_samples(dataset, rows, places >= 0, count):
        truth, found = (each[each["sample"] == sample] for each in (dataset.truth, rows))
        stated = stated_size(dataset, sample)
        photo = photo_of(locators, sample, stated, _SIDE / max(stated or [_SIDE]))
        if not photo.size[0]:
            photo = replace(photo, size=extent(truth, found) if boxed else (1, 1))
        width, height = (max(round(side * _SIDE / max(photo.size)), 1) for side in photo.size)
        canvas = Canvas(photo, (0, 0, *photo.size), (width, height), text=21)
        remark = photo.remark if places[sample] >= 0 else "no image"
        if boxed:
            found = found.nlargest(len(truth) + 2, "score")
            units = [photo.size if f else (1, 1) for f in (dataset.info["fractions"], fractions)]
            canvas.draw(
                [
                    *_marks(truth, dataset, units[0], TRUTH_COLOUR),
                    *_marks(found, dataset, units[1], colour),
                ]
            )
        else:
            remark = remark or ", ".join(map(str, truth["label"]))
        yield Picture(dataset.ids[sample], canvas.image, remark)


def _telling_samples(
    dataset: Dataset, rows: pd.DataFrame, has_photo: np.ndarray, count: int
) -> list[int]:
    """Spread over the samples that have the most to show."""
    filled = [
        np.bincount(each["sample"], minlength=len(dataset)) > 0 for each in (dataset.truth, rows)
    ]
    worth = 4 * has_photo + 2 * filled[0] + filled[1]
    best = np.flatnonzero(worth == worth.max())
    return list(dict.fromkeys(best[np.linspace(0, len(best) - 1, count).astype(int)].tolist()))


def _marks(
    rows: pd.DataFrame, dataset: Dataset, units: tuple[float, float], colour: str
) -> Iterator[Mark]:
    """Ground truth is labelled above its box and a detection below, so colour is not all."""
    rows = rows.head(_MOST_BOXES).rename(columns={"label": "class"})
    for at, mark in enumerate(marks_of(rows, dataset, units, colour)):
        if "score" in rows:
            mark = replace(
                mark, text=f"{mark.text[:30]} {rows['score'].iloc[at]:.2f}", text_at="bottom"
            )
        yield mark if at < _MOST_LABELS else replace(mark, text="")
