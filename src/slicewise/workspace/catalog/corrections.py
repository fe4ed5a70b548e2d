"""Previewing what checked files would change in a stored dataset."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from slicewise.core.analysis.scoring.case_faults import fault_of_case
from slicewise.core.analysis.scoring.embedding_notes import notes_on_embeddings
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.dataset_changes import DatasetChanges, changes_between
from slicewise.core.model.conditions import Condition
from slicewise.core.model.data import Dataset
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.notes import Note, as_notes
from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.phrases import counted, quoted

if TYPE_CHECKING:
    from slicewise.workspace import Workspace

MOST_VERDICTS = 6  # each takes two comparisons


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseChange:
    """A test case whose samples, or their ground truth, a correction changes.

    Attributes:
        name: The test case's name.
        before: How many samples it holds now.
        after: How many it would hold.
        lost: How many of those that it holds now it would lose.
        fault: Why it would then block a pass, if it would.
    """

    name: str
    before: int
    after: int
    lost: int
    fault: str | None

    def __str__(self) -> str:
        if self.fault:
            return self.fault + " That blocks a pass."
        case, count = f"The test case {quoted(self.name)}", counted(self.after, "sample")
        if self.before == self.after:
            return f"{case} still has {count}, and some of them change."
        return f"{case} goes from {self.before:,} to {count}."


@dataclass(frozen=True, slots=True, kw_only=True)
class VerdictChange:
    """A verdict on a dataset as it is, and as it would be.

    Attributes:
        suite: The name of the suite that the verdict is on.
        baseline: The baseline's name. None for a first model.
        candidate: The candidate's name.
        before: The outcome now: `pass`, `fail` or `undecided`, or `none` if the runs cannot be
            scored.
        after: The outcome with the correction.
        reason: The reason for the outcome with the correction.
    """

    suite: str
    baseline: str | None
    candidate: str
    before: str
    after: str
    reason: str

    def __str__(self) -> str:
        against = f" against {quoted(self.baseline)}" if self.baseline else ""
        which = f"The verdict on {quoted(self.candidate)}{against}, on {quoted(self.suite)},"
        if self.before == self.after:
            return f"{which} stays {self.after}."
        return f"{which} goes from {self.before} to {self.after}. " + self.reason


class Correction:
    """What a check's ground truth and metadata would change in its stored dataset.

    Attributes:
        dataset: The dataset's name.
        changes: The samples, labels and values that change.
    """

    def __init__(self, workspace: "Workspace", check: ImportCheck, version_id: int) -> None:
        self._workspace, self._check = workspace, check
        self._old, self._new = workspace._storage.dataset(version_id), check.accepted().dataset
        self.dataset = workspace._results.dataset_of_version(version_id)
        self.changes: DatasetChanges = changes_between(self._old, self._new)

    @cached_property
    def cases(self) -> list[CaseChange]:
        """The test cases that would change. Those that would be empty or invalid come first."""
        suites = self._workspace.suites
        held = [c for suite in suites.all(self.dataset) for c in (*suite.cases, *suite.must_pass)]
        every = {case.id: case for case in (*suites.cases(self.dataset), *held)}.values()
        found = (self._case_change(case.name, case.condition) for case in every)
        return sorted(filter(None, found), key=lambda change: change.fault is None)

    @cached_property
    def verdicts(self) -> list[VerdictChange]:
        """The verdicts that matter most, each worked out without the correction and with it.

        They are that of the model in production, and on each suite those of the newest models
        against it. With none in production, it is that of the two newest models.
        """
        pairs = list(self._pairs())[:MOST_VERDICTS]
        return [self._verdict_change(runs, suite) for runs, suite in pairs]

    @property
    def warnings(self) -> list[Note]:
        """What is amiss with the embeddings, if the correction changes them."""
        return as_notes(notes_on_embeddings(self._new)) if self.changes.embeddings else []

    @property
    def needs_confirming(self) -> bool:
        """Whether it changes labels or stored values, or takes samples out of a test case."""
        if self.changes.overwrites:
            return True
        return any(column.filled for column in self.changes.columns if not column.is_new) and any(
            case.lost for case in self.cases
        )

    def summary(self, *, with_verdicts: bool = True) -> list[str]:
        """Return a sentence for each change.

        Args:
            with_verdicts: Whether to include the verdicts, which take the most time to work out.
        """
        verdicts = self.verdicts if with_verdicts else []
        return [*self.changes.sentences, *map(str, self.cases), *map(str, verdicts)]

    def _case_change(self, name: str, condition: Condition) -> CaseChange | None:
        before, after = (_members(each, condition) for each in (self._old, self._new))
        fault = fault_of_case(self._new, name, condition)
        is_new_fault = fault is not None and fault != fault_of_case(self._old, name, condition)
        if before == after and after.isdisjoint(self.changes.relabelled) and not is_new_fault:
            return None
        return CaseChange(
            name=name, before=len(before), after=len(after), lost=len(before - after), fault=fault
        )

    def _pairs(self) -> Iterator[tuple[list[RunRecord], SuiteRecord]]:
        """Yield the runs and the suite of each verdict that `verdicts` describes."""
        workspace = self._workspace
        if release := workspace.decisions.production(self.dataset):
            runs = [run for run in (release.baseline, release.candidate) if run]
            yield runs, workspace.suites.get(self.dataset, release.candidate.suite)
        active = {model.name for model in workspace.models.all()}
        every = [r for r in workspace.runs.all() if r.dataset == self.dataset and r.model in active]
        for name in dict.fromkeys(run.suite for run in reversed(every)):
            suite = workspace.suites.get(self.dataset, name)
            own = [run for run in every if run.suite == name]
            usual = list(
                {
                    run.model: run for run in [*own, *workspace.runs.representative_last(own)]
                }.values()
            )
            if production := workspace.decisions.production_run(self.dataset, suite):
                others = [run for run in usual if not workspace.decisions.is_in_production(run)]
                for run in reversed(others[-2:]):
                    yield [production, run], suite
            else:
                yield usual[-2:], suite

    def _verdict_change(self, runs: list[RunRecord], suite: SuiteRecord) -> VerdictChange:
        before, _ = self._verdict(runs, suite, None)
        after, reason = self._verdict(runs, suite, self._check.without_inferences())
        return VerdictChange(
            suite=suite.name,
            baseline=runs[0].model if len(runs) == 2 else None,
            candidate=runs[-1].model,
            before=before,
            after=after,
            reason=reason,
        )

    def _verdict(
        self, runs: list[RunRecord], suite: SuiteRecord, check: ImportCheck | None
    ) -> tuple[str, str]:
        try:
            question = self._workspace.resolve(runs=runs, check=check, suite=suite)
            verdict = (question.comparison() if len(runs) == 2 else question.evaluation()).verdict
        except SlicewiseError as error:
            return "none", error.message
        return verdict.outcome, verdict.reason


def _members(dataset: Dataset, condition: Condition) -> set[str]:
    """Return the ids of the samples that meet a condition, or none if it cannot be applied."""
    try:
        return set(dataset.ids[columns_of(dataset).meeting(condition)].tolist())
    except SlicewiseError:
        return set()
