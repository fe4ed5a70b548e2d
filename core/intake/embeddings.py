"""Gives a dataset the embeddings in a file, after finding whose each vector is and checking it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.core.arrays import Bools, Ints
from slicewise.core.errors import InputError, Problem, SlicewiseError, file_error
from slicewise.core.model.data import Dataset
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.embeddings import Embeddings, Vectors, blocks, scale
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.boxes.coco import id_text
from slicewise.core.readers.columns.ids import as_index, match_ids
from slicewise.core.readers.columns.roles import ID_NAMES, find_name, named_like
from slicewise.core.readers.columns.samples import paired_by_position, read_samples
from slicewise.core.readers.columns.unlabelled_rows import places_of_truth_rows
from slicewise.core.readers.embeddings.vector_files import VectorFile, read_vectors
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.images.image_files import places_of_files
from slicewise.core.readers.tables.table import Table
from slicewise.core.tasks.base import Objects

TruthFile = Callable[[], Source | None]  # opens the dataset's file of ground truth, if it is here

_ANNOTATION_NAMES = ({"annotationid", "annid", "objectid"},)
_OBJECT_NAMES = ({"object", "objectnumber", "objectindex"},)
_CHECKSUM = "(vector)"
_LARGEST = 1e18  # so that a square is still a 32-bit float
_BY_OBJECT = (
    "For objects, give each one's annotation_id from COCO JSON, or its sample's id and a column "
    "'object' that counts that sample's objects from 0."
)


def with_embeddings_from(
    upload: Upload, dataset: Dataset, findings: Findings, truth: TruthFile
) -> Dataset:
    """Return a dataset with the embeddings in a file, in place of any that it had.

    Args:
        upload: The file and its options.
        dataset: The dataset, with all its samples and metadata.
        findings: Receives notes and faults.
        truth: Opens the ground truth, whose order a dataset of boxes does not keep.

    Raises:
        InputError: If a sample or object has no vector or several, or a vector cannot be used.
    """
    dataset = replace(dataset, embeddings=None)
    read = read_vectors(upload.source)
    table = read.others
    findings.choices = list(table.columns)
    if (chosen := upload.columns.get("id")) and not find_name(table.columns, chosen):
        upload = Upload(upload.source)  # the choice was meant for the other files
    findings.adopt([note for note in table.notes if "header" not in note], table.faults)
    findings.preview = _preview(read)
    of_objects, places = _Pairing(upload, read, dataset, findings, truth).places()
    findings.table = findings.places = None  # its other columns are no metadata
    facts = columns_of(dataset)
    keys = pd.Index(facts.object_keys) if of_objects else dataset.ids
    is_needed = facts.objects.counts if of_objects and facts.objects else np.ones(len(keys), bool)
    unit = "object" if of_objects else "sample"
    _check_all_have_one(table.file, keys, is_needed, places, unit)
    vectors = _placed(read, places, len(keys), findings)
    del read
    pa.default_memory_pool().release_unused()  # or Arrow keeps as much again as the vectors take
    embeddings = Embeddings(vectors=vectors, keys=keys, of_objects=of_objects)
    _check_they_differ(table.file, embeddings)
    if findings.roles.get("id") or of_objects:
        findings.note(f"read a vector for each {unit}.")
    return replace(dataset, embeddings=embeddings)


def _preview(read: VectorFile) -> pd.DataFrame:
    starts = [", ".join(f"{each:.3g}" for each in row[:4]) for row in read.numbers[:5]]
    more = ", ..." if read.numbers.shape[1] > 4 else ""
    return read.others.preview().assign(**{_CHECKSUM: [each + more for each in starts]})


def _check_all_have_one(
    file: str, keys: pd.Index, is_needed: Bools, places: Ints, unit: str
) -> None:
    counts = np.bincount(places[places >= 0], minlength=len(keys))
    if len(twice := keys[counts > 1]):
        raise file_error(
            file,
            f"It has several vectors for {counted(len(twice), unit)}, such as "
            f"{examples(twice, 3)}. Keep one for each.",
        )
    if len(lacking := keys[is_needed & (counts == 0)]):
        raise file_error(
            file,
            f"It has no vector for {len(lacking):,} of {counted(int(is_needed.sum()), unit)}, such "
            f"as {examples(lacking, 3)}. Give one for each, and all zeros where there is none.",
        )


def _placed(read: VectorFile, places: Ints, count: int, findings: Findings) -> Vectors:
    """Return the vectors in the dataset's order, after checking that they are finite."""
    numbers, length = read.numbers, read.numbers.shape[1]
    vectors, is_bad = np.zeros((count, length), np.float32), np.zeros(len(places), dtype=bool)
    for block in blocks(len(places), length):
        used = places[block] >= 0
        with np.errstate(over="ignore"):
            part = numbers[block][used].astype(np.float32, copy=False)
        is_bad[block][used] = ~(np.abs(part) < _LARGEST).all(axis=1)
        vectors[places[block][used]] = part
    if len(bad := np.flatnonzero(is_bad)):
        raise InputError([_not_finite(read, int(at)) for at in bad[:5]], len(bad))
    findings.stop_if_flagged()
    scale(vectors)
    return vectors


