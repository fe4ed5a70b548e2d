"""Compares two versions of a dataset: their samples, labels and metadata."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints, is_among
from slicewise.core.intake.embedding_changes import EmbeddingsChange, embeddings_change
from slicewise.core.intake.merging import differing_values
from slicewise.core.model.conditions import value_text
from slicewise.core.model.data import Dataset, fingerprints
from slicewise.core.phrases import counted, examples, listed, quoted, shortened

_MOST_EXAMPLES = 3
_LONGEST_VALUE = 40


@dataclass(frozen=True, slots=True, kw_only=True)
class ColumnChange:
    """How one column of metadata changes, on the samples that both versions have.

    Attributes:
        name: The column's name.
        is_new: Whether the old version lacks the column.
        changed: How many values are replaced by others.
        cleared: How many are removed.
        filled: How many samples get a value that had none.
        examples: A few of the changed and cleared values, in words.
    """

    name: str
    is_new: bool
    changed: int
    cleared: int
    filled: int
    examples: tuple[str, ...]

    def __str__(self) -> str:
        if self.is_new:
            return f"The column {quoted(self.name)} is new."
        counts = {"changed": self.changed, "cleared": self.cleared, "filled in": self.filled}
        parts = [f"{counted(count, 'value')} {verb}" for verb, count in counts.items() if count]
        return f"Column {quoted(self.name)}: {listed(parts)}{_such_as(self.examples)}."


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class DatasetChanges:
    """What a new version of a dataset changes. It is false if that is nothing.

    Attributes:
        added: The ids that only the new version has.
        dropped: The ids that only the old one has.
        relabelled: The ids whose ground truth differs.
        label_examples: A few of those, in words.
        columns: Each column of metadata that changes.
        weights: How the sample weights change, in a sentence. Empty if they do not.
        embeddings: How the embeddings change.
    """

    added: pd.Index
    dropped: pd.Index
    relabelled: pd.Index
    label_examples: tuple[str, ...]
    columns: tuple[ColumnChange, ...]
    weights: str = ""
    embeddings: EmbeddingsChange = field(default_factory=EmbeddingsChange)

    def __bool__(self) -> bool:
        return bool(self.sentences)

    @property
    def changes_truth(self) -> bool:
        """Whether any sample is added, dropped or relabelled."""
        return bool(len(self.added) or len(self.dropped) or len(self.relabelled))

    @property
    def overwrites(self) -> bool:
        """Whether ground truth, weights or a stored value change. Added metadata does not count."""
        replaces_values = any(each.changed or each.cleared for each in self.columns)
        replaces_values |= self.embeddings.overwrites
        return self.changes_truth or bool(self.weights) or replaces_values

    @property
    def part(self) -> str:
        """What a message calls the part of the dataset that changes most gravely."""
        if self.changes_truth:
            return "ground truth"
        return "set of embeddings" if self.embeddings.overwrites else "metadata"

    @property
    def sentences(self) -> list[str]:
        """A sentence for each kind of change, the most serious first."""
        lines = []
        if len(self.dropped):
            count = counted(len(self.dropped), "sample")
            lines.append(f"It drops {count}, which the file lacks: {examples(self.dropped, 3)}.")
        if len(self.relabelled):
            count = counted(len(self.relabelled), "sample")
            lines.append(f"The ground truth of {count} changes{_such_as(self.label_examples)}.")
        if len(self.added):
            lines.append(
                f"It adds {counted(len(self.added), 'sample')}: {examples(self.added, 3)}."
            )
        lines += filter(None, [self.weights, self.embeddings.sentence])
        return [*lines, *map(str, self.columns)]


def changes_between(old: Dataset, new: Dataset) -> DatasetChanges:
    """Return what changes from the `old` version of a dataset to the `new`, matching by id."""
    places = old.ids.get_indexer(new.ids)
    in_new = np.flatnonzero(places >= 0)
    in_old = places[in_new]
    ids = new.ids[in_new]
    differs = _truth_differs(old, new, in_old, in_new)
    shown = np.flatnonzero(differs)[:_MOST_EXAMPLES]
    columns = (
        _column_change(str(name), old.metadata.get(name), cells, in_old, in_new, ids)
        for name, cells in new.metadata.items()
        if name not in new.shared_info.get("truth_columns", [])
    )
    return DatasetChanges(
        added=new.ids[places < 0],
        dropped=old.ids[~is_among(old.ids, new.ids)],
        relabelled=ids[differs],
        label_examples=tuple(
            _from_to(ids[at], _truth_text(old, in_old[at]), _truth_text(new, in_new[at]))
            for at in shown.tolist()
        ),
        columns=tuple(e for e in columns if e.is_new or e.changed or e.cleared or e.filled),
        weights=weights_change(old, new),
        embeddings=embeddings_change(old, new),
    )


def weights_change(old: Dataset, new: Dataset) -> str:
    """Say how the sample weights differ between two versions, or return "" if they do not."""
    before, after = old.weight_column, new.weight_column
    if before != after:
        states = (
            f"weighted by {quoted(each)}" if each else "unweighted" for each in (before, after)
        )
        return "The samples were {}, and are now {}.".format(*states)
    if (weights := old.weights) is None or (new_weights := new.weights) is None:
        return ""
    places = old.ids.get_indexer(new.ids)
    changed = int(((weights[places] != new_weights) & (places >= 0)).sum())
    return f"The weight of {counted(changed, 'sample')} changes." if changed else ""


def _truth_differs(old: Dataset, new: Dataset, in_old: Ints, in_new: Ints) -> Bools:
    if old.truth is new.truth:
        return np.zeros(len(in_new), dtype=bool)
    columns = old.truth.columns.union(new.truth.columns)
    before, after = (fingerprints(d.truth.reindex(columns=columns), len(d)) for d in (old, new))
    differs: Bools = before[in_old] != after[in_new]
    return differs


def _truth_text(dataset: Dataset, sample: int) -> str:
    """Return a sample's label or value, or how many rows of ground truth it has."""
    rows = dataset.truth[dataset.truth["sample"] == sample].drop(columns="sample")
    if rows.shape[1] == 1 and len(rows):
        return _shown_value(", ".join(map(value_text, rows.iloc[:, 0])))
    return counted(len(rows), "annotation")


