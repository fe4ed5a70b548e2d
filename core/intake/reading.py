"""Reads ground truth, images, metadata and inferences together into an import check."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from slicewise.core.errors import InputError, SlicewiseError, file_error
from slicewise.core.intake.answer_texts import answer_texts
from slicewise.core.intake.check import ImportCheck, Imported, Part
from slicewise.core.intake.embedding_changes import embeddings_change, with_earlier_embeddings
from slicewise.core.intake.embeddings import TruthFile, with_embeddings_from
from slicewise.core.intake.file_reading import FileReading
from slicewise.core.intake.inference_parts import as_further_part, current_inferences, effect_of
from slicewise.core.intake.merging import (
    compare_with_earlier,
    differing_values,
    overlaid,
    with_earlier_columns,
    with_earlier_conventions,
    with_earlier_positive,
)
from slicewise.core.intake.metadata_correction import MetadataCorrection, notes_that_still_hold
from slicewise.core.intake.spare_columns import report_spare_columns
from slicewise.core.intake.task_guessing import (
    doubt_lost_shapes,
    guess_task,
    refuse_unread_formats,
)
from slicewise.core.intake.weight_column import (
    WEIGHT,
    reserved_for_weights,
    weight_choices,
    with_weights,
)
from slicewise.core.messages import file_heading, option_hint
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Dataset, DatasetInfo, ImagePlace, Inferences
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.dates import note_dates
from slicewise.core.readers.columns.metadata import (
    metadata_frame,
    with_one_spelling,
    words_for_no_number,
)
from slicewise.core.readers.columns.roles import (
    PREDICTION_NAMES,
    SCORE_NAMES,
    describe_roles,
    named_like,
)
from slicewise.core.readers.columns.samples import could_be_key, read_samples
from slicewise.core.readers.embeddings.in_memory import source_of
from slicewise.core.readers.files.findings import Companions, Faults, Findings
from slicewise.core.readers.files.folders import DiskFolder
from slicewise.core.readers.files.memory import bulk_reading
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.images.image_files import Images
from slicewise.core.readers.tables.table import UNNAMED_INDEX, Table
from slicewise.core.tasks import settled, task_named
from slicewise.core.tasks.base import Task

UNLABELLED = "unlabelled"  # the task of images or a table that come with no ground truth
File = Upload | Source | str | os.PathLike[str]
GivenEmbeddings = File | ArrayLike | pd.DataFrame | Mapping[Any, ArrayLike]
ModelFiles = Mapping[str, File | Sequence[File]]  # several files are the parts of one run


def as_upload(file: File) -> Upload:
    """Wrap a path or a source in an `Upload` with default options, unless it is one already."""
    return file if isinstance(file, Upload) else Upload(file)


def _as_file_of_vectors(given: GivenEmbeddings) -> Upload:
    if isinstance(given, Upload | Source | str | os.PathLike):
        return as_upload(given)
    return Upload(source_of(given))


def _as_parts(files: File | Sequence[File]) -> list[Upload]:
    if isinstance(files, str) or not isinstance(files, Sequence):
        return [as_upload(files)]
    return [as_upload(file) for file in files]


def check_files(
    *,
    truth: File | None = None,
    metadata: File | None = None,
    images: File | None = None,
    embeddings: GivenEmbeddings | None = None,
    inferences: ModelFiles | None = None,
    task: str | None = None,
    stored: Dataset | None = None,
    stored_images: Images | None = None,
    stored_truth: TruthFile = lambda: None,
) -> ImportCheck:
    """Read a set of files without storing them, and report on how each was read.

    Args:
        truth: The ground truth. Without it or `stored`, it is taken from the first model's file,
            or from one that has more labelled samples.
            Metadata or images that are given alone make an unlabelled dataset.
        metadata: A table of further columns about the samples.
        images: A folder or zip of the samples' images.
        embeddings: A vector for each sample or object, in a file, an array or a data frame.
        inferences: Each model's file, or the several files that are its parts, by the model's name.
        task: The name of the task. By default, it is that of `stored`, or is guessed.
        stored: The stored dataset that the files correct or add inferences to.
        stored_images: That dataset's images.
        stored_truth: Opens the file that its ground truth was read from.

    Returns:
        The import check. Bad input raises nothing, and is reported in its `error`.
    """
    given = [None if file is None else as_upload(file) for file in (truth, metadata, images)]
    parts = {model: _as_parts(files) for model, files in (inferences or {}).items()}
    uploads = {model: files for model, files in parts.items() if files}

    def read(lender: Upload | None) -> tuple[ImportCheck, Upload | None]:
        """Return the check, and any file that has labelled samples which the ground truth lacks."""
        intake, imported, error = _Intake(stored, stored_images, stored_truth, lender), None, None
        try:
            with bulk_reading():
                vectors = None if embeddings is None else _as_file_of_vectors(embeddings)
                imported = intake.read(*given, embeddings=vectors, uploads=uploads, task=task)
        except SlicewiseError as refusal:
            error = refusal
        check = ImportCheck(
            task=intake.task.name if intake.task else None,
            files=[reading.check() for reading in intake.readings],
            error=error,
            imported=imported,
            weight_choices=intake.weight_choices,
        )
        return check, intake.fuller_file

    check, fuller = read(None)
    # Otherwise a file that was cut short would shrink the test set, if it came first.
    if check.error is None and fuller is not None and (again := read(fuller)[0]).error is None:
        return again
    return check


class _Intake:
    """The state of one import, which builds up the dataset as each file is read."""

    dataset: Dataset

    def __init__(
        self, stored: Dataset | None, images: Images | None, truth: TruthFile, lender: Upload | None
    ) -> None:
        self._truth_file = truth
        self.fuller_file: Upload | None = None
        self._lender = lender
        self.task: Task | None = None
        self.readings: list[FileReading] = []
        self.weight_choices: list[str] = []
        self._stored = stored
        self._images = images
        self._faults = Faults()
        self._companions = Companions()
        self._model_files: list[Upload] = []
        self._lends_truth = False
        self._is_task_guessed = False
        self._correction = None if stored is None else MetadataCorrection(stored)
        if stored is not None:
            self.dataset = stored

    def read(
        self,
        truth: Upload | None,
        metadata: Upload | None,
        images: Upload | None,
        *,
        embeddings: Upload | None,
        uploads: Mapping[str, list[Upload]],
        task: str | None,
    ) -> Imported:
        """Read the ground truth, images, metadata, each model's files and the embeddings, in turn.

        Raises:
            SlicewiseError: If the files cannot be used. It lists the faults of all that were read.
        """
        if truth is None and self._stored is None and not uploads and (images or metadata):
            task = UNLABELLED
            # The table, or else the images, take the ground truth's place in listing the samples.
            if metadata:
                truth, metadata = metadata, None
            else:
                truth, images = images, None
        self._lends_truth = truth is None and self._stored is None
        if self._lends_truth:
            truth = self._lender or next((parts[0] for parts in uploads.values()), None)
        models = self._model_files = [upload for parts in uploads.values() for upload in parts]
        named = task if self._stored is None else self._stored.task
        refuse_unread_formats([truth, *models] if truth else models, named)
        chosen = self.task = self._choose_task(task, truth, models)
        if truth is not None:
            self._companions = Companions(images, metadata, models, self._stored)
            self._read_truth(chosen, truth, with_its_images=images is None)
            self._truth_file = lambda: truth.source
        if images is not None:
            with self._reading("images", None, images) as findings:
                self._read_images(chosen, images.source, findings)
        if metadata is not None:
            with self._reading("metadata", None, metadata) as findings:
                read_samples(metadata, findings, self.dataset)
            if not findings.faults:
                self._add_metadata(self.readings[-1], only=chosen.files.needs)
        inferences = {model: self._read_model(chosen, model, p) for model, p in uploads.items()}
        if self._faults:
            raise self._faults.error()
        if self._lends_truth:
            self._doubt_labels_left_out()
        if any(reading.model is None for reading in self.readings):
            self._finish_dataset(new_truth=truth is not None)
            if self._stored is not None:
                self.dataset = with_earlier_embeddings(self.dataset, self._stored)
        if embeddings is not None:
            self._read_embeddings(embeddings)
        read = {model: each for model, each in inferences.items() if each is not None}
        self._settle_weights(read)
        return Imported(dataset=self.dataset, inferences=read, images=self._images)

    def _read_embeddings(self, upload: Upload) -> None:
        """Give the finished dataset its embeddings, whose ids may be in any of its columns."""
        before = self.dataset
        with self._reading("embeddings", None, upload) as findings:
            self.dataset = with_embeddings_from(upload, before, findings, self._truth_file)
        if self._faults:
            raise self._faults.error()
        if not embeddings_change(before, self.dataset):
            self.dataset = before  # the same vectors, perhaps rounded otherwise, make no version
            return
        known = (
            before.shared_info["notes"] if self._stored is None else notes_that_still_hold(before)
        )
        notes = DatasetInfo(notes=list(dict.fromkeys([*known, *self.readings[-1].lines])))
        self.dataset = replace(self.dataset, info=self.dataset.info | notes)

    def _doubt_labels_left_out(self) -> None:
        """Doubt ground truth from a model's file if another's has labels for further samples."""
        labelled = (each for each in self.readings if each.model and "truth" in each.findings.roles)
        fullest = max(labelled, key=lambda each: len(each.findings.unknown), default=None)
        if fullest is None or not (unknown := fullest.findings.unknown):
            return
        self.fuller_file = fullest.upload
        self.readings[0].findings.doubt(
            "labels-left-out",
            f"The ground truth is taken from it, and {quoted(fullest.model)} has labels for "
            f"{counted(len(unknown), 'further sample')}, such as {examples(unknown, 3)}.",
            "Give the whole ground truth as a file of its own" + option_hint("--truth") + ".",
        )

    def _settle_weights(self, inferences: Mapping[str, Inferences]) -> None:
        """Give the dataset its sample weights, and each model any warning about its own."""
        if any(reading.part in ("truth", "metadata") for reading in self.readings):
            self.weight_choices = weight_choices(self.dataset)
        known = [len(reading.findings.warnings) for reading in self.readings]
        self.dataset = with_weights(self.dataset, self.readings, self._stored)
        for reading, count in zip(self.readings, known, strict=True):
            if reading.model is not None and reading.model in inferences:
                inferences[reading.model].shared_info["notes"] += reading.findings.warnings[count:]

    def _choose_task(self, name: str | None, truth: Upload | None, models: list[Upload]) -> Task:
        if self._stored is not None:
            if truth is not None and self._stored.records is not None:
                raise SlicewiseError(
                    "This dataset is made in Python. Correct its ground truth there, by editing "
                    "a test case."
                )
            settled(Configuration(task=name), self._stored.task)  # raises if the tasks conflict
            return task_named(self._stored.task)
        if truth is None:
            raise SlicewiseError("There is no ground truth. Give a file that holds it.")
        if name is not None:
            return task_named(name)
        self._is_task_guessed = True
        return guess_task(truth, models)

    @contextmanager
    def _reading(self, part: Part, model: str | None, upload: Upload) -> Iterator[Findings]:
        """Yield the findings for one file, and record any InputError in them instead of raising.

        Reading carries on after a bad file, so that the problems of all are reported together.
        """
        findings = Findings(
            file=upload.source.name,
            truth_from_inferences=self._lends_truth,
            companions=self._companions,
            of_model=part == "inferences" or (part == "truth" and self._lends_truth),
        )
        reading = FileReading(part=part, model=model, upload=upload, findings=findings)
        self.readings.append(reading)
        # The column holds its role while the file is read, and is then metadata like any other.
        has_weights = part not in ("images", "embeddings")
        if has_weights and (weights := reserved_for_weights(upload, self._stored)):
            findings.roles[WEIGHT] = weights
        try:
            yield findings
        except InputError as error:
            findings.refuse(error)
        findings.roles.pop(WEIGHT, None)
        if not findings.faults:
            reading.samples = len(self.dataset)
            reading.note_unmatched()
        self._faults.include(findings.faults)
        if corrections := upload.corrections_in_words(without=("columns", "model", "seed")):
            findings.notes.insert(
                0, file_heading(findings.file) + f"read it with these corrections: {corrections}."
            )
        describe_roles(findings)
        # Arrow keeps the memory that it has freed, where NumPy cannot use it for the next step.
        pa.default_memory_pool().release_unused()

    def _read_truth(self, task: Task, truth: Upload, *, with_its_images: bool) -> None:
        read = None
        with self._reading("truth", None, truth) as findings:
            read = self.dataset = task.files.read_truth(truth, findings)
            folder = truth.source.folder if task.files.truth_may_hold_photos else None
            if with_its_images and folder is not None and Images(folder).names:
                self._images = Images(folder)
                self._adopt_images(task, truth.source, findings)
            elif with_its_images and self._images is not None:
                self.dataset = task.files.with_images(self.dataset, self._images, findings)
            if self._stored is not None:
                compare_with_earlier(self.dataset, self._stored, findings)
                self.dataset = with_earlier_conventions(self.dataset, self._stored, findings)
                if truth.positive is None:
                    self.dataset = with_earlier_positive(self.dataset, self._stored)
        if read is None:
            raise self._faults.error()
        # Which columns are a model's outputs is not known yet, but other files may need a key.
        if (table := findings.table) is not None:
            keys = [name for name in table.columns if could_be_key(table, name)]
            if self._lends_truth:  # a model's lists of scores are no key, and most of its file
                answers = named_like(keys, PREDICTION_NAMES) + named_like(keys, SCORE_NAMES)
                keys = [n for n in keys if n not in answers or table.cell(n, 0)[:1] != "["]
            self._add_metadata(self.readings[0], only=keys)
        if self._stored is not None:
            metadata = with_earlier_columns(self.dataset, self._stored, only=task.files.needs)
            self.dataset = replace(self.dataset, metadata=metadata)

    def _read_images(self, task: Task, source: Source, findings: Findings) -> None:
        if source.folder is None or not Images(source.folder).names:
            raise file_error(source.name, "It is no folder or zip of images. Give one of those.")
        self._images = images = Images(source.folder)
        self._adopt_images(task, source, findings)
        places = images.places_of(self.dataset)
        findings.missing = self.dataset.ids[places < 0].tolist()
        if (places < 0).all():
            raise file_error(
                source.name,
                f"None of its images, such as {examples(images.names, 3)}, is named like a sample, "
                f"such as {examples(self.dataset.ids, 3)}. Give the samples a column 'file_name'.",
            )

    def _adopt_images(self, task: Task, source: Source, findings: Findings) -> None:
        """Let the task attach the images to the dataset, and record where they are kept."""
        assert self._images is not None
        dataset = task.files.with_images(self.dataset, self._images, findings)
        on_disk = source.folder.path if isinstance(source.folder, DiskFolder) else None
        place: ImagePlace = {"folder": str(on_disk)} if on_disk else {"sha256": source.digest}
        self.dataset = replace(dataset, info=dataset.info | DatasetInfo(images=place))

    def _read_model(self, task: Task, model: str, parts: list[Upload]) -> Inferences | None:
        """Read and combine the files of one model. Return None if none of them could be read."""
        whole, first = None, len(self.readings)
        for upload in parts:
            with self._reading("inferences", model, upload) as findings:
                part = task.files.read_inferences(upload, self.dataset, findings)
                if self._is_task_guessed:
                    task.files.check_guess(self.dataset, part, findings)
                    truth, models = self.readings[0].upload, self._model_files
                    doubt_lost_shapes(task, truth, models, upload, findings)
                part.shared_info["notes"] = []
                if self._stored is not None and self.readings[0].part != "truth":
                    report_spare_columns(self.dataset, part, findings, self._columns_in_use())
                whole = part if whole is None else _with_part(whole, part, model, findings)
        if whole is None:
            return None
        readings = self.readings[first:]
        if len(readings) > 1:
            missing = self.dataset.ids.difference(whole.ids, sort=False).tolist()
            empty = set(whole.ids.difference(whole.answered))
            for each in readings:
                each.findings.missing = missing
                each.findings.empty = [sample for sample in each.findings.empty if sample in empty]
        whole.shared_info["notes"] = [line for each in readings for line in each.lines]
        return whole

    def _columns_in_use(self) -> list[str]:
        """Return the metadata file's columns, and those that were chosen for any model."""
        tables = (each.findings.table for each in self.readings if each.part == "metadata")
        of_metadata = [name for table in tables if table is not None for name in table.columns]
        return of_metadata + [name for each in self._model_files for name in each.columns.values()]

    def _finish_dataset(self, *, new_truth: bool) -> None:
        """Complete the dataset's metadata and notes, now that the models' columns are known."""
        for reading in self.readings:
            if new_truth or reading.part == "metadata":
                self._add_metadata(reading)
        dataset_readings = [each for each in self.readings if each.model is None]
        metadata = self.dataset.metadata
        if new_truth:
            outputs = self._outputs_in(self.readings[0])
            metadata = metadata.drop(columns=list(outputs), errors="ignore")
            metadata = self._without_answer_texts(metadata, dataset_readings[-1].findings)
        if self._correction is not None:
            metadata = self._correction.applied(replace(self.dataset, metadata=metadata))
        metadata = with_one_spelling(metadata, dataset_readings[-1].findings)
        note_dates(metadata, dataset_readings[-1].findings)
        notes = [line for each in dataset_readings for line in each.lines_about_dataset]
        if self._stored is not None and not new_truth:
            notes = [*notes_that_still_hold(self._stored), *notes]
        info = dict(DatasetInfo(images=None)) | self.dataset.info
        info |= DatasetInfo(notes=list(dict.fromkeys(notes)))
        self.dataset = replace(self.dataset, metadata=metadata, info=info)

    def _without_answer_texts(self, metadata: pd.DataFrame, findings: Findings) -> pd.DataFrame:
        """Drop the texts that differ from one model's file to another's, and note that."""
        info, needs = self.dataset.shared_info, task_named(self.dataset.task).files.needs
        needed = [*needs, *info.get("truth_columns", []), *info.get("prompt_columns", [])]
        answers = answer_texts(metadata.drop(columns=needed, errors="ignore"), self.readings)
        for name in answers:
            findings.note_about_dataset(
                f"the texts in column {quoted(name)} differ between the models' files, so they are "
                "taken for answers and left out. If they are inputs, give them as metadata."
            )
        return metadata.drop(columns=answers) if answers else metadata

    def _outputs_in(self, reading: FileReading) -> set[str]:
        """Return the columns of a file that any model's outputs were read from."""
        return {
            column
            for each in self.readings
            if each.findings.outputs and each.upload.source.data == reading.upload.source.data
            for column in each.findings.outputs
        }

    def _add_metadata(self, reading: FileReading, *, only: Collection[str] | None = None) -> None:
        """Add a file's columns that have no other role to the metadata, or `only` some of them."""
        findings, metadata = reading.findings, self.dataset.metadata
        table = findings.table
        if table is None or findings.places is None:
            return
        used = {*self._outputs_in(reading), *findings.roles.values(), UNNAMED_INDEX}
        if reading.part != "metadata":
            used |= set(metadata.columns)
        if reading.model is not None and (
            weights := reserved_for_weights(reading.upload, self._stored)
        ):
            used.add(weights)
        names = [n for n in table.columns if n not in used and (only is None or n in only)]
        if not names and self._correction is None:
            return
        as_text = self._correction.text_columns if self._correction else ()
        added = metadata_frame(table, names, findings.places, len(self.dataset), as_text=as_text)
        added = _without_truth_columns(added, self.dataset, findings)
        if self._correction is not None:
            added = self._correction.take_in(added, reading)
        _note_changes(metadata, added, table, findings)
        self.dataset = replace(self.dataset, metadata=overlaid(metadata, added))


