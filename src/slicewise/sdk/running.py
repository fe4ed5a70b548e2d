"""Testing one model on some suites: collecting its inferences, and storing the runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from filelock import Timeout

from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Inferences, Records, records_in
from slicewise.core.model.python_objects import locators_in
from slicewise.core.model.records import RunRecord
from slicewise.core.phrases import counted, quoted
from slicewise.sdk.inferring import call_each, console
from slicewise.sdk.local_files import register_image_folders
from slicewise.sdk.models import Model
from slicewise.sdk.narrowing import sample_of
from slicewise.sdk.sending import push_and_link
from slicewise.sdk.serialization import encode, from_json, to_json
from slicewise.sdk.suites import TestSuite
from slicewise.sdk.workflows import Judged, Tested

_LONGEST_ERROR = 300


class Run:
    """The base of the `TestRun` classes, which test one model on some suites.

    Each inference is stored as it is added. Leaving the `with` block calls `finish`, unless the
    block raised.

    Attributes:
        model: The model.
        test_suite: The suite, or the first of several.
        runs: One run for each suite, once the test has finished.
    """

    __test__ = False

    def __init__(
        self, model: Model, suites: Sequence[TestSuite], judge: Any, *, reset: bool
    ) -> None:
        if not suites or not all(isinstance(each, TestSuite) for each in suites):
            raise SlicewiseError("Give the model, and then one test suite or more.")
        self.model, self.test_suite = model, suites[0]
        self._workflow, self._judge = model.workflow, judge
        self._suites = {suite: suite._to_test() for suite in suites}
        if (
            len({record.dataset for record in self._suites.values()}) > 1
            or suites[0].workflow is not model.workflow
        ):
            raise SlicewiseError(
                "The model and the suites must be of one workflow. Test others apart."
            )
        self._home = suites[0]._home
        dataset = self._home.newest()
        assert dataset is not None
        self._dataset = dataset
        self._scopes = [
            (s, Scope.under(dataset, record.rules)) for s, record in self._suites.items()
        ]
        every = np.unique(np.concatenate([scope.rows for _, scope in self._scopes]))
        self._rows = records_in(dataset, every)
        self._records = {sample_of(key): record for key, record in self._rows.items()}
        self._journal = self._home.journal(model.name)
        self._first_error: BaseException | None = None
        self.runs: list[RunRecord] = []
        if reset:
            with self._alone():
                self._journal.forget(self._keys_to_reset())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None and not self.runs:
                self.finish()
        finally:
            self._journal.close()

    def finish(self) -> list[RunRecord]:
        """Evaluate the inferences made so far, and store and return a run on each suite.

        Raises:
            SlicewiseError: If the model has no inference on one of the suites.
        """
        found = self._journal.read()
        samples = {key: sample_of(key) for key in self._dataset.ids.tolist()}
        answers = {key: found.given[own] for key, own in samples.items() if own in found.given}
        errors = {key: found.errors[own] for key, own in samples.items() if own in found.errors}
        for suite, scope in self._scopes:
            if answers.keys().isdisjoint(own := self._dataset.ids[scope.samples]):
                cause = next(
                    (f" The first failed with {errors[key]}" for key in own if key in errors), ""
                )
                raise SlicewiseError(
                    f"{quoted(self.model.name)} has no inference on {quoted(suite.name)}.{cause}"
                ) from self._first_error
        earlier = partial(self._home.inferences, self.model.name)
        judged = self._judged(
            Tested(
                dataset=self._dataset,
                scopes=self._scopes,
                answers=answers,
                earlier=earlier,
                judge=self._judge,
            )
        )
        inferences = _with_failures(judged.inferences, errors)
        tested = list(zip(self._suites.values(), judged.reported, strict=True))
        self.runs = self._home.store_runs(
            self.model.name, self._dataset, inferences, judged.shown, tested
        )
        self._journal.close()
        with_files = (text for text in judged.shown.values() if '"locator"' in text)
        register_image_folders(
            self._home.workspace,
            (each for text in with_files for each in locators_in(from_json(text))),
        )
        self._announce([found.errors[key] for key in self._records if key in found.errors])
        return self.runs

    def evaluate(self) -> list[RunRecord]:
        """Evaluate the inferences made so far, and store the runs. It is the same as `finish`."""
        return self.finish()

    def _judged(self, tested: Tested) -> Judged:
        return self._workflow.judged(tested)

    def _keys_to_reset(self) -> set[str]:
        return set(self._records)

    def _due(self) -> Records:
        """Return the records of the samples that have no inference yet."""
        given = self._journal.read().given
        return {key: record for key, record in self._records.items() if key not in given}

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Hold the model's lock, so that another process waits and does not repeat the work."""
        lock = self._home.lock(self.model.name)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            console().print(f"Waiting for another process that is testing {self.model.name}.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _keep(self, key: str, answer: Any, error: BaseException | None) -> None:
        """Write a sample's answer, or the error that the model raised, to the journal."""
        if error is None:
            self._journal.add(key, to_json(answer))
        else:
            self._first_error = self._first_error or error
            words = f"{type(error).__name__}: {error}"[:_LONGEST_ERROR]
            self._journal.add(key, None, words.encode(errors="replace").decode())

    def _announce(self, errors: list[str]) -> None:
        out = console()
        if errors:
            out.print(
                f"{counted(len(errors), 'sample')} failed, and will be tried again next time. The "
                f"first: {errors[0]}"
            )
        links, last = push_and_link(self._home.workspace, self.runs, self._workflow)
        for run, link in zip(self.runs, links, strict=True):
            lacking = f" ({run.missing:,} with no inference)" if run.missing else ""
            out.print(f"{run.model} on {run.suite}{lacking}: {link}")
        out.print(last)


class SampleRun(Run):
    """A test of a model that gives one inference for each sample."""

    def load_test_samples(self) -> list[Any]:
        """Return the samples that have no inference yet, to batch or share out as you like.

        `load_images` is another name for it.
        """
        return [self._workflow.input_of(record) for record in self._due().values()]

    def iter_test_samples(self) -> Iterator[Any]:
        """Yield the samples that have no inference yet.

        Until the iteration ends, any other process that iterates or tests this model waits.
        `iter_images` is another name for it.
        """
        with self._alone():
            yield from map(self._workflow.input_of, self._due().values())

    load_images, iter_images = load_test_samples, iter_test_samples

    def add_inferences(
        self, test_sample: Any, inferences: Any, metadata: Mapping[str, Any] | None = None
    ) -> None:
        """Store the model's inference for one sample. Any thread may call this.

        Args:
            test_sample: The sample, as it was loaded.
            inferences: The model's output, in the form that the workflow takes.
            metadata: Any further output of the model, which the Samples screen shows.

        Raises:
            SlicewiseError: If the sample is in none of the suites, or the inference is malformed.
        """
        self._keep(self._key(test_sample), self._answer(inferences, metadata), None)

    def upload_inferences(self, inferences: Iterable[tuple[Any, Any]]) -> None:
        """Store many inferences at once, given as pairs of a sample and its inference.

        Raises:
            SlicewiseError: If a sample is in none of the suites, or an inference is malformed.
                None of them is stored then.
        """
        answers = [(self._key(sample), to_json(self._answer(own))) for sample, own in inferences]
        self._journal.add_all(answers)
        self.runs = []  # so that leaving the block evaluates these too

    def add_failure(self, test_sample: Any, error: BaseException) -> None:
        """Record that the model failed on a sample.

        That blocks a pass, and the sample is tried again next time.

        Args:
            test_sample: The sample, as it was loaded.
            error: What the model raised.
        """
        self._keep(self._key(test_sample), None, error)

    def _key(self, sample: Any) -> str:
        if (key := self._workflow.key_of(sample)) not in self._records:
            raise SlicewiseError(
                f"{quoted(sample)} is in none of these suites. Use the sample as it was loaded."
            )
        return key

    def _answer(self, inference: Any, metadata: Mapping[str, Any] | None = None) -> dict[str, Any]:
        answer = {"inference": self._workflow.encoded(inference)}
        if metadata:
            answer["metadata"] = encode(metadata)
        return answer

    def run(self, executor: Executor | None = None) -> list[RunRecord]:
        """Call the model's `infer` on the samples that have no inference, and store the runs.

        Args:
            executor: An executor to make the calls. By default they run in this thread.

        Returns:
            One run for each suite, in order.

        Raises:
            SlicewiseError: If samples remain and the model has no `infer`, or `finish` fails.
        """

        def keep(key: str, inference: Any, error: BaseException | None) -> None:
            self._keep(key, None if error else self._answer(inference), error)

        with self, self._alone():
            due, infer = self._due(), self.model.infer
            if due and infer is None:
                raise SlicewiseError(
                    f"{quoted(self.model.name)} has no `infer`. Give it one, or use a TestRun."
                )
            calls = ((key, (self._workflow.input_of(record),)) for key, record in due.items())
            call_each(
                infer or bool,  # with no `infer`, nothing is due and nothing is called
                calls,
                keep,
                executor=executor,
                title=self.model.name,
                total=len(due),
            )
            return self.finish()


def _with_failures(inferences: Inferences, errors: Mapping[str, str]) -> Inferences:
    if not errors:
        return inferences
    key, error = next(iter(errors.items()))
    note = f"The model raised on {counted(len(errors), 'sample')}. On {quoted(key)}: {error}"
    return replace(
        inferences,
        ids=inferences.ids.append(pd.Index(list(errors), dtype="str")),
        failed=np.append(inferences.failed, np.ones(len(errors), dtype=bool)),
        info=inferences.info | {"notes": [*inferences.info["notes"], note]},
    )
