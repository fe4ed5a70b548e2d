"""Storing models' files, and running them as the model that they might replace was run."""

from dataclasses import dataclass, replace
from functools import cached_property

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.file_roles import dataset_name_in
from slicewise.core.model.records import JobRecord, RunRecord, SuiteRecord
from slicewise.core.model.rules import ALL_SAMPLES, SliceBy
from slicewise.core.phrases import quoted
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.corrections import Correction
from slicewise.workspace.catalog.names import checked_name, fitted_name, numbered
from slicewise.workspace.saving import store_files


@dataclass(frozen=True, slots=True, kw_only=True)
class Submitted:
    """Models that were stored, and the job that runs them.

    Attributes:
        job: The job, as it was when it started. With nothing in production, the first of its
            several runs is the baseline's.
        suite: The suite that they are run on.
    """

    job: JobRecord
    suite: SuiteRecord

    def runs(self, workspace: Workspace) -> tuple[RunRecord | None, list[RunRecord]]:
        """Return the baseline's run and the candidates', once the job is done.

        There is no baseline for a dataset's first model, or for the one in production alone.
        """
        runs = [workspace.runs.get(run) for run in workspace.jobs.get(self.job.id).runs]
        if production := workspace.decisions.production_run(self.suite.dataset, self.suite):
            others = [run for run in runs if not workspace.decisions.is_in_production(run)]
            return (production, others) if others else (None, runs)
        return (runs[0], runs[1:]) if len(runs) > 1 else (None, runs)


class Submission:
    """What storing and running some checked files would do. Nothing is stored until `start`.

    Nothing that is stored is replaced unasked. A model whose name has other inferences on the
    dataset gets a number, and so does a new dataset that is named after its file.

    Args:
        workspace: Where to store them.
        check: The files of one model or more. If nothing is in production, the first of several is
            the baseline.
        name: The name for a new dataset. By default it is called after its file.

    Attributes:
        dataset: The name of the dataset that they are stored on.
        is_new: Whether the files make a new dataset.
        correction: What they would change in a stored dataset, or None if they leave it as it is.

    Raises:
        SlicewiseError: If the files were refused or hold no model, or the name cannot be used.
    """

    def __init__(self, workspace: Workspace, check: ImportCheck, name: str | None = None) -> None:
        if not check.accepted().inferences:
            raise SlicewiseError("Give the inferences of at least one model.")
        self._workspace, self._check = workspace, check
        version = check.accepted().stored_version
        self.is_new = version is None
        self.correction: Correction | None = workspace.correction(check)
        if version is None:
            self.dataset = _name_for_new_dataset(workspace, check, name)
        else:
            self.dataset = workspace._results.dataset_of_version(version)
            if self.correction and not self._makes_a_version(self.correction, version):
                self._check, self.correction = self._models_alone(version), None

    def _makes_a_version(self, correction: Correction, version: int) -> bool:
        """Return whether the files bring anything that the stored dataset lacks."""
        old = self._workspace._storage.dataset(version).shared_info
        new = self._check.accepted().dataset.shared_info
        has_first_images = new["images"] is not None and old["images"] is None
        has_other_positive = new.get("positive") != old.get("positive")
        return bool(correction.changes) or has_first_images or has_other_positive

    def _models_alone(self, version: int) -> ImportCheck:
        """Return the check without its copy of the stored dataset.

        The models were read against that copy, whose rows may be in another order. Their
        inferences go by id from then on, so they serve the stored version as well.
        """
        imported = replace(
            self._check.accepted(), dataset=self._workspace._storage.dataset(version)
        )
        files = [file for file in self._check.files if file.model is not None]
        return replace(self._check, files=files, imported=imported)

    @cached_property
    def names(self) -> dict[str, str]:
        """The name that each model would be stored under, by its name in the check."""
        return self._workspace.datasets.free_model_names(self._check, self.dataset)

    @cached_property
    def production(self) -> RunRecord | None:
        """The run in production on the dataset, which is the baseline if there is one."""
        return None if self.is_new else self._workspace.decisions.production_run(self.dataset)

    @cached_property
    def earlier_model(self) -> str | None:
        """The dataset's newest other model, if that is the baseline.

        It is for one model alone, where nothing is in production.
        """
        if self.is_new or self.production or len(self.names) > 1:
            return None
        uploads = self._workspace.models.uploads()
        active = {model.name for model in self._workspace.models.all()} - {*self.names.values()}
        models = uploads["model"][uploads["dataset"] == self.dataset].tolist()
        return next((model for model in reversed(models) if model in active), None)

    @cached_property
    def _example(self) -> RunRecord | None:
        """The run whose suite, slices and configurations the new ones take over."""
        if self.is_new:
            return None
        if release := self._workspace.decisions.production(self.dataset):
            return release.candidate
        runs = [run for run in self._workspace.runs.all() if run.dataset == self.dataset]
        return runs[-1] if runs else None

    @property
    def suite_name(self) -> str:
        """The suite that production was released on, or else that of the dataset's newest run."""
        return self._example.suite if self._example else ALL_SAMPLES

    def start(self, *, slice_by: SliceBy = (), new_version: bool = False) -> Submitted:
        """Store the files, and start a job that runs the models on the suite's newest version.

        Args:
            slice_by: Further columns to slice by. A dataset with no run yet keeps them in its
                suite.
            new_version: Whether `correction` is confirmed. The dataset's other runs are then made
                again too.

        Raises:
            SlicewiseError: If there is a correction that is not confirmed, or the files cannot be
                stored.
        """
        workspace, example = self._workspace, self._example
        if self.correction and not new_version:
            raise SlicewiseError(
                f"These files would make a new version of {quoted(self.dataset)}. Confirm that, or "
                "store them as a new dataset."
            )
        baselines = [self.earlier_model] if self.earlier_model else []
        inherited = [by for run in (example, self.production) if run for by in run.slice_by]
        question = workspace.resolve(
            check=self._check,
            suite=None if self.is_new else self.suite_name,
            slice_by=[*slice_by, *inherited],
        )
        stored = store_files(
            question,
            dataset=self.dataset,
            correct_dataset=new_version,
            renumber=True,
            slices_in_new_suite=True,
        )
        models = (*baselines, *stored.models)
        if self.correction and (outdated := workspace.runs.outdated(self.dataset)):
            workspace.jobs.repeat(outdated)
        job = workspace.jobs.start(
            models,
            [stored.suite],
            slice_by=stored.slice_by,
            configurations=list(example.configurations) if example else (),
            in_this_process=True,
        )
        return Submitted(job=job, suite=stored.suite)


def _name_for_new_dataset(workspace: Workspace, check: ImportCheck, name: str | None) -> str:
    """Return the given name, or a free one after the file of ground truth."""
    taken = {each.name for each in workspace.datasets.all()}
    if name is None:
        usual = fitted_name(dataset_name_in(check.files[0].upload.source)) or "dataset"
        return next(each for each in numbered(usual) if each not in taken)
    if (name := checked_name(name, "dataset")) in taken:
        raise SlicewiseError(
            f"There is a dataset {quoted(name)} already. Choose that dataset, or another name."
        )
    return name
