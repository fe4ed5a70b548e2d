"""Choosing the split of a YOLO dataset that the models' predictions belong to."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from slicewise.core.arrays import Ints
from slicewise.core.errors import SlicewiseError, file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.boxes.splits import Split, SplitSource, splits_of
from slicewise.core.readers.files.file_names import match_files
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks.detection.companion_files import ModelBoxes, models_beside, sizes_beside

_FAR_BETTER, _LEAST_TO_CHOOSE = 2, 5  # times as many boxes on an object, and how many
_LEADING_ZEROS = re.compile(r"(?<![^/])0+(?=\d+(\.\w+)?$)")
_NAME_THE_SPLIT = "To choose it yourself, give a data.yaml that lists that split alone."


def with_its_split(upload: Upload, findings: Findings, read: Callable[[Upload], Dataset]) -> Upload:
    """Return the upload of a YOLO dataset, narrowed to the split that the models were run on.

    Args:
        upload: The whole dataset.
        findings: Gives the models' files, and receives notes and doubts.
        read: Reads a split's boxes, for when the names of the images do not settle it.

    Raises:
        InputError: If the models were run on different splits.
    """
    splits = splits_of(upload.source)
    models, stored = models_beside(findings), findings.companions.stored
    names = [model.image_names for model in models]
    if not names and stored is not None:
        files = stored.metadata.get("file_name", stored.ids)
        names = [[str(name) for name in files]]
    # For each model and split: each image's place in the split.
    places = [[_places(own, split) for split in splits] for own in names]
    candidates = [_splits_with_all(np.array(own) >= 0) for own in places]
    shared = [at for at in range(len(splits)) if all(at in own for own in candidates)]
    reason = "which the predictions belong to" if models else "as the likeliest to be evaluated"
    if not shared:
        split = _joined(splits, places, models, findings)
    elif len(shared) == 1 or not models or not np.any([np.max(own) >= 0 for own in places]):
        split = splits[shared[0]]
    else:
        tied = {at: np.concatenate([own[at] for own in places]) for at in shared}
        parts = [_part_of(splits[at], found) for at, found in tied.items()]
        fits = [_fits(_narrowed(upload, part), models, findings, read) for part in parts]
        split = _best_fitting([splits[at] for at in shared], np.array(fits), models, findings)
    if stored is not None and not models:
        reason = "which is most like the stored dataset"
    findings.note(
        f"read the {counted(len(split.labels), 'image')} of the split {quoted(split.name)}, "
        f"{reason}."
    )
    if split.orphans:
        findings.warn(
            f"Left out {counted(split.orphans, 'label file')} with no image, as Ultralytics does."
        )
    return _narrowed(upload, split)


def _narrowed(upload: Upload, split: Split) -> Upload:
    return replace(upload, file=SplitSource(upload.source, split))


def _places(names: list[str], split: Split) -> Ints:
    """Return each image's position in a split, or -1. Leading zeros in names may differ."""
    paths = list(split.labels)
    places = match_files(names, paths)
    if (places >= 0).all():
        return places
    unpadded = ([_LEADING_ZEROS.sub("", name) for name in side] for side in (names, paths))
    return np.where(places >= 0, places, match_files(*unpadded))


def _splits_with_all(is_in_split: np.ndarray) -> list[int]:
    """Return the splits that hold all of a model's images, ignoring images in no split."""
    known = is_in_split[:, is_in_split.any(axis=0)]
    return np.flatnonzero(known.all(axis=1)).tolist()


def _joined(
    splits: list[Split], places: list[list[Ints]], models: list[ModelBoxes], findings: Findings
) -> Split:
    """Return the splits that the models were run on as one, if all were run on the same."""
    touched = [[at for at, found in enumerate(own) if found.max() >= 0] for own in places]
    described = [" and ".join(splits[at].name for at in own) for own in touched]
    if len(set(described)) > 1:
        raise _different_splits(findings, models, described)
    used = [splits[at] for at in touched[0]]
    shares = [np.sum(places[0][at] >= 0) / len(splits[at].labels) for at in touched[0]]
    if min(shares) < max(shares) / _FAR_BETTER:
        findings.doubt(
            "split",
            f"The predictions are on images of {described[0]}, but on only "
            f"{percent_text(min(shares), 0)} of those of "
            f"{quoted(used[int(np.argmin(shares))].name)}. The objects of the rest count "
            "as misses.",
            f"{_NAME_THE_SPLIT} Then leave out the other images"
            + option_hint("--skip-unknown")
            + ".",
        )
    labels = {image: label for split in used for image, label in split.labels.items()}
    return Split(described[0], labels, sum(split.orphans for split in used))


def _different_splits(
    findings: Findings, models: list[ModelBoxes], splits: Sequence[str | None]
) -> SlicewiseError:
    pairs = zip(models, splits, strict=True)
    told = "; ".join(f"{model.upload.source.name} to {split}" for model, split in pairs if split)
    return file_error(
        findings.file,
        f"The predictions belong to different splits: {told}. Run every model on the same split.",
    )


def _part_of(split: Split, places: Ints) -> Split:
    """Return a split with only the images at these positions."""
    entries = list(split.labels.items())
    return Split(split.name, dict(entries[at] for at in np.unique(places[places >= 0])))


def _fits(
    truth: Upload, models: list[ModelBoxes], findings: Findings, read: Callable[[Upload], Dataset]
) -> list[tuple[int, float]]:
    """Return `ModelBoxes.fit` for each model against this ground truth."""
    dataset = read(truth)
    sizes = sizes_beside(dataset, truth, findings)
    return [model.fit(dataset, sizes) for model in models]


def _best_fitting(
    splits: list[Split], fits: np.ndarray, models: list[ModelBoxes], findings: Findings
) -> Split:
    """Choose among splits whose images have the same names, by where the boxes lie on objects.

    Args:
        fits: For each split and model, the count of such boxes and the sum of their IoUs.
    """
    hits, closeness = fits[..., 0], fits[..., 1]
    # Splits that fit exactly alike share these images, and the smallest has the fewest others.
    by_size = sorted(range(len(splits)), key=lambda at: len(splits[at].labels))
    winners: list[int | None] = []
    for own_hits, own_closeness in zip(hits.T, closeness.T, strict=True):
        best = max(by_size, key=own_closeness.__getitem__)
        runner_up = own_hits[own_closeness != own_closeness[best]].max(initial=0)
        is_clear = own_hits[best] > _FAR_BETTER * runner_up
        is_enough = own_hits[best] >= _LEAST_TO_CHOOSE or not runner_up
        winners.append(best if is_clear and is_enough else None)
    clear = {at for at in winners if at is not None}
    if len(clear) > 1:
        names = [None if at is None else splits[at].name for at in winners]
        raise _different_splits(findings, models, names)
    chosen = splits[min(clear, default=0)]
    is_one_set = all(split.labels == chosen.labels for split in splits)
    if None in winners and not is_one_set:
        findings.doubt(
            "split",
            f"The splits {examples([split.name for split in splits])} have images of the same "
            f"names, and the boxes do not show which was predicted. {quoted(chosen.name)} is used.",
            _NAME_THE_SPLIT,
        )
    return chosen
