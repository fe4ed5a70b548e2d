"""Finds, measures and decodes the images in a folder or a zip."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import IO, TYPE_CHECKING

import numpy as np

from slicewise.core.arrays import Ints
from slicewise.core.errors import file_error
from slicewise.core.model.data import Dataset
from slicewise.core.readers.columns.roles import FILE_NAMES, plain_name
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.file_names import (
    IMAGE_SUFFIXES,
    match_despite_endings,
    match_files,
)
from slicewise.core.readers.files.folders import Folder

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

Size = tuple[int, int]
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "GIF")  # others may start external programs
_ORIENTATION, _ON_ITS_SIDE = 0x0112, (5, 6, 7, 8)


class Images:
    """The image files in a folder or a zip.

    Attributes:
        folder: Where they are.
        names: Their paths within it.
    """

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.names = folder.having(*IMAGE_SUFFIXES)

    def places_of(self, dataset: Dataset) -> Ints:
        """Return the index in `names` of each sample's image, or -1.

        The dataset's ids and each column of file names are tried, and whichever matches most is
        used.
        """
        return places_of_files(dataset, self.names)

    def size(self, name: str) -> Size:
        """Return an image's width and height as a viewer shows it, after any EXIF rotation."""
        quiet, file = warnings.catch_warnings(action="ignore"), self.folder.name_of(name)
        with quiet, self.folder.open(name) as stream, opened_image(file, stream) as image:
            return (image.height, image.width) if _is_on_its_side(image) else image.size


def places_of_files(dataset: Dataset, names: list[str]) -> Ints:
    """Return the index among some file names of each sample's, as `Images.places_of` does."""
    columns = [name for name in dataset.metadata if plain_name(str(name)) in FILE_NAMES]
    keys = [dataset.metadata[name].astype("str").fillna("") for name in columns]
    if dataset.shared_info.get("ids_name_files"):
        keys.insert(0, dataset.ids.to_series())  # the first wins a tie
    else:
        keys.append(dataset.ids.to_series())
    found = [match_files(each.tolist(), names) for each in keys]
    best = max(found, key=lambda places: np.count_nonzero(places >= 0))
    if (best < 0).all() and dataset.shared_info.get("ids_name_files"):
        return match_despite_endings(dataset.ids.tolist(), names)[0]
    return best


def check_is_image(stream: IO[bytes]) -> None:
    """Raise an InputError unless a file begins as an image that can be shown. It is not decoded."""
    with warnings.catch_warnings(action="ignore"), opened_image("The image", stream):
        pass


def upright(
    stream: IO[bytes], *, labelled_as: Size | None, scale: float, side: int | None = None
) -> tuple["Image", Size]:
    """Decode an image for display, in RGB and rotated as its EXIF data says.

    Args:
        stream: The image file.
        labelled_as: The width and height that the annotations give, if any. If they show that the
            image was labelled without the rotation, it is not rotated.
        scale: The smallest share of the full size that is needed. A JPEG may be decoded at a
            reduced size, which is faster, but never below this.
        side: The length that is needed of the longer side, in place of `scale`.

    Returns:
        The image, and its width and height at full size.

    Raises:
        InputError: If the image is damaged or has too many pixels.
    """
    from PIL import ImageOps

    with opened_image("The image", stream) as image:
        turned = _is_on_its_side(image)
        as_stored = turned and labelled_as == image.size and image.width != image.height
        size = (image.height, image.width) if turned and not as_stored else image.size
        scale = scale if side is None else side / max(image.size)
        image.draft("RGB", (ceil(image.width * scale), ceil(image.height * scale)))
        image.load()
        if not as_stored:
            ImageOps.exif_transpose(image, in_place=True)
        return for_display(image), size


def for_display(image: "Image") -> "Image":
    """Convert an image to 8-bit RGB, stretching deeper values over the full range."""
    if image.mode.startswith(("I", "F")):  # more than 8 bits, which would all show as white
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        image = _grey((values - values.min()) * 255 / max(float(np.ptp(values)), 1e-9))
    return image if image.mode == "RGB" else image.convert("RGB")


def as_saved(stream: IO[bytes], *, labelled_as: Size | None = None) -> "Image":
    """Decode an image at full size and in its own colour mode, rotated as `upright` rotates it."""
    from PIL import ImageOps

    with opened_image("The image", stream) as image:
        image.load()
        if _is_on_its_side(image) and labelled_as == image.size and image.width != image.height:
            del image.info["exif"]
            return image.copy()
        return ImageOps.exif_transpose(image)


def mask_in(stream: IO[bytes], size: Size) -> np.ndarray:
    """Decode a mask image and resize it to `size`, the width and height of the image it is for.

    Returns:
        Each pixel's value, or for a colour mask its brightest channel. A pixel that is more than
        half transparent is 0.
    """
    from PIL import Image

    with opened_image("The mask", stream) as image:
        pixels = np.asarray(image.resize(size, Image.Resampling.NEAREST))
        if pixels.ndim == 2:
            return pixels
        colour_channels = 3 if pixels.shape[2] > 2 else 1
        brightest: np.ndarray = pixels[..., :colour_channels].max(axis=2)
        if image.mode in ("RGBA", "LA"):
            brightest[pixels[..., -1] < 128] = 0
        return brightest


def overlay_in(stream: IO[bytes], size: Size) -> "Image | None":
    """Decode a mask to RGBA at `size`, or return None if no part of it is transparent."""
    with opened_image("The mask", stream) as image:
        if image.mode not in ("RGBA", "LA") or np.asarray(image)[..., -1].min() == 255:
            return None
        return image.convert("RGBA").resize(size)


def values_in(stream: IO[bytes]) -> np.ndarray:
    """Decode an image to an array of rows, columns and channels, at the depth that Pillow reads."""
    with opened_image("The image", stream) as image:
        is_plain = image.mode in ("L", "RGB", "RGBA") or image.mode.startswith(("I", "F"))
        mode = "RGBA" if image.has_transparency_data else "RGB"
        return np.atleast_3d(np.asarray(image if is_plain else image.convert(mode)))


def _grey(values: np.ndarray) -> "Image":
    from PIL import Image

    return Image.fromarray(values.astype(np.uint8))


@contextmanager
def opened_image(file: str, stream: IO[bytes]) -> Iterator["ImageFile"]:
    """Open an image, and raise an InputError if it is damaged or has too many pixels."""
    from PIL import Image

    try:
        image = Image.open(stream, formats=_FORMATS)
        limits.check_pixels(file, image.width * image.height)
        yield image
    except Image.DecompressionBombError:
        limits.check_pixels(file, limits.MOST_PIXELS + 1)
    except (OSError, SyntaxError, TypeError, ValueError):
        raise file_error(file, "It is damaged, or no image that can be read.") from None


def _is_on_its_side(image: "Image") -> bool:
    # Pillow turns a TIFF by itself, and would decode a whole PNG in search of its EXIF.
    return "exif" in image.info and image.getexif().get(_ORIENTATION) in _ON_ITS_SIDE
