"""One region of a gallery in pictures: the masks over the photo, and the pixels that changed."""

import colorsys
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageColor

from slicewise.charts.drawing import Box, Canvas, Photo, window_on
from slicewise.charts.panels import DETAIL, THUMBNAIL, Panels, brightened
from slicewise.charts.photos import TRUTH_COLOUR, photo_of
from slicewise.charts.sample_parts import as_jpeg
from slicewise.core.analysis.gallery.items import Gallery
from slicewise.core.arrays import Bools, Ints
from slicewise.core.parallel import on_all_cores
from slicewise.core.phrases import counted, short_name
from slicewise.core.readers.images.locators import Locators

BROKEN_COLOUR, FIXED_COLOUR = "#ff2d3d", "#29b6ff"
_GAP, _ASPECT = 4, 1.5
_SHADE = "#10151c"
_LEAST_NAMED = 0.02  # the share of a picture from which another class is named on it
_STRIPE = 4


class MaskPainter:
    """Draws the items of a gallery whose task gives a class to each pixel.

    The arguments are those of `Painter`.
    """

    def __init__(self, gallery: Gallery, locators: Locators, colours: Sequence[str]) -> None:
        self.gallery, self.locators = gallery, locators
        self._colours = [brightened(colour) for colour in colours]
        self._page = lru_cache(maxsize=4)(self._paint_page)

    @staticmethod
    def legend(gallery: Gallery) -> str:
        """Return a caption that explains the thumbnails."""
        changes = "Solid red pixels broke, and striped blue ones were fixed."
        if not gallery.lineup.has_baseline:
            changes = "Red pixels are wrong."
        return f"Green is the true region, and each model's has its colour. {changes}"

    def thumbnails(self, items: pd.DataFrame) -> list[Panels]:
        """Return a thumbnail for each of some rows of the gallery's `items`."""
        return self._page(tuple(items.index))

    def _paint_page(self, numbers: tuple[int, ...]) -> list[Panels]:
        items = self.gallery.unsorted.loc[list(numbers)].to_dict("records")
        return on_all_cores(self._thumbnail, items)

    def _thumbnail(self, item: dict[Any, Any]) -> Panels:
        """Draw the item's class as each model has it, then as it truly is, and what changed."""
        width = (THUMBNAIL[0] - _GAP) // 2
        size = width, round(width / _ASPECT)
        scene, lineup = _Scene(self, item, size, zoomed=True), self.gallery.lineup
        titles = ["Baseline", "Candidate"]
        if lineup.has_further or not lineup.has_baseline:
            titles = [short_name(name, width // 16) for name in self.gallery.names]
        changed = "Broken and fixed" if lineup.has_baseline else "Wrong"
        tiles = [
            *zip(
                map(scene.region, scene.predicted, self._colours),
                titles,
                self._colours,
                strict=True,
            ),
            (scene.region(scene.truth, TRUTH_COLOUR), "Truth", TRUTH_COLOUR),
            (scene.changes(), changed, "#ffffff"),
        ]
        height = ceil(len(tiles) / 2) * (size[1] + _GAP) - _GAP
        sheet = Image.new("RGB", (THUMBNAIL[0], height), "white")
        for at, (canvas, title, colour) in enumerate(tiles):
            canvas.write(title, colour, 0, 0)
            row, column = divmod(at, 2)
            sheet.paste(canvas.image, (column * (size[0] + _GAP), row * (size[1] + _GAP)))
        return Panels([as_jpeg(sheet)], scene.photo.remark)

    def detail(self, item: pd.Series, *, zoomed: bool) -> Panels:
        """Return large pictures of all classes in the truth and each model, and of what changed."""
        size = DETAIL[0], round(DETAIL[0] / _ASPECT)
        scene = _Scene(self, item.to_dict(), size, zoomed=zoomed)
        overlays = [scene.classes(pixels) for pixels in (scene.truth, *scene.predicted)]
        broken, fixed = (counted(count, "pixel") for count in scene.changed_counts)
        title = "Broken and fixed pixels"
        caption = f"For {item['class']}: {broken} broke (solid red), {fixed} fixed (striped blue)."
        if not self.gallery.lineup.has_baseline:
            title, caption = "Wrong pixels", f"For {item['class']}: {broken} wrong (red)."
        further = [(title, as_jpeg(scene.changes().image), caption)]
        if scene.photo.image is not None:
            further.insert(0, ("Photo", as_jpeg(scene.canvas().image), ""))
        return Panels([as_jpeg(each.image) for each in overlays], scene.photo.remark, further)


def changed_pixels(truth: Ints, old: Ints, new: Ints, label: int) -> tuple[Bools, Bools]:
    """Return the pixels that broke and that were fixed, as to whether they have one class.

    >>> changed = changed_pixels(*np.array([[1, 1, 0, -1], [1, 0, 0, 0], [0, 1, 1, 1]]), 1)
    >>> [each.tolist() for each in changed]
    [[True, False, True, False], [False, True, False, False]]
    """
    is_right = (new == label) == (truth == label)
    differs = ((old == label) != (new == label)) & (truth >= 0)
    return differs & ~is_right, differs & is_right


class _Scene:
    """One item's photo and masks, cut to the part that is shown and scaled to a size.

    Attributes:
        photo: The photo, or a blank.
        truth: The true class of each pixel that is shown.
        predicted: The same for each model. One with no inference has only void pixels.
        changed_counts: The numbers of broken and of fixed pixels in the whole image.
    """

    def __init__(
        self, painter: MaskPainter, item: dict[Any, Any], size: tuple[int, int], *, zoomed: bool
    ) -> None:
        lineup = painter.gallery.lineup
        self._names, truth, given = painter.gallery.label_maps(item["sample"])
        predicted = [np.full_like(truth, -1) if each is None else each for each in given]
        self._label = label = self._names.index(item["class"])
        old = predicted[0] if lineup.has_baseline else truth
        changed = changed_pixels(truth, old, predicted[lineup.candidate], label)
        self.changed_counts = [int(np.count_nonzero(each)) for each in changed]

        full = truth.shape[1], truth.shape[0]
        blank = Photo(image=None, size=full)
        owner = predicted[item["owner"]] if item["owner"] >= 0 else truth
        box = _box_around((owner == label) | changed[0]) if zoomed else None
        self._window = window_on(blank, box, size[0] / size[1])
        photo = photo_of(painter.locators, item["sample"], full, size[0] / self._window[2])
        # Masks say enough by themselves, so the lack of any photos needs no remark on each card.
        self.photo = photo if painter.locators.are_images else replace(photo, remark="")
        self._background = Canvas(self.photo, self._window, size)
        self.truth, *self.predicted = (self._shown(each, -1) for each in (truth, *predicted))
        self._broken, self._fixed = (self._shown(each, False) for each in changed)

    def _shown(self, pixels: np.ndarray, outside: int) -> np.ndarray:
        """Return the nearest of some pixels to each of the picture's."""
        left, top, wide, _ = self._window
        width, height = self._background.image.size
        columns, rows = (
            np.floor(start + (np.arange(count) + 0.5) * wide / width).astype(int)
            for start, count in ((left, width), (top, height))
        )
        shown = pixels.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
        shown[(rows < 0) | (rows >= pixels.shape[0])] = outside
        shown[:, (columns < 0) | (columns >= pixels.shape[1])] = outside
        return shown

    def canvas(self) -> Canvas:
        """Return a fresh canvas of the photo."""
        return self._background.copy(28)

    def region(self, pixels: Ints, colour: str) -> Canvas:
        """Draw the pixels that have the item's class, under the outline of the true ones."""
        canvas = self.canvas()
        _tint(canvas, pixels == self._label, colour, 0.65)
        _tint(canvas, _outline(self.truth == self._label), TRUTH_COLOUR, 1)
        return canvas

    def classes(self, pixels: Ints) -> Canvas:
        """Draw every class in a colour of its own, and name the item's and the large ones."""
        canvas, labels = self.canvas(), np.unique(pixels[pixels >= 0]).tolist()
        for label in labels:
            _tint(canvas, pixels == label, _colour_of(label), 0.7 if label == self._label else 0.4)
        _tint(canvas, _outline(self.truth == self._label), TRUTH_COLOUR, 1)
        for label in sorted(labels, key=lambda each: each == self._label):
            rows, columns = np.nonzero(pixels == label)
            is_large = len(rows) >= _LEAST_NAMED * pixels.size
            if is_large or label == self._label:
                # The name of a small region goes under it, or it would hide it.
                at = len(rows) // 2 if is_large else -1
                left = np.quantile(columns[rows == rows[at]], 0.2)
                canvas.write(self._names[label], _colour_of(label), left, rows[at] + 3)
        return canvas

    def changes(self) -> Canvas:
        """Draw the broken pixels solid and the fixed ones striped, on the darkened photo."""
        canvas = self.canvas()
        _tint(canvas, np.ones_like(self._broken), _SHADE, 0.55)
        stripes = np.indices(self._fixed.shape).sum(axis=0) // _STRIPE % 2 > 0
        _tint(canvas, self._fixed, FIXED_COLOUR, 0.35)
        _tint(canvas, self._fixed & stripes, FIXED_COLOUR, 1)
        _tint(canvas, self._broken, BROKEN_COLOUR, 1)
        return canvas


def _tint(canvas: Canvas, marked: Bools, colour: str, opacity: float) -> None:
    mask = Image.fromarray(marked * np.uint8(255 * opacity))
    canvas.image.paste(ImageColor.getrgb(colour), mask=mask)


def _outline(marked: Bools) -> Bools:
    """Return the marked pixels that lie within two of an unmarked one."""
    around = np.pad(marked, 2, mode="edge")
    core = around[:-4, 2:-2] & around[4:, 2:-2] & around[2:-2, :-4] & around[2:-2, 4:]
    return np.asarray(marked & ~core)


def _box_around(marked: Bools) -> Box | None:
    rows, columns = (np.flatnonzero(marked.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return None
    return columns[0], rows[0], columns[-1] + 1 - columns[0], rows[-1] + 1 - rows[0]


def _colour_of(label: int) -> str:
    """Return a colour for a class. Steps of the golden angle keep neighbouring numbers apart."""
    channels = colorsys.hsv_to_rgb((0.58 + label * 0.382) % 1, 0.75, 1 - label % 3 * 0.12)
    return "#" + "".join(f"{round(255 * each):02x}" for each in channels)
