"""Finds the splits of a YOLO dataset, from its data.yaml or from the names of its folders."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from slicewise.core.errors import file_error
from slicewise.core.phrases import examples
from slicewise.core.readers.files.class_names import is_names_file
from slicewise.core.readers.files.dataset_yaml import (
    SPLIT_NAME,
    YAML_SUFFIXES,
    DatasetYaml,
    labels_folder,
    lists_splits,
    located,
    parse_dataset_yaml,
    split_rank,
)
from slicewise.core.readers.files.decoding import text_of
from slicewise.core.readers.files.file_names import IMAGE_SUFFIXES
from slicewise.core.readers.files.folders import Folder
from slicewise.core.readers.files.source import Source, YamlOnDisk

_USUAL_YAML_NAMES = ("data", "dataset")


@dataclass(frozen=True, slots=True)
class Split:
    """One split of a YOLO dataset.

    Attributes:
        name: Its name, such as "val".
        labels: Each image's label file, or None if it has none. If the images are absent, the keys
            are the label files' paths without the suffix.
        orphans: The number of label files whose image is missing.
    """

    name: str
    labels: Mapping[str, str | None]
    orphans: int = 0

    @property
    def has_images(self) -> bool:
        """Whether the split came with its images or a list of them, not just with label files."""
        return next(iter(self.labels), "").lower().endswith(IMAGE_SUFFIXES)


class SplitSource(Source):
    """A YOLO dataset of which only one split is to be read.

    Attributes:
        whole: The source of the whole dataset.
        split: The split to read.
    """

    def __init__(self, whole: Source, split: Split) -> None:
        self.name, self.folder, self.whole, self.split = whole.name, whole.folder, whole, split


def yaml_of(source: Source) -> DatasetYaml | None:
    """Return the parsed data.yaml that a source is or contains, or None if there is none.

    Raises:
        InputError: If it is not valid, or several different ones could be meant.
    """
    if isinstance(source, YamlOnDisk):
        return source.rooted[1]
    return source.parsed(_find_yaml)


def _find_yaml(source: Source) -> DatasetYaml | None:
    """Parse the data.yaml that is nearest to the top of a folder, preferring the usual names."""
    if (folder := source.folder) is None:
        return None
    texts = {m: text_of(folder.name_of(m), folder.read(m)) for m in folder.having(*YAML_SUFFIXES)}
    ranks = {
        member: (member.count("/"), PurePosixPath(member).stem.lower() not in _USUAL_YAML_NAMES)
        for member, text in texts.items()
        if lists_splits(text) or "kpt_shape" in text
    }
    first = [member for member, rank in ranks.items() if rank == min(ranks.values())]
    if len({texts[member] for member in first}) > 1:
        raise file_error(
            source.name, f"It describes several datasets: {examples(first)}. Give one of them."
        )
    return parse_dataset_yaml(first[0], texts[first[0]]) if first else None


def splits_of(source: Source) -> list[Split]:
    """Return a source's splits, validation first. A plain folder of labels has none."""
    return [] if source.folder is None else source.parsed(_find_splits)


def _find_splits(source: Source) -> list[Split]:
    assert source.folder is not None
    files, stated = _Files(source.folder), yaml_of(source)
    splits = []
    if stated is not None:
        beside = "" if isinstance(source, YamlOnDisk) else posixpath.dirname(stated.file)
        for name, written in stated.splits.items():
            places = [located(each, stated.base, beside, files.exists) for each in written]
            if all(places):
                splits.append(files.split(name, list(filter(None, places))))
    splits = [each for each in splits if any(each.labels.values())]
    if not isinstance(source, YamlOnDisk):
        # The folder may hold splits that the data.yaml does not list.
        listed = {label for each in splits for label in each.labels.values() if label}
        taken = {each.name for each in splits}
        splits += [
            each
            for each in files.splits_by_folder(whole_only=not splits)
            if listed.isdisjoint(each.labels.values()) and each.name not in taken
        ]
    return sorted(splits, key=lambda split: split_rank(split.name))


class _Files:
    """Looks up paths among a folder's own files, so that no path can lead out of the folder."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._images = folder, folder.having(*IMAGE_SUFFIXES)
        self._texts = [member for member in folder.having(".txt") if not is_names_file(member)]
        parents = {posixpath.dirname(member) for member in (*self._images, *self._texts)}
        self._folders = {str(up) for each in parents for up in PurePosixPath(each, "_").parents}

    def exists(self, path: str) -> bool:
        """Return whether a path is a text file, or a folder with images or labels under it."""
        return path in self._folders or (path.endswith(".txt") and path in self._folder.sizes)

    def split(self, name: str, places: list[str]) -> Split:
        """Build the split called `name` from its folders of images and files that list images."""
        labels: dict[str, str | None] = {}
        orphans = 0
        for place in places:
            if place not in self._folders and place.endswith(".txt"):
                labels |= {image: self._label_of(image) for image in self._listed(place)}
                continue
            images = {image: self._label_of(image) for image in _under(place, self._images)}
            texts = _under(labels_folder(place), self._texts)
            if images:
                orphans += len(set(texts) - set(images.values()))
                labels |= images
            else:
                labels |= {text[: -len(".txt")]: text for text in texts}
        return Split(name, labels, orphans)

    def splits_by_folder(self, *, whole_only: bool) -> list[Split]:
        """Find the splits from folder names such as labels/val and valid/labels.

        With `whole_only`, none are returned if they would leave out another folder of labels, or if
        there is just one and it has no images.
        """
        places: dict[str, set[str]] = defaultdict(set)
        for folder in {posixpath.dirname(member) for member in self._texts}:
            parts = folder.split("/")
            named = [at for at, part in enumerate(parts) if SPLIT_NAME.fullmatch(part)]
            is_a_run = "runs" in parts  # Ultralytics saves a model's output in runs/detect/val
            if named and not is_a_run:
                before, found, after = f"/{folder}/".rpartition("/labels/")
                images = f"{before}/images/{after}"[1:-1] if found else folder
                places[parts[named[-1]]].add(images)
            elif whole_only and "labels" in parts and not is_a_run:
                return []
        splits = [self.split(name, sorted(each)) for name, each in sorted(places.items())]
        splits = [each for each in splits if any(each.labels.values())]
        is_plain = whole_only and len(splits) == 1 and not splits[0].has_images
        return [] if is_plain else splits

    def _label_of(self, image: str) -> str | None:
        folder, name = posixpath.split(image)
        label = posixpath.join(labels_folder(folder), f"{posixpath.splitext(name)[0]}.txt")
        return label if label in self._folder.sizes else None

    def _listed(self, member: str) -> list[str]:
        """Return the images that a file such as val.txt lists."""
        text = text_of(self._folder.name_of(member), self._folder.read(member))
        lines = (line.strip().replace("\\", "/") for line in text.splitlines())

        @cache
        def found(folder: str) -> str:
            return located(folder, "", posixpath.dirname(member), self.exists) or folder

        named = (posixpath.split(line) for line in lines if line.lower().endswith(IMAGE_SUFFIXES))
        return [posixpath.normpath(posixpath.join(found(folder), name)) for folder, name in named]


def _under(folder: str, members: list[str]) -> list[str]:
    return [member for member in members if folder == "." or member.startswith(f"{folder}/")]
