"""Reads a table that has a box in each row. A row with no box names an image that has none."""

from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.phrases import counted, examples
from slicewise.core.readers.boxes.attributes import attributes_in
from slicewise.core.readers.boxes.box_file import BoxFile, Coded
from slicewise.core.readers.boxes.columns import CLASS_NAMES, IMAGE_NAMES, box_columns
from slicewise.core.readers.columns.labels import distinct, label_key, label_number
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.roles import (
    FILE_NAMES,
    SCORE_NAMES,
    choose_column,
    chosen_column,
    listing,
    named_like,
    plain_name,
)
from slicewise.core.readers.files.file_names import IMAGE_SUFFIXES
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import BoxFormat, Upload
from slicewise.core.readers.tables.table import UNNAMED_INDEX, Table

ONLY_CLASS = "(object)"
_SCORE_NAMES = (SCORE_NAMES[0], {"p"})  # a box's "distance" is how far away it is
_FOUR_NUMBERS = "A box is four numbers."
_SHARE_OF_FRACTIONS = 0.75  # some boxes reach over the image's edge
_MARK_NAMES = {
    "crowd": {"iscrowd", "crowd", "isgroupof"},
    "ignore": {"ignore"},
    "difficult": {"difficult", "isdifficult"},
    "area": {"area"},
}
_STANDARD_NAMES = {
    **dict.fromkeys(["width", "imagewidth", "imgwidth", "imagew", "imgw"], "width"),
    **dict.fromkeys(["height", "imageheight", "imgheight", "imageh", "imgh"], "height"),
    **dict.fromkeys(FILE_NAMES, "file_name"),
}


def boxes_in_table(table: Table, upload: Upload, findings: Findings, role: str) -> BoxFile:
    """Read the boxes in a table, choosing its columns by their names or as the user set them.

    Any other column describes the images if it is constant within each, and the objects otherwise.

    Args:
        table: The file's rows.
        upload: The file's options.
        findings: Where the columns' roles and faulty rows are recorded.
        role: The role of the class column, which is "truth" or "prediction".

    Raises:
        InputError: If the columns of the box or the image cannot be found, or are ambiguous.
    """
    sides, box_format = _box_columns(table, upload, findings)
    rest = table.without(sides)
    image = choose_column(rest, upload, findings, "id", IMAGE_NAMES)
    if image is None:
        raise file_error(
            table.file,
            "No column names the image. Choose it"
            + option_hint("--column", "id=NAME")
            + f". {listing(table)}",
        )
    label, numbering = _class_columns(rest, upload, findings, role)
    score = choose_column(rest, upload, findings, "score", _SCORE_NAMES)
    marks = {
        mark: next(iter(named_like(rest.columns, [names])), None)
        for mark, names in _MARK_NAMES.items()
    }
    unnamed = _is_empty(table, image)
    table.flag(findings, unnamed, image, "Every row needs the name or id of its image.")
    table = table.take(~unnamed) if unnamed.any() else table
    used = {*sides, image, label, numbering, score, *marks.values(), UNNAMED_INDEX}
    others = [name for name in table.columns if name not in used]
    images, object_columns = _images(table, image, others)
    by_file_name = _names_files(table, image)

    boxless = np.all([_is_empty(table, side) for side in sides], axis=0)
    if score and role == "prediction":
        boxless &= _is_empty(table, score)
    table = table.take(~boxless) if boxless.any() else table
    if label:
        table.flag(findings, _is_empty(table, label), label, "Give the box its class.")
    box = _box_numbers(table, sides, findings)
    if len(box) and (np.abs(box) <= 1).mean() >= _SHARE_OF_FRACTIONS and (box % 1).any():
        box_format = cast(BoxFormat, f"{box_format}-fraction")
    difficult = _is_marked(table, marks["difficult"], findings)
    notes = [_difficult_note(int(difficult.sum()), upload)] if difficult.any() else []
    if object_columns:
        notes.append(
            f"took {examples(object_columns)} to describe objects: each varies in an image."
        )
    category, categories = _categories(table, label, numbering)
    ignored_as_difficult = np.zeros_like(difficult) if upload.count_difficult else difficult
    columns = {"id": image, "class": label or "class", "box": ",".join(sides)}
    if score:
        columns["score"] = score
    return BoxFile(
        image=_coded(table, image),
        category=category,
        box=box,
        box_format=box_format,
        score=table.numbers(score, findings, if_bad=0) if score else np.full(len(table), np.nan),
        area=table.numbers(marks["area"], findings) if marks["area"] else None,
        crowd=_is_marked(table, marks["crowd"], findings),
        ignore=_is_marked(table, marks["ignore"], findings) | ignored_as_difficult,
        attributes=lambda: attributes_in(table, object_columns),
        images=images,
        categories=categories,
        by_file_name=by_file_name,
        omits_empty_images=True,
        columns=columns,
        locate=table.locate,
        notes=tuple(notes),
    )


def _box_columns(table: Table, upload: Upload, findings: Findings) -> tuple[list[str], BoxFormat]:
    """Return the box's columns, as the user chose them or else by name, and their format."""
    found = box_columns(table.columns)
    if chosen := upload.columns.get("box"):
        names = [chosen] if chosen in table.columns else chosen.split(",")
        sides = [chosen_column(table, "box", name.strip()) for name in names]
        implied = box_columns(sides)
        found = (sides, implied[1] if implied else "xywh")
    if found is None or len(found[0]) not in (1, 4):
        raise file_error(
            table.file,
            "Its boxes were not found. Choose their four columns, or one that holds lists"
            + option_hint("--column", "box=X,Y,WIDTH,HEIGHT")
            + f". {listing(table)}",
        )
    findings.roles["box"] = ",".join(found[0])
    return found


