"""Reading a detector's ground truth."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints, stable_order
from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import BOX_COLUMNS, OBJECT, Dataset
from slicewise.core.model.shapes import Shape, shape_columns
from slicewise.core.phrases import counted
from slicewise.core.readers.boxes import read_boxes
from slicewise.core.readers.boxes.box_file import BoxFile, Coded
from slicewise.core.readers.boxes.coco import id_text
from slicewise.core.readers.columns.ids import as_index, match_ids
from slicewise.core.readers.columns.labels import Classes, in_natural_order, label_key, translated
from slicewise.core.readers.columns.metadata import metadata_of_records, sizes_in
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks.detection.box_format_checks import (
    checked_boxes,
    in_fractions,
    warn_of_boxes_outside,
)
from slicewise.core.tasks.detection.companion_files import images_alone, sizes_beside
from slicewise.core.tasks.detection.info import TruthInfo
from slicewise.core.tasks.detection.shape_reading import (
    Shaped,
    check_keypoint_areas,
    shaped,
    skeletons_by_class,
)
from slicewise.core.tasks.detection.text_box_format import format_of_truth, may_be_corners

ATTRIBUTE = "attribute:"  # before the name of a column that describes objects
_LVIS_KEYS = {"neg_category_ids", "not_exhaustive_category_ids"}


def read_truth(upload: Upload, findings: Findings, task: str, shape: Shape | None) -> Dataset:
    """Read the true objects from COCO JSON, YOLO text, Pascal VOC XML or a table.

    Args:
        upload: The file, and the options for reading it.
        findings: Receives notes, doubts and problems.
        task: The name of the dataset's task.
        shape: The masks or keypoints that the task needs, or None for boxes alone.

    Raises:
        InputError: If the file is invalid, is no ground truth, is LVIS, or lacks that shape.
    """
    boxes = read_boxes(upload, findings, "truth")
    if not boxes.images or findings.truth_from_inferences:
        raise file_error(
            findings.file,
            "It is no ground truth. Give the COCO file that has 'images' and 'annotations', or the "
            "labels as YOLO text, Pascal VOC XML or a table" + option_hint("--truth") + ".",
        )
    if _LVIS_KEYS & boxes.images[0].keys():
        raise file_error(
            findings.file,
            "It is LVIS ground truth, in which not every class is labelled in every image. COCO's "
            "rules would count right detections as false alarms, and Slicewise does not have "
            "LVIS's rules. Score it with lvis-api.",
        )
    if boxes.scored:
        findings.doubt("scores", "Its boxes have scores.", "Check that it is the ground truth.")
    ids, metadata = _images(boxes, findings)
    sample = _looked_up(boxes.image, ids, boxes, findings, "id", "images")
    label, names, category_ids = _labels(boxes, upload, findings)
    if shape is not None and shape not in boxes.shapes and len(sample):
        raise file_error(
            findings.file,
            f"It has no {shape}, and {task} needs them. Give COCO JSON that has them, or evaluate "
            "its boxes" + option_hint("--task", "detection") + ".",
        )
    if boxes.shapes or boxes.is_pixel_text:
        findings.stop_if_flagged()  # shapes can only be read once their images are known
    images, sizes = images_alone(ids, metadata, boxes), sizes_in(metadata)
    if boxes.is_pixel_text or (shape and boxes.fractional):
        sizes = sizes_beside(images, upload, findings)
    if upload.box_format is None and may_be_corners(boxes):
        boxes = replace(boxes, box_format=format_of_truth(boxes, sample, images, sizes, findings))
    sizes = sizes[sample]
    found = shaped(boxes, upload, findings, keep=shape, sizes=sizes)
    boxes = found.boxes
    box_format = upload.box_format or boxes.box_format
    box = checked_boxes(boxes, box_format, findings, "--truth-box-format")
    if (given := boxes.area) is not None:
        remedy = "An area is a finite number of 0 or more. Mend it, or leave it out."
        boxes.flag(
            findings, (given < 0) | np.isinf(given), "area", lambda at: given[at].item(), remedy
        )
    findings.stop_if_flagged()
    findings.adopt(boxes.notes, boxes.faults)
    warn_of_boxes_outside(boxes.box, sizes, box_format, findings, stated=bool(upload.box_format))
    unmarked = np.zeros(len(sample), dtype=bool)
    crowd = unmarked if boxes.crowd is None else boxes.crowd
    ignore = unmarked if boxes.ignore is None else boxes.ignore
    if upload.ignore_as_crowd:
        crowd = crowd | ignore
    elif (ignore & ~crowd).any():
        findings.note(
            "an ignored object excuses one detection that fits it. Pedestrian benchmarks excuse "
            "all that lie inside it" + option_hint("--ignore-as-crowd") + "."
        )
    truth = pd.DataFrame(
        {
            "sample": sample.astype(np.int32),
            "label": pd.Categorical.from_codes(label, pd.Index(names, dtype="str")),
            **dict(zip(BOX_COLUMNS, box, strict=True)),
            "area": _areas(found, box[2] * box[3], findings),
            "crowd": crowd,
            "ignore": ignore,
            **found.columns,
            **{f"{ATTRIBUTE}{name}": cells for name, cells in boxes.attributes().items()},
        }
    )
    if findings.preview is None:
        findings.preview = box_preview(truth, ids)
    extra_info: TruthInfo = {"has_quoted_ids": True} if boxes.has_quoted_ids else {}
    if boxes.is_pixel_text and box_format == "xyxy":
        extra_info["has_corner_lines"] = True
    if shape == "keypoints":
        check_keypoint_areas(truth, ids, findings)
        extra_info["skeletons"] = skeletons_by_class(found, label, category_ids, names)
    info: TruthInfo = {
        "id_column": "image_id",
        "ids_name_files": boxes.by_file_name,
        "omits_empty_images": boxes.omits_empty_images,
        "fractions": in_fractions(box_format),
        "classes": names,
        "category_ids": category_ids,
        "lists_classes": bool(boxes.categories or upload.class_map),
        "shape": shape,
        **extra_info,
    }
    return Dataset(
        task=task,
        ids=ids,
        metadata=metadata,
        truth=truth.iloc[stable_order(sample)].reset_index(drop=True),
        info=dict(info),
    )


def _areas(found: Shaped, of_boxes: Floats, findings: Findings) -> Floats:
    """Return each object's stated area, or else its mask's, or else its box's."""
    derived, given = np.where(np.isnan(found.area), of_boxes, found.area), found.boxes.area
    if given is None:
        return derived
    if lacking := int(np.isnan(given).sum()):
        whence = "box" if np.isnan(found.area).all() else "mask"
        findings.note(f"the area of {counted(lacking, 'annotation')} was taken from the {whence}.")
    return np.where(np.isnan(given), derived, given)


