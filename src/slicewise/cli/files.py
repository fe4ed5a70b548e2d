"""From the options of `evaluate` and `compare` to calls on the workspace."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

from slicewise.cli.configurations import configurations_in
from slicewise.cli.options import FileOptions
from slicewise.cli.uploads import ModelFile, Uploads, as_options
from slicewise.core.errors import SlicewiseError
from slicewise.core.facts import facts_of
from slicewise.core.intake.check import ImportCheck
from slicewise.core.phrases import quoted
from slicewise.core.readers.roles import find_name
from slicewise.core.settings import Binning, CalibrationSettings, Settings
from slicewise.workspace import Workspace

_Result = TypeVar("_Result")


class FileJob:
    def __init__(self, options: FileOptions, folder: Path | None, models: list[ModelFile]) -> None:
        self._options, self._models = options, models
        self.workspace = Workspace(folder)
        self.settings = Settings(
            margin=options.margin,
            threshold=options.threshold,
            resamples=options.resamples,
        )
        self.calibration = CalibrationSettings(
            bins=options.bins, binning=cast(Binning, options.binning)
        )
        self.configurations = configurations_in(options)
        self.check = self._check()
        facts = facts_of(self.check.accepted().dataset)
        columns = list(facts.metadata.columns)
        if options.slice_by:
            columns += facts.object_columns
        self.slice_by = [
            [find_name(columns, n) or n for n in ([by] if by in columns else by.split(","))]
            for by in options.slice_by or []
        ]
        if group_by := options.group_by:
            self.settings = replace(
                self.settings, group_by=find_name(columns, group_by) or group_by
            )

    def results(
        self, of_files: Callable[..., _Result], of_runs: Callable[..., _Result]
    ) -> tuple[list[_Result], dict[str, Any]]:
        """Return the result in each configuration, and what was saved."""
        results = [
            of_files(self.check, slice_by=self.slice_by, settings=self.settings, configuration=each)
            for each in self.configurations
        ]
        saved = self._save()
        if saved and self.check.accepted().stored_version is not None:
            # A model may have earlier parts there, and the run is made of them all.
            runs = [run["id"] for run in saved["saved"]]
            results = [
                of_runs(*runs, settings=self.settings, configuration=each)
                for each in self.configurations
            ]
        return results, saved

    def _save(self) -> dict[str, Any]:
        """Store the files and runs if asked to, and return the runs' ids."""
        options, workspace = self._options, self.workspace
        if not options.save:
            return {}
        named = options.dataset or any(model.name for model in self._models)
        if not options.replace and workspace.datasets.corrects(self.check):
            raise SlicewiseError(
                f"This ground truth differs from that of the dataset {quoted(options.dataset)}. "
                "Confirm that it is a correction (--replace), or choose another name (--dataset)."
            )
        stored = workspace.datasets.store(
            self.check,
            options.dataset,
            replace=options.replace,
            renumber=not (named or options.replace),
        )
        suite = workspace.suites.get(stored.dataset.name)
        suite = workspace.suites.save(
            suite.dataset,
            suite.name,
            [],
            must_pass=[case.name for case in suite.must_pass],
            margin=options.margin,
            group_by=self.settings.group_by,
        )
        runs = [
            workspace.runs.run(
                model,
                suite,
                slice_by=self.slice_by,
                threshold=options.threshold,
                configurations=self.configurations,
            )
            for model in stored.models
        ]
        saved = [{"id": run.id, "model": run.model, "dataset": run.dataset} for run in runs]
        return {"saved": saved, "rescored": self._rescored(suite.dataset)}

    def _rescored(self, dataset: str) -> list[dict[str, Any]]:
        """One run that cannot be repeated does not undo what has been stored."""
        outcomes = []
        for run in self.workspace.runs.outdated(dataset):
            outcome: dict[str, Any] = {"model": run.model, "suite": run.suite}
            try:
                outcomes.append(outcome | {"id": self.workspace.runs.repeat(run).id})
            except SlicewiseError as error:
                outcomes.append(outcome | {"id": None, "error": str(error)})
        return outcomes

    def _check(self) -> ImportCheck:
        options, workspace = self._options, self.workspace
        uploads = Uploads(options, self._models)
        stored = workspace.datasets.all() if options.dataset and workspace.exists else []
        check = workspace.check(
            truth=uploads.truth,
            metadata=uploads.metadata,
            images=options.images,
            inferences=uploads.inferences,
            task=options.task,
            dataset=next((each.name for each in stored if each.name == options.dataset), None),
        )
        if check.error is None or not workspace.exists:
            return check
        offers = [
            f"A file like {file.upload.source.name} was last stored with: "
            + as_options(offer, file.part)
            for file in check.files
            if file.samples is None and (offer := workspace.datasets.remembered(file))
        ]
        raise SlicewiseError("\n".join([str(check.error), *offers]))
