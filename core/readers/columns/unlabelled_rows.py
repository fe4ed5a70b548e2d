"""Handles rows that have no ground truth yet. They are counted, and left out of every metric."""

from dataclasses import replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints
from slicewise.core.errors import file_error
from slicewise.core.model.data import Dataset, DatasetInfo, UnlabelledRows
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.ids import as_index
from slicewise.core.readers.files.findings import Findings


def without_unlabelled(
    dataset: Dataset, is_unlabelled: Bools, column: str, findings: Findings
) -> Dataset:
    """Remove the unlabelled samples from a dataset, and record their ids and rows in its info.

    Args:
        dataset: A dataset with one row of ground truth for each sample.
        is_unlabelled: A mask of the samples to remove.
        column: The ground truth's column, for messages.
        findings: Receives a note, and the new index of each row's sample.

    Raises:
        InputError: If every sample is unlabelled.
    """
    if not is_unlabelled.any():
        return dataset
    if is_unlabelled.all():
        raise file_error(findings.file, f"Column {quoted(column)} is empty. Give the ground truth.")
    left_out, kept = dataset.ids[is_unlabelled], ~is_unlabelled
    findings.note_about_dataset(
        f"left out {counted(len(left_out), 'unlabelled sample')}, with nothing in column "
        f"{quoted(column)} (ids {examples(left_out)})."
    )
    findings.places = _renumbered(kept)
    truth = dataset.truth[kept].reset_index(drop=True)
    unlabelled = UnlabelledRows(ids=left_out.tolist(), rows=np.flatnonzero(is_unlabelled).tolist())
    return replace(
        dataset,
        ids=dataset.ids[kept],
        metadata=dataset.metadata[kept].reset_index(drop=True),
        truth=truth.assign(sample=np.arange(len(truth), dtype=np.int32)),
        info=dataset.info | DatasetInfo(unlabelled=unlabelled),
    )


def unlabelled_ids(dataset: Dataset) -> pd.Index:
    """Return the ids that were left out of a dataset because they had no label."""
    return as_index(dataset.shared_info.get("unlabelled", {}).get("ids", []))


def places_of_truth_rows(dataset: Dataset) -> Ints:
    """Return the sample index for each row of the ground truth's file, or -1 if unlabelled."""
    rows = dataset.shared_info.get("unlabelled", {}).get("rows", [])
    kept = np.ones(len(dataset) + len(rows), dtype=bool)
    kept[rows] = False
    return _renumbered(kept)


def _renumbered(kept: Bools) -> Ints:
    return np.where(kept, np.cumsum(kept) - 1, -1)
