"""`BoxFile`, the boxes of a file in any format, before they are matched to a dataset."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.model.shapes import CompressedMasks, Shape
from slicewise.core.readers.files.findings import Faults, Findings, Locate
from slicewise.core.readers.files.upload import BoxFormat


@dataclass(frozen=True, slots=True)
class Coded:
    """A column of ids, stored as its distinct values and a code for each row.

    Attributes:
        values: The distinct ids, as text.
        codes: Each row's index in `values`.
    """

    values: list[str]
    codes: Ints

    def at(self, row: int) -> str:
        """Return the id in a row."""
        return self.values[int(self.codes[row])]

    def firsts(self, marked: Bools) -> Bools:
        """Narrow a mask of rows to the first marked row with each id."""
        rows = np.flatnonzero(marked)
        kept = np.zeros(len(marked), dtype=bool)
        kept[rows[np.unique(self.codes[rows], return_index=True)[1]]] = True
        return kept


@dataclass(frozen=True, eq=False)
class FractionalShapes:
    """Polygons or keypoints whose coordinates are fractions of the image's size.

    Attributes:
        shape: Whether they are masks or keypoints.
        points: For each object, an array with a row of x and y per point. A keypoint's row has its
            visibility too.
    """

    shape: Shape
    points: list[Floats]


@dataclass(frozen=True, kw_only=True, eq=False)
class BoxFile:
    """The boxes of one file as parallel columns, with an entry for each box.

    Attributes:
        image: Each box's image id.
        category: Each box's class, as an id or a name.
        box: Each box's four numbers, as written.
        box_format: What those numbers mean.
        score: Each box's score, or NaN where none is given.
        area: Each object's stated area, or NaN where none is given.
        crowd: A mask of the crowd regions.
        ignore: A mask of the objects that are not to be scored.
        masks: Each object's mask as JSON, which is parsed only if the task needs it. Or all
            of them as columns, still unchecked, if all are compressed run lengths.
        keypoints: Each object's keypoints as JSON, likewise.
        fractional: Shapes that become masks or keypoints once the images' sizes are known.
        boxless: A mask of the objects that have a mask or keypoints in place of a box.
        skeletons: What each category says about its keypoints, by category id.
        attributes: Returns the objects' attributes, with a row for each box or with no columns.
        images: A record for each image that the file lists. Each has an "id".
        categories: The id and the name of each category that the file lists.
        by_file_name: Whether the image ids are file names.
        row_names: The file name that each row gives beside its image id, if any.
        has_quoted_ids: Whether the JSON writes its image numbers as strings.
        is_coco_results: Whether it is a plain list of COCO results, whose classes have no names.
        is_pixel_text: Whether it is lines of text in pixels, which do not state their box format.
        paths: The full path for each image id that is a shortened path.
        omits_empty_images: Whether the format may leave out the images that have no boxes.
        columns: The column or key that holds the "id", "class", "box" and "score", for messages.
        locate: Returns the file and row number for a box's index.
        notes: Remarks that apply if the file is used as ground truth.
        faults: The problems of the records that could not be read.
        rival: Another possible reading of the file, which only the ground truth can rule out.
    """

    image: Coded
    category: Coded
    box: Floats
    box_format: BoxFormat = "xywh"
    score: Floats
    area: Floats | None = None
    crowd: Bools | None = None
    ignore: Bools | None = None
    masks: list[msgspec.Raw] | CompressedMasks | None = None
    keypoints: list[msgspec.Raw] | None = None
    fractional: FractionalShapes | None = None
    boxless: Bools | None = None
    skeletons: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    attributes: Callable[[], pd.DataFrame] = pd.DataFrame
    images: list[dict[str, Any]] = field(default_factory=list)
    categories: list[tuple[str, str]] = field(default_factory=list)
    by_file_name: bool = False
    row_names: Coded | None = None
    has_quoted_ids: bool = False
    is_coco_results: bool = False
    is_pixel_text: bool = False
    paths: Mapping[str, str] = field(default_factory=dict)
    omits_empty_images: bool = False
    columns: Mapping[str, str]
    locate: Locate | None = None
    notes: tuple[str, ...] = ()
    faults: Faults = field(default_factory=Faults)
    rival: "BoxFile | None" = None

    @property
    def shapes(self) -> list[Shape]:
        """The kinds of shape that the file has besides boxes."""
        if self.fractional is not None:
            return [self.fractional.shape]
        held: dict[Shape, object] = {"masks": self.masks, "keypoints": self.keypoints}
        return [shape for shape, written in held.items() if written is not None]

    @property
    def scored(self) -> bool:
        """Whether any box has a score other than 1.

        Some exports of ground truth give every box a confidence of 1, which is not a real score.
        """
        return bool((~np.isnan(self.score) & (self.score != 1)).any())

    def flag(
        self, findings: Findings, bad: Bools, part: str, value: Callable[[int], object], remedy: str
    ) -> None:
        """Record a fault for each marked box.

        Args:
            findings: Where the faults are recorded.
            bad: A mask of the faulty boxes.
            part: What is faulty, as a key of `columns`, such as "box" or "score".
            value: Returns the value to show for a box's index.
            remedy: How to mend it.
        """
        column = self.columns.get(part, part)
        findings.flag(bad, column=column, value=value, remedy=remedy, locate=self.locate)


def raw_text(written: msgspec.Raw) -> str:
    """Return the start of a raw JSON value on one line, for an error message."""
    return " ".join(bytes(written)[:400].decode(errors="replace").split()) or "nothing"
