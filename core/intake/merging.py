"""Merges metadata from several files, and reconciles a dataset with its earlier version."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, is_among
from slicewise.core.errors import file_error
from slicewise.core.model.conditions import value_text
from slicewise.core.model.data import Dataset, DatasetInfo
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.labels import Classes
from slicewise.core.readers.files.file_names import match_files
from slicewise.core.readers.files.findings import Findings


def overlaid(metadata: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Merge two frames of the same samples. Where both have a value, that of `added` wins."""
    columns = {name: metadata[name] for name in metadata.columns}
    for name in added.columns:
        new, old = added[name], columns.get(name)
        if old is not None and new.isna().all():
            continue
        if old is not None and old.notna().any():
            old, new = of_one_type(old, new)
            new = new.fillna(old)
        columns[name] = new
    return pd.DataFrame(columns, index=metadata.index, copy=False)


def of_one_type(old: pd.Series, new: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return two columns as they are, or both as text if only one holds numbers."""
    if pd.api.types.is_numeric_dtype(old) == pd.api.types.is_numeric_dtype(new):
        return old, new
    return _as_text(old), _as_text(new)


def differing_values(old: pd.Series, new: pd.Series) -> Bools:
    """Return a mask of the samples for which both columns have a value, and the values differ."""
    old, new = of_one_type(old, new)
    return (old.notna() & new.notna() & (old != new)).to_numpy(dtype=bool)


def _as_text(cells: pd.Series) -> pd.Series:
    return cells.map(value_text, na_action="ignore").astype("str")


def earlier_metadata(dataset: Dataset, earlier: Dataset) -> pd.DataFrame:
    """Return an earlier version's metadata with a row for each of this version's samples."""
    return earlier.metadata.set_axis(earlier.ids).reindex(dataset.ids).reset_index(drop=True)


def with_earlier_columns(
    dataset: Dataset, earlier: Dataset, *, only: Collection[str] | None = None
) -> pd.DataFrame:
    """Return a new version's metadata, with the earlier value wherever it gives none.

    Args:
        dataset: The new version.
        earlier: The one before it.
        only: The earlier columns to keep. By default, all.
    """
    kept = earlier_metadata(dataset, earlier)
    merged = overlaid(kept if only is None else kept.filter(list(only)), dataset.metadata)
    return merged[list(dict.fromkeys([*dataset.metadata.columns, *merged.columns]))]


def with_earlier_conventions(dataset: Dataset, earlier: Dataset, findings: Findings) -> Dataset:
    """Give corrected ground truth the earlier version's column names, and images if it has none.

    Test cases and slices by class refer to the stored name, so that column must hold the new
    labels.

    Args:
        dataset: The corrected version.
        earlier: The stored version.
        findings: Where a renaming is noted.
    """
    info = {**DatasetInfo(images=earlier.shared_info.get("images")), **dataset.info}
    ours, theirs = (each.shared_info.get("truth_columns", []) for each in (dataset, earlier))
    if len(ours) != len(theirs) or ours == theirs:
        return replace(dataset, info=info)
    findings.note(f"its column {examples(ours)} corrects the stored {examples(theirs)}.")
    metadata = dataset.metadata.rename(columns=dict(zip(ours, theirs, strict=True)))
    return replace(dataset, metadata=metadata, info=info | DatasetInfo(truth_columns=theirs))


def with_earlier_positive(dataset: Dataset, earlier: Dataset) -> Dataset:
    """Give corrected ground truth the earlier positive class, if it is one of its two classes."""
    classes, positive = dataset.shared_info.get("classes", ()), earlier.shared_info.get("positive")
    if positive is None or len(classes) != 2:
        return dataset
    code = Classes(classes).find(positive)
    if code is None:
        return dataset
    return replace(dataset, info=dataset.info | DatasetInfo(positive=classes[code]))


def compare_with_earlier(dataset: Dataset, earlier: Dataset, findings: Findings) -> None:
    """Check that corrected ground truth uses its ids for the same samples as the stored version.

    Stored inferences are keyed by id, so they would otherwise be scored against the wrong samples.

    Args:
        dataset: The corrected version.
        earlier: The stored version.
        findings: Where added and dropped samples, lost classes and changed images are recorded.

    Raises:
        InputError: If the rows cannot be paired, no id is shared, or an image has a new id.
    """
    kept = int(is_among(dataset.ids, earlier.ids).sum())
    ids_known = [bool(each.shared_info["id_column"]) for each in (dataset, earlier)]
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
    classes = Classes(dataset.shared_info.get("classes", ()))
    if gone := [
        name for name in earlier.shared_info.get("classes", ()) if classes.find(name) is None
    ]:
        findings.doubt(
            "lost-classes",
            f"It lacks the classes {examples(gone)}, so inferences that name them are wrong.",
            "Spell the classes as before, or upload the inferences again.",
        )


def _compare_file_names(dataset: Dataset, earlier: Dataset, findings: Findings) -> None:
    """Refuse images whose id has changed, and record a doubt about ids whose file has changed.

    A labelling tool may number the images afresh with each export.
    """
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
