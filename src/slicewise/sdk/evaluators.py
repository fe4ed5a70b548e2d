"""What a user writes to judge a workflow's inferences: a class, or a function."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, Literal, Self

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.plots import Plot
from slicewise.core.model.settings import check_choice
from slicewise.sdk.cases import TestCase
from slicewise.sdk.serialization import DataObject, key_of
from slicewise.sdk.suites import TestSuite

DECLARED = "slicewise"

Triples = list[tuple[Any, Any, Any]]  # of a sample, its ground truth and its inference


def metric(
    better: Literal["higher", "lower"] | None = None,
    *,
    passes: bool = False,
    primary: bool = False,
    rate: bool = False,
    label: str | None = None,
    default: Any = MISSING,
) -> Any:
    """Declare a field of a metrics dataclass, as `dataclasses.field` does.

    Args:
        better: Whether "higher" or "lower" values are better.
        passes: Whether this is the flag that says if a sample passes.
        primary: Whether the verdict rests on this metric.
        rate: Whether it runs from 0 to 1, so that its margin is in percentage points.
        label: The name to show. By default it is made from the field's name.
        default: The field's default value.

    Raises:
        SlicewiseError: If `better` is unknown, or a primary metric has no direction.
    """
    check_choice("direction", better or "higher", ("higher", "lower"))
    if primary and not (better or passes):
        raise SlicewiseError('A primary metric must say which way is better: "higher" or "lower".')
    declared = {
        "better": better,
        "passes": passes,
        "primary": primary,
        "rate": rate,
        "label": label,
    }
    return field(default=default, metadata={DECLARED: declared})


@dataclass(frozen=True)
class MetricsTestSample(DataObject):
    """The base class for the metrics of one sample.

    Its numbers and flags are averaged over any slice. Other fields are only shown.
    """


@dataclass(frozen=True)
class MetricsTestCase(DataObject):
    """The base class for the metrics of a whole test case."""


@dataclass(frozen=True)
class MetricsTestSuite(DataObject):
    """The base class for the metrics of a whole test suite."""


@dataclass(frozen=True)
class EvaluatorConfiguration(DataObject):
    """The base class for an evaluator's settings. Each configuration gets its own results."""

    def __new__(cls, *_: Any, **__: Any) -> Self:
        """Make a dataclass of a subclass that declares required fields and has no decorator."""
        own = vars(cls)
        if "__init__" not in own and any(name not in own for name in inspect.get_annotations(cls)):
            dataclass(frozen=True)(cls)
        return super().__new__(cls)

    def display_name(self) -> str:
        """Return the configuration's unique name: by default, its fields and their values."""
        shown = (f"{each.name}={getattr(self, each.name)}" for each in fields(self))
        return ", ".join(shown) or type(self).__name__


@dataclass(frozen=True)
class Matches:
    """What an evaluator of detections matched in some images.

    Attributes:
        texts: Each image's matches, from `matches_as_text`. It is empty if the image is ignored.
        thresholds: Whether the thresholds on scores were given, or tuned on the suite.
    """

    texts: Sequence[str]
    thresholds: Literal["given", "tuned"]


