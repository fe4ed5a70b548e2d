"""Boxes as a file has them, whatever its format, before they are bound to a dataset."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.readers.findings import Faults, Findings, Locate
from slicewise.core.readers.upload import BoxFormat
from slicewise.core.shapes import Shape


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


@dataclass(frozen=True, eq=False)
class FractionalShapes:
    """Each row's polygon or keypoints, as rows of x and y in fractions of its image."""

    shape: Shape
    points: list[Floats]  # a keypoint has its visibility too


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
    masks: list[msgspec.Raw] | None = None  # as JSON, which is read only if the task needs it
    keypoints: list[msgspec.Raw] | None = None
    fractional: FractionalShapes | None = None  # they become one of those, given sizes
    boxless: Bools | None = None  # its mask or keypoints stand in for its box
    skeletons: Mapping[str, dict[str, Any]] = field(default_factory=dict)  # by category id
    attributes: Callable[[], pd.DataFrame] = pd.DataFrame  # a row for each box, or no columns
    images: list[dict[str, Any]] = field(default_factory=list)  # each has an "id"
    categories: list[tuple[str, str]] = field(default_factory=list)  # id and name
    by_file_name: bool = False  # the ids of its images are the names of their files
    row_names: Coded | None = None  # the file names that rows give beside their image ids
    has_quoted_ids: bool = False  # JSON has its image numbers as text
    is_coco_results: bool = False  # a plain list, whose classes have no names
    is_pixel_text: bool = False  # lines of pixels, which nothing gives a format
    paths: Mapping[str, str] = field(default_factory=dict)  # for ids that are shortened paths
    omits_empty_images: bool = False
    columns: Mapping[str, str]  # where it has the "id", "class", "box" and "score"
    locate: Locate | None = None
    notes: tuple[str, ...] = ()  # about it as ground truth
    faults: Faults = field(default_factory=Faults)
    rival: "BoxFile | None" = None  # another reading, which only ground truth can rule out

    @property
    def shapes(self) -> list[Shape]:
        if self.fractional is not None:
            return [self.fractional.shape]
        held: dict[Shape, object] = {"masks": self.masks, "keypoints": self.keypoints}
        return [shape for shape, written in held.items() if written is not None]

    @property
    def scored(self) -> bool:
        """Some exports of ground truth give every box a confidence of 1, which is no score."""
        return bool((~np.isnan(self.score) & (self.score != 1)).any())

    def flag(
        self, findings: Findings, bad: Bools, part: str, value: Callable[[int], object], remedy: str
    ) -> None:
        column = self.columns.get(part, part)
        findings.flag(bad, column=column, value=value, remedy=remedy, locate=self.locate)


def raw_text(written: msgspec.Raw) -> str:
    """Enough of a JSON value for an error to show."""
    return " ".join(bytes(written)[:400].decode(errors="replace").split()) or "nothing"
