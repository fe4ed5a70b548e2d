"""Storing masks and keypoints as columns of a table, beside those of the box.

A mask is COCO's compressed run lengths, with the size of its image. Each keypoint is three columns:
x, y, and whether the point is labelled, or how sure the model is of it.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats
from slicewise.core.model.run_lengths import runs_of

if TYPE_CHECKING:
    from PIL.Image import Image

Shape = Literal["masks", "keypoints"]
Rle = dict[str, Any]

MASK_COLUMNS = ("mask", "mask_height", "mask_width")
_POINT = "point:"
# How far COCO's labellers strayed on each of a person's 17 keypoints, from the nose to the ankles.
PERSON_SIGMAS = np.repeat([0.26, 0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)[1:] / 10


def shape_columns(rows: pd.DataFrame) -> list[str]:
    """Return the names of a table's columns that hold masks or keypoints."""
    return [name for name in rows.columns if name in MASK_COLUMNS or name.startswith(_POINT)]


def rles_of(rows: pd.DataFrame) -> list[Rle]:
    """Return each row's mask as the dict of run lengths that pycocotools takes."""
    columns = (rows[name].tolist() for name in MASK_COLUMNS)
    return [{"counts": text, "size": size} for text, *size in zip(*columns, strict=True)]


def rle_of(pixels: Bools) -> Rle:
    """Encode a mask of two dimensions as COCO's compressed run lengths."""
    from pycocotools import mask as coco

    rle = coco.encode(np.asfortranarray(pixels, dtype=np.uint8))
    return {"counts": rle["counts"].decode(), "size": [int(side) for side in rle["size"]]}


def mask_as_image(rle: Rle) -> "Image":
    """Decode run lengths into an image that is 1 inside the mask and 0 outside."""
    from PIL import Image

    (runs,) = runs_of([rle["counts"]])
    inside = np.repeat(np.arange(len(runs), dtype=np.uint8) % 2, runs)
    return Image.fromarray(inside.reshape(rle["size"][::-1]).T)


def mask_patches(rles: list[Rle]) -> Iterator[tuple[int, int, Bools]]:
    """Yield the left, the top and the pixels of the smallest rectangle that holds each mask."""
    from pycocotools import mask as coco

    boxes, every = coco.toBbox(rles).astype(int).tolist(), runs_of([r["counts"] for r in rles])
    for rle, (left, top, width, height), runs in zip(rles, boxes, every, strict=True):
        image_height = rle["size"][0]
        # Runs go down the columns, so clipping them decodes only the columns that the box spans.
        ends = np.cumsum(runs).clip(left * image_height, (left + width) * image_height)
        ends[1:] -= ends[:-1].copy()
        ends[0] -= left * image_height
        columns = np.repeat(np.arange(len(runs)) % 2 == 1, ends).reshape(width, image_height)
        yield left, top, columns[:, top : top + height].T


def point_columns(points: Floats) -> dict[str, Floats]:
    """Convert an array of keypoints, of the shape (objects, keypoints, 3), to columns by name."""
    return {
        f"{_POINT}{number:04d}{part}": points[:, number, at]
        for number in range(points.shape[1])
        for at, part in enumerate("xyv")
    }


def points_of(rows: pd.DataFrame) -> Floats:
    """Return a table's keypoints as an array of the shape (objects, keypoints, 3)."""
    names = [name for name in rows.columns if name.startswith(_POINT)]
    return np.asarray(rows[names].to_numpy(np.float64).reshape(len(rows), len(names) // 3, 3))
