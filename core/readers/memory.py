"""Reading much data in one go."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from slicewise.core.errors import NO_MEMORY, SlicewiseError


@contextmanager
def bulk_reading() -> Iterator[None]:
    """Pause the garbage collector, and explain running out of memory.

    Parsing makes millions of lists and no cycles, and looking for some doubles its time.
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
