"""A model's confidence in each pixel, kept as a count of pixels at each level of confidence.

The maps themselves are too large to store. The counts are by true and predicted value, so they
outlast a change of names or of what is void, but not a correction of the image's own mask.
"""

import struct
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from slicewise.core.arrays import Ints, ratio
from slicewise.core.errors import DamageError
from slicewise.core.model.packed_cells import PACKED, PackedCell
from slicewise.core.readers.files import limits
from slicewise.core.readers.masks.runs import Runs, compressed, digest_of, paired_runs
from slicewise.core.tasks.semantic.classes import VOID, looked_up

CONFIDENCE = f"{PACKED}confidence"
LEVELS = 256
# `excess` is the sum of what the scores have above their level, which is nothing for 8 bits.
_ROW = np.dtype(
    [("true", "<i4"), ("predicted", "<i4"), ("level", "u1"), ("count", "<i4"), ("excess", "<f8")]
)
_HEADER = struct.Struct("<I")  # the number of rows


def packed_counts(truth: Runs, predicted: Runs, confidence: NDArray[Any]) -> tuple[bytes, int]:
    """Count an image's pixels by both values and by level. Return that packed, and its digest.

    Args:
        truth: The true mask.
        predicted: The model's mask.
        confidence: What `read_confidence` gave, of the same size.
    """
    flat, (pairs, lengths) = confidence.reshape(-1), paired_runs(truth, predicted)
    pairs, place = np.unique(pairs, return_inverse=True)
    keys = np.repeat(place * LEVELS, lengths)
    is_in_levels = flat.dtype == np.uint8
    keys += flat if is_in_levels else (flat * (LEVELS - 1)).astype(np.uint8)
    counts = np.bincount(keys)
    used = np.flatnonzero(counts)
    rows = np.zeros(len(used), dtype=_ROW)
    in_truth, in_predicted = np.divmod(pairs[used // LEVELS], len(predicted.values))
    rows["true"], rows["predicted"] = truth.values[in_truth], predicted.values[in_predicted]
    rows["level"], rows["count"] = used % LEVELS, counts[used]
    if not is_in_levels:
        rows["excess"] = np.bincount(keys, flat)[used] - counts[used] * (
            used % LEVELS / (LEVELS - 1)
        )
    body = rows.tobytes()
    return _HEADER.pack(len(rows)) + compressed(body), digest_of(body)


class PixelScores:
    """Unpacks the counts that `packed_counts` gave, and sums them over images.

    Args:
        true_numbers: The class's number for each value of the ground truth.
        numbers: The same for the model's values.
    """

    def __init__(self, true_numbers: Mapping[int, int], numbers: Mapping[int, int]) -> None:
        self._true_numbers, self._numbers = true_numbers, numbers
        self._shape = max(0, *numbers.values()) + 1, LEVELS, 2

    def summed(self, images: Iterable[tuple[PackedCell, float, Ints | None]]) -> pd.DataFrame:
        """Return the `count` and `weight` of pixels by predicted `label`, `score` and `correct`.

        Args:
            images: Each one's packed counts, its weight, and the only predicted classes to count,
                or None for all.
        """
        counts, weights = np.zeros(self._shape), np.zeros(self._shape)
        excess = np.zeros(self._shape[:2])
        for cell, weight, labels in images:
            rows = _unpacked(cell)
            true = looked_up(rows["true"], self._true_numbers)
            label = looked_up(rows["predicted"], self._numbers)
            kept = (true != VOID) & (label != VOID if labels is None else np.isin(label, labels))
            place = label[kept], rows["level"][kept], (true == label)[kept].astype(int)
            count = rows["count"][kept].astype(np.float64)
            flat = np.ravel_multi_index(place, self._shape)
            np.add.at(counts.reshape(-1), flat, count)
            np.add.at(weights.reshape(-1), flat, weight * count)
            np.add.at(excess.reshape(-1), flat // 2, weight * rows["excess"][kept])
        # Right and wrong pixels of one level share a score, or a bin's edge could part them.
        scores = np.arange(LEVELS) / (LEVELS - 1) + ratio(excess, weights.sum(axis=2))
        used = np.nonzero(weights)
        return pd.DataFrame(
            {
                "label": used[0].astype(np.int32),
                "score": scores[used[:2]],
                "correct": used[2] > 0,
                "count": counts[used].astype(np.int64),
                "weight": weights[used],
            }
        )

    def are_of_the_foreground(self, cells: Iterable[PackedCell]) -> bool:
        """Return whether a two-class model's maps hold the probability of the second class.

        On the background that is under a half, which its confidence in its answer cannot be.
        """
        background = self.summed((cell, 1, np.array([0])) for cell in cells)
        return bool(background["score"] @ background["count"] < background["count"].sum() / 2)


def _unpacked(cell: PackedCell) -> NDArray[Any]:
    data = bytes(cell)
    (size,) = _HEADER.unpack_from(data)
    if size > limits.MOST_ROWS:
        raise DamageError("A stored map of confidence is damaged. Upload the masks again.")
    return np.frombuffer(pa.decompress(data[_HEADER.size :], size * _ROW.itemsize, "zstd"), _ROW)
