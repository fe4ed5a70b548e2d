"""Which columns of a table hold a box, its image and its class."""

import re
from collections.abc import Iterable

from slicewise.core.readers.roles import (
    FILE_NAMES,
    LABEL_NAMES,
    PREDICTION_NAMES,
    TRUTH_NAMES,
    Tiers,
    named_like,
    plain_name,
)
from slicewise.core.readers.table import Table
from slicewise.core.readers.upload import BoxFormat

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
_LISTS = {"bbox", "box", "boundingbox", "bndbox", "xywh", "xyxy"}
_PREFIX = re.compile(r"^(bbox|box|boundingbox|bndbox|bb)(?=.)")
_LEFT, _TOP = "xmin minx left xtl x0 x1 x", "ymin miny top ytl y0 y1 y"
_SIDES = ("w width", "h height")
_SHAPES: list[tuple[BoxFormat, tuple[str, ...]]] = [
    ("xyxy", (_LEFT, _TOP, "xmax maxx right xbr x2 x1", "ymax maxy bottom ybr y2 y1")),
    ("cxcywh", (*(f"c{a} {a}c {a}center center{a} {a}centre centre{a}" for a in "xy"), *_SIDES)),
    ("xywh", (_LEFT, _TOP, *_SIDES)),
]


def box_columns(columns: Iterable[str]) -> tuple[list[str], BoxFormat] | None:
    """Return the four columns, or the one of lists, and the format that their names imply.

    >>> box_columns(["file", "width", "height", "XMin", "XMax", "YMin", "YMax"])
    (['XMin', 'YMin', 'XMax', 'YMax'], 'xyxy')
    """
    # `bbox_width` comes later and so wins over `width`, which is then the image's.
    by_name = {_PREFIX.sub("", plain_name(name)): name for name in sorted(columns, key=len)}
    for box_format, sides in _SHAPES:
        found = [next((by_name[n] for n in side.split() if n in by_name), None) for side in sides]
        if None not in found and len(set(found)) == 4:
            return [name for name in found if name], box_format
    lists = named_like(by_name.values(), [_LISTS])
    if not lists:
        return None
    return lists[:1], "xyxy" if "xyxy" in plain_name(lists[0]) else "xywh"


def holds_boxes(table: Table) -> bool:
    """A classifier's table may say where each crop was cut from, and that is no detection."""
    found = box_columns(table.columns)
    rest = [name for name in table.columns if found and name not in found[0]]
    if found is None or not named_like(rest, IMAGE_NAMES):
        return False
    if named_like(rest, PREDICTION_NAMES) and named_like(rest, (*TRUTH_NAMES, LABEL_NAMES[0])):
        return False
    if named_like(rest, IMAGE_NAMES[:-1]):
        return True
    ids = table.text(named_like(rest, IMAGE_NAMES)[0])
    return found[1] != "xywh" or len(ids.unique()) < len(ids)
