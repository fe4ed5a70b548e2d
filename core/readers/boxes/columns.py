"""Finds the columns of a table that hold a box, its image and its class."""

import re
from collections.abc import Iterable

from slicewise.core.readers.columns.roles import (
    FILE_NAMES,
    LABEL_NAMES,
    PREDICTION_NAMES,
    TRUTH_NAMES,
    Tiers,
    named_like,
    plain_name,
)
from slicewise.core.readers.files.upload import BoxFormat
from slicewise.core.readers.tables.table import Table

IMAGE_NAMES: Tiers = (
    {"imageid", "imgid"},
    FILE_NAMES,
    {"frame", "frameid", "frameindex", "framenumber", "sampleid"},
    {"id"},
)
CLASS_NAMES: Tiers = (
    {"classname", "labelname", "categoryname"},
    *PREDICTION_NAMES,
    *TRUTH_NAMES,
    {"label", "labels"},
    {"class", "cls", "category"},
    {"classid", "labelid", "categoryid"},
    {"name"},
)
_LIST_COLUMN_NAMES = {"bbox", "box", "boundingbox", "bndbox", "xywh", "xyxy"}
_PREFIX = re.compile(r"^(bbox|box|boundingbox|bndbox|bb)(?=.)")
_LEFT, _TOP = "xmin minx left xtl x0 x1 x", "ymin miny top ytl y0 y1 y"
_SIDES = ("w width", "h height")
_CENTRE_X = "cx xc xcenter centerx xcentre centrex"
_CENTRE_Y = "cy yc ycenter centery ycentre centrey"
# For each format, the names that each of its four numbers may have, the likeliest first.
_NAMES_BY_FORMAT: list[tuple[BoxFormat, tuple[str, ...]]] = [
    ("xyxy", (_LEFT, _TOP, "xmax maxx right xbr x2 x1", "ymax maxy bottom ybr y2 y1")),
    ("cxcywh", (_CENTRE_X, _CENTRE_Y, *_SIDES)),
    ("xywh", (_LEFT, _TOP, *_SIDES)),
]


def box_columns(columns: Iterable[str]) -> tuple[list[str], BoxFormat] | None:
    """Find the box among some column names: four columns of numbers, or one column of lists.

    Returns:
        The columns and the box format that their names imply, or None if there is no box.

    >>> box_columns(["file", "width", "height", "XMin", "XMax", "YMin", "YMax"])
    (['XMin', 'YMin', 'XMax', 'YMax'], 'xyxy')
    """
    # `bbox_width` comes later and so wins over `width`, which is then the image's.
    by_name = {_PREFIX.sub("", plain_name(name)): name for name in sorted(columns, key=len)}
    for box_format, sides in _NAMES_BY_FORMAT:
        found = [next((by_name[n] for n in side.split() if n in by_name), None) for side in sides]
        if None not in found and len(set(found)) == 4:
            return [name for name in found if name], box_format
    lists = named_like(by_name.values(), [_LIST_COLUMN_NAMES])
    if not lists:
        return None
    return lists[:1], "xyxy" if "xyxy" in plain_name(lists[0]) else "xywh"


def holds_boxes(table: Table) -> bool:
    """Return whether a table has a row for each box of a detection task.

    Box columns alone do not show that, since a classifier's table may say where each crop was cut.
    """
    found = box_columns(table.columns)
    if found is None:
        return False
    sides, box_format = found
    rest = [name for name in table.columns if name not in sides]
    if not named_like(rest, IMAGE_NAMES):
        return False
    if named_like(rest, PREDICTION_NAMES) and named_like(rest, (*TRUTH_NAMES, LABEL_NAMES[0])):
        return False
    if named_like(rest, IMAGE_NAMES[:-1]):
        return True
    ids = table.text(named_like(rest, IMAGE_NAMES)[0])
    return box_format != "xywh" or len(ids.unique()) < len(ids)
