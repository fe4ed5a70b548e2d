"""A beam search for combinations of attributes whose rows have a high mean value.

It only proposes subgroups. `confirming.py` tests them on other rows.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import prod

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.stats.design_effects import LEAST_GROUPS

Term = tuple[int, int]  # an attribute, and one of its options
Subgroup = tuple[Term, ...]  # sorted, with each attribute at most once
_Scored = tuple[float, Subgroup]  # with its z-score

_ROUNDS = 10
_BEAM = 20  # the number of pairs that are extended to triples
_MOST_PAIRED = 24  # the number of attributes that are combined with others
_LEAST_Z = 2.0
_COST_OF_A_TERM = 0.5


@dataclass(frozen=True, slots=True)
class Coded:
    """One attribute of the rows, and the options by which a subgroup can select on it.

    Attributes:
        codes: Each row's value, as a code from 0.
        options: A row for each option and a column for each code, true where the option includes
            that code.
    """

    codes: Ints
    options: Bools


def members(columns: Sequence[Coded], subgroup: Subgroup) -> Bools:
    """Return a mask of the rows that meet every term of a subgroup."""
    first, *others = (
        columns[at].options[option].take(columns[at].codes) for at, option in subgroup
    )
    for other in others:
        first &= other
    return np.asarray(first)


def wider(subgroup: Subgroup) -> list[Subgroup]:
    """Return every subgroup that has some of this one's terms, but not all."""
    return [part for size in range(1, len(subgroup)) for part in combinations(subgroup, size)]


def shortlist(
    columns: Sequence[Coded],
    values: Floats,
    depth: int,
    level: float | None = None,
    weights: Floats | None = None,
) -> tuple[list[Subgroup], int]:
    """Search for the subgroups that are worth testing on other rows.

    Each round takes the best of each depth and then sets the winner's rows aside, so that the many
    variants of one strong subgroup do not crowd out a weaker one.

    Args:
        columns: The attributes that subgroups are made from.
        values: Each row's value. Subgroups with a high mean are sought.
        depth: The most attributes that one subgroup may combine, from 1 to 3.
        level: If given, a subgroup's mean must also stand out above this.
        weights: Each row's weight, 1 on average, if the means are weighted.

    Returns:
        The subgroups, and the number that were searched.
    """
    search = _Search(columns, values, depth, level, weights)
    found: dict[Subgroup, None] = {}
    for _ in range(_ROUNDS):
        best = [(z, subgroup) for z, subgroup in search.best_of_each_depth() if z >= _LEAST_Z]
        if not best:
            break
        _, winner = max(best, key=_penalised)
        best += [(z, subgroup) for z, subgroup in search.worst_inside(winner) if z >= _LEAST_Z]
        for _, subgroup in best:
            found |= dict.fromkeys([*wider(subgroup), subgroup])
        search.set_aside(winner)
    return list(found), search.searched


def _penalised(scored: _Scored) -> float:
    """Return a subgroup's z-score less a cost for each term, so that simpler ones are preferred."""
    z, subgroup = scored
    return z - _COST_OF_A_TERM * len(subgroup)


def _ranked(scored: Iterable[_Scored]) -> list[_Scored]:
    """Sort by falling z-score. If two attributes pick out the same rows, the earlier one wins."""
    return sorted(scored, key=lambda each: (-round(each[0], 9), each[1]))


