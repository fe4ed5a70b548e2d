"""`workspace.datasets`: storing checked files, and reading the stored datasets."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import pandas as pd

from slicewise.core.analysis.breakdown.gaps import group_columns
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.slices.attributes import usual_attributes
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import FileCheck, ImportCheck
from slicewise.core.intake.inference_parts import Effect
from slicewise.core.model.conditions import value_text
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.derived_columns import IMAGE_MEASURES, TEXT_LENGTH
from slicewise.core.model.records import DatasetRecord
from slicewise.core.model.texts.traits import TRAITS
from slicewise.core.phrases import quoted
from slicewise.core.readers.files.upload import Upload
from slicewise.db import bulk, datasets
from slicewise.db.tables import DatasetVersionRow
from slicewise.workspace.catalog.imports import Import, Stored
from slicewise.workspace.catalog.provenance import provenance, remembered
from slicewise.workspace.catalog.renaming import rename_dataset, workflow_dataset
from slicewise.workspace.storage import Storage


class Datasets:
    """The stored datasets. Each change to a dataset adds a version, numbered from 1.

    A method that takes a `name` and a `version` uses the newest version by default, and raises
    `SlicewiseError` if either is unknown.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def all(self) -> list[DatasetRecord]:
        """Return the newest version of each dataset."""
        with self._storage.reading() as session:
            return [datasets.record(session, row) for row in datasets.latest(session)]

    def versions(self, name: str) -> list[DatasetRecord]:
        """Return every version of a dataset, oldest first.

        Args:
            name: The dataset's name.
        """
        with self._storage.reading() as session:
            rows = datasets.versions(session, datasets.named(session, name).id)
            return [datasets.record(session, row) for row in rows]

    def get(self, name: str, version: int | None = None) -> DatasetRecord:
        """Return one version of a dataset, by default the newest.

        Args:
            name: The dataset's name.
            version: The number of the version. By default, the newest.
        """
        versions = self.versions(name)
        if version is not None and not 1 <= version <= len(versions):
            raise SlicewiseError(
                f"{quoted(name)} has versions 1 to {len(versions)}, not {version}."
            )
        return versions[-1 if version is None else version - 1]

    def rename(self, name: str, new_name: str) -> DatasetRecord:
        """Give a dataset another name, and return its record.

        Its suites, runs and decisions stay with it, and so does all that was made from it.

        Args:
            name: Its present name.
            new_name: A name that no other dataset has.

        Raises:
            SlicewiseError: If the name is taken, it is a batch's dataset, or a job is using it.
        """
        with self._storage.writing() as session:
            row = rename_dataset(session, name, new_name)
        return self.get(row.name)

    def current_name(self, name: str) -> str:
        """Return the present name of the dataset that a workflow knows as `name`.

        That is `name` itself, unless a dataset made from Python has been renamed from it.
        """
        with self._storage.reading() as session:
            row = workflow_dataset(session, name)
            return name if row is None else row.name

    def metadata(self, name: str, version: int | None = None) -> pd.DataFrame:
        """Return a dataset's metadata, with one row per sample, indexed by id.

        Args:
            name: The dataset's name.
            version: The number of the version. By default, the newest.
        """
        dataset = self._storage.dataset(self.get(name, version).id)
        return dataset.metadata.set_axis(dataset.ids.rename("id"))

    def weighted_by(self, name: str, version: int | None = None) -> str | None:
        """Return the column that holds a dataset's sample weights, or None if it has none."""
        version_id = self.get(name, version).id
        with self._storage.reading() as session:
            info = bulk.info_of(session, session.get_one(DatasetVersionRow, version_id).bulk_id)
        return info.get("weight_column")

    def has_embeddings(self, name: str, version: int | None = None) -> bool:
        """Return whether embeddings are stored with a dataset."""
        version_id = self.get(name, version).id
        with self._storage.reading() as session:
            bulk_id = session.get_one(DatasetVersionRow, version_id).bulk_id
            return bulk.EMBEDDINGS in bulk.frames_in(session, bulk_id)

    def slice_columns(self, name: str, version: int | None = None) -> dict[str, int]:
        """Return the columns that suit one slice per value, each with its number of values.

        Args:
            name: The dataset's name.
            version: The number of the version. By default, the newest.
        """
        return dict(columns_of(self._storage.dataset(self.get(name, version).id)).slice_columns)

    def group_values(self, name: str) -> dict[str, list[str]]:
        """Return the columns whose values a gap could be between, each with its values."""
        scope = Scope.whole(self._storage.newest_dataset(name))
        return {
            column: [value_text(each.where[column]) for each in scope.split([column])]
            for column in group_columns(columns_of(scope.dataset))
        }

    def dates(self, name: str, version: int | None = None) -> pd.DataFrame:
        """Return the days in each metadata column that holds dates, with one row per sample."""
        facts = columns_of(self._storage.dataset(self.get(name, version).id))
        return pd.DataFrame(facts.dates, index=facts.ids.rename("id"))

    def texts(self, name: str, version: int | None = None) -> pd.DataFrame:
        """Return the samples' input texts, and the columns derived from them, such as the script.

        The table has one row per sample, and no column if the dataset has no text.
        """
        facts = columns_of(self._storage.dataset(self.get(name, version).id))
        names = [
            *facts.input_texts,
            *(each for each in (TEXT_LENGTH, *TRAITS) if each in facts.derived),
        ]
        columns = {each: facts.of_samples(each).array for each in names}
        return pd.DataFrame(columns, index=facts.ids.rename("id"))

    def objects(self, name: str, version: int | None = None) -> pd.DataFrame:
        """Return one row per ground-truth object that is scored, indexed by its sample's id.

        The table is empty if the dataset has no objects.

        Args:
            name: The dataset's name.
            version: The number of the version. By default, the newest.
        """
        facts = columns_of(self._storage.dataset(self.get(name, version).id))
        if facts.objects is None:
            return pd.DataFrame()
        table = facts.objects.table[facts.objects.counts]
        return table[facts.object_columns].set_axis(facts.ids[table["sample"]].rename("id"))

    def keep_image_measures(self, name: str) -> None:
        """Measure a dataset's images and store the measures, if slice discovery would use them.

        A copy of the workspace that lacks the images then finds the same slices.
        """
        facts = columns_of(self._storage.newest_dataset(name))
        for column in set(usual_attributes(facts)).intersection(IMAGE_MEASURES):
            with suppress(SlicewiseError):  # discovery does without images that it cannot read
                facts.of_samples(column)

    def remembered(self, file: FileCheck, *, beside: Iterable[FileCheck] = ()) -> Upload | None:
        """Suggest how to read a file, from the corrections last stored for one of its layout.

        Args:
            file: The checked file.
            beside: The files that were checked with it. If `file` was refused and nothing stored
                applies, it gets the corrections of one of these that was accepted.

        Returns:
            The file with those corrections, or None if there are none or it has them already.
        """
        with self._storage.reading() as session:
            offer = remembered(file, datasets.stored_files(session))
        if offer or file.samples is not None:
            return offer
        others = (each for each in beside if each.upload.source is not file.upload.source)
        return remembered(file, [provenance(each) for each in others if each.samples is not None])

    def effects(self, check: ImportCheck, name: str | None = None) -> dict[str, Effect]:
        """Count, for each model, the inferences that `store` would add and replace.

        Args:
            check: What `Workspace.check` returned.
            name: The dataset's name, as it would be given to `store`.
        """
        return Import(self._storage, check).effects(name)

    def free_model_names(self, check: ImportCheck, name: str | None = None) -> dict[str, str]:
        """Return the name that `store` would give each model if it may renumber them.

        Args:
            check: What `Workspace.check` returned.
            name: The dataset's name, as it would be given to `store`.
        """
        return Import(self._storage, check).free_names(name)

    def corrects(self, check: ImportCheck) -> bool:
        """Return whether a check changes the samples or ground truth of its stored dataset."""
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
        """Store checked files in one transaction, and register any unknown models.

        Args:
            check: What `Workspace.check` returned.
            name: The name for a new dataset. By default it is named after its file.
            replace: Whether new inferences may replace stored ones, or the names of the models
                whose inferences may be replaced.
            renumber: Whether to store a dataset or a model as "name (2)" if other data has its
                name.

        Returns:
            The dataset's version, and the names that the models were stored under.

        Raises:
            SlicewiseError: If the files were refused, or a name is taken by other data and neither
                `replace` nor `renumber` resolves that.
        """
        return Import(self._storage, check).store(name, replace=replace, renumber=renumber)
