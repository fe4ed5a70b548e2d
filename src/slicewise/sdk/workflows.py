"""What the SDK needs to know of a workflow, be it the user's own or a ready-made one."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from slicewise.core.analysis.scope import Scope
from slicewise.core.data import Dataset, Inferences
from slicewise.core.described import scalars
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.reading import check_files
from slicewise.core.notes import (
    as_notes,
)
from slicewise.core.readers.metadata import metadata_of_records
from slicewise.core.readers.source import Source
from slicewise.core.readers.upload import Upload
from slicewise.sdk.objects import to_json
from slicewise.workspace.authored import Record, Records

if TYPE_CHECKING:
    from slicewise.sdk.cases import TestSuite


@dataclass(frozen=True, kw_only=True)
class Tested:
    """All that is known once a model has been run on some suites."""

    dataset: Dataset
    scopes: Sequence[tuple["TestSuite", Scope]]
    answers: Mapping[str, str]  # all the model's, by id: {"inference": ..., "metadata": ...}
    earlier: Callable[[], Inferences | None]
    judge: Any  # the evaluator, or the callback for custom metrics


@dataclass(frozen=True, kw_only=True)
class Judged:
    inferences: Inferences  # of the samples that have an answer
    shown: Mapping[str, str]  # the answers, as the Samples screen is to show them
    reported: Sequence[list[dict[str, Any]]]  # for each suite, in each configuration


class Workflow(ABC):
    """An item is a sample with its ground truth, in whatever form the workflow's users write it."""

    name: str
    datasets: Sequence[str]  # where its test cases may be; most workflows have one

    @abstractmethod
    def record_of(self, item: Any) -> tuple[str, Record]: ...

    @abstractmethod
    def item_of(self, record: Record) -> Any: ...

    @abstractmethod
    def key_of(self, sample: Any) -> str: ...

    def input_of(self, record: Record) -> Any:
        """What a model is handed."""
        return self.item_of(record)

    @abstractmethod
    def encoded(self, inference: Any) -> Any:
        """Check an inference, and return it as plain JSON."""

    def dataset_for(self, records: Records) -> str:
        return self.datasets[0]

    def suits_any(self, records: Records) -> bool:
        """Whether these mean the same in each of its datasets."""
        return True

    @abstractmethod
    def build(self, dataset: str, records: Records) -> Dataset: ...

    @abstractmethod
    def judged(self, tested: Tested) -> Judged: ...


def with_records(dataset: Dataset, records: Records, columns: Iterable[dict[str, Any]]) -> Dataset:
    """Give a dataset its samples as they were written, and these further columns of metadata."""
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
    """A built-in task reads what Python gives as it reads a file, with the same checks."""
    file = Source("The ground truth", to_json(document).encode())
    dataset = check_files(truth=file, task=task).accepted().dataset
    in_order = {key: records[key] for key in dataset.ids}
    columns = (dict(scalars(json.loads(sample))) for sample, _ in in_order.values())
    return with_records(dataset, in_order, columns)


def inferences_from_file(dataset: Dataset, document: Any, **options: Any) -> Inferences:
    upload = Upload(Source("The inferences", to_json(document).encode()), **options)
    check = check_files(inferences={"model": upload}, stored=dataset)
    if check.error is not None:
        cause = re.sub(r" \(--[^)]*\)", "", str(check.error))
        raise SlicewiseError(
            f"{cause} These inferences are stored, so mend the model and test it with reset=True."
        )
    inferences = check.accepted().inferences["model"]
    warnings = [note for note in as_notes(inferences.info["notes"]) if note.level != "info"]
    return replace(inferences, info=inferences.info | {"notes": warnings})
