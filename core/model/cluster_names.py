"""Names for clusters of embeddings that say what their members have in common.

Only the dataset decides a name, never a model's outcomes. So a cluster has the same name in every
comparison, and a rule can accept a loss on it by that name.
"""

from collections.abc import Mapping
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from slicewise.core.arrays import Ints, factorized
from slicewise.core.model.conditions import value_text
from slicewise.core.model.embeddings import Embeddings
from slicewise.core.model.texts.characters import as_texts
from slicewise.core.model.texts.telling_words import Vocabulary
from slicewise.core.model.texts.words import within_budget
from slicewise.core.phrases import shortened
from slicewise.core.readers.columns.roles import is_named_like_an_outcome, is_named_like_an_output
from slicewise.core.stats.standing_out import standing_out

_WORDS, _VALUES = 3, 2  # in a name
_OPENING, _MOST_BYTES = 1000, 6_000_000  # an embedding model reads little more of a text
_MOST_VALUES, _LEAST_SHARE, _LEAST_RATIO = 1000, 0.4, 1.5
_MOST_MEASURED = 200  # members, to find a typical one
_LONGEST_PART, _LONGEST_EXAMPLE = 30, 40


class ClusterNamer:
    """Names clusters by their words, or else by their commonest values and a typical member.

    A name never quotes a text, since it is in the verdict, which is posted for others to read.

    Args:
        embeddings: The embeddings.
        texts: The text of each of their rows, if they have any.
        columns: Other columns of those rows, such as the class.
        labels: What a person would call each row's sample, such as its file. None if only its
            text could say.
    """

    def __init__(
        self,
        embeddings: Embeddings,
        texts: pd.Series | None,
        columns: Mapping[str, pd.Series],
        labels: pd.Series | None,
    ) -> None:
        self._embeddings, self._labels = embeddings, labels
        # The order of the dataset's rows must not change a name.
        self._order = np.argsort(pd.util.hash_array(embeddings.keys.to_numpy(object)))
        self._vocabulary: Vocabulary | None = None
        self._read: Ints = self._order[:0]
        if texts is not None:
            openings = pc.utf8_slice_codeunits(as_texts(texts), 0, _OPENING)
            self._read = within_budget(openings, self._order, _MOST_BYTES)
            self._vocabulary = Vocabulary(openings.take(self._read))
        of_models = (is_named_like_an_outcome, is_named_like_an_output)
        fit = (name for name in columns if not any(is_named(name) for is_named in of_models))
        coded = {name: factorized(columns[name]) for name in fit}
        self._columns = {name: own for name, own in coded.items() if len(own[1]) <= _MOST_VALUES}

    def named(self, clusters: pd.Series) -> pd.Series:
        """Return a column of clusters with each one's description before its code."""
        codes = clusters.cat.codes.to_numpy()
        names = [
            f"{self._description(codes, number)} ({code})"
            for number, code in enumerate(clusters.cat.categories)
        ]
        return clusters.cat.rename_categories(names)

    def _description(self, codes: Ints, number: int) -> str:
        if self._vocabulary is not None:
            words = self._vocabulary.telling(codes[self._read] == number, _WORDS).values()
            if len(words) > 1:
                return ", ".join(shortened(each.word, _LONGEST_PART) for each in words)
        rows = self._order[codes[self._order] == number]
        parts = [f"often {', '.join(values)}"] if (values := self._values(rows)) else []
        if self._labels is not None:
            parts.append(f"like {self._example(self._labels, rows[:_MOST_MEASURED])}")
        return "; ".join(parts) or "no telling words"

    def _values(self, rows: Ints) -> list[str]:
        """Return the values of columns that best set some rows apart."""
        scored = []
        for name, (codes, values) in self._columns.items():
            own, every = (np.bincount(each, minlength=len(values)) for each in (codes[rows], codes))
            counts = own, len(rows), every - own, len(codes) - len(rows)
            ranked = standing_out(*counts, least_share=_LEAST_SHARE, least_ratio=_LEAST_RATIO)
            for at in [each for each in ranked if not pd.isna(values[each])][:1]:
                value = shortened(value_text(values[at]), _LONGEST_PART)
                scored.append((-ranked[at], f"{shortened(name, _LONGEST_PART)} = {value}"))
        return [words for _, words in sorted(scored)[:_VALUES]]

    def _example(self, labels: pd.Series, rows: Ints) -> str:
        label = str(labels.iloc[self._embeddings.typical_first(rows)[0]])
        return shortened(PureWindowsPath(label).name or label, _LONGEST_EXAMPLE).replace('"', "'")
