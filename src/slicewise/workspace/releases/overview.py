"""`workspace.overview`: each dataset's model in production, its trend, and who waits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from slicewise.core.analysis.scoring.pricing import costs_in
from slicewise.core.analysis.verdict.outcome import Verdict
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import DecisionRecord, RunRecord, SuiteRecord
from slicewise.core.phrases import quoted
from slicewise.core.tasks import task_named
from slicewise.core.tasks.metrics import Metric
from slicewise.db.kept_connections import connections_kept
from slicewise.workspace.catalog.current_runs import current_runs
from slicewise.workspace.catalog.staleness import continues
from slicewise.workspace.ranking import line_up
from slicewise.workspace.releases.production import ONLY_THRESHOLD

if TYPE_CHECKING:
    from slicewise.workspace import Workspace


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    """Where one model stands on a dataset.

    Attributes:
        run: The run that represents the model. It is on the status's suite if the model has one
            there.
        value: Its primary metric, as the run recorded it. It is None unless the run covers all of
            the suite's samples on the newest ground truth, since only such values can be compared.
        is_current: Whether the run is on the suite, with the newest inferences and ground truth.
    """

    run: RunRecord
    value: float | None
    is_current: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class ReleaseStatus:
    """What is in production on one dataset, and what might replace it.

    Attributes:
        suite: The newest version of the suite that production was released on. With nothing in
            production, it is that of the dataset's newest run.
        configuration: How the values were judged.
        metric: The suite's primary metric.
        release: The decision that put a model in production, if any did.
        production: Where the model in production stands, if there is one.
        trend: Every model that is in production or not archived, in the order of its inferences'
            first run.
        waiting: The candidates on whose inferences nothing has been decided yet, the newest first.
    """

    suite: SuiteRecord
    configuration: Configuration
    metric: Metric
    release: DecisionRecord | None
    production: Standing | None
    trend: tuple[Standing, ...]
    waiting: tuple[Standing, ...]


class Overview:
    """The state of the releases, as Home shows it."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace = workspace

    def datasets(self) -> list[str]:
        """Return the names of the datasets that have runs, the one last run or decided on first.

        Those that hold a robustness test's changed inputs, or batches, are left out.
        """
        workspace = self._workspace
        events = [(run.created_at, run.dataset) for run in workspace.runs.all()]
        events += [(each.created_at, each.candidate.dataset) for each in workspace.decisions.all()]
        tasks = {each.name: task_named(each.task) for each in workspace.datasets.all()}
        return [
            name
            for name in dict.fromkeys(name for _, name in sorted(events, reverse=True))
            if tasks[name].newer_dataset_outdates_runs and not tasks[name].is_of_relations
        ]

    @connections_kept()
    def status(self, dataset: str) -> ReleaseStatus:
        """Return what is in production on a dataset, the trend, and the candidates that wait.

        Args:
            dataset: The dataset's name.

        Raises:
            SlicewiseError: If there is no such dataset, or it has no run.
        """
        workspace = self._workspace
        release = workspace.decisions.production(dataset)
        runs = [run for run in workspace.runs.all() if run.dataset == dataset]
        if not runs:
            raise SlicewiseError(
                f"The dataset {quoted(dataset)} has no run yet. Run a model on it."
            )
        example = release.candidate if release else runs[-1]
        suite = workspace.suites.get(dataset, example.suite)
        released = workspace.decisions.production_run(dataset, suite)
        usual = self._usual_runs(runs, suite)
        others = [run for run in usual if not (released and self._continues(released, run))]
        shown = [*filter(None, [released]), *others]
        first_run = {(run.model, run.revision): run.id for run in reversed(runs)}
        shown.sort(key=lambda run: first_run[run.model, run.revision])
        metric = workspace.suites.primary_metric(dataset, suite, example.configuration)
        trend = self._standings(shown, suite, example.configuration, metric.key)
        decisions = workspace.decisions.all(dataset)
        return ReleaseStatus(
            suite=suite,
            configuration=example.configuration,
            metric=metric,
            release=release,
            production=next((each for each in trend if each.run is released), None),
            trend=trend,
            waiting=tuple(
                each
                for each in reversed(trend)
                if each.run is not released and self._waits(each.run, decisions)
            ),
        )

    @connections_kept()
    def verdict(self, status: ReleaseStatus, candidate: Standing) -> Verdict | None:
        """Return a waiting candidate's verdict against production. This can take time.

        It is the verdict of `Workspace.rank` on the suite, whose pass allows for the number of
        candidates.

        Args:
            status: What `status` returned.
            candidate: One of its `waiting`.

        Returns:
            None if nothing is in production, or the candidate's run is not current.

        Raises:
            SlicewiseError: If `status` no longer holds, or production cannot be scored.
        """
        return self.verdicts(status)(candidate)

    def verdicts(self, status: ReleaseStatus) -> Callable[[Standing], Verdict | None]:
        """Return a function that gives the `verdict` of each of several waiting candidates.

        It lines up the models once, at its first call, so it is for one look at `status`.
        """
        lined_up = cache(lambda: line_up(self._workspace, suite=status.suite))
        ranked = cache(lambda configuration: lined_up().ranking(configuration))

        def verdict_of(candidate: Standing) -> Verdict | None:
            if status.production is None or not candidate.is_current:
                return None
            runs = lined_up().question.runs
            names = dict(zip((run.id for run in runs), lined_up().names, strict=True))
            if candidate.run.id not in names or runs[0].id != status.production.run.id:
                raise SlicewiseError(
                    "The runs or the model in production changed just now. Look again."
                )
            return ranked(candidate.run.configuration).verdict_of(names[candidate.run.id])

        return verdict_of

    def run_again(self, status: ReleaseStatus, candidate: Standing) -> RunRecord:
        """Run a candidate that is not current on the status's suite, and return the new run.

        Args:
            status: What `status` returned.
            candidate: One of its `waiting`.
        """
        run = candidate.run
        return self._workspace.runs.run(
            run.model, status.suite, slice_by=run.slice_by, configurations=[status.configuration]
        )

    def _usual_runs(self, runs: Sequence[RunRecord], suite: SuiteRecord) -> list[RunRecord]:
        """Return a run for each model that is not archived, if possible a current one."""
        workspace = self._workspace
        active = {model.name for model in workspace.models.all()}
        ordered = workspace.runs.representative_last(run for run in runs if run.model in active)
        ranked = [run for run in current_runs(workspace, suite) if run.suite_id == suite.id]
        staleness = workspace.runs.staleness(ranked)
        current = [run for run in ranked if not staleness[run.id]]
        return list({run.model: run for run in (*ordered, *current)}.values())

    def _standings(
        self, runs: Sequence[RunRecord], suite: SuiteRecord, configuration: Configuration, key: str
    ) -> tuple[Standing, ...]:
        workspace = self._workspace
        suites = workspace.suites.all(suite.dataset, history=True)
        alike = {each.id for each in suites if _gives_the_same_figures(each, suite)}
        staleness = workspace.runs.staleness(runs)

        def value(run: RunRecord) -> float | None:
            recorded = run.configurations.get(configuration)
            if recorded is None or key in recorded:
                return recorded[key] if recorded else None
            try:  # it was made before there was such a metric
                return workspace.evaluate(run, configuration=configuration).values.get(key)
            except SlicewiseError:
                return None

        def standing(run: RunRecord) -> Standing:
            is_comparable = run.suite_id in alike and not (run.missing or staleness[run.id].truth)
            return Standing(
                run=run,
                value=value(run) if is_comparable else None,
                is_current=run.suite_id == suite.id and not staleness[run.id],
            )

        return tuple(map(standing, runs))

    def _waits(self, run: RunRecord, decisions: Sequence[DecisionRecord]) -> bool:
        """Return whether a model's newest inferences were neither decided on nor replaced."""
        settled = [each.candidate for each in decisions if not each.evidence.get(ONLY_THRESHOLD)]
        settled += [
            each.baseline for each in decisions if each.baseline and each.action != "reject"
        ]
        if not any(self._continues(earlier, run) for earlier in settled):
            return True
        return self._workspace.runs.staleness([run])[run.id].inferences

    def _continues(self, earlier: RunRecord, later: RunRecord) -> bool:
        return continues(self._workspace._storage, earlier, later)


def _gives_the_same_figures(one: SuiteRecord, other: SuiteRecord) -> bool:
    """Return whether two suites hold the same samples, and set thresholds and costs alike."""
    ours, theirs = one.rules, other.rules
    if costs_in(ours) != costs_in(theirs):
        return False
    if ours.reference != theirs.reference or (ours.samples == "cases") != (
        theirs.samples == "cases"
    ):
        return False
    if ours.samples != "cases" and not ours.reference:
        return True
    return (ours.cases, ours.must_pass) == (theirs.cases, theirs.must_pass)
