"""Reads Ultralytics' data.yaml, which gives the class names and where each split's images are."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from slicewise.core.errors import file_error
from slicewise.core.readers.files.access import is_allowed
from slicewise.core.readers.files.class_names import class_map_in

SPLIT_NAME = re.compile(r"(train|val|test)(?:ing|id|idation)?(?:[_-]?(?:\d{4}|dev\d*|set))?", re.I)
YAML_SUFFIXES = (".yaml", ".yml")
_CLASSES_KEY = re.compile(r"^[\"']?(names|nc)[\"']?\s*:", re.MULTILINE)
_SPLIT_KEY = re.compile(rf"^[\"']?{SPLIT_NAME.pattern}[\"']?\s*:", re.MULTILINE | re.IGNORECASE)
_MOST_CLASSES = 100_000
_DEEPEST_SPLIT = 3  # folders below the root, as in valid/images/day


@dataclass(frozen=True, slots=True, kw_only=True)
class DatasetYaml:
    """The contents of a data.yaml.

    Attributes:
        file: The file's name.
        base: Its `path`, which the splits' paths are relative to.
        splits: For each split, its folders of images or its text files that list images.
        names: Each class's name, by its number.
        keypoint_shape: The count of keypoints and of numbers for each, if the dataset has poses.
    """

    file: str
    base: str = ""
    splits: Mapping[str, list[str]] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    keypoint_shape: tuple[int, int] | None = None


def lists_splits(text: str) -> bool:
    """Return whether YAML text has a key for the classes and a key for a split."""
    return bool(_CLASSES_KEY.search(text) and _SPLIT_KEY.search(text))


def parse_dataset_yaml(file: str, text: str) -> DatasetYaml:
    """Parse the text of the data.yaml called `file`. Its `download` script is never run.

    Raises:
        InputError: If the text is not valid YAML, or its `names` cannot be read.
    """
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
    """Return the folder of labels for a folder of images.

    That is the path with its last `images` replaced by `labels`, or the same path if it has none.

    >>> labels_folder("images/images/val"), labels_folder("val")
    ('images/labels/val', 'val')
    """
    before, found, after = f"/{images}/".rpartition("/images/")
    return f"{before}/labels/{after}"[1:-1] if found else images


def located(written: str, base: str, folder: str, exists: Callable[[str], bool]) -> str | None:
    """Find a path that a dataset's file refers to, even if the dataset has since been moved.

    Args:
        written: The path as the file writes it.
        base: The `path` of the data.yaml, or "".
        folder: The folder that the file is in.
        exists: Returns whether a path exists.

    Returns:
        The first candidate that exists or whose folder of labels does, or None.

    >>> located("/content/pets/valid/images", "", "a", {"a/valid/images"}.__contains__)
    'a/valid/images'
    """
    paths = (
        posixpath.normpath(posixpath.join(folder, each)) for each in _candidate_paths(written, base)
    )
    return next((path for path in paths if exists(path) or exists(labels_folder(path))), None)


def _candidate_paths(written: str, base: str) -> Iterator[str]:
    """Yield the paths that `written` may mean: as it stands, then with fewer leading folders."""
    whole = posixpath.join(base, written)
    yield from (whole, written, f"datasets/{whole}", f"../datasets/{whole}", f"../{whole}")
    parts = [part for part in whole.split("/") if part not in ("", ".", "..")]
    for start, first in enumerate(parts):
        yield "/".join(parts[start:])
        if SPLIT_NAME.fullmatch(first) and not any(map(SPLIT_NAME.fullmatch, parts[start + 1 :])):
            return  # going on would shorten test/images to images, which has every split


def with_root(stated: DatasetYaml, yaml_folder: str) -> tuple[str | None, DatasetYaml]:
    """Find the folder on disk that holds the splits of a data.yaml.

    Args:
        stated: The contents of the data.yaml.
        yaml_folder: The folder that the file is in.

    Returns:
        That folder, and the contents with their paths made relative to it. If no split is found,
        the folder is None and the paths are as written.
    """
    found = {
        name: [located(each, stated.base, yaml_folder, _exists) for each in places]
        for name, places in stated.splits.items()
    }
    splits = {name: list(filter(None, paths)) for name, paths in found.items() if all(paths)}
    while splits:
        paths = [path for each in splits.values() for path in each]
        root = Path(os.path.commonpath(list(map(_split_root, paths))))
        depth = max(len(Path(_split_root(path)).relative_to(root).parts) for path in paths)
        if len(splits) == 1 or (depth <= _DEEPEST_SPLIT and is_allowed(root)):
            inside = {
                name: [Path(path).relative_to(root).as_posix() for path in paths]
                for name, paths in splits.items()
            }
            return str(root), replace(stated, base="", splits=inside)
        # The common root of distant splits could hold much of the disk, all of which would be
        # listed. Drop the split that is least likely to be wanted, and try again.
        del splits[max(splits, key=split_rank)]
    return None, stated


def split_rank(name: str) -> int:
    """Return a sort key that puts the likeliest split for evaluation first: val, test, others."""
    return next(at for at, kind in enumerate(("val", "test", "")) if name.lower().startswith(kind))


def _exists(path: str) -> bool:
    try:
        return is_allowed(Path(path)) and Path(path).exists()
    except (OSError, ValueError):
        return False


def _split_root(path: str) -> str:
    """Return the folder that holds both a split's images and its labels."""
    before, found, _ = f"{path}/".rpartition("/images/")
    if found:
        return before or "/"
    return str(PurePosixPath(path).parent) if path.endswith(".txt") else path