def _column_change(
    name: str, old: pd.Series | None, new: pd.Series, in_old: Ints, in_new: Ints, ids: pd.Index
) -> ColumnChange:
    """Compare a column on the shared samples, which are at `in_old` and `in_new` and have `ids`."""
    if old is None:
        filled = int(new.iloc[in_new].notna().sum())
        return ColumnChange(
            name=name, is_new=True, changed=0, cleared=0, filled=filled, examples=()
        )
    old, new = old.iloc[in_old].set_axis(ids), new.iloc[in_new].set_axis(ids)
    changed = differing_values(old, new)
    cleared = (old.notna() & new.isna()).to_numpy()
    return ColumnChange(
        name=name,
        is_new=False,
        changed=int(changed.sum()),
        cleared=int(cleared.sum()),
        filled=int((old.isna() & new.notna()).sum()),
        examples=tuple(
            _from_to(ids[at], _shown_value(old.iloc[at]), _shown_value(new.iloc[at]))
            for at in np.flatnonzero(changed | cleared)[:_MOST_EXAMPLES].tolist()
        ),
    )


def _shown_value(cell: str | float | None) -> str:
    return "nothing" if pd.isna(cell) else shortened(value_text(cell), _LONGEST_VALUE)


def _from_to(sample: str, old: str, new: str) -> str:
    return quoted(sample) if old == new else f"{quoted(sample)} from {old} to {new}"


def _such_as(cases: tuple[str, ...]) -> str:
    return f" ({'; '.join(cases)})" if cases else ""
