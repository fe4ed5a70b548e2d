"""A variant in pictures: the original beside the changed image, and the outputs on each."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from slicewise.charts.drawing import Canvas, Mark, Photo, window_on
from slicewise.charts.mask_panels import MaskPainter
from slicewise.charts.panels import THUMBNAIL, Painter, Panels, brightened
from slicewise.charts.photos import TRUTH_COLOUR
from slicewise.charts.sample_parts import as_jpeg
from slicewise.core.analysis.gallery.items import Gallery
from slicewise.core.readers.images.image_files import for_display
from slicewise.core.readers.images.locators import Locators
from slicewise.core.robustness.analysis.variant_details import Answered, ChangedSamples, Shown
from slicewise.core.robustness.relations.outputs import pairing
from slicewise.core.robustness.relations.outputs.base import KEPT

_GAP = 4
_DETAIL_WIDTH, _MOST_DETAIL_HEIGHT = 760, 520
_MOST_MARKS = 40


class ChangedPainter:
    """Draws gallery items that are variants of images, with each model's outputs in its colour."""

    def __init__(self, samples: ChangedSamples, colours: Sequence[str]) -> None:
        self._samples, self._colours = samples, [brightened(colour) for colour in colours]
        self._page = lru_cache(maxsize=4)(self._paint_page)

    def thumbnails(self, items: pd.DataFrame) -> list[Panels]:
        """Return a thumbnail for each item, with the original beside the changed image."""
        return self._page(tuple(items["sample"].tolist()))

    def detail(self, item: pd.Series, *, zoomed: bool) -> Panels:
        """Return the original and the changed image, for each model that has something to draw.

        With `zoomed`, they show the surroundings of a detection that broke the relation.
        """
        shown, every = self._samples.inputs(item["sample"]), self._samples.answers(item["sample"])
        tall = _DETAIL_WIDTH * max(height / width for width, height in shown.sizes)
        size = _DETAIL_WIDTH, round(min(max(tall, 200), _MOST_DETAIL_HEIGHT))
        canvases = (
            canvas
            for at in range(len(every) if self._samples.outputs.is_drawn else 1)
            for canvas in self._pair(shown, every, at, size, zoomed)
        )
        return Panels([as_jpeg(canvas.image) for canvas in canvases], shown.remark)

    def _paint_page(self, samples: tuple[int, ...]) -> list[Panels]:
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(self._thumbnail, samples))

    def _thumbnail(self, sample: int) -> Panels:
        """Draw the last model that violates the relation, or the last of all if none does."""
        shown, every = self._samples.inputs(sample), self._samples.answers(sample)
        at = max(range(len(every)), key=lambda at: (not every[at].passed, at))
        size = (THUMBNAIL[0] - _GAP) // 2, THUMBNAIL[1]
        sheet = Image.new("RGB", THUMBNAIL, "white")
        for side, canvas in enumerate(self._pair(shown, every, at, size, zoomed=True)):
            canvas.write(("Original", "Changed")[side], self._colours[at], 0, 0)
            sheet.paste(canvas.image, (side * (size[0] + _GAP), 0))
        return Panels([as_jpeg(sheet)], shown.remark)

    def _pair(
        self, shown: Shown, every: list[Answered], at: int, size: tuple[int, int], zoomed: bool
    ) -> Iterator[Canvas]:
        """Yield the original and then the changed image, with the outputs of the model `at`."""
        marks = [self._marks(each, self._colours[n]) for n, each in enumerate(every)]
        # Every model's pictures look at one place, so that they can be held against each other.
        violating = [
            m for n in (at, *range(len(every))) if not every[n].passed for m in marks[n][1]
        ]
        focus = next((mark.box for mark in violating if mark.strong and zoomed), None)
        geometry, places = every[at].case.geometry, [focus, focus]
        if focus and geometry:
            x, y, width, height = geometry.inverse.box(list(focus))
            places[0] = x, y, width, height
        elif every[at].case.step.key is None:
            places[0] = None
        for side, image in enumerate((shown.original, shown.changed)):
            photo = Photo(image=image and for_display(image), size=shown.sizes[side])
            window = window_on(photo, places[side], size[0] / size[1])
            yield Canvas(photo, window, size, text=20).draw(marks[at][side])

    def _marks(self, answered: Answered, colour: str) -> tuple[list[Mark], list[Mark]]:
        """Return the marks for the original and the changed image, with violations emphasised."""
        if not self._samples.outputs.is_drawn:
            return [], []
        case, threshold = answered.case, answered.threshold or 0
        compared = self._samples.outputs.compare([case], None)
        states, count = pairing.states(compared, threshold), len(case.expected)
        violating, pairs = ~np.isin(states, ["", KEPT]), compared["pairs"]
        near = pairs[pairs["close"] & pairs["alike"]]
        # Each vanished or new detection's best partner under the threshold explains much.
        partners = {
            *near["actual"][violating[near["expected"]]],
            *near["expected"][violating[near["actual"]]],
        }
        follows = len(answered.before) == count

        def drawn(found: Sequence[dict[str, Any]], first: int | None) -> list[Mark]:
            marks = []
            for n, each in sorted(enumerate(found), key=lambda pair: -pair[1]["score"]):
                stands_out = first is not None and (violating[first + n] or first + n in partners)
                is_low = each["score"] < threshold
                if stands_out or not is_low:
                    words = f"{each['label']} {each['score']:.2f}"
                    if is_low:
                        words += ", too low"
                    marks.append(_mark(each, colour, words if stands_out else "", dashed=is_low))
            return sorted(marks, key=lambda mark: not mark.strong)[:_MOST_MARKS]

        expected = [
            replace(_mark(each, TRUTH_COLOUR, "expected", dashed=True), text_at="top")
            for n, each in enumerate(case.expected)
            if violating[n]
        ]
        return drawn(answered.before, 0 if follows else None), expected + drawn(case.actual, count)


def painter_for(
    gallery: Gallery, locators: Locators, colours: Sequence[str]
) -> Painter | MaskPainter | ChangedPainter:
    """Return the painter that suits a gallery. The arguments are those of `Painter`."""
    if gallery.has_pixels:
        return MaskPainter(gallery, locators, colours)
    if gallery.changed is None:
        return Painter(gallery, locators, colours)
    return ChangedPainter(gallery.changed, colours)


def _mark(found: dict[str, Any], colour: str, text: str, *, dashed: bool) -> Mark:
    x, y, width, height = found["bbox"]
    points = np.array(found["keypoints"]) if "keypoints" in found else None
    return Mark(
        box=(x, y, width, height),
        colour=colour,
        text=text,
        text_at="bottom",
        strong=bool(text),
        dashed=dashed,
        mask=found.get("segmentation"),
        points=None if points is None else np.where(points[:, 2:] > 0, points[:, :2], np.nan),
    )
