"""Binding the category ids of detections to the ground truth's classes."""

import numpy as np

from slicewise.core.arrays import Ints
from slicewise.core.data import Dataset
from slicewise.core.phrases import examples
from slicewise.core.readers.coco import CocoFile
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.labels import Classes, label_key, label_number, translated
from slicewise.core.readers.source import Upload


def detection_labels(
    coco: CocoFile, dataset: Dataset, upload: Upload, findings: Findings
) -> tuple[Ints, list[str]]:
    """Return each detection's code, and the names. Names win over numbers where both exist."""
    classes = Classes(dataset.info["classes"])
    by_id = {label_key(each): code for code, each in enumerate(dataset.info["category_ids"])}
    own_names = {each: name for each, name in coco.categories if name != each}
    codes, unknown_names = [], []
    for written in coco.category.values:
        meant = translated(own_names.get(written, written), upload)
        by_name, by_number = classes.find(meant), by_id.get(label_key(meant))
        mapped = any(meant == target for target in upload.class_map.values())
        named = written in own_names or mapped
        first, second = (by_name, by_number) if named else (by_number, by_name)
        code = second if first is None else first
        if code is None and named:
            unknown_names.append(meant)
            code = int(classes.codes([meant])[0])
        codes.append(-1 if code is None else code)
    if unknown_names and len(unknown_names) == len(codes):
        codes = [-1] * len(codes)
    elif unknown_names:
        findings.note(
            f"kept classes that the ground truth lacks, as false alarms: {examples(unknown_names)}."
        )
    label = np.array(codes, dtype=np.int32)[coco.category.codes]
    findings.flag(
        label < 0,
        column="category_id",
        value=lambda at: own_names.get(coco.category.at(at), coco.category.at(at)),
        remedy=_remedy(coco.category.values, dataset) if -1 in codes else "",
    )
    return label, classes.names


def _remedy(written: list[str], dataset: Dataset) -> str:
    ids, names = dataset.info["category_ids"], dataset.info["classes"]
    numbers = [label_number(each) for each in written]
    known = {label_number(each) for each in ids}
    listed = examples([f"{each}: {name}" for each, name in zip(ids, names, strict=True)], 3)
    lacking = f"The ground truth has no such category; it has {listed}."
    for shift in (1, -1):
        if all(number is not None and number + shift in known for number in numbers):
            return f"{lacking} All fit when moved by {shift:+d} (--class-shift {shift})."
    return f"{lacking} Say which is which (--class-map FROM=TO)."
