"""Settling which runs and files are ranked, under which names, and against which baseline.

`resolve.py` settles the ground truth and the rules, so a ranking is judged as a comparison is.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from glob import escape
from typing import TYPE_CHECKING, Any

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.ranking.contest import Contest
from slicewise.core.analysis.ranking.entries import Contestant
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.seeds import RECIPE, seeds_in
from slicewise.core.model.conditions import value_text
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.notes import OLD_INFERENCES, Note, as_notes, warning
from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.model.rules import ALL_SAMPLES, Rules, SliceBy
from slicewise.core.model.settings import Settings
from slicewise.core.phrases import examples, quoted
from slicewise.workspace.caveats import REPLACED_BASELINE
from slicewise.workspace.resolve import Question

if TYPE_CHECKING:
    from slicewise.workspace import Workspace

# A key of the models' metadata, or each recipe's models by their names or by patterns like "a_*".
Recipes = str | Mapping[str, str | Sequence[str]] | None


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
            m.name for m in others if _recipes_for(self.recipes, m.name, m.metadata) & recipes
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
        recipes = _recipes_of(self.recipes, self.models, contestants)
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
        last_actions = {_identity(each.candidate): each.action for each in decisions}
        released = release.candidate.model if release else None
        return [
            Contestant(
                name=run.model,
                run=run.id,
                metadata=metadata[run.model],
                is_in_production=run.model == released
                and workspace.decisions.is_in_production(run),
                is_rejected=last_actions.get(_identity(run)) == "reject",
            )
            for run in runs
        ]


def _identity(run: RunRecord) -> tuple[str, int, float | None]:
    """Return what is the same for all runs of the same inferences at the same threshold."""
    return run.model, run.revision, run.threshold


def _recipes_of(
    recipes: Recipes, models: Sequence[str], contestants: Sequence[Contestant]
) -> list[str | None]:
    """Return the recipe of each model, or None for one that stands alone.

    Raises:
        SlicewiseError: If a key or a pattern fits no model, or a model is in two recipes.
    """
    found = [
        _recipes_for(recipes, *each)
        for each in zip(models, (c.metadata for c in contestants), strict=True)
    ]
    if isinstance(recipes, str) and not any(found):
        raise SlicewiseError(f"No model has {quoted(recipes)} in its metadata to name a recipe.")
    for _, pattern in _patterns(recipes):
        if not any(_fits(model, pattern) for model in models):
            raise SlicewiseError(
                f"No model is called {quoted(pattern)}. There are: {examples(models, 20)}."
            )
    for model, own in zip(models, found, strict=True):
        if len(own) > 1:
            raise SlicewiseError(
                f"{quoted(model)} is in the recipes {examples(sorted(own))}, and can be a seed of "
                "only one."
            )
    # Another run of the same model is no further seed.
    last_runs = set({model: at for at, model in enumerate(models)}.values())
    return [
        min(found[at], default=each.recipe) if at in last_runs else None
        for at, each in enumerate(contestants)
    ]


def _recipes_for(recipes: Recipes, model: str, metadata: Mapping[str, Any]) -> set[str]:
    """Return the recipes that a model's metadata or name puts it in."""
    if isinstance(recipes, str):
        value = metadata.get(recipes)
        return set() if value in (None, "") else {value_text(value)}
    return {name for name, pattern in _patterns(recipes) if _fits(model, pattern)}


def _patterns(recipes: Recipes) -> Iterator[tuple[str, str]]:
    for name, patterns in recipes.items() if isinstance(recipes, Mapping) else ():
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            yield name, pattern


def _fits(model: str, pattern: str) -> bool:
    return model == pattern or fnmatchcase(model, pattern)


def current_runs(
    workspace: "Workspace", suite: SuiteRecord, *, archived: bool = False
) -> list[RunRecord]:
    """Return the run in production, and the one that represents each model on a suite's version.

    Args:
        workspace: Where the runs are.
        suite: The version of the suite.
        archived: Whether to include archived models. The one in production always is.
    """
    active = {model.name for model in workspace.models.all(archived=archived)}
    own = [run for run in workspace.runs.all() if run.suite_id == suite.id and run.model in active]
    by_model = {run.model: run for run in [*own, *workspace.runs.representative_last(own)]}
    production = workspace.decisions.production_run(suite.dataset, suite)
    if production is None:
        return list(by_model.values())
    others = (run for run in by_model.values() if _identity(run) != _identity(production))
    return [production, *others]


def usual_suite(workspace: "Workspace", dataset: str) -> str:
    """Return the name of the suite that production was released on, or that of the newest run."""
    if release := workspace.decisions.production(dataset):
        return release.candidate.suite
    names = [run.suite for run in workspace.runs.all() if run.dataset == dataset]
    return names[-1] if names else ALL_SAMPLES


def usual_baseline(
    workspace: "Workspace", suite: SuiteRecord, runs: Sequence[RunRecord]
) -> RunRecord | None:
    """Return the baseline that the app opens on: production, or else the oldest complete model."""
    if production := workspace.decisions.production_run(suite.dataset, suite):
        return next((run for run in runs if _identity(run) == _identity(production)), None)
    staleness = workspace.runs.staleness(runs)
    usable = sorted(runs, key=lambda run: (staleness[run.id].inferences, run.missing, run.id))
    return usable[0] if len(runs) > 1 else None


def recipe_keys(workspace: "Workspace", runs: Sequence[RunRecord]) -> list[str]:
    """Return the keys of metadata that could name recipes: some of the runs' models share a value.

    "recipe" comes first. Numbers are left out, since they are measurements or settings.
    """
    names = {run.model for run in runs}
    shared = Counter(
        (key, value)
        for model in workspace.models.all(archived=True)
        if model.name in names
        for key, value in model.metadata.items()
        if key != "seed"
        and value
        and (isinstance(value, str) or (key == RECIPE and isinstance(value, int)))
    )
    keys = dict.fromkeys(key for (key, _), count in shared.items() if count > 1)
    return sorted(keys, key=lambda key: key != RECIPE)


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


def distinct_runs(runs: Sequence[RunRecord]) -> list[RunRecord]:
    """Return the first of each set of runs that have the same inferences and threshold."""
    first: dict[object, RunRecord] = {}
    for run in runs:
        first.setdefault((run.dataset, _identity(run)), run)
    return list(first.values())
