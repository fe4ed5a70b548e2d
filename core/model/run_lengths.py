"""Checking and decoding COCO's compressed run-length masks, many at once.

pycocotools does not check them, and it hangs on a mask whose runs do not cover its image. It also
decodes only whole images.

Each run is written as its difference from the last run but one, in characters of five bits. The
lowest bits come first, and a sixth bit says that another character follows.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Bools, Ints, batches, sums_between
from slicewise.core.parallel import on_all_cores
from slicewise.core.text_buffers import as_text_array, text_bounds, text_bytes

CHARACTERS_AT_ONCE = 300_000  # the working arrays then stay in the processor's cache
_LONGEST_NUMBER = 6  # in characters
_DAMAGED = "~"  # no valid character


def text_batches(texts: pa.Array) -> list[slice]:
    """Split some texts into batches of a size that is quick to decode."""
    return batches(np.diff(text_bounds(texts)), CHARACTERS_AT_ONCE)


def measure_runs(texts: Sequence[str] | pa.Array) -> tuple[Ints, Ints]:
    """Check some compressed run lengths, and count their pixels.

    Returns:
        For each text, the number of pixels that its runs cover, or -1 if it is damaged. Then, for
        each, the number that are inside the mask.

    >>> [each.tolist() for each in measure_runs(["1231", "12~", ""])]
    [[9, -1, -1], [5, 0, 0]]
    """
    if not isinstance(texts, pa.Array):
        texts = [text if text.isascii() else _DAMAGED for text in texts]
    array = as_text_array(texts)
    if (is_empty := np.diff(text_bounds(array)) == 0).any():
        array = pc.if_else(is_empty, _DAMAGED, array)
    pixels, areas = np.zeros((2, len(array)), dtype=np.int64)

    def measure(part: slice) -> None:
        pixels[part], areas[part] = _measure(array[part])

    on_all_cores(measure, text_batches(array))
    return pixels, areas


def decode_runs(texts: pa.Array) -> tuple[Ints, Ints]:
    """Decode texts that `measure_runs` has found sound.

    Returns:
        The lengths of all their runs, and the bounds of each text's runs among those.

    >>> [each.tolist() for each in decode_runs(as_text_array(["1231", "9"]))]
    [[1, 2, 3, 3, 9], [0, 4, 5]]
    """
    numbers, bounds, _ = _numbers(texts)
    runs = np.empty_like(numbers)
    for parity, (own, _) in enumerate(_alternate_runs(numbers, bounds)):
        runs[parity::2] = own
    return runs, bounds


def _measure(texts: pa.Array) -> tuple[Ints, Ints]:
    """Do the work of `measure_runs` on one batch."""
    numbers, bounds, bad = _numbers(texts)
    sums = []
    for runs, own_bounds in _alternate_runs(numbers, bounds):
        if runs.min(initial=0) < 0:
            bad[np.searchsorted(own_bounds, np.flatnonzero(runs < 0), side="right") - 1] = True
        sums.append(sums_between(runs, own_bounds))
    even, odd = sums
    areas = np.where(bounds[:-1] % 2, even, odd)  # every second run of a text is inside its mask
    return np.where(bad, -1, even + odd), np.where(bad, 0, areas)


def _alternate_runs(numbers: Ints, bounds: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Yield the runs at the even places and then at the odd ones, with each text's bounds in them.

    They are kept apart, since numpy's running sum is five times as fast on adjacent numbers.
    """
    firsts = bounds[:-1]
    for parity in (0, 1):
        steps, own_bounds = numbers[parity::2].copy(), (bounds - parity + 1) // 2
        leading = firsts[firsts % 2 == parity]
        steps[leading // 2] = 0  # the third run is written in full, not as a step from the first
        # Taking each text's total off the next text's first step lets one running sum serve all.
        starts = own_bounds[:-1][own_bounds[:-1] < own_bounds[1:]]
        steps[starts[1:]] -= np.add.reduceat(steps, starts)[:-1]
        runs = np.cumsum(steps)  # in place, it would hold the GIL
        runs[leading // 2] = numbers[leading]
        yield runs, own_bounds


def _numbers(texts: pa.Array) -> tuple[Ints, Ints, Bools]:
    """Return the numbers in some texts, the bounds of each text's, and which texts are damaged."""
    characters, bounds = text_bytes(texts)
    code = characters - np.uint8(ord("0"))
    lasts = bounds[1:] - 1
    goes_on = code >= 32  # with the sixth bit, a character is not the last of its number
    bad = goes_on[lasts]
    goes_on[lasts] = False
    # The fifth bit of a number's last character is its sign.
    numbers = ((code[~goes_on] ^ 16).view(np.int8) - 16).astype(np.int64)

    # Few numbers have further characters. Those are shifted in, from the highest to the lowest.
    further = np.flatnonzero(goes_on)
    highest = np.flatnonzero(~goes_on[further + 1])
    at = further[highest]
    number = at - highest
    for _ in range(1, _LONGEST_NUMBER):
        numbers[number] = numbers[number] * 32 + (code[at] & 31)
        longer = np.flatnonzero(goes_on[at - 1])
        at, number = at[longer] - 1, number[longer]
    too_long, invalid = at, further[code[further] > 63]
    bad[np.searchsorted(lasts, np.concatenate([too_long, invalid]))] = True
    return numbers, bounds - np.searchsorted(further, bounds), bad
