"""Reads boxes from COCO, YOLO, Pascal VOC, CVAT or Label Studio files, or from a table."""

from typing import Literal

from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.boxes.coco import looks_like_coco, read_coco
from slicewise.core.readers.boxes.columns import holds_boxes
from slicewise.core.readers.boxes.label_studio import holds_rectangles, read_rectangles
from slicewise.core.readers.boxes.rows import boxes_in_table
from slicewise.core.readers.boxes.splits import SplitSource, splits_of, yaml_of
from slicewise.core.readers.boxes.xml_labels import holds_xml, read_xml
from slicewise.core.readers.boxes.yolo import holds_yolo, read_yolo
from slicewise.core.readers.columns.samples import open_table
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source, is_dataset_yaml
from slicewise.core.readers.files.text_sets import text_set_in
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.logs import log_reader

Kind = Literal["xml", "yolo", "label studio", "coco", "table"]


def kind_of(source: Source) -> Kind:
    """Return which reader of boxes suits a source. A file in no other format is a "table"."""
    return source.parsed(_kind)


def _kind(source: Source) -> Kind:
    if log_reader(source) or (source.folder is not None and text_set_in(source.folder)):
        return "table"
    if isinstance(source, SplitSource) or is_dataset_yaml(source) or is_dataset(source):
        return "yolo"
    if holds_xml(source):
        return "xml"
    if source.folder is not None and holds_yolo(source.folder):
        return "yolo"
    if holds_rectangles(source):
        return "label studio"
    return "coco" if looks_like_coco(source) else "table"


def is_dataset(source: Source) -> bool:
    """Return whether a source is a YOLO dataset with splits, or the path of its data.yaml."""
    return source.folder is not None and source.parsed(_has_splits)


def _has_splits(source: Source) -> bool:
    assert source.folder is not None
    is_yolo = yaml_of(source) is not None or (not holds_xml(source) and holds_yolo(source.folder))
    return is_yolo and bool(splits_of(source))


def likeliest_split(source: Source) -> Source:
    """Return a YOLO dataset's likeliest split for evaluation, or any other source as it is.

    One split is enough to tell what the dataset holds. The validation split comes first.
    """
    return source.parsed(_first_split) if is_dataset(source) else source


def _first_split(source: Source) -> Source:
    return SplitSource(source, splits_of(source)[0])


def is_table(source: Source) -> bool:
    """Return whether a source is to be read as a table, being in no detection format."""
    return kind_of(source) == "table"


def looks_like_boxes(source: Source) -> bool:
    """Return whether a source is in a detection format, or is a table of boxes."""
    return not is_table(source) or holds_boxes(read_table(source))


def read_boxes(
    upload: Upload, findings: Findings, role: Literal["truth", "prediction"], *, keypoints: int = 0
) -> BoxFile:
    """Read the boxes of a file or folder, in whichever format it has.

    Args:
        upload: The file and its options.
        findings: Where notes and faulty rows are recorded.
        role: Whether the file is ground truth or a model's predictions.
        keypoints: How many keypoints an object has, or 0 if that is not known.

    Raises:
        InputError: If the file as a whole cannot be read.
    """
    match kind_of(upload.source):
        case "xml":
            return read_xml(upload, findings, role)
        case "yolo":
            return read_yolo(upload, findings, role, keypoints)
        case "label studio":
            return read_rectangles(upload, findings, role)
        case "table":
            return boxes_in_table(open_table(upload, findings), upload, findings, role)
    boxes = read_coco(upload.source)
    findings.layout = ["COCO", *sorted(name for _, name in boxes.categories)]
    findings.faults.include(boxes.faults)
    return boxes
