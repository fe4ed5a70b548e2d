"""Storage for datasets that the SDK writes from Python, one test case at a time."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from filelock import BaseFileLock

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.embedding_changes import with_earlier_embeddings
from slicewise.core.intake.merging import with_earlier_columns
from slicewise.core.model.conditions import Listed, from_json
from slicewise.core.model.data import Dataset, Inferences, Record, Records, records_in
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.python_objects import in_words
from slicewise.core.model.records import CaseRecord, RunRecord, SuiteRecord
from slicewise.core.model.rules import Rules
from slicewise.core.phrases import quoted
from slicewise.db import bulk, datasets, models, revisions, suites
from slicewise.db.journal import Journal
from slicewise.db.kept_connections import connections_kept
from slicewise.db.tables import CaseRow
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.names import checked_name
from slicewise.workspace.catalog.run_making import make_run


class SdkDataset:
    """Reads and writes one SDK dataset, with its test cases, suites, inferences and runs.

    Args:
        workspace: The workspace that holds it.
        name: The dataset's name. It need not exist yet.
    """

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.workspace = workspace
        self.name = checked_name(name, "workflow")
        self._storage = workspace._storage

    def newest(self) -> Dataset | None:
        """Return the dataset's newest version, or None if it does not exist.

        Raises:
            SlicewiseError: If a dataset with this name was uploaded as files.
        """
        with self._storage.reading() as session:
            if datasets.find(session, self.name) is None:
                return None
        if (dataset := self._storage.newest_dataset(self.name)).records is None:
            raise SlicewiseError(
                f"The dataset {quoted(self.name)} was uploaded as files, so a workflow cannot have "
                "its name. Choose another, or another workspace."
            )
        return dataset

    def lock(self, model: str = "") -> BaseFileLock:
        """Return the lock on editing the dataset or, given a model, on testing that model."""
        return self._storage.lock(self.name, model)

    def case(self, name: str, version: int | None = None) -> CaseRecord | None:
        """Return a test case, by default at its newest version, or None if there is none."""
        every = self.workspace.suites.cases(self.name, history=True) if self.newest() else []
        return next(
            (c for c in every[::-1] if c.name == name and version in (None, c.version)), None
        )

    def suite(self, name: str, version: int | None = None) -> SuiteRecord | None:
        """Return a suite, by default at its newest version, or None if there is none."""
        every = self.workspace.suites.all(self.name, history=True) if self.newest() else []
        return next(
            (s for s in every[::-1] if s.name == name and version in (None, s.version)), None
        )

    def records_of(self, case: CaseRecord) -> Records:
        """Return a test case's records, as they were when this version of it was made."""
        dataset = self._storage.dataset(
            self.workspace.datasets.get(self.name, case.dataset_version).id
        )
        if type(case.condition) is Listed:
            places = dataset.ids.get_indexer(pd.Index(case.condition.samples))
            return records_in(dataset, places[places >= 0])
        return records_in(dataset, pd.unique(columns_of(dataset).meeting(case.condition)))

    def save_cases(
        self,
        cases: Mapping[str, tuple[Records, str | None]],
        build: Callable[[Records], Dataset],
    ) -> list[CaseRecord]:
        """Save test cases, and a new version of the dataset if any sample is new or changed.

        A sample has one ground truth, so correcting it gives a new version to every test case that
        holds it. Metadata that is left out stays as it is.

        Args:
            cases: For each name, the records, and a description or None to keep the current one.
            build: Builds the dataset from all its records.

        Returns:
            The saved test cases, in the order given.

        Raises:
            SlicewiseError: If a name cannot be used, or a sample would have two ground truths.
        """
        # Making the rules checks the names, before anything is stored.
        Rules(cases={checked_name(name, "test case"): Listed([]) for name in cases})
        with self.lock():
            earlier = self.newest()
            known = records_in(earlier, slice(None)) if earlier else {}
            given: Records = {}
            for records, _ in cases.values():
                if twice := [k for k in records.keys() & given if records[k][1] != given[k][1]]:
                    raise SlicewiseError(f"{_named(given[twice[0]])} has two ground truths here.")
                given |= with_metadata_of(known | given, records)
            self._refuse_second_truths(cases, known, given)
            changed = {key for key, record in given.items() if known.get(key) != record}
            dataset = _with_uploaded_columns(build(known | given), earlier) if changed else None
            packed = dataset and bulk.pack_dataset(dataset)
            with self._storage.writing() as session:
                row = datasets.find(session, self.name) or datasets.create(
                    session, self.name, dataset.task if dataset else ""
                )
                if dataset and packed:
                    datasets.add_version(session, row.id, packed, samples=len(dataset), files=[])
                number = len(datasets.versions(session, row.id))
                before = suites.newest(session, CaseRow, row.id)
                wanted: dict[str, tuple[Any, str | None]] = {
                    name: (from_json(case.condition), None)
                    for name, case in before.items()
                    if case.dataset_version
                }
                wanted |= {
                    name: (Listed(list(records)), words) for name, (records, words) in cases.items()
                }
                for name, (condition, description) in wanted.items():
                    old = before.get(name)
                    is_same = (
                        old
                        and changed.isdisjoint(condition.samples)
                        and set(old.condition.get("samples", ())) == set(condition.samples)
                    )
                    suites.save_case(
                        session,
                        row.id,
                        name,
                        from_json(old.condition) if old and is_same else condition,
                        old,
                        description=description,
                        dataset_version=old.dataset_version if old and is_same else number,
                    )
                saved = suites.newest(session, CaseRow, row.id)
                suites.follow_edited_cases(session, row.id, [saved[name] for name in wanted])
                return [suites.case_record(saved[name], self.name) for name in cases]

    def _refuse_second_truths(self, saved: Collection[str], known: Records, given: Records) -> None:
        """Refuse a change to a sample's ground truth, unless a test case that holds it makes it."""
        differing = {key for key in known.keys() & given if known[key][1] != given[key][1]}
        held = {
            case.name: differing.intersection(case.condition.samples)
            for case in (self.workspace.suites.cases(self.name) if differing else ())
            if case.dataset_version and type(case.condition) is Listed
        }
        corrected = {key for name in saved for key in held.get(name, ())}
        for name, keys in held.items():
            if others := keys - corrected:
                raise SlicewiseError(
                    f"{_named(known[min(others)])} has other ground truth in the test case "
                    f"{quoted(name)}, and a sample has only one. To correct it, edit that test "
                    "case. To test some classes alone, add a test case of objects in the app."
                )

    def journal(self, model: str) -> Journal:
        """Return the journal in which a model's inferences are stored as they are made."""
        with self._storage.reading() as session:
            ids = models.named(session, model).id, datasets.named(session, self.name).id
        return Journal(self._storage.database, *ids)

    def inferences(self, model: str) -> Inferences | None:
        """Return a model's current stored inferences, or None if it has none."""
        with self._storage.reading() as session:
            ids = models.named(session, model).id, datasets.named(session, self.name).id
            return revisions.current(session, revisions.of(session, *ids))

    @connections_kept()
    def store_runs(
        self,
        model: str,
        dataset: Dataset,
        inferences: Inferences,
        answers: Mapping[str, str],
        tested: Sequence[tuple[SuiteRecord, list[dict[str, Any]]]],
    ) -> list[RunRecord]:
        """Store all of a model's inferences, unless nothing changed, and a run on each suite.

        Args:
            model: The model's name.
            dataset: The dataset that it was tested on.
            inferences: All its inferences.
            answers: The JSON that the Samples screen shows, by sample id.
            tested: Each suite, with what was reported for it in each configuration.

        Returns:
            One run for each suite, in order.
        """
        shown = pd.DataFrame({"id": list(answers), "answer": list(answers.values())}, dtype="str")
        inferences = replace(inferences, info=inferences.info | {"whole": True})
        packed = self._as_first_stored(model, inferences, shown) or bulk.pack_inferences(
            inferences, shown
        )
        with self._storage.writing() as session:
            row, dataset_id = models.named(session, model), datasets.named(session, self.name).id
            revisions.add_if_changed(session, row, dataset_id, packed, samples=len(inferences.ids))
        return [
            make_run(self._storage, model, suite, reported=reported) for suite, reported in tested
        ]

    def _as_first_stored(
        self, model: str, inferences: Inferences, shown: pd.DataFrame
    ) -> bulk.Packed | None:
        """Pack the inferences with the field `code`, if they are stored with it and are the same.

        Older workspaces have that field. Without it, the same inferences would make a revision that
        is no longer the one in production.
        """
        with self._storage.reading() as session:
            ids = models.named(session, model).id, datasets.named(session, self.name).id
            if not (uploads := revisions.of(session, *ids)):
                return None
            code = bulk.info_of(session, uploads[-1].bulk_id).get("code")
            digest = bulk.digest_of(session, uploads[-1].bulk_id)
        if code is None:
            return None
        with_code = replace(inferences, info=inferences.info | {"code": code})
        packed = bulk.pack_inferences(with_code, shown)
        return packed if packed.digest == digest else None


def with_metadata_of(known: Records, records: Records) -> Records:
    """Return `records`, with any metadata that they leave out filled in from `known`."""
    filled = dict(records)
    for key in (k for k in records.keys() & known if records[k][0] != known[k][0]):
        old, new = (json.loads(each[key][0]) for each in (known, records))
        if isinstance(old.get("metadata"), dict) and isinstance(new.get("metadata"), dict):
            new["metadata"] = old["metadata"] | new["metadata"]
            text = json.dumps(new, separators=(",", ":"))
            filled[key] = known[key][0] if new == old else text, records[key][1]
    return filled


def _named(record: Record) -> str:
    return f"The sample {quoted(in_words(json.loads(record[0])))}"


def _with_uploaded_columns(dataset: Dataset, earlier: Dataset | None) -> Dataset:
    """Carry over the metadata columns and the embeddings that were added to the earlier version."""
    if earlier is None:
        return dataset
    dataset = with_earlier_embeddings(dataset, earlier)
    uploaded = earlier.metadata.columns.difference(earlier.info["own_columns"])
    return replace(dataset, metadata=with_earlier_columns(dataset, earlier, only=list(uploaded)))
