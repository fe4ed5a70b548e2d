"""Reads boxes from XML: Pascal VOC, with a file for each image, and CVAT, with one for all."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import pyarrow as pa

from slicewise.core.errors import InputError, file_error
from slicewise.core.phrases import counted
from slicewise.core.readers.boxes.attributes import attributes_of
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.boxes.rows import boxes_in_table
from slicewise.core.readers.columns.samples import adopt_table
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.decoding import text_of
from slicewise.core.readers.files.file_names import short_names
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import Table

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_COLUMNS = ("name", *_CORNERS, "difficult", "score")
_OPENING = re.compile(rb"\s*<(\?xml|annotations?[\s>])")
_Objects = list[tuple[str, ...]]  # each has the _COLUMNS


@dataclass(frozen=True, slots=True)
class _LabelledImage:
    file: str
    path: str  # the image's id is shortened from this
    image: dict[str, Any]
    objects: _Objects
    attributes: list[dict[str, str]]  # of each object
    other_shapes: int = 0
    extra_boxes: int = 0  # beyond the first of each object


def holds_xml(source: Source) -> bool:
    """Return whether a source is an XML file, or a folder that has one."""
    if source.folder is not None:
        return bool(source.folder.having(".xml"))
    return bool(
        _OPENING.match(source.opening[:200].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe"))
    )


def read_xml(upload: Upload, findings: Findings, role: str) -> BoxFile:
    """Read the boxes of a Pascal VOC or CVAT file, or of a folder of such files.

    Args:
        upload: The file or folder, and its options.
        findings: Where notes, doubts, and faulty files and objects are recorded.
        role: "truth" or "prediction".

    Raises:
        InputError: If the folder cannot be read, or exceeds the size limits.
    """
    table, labelled, ids = upload.source.parsed(_parse)
    adopt_table(table, findings)
    columns = {"id": "image", role: "name", "score": "score", "box": ",".join(_CORNERS)}
    boxes = boxes_in_table(table, replace(upload, columns=columns), findings, role)
    findings.roles, findings.choices = {}, []
    if others := sum(each.other_shapes for each in labelled):
        findings.doubt(
            "other-shapes",
            f"It has {counted(others, 'shape')} other than an upright box. A turned box is read "
            "unturned, and the rest are left out.",
            "Export COCO to keep them.",
        )
    if any(each.extra_boxes for each in labelled):
        findings.note("some objects have several <bndbox>, and each box was read as an object.")
    attributes = [of_one for each in labelled for of_one in each.attributes]
    return replace(
        boxes,
        attributes=lambda: attributes_of(table.file, attributes),
        images=[{"id": name} | each.image for name, each in zip(ids, labelled, strict=True)],
        by_file_name=True,
        paths=dict(zip(ids, (each.path for each in labelled), strict=True)),
        omits_empty_images=False,
    )


def _parse(source: Source) -> tuple[Table, list[_LabelledImage], list[str]]:
    """Return a table of all the boxes, each image's labels, and each image's id."""
    findings = Findings(file=source.name)
    labelled: list[_LabelledImage] = []
    kinds = set()
    for file, member, data in _documents(source):
        try:
            root = _parse_root(file, data)
        except InputError as error:
            findings.refuse(error)
            continue
        if root.tag == "annotation":
            kinds.add("Pascal VOC")
            labelled.append(_read_voc(file, member, root))
        else:
            kinds.add("CVAT")
            labelled += _read_cvat(file, root)
    ids = short_names([each.path for each in labelled])
    counts = [len(each.objects) for each in labelled]
    limits.check_shape(source.name, rows=sum(counts))
    owner = np.repeat(np.arange(len(labelled)), counts)
    columns = {"image": pa.array(ids, pa.large_string()).take(owner)} | {
        name: pa.array([o[at] for each in labelled for o in each.objects], pa.large_string())
        for at, name in enumerate(_COLUMNS)
    }
    files = pa.array([each.file for each in labelled], pa.string())
    table = Table(
        file=source.name,
        columns=columns,
        rows=np.array([at + 1 for count in counts for at in range(count)], dtype=np.int64),
        members=pa.DictionaryArray.from_arrays(owner, files),
        notes=(f"read as {' and '.join(sorted(kinds))} XML.",) if kinds else (),
        faults=findings.faults,
    )
    return table, labelled, ids


def _documents(source: Source) -> Iterator[tuple[str, str, bytes]]:
    """Return each XML file's name for messages, its path within the source, and its bytes."""
    if (folder := source.folder) is None:
        return iter([(source.name, PurePosixPath(source.name).name, source.content)])
    members = folder.having(".xml")
    return zip(map(folder.name_of, members), members, folder.read_all(members), strict=True)


