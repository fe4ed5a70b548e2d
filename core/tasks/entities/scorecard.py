"""The metrics and the scorecard of a model that finds entities."""

import copy
from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, positions_within, ratio
from slicewise.core.model.data import Outcomes
from slicewise.core.model.notes import Note, doubt
from slicewise.core.model.plots import BarPlot, Plot
from slicewise.core.phrases import quoted
from slicewise.core.stats.tally import Tally, Weights
from slicewise.core.tasks.capabilities import (
    ClassCounts,
    Confidences,
    HasConfusion,
    HasObjects,
    HasScores,
    ObjectCounts,
    Sweep,
    class_table,
    confusion_counts,
    false_alarms,
    total_of,
)
from slicewise.core.tasks.doubts import CHANCE, OutputCounts
from slicewise.core.tasks.entities.highlights import highlighted
from slicewise.core.tasks.entities.matching import (
    MEANINGS,
    MISSED,
    PLACE,
    SPURIOUS,
    TYPE,
    mistakes,
    same_in,
)
from slicewise.core.tasks.entities.sentences import described
from slicewise.core.tasks.metrics import Fold, metric
from slicewise.core.tasks.objections import HasObjections, confident_mistakes, objection_table
from slicewise.core.tasks.passages import HasPassages, Passages, Span
from slicewise.core.tasks.scorecard import Scorecard, Threshold

_NO_ENTITY = "(none)"
_ERROR_NAMES = np.array([*MEANINGS, None], dtype=object)
_LEAST_TO_DOUBT, _BY_CHANCE, _LONGEST_PLOTTED = 30, 0.02, 5
_SHIFTS = ((0, 1), (0, -1), (1, 1), (-1, -1), (-1, 0))  # of the start and the end


@metric("Entity F1", undefined_when="no entity is true or predicted")
def f1(counts: ObjectCounts) -> Floats:
    """The harmonic mean of precision and recall, over all entities."""
    return ratio(2 * counts.hits, counts.objects + counts.hits + counts.alarms)


@metric("Precision", undefined_when="no entity is predicted")
def precision(counts: ObjectCounts) -> Floats:
    """Predicted entities that are exactly right."""
    return ratio(counts.hits, counts.hits + counts.alarms)


@metric("Recall", is_pass_rate=True, undefined_when="there is no true entity")
def recall(counts: ObjectCounts) -> Floats:
    """True entities that are found, with their exact words and type."""
    return ratio(counts.hits, counts.objects)


METRICS = (f1, precision, recall, false_alarms)


