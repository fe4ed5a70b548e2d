"""A context manager for parsing large files."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from slicewise.core.errors import NO_MEMORY, SlicewiseError


@contextmanager
def bulk_reading() -> Iterator[None]:
    """Pause the garbage collector, and turn a MemoryError into a SlicewiseError.

    Parsing creates millions of lists and no reference cycles, and searching for cycles doubles its
    time.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    except MemoryError:
        raise SlicewiseError(NO_MEMORY) from None
    finally:
        if was_on:
            gc.enable()
