"""Reads YOLO labels: a folder with a text file for each image, and a line for each object."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Bools
from slicewise.core.errors import PROBLEMS_SHOWN, InputError, Problem, file_error
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.boxes.rows import boxes_in_table
from slicewise.core.readers.boxes.splits import SplitSource, yaml_of
from slicewise.core.readers.boxes.yolo_lines import ShapeLines, read_shape_lines
from slicewise.core.readers.columns.labels import label_key
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.roles import chosen_column
from slicewise.core.readers.columns.samples import adopt_table
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.class_names import class_names_in, is_names_file
from slicewise.core.readers.files.decoding import text_of
from slicewise.core.readers.files.file_names import IMAGE_SUFFIXES, match_files, short_names
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.folders import Folder
from slicewise.core.readers.files.source import DATA_SUFFIXES, Source, YamlOnDisk
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import Table

_NUMBERS = re.compile(r"(?:\s+[-+]?[\d.,]+(?:[eE][-+]?\d+)?){4,6}$")
_NOT_LABEL_FILE = re.compile(
    r"(readme|licen[cs]e|train|val|valid|test|trainval)([._-]\D*)?\.txt", re.I
)
_FILES_PROBED, _LINES_PROBED, _CHARACTERS_PROBED = 200, 200, 400
_REMEDY = (
    "Write a class and four numbers, and in inferences a score too, alike on every line: "
    "0 0.5 0.5 0.2 0.1. A polygon or a pose is in fractions of the image, after a class number."
)
_DIFFICULT, _ENDS_IN_DIFFICULT = "difficult", r"\s+difficult$"
_TRACK_IDS_NOTE = "the last number on each line is a track id, and was ignored."


@dataclass(frozen=True, slots=True)
class _Labels:
    table: Table
    images: list[dict[str, Any]]
    paths: dict[str, str]
    names: dict[str, str]
    shaped: ShapeLines | None


def label_files(folder: Folder) -> list[str]:
    """Return a folder's text files, except class lists and files such as README or train.txt.

    A file with a name of the latter kind still counts if its first line is a box.
    """
    return [
        member
        for member in folder.having(".txt")
        if not is_names_file(member)
        if not _NOT_LABEL_FILE.fullmatch(PurePosixPath(member).name)
        or _opens_with_a_box(folder, member)
    ]


def holds_yolo(folder: Folder) -> bool:
    """Return whether a folder holds YOLO labels.

    An empty folder counts, since that is what a detector leaves when it finds nothing.
    """
    files = label_files(folder)
    filled = [member for member in files if folder.sizes[member]][:_FILES_PROBED]
    if any(_opens_with_a_box(folder, member) for member in filled):
        return True
    if not folder.sizes:
        return True
    has_empty_file = len(files) > len(filled)
    return not folder.having(*DATA_SUFFIXES) and (len(files) > 1 or has_empty_file)


def _opens_with_a_box(folder: Folder, member: str) -> bool:
    with folder.open(member) as stream:
        head = stream.read(1000).replace(b"\0", b"").decode("latin-1").strip()
    first = next(iter(head.splitlines()), "").rstrip()
    if len(first) > _CHARACTERS_PROBED:  # a polygon, which may be cut in the middle of a number
        first = first[:_CHARACTERS_PROBED].rpartition(" ")[0]
    return bool(_NUMBERS.search(first))


def read_yolo(upload: Upload, findings: Findings, role: str, keypoints: int = 0) -> BoxFile:
    """Read the boxes, polygons or poses in a folder of YOLO labels.

    If the score could be either the first or the last number, the less likely reading is returned
    as the result's `rival`.

    Args:
        upload: The folder and its options.
        findings: Where notes, doubts and faulty lines are recorded.
        role: "truth" or "prediction".
        keypoints: How many keypoints an object has, or 0 if that is not known.

    Raises:
        InputError: If a data.yaml leads to no labels, or the folder cannot be read.
    """
    source = upload.source
    if source.folder is None:
        raise _missing_dataset_error(source)
    labels = _parse(source, keypoints) if keypoints else source.parsed(_parse)
    table, shaped = adopt_table(labels.table, findings), labels.shaped
    fields = [name for name in list(table.columns)[2:] if name != _DIFFICULT]
    takes_any_score = "score" in upload.columns or upload.score_type != "probability"
    if shaped is None and not takes_any_score and _ends_in_track_ids(table, fields):
        findings.note(_TRACK_IDS_NOTE)
        table = table.without([fields.pop()])
    if shaped is not None and shaped.may_be_poses:
        findings.doubt(
            "line-form",
            "Its lines were read as polygons, and could be boxes with keypoints too.",
            "If they are, give their 'kpt_shape' in a data.yaml beside them.",
        )
    findings.choices = fields if len(fields) > 4 else []
    scores = [""]  # the columns that may be the score, the likeliest first; "" is none
    if shaped is not None:
        scores = fields[4:] or scores
    elif len(fields) > 4:
        if not len(table):
            findings.stop_if_flagged()  # no line is sound, so none shows where the score is
        chosen = upload.columns.get("score")
        scores = (
            [chosen_column(table, "score", chosen)] if chosen else _likely_scores(table, fields)
        )

    def reading(score: str, findings: Findings) -> BoxFile:
        box = ",".join(name for name in fields if name != score)
        columns = {"id": "image", role: "class", "score": score, "box": box}
        boxes = boxes_in_table(table, replace(upload, columns=columns), findings, role)
        is_in_pixels = boxes.box_format == "xywh" and len(table) > 0 and shaped is None
        return replace(
            boxes,
            is_pixel_text=is_in_pixels,
            fractional=None if shaped is None else shaped.shapes,
            omits_empty_images=not (isinstance(source, SplitSource) and source.split.has_images),
            images=labels.images,
            by_file_name=True,
            paths=labels.paths,
            box_format="xywh" if is_in_pixels else "cxcywh-fraction",
            categories=list(labels.names.items()),
        )

    boxes = reading(scores[0], findings)
    findings.roles = {"score": scores[0]} if scores[0] else {}
    if len(scores) == 1:
        return boxes
    return replace(boxes, rival=reading(scores[1], Findings(file=findings.file)))


def _missing_dataset_error(source: Source) -> InputError:
    if isinstance(source, YamlOnDisk):
        places = [each for places in source.rooted[1].splits.values() for each in places]
        return file_error(
            source.name,
            f"No labels were found for its splits, {examples(places, 3)}. Check its 'path', or "
            "give the dataset's folder.",
        )
    return file_error(
        source.name,
        "It names a dataset's folders, which did not come with it. Give the dataset's folder or "
        "a zip of it, with this file inside.",
    )


def _ends_in_track_ids(table: Table, fields: list[str]) -> bool:
    """Return whether the last field is a track id: a whole number after a box in fractions.

    If it is always 1, it may be a score, and is not taken for an id.
    """
    if len(fields) < 5 or not len(table):
        return False
    last = table.columns[fields[-1]]
    if not pc.all(pc.match_substring_regex(last, r"^[1-9]\d*$")).as_py():
        return False
    box = np.array([parse_numbers(table.columns[name]).values for name in fields[:4]])
    return bool((np.abs(box) <= 1).mean() > 0.9 and pc.any(pc.not_equal(last, "1")).as_py())


def _likely_scores(table: Table, fields: list[str]) -> list[str]:
    """Return the fields that may be the score, the likelier first.

    Ultralytics writes the score last, and most other tools write it right after the class.
    """
    numbers = np.nan_to_num([parse_numbers(table.columns[name]).values for name in fields])
    is_fraction = np.median(np.abs(numbers) <= 1, axis=1) > 0
    if is_fraction[0] != is_fraction[-1]:
        return [fields[0] if is_fraction[0] else fields[-1]]
    with np.errstate(over="ignore"):
        # For each reading, count how often a box would reach beyond the image.
        outside = [
            np.count_nonzero(np.abs(box[:2] - 0.5) + box[2:] / 2 > 0.52)
            for box in (numbers[:-1], numbers[1:])
        ]
    return [fields[0], fields[-1]] if outside[1] < outside[0] else [fields[-1], fields[0]]


def _parse(source: Source, keypoints: int = 0) -> _Labels:
    folder = source.folder
    assert folder is not None
    findings = Findings(file=source.name)
    if isinstance(source, SplitSource):
        stated, labels = yaml_of(source.whole), source.split.labels
        paths = dict(zip(short_names(list(labels)), labels, strict=True))
        labelled = {each: label for each, path in paths.items() if (label := labels[path])}
        ids, members = list(labelled), list(labelled.values())
        named = [{"id": each, "file_name": path} for each, path in paths.items()]
        images = _with_folders(named, list(labels))
    elif isinstance(source, YamlOnDisk):
        raise _missing_dataset_error(source)
    else:
        stated, members = yaml_of(source), label_files(folder)
        stems = [member[: -len(".txt")] for member in members]
        ids = short_names(stems)
        paths, images = dict(zip(ids, stems, strict=True)), _images(folder, ids, stems)
    lines = _lines(source.name, folder, members)
    poses = [(keypoints, 3), (keypoints, 2)] if keypoints else []
    if stated is not None and stated.keypoint_shape is not None:
        poses = [stated.keypoint_shape]
    shaped = read_shape_lines(lines.columns["line"], poses)
    table = (
        _split_into_fields(lines, findings)
        if shaped is None
        else _as_boxes(lines, shaped, findings)
    )
    assert table.members is not None
    image = pa.array(ids, pa.large_string()).take(table.members.indices)

    listed: tuple[str, Mapping[str, str]] | None
    if stated is not None and stated.names and isinstance(source, SplitSource):
        listed = (stated.file, stated.names)
    else:
        listed = class_names_in(folder)
    notes, names = ["read as YOLO text."], {}
    if listed is not None:
        names = {label_key(number): name for number, name in listed[1].items()}
        notes = [f"read as YOLO text, with the class names in {quoted(listed[0])}."]
    if shaped is not None and shaped.has_track_ids:
        notes.append(_TRACK_IDS_NOTE)
    table = replace(
        table, columns={"image": image} | table.columns, notes=tuple(notes), faults=findings.faults
    )
    return _Labels(table, images, paths, names, shaped)


def _lines(name: str, folder: Folder, members: list[str]) -> Table:
    """Return the lines of all the files, without blank ones and comments."""
    texts, rows = [], 0
    for member, data in zip(members, folder.read_all(members), strict=True):
        rows += data.count(b"\n")
        limits.check_shape(name, rows=rows)
        texts.append(text_of(folder.name_of(member), data))
    by_file = pc.split_pattern_regex(pa.array(texts, pa.large_string()), r"\r\n|\r|\n")
    file = np.array(pc.list_parent_indices(by_file))
    lines = Table(
        file=name,
        columns={"line": pc.utf8_trim_whitespace(by_file.flatten())},
        rows=np.arange(len(file)) - np.array(by_file.offsets)[file] + 1,
        members=pa.DictionaryArray.from_arrays(
            file, pa.array(map(folder.name_of, members), pa.string())
        ),
    )
    return lines.take(~np.array(pc.match_substring_regex(lines.columns["line"], "^(#|$)"), bool))


def _as_boxes(lines: Table, shaped: ShapeLines, findings: Findings) -> Table:
    """Return a table of the class, box and score of parsed shape lines, and flag the others."""
    _flag_lines(lines, shaped.sound, findings)
    numbers = dict(zip(("cx", "cy", "w", "h"), shaped.box.T, strict=True))
    if shaped.score is not None:
        numbers["score"] = shaped.score
    columns = {name: pa.array(each) for name, each in numbers.items()}
    return replace(lines.take(shaped.sound), columns={"class": shaped.classes} | columns)


def _split_into_fields(lines: Table, findings: Findings) -> Table:
    """Split plain lines into a class and four or five numbers, and flag those that do not fit."""
    is_difficult = pc.match_substring_regex(lines.columns["line"], _ENDS_IN_DIFFICULT)
    text = pc.replace_substring_regex(lines.columns["line"], _ENDS_IN_DIFFICULT, "")
    probed = (_NUMBERS.search(line[-200:]) for line in text[:_LINES_PROBED].to_pylist())
    counts = Counter(len(found[0].split()) for found in probed if found)
    numbers = 5 if counts[5] > counts[4] else 4
    # From the right, since the name of a class may hold spaces.
    parts = pc.utf8_split_whitespace(text, max_splits=numbers, reverse=True)
    sound = np.array(pc.list_value_length(parts)) == numbers + 1
    sound &= ~np.array(pc.match_substring_regex(text, rf"^[\d.]+(\s+\S+){{{numbers + 1}}}"), bool)
    _flag_lines(lines, sound, findings)
    names = ["class", *(f"field {at + 2}" for at in range(numbers))]
    parts = parts.filter(sound)
    columns = {name: pc.list_element(parts, at) for at, name in enumerate(names)}
    if pc.any(is_difficult).as_py():
        columns[_DIFFICULT] = pc.cast(is_difficult.filter(sound), pa.large_string())
    return replace(lines.take(sound), columns=columns)


def _flag_lines(lines: Table, sound: Bools, findings: Findings) -> None:
    faulty = np.flatnonzero(~sound)
    if len(faulty):
        problems = []
        for at in faulty[:PROBLEMS_SHOWN].tolist():
            file, row = lines.locate(at)
            line = lines.cell("line", at)
            problems.append(Problem(file=file, row=row, value=line, remedy=_REMEDY))
        findings.faults.add(findings.file, problems, len(faulty))


def _with_folders(images: list[dict[str, Any]], paths: list[str]) -> list[dict[str, Any]]:
    """Add each image's folder to its record, if the images are in more than one folder."""
    folders = [str(PurePosixPath(path).parent) for path in paths]
    if len(set(folders)) < 2:
        return images
    return [image | {"folder": each} for image, each in zip(images, folders, strict=True)]


def _images(folder: Folder, ids: list[str], paths: list[str]) -> list[dict[str, Any]]:
    """Return a record for each image with a label file, or in a list such as train.txt."""
    images = _with_folders([{"id": each} for each in ids], paths)
    for member in folder.having(".txt"):
        if _NOT_LABEL_FILE.fullmatch(PurePosixPath(member).name):
            text = text_of(folder.name_of(member), folder.read(member))
            lines = map(str.strip, text.splitlines())
            named = list(dict.fromkeys(n for n in lines if n.lower().endswith(IMAGE_SUFFIXES)))
            places = match_files(named, [image["id"] for image in images])
            if (places >= 0).any():  # otherwise it lists another split
                unlabelled = [name for name, at in zip(named, places, strict=True) if at < 0]
                images += [{"id": each} for each in short_names(unlabelled)]
    return images
