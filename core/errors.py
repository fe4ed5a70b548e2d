"""Errors whose words the app, the command line and Python all show unchanged."""

import errno
from collections.abc import Sequence
from dataclasses import dataclass

from slicewise.core.phrases import quoted

PROBLEMS_SHOWN = 20
NO_MEMORY = "The data does not fit in memory. Give less of it at a time, or use a larger machine."


class SlicewiseError(Exception):
    """Something the user can mend. The message says what."""


class DamageError(SlicewiseError):
    """Something that was stored has been lost or has changed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    """One fault in a file: where it is, the value, and how to mend it."""

    file: str
    remedy: str
    row: int | None = None  # as a spreadsheet shows it; in JSON, the record's number from 1
    column: str | None = None
    value: object = None

    def __str__(self) -> str:
        return f"{self.finding} {self.remedy}"

    @property
    def finding(self) -> str:
        place = [self.file]
        if self.row is not None:
            place.append(f"row {self.row}")
        if self.column is not None:
            place.append(f"column {quoted(self.column)}")
        cause = "" if self.value is None else f" cannot use {quoted(self.value)}."
        return f"{', '.join(place)}:{cause}"


class InputError(SlicewiseError):
    """A file cannot be used. `problems` holds the first 20 of `count`."""

    def __init__(self, problems: Sequence[Problem], count: int | None = None) -> None:
        super().__init__(problems, count)
        self.problems = tuple(problems[:PROBLEMS_SHOWN])
        self.count = len(problems) if count is None else count

    def __str__(self) -> str:
        """A remedy is said once for a run of problems that share it."""
        lines, said = [], None
        for problem in self.problems:
            repeated = problem.remedy == said and problem.value is not None
            lines.append(problem.finding if repeated else str(problem))
            said = problem.remedy
        if self.count > len(lines):
            lines.append(f"These are the first {len(lines)} of {self.count:,} problems.")
        return "\n".join(lines)


def file_error(file: str, remedy: str) -> InputError:
    """An error about a file as a whole."""
    return InputError([Problem(file=file, remedy=remedy)])


def disk_full(folder: object) -> SlicewiseError:
    return SlicewiseError(
        f"The disk that holds {folder} is full. What was stored before is whole. Free some space, "
        "and try again."
    )


def unwritable(place: object, error: OSError) -> SlicewiseError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return disk_full(place)
    return SlicewiseError(
        f"{place} cannot be written to ({error.strerror}). Check the folder and its disk."
    )


def reason_of(error: SlicewiseError) -> str:
    """Without the name of the file."""
    return error.problems[0].remedy if isinstance(error, InputError) else str(error)
