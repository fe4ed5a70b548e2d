"""The base classes, `TestRun` and `test` that the ready-made workflows share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from typing import Any, Self

from slicewise.cluster import spread_over
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset, Inferences, Record, records_in
from slicewise.core.model.python_objects import KIND
from slicewise.core.model.records import RunRecord
from slicewise.core.phrases import quoted
from slicewise.core.readers.files.memory import bulk_reading
from slicewise.sdk import cases, suites
from slicewise.sdk.models import Model
from slicewise.sdk.reporting import Reporting, cases_in
from slicewise.sdk.running import SampleRun
from slicewise.sdk.serialization import decoder, encode, from_json, to_json
from slicewise.sdk.workflows import Judged, Tested, Workflow

CustomMetrics = dict[str, Any]
Callback = Callable[[list[tuple[Any, Any]]], CustomMetrics]


class BuiltInWorkflow(Workflow):
    """A workflow whose inferences are judged by one of Slicewise's own tasks."""

    @abstractmethod
    def inferences(self, dataset: Dataset, answers: Mapping[str, Any]) -> Inferences:
        """Convert the model's encoded inferences, by sample id, to the task's `Inferences`."""

    @abstractmethod
    def decoded(self, inference: Any) -> Any:
        """Convert a stored inference back to the form in which the user gave it."""

    def with_inference(self, record: Record, answer: str) -> tuple[Any, ...]:
        return self.item_of(record), self.decoded(from_json(answer)["inference"])

    def judged(self, tested: Tested) -> Judged:
        """Convert the inferences, and call any custom metrics callback on each test case.

        The callback gets (sample, inference) pairs, with None for a missing inference.
        """
        with bulk_reading():
            answers = {key: from_json(text)["inference"] for key, text in tested.answers.items()}
        reported = []
        for _, scope in tested.scopes:
            reporting = Reporting(scope)
            for case in cases_in(scope) if tested.judge else ():
                pairs = [
                    (self.item_of(record), self.decoded(answers[key]) if key in answers else None)
                    for key, record in records_in(tested.dataset, case.samples).items()
                ]
                reporting.add(case.name, tested.judge(pairs))
            reported.append([reporting.as_json()] if tested.judge else [])
        return Judged(
            inferences=self.inferences(tested.dataset, answers),
            shown=tested.answers,
            reported=reported,
        )


class ImageWorkflow(BuiltInWorkflow):
    """A workflow whose samples are images, identified by locator and holding their ground truth."""

    image_type: type
    truth_field: str

    def record_of(self, item: Any) -> tuple[str, Record]:
        key = self.key_of(item)
        sample = {KIND: "Image", "locator": key, "metadata": encode(item.metadata or {})}
        if item.dataset:
            sample["dataset"] = item.dataset
        return key, (
            to_json(sample),
            to_json(self.encoded_truth(getattr(item, self.truth_field) or [])),
        )

    def item_of(self, record: Record) -> Any:
        sample = from_json(record[0])
        truth = {self.truth_field: self.decoded_truth(from_json(record[1]))}
        return self.image_type(
            sample["locator"],
            sample.get("dataset"),
            metadata=decoder(Any)(sample["metadata"]),
            **truth,
        )

    def key_of(self, sample: Any) -> str:
        if not isinstance(sample, self.image_type):
            raise SlicewiseError(f"{self.name} takes its own TestImage, and not {quoted(sample)}.")
        return checked_locator(sample.locator)  # type: ignore[attr-defined]

    @abstractmethod
    def encoded_truth(self, truth: Any) -> Any:
        """Check an image's ground truth, and return it as plain JSON."""

    @abstractmethod
    def decoded_truth(self, truth: Any) -> Any:
        """Convert stored ground truth back to the form in which the user gave it."""


def checked_locator(locator: Any) -> str:
    """Return a path or URL as text. Raise `SlicewiseError` if it is empty, padded or not text."""
    if not isinstance(text := encode(locator), str) or not text or text != text.strip():
        raise SlicewiseError(f"{quoted(locator)} is no locator. Give a path or an address.")
    return text