class Evaluator(ABC):
    """The base class for code that computes a workflow's metrics.

    Only `compute_test_sample_metrics` is required. Each method is called once for each test case,
    or suite, in each configuration.

    Args:
        configurations: The settings to evaluate under. Without any, the methods get None.
    """

    configurations: Sequence[EvaluatorConfiguration] = ()

    def __init__(self, configurations: Sequence[EvaluatorConfiguration] | None = None) -> None:
        self.configurations = list(configurations or ())

    def display_name(self) -> str:
        """Return the evaluator's name, which by default is that of its class."""
        return type(self).__name__

    def _start_suite(self, cases: Sequence[Triples], configuration: Any) -> None:  # noqa: B027
        """Settle anything that holds for all of a suite's test cases, before they are judged."""

    def _matches_of(self, inferences: Triples, configuration: Any) -> "Matches | None":
        """Return what AP is pooled from, if this is an evaluator of detections."""
        return None

    @abstractmethod
    def compute_test_sample_metrics(
        self, test_case: TestCase, inferences: Triples, configuration: Any = None
    ) -> Sequence[tuple[Any, Any]]:
        """Compute the metrics of each sample in a test case.

        Args:
            test_case: The test case.
            inferences: A (sample, ground truth, inference) triple for each sample with an
                inference.
            configuration: The current configuration, or None.

        Returns:
            A (sample, metrics) pair for every triple. The metrics are all of one dataclass.
        """

    def compute_test_case_metrics(
        self,
        test_case: TestCase,
        inferences: Triples,
        metrics: list[Any],
        configuration: Any = None,
    ) -> Any:
        """Return the metrics of a whole test case as a dataclass or a dict, or None.

        Args:
            test_case: The test case.
            inferences: A (sample, ground truth, inference) triple for each sample with an
                inference.
            metrics: Each sample's metrics, in the order of `inferences`.
            configuration: The current configuration, or None.
        """
        return None

    def compute_test_case_plots(
        self,
        test_case: TestCase,
        inferences: Triples,
        metrics: list[Any],
        configuration: Any = None,
    ) -> Sequence[Plot] | None:
        """Return the plots of a test case, or None.

        Args:
            test_case: The test case.
            inferences: A (sample, ground truth, inference) triple for each sample with an
                inference.
            metrics: Each sample's metrics, in the order of `inferences`.
            configuration: The current configuration, or None.
        """
        return None

    def compute_test_suite_metrics(
        self, test_suite: TestSuite, metrics: list[tuple[TestCase, Any]], configuration: Any = None
    ) -> Any:
        """Return the metrics of a whole suite as a dataclass or a dict, or None.

        Args:
            test_suite: The suite.
            metrics: Each test case, paired with what `compute_test_case_metrics` returned for it.
            configuration: The current configuration, or None.
        """
        return None


@dataclass(frozen=True)
class EvaluationResults:
    """The metrics and plots that an evaluator function returns.

    Attributes:
        metrics_test_sample: A (sample, metrics) pair for every sample.
        metrics_test_case: Pairs of a test case and its metrics.
        plots_test_case: Pairs of a test case and its plots.
        metrics_test_suite: The metrics of the whole suite, or None.
    """

    metrics_test_sample: Sequence[tuple[Any, Any]]
    metrics_test_case: Sequence[tuple[TestCase, Any]] = ()
    plots_test_case: Sequence[tuple[TestCase, Sequence[Plot]]] = ()
    metrics_test_suite: Any = None


BasicEvaluatorFunction = Callable[..., EvaluationResults]


class TestCases:
    """An evaluator function's fourth argument, which splits its lists by test case."""

    __test__ = False

    def __init__(
        self, members: Mapping[TestCase, Sequence[str]], identify: Callable[[Any], str] = key_of
    ) -> None:
        self._members, self._identify = members, identify

    def iter(
        self, test_samples: Sequence[Any], *others: Sequence[Any]
    ) -> Iterator[tuple[Any, ...]]:
        """Yield each test case, followed by the part of each list that belongs to it.

        Args:
            test_samples: The samples that the evaluator was given.
            others: Further lists in the same order, such as ground truths or metrics.
        """
        place = {self._identify(sample): at for at, sample in enumerate(test_samples)}
        for case, keys in self._members.items():
            own = [place[key] for key in keys if key in place]
            yield case, *([each[at] for at in own] for each in (test_samples, *others))


def no_op_evaluator(test_samples: Sequence[Any], *_: Any) -> EvaluationResults:
    """Give no metrics. Use it as the evaluator where inferences are only to be stored and shown.

    Args:
        test_samples: The samples that have an inference.
        _: The ground truths and the inferences, which are ignored.
    """
    return EvaluationResults([(sample, MetricsTestSample()) for sample in test_samples])
