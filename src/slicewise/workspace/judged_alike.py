"""Scoring stored runs by one and the same evaluator, from the evidence that their tests left.

`core/model/evaluator_evidence.py` describes that evidence, and `sdk/rejudging.py` makes it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.arrays import is_among
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Dataset, Inferences, truth_hashes
from slicewise.core.model.evaluator_evidence import (
    TRUTH_COLUMN,
    Evidence,
    Rejudged,
    changed_figures,
    results_digest,
    results_in,
    results_table,
    samples_digest,
)
from slicewise.core.model.notes import Note, doubt, warning
from slicewise.core.model.records import RunRecord
from slicewise.core.model.reported import Reported
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.robustness.relations.plan import Plan, is_plan
from slicewise.core.tasks import judge
from slicewise.db.tables import OutcomesRow
from slicewise.workspace.storage import Storage

_CHANGED = "evaluator-changed"


class StoredRun:
    """A run with its inferences, results and evidence. Each is read when it is first used."""

    def __init__(self, storage: Storage, record: RunRecord) -> None:
        self._storage, self.record = storage, record

    @cached_property
    def inferences(self) -> Inferences:
        """The inferences that the run was made from."""
        with self._storage.reading() as session:
            revision_id = session.get_one(OutcomesRow, self.record.outcomes_id).revision_id
        return self._storage.inferences_as_of(revision_id)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The evaluator's results, indexed by sample id."""
        return results_table(self.inferences)

    @property
    def answers(self) -> pd.Series:
        """The inferences as Python gave them, as JSON by sample id."""
        return self._storage.answers(self.record.outcomes_id)

    @cached_property
    def reported(self) -> list[Reported]:
        """What the evaluator reported, in each of the run's configurations."""
        return self._storage.reported(self.record.reported_id) if self.record.reported_id else []

    @property
    def evidence(self) -> Sequence[Evidence]:
        """The evidence of this run's test, then of the model's earlier tests on other samples."""
        return self.reported[0].evidence if self.reported else []

    def findings_on(self, table: pd.DataFrame, dataset: Dataset) -> Iterator["Finding"]:
        """Yield how this run's evaluator judged another model, where the samples are unchanged.

        Args:
            table: The other model's results.
            dataset: The samples as they are now.
        """
        for evidence in self.evidence:
            ids = evidence.covered_ids(self.table)
            found = evidence.models.get(results_digest(table, ids))
            if found is not None and evidence.samples == samples_digest(dataset, ids):
                yield Finding(self, ids, found, evidence.unsteady)


@dataclass(frozen=True)
class Finding:
    """How the evaluator of the run `by` judged another model, on the samples `ids`."""

    by: StoredRun
    ids: pd.Index
    rejudged: Rejudged
    unsteady: Sequence[str]


def latest_first(one: StoredRun, other: StoredRun) -> list[tuple[StoredRun, StoredRun]]:
    """Return both orders of two runs. The later run leads first, as its evaluator is the newer."""
    return sorted([(one, other), (other, one)], key=lambda pair: pair[0].record.created_at)[::-1]


def is_judged_by_user(dataset: Dataset, configuration: Configuration) -> bool:
    """Return whether results on a dataset come from a user's evaluator or own relation."""
    if is_plan(dataset):
        return any(step.key is None for step in Plan(dataset).steps.values())
    # A batch describes its metrics in the same field, but there the user's code is the model.
    return configuration.evaluator is not None and dataset.records is not None


