"""Test cases and test suites, as a program creates, loads and edits them."""

import json
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

from slicewise.core.described import in_words, locators_in
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples, quoted
from slicewise.core.records import CaseRecord, SuiteRecord
from slicewise.core.rules import Rules
from slicewise.remote import Remote
from slicewise.sdk.current import current_workspace
from slicewise.sdk.local_files import offer_folders
from slicewise.sdk.sending import fetch, fetch_if_new, stored_names
from slicewise.sdk.workflows import Workflow
from slicewise.workspace.authored import Authored, Records, with_metadata_of
from slicewise.workspace.bundles.lineage import both_edits
from slicewise.workspace.names import checked_name
from slicewise.workspace.renaming import current_name


class _Versioned:
    """One that has never had any contents is at version 0, and is not stored yet."""

    __test__ = False
    workflow: ClassVar[Workflow]
    _noun: ClassVar[str]
    _record: Any

    def __init__(self, name: str, version: int | None) -> None:
        self.name, self._workspace = checked_name(name, self._noun), current_workspace()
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
        return self._record.version if self._record else 0

    @property
    def description(self) -> str:
        return self._record.description if self._record else self._description

    @classmethod
    def load(cls, name: str, version: int | None = None) -> Self:
        """Return a stored one, by default in its newest version here or on the server."""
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

    def _homes(self) -> list[Authored]:
        names = stored_names(self._workspace, self.workflow).values()
        return [Authored(self._workspace, name) for name in names]

    @property
    def _home(self) -> Authored:
        name = current_name(self._workspace._storage, self._record.dataset)
        return Authored(self._workspace, name)

    def _find(self, home: Authored, version: int | None) -> Any:
        raise NotImplementedError

    def _catch_up(self) -> None:
        """An edit starts from the newest version, so that it undoes nobody else's."""
        self._record = next(filter(None, (self._find(each, None) for each in self._homes())), None)

    def _warn_not_changed(self) -> None:
        warnings.warn(
            f"The {self._noun} {quoted(self.name)} exists with other contents, and was left as it "
            "is. Give reset=True to replace them.",
            stacklevel=3,
        )


class CaseEditor:
    def __init__(self, workflow: Workflow, records: Records) -> None:
        self._workflow, self._records = workflow, records
        self._description: str | None = None

    def description(self, description: str) -> None:
        self._description = description

    def add(self, *item: Any) -> None:
        """Add a sample with its ground truth, or replace the one that has the same identity."""
        key, record = self._workflow.record_of(item[0] if len(item) == 1 else item)
        self._records[key] = record

    def remove(self, *sample: Any) -> None:
        if (
            self._records.pop(
                self._workflow.key_of(sample[0] if len(sample) == 1 else sample), None
            )
            is None
        ):
            raise SlicewiseError(f"The test case does not hold {quoted(sample[0])}.")


class TestCase(_Versioned):
    """Load it, or create it if there is none. With `reset`, these samples replace its own."""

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
        cls._refuse_if_taken(name)
        return cls(name, None, description, test_samples)

    @classmethod
    def init_many(
        cls, data: Iterable[tuple[str, Iterable[Any]]], reset: bool = False
    ) -> list[Self]:
        """Create or replace several at once, which stores the samples just once."""
        given = {cls(name): _records_of(cls.workflow, items) for name, items in data}
        for case in (each for each in given if each.version and not reset):
            if not case._holds(given[case]):
                case._warn_not_changed()
        for case in given if reset else ():
            case._refuse_to_undo_corrections(given[case])
        _save_cases({case: (own, None) for case, own in given.items() if reset or not case.version})
        return [cls(case.name) for case in given]

    def load_test_samples(self) -> list[Any]:
        return list(self.iter_test_samples())

    def iter_test_samples(self) -> Iterator[Any]:
        return map(self.workflow.item_of, self._records().values())

    @contextmanager
    def edit(self, reset: bool = False) -> Iterator[CaseEditor]:
        """The changes make one new version, or none if nothing changed or the block raises."""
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

    def _find(self, home: Authored, version: int | None) -> CaseRecord | None:
        return home.case(self.name, version)

    def _records(self) -> Records:
        return self._home.records_of(self._record) if self._record else {}

    def _holds(self, records: Records) -> bool:
        return with_metadata_of(own := self._records(), records) == own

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
                "fields other "
                "than metadata are its identity, so add one that tells the two apart."
            )
    return records


