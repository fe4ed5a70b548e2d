"""A context manager for parsing large files."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from slicewise.core.errors import NO_MEMORY, SlicewiseError

_LARGEST_REUSED = 12 * 2**20  # each thread then keeps up to twice this


def _keep_freed_memory() -> None:
    """Have glibc reuse the memory of working arrays, and not ask the system for each one anew.

    It does so up to the size of the largest block that has been freed. This one is never written,
    so it costs nothing there or on any other system.
    """
    np.empty(_LARGEST_REUSED, np.uint8)


@contextmanager
def bulk_reading() -> Iterator[None]:
    """Pause the garbage collector, and turn a MemoryError into a SlicewiseError.

    Parsing creates millions of lists and no reference cycles, and searching for cycles doubles its
    time.
    """
    _keep_freed_memory()
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    except MemoryError:
        raise SlicewiseError(NO_MEMORY) from None
    finally:
        if was_on:
            gc.enable()
