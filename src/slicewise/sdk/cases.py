"""Test cases, as a program creates, loads and edits them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Listed
from slicewise.core.model.data import Records, records_in
from slicewise.core.model.python_objects import in_words, locators_in
from slicewise.core.model.records import CaseRecord
from slicewise.core.phrases import examples, quoted
from slicewise.db.kept_connections import connections_kept
from slicewise.sdk.local_files import register_image_folders
from slicewise.sdk.narrowing import can_ignore_objects, sample_of, with_copies
from slicewise.sdk.sending import fetch, stored_names
from slicewise.sdk.versioned import Versioned
from slicewise.sdk.workflows import Workflow
from slicewise.workspace.catalog.sdk_datasets import SdkDataset, with_metadata_of
from slicewise.workspace.sharing.lineage import both_edits
from slicewise.workspace.sharing.remote import Remote


class CaseEditor:
    """Collects the changes to a test case inside `TestCase.edit`."""

    def __init__(self, workflow: Workflow, records: Records) -> None:
        self._workflow, self._records = workflow, records
        self._description: str | None = None

    def description(self, description: str) -> None:
        """Set the test case's description."""
        self._description = description

    def add(self, *item: Any) -> None:
        """Add a sample with its ground truth, or replace the one that has the same identity.

        Args:
            item: A sample and its ground truth. For a ready-made module it is one `TestImage`, or
                in `fr` the parts of one pair.
        """
        key, record = self._workflow.record_of(item[0] if len(item) == 1 else item)
        self._records[key] = record

    def remove(self, *sample: Any) -> None:
        """Remove a sample from the test case.

        Raises:
            SlicewiseError: If the test case does not hold it.
        """
        key = self._workflow.key_of(sample[0] if len(sample) == 1 else sample)
        if self._records.pop(key, None) is None:
            raise SlicewiseError(f"The test case does not hold {quoted(sample[0])}.")


class TestCase(Versioned):
    """A named, versioned set of samples with their ground truth.

    The constructor loads the test case with this name, or creates it if there is none.

    Args:
        name: Its name.
        version: The version to load. By default the newest.
        description: The description to store with new contents.
        test_samples: The samples with their ground truth, such as (sample, ground truth) pairs.
        reset: Whether these samples replace those of an existing test case. Otherwise it is left as
            it is, with a warning if they differ.

    Raises:
        SlicewiseError: If the version does not exist, or a sample is invalid or has two ground
            truths.
    """

    _noun = "test case"
    _record: CaseRecord | None

    def __init__(
        self,
        name: str,
        version: int | None = None,
        description: str | None = None,
        test_samples: Iterable[Any] | None = None,
        reset: bool = False,
    ) -> None:
        super().__init__(name, version)
        self._description = description or ""
        if test_samples is None:
            return
        records = _records_of(self.workflow, test_samples)
        if self._record is None or reset:
            self._refuse_to_undo_corrections(records)
            self._save(records, description)
        elif not self._holds(records):
            self._warn_not_changed()

    @classmethod
    def create(
        cls, name: str, description: str | None = None, test_samples: Iterable[Any] | None = None
    ) -> Self:
        """Create a test case that does not exist yet.

        Args:
            name: The test case's name.
            description: The description to store with it.
            test_samples: The samples with their ground truth, in the form that the constructor
                takes.

        Raises:
            SlicewiseError: If a test case with that name exists.
        """
        cls._refuse_if_taken(name)
        return cls(name, None, description, test_samples)

    @classmethod
    def init_many(
        cls, data: Iterable[tuple[str, Iterable[Any]]], reset: bool = False
    ) -> list[Self]:
        """Create or load several test cases, which is much faster than one by one.

        Args:
            data: Pairs of a name and its samples.
            reset: Whether the samples replace those of test cases that exist.

        Returns:
            The test cases, in the order given.
        """
        given = {cls(name): _records_of(cls.workflow, items) for name, items in data}
        for case, records in given.items():
            if case.version and not reset and not case._holds(records):
                case._warn_not_changed()
        for case in given if reset else ():
            case._refuse_to_undo_corrections(given[case])
        _save_cases({case: (own, None) for case, own in given.items() if reset or not case.version})
        return [cls(case.name) for case in given]

    def load_test_samples(self) -> list[Any]:
        """Return the samples of this version, with their ground truth."""
        return list(self.iter_test_samples())

    def iter_test_samples(self) -> Iterator[Any]:
        """Iterate over the samples of this version, with their ground truth."""
        return map(self.workflow.item_of, self._records().values())

    @contextmanager
    def edit(self, reset: bool = False) -> Iterator[CaseEditor]:
        """Yield an editor, and save its changes as one new version when the block ends.

        No version is made if nothing changed, or if the block raises.

        Args:
            reset: Whether to start from no samples, and not from the newest version.
        """
        fetch(self._workspace, self.workflow, may_clash=True)
        self._catch_up()
        before = {} if reset else self._records()
        editor = CaseEditor(self.workflow, dict(before))
        yield editor
        self._catch_up()  # another edit may have landed while the block ran
        if reset:
            self._refuse_to_undo_corrections(editor._records)
        records, _ = both_edits(before, {} if reset else self._records(), editor._records)
        self._save(records, editor._description)

    def _refuse_to_undo_corrections(self, records: Records) -> None:
        """On a team's server, a program that restates an old label has missed its correction."""
        if self._record is None or Remote.from_environment() is None:
            return
        now = self._records()
        changed = [key for key in records.keys() & now if records[key][1] != now[key][1]]
        for version in range(1, self.version) if changed else ():
            then = type(self)(self.name, version)._records()
            if undone := sorted(k for k in changed if k in then and then[k][1] == records[k][1]):
                sample, truth = (quoted(in_words(json.loads(each))) for each in now[undone[0]])
                raise SlicewiseError(
                    f"The ground truth of {sample} in the test case {quoted(self.name)} was "
                    f"corrected to {truth}, and this would undo that. Correct it in this program "
                    "too. To change it back on purpose, use edit() without reset."
                )

    def _find(self, home: SdkDataset, version: int | None) -> CaseRecord | None:
        return home.case(self.name, version)

    def _records(self) -> Records:
        """Return the records of this version, by sample id."""
        rows = self._home.records_of(self._record) if self._record else {}
        return {sample_of(key): record for key, record in rows.items()}

    def _completed(self, records: Records) -> Records:
        """Return the records with anything that the workspace knows of their samples."""
        return records

    def _holds(self, records: Records) -> bool:
        """Return whether the test case has exactly these records, ignoring omitted metadata."""
        stored = self._records()
        return with_metadata_of(stored, self._completed(records)) == stored

    def _save(self, records: Records, description: str | None) -> None:
        if description is None and self._record is None:
            description = self._description
        if records or self._record:
            _save_cases({self: (records, description)})


