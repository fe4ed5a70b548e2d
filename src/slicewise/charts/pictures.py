"""A few samples with their boxes drawn, to show at a glance whether files were read right."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from slicewise.core.data import BOX_COLUMNS, Dataset
from slicewise.core.errors import InputError
from slicewise.core.intake.check import Imported
from slicewise.core.readers.images import Images, Size

TRUTH_COLOUR = "#00c853"
_SIDE = 640
_PAPER = "#dfe3ea"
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
    places = np.full(len(dataset), -1) if images is None else images.places_of(dataset)
    rows, fractions = dataset.truth.head(0), False
    if boxed and model is not None:
        inferences = imported.inferences[model]
        rows, fractions = inferences.aligned(dataset)[1], inferences.info["layout"]["fractions"]
    for sample in _telling_samples(dataset, rows, places >= 0, count):
        truth, found = (each[each["sample"] == sample] for each in (dataset.truth, rows))
        stated = _stated_size(dataset, sample)
        image, remark = _photo(images, int(places[sample]), stated)
        if not boxed:
            label = ", ".join(map(str, truth["label"]))
            yield Picture(dataset.ids[sample], image or _blank((1, 1)), remark or label)
            continue
        if "score" in found:
            found = found.nlargest(len(truth) + 2, "score")
        size = stated or _extent(truth, found)
        image = image or _blank(size)
        _draw(image, truth, (1, 1) if dataset.info["fractions"] else size, TRUTH_COLOUR)
        _draw(image, found, (1, 1) if fractions else size, colour)
        yield Picture(dataset.ids[sample], image, remark)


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


def _stated_size(dataset: Dataset, sample: int) -> Size | None:
    row: Mapping[str, object] = dataset.metadata.iloc[sample].to_dict()  # type: ignore[assignment]
    sides = pd.to_numeric(pd.Series([row.get("width"), row.get("height")]), errors="coerce")
    return (int(sides[0]), int(sides[1])) if sides.between(1, 1e9).all() else None


def _photo(
    images: Images | None, place: int, stated: Size | None
) -> tuple[Image.Image | None, str]:
    if images is None or place < 0:
        return None, "no image"
    try:
        photo = images.load(images.names[place], within=_SIDE, labelled_as=stated)
    except InputError as error:
        return None, error.problems[0].remedy
    return photo.resize(_fitted(photo.size)), ""


def _extent(*tables: pd.DataFrame) -> Size:
    boxes = pd.concat([each[list(BOX_COLUMNS)] for each in tables])
    right, bottom = (boxes["x"] + boxes["width"]).max(), (boxes["y"] + boxes["height"]).max()
    return int(np.fmax(right, 1) * 1.1), int(np.fmax(bottom, 1) * 1.1)


def _fitted(size: Size) -> Size:
    return max(size[0] * _SIDE // max(size), 1), max(size[1] * _SIDE // max(size), 1)


def _blank(size: Size) -> Image.Image:
    return Image.new("RGB", _fitted(size), _PAPER)


def _draw(image: Image.Image, rows: pd.DataFrame, units: Size, colour: str) -> None:
    """Ground truth is labelled above its box and a detection below, so colour is not all."""
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(22)
    scale = np.tile(np.divide(image.size, units), 2)
    for at, row in enumerate(rows.head(_MOST_BOXES).to_dict("records")):
        x, y, width, height = (row[side] for side in BOX_COLUMNS)
        corners = np.clip([x, y, x + width, y + height] * scale, -_SIDE, 2 * _SIDE).tolist()
        pen.rectangle(corners, outline=colour, width=4)
        if at < _MOST_LABELS:
            text = " ".join(str(row["label"]).split())[:30]
            top = corners[1] - 26
            if "score" in row:
                text, top = f"{text} {row['score']:.2f}", corners[3]
            left = min(max(corners[0], 0), max(image.width - pen.textlength(text, font) - 8, 0))
            top = min(max(top, 0), image.height - 26)
            pen.rectangle((left, top, left + pen.textlength(text, font) + 8, top + 26), colour)
            pen.text((left + 4, top), text, "black", font)
