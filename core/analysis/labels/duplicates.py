"""Samples or objects that are the same, or nearly so, and have different labels."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.model.dataset_columns import DatasetColumns
from slicewise.core.model.embeddings import LEAST_LENGTH_SCALED, Embeddings, Vectors
from slicewise.core.model.neighbours import neighbourhoods, squared_distances, usual_spacing

# Squared distances between vectors of length 1, which are twice their cosine distances.
_ROUNDING, _FARTHEST = 1e-5, 0.1
_SHARE_OF_SPACING, _NTH_NEAREST, _CROWD = 0.13, 5, 20
_ROWS_PROBED, _LEAST_WORDS, _LEAST_DISTINCT = 200, 3, 0.25


def conflicts_among_vectors(
    embeddings: Embeddings, rows: Ints, labels: Floats, tolerance: float
) -> pd.DataFrame:
    """Return the rows whose label is not that of most of their near-duplicates.

    A row votes too, so both rows of a pair are returned, but of three only the odd one out. Two
    rows are near-duplicates if they are far closer than neighbours are, overall and around them.

    Args:
        embeddings: The vectors.
        rows: The positions of those that are searched.
        labels: A number for the label of each row of `embeddings`.
        tolerance: By how much two labels may differ, and count as the same.

    Returns:
        Each such `row`, its nearest `twin` with another label, and their cosine `similarity`.
    """
    vectors, rows = embeddings.vectors, rows[embeddings.known[rows]]
    if embeddings.length < LEAST_LENGTH_SCALED or not len(rows):
        # With so few coordinates, unlike samples are often close by chance.
        keys = np.unique(vectors[rows], axis=0, return_inverse=True)[1]
        return conflicts_among_copies(keys, rows, labels, tolerance)
    spacing = usual_spacing(vectors, rows, nth=_NTH_NEAREST, beyond=_ROUNDING)
    reach = np.clip(_SHARE_OF_SPACING * spacing, _ROUNDING, _FARTHEST)
    most_near = np.ones(len(vectors), dtype=np.int64)
    twin, distance = np.full(len(vectors), -1), np.zeros(len(vectors))
    for members in neighbourhoods(vectors, rows):
        own = vectors[members]
        distances = squared_distances(own, own)
        at = np.flatnonzero((distances <= reach).sum(axis=1) > 1)
        judged, distances = members[at], distances[at]
        is_near = distances <= np.clip(_local_reach(distances), _ROUNDING, reach)[:, None]
        against = is_near & (abs(labels[judged, None] - labels[members]) > tolerance)
        near, nearest = is_near.sum(axis=1), np.where(against, distances, np.inf).argmin(axis=1)
        twins = np.where(2 * against.sum(axis=1) >= near, members[nearest], -1)
        # A row lies in two sets, and is judged in the one that has more of its near-duplicates.
        at = np.flatnonzero(near > most_near[judged])
        most_near[judged[at]], twin[judged[at]] = near[at], twins[at]
        distance[judged[at]] = distances[at, nearest[at]]
    found = np.flatnonzero(twin >= 0)
    return pd.DataFrame({"row": found, "twin": twin[found], "similarity": 1 - distance[found] / 2})


def _local_reach(distances: Vectors) -> Floats:
    """Return how far a near-duplicate of each row may be, given how crowded its surroundings are.

    In a crowded part, such as that of nearly blank images, unlike samples are close too.
    """
    if distances.shape[1] <= _CROWD:
        return np.full(len(distances), np.inf)
    others = np.where(distances > _ROUNDING, distances, np.inf)
    return np.asarray(_SHARE_OF_SPACING * np.partition(others, _CROWD - 1)[:, _CROWD - 1])


def conflicts_among_copies(
    keys: Ints, rows: Ints, labels: Floats, tolerance: float
) -> pd.DataFrame:
    """Return what `conflicts_among_vectors` does, where rows with equal `keys` are duplicates."""
    by_key = pd.Series(labels[rows]).groupby(keys)
    is_mixed = (by_key.transform("max") - by_key.transform("min") > tolerance).to_numpy()
    rows, keys, twin = rows[is_mixed], keys[is_mixed], np.full(len(labels), -1)
    for places in pd.Series(keys).groupby(keys).indices.values():
        copies = rows[places]
        copies = copies[np.argsort(labels[copies], kind="stable")]
        own = labels[copies]
        alike = own.searchsorted(own + tolerance, side="right") - own.searchsorted(own - tolerance)
        commonest = alike.argmax()
        farthest = np.where(own - own[0] > own[-1] - own, 0, -1)
        other = np.where(abs(own - own[commonest]) > tolerance, commonest, farthest)
        twin[copies] = np.where(2 * alike <= len(own), copies[other], -1)
    found = np.flatnonzero(twin >= 0)
    return pd.DataFrame({"row": found, "twin": twin[found], "similarity": 1.0})


def text_keys(facts: DatasetColumns, samples: Ints) -> Ints | None:
    """Return a number for each sample that is equal for equal texts, whatever their case or spaces.

    Every column of prose counts, since one premise with two hypotheses is two samples. An empty
    text equals no other. The result is None if the samples are not texts, or if the texts repeat so
    much that they must be a template or a category, and not what tells samples apart.
    """
    if facts.text_column is None or facts.locators.are_images:
        return None
    described = facts.metadata.drop(columns=facts.truth_columns, errors="ignore")
    inputs: pd.DataFrame = described.select_dtypes("str")
    first = inputs.head(_ROWS_PROBED)
    prose = [name for name in first if first[name].str.count(r"\S+").mean() >= _LEAST_WORDS]
    texts = inputs[list(dict.fromkeys([facts.text_column, *prose]))].iloc[samples].fillna("")
    texts = texts.apply(_normalised)
    keys = texts.groupby(list(texts.columns), sort=False).ngroup().to_numpy()
    if keys.max() + 1 < _LEAST_DISTINCT * len(keys):
        return None
    return np.where(texts[facts.text_column] == "", -1 - np.arange(len(samples)), keys)


def _normalised(texts: pd.Series) -> pd.Series:
    return texts.str.normalize("NFKC").str.lower().str.replace(r"\s+", " ", regex=True).str.strip()
