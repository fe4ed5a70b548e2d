"""Stored runs opened as evaluations and comparisons."""

from dataclasses import replace
from functools import lru_cache

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.judged import Subject
from slicewise.core.analysis.scope import Scope
from slicewise.core.configuration import Configuration
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.core.records import RunRecord, SuiteRecord
from slicewise.core.settings import Settings
from slicewise.core.tasks import settled
from slicewise.db import suites
from slicewise.db.tables import OutcomesRow, SuiteRow
from slicewise.workspace.runs import Runs
from slicewise.workspace.storage import Storage


class Results:
    """A result keeps what it has computed, so the latest few are kept and handed out again."""

    def __init__(self, storage: Storage) -> None:
        self._storage, self._runs = storage, Runs(storage)
        self._evaluation = lru_cache(maxsize=16)(self._evaluate)
        self._comparison = lru_cache(maxsize=8)(self._compare)

    def evaluation(
        self, run_id: int, settings: Settings | None, configuration: Configuration | None
    ) -> Evaluation:
        run = self._runs.get(run_id)
        settings = settings or self._suite(run).settings
        return self._evaluation(run.id, run.model, settings, self._settled(run, configuration))

    def comparison(
        self,
        baseline_id: int,
        candidate_id: int,
        settings: Settings | None,
        configuration: Configuration | None,
    ) -> Comparison:
        old, new = self._runs.get(baseline_id), self._runs.get(candidate_id)
        if old.dataset != new.dataset:
            raise SlicewiseError(
                f"Run {old.id} is on {quoted(old.dataset)} and run {new.id} on "
                f"{quoted(new.dataset)}. Only runs on one dataset can be compared."
            )
        names, settings = (old.model, new.model), settings or self._suite(new).settings
        return self._comparison(old.id, new.id, names, settings, self._settled(new, configuration))

    def _settled(self, run: RunRecord, configuration: Configuration | None) -> Configuration:
        if configuration is None or configuration in run.configurations:
            return configuration or run.configuration
        return settled(configuration, self._storage.newest_dataset(run.dataset).task)

    # The names are arguments only so that renaming a model misses the cache.
    def _evaluate(
        self, run_id: int, name: str, settings: Settings, configuration: Configuration
    ) -> Evaluation:
        run = self._runs.get(run_id)
        version_id = self._outcomes_row(run).dataset_version_id
        subject = self._subject(run, version_id, configuration)
        return Evaluation(subject, self._scope([run], version_id), settings)

    def _compare(
        self,
        baseline_id: int,
        candidate_id: int,
        names: tuple[str, str],
        settings: Settings,
        configuration: Configuration,
    ) -> Comparison:
        old, new = self._runs.get(baseline_id), self._runs.get(candidate_id)
        version_id = max(self._outcomes_row(run).dataset_version_id for run in (old, new))
        baseline, candidate = (self._subject(run, version_id, configuration) for run in (old, new))
        if old.suite_id != new.suite_id:
            note = f"Run {old.id} was made on another suite, and is scored here on the candidate's."
            baseline = replace(baseline, notes=(*baseline.notes, note))
        scope = self._scope([old, new], version_id)
        return Comparison(baseline, candidate, scope, settings)

    def _subject(self, run: RunRecord, version_id: int, configuration: Configuration) -> Subject:
        row = self._outcomes_row(run)
        notes = []
        if row.dataset_version_id != version_id:
            notes.append(f"Run {run.id} is scored here on the other run's newer ground truth.")
        if configuration not in run.configurations:
            notes.append(f"Run {run.id} is scored here in another configuration: {configuration}.")
        try:
            judged = self._storage.judged(version_id, row.revision_id, configuration)
        except SlicewiseError as error:
            raise SlicewiseError(f"Run {run.id}, of {quoted(run.model)}: {error}") from None
        outcomes = self._storage.outcomes(judged)
        return Subject(
            name=run.model, outcomes=outcomes, threshold=run.threshold, notes=tuple(notes)
        )

    def _scope(self, runs: list[RunRecord], version_id: int) -> Scope:
        scope = Scope.of_suite(self._storage.dataset(version_id), self._suite(runs[-1]))
        return scope.sliced_by([columns for run in runs for columns in run.slice_by])

    def _outcomes_row(self, run: RunRecord) -> OutcomesRow:
        with self._storage.reading() as session:
            return session.get_one(OutcomesRow, run.outcomes_id)

    def _suite(self, run: RunRecord) -> SuiteRecord:
        with self._storage.reading() as session:
            return suites.suite_record(session, session.get_one(SuiteRow, run.suite_id))
