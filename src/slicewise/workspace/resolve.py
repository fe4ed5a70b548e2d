"""The one place that decides what is compared, and under which rules.

The app, the shell, Python, a push and a decision all come through `Workspace.resolve`, so the same
inputs get the same verdict. A caller says only what its user chose, and the rest is settled here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import ImportCheck
from slicewise.core.messages import option_hint
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.derived_columns import Media
from slicewise.core.model.notes import Note, doubt
from slicewise.core.model.records import DatasetRecord, RunRecord, SuiteRecord
from slicewise.core.model.rules import ALL_SAMPLES, Rules, SliceBy, combinations
from slicewise.core.model.settings import Settings
from slicewise.core.parallel import on_all_cores
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.roles import find_name
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks import judge
from slicewise.workspace.caveats import (
    older_truth_or_rules,
    other_threshold,
    other_truth_than_stored,
    overridden_rules,
    replaced_inferences,
    seeds_of_one_recipe,
)

if TYPE_CHECKING:
    from slicewise.workspace import Workspace
    from slicewise.workspace.results import Terms

SAME_RUN = "same-run"  # the key of the doubt about comparing a run with itself
Resolve = Callable[..., "Question"]  # `Workspace.resolve`


@dataclass(frozen=True, kw_only=True, eq=False)
class Question:
    """Some models, with all that their result depends on. `ranking.py` takes more than two.

    Attributes:
        runs: The models that are stored. They come before those of the files.
        check: The files of the other models, if there are any.
        suite: The stored suite whose rules apply. None if rules were given, or nothing is stored.
        rules: The rules, without the further slices.
        slice_by: The further slices: those asked for, and those that the stored runs have.
        settings: The thresholds, and whatever overrides the rules.
        configurations: The ways to judge the inferences. Each has a result of its own.
        notes: What the user should know of how this was put together.
        dataset: The version of the stored dataset that is judged on. None if nothing is stored.
        is_on_record: Whether it reopens a past decision. Later changes then raise no doubts.
        draws_by_position: Whether that decision drew its resamples by the order of the rows.
    """

    workspace: "Workspace"
    runs: tuple[RunRecord, ...]
    check: ImportCheck | None
    suite: SuiteRecord | None
    rules: Rules
    slice_by: tuple[tuple[str, ...], ...]
    settings: Settings
    configurations: tuple[Configuration, ...]
    notes: tuple[str, ...]
    dataset: DatasetRecord | None
    is_on_record: bool = False
    draws_by_position: bool = False

    @property
    def applied_rules(self) -> Rules:
        """The rules with the further slices."""
        return replace(self.rules, slice_by=[*self.rules.slice_by, *self.slice_by])

    def at_thresholds(self, thresholds: Sequence[float | None]) -> "Question":
        """Return the same question with a threshold for each model. None leaves it its own."""
        if len(set(thresholds)) == 1:
            return replace(self, settings=replace(self.settings, threshold=thresholds[0]))
        old, new = thresholds
        settings = replace(self.settings, baseline_threshold=old, candidate_threshold=new)
        return replace(self, settings=settings)

    def on_own_truth(self) -> "Question":
        """Return the question on the ground truth that its runs were made on.

        If that has been corrected since, a doubt keeps the verdict from being taken for today's.
        """
        version = max(run.dataset_version for run in self.runs)
        return replace(self, dataset=self.workspace.datasets.get(self.runs[0].dataset, version))

    def as_it_was_made(self) -> "Question":
        """Return the question on one run's own ground truth, and own version of its suite."""
        (run,) = self.runs
        own = self.workspace.suites.get(run.dataset, run.suite, run.suite_version)
        return replace(self.on_own_truth(), suite=own, rules=own.rules, notes=())

    def results(self) -> list[Evaluation] | list[Comparison]:
        """Return the result in each configuration: a comparison, if there are two models."""
        if self._model_count == 1:
            return [self.evaluation(each) for each in self.configurations]
        return [self.comparison(each) for each in self.configurations]

    def evaluation(self, configuration: Configuration | None = None) -> Evaluation:
        """Evaluate the one model, by default in the first configuration."""
        configuration = self._checked(configuration, models=1)
        if self.check is not None:
            (subject,), scope = self.from_files(configuration, self._notes_on_runs())
            return Evaluation(subject, scope, self.settings)
        (notes,) = self._notes_on_runs()
        return self.workspace._results.evaluation(self.runs[0], notes, self.terms(configuration))

    def comparison(self, configuration: Configuration | None = None) -> Comparison:
        """Compare the two models, by default in the first configuration."""
        configuration = self._checked(configuration, models=2)
        if self.check is not None:
            (old, new), scope = self.from_files(configuration, self._notes_on_runs())
            return Comparison(old, new, scope, self.settings)
        notes = self._notes_on_runs()
        return self.workspace._results.comparison(self.runs, notes, self.terms(configuration))

    def terms(self, configuration: Configuration) -> "Terms":
        """Return what the stored runs are judged by, in one configuration."""
        from slicewise.workspace.results import Terms

        assert self.dataset is not None
        return Terms(
            version_id=self.dataset.id,
            rules=self.applied_rules,
            are_rules_stored=self.suite is not None,
            settings=self.settings,
            configuration=configuration,
            draws_by_position=self.draws_by_position,
        )

    @property
    def _model_count(self) -> int:
        return len(self.runs) + (len(self.check.accepted().inferences) if self.check else 0)

    def _checked(self, configuration: Configuration | None, *, models: int) -> Configuration:
        """Check the number of models, and return the configuration to use."""
        if self._model_count != models:
            raise SlicewiseError(
                f"This takes the inferences of {counted(models - len(self.runs), 'model')}, "
                f"and the check holds {self._model_count - len(self.runs)}."
            )
        return configuration or self.configurations[0]

    def from_files(
        self, configuration: Configuration, notes_on_runs: Sequence[tuple[str, ...]]
    ) -> tuple[list[Subject], Scope]:
        """Judge the stored runs, with their notes, and the files' models on the check's dataset."""
        assert self.check is not None
        workspace, imported = self.workspace, self.check.accepted()
        dataset, facts = imported.dataset, columns_of(imported.dataset)
        facts.media = facts.media or Media.of(imported.images)
        deployed, truth_notes = {}, tuple[Note, ...]()
        if imported.stored_version is not None:
            deployed = {each.name: each.threshold for each in workspace.models.all(archived=True)}
            if all(file.part != "truth" for file in self.check.files):
                truth_notes = workspace._results.confirmations_of_truth(imported.stored_version)
        subjects = [
            workspace._results.judged_on(run, notes, dataset, configuration)
            for run, notes in zip(self.runs, notes_on_runs, strict=True)
        ]
        judged = on_all_cores(
            lambda each: judge(dataset, each, configuration), imported.inferences.values()
        )
        notes = self._notes_on_all()
        subjects += [
            Subject(name=name, outcomes=outcomes, threshold=deployed.get(name), notes=notes)
            for name, outcomes in zip(imported.inferences, judged, strict=True)
        ]
        subjects = [replace(each, truth_notes=truth_notes) for each in subjects]
        return subjects, Scope.under(dataset, self.applied_rules, are_stored=self.suite is not None)

    def _notes_on_runs(self) -> tuple[tuple[str, ...], ...]:
        """Return, for each stored run, the notes that depend on how it is used here."""
        settings = self.settings
        given = [settings.baseline_threshold, settings.candidate_threshold]
        if self._model_count == 1:
            given = [None]
        notes: list[list[str]] = []
        for place, run in enumerate(self.runs):
            notes.append([])
            if not self.is_on_record:
                is_baseline = place == 0 and self._model_count == 2
                notes[-1] += replaced_inferences(self, run, is_baseline=is_baseline)
                if given[place] is None and settings.threshold is None:
                    notes[-1] += other_threshold(self.workspace, run)
        if len(self.runs) == 2 and self.runs[0].id == self.runs[1].id and given[0] == given[1]:
            finding = f"Baseline and candidate are both run {self.runs[0].id}."
            notes[-1].append(doubt(SAME_RUN, finding, "Choose the run that is to be tested."))
        if self.check is None or not self.check.accepted().inferences:
            notes[-1] += self._notes_on_all()
        return tuple(map(tuple, notes))

    def notes_in_a_ranking(self, baseline: int | None) -> tuple[tuple[str, ...], ...]:
        """Return the notes on each stored run, where the model at one place is the baseline.

        Each candidate gets all that it would get in a comparison with that baseline alone.
        """
        if not self.runs:
            return ()
        on_all, settings, notes = self._notes_on_all(), self.settings, []
        staleness = self.workspace.runs.staleness(self.runs)
        deployed = {each.name: each.threshold for each in self.workspace.models.all(archived=True)}
        for place, run in enumerate(self.runs):
            is_baseline, alone = place == baseline, replace(self, runs=(run,), check=None)
            own: list[Note] = []
            if staleness[run.id].inferences:
                own += replaced_inferences(alone, run, is_baseline=is_baseline)
            given = settings.baseline_threshold if is_baseline else settings.candidate_threshold
            if given is None and settings.threshold is None and deployed[run.model] is not None:
                own += other_threshold(self.workspace, run)
            notes.append(tuple(own) if is_baseline else (*own, *on_all))
        return tuple(notes)

    def _notes_on_all(self) -> tuple[str, ...]:
        """Return the notes that concern the whole question, and no single run."""
        if self.is_on_record:
            return self.notes
        notes = (*self.notes, *(seeds_of_one_recipe(self) if self._model_count == 2 else ()))
        if self.dataset is None:
            return notes
        caveats = older_truth_or_rules, other_truth_than_stored, overridden_rules
        return (*notes, *(note for caveat in caveats for note in caveat(self)))


