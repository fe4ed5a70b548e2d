"""`workspace.suites`: test cases, and the suites that group them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from sqlmodel import Session

from slicewise.core.analysis.breakdown.figures import FURTHER_FIGURES, figures_among
from slicewise.core.analysis.scoring.pricing import NEEDS_TWO_CLASSES, checked_costs
from slicewise.core.analysis.scoring.primary_metric import primary_named
from slicewise.core.analysis.scoring.scope import Scope, as_applied
from slicewise.core.analysis.slices.discovery import Finding
from slicewise.core.analysis.verdict.applying_rules import check_metrics
from slicewise.core.analysis.verdict.checks import Check
from slicewise.core.analysis.verdict.gap_rules import gap_metric
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Condition, OneOf, Region, atoms
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Dataset
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.records import CaseRecord, SuiteRecord
from slicewise.core.model.regions import in_full
from slicewise.core.model.rules import ALL_SAMPLES, Rules
from slicewise.core.model.rules.edits import with_both_edits
from slicewise.core.model.rules.notation import written
from slicewise.core.phrases import examples, quoted
from slicewise.core.tasks import settled, task_for, task_named
from slicewise.core.tasks.costs import expected_cost
from slicewise.core.tasks.metrics import Metric
from slicewise.db import datasets, runs, suites
from slicewise.db.kept_connections import connections_kept
from slicewise.db.tables import CaseRow, SuiteRow
from slicewise.db.tags import tags_in, with_tags
from slicewise.workspace.catalog.names import checked_name, checked_tags, fitted_name, numbered
from slicewise.workspace.catalog.primary_metric import primary_metric_of
from slicewise.workspace.storage import Storage

_MOST_CASES_AT_ONCE = 1000


class Suites:
    """The test cases and test suites of each dataset.

    A test case is a named condition on samples, and a suite groups test cases with rules. Both are
    versioned: an edit adds a version, and never changes an old one.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def count(self, dataset: str, condition: Condition) -> int:
        """Count the dataset's samples that meet a condition, or hold an object that does.

        Args:
            dataset: The dataset's name.
            condition: The condition to test, on the dataset's newest version.
        """
        return len(np.unique(columns_of(self._storage.newest_dataset(dataset)).meeting(condition)))

    def count_objects(self, dataset: str, condition: Condition) -> int | None:
        """Count the objects that meet a condition. Return None if it selects whole samples.

        Args:
            dataset: The dataset's name.
            condition: The condition to test, on the dataset's newest version.
        """
        facts = columns_of(self._storage.newest_dataset(dataset))
        return len(facts.meeting(condition)) if facts.picks_objects(condition) else None

    def cases(self, dataset: str, *, history: bool = False) -> list[CaseRecord]:
        """Return the newest version of each of a dataset's test cases.

        Args:
            dataset: The dataset's name.
            history: Whether to include the older versions.
        """
        with self._storage.reading() as session:
            rows = suites.history(session, CaseRow, datasets.named(session, dataset).id)
            kept = rows if history else {row.name: row for row in rows}.values()
            return [suites.case_record(row, dataset) for row in kept]

    def in_full(self, dataset: str, condition: Condition) -> Condition | None:
        """Return a condition that was abridged for a URL, or None if a cluster in it is gone.

        Its regions are looked for among the dataset's clusters, and in its test cases.
        """

        def known(name: str) -> Iterator[Region]:
            yield from columns_of(self._storage.newest_dataset(dataset)).clusters.regions_named(
                name
            )
            saved = (a for case in self.cases(dataset, history=True) for a in atoms(case.condition))
            yield from (each for each in saved if isinstance(each, Region) and each.name == name)

        return in_full(condition, known)

    def save_case(
        self, dataset: str, name: str, condition: Condition, *, edits: CaseRecord | None = None
    ) -> CaseRecord:
        """Create a test case, or its next version. Suites that hold it get a new version too.

        Args:
            dataset: The dataset's name.
            name: The test case's name.
            condition: The condition that picks its samples or objects.
            edits: The version that you began to edit. If someone has saved a later one, the call is
                refused, so that their change is not lost.

        Raises:
            SlicewiseError: If no sample meets the condition, or there is a version after `edits`.
        """
        name = checked_name(name, "test case")
        with self._storage.lock("suites", dataset):
            newest = next((case for case in self.cases(dataset) if case.name == name), None)
            if (
                edits
                and newest
                and newest.id != edits.id
                and not _same(newest.condition, condition)
            ):
                raise SlicewiseError(
                    f"Someone saved version {newest.version} of {quoted(name)} meanwhile: "
                    f"{newest.condition}. Load it, and make your edit again."
                )
            return self._save_cases(dataset, {name: condition})[0]

    def save_cases_by(self, dataset: str, column: str) -> list[CaseRecord]:
        """Save one test case per value of a column, and return them.

        Args:
            dataset: The dataset's name.
            column: The column of metadata.

        Raises:
            SlicewiseError: If the column has more than 1,000 values.
        """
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
        """Return the newest version of each suite.

        Args:
            dataset: The name of the dataset whose suites to list. By default, all datasets.
            history: Whether to include the older versions.
        """
        with self._storage.reading() as session:
            if dataset is None:
                ids = [version.dataset_id for version in datasets.latest(session)]
            else:
                ids = [datasets.named(session, dataset).id]
            rows = [row for each in ids for row in suites.history(session, SuiteRow, each)]
            kept = rows if history else {(row.dataset_id, row.name): row for row in rows}.values()
            return [suites.suite_record(session, row) for row in kept]

    def get(self, dataset: str, name: str = ALL_SAMPLES, version: int | None = None) -> SuiteRecord:
        """Return one version of a suite.

        Args:
            dataset: The dataset's name.
            name: The suite's name. Every dataset has the suite "All samples".
            version: The number of the version. By default, the newest.

        Raises:
            SlicewiseError: If the dataset, the suite or the version is unknown.
        """
        with self._storage.reading() as session:
            rows = suites.history(session, SuiteRow, datasets.named(session, dataset).id)
            found = [row for row in rows if row.name == name and version in (None, row.version)]
            if found:
                return suites.suite_record(session, found[-1])
        wanted = quoted(name) if version is None else f"{quoted(name)} in version {version}"
        raise SlicewiseError(f"The dataset {quoted(dataset)} has no suite {wanted}.")

    @connections_kept()
    def save(
        self,
        dataset: str,
        name: str,
        cases: Sequence[str] = (),
        *,
        must_pass: Sequence[str] = (),
        rules: Rules | None = None,
        description: str | None = None,
        tags: Iterable[str] | None = None,
    ) -> SuiteRecord:
        """Create a suite, or its next version. Saving what is there already makes no version.

        The rules that are given replace all of the suite's. To change some and keep what others
        have saved since, use `edit`. No other suite changes: one that holds a test case of the same
        name keeps its own version of it.

        Args:
            dataset: The dataset's name.
            name: The suite's name.
            cases: Names of saved test cases. Unless the rules say otherwise, a suite of named cases
                holds only their samples.
            must_pass: Names of saved test cases in which a candidate may make no mistake.
            rules: The suite's rules. Any test cases that they define are saved too.
            description: Free text. By default the earlier description is kept.
            tags: Words to find it by. By default the earlier tags are kept.

        Raises:
            SlicewiseError: If a test case is unknown or empty, or the rules do not fit the dataset.
        """
        name = checked_name(name, "suite")
        narrow = name != ALL_SAMPLES and (bool(cases) or rules is None)
        rules = rules or Rules()
        saved = {case.name: case.condition for case in self.cases(dataset)}
        defined = {**rules.cases, **rules.must_pass}
        if unknown := [case for case in (*cases, *must_pass) if case not in saved | defined]:
            raise SlicewiseError(f"There is no test case {examples(unknown)}. Save it first.")
        held, musts = ({n: (saved | defined)[n] for n in kind} for kind in (cases, must_pass))
        rules = replace(
            rules,
            samples=rules.samples or ("cases" if narrow else "all"),
            cases={**held, **rules.cases},
            must_pass={**musts, **rules.must_pass},
        )
        changed = {n: c for n, c in defined.items() if n not in saved or not _same(c, saved[n])}
        before = (c for s in self.all(dataset) if s.name == name for c in (*s.cases, *s.must_pass))
        kept = [c for c in before if c.name in changed and _same(c.condition, changed[c.name])]
        changed = {n: c for n, c in changed.items() if n not in {case.name for case in kept}}
        newest = self._storage.newest_dataset(dataset)
        check_storable(newest, name, rules, changed)
        if costs := checked_costs(rules, task_named(newest.task)):
            costs.check_columns(newest)
            if expected_cost not in task_named(newest.task).metrics_on(newest):
                raise SlicewiseError(NEEDS_TWO_CLASSES)
        if rules.metric is not None:
            primary_named(rules.metric, self.metrics(dataset))
        for gap in rules.gaps:
            gap_metric(gap, self.gap_metrics(dataset))
        if rules.margins or rules.limits:
            task = task_named(newest.task)
            check_metrics(
                rules,
                [*self.metrics(dataset), *task.metrics, task.pass_rate],
                self.reported_metrics(dataset),
            )
        with self._storage.writing() as session:
            dataset_id = datasets.named(session, dataset).id
            _store_cases(session, dataset_id, changed)
            known = suites.newest(session, CaseRow, dataset_id)
            known |= {case.name: session.get_one(CaseRow, case.id) for case in kept}
            rows, must_rows = ([known[n] for n in kind] for kind in (rules.cases, rules.must_pass))
            if tags is None:
                earlier = suites.newest(session, SuiteRow, dataset_id).get(name)
                tags = tags_in(earlier.rules) if earlier else ()
            others = with_tags(replace(rules, cases={}, must_pass={}).to_dict(), checked_tags(tags))
            row = suites.save_suite(session, dataset_id, name, rows, others, must_rows, description)
            return suites.suite_record(session, row)

    def edit(self, suite: SuiteRecord, rules: Rules) -> SuiteRecord:
        """Save an edit of one version of a suite, and keep what others have saved since.

        Args:
            suite: The version that the edit began from.
            rules: Its rules, edited.

        Raises:
            SlicewiseError: If a later version changes the same rule or test case in another way.
        """
        with self._storage.lock("suites", suite.dataset):
            newest = self.get(suite.dataset, suite.name)
            if newest.id != suite.id:
                rules = with_both_edits(suite.rules, newest.rules, rules)
            return self.save(suite.dataset, suite.name, rules=rules)

    def add(
        self,
        suite: SuiteRecord,
        case: str | Condition | Finding,
        *,
        must_pass: bool = False,
        name: str | None = None,
    ) -> SuiteRecord:
        """Make the suite's next version, with one more test case.

        Args:
            suite: The suite. Its newest version is built on.
            case: A saved test case's name, or a condition or a finding to save as a test case that
                is named after it. A finding also adds any margin that is needed to enforce it.
            must_pass: Whether a candidate may make no mistake in this test case.
            name: A name of your own for the test case that a condition or a finding makes.

        Raises:
            SlicewiseError: If the test case is unknown, no sample meets its condition, or another
                test case has the name.
        """
        with self._storage.lock("suites", suite.dataset):  # or two at once would lose one's case
            return self._add(suite, case, must_pass, name)

    def accept(self, suite: SuiteRecord, *losses: Check, reason: str) -> SuiteRecord:
        """Make the suite's next version, in which some losses no longer fail a candidate.

        Args:
            suite: The suite. Its newest version is built on.
            losses: Some of a comparison's `losses`. Each is accepted at about its present size.
            reason: Why the losses are accepted. It is shown with every verdict that rests on it.
        """
        accepted = [loss.acceptance(reason) for loss in losses]
        with self._storage.lock("suites", suite.dataset):
            rules = self.get(suite.dataset, suite.name).rules
            return self.save(suite.dataset, suite.name, rules=rules.accepting(accepted))

    def _add(
        self, suite: SuiteRecord, case: str | Condition | Finding, must_pass: bool, name: str | None
    ) -> SuiteRecord:
        saved = {each.name: each.condition for each in self.cases(suite.dataset)}
        rules = self.get(suite.dataset, suite.name).rules
        finding = case if isinstance(case, Finding) else None
        if not isinstance(case, str) and name and name.strip():
            condition = case.condition if isinstance(case, Finding) else case
            case = checked_name(name, "test case")
            if not _same(saved.setdefault(case, condition), condition):
                raise SlicewiseError(f"There is a test case {quoted(case)}. Choose another name.")
        elif not isinstance(case, str):
            condition = case.condition if isinstance(case, Finding) else case
            names = numbered(fitted_name(str(condition)))
            # A test case that holds the same already needs only the finding's margin.
            names = chain(
                (n for n, c in rules.cases.items() if finding and _same(c, condition)), names
            )
            case = next(n for n in names if _same(saved.setdefault(n, condition), condition))
        if case not in saved:
            raise SlicewiseError(f"There is no test case {quoted(case)}. Save it first.")
        if must_pass:
            rules = replace(rules, must_pass={**rules.must_pass, case: saved[case]})
        elif finding:
            rules = finding.added_to(rules, case)
        else:
            rules = replace(rules, cases={**rules.cases, case: saved[case]})
        return self.save(suite.dataset, suite.name, rules=rules)

    def metrics(self, dataset: str) -> list[Metric]:
        """Return the metrics that rules on a dataset can name.

        A metric such as AP_far exists only once a run has been configured for it.
        """
        with self._storage.reading() as session:
            own = [run for run in runs.records(session) if run.dataset == dataset]
            usual = task_named(datasets.named(session, dataset).task)
        if not own:  # a dataset of given scores declares its own metrics
            usual = task_for(settled(None, self._storage.newest_dataset(dataset)))
        tasks = [usual, *(task_for(each) for run in own[::-1] for each in run.configurations)]
        given = {key for run in own for each in run.configurations.values() for key in each}
        if given:
            given |= {each.key for each in usual.metrics_on(self._storage.newest_dataset(dataset))}
        found = {metric.key: metric for task in tasks for metric in task.metrics}
        return [metric for key, metric in found.items() if key in given or not given]

    def gap_metrics(self, dataset: str) -> list[Metric]:
        """Return what a rule on a gap can name: the metrics, and a few more figures."""
        task = task_named(self._storage.newest_dataset(dataset).task)
        return figures_among([*self.metrics(dataset), task.pass_rate, *FURTHER_FIGURES])

    def primary_metric(
        self,
        dataset: str,
        suite: SuiteRecord | None = None,
        configuration: Configuration | None = None,
    ) -> Metric:
        """Return the metric that a suite's margin is on.

        Args:
            dataset: The dataset's name.
            suite: The suite. With None, the result is the default for rules that choose none.
            configuration: How runs are judged. By default, as the dataset's last run was.
        """
        return primary_metric_of(self._storage, dataset, suite, configuration)

    def reported_metrics(self, dataset: str) -> list[Metric]:
        """Return the metrics that your own code has reported for whole test cases of a dataset.

        A `Limit` can name them.
        """
        with self._storage.reading() as session:
            ids = {run.reported_id for run in runs.records(session) if run.dataset == dataset}
        every = (each for at in ids if at for each in self._storage.reported(at))
        return list({metric.key: metric for each in every for metric in each.metrics}.values())

    def is_exact_by_default(self, dataset: str) -> bool:
        """Return whether the rule `exact` is on for a dataset when the rules do not set it."""
        return bool(as_applied(Rules(), self._storage.newest_dataset(dataset)).exact)

    def slice_names(self, dataset: str, rules: Rules) -> list[str]:
        """Return the names of the slices that rules would have on a dataset's newest version.

        Args:
            dataset: The dataset's name.
            rules: The rules, which need not have been saved.
        """
        scope = Scope.under(self._storage.newest_dataset(dataset), rules, are_stored=True)
        return [each.name for each in scope.slices]

    def _save_cases(self, dataset: str, conditions: Mapping[str, Condition]) -> list[CaseRecord]:
        Rules(cases=conditions)  # refuses a name that rules could not refer to
        newest = self._storage.newest_dataset(dataset)
        _check_met(newest, conditions.values())
        conditions = {
            name: columns_of(newest).clusters.with_regions(c) for name, c in conditions.items()
        }
        with self._storage.writing() as session:
            dataset_id = datasets.named(session, dataset).id
            rows = _store_cases(session, dataset_id, conditions)
            suites.follow_edited_cases(session, dataset_id, rows)
            return [suites.case_record(row, dataset) for row in rows]


