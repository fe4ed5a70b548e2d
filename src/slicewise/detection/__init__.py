"""Test a detector of boxes, or of instance masks, from Python."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset, Inferences, Records
from slicewise.core.phrases import quoted
from slicewise.core.readers.columns.metadata import sizes_in
from slicewise.detection import ground_truth, inference
from slicewise.sdk import models, ready_made, suites
from slicewise.sdk.as_coco import as_coco, check_shape
from slicewise.sdk.ready_made import CustomMetrics, TestRun, test
from slicewise.sdk.serialization import decoder, encode
from slicewise.sdk.workflows import dataset_from_file, inferences_from_file

__all__ = [
    "CustomMetrics",
    "InferenceModel",
    "Model",
    "TestCase",
    "TestImage",
    "TestRun",
    "TestSuite",
    "ground_truth",
    "inference",
    "test",
]

_Truth = ground_truth.BoundingBox | ground_truth.SegmentationMask
_Found = inference.BoundingBox | inference.SegmentationMask


@dataclass(frozen=True)
class TestImage:
    """An image with the objects that are truly in it.

    Attributes:
        locator: The image's path or URL, which identifies it.
        dataset: The name of the image's source, to slice by.
        ground_truths: The objects, as boxes or masks from `detection.ground_truth`.
        metadata: Further values to slice by. `width` and `height` give the image's size.
    """

    __test__ = False

    locator: str
    dataset: str | None = None
    ground_truths: Sequence[_Truth] = field(default_factory=list)
    metadata: Mapping[str, Any] = field(default_factory=dict)


class _Detection(ready_made.ImageWorkflow):
    name, image_type, truth_field = "Object detection", TestImage, "ground_truths"
    datasets = ("Object detection", "Instance segmentation")

    def encoded_truth(self, truth: Any) -> Any:
        return _shapes(truth, _Truth, "ground_truth")

    def decoded_truth(self, truth: Any) -> Any:
        return decoder(list[_Truth])(truth)

    def encoded(self, inference: Any) -> Any:
        shapes = _shapes(inference, _Found, "inference")
        return [
            each | {"confidence": ready_made.checked_confidence(each["confidence"])}
            for each in shapes
        ]

    def decoded(self, inference: Any) -> Any:
        return decoder(list[_Found])(inference)

    def dataset_for(self, records: Records) -> str:
        shapes = (each for _, truth in records.values() for each in json.loads(truth))
        has_masks = any("points" in each for each in shapes)
        return self.datasets[1] if has_masks else self.datasets[0]

    def suits_any(self, records: Records) -> bool:
        return all(truth == "[]" for _, truth in records.values())

    def build(self, dataset: str, records: Records) -> Dataset:
        masks = dataset == self.datasets[1]
        if not masks and self.dataset_for(records) != dataset:
            raise SlicewiseError(
                "This test case is of boxes. Put masks in a test case of their own."
            )
        stated = pd.DataFrame(
            [json.loads(sample)["metadata"] for sample, _ in records.values()],
            index=range(len(records)),
            columns=["width", "height"],
        )
        sizes = dict(zip(records, sizes_in(stated), strict=True))
        document = as_coco(
            {key: json.loads(truth) for key, (_, truth) in records.items()}, sizes, masks=masks
        )
        return dataset_from_file("segmentation" if masks else "detection", document, records)

    def inferences(self, dataset: Dataset, answers: Mapping[str, Any]) -> Inferences:
        sizes = dict(zip(dataset.ids, sizes_in(dataset.metadata), strict=True))
        document = as_coco(answers, sizes, masks=dataset.task == "segmentation")
        return inferences_from_file(dataset, document, box_format="xywh", partial=True)


def _shapes(given: Any, kinds: Any, module: str) -> list[dict[str, Any]]:
    if not isinstance(given, list | tuple) or not all(isinstance(each, kinds) for each in given):
        raise SlicewiseError(
            f"Give a list of BoundingBox or SegmentationMask from slicewise.detection.{module}, "
            f"which may be empty, and not {quoted(given)}."
        )
    shapes: list[dict[str, Any]] = encode(given)
    for each in shapes:
        check_shape(each)
    return shapes


_WORKFLOW = _Detection()


class TestCase(ready_made.ImageCase):
    """A named, versioned set of annotated images.

    The constructor loads the test case with this name, or creates it if there is none.
    """

    workflow = _WORKFLOW


class TestSuite(suites.TestSuite):
    """A named, versioned group of test cases that detectors are tested on.

    The constructor loads the suite with this name, or creates it if there is none.
    """

    workflow, _case_type = _WORKFLOW, TestCase


class Model(models.Model):
    """A detector under test. It is registered in the workspace if its name is new."""

    workflow = _WORKFLOW


class InferenceModel(Model):
    """A detector for `test`, whose `infer` maps a `TestImage` to a list of boxes or masks."""
