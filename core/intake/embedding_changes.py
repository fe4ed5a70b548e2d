"""What becomes of a dataset's embeddings from one version to the next."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.model.data import BOX_COLUMNS, Dataset
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.embeddings import Embeddings, blocks
from slicewise.core.phrases import counted

# Of a vector's length. One model's vectors differ by less, from one processor or batch to another.
_ROUNDING = 0.002


@dataclass(frozen=True, slots=True)
class EmbeddingsChange:
    """How the embeddings of two versions differ. It is false if they do not.

    Attributes:
        sentence: The difference in words.
        overwrites: Whether stored vectors are replaced or lost, which could hide a regression.
    """

    sentence: str = ""
    overwrites: bool = False

    def __bool__(self) -> bool:
        return bool(self.sentence)


def embeddings_change(old: Dataset, new: Dataset) -> EmbeddingsChange:
    """Return how the embeddings change from the `old` version of a dataset to the `new`."""
    before, after = old.embeddings, new.embeddings
    if before is after:
        return EmbeddingsChange()
    if after is None:
        return EmbeddingsChange("The embeddings are dropped.", overwrites=True)
    unit = "object" if after.of_objects else "sample"
    if before is None:
        count = counted(int(after.known.sum()), unit)
        return EmbeddingsChange(f"It adds embeddings of {after.length:,} numbers for {count}.")
    if (before.of_objects, before.length) != (after.of_objects, after.length):
        sentence = f"The embeddings are replaced by vectors of {after.length:,} numbers per {unit}."
        return EmbeddingsChange(sentence, overwrites=True)
    places = _first_places(after.keys, before.keys)
    had_one = (places >= 0) & before.known[places]
    if moved := _count_moved(before, after, places, np.flatnonzero(had_one)):
        sentence = f"The embeddings of {counted(moved, unit)} are replaced."
        return EmbeddingsChange(sentence, overwrites=True)
    if filled := int((after.known & ~had_one).sum()):
        return EmbeddingsChange(f"It adds embeddings for {counted(filled, unit)}.")
    if lacking := int((~after.known & (places < 0)).sum()):
        return EmbeddingsChange(f"It has no embeddings for {counted(lacking, f'new {unit}')}.")
    return EmbeddingsChange()


def _count_moved(before: Embeddings, after: Embeddings, places: Ints, rows: Ints) -> int:
    """Count the `rows` of `after` whose vector is not the one at their `places` in `before`."""
    moved = 0
    for block in blocks(len(rows), after.length):
        old, new = before.vectors[places[rows[block]]], after.vectors[rows[block]]
        distances, sizes = (np.linalg.norm(each, axis=1) for each in (new - old, old))
        moved += int((distances > _ROUNDING * sizes).sum())
    return moved


def with_earlier_embeddings(dataset: Dataset, earlier: Dataset) -> Dataset:
    """Return a new version of a dataset with the vectors that its samples had in an earlier one.

    An object keeps its vector while its box stays, even if its class is corrected.
    """
    dataset = replace(dataset, embeddings=None)
    if (old := earlier.embeddings) is None:
        return dataset
    keys = pd.Index(columns_of(dataset).object_keys) if old.of_objects else dataset.ids
    if keys.equals(old.keys):
        return replace(dataset, embeddings=old)
    places = _first_places(keys, old.keys)
    if old.of_objects and set(BOX_COLUMNS) <= set(dataset.truth.columns):
        places = np.where(places < 0, _first_places(_boxes(dataset), _boxes(earlier)), places)
    if not old.known[places[places >= 0]].any():
        return dataset
    vectors = old.vectors[places]
    vectors[places < 0] = 0
    kept = Embeddings(vectors=vectors, keys=keys, of_objects=old.of_objects)
    return replace(dataset, embeddings=kept)


def _first_places(keys: pd.Index, known: pd.Index) -> Ints:
    """Return the first position of each key among those that are known, or -1."""
    firsts = np.flatnonzero(~known.duplicated())
    return np.append(firsts, -1)[known[firsts].get_indexer(keys)]


def _boxes(dataset: Dataset) -> pd.Index:
    """Return a hash of each object's image and box."""
    boxes = dataset.truth[list(BOX_COLUMNS)].set_axis(dataset.ids[dataset.truth["sample"]])
    return pd.Index(pd.util.hash_pandas_object(boxes))
