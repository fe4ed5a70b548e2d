"""Running the user's code on one input or on many, and reusing earlier results."""

import json
import marshal
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any

from msgspec.structs import replace

from slicewise.core.account import user_name
from slicewise.core.batches.batch import LOG, Commit, Output, params_of
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.runner.child import REQUEST
from slicewise.runner.git import is_ci
from slicewise.runner.on_existing import OnExisting
from slicewise.runner.output_folder import OutputFolder, input_digest
from slicewise.runner.planning import Planned
from slicewise.runner.process import Stop, Stopped, run_child
from slicewise.runner.project import Project

Echo = Callable[[str], None]
_LOOK_EVERY = 0.1


@dataclass(frozen=True)
class Job:
    """A planned run, the folder that it writes to, and the environment variables that it adds."""

    planned: Planned
    folder: OutputFolder
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Runner:
    """Runs jobs, each in a child process.

    Attributes:
        project: The project.
        commit: The version of the code.
        label: The experiment's label.
        shared: Whether the results will be stored.
        gated: Whether the results will be compared with a reference.
        dryrun: Whether to leave output folders unemptied, and record no results in them.
        postprocess: Whether `postprocess()` is called after `run()`.
        timeout: The seconds after which a run fails, or None for any limit in the project's files.
        forwarded: The arguments to hand to the user's code.
        stop: Ends all runs once it is set.
        is_ci: Whether the command was started in CI.
        is_on_worker: Whether this is a Dask worker, whose children must end when it does.
    """

    project: Project
    commit: Commit
    label: str
    shared: bool = False
    gated: bool = False
    dryrun: bool = False
    postprocess: bool = True
    timeout: float | None = None
    forwarded: Sequence[str] = ()
    stop: Stop
    is_ci: bool = field(default_factory=is_ci)
    is_on_worker: bool = False

    def jobs(self, runs: Sequence[Planned]) -> list[Job]:
        """Give each planned run a folder of its own.

        Raises:
            SlicewiseError: A folder holds files that Slicewise did not put there, or a run's
                `ENV` is invalid.
        """
        root, found = self.project.root / "output", dict[Path, Job]()
        for each in runs:
            folder = OutputFolder.under(root, self.label, each.output, found)
            folder.check()
            found[folder.path] = Job(each, folder, each.environment)
        return list(found.values())

    def run(self, job: Job, echo: Echo | None = None) -> Output:
        """Run a job afresh and return its output, passing its log to `echo` as it grows.

        A failure of the user's code is recorded in the output, and not raised.
        """
        steps = ["run", "postprocess"] if self.postprocess else ["run"]
        return self._execute(job, steps, None, echo)

    def run_postprocess(self, job: Job, echo: Echo | None = None) -> Output:
        """Call only `postprocess()`, on the files of a job's last run, and return the new output.

        Raises:
            SlicewiseError: The job has not been run, or the code has no such function.
        """
        if (earlier := job.folder.existing()) is None:
            raise SlicewiseError(
                f"{quoted(job.planned.output.input)} has not been run. Run it first."
            )
        return self._execute(job, ["postprocess"], earlier, echo)

    def run_all(
        self, jobs: Sequence[Job], on_existing: OnExisting, workers: int
    ) -> Iterator[tuple[Job, Output, bool]]:
        """Run jobs in parallel on this machine.

        Args:
            jobs: The jobs.
            on_existing: What to do with a job that has results.
            workers: How many run at once.

        Yields:
            Each job as it ends, its output, and whether that was reused. Stopped jobs are left out.
        """
        from concurrent.futures import Future, ThreadPoolExecutor

        with ThreadPoolExecutor(workers) as pool:
            pending = {pool.submit(self.settle, each, on_existing): each for each in jobs}
            ended: SimpleQueue[Future[tuple[Output, bool]]] = SimpleQueue()
            for future in pending:
                future.add_done_callback(ended.put)
            try:
                while pending:
                    # Python handles a signal only while this thread runs. One that came just as
                    # it began to wait without a limit would stop nothing until a run had ended.
                    with suppress(Empty, Stopped):
                        done = ended.get(timeout=_LOOK_EVERY)
                        yield pending.pop(done), *done.result()
            except BaseException:
                if isinstance(self.stop, Event):
                    self.stop.set()
                raise

    def settle(self, job: Job, on_existing: OnExisting) -> tuple[Output, bool]:
        """Run a job, postprocess it or reuse its results, as `on_existing` says.

        Returns:
            The output, and whether the user's code was left uncalled.

        Raises:
            Stopped: The user stopped the command.
        """
        if self.stop.is_set():
            raise Stopped
        if on_existing == "run":
            return self.run(job), False
        earlier = self.existing(job, to_postprocess=on_existing == "postprocess")
        if on_existing == "assert-exists":
            return earlier or replace(job.planned.output, failure="It has not been run"), True
        if earlier and on_existing == "postprocess" and job.folder.failed_in != "run":
            return self.run_postprocess(job), False
        # Shared or gated results must come from this version of the code.
        is_usable = earlier and (self._is_local or earlier.commit == self.commit.short)
        if earlier and is_usable and on_existing == "skip" and not earlier.failure:
            return earlier, True
        return self.run(job), False

    def existing(self, job: Job, *, to_postprocess: bool = False) -> Output | None:
        """Return a job's last output, or None if there is none that was made as is now asked for.

        The forwarded arguments must match. For shared or gated results, so must the input's
        contents, its type, and the steps that were run.

        Args:
            job: The job.
            to_postprocess: Whether the output is about to be postprocessed. It may then lack that
                step, and forwarded arguments.
        """
        if (earlier := job.folder.existing()) is None:
            return None
        has_own_arguments = earlier.forwarded == list(self.forwarded)
        if not (has_own_arguments or (to_postprocess and not earlier.forwarded)):
            return None
        if self._is_local:
            return earlier
        is_whole = earlier.postprocessed or to_postprocess or not self.postprocess
        if is_whole and earlier.type in ("", job.planned.type) and _has_same_input(job, earlier):
            return earlier
        return None

    @property
    def _is_local(self) -> bool:
        return not (self.shared or self.gated)

    def _execute(
        self, job: Job, steps: list[str], earlier: Output | None, echo: Echo | None
    ) -> Output:
        """Call the steps, and record the results. `earlier` is the output being postprocessed."""
        code = self.commit.short
        output = earlier or replace(job.planned.output, commit=code, type=job.planned.type)
        output = replace(
            output,
            # If one version ran and another postprocessed, name both, so that it matches neither.
            commit=" and ".join(dict.fromkeys([*output.commit.split(" and "), code])),
            postprocessed="postprocess" in steps,
            forwarded=list(self.forwarded) or output.forwarded,
            id=(output.id or os.urandom(8).hex()) if self.shared else None,
        )
        try:
            job.folder.prepare(empty=earlier is None and not self.dryrun)
            started, stamp = time.monotonic(), job.folder.metrics_stamp()
            result, failure = self._call(job, output, steps, echo)
            if result.get("lacks") == "postprocess":
                raise SlicewiseError(f"{self.project.entrypoint} has no function postprocess().")
            returned = result.get("metrics", {})
            written, fault = _written_metrics(job.folder, stamp, output, returned)
            failure = failure or fault
            failed_in = failure and result.get("step", steps[0])
            if earlier and not failure and job.folder.failed_in == "run":
                is_cleared = returned.get("is_failed") is False
                failure, failed_in = (None, None) if is_cleared else (earlier.failure, "run")
            metadata = result.get("metadata")
            output = replace(
                output,
                metrics=output.metrics | written | returned | {"is_failed": bool(failure)},
                metadata=metadata if isinstance(metadata, dict) else output.metadata,
                failure=failure,
                seconds=output.seconds if earlier else time.monotonic() - started,
            )
            return output if self.dryrun else job.folder.finish(output, job.planned.path, failed_in)
        except OSError as error:
            cause = f"{error.filename or job.folder.path} cannot be used ({error.strerror})"
            return replace(output, finished=True, failure=cause, metrics={"is_failed": True})

    def _call(
        self, job: Job, output: Output, steps: list[str], echo: Echo | None
    ) -> tuple[dict[str, Any], str | None]:
        """Run the child process, and return the result that it wrote and its failure, if any."""
        with tempfile.TemporaryDirectory() as scratch:
            request, answer = Path(scratch, "request"), Path(scratch, "result")
            asked = self._request(job, output) | {"steps": steps, "result": str(answer)}
            request.write_bytes(marshal.dumps(asked))
            log = (Path(scratch) if self.dryrun else job.folder.path) / LOG
            ending = run_child(
                folder=self.project.root,
                variables={**job.environment, REQUEST: str(request), "QA_LABEL": self.label},
                log=log,
                echo=echo,
                timeout=self.timeout or job.planned.limits.timeout,
                stop=self.stop,
            )
            result: dict[str, Any] = {}
            with suppress(OSError, ValueError):
                result = json.loads(answer.read_bytes())
            if ending := ending or (None if result.get("done") else "Its process ended too early"):
                log.parent.mkdir(parents=True, exist_ok=True)
                with log.open("a", encoding="utf-8") as stream:
                    stream.write(f"\n{ending}.\n")
            return result, result.get("failure") or ending

    def _request(self, job: Job, output: Output) -> dict[str, Any]:
        """Return what the child needs: the user's context, and the values of `qaboard.config`."""
        planned, forwarded = job.planned.output, list(self.forwarded)
        user = os.environ.get("QA_USER") or user_name()
        return {
            "ends_with": os.getpid() if self.is_on_worker else 0,
            "entrypoint": str(self.project.entrypoint),
            "context": {
                "input_path": str(job.planned.path),
                "rel_input_path": planned.input,
                "input": planned.input,
                "database": str(job.planned.database),
                "type": job.planned.type,
                "configs": planned.configs,
                "params": params_of(planned.configs),
                "platform": planned.platform,
                "forwarded_args": forwarded,
                "output_dir": str(job.folder.path),
                "dryrun": self.dryrun,
                "id": output.id,
                "configurations": planned.configurations,
                "extra_parameters": planned.tuning
                | ({"forwarded_args": forwarded} if forwarded else {}),
            },
            "obj": {
                "project": self.project.name,
                "batch_label": self.label,
                "raw_batch_label": self.label,
                "share": self.shared,
                "offline": not self.shared,
                "user": user,
            },
            "settings": {
                "config": self.project.config,
                "project": self.project.name,
                "commit_id": self.commit.id or None,
                "commit_branch": self.commit.branch or None,
                "is_ci": self.is_ci,
                "user": user,
            },
        }


def _has_same_input(job: Job, earlier: Output) -> bool:
    with suppress(OSError):
        return input_digest(job.planned.path) == earlier.input_digest
    return False


def _written_metrics(
    folder: OutputFolder, since: tuple[int, ...] | None, before: Output, returned: dict[str, Any]
) -> tuple[dict[str, Any], str | None]:
    """Return what the code wrote to metrics.json, and why that fails the run, if it does."""
    try:
        written = folder.written_metrics(since)
    except SlicewiseError as error:
        return {}, str(error)
    # After a failure, is_failed may just be left over in a file that postprocess() added to.
    if written.get("is_failed") and not before.failure and "is_failed" not in returned:
        return written, "The metrics.json that it wrote says is_failed"
    return written, None
