"""Converting between a task's inferences and the answers that metamorphic relations compare."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.model.data import Dataset, DatasetInfo, Inferences
from slicewise.core.robustness.relations.outputs.base import Answer, Outputs


class Answering:
    """Converts a task's inferences to and from answers, one for each input.

    This base class serves tasks whose ground truth and answer are one cell each.

    Args:
        outputs: How two answers are compared.
    """

    def __init__(self, outputs: Outputs) -> None:
        self.outputs = outputs

    def without_truth(self, blank: Dataset) -> list[Dataset]:
        """Return `blank`, a dataset of inputs alone, with the placeholders that the reader needs.

        If there are several versions, the first that fits a model's file is used.
        """
        truth = pd.DataFrame({"sample": np.arange(len(blank)), "value": np.nan})
        return [
            replace(
                blank, truth=truth, info=blank.info | DatasetInfo(truth_column=None, classes=[])
            )
        ]

    def with_truth(self, blank: Dataset, source: Dataset, originals: Ints) -> Dataset:
        """Return `blank` with the ground truth of each input's original, to catch misread files.

        Args:
            blank: A dataset of inputs alone.
            source: The dataset that has the originals and their ground truth.
            originals: The position in `source` of each input's original.
        """
        truth = source.truth.iloc[originals].assign(sample=np.arange(len(blank)))
        info = source.info | blank.info | DatasetInfo(truth_column=None)
        return replace(blank, truth=truth.reset_index(drop=True), info=info)

    def answers(self, inferences: Inferences, dataset: Dataset) -> dict[str, Answer]:
        """Return each sample's answer by its id, from inferences that were read for `dataset`."""
        cells = inferences.rows["answer"].fillna("").tolist()
        return dict(zip(ids_of_rows(inferences), cells, strict=True))

    def positive(self, inferences: Inferences) -> str | None:
        """Return the class that a threshold applies to, or None if there is none."""
        return None

    def as_file(
        self, answers: Mapping[str, Answer], dataset: Dataset, threshold: float | None
    ) -> tuple[Any, dict[str, Any]]:
        """Return a JSON document that the task reads, and the options to read it with.

        Args:
            answers: Each sample's answer, by its id.
            dataset: The dataset that the document will be read for.
            threshold: Turns scores into labels, in tasks that need that.
        """
        return [{"id": key, "prediction": each} for key, each in answers.items()], {}


def ids_of_rows(inferences: Inferences) -> list[str]:
    """Return the sample id of each row of the inferences."""
    return list(inferences.ids[inferences.rows["sample"].to_numpy()])