class _Search:
    """The state of a search: tables of sums over the rows that have not been set aside.

    Every single attribute and pair is tabulated once. Triples extend the best pairs.
    """

    def __init__(
        self,
        columns: Sequence[Coded],
        values: Floats,
        depth: int,
        level: float | None,
        weights: Floats | None,
    ) -> None:
        self._columns, self._values, self._depth = columns, values, depth
        self._level, self._weights = level, weights
        self._options = [each.options.astype(np.float64) for each in columns]
        self._is_one_code_each = [
            np.array_equal(each.options, np.eye(*each.options.shape, dtype=bool))
            for each in columns
        ]
        self._left = np.ones(len(values), dtype=bool)
        self._counts: dict[tuple[Subgroup, tuple[int, ...]], int] = {}
        every = _Rows(columns, values, weights, slice(None))
        self._totals = every.totals
        self._tables: dict[tuple[int, ...], Floats] = {
            (at,): every.table(at) for at in range(len(columns))
        }
        ranked = sorted(
            range(len(columns)), key=lambda at: -self._z(self._sums((at,)), self._totals).max()
        )
        self._paired = sorted(ranked[:_MOST_PAIRED]) if depth > 1 else []
        self._tables |= {pair: every.table(*pair) for pair in combinations(self._paired, 2)}

    @property
    def searched(self) -> int:
        """The number of subgroups that have been scored so far."""
        return sum(self._counts.values())

    def best_of_each_depth(self) -> list[_Scored]:
        """Return the best subgroup of one term, of two and of three, as far as there are any."""
        scored = [
            each
            for key in self._tables
            for each in self._best((), key, self._z(self._sums(key), self._totals), most=2)
        ]
        depths = [_ranked(each for each in scored if len(each[1]) == n) for n in (1, 2)]
        if self._depth > 2:
            pairs = (pair for _, pair in depths[1][:_BEAM])
            depths.append(_ranked(each for pair in pairs for each in self._extended(pair)))
        return [each[0] for each in depths if each]

    def worst_inside(self, subgroup: Subgroup) -> list[_Scored]:
        """Return the part of a subgroup that stands out most, if it can take another term."""
        if len(subgroup) == self._depth:
            return []
        return _ranked(self._extended(subgroup, against_itself=True))[:1]

    def set_aside(self, subgroup: Subgroup) -> None:
        """Remove a subgroup's rows from the rest of the search."""
        places = np.flatnonzero(members(self._columns, subgroup) & self._left)
        rows = _Rows(self._columns, self._values, self._weights, places)
        self._left[places] = False
        self._totals -= rows.totals
        for key, table in self._tables.items():
            table -= rows.table(*key)

    def _extended(self, given: Subgroup, *, against_itself: bool = False) -> Iterator[_Scored]:
        """Yield the best way to add a term to a subgroup, for each attribute that it lacks."""
        places = np.flatnonzero(members(self._columns, given) & self._left)
        rows = _Rows(self._columns, self._values, self._weights, places)
        if not (others := [each for each in self._paired if each not in dict(given)]):
            return
        # The tables are small, so scoring them all in one go saves most of the time.
        sums = np.hstack([self._by_option(rows.table(at), at) for at in others])
        z = self._z(sums, rows.totals if against_itself else self._totals)
        ends = np.cumsum([len(self._options[at]) for at in others])
        for at, own in zip(others, np.split(z, ends[:-1]), strict=True):
            yield from self._best(given, (at,), own, most=1)

    def _sums(self, key: tuple[int, ...]) -> Floats:
        """Return the count, sum and sum of squares for each option of one attribute or of two."""
        sums = self._by_option(self._tables[key], key[-1])
        if len(key) == 2:
            sums = self._by_option(sums.swapaxes(1, 2), key[0]).swapaxes(1, 2)
        return sums

    def _by_option(self, table: Floats, at: int) -> Floats:
        """Sum the last axis from a column's codes into its options."""
        if self._is_one_code_each[at]:  # skip the product with a large identity matrix
            return table[..., : len(self._options[at])]
        return table @ self._options[at].T

    def _best(
        self, given: Subgroup, key: tuple[int, ...], z: Floats, *, most: int
    ) -> Iterator[_Scored]:
        """Yield the `most` best subgroups in a table of z-scores, which is overwritten."""
        if (given, key) not in self._counts:
            self._counts[given, key] = int(np.isfinite(z).sum())
        for _ in range(most):
            best = int(z.argmax())
            place = divmod(best, z.shape[1]) if z.ndim == 2 else (best,)
            if (score := float(z[place])) > -np.inf:
                yield score, tuple(sorted([*given, *zip(key, place, strict=True)]))
                z[place] = -np.inf

    def _z(self, sums: Floats, totals: Floats) -> Floats:
        return z_scores(sums, totals, self._level)


