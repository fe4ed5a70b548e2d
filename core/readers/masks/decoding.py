"""Decodes the image file of a label mask, or of a model's confidence in each pixel."""

import io
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from slicewise.core.arrays import Ints
from slicewise.core.errors import file_error
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.folders import Folder
from slicewise.core.readers.images.image_files import opened_image
from slicewise.core.readers.masks.plain_png import is_plain_png, pixels_of
from slicewise.core.readers.masks.runs import COLOUR, MOST_VALUES, Runs

if TYPE_CHECKING:
    from PIL.Image import Image

_LARGEST_VALUE = 2**16 - 1
_ROUNDING = 1e-3  # by which a probability may exceed 1


def read_mask(folder: Folder, member: str, *, by_colour: bool = False) -> tuple[Runs, Ints | None]:
    """Decode a label mask. Transparency is ignored.

    Args:
        folder: Where it is.
        member: Its path in the folder.
        by_colour: Whether a palette's colours are read, and not its indices.

    Returns:
        The mask, and if it is of a palette's indices, the colour of each of its values.

    Raises:
        InputError: If the file is damaged or too large, or cannot be a label mask.
    """
    file, data, palette = folder.name_of(member), folder.read(member), None
    with opened_image(file, io.BytesIO(data)) as image:
        if image.format == "JPEG":
            raise file_error(file, "It is a JPEG, which blurs the classes. Save the masks as PNG.")
        has_indices = image.mode == "P" and not by_colour
        if (has_indices or image.mode == "L") and is_plain_png(image, data):
            runs = Runs.of(pixels_of(image, data))
        else:
            runs = Runs.of(np.asarray(image) if has_indices else _values_of(file, image))
        if has_indices:
            palette = _palette_of(image)[runs.values]
    if len(runs.values) > MOST_VALUES:
        raise file_error(
            file, f"It has over {MOST_VALUES:,} different values, so it is no label mask."
        )
    return runs, palette


def _values_of(file: str, image: "Image") -> Ints:
    if image.mode in ("L", "1", "LA"):
        return np.asarray(image.convert("L"))
    if image.mode.startswith(("I", "F")):
        numbers = np.asarray(image)
        with np.errstate(invalid="ignore"):
            whole = numbers.astype(np.uint16)
        if (whole != numbers).any():
            raise file_error(file, f"Its values must be whole numbers, 0 to {_LARGEST_VALUE:,}.")
        return whole
    colours = image if image.mode == "RGB" else image.convert("RGBA").convert("RGB")
    padded = np.frombuffer(colours.tobytes("raw", "BGRX"), "<i4")
    return np.asarray((padded & (COLOUR - 1)) | COLOUR).reshape(image.height, image.width)


def _palette_of(image: "Image") -> Ints:
    """Return the colour of each index as 0xRRGGBB, and 0 for those that the palette lacks."""
    from PIL import Image

    # `Image.getpalette` would decode the pixels again.
    stated = Image.new("P", (1, 1))
    stated.putpalette(image.palette or [])
    listed = np.reshape(stated.getpalette() or [], (-1, 3)).astype(np.int64)
    return np.pad(listed @ [1 << 16, 1 << 8, 1], (0, 256))


def read_confidence(folder: Folder, member: str) -> NDArray[Any]:
    """Decode a map of confidence: a grey image of 8 or 16 bits, or a NumPy array of probabilities.

    Returns:
        For 8 bits, the bytes, where 255 stands for 1. Otherwise, numbers from 0 to 1.

    Raises:
        InputError: If the file is damaged, or does not hold one probability for each pixel.
    """
    file, stream = folder.name_of(member), io.BytesIO(folder.read(member))
    if member.lower().endswith(".npy"):
        try:
            values = np.load(stream, allow_pickle=False)
        except (ValueError, EOFError, OSError, MemoryError):
            values = None
        if not isinstance(values, np.ndarray):
            raise file_error(file, "It is damaged, or no array of numbers.")
        limits.check_pixels(file, values.size)
        values = values[0] if values.ndim == 3 and len(values) == 1 else values
    else:
        with opened_image(file, stream) as image:
            values = np.asarray(image)
            if image.mode == "P":
                values = np.asarray(image.convert("L"))
    if values.ndim == 2 and values.dtype == np.uint8:
        return np.asarray(values)
    if values.ndim == 2 and values.dtype.kind in "uf":
        scores = values.astype(np.float64) / (_LARGEST_VALUE if values.dtype.kind == "u" else 1)
        if ((scores >= 0) & (scores <= 1 + _ROUNDING)).all():
            return np.asarray(np.minimum(scores, 1))
    raise file_error(
        file,
        "A map of confidence needs one probability for each pixel: a grey image in which white is "
        "1, or an array of height by width with numbers from 0 to 1.",
    )
