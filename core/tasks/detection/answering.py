"""Converting between a detector's inferences and the answers that relations compare."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.model.data import BOX_COLUMNS, Dataset, Inferences, renumbered
from slicewise.core.model.shapes import Shape, points_of, rles_of
from slicewise.core.readers.columns.labels import label_key
from slicewise.core.readers.columns.metadata import sizes_in
from slicewise.core.robustness.relations.outputs.base import Answer
from slicewise.core.robustness.relations.outputs.shapes import Shapes
from slicewise.core.tasks.answering import Answering, ids_of_rows
from slicewise.core.tasks.detection.info import TruthInfo, inferences_info


class Detecting(Answering):
    """Converts detections to and from answers, which are lists of labelled and scored shapes.

    Args:
        shape: Masks or keypoints, or None for boxes alone.
    """

    def __init__(self, shape: Shape | None) -> None:
        super().__init__(Shapes(shape))
        self._shape = shape

    def without_truth(self, blank: Dataset) -> list[Dataset]:
        kinds = {"sample": "int32", "label": "category", "crowd": "bool", "ignore": "bool"}
        columns = kinds | dict.fromkeys([*BOX_COLUMNS, "area"], "float")
        info = TruthInfo(fractions=False, classes=[], category_ids={}, lists_classes=False)
        truth = pd.DataFrame(columns=list(columns)).astype(columns)
        return [replace(blank, truth=truth, info={**info, **self._info(blank)})]

    def with_truth(self, blank: Dataset, source: Dataset, originals: Ints) -> Dataset:
        """Copy the true objects to the unchanged inputs, which come before their variants."""
        known, first = np.unique(originals, return_index=True)
        places = np.full(len(source), -1)
        places[known] = first
        truth = renumbered(source.truth, places)
        return replace(blank, truth=truth, info=source.info | self._info(blank))

    def _info(self, blank: Dataset) -> dict[str, Any]:
        own = TruthInfo(ids_name_files=True, omits_empty_images=False, shape=self._shape)
        return blank.info | own

    def answers(self, inferences: Inferences, dataset: Dataset) -> dict[str, Answer]:
        rows, layout, keys = (
            inferences.rows,
            inferences_info(inferences)["layout"],
            ids_of_rows(inferences),
        )
        if self._shape not in (None, layout["shape"]):
            return {}
        boxes = rows[list(BOX_COLUMNS)].to_numpy(float)
        if layout["fractions"]:
            sizes = sizes_in(dataset.metadata)[dataset.ids.get_indexer(pd.Index(keys))]
            boxes = boxes * np.tile(sizes, 2)
        columns = {"label": rows["label"].tolist(), "score": rows["score"].tolist()}
        columns["bbox"] = boxes.tolist()
        if self._shape == "masks" and len(rows):
            columns["segmentation"] = rles_of(rows)
        elif self._shape == "keypoints":
            columns["keypoints"] = [p[~np.isnan(p[:, 0])].tolist() for p in points_of(rows)]
        found: dict[str, Answer] = {key: [] for key in inferences.ids[~inferences.failed]}
        for key, *cells in zip(keys, *columns.values(), strict=True):
            found[key].append(dict(zip(columns, cells, strict=True)))
        return found

    def as_file(
        self, answers: Mapping[str, Answer], dataset: Dataset, threshold: float | None
    ) -> tuple[Any, dict[str, Any]]:
        every = [(key, each) for key, own in answers.items() for each in own]
        names = {label_key(str(each["label"])): str(each["label"]) for _, each in every}
        numbers = {key: at + 1 for at, key in enumerate(names)}
        document = {
            "images": [{"id": key} for key in answers],
            "categories": [{"id": numbers[key], "name": name} for key, name in names.items()],
            "annotations": [
                {name: each[name] for name in each.keys() - {"label"}}
                | {"image_id": key, "category_id": numbers[label_key(str(each["label"]))]}
                for key, each in every
            ],
        }
        return document, {"box_format": "xywh", "partial": True, "score_type": "raw"}