def resolve_question(
    workspace: "Workspace",
    *,
    runs: Sequence[RunRecord | int] = (),
    check: ImportCheck | None = None,
    suite: SuiteRecord | str | None = None,
    rules: Rules | None = None,
    slice_by: SliceBy = (),
    settings: Settings | None = None,
    configurations: Sequence[Configuration] = (),
) -> Question:
    """Work out the dataset, rules, slices and settings that some runs or files are judged by.

    Args:
        workspace: Where the runs, suites and deployed thresholds are stored.
        runs: Stored models, the baseline first.
        check: The files of the other models. Beside a stored run they are read against its dataset.
        suite: One version of a suite, or a name for the newest. By default it is the newest version
            of the runs' suite, or for files on a stored dataset that of "All samples".
        rules: Rules to apply in place of any suite's.
        slice_by: Columns to slice by, beyond the rules' and the stored runs' own.
        settings: Thresholds, and whatever overrides the rules.
        configurations: How to judge the inferences. By default, as the last stored run was.

    Returns:
        The question, whose `evaluation` or `comparison` computes the result.

    Raises:
        SlicewiseError: If the files were refused, the runs are on two datasets, or it is not plain
            which suite is meant.
    """
    stored = tuple(workspace.runs.several(runs)) if runs else ()
    if elsewhere := [run for run in stored if run.dataset != stored[0].dataset]:
        old, new = stored[0], elsewhere[0]
        raise SlicewiseError(
            f"Run {old.id} is on {quoted(old.dataset)} and run {new.id} on "
            f"{quoted(new.dataset)}. Only runs on one dataset can be compared."
        )
    dataset = stored[0].dataset if stored else None
    if check is not None:
        check, dataset = _on_stored_dataset(workspace, check, dataset)
    chosen = None if rules else _suite(workspace, stored, dataset, suite)
    notes = []
    if (
        stored
        and chosen
        and stored[-1].suite_id != chosen.id
        and not isinstance(suite, SuiteRecord)
    ):
        notes.append(
            f"Run {stored[-1].id} is held to the newest rules: "
            f"{quoted(chosen.name)} v{chosen.version}."
        )
    settings, columns = settings or Settings(), _columns(check, of_objects=bool(slice_by))
    asked = [[find_name(columns, name) or name for name in by] for by in combinations(slice_by)]
    if settings.group_by:
        group_by = find_name(columns, settings.group_by) or settings.group_by
        settings = replace(settings, group_by=group_by)
    # A candidate keeps its baseline's slices, or they would lapse once it is released.
    inherited = [by for run in stored for by in run.slice_by]
    usual = stored[-1].configurations if stored else [Configuration()]
    return Question(
        workspace=workspace,
        runs=stored,
        check=check,
        suite=chosen,
        rules=rules or (chosen.rules if chosen else Rules()),
        slice_by=tuple(combinations([*asked, *inherited])),
        settings=settings,
        configurations=tuple(configurations or usual),
        notes=tuple(notes),
        dataset=_version(workspace, stored, check, dataset),
    )


