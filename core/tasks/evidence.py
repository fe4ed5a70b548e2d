"""What the files show about their task: the values in the columns that are really used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slicewise.core.readers.roles import Tiers, find_column, named_like
from slicewise.core.readers.table import Table

ROWS_PROBED = 200


@dataclass(frozen=True)
class SeenTable:
    """A whole table, with the columns that the user chose in it, by role."""

    table: Table
    chosen: Mapping[str, str]

    def column_for(self, role: str, tiers: Tiers) -> str | None:
        """Return the column that the user chose for a role, or else the one that is named so."""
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
        return self.truth_file.table.take_first(ROWS_PROBED)

    @property
    def truth(self) -> list[str]:
        return first_cells(self.truth_file.table, self.column)


def first_cells(table: Table, column: str) -> list[str]:
    """Return those of a column's first cells that hold something."""
    return list(filter(None, table.take_first(ROWS_PROBED).text(column).to_pylist()))
