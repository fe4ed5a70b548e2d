"""`workspace.suites`: test cases, and the suites that group them."""

from collections.abc import Mapping, Sequence

import numpy as np

from slicewise.core.analysis.scope import Scope
from slicewise.core.arrays import Ints
from slicewise.core.conditions import Condition, OneOf, column_of
from slicewise.core.data import Dataset
from slicewise.core.errors import SlicewiseError
from slicewise.core.facts import facts_of
from slicewise.core.phrases import examples, quoted
from slicewise.core.records import ALL_SAMPLES, CaseRecord, SuiteRecord
from slicewise.core.settings import Settings
from slicewise.db import datasets, suites
from slicewise.db.tables import CaseRow, SuiteRow
from slicewise.workspace.names import checked_name, fitted_name, numbered
from slicewise.workspace.storage import Storage

_MOST_CASES_AT_ONCE = 1000


class Suites:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def count(self, dataset: str, condition: Condition) -> int:
        """How many of the dataset's samples meet a condition, or hold an object that does."""
        samples = _meeting(self._storage.newest_dataset(dataset), condition)[0]
        return len(np.unique(samples))

    def count_objects(self, dataset: str, condition: Condition) -> int | None:
        """How many objects meet a condition. None if it chooses whole samples."""
        samples, of_objects = _meeting(self._storage.newest_dataset(dataset), condition)
        return len(samples) if of_objects else None

    def cases(self, dataset: str, *, history: bool = False) -> list[CaseRecord]:
        """The newest version of each test case, or every version."""
        with self._storage.reading() as session:
            rows = suites.history(session, CaseRow, datasets.named(session, dataset).id)
            kept = rows if history else {row.name: row for row in rows}.values()
            return [suites.case_record(row, dataset) for row in kept]

    def save_case(self, dataset: str, name: str, condition: Condition) -> CaseRecord:
        """Create a test case, or its next version. Suites that hold it get a new version too."""
        return self._save_cases(dataset, {checked_name(name, "test case"): condition})[0]

    def save_cases_by(self, dataset: str, column: str) -> list[CaseRecord]:
        """Save one test case per value of a column."""
        slices = Scope.whole(self._storage.newest_dataset(dataset)).split([column])
        if len(slices) > _MOST_CASES_AT_ONCE:
            raise SlicewiseError(
                f"Column {quoted(column)} has more than {_MOST_CASES_AT_ONCE:,} values. "
                "Make test cases from ranges or lists of values."
            )
        taken = {case.name: case.condition for case in self.cases(dataset)}
        conditions: dict[str, Condition] = {}
        for each in slices:
            condition = OneOf(column, [each.where[column]])
            names = numbered(fitted_name(each.name))
            name = next(n for n in names if taken.setdefault(n, condition) == condition)
            conditions[name] = condition
        return self._save_cases(dataset, conditions)

    def all(self, dataset: str | None = None, *, history: bool = False) -> list[SuiteRecord]:
        """The newest version of each suite, or every version."""
        with self._storage.reading() as session:
            if dataset is None:
                ids = [version.dataset_id for version in datasets.latest(session)]
            else:
                ids = [datasets.named(session, dataset).id]
            rows = [row for each in ids for row in suites.history(session, SuiteRow, each)]
            kept = rows if history else {(row.dataset_id, row.name): row for row in rows}.values()
            return [suites.suite_record(session, row) for row in kept]

    def get(self, dataset: str, name: str = ALL_SAMPLES, version: int | None = None) -> SuiteRecord:
        with self._storage.reading() as session:
            rows = suites.history(session, SuiteRow, datasets.named(session, dataset).id)
            found = [row for row in rows if row.name == name and version in (None, row.version)]
            if found:
                return suites.suite_record(session, found[-1])
        wanted = quoted(name) if version is None else f"{quoted(name)} in version {version}"
        raise SlicewiseError(f"The dataset {quoted(dataset)} has no suite {wanted}.")

    def save(
        self,
        dataset: str,
        name: str,
        cases: Sequence[str],
        *,
        required: Sequence[str] = (),
        must_pass: Sequence[str] = (),
        margin: float = 0.01,
        group_by: str | None = None,
    ) -> SuiteRecord:
        """Create a suite, or its next version. Saving what is there already makes no version.

        `must_pass` names further test cases, in which one mistake fails a candidate.
        """
        name, cases = checked_name(name, "suite"), list(dict.fromkeys(cases))
        if name == ALL_SAMPLES and cases:
            raise SlicewiseError(f"The suite {name!r} holds every sample. Choose another name.")
        if name != ALL_SAMPLES and not cases:
            raise SlicewiseError("A suite needs at least one test case. Choose some.")
        if outside := [case for case in required if case not in cases]:
            raise SlicewiseError(
                f"The required {examples(outside)} must be in the suite. Add them."
            )
        if group_by is not None:
            column_of(self._storage.newest_dataset(dataset).metadata, group_by)
        settings = Settings(margin=margin, group_by=group_by)
        rules = suites.rules_of(settings, [case for case in cases if case in required])
        with self._storage.writing() as session:
            dataset_id = datasets.named(session, dataset).id
            known = suites.newest(session, CaseRow, dataset_id)
            if unknown := [case for case in (*cases, *must_pass) if case not in known]:
                raise SlicewiseError(f"There is no test case {examples(unknown)}. Save it first.")
            held, musts = ([known[c] for c in dict.fromkeys(each)] for each in (cases, must_pass))
            row = suites.save_suite(session, dataset_id, name, held, rules, musts)
            return suites.suite_record(session, row)

    def add(self, suite: SuiteRecord, case: str, *, must_pass: bool = False) -> SuiteRecord:
        """Make the suite's next version, with one more test case."""
        newest = self.get(suite.dataset, suite.name)
        return self.save(
            suite.dataset,
            suite.name,
            [each.name for each in newest.cases] + [case] * (not must_pass),
            required=newest.required,
            must_pass=[each.name for each in newest.must_pass] + [case] * must_pass,
            margin=newest.margin,
            group_by=newest.group_by,
        )

    def _save_cases(self, dataset: str, conditions: Mapping[str, Condition]) -> list[CaseRecord]:
        newest = self._storage.newest_dataset(dataset)
        for condition in conditions.values():
            if not len(_meeting(newest, condition)[0]):
                raise SlicewiseError(f"No sample meets the condition {condition}. Loosen it.")
        with self._storage.writing() as session:
            dataset_id = datasets.named(session, dataset).id
            earlier = suites.newest(session, CaseRow, dataset_id)
            rows = [
                suites.save_case(session, dataset_id, name, condition, earlier.get(name))
                for name, condition in conditions.items()
            ]
            suites.follow_edited_cases(session, dataset_id)
            return [suites.case_record(row, dataset) for row in rows]


def _meeting(dataset: Dataset, condition: Condition) -> tuple[Ints, bool]:
    """Return the sample of everything that meets a condition, and whether those are objects."""
    facts = facts_of(dataset)
    if not facts.picks_objects(condition) or facts.objects is None:
        return np.flatnonzero(facts.samples_where(condition)), False
    chosen = facts.objects_where(condition) & facts.objects.counts
    return facts.objects.table["sample"].to_numpy()[chosen], True
