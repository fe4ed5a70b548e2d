"""Turning a cluster into a `Region`, and finding the rows that lie in one.

A cluster lasts only until the dataset changes. A region lists the cluster's members, and holds a
ball around them by which later samples join, so it needs no clustering.
"""

import base64
import binascii
import hashlib
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, is_among
from slicewise.core.model.conditions import Condition, Listed, Region, atoms, key_of, with_atoms
from slicewise.core.model.embeddings import LEAST_LENGTH_SCALED, Embeddings, Vectors

_MEMBERS_MEASURED = 15
# Of the radius. The same model's vectors differ by less, from one processor or batch to another.
_SAME_DISTANCE = 0.005


def region_of(embeddings: Embeddings, rows: Ints, name: str, owners: pd.Index) -> Region:
    """Return the region that holds just some rows now, and takes in later ones that are alike.

    Args:
        embeddings: The dataset's embeddings.
        rows: The positions of the members among them. Each has a vector.
        name: The cluster's name.
        owners: The id of each member's sample.
    """
    centre = _centre_of_ball(embeddings, rows)
    distances, keys = embeddings.distances_to(centre), embeddings.keys
    # The ball holds as many rows as there are members, so it errs as often one way as the other.
    around = np.sort(distances)[len(rows) - 1 : len(rows) + 1]
    radius = float(f"{around[np.isfinite(around)].mean():.7g}")
    is_stranger = distances <= radius
    is_stranger[rows] = False
    in_order = rows[keys[rows].argsort()]
    members = keys[in_order].tolist()
    return Region(
        samples=sorted(owners.unique()) if embeddings.of_objects else members,
        objects=members if embeddings.of_objects else None,
        name=name,
        centre=base64.b64encode(centre.astype("<f4").tobytes()).decode(),
        radius=radius,
        outside=sorted(keys[is_stranger]),
        distances=[float(f"{each:.5g}") for each in distances[in_order[:_MEMBERS_MEASURED]]],
    )


def _centre_of_ball(embeddings: Embeddings, rows: Ints) -> Vectors:
    """Return the point whose nearest rows are most nearly these.

    Vectors of length 1 share much with all the others. The direction in which the members' mean
    differs from everyone's then parts them from the rest better than that mean does.
    """
    centre = embeddings.centre_of(rows)
    if embeddings.length >= LEAST_LENGTH_SCALED:
        centre -= embeddings.mean
        centre /= np.linalg.norm(centre) or 1
    return centre.astype(np.float32)


def centre_in(region: Region) -> Vectors | None:
    """Return the centre of a region's ball, or None if its text is damaged."""
    try:
        centre = np.frombuffer(base64.b64decode(region.centre, validate=True), "<f4")
    except (binascii.Error, ValueError):
        return None
    return centre if len(centre) and np.isfinite(centre).all() else None


def taken_in(region: Region, embeddings: Embeddings | None) -> Bools | None:
    """Return a mask of the rows in a region's ball, without those that it was made to leave out.

    The result is None unless the embeddings are of the model that the region was made with, since
    its ball means nothing among another model's vectors.
    """
    centre = centre_in(region)
    if embeddings is None or centre is None or embeddings.length != len(centre):
        return None
    if embeddings.of_objects != (region.objects is not None):
        return None
    distances = embeddings.distances_to(centre)
    if not _has_members_where_they_were(region, embeddings.keys, distances):
        return None
    return (distances <= region.radius) & ~is_among(embeddings.keys, region.outside)


def _has_members_where_they_were(region: Region, keys: pd.Index, distances: Floats) -> bool:
    """Return whether most of the measured members that are left are as far from the centre."""
    members = region.samples if region.objects is None else region.objects
    before = dict(zip(members, region.distances, strict=False))
    rows = np.flatnonzero(is_among(keys, list(before)) & np.isfinite(distances))
    moves = np.abs(distances[rows] - [before[key] for key in keys[rows]])
    return 3 * int((moves <= _SAME_DISTANCE * region.radius).sum()) > 2 * len(rows)


def has_region(condition: Condition) -> bool:
    """Return whether a region is among a condition's terms."""
    return any(isinstance(atom, Region) for atom in atoms(condition))


def first_members(condition: Condition) -> Condition:
    """Return a condition with each region cut down to the members that it was saved with."""

    def listed(atom: Condition) -> Condition:
        return Listed(atom.samples, atom.objects) if isinstance(atom, Region) else atom

    return with_atoms(condition, listed)


def abridged(condition: Condition) -> Condition:
    """Return a condition with each region cut down to its name and a hash, to fit in a URL."""

    def short(atom: Condition) -> Condition:
        if not isinstance(atom, Region):
            return atom
        return Region(samples=[], name=atom.name, centre=_hash(atom), radius=0.0)

    return with_atoms(condition, short)


def _hash(region: Region) -> str:
    return hashlib.sha256(key_of(region)).hexdigest()[:12]


def in_full(condition: Condition, known: Callable[[str], Iterable[Region]]) -> Condition | None:
    """Undo `abridged`, or return None if one of the regions is no longer to be found.

    Args:
        condition: The abridged condition.
        known: Returns the regions that have a given name.
    """

    def whole(atom: Condition) -> Condition:
        if not isinstance(atom, Region) or atom.samples:
            return atom
        return next((each for each in known(atom.name) if _hash(each) == atom.centre), atom)

    found = with_atoms(condition, whole)
    is_lost = any(isinstance(atom, Region) and not atom.samples for atom in atoms(found))
    return None if is_lost else found
