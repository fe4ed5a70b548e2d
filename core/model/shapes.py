"""Storing masks and keypoints as columns of a table, beside those of the box.

A mask is COCO's compressed run lengths, with the size of its image. Each keypoint is three columns:
x, y, and whether the point is labelled, or how sure the model is of it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.model.run_lengths import decode_runs, text_batches
from slicewise.core.model.spans import Spans
from slicewise.core.parallel import on_all_cores
from slicewise.core.text_buffers import as_text_array, text_bounds

if TYPE_CHECKING:
    from PIL.Image import Image

Shape = Literal["masks", "keypoints"]
Rle = dict[str, Any]

MASK_COLUMNS = ("mask", "mask_height", "mask_width")
_POINT = "point:"
# How far COCO's labellers strayed on each of a person's 17 keypoints, from the nose to the ankles.
PERSON_SIGMAS = np.repeat([0.26, 0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)[1:] / 10


@dataclass(frozen=True, eq=False)
class CompressedMasks:
    """Masks as parallel columns.

    Attributes:
        texts: Each mask's compressed run lengths, as `as_text_array` gives them.
        heights: The height of each one's image.
        widths: The width of each one's image.
    """

    texts: pa.Array
    heights: Ints
    widths: Ints

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "CompressedMasks":
        """Return the masks in a table."""
        texts, heights, widths = (rows[name] for name in MASK_COLUMNS)
        return cls(as_text_array(texts), heights.to_numpy(), widths.to_numpy())

    def columns(self) -> dict[str, Any]:
        """Return the masks as the `MASK_COLUMNS` of a table."""
        sides = (each.astype(np.int32, copy=False) for each in (self.heights, self.widths))
        return dict(zip(MASK_COLUMNS, (pd.array(self.texts, dtype="str"), *sides), strict=True))

    @property
    def lengths(self) -> Ints:
        """The number of characters in each mask."""
        return np.diff(text_bounds(self.texts))

    def take(self, rows: Ints | slice) -> "CompressedMasks":
        """Return the masks in some rows."""
        if isinstance(rows, slice):
            texts = self.texts[rows]
        else:  # Arrow's own pool would keep some megabytes for each thread
            texts = pc.take(self.texts, rows, memory_pool=pa.system_memory_pool())
        return CompressedMasks(texts, self.heights[rows], self.widths[rows])

    def spans(self) -> Spans:
        """Decode all the masks, which must be sound. There must be at least one."""
        return Spans.decode(self.texts, self.heights, self.widths)

    def boxes(self) -> Floats:
        """Return the box around each mask, as x, y, width and height."""
        parts = on_all_cores(lambda rows: self.take(rows).spans().boxes, text_batches(self.texts))
        boxes = np.concatenate([np.zeros((0, 4), np.int64), *parts]).astype(np.float64)
        boxes[:, 2:] -= boxes[:, :2]
        return boxes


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

    runs, _ = decode_runs(as_text_array([rle["counts"]]))
    inside = np.repeat(np.arange(len(runs), dtype=np.uint8) % 2, runs)
    return Image.fromarray(inside.reshape(rle["size"][::-1]).T)


def mask_patches(rles: list[Rle]) -> Iterator[tuple[int, int, Bools]]:
    """Yield the left, the top and the pixels of the smallest rectangle that holds each mask."""
    texts = as_text_array([rle["counts"] for rle in rles])
    boxes = CompressedMasks(texts, *np.array([rle["size"] for rle in rles]).T).boxes()
    all_runs, bounds = decode_runs(texts)
    every = np.split(all_runs, bounds[1:-1])
    for rle, (left, top, width, height), runs in zip(
        rles, boxes.astype(int).tolist(), every, strict=True
    ):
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
