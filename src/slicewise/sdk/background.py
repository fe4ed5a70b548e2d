"""Evaluating a detector while it trains."""

import queue
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np

from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.errors import InputError, SlicewiseError, file_error
from slicewise.core.intake.inference_parts import current_inferences, effect_of
from slicewise.core.intake.reading import File, as_upload, check_files
from slicewise.core.intake.task_guessing import guess_task
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Inferences
from slicewise.core.model.notes import unsettled, warning
from slicewise.core.model.rules import SliceBy
from slicewise.core.model.settings import Settings
from slicewise.core.phrases import examples
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks import judge, settled, task_for, task_of_format
from slicewise.sdk.training_detections import Batch, as_source, batch_of

# Reading has a fixed cost that the training loop would feel, so batches are read some at a time.
_SECONDS_GATHERED = 1.0
_BYTES_INSPECTED = 2 * 1024**2


class BackgroundEvaluator:
    """Evaluates batches of detections in a thread, so that the training loop does not wait.

    Use one for each epoch, in a `with` block. An error in a batch is raised by the next call, or on
    leaving the block. Boxes or class numbers that look wrong give a doubt in the result's `notes`.

    Args:
        truth: The ground truth file.
        metadata: A file of further columns for the images.
        configuration: How detections are judged. Unless it names the task, that is guessed from the
            first detections.
        slice_by: The columns to slice the results by.
        settings: The settings of the evaluation.
        reading: Options of an `Upload`, such as `box_format` or `class_shift`.
    """

    def __init__(
        self,
        truth: File,
        *,
        metadata: File | None = None,
        configuration: Configuration | None = None,
        slice_by: SliceBy = (),
        settings: Settings | None = None,
        **reading: Any,
    ) -> None:
        self._truth, self._metadata, self._slice_by = as_upload(truth), metadata, slice_by
        self._configuration = configuration or Configuration()
        self._settings = settings or Settings()
        self._upload = Upload("", **reading, partial=True)
        self._prepare(self._configuration.task or guess_task(self._truth, []).name)
        self._waiting: queue.SimpleQueue[Batch | threading.Event | None] = queue.SimpleQueue()
        self._submitted, self._closed = 0, False
        self._read: Inferences | None = None
        self._first: list[Batch] = []  # the first with detections, to check for a misread
        self._error: Exception | None = None
        self._worker = threading.Thread(target=self._work, name="slicewise", daemon=True)
        self._worker.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self.close()
        if kind is None:
            self._raise_any_error()

    def submit(self, detections: Iterable[Mapping[str, Any]], images: Iterable[Any] = ()) -> None:
        """Queue a batch of detections. They are copied at once, so the caller may reuse them.

        All of an image's detections must be in one batch. An identical repeat, as from a padded
        sampler, is dropped.

        Args:
            detections: A list of COCO results. Their numbers may be arrays or tensors, and their
                masks may be arrays of 0 and 1.
            images: The ids of further images that the model ran on, and found nothing in.

        Raises:
            SlicewiseError: If this batch or an earlier one is malformed, or the evaluator is
                closed.
        """
        self._raise_any_error()
        if self._closed:
            raise SlicewiseError("This evaluator has finished. Make another for the next epoch.")
        self._waiting.put(batch_of(self._submitted + 1, detections, images))
        self._submitted += 1

    def snapshot(self) -> Evaluation:
        """Wait for the batches submitted so far, and evaluate the images that they name."""
        if not self._closed:
            self._waiting.put(done := threading.Event())
            done.wait()
        self._raise_any_error()
        if self._read is None or not len(self._read.ids):
            raise SlicewiseError("No batch has named an image yet. Submit one first.")
        return self._evaluation(self._read)

    def finish(self) -> Evaluation:
        """Close the evaluator, and evaluate every image of the ground truth.

        The result equals, bit for bit, that of one file of all the batches, whatever their order.
        An image that no batch names counts as having no detections, as it would in a file.
        """
        self.close()
        self._raise_any_error()
        dataset, read = self._scope.dataset, self._read or self._parsed(as_source([], "no batch"))
        rows, failed = read.aligned(dataset)[1], np.zeros(len(dataset), dtype=bool)
        return self._evaluation(replace(read, ids=dataset.ids, failed=failed, rows=rows))

    def close(self) -> None:
        """Wait for the queued batches, and stop the thread."""
        if not self._closed:
            self._closed = True
            self._waiting.put(None)
        self._worker.join()

    def _prepare(self, task: str) -> None:
        self._task = task_for(settled(self._configuration, task))
        if "box" not in self._task.files.roles:
            raise SlicewiseError(
                f"Only detections can be evaluated in batches, and {task} has none."
            )
        check = check_files(truth=self._truth, metadata=self._metadata, task=task)
        self._scope = Scope.whole(check.accepted().dataset).sliced_by(self._slice_by)

    def _evaluation(self, inferences: Inferences) -> Evaluation:
        outcomes = judge(self._scope.dataset, inferences, self._task.configuration)
        subject = Subject(name="model", outcomes=outcomes, notes=self._doubts())
        return Evaluation(subject, self._scope, self._settings)

    def _doubts(self) -> tuple[str, ...]:
        """Return warnings that the first batches may have been misread.

        What would refuse a file only warns here, since early in training any model looks wrong.
        """
        findings = Findings(file="the first batches")
        upload = replace(self._upload, file=as_source(self._first, findings.file))
        try:
            self._task.files.read_inferences(upload, self._scope.dataset, findings)
        except InputError as error:
            findings.warnings.append(warning(error.message))
        return tuple(unsettled(findings.warnings))

    def _raise_any_error(self) -> None:
        if self._error is not None:
            raise self._error

    def _work(self) -> None:
        while True:
            batches, signal = self._gathered()
            try:
                if self._error is None:
                    self._take(batches)
            except Exception as error:  # it is raised again in the caller's thread
                self._error = error
            if signal is None:
                return
            signal.set()

    def _gathered(self) -> tuple[list[Batch], threading.Event | None]:
        """Collect batches for up to a second. Return them with an event to set, or None to stop."""
        batches, item = [], self._waiting.get()
        until = time.monotonic() + _SECONDS_GATHERED
        while isinstance(item, Batch):
            batches.append(item)
            try:
                item = self._waiting.get(timeout=max(until - time.monotonic(), 0))
            except queue.Empty:
                item = threading.Event()
        return batches, item

    def _take(self, batches: list[Batch]) -> None:
        for batch in (each for each in batches if each.detections):
            if not self._first and self._configuration.task is None:
                self._settle_task(batch)
            if sum(len(each.detections) for each in self._first) < _BYTES_INSPECTED:
                self._first.append(batch)
        images = [image for batch in batches for image in batch.images]
        if len(batches) > 1 and len(set(images)) == len(images):
            with suppress(SlicewiseError):  # read one by one, the error names its batch
                self._add(batches)
                return
        for batch in batches:
            self._add([batch])

    def _settle_task(self, batch: Batch) -> None:
        """Choose between boxes, masks and keypoints from the first detections, as for files."""
        task = task_of_format(self._truth.source, [as_source([batch], "batch")]).name
        if task != self._task.name:
            self._prepare(task)
            if (empty := self._read) is not None:
                none = self._parsed(as_source([], "no batch"))
                self._read = replace(none, ids=empty.ids, failed=empty.failed)

    def _parsed(self, source: Source) -> Inferences:
        findings, dataset = Findings(file=source.name, is_whole=False), self._scope.dataset
        try:
            read = self._task.files.read_inferences(
                replace(self._upload, file=source), dataset, findings
            )
        except InputError as error:
            raise InputError(error.problems, error.count) from None
        if findings.unknown and not self._upload.skip_unknown:
            raise file_error(
                source.name,
                f"The ground truth has no image {examples(findings.unknown, 3)}; it has "
                f"{examples(dataset.ids, 3)}. Name images by those ids.",
            )
        return replace(read, info=read.info | {"notes": []})

    def _add(self, batches: list[Batch]) -> None:
        new = self._parsed(as_source(batches, f"batch {batches[0].number}"))
        # A distributed sampler pads its last batch with repeats, and those do no harm.
        if effect_of(new, self._read).replaced:
            raise SlicewiseError(
                f"Batch {batches[0].number} gives an image other detections than an earlier batch "
                "did. Submit all of an image's together, and use one evaluator for each epoch."
            )
        self._read = new if self._read is None else current_inferences([self._read, new])
