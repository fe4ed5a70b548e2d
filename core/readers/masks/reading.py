"""Reads all the masks of a folder, one at a time on each core, and keeps them packed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from slicewise.core.arrays import Ints
from slicewise.core.errors import InputError
from slicewise.core.model.packed_cells import Spool, Spooled
from slicewise.core.parallel import on_all_cores
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.folders import Folder
from slicewise.core.readers.masks.decoding import read_mask

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class PackedMask:
    """A mask that waits on disk, and what is known of it without unpacking it.

    Attributes:
        cell: What `Runs.unpacked` takes.
        digest: A number that is the same for equal masks.
        size: Its width and height.
        values: Its distinct values.
        areas: The number of pixels that have each.
        colours: If the values are a palette's indices, the colour of each.
    """

    cell: Spooled
    digest: int
    size: tuple[int, int]
    values: Ints
    areas: Ints
    colours: Ints | None


def read_masks(folder: Folder, members: Sequence[str], findings: Findings) -> list[PackedMask]:
    """Read the masks at some paths within a folder.

    Raises:
        InputError: If any cannot be read. It lists them.
    """
    masks = read_each(partial(_packed, folder, Spool(), False), members, findings)
    if _palettes_differ(masks):
        findings.note("its masks number their palettes differently, so their colours were read.")
        return read_each(partial(_packed, folder, Spool(), True), members, findings)
    return masks


def read_each(
    read: Callable[[_Item], _Result], items: Sequence[_Item], findings: Findings
) -> list[_Result]:
    """Call `read` on every item in parallel, and then raise one error for all that it refused."""

    def attempt(item: _Item) -> _Result | InputError:
        try:
            return read(item)
        except InputError as error:
            return InputError(error.problems)  # its traceback would keep the pixels in memory

    results = on_all_cores(attempt, items)
    for each in results:
        if isinstance(each, InputError):
            findings.add(*each.problems)
    findings.stop_if_flagged()
    return [each for each in results if not isinstance(each, InputError)]


def total_areas(masks: Sequence[PackedMask]) -> dict[int, int]:
    """Return the number of pixels that have each value in some masks, by rising value."""
    values, places = np.unique(np.concatenate([m.values for m in masks]), return_inverse=True)
    areas = np.bincount(places, np.concatenate([mask.areas for mask in masks]))
    return dict(zip(values.tolist(), map(int, areas), strict=True))


def _packed(folder: Folder, spool: Spool, by_colour: bool, member: str) -> PackedMask:
    runs, colours = read_mask(folder, member, by_colour=by_colour)
    data, digest = runs.packed()
    return PackedMask(
        cell=spool.add(data),
        digest=digest,
        size=(runs.width, runs.height),
        values=runs.values,
        areas=runs.areas,
        colours=colours,
    )


def _palettes_differ(masks: Sequence[PackedMask]) -> bool:
    """Return whether a colour has another index in each file, as a PNG optimiser leaves them."""
    pairs: set[tuple[int, int]] = set()
    for mask in masks:
        if mask.colours is not None:
            if len(set(mask.colours.tolist())) < len(mask.colours):
                return False  # only the indices tell its classes apart
            pairs.update(zip(mask.values.tolist(), mask.colours.tolist(), strict=True))
    indices, colours = ({pair[side] for pair in pairs} for side in (0, 1))
    return len(pairs) > max(len(indices), len(colours))
