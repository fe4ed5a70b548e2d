"""Matches one file's sample ids to another's. Ids are compared as text, so 007 is not 7."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Ints
from slicewise.core.readers.files.findings import Findings


def as_index(ids: pa.Array | list[str]) -> pd.Index:
    """Return ids as a pandas index of strings."""
    return pd.Index(pd.array(ids, dtype="str"))


def places_among(ids: pa.Array, known: pa.Array) -> Ints:
    """Return the index in `known` of each of `ids`, or -1 for one that is absent."""
    return np.array(pc.fill_null(pc.index_in(ids, known), -1), dtype=np.int64)


def match_ids(ids: pd.Index, known: pd.Index, findings: Findings) -> Ints:
    """Return the index in `known` of each of `ids`, or -1, also matching 1.0 to 1.

    The looser match is not made where it would merge two samples.

    Args:
        ids: A file's ids, without repeats.
        known: The ground truth's ids, without repeats.
        findings: Where a looser match is noted.
    """
    if ids.equals(known):
        return np.arange(len(ids))
    ours, theirs = pa.array(ids), pa.array(known)
    places = places_among(ours, theirs)
    if (places >= 0).all():
        return places
    ours, theirs = _without_decimals(ours), _without_decimals(theirs)
    loose = places_among(ours, theirs)
    joined = (places < 0) & (loose >= 0)
    if joined.any():
        joined &= ~as_index(ours).duplicated(keep=False)
        joined &= ~as_index(theirs).duplicated(keep=False)[loose]
    if joined.any():
        first = int(np.argmax(joined))
        findings.note(
            f"ids such as {ids[first]!r} were joined to the ground truth's {known[loose[first]]!r}."
        )
    return np.where(joined, loose, places)


def _without_decimals(ids: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(ids, r"^(-?\d+)[.,]0+$", r"\1")
