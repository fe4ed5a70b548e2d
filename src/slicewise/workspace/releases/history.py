"""`workspace.history`: metrics over runs, against production and a pinned milestone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import pandas as pd

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.verdict.limits import ECE
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import MilestoneRecord, RunRecord, SuiteRecord
from slicewise.core.model.rules import ALL_SAMPLES, Rules
from slicewise.core.model.settings import Settings
from slicewise.core.phrases import listed, quoted
from slicewise.core.tasks import settled, task_for
from slicewise.core.tasks.metrics import Metric, metric_named
from slicewise.db import datasets, decisions, models
from slicewise.db.kept_connections import connections_kept
from slicewise.workspace.batches.shared import Batches
from slicewise.workspace.catalog.names import checked_name, fitted_name
from slicewise.workspace.catalog.primary_metric import primary_metric_of
from slicewise.workspace.catalog.runs import Runs
from slicewise.workspace.releases.decisions import Decisions
from slicewise.workspace.resolve import Resolve
from slicewise.workspace.results import Results
from slicewise.workspace.storage import Storage

_MOST_RUNS = 50
_COLUMNS = ["run", "model", "created_at", "role", "slice", "samples", "missing", "value"]
_REPEATED = "Another run stands for the same inferences."
_ARCHIVED = "The model is archived. Restore it under Models to see it."
_TOO_OLD = f"Only the newest {_MOST_RUNS} sets of inferences are scored."
_MOST_RUNS_NAMED = 6


def left_out_in_words(left_out: Iterable[Mapping[Any, Any]]) -> list[str]:
    """Say which runs a history lacks, in a line for each reason.

    Args:
        left_out: The rows of `History.left_out`.

    >>> left_out_in_words([{"run": 3, "model": "v1", "reason": "The model is archived."}])
    ['Left out: run 3 (v1). The model is archived.']
    """
    by_reason = defaultdict(list)
    for row in left_out:
        by_reason[row["reason"]].append(f"{row['run']} ({row['model']})")
    lines = []
    for reason, runs in by_reason.items():
        named = runs[:_MOST_RUNS_NAMED]
        if more := len(runs) - len(named):
            named.append(f"{more:,} more")
        lines.append(f"Left out: {'run' if len(runs) == 1 else 'runs'} {listed(named)}. {reason}")
    return lines


class History:
    """A dataset's metrics over successive runs, and its milestones.

    A milestone is a pinned run that later runs are compared with, to catch a slow decline.
    """

    def __init__(
        self, storage: Storage, results: Results, decided: Decisions, resolve: Resolve
    ) -> None:
        self._resolve = resolve
        self._storage, self._results, self._decisions = storage, results, decided
        self._runs = Runs(storage)
        self._cached_metric_rows = lru_cache(maxsize=8 * _MOST_RUNS)(self._metric_rows)

    def milestones(self, dataset: str) -> list[MilestoneRecord]:
        """Return a dataset's milestones in the order of pinning. The last is the one in force."""
        with self._storage.reading() as session:
            return decisions.milestones(session, datasets.named(session, dataset).id)

    def pin(self, run: RunRecord | int, name: str | None = None) -> MilestoneRecord:
        """Make a run the milestone of its dataset.

        Args:
            run: The run, or its id.
            name: The milestone's name. By default, that of the run's model.
        """
        found = self._runs.get(run)
        self._set(
            found.dataset, checked_name(name or fitted_name(found.model), "milestone"), found.id
        )
        return self.milestones(found.dataset)[-1]

    def unpin(self, dataset: str, name: str) -> None:
        """Remove a dataset's milestone. Its run is kept.

        Args:
            dataset: The dataset's name.
            name: The milestone's name.

        Raises:
            SlicewiseError: If there is no milestone of that name.
        """
        if name not in [each.name for each in self.milestones(dataset)]:
            raise SlicewiseError(f"The dataset {quoted(dataset)} has no milestone {quoted(name)}.")
        self._set(dataset, name, None)

    def _set(self, dataset: str, name: str, run_id: int | None) -> None:
        with self._storage.writing() as session:
            decisions.set_milestone(session, datasets.named(session, dataset).id, name, run_id)

    @connections_kept()
    def table(
        self,
        suite: SuiteRecord,
        metric: str | None = None,
        *,
        configuration: Configuration | None = None,
    ) -> pd.DataFrame:
        """Return one metric for each run and slice, oldest first.

        All runs are scored again on this suite and the newest ground truth, so that they can be
        compared.

        Args:
            suite: The suite to score on.
            metric: The metric's key. By default it is the suite's primary metric.
            configuration: How to judge the inferences. By default, as the newest run was judged.

        Returns:
            A table whose `against_production` and `against_milestone` columns hold the differences
            of `value` from those two runs. `left_out` says which runs it lacks, and why.
        """
        return self._scored(suite, metric, configuration)[0]

    def left_out(
        self,
        suite: SuiteRecord,
        metric: str | None = None,
        *,
        configuration: Configuration | None = None,
    ) -> pd.DataFrame:
        """Return the `run`, the `model` and the `reason` of each run that `table` lacks.

        Every run of the suite's dataset is in exactly one of the two tables.

        Args:
            suite: The suite to score on.
            metric: The metric's key. By default it is the suite's primary metric.
            configuration: How to judge the inferences. By default, as the newest run was judged.
        """
        return self._scored(suite, metric, configuration)[1]

    def _scored(
        self, suite: SuiteRecord, metric: str | None, configuration: Configuration | None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return what `table` and `left_out` do."""
        with self._storage.reading() as session:
            dataset = datasets.named(session, suite.dataset)
            version_id = datasets.versions(session, dataset.id)[-1].id
        every = [run for run in self._runs.all() if run.dataset == suite.dataset]
        own = [run for run in every if run.suite_id == suite.id] or every
        configuration = settled(
            configuration or (own[-1].configuration if own else None),
            self._storage.dataset(version_id),
        )
        key = metric or primary_metric_of(self._storage, suite.dataset, suite, configuration).key
        shown = metric_named(key, [*task_for(configuration).metrics, ECE], "the history")
        slice_by = tuple(dict.fromkeys(columns for run in own[-2:] for columns in run.slice_by))
        references, rows = self._references(suite.dataset), []
        chosen, reasons = self._chosen(every, references)
        for run in chosen:
            role = " and ".join(
                name for name, each in references.items() if run.has_same_inferences(each)
            )
            figures = self._cached_metric_rows(
                run.id, version_id, suite.rules, slice_by, configuration, shown
            )
            if isinstance(figures, str):
                reasons[run.model, run.revision] = figures
            else:
                rows += [(run.id, run.model, run.created_at, role, *each) for each in figures]
        table = pd.DataFrame(rows, columns=_COLUMNS).astype({"value": float, "role": "str"})
        for name in ("production", "milestone"):
            reference = table[table["role"].str.contains(name)].set_index("slice")["value"]
            table[f"against_{name}"] = table["value"] - table["slice"].map(reference).astype(float)
        in_table = set(table["run"])
        lacking = [
            (run.id, run.model, reasons.get((run.model, run.revision), _REPEATED))
            for run in every
            if run.id not in in_table
        ]
        left_out = pd.DataFrame(lacking, columns=["run", "model", "reason"])
        return table.assign(metric=shown.key), left_out

    @connections_kept()
    def drift(
        self,
        suite: SuiteRecord,
        run: RunRecord | int | None = None,
        *,
        settings: Settings | None = None,
        configuration: Configuration | None = None,
    ) -> Comparison | None:
        """Compare a run with the milestone.

        Releases that each lose less than the margin can lose far more together, and this comparison
        then fails.

        Args:
            suite: The suite to compare on.
            run: The candidate. By default it is the run in production, or the newest if there is
                none or that is the milestone.
            settings: Thresholds, and options that override the rules.
            configuration: How to judge the inferences, if not in the default way.

        Returns:
            None if there is no milestone, or the run has the milestone's own inferences.
        """
        references = self._references(suite.dataset)
        if "milestone" not in references:
            return None
        every = [each for each in self._runs.all() if each.dataset == suite.dataset]
        old, new = references["milestone"], references.get("production")
        if run is not None:
            new = self._runs.get(run)
        elif new is None or new.has_same_inferences(old):
            new = self._chosen(every, references)[0][-1]
        if new.has_same_inferences(old):
            return None
        return self._resolve(runs=[old, new], suite=suite, settings=settings).comparison(
            configuration
        )

    def _references(self, dataset: str) -> dict[str, RunRecord]:
        found = {}
        if run := self._decisions.production_run(dataset):
            found["production"] = run
        if pinned := self.milestones(dataset):
            found["milestone"] = pinned[-1].run
        return found

    def _chosen(
        self, runs: list[RunRecord], references: dict[str, RunRecord]
    ) -> tuple[list[RunRecord], dict[tuple[str, int], str]]:
        """Choose one run for each set of inferences, in the order that they first appeared.

        Returns:
            The runs, and the reason for each set that gets none, by its model and revision.
        """
        runs = Batches(self._storage).in_commit_order(runs)
        with self._storage.reading() as session:
            archived = {model.name for model in models.every(session) if model.archived}
        kept = {(run.model, run.revision): run for run in references.values()}
        in_order = [*runs, *self._runs.representative_last(runs)]
        latest = {(run.model, run.revision): run for run in in_order} | kept
        recent = [key for key in latest if key[0] not in archived][-_MOST_RUNS:]
        reasons = {
            key: _ARCHIVED if key[0] in archived else _TOO_OLD
            for key in latest
            if key not in kept and key not in recent
        }
        return [run for key, run in latest.items() if key not in reasons], reasons

    def _metric_rows(
        self,
        run_id: int,
        version_id: int,
        rules: Rules,
        slice_by: tuple[tuple[str, ...], ...],
        configuration: Configuration,
        metric: Metric,
    ) -> list[tuple[str, int, int, float | None]] | str:
        """Return a run's (slice, samples, missing, value) rows, or the reason why it has none."""
        key = metric.key
        try:
            model = self._results.rescored(run_id, version_id, rules, slice_by, configuration)
        except SlicewiseError as error:  # such as that it was not run on these samples
            return f"The inferences cannot be scored on this suite. {error}"
        if key == ECE.key:
            sizes = model.metrics_by_slice(metrics=list(model.values)[:1])[["slice", "samples"]]
            rows = []
            for name, samples in [(ALL_SAMPLES, model.samples), *sizes.to_numpy()]:
                calibration = model.calibration(on=name)
                ece = calibration.ece if calibration and calibration.count else None
                rows.append((name, samples, model.missing, ece))
            return rows
        if key not in model.values:
            return f"The inferences give no {metric.in_sentence}."
        slices = model.metrics_by_slice(metrics=[key]).itertuples(index=False)
        whole = ALL_SAMPLES, model.samples, model.values[key]
        return [(name, samples, model.missing, value) for name, samples, value in (whole, *slices)]
