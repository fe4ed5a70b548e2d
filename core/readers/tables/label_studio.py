"""Parses Label Studio's JSON and JSON-MIN exports, and reads their choices as a table."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from slicewise.core.errors import InputError, Problem, file_error
from slicewise.core.readers.columns.roles import LABEL_NAMES, TRUTH_NAMES, named_like
from slicewise.core.readers.files.json_text import looks_like_json, read_json
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.json_table import table_from_records
from slicewise.core.readers.tables.table import Table, cell_text

_FULL_KEYS = (b'"from_name"', b'"result"', b'"data"')
_MIN_KEYS = (b'"annotation_id"', b'"annotator"')
_BOOKKEEPING = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time", "id"}
_SERVED = re.compile(r"^/data/(upload/(\d+/)?([0-9a-f]{8}-)?|local-files/?\?d=)")
_Record = dict[str, Any]


@dataclass(frozen=True, slots=True)
class LabelledTask:
    """One task of a Label Studio project, which is one sample.

    Attributes:
        id: The task's id.
        data: What was shown to the annotators, such as an image's URL.
        annotations: The list of results of each annotation. It is empty if nobody labelled the
            task.
    """

    id: str
    data: _Record
    annotations: list[list[_Record]]


def export_has(source: Source, *keys: bytes) -> bool:
    """Return whether a file looks like a Label Studio export and contains any of these keys."""
    if not looks_like_json(source):
        return False
    head = source.utf8_opening
    is_export = any(all(key in head for key in form) for form in (_FULL_KEYS, _MIN_KEYS))
    return is_export and any(key in source.utf8 for key in keys)


def is_full_export(source: Source) -> bool:
    """Return whether a file is a Label Studio export in full JSON, as opposed to JSON-MIN.

    JSON-MIN can be read as an ordinary table, since it has a column for each choice.
    """
    return export_has(source, b'"annotations"', b'"completions"') and _FULL_KEYS[0] in source.utf8


def file_named(locator: str) -> str:
    """Return a file's own name, without what Label Studio adds to serve it.

    >>> file_named("/data/upload/3/8a3f9c2b-a%20b.jpg"), file_named("/data/local-files/?d=x/a.jpg")
    ('a b.jpg', 'x/a.jpg')
    """
    if _SERVED.match(locator):
        return unquote(_SERVED.sub("", locator))
    return unquote(locator.partition("?")[0]) if re.match(r"https?://", locator) else locator


def tasks_in(source: Source) -> list[LabelledTask]:
    """Return the tasks of a Label Studio export, in either format.

    Raises:
        InputError: If the export is malformed, or is in full JSON and has no annotations.
    """
    document = read_json(source)
    records = document if isinstance(document, list) else [document]
    try:
        if any("annotation_id" in record for record in records):
            return _from_min(records)
        tasks = [_from_full(record, row) for row, record in enumerate(records, start=1)]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise file_error(
            source.name, "It is no whole Label Studio export. Export the project again as JSON."
        ) from None
    if not any(task.annotations for task in tasks):
        raise file_error(
            source.name,
            "This Label Studio export has no annotations, and its predictions are not read. "
            "Give a model's own output.",
        )
    return tasks


def _from_full(record: _Record, row: int) -> LabelledTask:
    """Read a task of the full format, preferring annotations that are marked as ground truth."""
    every = record.get("annotations") or record.get("completions") or []
    kept = [each for each in every if not each.get("was_cancelled")]
    kept = [each for each in kept if each.get("ground_truth")] or kept
    results = [
        [
            result | {"value": dict(result["value"])}
            for result in each["result"]
            if "value" in result
        ]
        for each in kept
    ]
    return LabelledTask(cell_text(record.get("id", row)), dict(record["data"]), results)


def _from_min(records: list[_Record]) -> list[LabelledTask]:
    """Read JSON-MIN, which has a record per annotation, with regions under their control's name."""
    tasks: dict[str, LabelledTask] = {}
    for record in records:
        data = {key: value for key, value in record.items() if key not in _BOOKKEEPING}
        regions = [
            region | {"value": region}
            for key in [key for key, value in data.items() if _are_regions(value)]
            for region in data.pop(key)
        ]
        name = cell_text(record["id"])
        task = tasks.setdefault(name, LabelledTask(name, data, []))
        if record.get("annotation_id"):
            task.annotations.append(regions)
    return list(tasks.values())


def _are_regions(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def read_choices(source: Source) -> Table:
    """Read an export of choices as a table, with each task's data and what was chosen for it.

    The cell is empty for a task in which nothing was chosen.

    Raises:
        InputError: If a task's annotations disagree, or the export has no choices.
    """
    tasks = tasks_in(source)
    problems = []
    chosen = [[_choices(results) for results in task.annotations] or [{}] for task in tasks]
    for row, (task, answers) in enumerate(zip(tasks, chosen, strict=True), start=1):
        if any(answer != answers[0] for answer in answers):
            remedy = "Its annotations disagree. Mark one as ground truth, or delete the others."
            problems.append(Problem(file=source.name, row=row, value=task.id, remedy=remedy))
    if problems:
        raise InputError(problems)
    controls = list(dict.fromkeys(name for answers in chosen for name in answers[0]))
    if not controls:
        raise file_error(
            source.name,
            "Of Label Studio's exports, only choices and rectangles are read, and it has neither. "
            "Export it as COCO or as a table.",
        )
    records = [_data_columns(task, controls) for task in tasks]
    for control in controls:
        cells = [answers[0].get(control, []) for answers in chosen]
        takes_several = any(len(each) > 1 for each in cells)
        for record, each in zip(records, cells, strict=True):
            column = control if len(controls) > 1 else "ground_truth"
            record[column] = each if takes_several else "".join(each)
    table = table_from_records(source.name, records)
    return replace(table, notes=("read as Label Studio's export of choices.",))


def _choices(results: list[_Record]) -> dict[str, list[str]]:
    """Return an annotation's sorted choices, by the name of their control."""
    chosen: dict[str, list[str]] = defaultdict(list)
    for result in results:
        if isinstance(choices := result["value"].get("choices"), list):
            chosen[cell_text(result.get("from_name"))] += map(cell_text, choices)
    return {control: sorted(each) for control, each in chosen.items()}


def _data_columns(task: LabelledTask, controls: list[str]) -> _Record:
    """Return a task's id and data as a record, with "data." before any key named like a label.

    The data may hold labels from before the annotation, which must not be taken for the
    annotators'.
    """
    record: _Record = {"id": task.id}
    for key, value in task.data.items():
        could_be_mistaken = key in (*controls, "ground_truth") or _is_a_label(key)
        is_served_file = isinstance(value, str) and _SERVED.match(value)
        column = f"data.{key}" if could_be_mistaken else key
        record[column] = file_named(value) if is_served_file else value
    return record


def _is_a_label(key: str) -> bool:
    return bool(named_like([key], (*TRUTH_NAMES, *LABEL_NAMES)))