def checked_confidence(confidence: Any) -> float:
    """Return a confidence as a float. Raise `SlicewiseError` unless it is from 0 to 1."""
    if not isinstance(value := encode(confidence), float | int) or not 0 <= value <= 1:
        raise SlicewiseError(f"A confidence runs from 0 to 1, and cannot be {quoted(confidence)}.")
    return float(value)


class ImageCase(cases.TestCase):
    """A `TestCase` whose samples are `TestImage` objects, given as `images`.

    Args:
        images: The `TestImage` objects, which hold their ground truth.
    """

    def __init__(
        self,
        name: str,
        version: int | None = None,
        description: str | None = None,
        images: Iterable[Any] | None = None,
        reset: bool = False,
    ) -> None:
        super().__init__(name, version, description, images, reset)

    @classmethod
    def create(
        cls, name: str, description: str | None = None, images: Iterable[Any] | None = None
    ) -> Self:
        """Create a test case that does not exist yet.

        Args:
            name: The test case's name.
            description: The description to store with it.
            images: The `TestImage` objects, which hold their ground truth.

        Raises:
            SlicewiseError: If a test case with that name exists.
        """

        return super().create(name, description, images)

    def load_images(self) -> list[Any]:
        """Return the images of this version, with their ground truth."""
        return self.load_test_samples()

    def iter_images(self) -> Iterator[Any]:
        """Iterate over the images of this version, with their ground truth."""
        return self.iter_test_samples()


class TestRun(SampleRun):
    """A test in which your own loop makes the inferences, in batches or with several workers.

    Each inference is stored as it is added. Leaving the `with` block stores a run on each suite,
    and puts them in `runs`.

    Args:
        model: The model to test.
        test_suites: One suite or more, of the model's workflow.
        test_suite: A suite given by keyword, which comes before the others.
        custom_metrics_callback: A function that returns a dict of metrics for each test case. It
            gets a list of (sample, inference) pairs, with None for a missing inference.
        reset: Whether to discard the model's stored inferences on these suites and infer them
            again.
    """

    def __init__(
        self,
        model: Model,
        *test_suites: suites.TestSuite,
        test_suite: suites.TestSuite | None = None,
        custom_metrics_callback: Callback | None = None,
        reset: bool = False,
    ) -> None:
        if not isinstance(model.workflow, ImageWorkflow):
            raise SlicewiseError("The model is of another workflow. Use that one's `test`.")
        given = [*filter(None, [test_suite]), *test_suites]
        super().__init__(model, given, custom_metrics_callback, reset=reset)


def test(
    model: Model,
    *test_suites: suites.TestSuite,
    test_suite: suites.TestSuite | None = None,
    custom_metrics_callback: Callback | None = None,
    reset: bool = False,
    executor: Executor | None = None,
    scheduler: str | None = None,
) -> list[RunRecord]:
    """Run a model on the images that have no inference yet, and store a run on each suite.

    If `infer` raises, the image is recorded as failed and is tried again next time.

    Args:
        model: The model to test, with its `infer`.
        test_suites: The suites to test it on.
        test_suite: A suite given by keyword, which comes before the others.
        custom_metrics_callback: A function that returns a dict of metrics for each test case. It
            gets a list of (sample, inference) pairs, with None for a missing inference.
        reset: Whether to discard the model's stored inferences on these suites and infer them
            again.
        executor: An executor to make the calls to the model. By default they run in this thread.
        scheduler: The address of a Dask scheduler whose workers make those calls instead.

    Returns:
        One run for each suite, in order.

    Raises:
        SlicewiseError: If the model and the suites are of different workflows, an inference is
            malformed, or the model has no inference on a suite.
    """
    given = [*filter(None, [test_suite]), *test_suites]
    run = TestRun(model, *given, custom_metrics_callback=custom_metrics_callback, reset=reset)
    with spread_over(scheduler, executor) as workers:
        return run.run(workers)


test.__test__ = False  # type: ignore[attr-defined]
