"""Decodes the image file of a label mask, or of a model's confidence in each pixel."""

import io
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from slicewise.core.arrays import Ints
from slicewise.core.errors import file_error
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.folders import Folder
from slicewise.core.readers.images.image_files import opened_image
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
    file, palette = folder.name_of(member), None
    with opened_image(file, io.BytesIO(folder.read(member))) as image:
        if image.format == "JPEG":
            raise file_error(file, "It is a JPEG, which blurs the classes. Save the masks as PNG.")
        if image.mode == "P" and not by_colour:
            runs = Runs.of(_bytes_of(image))
            listed = np.reshape(image.getpalette() or [], (-1, 3)).astype(np.int64)
            palette = np.pad(listed @ [1 << 16, 1 << 8, 1], (0, 256))[runs.values].astype(np.int64)
        else:
            runs = Runs.of(_values_of(file, image))
    if len(runs.values) > MOST_VALUES:
        raise file_error(
            file, f"It has over {MOST_VALUES:,} different values, so it is no label mask."
        )
    return runs, palette


def _values_of(file: str, image: "Image") -> Ints:
    if image.mode in ("L", "1", "LA"):
        return _bytes_of(image if image.mode == "L" else image.convert("L"))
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


def _bytes_of(image: "Image") -> Ints:
    """Return an image of one byte a pixel as an array, without a copy where Pillow allows that."""
    image.load()
    if not image.readonly:
        with suppress(ValueError):  # a large image lies in several blocks of memory
            shared: Ints = pa.array(image).to_numpy().reshape(image.height, image.width)
            return shared
    return np.asarray(image)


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
