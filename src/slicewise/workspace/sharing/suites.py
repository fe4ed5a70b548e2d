"""Adds a bundle's test cases and suites to a workspace, merging edits made on both sides.

The merge is three-way, as in git. `shared` is the last version that both sides have, `here` is the
newest in this workspace, and `arrived` is the newest in the bundle.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

from slicewise.core.messages import option_hint
from slicewise.core.model.conditions import Listed, from_json, to_json
from slicewise.core.model.data import Records, records_in
from slicewise.core.model.rules import from_document
from slicewise.core.model.rules.loosening import named_slices
from slicewise.core.phrases import counted, examples, quoted
from slicewise.db import bulk, datasets, suites
from slicewise.db.tables import CaseRow, SuiteRow
from slicewise.db.tags import without_tags
from slicewise.workspace.sharing import contents as c
from slicewise.workspace.sharing.arrival import Arrival, ClashError
from slicewise.workspace.sharing.ground_truth import Versions
from slicewise.workspace.sharing.lineage import History, Stamp, both_edits

_SuiteCases = list[list[CaseRow]]  # a suite's test cases, and then those that must pass
_REMEDY = "Make them the same, or confirm that these replace them" + option_hint("--replace") + "."


class SuiteMerger:
    """Adds the test cases and suites of one dataset, once its ground truth has been added.

    Args:
        arrival: The bundle's dataset, and the dataset here that it goes to.
        versions: The versions of the ground truth, as `add_versions` left them.

    Attributes:
        rows: The row here of each suite version in the bundle, in the bundle's order.
        before: The newest version of each suite before the merge, by name.
        later: The ids of the suite versions that the sender derived from one in `before`.
    """

    def __init__(self, arrival: Arrival, versions: Versions) -> None:
        self._arrival, self._session, self._versions = arrival, arrival.session, versions
        self._home = arrival.home.id
        self._truths = datasets.versions(self._session, self._home)
        self._digests = [bulk.digest_of(self._session, row.bulk_id) for row in self._truths]
        self.rows: list[SuiteRow] = []
        self.before = suites.newest(self._session, SuiteRow, self._home)
        self.later: set[int] = set()

    def merge(self) -> None:
        """Add the new versions, so that the newest of each test case and suite has all edits.

        If the bundle only adds older versions, the current one is copied so that it stays newest.

        Raises:
            ClashError: If both sides changed the same thing, and `replace` is not chosen.
        """
        session = self._session
        earlier = suites.newest(session, CaseRow, self._home)
        cases = self._add_cases()
        has_new_cases = suites.newest(session, CaseRow, self._home) != earlier
        is_edited = has_new_cases or self._versions.newest is not self._versions.before
        followed = self._follow_ground_truth() if is_edited and not self._arrival.is_new else []
        self._add_suites(cases)
        if followed:  # suites take up their new versions, as after a local edit
            suites.follow_edited_cases(session, self._home, followed)
        for name, row in suites.newest(session, SuiteRow, self._home).items():
            if name not in self.before or not self._is_same(row, self.before[name]):
                self._arrival.changes.append(
                    f"Its suite {quoted(name)} is now at version {row.version}."
                )

    def _add_cases(self) -> list[CaseRow]:
        """Add the new versions of test cases. Return the row of each version in the bundle."""
        given, rows = self._arrival.given.cases, []
        numbers = [
            None if each.version is None else self._versions.rows[each.version].version
            for each in given
        ]
        ours = suites.history(self._session, CaseRow, self._home)
        histories = _histories(
            [(row, self._case_stamp(row, row.dataset_version)) for row in ours],
            [(case, self._case_stamp(case, n)) for case, n in zip(given, numbers, strict=True)],
        )

        def add(case: CaseRow | c.Case, number: int | None) -> CaseRow:
            place = {"version": histories[case.name].next_version(), "dataset_version": number}
            return self._arrival.add(CaseRow, case, "name condition description", **place)

        for case, number in zip(given, numbers, strict=True):
            rows.append(histories[case.name].next_known() or add(case, number))
        for name, arrived in {row.name: row for row in rows}.items():
            history = histories[name]
            if history.is_buried:
                add(history.here, history.here.dataset_version)
            elif history.has_diverged:
                self._reconcile_case(history.shared, history.here, arrived)
        return rows

    def _reconcile_case(self, shared: CaseRow | None, here: CaseRow, arrived: CaseRow) -> None:
        """Save a version of a test case that has both sides' edits, or raise `ClashError`."""
        sides = shared, here, arrived
        merged, clashes = both_edits(*(_case_parts(each) for each in sides))
        if "condition" in clashes and (listed := _listed_by_both(*sides)):
            merged["condition"] = to_json(listed)
            clashes.remove("condition")
        if clashes and not self._arrival.choices.replace:
            raise ClashError(
                f"The test case {quoted(here.name)} was edited both here and there, and has "
                f"another {' and '.join(clashes)} on each side. " + _REMEDY
            )
        # A test case made from Python names the version of the ground truth that it was made on.
        if merged["condition"] == arrived.condition:
            number = arrived.dataset_version
        elif merged["condition"] == here.condition:
            number = here.dataset_version
        elif here.dataset_version or arrived.dataset_version:
            number = self._versions.newest.version
        else:
            number = None
        suites.save_case(
            self._session,
            self._home,
            here.name,
            from_json(merged["condition"]),
            arrived,
            description=merged.get("description", ""),
            dataset_version=number,
        )

    def _follow_ground_truth(self) -> list[CaseRow]:
        """Update the test cases made from Python to the newest ground truth, and return them.

        An edit of such a test case starts from the version of the ground truth that it names. If
        that version were left out of date, the next edit would undo the corrections made since.
        """
        newest, rows = self._versions.newest.version, []
        every = suites.newest(self._session, CaseRow, self._home).values()
        # Sorted, so that each version of the ground truth is read once.
        cases = sorted((e for e in every if e.dataset_version), key=attrgetter("dataset_version"))
        records = lru_cache(maxsize=1)(self._records)
        now = records(newest) if cases else {}
        for case in cases:
            listed = case.condition.get("samples", ())
            then = records(case.dataset_version)
            kept = [key for key in listed if key in now]
            if not kept or all(then.get(key) == now.get(key) for key in listed):
                rows.append(case)
                continue
            if lost := len(listed) - len(kept):
                self._arrival.notes.append(
                    f"The test case {quoted(case.name)} loses {counted(lost, 'sample')} that this "
                    "ground truth lacks."
                )
            rows.append(
                suites.save_case(
                    self._session, self._home, case.name, Listed(kept), case, dataset_version=newest
                )
            )
        return rows

    def _records(self, number: int) -> Records:
        """Load a version's samples and ground truth. It is empty unless made from Python."""
        bulk_id = self._truths[number - 1].bulk_id
        dataset = bulk.load_dataset(self._session, bulk_id, self._arrival.home.task)
        return {} if dataset.records is None else records_in(dataset, slice(None))

    def _add_suites(self, cases: list[CaseRow]) -> None:
        """Add the new versions of suites. `cases` is what `_add_cases` returned."""
        given = self._arrival.given.suites
        held = [
            [[cases[at] for at in suite.cases], [cases[at] for at in suite.must_pass]]
            for suite in given
        ]
        ours = suites.history(self._session, SuiteRow, self._home)
        histories = _histories(
            [(row, self._suite_stamp(row, self._cases_in(row))) for row in ours],
            [(s, self._suite_stamp(s, own)) for s, own in zip(given, held, strict=True)],
        )

        def add(suite: SuiteRow | c.Suite, own: _SuiteCases) -> SuiteRow:
            version = histories[suite.name].next_version()
            row = self._arrival.add(SuiteRow, suite, "name rules description", version=version)
            suites.add_cases(self._session, row.id, *own)
            return row

        for suite, own in zip(given, held, strict=True):
            self.rows.append(histories[suite.name].next_known() or add(suite, own))
            if histories[suite.name].follows_so_far:
                self.later.add(self.rows[-1].id)
        for name, arrived in {row.name: row for row in self.rows}.items():
            history = histories[name]
            if history.is_buried:
                add(history.here, self._cases_in(history.here))
            elif history.has_diverged:
                self._reconcile_suite(history.shared, history.here, arrived)

    def _reconcile_suite(self, shared: SuiteRow | None, here: SuiteRow, arrived: SuiteRow) -> None:
        """Save a version of a suite that has both sides' edits, or raise `ClashError`.

        With `replace`, nothing is merged, and the version that arrived stays the newest.
        """
        if self._arrival.choices.replace:
            self._arrival.notes.append(
                f"This version of the suite {quoted(here.name)} takes the place of another, which "
                f"stays as version {here.version}."
            )
            return
        sides = shared, here, arrived
        rules, clashes = both_edits(*(_suite_parts(each) for each in sides))
        description = rules.pop("description", "")
        every: list[_SuiteCases] = [self._cases_in(each) if each else [[], []] for each in sides]
        cases = self._cases_of_both([held[0] for held in every], clashes)
        must_pass = self._cases_of_both([held[1] for held in every], clashes)
        # One side may have taken out a test case that the other has made a rule about.
        removed = {case.name for held in every for case in held[0]} - {case.name for case in cases}
        clashes += sorted(removed & named_slices(from_document(without_tags(rules))))
        if clashes:
            raise ClashError(
                f"The suite {quoted(here.name)} has other rules here, for {examples(clashes)}. "
                + _REMEDY
            )
        suites.save_suite(
            self._session, self._home, here.name, cases, rules, must_pass, description
        )

    def _cases_of_both(self, sides: list[list[CaseRow]], clashes: list[str]) -> list[CaseRow]:
        """Merge both sides' edits of a suite's list of test cases.

        Args:
            sides: The list in the shared version, the one here, and the one that arrived.
            clashes: Gets the name of each test case that one side edited and the other removed.
        """
        newest = suites.newest(self._session, CaseRow, self._home)
        conditions = [{case.name: case.condition for case in side} for side in sides]
        merged, edited_twice = both_edits(*conditions)
        for name in edited_twice:
            if all(name in side for side in conditions[1:]):
                merged[name] = newest[name].condition  # `_add_cases` has merged both edits
            else:
                clashes.append(name)
        offered = [*sides[1], *sides[2], *newest.values()]
        rows = {case.name: case for case in offered if merged.get(case.name) == case.condition}
        return [rows[name] for name in merged]

    def _is_same(self, one: SuiteRow, other: SuiteRow) -> bool:
        stamps = [self._suite_stamp(row, self._cases_in(row)) for row in (one, other)]
        return stamps[0].contents == stamps[1].contents

    def _cases_in(self, row: SuiteRow) -> _SuiteCases:
        return [suites.cases_of(self._session, row.id, must_pass=kind) for kind in (False, True)]

    def _case_stamp(self, case: CaseRow | c.Case, number: int | None) -> Stamp:
        """Return what identifies a test case's version. `number` is that of its ground truth."""
        truth = self._digests[number - 1] if number else None
        contents = case.name, _hashed(case.condition), case.description, truth
        return Stamp(contents, case.created_at)

    def _suite_stamp(self, suite: SuiteRow | c.Suite, held: _SuiteCases) -> Stamp:
        cases = tuple(
            tuple(self._case_stamp(case, case.dataset_version).contents for case in kind)
            for kind in held
        )
        return Stamp((_hashed(suite.rules), suite.description, cases), suite.created_at)