class EntityScorecard(HasObjects, HasConfusion, HasScores, HasPassages, HasObjections):
    """A model's entities, matched to the true ones.

    Args:
        outcomes: The model's outcomes.
        threshold: The least score of an entity that is kept. Without one, all are.
    """

    metrics = METRICS
    cost_metric = "F1"
    passage_legend = "Each entity is followed by its type, and by a tick if it is right."

    def __init__(self, outcomes: Outcomes, threshold: float | None) -> None:
        self._outcomes, self._samples = outcomes, len(outcomes.status)
        self.classes, self.notes = outcomes.info["classes"], list(outcomes.shared_info["notes"])
        self.sample_weights = outcomes.weights
        true, found = outcomes.tables["units"], outcomes.tables["found"]
        self._is_scored = bool(len(found) and found["score"].notna().all())
        self.threshold, kept = None, np.ones(len(found), dtype=bool)
        if threshold is not None and self._is_scored:
            self.threshold = Threshold(threshold, "given")
            kept = found["score"].to_numpy() >= threshold
        elif threshold is not None:
            self.notes.append("The threshold was not used: these entities have no scores.")
        passed = np.isin(np.arange(len(true)), found["object"].to_numpy()[kept])
        self._all_true, self._all_found = true.assign(passed=passed), found.assign(kept=kept)
        self._whole = self
        self._narrow_to(self._all_true, self._all_found)

    def _narrow_to(self, true: pd.DataFrame, found: pd.DataFrame) -> None:
        """Set the entities that count. Both tables keep the row numbers of the whole."""
        self._true, self._found = true, found
        self._alarms = found[found["kept"] & (found["object"] < 0)]
        self.unit_object, self.passed = true.index.to_numpy(), true["passed"].to_numpy()
        self.unit_sample, self.unit_class = true["sample"].to_numpy(), true["label"].to_numpy()

    def within(self, objects: Bools, admits: Callable[[pd.DataFrame], Bools]) -> HasObjects:
        found, narrowed = self._all_found, copy.copy(self)
        matched = found["object"].to_numpy()
        is_admitted = admits(described(found, self.classes))
        counts = np.where(matched >= 0, np.append(objects, False)[matched], is_admitted)
        narrowed._narrow_to(self._all_true[objects], found[counts])
        return narrowed

    def _in_samples(self, rows: pd.DataFrame, samples: Ints) -> Bools:
        return np.asarray(positions_within(samples, self._samples)[rows["sample"].to_numpy()] >= 0)

    def _counts(self, samples: Ints, *, by_class: bool) -> Callable[[Weights], ObjectCounts]:
        """Return the fold of the true, found and false entities, with a column for each class."""
        places, tallies = positions_within(samples, self._samples), []
        for rows in (self._true, self._true[self.passed], self._alarms):
            sample, label = places[rows["sample"].to_numpy()], rows["label"].to_numpy() * by_class
            size = len(self.classes) if by_class else 1
            tallies.append(Tally(sample=sample[sample >= 0], bins=label[sample >= 0], size=size))
        return lambda weights: ObjectCounts(*(tally(weights) for tally in tallies))

    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        pooled = self._fold(samples, keys, by_class=False)
        return lambda weights: {key: values[:, 0] for key, values in pooled(weights).items()}

    def class_fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        return self._fold(samples, keys, by_class=True)

    def _fold(self, samples: Ints, keys: Collection[str], *, by_class: bool) -> Fold:
        by_key, counts = {m.key: m for m in METRICS}, self._counts(samples, by_class=by_class)

        def fold(weights: Weights) -> dict[str, Floats]:
            counted_once = counts(weights)
            return {key: by_key[key].of(counted_once) for key in keys}

        return fold

    def per_class(self, samples: Ints) -> pd.DataFrame:
        fold = self._counts(samples, by_class=True)
        plain, weighted = (
            ClassCounts(true, hits + alarms, hits)
            for true, hits, alarms in (fold(None), fold(self.as_observed(samples)))
        )
        table = class_table(self.classes, plain, weighted)
        return table[["class", "count", "F1", "precision", "recall"]]

    @cached_property
    def _errors(self) -> tuple[Ints, Ints, Ints]:
        """Each true entity's type of error and wrong prediction, and each prediction's type.

        They are -1 where there is none, and are those of all entities, whatever the slice.
        """
        if self._whole is not self:
            return self._whole._errors
        missed, alarms = self._true[~self.passed], self._alarms
        of_true, attempt = np.full((2, len(self._true)), -1)
        of_found = np.full(len(self._found), -1)
        of_true[missed.index], partner = mistakes(missed, alarms, MISSED)
        attempt[missed.index] = np.append(alarms.index, -1)[partner]
        of_found[alarms.index] = mistakes(alarms, missed, SPURIOUS)[0]
        return of_true, attempt, of_found

    def error_types(self, samples: Ints) -> pd.DataFrame:
        of_true, _, of_found = self._errors
        counts, weights = [], []
        for rows, kinds in ((self._true[~self.passed], of_true), (self._alarms, of_found)):
            inside = rows[self._in_samples(rows, samples)]
            own, weight = kinds[inside.index], self.weights_of(inside["sample"].to_numpy())
            counts.append(np.bincount(own, minlength=len(MEANINGS)))
            weights.append(np.bincount(own, weight, len(MEANINGS)))
        now = self._counts(samples, by_class=False)(self.as_observed(samples))
        mended = ObjectCounts(now.objects, now.hits + weights[0], now.alarms - weights[1])
        return pd.DataFrame(
            {
                "type": list(MEANINGS),
                "meaning": list(MEANINGS.values()),
                "misses": counts[0],
                "false_alarms": counts[1],
                "cost": np.nan_to_num(f1.of(mended) - f1.of(now))[0],
            }
        )

    def confusion(self, samples: Ints) -> pd.DataFrame:
        """Count true against predicted types of the same words. Other words count as none."""
        of_true, attempt, of_found = self._errors
        true, none = self._true[self._in_samples(self._true, samples)], len(self.classes)
        other_type = np.append(self._all_found["label"], none)[attempt[true.index]]
        called = np.select(
            [true["passed"], of_true[true.index] == TYPE], [true["label"], other_type], none
        )
        alarms = self._alarms[self._in_samples(self._alarms, samples)]
        on_nothing = alarms[of_found[alarms.index] != TYPE]
        return confusion_counts(
            np.concatenate([true["label"], np.full(len(on_nothing), none)]),
            np.concatenate([called, on_nothing["label"]]),
            [*self.classes, _NO_ENTITY],
            self.weights_of(np.concatenate([true["sample"], on_nothing["sample"]])),
        )

    @cached_property
    def _texts(self) -> list[str]:
        return self._outcomes.tables["sentences"]["text"].tolist()

    def _describe(self, rows: pd.DataFrame) -> pd.DataFrame:
        places = rows[PLACE].to_numpy().tolist()
        words = [self._texts[at][start:end] or f"{start} to {end}" for at, start, end in places]
        names = np.array(self.classes, dtype=object)[rows["label"].to_numpy()]
        table = pd.DataFrame({"class": names, "entity": words}, index=rows.index, dtype="str")
        return table.assign(start=rows["start"], end=rows["end"])

    def describe_truth(self, units: Ints) -> pd.DataFrame:
        return self._describe(self._true.iloc[units])

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        of_true, attempt = (each[self.unit_object[units]] for each in self._errors[:2])
        result = np.where(self.passed[units], "found", "missed").astype(object)
        result[attempt >= 0] = self._in_words(self._all_found.iloc[attempt[attempt >= 0]])
        return pd.DataFrame({"result": result, "error": _ERROR_NAMES[of_true]})

    def review(self, units: Ints) -> pd.DataFrame:
        objects, matched = self.unit_object[units], self._all_found["object"].to_numpy()
        answer = self._errors[1].copy()
        answer[matched[matched >= 0]] = np.flatnonzero(matched >= 0)
        score = np.append(self._all_found["score"], np.nan)[answer[objects]]
        return self.describe_answers(units).assign(score=score, marginal=False)

    @property
    def alarm_samples(self) -> Ints:
        return self._alarms["sample"].to_numpy()

    def shared_alarms(self, other: Scorecard | None) -> Bools:
        if not isinstance(other, EntityScorecard):
            return np.zeros(len(self._alarms), dtype=bool)
        codes = pd.Index(self.classes).get_indexer(pd.Index(other.classes))
        theirs = other._alarms.assign(label=codes[other._alarms["label"]])
        return same_in(self._alarms, theirs, [*PLACE, "label"]) >= 0

    def false_alarms(self, other: Scorecard | None) -> pd.DataFrame:
        return self._describe(self._alarms).assign(
            score=self._alarms["score"],
            error=_ERROR_NAMES[self._errors[2][self._alarms.index]],
            sample=self._alarms["sample"],
            shared=self.shared_alarms(other),
            marginal=False,
        )

    @property
    def states_confidence(self) -> bool:
        return self._is_scored

    def objections(self, samples: Ints) -> pd.DataFrame:
        """Return the confident false alarms. One on a missed entity contradicts that entity."""
        found = self._found[self._in_samples(self._found, samples) & self._found["kept"]]
        belief = found["score"].to_numpy() if self._is_scored else None
        is_right = found["object"].to_numpy() >= 0
        at, strength = confident_mistakes(belief, found["label"].to_numpy(), is_right)
        alarms, missed = found.iloc[at], self._true[~self.passed]
        partner = mistakes(alarms, missed, SPURIOUS)[1]
        answers = self._in_words(alarms)
        return objection_table(
            alarms["sample"].to_numpy(),
            label=np.array([*self._in_words(missed), "no entity"], dtype=object)[partner],
            answer=answers,
            strength=strength,
            claim=list(map("{} {}".format, alarms["start"], answers)),
            true_object=np.append(missed.index, -1)[partner],
            detection=np.where(partner < 0, alarms.index, -1),
        )

    def _in_words(self, rows: pd.DataFrame) -> list[str]:
        table = self._describe(rows)
        pairs = zip(table["entity"], table["class"], strict=True)
        return [f"{quoted(words)} as {name}" for words, name in pairs]

    def sample_labels(self, samples: Ints) -> pd.Series:
        """Return the types of each sample's entities, whose words may differ in a duplicate."""
        true = self._all_true.sort_values(PLACE)
        types: list[list[str]] = [[] for _ in range(self._samples)]
        for sample, label in true[["sample", "label"]].to_numpy().tolist():
            types[sample].append(self.classes[label])
        return pd.Series([", ".join(types[at]) or "no entity" for at in samples], dtype="str")

    def sweep(self, samples: Ints) -> Sweep | None:
        if not self._is_scored:
            return None
        found = self._found[self._in_samples(self._found, samples)]
        return Sweep(
            belief=found["score"].to_numpy(),
            hit=found["object"].to_numpy() >= 0,
            kept=found["kept"].to_numpy(),
            positives=total_of(
                self._in_samples(self._true, samples), self.weights_of(self.unit_sample)
            ),
            weight=self.weights_of(found["sample"].to_numpy()),
        )

    def confidences(self, iou: float | None) -> Confidences | None:
        if not self._is_scored or not self._all_found["score"].between(0, 1).all():
            return None
        sample, score, label = (self._found[n].to_numpy() for n in ("sample", "score", "label"))
        correct = self._found["object"].to_numpy() >= 0
        return Confidences(sample=sample, score=score, correct=correct, label=label, min_score=0.0)

    def doubts(self, samples: Ints) -> list[Note]:
        true = self._true[self._in_samples(self._true, samples)]
        found = self._found[self._in_samples(self._found, samples)]
        if min(len(true), len(found)) < _LEAST_TO_DOUBT:
            return []
        hits = int((found["object"] >= 0).sum())
        for to_start, to_end in _SHIFTS:
            moved = found.assign(start=found["start"] + to_start, end=found["end"] + to_end)
            if (fitting := int((same_in(moved, true, PLACE) >= 0).sum())) > hits + len(true) / 10:
                finding = (
                    f"Its spans seem to be one character off: {hits:,} match a true entity, and "
                    f"{fitting:,} would if they were moved."
                )
                remedy = "Count from 0, and let a span end at the first character after it."
                return [doubt("span-offsets", finding, remedy)]
        if hits <= _BY_CHANCE * len(true):
            finding = f"It finds only {hits:,} of the {len(true):,} entities."
            remedy = "Check the order of the sentences, and that no token is added or lost."
            return [doubt(CHANCE, finding, remedy)]
        return []

    def output_counts(self) -> OutputCounts:
        given, wanted = (
            np.bincount(rows["sample"].to_numpy(), minlength=self._samples)
            for rows in (self._found, self._true)
        )
        return OutputCounts(given=given, wanted=wanted, noun="entity")

    def plots(self, samples: Ints) -> list[Plot]:
        true = self._true[self._in_samples(self._true, samples)]
        weights = self.weights_of(true["sample"].to_numpy())
        every = pd.Series(1.0 if weights is None else weights, index=true.index)
        length = true["length"].clip(upper=_LONGEST_PLOTTED)
        rates = (
            (every * true["passed"]).groupby(length).sum() / every.groupby(length).sum()
        ).dropna()
        if rates.empty:
            return []
        lengths = [f"{n:g} or more" if n == _LONGEST_PLOTTED else f"{n:g}" for n in rates.index]
        title, values = "Recall by the length of the entity", (100 * rates).tolist()
        return [BarPlot(title, "Tokens", "Recall, in percent", lengths, values)]

    def passages(self, sample: int, around: Span | None) -> Passages:
        true = self._all_true[self._all_true["sample"] == sample]
        found = self._all_found[(self._all_found["sample"] == sample) & self._all_found["kept"]]
        marks = np.where(found["object"] >= 0, "right", "wrong")
        truth, answer = (
            highlighted(self._texts[sample], self._describe(rows).assign(mark=mark), around)
            for rows, mark in ((true, "true"), (found, marks))
        )
        return Passages(truth, answer)
