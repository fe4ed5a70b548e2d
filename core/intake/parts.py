"""A model's inferences that arrive in several files, or over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from slicewise.core.arrays import is_among
from slicewise.core.data import Inferences, fingerprints
from slicewise.core.errors import SlicewiseError


@dataclass(frozen=True, slots=True, kw_only=True)
class Effect:
    """What an upload would do to the inferences that a model has."""

    added: int  # samples that had no output
    replaced: int  # samples whose inference would change
    kept: int = 0  # samples that the upload does not mention, and whose inference stays


def effect_of(new: Inferences, current: Inferences | None) -> Effect:
    if current is None:
        return Effect(added=len(new.ids), replaced=0)
    places = current.ids.get_indexer(new.ids)
    held, places = places >= 0, places[places >= 0]
    ours, theirs = (fingerprints(each.rows, len(each.ids)) for each in (new, current))
    differs = (ours[held] != theirs[places]) | (new.failed[held] != current.failed[places])
    differs |= _meaning(new) != _meaning(current)
    kept = len(current.ids) - len(places)
    return Effect(added=int((~held).sum()), replaced=int(differs.sum()), kept=kept)


def _meaning(inferences: Inferences) -> dict[str, object]:
    return {key: value for key, value in inferences.info.items() if key not in ("notes", "whole")}


def as_further_part(new: Inferences, current: Inferences) -> Inferences | None:
    """Return what to add, if the two answer for different samples.

    A file of detections speaks for every image, finding nothing in those of the other parts.
    """
    ours, theirs = new.answered, current.answered
    if not len(ours) or not len(theirs) or is_among(ours, theirs).any():
        return None
    return new.without(theirs)


def current_inferences(revisions: Sequence[Inferences]) -> Inferences:
    """Return each sample's latest inference, given the revisions from oldest to newest."""
    current = revisions[-1]
    for newer, older in pairwise(reversed(revisions)):
        if newer.info.get("whole"):  # it stands for all of the model's inferences
            break
        rest = older.without(current.ids)
        if len(rest.ids):
            current = _joined(rest, current)
    return current


def _joined(older: Inferences, newer: Inferences) -> Inferences:
    if older.info["layout"] != newer.info["layout"]:
        raise SlicewiseError(
            "These inferences have other columns or another score type than those the model "
            "already has for other samples. Upload them in the same form, or for all samples."
        )
    moved = newer.rows.assign(sample=newer.rows["sample"] + len(older.ids))
    rows = pd.concat([older.rows, moved], ignore_index=True)
    for name in newer.rows.select_dtypes("category").columns:
        rows[name] = rows[name].astype("category")
    notes = [*older.info["notes"], *newer.info["notes"]]
    return Inferences(
        ids=older.ids.append(newer.ids),
        failed=np.concatenate([older.failed, newer.failed]),
        rows=rows,
        info=newer.info | {"notes": list(dict.fromkeys(notes))},
    )
