"""Ultralytics' data.yaml: the class names, and where each split's images are."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from slicewise.core.errors import file_error
from slicewise.core.parallel import cached_property
from slicewise.core.readers.access import is_allowed
from slicewise.core.readers.class_names import class_map_in
from slicewise.core.readers.folders import DiskFolder, packed
from slicewise.core.readers.source import Source, text_of

SPLIT_NAME = re.compile(r"(train|val|test)(?:ing|id|idation)?(?:[_-]?(?:\d{4}|dev\d*|set))?", re.I)
YAML_SUFFIXES = (".yaml", ".yml")
_CLASSES = re.compile(r"^[\"']?(names|nc)[\"']?\s*:", re.MULTILINE)
_A_SPLIT = re.compile(rf"^[\"']?{SPLIT_NAME.pattern}[\"']?\s*:", re.MULTILINE | re.IGNORECASE)
_MOST_CLASSES = 100_000
_DEEPEST_SPLIT = 3  # folders below the root, as in valid/images/day


@dataclass(frozen=True, slots=True, kw_only=True)
class DatasetYaml:
    file: str
    base: str = ""  # its `path`
    splits: Mapping[str, list[str]] = field(default_factory=dict)  # folders, or lists of images
    names: Mapping[str, str] = field(default_factory=dict)
    keypoint_shape: tuple[int, int] | None = None  # how many points, and numbers for each


def lists_splits(text: str) -> bool:
    return bool(_CLASSES.search(text) and _A_SPLIT.search(text))


def is_dataset_yaml(source: Source) -> bool:
    return source.name.lower().endswith(YAML_SUFFIXES) and lists_splits(source.utf8.decode())


def parse_dataset_yaml(file: str, text: str) -> DatasetYaml:
    """Read the keys that say where the data is. Its `download` script is never run."""
    import yaml

    try:
        document: dict[str, Any] = dict(yaml.load(text, Loader=yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError, TypeError, ValueError):
        raise file_error(file, "It is no valid YAML. Mend it there.") from None
    splits = {}
    for key, value in document.items():
        places = value if isinstance(value, list) else [value]
        places = [each for each in places if isinstance(each, str) and each not in ("", "null")]
        if SPLIT_NAME.fullmatch(key) and places:
            splits[key] = [each.replace("\\", "/") for each in places]
    names = class_map_in(file, text) if "names" in document else {}
    if not names and (count := _whole_number(document.get("nc"))):
        names = {str(number): str(number) for number in range(min(count, _MOST_CLASSES))}
    base, shape = document.get("path"), document.get("kpt_shape")
    numbers = [_whole_number(each) for each in shape] if isinstance(shape, list) else []
    return DatasetYaml(
        file=file,
        base=base.replace("\\", "/") if isinstance(base, str) else "",
        splits=splits,
        names=names,
        keypoint_shape=(numbers[0], numbers[1]) if numbers[1:] in ([2], [3]) else None,
    )


def _whole_number(value: object) -> int:
    return int(value) if isinstance(value, str) and re.fullmatch(r"[0-9]{1,9}", value) else 0


def labels_folder(images: str) -> str:
    """Return where the labels are for a folder of images: under its last `images`, or in itself.

    >>> labels_folder("images/images/val"), labels_folder("val")
    ('images/labels/val', 'val')
    """
    before, found, after = f"/{images}/".rpartition("/images/")
    return f"{before}/labels/{after}"[1:-1] if found else images


def located(written: str, base: str, folder: str, exists: Callable[[str], bool]) -> str | None:
    """Find a path that a file in `folder` names, even if the dataset has moved since.

    >>> located("/content/pets/valid/images", "", "a", {"a/valid/images"}.__contains__)
    'a/valid/images'
    """
    paths = (posixpath.normpath(posixpath.join(folder, each)) for each in _endings(written, base))
    return next((path for path in paths if exists(path) or exists(labels_folder(path))), None)


def _endings(written: str, base: str) -> Iterator[str]:
    whole = posixpath.join(base, written)
    yield from (whole, written, f"datasets/{whole}", f"../datasets/{whole}", f"../{whole}")
    parts = [part for part in whole.split("/") if part not in ("", ".", "..")]
    for start, first in enumerate(parts):
        yield "/".join(parts[start:])
        if SPLIT_NAME.fullmatch(first) and not any(map(SPLIT_NAME.fullmatch, parts[start + 1 :])):
            return  # without it, test/images would be taken for all the images


class YamlOnDisk(Source):
    """A data.yaml that was given by its path, and so stands for the folders that it names.

    One that was uploaded is a plain Source, and leads nowhere.
    """

    def __init__(self, source: Source, path: Path) -> None:
        self.name, self._yaml, self._path = source.name, source.content, path.absolute()

    @property
    def content(self) -> bytes:
        return self._yaml

    @property
    def stem(self) -> str:
        return self._path.stem if self.folder is None else self.folder.path.name

    @cached_property
    def data(self) -> bytes:  # type: ignore[override]
        """What the workspace keeps of it. The images stay where they are."""
        if self.folder is None:
            return self._yaml
        members = self.folder.having(".txt")
        labels = zip(members, self.folder.read_all(members), strict=True)
        return packed([(self._path.name, self._yaml), *labels])

    @cached_property
    def folder(self) -> DiskFolder | None:
        root = self.rooted[0]
        return None if root is None else DiskFolder(root, Path(root))

    @cached_property
    def rooted(self) -> tuple[str | None, DatasetYaml]:
        """The folder that holds its splits, and the file with its paths made relative to that."""
        stated, here = parse_dataset_yaml(self.name, text_of(self.name, self._yaml)), self._path
        found = {
            name: [located(each, stated.base, here.parent.as_posix(), _exists) for each in places]
            for name, places in stated.splits.items()
        }
        splits = {name: list(filter(None, paths)) for name, paths in found.items() if all(paths)}
        while splits:
            paths = [path for each in splits.values() for path in each]
            root = Path(os.path.commonpath(list(map(_holder, paths))))
            depth = max(len(Path(_holder(path)).relative_to(root).parts) for path in paths)
            if len(splits) == 1 or (depth <= _DEEPEST_SPLIT and is_allowed(root)):
                inside = {
                    name: [Path(path).relative_to(root).as_posix() for path in paths]
                    for name, paths in splits.items()
                }
                return str(root), replace(stated, base="", splits=inside)
            # Splits that lie far apart would have half the disk listed.
            del splits[max(splits, key=split_rank)]
        return None, stated


def split_rank(name: str) -> int:
    """Order splits by how likely a model is evaluated on them: val, test, train."""
    return next(at for at, kind in enumerate(("val", "test", "")) if name.lower().startswith(kind))


def _exists(path: str) -> bool:
    try:
        return is_allowed(Path(path)) and Path(path).exists()
    except (OSError, ValueError):
        return False


def _holder(path: str) -> str:
    """Return the folder that holds both a split's images and its labels."""
    before, found, _ = f"{path}/".rpartition("/images/")
    if found:
        return before or "/"
    return str(PurePosixPath(path).parent) if path.endswith(".txt") else path


def opened_on_disk(source: Source, path: Path) -> Source:
    return YamlOnDisk(source, path) if is_dataset_yaml(source) else source