def _not_finite(read: VectorFile, at: int) -> Problem:
    vector = read.numbers[at].astype(np.float64)
    place = int(np.argmin(np.abs(vector) < _LARGEST))
    fault = "NaN, empty or no number" if np.isnan(vector[place]) else "infinite, or far too large"
    file, row = read.others.locate(at)
    return Problem(
        file=file,
        row=row,
        column=read.columns[min(place, len(read.columns) - 1)] if read.columns else None,
        remedy=f"Number {place + 1:,} of its vector is {fault}. Give every vector "
        f"{len(vector):,} finite numbers.",
    )


def _check_they_differ(file: str, embeddings: Embeddings) -> None:
    first = embeddings.vectors[np.argmax(embeddings.known)]
    distances = embeddings.distances_to(first)[embeddings.known]
    if len(embeddings) > 1 and not (distances > 1e-6 * np.linalg.norm(first)).any():
        raise file_error(
            file,
            "All its vectors are the same, or differ only in length, so they tell no samples "
            "apart. Check the code that wrote them.",
        )


class _Image(msgspec.Struct):
    id: int | float | str


class _Annotation(msgspec.Struct):
    image_id: int | float | str
    id: int | float | str | None = None


class _Coco(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]


@dataclass(frozen=True)
class _Pairing:
    """Finds the sample or the object that each vector of a file belongs to."""

    upload: Upload
    read: VectorFile
    dataset: Dataset
    findings: Findings
    truth: TruthFile

    @property
    def _table(self) -> Table:
        return self.read.others

    @property
    def _objects(self) -> Objects | None:
        return columns_of(self.dataset).objects

    @property
    def _is_in_own_order(self) -> bool:
        """Whether the dataset sorted its images, so that their order is not that of any file."""
        return "ids_name_files" in self.dataset.info

    def places(self) -> tuple[bool, Ints]:
        """Return whether the vectors are of objects, and each one's position there, or -1."""
        columns, objects = self._table.columns, self._objects
        if objects is not None:
            if found := named_like(columns, _ANNOTATION_NAMES):
                return True, self._by_annotation(found[0])
            if found := named_like(columns, _OBJECT_NAMES):
                return True, self._by_number(found[0], objects)
            is_one_each = len(self._table) == len(objects.table) != len(self.dataset)
            if is_one_each and "id" in columns and self._are_annotations("id"):
                return True, self._by_annotation("id")
        places = self._by_id()
        return self._by_position() if places is None else (False, places)

    def _by_id(self) -> Ints | None:
        """Return the sample of each row by its id, or None if there are no ids to go by."""
        table, findings = self._table, self.findings
        if not table.columns:
            return None
        ids = named_like(table.columns, ID_NAMES)
        if "id" not in self.upload.columns and named_like(ids, ID_NAMES[-1:]):
            rows = places_of_files(self.dataset, table.text(ids[0]).to_pylist())
            if (rows >= 0).all() and self.dataset.shared_info["id_column"]:
                findings.roles["id"], places = ids[0], np.full(len(table), -1)
                places[rows] = np.arange(len(rows))
                return places
        if self._objects is not None and len(table) > len(self.dataset):
            is_one_each = len(table) == len(self._objects.table)
            if is_one_each and (not ids or not table.is_unique(ids[0])):
                return None
        # A repeated id is merged if its vector is the same too, and refused otherwise.
        weights = np.sqrt(np.arange(self.read.numbers.shape[1]) + 2, dtype=np.float32)
        sums = np.einsum("ij,j->i", self.read.numbers, weights).astype(np.float64)
        checked = replace(table, columns={**table.columns, _CHECKSUM: pa.array(sums + 0.5**0.5)})
        kept, _ = read_samples(self.upload, findings, self.dataset, table=checked)
        findings.stop_if_flagged()
        if paired_by_position(findings, self.dataset) and self._is_in_own_order:
            return None
        assert findings.places is not None
        places = np.full(len(table), -1)
        places[np.searchsorted(table.rows, kept.rows)] = findings.places
        return places

    def _by_position(self) -> tuple[bool, Ints]:
        count, objects = len(self._table), self._objects
        of_rows = places_of_truth_rows(self.dataset)
        of_samples = count in (len(of_rows), len(self.dataset))
        if not of_samples and (objects is None or count != len(objects.table)):
            others = "" if objects is None else f" and {counted(len(objects.table), 'object')}"
            raise file_error(
                self._table.file,
                f"It has {counted(count, 'vector')} for {counted(len(of_rows), 'sample')}{others}. "
                "Give one for each, in the order of the ground truth, or a table with ids.",
            )
        unit = "samples" if of_samples else "objects"
        self.findings.note(f"its vectors were paired with the ground truth's {unit} by position.")
        if not self._is_in_own_order:
            is_of_rows = of_samples and count == len(of_rows)
            return not of_samples, of_rows if is_of_rows else np.arange(count)
        if (order := self._coco_order()) is None:
            raise file_error(
                self._table.file,
                "Its vectors have no ids, and only COCO JSON gives images and objects an order to "
                f"pair them by. Give a table with each image's id or file name. {_BY_OBJECT}",
            )
        if of_samples:
            return False, order[0]
        if images := named_like(self._table.columns, ID_NAMES[1:]):
            assert objects is not None
            if (self._samples_named(images[0]) != objects.table["sample"].iloc[order[1]]).any():
                remedy = f"Its rows are not in the order of the annotations. {_BY_OBJECT}"
                raise file_error(self._table.file, remedy)
        return True, order[1]

    def _coco_order(self) -> tuple[Ints, Ints, pd.Index] | None:
        """Return the place of each image and annotation of COCO JSON, and the annotations' ids."""
        coco = None
        with suppress(SlicewiseError, msgspec.MsgspecError):
            if (source := self.truth()) is not None:
                coco = msgspec.json.decode(source.utf8, type=_Coco)
        if coco is None or len(coco.annotations) != len(self.dataset.truth):
            return None
        ids, unheard = self.dataset.ids, Findings(file="")
        images = match_ids(as_index([id_text(each.id) for each in coco.images]), ids, unheard)
        owners = ids.get_indexer(as_index([id_text(each.image_id) for each in coco.annotations]))
        if len(images) != len(ids) or (np.sort(owners) != self.dataset.truth["sample"]).any():
            return None
        # The dataset has the annotations sorted by image, and otherwise as the file has them.
        objects = np.argsort(np.argsort(owners, kind="stable"))
        return images, objects, as_index([id_text(each.id) for each in coco.annotations])

    def _are_annotations(self, column: str) -> bool:
        order = self._coco_order()
        return order is not None and bool(as_index(self._table.text(column)).isin(order[2]).all())

    def _by_annotation(self, column: str) -> Ints:
        order, table = self._coco_order(), self._table
        if order is None or not order[2].is_unique:
            raise file_error(
                table.file,
                f"Column {quoted(column)} needs COCO JSON whose annotations each have an id of "
                f"their own, and there is none here. {_BY_OBJECT}",
            )
        ids = as_index(table.text(column))
        found = match_ids(ids, order[2], self.findings)
        self.findings.unknown = ids[found < 0].tolist()
        return np.append(order[1], -1)[found]

    def _by_number(self, column: str, objects: Objects) -> Ints:
        table, chosen = self._table, self.upload.columns.get("id")
        if not (
            ids := [chosen] if chosen in table.columns else named_like(table.columns, ID_NAMES)
        ):
            raise file_error(table.file, f"It has no column of sample ids. {_BY_OBJECT}")
        self.findings.roles["id"] = name = str(ids[0])
        samples, numbers = self._samples_named(name), table.numbers(column, self.findings)
        owners = objects.table["sample"].astype(np.int64)
        known = pd.MultiIndex.from_arrays([owners, owners.groupby(owners).cumcount().astype(float)])
        places = known.get_indexer(pd.MultiIndex.from_arrays([samples, numbers]))
        remedy = "The sample has no such object. Count each sample's objects from 0."
        table.flag(self.findings, (places < 0) & (samples >= 0), column, remedy)
        self.findings.stop_if_flagged()
        self.findings.unknown = as_index(table.text(name))[samples < 0].unique().tolist()
        return places

    def _samples_named(self, column: str) -> Ints:
        """Return the sample of each row, from a column in which ids or file names may repeat."""
        cells = as_index(self._table.text(column))
        names = cells.unique()
        places = match_ids(names, self.dataset.ids, self.findings)
        if not (places >= 0).any():
            rows = places_of_files(self.dataset, names.tolist())
            places[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        return places[names.get_indexer(cells)]
