"""`workspace.jobs`: runs made in the background, which go on when the caller ends."""

import subprocess
import sys
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import JobRecord, RunRecord, SuiteRecord
from slicewise.core.model.rules import SliceBy, combinations
from slicewise.db import jobs
from slicewise.db.database import added
from slicewise.db.tables import JobRow
from slicewise.workspace.catalog.suites import Suites
from slicewise.workspace.storage import JOBS_LOG, Storage


class Jobs:
    """The background jobs. Each makes its runs even if the caller ends first."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def start(
        self,
        models: Sequence[str],
        suites: Sequence[SuiteRecord],
        *,
        slice_by: SliceBy = (),
        configurations: Sequence[Configuration] = (),
        in_this_process: bool = False,
    ) -> JobRecord:
        """Start running each model on each suite, and return at once.

        Args:
            models: The models' names.
            suites: The suites to run them on.
            slice_by: Columns to slice by, in addition to those in the suites' rules.
            configurations: The ways to judge the inferences.
            in_this_process: Whether to work in a thread, and not in a new process. That is quicker
                for a caller that opens the runs next, since both load the same data. Such a job
                stops if this process is killed, and heeds `cancel` only between runs.

        Returns:
            The queued job. Pass its id to `get` to follow its progress.

        Raises:
            SlicewiseError: If there is no model or no suite.
        """
        if not models or not suites:
            raise SlicewiseError("Choose at least one model and one suite.")
        return self._start(
            [
                _wanted(model, suite, slice_by, None, configurations)
                for suite in suites
                for model in models
            ],
            in_this_process=in_this_process,
        )

    def repeat(self, runs: Sequence[RunRecord]) -> JobRecord:
        """Start making runs again, as `workspace.runs.repeat` does, and return at once."""
        newest = Suites(self._storage).get
        return self._start(
            [
                _wanted(
                    r.model, newest(r.dataset, r.suite), r.slice_by, r.threshold, r.configurations
                )
                for r in runs
            ]
        )

    def cancel(self, job_id: int) -> JobRecord:
        """Cancel a job, and return its record.

        Its process ends within a second, and the runs that it has finished are kept.

        Args:
            job_id: The job's `id`.
        """
        with self._storage.writing() as session:
            jobs.report(session, self.get(job_id).id, status="cancelled", message="Cancelled.")
        return self.get(job_id)

    def again(self, job_id: int) -> JobRecord:
        """Start a new job with an earlier job's work. A finished run is not made twice.

        Args:
            job_id: The job's `id`.

        Raises:
            SlicewiseError: If the earlier job is unknown or still active.
        """
        self._check_has_ended(job_id)
        with self._storage.reading() as session:
            wanted = session.get_one(JobRow, job_id).request["runs"]
        return self._start(wanted)

    def dismiss(self, job_id: int) -> JobRecord:
        """Stop the app from showing, to anyone, that a job failed or was cancelled.

        Raises:
            SlicewiseError: If the job is unknown or still active.
        """
        self._check_has_ended(job_id)
        with self._storage.writing() as session:
            jobs.dismiss(session, job_id)
        return self.get(job_id)

    def _check_has_ended(self, job_id: int) -> None:
        if self.get(job_id).active:
            raise SlicewiseError(f"Job {job_id} is still at work. Wait for it, or cancel it.")

    def _start(self, runs: list[dict[str, Any]], *, in_this_process: bool = False) -> JobRecord:
        request = {"runs": runs}
        with self._storage.writing() as session:
            job = jobs.record(
                added(session, JobRow(kind="runs", request=request, message="Starting"))
            )
        if in_this_process:
            # It is no daemon, so a process that is asked to end waits for it.
            threading.Thread(target=self._work_here, args=(job.id,), daemon=False).start()
        else:
            self._start_process(job.id)
        return job

    def _work_here(self, job_id: int) -> None:
        """Make a job's runs in this thread, and hand the job to a process if anything goes wrong.

        An interpreter that is ending starts no more threads, which is one such thing. The process
        keeps the runs that are finished, and reports and logs any real fault.
        """
        # Imported here, since `python -m` warns of a module that its package has already loaded.
        from slicewise.workspace.catalog.worker import Worker

        try:
            Worker(self._storage, job_id, has_own_process=False).work()
        except Exception:
            self._start_process(job_id)

    def _start_process(self, job_id: int) -> None:
        # -P keeps the current folder off the path, where a user's own modules could shadow ours.
        command = [sys.executable, "-P", "-m", "slicewise.workspace.catalog.worker"]
        with (self._storage.folder / JOBS_LOG).open("ab") as log:
            process = subprocess.Popen(
                [*command, str(self._storage.database.path), str(job_id)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        with suppress(RuntimeError):  # the interpreter is ending
            threading.Thread(target=self._watch, args=(process, job_id), daemon=True).start()

    def get(self, job_id: int) -> JobRecord:
        """Return a job's current state.

        Args:
            job_id: The job's `id`.

        Raises:
            SlicewiseError: If there is no such job.
        """
        with self._storage.reading() as session:
            if row := session.get(JobRow, job_id):
                return jobs.record(row)
        raise SlicewiseError(f"There is no job {job_id}.")

    def recent(self, most: int = 10, *, dataset: str | None = None) -> list[JobRecord]:
        """Return the latest jobs, newest first.

        Args:
            most: How many to return at most.
            dataset: If given, only the jobs that make runs on this dataset are returned.
        """
        with self._storage.reading() as session:
            return jobs.recent(session, most, dataset)

    def _watch(self, process: "subprocess.Popen[bytes]", job_id: int) -> None:
        """Mark the job as failed as soon as its worker dies.

        If this process has ended too, the missing heartbeat shows the failure instead.
        """
        if process.wait() != 0:
            with self._storage.writing() as session:
                jobs.mark_dead(session, job_id)


def _wanted(
    model: str,
    suite: SuiteRecord,
    slice_by: SliceBy,
    threshold: float | None,
    configurations: Iterable[Configuration],
) -> dict[str, Any]:
    """Describe one run for a job's request, as plain JSON."""
    return {
        "model": model,
        "suite": [suite.dataset, suite.name, suite.version],
        "options": {"slice_by": combinations(slice_by), "threshold": threshold},
        "configurations": [each.to_dict() for each in configurations],
    }
