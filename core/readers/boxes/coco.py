"""Reads COCO JSON into columns: either a ground-truth document or a list of results."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.arrays import FEW_VALUES, Bools, Floats, Texts
from slicewise.core.errors import Problem, file_error
from slicewise.core.parallel import on_all_cores
from slicewise.core.phrases import counted
from slicewise.core.readers.boxes.attributes import coco_attributes
from slicewise.core.readers.boxes.box_file import BoxFile, Coded
from slicewise.core.readers.boxes.coco_results import numeric_results
from slicewise.core.readers.boxes.keypoints import left_and_right
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.json_text import looks_like_json, read_json
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.table import cell_text

_Id = int | float | str
_Sigma = Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)]
_Record = TypeVar("_Record")

_GEOMETRY_KEY = re.compile(rb'"(bbox|segmentation|keypoints|rbox)"\s*:')
_FILLED_SHAPE = re.compile(rb'"(segmentation|keypoints)"\s*:\s*(\{|\[[\s\[]*[^\s\[\]])')
_NO_SHAPE = re.compile(rb'[\s\[\]{}"]*|null')
_EMPTY_LIST = re.compile(rb"\s*\[\s*\]\s*")
_KEYS = {"id": "image_id", "class": "category_id", "box": "bbox", "score": "score"}
_KEYS |= {"mask": "segmentation", "keypoints": "keypoints"}
_SHAPE_KEYS = ("segmentation", "keypoints")
_REMEDIES = {
    "bbox": "A box is four numbers: [x, y, width, height].",
    "score": "Give each detection a score, such as 0.87.",
    "image_id": "Give the id of an image, as a number or text.",
    "category_id": "Give the id of a category, as a number or text.",
    "id": "Give an id, as a number or text.",
}


# Structs that the garbage collector skips parse six times as fast as the json module's dicts.
class _Object(msgspec.Struct, gc=False, kw_only=True):
    image_id: _Id
    category_id: _Id
    bbox: tuple[float, ...] | None = None
    segmentation: msgspec.Raw = msgspec.Raw()
    keypoints: msgspec.Raw = msgspec.Raw()
    poly: msgspec.Raw = msgspec.Raw()  # the corners of a rotated box, as Ultralytics writes them

    def __post_init__(self) -> None:
        if not self.bbox and not self.segmentation:
            self.segmentation = self.poly
        if self.bbox:
            is_sound = len(self.bbox) == 4
        else:
            is_sound = _any_shape((self.segmentation, self.keypoints))
        if not is_sound:
            # Worded like msgspec's own errors, from which `_problem` takes the field's name.
            raise ValueError("field `bbox` is faulty")


class _Result(_Object, gc=False):
    score: float
    file_name: Any = None


class _Annotation(_Object, gc=False):
    id: _Id | None = None
    area: float | None = None
    iscrowd: bool | int | None = 0
    ignore: bool | int | None = 0
    score: float | None = None


class _Category(msgspec.Struct):
    id: _Id
    name: _Id | None = None
    keypoints: Any = None
    skeleton: Any = None
    sigmas: Any = None


class _Image(msgspec.Struct):
    id: _Id


class _Document(msgspec.Struct):
    images: list[dict[str, Any]] = []
    annotations: list[_Annotation] = []
    categories: list[_Category] = []


class _PlainAnnotation(_Annotation, forbid_unknown_fields=True, gc=False):
    """An annotation with no attributes of its own."""


class _PlainDocument(_Document):
    annotations: list[_PlainAnnotation] = []  # type: ignore[assignment]


def looks_like_coco(source: Source) -> bool:
    """Return whether a file looks like a COCO document or list of results, even an empty one."""
    if not looks_like_json(source):
        return False
    head = source.utf8_opening
    if b'"image_id"' in head and b'"category_id"' in head and _GEOMETRY_KEY.search(head):
        return True
    data = source.utf8
    if _EMPTY_LIST.fullmatch(data):
        return True  # a detector that found nothing
    return b'"images"' in data and (b'"annotations"' in data or b'"categories"' in data)


def read_coco(source: Source) -> BoxFile:
    """Read a COCO document or list of results. The result is cached on the source.

    Faulty annotations and results are left out, and recorded in the result's `faults`.

    Raises:
        InputError: If the file is not COCO JSON, has faulty images or categories, or exceeds the
            size limits.
    """
    return source.parsed(_parse)


def _parse(source: Source) -> BoxFile:
    head, results = source.utf8_opening, None
    if b'"file_name"' not in head:
        with source.utf8_stream() as stream:
            results = numeric_results(stream, with_masks=bool(_FILLED_SHAPE.search(head)))
    if results is None:
        return _parse_records(source)
    limits.check_shape(source.name, rows=results.numbers.shape[1])
    image, category = on_all_cores(_coded, results.numbers[:2], rows=results.numbers.shape[1])
    score, box = results.numbers[2], results.numbers[3:].T
    boxless = None
    if results.masks is not None:
        boxless = np.isnan(box[:, 0])
        box[boxless] = 0
    return BoxFile(
        image=image,
        category=category,
        score=score,
        box=box,
        masks=results.masks,
        boxless=boxless,
        is_coco_results=True,
        columns=_KEYS,
    )


def _parse_records(source: Source) -> BoxFile:
    """Read any COCO file, including those that the fast reader of numeric results declines."""
    findings = Findings(file=source.name)
    rows: list[int] = []
    read = _decoded_whole(source)
    if read is None or (isinstance(read, _Document) and not read.images and not read.annotations):
        read, rows = _checked_one_by_one(source, findings)
    records = read if isinstance(read, list) else read.annotations
    limits.check_shape(source.name, rows=len(records))
    corners = chain.from_iterable(each.bbox or (0, 0, 0, 0) for each in records)
    masks, keypoints = (list(map(attrgetter(key), records)) for key in _SHAPE_KEYS)
    first_id = records[0].image_id if records else None
    boxes = BoxFile(
        image=_coded(_objects(records, "image_id")),
        has_quoted_ids=isinstance(first_id, str) and first_id.isdecimal(),
        category=_coded(_objects(records, "category_id")),
        box=np.fromiter(corners, np.float64, 4 * len(records)).reshape(-1, 4),
        score=_numbers(records, "score"),
        masks=masks if _any_shape(masks) else None,
        keypoints=keypoints if _any_shape(keypoints) else None,
        boxless=np.fromiter((not each.bbox for each in records), bool, len(records)),
        columns=_KEYS,
        locate=(lambda at: (source.name, rows[at])) if rows else None,
        faults=findings.faults,
    )
    if isinstance(read, list):
        return replace(boxes, row_names=_row_names(read), is_coco_results=True)
    if len(_converted(read.images, _Image, findings, "images")) < len(read.images):
        findings.stop_if_flagged()
    is_plain = isinstance(read, _PlainDocument)
    crowd, ignore = (_numbers(records, mark) > 0 for mark in ("iscrowd", "ignore"))
    return replace(
        boxes,
        area=_numbers(records, "area"),
        skeletons={id_text(each.id): _skeleton(each) for each in read.categories},
        attributes=pd.DataFrame if is_plain else lambda: source.parsed(coco_attributes),
        crowd=crowd,
        ignore=ignore,
        images=read.images,
        categories=[
            (id_text(each.id), id_text(each.name) or id_text(each.id)) for each in read.categories
        ],
        columns={part: f"annotations.{key}" for part, key in _KEYS.items()},
        notes=tuple(_differences_from_pycocotools(read.annotations, ignore & ~crowd)),
    )


def _decoded_whole(source: Source) -> list[_Result] | _Document | None:
    """Decode a file in which every record is sound, or return None."""
    for kind in (_PlainDocument, list[_Result] | _Document):
        with suppress(ValueError, RecursionError):
            read: list[_Result] | _Document = msgspec.json.decode(source.utf8, type=kind)
            return read
    return None


def _row_names(results: list[_Result]) -> Coded | None:
    """Return the file name that each result gives, or None if none gives one."""
    if not any(map(attrgetter("file_name"), results)):
        return None
    return _coded(np.array([id_text(each.file_name) for each in results], dtype=object))


def _any_shape(written: Iterable[msgspec.Raw]) -> bool:
    return not all(map(_NO_SHAPE.fullmatch, filter(None, written)))


def _skeleton(category: _Category) -> dict[str, Any]:
    """Return a category's count of keypoints, and any left-right pairs, bones and sigmas.

    Invalid bones are dropped without an error, since they are only used for drawing.
    """
    names = category.keypoints if isinstance(category.keypoints, list) else []
    skeleton: dict[str, Any] = {"count": len(names)}
    if swaps := left_and_right(list(map(str, names))):
        skeleton["swaps"] = swaps
    with suppress(msgspec.ValidationError):
        bones = msgspec.convert(category.skeleton, list[tuple[int, int]])
        first = 0 if any(0 in bone for bone in bones) else 1
        skeleton["bones"] = [[a - first, b - first] for a, b in bones]
    with suppress(msgspec.ValidationError):
        skeleton["sigmas"] = msgspec.convert(category.sigmas, list[_Sigma], strict=False)
    return skeleton


def _differences_from_pycocotools(annotations: list[_Annotation], ignored: Bools) -> Iterator[str]:
    """Yield a note for each feature of the annotations that pycocotools treats differently."""
    given = [each.id for each in annotations if each.id is not None]
    if len(set(given)) < len(given):
        yield "annotation ids repeat, so the annotations were renumbered."
    if 0 in given:
        yield (
            "an annotation has id 0. A match to it counts here, where pycocotools differs and "
            "counts a miss."
        )
    if ignored.any():
        yield (
            f"{counted(int(ignored.sum()), 'annotation')} marked 'ignore' will be ignored, where "
            "pycocotools differs and scores them."
        )


def id_text(value: Any) -> str:
    """Return a JSON id as text, so that 1, 1.0 and "1" are the same id."""
    return cell_text(value).strip()


def _numbers(records: Sequence[Any], name: str) -> Floats:
    return np.fromiter(map(attrgetter(name), records), np.float64, len(records))


def _objects(records: Sequence[Any], name: str) -> Texts:
    return np.fromiter(map(attrgetter(name), records), object, len(records))


def _coded(ids: Floats | Texts) -> Coded:
    if ids.dtype != object:
        codes, numbers = pd.factorize(ids, size_hint=FEW_VALUES)
        if ((whole := numbers.astype(np.int64)) == numbers).all():
            return Coded(list(map(str, whole.tolist())), codes.astype(np.int32))
    codes, values = pd.factorize(ids, use_na_sentinel=False)
    # 1 and "1" are two Python values and one id.
    merged, texts = pd.factorize(
        np.array([id_text(value) for value in values.tolist()], dtype=object)
    )
    return Coded(texts.tolist(), merged[codes])


def _checked_one_by_one(
    source: Source, findings: Findings
) -> tuple[list[_Result] | _Document, list[int]]:
    """Convert the records one at a time, accepting numbers as text and flagging each faulty one.

    This is the slow path. It returns the valid records, and the row number of each box.
    """
    document = read_json(source)
    if isinstance(document, dict) and {"bbox", *_SHAPE_KEYS} & document.keys():
        document = [document]
    elif isinstance(document, dict) and not {"images", "annotations"} & document.keys():
        lists = [value for value in document.values() if isinstance(value, list)]
        document = lists[0] if len(lists) == 1 else None
    if isinstance(document, list):
        results = _converted(document, _Result, findings, "results")
        return list(results.values()), list(results)
    if not isinstance(document, dict):
        raise file_error(
            source.name,
            "It is no COCO file. Give 'images' and 'annotations', or a list of results.",
        )
    images = _converted(document.get("images"), dict[str, Any], findings, "images")
    categories = _converted(document.get("categories"), _Category, findings, "categories")
    lists_are_faulty = bool(findings.faults)  # then every box that refers to them would be too
    boxes = _converted(document.get("annotations"), _Annotation, findings, "annotations")
    if lists_are_faulty:
        findings.stop_if_flagged()
    return _Document([*images.values()], [*boxes.values()], [*categories.values()]), list(boxes)


def _converted(
    records: Any, kind: type[_Record], findings: Findings, part: str
) -> dict[int, _Record]:
    """Convert the records of one part of the file to `kind`, by row number. Flag the others."""
    if not isinstance(records, list | None):
        raise file_error(findings.file, f"Its {part!r} must be a list of records.")
    converted = {}
    for row, record in enumerate(records or [], start=1):
        try:
            shapes = _shapes_as_json(record) if part in ("results", "annotations") else None
            converted[row] = msgspec.convert(shapes or record, kind, strict=False)
        except msgspec.ValidationError as error:
            findings.add(_problem(findings.file, part, row, record, str(error)))
    return converted


def _shapes_as_json(record: Any) -> dict[str, Any] | None:
    if not isinstance(record, dict):
        return None
    held = record.keys() & {*_SHAPE_KEYS, "poly"}
    return record | {key: msgspec.Raw(msgspec.json.encode(record[key])) for key in held}


def _problem(file: str, part: str, row: int, record: Any, message: str) -> Problem:
    """Turn msgspec's error message about a record into a problem that names the faulty key."""
    named = re.search(r"(?:field `|at `\$\.)(\w+)", message)
    if named is None:
        remedy = f"Each of the {part} must be a record, in braces."
        return Problem(file=file, row=row, value=cell_text(record) or "null", remedy=remedy)
    name = named[1]
    remedy = _REMEDIES.get(name, "Give a number.")
    column = name if part == "results" else f"{part}.{name}"
    if name not in record:
        return Problem(file=file, row=row, column=column, remedy=f"It is missing. {remedy}")
    value = cell_text(record[name]) or "null"
    return Problem(file=file, row=row, column=column, value=value, remedy=remedy)
