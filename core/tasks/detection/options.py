"""The choices in the COCO protocol: IoU thresholds, ranges of size, and caps on detections."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.options import Option, read_number, read_numbers, write_numbers
from slicewise.core.phrases import quoted
from slicewise.core.tasks.detection.protocol import COCO_CAPS, COCO_IOUS, COCO_SIZES, NO_UPPER_AREA

Sizes = Mapping[str, tuple[float, float]]  # each name's least and largest area

MOST_IOUS, MOST_SIZES, MOST_CAPS = 32, 12, 12
_LARGEST_CAP = 10**9
_SIZE_NAME = re.compile(r"[\w-]{1,30}")
_SIZES_FORM = "Write areas in square pixels, as small=0:1024,large=1024: ."


def _read_ious(text: str) -> list[float]:
    if ":" not in text:
        return read_numbers(text)
    ends = [read_number(word) for word in text.split(":")]
    first, last, step = (*ends, 0.05)[:3]
    steps = (last - first) / step if step > 0 else np.nan
    if len(ends) > 3 or not 0 <= steps < MOST_IOUS or abs(steps - round(steps)) > 1e-6:
        raise SlicewiseError(
            f"The range {quoted(text)} cannot be used. Write first:last:step, such as "
            f"0.5:0.95:0.05, for at most {MOST_IOUS} thresholds."
        )
    # Built as pycocotools builds its own, where an IoU of 0.9 passes 0.8999999999999999.
    return list(np.linspace(first, last, round(steps) + 1))


def _read_sizes(text: str) -> dict[str, tuple[float, float]]:
    sizes = {}
    for entry in filter(str.strip, text.split(",")):
        parts = re.fullmatch(r"\s*(.*?)\s*=\s*([^:]*?)\s*:\s*([^:]*?)\s*", entry)
        if parts is None or parts[1] in sizes:
            raise SlicewiseError(f"The size {quoted(entry)} cannot be used. {_SIZES_FORM}")
        sizes[parts[1]] = read_number(parts[2] or "0"), read_number(parts[3] or "inf")
    return sizes


def _checked_ious(given: Sequence[float]) -> tuple[float, ...]:
    ious = tuple(sorted({float(each) for each in given}))
    if not 0 < len(ious) <= MOST_IOUS or not all(0.01 <= each <= 1 for each in ious):
        raise SlicewiseError(
            f"The IoU thresholds ({write_numbers(ious)}) cannot be used. "
            f"Give 1 to {MOST_IOUS} of them, from 0.01 to 1."
        )
    return ious


def _checked_sizes(given: Mapping[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    sizes = {name: (float(a), float(min(b, NO_UPPER_AREA))) for name, (a, b) in given.items()}
    if len(sizes) > MOST_SIZES:
        raise SlicewiseError(f"{len(sizes)} sizes are too many. Give at most {MOST_SIZES}.")
    for name, (low, high) in sizes.items():
        if name == "all" or not _SIZE_NAME.fullmatch(name):
            raise SlicewiseError(f"A size cannot be called {quoted(name)}. Use another short word.")
        if not 0 <= low < high:
            raise SlicewiseError(f"The size {quoted(name)} holds no area. {_SIZES_FORM}")
    return sizes


def _checked_caps(given: Sequence[float]) -> tuple[int, ...]:
    whole = all(1 <= each <= _LARGEST_CAP and each == int(each) for each in given)
    if not 0 < len(given) <= MOST_CAPS or not whole:
        raise SlicewiseError(
            f"The detection caps ({write_numbers(given)}) cannot be used. "
            f"Give 1 to {MOST_CAPS} whole numbers, such as 1,10,100."
        )
    return tuple(sorted({int(each) for each in given}))


def _are_evenly_spaced(ious: Sequence[float]) -> bool:
    return len(ious) > 3 and bool(np.ptp(np.diff(ious)) < 1e-9)


def _write_ious(ious: Sequence[float]) -> str:
    if _are_evenly_spaced(ious):
        return f"{ious[0]:g}:{ious[-1]:g}:{ious[1] - ious[0]:g}"
    return write_numbers(ious)


def _describe_ious(ious: Sequence[float]) -> str:
    if _are_evenly_spaced(ious):
        return f"overlap {ious[0]:g} to {ious[-1]:g} in {len(ious)} steps"
    return f"overlap {write_numbers(ious)}"


def _write_sizes(sizes: Sizes) -> str:
    return ", ".join(
        f"{name}={low:g}:" if high == NO_UPPER_AREA else f"{name}={low:g}:{high:g}"
        for name, (low, high) in sizes.items()
    )


def _describe_sizes(sizes: Sizes) -> str:
    starts = ", ".join(f"{name} from {low:g}" for name, (low, _) in sizes.items())
    return f"sizes {starts}" if starts else ""


IOUS: Option[Sequence[float]] = Option(
    name="ious",
    label="IoU thresholds",
    help="The thresholds of IoU, or of OKS for keypoints: a list, or first:last:step.",
    default=COCO_IOUS,
    read=_read_ious,
    check=_checked_ious,
    write=_write_ious,
    describe=_describe_ious,
    metavar="X[,X]|A:B:STEP",
)
SIZES: Option[Sizes] = Option(
    name="sizes",
    label="Size ranges",
    help="Named ranges of area in square pixels, such as far=:400,near=400: .",
    default=COCO_SIZES,
    read=_read_sizes,
    check=_checked_sizes,
    write=_write_sizes,
    describe=_describe_sizes,
    metavar="NAME=A:B[,...]",
)
CAPS: Option[Sequence[int]] = Option(
    name="caps",
    label="Detection caps",
    help="How many detections are kept for each image and class.",
    default=COCO_CAPS,
    read=read_numbers,
    check=_checked_caps,
    write=write_numbers,
    describe=lambda caps: f"caps {write_numbers(caps)}",
    metavar="N[,N]",
)
