"""Test any model from Python, with a workflow of your own."""

from slicewise.core.model.plots import (
    AxisConfig,
    BarPlot,
    ConfusionMatrix,
    Curve,
    CurvePlot,
    Histogram,
    Plot,
)
from slicewise.sdk.cases import TestCase, TestSuite
from slicewise.sdk.custom import TestRun, define_workflow, test
from slicewise.sdk.evaluators import (
    EvaluationResults,
    Evaluator,
    EvaluatorConfiguration,
    MetricsTestCase,
    MetricsTestSample,
    MetricsTestSuite,
    TestCases,
    metric,
)
from slicewise.sdk.models import Model
from slicewise.sdk.samples import (
    Composite,
    Document,
    GroundTruth,
    Image,
    ImagePair,
    Inference,
    Metadata,
    TestSample,
    Text,
    Video,
)
from slicewise.sdk.serialization import DataObject
from slicewise.workflow import annotation

__all__ = [
    "AxisConfig",
    "BarPlot",
    "Composite",
    "ConfusionMatrix",
    "Curve",
    "CurvePlot",
    "DataObject",
    "Document",
    "EvaluationResults",
    "Evaluator",
    "EvaluatorConfiguration",
    "GroundTruth",
    "Histogram",
    "Image",
    "ImagePair",
    "Inference",
    "Metadata",
    "MetricsTestCase",
    "MetricsTestSample",
    "MetricsTestSuite",
    "Model",
    "Plot",
    "TestCase",
    "TestCases",
    "TestRun",
    "TestSample",
    "TestSuite",
    "Text",
    "Video",
    "annotation",
    "define_workflow",
    "metric",
    "test",
]
