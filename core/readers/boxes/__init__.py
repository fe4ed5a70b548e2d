"""Boxes from COCO JSON, YOLO text, Pascal VOC or CVAT XML, or the rows of a table."""

from typing import Literal

from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.boxes.coco import looks_like_coco, read_coco
from slicewise.core.readers.boxes.columns import holds_boxes
from slicewise.core.readers.boxes.rows import boxes_in_table
from slicewise.core.readers.boxes.xml_labels import holds_xml, read_xml
from slicewise.core.readers.boxes.yolo import holds_yolo, read_yolo
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.samples import open_table
from slicewise.core.readers.source import Source
from slicewise.core.readers.tables import read_table
from slicewise.core.readers.upload import Upload

Kind = Literal["xml", "yolo", "coco", "table"]


def kind_of(source: Source) -> Kind:
    return source.parsed(_kind)


def _kind(source: Source) -> Kind:
    if holds_xml(source):
        return "xml"
    if source.folder is not None and holds_yolo(source.folder):
        return "yolo"
    return "coco" if looks_like_coco(source) else "table"


def is_table(source: Source) -> bool:
    return kind_of(source) == "table"


def looks_like_boxes(source: Source) -> bool:
    return not is_table(source) or holds_boxes(read_table(source))


def read_boxes(upload: Upload, findings: Findings, role: Literal["truth", "prediction"]) -> BoxFile:
    match kind_of(upload.source):
        case "xml":
            return read_xml(upload, findings, role)
        case "yolo":
            return read_yolo(upload, findings, role)
        case "table":
            return boxes_in_table(open_table(upload, findings), upload, findings, role)
    boxes = read_coco(upload.source)
    findings.layout = ["COCO", *sorted(name for _, name in boxes.categories)]
    findings.faults.include(boxes.faults)
    return boxes
