"""`workspace.datasets`."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import pandas as pd

from slicewise.core.analysis.attributes import usual_attributes
from slicewise.core.derived import IMAGE_MEASURES
from slicewise.core.errors import SlicewiseError
from slicewise.core.facts import facts_of
from slicewise.core.intake.check import FileCheck, ImportCheck
from slicewise.core.intake.parts import Effect
from slicewise.core.phrases import quoted
from slicewise.core.readers.upload import Upload
from slicewise.core.records import DatasetRecord
from slicewise.db import datasets
from slicewise.workspace.imports import Import, Stored
from slicewise.workspace.provenance import provenance, remembered
from slicewise.workspace.renaming import rename_dataset
from slicewise.workspace.storage import Storage


class Datasets:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def all(self) -> list[DatasetRecord]:
        """The newest version of each dataset."""
        with self._storage.reading() as session:
            return [datasets.record(session, row) for row in datasets.latest(session)]

    def versions(self, name: str) -> list[DatasetRecord]:
        with self._storage.reading() as session:
            rows = datasets.versions(session, datasets.named(session, name).id)
            return [datasets.record(session, row) for row in rows]

    def get(self, name: str, version: int | None = None) -> DatasetRecord:
        versions = self.versions(name)
        if version is not None and not 1 <= version <= len(versions):
            raise SlicewiseError(
                f"{quoted(name)} has versions 1 to {len(versions)}, not {version}."
            )
        return versions[-1 if version is None else version - 1]

    def rename(self, name: str, new_name: str) -> DatasetRecord:
        """Give a dataset another name. All that is on it, or was made from it, stays with it.

        Raises:
            SlicewiseError: If the name is taken, it is a batch's dataset, or a job is using it.
        """
        with self._storage.writing() as session:
            row = rename_dataset(session, name, new_name)
        return self.get(row.name)

    def metadata(self, name: str, version: int | None = None) -> pd.DataFrame:
        """One row per sample, indexed by id."""
        dataset = self._storage.dataset(self.get(name, version).id)
        return dataset.metadata.set_axis(dataset.ids.rename("id"))

    def slice_columns(self, name: str, version: int | None = None) -> dict[str, int]:
        """The columns that suit one slice per value, each with its number of values."""
        return dict(facts_of(self._storage.dataset(self.get(name, version).id)).slice_columns)

    def objects(self, name: str, version: int | None = None) -> pd.DataFrame:
        """One row per object that counts, indexed by its sample's id. Empty if there are none."""
        facts = facts_of(self._storage.dataset(self.get(name, version).id))
        if facts.objects is None:
            return pd.DataFrame()
        table = facts.objects.table[facts.objects.counts]
        return table[facts.object_columns].set_axis(facts.ids[table["sample"]].rename("id"))

    def keep_image_measures(self, name: str) -> None:
        """Measure the images if discovery will use them, so that a copy without them agrees."""
        facts = facts_of(self._storage.newest_dataset(name))
        for column in set(usual_attributes(facts)).intersection(IMAGE_MEASURES):
            with suppress(SlicewiseError):  # discovery does without images that it cannot read
                facts.of_samples(column)

    def remembered(self, file: FileCheck, *, beside: Iterable[FileCheck] = ()) -> Upload | None:
        """The file with the corrections that were last stored for one like it, if they differ.

        Failing those, one that was refused gets the corrections of a file `beside` it that was not.
        """
        with self._storage.reading() as session:
            offer = remembered(file, datasets.stored_files(session))
        if offer or file.samples is not None:
            return offer
        others = (each for each in beside if each.upload.source is not file.upload.source)
        return remembered(file, [provenance(each) for each in others if each.samples is not None])

    def effects(self, check: ImportCheck, name: str | None = None) -> dict[str, Effect]:
        """For each model, how many inferences storing would add, and how many replace."""
        return Import(self._storage, check).effects(name)

    def corrects(self, check: ImportCheck) -> bool:
        """Whether a check holds other ground truth than the stored dataset it was made against."""
        imported = check.accepted()
        if imported.stored_version is None:
            return False
        new, old = imported.dataset, self._storage.dataset(imported.stored_version)
        return not (new.ids.equals(old.ids) and new.truth.equals(old.truth))

    def store(
        self,
        check: ImportCheck,
        name: str | None = None,
        *,
        replace: bool | Collection[str] = False,
        renumber: bool = False,
    ) -> Stored:
        """Store what a check holds, whole or not at all. Unknown models are registered.

        A new dataset is called `name`, or after its file. Where a name is taken by other data,
        that is an error, unless `replace` lets new inferences replace the old ones (of all models,
        or of those that it lists), or `renumber` lets the newcomer be stored as "name (2)".
        """
        return Import(self._storage, check).store(name, replace=replace, renumber=renumber)
