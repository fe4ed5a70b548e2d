"""Test cases and test suites, as a program creates, loads and edits them."""

import json
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Listed
from slicewise.core.model.data import Records, records_in
from slicewise.core.model.python_objects import in_words, locators_in
from slicewise.core.model.records import CaseRecord, SuiteRecord
from slicewise.core.model.rules import ALL_SAMPLES, Rules
from slicewise.core.phrases import examples, quoted
from slicewise.sdk.current import current_workspace
from slicewise.sdk.local_files import register_image_folders
from slicewise.sdk.narrowing import can_ignore_objects, sample_of, with_copies
from slicewise.sdk.sending import fetch, fetch_if_new, stored_names
from slicewise.sdk.workflows import Workflow
from slicewise.workspace.catalog.names import checked_name, checked_tags
from slicewise.workspace.catalog.sdk_datasets import SdkDataset, with_metadata_of
from slicewise.workspace.sharing.lineage import both_edits
from slicewise.workspace.sharing.remote import Remote


class _Versioned:
    """The base of test cases and suites, which have a name and numbered versions.

    One that has never had any contents is at version 0, and is not stored yet.
    """

    __test__ = False
    workflow: ClassVar[Workflow]
    _noun: ClassVar[str]
    _record: Any

    def __init__(self, name: str, version: int | None) -> None:
        self.name, self._workspace = checked_name(name, self._noun), current_workspace()
        if isinstance(version, str) and version.isdecimal():  # as from an environment variable
            version = int(version)
        fetch_if_new(self._workspace, self.workflow)
        self._record = next(
            filter(None, (self._find(each, version) for each in self._homes())), None
        )
        self._description = ""
        if version is not None and self._record is None:
            raise SlicewiseError(f"The {self._noun} {quoted(self.name)} has no version {version}.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, version={self.version})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Versioned) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def version(self) -> int:
        """The version number, from 1. It is 0 if nothing is stored yet."""
        return self._record.version if self._record else 0

    @property
    def description(self) -> str:
        """The description of this version."""
        return self._record.description if self._record else self._description

    @classmethod
    def load(cls, name: str, version: int | None = None) -> Self:
        """Load a stored test case or suite.

        Args:
            name: Its name.
            version: The version to load. By default, the newest.

        Raises:
            SlicewiseError: If there is none with that name or version.
        """
        fetch(current_workspace(), cls.workflow, may_clash=True)
        if not (found := cls(name, version)).version:
            raise SlicewiseError(
                f"{cls.workflow.name} has no {cls._noun} {quoted(name)}. Create it."
            )
        return found

    load_by_name = load

    @classmethod
    def _refuse_if_taken(cls, name: str) -> None:
        if cls(name, None).version:
            raise SlicewiseError(
                f"There is a {cls._noun} {quoted(name)} already. Load it, or edit it."
            )

    @property
    def _identity(self) -> tuple[object, ...]:
        return self.workflow.name, self._noun, self.name, self.version

    def _homes(self) -> list[SdkDataset]:
        """Return the datasets in which this workflow's test cases and suites may be stored."""
        names = stored_names(self._workspace, self.workflow).values()
        return [SdkDataset(self._workspace, name) for name in names]

    @property
    def _home(self) -> SdkDataset:
        name = self._workspace.datasets.current_name(self._record.dataset)
        return SdkDataset(self._workspace, name)

    def _find(self, home: SdkDataset, version: int | None) -> Any:
        raise NotImplementedError

    def _catch_up(self) -> None:
        """Move to the newest stored version, so that an edit does not undo someone else's."""
        self._record = self._stored(None)

    def _stored(self, version: int | None) -> Any:
        """Return the record of this version from the first dataset that has it, or None."""
        for home in self._homes():
            if record := self._find(home, version):
                return record
        return None

    def _warn_not_changed(self) -> None:
        warnings.warn(
            f"The {self._noun} {quoted(self.name)} exists with other contents, and was left as it "
            "is. Give reset=True to replace them.",
            stacklevel=3,
        )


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


class TestCase(_Versioned):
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


class SuiteEditor:
    """Collects the changes to a test suite inside `TestSuite.edit`.

    Attributes:
        tags: The suite's tags, to change or to replace.
    """

    def __init__(
        self, cases: Sequence[TestCase], reference: Sequence[str], tags: Iterable[str] = ()
    ) -> None:
        self.tags = checked_tags(tags)
        self._cases, self._reference = {case.name: case for case in cases}, list(reference)
        self._description: str | None = None

    def description(self, description: str) -> None:
        """Set the suite's description."""
        self._description = description

    def add(self, test_case: TestCase, is_baseline: bool | None = None) -> None:
        """Add a test case to the suite, or replace the one with the same name.

        Args:
            test_case: The test case.
            is_baseline: Whether a face verifier's threshold is set on it. None leaves that as it
                is.
        """
        self._cases[test_case.name] = test_case
        if is_baseline is not None:
            others = [name for name in self._reference if name != test_case.name]
            self._reference = [*others, test_case.name] if is_baseline else others

    merge = add

    def remove(self, test_case: TestCase) -> None:
        """Remove a test case from the suite.

        Raises:
            SlicewiseError: If the suite does not hold it.
        """
        if self._cases.pop(test_case.name, None) is None:
            raise SlicewiseError(f"The suite does not hold the test case {quoted(test_case.name)}.")

    def _take_in(self, before: "SuiteEditor", saved: "SuiteEditor") -> None:
        """Add another's edit, from what `before` holds to what `saved` holds."""

        def both(*sides: Iterable[str]) -> list[str]:
            return list(both_edits(*(dict.fromkeys(side, True) for side in sides))[0])

        every = saved._cases | self._cases
        self._cases = {name: every[name] for name in both(before._cases, saved._cases, self._cases)}
        self._reference = both(before._reference, saved._reference, self._reference)
        self.tags = set(both(before.tags, saved.tags, checked_tags(self.tags)))


class TestSuite(_Versioned):
    """A named, versioned group of test cases that models are tested on.

    The constructor loads the suite with this name, or creates it if there is none. A suite follows
    its test cases as they are edited.

    Args:
        name: Its name.
        version: The version to load. By default the newest.
        description: The description to store with new contents.
        test_cases: The test cases in the suite.
        reset: Whether these test cases replace those of an existing suite. Otherwise it is left as
            it is, with a warning if it lacks any of them.
        tags: Words to find it by, which replace any that it has. The Suites screen shows them.

    Raises:
        SlicewiseError: If the version does not exist, or the test cases are empty or of different
            kinds.
    """

    _noun = "test suite"
    _case_type: ClassVar[type[TestCase]]
    _record: SuiteRecord | None

    def __init__(
        self,
        name: str,
        version: int | None = None,
        description: str | None = None,
        test_cases: Iterable[TestCase] | None = None,
        reset: bool = False,
        tags: Iterable[str] | None = None,
    ) -> None:
        super().__init__(name, version)
        self._description, self._is_pinned = description or "", version is not None
        self._new_tags = None if tags is None else checked_tags(tags)
        if test_cases is not None:
            self._start_with(SuiteEditor(list(test_cases), self._reference), description, reset)
        if self._record and self._new_tags not in (None, self.tags):
            with self.edit() as editor:
                editor.tags = self._new_tags or set()

    @classmethod
    def create(
        cls,
        name: str,
        description: str | None = None,
        test_cases: Iterable[TestCase] | None = None,
        tags: Iterable[str] | None = None,
    ) -> Self:
        """Create a test suite that does not exist yet.

        Args:
            name: The suite's name.
            description: The description to store with it.
            test_cases: The test cases in the suite.
            tags: Words to find it by.

        Raises:
            SlicewiseError: If a suite with that name exists.
        """
        cls._refuse_if_taken(name)
        return cls(name, None, description, test_cases, tags=tags)

    @classmethod
    def load_all(cls, *, tags: Iterable[str] | None = None) -> list[Self]:
        """Load the workflow's suites that have all of these tags, at their newest versions.

        The dataset's own suite "All samples" is left out.
        """
        workspace, wanted = current_workspace(), checked_tags(tags or ())
        fetch(workspace, cls.workflow, may_clash=True)
        datasets = stored_names(workspace, cls.workflow).values()
        return [
            cls(each.name)
            for each in workspace.suites.all()
            if each.dataset in datasets and each.name != ALL_SAMPLES and wanted <= set(each.tags)
        ]

    @property
    def tags(self) -> set[str]:
        """The tags of this version."""
        return set(self._record.tags if self._record else self._new_tags or ())

    @property
    def test_cases(self) -> list[Any]:
        """The suite's test cases, at the versions that it holds."""
        cases = self._record.cases if self._record else ()
        return [self._case_type(case.name, case.version) for case in cases]

    def load_test_samples(self) -> list[tuple[TestCase, list[Any]]]:
        """Return each test case paired with the list of its samples, as a model is given them."""
        return [
            (case, list(map(self.workflow.input_of, case._records().values())))
            for case in self.test_cases
        ]

    @contextmanager
    def edit(self, reset: bool = False) -> Iterator[SuiteEditor]:
        """Yield an editor, and save its changes as one new version when the block ends.

        No version is made if nothing changed. The suite keeps its rules, except those on test cases
        that were removed.

        Args:
            reset: Whether to start from no test cases, and not from the newest version.
        """
        fetch(self._workspace, self.workflow, may_clash=True)
        self._catch_up()
        before = [] if reset else self.test_cases, self._reference, self.tags
        editor = SuiteEditor(*before)
        yield editor
        started_from = self.version
        self._catch_up()  # another edit may have landed while the block ran
        if self.version != started_from and not reset:
            editor._take_in(
                SuiteEditor(*before), SuiteEditor(self.test_cases, self._reference, self.tags)
            )
        self._save(editor)

    @property
    def _reference(self) -> Sequence[str]:
        return self._record.rules.reference if self._record else ()

    def _start_with(self, editor: SuiteEditor, description: str | None, reset: bool) -> None:
        editor._description = description
        editor.tags = self.tags if self._new_tags is None else self._new_tags
        if self._record is None or reset:
            self._save(editor)
        elif not editor._cases.keys() <= {case.name for case in self._record.cases}:
            self._warn_not_changed()

    def _find(self, home: SdkDataset, version: int | None) -> SuiteRecord | None:
        return home.suite(self.name, version)

    def _to_test(self) -> SuiteRecord:
        """Return the version to test: the one that was asked for by number, or else the newest."""
        fetch(self._workspace, self.workflow)
        if self._is_pinned:  # its dataset may have been renamed since it was loaded
            self._record = self._find(self._home, self.version)
        else:
            self._catch_up()
        if self._record is None:
            raise SlicewiseError(
                f"The test suite {quoted(self.name)} has no test case. Create it with some."
            )
        return self._record

    def _save(self, editor: SuiteEditor) -> None:
        cases = editor._cases
        if not cases and self._record is None:
            return
        if unsaved := [name for name, case in cases.items() if not case.version]:
            raise SlicewiseError(
                f"The test case {examples(unsaved)} holds no sample. Give it some."
            )
        homes = {each._home.name for each in (self, *cases.values()) if each._record}
        if len(homes) > 1 or not homes <= {each.name for each in self._homes()}:
            raise SlicewiseError(
                "A suite's test cases must be of one kind, and these are in "
                f"{examples(sorted(homes))}. To store them as one kind, create them together with "
                "TestCase.init_many, under new names."
            )
        rules = self._record.rules if self._record else Rules(samples="cases")
        gone = rules.cases.keys() - cases.keys()
        rules = replace(
            rules,
            cases={},
            required=[name for name in rules.required if name not in gone],
            reference=[name for name in editor._reference if name not in gone],
            margins=[each for each in rules.margins if each.slice not in gone],
            limits=[each for each in rules.limits if each.slice not in gone],
        )
        dataset = homes.pop()
        newest = {case.name: case.condition for case in self._workspace.suites.cases(dataset)}
        rules = replace(rules, must_pass={name: newest[name] for name in rules.must_pass})
        description = (
            editor._description
            if self._record or editor._description is not None
            else self._description
        )
        self._record = self._workspace.suites.save(
            dataset, self.name, list(cases), rules=rules, description=description, tags=editor.tags
        )
        self._is_pinned = False