def _histories(
    ours: Sequence[tuple[Any, Stamp]], theirs: Sequence[tuple[Any, Stamp]]
) -> dict[str, History]:
    """Return the history of each test case or suite in the bundle, by its name."""
    rows, stamps = defaultdict(list), defaultdict(list)
    for row, stamp in ours:
        rows[row.name].append((row, stamp))
    for given, stamp in theirs:
        stamps[given.name].append(stamp)
    return {name: History(rows[name], own) for name, own in stamps.items()}


def _hashed(document: c.Json) -> Hashable:
    """Hash a document for quick comparison, since a test case may list many thousands of ids."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).digest()


def _case_parts(row: CaseRow | None) -> dict[str, Any]:
    """Return the parts of a test case that are merged separately."""
    return {"condition": row.condition, "description": row.description or None} if row else {}


def _suite_parts(row: SuiteRow | None) -> dict[str, Any]:
    """Return the parts of a suite that are merged separately, other than its test cases."""
    return row.rules | {"description": row.description or None} if row else {}


def _listed_by_both(*sides: CaseRow | None) -> Listed | None:
    """Merge two edits of a test case that lists sample ids, keeping additions and removals.

    The result is None if any side is another kind of condition, or if no sample is left.
    """
    members = []
    for condition in (from_json(row.condition) if row else Listed([]) for row in sides):
        if type(condition) is not Listed or condition.objects is not None:
            return None
        members.append(dict.fromkeys(condition.samples, True))
    merged, _ = both_edits(*members)
    return Listed(list(merged)) if merged else None
