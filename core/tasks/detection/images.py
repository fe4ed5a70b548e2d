"""Joining a file's images to a dataset's samples, and adding what the image files tell."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.errors import InputError
from slicewise.core.model.conditions import value_text
from slicewise.core.model.data import Dataset
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.boxes.coco import id_text
from slicewise.core.readers.columns.ids import as_index, match_ids
from slicewise.core.readers.columns.labels import label_number
from slicewise.core.readers.columns.metadata import sizes_in
from slicewise.core.readers.files.file_names import match_files, short_names
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.images.image_files import Images
from slicewise.core.tasks.detection.info import truth_info

_MOST_SIZES_CHECKED = 5000


def samples_of(ids: list[str], boxes: BoxFile, dataset: Dataset, findings: Findings) -> Ints:
    """Return the sample that each of a file's image ids stands for, or -1.

    Two files may number their images differently, so file names win where both have them.

    Args:
        ids: The image ids to look up.
        boxes: The file that they come from.
        dataset: The ground truth.
        findings: Receives notes on how they were joined.
    """
    true_names = [dataset.ids.tolist()] if truth_info(dataset)["ids_name_files"] else []
    if "file_name" in dataset.metadata:
        true_names.append(list(map(value_text, dataset.metadata["file_name"].tolist())))
    stated = {id_text(image["id"]): id_text(image.get("file_name")) for image in boxes.images}
    own_names = [[boxes.paths.get(each, each) for each in ids]] if boxes.by_file_name else []
    if ids and all(map(stated.get, ids)):
        own_names.append([stated[each] for each in ids])

    by_name = [match_files(ours, theirs) for ours in own_names for theirs in true_names]
    if any((places >= 0).any() for places in by_name):
        findings.note("its images were joined by file name.")
        return max(by_name, key=_count_matched)
    if by_name and not boxes.by_file_name and not truth_info(dataset)["ids_name_files"]:
        return by_name[0]  # both name their files, and share none: the ids mean other images
    places = match_ids(as_index(ids), dataset.ids, findings)
    if (places >= 0).all():
        return places
    loose = [match_files(ids, names) for names in true_names]
    if truth_info(dataset)["ids_name_files"] or boxes.by_file_name:
        # The file 000139.jpg is image 139 to COCO, and to the tools that write its results.
        own_ids = [each.lstrip("0") for each in ids]
        true_ids = [each.lstrip("0") for each in dataset.ids]
        loose.append(match_files(own_ids, true_ids))
    best = max([places, *loose], key=_count_matched)
    if best is not places:
        at = int(np.argmax((best >= 0) & (places < 0)))
        findings.note(f"images such as {ids[at]!r} were joined to {dataset.ids[best[at]]!r}.")
    return best


def shifted_samples(ids: list[str], shift: int, dataset: Dataset) -> Ints:
    """Return the sample whose id is each image number plus `shift`, or -1."""
    place_of = {label_number(each): at for at, each in enumerate(dataset.ids)}
    numbers = map(label_number, ids)
    return np.array([-1 if n is None else place_of.get(n + shift, -1) for n in numbers], dtype=int)


def _count_matched(places: Ints) -> int:
    return int(np.count_nonzero(places >= 0))


def with_images(dataset: Dataset, images: Images, findings: Findings) -> Dataset:
    """Return the dataset with missing image sizes filled in from the image files.

    If its format leaves out images with no objects, those are added as samples.

    Args:
        dataset: The ground truth.
        images: The image files.
        findings: Receives warnings of unreadable images, and of sizes that are declared wrongly.
    """
    places = images.places_of(dataset)
    spare = np.delete(np.arange(len(images.names)), places[places >= 0])
    if len(spare) and (places >= 0).any() and truth_info(dataset)["omits_empty_images"]:
        dataset, added = _with_unlabelled_images(
            dataset, [images.names[at] for at in spare], findings
        )
        places = np.concatenate([places, spare[added]])
    sizes = sizes_in(dataset.metadata)
    _check_declared_sizes(sizes, places, images, findings)
    unsized = np.flatnonzero(np.isnan(sizes[:, 0]) & (places >= 0))
    for sample in unsized.tolist():
        with suppress(InputError):
            sizes[sample] = images.size(images.names[places[sample]])
    if unread := [images.names[places[at]] for at in unsized if np.isnan(sizes[at, 0])]:
        findings.warn(
            f"The size of {counted(len(unread), 'image')} cannot be read, such as "
            f"{examples(unread, 3)}. Each is damaged, or has more pixels than the limit."
        )
    if len(unsized) == len(unread):
        return dataset
    findings.note(f"took the size of {counted(len(unsized) - len(unread), 'image')} from the file.")
    return replace(dataset, metadata=dataset.metadata.assign(width=sizes[:, 0], height=sizes[:, 1]))


def _check_declared_sizes(sizes: Floats, places: Ints, images: Images, findings: Findings) -> None:
    declared = np.flatnonzero(~np.isnan(sizes[:, 0]) & (places >= 0))
    stride = len(declared) // (_MOST_SIZES_CHECKED + 1) + 1
    checked = declared[::stride]
    differing = []
    for sample in checked.tolist():
        with suppress(InputError):
            size = images.size(name := images.names[places[sample]])
            if np.abs(sizes[sample] - size).max() > 1:
                differing.append((name, sizes[sample], size))
    if differing:
        name, *both = differing[0]
        stated, real = (f"{width:g} x {height:g}" for width, height in both)
        findings.warn(
            f"Of {counted(len(checked), 'image')} checked, the ground truth declares another size "
            f"for {len(differing):,} than the upright photo has: {stated} against {real} for "
            f"{quoted(name)}. The declared size is used. Check that the labels and the models "
            "saw the photos at one size, and turned alike."
        )


def _with_unlabelled_images(
    dataset: Dataset, paths: list[str], findings: Findings
) -> tuple[Dataset, Ints]:
    """Add images as samples with no object, and return also which of `paths` were added.

    In a format that only lists boxes, an image that has none is known only by its file.
    """
    names = as_index(short_names(paths))
    added = np.flatnonzero(~names.isin(dataset.ids) & truth_info(dataset)["ids_name_files"])
    if not len(added):
        return dataset, added
    findings.note(
        f"added {counted(len(added), 'image')} with no labels, as having no object, such as "
        f"{examples(names[added], 3)}."
    )
    ids = dataset.ids.append(names[added])
    metadata = dataset.metadata.reindex(pd.RangeIndex(len(ids)))
    return replace(dataset, ids=ids, metadata=metadata), added
