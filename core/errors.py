"""The errors that users see. The app, the command line and Python show the same messages."""

import errno
from collections.abc import Sequence
from dataclasses import dataclass

from slicewise.core.messages import Message, joined
from slicewise.core.phrases import quoted

PROBLEMS_SHOWN = 20
NO_MEMORY = "The data does not fit in memory. Give less of it at a time, or use a larger machine."


class SlicewiseError(Exception):
    """The base of all errors that a user can correct. The message says how."""

    @property
    def message(self) -> str:
        """The same text as `str(error)`, but with its wording for the app, if it has one."""
        if len(self.args) == 1 and isinstance(self.args[0], Message):
            return self.args[0]
        return str(self)


class DamageError(SlicewiseError):
    """Something that was stored has been lost or has changed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    """One fault in a file: where it is, the value, and how to correct it.

    Attributes:
        file: The name of the file.
        remedy: What is wrong or what to do, in whole sentences.
        row: The row as a spreadsheet numbers it. In JSON, it is the record's number from 1.
        column: The name of the column.
        value: The value that cannot be used.
    """

    file: str
    remedy: str
    row: int | None = None
    column: str | None = None
    value: object = None

    def __str__(self) -> str:
        return str(self.message)

    @property
    def message(self) -> str:
        """The finding and the remedy, with their wording for the app."""
        return f"{self.finding} " + self.remedy

    @property
    def finding(self) -> str:
        """The place and the value, without the remedy."""
        place = [self.file]
        if self.row is not None:
            place.append(f"row {self.row}")
        if self.column is not None:
            place.append(f"column {quoted(self.column)}")
        cause = "" if self.value is None else f" cannot use {quoted(self.value)}."
        return f"{', '.join(place)}:{cause}"


class InputError(SlicewiseError):
    """The `SlicewiseError` for a file that cannot be used. It says where each fault is.

    Args:
        problems: The faults that were found.
        count: The number of faults, if there are more than `problems` lists.

    Attributes:
        problems: The first 20 faults.
        count: The number of faults in all.
    """

    def __init__(self, problems: Sequence[Problem], count: int | None = None) -> None:
        super().__init__(problems, count)
        self.problems = tuple(problems[:PROBLEMS_SHOWN])
        self.count = len(problems) if count is None else count

    def __str__(self) -> str:
        return str(self.message)

    @property
    def message(self) -> str:
        """The problems, a line each. Consecutive ones that share a remedy give it only once."""
        lines = []
        last_remedy = None
        for problem in self.problems:
            repeated = problem.remedy == last_remedy and problem.value is not None
            lines.append(problem.finding if repeated else problem.message)
            last_remedy = problem.remedy
        if self.count > len(lines):
            lines.append(f"These are the first {len(lines)} of {self.count:,} problems.")
        return joined("\n", lines)


def file_error(file: str, remedy: str) -> InputError:
    """Return an error about a file as a whole, with `remedy` as its message."""
    return InputError([Problem(file=file, remedy=remedy)])


def disk_full(folder: object) -> SlicewiseError:
    """Return the error for a full disk under `folder`."""
    return SlicewiseError(
        f"The disk that holds {folder} is full. What was stored before is whole. Free some space, "
        "and try again."
    )


def unwritable(place: object, error: OSError) -> SlicewiseError:
    """Return the error to show when writing to `place` has failed with `error`."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return disk_full(place)
    return SlicewiseError(
        f"{place} cannot be written to ({error.strerror}). Check the folder and its disk."
    )


def reason_of(error: SlicewiseError) -> str:
    """Return an error's message, or for an `InputError` its first remedy without the file name."""
    return error.problems[0].remedy if isinstance(error, InputError) else error.message
