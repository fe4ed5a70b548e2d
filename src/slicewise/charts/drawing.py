"""Boxes, masks and keypoints drawn on a part of a photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import isnan
from typing import Literal

import numpy as np
from PIL import Image, ImageChops, ImageColor, ImageDraw, ImageFilter, ImageFont

from slicewise.core.arrays import Floats
from slicewise.core.model.shapes import Rle, mask_patches

Box = tuple[float, float, float, float]  # left, top, width and height
PAPER = "#434b58"
_INK = "#10151c"
_DASH = 7
_MASK_OPACITY = 90


@dataclass(frozen=True, kw_only=True)
class Photo:
    """An image to draw on, or the size of a blank and the reason why there is no image."""

    image: Image.Image | None  # at any scale
    size: tuple[float, float]  # in the units of the marks
    remark: str = ""  # why there is no image


@dataclass(frozen=True, kw_only=True)
class Mark:
    """One object or detection to draw.

    Attributes:
        box: Its left, top, width and height, in the units of the photo's size.
        colour: The colour of its lines and label.
        text: Its label, if any.
        text_at: Whether the label is above or below the box.
        strong: Whether it is emphasised, with thicker lines and on top of the others.
        dashed: Whether the box is dashed.
        mask: Its mask, which replaces the box unless that is dashed.
        points: The x and y of each keypoint, or NaN where it has none.
        bones: The pairs of keypoints to join with a line.
        boxed: Whether the box is drawn.
        dotted: Whether the points are drawn, and not just the lines between them.
    """

    box: Box
    colour: str
    text: str = ""
    text_at: Literal["top", "bottom"] = "top"
    strong: bool = True
    dashed: bool = False
    mask: Rle | None = None
    points: Floats | None = None
    bones: Sequence[Sequence[int]] = ()
    boxed: bool = True
    dotted: bool = True


def window_on(photo: Photo, box: Box | None, aspect: float) -> Box:
    """Return the part of a photo to show: a box with its surroundings, or all if `box` is None.

    `aspect` is the window's width divided by its height.
    """
    full = max(photo.size[0], photo.size[1] * aspect)
    x, y, width, height = box or (0, 0, *photo.size)
    wide = full if box is None else min(max(1.7 * width, 1.7 * height * aspect, full / 8), full)
    # A box that nearly fills its photo is shown whole, even if paper shows beside it.
    fitting = min(photo.size[0], photo.size[1] * aspect)
    if box:
        wide = min(wide, max(fitting, 1.05 * width, 1.05 * height * aspect))

    def start(middle: float, span: float, side: float) -> float:
        return (side - span) / 2 if span >= side else min(max(middle - span / 2, 0), side - span)

    left = start(x + width / 2, wide, photo.size[0])
    return left, start(y + height / 2, wide / aspect, photo.size[1]), wide, wide / aspect


class Canvas:
    """A part of a photo, scaled to a size, on which marks are drawn. The result is `image`.

    Args:
        photo: The photo.
        window: The part of it to show.
        size: The canvas's width and height in pixels.
        text: The font size, which also sets the thickness of lines.
    """

    def __init__(self, photo: Photo, window: Box, size: tuple[int, int], text: int = 15) -> None:
        self.image = Image.new("RGB", size, PAPER)
        self._window, self._scale = window, size[0] / window[2]
        self._font, self._line = _font(text), max(text // 5, 2)
        if photo.image is not None:
            place = self._resampled(photo.image, (0, 0, *photo.size), Image.Resampling.BICUBIC)
            if place is not None:
                self.image.paste(*place)
        self._pen = ImageDraw.Draw(self.image)

    def copy(self, text: int) -> "Canvas":
        """Return a copy to draw on separately, with the font size `text`."""
        other = Canvas(Photo(image=None, size=(1, 1)), self._window, self.image.size, text)
        other.image.paste(self.image)
        return other

    def draw(self, marks: Sequence[Mark]) -> "Canvas":
        """Draw the marks, with the strong ones and all labels on top, and return this canvas."""
        in_order = sorted(marks, key=lambda mark: mark.strong)
        for step in (self._mask, self._box, self._keypoints, self._label):
            for mark in in_order:
                step(mark)
        return self

    def write(self, text: str, colour: str, left: float, top: float) -> None:
        """Write a label on a coloured background at a pixel, moved inside the picture if needed."""
        text = " ".join(text.split())[:36]
        wide, tall = self._pen.textlength(text, self._font) + 8, 1.3 * self._font.size
        left = min(max(left, 0), max(self.image.width - wide, 0))
        top = min(max(top, 0), self.image.height - tall)
        self._pen.rectangle((left, top, left + wide, top + tall), colour)
        ink = _INK if Image.new("RGB", (1, 1), colour).convert("L").tobytes()[0] > 135 else "white"
        self._pen.text((left + 4, top + tall / 2), text, ink, self._font, anchor="lm")

    def _to_pixels(self, x: float, y: float) -> tuple[float, float]:
        far = 4 * max(self.image.size)  # Pillow is slow to draw what lies far outside
        left, top = ((a - b) * self._scale for a, b in zip((x, y), self._window[:2], strict=True))
        return min(max(left, -far), far), min(max(top, -far), far)

    def _resampled(
        self, image: Image.Image, covers: Box, method: Image.Resampling
    ) -> tuple[Image.Image, tuple[int, int]] | None:
        """The part of an image that is in view, at the canvas's scale, and where it goes."""
        view, own = np.reshape(self._window, (2, 2)), np.reshape(covers, (2, 2))
        low, high = np.maximum(view[0], own[0]), np.minimum(view.sum(axis=0), own.sum(axis=0))
        (left, top), (right, bottom) = (map(round, self._to_pixels(*each)) for each in (low, high))
        if right <= left or bottom <= top:
            return None
        corners = np.clip((np.array([low, high]) - own[0]) / own[1], 0, 1) * image.size
        x0, y0, x1, y1 = corners.ravel().tolist()
        size = right - left, bottom - top
        return image.resize(size, method, (x0, y0, x1, y1), reducing_gap=2), (left, top)

    def _mask(self, mark: Mark) -> None:
        if mark.mask is None:
            return
        ((left, top, pixels),) = mask_patches([mark.mask])
        patch = Image.fromarray(np.pad(pixels, 1).astype(np.uint8) * 255)
        place = self._resampled(patch, (left - 1, top - 1, *patch.size), Image.Resampling.BILINEAR)
        if place is None:
            return
        inside = place[0].point(lambda v: 255 if v > 127 else 0)
        colour = ImageColor.getrgb(mark.colour)
        if mark.strong and not mark.dashed:
            self.image.paste(colour, place[1], inside.point(lambda v: _MASK_OPACITY if v else 0))
        # The outline is the mask minus its core, which is what stays solid after a blur.
        blurred = inside.filter(ImageFilter.BoxBlur(2 if mark.strong else 1))
        core = blurred.point(lambda v: 255 if v > 250 else 0)
        self.image.paste(colour, place[1], ImageChops.subtract(inside, core))

    def _box(self, mark: Mark) -> None:
        if not mark.boxed or (mark.mask is not None and not mark.dashed):
            return
        x, y, width, height = mark.box
        (left, top), (right, bottom) = self._to_pixels(x, y), self._to_pixels(x + width, y + height)
        line = self._line if mark.strong and mark.points is None else 1
        if not mark.dashed:
            if line > 1:
                self._pen.rectangle(
                    (left - 1, top - 1, right + 1, bottom + 1), None, _INK, line + 2
                )
            self._pen.rectangle((left, top, right, bottom), None, mark.colour, line)
            return
        line = min(line, 2)
        for start in np.arange(max(left, -_DASH), min(right, self.image.width), 2 * _DASH):
            for level in (top, bottom):
                self._pen.line((start, level, min(start + _DASH, right), level), mark.colour, line)
        for start in np.arange(max(top, -_DASH), min(bottom, self.image.height), 2 * _DASH):
            for side in (left, right):
                self._pen.line((side, start, side, min(start + _DASH, bottom)), mark.colour, line)

    def _keypoints(self, mark: Mark) -> None:
        if mark.points is None:
            return
        points = enumerate(mark.points.tolist())
        known = {at: self._to_pixels(x, y) for at, (x, y) in points if not isnan(x)}
        line = max(self._line - 1, 1) if mark.strong else 1
        for one, other in mark.bones:
            if one in known and other in known:
                self._pen.line((known[one], known[other]), mark.colour, line)
        if mark.dotted:
            for point in known.values():
                self._pen.circle(point, line + 1.5, mark.colour, _INK)

    def _label(self, mark: Mark) -> None:
        x, y, width, height = mark.box
        (left, top), (right, bottom) = self._to_pixels(x, y), self._to_pixels(x + width, y + height)
        in_view = right > 0 and bottom > 0 and left < self.image.width and top < self.image.height
        if mark.text and in_view:
            above = top - 1.3 * self._font.size
            self.write(mark.text, mark.colour, left, above if mark.text_at == "top" else bottom)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.load_default(size)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font