class JudgedAlike:
    """Scores one or two runs by the same user's evaluator, with doubts where it cannot.

    Args:
        storage: Where the runs are.
        runs: One run, or the baseline and the candidate.
        scope: The samples that they are to be scored on, with their ground truth.
        configuration: The one that they are to be scored in.
    """

    def __init__(
        self,
        storage: Storage,
        runs: Sequence[RunRecord],
        scope: Scope,
        configuration: Configuration,
    ) -> None:
        self._runs = [StoredRun(storage, run) for run in runs]
        self._dataset, self._configuration = scope.dataset, configuration
        shared = scope.dataset.ids[scope.rows]
        for run in self._runs:
            shared = shared[is_among(shared, run.table.index)]
        self._shared = shared
        self._findings: dict[StoredRun, list[Finding]] = {run: [] for run in self._runs}
        self._tables = {run: run.table for run in self._runs}
        # A built-in relation stores no result, and needs no evidence.
        has_result = [results_in(run.table.loc[shared]).notna().any(axis=1) for run in self._runs]
        self._unproven = shared[np.any(has_result, axis=0)]
        if len(self._runs) == 2:
            for by, other in latest_first(*self._runs):
                self._take_findings(by, other)

    def subjects(self, as_stored: Callable[[RunRecord], Subject]) -> list[Subject]:
        """Return the runs as one evaluator scores them. The last one carries any doubts.

        Args:
            as_stored: Opens a run with its stored outcomes.

        Raises:
            SlicewiseError: If the ground truth of every sample has changed since the tests.
        """
        doubts = [*self._truth_doubts(), *self._evidence_doubts(), *self._change_notes()]
        *others, last = (self._subject(run, as_stored) for run in self._runs)
        return [*others, replace(last, notes=(*last.notes, *doubts))]

    def _take_findings(self, by: StoredRun, other: StoredRun) -> None:
        """Apply to `other` the results that the evaluator of `by` gave for it."""
        if self._configuration not in by.record.configurations:
            return
        for finding in by.findings_on(other.table, self._dataset):
            is_covered = is_among(self._unproven, finding.ids)
            if is_covered.any():
                self._findings[other].append(finding)
                if finding.rejudged.ids:
                    covered = self._unproven[is_covered]
                    self._tables[other] = finding.rejudged.applied_to(self._tables[other], covered)
                self._unproven = self._unproven[~is_covered]

    def _subject(self, run: StoredRun, as_stored: Callable[[RunRecord], Subject]) -> Subject:
        record, table = run.record, self._tables[run]
        if not self._findings[run]:
            return as_stored(record)
        by = self._findings[run][0].by
        if table is run.table and self._configuration in record.configurations:
            return replace(as_stored(record), reported=self._reported(run))
        inferences = Inferences(
            ids=table.index,
            failed=np.zeros(len(table), dtype=bool),
            rows=table.reset_index(drop=True).assign(sample=np.arange(len(table), dtype=np.int32)),
            info=run.inferences.info | {"configurations": by.inferences.info.get("configurations")},
        )
        return Subject(
            name=record.model,
            outcomes=judge(self._dataset, inferences, self._configuration),
            threshold=record.threshold,
            notes=(f"Run {record.id} is scored here as the test of run {by.record.id} judged it.",),
            reported=self._reported(run),
        )

    def _reported(self, run: StoredRun) -> Reported:
        """Return the figures that the other run's evaluator gave. It kept no plots."""
        own, again = self._own_reported(run), self._reported_again(run)
        if self._tables[run] is run.table and not changed_figures(own.slices, again.slices):
            kept = {
                name: {**each, "plots": own.slices[name]["plots"]}
                for name, each in again.slices.items()
                if name in own.slices and own.slices[name]["of"] == each["of"]
            }
            return Reported({**own.slices, **again.slices, **kept}, again.better)
        return again

    def _own_reported(self, run: StoredRun) -> Reported:
        by_configuration = dict(zip(run.record.configurations, run.reported, strict=False))
        return by_configuration.get(self._configuration, Reported())

    def _reported_again(self, run: StoredRun) -> Reported:
        slices, by = {}, self._findings[run][0].by
        for finding in reversed(self._findings[run]):
            each = zip(finding.by.record.configurations, finding.rejudged.reported, strict=False)
            slices.update(dict(each).get(self._configuration, {}))
        return Reported(slices, self._own_reported(by).better)

    def _truth_doubts(self) -> Iterator[Note]:
        if self._dataset.records is None:
            return
        current = truth_hashes(self._dataset)[self._dataset.ids.get_indexer(self._shared)]
        judged_on = (table.loc[self._shared, TRUTH_COLUMN] for table in self._tables.values())
        is_stale = np.any([each.to_numpy() != current for each in judged_on], axis=0)
        if not is_stale.any():
            return
        finding = (
            f"The ground truth of {counted(int(is_stale.sum()), 'sample')} has changed since the "
            "evaluator judged the inferences."
        )
        if is_stale.all():
            raise SlicewiseError(f"{finding} {self._testing_again()}")
        yield doubt("evaluator-old-truth", finding, self._testing_again())

    def _evidence_doubts(self) -> Iterator[Note]:
        if not len(ids := self._unproven):
            return
        digests = [results_digest(run.table, ids) for run in self._runs]
        # A confirmation is kept with the candidate. The key keeps it from other baselines.
        if any(self._has_edited_samples(run) for run in self._runs):
            yield doubt(
                f"evaluator-old-metadata-{digests[0][:4]}{samples_digest(self._dataset, ids)[:4]}",
                "The metadata of some samples has changed since the evaluator was given them.",
                self._testing_again(),
            )
        elif len(set(digests)) > 1:
            old, new = (run.record.id for run in self._runs)
            yield doubt(
                f"evaluator-unknown-{digests[0][:8]}",
                f"Nothing shows that runs {old} and {new} were judged by the same evaluator, on "
                f"{counted(len(ids), 'sample')}.",
                self._testing_again(),
            )

    def _has_edited_samples(self, run: StoredRun) -> bool:
        waiting = self._unproven
        for evidence in run.evidence:
            ids = evidence.covered_ids(run.table)
            is_covered = is_among(waiting, ids)
            if is_covered.any() and evidence.samples != samples_digest(self._dataset, ids):
                return True
            waiting = waiting[~is_covered]
        return False

    def _testing_again(self) -> str:
        """Return the advice to test the candidate again."""
        *baselines, candidate = (run.record for run in self._runs)
        remedy = f"Test {quoted(candidate.model)} again on these samples"
        if baselines:
            remedy += f', with baselines=["run:{baselines[0].id}"]'
        return f"{remedy}, which infers nothing."

    def _change_notes(self) -> Iterator[Note]:
        for run, findings in self._findings.items():
            for finding in findings:
                if sign := self._sign_of_change(run, finding):
                    yield doubt(
                        _CHANGED,
                        f"The evaluator has changed since run {run.record.id}: {sign}. Both runs "
                        f"are scored here by that of run {finding.by.record.id}.",
                        "If the change is a mistake, undo it and test again.",
                    )
                    return
                if finding.unsteady:
                    names = examples(name.split("\t")[-1] for name in finding.unsteady)
                    yield warning(
                        f"The evaluator gives other values of {names} each time that it judges the "
                        "same inferences, so a change to it would not be noticed in those."
                    )

    def _sign_of_change(self, run: StoredRun, finding: Finding) -> str | None:
        """Return a phrase for what shows that the evaluator has changed, or None."""
        found = finding.rejudged
        if found.is_retested:
            return None
        if self._configuration not in run.record.configurations:
            return "it has other metrics, or another configuration"
        if found.changed:
            return f"it gives that run other results on {counted(found.changed, 'sample')}"
        if found.changed_elsewhere:
            samples = counted(found.changed_elsewhere, "sample")
            return f"it gives that run the same results, but another run others on {samples}"
        own, again = self._own_reported(run), self._reported_again(run)
        if figures := changed_figures(own.slices, again.slices) - set(finding.unsteady):
            return f"it reports another {examples(sorted(figures))} for that run"
        return None
