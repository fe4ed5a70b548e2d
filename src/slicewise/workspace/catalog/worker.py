"""Carrying out one job, in a process of its own or in a thread of the one that started it."""

import os
import sys
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.parallel import on_all_cores
from slicewise.core.phrases import counted
from slicewise.db import jobs
from slicewise.db.tables import JobRow
from slicewise.workspace.catalog.run_making import judge_ahead
from slicewise.workspace.catalog.runs import Runs
from slicewise.workspace.catalog.suites import Suites
from slicewise.workspace.storage import JOBS_LOG, Storage

_POLL_SECONDS = 0.5
_POLLS_PER_HEARTBEAT = 10
_JUDGED_AT_ONCE = 2  # each holds a model's inferences and outcomes in memory


class Worker:
    """Makes the runs of one job, and reports its progress to the database.

    Args:
        storage: The workspace's storage.
        job_id: The job's id.
        has_own_process: Whether the process is there for this job alone, and so ends with it.
    """

    def __init__(self, storage: Storage, job_id: int, *, has_own_process: bool = True) -> None:
        self._storage, self._job_id, self._has_own_process = storage, job_id, has_own_process

    def work(self) -> None:
        """Carry out the job. An unexpected error is raised, and fails a job in its own process."""
        finished = threading.Event()
        threading.Thread(target=self._beat, args=(finished,), daemon=True).start()
        try:
            self._make_runs()
        except Exception as error:
            message = f"It stopped on an unexpected error ({error!r}). {JOBS_LOG} has the details."
            if self._has_own_process:
                self._report(status="failed", message=message)
            raise
        finally:
            finished.set()

    def _make_runs(self) -> None:
        """Make each requested run. One that cannot be made does not stop the others."""
        with self._storage.reading() as session:
            wanted = session.get_one(JobRow, self._job_id).request["runs"]
        made: list[int] = []
        runs, refusals = Runs(self._storage), []
        for done, run in enumerate(wanted):
            model, address = run["model"], run["suite"]
            is_wanted = self._report(
                status="running",
                progress=done / len(wanted),
                message=f"Run {done + 1} of {len(wanted)}: {model} on {address[1]}",
                result={"runs": made.copy()},
            )
            if not is_wanted:
                return
            if done % _JUDGED_AT_ONCE == 0 and len(next_few := wanted[done:][:_JUDGED_AT_ONCE]) > 1:
                on_all_cores(self._judge, next_few)
            try:
                suite = Suites(self._storage).get(*address)
                configurations = [Configuration(**each) for each in run["configurations"]]
                made.append(
                    runs.run(model, suite, configurations=configurations, **run["options"]).id
                )
            except SlicewiseError as error:
                refusals.append(f"{model} on {address[1]}: {error}")
        self._report(
            status="failed" if refusals else "done",
            progress=1.0,
            message="\n".join([f"Finished {counted(len(made), 'run')}.", *refusals]),
            result={"runs": made},
        )

    def _judge(self, run: dict[str, Any]) -> None:
        """Do the slow part of a run. Runs are then made one by one, so their ids are in order."""
        configurations = [Configuration(**each) for each in run["configurations"]]
        with suppress(SlicewiseError):  # making the run reports it
            judge_ahead(self._storage, run["model"], run["suite"][0], configurations)

    def _beat(self, finished: threading.Event) -> None:
        """Send heartbeats and watch for cancellation, until `finished` is set."""
        for poll in count(1):
            if finished.wait(_POLL_SECONDS):
                return
            if poll % _POLLS_PER_HEARTBEAT == 0 or self._is_cancelled():
                self._report()

    def _is_cancelled(self) -> bool:
        with self._storage.reading() as session:
            return session.get_one(JobRow, self._job_id).status == "cancelled"

    def _report(self, **changes: Any) -> bool:
        """Update the job's row, and return whether it is active. If not, its process ends here."""
        with self._storage.writing() as session:
            is_wanted = jobs.report(session, self._job_id, **changes)
        if not is_wanted and self._has_own_process:
            os._exit(0)  # from any thread; a transaction that is under way is rolled back
        return is_wanted


if __name__ == "__main__":
    Worker(Storage(Path(sys.argv[1])), int(sys.argv[2])).work()
