"""Reading a detector's ground truth from COCO JSON."""

from collections import Counter

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints, stable_order
from slicewise.core.data import Dataset
from slicewise.core.errors import file_error
from slicewise.core.phrases import counted
from slicewise.core.readers.coco import CocoFile, Coded, id_text, read_coco
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.ids import as_index, match_ids
from slicewise.core.readers.json_table import table_from_records
from slicewise.core.readers.labels import in_natural_order, label_key
from slicewise.core.readers.metadata import metadata_frame
from slicewise.core.readers.source import Upload
from slicewise.core.tasks.detection.boxes import BOX_COLUMNS, Boxes, to_xywh

_LARGEST_COORDINATE = 1e9


def read_truth(upload: Upload, findings: Findings) -> Dataset:
    coco = read_coco(upload.source)
    if not coco.images:
        raise file_error(
            findings.file,
            "It lists no images, so it is no ground truth. Give the COCO file that has 'images' "
            "and 'annotations' (--truth).",
        )
    ids, metadata = _images(coco, findings)
    categories = _categories(coco, findings)
    sample = _looked_up(coco.image, ids, findings, "annotations.image_id", "images")
    label = _looked_up(
        coco.category, as_index(list(categories)), findings, "annotations.category_id", "categories"
    )
    box = to_xywh(coco.box, "xywh", None)
    flag_impossible_boxes(coco.box, box, findings, "annotations.bbox")
    findings.stop_if_flagged()
    _note_differences_from_pycocotools(coco, findings)

    names = list(categories.values())
    truth = pd.DataFrame(
        {
            "sample": sample.astype(np.int32),
            "label": pd.Categorical.from_codes(label, pd.Index(names, dtype="str")),
            **dict(zip(BOX_COLUMNS, box, strict=True)),
            "area": np.where(np.isnan(coco.area), box[2] * box[3], coco.area),
            "crowd": coco.crowd,
            "ignore": coco.ignore,
        }
    )
    return Dataset(
        task="detection",
        ids=ids,
        metadata=metadata,
        truth=truth.iloc[stable_order(sample)].reset_index(drop=True),
        info={"id_column": "image_id", "classes": names, "category_ids": list(categories)},
    )


def _images(coco: CocoFile, findings: Findings) -> tuple[pd.Index, pd.DataFrame]:
    written = [id_text(image["id"]) for image in coco.images]
    first = dict(zip(written[::-1], coco.images[::-1], strict=True))
    repeats = np.flatnonzero(as_index(written).duplicated())
    conflicts = np.zeros(len(written), dtype=bool)
    conflicts[repeats] = [coco.images[at] != first[written[at]] for at in repeats.tolist()]
    findings.flag(
        conflicts,
        column="images.id",
        value=written.__getitem__,
        remedy="An earlier image has this id. Give each image its own.",
    )
    if len(repeats):
        findings.note(f"merged {counted(len(repeats), 'image')} listed twice.")
    # Tied scores are ordered by image id, and the dataset's order stands for that.
    numbered = not any(isinstance(image["id"], str) for image in coco.images)
    ids = sorted(first, key=lambda text: first[text]["id"] if numbered else text)
    table = table_from_records(findings.file, [first[text] | {"id": "-"} for text in ids])
    columns = [name for name in table.columns if name != "id"]
    return as_index(ids), metadata_frame(table, columns, np.arange(len(ids)), len(ids))


def _categories(coco: CocoFile, findings: Findings) -> dict[str, str]:
    """Return each category id's name, made unique."""
    if not coco.categories:
        findings.note("it lists no categories, so classes are named by their ids.")
        return {each: each for each in in_natural_order(coco.category.values)}
    names = dict(coco.categories)
    findings.flag(
        np.array([names[each] != name for each, name in coco.categories]),
        column="categories.id",
        value=lambda at: coco.categories[at][0],
        remedy="A later category has this id. Give each category its own.",
    )
    uses = Counter(label_key(name) for name in names.values())
    return {
        each: name if uses[label_key(name)] == 1 and name else f"{name} ({each})"
        for each, name in names.items()
    }


def _looked_up(ids: Coded, known: pd.Index, findings: Findings, column: str, part: str) -> Ints:
    places = match_ids(as_index(ids.values), known, findings)[ids.codes]
    remedy = f"None of the {part} has this id. Add it there, or remove the annotation."
    findings.flag(places < 0, column=column, value=ids.at, remedy=remedy)
    return places


def flag_impossible_boxes(written: Floats, box: Boxes, findings: Findings, column: str) -> None:
    sound = (box[2] >= 0) & (box[3] >= 0)
    for side in box:
        sound &= np.abs(side) < _LARGEST_COORDINATE
    findings.flag(
        ~sound,
        column=column,
        value=lambda at: written[at].tolist(),
        remedy="A box needs finite numbers, and a width and height of 0 or more. "
        "Mend it, or check the box format (--box-format).",
    )


def _note_differences_from_pycocotools(coco: CocoFile, findings: Findings) -> None:
    given = [each for each in coco.annotation_ids if each is not None]
    if len(set(given)) < len(given):
        findings.note("annotation ids repeat, so the annotations were renumbered.")
    if 0 in given:
        findings.note(
            "an annotation has id 0. A match to it counts here, where pycocotools differs and "
            "counts a miss."
        )
    if ignored := int((coco.ignore & ~coco.crowd).sum()):
        findings.note(
            f"{counted(ignored, 'annotation')} marked 'ignore' will be ignored, where pycocotools "
            "differs and scores them."
        )
    if no_area := int(np.isnan(coco.area).sum()):
        findings.note(f"the area of {counted(no_area, 'annotation')} was taken from the box.")
