"""What a results screen shows: the suite, the baseline, the candidate and the settings."""

from dataclasses import dataclass

import streamlit as st

from slicewise.charts.style import model_colour
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.model.settings import Settings
from slicewise.core.parallel import cached_property
from slicewise.core.tasks import task_for
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.metrics import Metric
from slicewise.pages.widgets import choices
from slicewise.workspace import Workspace
from slicewise.workspace.resolve import Question
from slicewise.workspace.side_by_side import run_name


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The suite, runs and settings that are selected in the bar, and their results.

    Attributes:
        workspace: The open workspace.
        suite: The selected version of the suite.
        runs: All runs on that suite, the one in production, and any others that the URL names.
        baseline: The baseline's run, or None if the candidate is shown alone.
        candidate: The candidate's run.
        settings: The overrides under Advanced.
        configuration: The task's options with which the runs are judged.
        is_on_old_truth: Whether the runs are scored on the ground truth that they were made on, and
            not on the newest.
    """

    workspace: Workspace
    suite: SuiteRecord
    runs: list[RunRecord]
    baseline: RunRecord | None
    candidate: RunRecord
    settings: Settings
    configuration: Configuration
    is_on_old_truth: bool = False

    @property
    def task(self) -> Task:
        """The task, as the configuration sets it up."""
        return task_for(self.configuration)

    @cached_property
    def primary(self) -> Metric:
        """The primary metric."""
        return self.result().primary

    @property
    def chosen(self) -> list[RunRecord]:
        """The baseline's run, if there is one, and then the candidate's."""
        return [run for run in (self.baseline, self.candidate) if run is not None]

    def name(self, run: RunRecord) -> str:
        """Return a run's display name, as `run_name` does."""
        return run_name(run, self.runs)

    def colour(self, run: RunRecord) -> str:
        """Return the colour of a run's model, which is the same on every screen."""
        return model_colour(self.workspace.models.get(run.model).id)

    @property
    def colours(self) -> dict[str, str]:
        """The colour of each chosen run, by display name."""
        return {self.name(run): self.colour(run) for run in self.chosen}

    def result(self) -> Comparison | Evaluation:
        """Return the comparison, or the candidate's evaluation if there is no baseline."""
        return self.comparison() if self.baseline else self.evaluation(self.candidate)

    def comparison(self) -> Comparison:
        """Return the comparison of the candidate with the baseline, which must be selected."""
        return self._comparison

    @cached_property
    def _comparison(self) -> Comparison:
        assert self.baseline is not None
        return self.question.comparison(self.configuration)

    @cached_property
    def question(self) -> Question:
        """The chosen runs, resolved with the ground truth, rules and settings that apply."""
        if self.baseline is None:
            return self._question_on(self.candidate)
        return self._resolved(self.chosen, self.settings)

    def _resolved(self, runs: list[RunRecord], settings: Settings) -> Question:
        question = self.workspace.resolve(runs=runs, suite=self.suite, settings=settings)
        return question.on_own_truth() if self.is_on_old_truth else question

    def models(self) -> list[Evaluation]:
        """Return each chosen run's evaluation. Two runs are scored on the samples they share."""
        if self.baseline is None:
            return [self.evaluation(self.candidate)]
        return [self.comparison().baseline, self.comparison().candidate]

    def named_models(self) -> dict[str, Evaluation]:
        """Return what `models` does, by display name."""
        return dict(zip(map(self.name, self.chosen), self.models(), strict=True))

    def evaluation(self, run: RunRecord) -> Evaluation:
        """Return the evaluation of one run alone, on all of its samples in the suite."""
        if run.id not in self._evaluations:
            self._evaluations[run.id] = self._question_on(run).evaluation(self.configuration)
        return self._evaluations[run.id]

    @cached_property
    def _evaluations(self) -> dict[int, Evaluation]:
        return {}

    def _question_on(self, run: RunRecord) -> Question:
        """Resolve one run alone, with the threshold that is set for its side."""
        settings = self.settings
        own = {self.candidate.id: settings.candidate_threshold}
        if self.baseline is not None:
            own.setdefault(self.baseline.id, settings.baseline_threshold)
        alone = Settings(
            metric=settings.metric,
            false_positive_cost=settings.false_positive_cost,
            miss_cost=settings.miss_cost,
            margin=settings.margin,
            group_by=settings.group_by,
            threshold=own.get(run.id),
        )
        return self._resolved([run], alone)


def show_runs_next(runs: list[RunRecord], *, against_production: bool = False) -> None:
    """Select runs for the results screens to open on.

    Args:
        runs: The last becomes the candidate, and selects the suite. The one before it on that suite
            becomes the baseline.
        against_production: Leave the baseline at its default, which is the model in production.
    """
    *earlier, last = (run for run in runs if run.suite_id == runs[-1].suite_id)
    choices.change("suite", last.suite_id)
    choices.keep("candidate", last.id)
    choices.keep("baseline", earlier[-1].id if earlier and not against_production else None)


def follow_suite(selection: Selection, suite: SuiteRecord) -> None:
    """Show the chosen models on a suite's new version, with the settings as they are."""
    with st.spinner("Running the models on the new version"):
        runs = [selection.workspace.runs.rescore(run, suite=suite) for run in selection.chosen]
    choices.keep("suite", suite.id)
    choices.keep("candidate", runs[-1].id)
    choices.keep("baseline", runs[0].id if selection.baseline else choices.NONE)