def z_scores(sums: Floats, totals: Floats, level: float | None) -> Floats:
    """Return each subgroup's z-score against the rest, or -inf where it cannot be tested.

    A subgroup's own variance is used where it is the larger. Otherwise a small subgroup with
    one rare failure would win.

    Args:
        sums: The subgroups' counts, sums and sums of squares, and if the rows have weights, their
            sums of squared weights.
        totals: The same for all rows.
        level: If given, a subgroup's mean must also stand out above this.
    """
    n, total, squares = sums[:3]
    all_n, all_total, all_squares = totals[:3]
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = all_total / all_n
        spread = np.maximum(squares / n - (total / n) ** 2, all_squares / all_n - mean**2)
        size, rest_size, of_sum, of_gap = n, all_n - n, n, n * (1 - n / all_n)
        if len(sums) > 3:  # the variances are those of Kish's effective sizes
            # Setting rows aside leaves rounding errors where there should be nothing.
            of_sum, of_rest = np.maximum(sums[3], 1e-9), np.maximum(totals[3] - sums[3], 1e-9)
            size, rest_size = n**2 / of_sum, (all_n - n) ** 2 / of_rest
            of_gap = of_sum * (1 - n / all_n) ** 2 + of_rest * (n / all_n) ** 2
        z = (total - n * mean) / np.sqrt(spread * of_gap)
        if level is not None:  # or a part that merely gains less than the rest would win
            z = np.minimum(z, (total - n * level) / np.sqrt(spread * of_sum))
    usable = (size >= LEAST_GROUPS) & (rest_size >= LEAST_GROUPS) & np.isfinite(z)
    return np.where(usable, z, -np.inf)


class _Rows:
    """Some of the rows, ready to be tabulated by attribute.

    If they have weights, the sums are weighted, and are followed by the sum of squared weights.
    """

    def __init__(
        self, columns: Sequence[Coded], values: Floats, weights: Floats | None, places: Ints | slice
    ) -> None:
        self._columns, self._places, self.values = columns, places, values[places]
        self._nonzero = np.flatnonzero(self.values)
        self._weights = None if weights is None else weights[places]
        self._sums = nonzero = self.values[self._nonzero]
        if self._weights is not None:
            self._sums = nonzero * self._weights[self._nonzero]
        self._squares = self._sums * nonzero
        self._taken: dict[int, Ints] = {}

    @property
    def totals(self) -> Floats:
        """The count, sum and sum of squares of the values."""
        sums = self._sums.sum(), self._squares.sum()
        if self._weights is None:
            return np.array([len(self.values), *sums])
        return np.array([self._weights.sum(), *sums, self._weights @ self._weights])

    def table(self, *key: int) -> Floats:
        """Return the count, sum and sum of squares for each code, or for each pair of codes."""
        shape = [self._columns[at].options.shape[1] for at in key]
        cell = self._codes(key[0])
        if len(key) == 2:
            cell = cell.astype(np.intp) * shape[1] + self._codes(key[1])
        size, marked = prod(shape), cell[self._nonzero]
        sums = [np.bincount(cell, self._weights, size)]
        sums += [np.bincount(marked, each, size) for each in (self._sums, self._squares)]
        if self._weights is not None:
            sums.append(np.bincount(cell, self._weights**2, size))
        return np.array(sums, float).reshape(len(sums), *shape)

    def _codes(self, at: int) -> Ints:
        if at not in self._taken:
            self._taken[at] = self._columns[at].codes[self._places]
        return self._taken[at]
