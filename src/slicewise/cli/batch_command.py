"""The work of `run`, `postprocess`, `batch` and `check-bit-accuracy`, given their options.

Nothing here imports pandas, so that a run that shares nothing starts quickly.
"""

import hashlib
import os
import shlex
import signal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

import msgspec

from slicewise.cli.options import FAILED, INTERRUPTED, Gate, RunOptions
from slicewise.cli.printing import escaped, print_json, write, write_aside
from slicewise.core.account import user_name
from slicewise.core.batches.batch import (
    DEFAULT_LABEL,
    LOG,
    SINGLE_RUNS,
    TUNED,
    Batch,
    Output,
    doubts_about,
    keyed,
)
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import counted, examples
from slicewise.runner import git
from slicewise.runner.matrix import tuning_grid
from slicewise.runner.on_existing import OnExisting
from slicewise.runner.planning import Choices, Planner, plan_one
from slicewise.runner.process import Stopped
from slicewise.runner.project import Project
from slicewise.runner.running import Job, Runner
from slicewise.runner.working_copy import WorkingCopy
from slicewise.runner.yaml_entry import Entry

if TYPE_CHECKING:
    from slicewise.cli.batch_results import BatchResults

_MOST_METRICS_SHOWN = 6


class BatchCommand:
    """One command that runs the user's code, in the project at or above the current folder.

    Args:
        options: The command's options.
        forwarded: The arguments to hand to the user's code.
        postprocess: Whether `postprocess()` is called after `run()`.
        reports: The files that the command will write, which do not count as code.

    Raises:
        SlicewiseError: There is no project, or its settings are invalid.
    """

    def __init__(
        self,
        options: RunOptions,
        forwarded: Sequence[str],
        *,
        postprocess: bool = True,
        reports: Iterable[Path] = (),
    ) -> None:
        self._options, self._project = options, Project(Path.cwd())
        self._code = WorkingCopy(self._project, reports)
        is_shared = (options.share or git.is_ci()) and not (options.offline or options.dryrun)
        self._stop = Event()
        self._runner = Runner(
            project=self._project,
            commit=self._code.commit,
            label=options.label or DEFAULT_LABEL,
            shared=is_shared,
            dryrun=options.dryrun,
            postprocess=postprocess,
            timeout=options.timeout,
            forwarded=forwarded,
            stop=self._stop,
        )
        self._notes = list(self._project.notes)
        self._tuning = ""  # a digest of what the shell adds to a batch
        self._reused = set[str]()  # the identities of the outputs that were there already

    def run_one(self, typed: str, *, only_postprocess: bool) -> int:
        """Run the code on one input, print its metrics, and share them if that is asked for.

        Args:
            typed: The input's path, from the folder of the inputs.
            only_postprocess: Whether to call just `postprocess()`, on the last run's files.

        Returns:
            The exit code: 0, `FAILED` or `INTERRUPTED`.
        """
        runner = self._runner
        (job,) = runner.jobs([plan_one(self._project, typed, self._choices())])
        self._show_notes()
        self._say(f"Outputs: {job.folder.path}")
        try:
            with self._interruptible():
                step = runner.run_postprocess if only_postprocess else runner.run
                output = step(job, self._write)
        except Stopped:
            return INTERRUPTED
        (output,) = self._mark_if_edited([job], [output])
        self._say(str(output.metrics))
        if output.failure:
            self._say(f"Failed: {output.failure}")
        found = self._share(self._batch(SINGLE_RUNS, [output]), [job])
        if self._options.as_json:
            print_json(_as_json(job, output) | found | {"notes": self._notes})
        return FAILED if output.failure else 0

    def run_batch(
        self,
        names: Sequence[str],
        action: OnExisting | None,
        search: str | None,
        workers: int | None,
        gate: Gate | None,
        scheduler: str | None,
    ) -> int:
        """Run the code on some batches, then compare and share the results if that is asked for.

        Args:
            names: Batches, aliases, or patterns of them.
            action: What to do with an input that has results. None leaves it to the project.
            search: A grid of tuning parameters as YAML, or the path of a file of one.
            workers: How many inputs run at once. None leaves it to the project, and else means
                one for each core.
            gate: How to compare with the reference, or None for no comparison.
            scheduler: The address of a Dask scheduler, or None to run on this machine.

        Returns:
            The exit code: `INTERRUPTED`, `FAILED` if any run failed, or else the gate's, or 0.
        """
        self._runner = replace(self._runner, gated=gate is not None)
        if gate is not None and gate.rules is None:
            self._project.check_comparable()
        on_existing = action or self._project.action_on_existing()
        name, jobs = self._plan(names, search)
        if self._options.dryrun:
            self._list(jobs)
            return 0
        check = gate and self._results.prepare(self._batch(name, []), gate)
        if self._runner.shared and not gate and os.environ.get("SLICEWISE_URL"):
            self._results.fetch(self._batch(name, []))  # a wrong token fails before the long work
        if scheduler is None:
            limits = filter(None, (each.planned.limits.concurrency for each in jobs))
            workers = workers or min(limits, default=os.cpu_count() or 1)
            ended = self._runner.run_all(jobs, on_existing, workers)
        else:
            from slicewise.runner.on_cluster import run_on_cluster

            ended = run_on_cluster(self._runner, jobs, on_existing, scheduler)
        outputs = self._mark_if_edited(jobs, self._follow(jobs, ended))
        batch, is_stopped = self._batch(name, outputs), self._runner.stop.is_set()
        failed = sum(each.failure is not None for each in outputs)
        done = sum(each.finished and not each.failure for each in outputs)
        stopped = f", and {len(outputs) - done - failed:,} were stopped" if is_stopped else ""
        self._say(
            f"Of {counted(len(outputs), 'run')}, {done:,} succeeded, {failed:,} failed{stopped}."
        )
        found, code = dict[str, Any](), 0
        if check and not is_stopped:
            found["comparison"], code = check(batch)
        found |= self._share(batch, jobs)  # last, so that an error before it has shared nothing
        if self._options.as_json:
            runs = list(map(_as_json, jobs, outputs))
            print_json({"batch": name, "runs": runs, **found, "notes": self._notes})
        if is_stopped:
            return INTERRUPTED
        return FAILED if failed else code

    def check_bit_accuracy(
        self, names: Sequence[str], reference: str | None, ignored: Sequence[str]
    ) -> int:
        """Compare the output files on disk with the reference's, without running anything.

        Args:
            names: Batches, aliases, or patterns of them.
            reference: A commit, branch or milestone, or None for the default.
            ignored: Patterns of the files to leave out.

        Returns:
            The exit code: 0 if all are identical, and otherwise `FAILED`.
        """
        self._runner = replace(self._runner, gated=True, postprocess=False)
        self._project.check_bit_accuracy_settings()
        name, jobs = self._plan(names, None)
        outputs = [self._runner.existing(each) or each.planned.output for each in jobs]
        self._code.remember_reports()
        return self._results.check_bit_accuracy(self._batch(name, outputs), reference, ignored)

    def _plan(self, names: Sequence[str], search: str | None) -> tuple[str, list[Job]]:
        """Return the name that the batches are stored under together, and their jobs."""
        if not names:
            raise SlicewiseError("Name a batch, before any option that is meant for your code.")
        choices = self._choices(search)
        planner = Planner(self._project, choices)
        jobs = self._runner.jobs(planner.plan(names))
        self._notes += dict.fromkeys(planner.notes)
        if forwarded := self._runner.forwarded:  # shown, since one may be a misspelt --gate
            self._notes.append(f"Your code gets the arguments {shlex.join(forwarded)}.")
        self._show_notes()
        name = " + ".join(sorted(set(names)))
        if any([search, self._options.tuning, self._options.config, forwarded]):
            name += TUNED
            given = repr([choices.configs, choices.tunings, list(forwarded)])
            self._tuning = hashlib.sha256(given.encode()).hexdigest()[:8]
        return name, jobs

    def _choices(self, search: str | None = None) -> Choices:
        """Parse the options that override the project's settings."""
        options = self._options
        if options.database is not None and not options.database.is_dir():
            raise SlicewiseError(f"There is no folder {options.database}. Check --database.")
        fixed = Entry.parse(options.tuning or "", "--tuning").items()
        is_file = search is not None and os.path.isfile(search)  # noqa: PTH113
        grid = (
            Entry.load(Path(search), search)
            if search and is_file
            else Entry.parse(search or "", "--tuning-search")
        )
        return Choices(
            platform=options.platform,
            type=options.type,
            database=options.database and options.database.resolve(),
            configs=[
                each.value
                for typed in options.config
                for each in Entry.parse(typed, "--config").flattened()
            ],
            tunings=[{k: v.value for k, v in fixed.items()} | each for each in tuning_grid(grid)],
        )

    def _follow(
        self, jobs: Sequence[Job], ended: Iterator[tuple[Job, Output, bool]]
    ) -> list[Output]:
        """Print a line as each job ends, and return all outputs in the order of the jobs."""
        outputs = {each.planned.output.identity: each.planned.output for each in jobs}
        names = {each.identity: key for key, each in keyed(list(outputs.values())).items()}
        with self._interruptible():
            for count, (job, output, was_there) in enumerate(ended, start=1):
                outputs[identity := job.planned.output.identity] = output
                if was_there:
                    self._reused.add(identity)
                words = _in_words(output)
                if was_there and output.finished:
                    words += " (from before)"
                if output.failure and output.finished:
                    words += f". See {os.path.relpath(job.folder.path / LOG)}"
                self._say(f"[{count}/{len(jobs)}] {names[identity]}: {words}")
        return list(outputs.values())

    def _mark_if_edited(self, jobs: Sequence[Job], outputs: list[Output]) -> list[Output]:
        """Return the outputs, with the new ones marked if the code changed while they were made."""
        if self._options.dryrun:
            return outputs
        self._code.remember_reports()
        if not self._code.has_been_edited():
            return outputs
        marked = []
        for job, output in zip(jobs, outputs, strict=True):
            if output.finished and output.identity not in self._reused:
                mixed = f"{output.commit} and an edit made while it ran"
                output = msgspec.structs.replace(output, commit=mixed)
                job.folder.amend(output)
            marked.append(output)
        return marked

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """Turn Ctrl-C and other stop signals into the stop event.

        The runs are in sessions of their own, which those signals do not reach.
        """
        kinds = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
        # A signal that is ignored, as SIGHUP is under nohup, stays ignored.
        kinds = [k for k in kinds if k == signal.SIGINT or signal.getsignal(k) != signal.SIG_IGN]
        usual = {each: signal.signal(each, lambda *_: self._stop.set()) for each in kinds}
        try:
            yield
        finally:
            for each, handler in usual.items():
                signal.signal(each, handler)

    def _batch(self, name: str, outputs: list[Output]) -> Batch:
        """Build the batch of these outputs, and print any doubts about it."""
        project, commit = self._project, self._runner.commit
        batch = Batch(
            project=project.name,
            name=name,
            label=self._runner.label,
            platform=self._options.platform or "",
            tuning=self._tuning,
            commit=commit,
            user=os.environ.get("QA_USER") or user_name(),
            reference_branches=project.reference_branches,
            metrics=project.metrics,
            ignored=project.ignored,
            outputs=outputs,
        )
        for note in doubts_about(batch):
            self._say(note)
        return batch

    def _share(self, batch: Batch, jobs: Sequence[Job]) -> dict[str, Any]:
        if not self._runner.shared or not any(each.finished for each in batch.outputs):
            return {"shared": None}
        folders = {each.planned.output.identity: each.folder.path for each in jobs}
        return {"shared": self._results.share(batch, folders)}

    @cached_property
    def _results(self) -> "BatchResults":
        from slicewise.cli.batch_results import BatchResults

        return BatchResults(self._options, self._project.root, self._say)

    def _list(self, jobs: Sequence[Job]) -> None:
        """Print where each job would write, for --dryrun."""
        for each in jobs:
            output = each.planned.output
            self._say(f"{output.input} with {output.configs} would go to {each.folder.path}")
        if self._options.as_json:
            print_json({"runs": [_as_json(each, each.planned.output) for each in jobs]})

    def _show_notes(self) -> None:
        runner, untracked = self._runner, self._code.untracked
        if untracked and (runner.shared or runner.gated):
            names = examples((os.path.relpath(each, self._project.root) for each in untracked), 3)
            self._notes.append(
                f"Files that git does not track count as code, which makes this "
                f"{runner.commit.short}: {names}. Commit them, or list them in .gitignore."
            )
        for note in self._notes:
            write_aside(escaped(f"Note: {note}\n"))

    def _say(self, line: str) -> None:
        self._write(f"{escaped(line)}\n")

    def _write(self, text: str) -> None:
        (write_aside if self._options.as_json else write)(text)


def _in_words(output: Output) -> str:
    """Summarise an output in a line: its failure, or its first few metrics."""
    if output.failure:
        return f"FAILED. {output.failure}"
    shown = [
        f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {str(value)[:30]}"
        for key, value in output.metrics.items()
        if key != "is_failed"
    ]
    return ", ".join(shown[:_MOST_METRICS_SHOWN]) or "done"


def _as_json(job: Job, output: Output) -> dict[str, Any]:
    facts = ("input", "platform", "configs", "id", "finished", "failure", "metadata", "metrics")
    found = {name: getattr(output, name) for name in facts} | {"output_dir": str(job.folder.path)}
    return msgspec.json.decode(msgspec.json.encode(found), type=dict[str, Any])
