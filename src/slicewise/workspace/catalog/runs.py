"""`workspace.runs`: making, listing and repeating runs."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

import pandas as pd

from slicewise.core.account import user_name
from slicewise.core.analysis.verdict.doubts import Doubt
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.model.rules import SliceBy
from slicewise.core.model.settings import check_threshold
from slicewise.core.phrases import quoted
from slicewise.core.tasks import settled
from slicewise.db import bulk, datasets, models, revisions, runs
from slicewise.db.kept_connections import connections_kept
from slicewise.db.tables import OutcomesRow, RevisionRow
from slicewise.workspace.catalog.datasets import Datasets
from slicewise.workspace.catalog.models import Models
from slicewise.workspace.catalog.primary_metric import primary_metric_of
from slicewise.workspace.catalog.run_making import make_run, score_and_store
from slicewise.workspace.catalog.staleness import Staleness, staleness_of, tried_thresholds
from slicewise.workspace.catalog.suites import Suites
from slicewise.workspace.judged_alike import StoredRun
from slicewise.workspace.storage import Storage

_LARGEST_ID = 2**63 - 1


class Runs:
    """The stored runs. A run is one model's inferences, scored on one version of a suite."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def all(self) -> list[RunRecord]:
        """Return every run, oldest first."""
        with self._storage.reading() as session:
            return runs.records(session)

    def get(self, run: RunRecord | int) -> RunRecord:
        """Return a run's current record, given its id or an earlier record.

        Raises:
            SlicewiseError: If there is no such run.
        """
        run_id = run.id if isinstance(run, RunRecord) else int(run)
        with self._storage.reading() as session:
            found = runs.records(session, run_id) if 0 < run_id <= _LARGEST_ID else []
        if not found:
            raise SlicewiseError(f"There is no run {run_id}. `slicewise runs` lists them.")
        return found[0]

    def several(self, wanted: Sequence[RunRecord | int]) -> list[RunRecord]:
        """Return what `get` does for each of some runs. For many, it takes a single query."""
        known = {run.id: run for run in self.all()} if len(wanted) > 2 else {}
        ids = (run.id if isinstance(run, RunRecord) else run for run in wanted)
        return [known.get(each) or self.get(each) for each in ids]

    def run(
        self,
        model: str,
        suite: SuiteRecord,
        *,
        slice_by: SliceBy = (),
        threshold: float | None = None,
        configurations: Sequence[Configuration] = (),
    ) -> RunRecord:
        """Score a model's current inferences on the newest version of the suite's dataset.

        Args:
            model: The model's name.
            suite: The suite to run it on.
            slice_by: Columns to slice by, in addition to those in the suite's rules.
            threshold: The score threshold. By default it is the one that the model is deployed
                with.
            configurations: The ways to judge the inferences. Each gets its own metrics.

        Returns:
            The new run, or the earlier one if exactly the same was run before.

        Raises:
            SlicewiseError: If the model is unknown, or has no inferences on the dataset.
        """
        return make_run(
            self._storage,
            model,
            suite,
            slice_by=slice_by,
            threshold=threshold,
            configurations=configurations,
        )

    def answer(self, run: RunRecord, sample: str) -> dict[str, Any]:
        """Return what a model that was tested from Python gave for one sample.

        Args:
            run: The model's run.
            sample: The sample's id.

        Returns:
            The `inference` and any `metadata`, as plain JSON. It is empty if the run has none for
            that sample.
        """
        found: dict[str, Any] = json.loads(self._storage.answers(run.outcomes_id).get(sample, "{}"))
        return found

    def staleness(self, runs: Iterable[RunRecord]) -> dict[int, Staleness]:
        """Return what has changed since each of some runs was made, by the run's id."""
        return staleness_of(self._storage, runs)

    def load(self, run: RunRecord) -> StoredRun:
        """Return a run with its inferences and results, which are read when first used."""
        return StoredRun(self._storage, run)

    @connections_kept()
    def listing(self) -> list[dict[str, Any]]:
        """Return every run as plain JSON.

        `metric` is the key of its suite's primary metric, and `outdated` says in words what has
        changed since. A run on sample weights has `weighted_by`.
        """
        every = self.all()
        staleness = self.staleness(every)
        suites = {each.id: each for each in Suites(self._storage).all(history=True)}

        @cache
        def primary(suite_id: int, configuration: Configuration) -> str:
            suite = suites[suite_id]
            return primary_metric_of(self._storage, suite.dataset, suite, configuration).key

        @cache
        def weights(dataset: str, version: int) -> dict[str, str]:
            column = Datasets(self._storage).weighted_by(dataset, version)
            return {} if column is None else {"weighted_by": column}

        return [
            run.to_dict()
            | weights(run.dataset, run.dataset_version)
            | {"metric": primary(run.suite_id, run.configuration)}
            | {"outdated": str(staleness[run.id]) or None}
            for run in every
        ]

    def representative_last(self, runs: Iterable[RunRecord]) -> list[RunRecord]:
        """Sort runs so that each model's representative run comes after its other runs.

        That is its latest run of its newest inferences, unless that run is at a threshold which was
        only tried for a decision.
        """
        tried = tried_thresholds(self._storage)

        def rank(run: RunRecord) -> tuple[int, bool, int, int]:
            is_own = (run.dataset, run.model, run.threshold) not in tried
            return run.revision, is_own, run.dataset_version, run.id

        return sorted(runs, key=rank)

    def outdated(self, dataset: str) -> list[RunRecord]:
        """Return the runs on a dataset that should be made again, which `repeat` does.

        They are the last run of each model on each suite, where the dataset has a newer version or
        the model has newer inferences.
        """
        with self._storage.reading() as session:
            newest = len(datasets.versions(session, datasets.named(session, dataset).id))
            archived = {model.name for model in models.every(session) if model.archived}
            uploads = {
                r.model: r.revision for r in revisions.every(session) if r.dataset == dataset
            }
        own = [run for run in self.all() if run.dataset == dataset and run.model not in archived]
        last = {(run.suite, run.model): run for run in [*own, *self.representative_last(own)]}
        return [
            run
            for run in last.values()
            if run.dataset_version < newest or run.revision < uploads[run.model]
        ]

    @connections_kept()
    def rescore(
        self,
        run: RunRecord,
        *,
        suite: SuiteRecord | None = None,
        threshold: float | None = None,
        configurations: Sequence[Configuration] = (),
    ) -> RunRecord:
        """Make a run of the same inferences on the newest ground truth.

        Args:
            run: The earlier run.
            suite: The suite to score on. By default, the same version of the run's own.
            threshold: The score threshold. By default, the run's own.
            configurations: The ways to judge the inferences. By default, the run's own.
        """
        check_threshold(threshold)
        suite = suite or Suites(self._storage).get(run.dataset, run.suite, run.suite_version)
        if suite.dataset != run.dataset:
            raise SlicewiseError(f"Run {run.id} is not on the dataset {quoted(suite.dataset)}.")
        with self._storage.reading() as session:
            judged = session.get_one(OutcomesRow, run.outcomes_id)
            upload = session.get_one(RevisionRow, judged.revision_id)
            version = datasets.version_to_judge(session, [run])
        threshold = run.threshold if threshold is None else threshold
        dataset = self._storage.dataset(version.id)
        ways = [settled(each, dataset) for each in configurations] or list(run.configurations)
        return score_and_store(
            self._storage, run.model, upload, version.id, suite, run.slice_by, threshold, ways
        )

    def deploy(self, run: RunRecord, threshold: float) -> RunRecord:
        """Set the threshold that a model is deployed with, and return a run at that threshold.

        Args:
            run: A run of the model, which is scored again.
            threshold: The score from which an output counts.

        Raises:
            SlicewiseError: If the model is in production with another threshold. Only a recorded
                decision can change that.
        """
        Models(self._storage).check_threshold(run.model, threshold)
        made = self.rescore(run, threshold=threshold)
        Models(self._storage).edit(run.model, threshold=threshold)
        return made

    def confirm(self, doubt: Doubt, *runs: RunRecord, made_by: str | None = None) -> None:
        """Record that a doubt is unfounded, so that it no longer blocks any verdict.

        The record is kept with the upload or the ground truth that the doubt is about.

        Args:
            doubt: One of a result's `doubts`.
            runs: The runs of that result, the baseline first.
            made_by: Who confirms it. By default, the account on this machine.
        """
        if not runs:
            raise SlicewiseError("Give the runs that the doubt was raised about.")
        if not doubt.can_be_confirmed:
            raise SlicewiseError("That cannot be confirmed. " + doubt.note.text)
        how = f"It was confirmed by {made_by or user_name()} on {datetime.now(UTC):%Y-%m-%d}."
        with self._storage.writing() as session:
            judged = [session.get_one(OutcomesRow, run.outcomes_id) for run in runs]
            if doubt.about in ("truth", "suite"):
                bulk_id = datasets.version_to_judge(session, runs).bulk_id
            else:
                own = judged[0] if doubt.about == "baseline" else judged[-1]
                bulk_id = session.get_one(RevisionRow, own.revision_id).bulk_id
            bulk.add_confirmations(session, bulk_id, [doubt.note.confirmed(how)])

    def record_confirmations(
        self, doubts: Iterable[Doubt], *runs: RunRecord, made_by: str | None = None
    ) -> None:
        """Call `confirm` for each of a result's doubts that its settings have confirmed."""
        for doubt in doubts:
            if doubt.is_confirmed:
                self.confirm(doubt, *runs, made_by=made_by)

    def repeat(self, run: RunRecord) -> RunRecord:
        """Make a run again, with the newest ground truth, inferences and version of its suite."""
        suite = Suites(self._storage).get(run.dataset, run.suite)
        return self.run(
            run.model,
            suite,
            slice_by=run.slice_by,
            threshold=run.threshold,
            configurations=list(run.configurations),
        )

    def carry_over(self, suite: SuiteRecord) -> list[RunRecord]:
        """Repeat, on a suite's newest version, the runs of the last version that has any.

        It returns one run for each model that is not archived.
        """
        earlier = [r for r in self.all() if (r.dataset, r.suite) == (suite.dataset, suite.name)]
        active = {model.name for model in Models(self._storage).all()}
        newest = max((run.suite_version for run in earlier), default=0)
        chosen = [run for run in earlier if run.suite_version == newest and run.model in active]
        last = {run.model: run for run in [*chosen, *self.representative_last(chosen)]}
        return [self.repeat(run) for run in last.values()]

    def leaderboard(
        self, suite: SuiteRecord, configuration: Configuration | None = None
    ) -> pd.DataFrame:
        """Rank the runs on one version of a suite by the primary metric.

        Args:
            suite: The version of the suite.
            configuration: The one to show metrics in. By default it is the newest run's.

        Returns:
            One row for each run in that configuration, the best first. Runs that are incomplete or
            no longer represent their model come last, with the reason in the column `outdated`.
        """
        found = [run for run in self.all() if run.suite_id == suite.id]
        if found:
            dataset = self._storage.newest_dataset(suite.dataset)
            configuration = settled(configuration or found[-1].configuration, dataset)
        columns_of_run = ["id", "model", "dataset_version", "samples", "missing", "created_at"]
        reasons = self._why_not_ranked(found)
        rows = [
            {name: getattr(run, name) for name in columns_of_run}
            | {"outdated": reasons[run.id]}
            | dict(run.configurations[configuration])
            for run in found
            if configuration is not None and configuration in run.configurations
        ]
        if not rows or configuration is None:
            return pd.DataFrame(columns=[*columns_of_run, "outdated"]).rename(columns={"id": "run"})
        table = pd.DataFrame(rows).rename(columns={"id": "run"})
        table = table.astype(dict.fromkeys(table.columns[len(columns_of_run) + 1 :], float))
        primary = primary_metric_of(self._storage, suite.dataset, suite, configuration)
        if primary.key not in table:  # the runs were made before there was such a metric
            table[primary.key] = float("nan")
        table = table.sort_values(
            [primary.key, "run"], ascending=[not primary.higher_is_better, False]
        )
        return table.sort_values("outdated", key=pd.notna, kind="stable", ignore_index=True)

    def _why_not_ranked(self, runs: Sequence[RunRecord]) -> dict[int, str | None]:
        """Return why each run does not rank, or None, by the run's id.

        A leaderboard is on one version of a suite, so older rules are not a reason.
        """
        staleness, tried = self.staleness(runs), tried_thresholds(self._storage)
        reasons = {}
        for run in runs:
            is_tried = (run.dataset, run.model, run.threshold) in tried
            stale = str(replace(staleness[run.id], rules=False))
            reasons[run.id] = stale or ("a threshold that was only tried" if is_tried else None)
        fewest = min((run.missing for run in runs if not reasons[run.id]), default=0)
        incomplete = (run.id for run in runs if not reasons[run.id] and run.missing > fewest)
        return reasons | dict.fromkeys(incomplete, "incomplete")
