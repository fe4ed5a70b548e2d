"""Writing a zip piece by piece, with no file and no copy of it in memory."""

import io
from typing import Any


class Pipe(io.RawIOBase):
    """A stream that collects what is written until it is drained.

    It cannot seek, so `zipfile` writes each member once and in order.
    """

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, piece: Any) -> int:
        """Collect some bytes, and return their number."""
        self._pieces.append(bytes(piece))
        return len(self._pieces[-1])

    def drained(self) -> bytes:
        """Return and forget everything that was written since the last call."""
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)