def _class_columns(
    table: Table, upload: Upload, findings: Findings, role: str
) -> tuple[str | None, str | None]:
    """Return the class column, and the column of class numbers if there are names and numbers."""
    if role in upload.columns:
        return choose_column(table, upload, findings, role, ()), None
    free = [name for name in table.columns if name not in findings.roles.values()]
    found = [name for tier in CLASS_NAMES for name in named_like(free, [tier])]
    numbered = [
        name
        for name in found
        if all(label_number(each) is not None for each in distinct(table.text(name))[0] if each)
    ]
    named = [name for name in found if name not in numbered]
    if found:
        findings.roles[role] = (named or numbered)[0]
    return findings.roles.get(role), numbered[0] if named and numbered else None


def _categories(
    table: Table, label: str | None, numbering: str | None
) -> tuple[Coded, list[tuple[str, str]]]:
    """Return each box's class, and the pairs of number and name if those match one to one."""
    if label is None:
        values = [ONLY_CLASS] if len(table) else []
        return Coded(values, np.zeros(len(table), dtype=np.int32)), []
    names = _coded(table, label)
    if numbering is not None:
        numbers = _coded(table, numbering)
        pairs = np.unique(numbers.codes.astype(np.int64) * len(names.values) + names.codes)
        if len(pairs) == len(numbers.values) == len(names.values):
            size = len(pairs)
            return numbers, [(numbers.values[p // size], names.values[p % size]) for p in pairs]
    return names, []


def _images(table: Table, column: str, others: list[str]) -> tuple[list[dict[str, Any]], list[str]]:
    """Return a record for each image, and those of the `others` that vary within an image."""
    image = _coded(table, column)
    first: Ints = np.unique(image.codes, return_index=True)[1]
    columns, object_columns = {"id": image.values}, []
    for name in others:
        cells = table.text(name)
        if not cells.equals(cells.take(first[image.codes])):
            object_columns.append(name)
        elif not _is_empty(table, name).all():
            standard = _STANDARD_NAMES.get(plain_name(name), name)
            key = next(k for k in (standard, name, f"{name} (column)") if k not in columns)
            columns[key] = cells.take(first).to_pylist()
    if _names_files(table, column):
        columns.setdefault("file_name", image.values)
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows], object_columns


def _names_files(table: Table, column: str) -> bool:
    """Return whether a column holds file names, judged by its name or its first value."""
    first = table.cell(column, 0).strip().lower() if len(table) else ""
    return plain_name(column) in FILE_NAMES or first.endswith(IMAGE_SUFFIXES)


def _box_numbers(table: Table, sides: list[str], findings: Findings) -> Floats:
    """Return each row's four numbers. A faulty box is flagged, and returned as zeros."""
    if len(sides) == 4:
        box = np.column_stack([table.numbers(side, findings, if_bad=np.inf) for side in sides])
        for at, side in enumerate(sides):
            table.flag(findings, np.isnan(box[:, at]), side, f"{_FOUR_NUMBERS} Give all of them.")
        return np.where(np.isfinite(box).all(axis=1, keepdims=True), box, 0)
    text = pc.utf8_trim(table.text(sides[0]), "[]() ")
    lists = pc.split_pattern_regex(text, r"\s*[,;]\s*|\s+")
    four = np.array(pc.list_value_length(lists)) == 4
    box = np.full((len(table), 4), np.nan)
    box[four] = parse_numbers(pc.list_flatten(lists.filter(four))).values.reshape(-1, 4)
    sound = np.asarray(np.isfinite(box).all(axis=1))
    table.flag(findings, ~sound, sides[0], f"{_FOUR_NUMBERS} Write it as [10, 20, 30, 40].")
    return np.where(sound[:, None], box, 0)


def _coded(table: Table, column: str) -> Coded:
    return Coded(*distinct(table.text(column)))


def _is_empty(table: Table, column: str) -> Bools:
    return np.array(pc.is_in(table.text(column), pa.array(["", "[]"])), dtype=bool)


def _is_marked(table: Table, column: str | None, findings: Findings) -> Bools:
    """Read a yes-or-no column as a mask, and flag other values. With no column, all are False."""
    if column is None:
        return np.zeros(len(table), dtype=bool)
    cells = _coded(table, column)
    keys = np.array([label_key(each) for each in cells.values], dtype=object)
    yes, no = np.isin(keys, ["1", "yes"]), np.isin(keys, ["0", "no", "", "-1", "unspecified"])
    table.flag(findings, ~(yes | no)[cells.codes], column, "Write 1 for yes and 0 for no.")
    return np.asarray(yes[cells.codes])


def _difficult_note(count: int, upload: Upload) -> str:
    marked = f"{counted(count, 'object')} marked 'difficult'"
    if upload.count_difficult:
        return f"{marked} will be scored like any other."
    return (
        f"{marked} will be ignored, as in Pascal VOC. They can be scored"
        + option_hint("--count-difficult")
        + "."
    )
