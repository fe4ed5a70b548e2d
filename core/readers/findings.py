"""What reading one file guessed, derived, left out or could not use."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints
from slicewise.core.errors import PROBLEMS_SHOWN, InputError, Problem
from slicewise.core.notes import (
    Note,
    with_statement,
)
from slicewise.core.readers.companions import Companions

if TYPE_CHECKING:
    from slicewise.core.readers.table import Table

Locate = Callable[[int], tuple[str, int]]  # from a position to its file and row


class Faults:
    """Problems by their kind, so that a file that is read twice does not count them twice."""

    def __init__(self) -> None:
        self._kinds: dict[tuple[str, str | None, str], tuple[list[Problem], int]] = {}

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def add(self, file: str, problems: list[Problem], count: int = 1) -> None:
        """Record `count` problems of one kind, of which these are the first."""
        kind = (file, problems[0].column, problems[0].remedy)
        first, earlier = self._kinds.get(kind, ([], 0))
        self._kinds[kind] = ([*first, *problems][:PROBLEMS_SHOWN], earlier + count)

    def include(self, other: "Faults") -> None:
        for kind, found in other._kinds.items():
            self._kinds[kind] = max(self._kinds.get(kind, found), found, key=lambda f: f[1])

    def error(self) -> InputError:
        files = list(dict.fromkeys(file for file, _, _ in self._kinds))
        placed = [
            ((files.index(file), problem.file, problem.row or 0), problem)
            for (file, _, _), (problems, _) in self._kinds.items()
            for problem in problems
        ]
        in_order = [problem for _, problem in sorted(placed, key=lambda pair: pair[0])]
        return InputError(in_order, sum(count for _, count in self._kinds.values()))


@dataclass(kw_only=True, eq=False)
class Findings:
    """Readers fill this in as they go, so that it is of use even when they stop on an error."""

    file: str
    notes: list[str] = field(default_factory=list)
    dataset_notes: list[str] = field(default_factory=list)  # those among them that outlast a model
    warnings: list[Note] = field(default_factory=list)  # doubts too, confirmed or not
    faults: Faults = field(default_factory=Faults)
    preview: pd.DataFrame | None = None
    layout: list[str] = field(default_factory=list)  # what files of the same make share
    choices: list[str] = field(default_factory=list)  # what a role may be set to
    roles: dict[str, str] = field(default_factory=dict)  # what each was set to
    box_format: str | None = None
    classes: dict[str, str | None] = field(default_factory=dict)  # as written, to what it means
    outputs: set[str] = field(default_factory=set)  # columns that are a model's, not metadata
    table: "Table | None" = None
    places: Ints | None = None  # each of the table's rows' sample, or -1
    missing: list[str] = field(default_factory=list)  # samples that the file lacks
    empty: list[str] = field(default_factory=list)  # samples in which the model found nothing
    unknown: list[str] = field(default_factory=list)  # ids that the dataset lacks
    of_model: bool = False  # the file is a model's inferences, whatever else it is read for
    is_whole: bool = True  # it is all of a model's output, so its look can be judged
    lends_truth: bool = False  # no ground truth was given, so the inference files must agree on it
    companions: Companions = field(default_factory=Companions)

    def note(self, text: str) -> None:
        if (line := f"{self.file}: {text}") not in self.notes:
            self.notes.append(line)

    def note_about_dataset(self, text: str) -> None:
        """Record a note that stays with the dataset, even where the file is a model's."""
        self.note(text)
        self.dataset_notes.append(f"{self.file}: {text}")

    def warn(self, finding: str) -> None:
        """Record something that the user should see, and that leaves a verdict alone."""
        self.warnings.append(Note(finding, level="warning", file=self.file))

    def doubt(self, key: str, finding: str, remedy: str, *, stated: bool = False) -> None:
        """Record that the file may have been misread, which blocks a pass.

        Args:
            key: The kind of doubt, by which the user can confirm it.
            finding: What was seen.
            remedy: How to mend it.
            stated: Whether the user has insisted on this very reading, which settles the doubt.
        """
        note = Note(finding, level="doubt", remedy=remedy, key=key, file=self.file)
        self.warnings += with_statement(note, stated)

    def flag(
        self,
        bad: Bools,
        *,
        column: str,
        value: Callable[[int], object],
        remedy: str,
        locate: Locate | None = None,
    ) -> None:
        """Record a fault in each marked row. Reading goes on, so that all are reported together."""
        found, problems = np.flatnonzero(bad), []
        for at in found[:PROBLEMS_SHOWN].tolist():
            file, row = (self.file, at + 1) if locate is None else locate(at)
            problems.append(
                Problem(file=file, row=row, column=column, value=value(at), remedy=remedy)
            )
        if problems:
            self.faults.add(self.file, problems, len(found))

    def add(self, *problems: Problem) -> None:
        for problem in problems:
            self.faults.add(self.file, [problem])

    def adopt(self, notes: Iterable[str], faults: Faults) -> None:
        """Take over what parsing the file found."""
        for note in notes:
            self.note(note)
        self.faults.include(faults)

    def stop_if_flagged(self) -> None:
        if self.faults:
            raise _Flagged(self.faults)

    def refuse(self, error: InputError) -> None:
        """Record the error that ended the reading, beside what was flagged before it."""
        if isinstance(error, _Flagged):
            self.faults.include(error.faults)
        else:
            self.add(*error.problems[:-1])
            unlisted = error.count - len(error.problems)
            self.faults.add(self.file, [error.problems[-1]], 1 + unlisted)


class _Flagged(InputError):
    def __init__(self, faults: Faults) -> None:
        error = faults.error()
        super().__init__(error.problems, error.count)
        self.faults = faults
