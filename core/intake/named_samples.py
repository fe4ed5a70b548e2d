"""Finds which samples a file names, before it is known which dataset the file is for."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import is_among
from slicewise.core.errors import SlicewiseError
from slicewise.core.readers.boxes import likeliest_split, looks_like_boxes, read_boxes
from slicewise.core.readers.boxes.coco import id_text
from slicewise.core.readers.columns.ids import as_index
from slicewise.core.readers.columns.roles import ID_NAMES, find_column, is_role_name, named_like
from slicewise.core.readers.columns.samples import could_be_key, open_table
from slicewise.core.readers.files.file_names import match_files
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.json_table import QUERIES
from slicewise.core.tasks import recognise

_IDS_PROBED = 200
_MOST_COLUMNS = 3


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class NamedSamples:
    """What a file may call its samples.

    Attributes:
        columns: The distinct values of each column that may hold the ids.
        rows: The number of rows, or None if rows cannot stand for samples.
        are_images: Whether the file holds boxes, whose ids may be the names of image files.
    """

    columns: tuple[pd.Index, ...]
    rows: int | None
    are_images: bool = False

    def found_in(self, known: pd.Index) -> tuple[pd.Index, int]:
        """Return the ids that are among `known`, and how many ids their column holds in all.

        The column with the most of them is taken. A few ids of each column are tried first, so that
        asking many large datasets is quick.
        """
        best = as_index([]), 0
        for ids in self.columns:
            probe = ids[:: len(ids) // _IDS_PROBED + 1]
            found = self._among(ids, known) if len(self._among(probe, known)) else ids[:0]
            if len(found) > len(best[0]):
                best = found, len(ids)
        return best

    def _among(self, ids: pd.Index, known: pd.Index) -> pd.Index:
        if self.are_images:  # the file 000139.jpg is image 139 to COCO
            ours, theirs = ([each.lstrip("0") for each in side] for side in (ids, known))
            return ids[match_files(ours, theirs) >= 0]
        # The file's ids go into the hash table, since a probe has few and a dataset has many.
        return known[is_among(known, ids.append(ids.str.removesuffix(".0")))]


def named_samples(upload: Upload, *, is_truth: bool = False) -> NamedSamples | None:
    """Return what a file may call its samples, or None if it cannot be read.

    Args:
        upload: The file and its options.
        is_truth: Whether it is ground truth, and not a model's inferences.
    """
    with suppress(SlicewiseError):
        findings = Findings(file=upload.source.name, of_model=not is_truth)
        if (ids := recognise(upload.source)[0].files.ids_in(upload.source)) is not None:
            return NamedSamples(columns=(as_index(ids),), rows=None)
        if looks_like_boxes(upload.source):
            return _of_boxes(upload, findings, is_truth)
        return _of_table(upload, findings)
    return None


def _of_boxes(upload: Upload, findings: Findings, is_truth: bool) -> NamedSamples:
    one_split = Upload(likeliest_split(upload.source), **upload.corrections)
    boxes = read_boxes(one_split, findings, "truth" if is_truth else "prediction")
    columns = [
        [id_text(image.get("file_name")) for image in boxes.images],
        boxes.row_names.values if boxes.row_names else [],
        [*boxes.image.values, *(id_text(image["id"]) for image in boxes.images)],
    ]
    distinct = (list(dict.fromkeys(filter(None, ids))) for ids in columns)
    return NamedSamples(
        columns=tuple(as_index(ids) for ids in distinct if ids), rows=None, are_images=True
    )


def _of_table(upload: Upload, findings: Findings) -> NamedSamples:
    table = open_table(upload, findings)
    if "id" in upload.columns:
        names = list(filter(None, [find_column(table, upload.columns["id"])]))
    else:
        names = [*named_like(table.columns, QUERIES), *named_like(table.columns, ID_NAMES)]
        spare = (name for name in table.columns if not is_role_name(name))
        names = names or [name for name in spare if could_be_key(table, name)]
    columns = (as_index(pc.unique(table.text(name))) for name in names[:_MOST_COLUMNS])
    return NamedSamples(columns=tuple(columns), rows=len(table))


def only_count(ids: pd.Index) -> bool:
    """Return whether ids are whole numbers in a close run, which any dataset may have.

    >>> [only_count(as_index(ids)) for ids in (["2", "0", "1"], ["139", "285"], ["a1", "a2"])]
    [True, False, False]
    """
    if not len(ids) or not ids.str.fullmatch(r"\d{1,15}").all():
        return False
    numbers = pc.cast(pa.array(ids), pa.int64()).to_numpy()
    return bool(np.ptp(numbers) < 10 * len(ids))
