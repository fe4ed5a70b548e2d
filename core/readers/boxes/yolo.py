"""A folder with a text file for each image, and a line for each box."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Bools
from slicewise.core.errors import PROBLEMS_SHOWN, InputError, Problem, file_error
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers import limits
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.boxes.dataset_yaml import YamlOnDisk
from slicewise.core.readers.boxes.rows import boxes_in_table
from slicewise.core.readers.boxes.splits import SplitSource, yaml_of
from slicewise.core.readers.boxes.yolo_lines import ShapeLines, read_shape_lines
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
_FILES_PROBED, _LINES_PROBED, _LINE_PROBED = 200, 200, 400
_REMEDY = (
    "Write a class and four numbers, and in inferences a score too, alike on every line: "
    "0 0.5 0.5 0.2 0.1. A polygon or a pose is in fractions of the image, after a class number."
)
_DIFFICULT, _ENDS_IN_DIFFICULT = "difficult", r"\s+difficult$"
_TRACK_IDS = "the last number on each line is a track id, and was ignored."


@dataclass(frozen=True, slots=True)
class _Labels:
    table: Table
    images: list[dict[str, Any]]
    paths: dict[str, str]
    names: dict[str, str]
    shaped: ShapeLines | None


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
    first = next(iter(head.splitlines()), "").rstrip()
    if len(first) > _LINE_PROBED:  # a polygon, which may be cut in the middle of a number
        first = first[:_LINE_PROBED].rpartition(" ")[0]
    return bool(_NUMBERS.search(first))


def read_yolo(upload: Upload, findings: Findings, role: str, keypoints: int = 0) -> BoxFile:
    source = upload.source
    if source.folder is None:
        raise _no_dataset(source)
    labels = _parse(source, keypoints) if keypoints else source.parsed(_parse)
    table, shaped = adopt_table(labels.table, findings), labels.shaped
    fields = [name for name in list(table.columns)[2:] if name != _DIFFICULT]
    takes_any_score = "score" in upload.columns or upload.score_type != "probability"
    if shaped is None and not takes_any_score and _ends_in_track_ids(table, fields):
        findings.note(_TRACK_IDS)
        table = table.without([fields.pop()])
    if shaped is not None and shaped.may_be_poses:
        findings.doubt(
            "line-form",
            "Its lines were read as polygons, and could be boxes with keypoints too.",
            "If they are, give their 'kpt_shape' in a data.yaml beside them.",
        )
    findings.choices = fields if len(fields) > 4 else []
    scores = [""]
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


def _no_dataset(source: Source) -> InputError:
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
    """Whether whole numbers follow boxes in fractions. Where all are 1, they may be scores."""
    if len(fields) < 5 or not len(table):
        return False
    last = table.columns[fields[-1]]
    if not pc.all(pc.match_substring_regex(last, r"^[1-9]\d*$")).as_py():
        return False
    box = np.array([parse_numbers(table.columns[name]).values for name in fields[:4]])
    return bool((np.abs(box) <= 1).mean() > 0.9 and pc.any(pc.not_equal(last, "1")).as_py())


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
        raise _no_dataset(source)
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

    is_named = stated is not None and stated.names and isinstance(source, SplitSource)
    listed = (stated.file, stated.names) if stated and is_named else class_names_in(folder)
    notes, names = ["read as YOLO text."], {}
    if listed is not None:
        names = {label_key(number): name for number, name in listed[1].items()}
        notes = [f"read as YOLO text, with the class names in {quoted(listed[0])}."]
    if shaped is not None and shaped.has_track_ids:
        notes.append(_TRACK_IDS)
    table = replace(
        table, columns={"image": image} | table.columns, notes=tuple(notes), faults=findings.faults
    )
    return _Labels(table, images, paths, names, shaped)


def _lines(name: str, folder: Folder, members: list[str]) -> Table:
    """Return the lines of all the files, without blank ones and comments."""
    texts, rows = [], 0
    for member, data in zip(members, folder.read_all(members), strict=True):
        limits.check_shape(name, rows=(rows := rows + data.count(b"\n")))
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
    _flag_lines(lines, shaped.sound, findings)
    numbers = dict(zip(("cx", "cy", "w", "h"), shaped.box.T, strict=True))
    if shaped.score is not None:
        numbers["score"] = shaped.score
    columns = {name: pa.array(each) for name, each in numbers.items()}
    return replace(lines.take(shaped.sound), columns={"class": shaped.classes} | columns)


def _split_into_fields(lines: Table, findings: Findings) -> Table:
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
        problems = [
            Problem(file=file, row=row, value=lines.cell("line", at), remedy=_REMEDY)
            for at in faulty[:PROBLEMS_SHOWN].tolist()
            for file, row in [lines.locate(at)]
        ]
        findings.faults.add(findings.file, problems, len(faulty))


def _with_folders(images: list[dict[str, Any]], paths: list[str]) -> list[dict[str, Any]]:
    folders = [str(PurePosixPath(path).parent) for path in paths]
    if len(set(folders)) < 2:
        return images
    return [image | {"folder": each} for image, each in zip(images, folders, strict=True)]


def _images(folder: Folder, ids: list[str], paths: list[str]) -> list[dict[str, Any]]:
    """Those with a label file, and those that a list such as train.txt names beside them."""
    images = _with_folders([{"id": each} for each in ids], paths)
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
