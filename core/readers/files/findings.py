"""Collects the notes, warnings and errors that come up while a file is read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints
from slicewise.core.errors import PROBLEMS_SHOWN, InputError, Problem
from slicewise.core.messages import file_heading
from slicewise.core.model.notes import Note, with_statement

if TYPE_CHECKING:
    from slicewise.core.readers.tables.table import Table

Locate = Callable[[int], tuple[str, int]]  # from a position to its file and row


if TYPE_CHECKING:
    from slicewise.core.model.data import Dataset
    from slicewise.core.readers.files.upload import Upload


@dataclass(frozen=True, slots=True)
class Companions:
    """The other inputs of an import, for a reader of ground truth that needs to look at them.

    Attributes:
        images: The folder or zip of images, if one is given.
        metadata: The file of metadata, if one is given.
        models: The files of inferences.
        stored: The stored dataset that the ground truth corrects, if any.
    """

    images: "Upload | None" = None
    metadata: "Upload | None" = None
    models: "Sequence[Upload]" = ()
    stored: "Dataset | None" = None


class Faults:
    """The problems found in some files, grouped by kind. It is false if there are none.

    A kind is a file, a column and a remedy. The grouping keeps a file that is read twice from
    having its problems counted twice.
    """

    def __init__(self) -> None:
        self._kinds: dict[tuple[str, str | None, str], tuple[list[Problem], int]] = {}

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def add(self, file: str, problems: list[Problem], count: int = 1) -> None:
        """Record problems of one kind.

        Args:
            file: The file or folder that was being read.
            problems: The first of the problems, at least one.
            count: How many there are in all.
        """
        kind = (file, problems[0].column, problems[0].remedy)
        first, earlier = self._kinds.get(kind, ([], 0))
        self._kinds[kind] = ([*first, *problems][:PROBLEMS_SHOWN], earlier + count)

    def include(self, other: "Faults") -> None:
        """Merge in other faults. Of a kind that both have, the one with the higher count stays."""
        for kind, found in other._kinds.items():
            self._kinds[kind] = max(self._kinds.get(kind, found), found, key=lambda f: f[1])

    def error(self) -> InputError:
        """Return one error that lists the problems in order of file and row."""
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
    """A record of how one file was read: what was guessed, derived, left out or unusable.

    Readers fill it in as they go, so it is of use even when they stop on an error.

    Attributes:
        file: The file's name.
        notes: Remarks on how the file was read.
        dataset_notes: Those of the notes that stay with the dataset even if the file is a model's.
        warnings: Warnings and doubts, confirmed or not.
        faults: The problems that make the file unusable.
        preview: The first few rows.
        layout: What files from the same tool have in common, such as their column names.
        choices: The columns that a role may be set to.
        roles: The column that each role was set to.
        box_format: The format in which its boxes were read.
        classes: A mapping from each class as written to the class that it means.
        outputs: The columns that hold a model's outputs, and so are not metadata.
        table: The table that was read, if it has a row for each sample.
        places: The index of each table row's sample in the dataset, or -1.
        missing: The ids of the samples that the file lacks.
        empty: The ids of the samples in which the model found nothing.
        unknown: The ids in the file that the dataset lacks.
        of_model: Whether the file holds a model's inferences, whatever else it is read for.
        is_whole: Whether it is all of a model's output, so that it can be checked for plausibility.
        truth_from_inferences: Whether the ground truth is taken from the inference files, because
            none was given. They must then agree on it.
        companions: The files that were given together with the ground truth.
    """

    file: str
    notes: list[str] = field(default_factory=list)
    dataset_notes: list[str] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)
    faults: Faults = field(default_factory=Faults)
    preview: pd.DataFrame | None = None
    layout: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    box_format: str | None = None
    classes: dict[str, str | None] = field(default_factory=dict)
    outputs: set[str] = field(default_factory=set)
    table: "Table | None" = None
    places: Ints | None = None
    missing: list[str] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    of_model: bool = False
    is_whole: bool = True
    truth_from_inferences: bool = False
    companions: Companions = field(default_factory=Companions)

    def note(self, text: str) -> None:
        """Record a remark about the file, unless it has been recorded already."""
        if (line := file_heading(self.file) + text) not in self.notes:
            self.notes.append(line)

    def note_about_dataset(self, text: str) -> None:
        """Record a note that stays with the dataset, even where the file is a model's."""
        self.note(text)
        self.dataset_notes.append(file_heading(self.file) + text)

    def warn(self, finding: str) -> None:
        """Record a warning that the user should see, but that does not affect the verdict."""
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
        """Record a fault in each marked row, without raising, so that all are reported together.

        Args:
            bad: A mask of the faulty rows.
            column: The column that holds the faulty values.
            value: Returns the value to show for a row's index.
            remedy: How to mend it.
            locate: Returns the file and row number for a row's index. By default, rows are numbered
                from 1 in this file.
        """
        found = np.flatnonzero(bad)
        problems = []
        for at in found[:PROBLEMS_SHOWN].tolist():
            file, row = (self.file, at + 1) if locate is None else locate(at)
            problems.append(
                Problem(file=file, row=row, column=column, value=value(at), remedy=remedy)
            )
        if problems:
            self.faults.add(self.file, problems, len(found))

    def add(self, *problems: Problem) -> None:
        """Record each of the problems as a fault."""
        for problem in problems:
            self.faults.add(self.file, [problem])

    def adopt(self, notes: Iterable[str], faults: Faults) -> None:
        """Add the notes and faults that were found when the file was parsed."""
        for note in notes:
            self.note(note)
        self.faults.include(faults)

    def stop_if_flagged(self) -> None:
        """Raise an InputError that lists the faults recorded so far, if there are any."""
        if self.faults:
            raise _Flagged(self.faults)

    def refuse(self, error: InputError) -> None:
        """Record the error that ended the reading, along with the faults flagged before it."""
        if isinstance(error, _Flagged):
            self.faults.include(error.faults)
        else:
            self.add(*error.problems[:-1])
            unlisted = error.count - len(error.problems)
            self.faults.add(self.file, [error.problems[-1]], 1 + unlisted)


class _Flagged(InputError):
    """An error made from recorded faults, which it keeps so that they are not counted twice."""

    def __init__(self, faults: Faults) -> None:
        error = faults.error()
        super().__init__(error.problems, error.count)
        self.faults = faults
