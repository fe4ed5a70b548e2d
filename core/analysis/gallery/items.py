"""The gallery's data: units and false alarms one by one, for a person to filter and look at."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation, scored_model_of
from slicewise.core.analysis.gallery.lineup import ALARM_KINDS, ALL_FAIL, FLAKY, Lineup
from slicewise.core.analysis.gallery.search import found_by, why_nothing_is_found
from slicewise.core.analysis.scoring.scope import On, Slice
from slicewise.core.arrays import Bools, Ints
from slicewise.core.model.conditions import Condition, Listed, from_key, key_of, value_text
from slicewise.core.model.data import BOX_COLUMNS
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.shapes import shape_columns
from slicewise.core.parallel import cached_property, on_all_cores, shared_cache
from slicewise.core.robustness.analysis.variant_details import ChangedSamples
from slicewise.core.tasks.capabilities import (
    HasBoxes,
    HasClasses,
    HasObjects,
    HasPixels,
    HasVariants,
)
from slicewise.core.tasks.given_scores import Attempt, HasGivenScores
from slicewise.core.tasks.passages import HasPassages, Passages
from slicewise.core.tasks.per_sample import as_text

NO_INFERENCE = "no inference"
_IN_PIXELS = ("object.area", "object.width", "object.height")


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
    """Every unit and false alarm of some models in a slice.

    Args:
        result: One model, or the baseline and the candidate. The gallery has its samples.
        on: The slice.
        further: More models on the same ground truth. They may lack some of those samples.

    Attributes:
        unsorted: A row for each unit and false alarm, indexed by the item's number. `result 0`,
            `score 0` and `error 0` are the first model's, and so on. `error` is the candidate's, or
            else that of the first model that fails. `object` is a row of the ground truth, and
            `detection` a row of the model `owner`. Each of those is -1 where there is none.
        lineup: Which of the models is the baseline and which the candidate.
        names: The models' names: the baseline, the candidate, and then the further ones.
        kinds: The kinds of item that there can be, such as "Broken", in the order to show them.
        samples: The number of samples in the slice.
        lacking: For each model, the number of those samples that it has no inference for.
        changed: For a run on changed inputs, what shows each variant. Otherwise None.
    """

    def __init__(
        self, result: Evaluation | Comparison, on: On = None, further: Sequence[Evaluation] = ()
    ) -> None:
        sides = [result] if isinstance(result, Evaluation) else [result.baseline, result.candidate]
        scored = [scored_model_of(each) for each in (*sides, *further)]
        self.names = [each.model for each in (*sides, *further)]
        self.lineup = Lineup(
            models=len(scored),
            has_baseline=len(sides) == 2,
            has_pass_rule=scored[0].task.has_pass_rule,
        )
        chosen = scored[self.lineup.candidate].scope.slice_of(on)
        self._first = scored[0].judged
        self._models = models = [each.judged.within(chosen) for each in scored]
        self._inferred = [each.judged.marks(each.scope.rows) for each in scored]
        self.lacking = [int((~inferred[chosen.samples]).sum()) for inferred in self._inferred]
        if isinstance(self._first.card, HasVariants):  # a variant is drawn from every answer
            chosen = chosen.keeping(np.all(self._inferred, axis=0))
        self.samples = len(chosen.samples)
        self.dataset = models[0].dataset
        self._facts = columns_of(self.dataset)
        card = models[0].card
        self.has_objects = isinstance(card, HasObjects)
        self.has_marks = isinstance(card, HasBoxes)
        self.has_pixels = isinstance(card, HasPixels)
        # A workflow's items are whole samples, whatever the classes of the objects in them.
        is_workflow = scored[0].task.takes_evaluator
        self.has_classes = isinstance(card, HasClasses) and bool(card.classes) and not is_workflow
        self.passage_legend = card.passage_legend if isinstance(card, HasPassages) else None
        self.aligns_words = isinstance(card, HasPassages) and card.aligns_words
        self.score_meaning = card.score_meaning
        self.in_fractions = isinstance(card, HasBoxes) and card.in_fractions
        self.changed = ChangedSamples(models) if isinstance(card, HasVariants) else None
        self.kinds = [k for k in self.lineup.kinds if self.has_objects or k not in ALARM_KINDS]
        self.has_attempts = isinstance(card, HasGivenScores)
        parts = [self._units(chosen.samples), *self._alarms(chosen.samples)]
        items = pd.concat(parts, ignore_index=True)
        flaky = [own for each in models[:2] if (own := each.card.flaky()) is not None]
        if flaky and self.lineup.has_baseline:
            self.kinds.insert(2, FLAKY)
            items["kind"] = items["kind"].mask(np.any(flaky, axis=0)[items["sample"]], FLAKY)
        first, *others = (items[f"error {at}"] for at in self.lineup.candidate_first)
        items["error"] = reduce(lambda known, more: known.where(known.notna(), more), others, first)
        items["kind"] = items["kind"].cat.set_categories(self.kinds)
        items.insert(0, "id", self.dataset.ids[items["sample"]])
        self.unsorted = items
        self._of_kind: dict[str, pd.DataFrame] = {}

    @cached_property
    def items(self) -> pd.DataFrame:
        """All the items, under their numbers, with the clearest of each `kind` first."""
        return _clearest_first(self.unsorted)

    def of_kind(self, kind: str) -> pd.DataFrame:
        """Return the items of one kind, the clearest first.

        Most items pass and are never looked at, so this is much quicker than sorting them all.
        """
        if kind not in self._of_kind:
            self._of_kind[kind] = _clearest_first(self.unsorted[self.unsorted["kind"] == kind])
        return self._of_kind[kind]

    def kind_named(self, name: str) -> str | None:
        """Return the kind with a name, in any case and with hyphens for spaces, or None.

        "All fail" names what every model fails, whatever that kind is called for their number.
        """
        known = {kind.casefold(): kind for kind in self.kinds}
        if self.lineup.has_pass_rule:
            known[ALL_FAIL.casefold()] = self.lineup.all_fail
        return known.get(name.casefold().replace("-", " "))

    def caveat(self, kind: str, on: Condition | None) -> str | None:
        """Return a warning on how the items of a kind are counted in the slice `on`, if any.

        Only false alarms have one, when the slice uses a column that detections do not have.
        """
        return self._facts.caveat([on]) if kind in ALARM_KINDS else None

    def _units(self, samples: Ints) -> pd.DataFrame:
        first = self._models[0]
        units = first.units_in(samples, np.ones(len(first.card.passed), dtype=bool))
        truth = first.card.describe_truth(units).reset_index(drop=True)
        table = truth.rename(columns={truth.columns[0]: "class"})
        table["class"] = as_text(table["class"])
        passes, fails, marginal = [], [], np.zeros(len(units), dtype=bool)
        for at, model in enumerate(self._models):
            answered = self._inferred[at][first.card.unit_sample[units]]
            review = model.card.review(units[answered]).set_axis(np.flatnonzero(answered))
            passes.append(answered & model.card.passed[units])
            fails.append(answered & ~model.card.passed[units])
            marginal[answered] |= review.pop("marginal").to_numpy(bool)
            table = table.join(review.add_suffix(f" {at}"))
            table[f"result {at}"] = table[f"result {at}"].where(answered, NO_INFERENCE)
        objects = first.card.unit_object if isinstance(first.card, HasObjects) else None
        return table.assign(
            kind=self.lineup.kinds_of_units(passes, fails),
            marginal=marginal & (np.any(passes, axis=0) | (len(self._models) == 1)),
            sample=first.card.unit_sample[units],
            object=-1 if objects is None else objects[units],
            detection=-1,
            owner=-1,
        )

    def _alarms(self, samples: Ints) -> list[pd.DataFrame]:
        """List each false alarm once, as the candidate's or else the first model's that has it."""
        parts, order = [], self.lineup.candidate_first
        for place, owner in enumerate(order):
            model = self._models[owner]
            if (alarms := model.alarms(None, samples)) is None:
                return []
            card = model.objects_card
            inside = model.marks(samples)[card.alarm_samples]
            raised = [
                np.full(len(alarms), True) if at == owner else card.shared_alarms(each.card)[inside]
                for at, each in enumerate(self._models)
            ]
            results: dict[str, Any] = {
                f"result {at}": np.select(
                    [own, self._inferred[at][alarms["sample"]]],
                    ["false alarm", "no false alarm"],
                    NO_INFERENCE,
                )
                for at, own in enumerate(raised)
            }
            alarms = alarms.drop(columns="shared").assign(
                **results,
                kind=self.lineup.kinds_of_alarms(raised),
                object=-1,
                detection=alarms.index,
                owner=owner,
            )
            alarms = alarms.rename(columns={name: f"{name} {owner}" for name in ("score", "error")})
            is_listed = np.zeros(len(alarms), dtype=bool)
            for earlier in order[:place]:
                is_listed |= raised[earlier]
            parts.append(alarms[~is_listed])
        return parts

    def sifted(self, sieve: GalleryFilter) -> pd.DataFrame:
        """Return the items that pass all of a sieve's filters, the clearest of each kind first."""
        return self.items[self.passing(sieve)[self.items.index]]

    def passing(self, sieve: GalleryFilter) -> Bools:
        """Return whether each item, by its number, passes all of a sieve's filters."""
        items = self.unsorted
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
        return kept

    def why_nothing_is_found(self, search: str) -> str | None:
        """Return why a search finds none of the items, or None if it finds some."""
        items = self.unsorted
        return why_nothing_is_found(search, self._facts, items["sample"], items["object"])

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
        return self._first.faults(Slice.of(self.dataset, "", condition))

    def details(self, item: pd.Series) -> dict[str, str]:
        """Return the metadata of an item's sample, and the columns of its object, as text."""
        facts = self._facts
        cells = {name: each.iloc[item["sample"]] for name, each in facts.metadata.items()}
        if facts.objects is not None and item["object"] >= 0:
            table = facts.objects.table
            cells |= {name: table[name].iloc[item["object"]] for name in facts.object_columns}
            for name in _IN_PIXELS:
                if isinstance(size := cells.get(name), float) and size > 1:  # or it is a fraction
                    cells[name] = round(size)
        return {
            str(name): value_text(round(cell, 4) if isinstance(cell, float) else cell)
            for name, cell in cells.items()
            if not pd.isna(cell)
        }

    def marks(self, samples: Ints) -> list[pd.DataFrame]:
        """Return tables of what to draw: the samples' objects, then each model's detections.

        They include any masks or keypoints. The list is empty for a task without boxes.
        """
        drawn = [m.card.marks(samples) for m in self._models if isinstance(m.card, HasBoxes)]
        if not drawn:
            return []
        truth, found = drawn[0][0], [detections for _, detections in drawn]
        shapes = self.dataset.truth[shape_columns(found[0])]
        return [truth.join(shapes.iloc[truth.index]), *found]

    def passages(self, item: pd.Series, *, whole: bool) -> list[Passages | None]:
        """Return each model's marked text of an item, or None where it has no inference.

        Unless `whole`, a long text may be cut down to the surroundings of the item's object.
        """
        sample = int(item["sample"])
        around = None if whole or "start" not in item else (int(item["start"]), int(item["end"]))
        return [
            model.card.passages(sample, around)
            if inferred[sample] and isinstance(model.card, HasPassages)
            else None
            for model, inferred in zip(self._models, self._inferred, strict=True)
        ]

    def label_maps(self, sample: int) -> tuple[list[str], Ints, list[Ints | None]]:
        """Return some names of classes, and a sample's true pixels and each model's among those.

        A void pixel has -1, and a model with no inference has None. The task must have pixels.
        """
        cards = [model.card for model in self._models if isinstance(model.card, HasPixels)]
        names = pd.Index(dict.fromkeys(name for card in cards for name in card.classes))
        predicted: list[Ints | None] = []
        for card in cards:
            pixels = card.predicted_pixels(sample)
            if pixels is not None and card.classes != list(names[: len(card.classes)]):
                pixels = np.append(names.get_indexer(pd.Index(card.classes)), -1)[pixels]
            predicted.append(pixels)
        return list(names), cards[0].true_pixels(self.dataset, sample), predicted

    def question(self, item: pd.Series) -> str:
        """Return what an item asks, if its answers were scored by a judge and that is known."""
        card = self._first.card
        return card.question(int(item["sample"])) if isinstance(card, HasGivenScores) else ""

    def attempts(self, item: pd.Series) -> list[list[Attempt]]:
        """Return each model's scored answers to an item, which are none without an inference."""
        sample = int(item["sample"])
        return [
            model.card.attempts(sample)
            if inferred[sample] and isinstance(model.card, HasGivenScores)
            else []
            for model, inferred in zip(self._models, self._inferred, strict=True)
        ]

    def listing(self, items: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """Return the items as a table to download, with columns named after the models' `names`."""
        known = ("kind", "class", "entity", "start", "end", *BOX_COLUMNS, "marginal", "remark")
        shown = {name: name for name in known if name in items}
        for at, model in enumerate(names):
            shown |= {f"{part} {at}": f"{model} {part}" for part in ("result", "score", "error")}
        table = items[list(shown)].set_axis(list(shown.values()), axis=1)
        return self._models[0].listing(items["sample"].to_numpy(), table)


def answer_text(item: pd.Series, model: int) -> str:
    """Return the result of the model at an index for an item, with its score if it has one."""
    result, score = item[f"result {model}"], item.get(f"score {model}", np.nan)
    return str(result) if pd.isna(score) else f"{result} ({score:.2f})"


def _clearest_first(items: pd.DataFrame) -> pd.DataFrame:
    """Sort items by kind, and within it by score, with those that only just fail last.

    Where all models fail, those come first on which they give one answer, as a wrong label has it.
    """
    sureness = items.filter(like="score ").max(axis=1).fillna(-np.inf)
    differ = (items["kind"] == ALL_FAIL).to_numpy(copy=True)
    results = items.filter(like="result ")[differ]
    differ[np.flatnonzero(differ)] = results.ne(results["result 0"], axis=0).any(axis=1).to_numpy()
    order = np.lexsort((-sureness, items["marginal"], differ, items["kind"].cat.codes))
    unsorted = (items[name] for name in items)
    columns = on_all_cores(lambda cells: cells.take(order), unsorted, rows=len(items))
    ordered = pd.concat([each.reset_index(drop=True) for each in columns], axis=1)
    return ordered.set_axis(items.index[order])


def gallery_of(
    result: Evaluation | Comparison, on: Condition | None, further: Sequence[Evaluation] = ()
) -> Gallery:
    """Return the `Gallery` for these arguments. The last few are cached."""
    return _gallery(result, None if on is None else key_of(on), tuple(further))


@shared_cache(4)
def _gallery(
    result: Evaluation | Comparison, on: bytes | None, further: tuple[Evaluation, ...]
) -> Gallery:
    return Gallery(result, None if on is None else from_key(on), further)
