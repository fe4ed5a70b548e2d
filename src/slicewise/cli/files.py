"""From the options of `evaluate` and `compare` to calls on the workspace."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

from slicewise.cli.options import FileOptions
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.sorting import columns_in
from slicewise.core.readers.source import BoxFormat, ScoreType, Source, Upload
from slicewise.core.settings import Binning, CalibrationSettings, Settings
from slicewise.core.tasks import all_tasks
from slicewise.workspace import Workspace

_SHARED_ROLES = ("id", "truth")  # any of the files may have these


@dataclass(frozen=True)
class ModelFile:
    path: Path
    name: str | None
    columns: Sequence[str] = ()


class FileJob:
    def __init__(self, options: FileOptions, folder: Path | None, models: list[ModelFile]) -> None:
        self._options, self._models = options, models
        self._open = cache(Source.open)
        self.workspace = Workspace(folder)
        self.settings = Settings(
            margin=options.margin,
            group_by=options.group_by,
            threshold=options.threshold,
            resamples=options.resamples,
        )
        self.calibration = CalibrationSettings(
            bins=options.bins, binning=cast(Binning, options.binning)
        )
        self.check = self._check()
        columns = self.check.accepted().dataset.metadata.columns
        self.slice_by = [
            [entry] if entry in columns else [name.strip() for name in entry.split(",")]
            for entry in options.slice_by or []
        ]

    def save(self) -> dict[str, Any]:
        """Store the files and runs if asked to, and return the runs' ids."""
        options, workspace = self._options, self.workspace
        if not options.save:
            return {}
        named = options.dataset or any(model.name for model in self._models)
        stored = workspace.datasets.store(
            self.check,
            options.dataset,
            replace=options.replace,
            renumber=not (named or options.replace),
        )
        suite = workspace.suites.get(stored.dataset.name)
        suite = workspace.suites.save(
            suite.dataset, suite.name, [], margin=options.margin, group_by=options.group_by
        )
        runs = [
            workspace.runs.run(model, suite, slice_by=self.slice_by, threshold=options.threshold)
            for model in stored.models
        ]
        return {
            "saved": [{"id": run.id, "model": run.model, "dataset": run.dataset} for run in runs]
        }

    def _check(self) -> ImportCheck:
        options = self._options
        columns = _columns(options.column or [], "--column")
        shared = {role: name for role, name in columns.items() if role in _SHARED_ROLES}
        paths = [options.truth, options.metadata, *(model.path for model in self._models)]
        followed = {path: columns_in(self._open(path), shared) for path in paths if path}
        # A column that no file has goes to the first, whose error then lists what it has.
        first = options.truth or self._models[0].path
        for role, name in shared.items():
            if not any(role in roles for roles in followed.values()):
                followed[first][role] = name

        own = {role: name for role, name in columns.items() if role not in shared}
        uploads = [
            Upload(
                self._open(model.path),
                columns=followed[model.path] | own | _columns(model.columns, "--candidate-column"),
                score_type=cast(ScoreType, options.score_type),
                positive=options.positive,
                class_map=_pairs(options.class_map or [], "--class-map", "FROM=TO"),
                class_shift=options.class_shift,
                box_format=cast(BoxFormat, options.box_format),
                skip_unknown=options.skip_unknown,
                partial=options.partial,
            )
            for model in self._models
        ]
        truth, metadata = (
            path and Upload(self._open(path), columns=followed[path], positive=options.positive)
            for path in (options.truth, options.metadata)
        )
        inferences = dict(zip(self._names(uploads), uploads, strict=True))
        return self.workspace.check(
            truth=truth, metadata=metadata, inferences=inferences, task=options.task
        )

    def _names(self, uploads: list[Upload]) -> list[str]:
        """Name each model after whatever tells its file from the other's."""
        stems = [upload.source.stem for upload in uploads]
        folders = [model.path.absolute().parent.name for model in self._models]
        outputs = [u.columns.get("prediction") or u.columns.get("score") for u in uploads]
        for guesses in (
            stems,
            [f"{folder}/{stem}" for folder, stem in zip(folders, stems, strict=True)],
            [output or stem for output, stem in zip(outputs, stems, strict=True)],
            [
                f"{stem} ({part})"
                for stem, part in zip(stems, ("baseline", "candidate"), strict=False)
            ],
        ):
            names = [
                model.name or guess for model, guess in zip(self._models, guesses, strict=True)
            ]
            if len(set(names)) == len(names):
                return names
        raise SlicewiseError("Both models have the same name. Give each its own.")


def _pairs(entries: Sequence[str], option: str, shape: str) -> dict[str, str]:
    for entry in entries:
        if "=" not in entry:
            raise SlicewiseError(f"{option} takes {shape}, and {entry!r} has no '='.")
    return {key.strip(): value.strip() for key, _, value in (e.partition("=") for e in entries)}


def _columns(entries: Sequence[str], option: str) -> dict[str, str]:
    columns = _pairs(entries, option, "ROLE=NAME")
    roles = dict.fromkeys(role for task in all_tasks().values() for role in task.roles)
    for role in columns.keys() - roles:
        raise SlicewiseError(f"{option} knows no role {role!r}. Choose from: {', '.join(roles)}.")
    return columns
