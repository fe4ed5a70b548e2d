"""Storing checked files."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from slicewise.core.arrays import is_among
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.inference_parts import (
    Effect,
    as_further_part,
    current_inferences,
    effect_of,
)
from slicewise.core.intake.seeds import seeds_in
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Inferences
from slicewise.core.model.records import DatasetRecord
from slicewise.core.phrases import counted, quoted
from slicewise.db import bulk, datasets, models, revisions
from slicewise.db.database import added
from slicewise.db.tables import DatasetVersionRow, ModelRow
from slicewise.workspace.catalog.names import checked_name, fitted_name, numbered
from slicewise.workspace.catalog.provenance import is_kept, provenance
from slicewise.workspace.storage import Storage

if TYPE_CHECKING:
    from sqlmodel import Session


@dataclass(frozen=True, slots=True)
class Stored:
    """What `workspace.datasets.store` stored.

    Attributes:
        dataset: The version of the dataset.
        models: The names that the models were stored under, in the check's order.
        mixed: Those of the models that also have inferences from earlier uploads.
    """

    dataset: DatasetRecord
    models: tuple[str, ...]
    mixed: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Addition:
    """The inferences to store for one model, and their effect on its current ones."""

    inferences: Inferences
    effect: Effect
    current: Inferences | None

    @property
    def keeps_to_itself(self) -> bool:
        """Whether the model would afterwards have these inferences and no others."""
        unchanged = not self.effect.added and not self.effect.replaced
        return self.current is None or (
            unchanged and len(self.current.ids) == len(self.inferences.ids)
        )


class Import:
    """Stores the dataset and the inferences of one accepted check."""

    def __init__(self, storage: Storage, check: ImportCheck) -> None:
        self._storage, self._check, self._imported = storage, check, check.accepted()
        self._seeds = seeds_in(check)
        self._dataset_files = [file for file in check.files if file.model is None]

    @cached_property
    def _packed_dataset(self) -> bulk.Packed | None:
        return bulk.pack_dataset(self._imported.dataset) if self._dataset_files else None

    def effects(self, name: str | None) -> dict[str, Effect]:
        """Count what `store` would add and replace for each model, as `Datasets.effects` does."""
        with self._storage.reading() as session:
            dataset_id = self._known_dataset(session, name)
            return {
                model: self._addition(session, model, model.strip(), dataset_id).effect
                for model in self._imported.inferences
            }

    def store(self, name: str | None, *, replace: bool | Collection[str], renumber: bool) -> Stored:
        """Store the files in one transaction, as `Datasets.store` describes."""
        kept = dict.fromkeys(file.upload.source for file in self._check.files if is_kept(file))
        with self._storage.files.staging(kept) as keep_files:
            return self._store(name, replace, renumber, keep_files)

    def _store(
        self,
        name: str | None,
        replace: bool | Collection[str],
        renumber: bool,
        keep_files: Callable[[], None],
    ) -> Stored:
        # Encoding comes before the transaction, so that the write lock is held briefly.
        packed = self._packed_dataset
        whole = {m: bulk.pack_inferences(each) for m, each in self._imported.inferences.items()}
        if isinstance(replace, Collection):
            replacing = replace
        elif replace:
            replacing = list(whole)
        else:
            replacing = []
        stored: list[str] = []
        mixed: list[str] = []
        with self._storage.writing() as session:
            version = self._store_dataset(session, packed, name, renumber)
            for model in whole:
                wanted, addition = self._named_addition(
                    session, model, version.dataset_id, stored, model in replacing, renumber
                )
                if addition.effect.replaced and model not in replacing:
                    raise SlicewiseError(
                        f"This would replace {counted(addition.effect.replaced, 'inference')} of "
                        f"{quoted(wanted)}. Confirm that"
                        + option_hint("--replace")
                        + ", or choose another model name."
                    )
                self._store_inferences(session, model, wanted, version, addition, whole[model])
                stored.append(wanted)
                if self._joins_earlier_answers(model, addition):
                    mixed.append(wanted)
            keep_files()  # last, so that a refusal above leaves no file behind
            return Stored(datasets.record(session, version), tuple(stored), tuple(mixed))

    def free_names(self, name: str | None) -> dict[str, str]:
        """Return the models' names under `renumber`, as `Datasets.free_model_names` does."""
        names: dict[str, str] = {}
        with self._storage.reading() as session:
            dataset_id = self._known_dataset(session, name)
            for model in self._imported.inferences:
                names[model], _ = self._named_addition(
                    session, model, dataset_id, names.values(), replace=False, renumber=True
                )
        return names

    def _named_addition(
        self,
        session: "Session",
        model: str,
        dataset_id: int | None,
        taken: Collection[str],
        replace: bool,
        renumber: bool,
    ) -> tuple[str, _Addition]:
        """Return the name to store a model under, which is not `taken`, and what that adds."""
        for wanted in numbered(checked_name(model, "model")):
            addition = self._addition(session, model, wanted, dataset_id, replace=replace)
            if wanted not in taken and (not renumber or addition.keeps_to_itself):
                break
        return wanted, addition

    def _joins_earlier_answers(self, model: str, addition: _Addition) -> bool:
        """Whether a run of the model would judge more than the files that were given."""
        if addition.current is None:
            return False
        given = self._imported.inferences[model]
        if addition.inferences is not given:  # it is one part of several
            return True
        others = addition.current.ids.difference(given.ids)
        return bool(is_among(others, self._imported.dataset.ids).any())

    def _known_dataset(self, session: "Session", name: str | None) -> int | None:
        """Return the id of the stored dataset that these files are for, if there is one."""
        if self._imported.stored_version is not None:
            return session.get_one(DatasetVersionRow, self._imported.stored_version).dataset_id
        named = name and datasets.find(session, name.strip())
        for row in datasets.latest(session):
            fits = name is None or (named and named.id == row.dataset_id)
            if fits and row.samples == len(self._imported.dataset):
                assert self._packed_dataset is not None
                if bulk.digest_of(session, row.bulk_id) == self._packed_dataset.digest:
                    return row.dataset_id
        return None

    def _store_dataset(
        self, session: "Session", packed: bulk.Packed | None, name: str | None, renumber: bool
    ) -> DatasetVersionRow:
        files, measures = [provenance(file) for file in self._dataset_files], None
        if self._imported.stored_version is not None:
            checked = session.get_one(DatasetVersionRow, self._imported.stored_version)
            dataset_id = checked.dataset_id
            if packed is None:
                return checked
            newest = datasets.versions(session, dataset_id)[-1]
            if newest is not checked and bulk.digest_of(session, newest.bulk_id) != packed.digest:
                raise SlicewiseError("The dataset changed since the check. Check the files again.")
            if self._dataset_files[0].part != "truth":
                replaced = {"embeddings"} & {file["part"] for file in files}
                kept = [file for file in checked.files if file["part"] not in replaced]
                files = [*kept, *(file for file in files if file not in kept)]
            if all(file.part == "embeddings" for file in self._dataset_files):
                measures = datasets.image_measures(session, checked.id)
        else:
            assert packed is not None
            dataset_id = self._dataset_called(session, name, renumber)
        samples = len(self._imported.dataset)
        version = datasets.add_version(session, dataset_id, packed, samples=samples, files=files)
        if measures is not None:  # the images may not be here to be measured again
            datasets.add_image_measures(session, version.id, bulk.pack({"measures": measures}, {}))
        bulk.add_confirmations(session, version.bulk_id, self._imported.dataset.info["notes"])
        return version

    def _dataset_called(self, session: "Session", name: str | None, renumber: bool) -> int:
        """Return the id of the dataset to store into, and create it if it is new."""
        if known := self._known_dataset(session, name):
            return known
        name = name or fitted_name(self._dataset_files[0].upload.source.stem)
        for candidate in numbered(checked_name(name, "dataset")):
            if datasets.find(session, candidate) is None:
                return datasets.create(session, candidate, self._imported.dataset.task).id
            if known := self._known_dataset(session, candidate):
                return known
            if not renumber:
                break
        raise SlicewiseError(
            f"There is a dataset {quoted(name)} already, with other contents. Choose another "
            "name, or add these files to that dataset as a correction."
        )

    def _addition(
        self,
        session: "Session",
        model: str,
        name: str,
        dataset_id: int | None,
        *,
        replace: bool = False,
    ) -> _Addition:
        """Work out what storing the check's `model` under `name` would add or replace."""
        new, row = self._imported.inferences[model], models.find(session, name)
        earlier = revisions.of(session, row.id, dataset_id) if row and dataset_id else []
        current = revisions.current(session, earlier)
        effect = effect_of(new, current)
        if current is None or not effect.replaced or replace:
            return _Addition(new, effect, current)
        if (part := as_further_part(new, current)) is not None:
            return _Addition(part, Effect(added=len(new.answered), replaced=0), current)
        # A part that is sent again has no detections for the other parts' samples. That must
        # not count as replacing theirs.
        seen = {file["sha256"] for each in earlier for file in each.files}
        own = (file for file in self._check.files if file.model == model)
        if all(file.upload.source.digest in seen for file in own) and len(new.answered):
            answered = new.without(new.ids.difference(new.answered))
            if not effect_of(answered, current).replaced:
                return _Addition(answered, Effect(added=0, replaced=0), current)
        return _Addition(new, effect, current)

    def _store_inferences(
        self,
        session: "Session",
        model: str,
        name: str,
        version: DatasetVersionRow,
        addition: _Addition,
        packed: bulk.Packed,
    ) -> None:
        row = models.find(session, name) or added(session, ModelRow(name=name))
        row.archived = False
        if seed := self._seeds.get(model):
            # A model that got a number is of another recipe than the one that had its name.
            number = name.removeprefix(model.strip())
            row.attributes = seed._replace(recipe=seed.recipe + number)._asdict() | row.attributes
        if addition.current is not None:
            if not addition.effect.added and not addition.effect.replaced:
                # The same file may have been given again to state how it is read.
                newest = revisions.of(session, row.id, version.dataset_id)[-1]
                bulk.add_confirmations(session, newest.bulk_id, addition.inferences.info["notes"])
                return
            # Parts that do not fit together are refused now, not at the next run.
            current_inferences([addition.current, addition.inferences])
        whole = addition.inferences is self._imported.inferences[model]
        revisions.add(
            session,
            row.id,
            version.dataset_id,
            packed if whole else bulk.pack_inferences(addition.inferences),
            samples=len(addition.inferences.ids),
            files=[provenance(file) for file in self._check.files if file.model == model],
        )
