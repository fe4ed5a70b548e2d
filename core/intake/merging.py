"""Bringing together metadata from several files, and from earlier versions."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from slicewise.core.arrays import is_among
from slicewise.core.conditions import value_text
from slicewise.core.data import Dataset
from slicewise.core.errors import file_error
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.file_names import match_files
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.labels import Classes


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


def with_earlier_columns(
    dataset: Dataset, earlier: Dataset, *, only: Collection[str] | None = None
) -> pd.DataFrame:
    """Corrected ground truth keeps the metadata that its samples already had."""
    kept = earlier.metadata.drop(columns=dataset.metadata.columns, errors="ignore")
    kept = kept if only is None else kept.filter(list(only))
    kept = kept.set_axis(earlier.ids).reindex(dataset.ids).reset_index(drop=True)
    return pd.concat([dataset.metadata, kept], axis=1)


def compare_with_earlier(dataset: Dataset, earlier: Dataset, findings: Findings) -> None:
    """Stored inferences are keyed by id, so corrected ground truth must keep the ids' meaning."""
    kept = int(is_among(dataset.ids, earlier.ids).sum())
    ids_known = [bool(each.info["id_column"]) for each in (dataset, earlier)]
    if not all(ids_known) and (any(ids_known) or len(dataset) != len(earlier)):
        raise file_error(
            findings.file,
            "Its rows cannot be paired with the stored samples. Both need an id column, or else "
            "neither, and the same rows in the same order. Or store it as a new dataset.",
        )
    _compare_file_names(dataset, earlier, findings)
    if not kept:
        raise file_error(
            findings.file,
            f"None of its ids, such as {examples(dataset.ids, 3)}, is in the stored dataset, which "
            f"has {examples(earlier.ids, 3)}. Check the file, or store it as a new dataset.",
        )
    if kept < max(len(dataset), len(earlier)):
        findings.warn(
            f"It adds {counted(len(dataset) - kept, 'sample')} to the stored ground truth, and "
            f"drops {len(earlier) - kept:,}. It takes that one's place as a whole."
        )
    classes = Classes(dataset.info.get("classes", ()))
    if gone := [name for name in earlier.info.get("classes", ()) if classes.find(name) is None]:
        findings.doubt(
            "lost-classes",
            f"It lacks the classes {examples(gone)}, so inferences that name them are wrong.",
            "Spell the classes as before, or upload the inferences again.",
        )


def _compare_file_names(dataset: Dataset, earlier: Dataset, findings: Findings) -> None:
    """A labelling tool may number the images afresh with each export."""
    if "file_name" not in dataset.metadata or "file_name" not in earlier.metadata:
        return
    names, before = (
        list(map(value_text, each.metadata["file_name"])) for each in (dataset, earlier)
    )
    by_name, by_id = match_files(names, before), earlier.ids.get_indexer(dataset.ids)
    if len(moved := np.flatnonzero((by_name >= 0) & (by_name != by_id))):
        at = int(moved[0])
        raise file_error(
            findings.file,
            f"It gives {counted(len(moved), 'image')} another id: {quoted(names[at])} was "
            f"{quoted(earlier.ids[int(by_name[at])])} and is {quoted(dataset.ids[at])}. Stored "
            "inferences go by id, so keep the ids, or store it as a new dataset.",
        )
    renamed = [at for at in np.flatnonzero(by_name != by_id) if names[at] != before[by_id[at]]]
    if renamed:
        findings.doubt(
            "other-images",
            f"It gives {counted(len(renamed), 'id')} another file, such as "
            f"{quoted(names[renamed[0]])} for {quoted(before[by_id[renamed[0]]])}. The stored "
            "inferences are taken to be for the new files.",
            "If these are other images, store them as a new dataset.",
        )
