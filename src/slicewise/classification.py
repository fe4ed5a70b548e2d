"""Test a classifier of images from Python. An inference is a list of (label, confidence)."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset, Inferences, Records
from slicewise.core.model.python_objects import KIND
from slicewise.core.phrases import quoted
from slicewise.sdk import models, ready_made, suites
from slicewise.sdk.ready_made import CustomMetrics, TestRun, test
from slicewise.sdk.serialization import encode
from slicewise.sdk.workflows import dataset_from_file, inferences_from_file

__all__ = [
    "CustomMetrics",
    "InferenceModel",
    "Model",
    "TestCase",
    "TestImage",
    "TestRun",
    "TestSuite",
    "test",
]

# Stands for an empty inference, which is a wrong answer where one label is expected.
_NO_LABEL = [{"label": "(none)", "score": 1e-6}]


@dataclass(frozen=True)
class TestImage:
    """An image with its true labels.

    Attributes:
        locator: The image's path or URL, which identifies it.
        dataset: The name of the image's source, to slice by.
        labels: The true labels. If any image has none or several, the test case is multilabel.
        metadata: Further values to slice by.
    """

    __test__ = False

    locator: str
    dataset: str | None = None
    labels: Sequence[str] = field(default_factory=list)
    metadata: Mapping[str, Any] = field(default_factory=dict)


class _Classification(ready_made.ImageWorkflow):
    name, image_type, truth_field = "Classification", TestImage, "labels"
    datasets = ("Classification", "Multilabel classification")

    def encoded_truth(self, truth: Any) -> Any:
        return [str(each) for each in encode([truth] if isinstance(truth, str) else truth)]

    def decoded_truth(self, truth: Any) -> Any:
        return truth

    def encoded(self, inference: Any) -> Any:
        pairs = list(inference.items()) if isinstance(inference, Mapping) else inference
        if not isinstance(pairs, list | tuple) or not all(
            isinstance(p, list | tuple) and len(p) == 2 for p in pairs
        ):
            raise SlicewiseError(
                f"An inference is a list of (label, confidence), and not {quoted(inference)}."
            )
        scored = [
            (str(encode(label)), ready_made.checked_confidence(score)) for label, score in pairs
        ]
        if len(dict(scored)) < len(scored):
            raise SlicewiseError(f"An inference names a label twice: {quoted(inference)}.")
        return [{KIND: "Label", "label": label, "score": score} for label, score in scored]

    def decoded(self, inference: Any) -> Any:
        return [(each["label"], each["score"]) for each in inference]

    def dataset_for(self, records: Records) -> str:
        is_multilabel = any(len(json.loads(truth)) != 1 for _, truth in records.values())
        return self.datasets[1] if is_multilabel else self.datasets[0]

    def build(self, dataset: str, records: Records) -> Dataset:
        labels = {key: json.loads(truth) for key, (_, truth) in records.items()}
        if dataset == self.datasets[1]:
            rows = [{"id": key, "labels": json.dumps(own)} for key, own in labels.items()]
            return dataset_from_file("multilabel", rows, records)
        if other := [key for key, own in labels.items() if len(own) != 1]:
            raise SlicewiseError(
                f"This test case has one label to an image, and {quoted(other[0])} has not. "
                "Put such images in a new test case."
            )
        return dataset_from_file(
            "classification", [{"id": k, "label": own[0]} for k, own in labels.items()], records
        )

    def inferences(self, dataset: Dataset, answers: Mapping[str, Any]) -> Inferences:
        if dataset.task == "multilabel":
            off = {f"prob_{name}": 0.0 for name in dataset.info["classes"]}
            rows = [
                {"id": key} | off | {f"prob_{e['label']}": e["score"] for e in own}
                for key, own in answers.items()
            ]
        elif all(len(own) <= 1 for own in answers.values()):
            rows = [
                {"id": key, "prediction": only["label"], "confidence": only["score"]}
                for key, own in answers.items()
                for only in own or _NO_LABEL
            ]
        else:
            rows = [
                {"id": key, "predictions": self.decoded(own or _NO_LABEL)}
                for key, own in answers.items()
            ]
        return inferences_from_file(dataset, rows)


_WORKFLOW = _Classification()


class TestCase(ready_made.ImageCase):
    """A named, versioned set of labelled images.

    The constructor loads the test case with this name, or creates it if there is none.
    """

    workflow = _WORKFLOW


class TestSuite(suites.TestSuite):
    """A named, versioned group of test cases that classifiers are tested on.

    The constructor loads the suite with this name, or creates it if there is none.
    """

    workflow, _case_type = _WORKFLOW, TestCase


class Model(models.Model):
    """A classifier under test. It is registered in the workspace if its name is new."""

    workflow = _WORKFLOW


class InferenceModel(Model):
    """A classifier for `test`, whose `infer` maps a `TestImage` to (label, confidence) pairs."""
