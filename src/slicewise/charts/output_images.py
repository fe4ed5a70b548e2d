"""Two versions of an output image: zoomed, under a wipe, or as a map of their difference."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from PIL import Image, ImageDraw

from slicewise.core.batches.file_differences import PixelDifference

_SHOWN = (1100, 720)
_HEAT = [(12, 14, 30), (98, 30, 120), (214, 72, 70), (252, 170, 40), (255, 252, 200)]


@dataclass(frozen=True)
class Window:
    """The part of an image that is in view, as a magnification and a centre."""

    zoom: float = 1
    centre: tuple[float, float] = (0.5, 0.5)  # in shares of the width and the height

    def of(self, values: np.ndarray) -> np.ndarray:
        """Return the part of an array of pixels that is in view."""
        spans = []
        for size, middle in zip(values.shape[:2], self.centre[::-1], strict=True):
            length = ceil(size / self.zoom)
            first = int(np.clip(round(middle * size - length / 2), 0, size - length))
            spans.append(slice(first, first + length))
        return values[*spans]


def as_shown(images: Sequence[np.ndarray], window: Window) -> list[Image.Image]:
    """Return the part in view of each array of pixels, as an image of the size to display.

    Images of more than 8 bits share one scale, so that a change in brightness stays visible.
    """
    deep = [each[np.isfinite(each)] for each in images if each.dtype != np.uint8]
    low = min((float(each.min(initial=0)) for each in deep), default=0)
    span = max((float(each.max(initial=0)) for each in deep), default=0) - low or 1
    parts = (window.of(each) for each in images)
    return [
        _fitted(
            each if each.dtype == np.uint8 else np.nan_to_num((each - low) / span).clip(0, 1) * 255
        )
        for each in parts
    ]


def wiped(old: Image.Image, new: Image.Image, at: float) -> Image.Image:
    """Return `old` left of a vertical line and `new` right of it, `at` a share of the width."""
    image, line = new.resize(old.size, Image.Resampling.NEAREST), round(at * old.width)
    image.paste(old.crop((0, 0, line, old.height)))
    pen = ImageDraw.Draw(image)
    for colour, width in (("black", 5), ("white", 3)):
        pen.line((line, 0, line, image.height), colour, width)
    return image


def difference_map(difference: PixelDifference, window: Window) -> Image.Image:
    """Return the differences in view as a heat map.

    When it is shrunk, each block shows its largest difference, so that one pixel is not lost.
    """
    gaps = window.of(difference.gaps)
    step = max(ceil(gaps.shape[1] / _SHOWN[0]), ceil(gaps.shape[0] / _SHOWN[1]))
    for axis in (0, 1):
        gaps = np.maximum.reduceat(gaps, np.arange(0, gaps.shape[axis], step), axis)
    return _fitted(_heat(gaps / (difference.largest or 1)))


def heat_scale() -> Image.Image:
    """Return the colour bar of `difference_map`, from no difference to the largest."""
    return Image.fromarray(_heat(np.linspace(0, 1, 160)[None].repeat(12, axis=0)).astype(np.uint8))


def as_png(image: Image.Image) -> bytes:
    """Encode an image as PNG, since JPEG would add differences of its own."""
    image.save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def _heat(shares: np.ndarray) -> np.ndarray:
    stops = np.linspace(0, 1, len(_HEAT))
    return np.dstack([np.interp(np.sqrt(shares), stops, each) for each in zip(*_HEAT, strict=True)])


def _fitted(values: np.ndarray) -> Image.Image:
    pixels = values.astype(np.uint8)
    image = Image.fromarray(pixels.squeeze(2) if values.shape[2] == 1 else pixels)
    scale = min(_SHOWN[0] / image.width, _SHOWN[1] / image.height)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    how = Image.Resampling.NEAREST if scale >= 1 else Image.Resampling.BOX
    return image.convert("RGBA" if values.shape[2] == 4 else "RGB").resize(size, how)
