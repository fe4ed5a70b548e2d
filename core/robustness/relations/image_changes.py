"""Changes to an image's pixel values: brightness, contrast, blur, noise and JPEG compression.

Each returns a new image of the same mode, with the same alpha channel.
"""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image

from slicewise.core.arrays import Floats

# A function of an array of rows, columns and channels, in which white is 1.
_Edit = Callable[[Floats], Floats]
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA")


def brighter(image: Image.Image, gain: float) -> Image.Image:
    """Return the image with every value multiplied by `1 + gain`."""
    return _edited(image, lambda values: values * (1 + gain))


def more_contrast(image: Image.Image, gain: float) -> Image.Image:
    """Return the image with every value's distance from the mean multiplied by `1 + gain`."""
    return _edited(image, lambda values: values + gain * (values - values.mean()))


def blurred(image: Image.Image, sigma: float) -> Image.Image:
    """Return the image under a Gaussian blur of `sigma` pixels."""
    from scipy.ndimage import gaussian_filter

    return _edited(image, lambda values: gaussian_filter(values, (sigma, sigma, 0)))


def noisy(image: Image.Image, sigma: float, seed: int) -> Image.Image:
    """Return the image with Gaussian noise, drawn from `seed`. For `sigma`, white is 1."""
    noise = np.random.default_rng(seed).standard_normal
    return _edited(image, lambda values: values + sigma * noise(values.shape, np.float32))


def compressed(image: Image.Image, quality: int) -> Image.Image:
    """Return the image as it looks after being saved as a JPEG of this quality, from 1 to 100."""

    def through_jpeg(values: Floats) -> Floats:
        levels = np.rint(values.clip(0, 1) * 255).astype(np.uint8)
        plain = Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
        buffer = io.BytesIO()
        plain.save(buffer, "JPEG", quality=quality)
        return np.atleast_3d(np.asarray(Image.open(buffer), dtype=np.float32)) / 255

    return _edited(image, through_jpeg)


def _edited(image: Image.Image, edit: _Edit) -> Image.Image:
    """Apply an edit to the colour channels of an image of any mode."""
    if image.mode.startswith(("I", "F")):
        return _edited_deep(image, edit)
    if image.mode in ("P", "PA"):
        return _edited_palette(image, edit)
    if image.mode not in _PLAIN_MODES:
        plain = _edited(image.convert("L" if image.mode == "1" else "RGB"), edit)
        return plain.convert(image.mode, dither=Image.Dither.NONE)
    pixels = np.atleast_3d(np.array(image))
    colours = pixels[..., : len(image.mode.removesuffix("A"))]
    colours[:] = np.rint(edit(colours / np.float32(255)).clip(0, 1) * 255)
    return Image.frombytes(image.mode, image.size, pixels.tobytes())


def _edited_palette(image: Image.Image, edit: _Edit) -> Image.Image:
    plain = _edited(image.convert("RGBA" if image.has_transparency_data else "RGB"), edit)
    if image.mode == "P":
        return plain.quantize(dither=Image.Dither.NONE)
    indexed = plain.convert("RGB").quantize(dither=Image.Dither.NONE).convert("PA")
    indexed.putalpha(plain.getchannel("A"))
    return indexed


def _edited_deep(image: Image.Image, edit: _Edit) -> Image.Image:
    """Edit an image of more than 8 bits, taking its own highest value as white.

    The type's highest value would not do, since a 16-bit file often holds only 10 or 12 bits.
    """
    pixels = np.asarray(image)
    white = float(np.abs(np.nan_to_num(pixels, posinf=0, neginf=0)).max()) or 1.0
    values = edit(np.atleast_3d(pixels / white)) * white
    if pixels.dtype.kind != "f":
        values = np.rint(values).clip(np.iinfo(pixels.dtype).min, np.iinfo(pixels.dtype).max)
    return Image.frombytes(image.mode, image.size, values.astype(pixels.dtype).tobytes())
