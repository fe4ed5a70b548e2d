"""The `Workflow` interface, and helpers that turn Python objects into datasets and inferences."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.reading import check_files
from slicewise.core.messages import without_hints
from slicewise.core.model.data import Dataset, Inferences, Record, Records
from slicewise.core.model.notes import as_notes
from slicewise.core.model.python_objects import scalars
from slicewise.core.readers.columns.metadata import metadata_of_records
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.sdk.serialization import to_json

if TYPE_CHECKING:
    from slicewise.sdk.suites import TestSuite


@dataclass(frozen=True, kw_only=True)
class Tested:
    """A model's answers on some suites, ready to be judged.

    Attributes:
        dataset: The dataset that holds the suites.
        scopes: Each suite with its samples and rules.
        answers: All the model's answers by sample id, as JSON with `inference` and any `metadata`.
        earlier: Loads the model's stored inferences, if it has any.
        judge: The evaluator, or the callback for custom metrics.
    """

    dataset: Dataset
    scopes: Sequence[tuple["TestSuite", Scope]]
    answers: Mapping[str, str]
    earlier: Callable[[], Inferences | None]
    judge: Any


@dataclass(frozen=True, kw_only=True)
class Judged:
    """The result of judging a model's answers, ready to be stored."""

    inferences: Inferences  # of the samples that have an answer
    shown: Mapping[str, str]  # the answers, as the Samples screen is to show them
    reported: Sequence[list[dict[str, Any]]]  # for each suite, in each configuration


class Workflow(ABC):
    """Converts a user's samples, ground truths and inferences to and from their stored form.

    An item is a sample with its ground truth, as the user writes it. A record is the same as JSON.
    """

    name: str
    datasets: Sequence[str]  # where its test cases may be; most workflows have one

    @abstractmethod
    def record_of(self, item: Any) -> tuple[str, Record]:
        """Check an item, and return its sample id and its record."""

    @abstractmethod
    def item_of(self, record: Record) -> Any:
        """Rebuild an item from its record."""

    @abstractmethod
    def key_of(self, sample: Any) -> str:
        """Return a sample's id."""

    def input_of(self, record: Record) -> Any:
        """Return the input that a model is given for a record."""
        return self.item_of(record)

    @abstractmethod
    def encoded(self, inference: Any) -> Any:
        """Check an inference, and return it as plain JSON."""

    @abstractmethod
    def with_inference(self, record: Record, answer: str) -> tuple[Any, ...]:
        """Rebuild an item together with a model's inference, from the JSON of its answer."""

    def dataset_for(self, records: Records) -> str:
        """Return the name of the dataset that suits the ground truth of these records."""
        return self.datasets[0]

    def suits_any(self, records: Records) -> bool:
        """Return whether these records mean the same in each of the workflow's datasets."""
        return True

    @abstractmethod
    def build(self, dataset: str, records: Records) -> Dataset:
        """Build the contents of the named dataset from all its records."""

    @abstractmethod
    def judged(self, tested: Tested) -> Judged:
        """Turn a model's answers into inferences and reported metrics that can be stored."""


def with_records(dataset: Dataset, records: Records, columns: Iterable[dict[str, Any]]) -> Dataset:
    """Return the dataset with its records attached, and `columns` added to its metadata."""
    rows = [
        {"id (metadata)" if name == "id" else name: v for name, v in each.items()}
        for each in columns
    ]
    own = metadata_of_records("The samples", rows)
    metadata = pd.concat(
        [dataset.metadata, own.drop(columns=dataset.metadata.columns, errors="ignore")], axis=1
    )
    return replace(
        dataset,
        metadata=metadata,
        records=pd.DataFrame(list(records.values()), columns=["sample", "truth"], dtype="str"),
        info=dataset.info | {"images": None, "notes": [], "own_columns": list(metadata.columns)},
    )


def dataset_from_file(task: str, document: Any, records: Records) -> Dataset:
    """Build a dataset by reading a JSON document as an upload, so that it gets the same checks.

    Args:
        task: The name of the built-in task that reads it.
        document: The ground truth, in a format that the task reads.
        records: The samples as the user wrote them, to keep with the dataset.
    """
    file = Source("The ground truth", to_json(document).encode())
    dataset = check_files(truth=Upload(file, columns={"weight": ""}), task=task).accepted().dataset
    in_order = {key: records[key] for key in dataset.ids}
    columns = (dict(scalars(json.loads(sample))) for sample, _ in in_order.values())
    return with_records(dataset, in_order, columns)


def inferences_from_file(dataset: Dataset, document: Any, **options: Any) -> Inferences:
    """Build inferences by reading a JSON document as an upload with these `Upload` options.

    Raises:
        SlicewiseError: If the upload would be refused.
    """
    upload = Upload(Source("The inferences", to_json(document).encode()), **options)
    check = check_files(inferences={"model": upload}, stored=dataset)
    if check.error is not None:
        cause = without_hints(check.error.message)
        raise SlicewiseError(
            f"{cause} These inferences are stored, so mend the model and test it with reset=True."
        )
    inferences = check.accepted().inferences["model"]
    warnings = [note for note in as_notes(inferences.info["notes"]) if note.level != "info"]
    return replace(inferences, info=inferences.info | {"notes": warnings})
