"""One item of a gallery in pictures: the ground truth and each model, side by side."""

import io
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from slicewise.charts.drawing import Box, Canvas, Mark, Photo, window_on
from slicewise.charts.photos import TRUTH_COLOUR, extent, marks_of, photo_of, stated_size
from slicewise.core.analysis.gallery import Gallery
from slicewise.core.data import BOX_COLUMNS
from slicewise.core.readers.locators import Locators

THUMBNAIL, DETAIL = (600, 340), (640, 560)
_GAP = 4
_MOST_MARKS = 40
_IGNORED_COLOUR = "#c3c9d2"
_ON_IT = 0.3  # the box IoU from which a detection is taken to be about an item


@dataclass(frozen=True, slots=True)
class Panels:
    jpegs: list[bytes]
    remark: str  # why there is no photo


class Painter:
    def __init__(self, gallery: Gallery, locators: Locators, colours: Sequence[str]) -> None:
        self._gallery, self._locators = gallery, locators
        self._colours = [_brightened(colour) for colour in colours]

    def thumbnails(self, items: pd.DataFrame) -> list[Panels]:
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(self._thumbnail, (item for _, item in items.iterrows())))

    def _thumbnail(self, item: pd.Series) -> Panels:
        """Each model's answer beside the other's, over the item's true outline."""
        marks = self._gallery.marks(item["sample"])
        count = 1 if marks is None else len(self._colours)
        size = (THUMBNAIL[0] - _GAP * (count - 1)) // count, THUMBNAIL[1]
        scene = _Scene(self._gallery, self._locators, item, marks, size, zoomed=True)
        sheet = Image.new("RGB", THUMBNAIL, "white")
        for at in range(count):
            found = [each for each in scene.found(at, self._colours[at]) if each.strong]
            canvas = scene.canvas(20).draw([*scene.outlines(), *found])
            if count > 1:
                canvas.write(("Baseline", "Candidate")[at], self._colours[at], 0, 0)
            sheet.paste(canvas.image, (at * (size[0] + _GAP), 0))
        return Panels([_jpeg(sheet)], scene.photo.remark)

    def detail(self, item: pd.Series, *, zoomed: bool) -> Panels:
        """The ground truth, then each model. A sample with nothing to draw has one picture."""
        marks = self._gallery.marks(item["sample"])
        scene = _Scene(self._gallery, self._locators, item, marks, DETAIL, zoomed=zoomed)
        layers = [scene.truth()]
        if marks is not None:
            layers += [scene.outlines() + scene.found(*each) for each in enumerate(self._colours)]
        jpegs = [_jpeg(scene.canvas(22).draw(layer).image) for layer in layers]
        return Panels(jpegs, scene.photo.remark)


