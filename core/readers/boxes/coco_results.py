"""A fast reader for the usual COCO results file: a flat list of boxes with numeric ids."""

import re
from collections.abc import Iterator

import msgspec
import numpy as np

from slicewise.core.arrays import Floats

# A piece's Python objects fit in the processor's cache, and the next piece reuses their memory.
_PIECE_BYTES = 128 * 1024
_BETWEEN_RECORDS = re.compile(rb"\}\s*,(?=\s*\{)")
_LIST_OPENING = re.compile(rb"\s*\[")
_LARGEST_EXACT_ID = 2**53
_SHORTEST_RECORD = len('{"image_id":1,"category_id":1,"bbox":[1,1,1,1],"score":1}')


class _Result(msgspec.Struct, gc=False):
    image_id: float
    category_id: float
    score: float
    bbox: tuple[float, float, float, float]


_DECODER = msgspec.json.Decoder(list[_Result])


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


def numeric_results(data: bytes) -> Floats | None:
    """Parse COCO results into an array with seven rows, and a column for each result.

    The rows are the image id, the category id, the score and the four numbers of the box. The
    result is None if the file is of another kind or faulty, and so needs the general reader.

    >>> record = b'{"image_id": 3, "category_id": 1, "bbox": [4, 5, 6, 7], "score": 0.5}'
    >>> numeric_results(b"[" + record + b"]").ravel().tolist()
    [3.0, 1.0, 0.5, 4.0, 5.0, 6.0, 7.0]
    """
    opening = _LIST_OPENING.match(data)
    if opening is None:
        return None
    # Memory that is never written costs nothing, so there is room for the most there could be.
    columns = np.empty((7, len(data) // _SHORTEST_RECORD))
    filled = 0
    try:
        for piece in _pieces(data, opening.end()):
            records = _as_record_array(_DECODER.decode(piece))
            for column, name in zip(columns, _LAYOUT.names or (), strict=True):
                column[filled : filled + len(records)] = records[name]
            filled += len(records)
    except (ValueError, RecursionError):
        return None
    ids = columns[:2, :filled]
    is_exact = max(ids.max(initial=0), -ids.min(initial=0)) < _LARGEST_EXACT_ID
    return columns[:, :filled] if is_exact else None


def _pieces(data: bytes, start: int) -> Iterator[bytes]:
    """Split a JSON list of records into shorter JSON lists."""
    # A cut inside a string or a nested object leaves a piece unclosed, so it cannot go unnoticed.
    while cut := _BETWEEN_RECORDS.search(data, start + _PIECE_BYTES):
        yield b"".join((b"[", memoryview(data)[start : cut.end() - 1], b"]"))
        start = cut.end()
    yield b"[" + data[start:]


def _as_record_array(results: list[_Result]) -> np.ndarray:
    packed = msgspec.msgpack.encode(results)
    header = len(packed) - len(results) * _LAYOUT.itemsize
    return np.frombuffer(packed, _LAYOUT, offset=header)
