"""`WrongLabels`: the labels that the models, or a near-duplicate, contradict."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.labels.duplicates import (
    conflicts_among_copies,
    conflicts_among_vectors,
    text_keys,
)
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.arrays import Floats, Ints, json_rows
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import counted
from slicewise.core.tasks.capabilities import HasObjects
from slicewise.core.tasks.objections import HasObjections, objection_table
from slicewise.core.tasks.per_sample import as_text

BY_MODELS, BY_DUPLICATE = "models", "duplicate"
_NO_ROWS = np.arange(0)


class WrongLabels:
    """The labels that are likely wrong, for a person to check. No result is changed by them.

    `Evaluation.wrong_labels` and `Comparison.wrong_labels` give one.

    Args:
        models: One model, or the baseline and the candidate.
        samples: The positions of the samples to look among.
    """

    def __init__(self, models: Sequence[Judged], samples: Ints) -> None:
        self._model, self._samples = models[-1], samples
        self._dataset, self._facts = self._model.dataset, columns_of(self._model.dataset)
        self._cards = [each.card for each in models if isinstance(each.card, HasObjections)]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each suspect label: those that the models contradict, and then the duplicates.

        Each part has the likeliest first. `evidence` is `models` or `duplicate`. `label` is what
        the ground truth says, and `suggested` what the models or the `duplicate` say. `strength`
        runs from 0 to 1, and is no probability. `object` is the key of an object, if it is one's.
        """
        rows = pd.concat([self.contradicted, self.duplicated], ignore_index=True)
        evidence = [BY_MODELS] * len(self.contradicted) + [BY_DUPLICATE] * len(self.duplicated)
        twins, objects = rows["twin"].fillna(-1).to_numpy(int), rows["object"].to_numpy(int)
        keys = self._facts.object_keys if (objects >= 0).any() else pd.Series([], dtype="str")
        return pd.DataFrame(
            {
                "id": self._dataset.ids[rows["sample"].to_numpy(int)],
                "object": keys.array.take(objects, allow_fill=True),
                "evidence": evidence,
                "label": rows["label"],
                "suggested": rows["answer"],
                "strength": rows["strength"],
                "duplicate": self._dataset.ids.array.take(twins, allow_fill=True),
            }
        )

    @property
    def ids(self) -> list[str]:
        """The ids of the samples that have a suspect label, each once."""
        return list(self.table["id"].unique())

    @cached_property
    def contradicted(self) -> pd.DataFrame:
        """The objections that every model raises, as the last one has them, the strongest first."""
        if not self._can_ask_the_models:
            return objection_table(_NO_ROWS, label="", answer="", strength=np.nan)
        *others, card = self._cards
        ours = card.objections(self._samples)
        for other in others:
            theirs = other.objections(self._samples)
            partner = card.seconded(ours, other, theirs)
            ours, partner = ours[partner >= 0], partner[partner >= 0]
            weaker = np.fmin(ours["strength"].to_numpy(), theirs["strength"].to_numpy()[partner])
            ours = ours.assign(strength=weaker)
        ours = ours.sort_values("strength", ascending=False, kind="stable")
        return ours.drop_duplicates(["sample", "object", "detection"], ignore_index=True)

    @property
    def _can_ask_the_models(self) -> bool:
        return len(self._cards) > 1 or any(card.states_confidence for card in self._cards)

    @cached_property
    def duplicated(self) -> pd.DataFrame:
        """The duplicates with different labels, in the same columns, the most alike first.

        `twin` is the sample that has the other label, and `twin object` its object or -1.
        """
        parts = [self._as_objections(_NO_CONFLICTS, pd.Series([], dtype="str"))]
        parts += [*self._of_samples(), *self._of_objects()]
        found = pd.concat(parts).sort_values("strength", ascending=False, kind="stable")
        return found.drop_duplicates(["sample", "object"], ignore_index=True)

    @cached_property
    def _labels(self) -> pd.Series | None:
        """Each sample's label, if the task has one for a whole sample."""
        every = np.arange(len(self._dataset))
        return self._cards[0].sample_labels(every) if self._cards else None

    @cached_property
    def _text_keys(self) -> Ints | None:
        return None if self._labels is None else text_keys(self._facts, self._samples)

    @property
    def _searches_vectors(self) -> bool:
        if (embeddings := self._dataset.embeddings) is None or not self._cards:
            return False
        return embeddings.of_objects or self._labels is not None

    def _of_samples(self) -> list[pd.DataFrame]:
        if (labels := self._labels) is None:
            return []
        terms, found = (self._samples, _as_numbers(labels), self._cards[0].label_tolerance), []
        if self._text_keys is not None:
            found.append(conflicts_among_copies(self._text_keys, *terms))
        if (embeddings := self._dataset.embeddings) is not None and not embeddings.of_objects:
            found.append(conflicts_among_vectors(embeddings, *terms))
        return [self._as_objections(each, labels) for each in found]

    def _of_objects(self) -> list[pd.DataFrame]:
        card, embeddings = self._model.card, self._dataset.embeddings
        if not (embeddings is not None and embeddings.of_objects and isinstance(card, HasObjects)):
            return []
        assert card.unit_class is not None
        classes, owners = np.zeros((2, len(embeddings)), dtype=np.int64)
        classes[card.unit_object], owners[card.unit_object] = card.unit_class, card.unit_sample
        rows = card.unit_object[self._model.marks(self._samples)[card.unit_sample]]
        found = conflicts_among_vectors(embeddings, rows, classes.astype(float), 0)
        names = pd.Series(np.array(card.classes, dtype=object)[classes])
        return [self._as_objections(found, names, owners)]

    def _as_objections(
        self, conflicts: pd.DataFrame, labels: pd.Series, owners: Ints | None = None
    ) -> pd.DataFrame:
        """Describe conflicts. If their rows are objects, `owners` has each object's sample."""
        row, twin = (conflicts[name].to_numpy(np.int64) for name in ("row", "twin"))
        table = objection_table(
            row if owners is None else owners[row],
            label=as_text(labels.iloc[row]),
            answer=as_text(labels.iloc[twin]),
            strength=conflicts["similarity"],
            true_object=-1 if owners is None else row,
        )
        table["twin"] = twin if owners is None else owners[twin]
        table["twin object"] = -1 if owners is None else twin
        return table

    @property
    def on_models(self) -> str:
        """A sentence or two on what the models contradict, or on why they cannot be asked."""
        if not self._cards:
            return "In this task, a model's answers tell nothing about the labels."
        if not self._can_ask_the_models:
            return (
                "This model states no confidence, so its mistakes cannot be told from wrong "
                "labels. Compare it with a second model."
            )
        labels = counted(len(self.contradicted), "label")
        if self.contradicted.empty:
            both = "both models in the same way" if len(self._cards) > 1 else "the model"
            return f"No label is clearly contradicted by {both}."
        if len(self._cards) == 1:
            return f"The model contradicts {labels}, and not narrowly. It may still be mistaken."
        if all(card.states_confidence for card in self._cards):
            return (
                f"Both models contradict {labels} in the same way, and not narrowly. They may "
                "still share a mistake."
            )
        return (
            f"Both models contradict {labels}, in the same way. Without a confidence from both "
            "that is weak evidence, since models often share a mistake."
        )

    @property
    def on_duplicates(self) -> str:
        """A sentence or two on the duplicates with different labels, and on what was searched."""
        count = len(self.duplicated)
        labels = counted(count, "label") if count else "No label"
        differ = f"{labels} {'differ' if count > 1 else 'differs'} from that of"
        if self._searches_vectors:
            return f"{differ} a near-duplicate."
        if self._text_keys is not None:
            return f"{differ} an identical text. With embeddings, near-duplicates are found too."
        if self._labels is not None:
            return "Finding near-duplicates takes embeddings, or a column of text."
        if self._cards and isinstance(self._model.card, HasObjects):
            return "Finding near-duplicates takes embeddings of the objects."
        return "In this task, near-duplicates may rightly differ in their ground truth."

    def to_dict(self) -> dict[str, Any]:
        """Return the summary and the `table` as plain JSON."""
        summary = f"{self.on_models} {self.on_duplicates}"
        return {"summary": summary, "labels": json_rows(self.table)}


_NO_CONFLICTS = pd.DataFrame({"row": _NO_ROWS, "twin": _NO_ROWS, "similarity": np.zeros(0)})


def _as_numbers(labels: pd.Series) -> Floats:
    return labels.to_numpy() if labels.dtype.kind == "f" else pd.factorize(labels)[0].astype(float)
