"""The first values of the ground truth and the answers, from which a task is guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slicewise.core.readers.columns.roles import Tiers, find_column, named_like
from slicewise.core.readers.tables.table import Table

ROWS_PROBED = 200


@dataclass(frozen=True)
class SeenTable:
    """A whole table, with the columns that the user chose in it, by role."""

    table: Table
    chosen: Mapping[str, str]

    def column_for(self, role: str, tiers: Tiers) -> str | None:
        """Return the column that the user chose for `role`, or else one with a name in `tiers`."""
        if role in self.chosen:
            return find_column(self.table, self.chosen[role]) if self.chosen[role] else None
        taken = {find_column(self.table, name) for name in self.chosen.values()}
        free = (name for name in self.table.columns if name not in taken)
        return next(iter(named_like(free, tiers)), None)


@dataclass(frozen=True)
class Evidence:
    """The first rows of the ground truth's column, and of each model's answers."""

    truth_file: SeenTable
    column: str
    model_files: Sequence[SeenTable]
    answers: Sequence[Sequence[str]]  # for each model whose column could be told; no empty cells

    @property
    def first_rows(self) -> Table:
        """The first rows of the ground truth's table."""
        return self.truth_file.table.take_first(ROWS_PROBED)

    @property
    def truth(self) -> list[str]:
        """The first true values, without empty cells."""
        return first_cells(self.truth_file.table, self.column)


def first_cells(table: Table, column: str) -> list[str]:
    """Return the non-empty cells among a column's first rows."""
    return list(filter(None, table.take_first(ROWS_PROBED).text(column).to_pylist()))
