"""Matches predicted entities to true ones, and gives each mistake a type."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints

MEANINGS = {
    "boundary": "A true and a predicted entity overlap, but start or end elsewhere",
    "type": "The same words, with another type",
    "missed": "A true entity on which there is no wrong prediction",
    "spurious": "A predicted entity on no true one that was missed",
}
BOUNDARY, TYPE, MISSED, SPURIOUS = range(len(MEANINGS))
PLACE = ["sample", "start", "end"]


def same_in(ours: pd.DataFrame, theirs: pd.DataFrame, columns: list[str]) -> Ints:
    """Return the position of a row of `theirs` that equals each of `ours` in columns, or -1."""
    known = theirs[columns].assign(partner=np.arange(len(theirs))).drop_duplicates(columns)
    partners = ours[columns].merge(known, how="left", on=columns)["partner"]
    return partners.fillna(-1).to_numpy(dtype=np.int64)


def mistakes(ours: pd.DataFrame, theirs: pd.DataFrame, alone: int) -> tuple[Ints, Ints]:
    """Return the type of error of each unmatched entity, and its partner on the other side.

    Args:
        ours: The true entities that were not found, or the false alarms.
        theirs: The other of those two.
        alone: The type of an entity that has no partner, whose position is then -1.
    """
    same_words, overlapping = same_in(ours, theirs, PLACE), _overlapping(ours, theirs)
    kind = np.select([same_words >= 0, overlapping >= 0], [TYPE, BOUNDARY], alone)
    return kind, np.where(same_words >= 0, same_words, overlapping)


def _overlapping(ours: pd.DataFrame, theirs: pd.DataFrame) -> Ints:
    """Return the position of an entity of `theirs` that overlaps each of `ours`, or -1."""
    if theirs.empty:
        return np.full(len(ours), -1)
    (start, end), (other_start, other_end) = _on_one_line(ours), _on_one_line(theirs)
    order = np.argsort(other_start, kind="stable")
    # Of those that start before an entity ends, the one that reaches furthest overlaps if any does.
    reach = np.maximum.accumulate(other_end[order])
    furthest = np.maximum.accumulate(np.where(other_end[order] == reach, np.arange(len(order)), 0))
    last = np.searchsorted(other_start[order], end) - 1
    return np.where((last >= 0) & (reach[last] > start), order[furthest[last]], -1)


def _on_one_line(entities: pd.DataFrame) -> tuple[Ints, Ints]:
    """Return the starts and ends as if all the texts followed each other, far apart."""
    base = entities["sample"].to_numpy(dtype=np.int64) << 32
    return base + entities["start"].to_numpy(), base + entities["end"].to_numpy()
