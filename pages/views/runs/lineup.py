"""The bar above the ranking: the suite, the baseline and the metric, and what they select."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slicewise.charts.style import model_colour
from slicewise.core.analysis.ranking.entries import Contestant
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.parallel import cached_property
from slicewise.core.tasks.metrics import Metric
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.selection_bar import choose_configuration, choose_suite
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.current_runs import (
    current_runs,
    distinct_runs,
    ranking_baseline,
    usual_suite,
)
from slicewise.workspace.catalog.recipes import recipe_keys
from slicewise.workspace.side_by_side import run_name


@dataclass(frozen=True, kw_only=True)
class Shown:
    """What the bar selects.

    Attributes:
        workspace: The open workspace.
        suite: The version of the suite.
        configuration: How the runs are judged.
        ranking: The ranking. It is by the primary metric where `metric` has no direction.
        metric: The chosen metric.
    """

    workspace: Workspace
    suite: SuiteRecord
    configuration: Configuration
    ranking: Ranking
    metric: Metric

    @cached_property
    def members(self) -> dict[str, tuple[Contestant, ...]]:
        """The runs behind each name in the ranking: one, or a recipe's seeds."""
        return {each.entry.name: each.entry.members for each in self.ranking.standings}

    @cached_property
    def colours(self) -> dict[str, str]:
        """The colour that each model has on every screen. A recipe has that of its first seed."""
        ids = {model.name: model.id for model in self.workspace.models.all(archived=True)}
        models = {run.id: run.model for run in self.workspace.runs.all()}
        return {
            name: model_colour(ids[models[own[0].run or 0]]) for name, own in self.members.items()
        }

    def address(self, model: str, filters: dict[str, str]) -> str | None:
        """Return the address of a model against the baseline on Compare, with some filters.

        It is None for a recipe, since Compare shows single models.
        """
        query = self._queries.get(model)
        if query is None:
            return None
        return f"compare?{query}&{urlencode(filters)}" if filters else f"compare?{query}"

    @cached_property
    def _queries(self) -> dict[str, str]:
        baseline = self.members.get(self.ranking.baseline or "", ())
        queries = {}
        for name, own in self.members.items():
            against = () if own is baseline else baseline
            if len(own) == 1 and len(against) <= 1:
                queries[name] = urlencode(
                    self.selection(own[0].run, against[0].run if against else None)
                )
        return queries

    def selection(self, candidate: int | None, baseline: int | None) -> dict[str, str]:
        """Return the choices that show two runs on a results screen, judged as they are here."""
        runs = {"baseline": baseline or choices.NONE, "candidate": candidate}
        same = {"suite": self.suite.id, "configuration": choices.get("configuration")}
        return choices.for_link(
            {**same, **runs, **dict.fromkeys(["resamples", "seed", "discover_by"])}
        )


def follow_linked_suite(workspace: Workspace) -> None:
    """Choose the dataset of the suite that the URL names, since a link may name only that."""
    for suite in workspace.suites.all(history=True):
        if str(suite.id) == choices.get("suite"):
            choices.keep("dataset", suite.dataset)


def choose_ranking(
    workspace: Workspace, runs: list[RunRecord], columns: Sequence[DeltaGenerator]
) -> Shown:
    """Draw the bar for a dataset's runs in three columns, and return what it selects."""
    left, middle, right = columns
    if choices.get("suite") is None:
        usual = usual_suite(workspace, runs[0].dataset)
        on_usual = (run for run in runs if run.suite == usual)
        choices.keep("suite", max(on_usual, key=lambda run: run.suite_version).suite_id)
    with left:
        suite = choose_suite(workspace, runs, names_dataset=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        own = [run for run in runs[::-1] if run.suite_id == suite.id]
        configuration = choose_configuration([c for run in own for c in run.configurations])
        ranked = _choose_runs(workspace, suite)
        # A link may name a baseline that a newer run has since taken the place of.
        ranked = distinct_runs([*(r for r in runs if str(r.id) == choices.get("against")), *ranked])
        recipes = _choose_recipes(workspace, ranked)
    with middle:
        baseline = _choose_baseline(workspace, suite, ranked)
    ranking = workspace.rank(
        ranked, suite=suite, baseline=baseline, recipes=recipes, configuration=configuration
    )
    metrics = {each.key: each for each in [ranking.primary, *ranking.metrics]}
    with right:
        labels = {key: each.label for key, each in metrics.items()}
        usual = choices.primary_among(labels, ranking.primary.key)
        metric = metrics[choices.select("Metric", "metric", labels, usual)]
    return Shown(
        workspace=workspace,
        suite=suite,
        configuration=configuration,
        ranking=ranking.by(metric.key) if metric.directed else ranking,
        metric=metric,
    )


def _choose_runs(workspace: Workspace, suite: SuiteRecord) -> list[RunRecord]:
    active, every = (current_runs(workspace, suite, archived=each) for each in (False, True))
    if not active:
        return every
    if len(every) > len(active) and choices.toggle("Show archived models", "hidden"):
        return every
    return active


def _choose_recipes(workspace: Workspace, runs: list[RunRecord]) -> str | None:
    """Offer to rank seeds as one, if the models' metadata can say which those are."""
    if not (keys := recipe_keys(workspace, runs)):
        return None
    labels = {"": "Each model alone"} | {key: f"Those of one {key} as one" for key in keys}
    chosen = choices.select(
        "Seeds",
        "recipe",
        labels,
        "",
        width=300,
        help="Models that were trained alike differ by luck. Ranked as one, they are averaged, and "
        "the intervals allow for that luck.",
    )
    return chosen or None


def _choose_baseline(
    workspace: Workspace, suite: SuiteRecord, runs: list[RunRecord]
) -> RunRecord | None:
    by_id = {str(run.id): run for run in runs}
    labels = {choices.NONE: "(no baseline)"} | {
        key: run_name(run, runs) for key, run in by_id.items()
    }
    default = ranking_baseline(workspace, suite, runs)
    if default and workspace.decisions.is_in_production(default):
        labels[str(default.id)] += " (in production)"
    chosen = choices.select(
        "Baseline", "against", labels, str(default.id) if default else choices.NONE
    )
    return by_id.get(chosen)
