"""Corrects a stored dataset's metadata, changing only what the new files mention."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools
from slicewise.core.intake.file_reading import FileReading
from slicewise.core.intake.merging import differing_values, earlier_metadata, with_earlier_columns
from slicewise.core.model.data import Dataset
from slicewise.core.model.notes import CASE_DOUBT, Note, as_notes
from slicewise.core.readers.columns.metadata import as_numbers_if_all_are, words_for_no_number
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.tables.empty_cells import absent_keys
from slicewise.core.tasks import task_named

_MOST_CODES = 30  # a column with more distinct numbers is a measurement, not a category


class MetadataCorrection:
    """Applies the metadata in new files to that of a stored dataset.

    A value replaces the stored one. An empty cell in a file of metadata clears it. An empty cell in
    ground truth does not, since that file has to list every sample, even those it has no value for.

    Args:
        stored: The dataset that is being corrected.

    Attributes:
        text_columns: The stored columns that hold text. New values for them are read as written, so
            that `1.10` in a file of few rows does not become `1.1`.
    """

    def __init__(self, stored: Dataset) -> None:
        self._stored = stored
        self._cleared: dict[str, Bools] = {}
        self.text_columns = set(stored.metadata.select_dtypes(exclude="number").columns)

    def take_in(self, added: pd.DataFrame, reading: FileReading) -> pd.DataFrame:
        """Adapt a file's columns to the stored ones' types, and remember which values it clears.

        Args:
            added: The file's columns, with a row for each sample of the new version.
            reading: How the file was read.

        Returns:
            The adapted columns.

        Raises:
            InputError: If it has text in a stored column of measurements.
        """
        known = [name for name in added.columns if name in self._stored.metadata]
        for name in known:
            if name not in self.text_columns and not pd.api.types.is_numeric_dtype(added[name]):
                added = added.assign(**{name: self._text_for_numbers(added[name], name, reading)})
        if reading.part == "metadata":
            self._note_cleared(added[known], reading)
        return added

    def applied(self, dataset: Dataset) -> pd.DataFrame:
        """Return the stored metadata, updated with that of `dataset`, the new version."""
        earlier = earlier_metadata(dataset, self._stored)
        metadata = with_earlier_columns(dataset, self._stored)
        metadata = metadata[list(dict.fromkeys([*earlier.columns, *metadata.columns]))]
        for name, cleared in self._cleared.items():
            metadata[name] = metadata[name].mask(cleared)
        names = (
            *dataset.shared_info.get("truth_columns", []),
            *task_named(dataset.task).files.needs,
        )
        # A column that one stray word had made text holds numbers again once that is corrected.
        for name in self.text_columns.difference(names):
            old, new = earlier[name], metadata[name]
            is_changed = differing_values(old, new).any() or (old.isna() != new.isna()).any()
            if is_changed and pd.api.types.is_string_dtype(new):
                metadata[name] = as_numbers_if_all_are(new)
        return metadata

    def _text_for_numbers(self, cells: pd.Series, name: str, reading: FileReading) -> pd.Series:
        """Handle a column of text whose stored counterpart holds numbers.

        A column with no real values becomes NaN. Text among measurements is refused, unless it
        replaces them all. Anything else is returned as it is.
        """
        stored, table = self._stored.metadata[name], reading.findings.table
        assert table is not None
        text = table.text(name)
        read = parse_numbers(text, comma_is_decimal=table.comma_is_decimal)
        has_numbers = not np.isnan(read.values).all()
        is_text = read.bad & ~words_for_no_number(text)
        if not has_numbers and not is_text.any():
            return pd.Series(np.nan, index=cells.index)
        replaces_every_number = len(table) >= len(stored) and not has_numbers
        if stored.nunique() > _MOST_CODES and not replaces_every_number:
            remedy = "The stored column holds numbers. Write a number, or leave the cell empty."
            table.flag(reading.findings, is_text, name, remedy)
            reading.findings.stop_if_flagged()
        return cells

    def _note_cleared(self, added: pd.DataFrame, reading: FileReading) -> None:
        """Remember, for each column, the samples whose cell the file explicitly leaves empty."""
        table, places = reading.findings.table, reading.findings.places
        assert table is not None and places is not None
        is_empty = {name: added[name].isna().to_numpy()[places] & (places >= 0) for name in added}
        names = [str(name) for name, rows in is_empty.items() if rows.any()]
        absent = absent_keys(reading.upload.source, table, names) if names else {}
        for name in names:
            rows = is_empty[name] & ~absent[name] if name in absent else is_empty[name]
            self._cleared[name] = np.bincount(places[rows], minlength=len(added)) > 0


def notes_that_still_hold(stored: Dataset) -> list[Note]:
    """Return the notes that a dataset keeps when its metadata changes.

    Confirmations about a test case are dropped, since the case may now hold other samples.
    """
    return [
        note
        for note in as_notes(stored.shared_info["notes"])
        if not note.key.startswith(CASE_DOUBT)
    ]
