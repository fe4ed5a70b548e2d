"""Evaluating a detector while it trains."""

import queue
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np

from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.judged import Subject
from slicewise.core.analysis.scope import Scope, SliceBy
from slicewise.core.configuration import Configuration
from slicewise.core.data import Inferences
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.parts import current_inferences, effect_of
from slicewise.core.intake.reading import File, check_files
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.source import Source
from slicewise.core.readers.upload import Upload
from slicewise.core.settings import Settings
from slicewise.core.tasks import judge, settled, task_for

# Reading has a fixed cost that the training loop would feel, so batches are read some at a time.
_SECONDS_GATHERED = 1.0


@dataclass(frozen=True, slots=True)
class _Batch:
    number: int
    detections: bytes  # a JSON list
    named: bytes  # likewise, of the images that the model ran on
    images: frozenset[str]


class BackgroundEvaluator:
    """Takes batches of detections without making the training loop wait.

    `reading` holds the options of an `Upload`, such as `box_format` or `class_shift`.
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
        name = (configuration and configuration.task) or "detection"
        self._dataset = check_files(truth=truth, metadata=metadata, task=name).accepted().dataset
        self._task = task_for(settled(configuration, name))
        if "box" not in self._task.roles:
            raise SlicewiseError(
                f"Only detections can be evaluated in batches, and {name} has none."
            )
        self._scope = Scope.whole(self._dataset).sliced_by(slice_by)
        self._settings, self._upload = settings or Settings(), Upload("", **reading, partial=True)
        self._waiting: queue.SimpleQueue[_Batch | threading.Event | None] = queue.SimpleQueue()
        self._submitted, self._closed = 0, False
        self._read: Inferences | None = None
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
        """Hand over COCO results, with all of an image's in one batch. They are copied at once.

        `images` names further images that the model ran on, and found nothing in.
        """
        self._raise_any_error()
        if self._closed:
            raise SlicewiseError("This evaluator has finished. Make another for the next epoch.")
        records = list(detections)
        try:
            ids = _as_json([*images, *(record["image_id"] for record in records)])
            named = frozenset(map(str, listed := dict.fromkeys(msgspec.json.decode(ids))))
            batch = _as_json(records), _as_json([{"id": each} for each in listed]), named
        except (KeyError, TypeError, IndexError) as error:
            raise SlicewiseError(
                "A batch is a list of COCO results: each a dict with image_id, category_id, "
                f"score, and bbox, segmentation or keypoints. This is not ({error!r})."
            ) from None
        self._submitted += 1
        self._waiting.put(_Batch(self._submitted, *batch))

    def snapshot(self) -> Evaluation:
        """Wait for the batches submitted so far, and evaluate the images that they name."""
        if not self._closed:
            self._waiting.put(done := threading.Event())
            done.wait()
        self._raise_any_error()
        return self._evaluation(self._so_far())

    def finish(self) -> Evaluation:
        """Evaluate every image, as for a file: in one that no batch names, nothing was found."""
        self.close()
        self._raise_any_error()
        read, ids = self._so_far(), self._dataset.ids
        rows, failed = read.aligned(self._dataset)[1], np.zeros(len(ids), dtype=bool)
        return self._evaluation(Inferences(ids=ids, failed=failed, rows=rows, info=read.info))

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._waiting.put(None)
        self._worker.join()

    def _so_far(self) -> Inferences:
        return self._read or self._parsed([_Batch(0, b"[]", b"[]", frozenset())])

    def _evaluation(self, inferences: Inferences) -> Evaluation:
        outcomes = judge(self._dataset, inferences, self._task.configuration)
        return Evaluation(Subject(name="model", outcomes=outcomes), self._scope, self._settings)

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

    def _gathered(self) -> tuple[list[_Batch], threading.Event | None]:
        batches, item = [], self._waiting.get()
        until = time.monotonic() + _SECONDS_GATHERED
        while isinstance(item, _Batch):
            batches.append(item)
            try:
                item = self._waiting.get(timeout=max(until - time.monotonic(), 0))
            except queue.Empty:
                item = threading.Event()
        return batches, item

    def _take(self, batches: list[_Batch]) -> None:
        images = [image for batch in batches for image in batch.images]
        if len(batches) > 1 and len(set(images)) == len(images):
            with suppress(SlicewiseError):  # read one by one, the error names its batch
                self._add(self._parsed(batches), batches[0])
                return
        for batch in batches:
            self._add(self._parsed([batch]), batch)

    def _parsed(self, batches: list[_Batch]) -> Inferences:
        named, detections = (
            b",".join(filter(None, (getattr(batch, part)[1:-1] for batch in batches)))
            for part in ("named", "detections")
        )
        data = b'{"images":[%b],"annotations":[%b]}' % (named, detections) if named else b"[]"
        source = Source(f"batch {batches[0].number}", data)
        findings = Findings(file=source.name, is_whole=False)
        read = self._task.read_inferences(
            replace(self._upload, file=source), self._dataset, findings
        )
        return replace(read, info=read.info | {"notes": []})

    def _add(self, new: Inferences, batch: _Batch) -> None:
        # A distributed sampler pads its last batch with repeats, and those do no harm.
        if effect_of(new, self._read).replaced:
            raise SlicewiseError(
                f"Batch {batch.number} gives an image other detections than an earlier batch did. "
                "Submit all of an image's together, and use one evaluator for each epoch."
            )
        self._read = new if self._read is None else current_inferences([self._read, new])


def _as_json(value: Any) -> bytes:
    return msgspec.json.encode(_with_text_counts(value), enc_hook=_plain)


def _with_text_counts(records: list[Any]) -> list[Any]:
    """pycocotools gives run lengths as bytes, which would be written as base64."""

    def mended(record: Any) -> Any:
        mask = record.get("segmentation") if isinstance(record, Mapping) else None
        if isinstance(mask, Mapping) and isinstance(mask.get("counts"), bytes):
            return {**record, "segmentation": {**mask, "counts": mask["counts"].decode()}}
        return record

    return [mended(record) for record in records]


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's and the deep-learning frameworks' arrays and numbers
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is no number, text or list")
