"""What reading one file guessed, derived, left out or could not use."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints
from slicewise.core.errors import PROBLEMS_SHOWN, InputError, Problem

if TYPE_CHECKING:
    from slicewise.core.readers.table import Table


@dataclass(kw_only=True, eq=False)
class Findings:
    """Readers fill this in as they go, so that it is of use even when they stop on an error."""

    file: str
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # the result is probably not what is meant
    preview: pd.DataFrame | None = None
    choices: list[str] = field(default_factory=list)  # what a role may be set to
    roles: dict[str, str] = field(default_factory=dict)  # what each was set to
    outputs: set[str] = field(default_factory=set)  # columns that are a model's, not metadata
    table: "Table | None" = None
    places: Ints | None = None  # each of the table's rows' sample, or -1
    missing: list[str] = field(default_factory=list)  # samples that the file lacks
    unknown: list[str] = field(default_factory=list)  # ids that the dataset lacks
    lends_truth: bool = False  # no ground truth was given, so the inference files must agree on it
    _problems: list[Problem] = field(default_factory=list)
    _problem_count: int = 0

    def note(self, text: str) -> None:
        if (line := f"{self.file}: {text}") not in self.notes:
            self.notes.append(line)

    def warn(self, text: str) -> None:
        self.warnings.append(f"{self.file}: {text}")

    def flag(
        self,
        bad: Bools,
        *,
        column: str,
        value: Callable[[int], object],
        remedy: str,
        rows: Ints | None = None,
    ) -> None:
        """Record a fault in each marked row, for `stop_if_flagged` to report together."""
        found = np.flatnonzero(bad)
        self._problem_count += len(found)
        for at in found[:PROBLEMS_SHOWN].tolist():
            row = at + 1 if rows is None else int(rows[at])
            self._problems.append(
                Problem(file=self.file, row=row, column=column, value=value(at), remedy=remedy)
            )

    def add(self, problem: Problem) -> None:
        self._problem_count += 1
        self._problems.append(problem)

    def stop_if_flagged(self) -> None:
        if self._problem_count:
            in_order = sorted(self._problems, key=lambda problem: problem.row or 0)
            raise InputError(in_order, self._problem_count)
