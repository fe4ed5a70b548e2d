"""A training loop's detections, copied into the JSON that files of them hold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from slicewise.core.errors import SlicewiseError
from slicewise.core.readers.files.source import Source


@dataclass(frozen=True, slots=True)
class Batch:
    """One batch of detections, copied into fragments of a COCO document."""

    number: int
    detections: bytes  # JSON records with commas between them
    named: bytes  # likewise, for the images that the model ran on
    images: frozenset[str]


def batch_of(number: int, detections: Iterable[Mapping[str, Any]], images: Iterable[Any]) -> Batch:
    """Copy detections into a `Batch`.

    Args:
        number: The batch's number, for error messages.
        detections: COCO results, which may hold arrays and tensors.
        images: The ids of further images that the model ran on.

    Raises:
        SlicewiseError: If the detections are not COCO results.
    """
    try:
        records = [_with_compressed_mask(record) for record in detections]
        ids = _as_json([*images, *(record["image_id"] for record in records)])
        listed = dict.fromkeys(msgspec.json.decode(ids))
        named = _as_json([{"id": each} for each in listed])
        return Batch(number, _as_json(records)[1:-1], named[1:-1], frozenset(map(str, listed)))
    except (KeyError, TypeError, AttributeError) as error:
        raise SlicewiseError(
            "A batch is a list of COCO results: each a dict with image_id, category_id, score, "
            f"and bbox, segmentation or keypoints. This is not ({error!r})."
        ) from None


def as_source(batches: Sequence[Batch], name: str) -> Source:
    """Join batches into one COCO file in memory, with this name."""
    named = b",".join(batch.named for batch in batches if batch.named)
    detections = b",".join(batch.detections for batch in batches if batch.detections)
    whole = b'{"images":[%b],"annotations":[%b]}' % (named, detections)
    return Source(name, whole if named else b"[]")


def _with_compressed_mask(record: Mapping[str, Any]) -> Mapping[str, Any]:
    mask: Any = record.get("segmentation")
    if getattr(mask, "ndim", 0) > 1:
        pixels = np.asarray(mask.cpu() if hasattr(mask, "cpu") else mask)
        pixels = pixels[0] if pixels.ndim == 3 and len(pixels) == 1 else pixels
        if pixels.ndim == 2 and (pixels.dtype == bool or ((pixels == 0) | (pixels == 1)).all()):
            from pycocotools import mask as coco

            mask = coco.encode(np.asfortranarray(pixels, np.uint8))
    # pycocotools gives run lengths as bytes, which would be written as base64.
    if isinstance(mask, Mapping) and isinstance(mask.get("counts"), bytes):
        return {**record, "segmentation": {**mask, "counts": mask["counts"].decode()}}
    return record


def _as_json(value: Any) -> bytes:
    return msgspec.json.encode(value, enc_hook=_plain)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's and the deep-learning frameworks' arrays and numbers
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is no number, text or list")
