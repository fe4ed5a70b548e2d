"""Reads the rectangles of a Label Studio export, whose numbers are percentages of the image."""

from dataclasses import replace
from typing import Any

from slicewise.core.errors import file_error
from slicewise.core.phrases import counted, examples
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.boxes.rows import ONLY_CLASS, boxes_in_table
from slicewise.core.readers.columns.labels import label_key
from slicewise.core.readers.columns.samples import adopt_table
from slicewise.core.readers.files.file_names import IMAGE_SUFFIXES
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.json_table import table_from_records
from slicewise.core.readers.tables.label_studio import (
    LabelledTask,
    export_has,
    file_named,
    tasks_in,
)
from slicewise.core.readers.tables.table import cell_text

_SIDES = ("x", "y", "width", "height")
_OTHER_SHAPES = {"points", "rle", "radiusX", "x", "sequence"}
_Record = dict[str, Any]


def holds_rectangles(source: Source) -> bool:
    """Return whether a file is a Label Studio export that has rectangles."""
    return export_has(source, b'"rectanglelabels"', b'"rectangle"')


def read_rectangles(upload: Upload, findings: Findings, role: str) -> BoxFile:
    """Read the rectangles of each task's last annotation. Unlabelled tasks are left out.

    Args:
        upload: The export and its options.
        findings: Where notes, doubts and faulty rows are recorded.
        role: "truth" or "prediction".

    Raises:
        InputError: If the export is malformed, has no rectangle, or has two tasks for one image.
    """
    all_tasks = upload.source.parsed(tasks_in)
    tasks = [task for task in all_tasks if task.annotations]
    images = [_image_record(task) for task in tasks]
    if len({image["id"] for image in images}) < len(images):
        raise file_error(
            findings.file, "Several of its tasks are for images of one name. Keep one of each."
        )
    rectangles = [[_rectangles(results) for results in task.annotations] for task in tasks]
    rows = [
        {"image": image["id"]} | box
        for image, versions in zip(images, rectangles, strict=True)
        for box in versions[-1]
    ]
    if not rows:
        raise file_error(findings.file, "This Label Studio export has no annotated rectangle.")
    table = replace(table_from_records(findings.file, rows), notes=("read as Label Studio JSON.",))
    columns = {"id": "image", role: "class", "score": "", "box": ",".join(_SIDES)}
    chosen = replace(upload, columns=columns)
    boxes = boxes_in_table(adopt_table(table, findings), chosen, findings, role)
    findings.roles, findings.choices = {}, []
    if unlabelled := len(all_tasks) - len(tasks):
        findings.note(f"left out {counted(unlabelled, 'task')} that nobody has labelled.")
    _doubt_what_is_lost(tasks, rectangles, findings)
    boxes = replace(boxes, images=images, by_file_name=True, omits_empty_images=False)
    return replace(boxes, box=boxes.box / 100, box_format="xywh-fraction")


def _image_record(task: LabelledTask) -> _Record:
    texts = {key: file_named(value) for key, value in task.data.items() if isinstance(value, str)}
    key = next((key for key in texts if texts[key].lower().endswith(IMAGE_SUFFIXES)), "image")
    name = texts.get(key) or task.id
    sized = next((each for each in task.annotations[-1] if "original_width" in each), {})
    size = {side: sized.get(f"original_{side}") for side in ("width", "height")}
    others = {other: value for other, value in task.data.items() if other != key}
    return others | size | {"id": name, "file_name": name}


def _is_rectangle(result: _Record) -> bool:
    value = result["value"]
    return "rectanglelabels" in value or all(side in value for side in _SIDES)


def _is_other_shape(result: _Record) -> bool:
    """Return whether a result is a rotated rectangle, or a shape that is not a rectangle."""
    value = result["value"]
    if _is_rectangle(result):
        return label_key(str(value.get("rotation") or 0)) != "0"
    return bool(_OTHER_SHAPES & value.keys())


def _rectangles(results: list[_Record]) -> list[_Record]:
    """Return a record for each rectangle of an annotation and each class that it has.

    Label Studio stores a region's class and its other answers as separate results that share an id.
    """
    regions: dict[str, _Record] = {}
    for at, result in enumerate(filter(_is_rectangle, results)):
        value = result["value"]
        sides = {side: cell_text(value.get(side)) or "none" for side in _SIDES}
        key = f"{result.get('id', at)} {sides}"
        region = regions.setdefault(key, {"class": [ONLY_CLASS]} | sides)
        if labels := value.get("rectanglelabels") or value.get("labels"):
            region["class"] = labels if isinstance(labels, list) else [labels]
    return [each | {"class": label} for each in regions.values() for label in each["class"]]


def _doubt_what_is_lost(
    tasks: list[LabelledTask], rectangles: list[list[list[_Record]]], findings: Findings
) -> None:
    """Record doubts about annotations that disagree, and shapes other than upright boxes."""
    disputed = [
        task.id
        for task, versions in zip(tasks, rectangles, strict=True)
        if any(each != versions[-1] for each in versions)
    ]
    if disputed:
        findings.doubt(
            "annotators",
            f"The annotations of {counted(len(disputed), 'task')} differ, such as "
            f"{examples(disputed, 3)}. The last of each is used.",
            "Mark one as ground truth in Label Studio, or delete the others.",
        )
    others = sum(_is_other_shape(result) for task in tasks for result in task.annotations[-1])
    if others:
        findings.doubt(
            "other-shapes",
            f"It has {counted(others, 'shape')} other than an upright box. A turned box is read "
            "unturned, and the rest are left out.",
            "Export COCO to keep them.",
        )
