"""`workspace.jobs`: runs made by a process of their own, which outlives the caller."""

import subprocess
import sys
import threading
from collections.abc import Iterable, Sequence
from typing import Any

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import JobRecord, RunRecord, SuiteRecord
from slicewise.core.model.rules import SliceBy, combinations
from slicewise.db import jobs
from slicewise.db.database import added
from slicewise.db.tables import JobRow
from slicewise.workspace.catalog.suites import Suites
from slicewise.workspace.storage import Storage

LOG_NAME = "jobs.log"


class Jobs:
    """The background jobs. Each makes runs in its own process, which outlives the caller."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def start(
        self,
        models: Sequence[str],
        suites: Sequence[SuiteRecord],
        *,
        slice_by: SliceBy = (),
        configurations: Sequence[Configuration] = (),
    ) -> JobRecord:
        """Start running each model on each suite, and return at once.

        Args:
            models: The models' names.
            suites: The suites to run them on.
            slice_by: Columns to slice by, in addition to those in the suites' rules.
            configurations: The ways to judge the inferences.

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
            ]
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
        """
        with self._storage.writing() as session:
            jobs.report(session, self.get(job_id).id, status="cancelled", message="Cancelled.")
        return self.get(job_id)

    def again(self, job_id: int) -> JobRecord:
        """Start a new job with an earlier job's work. A finished run is not made twice.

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

    def _start(self, runs: list[dict[str, Any]]) -> JobRecord:
        request = {"runs": runs}
        with self._storage.writing() as session:
            job = jobs.record(
                added(session, JobRow(kind="runs", request=request, message="Starting"))
            )
        # -P keeps the current folder off the path, where a user's own modules could shadow ours.
        command = [sys.executable, "-P", "-m", "slicewise.workspace.catalog.worker"]
        with (self._storage.folder / LOG_NAME).open("ab") as log:
            process = subprocess.Popen(
                [*command, str(self._storage.database.path), str(job.id)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        threading.Thread(target=self._watch, args=(process, job.id), daemon=True).start()
        return job

    def get(self, job_id: int) -> JobRecord:
        """Return a job's current state.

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
