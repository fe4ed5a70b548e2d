"""Turning a map of activations into a picture for a `BitmapMask`."""

import io

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from slicewise.core.errors import SlicewiseError

__all__ = ["colorize_activation_map", "encode_png"]

# Blue, cyan, yellow and red. Weak activations are transparent, so that the image shows through.
_STOPS = (0, 0.4, 0.7, 1)
_COLOURS = ((30, 60, 220, 0), (0, 200, 230, 0), (255, 225, 0, 255), (225, 20, 20, 255))


def colorize_activation_map(activation_map: ArrayLike) -> NDArray[np.uint8]:
    """Colour a map of activations, and return its rows of red, green, blue and alpha.

    Args:
        activation_map: Rows of floats from 0 to 1, or of `uint8`. A last axis of 1 is dropped.

    Raises:
        SlicewiseError: If it has another shape, or other values.
    """
    values = np.asarray(activation_map)
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.dtype == np.uint8:
        values = values / 255
    if values.ndim != 2 or not values.size or not ((values >= 0) & (values <= 1)).all():
        raise SlicewiseError("An activation map has rows of floats from 0 to 1, or of uint8.")
    channels = [np.interp(values, _STOPS, channel) for channel in zip(*_COLOURS, strict=True)]
    return np.stack(channels, axis=2).round().astype(np.uint8)


def encode_png(image: ArrayLike, mode: str) -> io.BytesIO:
    """Return an image as a PNG file in memory.

    Args:
        image: Rows of `uint8` pixels.
        mode: Pillow's name for the file's colour mode, such as "RGBA" or "L".
    """
    pixels, buffer = np.asarray(image), io.BytesIO()
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    Image.fromarray(pixels).convert(mode).save(buffer, "PNG")
    buffer.seek(0)
    return buffer
