"""Settling which runs and files are ranked, under which names, and against which baseline.

`resolve.py` settles the ground truth and the rules, so a ranking is judged as a comparison is.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from glob import escape
from typing import TYPE_CHECKING

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.ranking.contest import Contest
from slicewise.core.analysis.ranking.entries import Contestant
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.seeds import RECIPE, seeds_in
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.notes import OLD_INFERENCES, Note, as_notes, warning
from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.model.rules import Rules, SliceBy
from slicewise.core.model.settings import Settings
from slicewise.core.phrases import examples, quoted
from slicewise.workspace.catalog.current_runs import (
    current_runs,
    distinct_runs,
    identity_of,
)
from slicewise.workspace.catalog.recipes import Recipes, recipes_for, recipes_of
from slicewise.workspace.caveats import REPLACED_BASELINE
from slicewise.workspace.resolve import Question

if TYPE_CHECKING:
    from slicewise.workspace import Workspace


@dataclass(frozen=True, kw_only=True, eq=False)
class Lineup:
    """The models of a ranking, with all that their result depends on.

    Attributes:
        question: The stored runs and then the files' models, with their ground truth and rules.
        baseline: The place among those of the model that the others are judged against, or None.
        recipes: Which models are seeds of one recipe, beyond those whose files say so.
        thresholds: A threshold for each model in place of its own. Empty leaves all their own.
    """

    question: Question
    baseline: int | None = None
    recipes: Recipes = None
    thresholds: Sequence[float | None] = ()

    @property
    def models(self) -> list[str]:
        """Each model's name. Two runs of one model have the same."""
        check = self.question.check
        return [
            *(run.model for run in self.question.runs),
            *(check.accepted().inferences if check else ()),
        ]

    @property
    def names(self) -> list[str]:
        """Each model's name in the ranking, with a run's id where two would be the same."""
        models, runs = self.models, self.question.runs
        repeated = {name for name, count in Counter(models).items() if count > 1}
        stored = [f"{r.model} (run {r.id})" if r.model in repeated else r.model for r in runs]
        return [*stored, *models[len(runs) :]]

    def against(self, name: str) -> "Lineup":
        """Return the lineup with the model or the recipe of this name as its baseline.

        Raises:
            SlicewiseError: If there is none of that name.
        """
        for names in (self.names, [each.recipe for each in self._contestants()]):
            if name in names:
                return replace(self, baseline=names.index(name))
        raise SlicewiseError(
            f"There is no model {quoted(name)} to be the baseline. "
            f"There are: {examples(self.names, 20)}."
        )

    def ranking(
        self, configuration: Configuration | None = None, metric: str | None = None
    ) -> Ranking:
        """Rank the models, by default in the first configuration. `metric` sets the primary."""
        question = self.question
        if metric is not None:
            question = replace(question, settings=replace(question.settings, metric=metric))
        configuration = configuration or question.configurations[0]
        notes, contestants = question.notes_in_a_ranking(self.baseline), self._contestants()
        for at, own in enumerate(notes):
            if {OLD_INFERENCES, REPLACED_BASELINE} & {note.key for note in as_notes(own)}:
                contestants[at] = replace(
                    contestants[at], not_ranked="replaced inferences", recipe=None
                )
        if question.runs:
            notes = (*notes[:-1], (*notes[-1], *self._what_is_left_out(contestants)))
        # Each contestant carries its own threshold.
        settings = replace(question.settings, baseline_threshold=None, candidate_threshold=None)
        if question.check is None:
            terms = replace(question.terms(configuration), settings=settings)
            return question.workspace._results.ranking(question.runs, notes, contestants, terms)
        subjects, scope = question.from_files(configuration, notes)
        judged = [
            each.judged_as(subject) for each, subject in zip(contestants, subjects, strict=True)
        ]
        return Ranking(Contest(judged, scope, settings))

    def _what_is_left_out(self, contestants: Sequence[Contestant]) -> Iterator[Note]:
        """Yield notes on release rules, seeds and models that a reader might take to be in it."""
        workspace, suite = self.question.workspace, self.question.suite
        dataset = self.question.runs[0].dataset
        release = workspace.decisions.production(dataset)
        if release and suite and release.candidate.suite != suite.name:
            yield warning(
                f"{quoted(release.candidate.model)} was released on the suite "
                f"{quoted(release.candidate.suite)}, whose rules are not applied here.",
                "Rank on that suite before you release another model.",
            )
        absent = {r.model for r in workspace.runs.all() if r.dataset == dataset} - set(self.models)
        others = [each for each in workspace.models.all(archived=True) if each.name in absent]
        recipes = {each.recipe for each in contestants} - {None}
        if seeds := [
            m.name for m in others if recipes_for(self.recipes, m.name, m.metadata) & recipes
        ]:
            yield warning(
                f"Some seeds of these recipes are left out: {examples(seeds)}.",
                "Leaving out a poor seed flatters its recipe.",
            )
        if names := [each.name for each in others if not each.archived and each.name not in seeds]:
            yield Note(f"Other models have runs on this dataset: {examples(names)}.")

    def evaluations(self) -> list[Evaluation]:
        """Return each model's own evaluation, in the first configuration.

        Raises:
            SlicewiseError: If a model cannot be scored.
        """
        ranking, found = self.ranking(), dict[str, Evaluation]()
        for entry in (each.entry for each in ranking.standings):
            if not entry.scored:
                raise SlicewiseError(f"{quoted(entry.name)} cannot be scored. {entry.not_ranked}")
            names = (each.name for each in entry.members)
            found.update(zip(names, ranking.evaluations(entry.name), strict=True))
        return [found[name] for name in self.names]

    def asking(self, question: Question) -> "Lineup":
        """Return the lineup on another question about the same models, as once they are stored."""
        other = Lineup(question=question, baseline=self.baseline, thresholds=self.thresholds)
        recipes: dict[str, list[str]] = {}
        for contestant, name in zip(self._contestants(), other.models, strict=True):
            if contestant.recipe:
                recipes.setdefault(contestant.recipe, []).append(escape(name))
        return replace(other, recipes=recipes)

    def record_confirmations(self, rankings: Sequence[Ranking]) -> None:
        """Store the doubts that the settings have confirmed, with the runs that they are about."""
        runs = self.question.workspace.runs
        for ranking in rankings if self.question.settings.confirm else ():
            entries = {each.entry.name: each.entry for each in ranking.standings}
            for name, entry in entries.items():
                comparison = ranking.comparison(name)
                if isinstance(comparison, Comparison):
                    sides = entries[ranking.baseline or ""], entry
                    ids = [side.members[0].run for side in sides]
                    results = [(comparison.doubts, ids)]
                else:
                    own = zip(ranking.evaluations(name), entry.members, strict=False)
                    results = [(result.doubts, [member.run]) for result, member in own]
                for doubts, ids in results:
                    if all(ids):  # a gate on files alone has no runs
                        runs.record_confirmations(doubts, *map(runs.get, filter(None, ids)))

    def _contestants(self) -> list[Contestant]:
        """Describe each model, without its outcomes."""
        question, names = self.question, self.names
        contestants = self._stored(question.runs) if question.runs else []
        seeds = seeds_in(question.check) if question.check else {}
        for name in names[len(contestants) :]:
            seed = seeds.get(name)
            metadata = seed._asdict() if seed else {}
            contestants.append(
                Contestant(name=name, recipe=metadata.get(RECIPE), metadata=metadata)
            )
        recipes = recipes_of(self.recipes, self.models, contestants)
        thresholds = self.thresholds or [
            self._threshold_of(at, recipes) for at in range(len(names))
        ]
        return [
            replace(
                each, name=name, recipe=recipe, threshold=threshold, is_baseline=at == self.baseline
            )
            for at, (each, name, recipe, threshold) in enumerate(
                zip(contestants, names, recipes, thresholds, strict=True)
            )
        ]

    def _threshold_of(self, place: int, recipes: Sequence[str | None]) -> float | None:
        """Return the threshold that the settings give to the baseline's side, or the other."""
        settings = self.question.settings
        is_baseline = place in self._baseline_places(recipes)
        return settings.baseline_threshold if is_baseline else settings.candidate_threshold

    @property
    def baseline_places(self) -> list[int]:
        """The places of the baseline and of the other seeds of its recipe."""
        return self._baseline_places([each.recipe for each in self._contestants()])

    def _baseline_places(self, recipes: Sequence[str | None]) -> list[int]:
        if self.baseline is None:
            return []
        own = recipes[self.baseline]
        return [at for at, each in enumerate(recipes) if own and each == own] or [self.baseline]

    def _stored(self, runs: Sequence[RunRecord]) -> list[Contestant]:
        workspace, dataset = self.question.workspace, runs[0].dataset
        metadata = {model.name: model.metadata for model in workspace.models.all(archived=True)}
        decisions, release = (
            workspace.decisions.all(dataset),
            workspace.decisions.production(dataset),
        )
        last_actions = {identity_of(each.candidate): each.action for each in decisions}
        released = release.candidate.model if release else None
        return [
            Contestant(
                name=run.model,
                run=run.id,
                metadata=metadata[run.model],
                is_in_production=run.model == released
                and workspace.decisions.is_in_production(run),
                is_rejected=last_actions.get(identity_of(run)) == "reject",
            )
            for run in runs
        ]


