"""Test suites, as a program creates, loads and edits them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Self

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import SuiteRecord
from slicewise.core.model.rules import ALL_SAMPLES, Rules
from slicewise.core.phrases import examples, quoted
from slicewise.db.kept_connections import connections_kept
from slicewise.sdk.cases import TestCase
from slicewise.sdk.current import current_workspace
from slicewise.sdk.sending import fetch, stored_names
from slicewise.sdk.versioned import Versioned
from slicewise.workspace.catalog.names import checked_tags
from slicewise.workspace.catalog.sdk_datasets import SdkDataset
from slicewise.workspace.sharing.lineage import both_edits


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


class TestSuite(Versioned):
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

    @connections_kept()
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
