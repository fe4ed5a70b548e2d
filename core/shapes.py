"""Masks and keypoints as columns beside a box.

A mask is COCO's compressed run lengths, with the size of its image. Keypoints are three columns
each: x, y, and whether the point is labelled, or how sure the model is of it.
"""

from typing import Any, Literal

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats

Shape = Literal["masks", "keypoints"]
Rle = dict[str, Any]

MASK_COLUMNS = ("mask", "mask_height", "mask_width")
_POINT = "point:"


def shape_columns(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows.columns if name in MASK_COLUMNS or name.startswith(_POINT)]


def rles_of(rows: pd.DataFrame) -> list[Rle]:
    columns = (rows[name].tolist() for name in MASK_COLUMNS)
    return [{"counts": text, "size": size} for text, *size in zip(*columns, strict=True)]


def mask_patch(rle: Rle) -> tuple[int, int, Bools]:
    """Return the left, the top and the pixels of the smallest rectangle that holds a mask."""
    from pycocotools import mask as coco

    left, top, width, height = (int(side) for side in coco.toBbox(rle))
    return left, top, coco.decode(rle)[top : top + height, left : left + width] > 0


def point_columns(points: Floats) -> dict[str, Floats]:
    """`points` has a row for each object, then a place for each keypoint, then its three parts."""
    return {
        f"{_POINT}{number:04d}{part}": points[:, number, at]
        for number in range(points.shape[1])
        for at, part in enumerate("xyv")
    }


def points_of(rows: pd.DataFrame) -> Floats:
    names = [name for name in rows.columns if name.startswith(_POINT)]
    return np.asarray(rows[names].to_numpy(np.float64).reshape(len(rows), len(names) // 3, 3))
