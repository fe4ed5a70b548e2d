"""The operating domain: the conditions that a model will meet, and so must be tested in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Between, Condition, OneOf, Value, all_of
from slicewise.core.phrases import examples, quoted

MOST_CONDITIONS = 2000

# One value of a column, or a range that includes its lower end and excludes its upper end.
Level = Value | tuple[float | None, float | None]


@dataclass(frozen=True, slots=True, kw_only=True)
class Domain:
    """The operating conditions that a test suite should cover.

    Attributes:
        values: For each column, the values or `(low, high)` ranges that must each be tested.
        combine: Lists of columns whose every combination of values must be tested too.
        skip: Combinations that cannot occur, each as a value for some of the columns.
        weakness: The drop in the pass rate that a condition must have enough samples to show.
        required: Whether a pass needs every condition to be covered.

    Raises:
        SlicewiseError: If `weakness` is out of range, `values` is empty or lacks something that
            `combine` or `skip` names, or there are over 2,000 conditions.
    """

    values: Mapping[str, Sequence[Level]]
    combine: Sequence[Sequence[str]] = ()
    skip: Sequence[Mapping[str, Level]] = ()
    weakness: float = field(default=0.1, metadata={"always_written": True})
    required: bool = False

    def __post_init__(self) -> None:
        if not 0.001 <= self.weakness < 1:
            raise SlicewiseError(
                f"A weakness of {self.weakness:g} cannot be used. It runs from 0.001 to below 1: "
                "0.1 is a pass rate that is ten points lower."
            )
        if not self.values or not all(self.values.values()):
            raise SlicewiseError("Coverage needs at least one column, and values for each.")
        if texts := [each for each in (*self.values.values(), *self.combine) if type(each) is str]:
            raise SlicewiseError(f"Coverage takes lists. Put {examples(texts)} in one.")
        for column in (name for each in (*self.combine, *self.skip) for name in each):
            if column not in self.values:
                raise SlicewiseError(f"Coverage has no values for {quoted(column)}. List them.")
        for column, level in (item for each in self.skip for item in each.items()):
            if atom_of(column, level) not in self._atoms(column):
                raise SlicewiseError(
                    f"Coverage skips {atom_of(column, level)}, which is not among its values."
                )
        size = sum(prod(len(self.values[name]) for name in each) for each in self._column_sets)
        if size > MOST_CONDITIONS:
            raise SlicewiseError(
                f"The domain has {size:,} conditions. Combine fewer columns or values, for at "
                f"most {MOST_CONDITIONS:,}."
            )

    @property
    def conditions(self) -> list[Condition]:
        """Every condition to test: each value alone, then each combination, less those skipped.

        >>> values = {"weather": ["dry", "snow"], "speed": [(None, 50), (50, None)]}
        >>> never = [{"weather": "snow", "speed": (50, None)}]
        >>> domain = Domain(values=values, combine=[["weather", "speed"]], skip=never)
        >>> len(domain.conditions), str(domain.conditions[-1])
        (7, 'weather = snow and speed < 50')
        """
        skipped = [[atom_of(*item) for item in each.items()] for each in self.skip if each]
        return [
            all_of(parts)
            for columns in self._column_sets
            for parts in product(*map(self._atoms, columns))
            if not any(all(atom in parts for atom in each) for each in skipped)
        ]

    @property
    def _column_sets(self) -> list[Sequence[str]]:
        """Each column alone, then each distinct set of columns to combine."""
        every = [*([name] for name in self.values), *self.combine]
        return list({frozenset(each): list(dict.fromkeys(each)) for each in every if each}.values())

    def _atoms(self, column: str) -> list[OneOf | Between]:
        return [atom_of(column, level) for level in dict.fromkeys(self.values[column])]


def atom_of(column: str, level: Level) -> OneOf | Between:
    """Return the condition that a column has this value, or lies in this range."""
    return Between(column, *level) if isinstance(level, tuple) else OneOf(column, [level])
