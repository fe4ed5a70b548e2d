"""Searching combinations of attributes for rows whose values are high. It proposes, and no more."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import prod

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.stats.groups import LEAST_GROUPS

Term = tuple[int, int]  # an attribute, and one of its options
Subgroup = tuple[Term, ...]  # sorted, with each attribute at most once
_Scored = tuple[float, Subgroup]

_ROUNDS = 10
_BEAM = 20
_MOST_PAIRED = 24
_LEAST_Z = 2.0
_COST_OF_A_TERM = 0.5


@dataclass(frozen=True, slots=True)
class Coded:
    codes: Ints  # per row
    options: Bools  # a row for each option, which marks the codes that it takes in


def members(columns: Sequence[Coded], subgroup: Subgroup) -> Bools:
    first, *others = (
        columns[at].options[option].take(columns[at].codes) for at, option in subgroup
    )
    for other in others:
        first &= other
    return np.asarray(first)


def wider(subgroup: Subgroup) -> list[Subgroup]:
    """Every subgroup that is made of some of its terms."""
    return [part for size in range(1, len(subgroup)) for part in combinations(subgroup, size)]


def shortlist(
    columns: Sequence[Coded], values: Floats, depth: int, level: float | None = None
) -> tuple[list[Subgroup], int]:
    """Return the subgroups that are worth testing on other rows, and how many were searched.

    Each round takes the best of each depth and then sets the winner's rows aside, so that the many
    variants of one strong subgroup do not crowd out a weaker one.
    """
    search = _Search(columns, values, depth, level)
    found: dict[Subgroup, None] = {}
    for _ in range(_ROUNDS):
        if not (best := [each for each in search.best_of_each_depth() if each[0] >= _LEAST_Z]):
            break
        winner = max(best, key=lambda each: each[0] - _COST_OF_A_TERM * len(each[1]))[1]
        best += [each for each in search.worst_inside(winner) if each[0] >= _LEAST_Z]
        found |= dict.fromkeys(part for _, each in best for part in (*wider(each), each))
        search.set_aside(winner)
    return list(found), search.searched


def _ranked(scored: Iterable[_Scored]) -> list[_Scored]:
    """Where two attributes pick out the same rows, the earlier one wins."""
    return sorted(scored, key=lambda each: (-round(each[0], 9), each[1]))


class _Search:
    """Every single attribute and pair is tabulated once. Triples extend the best pairs."""

    def __init__(
        self, columns: Sequence[Coded], values: Floats, depth: int, level: float | None
    ) -> None:
        self._columns, self._values, self._depth = columns, values, depth
        self._level = level
        self._options = [each.options.astype(np.float64) for each in columns]
        self._is_one_code_each = [
            np.array_equal(each.options, np.eye(*each.options.shape, dtype=bool))
            for each in columns
        ]
        self._left = np.ones(len(values), dtype=bool)
        self._counts: dict[tuple[Subgroup, tuple[int, ...]], int] = {}
        every = _Rows(columns, values, slice(None))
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
        return sum(self._counts.values())

    def best_of_each_depth(self) -> list[_Scored]:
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
        """The part that stands out most from the rest of a subgroup, if it can take a term more."""
        if len(subgroup) == self._depth:
            return []
        return _ranked(self._extended(subgroup, against_itself=True))[:1]

    def set_aside(self, subgroup: Subgroup) -> None:
        places = np.flatnonzero(members(self._columns, subgroup) & self._left)
        rows = _Rows(self._columns, self._values, places)
        self._left[places] = False
        self._totals -= rows.totals
        for key, table in self._tables.items():
            table -= rows.table(*key)

    def _extended(self, given: Subgroup, *, against_itself: bool = False) -> Iterator[_Scored]:
        places = np.flatnonzero(members(self._columns, given) & self._left)
        rows = _Rows(self._columns, self._values, places)
        if not (others := [each for each in self._paired if each not in dict(given)]):
            return
        # The tables are small, so scoring them all in one go saves most of the time.
        sums = np.hstack([self._by_option(rows.table(at), at) for at in others])
        z = self._z(sums, rows.totals if against_itself else self._totals)
        ends = np.cumsum([len(self._options[at]) for at in others])
        for at, own in zip(others, np.split(z, ends[:-1]), strict=True):
            yield from self._best(given, (at,), own, most=1)

    def _sums(self, key: tuple[int, ...]) -> Floats:
        sums = self._by_option(self._tables[key], key[-1])
        return (
            self._by_option(sums.swapaxes(1, 2), key[0]).swapaxes(1, 2) if len(key) == 2 else sums
        )

    def _by_option(self, table: Floats, at: int) -> Floats:
        """Sum the last axis from a column's codes into its options."""
        if self._is_one_code_each[at]:  # a thousand classes would make a large, idle product
            return table[..., : len(self._options[at])]
        return table @ self._options[at].T

    def _best(
        self, given: Subgroup, key: tuple[int, ...], z: Floats, *, most: int
    ) -> Iterator[_Scored]:
        if (given, key) not in self._counts:
            self._counts[given, key] = int(np.isfinite(z).sum())
        for _ in range(most):
            best = int(z.argmax())
            place = divmod(best, z.shape[1]) if z.ndim == 2 else (best,)
            if (score := float(z[place])) > -np.inf:
                yield score, tuple(sorted([*given, *zip(key, place, strict=True)]))
                z[place] = -np.inf

    def _z(self, sums: Floats, totals: Floats) -> Floats:
        """A subgroup's own variance counts where it is the larger, or one rare slip would win."""
        (n, total, squares), (every, all_total, all_squares) = sums, totals
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = all_total / every
            spread = np.maximum(squares / n - (total / n) ** 2, all_squares / every - mean**2)
            z = (total - n * mean) / np.sqrt(spread * n * (1 - n / every))
            if self._level is not None:  # or a part that merely gains less than the rest would win
                z = np.minimum(z, (total - n * self._level) / np.sqrt(spread * n))
        usable = (n >= LEAST_GROUPS) & (every - n >= LEAST_GROUPS) & np.isfinite(z)
        return np.where(usable, z, -np.inf)


class _Rows:
    def __init__(self, columns: Sequence[Coded], values: Floats, places: Ints | slice) -> None:
        self._columns, self._places, self.values = columns, places, values[places]
        self._nonzero = np.flatnonzero(self.values)
        self._weights = self.values[self._nonzero]
        self._squares = self._weights**2
        self._taken: dict[int, Ints] = {}

    @property
    def totals(self) -> Floats:
        return np.array([len(self.values), self._weights.sum(), self._weights @ self._weights])

    def table(self, *key: int) -> Floats:
        """The count, sum and sum of squares for each code, or each pair of codes."""
        shape = [self._columns[at].options.shape[1] for at in key]
        cell = self._codes(key[0])
        if len(key) == 2:
            cell = cell.astype(np.intp) * shape[1] + self._codes(key[1])
        size, marked = prod(shape), cell[self._nonzero]
        sums = (np.bincount(marked, each, size) for each in (self._weights, self._squares))
        return np.array([np.bincount(cell, minlength=size), *sums], float).reshape(3, *shape)

    def _codes(self, at: int) -> Ints:
        if at not in self._taken:
            self._taken[at] = self._columns[at].codes[self._places]
        return self._taken[at]