def line_up(
    workspace: "Workspace",
    runs: Sequence[RunRecord | int] | None = None,
    *,
    check: ImportCheck | None = None,
    baseline: RunRecord | int | str | None = None,
    recipes: Recipes = None,
    suite: SuiteRecord | str | None = None,
    rules: Rules | None = None,
    slice_by: SliceBy = (),
    settings: Settings | None = None,
    configurations: Sequence[Configuration] = (),
) -> Lineup:
    """Work out what a ranking of some runs or files holds. `Workspace.rank` has the arguments.

    Raises:
        SlicewiseError: If there is nothing to rank, or for a reason of `Workspace.resolve`.
    """
    if runs is None and check is None:
        if not isinstance(suite, SuiteRecord):
            raise SlicewiseError("Give the runs to rank, or a suite from `workspace.suites`.")
        runs = current_runs(workspace, suite)
        baseline = baseline or workspace.decisions.production_run(suite.dataset, suite)
    stored = workspace.runs.several(runs) if runs else []
    if isinstance(baseline, RunRecord | int):
        baseline = workspace.runs.get(baseline)
        stored = [baseline, *stored]
    stored = distinct_runs(stored)
    if not stored and not (check and check.accepted().inferences):
        raise SlicewiseError("There is nothing to rank. Run some models on the suite first.")
    question = workspace.resolve(
        runs=stored,
        check=check,
        suite=suite,
        rules=rules,
        slice_by=slice_by,
        settings=settings,
        configurations=configurations,
    )
    lineup = Lineup(question=question, recipes=recipes)
    if isinstance(baseline, str):
        return lineup.against(baseline)
    return lineup if baseline is None else replace(lineup, baseline=0)
