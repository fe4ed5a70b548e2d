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
from slicewise.sdk.cases import TestCase
from slicewise.sdk.custom import TestRun, define_workflow, test
from slicewise.sdk.evaluators import (
    BasicEvaluatorFunction,
    EvaluationResults,
    Evaluator,
    EvaluatorConfiguration,
    MetricsTestCase,
    MetricsTestSample,
    MetricsTestSuite,
    TestCases,
    metric,
    no_op_evaluator,
)
from slicewise.sdk.models import Model
from slicewise.sdk.samples import (
    Audio,
    BaseVideo,
    Composite,
    Document,
    GroundTruth,
    Image,
    ImagePair,
    ImageText,
    Inference,
    Metadata,
    TestSample,
    Text,
    Video,
)
from slicewise.sdk.serialization import DataObject
from slicewise.sdk.suites import TestSuite
from slicewise.sdk.unsupported import refusing_unsupported
from slicewise.workflow import annotation, asset

__all__ = [
    "Audio",
    "AxisConfig",
    "BarPlot",
    "BaseVideo",
    "BasicEvaluatorFunction",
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
    "ImageText",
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
    "asset",
    "define_workflow",
    "metric",
    "no_op_evaluator",
    "test",
]

__getattr__ = refusing_unsupported(__name__)
