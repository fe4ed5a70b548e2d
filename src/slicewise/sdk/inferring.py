"""Calling a model on many inputs, here or through an executor, with a progress bar."""

import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import closing
from itertools import islice
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from slicewise.core.errors import SlicewiseError

_MOST_AT_ONCE = 256  # which bounds the memory, and what a kill can lose
_SHOWN_EVERY = 0.02

Call = tuple[str, tuple[Any, ...]]  # a key, and the arguments
Result = tuple[str, Any, BaseException | None]


def console() -> Console:
    """Return the console for the SDK's messages, which writes plain text to standard error."""
    return Console(stderr=True, force_jupyter=False, markup=False, highlight=False, soft_wrap=True)


def call_each(
    function: Callable[..., Any],
    calls: Iterable[Call],
    on_result: Callable[[str, Any, BaseException | None], None],
    *,
    executor: Executor | None,
    title: str,
    total: int,
    at_once: int = _MOST_AT_ONCE,
) -> None:
    """Call a function on many inputs, with a progress bar. One failed call does not stop the rest.

    Args:
        function: The function to call.
        calls: A key and the arguments for each call.
        on_result: Gets each call's key, its result, and the exception that it raised or None.
        executor: The executor that makes the calls, or None to make them in this thread.
        title: The label of the progress bar.
        total: The number of calls.
        at_once: The most calls that the executor may hold at a time.

    Raises:
        SlicewiseError: If the executor breaks down.
    """
    if not total:
        return
    results = (
        _call_in_this_thread(function, calls)
        if executor is None
        else _call_through(executor, function, calls, at_once)
    )
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    with closing(results), Progress(*columns, console=console(), redirect_stdout=False) as progress:
        bar = progress.add_task(title, total=total)
        shown = 0.0
        for done, result in enumerate(results, start=1):
            on_result(*result)
            if done == total or time.monotonic() - shown > _SHOWN_EVERY:
                progress.update(bar, completed=done)
                shown = time.monotonic()


def _call_in_this_thread(
    function: Callable[..., Any], calls: Iterable[Call]
) -> Generator[Result, None, None]:
    for key, arguments in calls:
        try:
            result: Result = key, function(*arguments), None
        except Exception as error:  # the user's model may raise anything
            result = key, None, error
        yield result


def _call_through(
    executor: Executor, function: Callable[..., Any], calls: Iterable[Call], at_once: int
) -> Generator[Result, None, None]:
    waiting, running = iter(calls), dict[Future[Any], str]()
    try:
        while True:
            for key, arguments in islice(waiting, at_once - len(running)):
                running[executor.submit(function, *arguments)] = key
            if not running:
                return
            done = wait(running, return_when=FIRST_COMPLETED).done
            # Results come first, so that a broken executor loses none of them.
            for future in sorted(done, key=lambda each: _error_of(each) is not None):
                if isinstance(error := _error_of(future), BrokenExecutor | KeyboardInterrupt):
                    raise error
                yield running.pop(future), None if error else future.result(), error
    except BrokenExecutor as error:
        raise SlicewiseError(
            f"The executor broke down ({error}). Test again to go on from here."
        ) from error
    finally:
        for future in running:
            future.cancel()


def _error_of(future: Future[Any]) -> BaseException | None:
    """Return a future's exception, counting a cancelled one as a broken executor.

    Dask cancels all that is under way when its scheduler is lost.
    """
    return BrokenExecutor("its work was cancelled") if future.cancelled() else future.exception()
