"""Looks for masks that were saved mirrored or turned, which would make a good model look poor."""

from collections.abc import Callable, Iterable

import numpy as np

from slicewise.core.arrays import Ints
from slicewise.core.model.notes import Note, doubt
from slicewise.core.readers.masks.runs import Runs
from slicewise.core.tasks.semantic.classes import VOID

_TURNS: dict[str, Callable[[Ints], Ints]] = {
    "with left and right exchanged": np.fliplr,
    "upside down": np.flipud,
    "with rows and columns exchanged": np.transpose,
    "turned by half a circle": np.flip,
    "turned to the left": np.rot90,
    "turned to the right": lambda grid: np.rot90(grid, -1),
}
_SIDE, _LEAST_IMAGES = 64, 4
_FEWER_ERRORS, _MOST_IMAGES = 0.7, 0.75


def grid_of(mask: Runs, classes: Ints) -> Ints:
    """Return a square grid of evenly spread pixels, with `classes[n]` for the mask's n-th value."""
    centres = (np.arange(_SIDE) + 0.5) / _SIDE
    rows, columns = ((centres * size).astype(np.int64) for size in (mask.height, mask.width))
    ends = np.cumsum(mask.lengths, dtype=np.int64)
    runs = np.searchsorted(ends, rows[:, None] * mask.width + columns, side="right")
    return classes[mask.places[runs]]


def orientation_doubts(grids: Iterable[tuple[Ints, Ints]]) -> list[Note]:
    """Doubt masks that fit far better when they are all mirrored or turned in one way.

    Args:
        grids: For a few images, the `grid_of` the true mask and that of the model's.
    """
    ways: list[Callable[[Ints], Ints]] = [np.asarray, *_TURNS.values()]
    errors = np.array(
        [[((way(given) != true) & (true != VOID)).sum() for way in ways] for true, given in grids]
    ).reshape(-1, len(ways))
    best = int(errors.sum(axis=0).argmin())
    as_given, turned = errors[errors[:, 0] != errors[:, best]][:, [0, best]].T
    if len(turned) < _LEAST_IMAGES or (turned < as_given).mean() < _MOST_IMAGES:
        return []
    if turned.sum() > _FEWER_ERRORS * as_given.sum():
        return []
    finding = f"Its masks fit the ground truth far better {list(_TURNS)[best - 1]}."
    return [doubt("orientation", finding, "Save them the same way up as the true masks.")]
