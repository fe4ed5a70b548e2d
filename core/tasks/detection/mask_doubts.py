"""Finding masks that were encoded wrongly, by holding each against its own box."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats
from slicewise.core.model.data import BOX_COLUMNS, Dataset
from slicewise.core.model.shapes import CompressedMasks, rles_of
from slicewise.core.phrases import quoted
from slicewise.core.readers.files.findings import Findings

_MOST_PROBED = 500
_LEAST_SIDE = 8  # of a box, in pixels. Models that give no boxes write zeros for them
_LEAST_INSIDE = 0.5  # of a mask, in its own box
_LEAST_ASTRAY, _SHARE_ASTRAY = 10, 0.05


def doubt_masks_astray(rows: pd.DataFrame, dataset: Dataset, findings: Findings) -> None:
    """Doubt a file in which many confident masks are empty, or lie outside their own boxes.

    Args:
        rows: The detections, with their masks and with boxes in pixels.
        dataset: The ground truth.
        findings: Receives the doubt.
    """
    probed = _confident(rows, len(dataset.truth))
    is_astray = _shares_inside_their_boxes(probed) < _LEAST_INSIDE
    if is_astray.sum() >= max(_LEAST_ASTRAY, _SHARE_ASTRAY * len(probed)):
        image = dataset.ids[int(probed["sample"].iloc[int(is_astray.argmax())])]
        findings.doubt(
            "masks-astray",
            f"Of {len(probed):,} confident masks that were checked, {int(is_astray.sum()):,} are "
            f"empty or lie mostly outside their own boxes, such as one in image {quoted(image)}.",
            "Encode the masks again. Their runs go down the columns, and begin outside the mask.",
        )


def _confident(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return an even spread of the `count` best detections, whatever the order of the rows."""
    score = rows["score"].to_numpy()
    least = np.partition(score, -count)[-count] if 0 < count < len(score) else -np.inf
    is_sizeable = np.minimum(rows["width"].to_numpy(), rows["height"].to_numpy()) >= _LEAST_SIDE
    kept = np.flatnonzero((score >= least) & is_sizeable)
    kept = kept[np.lexsort([rows[name].to_numpy()[kept] for name in ("x", "score", "sample")])]
    return rows.iloc[kept[:: len(kept) // _MOST_PROBED + 1]]


def _shares_inside_their_boxes(rows: pd.DataFrame) -> Floats:
    """Return the share of each mask that lies in its own box, which is 0 for an empty mask."""
    import pycocotools.mask as coco

    masks, boxes = CompressedMasks.of(rows), rows[list(BOX_COLUMNS)].to_numpy()
    sizes = np.column_stack([masks.widths, masks.heights])
    low, high = (each.clip(0, sizes) for each in (boxes[:, :2], boxes[:, :2] + boxes[:, 2:]))
    shares = np.zeros(len(rows))
    for at, (mask, box) in enumerate(zip(rles_of(rows), np.hstack([low, high - low]), strict=True)):
        # Against a crowd, the IoU is the share of the mask that lies inside it.
        shares[at] = coco.iou([mask], coco.frPyObjects(box[None], *mask["size"]), [1])[0, 0]
    return shares
