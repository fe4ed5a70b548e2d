"""Matching one file's sample ids to another's. Ids are text: 007 is not 7."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Ints
from slicewise.core.readers.findings import Findings


def as_index(ids: pa.Array | list[str]) -> pd.Index:
    return pd.Index(pd.array(ids, dtype="str"))


def places_among(ids: pa.Array, known: pa.Array) -> Ints:
    """Return each id's position among the known ones, or -1."""
    return np.array(pc.fill_null(pc.index_in(ids, known), -1), dtype=np.int64)


def match_ids(ids: pd.Index, known: pd.Index, findings: Findings) -> Ints:
    """Like `places_among`, for unique ids, and joining 1.0 to 1 unless that merges two samples."""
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