def _parse_root(file: str, data: bytes) -> Element:
    # Decoded here, since labelling tools often declare one encoding and write another.
    text = text_of(file, data).strip()
    if "<!ENTITY" in text:
        raise file_error(file, "It defines XML entities, which no labels need. Remove them.")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise file_error(file, f"This is no valid XML: {error}. Mend it there.") from None
    if root.tag != "annotation" and (root.tag != "annotations" or root.find("image") is None):
        raise file_error(
            file, "It is neither Pascal VOC nor CVAT for images. Export one of those, or remove it."
        )
    return root


def _read_voc(file: str, member: str, root: Element) -> _LabelledImage:
    """Read the labels of one Pascal VOC file.

    The image is named after the XML file, since <filename> often holds a name from before a
    renaming.
    """

    def text(element: Element, *paths: str) -> str:
        return next(filter(None, ((element.findtext(path) or "").strip() for path in paths)), "")

    # Some tools put all the boxes of a class in one <object>. A <part>'s box is no object.
    boxes = [
        (each, box)
        for each in [*root.findall("object"), *root.findall("objects/object")]
        for box in each.findall("bndbox") or [Element("bndbox")]
    ]
    objects: _Objects = [
        (
            text(each, "name"),
            *(text(box, corner) or "none" for corner in _CORNERS),
            text(each, "difficult"),
            text(box, "score", "confidence") or text(each, "score", "confidence"),
        )
        for each, box in boxes
    ]
    path, stated = re.sub(r"(?i)\.xml$", "", member), text(root, "filename")
    image = {"width": text(root, "size/width"), "height": text(root, "size/height")}
    attributes = [
        {part.tag: part.text.strip() for part in each if part.text and not len(part)}
        | {text(part, "name"): text(part, "value") for part in each.findall("attributes/attribute")}
        for each, _ in boxes
    ]
    image["file_name"] = stated
    extra = len(boxes) - len({id(each) for each, _ in boxes})
    return _LabelledImage(
        file, path, image, objects, _without_standard_keys(attributes), extra_boxes=extra
    )


def _without_standard_keys(attributes: list[dict[str, str]]) -> list[dict[str, str]]:
    taken = {"", "name", "score", "confidence"}
    return [{key: value for key, value in each.items() if key not in taken} for each in attributes]


def _is_other_shape(element: Element) -> bool:
    """Return whether a child of a CVAT image is a rotated box, or a shape that is not a box."""
    is_rotated = bool(element.get("rotation", "").strip("0."))
    return element.tag not in ("box", "tag") or is_rotated


def _read_cvat(file: str, root: Element) -> list[_LabelledImage]:
    labelled = []
    for image in root.findall("image"):
        name = image.get("name", "")
        objects: _Objects = [
            (
                box.get("label", ""),
                *(box.get(corner) or "none" for corner in ("xtl", "ytl", "xbr", "ybr")),
                box.findtext("attribute[@name='difficult']", ""),
                box.get("score") or box.findtext("attribute[@name='score']", ""),
            )
            for box in image.findall("box")
        ]
        record = {"width": image.get("width"), "height": image.get("height"), "file_name": name}
        attributes = [
            {"occluded": box.get("occluded", "")}
            | {each.get("name", ""): each.text or "" for each in box.findall("attribute")}
            for box in image.findall("box")
        ]
        others = sum(map(_is_other_shape, image))
        further = _without_standard_keys(attributes)
        labelled.append(
            _LabelledImage(f"{file}, image {name}", name, record, objects, further, others)
        )
    return labelled