def _save_cases(cases: dict[Any, tuple[Records, str | None]]) -> None:
    if empty := [case.name for case, (records, _) in cases.items() if not records]:
        raise SlicewiseError(f"The test case {examples(empty)} would hold no sample. Give it some.")
    if not cases:
        return
    first: TestCase = next(iter(cases))
    every = {key: record for records, _ in cases.values() for key, record in records.items()}
    home = first._home if first._record else _home_for(first, every)
    named = {case.name: contents for case, contents in cases.items()}
    kinds = {name: kind for kind, name in stored_names(first._workspace, first.workflow).items()}
    saved = home.save_cases(named, partial(first.workflow.build, kinds[home.name]))
    for case, record in zip(cases, saved, strict=True):
        case._record = record
    with_files = (text for record in every.values() for text in record if '"locator"' in text)
    offer_folders(
        home.workspace, (each for text in with_files for each in locators_in(json.loads(text)))
    )


def _home_for(case: TestCase, records: Records) -> Authored:
    """Where its kind belongs. But images with no masks, say, stay with those that have some."""
    names = stored_names(case._workspace, case.workflow)
    wanted, others = names[case.workflow.dataset_for(records)], list(names.values())[1:]
    for home in (Authored(case._workspace, name) for name in others):
        is_alone = Authored(case._workspace, wanted).newest() is None
        if (dataset := home.newest()) and (
            records.keys() <= set(dataset.ids) or (is_alone and case.workflow.suits_any(records))
        ):
            return home
    return Authored(case._workspace, wanted)


class SuiteEditor:
    def __init__(self, cases: Sequence[TestCase], reference: Sequence[str]) -> None:
        self._cases, self._reference = {case.name: case for case in cases}, list(reference)
        self._description: str | None = None

    def description(self, description: str) -> None:
        self._description = description

    def add(self, test_case: TestCase, is_baseline: bool | None = None) -> None:
        """A verifier's threshold is set on the cases marked `is_baseline`."""
        self._cases[test_case.name] = test_case
        if is_baseline is not None:
            others = [name for name in self._reference if name != test_case.name]
            self._reference = others + [test_case.name] * is_baseline

    merge = add

    def remove(self, test_case: TestCase) -> None:
        if self._cases.pop(test_case.name, None) is None:
            raise SlicewiseError(f"The suite does not hold the test case {quoted(test_case.name)}.")

    def _take_in(
        self, before: "SuiteEditor", cases: Sequence[TestCase], reference: Sequence[str]
    ) -> None:
        """Add another's edit, from what `before` holds to these test cases and baseline cases."""

        def both(*sides: Iterable[str]) -> list[str]:
            return list(both_edits(*(dict.fromkeys(side, True) for side in sides))[0])

        saved = {case.name: case for case in cases}
        every = saved | self._cases
        self._cases = {name: every[name] for name in both(before._cases, saved, self._cases)}
        self._reference = both(before._reference, reference, self._reference)


class TestSuite(_Versioned):
    """Load it, or create it if there is none. It follows its test cases as they are edited."""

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
    ) -> None:
        super().__init__(name, version)
        self._description, self._is_pinned = description or "", version is not None
        if test_cases is not None:
            self._start_with(SuiteEditor(list(test_cases), self._reference), description, reset)

    @classmethod
    def create(
        cls, name: str, description: str | None = None, test_cases: Iterable[TestCase] | None = None
    ) -> Self:
        cls._refuse_if_taken(name)
        return cls(name, None, description, test_cases)

    @property
    def test_cases(self) -> list[Any]:
        cases = self._record.cases if self._record else ()
        return [self._case_type(case.name, case.version) for case in cases]

    def load_test_samples(self) -> list[tuple[TestCase, list[Any]]]:
        return [(case, case.load_test_samples()) for case in self.test_cases]

    @contextmanager
    def edit(self, reset: bool = False) -> Iterator[SuiteEditor]:
        """The changes make one new version, or none if nothing changed. Its rules are kept."""
        fetch(self._workspace, self.workflow, may_clash=True)
        self._catch_up()
        cases, reference = [] if reset else self.test_cases, self._reference
        editor = SuiteEditor(cases, reference)
        yield editor
        started_from = self.version
        self._catch_up()  # another edit may have landed while the block ran
        if self.version != started_from and not reset:
            editor._take_in(SuiteEditor(cases, reference), self.test_cases, self._reference)
        self._save(editor)

    @property
    def _reference(self) -> Sequence[str]:
        return self._record.rules.reference if self._record else ()

    def _start_with(self, editor: SuiteEditor, description: str | None, reset: bool) -> None:
        editor._description = description
        if self._record is None or reset:
            self._save(editor)
        elif not editor._cases.keys() <= {case.name for case in self._record.cases}:
            self._warn_not_changed()

    def _find(self, home: Authored, version: int | None) -> SuiteRecord | None:
        return home.suite(self.name, version)

    def _to_test(self) -> SuiteRecord:
        """The version that was asked for by number, or else the newest."""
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
            dataset, self.name, list(cases), rules=rules, description=description
        )
        self._is_pinned = False
