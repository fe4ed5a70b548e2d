"""Checks scores that are meant to be probabilities."""

import numpy as np

from slicewise.core.arrays import Bools, Floats
from slicewise.core.messages import option_hint
from slicewise.core.readers.files.findings import Findings

_ROUNDING = 1e-3

NO_PROBABILITY = (
    "Probabilities run from 0 to 1. Divide percentages by 100, or say what kind of score this is"
    + option_hint("--score-type", "logit, raw or distance")
    + "."
)


def beyond_probability(scores: Floats) -> Bools:
    """Return a mask of the scores that are outside 0 to 1 by more than a rounding error."""
    return (scores < -_ROUNDING) | (scores > 1 + _ROUNDING)


def clipped_to_probability(scores: Floats, findings: Findings) -> Floats:
    """Clip scores such as 1.00001 to the range 0 to 1, with a note in `findings` if any changes."""
    if not ((scores < 0) | (scores > 1)).any():
        return scores
    findings.note("probabilities a rounding error outside 0 to 1 were read as 0 or 1.")
    return np.clip(scores, 0, 1)