def _on_stored_dataset(
    workspace: "Workspace", check: ImportCheck, dataset: str | None
) -> tuple[ImportCheck, str | None]:
    """Return the files as read against the baseline's dataset, and the name of their dataset."""
    if (version := check.accepted().stored_version) is not None:
        own = workspace._results.dataset_of_version(version)
        if dataset not in (None, own):
            raise SlicewiseError(
                f"The baseline is on {quoted(dataset)}, and the files were checked against "
                f"{quoted(own)}. Only models on one dataset can be compared."
            )
        return check, own
    if dataset is None:
        return check, None
    # They were read by themselves, and so lack the metadata that the suite's slices need.
    inferences: dict[str, list[Upload]] = {}
    for file in check.files:
        if file.model is not None:
            inferences.setdefault(file.model, []).append(file.upload)
    of_models = [upload for uploads in inferences.values() for upload in uploads]
    others = {file.part: file.upload for file in check.files if file.upload not in of_models}
    check = workspace.check(
        truth=others.get("truth"),
        metadata=others.get("metadata"),
        images=others.get("images"),
        embeddings=others.get("embeddings"),
        inferences=inferences,
        dataset=dataset,
    )
    check.accepted()
    return check, dataset


def _version(
    workspace: "Workspace",
    runs: Sequence[RunRecord],
    check: ImportCheck | None,
    dataset: str | None,
) -> DatasetRecord | None:
    """Return the version that the files were checked against, or else the one to judge runs on."""
    if dataset is None:
        return None
    if check is None:
        return workspace.datasets.get(dataset, workspace._results.version_to_judge(runs))
    checked = check.accepted().stored_version
    return next(each for each in workspace.datasets.versions(dataset) if each.id == checked)


