"""Running a batch on Dask workers, which must see the project and inputs at the same paths."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec

from slicewise.cluster import spread_over
from slicewise.core.batches.batch import Output
from slicewise.core.errors import SlicewiseError, unwritable
from slicewise.runner.on_existing import OnExisting
from slicewise.runner.process import Stopped
from slicewise.runner.running import Job, Runner

_LOOK_EVERY = 0.1


@dataclass(frozen=True)
class _Beacon:
    """A stop event that workers can see: it is set once a file on the shared disk is gone."""

    path: Path

    def is_set(self) -> bool:
        return not os.path.lexists(self.path)


def run_on_cluster(
    runner: Runner, jobs: Sequence[Job], on_existing: OnExisting, scheduler: str
) -> Iterator[tuple[Job, Output, bool]]:
    """Run jobs on a Dask cluster. The scheduler gives a lost worker's runs to another.

    Args:
        runner: The runner, which is sent to the workers.
        jobs: The jobs.
        on_existing: What to do with a job that has results.
        scheduler: The scheduler's address.

    Yields:
        The same as `Runner.run_all`.

    Raises:
        SlicewiseError: The scheduler is lost, or a worker cannot see the project.
    """
    try:
        (root := runner.project.root / "output").mkdir(exist_ok=True)
        beacon = tempfile.NamedTemporaryFile(prefix=".batch-", dir=root)  # noqa: SIM115
    except OSError as error:
        raise unwritable(root, error) from None
    with spread_over(scheduler) as cluster, beacon:
        assert cluster is not None
        sent = replace(runner, stop=_Beacon(Path(beacon.name)), is_on_worker=True)
        settle = partial(sent.settle, on_existing=on_existing)
        try:
            pending = {cluster.submit(settle, job): job for job in jobs}
            while pending and not runner.stop.is_set():
                for done in wait(pending, _LOOK_EVERY, FIRST_COMPLETED).done:
                    job = pending.pop(done)
                    if done.cancelled():
                        raise BrokenExecutor
                    raised = done.exception()
                    yield _failed(job, raised) if raised else (job, *done.result())
        except BrokenExecutor:
            raise SlicewiseError(
                f"The scheduler {scheduler} was lost. Finished runs are kept: go on from them with "
                "--action-on-existing skip."
            ) from None


def _failed(job: Job, error: BaseException) -> tuple[Job, Output, bool]:
    """Turn a worker's exception into a failed output, or raise if it concerns the whole batch."""
    if isinstance(error, Stopped):
        raise SlicewiseError(
            f"A worker cannot see {job.folder.path.parents[1]}. Every worker needs the project and "
            "the inputs at the same paths, as on a shared disk."
        )
    if isinstance(error, SlicewiseError):
        raise error
    failure = f"No worker could run it ({type(error).__name__}: {error})"[:300]
    changes = {"finished": True, "failure": failure, "metrics": {"is_failed": True}}
    return job, msgspec.structs.replace(job.planned.output, **changes), False
