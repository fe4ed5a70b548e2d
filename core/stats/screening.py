"""Picking, from thousands of features such as words, the few that are worth a place in a search."""

from typing import TYPE_CHECKING

import numpy as np

from slicewise.core.arrays import Floats, Ints
from slicewise.core.stats.subgroups import z_scores

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_PICKED = 8
# To stand out among thousands on all rows takes a z of over 4, which is about 3 on half of them.
_LEAST_Z = 2.75


def telling_features(
    held: "csr_array", owners: Ints, values: Floats, level: float | None, weights: Floats | None
) -> tuple[list[int], int]:
    """Pick the features whose rows have the highest mean value, by the search's own z-score.

    Each pick's rows are set aside, so that the features that go with it do not crowd out others.

    Args:
        held: A row for each owner and a column for each feature, true where the owner has it.
        owners: The owner of each row, such as the sample of each unit.
        values: Each row's value.
        level: If given, a feature's mean must also stand out above this.
        weights: Each row's weight, 1 on average, if the means are weighted.

    Returns:
        The picked columns, and the number of features that were scored.
    """
    own = np.ones(len(values)) if weights is None else weights
    terms = [own, own * values, own * values**2, *([] if weights is None else [own**2])]
    by_owner = np.column_stack([np.bincount(owners, each, held.shape[0]) for each in terms])
    sums, totals = (held.T @ by_owner).T, by_owner.sum(axis=0)
    z = z_scores(sums, totals, level)
    scored, left = int(np.isfinite(z).sum()), np.ones(held.shape[0], dtype=bool)
    picked: list[int] = []
    while len(picked) < _MOST_PICKED and z.max(initial=0) >= _LEAST_Z:
        picked.append(int(z.round(9).argmax()))
        taken = np.flatnonzero(held[:, [picked[-1]]].toarray().ravel() & left)
        left[taken] = False
        sums = sums - (held[taken].T @ by_owner[taken]).T
        totals = totals - by_owner[taken].sum(axis=0)
        z = z_scores(sums, totals, level)
    return picked, scored
