"""Decodes the usual mask, a PNG of one byte a pixel, with libpng. Pillow takes a third longer."""

import zlib
from typing import TYPE_CHECKING

from slicewise.core.arrays import Ints

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_SIGNATURE_AND_LENGTH, _TYPE_AND_SIZE = slice(12), slice(12, 24)
_BIT_DEPTH, _INTERLACING = 24, 28  # their places in the file
_GREY_OF_EIGHT_BITS = bytes([8, 0, 0, 0, 0])  # the rest of such a header
_CHUNK_OPENING = 8  # bytes of length and type


def is_plain_png(image: "ImageFile", data: bytes) -> bool:
    """Return whether an opened file is a still PNG of 8-bit grey or palette indices, row by row."""
    if image.format != "PNG" or image.mode not in ("L", "P") or len(image.tile) != 1:
        return False
    is_still = not getattr(image, "is_animated", False)
    return is_still and data[12:16] == b"IHDR" and (data[_BIT_DEPTH], data[_INTERLACING]) == (8, 0)


def pixels_of(image: "ImageFile", data: bytes) -> Ints:
    """Return the bytes of such a file's pixels, as they were written.

    Raises:
        ValueError: If the file is damaged.
    """
    from imagecodecs import PngError, png_decode

    # libpng would look the indices up in the palette, and add any transparency. So it is given the
    # pixels alone, under the header of a grey image.
    header = data[_TYPE_AND_SIZE] + _GREY_OF_EIGHT_BITS
    pixels = data[image.tile[0].offset - _CHUNK_OPENING :]
    checksum = zlib.crc32(header).to_bytes(4)
    try:
        return png_decode(b"".join([data[_SIGNATURE_AND_LENGTH], header, checksum, pixels]))
    except PngError as error:
        raise ValueError(error) from None
