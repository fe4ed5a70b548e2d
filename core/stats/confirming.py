"""Finding subgroups with a high mean on half of the data, and confirming them on the other half."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.stats.contrast import NO_EXCESS, Excess, Observed, above, above_the_rest
from slicewise.core.stats.multiple_testing import benjamini_hochberg
from slicewise.core.stats.proportions import TAIL
from slicewise.core.stats.subgroups import Coded, Subgroup, members, shortlist, wider

_SAME_FROM = 0.5  # two subgroups count as the same from this intersection over union
_WITHIN_FROM = 0.8  # a subgroup lies within another that holds this share of its rows
# A real finding has several narrower variants on the shortlist, and none may displace it by luck.
_TAIL_OF_A_TERM = TAIL / 10


@dataclass(frozen=True, slots=True)
class Confirmed:
    """A subgroup whose high mean was confirmed on the held-out half.

    Attributes:
        subgroup: The terms that define it.
        z: The test statistic against the other rows of the held-out half.
        p_value: That test's p-value, after the Benjamini-Hochberg correction.
        alike: Other confirmed subgroups that hold nearly the same rows.
    """

    subgroup: Subgroup
    z: float
    p_value: float
    alike: list[Subgroup] = field(default_factory=list)


def held_out_half(groups: Ints, seed: int) -> Bools:
    """Return a mask of the rows in a random half of the groups, given each row's group."""
    present = np.flatnonzero(np.bincount(groups))
    held = np.zeros(present[-1] + 1, dtype=bool)
    held[present] = np.random.default_rng(seed).permutation(len(present)) % 2 == 0
    return held[groups]


def confirmed_subgroups(
    columns: Sequence[Coded],
    values: Floats,
    groups: Ints,
    held_out: Bools,
    *,
    depth: int,
    level: float | None = None,
    weights: Floats | None = None,
    screened: int = 0,
) -> tuple[list[Confirmed], int]:
    """Find the subgroups whose mean value is significantly above that of the other rows.

    Args:
        columns: The attributes that subgroups are made from.
        values: Each row's value, such as 1 for a failure.
        groups: Each row's group. Rows of one group need not be independent.
        held_out: The rows that are kept out of the search, and used to test what it proposes.
        depth: The most attributes that one subgroup may combine, from 1 to 3.
        level: If given, a subgroup's mean must also be significantly above this.
        weights: Each row's weight, if the means are weighted. They are above 0, and 1 on average.
        screened: The number of subgroups that were scored to choose the columns. They count as
            searched.

    Returns:
        The distinct confirmed subgroups, strongest first, and the number that were searched.
    """
    if not columns or held_out.all() or not held_out.any():
        return [], screened
    own_groups = groups if np.bincount(groups).max() > 1 else None
    searched_rows, held_rows = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    searched_weights, held_weights = (
        None if weights is None else weights[rows] for rows in (searched_rows, held_rows)
    )
    proposed, searched = shortlist(
        _take_rows(columns, searched_rows), values[searched_rows], depth, level, searched_weights
    )
    searched += screened
    if not proposed:
        return [], searched
    held = _HeldOutHalf(
        _take_rows(columns, held_rows),
        Observed(
            values[held_rows], None if own_groups is None else own_groups[held_rows], held_weights
        ),
    )
    tests = [held.test(each, level) for each in proposed]
    p_values = benjamini_hochberg(np.array([each.p_value for each in tests]))
    passing = [
        Confirmed(each, test.z, float(p_value))
        for each, test, p_value in zip(proposed, tests, p_values, strict=True)
        if p_value < TAIL
    ]
    passing = _among_all_searched(passing, columns, Observed(values, own_groups, weights), searched)
    confirmed = {each.subgroup for each in passing}
    passing = [each for each in passing if held.needs_its_terms(each.subgroup, confirmed)]
    ranked = sorted(passing, key=lambda each: (-each.z, len(each.subgroup)))
    return held.distinct(ranked, TAIL / len(proposed), level), searched


def _take_rows(columns: Sequence[Coded], rows: Ints) -> list[Coded]:
    return [Coded(each.codes[rows], each.options) for each in columns]


def _among_all_searched(
    passing: list[Confirmed], columns: Sequence[Coded], both: Observed, searched: int
) -> list[Confirmed]:
    """Keep the findings that are significant on all rows, corrected for every subgroup searched."""
    if not passing:
        return []
    parts = (both.totals(members(columns, each.subgroup)) for each in passing)
    p_values = np.array([above_the_rest(part, both.every).p_value for part in parts])
    adjusted = benjamini_hochberg(p_values) * max(searched / len(passing), 1)
    return [each for each, p_value in zip(passing, adjusted, strict=True) if p_value < TAIL]


class _HeldOutHalf:
    """The rows that the search did not see, and the tests of subgroups on them."""

    def __init__(self, columns: Sequence[Coded], observed: Observed) -> None:
        self._columns, self._observed = columns, observed
        self._terms: dict[Subgroup, Bools] = {}

    def _members(self, subgroup: Subgroup) -> Bools:
        for term in subgroup:
            if (term,) not in self._terms:
                self._terms[(term,)] = members(self._columns, (term,))
        return np.asarray(np.logical_and.reduce([self._terms[(term,)] for term in subgroup]))

    def test(self, subgroup: Subgroup, level: float | None, among: Bools | None = None) -> Excess:
        """Test a subgroup's mean against the rest and any `level`, within the rows `among`."""
        inside, observed = self._members(subgroup), self._observed
        whole = observed.every if among is None else observed.totals(among)
        part = observed.totals(inside if among is None else inside & among)
        contrast = above_the_rest(part, whole)
        if level is None:
            return contrast
        return contrast if above(part, level, whole).p_value < TAIL else NO_EXCESS

    def needs_its_terms(self, subgroup: Subgroup, confirmed: set[Subgroup]) -> bool:
        """Return whether a subgroup is worse than the rest of each wider confirmed subgroup."""
        parents = (self._members(each) for each in wider(subgroup) if each in confirmed)
        return all(self.test(subgroup, None, each).p_value < _TAIL_OF_A_TERM for each in parents)

    def distinct(
        self, ranked: list[Confirmed], tail: float, level: float | None
    ) -> list[Confirmed]:
        """Drop the findings that stronger ones explain, and list near copies under `alike`."""
        kept: list[Confirmed] = []
        for each in ranked:
            inside = self._members(each.subgroup)
            earlier = [self._members(finding.subgroup) for finding in kept]
            shares = [(inside & other).sum() / (inside | other).sum() for other in earlier]
            if not kept or (max(shares) < _SAME_FROM and self._is_new(each, earlier, tail, level)):
                kept.append(each)
            elif max(shares) >= _SAME_FROM:
                kept[int(np.argmax(shares))].alike.append(each.subgroup)
        return kept

    def _is_new(
        self, new: Confirmed, earlier: list[Bools], tail: float, level: float | None
    ) -> bool:
        """Return whether a finding holds outside the earlier ones, or is a worse part of one."""
        explained = np.logical_or.reduce(earlier)
        if self.test(new.subgroup, level, ~explained).p_value < tail:
            return True
        inside = self._members(new.subgroup)
        around = max(earlier, key=lambda other: int((inside & other).sum()))
        is_within = (inside & around).sum() >= _WITHIN_FROM * inside.sum()
        return bool(is_within) and self.test(new.subgroup, None, around).p_value < tail
