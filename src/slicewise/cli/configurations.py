"""Parsing the task's options and `--also` into configurations, which say how to score."""

import os
import re

from slicewise.cli.file_options import FileOptions
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration, parse_configuration
from slicewise.core.model.options import declared_options
from slicewise.core.phrases import quoted
from slicewise.core.readers.files.source import Source


def configurations_in(options: FileOptions) -> list[Configuration]:
    """Return the configuration of the plain options, and then one for each `--also`."""
    first = dict(options.configuration)
    return [_parsed(first | changes) for changes in ({}, *map(_changes, options.also))]


def _changes(entry: str) -> dict[str, str]:
    """Parse one `--also`, such as "task=boundary ious=0.75", into option names and values."""
    changes = {}
    for part in re.split(r"(?<!,)\s+(?=[\w-]+=)", entry.strip()):
        if "=" not in part:
            raise SlicewiseError(f"--also takes KEY=VALUE, and {quoted(part)} has no '='.")
        key, _, value = part.partition("=")
        changes[key.strip("-").replace("-", "_")] = value
    return changes


def _parsed(typed: dict[str, str | None]) -> Configuration:
    """Parse typed options, first reading the file of any that names one."""
    for name, option in declared_options().items():
        text = typed[name]
        if option.may_be_a_file and text and os.path.isfile(text):  # noqa: PTH113 (any length is safe)
            typed[name] = Source.open(text).utf8.decode()
    return parse_configuration(typed)
