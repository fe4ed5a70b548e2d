"""Boxes as a file has them, whatever its format, before they are bound to a dataset."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.readers.findings import Faults, Findings, Locate
from slicewise.core.readers.upload import BoxFormat


@dataclass(frozen=True, slots=True)
class Coded:
    """A column of ids: the distinct ones as text, and each row's place among them."""

    values: list[str]
    codes: Ints

    def at(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def firsts(self, marked: Bools) -> Bools:
        """Keep, of the marked rows, the first with each value."""
        rows = np.flatnonzero(marked)
        kept = np.zeros(len(marked), dtype=bool)
        kept[rows[np.unique(self.codes[rows], return_index=True)[1]]] = True
        return kept


@dataclass(frozen=True, kw_only=True, eq=False)
class BoxFile:
    """One entry per box. NaN marks an area or score that is not given."""

    image: Coded
    category: Coded
    box: Floats  # four numbers each, as written
    box_format: BoxFormat = "xywh"
    score: Floats
    area: Floats | None = None
    crowd: Bools | None = None
    ignore: Bools | None = None
    images: list[dict[str, Any]] = field(default_factory=list)  # each has an "id"
    categories: list[tuple[str, str]] = field(default_factory=list)  # id and name
    by_file_name: bool = False  # the ids of its images are the names of their files
    paths: Mapping[str, str] = field(default_factory=dict)  # for ids that are shortened paths
    omits_empty_images: bool = False
    columns: Mapping[str, str]  # where it has the "id", "class", "box" and "score"
    locate: Locate | None = None
    notes: tuple[str, ...] = ()  # about it as ground truth
    faults: Faults = field(default_factory=Faults)
    rival: "BoxFile | None" = None  # another reading, which only ground truth can rule out

    def flag(
        self, findings: Findings, bad: Bools, part: str, value: Callable[[int], object], remedy: str
    ) -> None:
        column = self.columns.get(part, part)
        findings.flag(bad, column=column, value=value, remedy=remedy, locate=self.locate)