def box_preview(rows: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """Return the first few boxes with their image ids, to show in the import check."""
    first = rows.head()
    hidden = ["sample", "area", "crowd", "ignore", *shape_columns(rows)]
    shown = first.drop(columns=hidden, errors="ignore")
    shown = shown.rename(columns=lambda name: name.replace(ATTRIBUTE, OBJECT, 1))
    shown.insert(0, "image", ids[first["sample"].to_numpy()])
    return shown


def _images(boxes: BoxFile, findings: Findings) -> tuple[pd.Index, pd.DataFrame]:
    """Return the images' ids in order, with repeats merged, and their metadata."""
    written = [id_text(image["id"]) for image in boxes.images]
    first = dict(zip(written[::-1], boxes.images[::-1], strict=True))
    repeats = np.flatnonzero(as_index(written).duplicated())
    conflicts = np.zeros(len(written), dtype=bool)
    conflicts[repeats] = [boxes.images[at] != first[written[at]] for at in repeats.tolist()]
    findings.flag(
        conflicts,
        column="images.id",
        value=written.__getitem__,
        remedy="An earlier image has this id. Give each image its own.",
    )
    if len(repeats):
        findings.note(f"merged {counted(len(repeats), 'image')} listed twice.")
    # Tied scores are ordered by image id, and the dataset's order stands for that.
    if boxes.omits_empty_images:
        ids = in_natural_order(first)  # a table's ids are text even where they are numbers
    else:
        numbered = not any(isinstance(image["id"], str) for image in boxes.images)
        ids = sorted(first, key=lambda text: first[text]["id"] if numbered else text)
    return as_index(ids), metadata_of_records(findings.file, [first[text] for text in ids])


def _labels(
    boxes: BoxFile, upload: Upload, findings: Findings
) -> tuple[Ints, list[str], dict[str, int]]:
    """Return each box's class, the classes' names, and the class of each category id."""
    listed = _listed_categories(boxes, findings)
    if listed:
        place = _looked_up(
            boxes.category, as_index(list(listed)), boxes, findings, "class", "classes"
        )
    else:
        used = [each for each in boxes.category.values if each]
        listed = {each: each for each in in_natural_order({*used, *upload.class_map})}
        place = as_index(list(listed)).get_indexer(as_index(boxes.category.values))
        place = place[boxes.category.codes]
    meant = [translated(name, upload, also_called=each) for each, name in listed.items()]
    classes = Classes()
    codes = classes.codes(meant, findings)
    findings.classes = {
        each: classes.names[code] for each, code in zip(listed, codes, strict=True) if code >= 0
    }
    category_ids = dict(zip(listed, codes.tolist(), strict=True))
    return np.append(codes, -1)[place], classes.names, category_ids


def _listed_categories(boxes: BoxFile, findings: Findings) -> dict[str, str]:
    """Return each category id's name, made unique."""
    names = dict(boxes.categories)
    findings.flag(
        np.array([names[each] != name for each, name in boxes.categories], dtype=bool),
        column="categories.id",
        value=lambda at: boxes.categories[at][0],
        remedy="A later category has this id. Give each category its own.",
    )
    uses = Counter(label_key(name) for name in names.values())
    return {
        each: name if uses[label_key(name)] == 1 and name else f"{name} ({each})"
        for each, name in names.items()
    }


def _looked_up(
    ids: Coded, known: pd.Index, boxes: BoxFile, findings: Findings, part: str, listed: str
) -> Ints:
    """Return each box's position among the `known` ids, and flag the boxes that have none."""
    places = match_ids(as_index(ids.values), known, findings)[ids.codes]
    remedy = f"None of the {listed} that are listed has this id. Add it there, or remove the box."
    boxes.flag(findings, places < 0, part, ids.at, remedy)
    return places
