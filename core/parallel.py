"""A parallel `map`, and caches that compute each value once, however many threads ask for it.

Threads suit work that is spent inside numpy or Arrow, since both release the GIL.
"""

import functools
import os
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from threading import RLock, current_thread
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from weakref import WeakValueDictionary

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_THREAD_PREFIX = "slicewise-core"
_MOST_THREADS = 8  # each holds working arrays of its own, and more only wait for the lock
_ROWS_WORTH_A_THREAD = 50_000
_LOCKS: WeakValueDictionary[tuple[int, str | None], RLock] = WeakValueDictionary()


class _ComputedOnce(functools.cached_property[Any]):
    """A `cached_property` with a lock for each instance, so that its value is computed only once.

    Python's own shares one lock among all instances up to 3.11, and has no lock from 3.12.
    """

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        with _LOCKS.setdefault((id(instance), self.attrname), RLock()):
            if self.attrname not in instance.__dict__:
                instance.__dict__[self.attrname] = self.func(instance)
            return instance.__dict__[self.attrname]


if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:
    cached_property = _ComputedOnce


class SharedCache(Generic[_Result]):
    """An `lru_cache` in which a thread waits for a result that another is already computing.

    Ten browsers that open one screen together would otherwise each compute the same, and each hold
    a copy. Calls with other arguments do not wait.

    Args:
        compute: The function. It takes its arguments by position.
        most: The number of results to keep.
    """

    def __init__(self, compute: Callable[..., _Result], most: int) -> None:
        self._cached = functools.lru_cache(maxsize=most)(compute)
        self._locks: WeakValueDictionary[Hashable, RLock] = WeakValueDictionary()

    def __call__(self, *arguments: Hashable) -> _Result:
        """Return the result for these arguments, computing it if it is not kept."""
        with self._locks.setdefault(arguments, RLock()):
            return self._cached(*arguments)

    def cache_clear(self) -> None:
        """Forget every result."""
        self._cached.cache_clear()


def shared_cache(most: int) -> Callable[[Callable[..., _Result]], SharedCache[_Result]]:
    """Return a decorator that puts a function behind a `SharedCache` of `most` results."""
    return lambda compute: SharedCache(compute, most)


def on_all_cores(
    work: Callable[[_Item], _Result],
    items: Iterable[_Item],
    *,
    most: int = _MOST_THREADS,
    rows: int | None = None,
) -> list[_Result]:
    """Call `work` on each item in a pool of threads, and return the results in order.

    A call from inside such a pool runs on its own thread, without starting another pool.
    `most` limits the threads. Give 1 for work so fine that threads would only wait for the GIL.
    For work on columns, give their number of `rows`, since short ones are not worth a thread.

    >>> on_all_cores(abs, [-1, 2, -3])
    [1, 2, 3]
    """
    items = list(items)
    threads = min(os.cpu_count() or 1, _MOST_THREADS, len(items))
    is_small = rows is not None and rows < _ROWS_WORTH_A_THREAD
    if threads < 2 or is_small or current_thread().name.startswith(_THREAD_PREFIX):
        return list(map(work, items))
    with ThreadPoolExecutor(min(threads, most), _THREAD_PREFIX) as pool:
        return list(pool.map(work, items))
