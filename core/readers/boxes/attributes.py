"""Reads the attributes of ground-truth objects other than class and shape, such as distance."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.readers.columns.metadata import metadata_frame, metadata_of_records
from slicewise.core.readers.files.json_text import read_json
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.table import Table

_COCO_KEYS = {"id", "image_id", "category_id", "bbox", "area", "iscrowd", "ignore", "score"}
_COCO_KEYS |= {"segmentation", "keypoints"}


class _Document(msgspec.Struct):
    annotations: list[dict[str, msgspec.Raw]] = []


def attributes_in(table: Table, columns: Sequence[str]) -> pd.DataFrame:
    """Return some columns of a table of boxes as attributes, with a row for each box."""
    return metadata_frame(table, columns, np.arange(len(table)), len(table))


def attributes_of(file: str, records: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Return attributes with a row for each record, or an empty frame if all records are empty."""
    return metadata_of_records(file, records) if any(records) else pd.DataFrame()


def coco_attributes(source: Source) -> pd.DataFrame:
    """Return the non-standard keys of a COCO file's annotations, with a row for each annotation.

    Keys under `attributes`, where CVAT writes them, are included. Values that are lists are not.
    """
    try:
        raw = msgspec.json.decode(source.utf8, type=_Document).annotations
        records = [
            {key: msgspec.json.decode(each[key]) for key in each if key not in _COCO_KEYS}
            for each in raw
        ]
    except (ValueError, RecursionError):
        whole = read_json(source).get("annotations") or []
        records = [{key: each[key] for key in each if key not in _COCO_KEYS} for each in whole]
    return attributes_of(source.name, [_flat(each) for each in records])


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """Move the keys under `attributes` to the top of a record, and drop values that are lists."""
    if isinstance(record.get("attributes"), dict):
        record = record.pop("attributes") | record
    return {key: value for key, value in record.items() if not isinstance(value, list)}