class _Scene:
    def __init__(
        self,
        gallery: Gallery,
        locators: Locators,
        item: pd.Series,
        marks: tuple[pd.DataFrame, list[pd.DataFrame]] | None,
        size: tuple[int, int],
        *,
        zoomed: bool,
    ) -> None:
        self._dataset, self._item, self._marks = gallery.dataset, item, marks
        stated = stated_size(gallery.dataset, item["sample"])
        zoomed, scale = zoomed and marks is not None, 1.0
        if stated and not gallery.in_fractions:
            # A JPEG decodes several times as fast at the scale that it is needed at.
            box = self._box((1, 1)) if zoomed else None
            scale = size[0] / window_on(Photo(image=None, size=stated), box, size[0] / size[1])[2]
        self.photo = photo_of(locators, item["sample"], stated, scale)
        if not self.photo.size[0]:
            drawn = marks is not None and not gallery.in_fractions
            guess = extent(marks[0], *marks[1]) if marks and drawn else (4, 3)
            self.photo = replace(self.photo, size=guess)
        if not zoomed and size == DETAIL:
            size = (
                size[0],
                round(np.clip(size[0] * self.photo.size[1] / self.photo.size[0], 200, 700)),
            )
        self._size, self._units = size, self.photo.size if gallery.in_fractions else (1, 1)
        box = self._box(self._units) if zoomed else None
        self._window = window_on(self.photo, box, size[0] / size[1])

    def _box(self, units: tuple[float, float]) -> Box:
        x, y, width, height = (self._item[s] * units[at % 2] for at, s in enumerate(BOX_COLUMNS))
        return x, y, width, height

    def canvas(self, text: int) -> Canvas:
        return Canvas(self.photo, self._window, self._size, text)

    def truth(self) -> list[Mark]:
        if self._marks is None:
            return []
        rows = self._marks[0]
        own = (rows.index == self._item["object"]) | (self._item["object"] < 0)
        return [
            replace(
                mark,
                strong=bool(strong and not ignored),
                text=f"{mark.text}{' (ignored)' * ignored}" * bool(strong),
                colour=_IGNORED_COLOUR if ignored else mark.colour,
            )
            for mark, strong, ignored in self._drawn(rows, own, TRUTH_COLOUR, rows["ignored"])
        ]

    def outlines(self) -> list[Mark]:
        """The item's object, or for a false alarm all objects, to hold detections against."""
        return [replace(m, text="", dashed=True, points=None) for m in self.truth() if m.strong]

    def found(self, model: int, colour: str) -> list[Mark]:
        """Detections at the threshold, and the best one below it that is about the item."""
        if self._marks is None:
            return []
        rows, item = self._marks[1][model].sort_values("score", ascending=False), self._item
        if item["object"] >= 0:
            about = (rows["object"] == item["object"]).to_numpy()
        elif item["owner"] == model:
            about = rows.index == item["detection"]
        else:
            about = (_ious(rows, self._box((1, 1))) >= _ON_IT) & (rows["class"] == item["class"])
        below, about = (rows["state"] == "below").to_numpy(), np.asarray(about)
        kept = ~below | (about & (np.cumsum(about) == 1))
        rows, about = rows[kept], about[kept]
        return [
            replace(
                mark,
                text=_tag(mark.text, row, item) * bool(strong),
                text_at="bottom",
                strong=bool(strong),
                dashed=row["state"] == "below",
            )
            for mark, strong, row in self._drawn(rows, about, colour, rows.to_dict("records"))
        ]

    def _drawn(
        self, rows: pd.DataFrame, strong: np.ndarray, colour: str, beside: Iterable[Any]
    ) -> Iterator[tuple[Mark, bool, Any]]:
        first = np.argsort(~strong, kind="stable")[:_MOST_MARKS]
        marks = marks_of(rows.iloc[first], self._dataset, self._units, colour)
        return zip(marks, strong[first], np.array(list(beside), dtype=object)[first], strict=True)


def _tag(name: str, detection: dict[Any, Any], item: pd.Series) -> str:
    score = f"{detection['score']:.2f}{', too low' * (detection['state'] == 'below')}"
    return score if name == item["class"] else f"{name} {score}"


def _ious(rows: pd.DataFrame, box: Box) -> np.ndarray:
    ours, theirs = rows[list(BOX_COLUMNS)].to_numpy(float), np.array(box)
    far = np.minimum(ours[:, :2] + ours[:, 2:], theirs[:2] + theirs[2:])
    shared = np.maximum(far - np.maximum(ours[:, :2], theirs[:2]), 0).prod(axis=1)
    union = ours[:, 2:].prod(axis=1) + theirs[2:].prod() - shared
    return np.asarray(shared / np.maximum(union, 1e-12))


def _brightened(colour: str) -> str:
    """A model's colour, light enough to show on a night scene."""
    return "#" + "".join(f"{round(v + (255 - v) * 0.3):02x}" for v in bytes.fromhex(colour[1:]))


def _jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=88, subsampling=0)
    return buffer.getvalue()