def _records_of(workflow: Workflow, items: Iterable[Any]) -> Records:
    records: Records = {}
    for item in items:
        key, record = workflow.record_of(item)
        if records.setdefault(key, record)[1] != record[1]:
            raise SlicewiseError(
                f"A sample is given twice, with two ground truths: {quoted(item)}. Its "
                "fields other than metadata are its identity, so add one that tells the two apart."
            )
    return records


@connections_kept()
def _save_cases(cases: dict[Any, tuple[Records, str | None]]) -> None:
    if empty := [case.name for case, (records, _) in cases.items() if not records]:
        raise SlicewiseError(f"The test case {examples(empty)} would hold no sample. Give it some.")
    if not cases:
        return
    first: TestCase = next(iter(cases))
    cases = {case: (case._completed(own), words) for case, (own, words) in cases.items()}
    every = {key: record for records, _ in cases.values() for key, record in records.items()}
    home = first._home if first._record else _home_for(first, every)
    named = {case.name: contents for case, contents in cases.items()}
    if any(can_ignore_objects(truth) for _, truth in every.values()):
        named = _with_copies(home, cases)
    kinds = {name: kind for kind, name in stored_names(first._workspace, first.workflow).items()}
    saved = home.save_cases(named, partial(first.workflow.build, kinds[home.name]))
    for case, record in zip(cases, saved, strict=True):
        case._record = record
    with_files = (text for record in every.values() for text in record if '"locator"' in text)
    register_image_folders(
        home.workspace, (each for text in with_files for each in locators_in(json.loads(text)))
    )


def _with_copies(
    home: SdkDataset, cases: dict[TestCase, tuple[Records, str | None]]
) -> dict[str, tuple[Records, str | None]]:
    """Return the test cases' contents by name, with a copy of each sample that one narrows."""
    dataset = home.newest()
    known = records_in(dataset, slice(None)) if dataset else {}
    named = {}
    for case, (records, description) in cases.items():
        condition = case._record.condition if case._record else None
        held = set(condition.samples) if isinstance(condition, Listed) else set()
        rows = with_copies(case.name, records, known, held)
        known |= rows
        named[case.name] = rows, description
    return named


def _home_for(case: TestCase, records: Records) -> SdkDataset:
    """Choose the dataset in which a new test case is stored.

    Its kind of ground truth normally decides. But samples that fit either dataset, such as images
    with no objects, join an existing one, and so do samples that are in it already.
    """
    names = stored_names(case._workspace, case.workflow)
    wanted, others = names[case.workflow.dataset_for(records)], list(names.values())[1:]
    for home in (SdkDataset(case._workspace, name) for name in others):
        is_alone = SdkDataset(case._workspace, wanted).newest() is None
        if (dataset := home.newest()) and (
            records.keys() <= set(dataset.ids) or (is_alone and case.workflow.suits_any(records))
        ):
            return home
    return SdkDataset(case._workspace, wanted)
