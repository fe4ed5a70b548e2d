"""Test a 1:1 face verifier from Python."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from typing import Any, Self

from slicewise.cluster import spread_over
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Records
from slicewise.core.model.records import RunRecord
from slicewise.fr import datatypes
from slicewise.fr.test_images import TestImages, with_registered_images
from slicewise.sdk import cases, models, suites
from slicewise.sdk.face_run import TestRun
from slicewise.sdk.faces import FaceVerification
from slicewise.sdk.ready_made import Callback, CustomMetrics

__all__ = [
    "CustomMetrics",
    "InferenceModel",
    "Model",
    "TestCase",
    "TestImages",
    "TestRun",
    "TestSuite",
    "datatypes",
    "test",
]

_WORKFLOW = FaceVerification()


class TestCase(cases.TestCase):
    """A named, versioned set of pairs of face images.

    The constructor loads the test case with this name, or creates it if there is none. Pairs with
    the same `identity` in their metadata are treated as one group. When the test case is saved,
    each pair also gets what `TestImages` has on its two images.

    Args:
        test_samples: The pairs, each `(locator, locator, is_same)`. A dict of metadata may come
            fourth.
    """

    workflow = _WORKFLOW

    def _completed(self, records: Records) -> Records:
        return with_registered_images(records, self.workflow.name)


class TestSuite(suites.TestSuite):
    """A named, versioned group of test cases that face verifiers are tested on.

    The constructor loads the suite with this name, or creates it if there is none.

    Args:
        baseline_test_cases: The test cases on which a model's threshold is set. Without any, it is
            set on all.
        non_baseline_test_cases: Further test cases, as in `test_cases`.
    """

    workflow, _case_type = _WORKFLOW, TestCase

    def __init__(
        self,
        name: str,
        version: int | None = None,
        description: str | None = None,
        test_cases: Iterable[TestCase] | None = None,
        reset: bool = False,
        tags: Iterable[str] | None = None,
        *,
        baseline_test_cases: Iterable[TestCase] = (),
        non_baseline_test_cases: Iterable[TestCase] = (),
    ) -> None:
        super().__init__(name, version, description, tags=tags)
        reference = list(baseline_test_cases)
        if every := [*reference, *non_baseline_test_cases, *(test_cases or ())]:
            self._start_with(
                suites.SuiteEditor(every, [each.name for each in reference]), description, reset
            )


class Model(models.Model):
    """A face verifier, known by its name, whose results you upload through a `TestRun`.

    Raises:
        SlicewiseError: If the name cannot be used.
    """

    workflow = _WORKFLOW

    def __init__(
        self,
        name: str,
        metadata: Mapping[str, Any] | None = None,
        tags: Iterable[str] | None = None,
    ) -> None:
        super().__init__(name, metadata=metadata, tags=tags)


class InferenceModel(Model):
    """A face verifier with the two functions that `test` calls.

    Args:
        name: The model's identity. Give new weights a new name.
        extract: A function from a locator to its embedding. It returns a row for each face if there
            are several, and None if there is none.
        compare: A function from two embeddings to their similarity.
        metadata: Facts about the model, to store with it.
        tags: Words to find it by.
    """

    def __init__(
        self,
        name: str,
        extract: Callable[[str], Any],
        compare: Callable[[Any, Any], float],
        metadata: Mapping[str, Any] | None = None,
        tags: Iterable[str] | None = None,
    ) -> None:
        super().__init__(name, metadata, tags)
        self.extract, self.compare = extract, compare

    @classmethod
    def load_all(cls, *, tags: Iterable[str] | None = None) -> list[Model]:  # type: ignore[override]
        """Load the models that have all of these tags as plain `Model`s, with no functions."""
        return Model.load_all(tags=tags)

    @classmethod
    def load(  # type: ignore[override]
        cls, name: str, extract: Callable[[str], Any], compare: Callable[[Any, Any], float]
    ) -> Self:
        """Load a registered model, and give it its two functions.

        Args:
            name: The model's name.
            extract: A function from a locator to its embedding, as for the constructor.
            compare: A function from two embeddings to their similarity.

        Raises:
            SlicewiseError: If no model has that name.
        """
        return cls(Model.load(name).name, extract, compare)


def test(
    model: InferenceModel,
    *test_suites: TestSuite,
    test_suite: TestSuite | None = None,
    custom_metrics_callback: Callback | None = None,
    reset: bool = False,
    executor: Executor | None = None,
    scheduler: str | None = None,
) -> list[RunRecord]:
    """Embed the images and score the pairs that have no result yet, and store a run on each suite.

    Args:
        model: The model to test.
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
        SlicewiseError: If the model is not an `InferenceModel`, or has no result on a suite.
    """
    if not isinstance(model, InferenceModel):
        raise SlicewiseError("`test` takes an InferenceModel. With a plain Model, use a TestRun.")
    run = TestRun(
        model,
        *test_suites,
        test_suite=test_suite,
        custom_metrics_callback=custom_metrics_callback,
        reset=reset,
    )
    with spread_over(scheduler, executor) as workers:
        return run._infer_the_rest(model.extract, model.compare, workers)


test.__test__ = False  # type: ignore[attr-defined]
