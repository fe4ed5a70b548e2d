"""The samples, answers, configuration and metrics of the workflow for object detection."""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Literal

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.sdk import samples
from slicewise.sdk.evaluators import (
    EvaluatorConfiguration,
    MetricsTestCase,
    MetricsTestSample,
    MetricsTestSuite,
    metric,
)
from slicewise.workflow.annotation import (
    LabeledBoundingBox,
    LabeledPolygon,
    ScoredLabel,
    ScoredLabeledBoundingBox,
    ScoredLabeledPolygon,
)

TrueShape = LabeledBoundingBox | LabeledPolygon
FoundShape = ScoredLabeledBoundingBox | ScoredLabeledPolygon


@dataclass(frozen=True)
class TestSample(samples.Image):
    """An image.

    Attributes:
        metadata: Values to slice by.
    """

    metadata: samples.Metadata = field(default_factory=dict)


@dataclass(frozen=True)
class GroundTruth(samples.GroundTruth):
    """The objects in an image.

    Attributes:
        bboxes: Those that a model must find.
        ignored_bboxes: Those that count neither as found nor as missed.
        n_bboxes: The number of `bboxes`, which is filled in.
    """

    bboxes: list[TrueShape]
    ignored_bboxes: list[TrueShape] = field(default_factory=list)
    n_bboxes: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_bboxes", len(self.bboxes))


@dataclass(frozen=True)
class Inference(samples.Inference):
    """What a model found in an image.

    Attributes:
        bboxes: The detections.
        ignored: Whether to leave the image out of the metrics. If only the candidate does so, that
            blocks a pass.
    """

    bboxes: list[FoundShape]
    ignored: bool = False


@dataclass(frozen=True)
class ThresholdConfiguration(EvaluatorConfiguration):
    """How detections are matched and counted.

    Attributes:
        threshold_strategy: The least score that counts. "F1-Optimal" chooses it for each class, on
            the suite's first test case. For a class that is not found there, it uses the
            whole suite.
        iou_threshold: The least IoU of a match.
        min_confidence_score: Detections with a lower score are dropped, from the curves too.
        multiclass: Whether labels must match. By default they must.

    Raises:
        SlicewiseError: If the strategy is unknown, or the IoU is not from 0 to 1.
    """

    threshold_strategy: Literal["F1-Optimal"] | float = "F1-Optimal"
    iou_threshold: float = 0.5
    min_confidence_score: float = 0.0
    multiclass: bool | None = None

    def __post_init__(self) -> None:
        given: object = self.threshold_strategy
        if given != "F1-Optimal" and not (isinstance(given, Real) and math.isfinite(given)):
            raise SlicewiseError(f'A threshold is a number or "F1-Optimal", not {quoted(given)}.')
        if not 0 <= self.iou_threshold <= 1:
            raise SlicewiseError(f"An IoU runs from 0 to 1, and cannot be {self.iou_threshold}.")

    def display_name(self) -> str:
        parts = [f"Threshold {self.threshold_strategy}", f"IoU {self.iou_threshold}"]
        if self.min_confidence_score:
            parts.append(f"scores from {self.min_confidence_score}")
        if self.multiclass is not None:
            parts.append("by class" if self.multiclass else "as one class")
        return ", ".join(parts)


@dataclass(frozen=True, kw_only=True)
class TestSampleMetrics(MetricsTestSample):
    """One image's results. Its numbers are None if the inference is ignored.

    Attributes:
        F1: The image's F1. It is 1 if there is nothing to find and nothing is found.
        passed: Whether the image has no miss and no false alarm.
        count_TP: The number of objects that were found.
        count_FP: The number of false alarms.
        count_FN: The number of objects that were missed.
        count_Confused: The number of missed objects that were found under another label.
        ignored: Whether the inference is ignored.
        TP: The detections that found an object.
        FP: The false alarms.
        FN: The objects that were missed.
        Confused: The detections that gave an object another label.
        thresholds: The score threshold of each class in the image.
    """

    F1: float | None = metric("higher", primary=True, rate=True, label="F1 per image")
    passed: bool = metric(passes=True, label="Flawless images")
    count_TP: int | None = metric("higher", label="Objects found per image")
    count_FP: int | None = metric("lower", label="False alarms per image")
    count_FN: int | None = metric("lower", label="Misses per image")
    count_Confused: int | None = metric("lower", label="Wrong labels per image")
    ignored: bool = metric("lower", label="Ignored images")
    TP: list[FoundShape]
    FP: list[FoundShape]
    FN: list[TrueShape]
    Confused: list[FoundShape]
    thresholds: list[ScoredLabel]


@dataclass(frozen=True, kw_only=True)
class _Counts(MetricsTestCase):
    """The counts that the results of a test case and of a class share.

    Attributes:
        Objects: The number of true objects.
        Inferences: The number of detections that reach the threshold.
        TP: The number of objects that were found.
        FN: The number of objects that were missed.
        FP: The number of false alarms.
    """

    Objects: int
    Inferences: int
    TP: int = metric("higher")
    FN: int = metric("lower")
    FP: int = metric("lower")


@dataclass(frozen=True, kw_only=True)
class _Rates(_Counts):
    """The counts of one class, with its rates.

    Attributes:
        Precision: The share of the detections that are right.
        Recall: The share of the objects that were found.
        F1: The harmonic mean of the two.
        AP: The average precision, over all thresholds.
    """

    Precision: float = metric("higher")
    Recall: float = metric("higher")
    F1: float = metric("higher")
    AP: float = metric("higher")


@dataclass(frozen=True, kw_only=True)
class TestCaseMetricsSingleClass(_Rates):
    """A test case's results where there is one class.

    Attributes:
        nIgnored: The number of ignored images.
    """

    nIgnored: int


@dataclass(frozen=True, kw_only=True)
class ClassMetricsPerTestCase(_Rates):
    """One class's results in a test case.

    Attributes:
        Class: The name of the class.
        nImages: The number of images that truly have it.
        Threshold: The least score that counts for it.
    """

    Class: str
    nImages: int
    Threshold: float


@dataclass(frozen=True, kw_only=True)
class TestCaseMetrics(_Counts):
    """A test case's results where there are several classes.

    Attributes:
        nIgnored: The number of ignored images.
        macro_Precision: The mean of the classes' precision.
        macro_Recall: The mean of their recall.
        macro_F1: The mean of their F1.
        mean_AP: The mean of their average precision.
        micro_Precision: The precision of all classes' pooled counts.
        micro_Recall: The recall of the pooled counts.
        micro_F1: The F1 of the pooled counts.
        PerClass: Each class's own results.
    """

    nIgnored: int
    macro_Precision: float = metric("higher")
    macro_Recall: float = metric("higher")
    macro_F1: float = metric("higher")
    mean_AP: float = metric("higher")
    micro_Precision: float = metric("higher")
    micro_Recall: float = metric("higher")
    micro_F1: float = metric("higher")
    PerClass: list[ClassMetricsPerTestCase]


@dataclass(frozen=True, kw_only=True)
class TestSuiteMetrics(MetricsTestSuite):
    """A whole suite's results.

    Attributes:
        n_images: The number of its images.
        mean_AP: The mean of its test cases' average precision.
    """

    n_images: int
    mean_AP: float = metric("higher")
