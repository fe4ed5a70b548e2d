"""Columns that nobody uploaded: a sample's number of objects, its text's length, and how its image
looks. Conditions name them like any other, and each is computed when first named."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.core.data import Dataset
from slicewise.core.errors import SlicewiseError
from slicewise.core.readers.images import Images, upright
from slicewise.core.readers.locators import Locators
from slicewise.core.readers.roles import plain_name

OBJECT_COUNT, TEXT_LENGTH = "sample.objects", "text.length"
IMAGE_MEASURES = ("image.brightness", "image.contrast", "image.sharpness")

_TEXT_NAMES = {"text", "sentence", "prompt", "question", "content", "message", "input", "utterance"}
_LEAST_WORDS_OF_TEXT = 5
_MEASURED_SIDE = 256


@dataclass(frozen=True, slots=True)
class Media:
    """How a dataset's images are reached. Whoever loads the dataset knows that, and it does not."""

    locators: Callable[[Dataset], Locators]
    measures: Callable[[Dataset], pd.DataFrame]  # a workspace keeps them once they are taken
    source: Callable[[], Dataset] | None = None  # for changed inputs: what they were made from
    has_measures: Callable[[], bool] = lambda: False  # taken earlier, or on another machine

    @classmethod
    def of(cls, images: Images | None) -> "Media":
        """For a dataset that is not stored."""

        def locators(dataset: Dataset) -> Locators:
            return Locators(dataset, images, ())

        return cls(locators, lambda dataset: measure_images(locators(dataset), range(len(dataset))))


def text_column(metadata: pd.DataFrame) -> str | None:
    """The column that is named like a text, or else the wordiest that is no category."""
    first: pd.DataFrame = metadata.head(200).select_dtypes("str")
    words = {name: first[name].str.count(r"\S+").mean() for name in first.columns}
    named = [name for name in words if plain_name(name) in _TEXT_NAMES]
    varied = [name for name in words if first[name].nunique() > len(first) / 4]
    wordy = [name for name in varied if words[name] >= _LEAST_WORDS_OF_TEXT]
    return max(named or wordy, key=words.__getitem__, default=None)


def measure_images(locators: Locators, samples: Sequence[int]) -> pd.DataFrame:
    """Return IMAGE_MEASURES for each sample; nothing for one whose image cannot be read."""

    def measure(sample: int) -> tuple[float, ...]:
        try:
            with locators.open(sample) as stream:
                image = upright(stream, labelled_as=None, scale=1, side=_MEASURED_SIDE)[0]
        except SlicewiseError:
            return (np.nan,) * len(IMAGE_MEASURES)
        grey = image.convert("L")
        grey.thumbnail((_MEASURED_SIDE, _MEASURED_SIDE))
        return looks_of(np.asarray(grey, dtype=np.float64))

    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(measure, samples))
    return pd.DataFrame(rows, pd.Index(samples), list(IMAGE_MEASURES), float)


def looks_of(grey: np.ndarray) -> tuple[float, ...]:
    """Return the mean, the standard deviation, and that of the Laplacian, in percent of white.

    >>> looks_of(np.indices((8, 8)).sum(axis=0) % 2 * 255.0)  # a chessboard
    (50.0, 50.0, 400.0)
    """
    around = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:]
    edges = around - 4 * grey[1:-1, 1:-1]
    figures = grey.mean(), grey.std(), edges.std() if edges.size else 0.0
    return tuple(round(float(each) / 2.55, 2) for each in figures)