def check_storable(
    dataset: Dataset, suite: str, rules: Rules, new: Mapping[str, Condition] | None = None
) -> None:
    """Check that rules can be saved as a suite on a dataset.

    Args:
        dataset: The dataset's contents.
        suite: The suite's name.
        rules: Its rules.
        new: The test cases that are not saved yet. By default, all that the rules define.

    Raises:
        SlicewiseError: If a name is invalid, a new test case is empty, or the rules do not fit the
            dataset.
    """
    new = {**rules.cases, **rules.must_pass} if new is None else new
    if rules.samples == "cases" and checked_name(suite, "suite") == ALL_SAMPLES:
        raise SlicewiseError(f"The suite {suite!r} holds every sample. Choose another name.")
    if rules.samples == "cases" and not rules.cases:
        raise SlicewiseError("A suite needs at least one test case, unless it holds all samples.")
    for case in new:
        if checked_name(case, "test case") != case:
            raise SlicewiseError(f"Take the spaces off the ends of the name {quoted(case)}.")
    _check_met(dataset, new.values())
    Scope.under(dataset, rules, are_stored=True).check()


def _store_cases(
    session: Session, dataset_id: int, conditions: Mapping[str, Condition]
) -> list[CaseRow]:
    earlier = suites.newest(session, CaseRow, dataset_id)
    return [
        suites.save_case(session, dataset_id, name, condition, earlier.get(name))
        for name, condition in conditions.items()
    ]


def _same(condition: Condition, other: Condition) -> bool:
    return written(condition) == written(other)


def _check_met(dataset: Dataset, conditions: Iterable[Condition]) -> None:
    for condition in conditions:
        if not len(columns_of(dataset).meeting(condition)):
            raise SlicewiseError(f"No sample meets the condition {condition}. Loosen it.")
