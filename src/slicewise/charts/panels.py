"""One item of a gallery in pictures: the ground truth and each model, side by side."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from slicewise.charts.drawing import Box, Canvas, Mark, Photo, window_on
from slicewise.charts.photos import Figure, extent, figures_of, in_pixels, photo_of, stated_size
from slicewise.charts.sample_parts import as_jpeg
from slicewise.core.analysis.gallery.items import Gallery
from slicewise.core.phrases import short_name
from slicewise.core.readers.images.locators import Locators

THUMBNAIL, DETAIL = (600, 340), (640, 560)
_GAP, _ROW_HEIGHT = 4, 220
_MOST_MARKS = 40
_IGNORED_COLOUR = "#c3c9d2"
_ON_IT = 0.3  # the box IoU from which a detection is taken to be about an item
_UNDER_IT = 0.05

_Item = dict[Any, Any]
_Layers = list[list[Figure]]  # of one sample: its objects, then each model's detections


@dataclass(frozen=True, slots=True)
class Panels:
    """The pictures of one gallery item, as JPEG files."""

    jpegs: list[bytes]
    remark: str  # why there is no photo
    further: Sequence[tuple[str, bytes, str]] = ()  # each with its title and its caption


class Painter:
    """Draws gallery items on their photos.

    Args:
        gallery: The gallery.
        locators: Where the photos are.
        colours: Each model's colour.
    """

    def __init__(self, gallery: Gallery, locators: Locators, colours: Sequence[str]) -> None:
        self.gallery, self.locators = gallery, locators
        self._colours = [brightened(colour) for colour in colours]
        self._page = lru_cache(maxsize=4)(self._paint_page)

    def thumbnails(self, items: pd.DataFrame) -> list[Panels]:
        """Return a thumbnail for each of some rows of the gallery's `items`."""
        return self._page(tuple(items.index))

    def _paint_page(self, numbers: tuple[int, ...]) -> list[Panels]:
        items = self.gallery.unsorted.loc[list(numbers)].to_dict("records")
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(self._thumbnail, items, self._layers(items)))

    def _layers(self, items: list[_Item]) -> list[_Layers]:
        tables = self.gallery.marks(np.unique([item["sample"] for item in items]).astype(int))
        every = [figures_of(table, self.gallery.dataset) for table in tables]
        return [
            [[f for f in each if f.sample == item["sample"]] for each in every] for item in items
        ]

    def _thumbnail(self, item: _Item, layers: _Layers) -> Panels:
        """Draw the models' answers side by side, each over the item's true outline."""
        count = len(self._colours) if layers else 1
        across = 2 if count == 4 else min(count, 3)
        rows = ceil(count / across)
        width = (THUMBNAIL[0] - _GAP * (across - 1)) // across
        size = width, THUMBNAIL[1] if rows == 1 else _ROW_HEIGHT
        scene = _Scene(self, item, layers, size, zoomed=True)
        sheet = Image.new("RGB", (THUMBNAIL[0], rows * (size[1] + _GAP) - _GAP), "white")
        titles = ["Baseline", "Candidate"]
        if self.gallery.lineup.has_further:
            titles = [short_name(name, width // 12) for name in self.gallery.names]
        for at in range(count):
            found = [each for each in scene.found(at, self._colours[at]) if each.strong]
            canvas = scene.canvas(20).draw([*scene.outlines(), *found])
            if count > 1:
                canvas.write(titles[at], self._colours[at], 0, 0)
            row, column = divmod(at, across)
            sheet.paste(canvas.image, (column * (size[0] + _GAP), row * (size[1] + _GAP)))
        return Panels([as_jpeg(sheet)], scene.photo.remark)

    def detail(self, item: pd.Series, *, zoomed: bool) -> Panels:
        """Return large pictures of the ground truth and of each model, `zoomed` on the item or not.

        A sample with nothing to draw has one picture.
        """
        (layers,) = self._layers([item.to_dict()])
        scene = _Scene(self, item.to_dict(), layers, DETAIL, zoomed=zoomed)
        panels = [scene.truth()]
        if layers:
            panels += [scene.outlines() + scene.found(*each) for each in enumerate(self._colours)]
        jpegs = [as_jpeg(scene.canvas(22).draw(marks).image) for marks in panels]
        return Panels(jpegs, scene.photo.remark)


class _Scene:
    """One item's photo, read and cropped once, and the marks that can be drawn on it."""

    def __init__(
        self, painter: Painter, item: _Item, layers: _Layers, size: tuple[int, int], *, zoomed: bool
    ) -> None:
        self._item, self._layers = item, layers
        self._box: Box = (
            (item["x"], item["y"], item["width"], item["height"]) if layers else (0,) * 4
        )
        stated = stated_size(painter.gallery.dataset, item["sample"])
        zoomed, fractions, scale = zoomed and bool(layers), painter.gallery.in_fractions, 1.0
        if stated and not fractions:
            # A JPEG decodes several times as fast at the scale that it is needed at.
            blank = Photo(image=None, size=stated)
            scale = size[0] / window_on(blank, self._box if zoomed else None, size[0] / size[1])[2]
        self.photo = photo_of(painter.locators, item["sample"], stated, scale)
        if not self.photo.size[0]:
            guess = extent(chain(*layers)) if layers and not fractions else (4, 3)
            self.photo = replace(self.photo, size=guess)
        if not zoomed and size == DETAIL:
            tall = size[0] * self.photo.size[1] / self.photo.size[0]
            size = size[0], round(min(max(tall, 200), 700))
        self._units = self.photo.size if fractions else (1, 1)
        box = in_pixels(self._box, self._units) if zoomed else None
        window = window_on(self.photo, box, size[0] / size[1])
        self._background = Canvas(self.photo, window, size)

    def canvas(self, text: int) -> Canvas:
        """Return a fresh canvas of the photo, with the font size `text`."""
        return self._background.copy(text)

    def truth(self) -> list[Mark]:
        """Return the marks of the true objects. Only the item's own is labelled, if it has one."""
        marks = []
        for each in self._layers[0] if self._layers else ():
            mark, own = each.mark, self._item["object"] in (each.object, -1)
            if each.state == "ignored":
                mark = replace(mark, text=f"{mark.text} (ignored)", colour=_IGNORED_COLOUR)
            is_strong = own and each.state != "ignored"
            marks.append(replace(mark, strong=is_strong, text=mark.text if own else ""))
        return self._placed(marks)

    def outlines(self) -> list[Mark]:
        """Return dashed outlines of the item's object, or of the objects under a false alarm."""
        own, box = self._item["object"] >= 0, in_pixels(self._box, self._units)
        return [
            replace(mark, text="" if own else mark.text, dashed=True, points=None)
            for mark in self.truth()
            if mark.strong and (own or _iou(mark.box, box) > _UNDER_IT)
        ]

    def found(self, model: int, colour: str) -> list[Mark]:
        """Return a model's detections at its threshold, and its best lower one for the item."""
        marks: list[Mark] = []
        answered = False
        for each in self._layers[model + 1] if self._layers else ():
            about, below = self._is_about(each, model), each.state == "below"
            if not below or (about and not answered):
                name = "" if each.mark.text == self._item["class"] else each.mark.text
                remark = ", too low" if below else ""
                text = f"{name} {each.score:.2f}{remark}" if about else ""
                looks: Any = {"colour": colour, "text_at": "bottom", "dashed": below}
                marks.append(replace(each.mark, text=text, strong=about, **looks))
            answered |= about
        return self._placed(marks)

    def _is_about(self, detection: Figure, model: int) -> bool:
        """Return whether a model's detection is aimed at the item, or is the same false alarm."""
        item = self._item
        if item["object"] >= 0:
            return bool(detection.object == item["object"])
        if item["owner"] == model:
            return bool(detection.number == item["detection"])
        return (
            detection.mark.text == item["class"] and _iou(detection.mark.box, self._box) >= _ON_IT
        )

    def _placed(self, marks: list[Mark]) -> list[Mark]:
        """Return the marks in pixels, cut to a number that keeps the strong ones."""
        first = sorted(marks, key=lambda mark: not mark.strong)[:_MOST_MARKS]
        return [replace(mark, box=in_pixels(mark.box, self._units)) for mark in first]


def _iou(a: Box, b: Box) -> float:
    wide, tall = (max(min(a[n] + a[n + 2], b[n] + b[n + 2]) - max(a[n], b[n]), 0) for n in (0, 1))
    return wide * tall / max(a[2] * a[3] + b[2] * b[3] - wide * tall, 1e-12)


def brightened(colour: str) -> str:
    """Return a lighter shade of a `#rrggbb` colour, which shows on a night scene."""
    return "#" + "".join(f"{round(v + (255 - v) * 0.3):02x}" for v in bytes.fromhex(colour[1:]))