def _without_truth_columns(
    added: pd.DataFrame, dataset: Dataset, findings: Findings
) -> pd.DataFrame:
    """Drop the columns that are named like the ground truth's, and warn if their values differ.

    Otherwise metadata could overwrite the labels that the slices by class are made from.
    """
    names = [name for name in dataset.shared_info.get("truth_columns", []) if name in added.columns]
    for name in names:
        if differing_values(dataset.metadata[name], added[name]).any():
            findings.warn(
                f"Its column {quoted(name)} differs from the ground truth, and is not used. To "
                "correct labels, give the file as ground truth."
            )
    return added.drop(columns=names) if names else added


def _note_changes(
    metadata: pd.DataFrame, added: pd.DataFrame, table: Table, findings: Findings
) -> None:
    """Note which values a file's columns replace, and which words were read as no value."""
    for name in added.columns:
        if name in metadata and (count := differing_values(metadata[name], added[name]).sum()):
            findings.note(f"it replaces {counted(int(count), 'value')} of column {quoted(name)}.")
        if pd.api.types.is_numeric_dtype(added[name]) and added[name].hasnans:
            text = table.text(name)
            if words := text.filter(words_for_no_number(text)).unique().to_pylist():
                findings.note_about_dataset(
                    f"column {quoted(name)} holds numbers, so {examples(words)} is no value."
                )


def _with_part(whole: Inferences, part: Inferences, model: str, findings: Findings) -> Inferences:
    """Add a further file to a model's inferences. Raise an InputError if the two disagree."""
    further = as_further_part(part, whole)
    if further is None and (replaced := effect_of(part, whole).replaced):
        raise file_error(
            findings.file,
            f"Another file of {quoted(model)} differs on {counted(replaced, 'sample')}. "
            "Give each sample in one part alone, or give this file to another model.",
        )
    return current_inferences([whole, further or part])
