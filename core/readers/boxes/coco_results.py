"""A fast reader for the usual COCO results file: a flat list with numeric ids.

Each result has a box, or a mask in compressed run lengths, or both. A file of any other kind, or a
faulty one, is declined, and left to the general reader.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO, Annotated, Any

import msgspec
import numpy as np
import pyarrow as pa

from slicewise.core.arrays import Floats
from slicewise.core.model.shapes import CompressedMasks
from slicewise.core.readers.files import limits

# A piece's Python objects fit in the processor's cache, and the next piece reuses their memory.
_PIECE_BYTES = 96 * 1024
_BETWEEN_RECORDS = re.compile(rb"\}\s*,(?=\s*\{)")
_LIST_OPENING = re.compile(rb"\s*\[")
_LARGEST_EXACT_ID = 2**53
_SHORTEST_RECORD = len('{"image_id":1,"category_id":1,"bbox":[1,1,1,1],"score":1}')


class _Result(msgspec.Struct, gc=False):
    image_id: float
    category_id: float
    score: float
    bbox: tuple[float, float, float, float]


_Side = Annotated[int, msgspec.Meta(ge=1, le=limits.MOST_PIXELS)]


class _Mask(msgspec.Struct, gc=False):
    size: tuple[_Side, _Side]
    counts: str


class _MaskedResult(msgspec.Struct, gc=False):
    image_id: float
    category_id: float
    score: float
    segmentation: _Mask
    bbox: tuple[float, float, float, float] = (np.nan,) * 4
    keypoints: tuple[()] | None = None  # any that there are need the general reader
    file_name: None = None  # and so does a name


_DECODER = msgspec.json.Decoder(list[_Result])
_MASKED_DECODER = msgspec.json.Decoder(list[_MaskedResult])


@dataclass(frozen=True, eq=False)
class NumericResults:
    """COCO results as columns.

    Attributes:
        numbers: A column for each result, and seven rows: the image id, the category id, the score
            and the four numbers of the box. Those four are NaN where there is only a mask.
        masks: The results' masks, if they were read.
    """

    numbers: Floats
    masks: CompressedMasks | None


class _MaskCollector:
    """Gathers masks into columns, with room for those of a file of `size` bytes."""

    def __init__(self, size: int) -> None:
        self._characters, self._filled = np.empty(size, np.uint8), 0
        self._lengths, self._sizes = [np.zeros(1, np.int64)], [np.zeros(0, np.int64)]

    def add(self, masks: list[_Mask]) -> None:
        """Append some masks. Raise a ValueError if a character is not ASCII."""
        texts = [mask.counts for mask in masks]
        joined = np.frombuffer("".join(texts).encode("ascii"), np.uint8)
        self._characters[self._filled : self._filled + len(joined)] = joined
        self._filled += len(joined)
        self._lengths.append(np.fromiter(map(len, texts), np.int64, len(texts)))
        sides = chain.from_iterable([mask.size for mask in masks])
        self._sizes.append(np.fromiter(sides, np.int64, 2 * len(masks)))

    def masks(self) -> CompressedMasks:
        """Return all that were added. Raise a ValueError if one has too many pixels."""
        heights, widths = np.concatenate(self._sizes).reshape(-1, 2).T
        if (heights * widths > limits.MOST_PIXELS).any():
            raise ValueError("A mask is too large.")
        buffers = np.cumsum(np.concatenate(self._lengths)), self._characters[: self._filled]
        texts = pa.LargeStringArray.from_buffers(len(heights), *map(pa.py_buffer, buffers))
        return CompressedMasks(texts, heights.astype(np.int32), widths.astype(np.int32))


def _packed_layout() -> np.dtype[np.void]:
    """Return the dtype that views a MessagePack-encoded result as its seven numbers.

    Every record of floats has the same length in MessagePack, so NumPy can read them in place.
    """
    packed = msgspec.msgpack.encode(_Result(1.0, 2.0, 3.0, (4.0, 5.0, 6.0, 7.0)))
    offsets = [packed.index(np.array(number, ">f8").tobytes()) for number in range(1, 8)]
    names = [str(offset) for offset in offsets]
    return np.dtype(
        {"names": names, "formats": [">f8"] * 7, "offsets": offsets, "itemsize": len(packed)}
    )


_LAYOUT = _packed_layout()


def numeric_results(stream: IO[bytes], *, with_masks: bool = False) -> NumericResults | None:
    """Parse COCO results, or return None if the file needs the general reader.

    Args:
        stream: The file's text.
        with_masks: Whether every result must have a mask. If not, every result must have a box.

    >>> record = b'{"image_id": 3, "category_id": 1, "bbox": [4, 5, 6, 7], "score": 0.5}'
    >>> numeric_results(io.BytesIO(b"[" + record + b"]")).numbers.ravel().tolist()
    [3.0, 1.0, 0.5, 4.0, 5.0, 6.0, 7.0]
    """
    if not _LIST_OPENING.match(stream.read(_PIECE_BYTES)):
        return None
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    # Memory that is never written costs nothing, so there is room for the most there could be.
    columns = np.empty((7, size // _SHORTEST_RECORD))
    collector, filled = _MaskCollector(size) if with_masks else None, 0
    try:
        for piece in _pieces(stream):
            results: list[Any] = (_MASKED_DECODER if collector else _DECODER).decode(piece)
            if collector:
                collector.add([each.segmentation for each in results])
                results = [_Result(r.image_id, r.category_id, r.score, r.bbox) for r in results]
            records = _as_record_array(results)
            for column, name in zip(columns, _LAYOUT.names or (), strict=True):
                column[filled : filled + len(records)] = records[name]
            filled += len(records)
        masks = collector.masks() if collector else None
    except (ValueError, RecursionError):
        return None
    ids = columns[:2, :filled]
    is_exact = max(ids.max(initial=0), -ids.min(initial=0)) < _LARGEST_EXACT_ID
    return NumericResults(columns[:, :filled], masks) if is_exact else None


def _pieces(stream: IO[bytes]) -> Iterator[bytes]:
    """Split a JSON list of records into shorter JSON lists."""
    # A cut inside a string or a nested object leaves a piece unclosed, so it cannot go unnoticed.
    held: list[bytes | memoryview] = []
    while block := stream.read(_PIECE_BYTES):
        if cut := _BETWEEN_RECORDS.search(block):
            yield b"".join([*held, block[: cut.end() - 1], b"]"])
            held = [b"[", memoryview(block)[cut.end() :]]
        else:
            held.append(block)
    yield b"".join(held)


def _as_record_array(results: list[_Result]) -> np.ndarray:
    packed = msgspec.msgpack.encode(results)
    header = len(packed) - len(results) * _LAYOUT.itemsize
    return np.frombuffer(packed, _LAYOUT, offset=header)
