"""Reads lists of class names, in which a name's position is its class number."""

import re
from pathlib import PurePosixPath
from typing import Any

from slicewise.core.errors import file_error
from slicewise.core.phrases import examples
from slicewise.core.readers.files.decoding import text_of
from slicewise.core.readers.files.folders import Folder
from slicewise.core.readers.files.known_class_maps import KNOWN_CLASS_MAPS

_NAMES_FILE = re.compile(r"(.*\.(names|labels|ya?ml)|_?(classes|labels|names|labelmap)\.txt)", re.I)
_YAML_NAMES = re.compile(r"^names\s*:", re.MULTILINE)


def class_map_in(name: str, text: str) -> dict[str, str]:
    """Parse a class mapping: `FROM = TO` lines, a name per line, or a data.yaml's `names`.

    Args:
        name: The file's name, for error messages.
        text: The file's contents, or the name of a known mapping, such as "cityscapes".

    Returns:
        A mapping from each class as a file writes it to the name that it stands for.

    Raises:
        InputError: If the text mixes the first two forms, or its `names` cannot be read.

    >>> class_map_in("", "cat\\ntraffic light\\n"), class_map_in("", "kitten = cat")
    ({'0': 'cat', '1': 'traffic light'}, {'kitten': 'cat'})
    """
    if text.strip() in KNOWN_CLASS_MAPS:
        return dict(KNOWN_CLASS_MAPS[text.strip()])
    if _YAML_NAMES.search(text):
        return _class_map_in_yaml(name, text)
    lines = [line.strip() for line in text.strip().splitlines()]
    pairs = [line.partition("=") for line in lines if line]
    if all(sign for _, sign, _ in pairs):
        return {old.strip(): new.strip() for old, _, new in pairs}
    if any(sign for _, sign, _ in pairs):
        raise file_error(name, "Write every line as FROM = TO, or every line as a name alone.")
    return {str(number): line for number, line in enumerate(lines) if line}


def _class_map_in_yaml(name: str, text: str) -> dict[str, str]:
    import yaml

    try:
        # BaseLoader keeps every value as text, so that a class called "no" is not False.
        names: Any = yaml.load(text, Loader=yaml.BaseLoader)["names"]
    except (yaml.YAMLError, RecursionError, TypeError, LookupError, ValueError, OverflowError):
        names = None
    if isinstance(names, list):
        names = {str(number): each for number, each in enumerate(names)}
    if not isinstance(names, dict) or not all(isinstance(each, str) for each in names.values()):
        raise file_error(name, "Its 'names' cannot be read. Write them as names: [cat, dog].")
    return names


def is_names_file(member: str) -> bool:
    """Return whether a path is named like a list of classes, such as classes.txt or data.yaml."""
    return bool(_NAMES_FILE.fullmatch(PurePosixPath(member).name))


def class_names_in(folder: Folder) -> tuple[str, dict[str, str]] | None:
    """Find the list of class names that a folder of labels comes with.

    Returns:
        The list's path within the folder and its class mapping, or None if there is no list.

    Raises:
        InputError: If a list cannot be read, or the folder has several that differ.
    """
    found = {}
    for member in filter(is_names_file, folder.sizes):
        text = text_of(folder.name_of(member), folder.read(member))
        if _YAML_NAMES.search(text) or not member.lower().endswith((".yaml", ".yml")):
            found[member] = class_map_in(folder.name_of(member), text)
    if len({tuple(names.items()) for names in found.values()}) > 1:
        raise file_error(
            folder.name, f"Its lists of class names differ: {examples(found)}. Keep one of them."
        )
    return next(iter(found.items()), None)
