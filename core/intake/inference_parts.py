"""Combines a model's inferences that arrive in several files, or in several uploads over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from slicewise.core.arrays import is_among
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Inferences, InferencesInfo, fingerprints


@dataclass(frozen=True, slots=True, kw_only=True)
class Effect:
    """What an upload would do to the inferences that a model already has.

    Attributes:
        added: The number of samples that had no inference.
        replaced: The number of samples whose inference would change.
        kept: The number of samples that the upload does not mention, and whose inference stays.
    """

    added: int
    replaced: int
    kept: int = 0


def effect_of(new: Inferences, current: Inferences | None) -> Effect:
    """Count what `new` inferences would change in a model's `current` ones, if it has any."""
    if current is None:
        return Effect(added=len(new.ids), replaced=0)
    places = current.ids.get_indexer(new.ids)
    is_known = places >= 0
    places = places[is_known]
    ours, theirs = (fingerprints(each.rows, len(each.ids)) for each in (new, current))
    differs = (ours[is_known] != theirs[places]) | (new.failed[is_known] != current.failed[places])
    differs |= _interpretation(new) != _interpretation(current)
    kept = len(current.ids) - len(places)
    return Effect(added=int((~is_known).sum()), replaced=int(differs.sum()), kept=kept)


def _interpretation(inferences: Inferences) -> dict[str, object]:
    """Return the info that says how the rows are read. If it changes, every inference does."""
    return {key: value for key, value in inferences.info.items() if key not in ("notes", "whole")}


def as_further_part(new: Inferences, current: Inferences) -> Inferences | None:
    """Return the part of `new` to add to `current`, if the two have rows for different samples.

    The result is None if they overlap, or if either has no rows. A file of detections covers every
    image, and finds nothing in those of the other parts, so those images are taken out of `new`.
    """
    ours, theirs = new.answered, current.answered
    if not len(ours) or not len(theirs) or is_among(ours, theirs).any():
        return None
    return new.without(theirs)


def current_inferences(revisions: Sequence[Inferences]) -> Inferences:
    """Return each sample's latest inference, given the revisions from oldest to newest.

    Raises:
        SlicewiseError: If revisions that have to be combined differ in columns or score type.
    """
    current = revisions[-1]
    for newer, older in pairwise(reversed(revisions)):
        if newer.shared_info.get("whole"):  # it replaces all the earlier revisions
            break
        rest = older.without(current.ids)
        if len(rest.ids):
            current = _joined(rest, current)
    return current


def _joined(older: Inferences, newer: Inferences) -> Inferences:
    if older.shared_info["layout"] != newer.shared_info["layout"]:
        raise SlicewiseError(
            "These inferences have other columns or another score type than those the model "
            "already has for other samples. Upload them in the same form, or for all samples."
        )
    moved = newer.rows.assign(sample=newer.rows["sample"] + len(older.ids))
    rows = pd.concat([older.rows, moved], ignore_index=True)
    for name in newer.rows.select_dtypes("category").columns:
        rows[name] = rows[name].astype("category")
    notes = [*older.shared_info["notes"], *newer.shared_info["notes"]]
    return Inferences(
        ids=older.ids.append(newer.ids),
        failed=np.concatenate([older.failed, newer.failed]),
        rows=rows,
        info=newer.info | InferencesInfo(notes=list(dict.fromkeys(notes))),
    )
