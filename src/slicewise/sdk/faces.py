"""The workflow of face verification: pairs of images, and what a model makes of each image."""

import hashlib
import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset, Inferences, Record, Records
from slicewise.core.model.python_objects import KIND
from slicewise.core.phrases import quoted
from slicewise.sdk.ready_made import BuiltInWorkflow, checked_locator
from slicewise.sdk.serialization import encode, to_json
from slicewise.sdk.workflows import dataset_from_file, inferences_from_file

Face = dict[str, Any]


class FaceVerification(BuiltInWorkflow):
    """The workflow of image pairs. An item is (locator, locator, is_same[, metadata])."""

    name = "Face verification"
    datasets = (name,)

    def record_of(self, item: Any) -> tuple[str, Record]:
        if not isinstance(item, tuple | list) or len(item) not in (3, 4) or item[2] not in (0, 1):
            raise SlicewiseError(
                f"A pair is (locator, locator, is_same[, metadata]), and not {quoted(item)}."
            )
        sides = {
            side: {KIND: "Image", "locator": checked_locator(item[at])}
            for at, side in enumerate("ab")
        }
        sample = sides | ({"metadata": encode(item[3])} if len(item) == 4 else {})
        return self.key_of(item), (to_json(sample), to_json({"is_same": bool(item[2])}))

    def item_of(self, record: Record) -> tuple[Any, ...]:
        sample = json.loads(record[0])
        metadata = [sample["metadata"]] if "metadata" in sample else []
        return *sides_of(record), json.loads(record[1])["is_same"], *metadata

    def key_of(self, sample: Any) -> str:
        return " | ".join(map(checked_locator, sample[:2]))

    def encoded(self, inference: Any) -> Any:
        similarity = encode(inference)
        if similarity is None or similarity != similarity:
            return None
        if not isinstance(similarity, float | int) or not np.isfinite(similarity):
            raise SlicewiseError(f"A similarity is one finite number, and not {quoted(inference)}.")
        return float(similarity)

    def decoded(self, inference: Any) -> Any:
        return inference["similarity"]

    def build(self, dataset: str, records: Records) -> Dataset:
        rows = []
        for key, record in records.items():
            a, b, same, *metadata = self.item_of(record)
            identity = {n: v for each in metadata for n, v in each.items() if n == "identity"}
            rows.append({"id": key, "image_a": a, "image_b": b, "same": int(same), **identity})
        built = dataset_from_file("verification", rows, records)
        return replace(built, metadata=built.metadata.drop(columns=["a.locator", "b.locator"]))

    def inferences(self, dataset: Dataset, answers: Mapping[str, Any]) -> Inferences:
        rows = [
            {"id": key, "similarity": own["similarity"]}
            | {f"enrolled_{side}": int(own[side]["faces"] > 0) for side in "ab"}
            for key, own in answers.items()
        ]
        return inferences_from_file(dataset, rows, score_type="raw")


def sides_of(record: Record) -> tuple[str, str]:
    """Return the locators of a pair's two images."""
    sample = json.loads(record[0])
    return sample["a"]["locator"], sample["b"]["locator"]


def number_of(key: str) -> int:
    """Hash a key to an integer id that is the same in every process, and exact as a float."""
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=7).digest()) >> 3


def faces_from(embedding: Any, details: Mapping[str, Any]) -> list[Face]:
    """Encode a model's result on one image as a list of faces.

    Args:
        embedding: One embedding, a row for each of several faces, or None.
        details: Further results, such as `bounding_box` or `quality`.

    Returns:
        An entry for each face. With no embedding, it is one entry that holds only the details.

    Raises:
        SlicewiseError: If the embedding is not numeric, or a box or landmarks have the wrong shape.
    """
    given = {name: encode(value) for name, value in details.items() if not _is_empty(value)}
    shown = {
        name: value for name, value in given.items() if name not in ("bounding_box", "landmarks")
    }
    try:
        if "bounding_box" in given:
            corners = np.reshape(given["bounding_box"], (2, 2)).tolist()
            shown["box"] = {KIND: "BoundingBox", "top_left": corners[0], "bottom_right": corners[1]}
        if "landmarks" in given:
            shown["landmarks"] = {
                KIND: "Keypoints",
                "points": np.reshape(given["landmarks"], (-1, 2)).tolist(),
            }
        array = (
            np.zeros(0)
            if _is_empty(embedding)
            else np.asarray(embedding if isinstance(embedding, np.ndarray) else encode(embedding))
        )
        if array.dtype.kind not in "fiub":
            raise ValueError("an embedding holds numbers")
    except ValueError as error:
        raise SlicewiseError(f"An image's result cannot be used: {error}.") from None
    if not array.size:
        return [shown]
    rows = array if array.ndim == 2 and len(array) > 1 else [array]
    return [
        shown | {"embedding": [row.dtype.str, row.shape, b64encode(row.tobytes()).decode()]}
        for row in rows
    ]


def embeddings_in(faces: list[Face]) -> list[Any]:
    """Decode the embeddings of an image's faces into arrays."""
    stored = (face["embedding"] for face in faces if "embedding" in face)
    return [
        np.frombuffer(b64decode(data), kind).reshape(shape).copy() for kind, shape, data in stored
    ]


def as_shown(faces: list[Face]) -> dict[str, Any]:
    """Return the number of an image's faces and their details, without the embeddings."""
    details = [
        {name: value for name, value in face.items() if name != "embedding"} for face in faces
    ]
    count = {"faces": sum("embedding" in face for face in faces)}
    return count | (details[0] if len(details) == 1 else {"each": details})


def _is_empty(value: Any) -> bool:
    return value is None or (np.ndim(value) == 0 and bool(pd.isna(value)))
