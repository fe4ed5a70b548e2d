"""Checking and decoding COCO's compressed run-length masks, many at once.

pycocotools does not check them, and it hangs on a mask whose runs do not cover its image. It also
decodes only whole images.

Each run is written as its difference from the last run but one, in characters of five bits. The
lowest bits come first, and a sixth bit says that another character follows.
"""

from collections.abc import Sequence

import numpy as np

from slicewise.core.arrays import Bools, Ints

_CHARACTERS_AT_ONCE = 200_000  # the working arrays then stay in the processor's cache
_LONGEST_NUMBER = 6  # in characters


def measure_runs(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """Check some compressed run lengths, and count their pixels.

    Returns:
        For each text, the number of pixels that its runs cover, or -1 if it is damaged. Then, for
        each, the number that are inside the mask.

    >>> [each.tolist() for each in measure_runs(["1231", "12~", ""])]
    [[9, -1, -1], [5, 0, 0]]
    """
    # "~" is no valid character, so an empty or non-ASCII text is reported as damaged.
    texts = [text if text and text.isascii() else "~" for text in texts]
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths) // _CHARACTERS_AT_ONCE)) + 1
    pixels, areas = np.zeros((2, len(texts)), dtype=np.int64)
    for first, stop in zip([0, *cuts], [*cuts, len(texts)], strict=True):
        if stop > first:
            part = slice(first, stop)
            pixels[part], areas[part] = _measure("".join(texts[part]), lengths[part])
    return pixels, areas


def _measure(text: str, lengths: Ints) -> tuple[Ints, Ints]:
    """Do the work of `measure_runs` on several texts of these lengths, joined into one."""
    numbers, firsts, bad = _numbers(text, lengths)
    pixels, areas = numbers[firsts], np.zeros(len(firsts), dtype=np.int64)
    bad |= pixels < 0
    numbers[firsts] = 0  # the third run is written in full, not as a difference from the first
    for parity in (0, 1):
        runs, bounds = _every_other_run(numbers, firsts, parity)
        bad[np.searchsorted(bounds, np.flatnonzero(runs[1:] < 0), side="right") - 1] = True
        sums = np.diff(np.cumsum(runs, out=runs)[bounds])
        pixels += sums
        areas += np.where(firsts % 2 != parity, sums, 0)  # every second run is inside the mask
    return np.where(bad, -1, pixels), np.where(bad, 0, areas)


def runs_of(texts: Sequence[str]) -> list[Ints]:
    """Decode each text into the lengths of its runs. `measure_runs` must have found it sound.

    >>> runs_of(["1231"])[0].tolist()
    [1, 2, 3, 3]
    """
    numbers, firsts, _ = _numbers("".join(texts), np.array([len(text) for text in texts]))
    leading = numbers[firsts]
    numbers[firsts] = 0
    for parity in (0, 1):
        numbers[parity::2] = _every_other_run(numbers, firsts, parity)[0][1:]
    numbers[firsts] = leading
    return np.split(numbers, firsts[1:])


def _every_other_run(numbers: Ints, firsts: Ints, parity: int) -> tuple[Ints, Ints]:
    """Undo the differences at the even or the odd places.

    Returns:
        Those runs after a leading 0, and the bounds of each text's runs among them.
    """
    steps = numbers[parity::2]
    bounds = np.append((firsts - parity + 1) // 2, len(steps))
    runs = np.zeros(len(steps) + 1, dtype=np.int64)
    np.cumsum(steps, out=runs[1:])
    runs[1:] -= np.repeat(runs[bounds[:-1]], np.diff(bounds))
    return runs, bounds


def _numbers(text: str, lengths: Ints) -> tuple[Ints, Ints, Bools]:
    """Return the numbers in joined texts, where each text's begin, and which texts are damaged."""
    code = np.frombuffer(text.encode(), np.uint8) - np.uint8(ord("0"))
    stops = np.cumsum(lengths)
    closes = code < 32  # without the sixth bit, a character is the last of its number
    bad = ~closes[stops - 1]
    bad[np.searchsorted(stops, np.flatnonzero(code > 63), side="right")] = True
    closes[stops - 1] = True
    ends = np.flatnonzero(closes)
    numbers = (code[ends] ^ 16).astype(np.int64) - 16  # the fifth bit of the last is the sign
    longer = np.flatnonzero(~closes[ends - 1])
    for back in range(1, _LONGEST_NUMBER):
        numbers[longer] = numbers[longer] * 32 + (code[ends[longer] - back] & 31)
        longer = longer[~closes[ends[longer] - back - 1]]
    bad[np.searchsorted(stops, ends[longer], side="right")] = True
    return numbers, np.searchsorted(ends, stops - lengths), bad
