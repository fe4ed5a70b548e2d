"""A model's confidence in each pixel, kept as a count of pixels at each level of confidence.

The maps themselves are too large to store. The counts are by true and predicted value, so they
outlast a change of names or of what is void, but not a correction of the image's own mask.
"""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from slicewise.core.arrays import ratio
from slicewise.core.errors import DamageError
from slicewise.core.model.packed_cells import PACKED, PackedCell
from slicewise.core.readers.files import limits
from slicewise.core.readers.masks.runs import Runs, compressed, digest_of, paired_runs
from slicewise.core.tasks.semantic.classes import VOID, looked_up

CONFIDENCE = f"{PACKED}confidence"
LEVELS = 256
_ROW = np.dtype(
    [("true", "<i4"), ("predicted", "<i4"), ("level", "u1"), ("count", "<i4"), ("sum", "<f8")]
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
    # Bytes need no sums, and their levels then stay exactly equal from image to image.
    rows["sum"] = np.nan if is_in_levels else np.bincount(keys, flat)[used]
    body = rows.tobytes()
    return _HEADER.pack(len(rows)) + compressed(body), digest_of(body)


def confidence_rows(
    sample: int, cell: PackedCell, true_numbers: Mapping[int, int], numbers: Mapping[int, int]
) -> dict[str, NDArray[Any]]:
    """Return the columns of an image's scored pixels, by predicted class, score and correctness.

    Args:
        sample: The image's position in the dataset.
        cell: What `packed_counts` gave.
        true_numbers: The class's number for each value of the ground truth.
        numbers: The same for the model's values.
    """
    data = bytes(cell)
    (size,) = _HEADER.unpack_from(data)
    if size > limits.MOST_ROWS:
        raise DamageError("A stored map of confidence is damaged. Upload the masks again.")
    rows = np.frombuffer(pa.decompress(data[_HEADER.size :], size * _ROW.itemsize, "zstd"), _ROW)
    true, label = looked_up(rows["true"], true_numbers), looked_up(rows["predicted"], numbers)
    scored = (true != VOID) & (label != VOID)
    rows, true, label = rows[scored], true[scored], label[scored]
    # Right and wrong pixels of one level share a score, or a bin's edge could part them.
    levels, level = np.unique(label * LEVELS + rows["level"], return_inverse=True)
    means = ratio(np.bincount(level, rows["sum"]), np.bincount(level, rows["count"]))
    scores = np.where(np.isnan(means), levels % LEVELS / (LEVELS - 1), means)
    counts = np.bincount(2 * level + (true == label), rows["count"])
    used = np.flatnonzero(counts)
    return {
        "sample": np.full(len(used), sample, dtype=np.int32),
        "label": (levels[used // 2] // LEVELS).astype(np.int32),
        "score": scores[used // 2],
        "correct": used % 2 > 0,
        "count": counts[used].astype(np.int32),
    }


def as_top_label(table: pd.DataFrame, classes: int) -> pd.DataFrame:
    """Turn a two-class model's probability of the foreground into its confidence in its answer.

    The two are told apart by the background, where the first is under a half and the second cannot
    be. Any other table is returned as it is.
    """
    is_background = (table["label"] == 0).to_numpy()
    own = table[is_background]
    if classes != 2 or own["score"] @ own["count"] >= own["count"].sum() / 2:
        return table
    return table.assign(score=np.where(is_background, 1 - table["score"], table["score"]))
