"""A few samples with their boxes drawn, to show at a glance whether files were read right."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
from PIL import Image

from slicewise.charts.drawing import Canvas, Mark
from slicewise.charts.photos import (
    TRUTH_COLOUR,
    Figure,
    extent,
    figures_of,
    in_pixels,
    photo_of,
    stated_size,
)
from slicewise.core.intake.check import Imported
from slicewise.core.model.data import BOX_COLUMNS, Dataset
from slicewise.core.readers.images.locators import Locators

_SIDE = 640
_MOST_BOXES, _MOST_LABELS = 30, 8


@dataclass(frozen=True, slots=True)
class Picture:
    """A sample's id, and its image with any boxes drawn."""

    sample: str
    image: Image.Image
    remark: str  # why there is no photo, or the sample's label


def pictures(
    imported: Imported, model: str | None, colour: str, count: int = 4
) -> Iterator[Picture]:
    """Yield a few samples with the ground truth drawn, and one model's most confident boxes.

    Args:
        imported: The files as they were read.
        model: The model's name, or None for the ground truth alone.
        colour: The model's colour.
        count: The most pictures to yield.
    """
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
        tables = [truth, found.nlargest(len(truth) + 2, "score")] if boxed else []
        layers = [
            figures_of(each.head(_MOST_BOXES).rename(columns={"label": "class"}), dataset)
            for each in tables
        ]
        stated = stated_size(dataset, sample)
        photo = photo_of(locators, sample, stated, _SIDE / max(stated or [_SIDE]))
        if not photo.size[0]:
            photo = replace(photo, size=extent(chain(*layers)))
        width, height = (max(round(side * _SIDE / max(photo.size)), 1) for side in photo.size)
        canvas = Canvas(photo, (0, 0, *photo.size), (width, height), text=21)
        units = [
            photo.size if each else (1, 1) for each in (dataset.info.get("fractions"), fractions)
        ]
        canvas.draw(list(chain(*map(_marks, layers, units, (TRUTH_COLOUR, colour)))))
        remark = photo.remark if places[sample] >= 0 else "no image"
        label = "" if boxed else ", ".join(map(str, truth["label"].dropna()))
        yield Picture(dataset.ids[sample], canvas.image, remark or label)


def _telling_samples(
    dataset: Dataset, rows: pd.DataFrame, has_photo: np.ndarray, count: int
) -> list[int]:
    """Choose evenly among the samples with the most to show: a photo, truth and detections."""
    filled = [
        np.bincount(each["sample"], minlength=len(dataset)) > 0 for each in (dataset.truth, rows)
    ]
    worth = 4 * has_photo + 2 * filled[0] + filled[1]
    best = np.flatnonzero(worth == worth.max())
    return list(dict.fromkeys(best[np.linspace(0, len(best) - 1, count).astype(int)].tolist()))


def _marks(figures: list[Figure], units: tuple[float, float], colour: str) -> Iterator[Mark]:
    """Yield the figures' marks, labelled above for the ground truth and below for a detection.

    That tells the two apart without relying on colour.
    """
    for at, figure in enumerate(figures):
        mark = replace(figure.mark, box=in_pixels(figure.mark.box, units), colour=colour)
        if figure.score is not None:
            mark = replace(mark, text=f"{mark.text[:30]} {figure.score:.2f}", text_at="bottom")
        yield mark if at < _MOST_LABELS else replace(mark, text="")
