"""A label mask as runs of equal pixels, which are far fewer than its pixels."""

import hashlib
import struct
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from slicewise.core.arrays import Ints, occurring
from slicewise.core.errors import DamageError
from slicewise.core.model.packed_cells import PackedCell
from slicewise.core.readers.files import limits

COLOUR = 1 << 24  # a value from here up is this plus a colour, as 0xRRGGBB
MOST_VALUES = 2048  # in one mask
_HEADER = struct.Struct("<4I")  # the width, the height, and the numbers of values and of runs


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Runs:
    """A mask, read row by row as runs of one value.

    Attributes:
        width: Its width in pixels.
        height: Its height.
        values: The distinct values, in rising order.
        places: For each run, the position of its value in `values`.
        lengths: Each run's number of pixels.

    >>> runs = Runs.of(np.array([[7, 7, 0], [0, 0, 7]], dtype=np.uint8))
    >>> runs.values.tolist(), runs.areas.tolist(), runs.lengths.tolist()
    ([0, 7], [3, 3], [2, 3, 1])
    """

    width: int
    height: int
    values: Ints
    places: Ints
    lengths: Ints

    @classmethod
    def of(cls, pixels: Ints) -> "Runs":
        """Return the runs of an image, given as an array of whole numbers from 0 up."""
        flat = pixels.reshape(-1)
        lasts = _ends_of_runs(flat)
        own = flat.take(lasts)
        places: Ints
        if own.itemsize <= 2:  # counting is several times as fast as sorting
            own = own.astype(np.intp)  # each look-up would otherwise widen it anew
            is_used = occurring(own, int(own.max()) + 1)
            values = np.flatnonzero(is_used)
            places = (np.cumsum(is_used) - 1).astype(np.uint16).take(own)
        else:
            values, places = np.unique(own, return_inverse=True)
        lengths = np.empty(len(lasts), "<u4")
        lengths[0] = lasts[0] + 1
        np.subtract(lasts[1:], lasts[:-1], out=lengths[1:], casting="unsafe")
        height, width = pixels.shape
        return cls(
            width=width,
            height=height,
            values=values.astype("<i4"),
            places=places.astype("<u2", copy=False),
            lengths=lengths,
        )

    @property
    def areas(self) -> Ints:
        """The number of pixels that have each of `values`."""
        return np.bincount(self.places, self.lengths, len(self.values)).astype(np.int64)

    def painted(self, meanings: Ints) -> Ints:
        """Return the mask as an array, with `meanings[n]` in place of the n-th of `values`."""
        return np.repeat(meanings[self.places], self.lengths).reshape(self.height, self.width)

    def packed(self) -> tuple[bytes, int]:
        """Return the mask as compressed bytes, and a digest that is the same for equal masks."""
        header = _HEADER.pack(self.width, self.height, len(self.values), len(self.lengths))
        body = b"".join([self.values.data, self.lengths.data, self.places.data])
        return header + compressed(body), digest_of(header, body)

    @classmethod
    def unpacked(cls, cell: PackedCell) -> "Runs":
        """Return the mask that `packed` gave these bytes for."""
        data = bytes(cell)
        width, height, values, runs = _HEADER.unpack_from(data)
        if not (runs <= width * height <= limits.MOST_PIXELS and values <= MOST_VALUES):
            raise DamageError("A stored mask is damaged. Upload the masks again.")
        body = pa.decompress(data[_HEADER.size :], 4 * values + 6 * runs, "zstd", asbytes=True)
        lengths = np.frombuffer(body, "<u4", runs, 4 * values)
        if lengths.sum(dtype=np.int64) != width * height:
            raise DamageError("A stored mask is damaged. Upload the masks again.")
        return cls(
            width=width,
            height=height,
            values=np.frombuffer(body, "<i4", values),
            places=np.frombuffer(body, "<u2", runs, 4 * (values + runs)),
            lengths=lengths,
        )


def _ends_of_runs(flat: Ints) -> Ints:
    """Return the position of the last value of each run of equal values.

    Few pixels end a run, and `np.flatnonzero` is slow on flags that are mostly off. So the flags
    are packed into words, and each round takes the lowest bit that is left in every word.

    >>> _ends_of_runs(np.repeat([4, 0, 4], [3, 100, 25])).tolist()
    [2, 102, 127]
    """
    is_last = np.empty(len(flat) + -len(flat) % 64, dtype=bool)
    np.not_equal(flat[1:], flat[:-1], out=is_last[: len(flat) - 1])
    is_last[len(flat) - 1], is_last[len(flat) :] = True, False
    words = np.packbits(is_last, bitorder="little").view("<u8")
    starts, ends = np.arange(0, len(is_last), 64, dtype=np.int32), []
    while len(left := np.flatnonzero(words != 0)):
        words, starts = words.take(left), starts.take(left)
        less_one = words - 1
        ends.append(starts + np.bitwise_count(less_one & ~words))
        words &= less_one
    return np.sort(np.concatenate(ends))


def compressed(data: bytes) -> bytes:
    """Compress some bytes with zstd. `pyarrow.decompress` undoes it, given their number."""
    packed: bytes = pa.compress(data, "zstd", asbytes=True)
    return packed


def digest_of(*parts: bytes) -> int:
    """Return a hash of some bytes, as a positive number that fits 64 bits."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return int.from_bytes(digest.digest()[:7]) + 1


def paired_runs(first: Runs, second: Runs) -> tuple[Ints, Ints]:
    """Cut two masks of one size into runs in which neither changes.

    Returns:
        Each run's pair of values, as a flat position in a table with a row for each value of
        `first` and a column for each of `second`, and each run's length, which may be 0.
    """
    # One sort merges both masks' ends, and the lowest bit says whose each end is.
    ends = np.concatenate([np.cumsum(each.lengths, dtype=np.int32) for each in (first, second)])
    ends <<= 1
    ends[len(first.lengths) :] |= 1
    ends.sort()
    ends = ends[:-1]  # both masks end at the last pixel
    in_second = np.zeros(len(ends), dtype=np.intp)
    np.cumsum(ends[:-1] & 1, out=in_second[1:])
    in_first = np.arange(len(ends))
    in_first -= in_second
    pairs = (first.places.astype(np.intp) * len(second.values)).take(in_first)
    pairs += second.places.take(in_second)
    ends >>= 1
    lengths = ends.copy()
    lengths[1:] -= ends[:-1]
    return pairs, lengths


def shared_pixels(first: Runs, second: Runs) -> tuple[Ints, Ints, Ints]:
    """Return each pair of values that two masks have at one pixel, and at how many they have it.

    >>> masks = (Runs.of(np.array([row], dtype=np.uint8)) for row in ([0, 0, 5, 5], [0, 5, 5, 5]))
    >>> [each.tolist() for each in shared_pixels(*masks)]
    [[0, 0, 5], [0, 5, 5], [1, 1, 2]]
    """
    counts = np.bincount(*paired_runs(first, second))
    pairs = np.flatnonzero(counts)
    rows, columns = np.divmod(pairs, len(second.values))
    return first.values[rows], second.values[columns], counts[pairs].astype(np.int64)
