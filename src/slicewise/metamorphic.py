"""Check a model where there are no labels: change its input, and see how its output follows."""

from slicewise.core.robustness.relations.built_in import (
    blur,
    brightness,
    contrast,
    horizontal_flip,
    irrelevant_column,
    jpeg_quality,
    letter_case,
    monotonic_column,
    noise,
    pad,
    quarter_turn,
    resize,
    shift,
    spacing,
    swap_terms,
    typos,
    vertical_flip,
)
from slicewise.core.robustness.relations.relation import Relation
from slicewise.sdk.robustness.stored_run import test
from slicewise.sdk.robustness.streaming import Result, check

__all__ = [
    "Relation",
    "Result",
    "blur",
    "brightness",
    "check",
    "contrast",
    "horizontal_flip",
    "irrelevant_column",
    "jpeg_quality",
    "letter_case",
    "monotonic_column",
    "noise",
    "pad",
    "quarter_turn",
    "resize",
    "shift",
    "spacing",
    "swap_terms",
    "test",
    "typos",
    "vertical_flip",
]
