"""Outputs that are one number, or one text."""

import math
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.robustness.relations.outputs.base import (
    CHANGED,
    KEPT,
    ROUNDING,
    WRONG_WAY,
    Answer,
    Case,
    Compared,
    Outputs,
    alone,
    finite,
    plain,
)

_LONGEST_SHOWN = 80


def number_result(old: float, new: float, direction: int, tolerance: float) -> str:
    """Return whether a number kept its relation, changed, or went the wrong way.

    Args:
        old: The expected number.
        new: The actual number.
        direction: 1 if it may only rise, -1 if it may only fall, and 0 if it must stay.
        tolerance: How far it may move otherwise, beyond the rounding error of floats.

    >>> number_result(5, 7, 0, 1), number_result(5, 7, 1, 0), number_result(5, 7, -1, 1)
    ('changed', 'kept', 'went the wrong way')
    """
    loss = direction * (old - new) if direction else abs(old - new)
    # Whole numbers fit float32 too, but they carry no rounding error.
    is_float32 = (old % 1 or new % 1) and _fits_float32(old) and _fits_float32(new)
    rounding = (ROUNDING if is_float32 else 1e-13) * max(abs(old), abs(new))
    if loss <= tolerance + rounding:
        return KEPT
    return WRONG_WAY if direction else CHANGED


def _fits_float32(number: float) -> bool:
    return abs(number) < 1e38 and float(np.float32(number)) == number


class Numbers(Outputs):
    """The output of a regression model: one number for each input."""

    form = "a number"
    tolerance_meaning = "how far the number may move"
    most_tolerance = math.inf
    can_rise = True

    def _answer(self, given: Any) -> Answer:
        return finite(alone(plain(given)))

    def compare(self, cases: Sequence[Case], positive: str | None) -> Compared:
        rows = []
        for case in cases:
            tolerance = self.tolerance_of(case.step)
            result = number_result(case.expected, case.actual, case.direction, tolerance)
            rows.append((result, f"{case.expected:.6g} → {case.actual:.6g}"))
        return {"units": pd.DataFrame(rows, columns=["result", "answer"])}


class Texts(Outputs):
    """The output of a model that writes one text for each input."""

    form = "a text"
    tolerance_meaning = "the share of the words that may differ"

    def _answer(self, given: Any) -> Answer:
        if not isinstance(text := alone(plain(given)), str):
            raise TypeError
        return text.encode(errors="replace").decode()

    def compare(self, cases: Sequence[Case], positive: str | None) -> Compared:
        rows = []
        for case in cases:
            differs = _difference(case.expected, case.actual) > self.tolerance_of(case.step)
            words = f"{_truncated(case.expected)} → {_truncated(case.actual)}"
            rows.append((CHANGED if differs else KEPT, words))
        return {"units": pd.DataFrame(rows, columns=["result", "answer"])}


def _difference(one: str, other: str) -> float:
    """Return the share of the words that differ between two texts.

    Case and spacing do not count, since many models echo those of their input.

    >>> _difference("The cat sat down", "the  cat sat up")
    0.25
    """
    old, new = (text.casefold().split() for text in (one, other))
    return 0 if old == new else round(1 - SequenceMatcher(None, old, new, False).ratio(), 12)


def _truncated(text: str) -> str:
    return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 1]}…"
