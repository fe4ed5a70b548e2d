"""Converting a batch to a dataset, inferences and a configuration, which any analysis can use."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.batches.batch import (
    LOG,
    Batch,
    MetricSpec,
    doubts_about,
    keyed,
    numeric_keys,
    varying,
)
from slicewise.core.intake.merging import with_earlier_columns
from slicewise.core.model.conditions import sliceable_columns
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Dataset, DatasetInfo, Inferences, InferencesInfo
from slicewise.core.model.python_objects import scalars
from slicewise.core.model.rules import Limit, Rules
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.columns.metadata import metadata_of_records
from slicewise.core.readers.columns.roles import plain_name

TASK = "pipeline"
# A mean can rise while one input crashes or misses its target, which must not pass.
FIRST_RULES = Rules(limits=[Limit("broken_rate", most=0)])
_MOST_VALUES_SLICED = 20


def dataset_of(batch: Batch, earlier: Dataset | None) -> Dataset:
    """Return a dataset with a sample for each of the batch's outputs.

    Args:
        batch: Its outputs' metadata, and the settings that vary among them, become the metadata.
        earlier: The stored version, if any. It fills in the metadata of outputs that have none,
            such as those of runs that crashed before they gave it.
    """
    outputs, settings = keyed(batch.outputs), varying(batch.outputs)
    records = [
        {name: _cell(each.settings.get(name)) for name in settings}
        | {"id (metadata)" if n == "id" else n: v for n, v in scalars(each.metadata)}
        for each in outputs.values()
    ]
    info = DatasetInfo(id_column="id", images=None, notes=[], exact=True, has_output_files=True)
    dataset = Dataset(
        task=TASK,
        ids=pd.Index(list(outputs), dtype="str"),
        metadata=metadata_of_records("The inputs' metadata", records),
        truth=pd.DataFrame(
            {
                "sample": np.arange(len(outputs), dtype=np.int32),
                "value": [each.input for each in outputs.values()],
            }
        ),
        info=dict(info),
    )
    if earlier is None:
        return dataset
    metadata = with_earlier_columns(dataset, earlier)
    before = earlier.metadata.set_axis(earlier.ids).reindex(dataset.ids).reset_index(drop=True)
    lacking = np.array([not each.metadata for each in outputs.values()])
    for name in (n for n in before if n in metadata and metadata[n].dtype == before[n].dtype):
        metadata[name] = metadata[name].mask(lacking & metadata[name].isna(), before[name])
    return replace(dataset, metadata=metadata)


def slice_columns(dataset: Dataset) -> list[str]:
    """Return the columns of metadata that have few enough values to slice a batch by."""
    sliceable = sliceable_columns(dataset.metadata)
    return [name for name, values in sliceable.items() if values <= _MOST_VALUES_SLICED]


def inferences_of(batch: Batch) -> Inferences:
    """Return a row for each finished output, with its failure, digests and numeric metrics."""
    outputs = {key: each for key, each in keyed(batch.outputs).items() if each.finished}
    every = list(outputs.values())
    texts = {
        "failure": [each.failure and f"failed: {each.failure}" for each in every],
        "input digest": [each.input_digest for each in every],
        "files": [_digest({n: f for n, f in each.files.items() if n != LOG}) for each in every],
    }
    rows = pd.DataFrame(
        {
            "sample": np.arange(len(every), dtype=np.int32),
            **{name: pd.Series(cells, dtype="str") for name, cells in texts.items()},
            **{
                f"={key}": np.array([each.number(key) for each in every], dtype=float)
                for key in numeric_keys(batch)
            },
        }
    )
    info = InferencesInfo(
        layout={},
        whole=True,
        notes=list(doubts_about(batch)),
        obstacles=list(_obstacles(batch)),
    )
    return Inferences(
        ids=pd.Index(list(outputs), dtype="str"),
        failed=np.zeros(len(every), dtype=bool),
        rows=rows,
        info=dict(info),
    )


def _obstacles(batch: Batch) -> Iterator[str]:
    """Yield the reasons why a batch cannot pass, whatever it is compared with."""
    if stale := [each for each in batch.outputs if batch.is_stale(each)]:
        yield (
            f"{counted(len(stale), 'output')} of {batch.commit.short} came from {stale[0].commit}, "
            "and that blocks a pass; run the batch again."
        )
    given, declared = numeric_keys(batch), [each.key for each in batch.metrics]
    unlisted = {plain_name(key): key for key in given if key not in declared}
    misspelt = [key for key in declared if key not in given and plain_name(key) in unlisted]
    for key in misspelt:
        yield (
            f"The metrics file lists {quoted(key)} and the code returns "
            f"{quoted(unlisted[plain_name(key)])}, and that blocks a pass; spell them alike."
        )


def configuration_of(batch: Batch, *others: Batch) -> Configuration:
    """Return the configuration that lists a batch's metrics and their targets.

    A metric that is not declared has no better direction.

    Args:
        batch: The batch whose declared metrics are used.
        *others: Further batches. A metric that only these give is listed too.
    """
    declared = {each.key: each for each in batch.metrics}
    given = dict.fromkeys(key for each in (batch, *others) for key in numeric_keys(each))
    keys = [key for key in dict.fromkeys([*declared, *given]) if key in given]
    metrics = [_metric_fields(key, declared.get(key)) for key in keys]
    shared = {
        "kind": "number",
        "meaning": "The mean over inputs",
        "undefined_when": "no run gave it",
    }
    targets = {k: s.target for k, s in declared.items() if k in given and s.target is not None}
    return Configuration(
        task=TASK,
        evaluator={"name": "", "metrics": [each | shared for each in metrics], "targets": targets},
    )


def _metric_fields(key: str, spec: MetricSpec | None) -> dict[str, Any]:
    """Return the fields of a `Metric` for a key, from its declaration if it has one."""
    if spec is None:
        return {"key": key, "label": key.strip() or "(no name)", "directed": False}
    return {
        "key": key,
        "label": spec.label,
        "higher_is_better": not spec.smaller_is_better,
        "scale": spec.scale,
        "suffix": f" {spec.suffix}" if spec.suffix[:1].isalpha() else spec.suffix,
    }


def _cell(value: Any) -> Any:
    """Return a setting as a cell of metadata, in which a list becomes text."""
    return str(value) if isinstance(value, list) else value


def _digest(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