def _suite(
    workspace: "Workspace",
    runs: Sequence[RunRecord],
    dataset: str | None,
    named: SuiteRecord | str | None,
) -> SuiteRecord | None:
    """Return the suite that applies. If both runs' suites have rules, the caller must choose."""
    if isinstance(named, SuiteRecord):
        return named
    if dataset is None:
        if named:
            raise SlicewiseError(
                "--suite takes a stored dataset" + option_hint("--dataset") + ", or --rules."
            )
        return None
    suites_of_runs = list(dict.fromkeys(run.suite for run in runs))
    names = [named] if named else (suites_of_runs or [ALL_SAMPLES])
    suites = [workspace.suites.get(dataset, name) for name in names]
    ruling = [each for each in suites if replace(each.rules, samples=None) != Rules()]
    if len(ruling) > 1:
        raise SlicewiseError(
            f"These runs were made on the suites {examples(each.name for each in ruling)}, whose "
            "rules differ. Choose one" + option_hint("--suite") + "."
        )
    return (ruling or suites)[-1]


def _columns(check: ImportCheck | None, *, of_objects: bool) -> list[str]:
    """Return the columns of some files, so that names can be matched whatever their case."""
    if check is None:
        return []
    facts = columns_of(check.accepted().dataset)
    return [*facts.metadata.columns, *(facts.object_columns if of_objects else ())]
