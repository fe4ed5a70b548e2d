"""Cells of compressed bytes, such as masks, which wait on disk so that memory does not fill up.

A column of them has a name that begins with `PACKED`. Its cells are `bytes`, `Spooled` or None, and
`bytes(cell)` reads either kind. Another column must hold a digest of what they unpack to, since
fingerprints leave them out: two versions of a compressor may pack the same data differently.
"""

import tempfile
import weakref
from dataclasses import dataclass
from threading import Lock

from slicewise.core.errors import unwritable

PACKED = "packed."
_MOST_IN_MEMORY = 1024**2


class Spool:
    """A temporary file that any thread can add bytes to. It goes when its last cell does."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY)  # noqa: SIM115
        self._lock = Lock()
        weakref.finalize(self, self._file.close)

    def add(self, data: bytes) -> "Spooled":
        """Write some bytes, and return the cell that stands for them."""
        with self._lock:
            try:
                start = self._file.seek(0, 2)
                self._file.write(data)
                self._file.flush()
            except OSError as error:
                raise unwritable(tempfile.gettempdir(), error) from None
        return Spooled(self, start, len(data))

    def read(self, start: int, size: int) -> bytes:
        """Return `size` bytes from the position `start`."""
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


@dataclass(frozen=True, slots=True, eq=False)
class Spooled:
    """Some bytes in a `Spool`. It equals those bytes."""

    spool: Spool
    start: int
    size: int

    def __bytes__(self) -> bytes:
        return self.spool.read(self.start, self.size)

    def __len__(self) -> int:
        return self.size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, bytes | Spooled) and bytes(self) == bytes(other)

    def __hash__(self) -> int:
        return hash(bytes(self))


PackedCell = bytes | Spooled
