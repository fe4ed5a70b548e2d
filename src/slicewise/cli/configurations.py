"""The options that say how inferences are judged."""

import os
import re

from slicewise.cli.file_options import FileOptions
from slicewise.core.configuration import Configuration, parse_configuration
from slicewise.core.errors import SlicewiseError
from slicewise.core.options import declared_options
from slicewise.core.phrases import quoted
from slicewise.core.readers.source import Source


def configurations_in(options: FileOptions) -> list[Configuration]:
    """Return the configuration of the plain options, and one for each `--also` that changes it."""
    first = dict(options.configuration)
    return [_parsed(first | changes) for changes in ({}, *map(_changes, options.also or []))]


def _changes(entry: str) -> dict[str, str]:
    changes = {}
    for part in re.split(r"(?<!,)\s+(?=[\w-]+=)", entry.strip()):
        if "=" not in part:
            raise SlicewiseError(f"--also takes KEY=VALUE, and {quoted(part)} has no '='.")
        key, _, value = part.partition("=")
        changes[key.strip("-").replace("-", "_")] = value
    return changes


def _parsed(typed: dict[str, str | None]) -> Configuration:
    for name, option in declared_options().items():
        text = typed[name]
        if option.may_be_a_file and text and os.path.isfile(text):  # noqa: PTH113 (any length is safe)
            typed[name] = Source.open(text).utf8.decode()
    return parse_configuration(typed)
