"""Finding the stored datasets that some files may be for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Literal

import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.dataset_changes import changes_between
from slicewise.core.intake.named_samples import NamedSamples, named_samples, only_count
from slicewise.core.intake.reading import File, as_upload
from slicewise.core.intake.weight_column import WEIGHT
from slicewise.core.model.data import Dataset
from slicewise.core.model.records import DatasetRecord
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks import recognise, task_named
from slicewise.db import bulk
from slicewise.db.tables import DatasetVersionRow

if TYPE_CHECKING:
    from slicewise.workspace import Workspace

_MOST_READ = 8  # of the datasets whose ids match, where a file has no ground truth to tell by
_MOST_RELABELLED = 0.25  # beyond which samples that only share their numbers are other samples


@dataclass(frozen=True, slots=True, kw_only=True)
class DatasetMatch:
    """A stored dataset that some files may be for.

    Attributes:
        dataset: Its newest version.
        matched: How many of its samples the files name.
        unknown: How many of the files' ids the dataset does not have.
        by: What the match rests on. It is `names` for ids that are names, `numbers` for ids that
            are only running numbers, and `rows` where there are no ids and only the count agrees.
        has_same_truth: Whether the files' ground truth is the dataset's. None if they hold none.
        difference: How their ground truth differs, in a sentence, if it does.
        is_certain: Whether the files are for this dataset and no other, so that nobody need be
            asked.
    """

    dataset: DatasetRecord
    matched: int
    unknown: int
    by: Literal["names", "numbers", "rows"]
    has_same_truth: bool | None = None
    difference: str = ""
    is_certain: bool = False

    def __str__(self) -> str:
        name, samples = quoted(self.dataset.name), self.dataset.samples
        if self.by == "rows":
            sentences = [f"There is a row for each of the {counted(samples, 'sample')} of {name}."]
        else:
            sentences = [f"{self.matched:,} of the {counted(samples, 'id')} of {name} match."]
        if self.has_same_truth:
            sentences.append("The ground truth is the same.")
        elif self.difference:
            sentences.append(self.difference)
        elif self.by == "rows":
            sentences.append("With no ids, nothing shows that they are the same samples.")
        elif self.by == "numbers":
            sentences.append("They are only running numbers, which other data may have too.")
        if self.unknown and not self.difference:
            sentences.append(f"It lacks {counted(self.unknown, 'id')} of the file.")
        return " ".join(sentences)


def matching_datasets(
    workspace: "Workspace", inferences: File | None, truth: File | None, images: File | None
) -> list[DatasetMatch]:
    """Find the datasets that files may be for, as `Workspace.matching_datasets` describes."""
    stored = [each for each in workspace.datasets.all() if task_named(each.task).reads_files]
    if not stored:
        return []
    files = _Files(workspace, inferences, truth, images)
    by_ids = filter(None, (_match_by_ids(workspace, each, files.named) for each in stored[::-1]))
    likeliest = sorted(by_ids, key=_unlikeliness)
    if likeliest and (truth is not None or files.own_truth(None) is not None):
        matches = sorted(filter(None, map(files.with_truth_compared, likeliest)), key=_unlikeliness)
        fitting = [each for each in matches if each.has_same_truth]
    else:
        readable = [
            each for each in likeliest[:_MOST_READ] if files.can_be_read_against(each.dataset)
        ]
        # A file that needs a correction is still for the dataset whose samples it names.
        matches = fitting = readable or [each for each in likeliest if each.by == "names"]
        if any(each.by == "names" for each in matches):
            unread = likeliest[_MOST_READ:] if readable else []
            fitting = [each for each in (*matches, *unread) if each.by == "names"]
    if len(fitting) == 1 and _is_telling(fitting[0]):
        matches[0] = replace(fitting[0], is_certain=True)
    return matches


def _is_telling(match: DatasetMatch) -> bool:
    return not match.unknown and (match.by == "names" or bool(match.has_same_truth))


def _unlikeliness(match: DatasetMatch) -> tuple[bool, bool, int]:
    unmatched = match.unknown + match.dataset.samples - match.matched
    return not match.has_same_truth, match.by != "names", unmatched


def _match_by_ids(
    workspace: "Workspace", dataset: DatasetRecord, files: Sequence[NamedSamples]
) -> DatasetMatch | None:
    """Match files to a dataset by their ids, without loading its ground truth."""
    has_boxes = "box" in task_named(dataset.task).files.roles
    files = [each for each in files if each.are_images == has_boxes]
    if not files:
        return None
    with workspace._storage.reading() as session:
        bulk_id = session.get_one(DatasetVersionRow, dataset.id).bulk_id
        info = bulk.info_of(session, bulk_id)
        keys = [pd.Index(bulk.load_frame(session, bulk_id, "ids")["id"])]
        if has_boxes and "file_name" in (metadata := bulk.load_frame(session, bulk_id, "metadata")):
            keys.insert(0, pd.Index(metadata["file_name"].dropna().astype("str")))
    rows = dataset.samples, dataset.samples + len(info.get("unlabelled", {}).get("ids", ()))
    for file in files:
        if not has_boxes and not (file.columns and info["id_column"]):
            if file.rows in rows:
                return DatasetMatch(dataset=dataset, matched=dataset.samples, unknown=0, by="rows")
            continue
        found, count = max(map(file.found_in, keys), key=lambda pair: len(pair[0]))
        are_numbers = only_count(found)
        # A few names may be the last part of a run, but a few numbers could be anything.
        if 2 * len(found) > max(count, dataset.samples if are_numbers else 0):
            unlabelled = rows[1] - rows[0]
            return DatasetMatch(
                dataset=dataset,
                matched=len(found),
                unknown=max(count - len(found) - unlabelled, 0),
                by="numbers" if are_numbers else "names",
            )
    return None


class _Files:
    """The files that a dataset is sought for, and the ways to read them."""

    def __init__(
        self, workspace: "Workspace", model: File | None, truth: File | None, images: File | None
    ) -> None:
        self._workspace, self._images = workspace, images
        self._truth = None if truth is None else as_upload(truth)
        self._models: dict[str, Upload] = {} if model is None else {"model": as_upload(model)}
        of_truth = [] if self._truth is None else [named_samples(self._truth, is_truth=True)]
        self.named = list(filter(None, [*of_truth, *map(named_samples, self._models.values())]))
        self.own_truth = cache(self._read_truth)

    def _read_truth(self, task: str | None) -> Dataset | None:
        """Read the ground truth that the files hold, as that of `task` or of a guessed one."""
        if self._truth is None and not any(map(_may_hold_truth, self._models.values())):
            return None
        # A model's file helps to guess the task, but a fault in it must not hide the truth.
        every = {name: _unweighted(each) for name, each in self._models.items()}
        truth = self._truth and _unweighted(self._truth)
        for models in (every, {}) if truth else (every,):
            check = self._workspace.check(
                truth=truth, images=self._images, inferences=models, task=task
            )
            if check.imported is not None:
                return check.imported.dataset
        return None

    def can_be_read_against(self, dataset: DatasetRecord) -> bool:
        """Return whether the model's file is accepted as inferences on a dataset."""
        return self._workspace.check(inferences=self._models, dataset=dataset.name).error is None

    def with_truth_compared(self, match: DatasetMatch) -> DatasetMatch | None:
        """Say how the files' ground truth stands to a dataset's. None if it is other data."""
        guessed = self.own_truth(None)
        is_same_task = guessed is not None and guessed.task == match.dataset.task
        own = guessed if is_same_task else self.own_truth(match.dataset.task)
        if own is None:
            return None
        changes = changes_between(self._workspace._storage.dataset(match.dataset.id), own)
        shared, relabelled = len(own) - len(changes.added), len(changes.relabelled)
        # A model may have skipped samples, but a file of ground truth lists them all.
        lacking = 0 if self._truth is None else len(changes.dropped)
        match = replace(match, matched=shared, unknown=len(changes.added))
        if not (relabelled or lacking or match.unknown):
            return replace(match, has_same_truth=True)
        is_unrelated = match.by != "names" and relabelled > _MOST_RELABELLED * shared
        if is_unrelated or not is_same_task or not (shared or match.by == "names"):
            return None
        if relabelled:
            difference = f"The ground truth differs on {counted(relabelled, 'sample')}."
        elif match.unknown:
            difference = f"The files have {counted(match.unknown, 'sample')} that it lacks."
        else:
            difference = f"The given ground truth lacks {counted(lacking, 'sample')}."
        return replace(match, has_same_truth=False, difference=difference)


def _unweighted(upload: Upload) -> Upload:
    """Return an upload that raises no question about weights, which do not tell datasets apart."""
    return replace(upload, file=upload.source, columns={**upload.columns, WEIGHT: ""})


def _may_hold_truth(upload: Upload) -> bool:
    try:
        return "truth" in upload.columns or recognise(upload.source)[1].truth
    except SlicewiseError:
        return False
