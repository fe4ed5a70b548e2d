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
    """An image, with any values to slice by."""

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
            the suite's first test case.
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
    """One image's results. Its F1 is 1 if there is nothing to find and nothing is found.

    Its numbers are None if the inference is ignored.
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
    Objects: int
    Inferences: int
    TP: int = metric("higher")
    FN: int = metric("lower")
    FP: int = metric("lower")


@dataclass(frozen=True, kw_only=True)
class _Rates(_Counts):
    Precision: float = metric("higher")
    Recall: float = metric("higher")
    F1: float = metric("higher")
    AP: float = metric("higher")


@dataclass(frozen=True, kw_only=True)
class TestCaseMetricsSingleClass(_Rates):
    """A test case's results where there is one class. `nIgnored` counts the ignored images."""

    nIgnored: int


@dataclass(frozen=True, kw_only=True)
class ClassMetricsPerTestCase(_Rates):
    """One class's results in a test case. `nImages` counts the images that truly have it."""

    Class: str
    nImages: int
    Threshold: float


@dataclass(frozen=True, kw_only=True)
class TestCaseMetrics(_Counts):
    """A test case's results where there are several classes.

    A macro figure is the mean over the classes, and a micro figure pools their counts.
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
    """A suite's number of images, and the mean of its test cases' AP."""

    n_images: int
    mean_AP: float = metric("higher")
