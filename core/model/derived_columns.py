"""Columns that are computed from the samples rather than uploaded.

They are a sample's number of objects, its text's length, and its image's brightness, contrast and
sharpness. Conditions name them like any other column, and each is computed on first use.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset
from slicewise.core.readers.columns.roles import plain_name
from slicewise.core.readers.images.image_files import Images, upright
from slicewise.core.readers.images.locators import Locators

OBJECT_COUNT, TEXT_LENGTH = "sample.objects", "text.length"
IMAGE_MEASURES = ("image.brightness", "image.contrast", "image.sharpness")

_TEXT_NAMES = {"text", "sentence", "prompt", "question", "content", "message", "input", "utterance"}
_LEAST_WORDS_OF_TEXT = 5
_MEASURED_SIDE = 256


@dataclass(frozen=True, slots=True)
class Media:
    """Access to a dataset's images. Whoever loads the dataset supplies it.

    Attributes:
        locators: Returns where the dataset's images are.
        measures: Returns `IMAGE_MEASURES` for every sample. A workspace stores them once computed.
        source: For a dataset of changed inputs, returns the dataset that they were made from.
        has_measures: Returns whether the measures were computed earlier, or on another machine.
    """

    locators: Callable[[Dataset], Locators]
    measures: Callable[[Dataset], pd.DataFrame]
    source: Callable[[], Dataset] | None = None
    has_measures: Callable[[], bool] = lambda: False

    @classmethod
    def of(cls, images: Images | None) -> "Media":
        """Return the access to `images` for a dataset that is not stored in a workspace."""

        def locators(dataset: Dataset) -> Locators:
            return Locators(dataset, images, ())

        return cls(locators, lambda dataset: measure_images(locators(dataset), range(len(dataset))))


def text_column(metadata: pd.DataFrame) -> str | None:
    """Guess which column of the metadata holds the samples' text, or return None if none does.

    A column with a name such as "text" or "prompt" is preferred. Failing that, it is the column
    with the most words, among those that are long enough and too varied to be a category.
    """
    first: pd.DataFrame = metadata.head(200).select_dtypes("str")
    words = {name: first[name].str.count(r"\S+").mean() for name in first.columns}
    named = [name for name in words if plain_name(name) in _TEXT_NAMES]
    varied = [name for name in words if first[name].nunique() > len(first) / 4]
    wordy = [name for name in varied if words[name] >= _LEAST_WORDS_OF_TEXT]
    return max(named or wordy, key=words.__getitem__, default=None)


def measure_images(locators: Locators, samples: Sequence[int]) -> pd.DataFrame:
    """Return a row of `IMAGE_MEASURES` for each sample, with NaN if its image cannot be read.

    Args:
        locators: Where the dataset's images are.
        samples: The positions of the samples, which become the table's index.
    """

    def measure(sample: int) -> tuple[float, ...]:
        try:
            with locators.open(sample) as stream:
                image = upright(stream, labelled_as=None, scale=1, side=_MEASURED_SIDE)[0]
        except SlicewiseError:
            return (np.nan,) * len(IMAGE_MEASURES)
        grey = image.convert("L")
        grey.thumbnail((_MEASURED_SIDE, _MEASURED_SIDE))
        return image_measures_of(np.asarray(grey, dtype=np.float64))

    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(measure, samples))
    return pd.DataFrame(rows, pd.Index(samples), list(IMAGE_MEASURES), float)


def image_measures_of(grey: np.ndarray) -> tuple[float, ...]:
    """Return the brightness, contrast and sharpness of an 8-bit grey image, in percent of white.

    They are its mean, its standard deviation, and the standard deviation of its Laplacian.

    >>> image_measures_of(np.indices((8, 8)).sum(axis=0) % 2 * 255.0)  # a chessboard
    (50.0, 50.0, 400.0)
    """
    neighbours = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:]
    laplacian = neighbours - 4 * grey[1:-1, 1:-1]
    figures = grey.mean(), grey.std(), laplacian.std() if laplacian.size else 0.0
    return tuple(round(float(each) / 2.55, 2) for each in figures)
