"""Warnings about embeddings that leave the search for clusters blind."""

from collections.abc import Callable, Iterator
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.messages import option_hint
from slicewise.core.model.clusters import shuffled_rows
from slicewise.core.model.data import Dataset
from slicewise.core.model.dataset_columns import DatasetColumns, columns_of
from slicewise.core.model.embeddings import Embeddings
from slicewise.core.model.notes import warning
from slicewise.core.model.texts.words import WordIndex, within_budget
from slicewise.core.phrases import counted, examples

_LEAST_PROBED, _MOST_PROBED = 300, 1000  # with fewer, a real likeness could go unseen
_MOST_BYTES = 1_000_000
_LEAST_Z, _LEAST_PER_CLASS = 3, 5

_Likeness = Callable[[Ints, Ints], Floats]  # of some pairs of the probed samples
_NOTES: WeakKeyDictionary[Dataset, tuple[str, ...]] = WeakKeyDictionary()


def notes_on_embeddings(dataset: Dataset) -> tuple[str, ...]:
    """Return a warning if vectors are lacking, and one if they seem to be of other samples."""
    if (embeddings := dataset.embeddings) is None:
        return ()
    if dataset not in _NOTES:
        facts = columns_of(dataset)
        _NOTES[dataset] = (*_if_lacking(embeddings, facts), *_if_unrelated(embeddings, facts))
    return _NOTES[dataset]


def _if_lacking(embeddings: Embeddings, facts: DatasetColumns) -> Iterator[str]:
    lacking, unit = ~embeddings.known, "sample"
    if embeddings.of_objects and facts.objects is not None:
        lacking, unit = lacking & facts.objects.counts, "object"
    if count := int(lacking.sum()):
        yield warning(
            f"There is no embedding for {counted(count, unit)}, such as "
            f"{examples(embeddings.keys[lacking], 3)}, so no cluster takes them in.",
            f"Give embeddings for every {unit}" + option_hint("--embeddings") + ".",
        )


def _if_unrelated(embeddings: Embeddings, facts: DatasetColumns) -> Iterator[str]:
    """Warn if nearest neighbours have no more in common than any two samples have.

    It is no doubt: a label need not show in the vectors, and the search without them still runs.
    """
    if embeddings.of_objects or not (facts.input_texts or facts.truth_columns):
        return
    rows = shuffled_rows(embeddings.vectors, embeddings.keys)[:_MOST_PROBED]
    if facts.input_texts:
        rows = within_budget(facts.text_of(facts.input_texts[0]).texts, rows, _MOST_BYTES)
    if len(rows) < _LEAST_PROBED or not (likenesses := _likenesses(facts, rows)):
        return
    own, nearest = _nearest_pairs(embeddings.vectors[rows].astype(np.float64))
    strangers = np.random.default_rng(0).permutation(nearest)
    is_other = strangers != own
    for likeness in likenesses.values():
        gains = (likeness(own, nearest) - likeness(own, strangers))[is_other]
        if gains.sum() > _LEAST_Z * np.sqrt(gains @ gains):
            return
    yield warning(
        f"Samples with similar embeddings are no more alike in their {' or '.join(likenesses)} "
        "than any others are. If the vectors are in the wrong order, no cluster can show a loss.",
        "Check that each vector belongs to its sample, and give them with the samples' ids.",
    )


def _nearest_pairs(vectors: Floats) -> tuple[Ints, Ints]:
    """Return each row and its nearest other row, with no pair twice."""
    distances = (vectors**2).sum(axis=1) - 2 * vectors @ vectors.T
    np.fill_diagonal(distances, np.inf)
    own, nearest = np.arange(len(vectors)), distances.argmin(axis=1)
    is_first = (nearest[nearest] != own) | (own < nearest)
    return own[is_first], nearest[is_first]


def _likenesses(facts: DatasetColumns, rows: Ints) -> dict[str, _Likeness]:
    """Return the ways in which two of some samples can be alike, by the words for each."""
    found: dict[str, _Likeness] = {}
    if facts.input_texts:
        held = WordIndex.of(facts.text_of(facts.input_texts[0]).texts.take(rows), 2).held
        rarity = np.log(len(rows) / held.sum(axis=0))
        found["words"] = lambda a, b: np.sqrt(held[a].multiply(held[b]) @ rarity)
    if facts.truth_columns:
        cells = facts.metadata[facts.truth_columns[0]].iloc[rows]
        codes, values = pd.factorize(cells, sort=True)
        if 1 < len(values) <= len(rows) / _LEAST_PER_CLASS:
            found["ground truth"] = lambda a, b: (codes[a] == codes[b]).astype(float)
        elif len(values) > 1 and pd.api.types.is_float_dtype(cells):
            found["ground truth"] = lambda a, b: -np.abs(codes[a] - codes[b]).astype(float)
    return found
