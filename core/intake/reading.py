"""Reading ground truth, metadata and inferences together."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from slicewise.core.data import Dataset, Inferences
from slicewise.core.errors import InputError, SlicewiseError
from slicewise.core.intake.check import FileCheck, ImportCheck, Imported, Part
from slicewise.core.intake.merging import overlaid, with_earlier_columns
from slicewise.core.phrases import counted, examples
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.metadata import metadata_frame
from slicewise.core.readers.roles import describe_roles
from slicewise.core.readers.samples import could_be_key, read_samples
from slicewise.core.readers.source import Source, Upload
from slicewise.core.readers.table import UNNAMED_INDEX
from slicewise.core.tasks import recognise, task_named
from slicewise.core.tasks.base import Task

File = Upload | Source | str | os.PathLike[str]


def as_upload(file: File) -> Upload:
    return file if isinstance(file, Upload) else Upload(file)


def check_files(
    *,
    truth: File | None = None,
    metadata: File | None = None,
    inferences: Mapping[str, File] | None = None,
    task: str | None = None,
    stored: Dataset | None = None,
) -> ImportCheck:
    """Read the files, against a stored dataset if there is one. Bad input raises nothing."""
    intake = _Intake(stored)
    imported, error = None, None
    try:
        imported = intake.read(
            None if truth is None else as_upload(truth),
            None if metadata is None else as_upload(metadata),
            {model: as_upload(file) for model, file in (inferences or {}).items()},
            task,
        )
    except SlicewiseError as refusal:
        error = refusal
    return ImportCheck(
        task=intake.task.name if intake.task else None,
        files=[reading.check() for reading in intake.readings],
        error=error,
        imported=imported,
    )


@dataclass(kw_only=True)
class _Reading:
    part: Part
    model: str | None
    upload: Upload
    findings: Findings
    samples: int | None = None

    @property
    def lines(self) -> list[str]:
        return [*self.findings.warnings, *self.findings.notes]

    def check(self) -> FileCheck:
        findings = self.findings
        return FileCheck(
            part=self.part,
            model=self.model,
            upload=self.upload,
            columns=findings.roles,
            choices=findings.choices,
            preview=findings.preview,
            notes=findings.notes,
            warnings=findings.warnings,
            samples=self.samples,
            missing=findings.missing,
            unknown=findings.unknown,
        )


class _Intake:
    dataset: Dataset

    def __init__(self, stored: Dataset | None) -> None:
        self.task: Task | None = None
        self.readings: list[_Reading] = []
        self._stored = stored
        self._errors: list[InputError] = []
        if stored is not None:
            self.dataset = stored

    def read(
        self,
        truth: Upload | None,
        metadata: Upload | None,
        uploads: Mapping[str, Upload],
        task_name: str | None,
    ) -> Imported:
        lends_truth = truth is None and self._stored is None
        if lends_truth:
            truth = next(iter(uploads.values()), None)
        task = self.task = self._choose_task(task_name, truth)
        if truth is not None:
            with self._reading("truth", None, truth) as findings:
                self.dataset = task.read_truth(truth, findings)
            self._stop_on_errors()
            # Which columns are a model's outputs is not known yet, but other files may need a key.
            self._add_metadata(self.readings[0], keys_only=True)
        if metadata is not None:
            with self._reading("metadata", None, metadata) as findings:
                read_samples(metadata, findings, self.dataset)
        inferences: dict[str, Inferences] = {}
        for model, upload in uploads.items():
            with self._reading("inferences", model, upload) as findings:
                findings.lends_truth = lends_truth
                inferences[model] = task.read_inferences(upload, self.dataset, findings)
        self._stop_on_errors()

        if truth is not None or metadata is not None:
            self._finish_dataset(new_truth=truth is not None, lends_truth=lends_truth)
        for reading in self.readings:
            if reading.model is not None:
                inferences[reading.model].info["notes"] = reading.lines
        return Imported(dataset=self.dataset, inferences=inferences)

    def _choose_task(self, name: str | None, truth: Upload | None) -> Task:
        if self._stored is not None:
            if name not in (None, self._stored.task):
                raise SlicewiseError(f"The dataset is for {self._stored.task}, not for {name}.")
            return task_named(self._stored.task)
        if truth is None:
            raise SlicewiseError("There is no ground truth. Give a file that holds it.")
        return recognise(truth.source)[0] if name is None else task_named(name)

    @contextmanager
    def _reading(self, part: Part, model: str | None, upload: Upload) -> Iterator[Findings]:
        """Carry on after a bad file, so that the problems of all are reported together."""
        findings = Findings(file=upload.source.name)
        reading = _Reading(part=part, model=model, upload=upload, findings=findings)
        self.readings.append(reading)
        try:
            yield findings
        except InputError as error:
            self._errors.append(error)
        else:
            reading.samples = len(self.dataset)
            _note_unmatched(reading)
        describe_roles(findings)

    def _stop_on_errors(self) -> None:
        errors = {str(error): error for error in self._errors}.values()
        if errors:
            problems = [problem for error in errors for problem in error.problems]
            raise InputError(problems, sum(error.count for error in errors))

    def _finish_dataset(self, *, new_truth: bool, lends_truth: bool) -> None:
        for reading in self.readings:
            if new_truth or reading.part == "metadata":
                self._add_metadata(reading)
        parts = {"metadata"} if lends_truth else {"truth", "metadata"}
        notes = [line for each in self.readings if each.part in parts for line in each.lines]
        metadata = self.dataset.metadata
        if new_truth:
            outputs = self._outputs_in(self.readings[0].upload.source)
            metadata = metadata.drop(columns=list(outputs), errors="ignore")
        self.dataset = replace(self.dataset, metadata=metadata)
        if self._stored is not None:
            metadata = with_earlier_columns(self.dataset, self._stored)
            notes = notes if new_truth else [*self._stored.info["notes"], *notes]
        info = self.dataset.info | {"notes": list(dict.fromkeys(notes))}
        self.dataset = replace(self.dataset, metadata=metadata, info=info)

    def _outputs_in(self, source: Source) -> set[str]:
        same_file = (each for each in self.readings if each.upload.source.data == source.data)
        return {column for each in same_file for column in each.findings.outputs}

    def _add_metadata(self, reading: _Reading, *, keys_only: bool = False) -> None:
        """Make metadata of the columns that have no other role."""
        findings, metadata = reading.findings, self.dataset.metadata
        table = findings.table
        if table is None or findings.places is None:
            return
        used = {*self._outputs_in(reading.upload.source), *findings.roles.values(), UNNAMED_INDEX}
        if reading.part != "metadata":
            used |= set(metadata.columns)
        names = [name for name in table.columns if name not in used]
        if keys_only:
            names = [name for name in names if could_be_key(table, name)]
        added = metadata_frame(table, names, findings.places, len(self.dataset))
        self.dataset = replace(self.dataset, metadata=overlaid(metadata, added, findings))


def _note_unmatched(reading: _Reading) -> None:
    findings = reading.findings
    if findings.unknown:
        findings.note(
            f"the ground truth lacks {counted(len(findings.unknown), 'id')} of this file, "
            f"such as {examples(findings.unknown)}."
        )
    # Missing inferences are noted by each evaluation, since a later upload may supply them.
    if findings.missing and reading.part == "metadata":
        findings.note(
            f"it has no row for {counted(len(findings.missing), 'sample')}, "
            f"such as {examples(findings.missing)}."
        )
