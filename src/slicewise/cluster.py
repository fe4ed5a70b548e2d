"""A Dask cluster as an executor. Its workers get a function and its inputs, and nothing else."""

from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from slicewise.core.errors import SlicewiseError

_WAIT_SECONDS = 30


class _Cluster(Executor):
    """An executor that makes its calls on Dask workers.

    Each function is sent once, as a task, since the scheduler can redo a task that is lost.
    """

    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._sent: dict[int, tuple[Callable[..., Any], Any]] = {}

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        import cloudpickle

        if self._client.status != "running":
            raise BrokenExecutor("the scheduler is gone")
        if id(fn) not in self._sent:
            try:
                packed = cloudpickle.dumps(fn)
            except Exception as error:  # whatever the user's objects raise
                raise SlicewiseError(
                    f"The function cannot be sent to the workers ({error}). Have it open its "
                    "files and load its model when it is first called."
                ) from error
            self._sent[id(fn)] = fn, self._client.submit(cloudpickle.loads, packed, pure=False)
        # Dask would search plain arguments for the names of its own tasks, and its scheduler
        # would need the user's modules to unpack them.
        call = partial(_call, cloudpickle.dumps((args, kwargs)))
        future: Future[Any] = self._executor.submit(call, self._sent[id(fn)][1])
        return future


def _call(arguments: bytes, function: Callable[..., Any]) -> Any:
    import cloudpickle

    args, kwargs = cloudpickle.loads(arguments)
    return function(*args, **kwargs)


@contextmanager
def spread_over(
    scheduler: str | None, executor: Executor | None = None
) -> Iterator[Executor | None]:
    """Yield an executor for the Dask cluster at `scheduler`, or `executor` if that is None.

    Raises:
        SlicewiseError: If both are given, Dask is not installed, or the cluster cannot be reached
            or has no worker.
    """
    if scheduler is None:
        yield executor
        return
    if executor is not None:
        raise SlicewiseError("Give either `scheduler` or `executor`.")
    with closing(_connected(scheduler)) as client:
        yield _Cluster(client)


def _connected(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise SlicewiseError("A scheduler needs Dask. Add it: pip install distributed") from None
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise SlicewiseError("Give the scheduler's address, such as tcp://10.0.0.5:8786.")
    try:
        client = Client(scheduler, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SlicewiseError(f"The scheduler {scheduler} cannot be reached: {error}") from None
    try:
        client.wait_for_workers(1, _WAIT_SECONDS)
    except TimeoutError:
        client.close()
        raise SlicewiseError(
            f"The scheduler has no worker. Start one: dask worker {scheduler}"
        ) from None
    return client
