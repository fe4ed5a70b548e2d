"""Bringing together metadata from several files, and inferences from several uploads."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slicewise.core.conditions import value_text
from slicewise.core.data import Dataset, Inferences
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.findings import Findings


def overlaid(metadata: pd.DataFrame, added: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Add columns. Where both have a value, the added one wins, and that is noted."""
    columns = {name: metadata[name] for name in metadata.columns}
    for name in added.columns:
        new, old = added[name], columns.get(name)
        if old is not None:
            if pd.api.types.is_numeric_dtype(old) != pd.api.types.is_numeric_dtype(new):
                old, new = _as_text(old), _as_text(new)
            if changed := int((old.notna() & new.notna() & (old != new)).sum()):
                findings.note(f"it replaces {counted(changed, 'value')} of column {quoted(name)}.")
            new = new.fillna(old)
        columns[name] = new
    return pd.DataFrame(columns, index=metadata.index)


def _as_text(cells: pd.Series) -> pd.Series:
    return cells.map(value_text, na_action="ignore").astype("str")


def with_earlier_columns(dataset: Dataset, earlier: Dataset) -> pd.DataFrame:
    """Corrected ground truth keeps the metadata that its samples already had."""
    kept = earlier.metadata.drop(columns=dataset.metadata.columns, errors="ignore")
    kept = kept.set_axis(earlier.ids).reindex(dataset.ids).reset_index(drop=True)
    return pd.concat([dataset.metadata, kept], axis=1)


def current_inferences(revisions: Sequence[Inferences]) -> Inferences:
    """Return each sample's latest inference, given the revisions from oldest to newest."""
    current = revisions[-1]
    for older in reversed(revisions[:-1]):
        rest = older.without(current.ids)
        if len(rest.ids):
            current = _joined(rest, current)
    return current


def _joined(older: Inferences, newer: Inferences) -> Inferences:
    if older.info["layout"] != newer.info["layout"]:
        raise SlicewiseError(
            "These inferences have other columns or another score type than those the model "
            "already has for other samples. Upload them in the same form, or for all samples."
        )
    moved = newer.rows.assign(sample=newer.rows["sample"] + len(older.ids))
    rows = pd.concat([older.rows, moved], ignore_index=True)
    for name in newer.rows.select_dtypes("category").columns:
        rows[name] = rows[name].astype("category")
    notes = [*older.info["notes"], *newer.info["notes"]]
    return Inferences(
        ids=older.ids.append(newer.ids),
        failed=np.concatenate([older.failed, newer.failed]),
        rows=rows,
        info=newer.info | {"notes": list(dict.fromkeys(notes))},
    )
