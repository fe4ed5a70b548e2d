"""A workflow for boxes or polygons that is built from the same parts as one of your own.

It has Kolena's names, and matches as Pascal VOC does. For COCO's protocol and for a verdict on each
object, use `slicewise.detection`.

Its `TestCase`, `TestSuite` and `Model` are what `define_workflow` returns for the types here.
"""

from slicewise.sdk.custom import define_workflow
from slicewise.workflow.object_detection.datatypes import (
    ClassMetricsPerTestCase,
    GroundTruth,
    Inference,
    TestCaseMetrics,
    TestCaseMetricsSingleClass,
    TestSample,
    TestSampleMetrics,
    TestSuiteMetrics,
    ThresholdConfiguration,
)
from slicewise.workflow.object_detection.evaluator import ObjectDetectionEvaluator

__all__ = [
    "ClassMetricsPerTestCase",
    "GroundTruth",
    "Inference",
    "Model",
    "ObjectDetectionEvaluator",
    "TestCase",
    "TestCaseMetrics",
    "TestCaseMetricsSingleClass",
    "TestSample",
    "TestSampleMetrics",
    "TestSuite",
    "TestSuiteMetrics",
    "ThresholdConfiguration",
]

_, TestCase, TestSuite, Model = define_workflow(
    "Object detection workflow", TestSample, GroundTruth, Inference
)
