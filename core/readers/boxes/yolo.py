"""A folder with a text file for each image, and a line for each box."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.errors import PROBLEMS_SHOWN, Problem
from slicewise.core.phrases import quoted
from slicewise.core.readers import limits
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.boxes.rows import boxes_in_table
from slicewise.core.readers.class_names import class_names_in, is_names_file
from slicewise.core.readers.file_names import IMAGE_SUFFIXES, match_files, short_names
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.folders import Folder
from slicewise.core.readers.labels import label_key
from slicewise.core.readers.numbers import parse_numbers
from slicewise.core.readers.roles import chosen_column
from slicewise.core.readers.samples import adopt_table
from slicewise.core.readers.source import DATA_SUFFIXES, Source, text_of
from slicewise.core.readers.table import Table
from slicewise.core.readers.upload import Upload

_NUMBERS = re.compile(r"(?:\s+[-+]?[\d.,]+(?:[eE][-+]?\d+)?){4,6}$")
_NO_LABELS = re.compile(r"(readme|licen[cs]e|train|val|valid|test|trainval)([._-]\D*)?\.txt", re.I)
_FILES_PROBED, _LINES_PROBED = 200, 200
_REMEDY = (
    "Write a class and four numbers, and in inferences a score too, alike on every line: "
    "0 0.5 0.5 0.2 0.1. Polygons and keypoints are no boxes."
)


@dataclass(frozen=True, slots=True)
class _Labels:
    table: Table
    images: list[dict[str, Any]]
    paths: dict[str, str]
    names: dict[str, str]


def label_files(folder: Folder) -> list[str]:
    return [
        member
        for member in folder.having(".txt")
        if not is_names_file(member)
        if not _NO_LABELS.fullmatch(PurePosixPath(member).name) or _opens_with_a_box(folder, member)
    ]


def holds_yolo(folder: Folder) -> bool:
    """A folder with nothing in it is what a detector leaves that found nothing."""
    files = label_files(folder)
    filled = [member for member in files if folder.sizes[member]][:_FILES_PROBED]
    if any(_opens_with_a_box(folder, member) for member in filled):
        return True
    return not folder.sizes or (
        not folder.having(*DATA_SUFFIXES) and (len(files) > 1 or len(files) > len(filled))
    )


def _opens_with_a_box(folder: Folder, member: str) -> bool:
    with folder.open(member) as stream:
        head = stream.read(1000).replace(b"\0", b"").decode("latin-1").strip()
    return bool(_NUMBERS.search(next(iter(head.splitlines()), "").rstrip()))


def read_yolo(upload: Upload, findings: Findings, role: str) -> BoxFile:
    labels = upload.source.parsed(_parse)
    table = adopt_table(labels.table, findings)
    fields = list(table.columns)[2:]
    findings.choices = fields if len(fields) > 4 else []
    scores = [""]
    if len(fields) > 4:
        chosen = upload.columns.get("score")
        scores = (
            [chosen_column(table, "score", chosen)] if chosen else _likely_scores(table, fields)
        )

    def reading(score: str, findings: Findings) -> BoxFile:
        box = ",".join(name for name in fields if name != score)
        columns = {"id": "image", role: "class", "score": score, "box": box}
        boxes = boxes_in_table(table, replace(upload, columns=columns), findings, role)
        return replace(
            boxes,
            images=labels.images,
            by_file_name=True,
            paths=labels.paths,
            box_format="xywh" if boxes.box_format == "xywh" and len(table) else "cxcywh-fraction",
            categories=list(labels.names.items()),
        )

    boxes = reading(scores[0], findings)
    findings.roles = {"score": scores[0]} if scores[0] else {}
    if len(scores) == 1:
        return boxes
    return replace(boxes, rival=reading(scores[1], Findings(file=findings.file)))


def _likely_scores(table: Table, fields: list[str]) -> list[str]:
    """Ultralytics writes the score last and most others second. Return the likelier first."""
    numbers = np.nan_to_num([parse_numbers(table.columns[name]).values for name in fields])
    fraction = np.median(np.abs(numbers) <= 1, axis=1) > 0
    if fraction[0] != fraction[-1]:
        return [fields[0] if fraction[0] else fields[-1]]
    with np.errstate(over="ignore"):
        outside = [
            np.count_nonzero(np.abs(box[:2] - 0.5) + box[2:] / 2 > 0.52)
            for box in (numbers[:-1], numbers[1:])
        ]
    return [fields[0], fields[-1]] if outside[1] < outside[0] else [fields[-1], fields[0]]


def _parse(source: Source) -> _Labels:
    folder = source.folder
    assert folder is not None
    findings, members = Findings(file=source.name), label_files(folder)
    texts, rows = [], 0
    for member, data in zip(members, folder.read_all(members), strict=True):
        limits.check_shape(source.name, rows=(rows := rows + data.count(b"\n")))
        texts.append(text_of(folder.name_of(member), data))
    by_file = pc.split_pattern_regex(pa.array(texts, pa.large_string()), r"\r\n|\r|\n")
    file = np.array(pc.list_parent_indices(by_file))
    paths = [member[: -len(".txt")] for member in members]
    ids = short_names(paths)
    lines = Table(
        file=source.name,
        columns={"line": pc.utf8_trim_whitespace(by_file.flatten())},
        rows=np.arange(len(file)) - np.array(by_file.offsets)[file] + 1,
        members=pa.DictionaryArray.from_arrays(
            file, pa.array(map(folder.name_of, members), pa.string())
        ),
    )
    lines = lines.take(~np.array(pc.match_substring_regex(lines.columns["line"], "^(#|$)"), bool))
    table = _split_into_fields(lines, findings)
    assert table.members is not None
    image = pa.array(ids, pa.large_string()).take(table.members.indices)

    listed, notes, names = class_names_in(folder), ["read as YOLO text."], {}
    if listed is not None:
        names = {label_key(number): name for number, name in listed[1].items()}
        notes = [f"read as YOLO text, with the class names in {quoted(listed[0])}."]
    table = replace(
        table, columns={"image": image} | table.columns, notes=tuple(notes), faults=findings.faults
    )
    return _Labels(table, _images(folder, ids, paths), dict(zip(ids, paths, strict=True)), names)


def _split_into_fields(lines: Table, findings: Findings) -> Table:
    text = lines.columns["line"]
    probed = (_NUMBERS.search(line[-200:]) for line in text[:_LINES_PROBED].to_pylist())
    counts = Counter(len(found[0].split()) for found in probed if found)
    numbers = 5 if counts[5] > counts[4] else 4
    # From the right, since the name of a class may hold spaces.
    parts = pc.utf8_split_whitespace(text, max_splits=numbers, reverse=True)
    sound = np.array(pc.list_value_length(parts)) == numbers + 1
    sound &= ~np.array(pc.match_substring_regex(text, rf"^[\d.]+(\s+\S+){{{numbers + 1}}}"), bool)
    faulty = np.flatnonzero(~sound)
    if len(faulty):
        problems = [
            Problem(file=file, row=row, value=lines.cell("line", at), remedy=_REMEDY)
            for at in faulty[:PROBLEMS_SHOWN].tolist()
            for file, row in [lines.locate(at)]
        ]
        findings.faults.add(findings.file, problems, len(faulty))
    names = ["class", *(f"field {at + 2}" for at in range(numbers))]
    parts = parts.filter(sound)
    columns = {name: pc.list_element(parts, at) for at, name in enumerate(names)}
    return replace(lines.take(sound), columns=columns)


def _images(folder: Folder, ids: list[str], paths: list[str]) -> list[dict[str, Any]]:
    """Those with a label file, and those that a list such as train.txt names beside them."""
    images: list[dict[str, Any]] = [{"id": each} for each in ids]
    folders = [str(PurePosixPath(path).parent) for path in paths]
    if len(set(folders)) > 1:
        images = [image | {"folder": each} for image, each in zip(images, folders, strict=True)]
    for member in folder.having(".txt"):
        if _NO_LABELS.fullmatch(PurePosixPath(member).name):
            lines = map(
                str.strip, text_of(folder.name_of(member), folder.read(member)).splitlines()
            )
            named = list(dict.fromkeys(n for n in lines if n.lower().endswith(IMAGE_SUFFIXES)))
            places = match_files(named, [image["id"] for image in images])
            if (places >= 0).any():  # otherwise it lists another split
                unlabelled = [name for name, at in zip(named, places, strict=True) if at < 0]
                images += [{"id": each} for each in short_names(unlabelled)]
    return images
