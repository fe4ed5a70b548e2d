"""Storing checked files."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import FileCheck, ImportCheck
from slicewise.core.intake.merging import current_inferences
from slicewise.core.phrases import counted, quoted
from slicewise.core.records import DatasetRecord
from slicewise.db import bulk, datasets, models, revisions
from slicewise.db.database import added
from slicewise.db.tables import DatasetVersionRow, ModelRow
from slicewise.workspace.names import checked_name, fitted_name, numbered
from slicewise.workspace.storage import Storage

if TYPE_CHECKING:
    from sqlmodel import Session


@dataclass(frozen=True, slots=True)
class Stored:
    dataset: DatasetRecord
    models: tuple[str, ...]  # as stored, in the check's order


class Import:
    def __init__(self, storage: Storage, check: ImportCheck) -> None:
        self._storage, self._check, self._imported = storage, check, check.accepted()
        self._dataset_files = [file for file in check.files if file.model is None]

    @cached_property
    def _packed_inferences(self) -> dict[str, bulk.Packed]:
        return {
            name: bulk.pack_inferences(each) for name, each in self._imported.inferences.items()
        }

    def replaced(self) -> dict[str, int]:
        if self._imported.stored_version is None:
            return {}
        with self._storage.reading() as session:
            version = session.get_one(DatasetVersionRow, self._imported.stored_version)
            counts = {
                model: self._replaced(session, model, model.strip(), version.dataset_id)
                for model in self._imported.inferences
            }
        return {model: count for model, count in counts.items() if count}

    def store(self, name: str | None, *, replace: bool, renumber: bool) -> Stored:
        packed = bulk.pack_dataset(self._imported.dataset) if self._dataset_files else None
        uploads = {model: checked_name(model, "model") for model in self._packed_inferences}
        with self._storage.writing() as session:
            version = self._store_dataset(session, packed, name, renumber)
            stored: list[str] = []
            for model, wanted in uploads.items():
                names = (each for each in numbered(wanted) if each not in stored)
                if renumber:
                    names = (
                        n
                        for n in names
                        if not self._replaced(session, model, n, version.dataset_id)
                    )
                stored.append(next(names))
                self._store_inferences(session, model, stored[-1], version.dataset_id, replace)
            # Last, so that a refusal above leaves no file behind.
            for file in self._check.files:
                self._storage.keep_file(file.upload.source)
            return Stored(datasets.record(session, version), tuple(stored))

    def _store_dataset(
        self, session: "Session", packed: bulk.Packed | None, name: str | None, renumber: bool
    ) -> DatasetVersionRow:
        files = [_provenance(file) for file in self._dataset_files]
        if self._imported.stored_version is not None:
            checked = session.get_one(DatasetVersionRow, self._imported.stored_version)
            dataset_id = checked.dataset_id
            if packed is None:
                return checked
            newest = datasets.versions(session, dataset_id)[-1]
            if newest is not checked and bulk.digest_of(session, newest.bulk_id) != packed.digest:
                raise SlicewiseError("The dataset changed since the check. Check the files again.")
            if self._dataset_files[0].part != "truth":
                files = [*checked.files, *(file for file in files if file not in checked.files)]
        else:
            assert packed is not None
            dataset_id = self._dataset_called(session, name, packed.digest, renumber)
        samples = len(self._imported.dataset)
        return datasets.add_version(session, dataset_id, packed, samples=samples, files=files)

    def _dataset_called(
        self, session: "Session", name: str | None, digest: str, renumber: bool
    ) -> int:
        newest = datasets.latest(session)
        same = [row.dataset_id for row in newest if bulk.digest_of(session, row.bulk_id) == digest]
        if name is None and same:
            return same[0]
        if name is None:
            name = fitted_name(self._dataset_files[0].upload.source.stem)
        for candidate in numbered(checked_name(name, "dataset")):
            taken = datasets.find(session, candidate)
            if taken is None:
                return datasets.create(session, candidate, self._imported.dataset.task).id
            if taken.id in same:
                return taken.id
            if not renumber:
                break
        raise SlicewiseError(
            f"There is a dataset {quoted(name)} already, with other contents. Choose another "
            "name, or add these files to that dataset as a correction."
        )

    def _replaced(self, session: "Session", model: str, name: str, dataset_id: int) -> int | None:
        row = models.find(session, name)
        earlier = revisions.of(session, row.id, dataset_id) if row else []
        ids, digest = self._imported.inferences[model].ids, self._packed_inferences[model].digest
        return revisions.replaced_by(session, earlier, ids, digest)

    def _store_inferences(
        self, session: "Session", model: str, name: str, dataset_id: int, replace: bool
    ) -> None:
        replaced = self._replaced(session, model, name, dataset_id)
        row = models.find(session, name) or added(session, ModelRow(name=name))
        row.archived = False
        if replaced is None:
            return
        if replaced and not replace:
            raise SlicewiseError(
                f"This would replace {counted(replaced, 'inference')} of {quoted(name)}. "
                "Confirm that (--replace), or choose another model name."
            )
        inferences = self._imported.inferences[model]
        earlier = revisions.of(session, row.id, dataset_id)
        # Parts that do not fit together are refused now, not at the next run.
        current_inferences(
            [*(bulk.load_inferences(session, r.bulk_id) for r in earlier), inferences]
        )
        revisions.add(
            session,
            row.id,
            dataset_id,
            self._packed_inferences[model],
            samples=len(inferences.ids),
            files=[_provenance(file) for file in self._check.files if file.model == model],
        )


def _provenance(file: FileCheck) -> dict[str, Any]:
    """Enough to read the kept file again in the same way."""
    upload = file.upload
    options = {f.name: getattr(upload, f.name) for f in fields(upload) if f.name != "file"}
    return {
        "name": upload.source.name,
        "sha256": upload.source.digest,
        "part": file.part,
        "options": options | {"columns": dict(file.columns), "class_map": dict(upload.class_map)},
    }
