"""The gallery's data: units and false alarms one by one, for a person to filter and look at."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation, scored_model_of
from slicewise.core.analysis.gallery.search import found_by
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import Slice
from slicewise.core.arrays import Ints
from slicewise.core.model.conditions import Condition, Listed, from_key, key_of, value_text
from slicewise.core.model.data import BOX_COLUMNS
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.shapes import shape_columns
from slicewise.core.robustness.analysis.variant_details import ChangedSamples
from slicewise.core.tasks.capabilities import HasClasses, HasObjects, HasVariants
from slicewise.core.tasks.per_sample import as_text

_UNIT_KINDS = {1: ["Failed", "Passed"], 2: ["Both fail", "Broken", "Fixed", "Both pass"]}
_ALARM_KINDS = {"False alarms", "New false alarms", "Removed false alarms", "Shared false alarms"}
_ORDER = {
    1: ["Failed", "False alarms", "Passed"],
    2: [
        *["Broken", "Fixed", "New false alarms", "Removed false alarms"],
        *["Both fail", "Shared false alarms", "Both pass"],
    ],
}


@dataclass(frozen=True, slots=True, kw_only=True)
class GalleryFilter:
    """Filters for a gallery's items. A filter that is left empty lets everything through.

    Attributes:
        classes: The classes to keep.
        errors: The types of error to keep.
        scored_by: The index of the model whose score is bounded. No score counts as the lowest.
        least_score: The lowest score to keep.
        most_score: The highest score to keep.
        search: Words in the id or the metadata, `column=value`, or `column<number`.
    """

    classes: Collection[str] = ()
    errors: Collection[str] = ()
    scored_by: int = -1
    least_score: float | None = None
    most_score: float | None = None
    search: str = ""


class Gallery:
    """Every unit and false alarm of one or two models in a slice.

    Args:
        whole: One model, or the baseline and the candidate.
        chosen: The slice.

    Attributes:
        items: A row for each unit and false alarm, the clearest of each `kind` first. `result 0`,
            `score 0` and `error 0` are the first model's, and so on. `error` is that of the last
            model that fails. `object` is a row of the ground truth, and `detection` a row of the
            model `owner`. Each of those is -1 where there is none.
        kinds: The kinds of item that there can be, such as "Broken", in the order to show them.
        changed: For a run on changed inputs, what shows each variant. Otherwise None.
    """

    def __init__(self, whole: Sequence[Judged], chosen: Slice) -> None:
        models, samples, self._whole = [m.within(chosen) for m in whole], chosen.samples, whole
        self.dataset, self._models = models[0].dataset, models
        self._facts = columns_of(self.dataset)
        card = models[0].card
        self.has_marks = isinstance(card, HasObjects)
        self.has_classes = isinstance(card, HasClasses) and bool(card.classes)
        self.has_texts = card.answers_are_texts
        self.score_meaning = card.score_meaning
        self.in_fractions = isinstance(card, HasObjects) and card.in_fractions
        self.changed = ChangedSamples(models) if isinstance(card, HasVariants) else None
        parts = [self._units(samples), *self._alarms(samples)]
        self.kinds = [k for k in _ORDER[len(models)] if len(parts) > 1 or k not in _ALARM_KINDS]
        items = pd.concat(parts, ignore_index=True)
        last = items[f"error {len(models) - 1}"]
        items["error"] = last.where(last.notna(), items["error 0"])
        items["kind"] = pd.Categorical(items["kind"], self.kinds)
        items.insert(0, "id", self.dataset.ids[items["sample"]])
        sureness = items.filter(like="score ").max(axis=1).fillna(-np.inf)
        order = np.lexsort((-sureness, items["marginal"], items["kind"].cat.codes))
        self.items = items.iloc[order].reset_index(drop=True)

    def caveat(self, kind: str, on: Condition | None) -> str | None:
        """Return a warning on how the items of a kind are counted in the slice `on`, if any.

        Only false alarms have one, when the slice uses a column that detections do not have.
        """
        return self._facts.caveat([on]) if kind in _ALARM_KINDS else None

    def _units(self, samples: Ints) -> pd.DataFrame:
        first = self._models[0]
        units = first.units_in(samples, np.ones(len(first.card.passed), dtype=bool))
        truth = first.card.describe_truth(units).reset_index(drop=True)
        table = truth.rename(columns={truth.columns[0]: "class"})
        table["class"] = as_text(table["class"])
        passes, marginal = np.zeros(len(units), dtype=int), np.zeros(len(units), dtype=bool)
        for at, model in enumerate(self._models):
            review = model.card.review(units)
            # One bit for each model, so that the sum is an index into _UNIT_KINDS.
            passes += model.card.passed[units] << at
            marginal |= review.pop("marginal").to_numpy()
            table = table.join(review.add_suffix(f" {at}"))
        objects = first.card.unit_object if isinstance(first.card, HasObjects) else None
        return table.assign(
            kind=pd.array(_UNIT_KINDS[len(self._models)], dtype="str").take(passes),
            marginal=marginal & ((passes > 0) | (len(self._models) == 1)),
            sample=first.card.unit_sample[units],
            object=-1 if objects is None else objects[units],
            detection=-1,
            owner=-1,
        )

    def _alarms(self, samples: Ints) -> list[pd.DataFrame]:
        parts, alone = [], len(self._models) == 1
        for at, model in enumerate(self._models):
            alarms = model.alarms(None if alone else self._models[1 - at], samples)
            if alarms is None:
                return []
            own = "False alarms" if alone else ("Removed false alarms", "New false alarms")[at]
            # A shared false alarm is listed once, as the candidate's.
            alarms = alarms[~alarms["shared"] | (at == 1)]
            shared = alarms.pop("shared")
            alarms = alarms.rename(columns={name: f"{name} {at}" for name in ("score", "error")})
            results: dict[str, Any] = {f"result {at}": "false alarm"}
            if not alone:
                results[f"result {1 - at}"] = np.where(shared, "false alarm", "no false alarm")
            kind = np.where(shared, "Shared false alarms", own)
            parts.append(
                alarms.assign(**results, kind=kind, object=-1, detection=alarms.index, owner=at)
            )
        return parts

    def sifted(self, sieve: GalleryFilter) -> pd.DataFrame:
        """Return the items that pass all of a sieve's filters."""
        items = self.items
        kept = np.ones(len(items), dtype=bool)
        for column, wanted in (("class", sieve.classes), ("error", sieve.errors)):
            if wanted:
                kept &= items[column].isin(list(wanted)).to_numpy()
        score = items[f"score {sieve.scored_by % len(self._models)}"].to_numpy(float)
        if sieve.least_score is not None:
            kept &= score >= sieve.least_score
        if sieve.most_score is not None:
            kept &= ~(score > sieve.most_score)
        if sieve.search.strip():
            kept &= found_by(sieve.search, self._facts, items["sample"], items["object"])
        return items[kept]

    def name_of(self, item: pd.Series) -> str:
        """Return the id of an item's sample, or for a variant that of its original input."""
        return str(self.changed.variant(item["sample"]).input if self.changed else item["id"])

    def key_of(self, item: pd.Series) -> str:
        """Return the key of an item's object in every version of the dataset, or "" if none."""
        return "" if item["object"] < 0 else str(self._facts.object_keys.iloc[item["object"]])

    def as_condition(self, items: pd.DataFrame) -> Listed:
        """Return a condition that lists the items' objects, or their samples if any has none."""
        samples = items["id"].unique().tolist()
        if (items["object"] < 0).any():
            return Listed(samples)
        return Listed(samples, self._facts.object_keys.iloc[items["object"]].unique().tolist())

    def baseline_faults(self, condition: Condition) -> int:
        """Count the first model's mistakes on what a condition picks."""
        return self._whole[0].faults(Slice.of(self.dataset, "", condition))

    def details(self, item: pd.Series) -> dict[str, str]:
        """Return the metadata of an item's sample, and the columns of its object, as text."""
        facts = self._facts
        cells = {name: each.iloc[item["sample"]] for name, each in facts.metadata.items()}
        if facts.objects is not None and item["object"] >= 0:
            table = facts.objects.table
            cells |= {name: table[name].iloc[item["object"]] for name in facts.object_columns}
        return {
            str(name): value_text(round(cell, 4) if isinstance(cell, float) else cell)
            for name, cell in cells.items()
            if not pd.isna(cell)
        }

    def marks(self, samples: Ints) -> list[pd.DataFrame]:
        """Return tables of what to draw: the samples' objects, then each model's detections.

        They include any masks or keypoints. The list is empty for a task without objects.
        """
        drawn = [m.card.marks(samples) for m in self._models if isinstance(m.card, HasObjects)]
        if not drawn:
            return []
        truth, found = drawn[0][0], [detections for _, detections in drawn]
        shapes = self.dataset.truth[shape_columns(found[0])]
        return [truth.join(shapes.iloc[truth.index]), *found]

    def listing(self, items: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """Return the items as a table to download, with columns named after the models' `names`."""
        shown = {
            name: name for name in ("kind", "class", *BOX_COLUMNS, "marginal") if name in items
        }
        for at, model in enumerate(names):
            shown |= {f"{part} {at}": f"{model} {part}" for part in ("result", "score", "error")}
        table = items[list(shown)].set_axis(list(shown.values()), axis=1)
        return self._models[0].listing(items["sample"].to_numpy(), table)


def answer_text(item: pd.Series, model: int) -> str:
    """Return the result of the model at an index for an item, with its score if it has one."""
    result, score = item[f"result {model}"], item.get(f"score {model}", np.nan)
    return str(result) if pd.isna(score) else f"{result} ({score:.2f})"


def gallery_of(result: Evaluation | Comparison, on: Condition | None) -> Gallery:
    """Return the gallery of a result, for a condition or all samples. The last few are cached."""
    return _gallery(result, None if on is None else key_of(on))


@lru_cache(maxsize=4)
def _gallery(result: Evaluation | Comparison, on: bytes | None) -> Gallery:
    sides = [result] if isinstance(result, Evaluation) else [result.baseline, result.candidate]
    models = [scored_model_of(each) for each in sides]
    chosen = models[-1].scope.slice_of(None if on is None else from_key(on))
    return Gallery([model.judged for model in models], chosen)
