"""A model's regions and pixels, ready to be summed over any images."""

from collections.abc import Callable, Collection
from typing import Self, cast

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, positions_within, ratio
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, Outcomes, Status
from slicewise.core.model.notes import Note
from slicewise.core.parallel import cached_property
from slicewise.core.percentages import percent_text
from slicewise.core.readers.masks.runs import Runs
from slicewise.core.stats.tally import Tally, Weights
from slicewise.core.tasks.capabilities import (
    NEARLY,
    Confidences,
    HasConfusion,
    HasObjects,
    HasPixels,
    HasScores,
)
from slicewise.core.tasks.doubts import OutputCounts
from slicewise.core.tasks.metrics import Fold
from slicewise.core.tasks.objections import HasObjections, objection_table
from slicewise.core.tasks.scorecard import Grades, Pairing, Scorecard
from slicewise.core.tasks.semantic import doubts, metrics
from slicewise.core.tasks.semantic.classes import VOID, looked_up, true_numbers
from slicewise.core.tasks.semantic.confidence import CONFIDENCE, PixelScores
from slicewise.core.tasks.semantic.judging import SemanticInfo
from slicewise.core.tasks.semantic.mask_table import MASK
from slicewise.core.tasks.semantic.metrics import PASS_IOU, PixelCounts
from slicewise.core.tasks.semantic.regions import described

_ERRORS = {
    "missed": "No pixel of the region gets its class",
    "too small": "The region fails, mostly for pixels that get another class",
    "too large": "The region fails, mostly for other pixels that get its class",
    "spurious": "A class that the image lacks gets a thousandth of its pixels or more",
}
_VOID_NAME = "(void)"
_LEAST_ALARM = 0.001  # of an image; nearly every mask has a few stray pixels
_HIDDEN_LOSS = 0.005
_MOST_POOLS = 40  # enough for an interval, and for folds of recalibration


class SemanticScorecard(HasObjects, HasScores, HasConfusion, HasPixels, HasObjections):
    """A model's pixels in each class of each image.

    Args:
        outcomes: The model's outcomes.
        kept: For a slice of objects, which of the true regions count, and which of the spurious.
    """

    metrics = metrics.METRICS
    threshold = None
    cost_metric = "mIoU"
    score_meaning = "the IoU of that class in that image"

    def __init__(self, outcomes: Outcomes, kept: tuple[Bools, Bools] | None = None) -> None:
        self._outcomes, self._info = outcomes, cast(SemanticInfo, outcomes.info)
        self.classes, self.notes = self._info["classes"], list(self._info["notes"])
        self.sample_weights = outcomes.weights
        self._is_narrowed = kept is not None
        units, spurious = outcomes.tables["units"], outcomes.tables["spurious"]
        self._images = outcomes.tables["images"]["area"].to_numpy()
        self.unit_object = np.arange(len(units))
        if kept is not None:
            self.unit_object, spurious = np.flatnonzero(kept[0]), spurious[kept[1]]
        self._units, self._spurious = units.iloc[self.unit_object], spurious
        self.unit_sample = self._units["sample"].to_numpy()
        self.unit_class = self._units["label"].to_numpy()
        area, predicted, right = (self._units[n].to_numpy() for n in ("area", "predicted", "right"))
        self._iou = ratio(right, area + predicted - right)
        self.passed = self._iou >= PASS_IOU
        self._error = np.select(
            [self.passed, right == 0, area >= predicted], ["", "missed", "too small"], "too large"
        )
        is_alarm = spurious["predicted"] >= _LEAST_ALARM * self._images[spurious["sample"]]
        self._alarms = spurious[is_alarm]
        self._regions = pd.concat(
            [
                self._units.assign(error=self._error),
                spurious.assign(error=np.where(is_alarm, "spurious", "")),
            ]
        )

    def within(self, objects: Bools, admits: Callable[[pd.DataFrame], Bools]) -> HasObjects:
        spurious = self._outcomes.tables["spurious"]
        facts = described(spurious.assign(area=spurious["predicted"]), self._images, self.classes)
        return SemanticScorecard(self._outcomes, (objects, admits(facts)))

    def _among(self, rows: pd.DataFrame, samples: Ints) -> pd.DataFrame:
        return rows[positions_within(samples, len(self._images))[rows["sample"].to_numpy()] >= 0]

    def _counts(self, regions: pd.DataFrame, samples: Ints) -> Callable[[Weights], PixelCounts]:
        """Return a function from the samples' weights to the sums of some regions by class."""
        own = self._among(regions, samples)
        is_true, error = own["area"] > 0, own["error"]
        parts = [own["area"], own["predicted"], own["right"]]
        parts += [is_true, is_true & (error == ""), error == "spurious"]
        size, label = len(self.classes), own["label"].to_numpy()
        tally = Tally(
            sample=np.tile(np.searchsorted(samples, own["sample"]), len(parts)),
            bins=np.concatenate([label + size * at for at in range(len(parts))]),
            size=size * len(parts),
            values=np.concatenate([part.to_numpy(np.float64) for part in parts]),
        )

        def counts(weights: Weights) -> PixelCounts:
            sums = PixelCounts(*np.split(tally(weights), len(parts), axis=1))
            if not self._is_narrowed:
                return sums
            # Stray pixels are small, so they would put every class into the mean of small regions.
            return sums._replace(predicted=np.where(sums.true > 0, sums.predicted, 0))

        return counts

    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        by_key, counts = {m.key: m for m in self.metrics}, self._counts(self._regions, samples)

        def fold(weights: Weights) -> dict[str, Floats]:
            sums = counts(weights)
            return {key: by_key[key].of(sums) for key in keys}

        return fold

    def class_fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        counts = self._counts(self._regions, samples)
        return lambda weights: {k: v for k, v in counts(weights).by_class().items() if k in keys}

    def per_class(self, samples: Ints) -> pd.DataFrame:
        counts = self._counts(self._regions, samples)
        rates = {key: own[0] for key, own in counts(self.as_observed(samples)).by_class().items()}
        table = pd.DataFrame(
            {
                "class": self.classes,
                "count": counts(None).regions[0].astype(int),
                "IoU": rates["iou"],
                "Dice": rates["dice"],
                "recall": rates["recall"],
                "precision": rates["precision"],
            }
        )
        return table[table["IoU"].notna()].reset_index(drop=True)

    def confusion(self, samples: Ints) -> pd.DataFrame:
        """Count the pixels of the true regions by their true and predicted class."""
        pairs = self._among(self._outcomes.tables["pairs"], samples)
        if self._is_narrowed:
            pairs = pairs[self._is_in(pairs["sample"], pairs["truth"], self._units)]
        if (weights := self.weights_of(pairs["sample"].to_numpy())) is not None:
            pairs = pairs.assign(weight=weights * pairs["count"])
        cells = pairs.drop(columns="sample").groupby(["truth", "predicted"], as_index=False).sum()
        return cells.assign(**{side: self._names[cells[side]] for side in ("truth", "predicted")})

    @cached_property
    def _names(self) -> np.ndarray:
        """The classes' names, with that of void at the position `VOID`."""
        return np.array([*self.classes, _VOID_NAME], dtype=object)

    def _is_in(self, sample: pd.Series, label: pd.Series, regions: pd.DataFrame) -> Bools:
        """Return whether each pair of an image and a class is one of some regions."""
        size = np.int64(len(self.classes))
        keys = sample.to_numpy(np.int64) * size + label.to_numpy()
        return np.isin(keys, regions["sample"].to_numpy(np.int64) * size + regions["label"])

    def sweep(self, samples: Ints) -> None:
        return None

    def confidences_on(self, samples: Ints, groups: Ints, iou: float | None) -> Confidences | None:
        """Sum the pixels of whole groups into a few pools, so that memory stays flat."""
        maps = self._outcomes.tables["confidences"]
        if maps.empty:
            return None
        scores = PixelScores(dict(self._info["true_numbers"]), dict(self._info["numbers"]))
        maps = self._among(maps, samples)
        labels = self._regions.groupby("sample")["label"].unique() if self._is_narrowed else None

        def pooled(own: pd.DataFrame) -> pd.DataFrame:
            images = own["sample"].to_numpy()
            weights = self.weights_of(images)
            table = scores.summed(
                (
                    cell,
                    1 if weights is None else weights[at],
                    None if labels is None else np.asarray(labels.get(images[at], [])),
                )
                for at, cell in enumerate(own[CONFIDENCE])
            )
            return table.assign(sample=np.int32(images[0] if len(images) else 0))

        pool = np.unique(groups[maps["sample"]], return_inverse=True)[1] % _MOST_POOLS
        rows = pd.concat([pooled(own) for _, own in maps.groupby(pool)] or [pooled(maps)])
        score, label = rows["score"].to_numpy(), rows["label"].to_numpy()
        return Confidences(
            sample=rows["sample"].to_numpy(),
            score=np.where(label == 0, 1 - score, score)
            if self._info["scores_foreground"]
            else score,
            correct=rows["correct"].to_numpy(),
            label=label,
            count=rows["count"].to_numpy(),
            weight=rows["weight"].to_numpy(),
            min_score=0.0,
        )

    @property
    def alarm_samples(self) -> Ints:
        return self._alarms["sample"].to_numpy()

    def shared_alarms(self, other: Scorecard | None) -> Bools:
        if not isinstance(other, SemanticScorecard):
            return np.zeros(len(self._alarms), dtype=bool)
        ours, theirs = (
            pd.MultiIndex.from_arrays([card.alarm_samples, card._names[card._alarms["label"]]])
            for card in (self, other)
        )
        return ours.isin(theirs)

    def false_alarms(self, other: Scorecard | None) -> pd.DataFrame:
        alarms = self._alarms
        table = pd.DataFrame(
            {
                "class": self._names[alarms["label"]],
                "pixels": alarms["predicted"],
                "score": np.nan,
                "error": "spurious",
                "sample": alarms["sample"],
                "shared": self.shared_alarms(other),
                "marginal": False,
            }
        )
        return table.sort_values("pixels", ascending=False, kind="stable")

    def objections(self, samples: Ints) -> pd.DataFrame:
        """Return the classes that the model sees and a true mask lacks, by their share of it."""
        alarms = self._among(self._alarms, samples)
        sample, names = alarms["sample"].to_numpy(), self._names[alarms["label"]]
        return objection_table(
            sample,
            label=[f"no {name}" for name in names],
            answer=names,
            strength=alarms["predicted"] / self._images[sample],
            detection=alarms.index,
        )

    def error_types(self, samples: Ints) -> pd.DataFrame:
        regions = self._among(self._regions, samples)

        def miou_with_mended(is_mended: Bools) -> float:
            area = regions["area"]
            right = {n: np.where(is_mended, area, regions[n]) for n in ("predicted", "right")}
            counts = self._counts(regions.assign(**right), samples)
            return float(metrics.miou.of(counts(self.as_observed(samples)))[0])

        as_it_is, rows = miou_with_mended(np.zeros(len(regions), dtype=bool)), []
        for name, meaning in _ERRORS.items():
            has_it = (regions["error"] == name).to_numpy()
            counts = (0, has_it.sum()) if name == "spurious" else (has_it.sum(), 0)
            rows.append((name, meaning, *counts, miou_with_mended(has_it) - as_it_is))
        return pd.DataFrame(rows, columns=["type", "meaning", "misses", "false_alarms", "cost"])

    def describe_truth(self, units: Ints) -> pd.DataFrame:
        own = self._units.iloc[units]
        return pd.DataFrame({"class": self._names[own["label"]], "pixels": own["area"]})

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        own, error = self._units.iloc[units], self._error[units].astype(object)
        places = pd.MultiIndex.from_frame(own[["sample", "label"]])
        taken_for = self._commonest_mistakes.reindex(places, fill_value=VOID).to_numpy()
        result = np.select(
            [error == "", error == "too large"],
            ["found", error],
            error + ", taken for " + self._names[taken_for],
        )
        columns = {"result": result, "IoU": self._iou[units]}
        return pd.DataFrame(columns | {"error": np.where(error == "", None, error)})  # type: ignore[call-overload]

    @cached_property
    def _commonest_mistakes(self) -> pd.Series:
        """The wrong class that most pixels of each true region get, by its sample and class."""
        pairs = self._outcomes.tables["pairs"]
        wrong = pairs[pairs["truth"] != pairs["predicted"]].sort_values("count", kind="stable")
        return wrong.groupby(["sample", "truth"])["predicted"].last()

    def review(self, units: Ints) -> pd.DataFrame:
        answers = self.describe_answers(units).rename(columns={"IoU": "score"})
        is_near = self._iou[units] >= PASS_IOU - NEARLY
        return answers.assign(marginal=is_near & ~self.passed[units])

    def grades(self) -> list[Grades]:
        """Return each image's mean IoU, which falls with looser outlines though no region fails."""
        ious = doubts.image_ious(self._units).reindex(range(len(self._images)))
        return [Grades(metrics.miou.key, ious.to_numpy())]

    def doubts(self, samples: Ints) -> list[Note]:
        tables = self._outcomes.tables
        pairs = self._among(tables["pairs"], samples)
        found = doubts.copy_doubts(pairs) or doubts.numbering_doubts(pairs, self.classes)
        is_constant = len(np.unique(self._outcomes.fingerprints[samples])) < 2
        if found or is_constant:
            return found
        return doubts.other_image_doubts(tables["units"], tables["elsewhere"])

    def output_counts(self) -> OutputCounts:
        """Count each image's classes beyond the first, since a crashed run leaves blank masks."""
        regions, images = self._regions, len(self._images)
        given, wanted = (
            np.maximum(np.bincount(regions["sample"][regions[side] > 0], minlength=images) - 1, 0)
            for side in ("predicted", "area")
        )
        return OutputCounts(given=given, wanted=wanted, noun="mask that is not blank")

    def paired_with(self, baseline: Self, samples: Ints, keys: Collection[str]) -> Pairing:
        """Block a pass that rests on the baseline's stray pixels of a class that is never true.

        One such pixel adds an IoU of 0 to the baseline's mean, which can hide a real loss.
        """
        plain, guarded = metrics.miou.key, metrics.miou_of_true_classes.key
        weights = self.as_observed(samples)
        old, new = (card.fold(samples, [plain, guarded])(weights) for card in (baseline, self))
        loss = {key: float(old[key][0] - new[key][0]) for key in old}
        is_hidden = loss[guarded] > max(loss[plain], 0) + _HIDDEN_LOSS
        if not is_hidden or guarded in keys:
            return Pairing(baseline, self)
        obstacle = (
            "The baseline's mIoU is lowered by classes that no true pixel has. Over the true "
            f"classes alone, it goes from {percent_text(old[guarded][0])} to "
            f"{percent_text(new[guarded][0])}. Judge by that"
            + option_hint("--metric", guarded)
            + "."
        )
        return Pairing(baseline, self, [obstacle])

    def true_pixels(self, dataset: Dataset, sample: int) -> Ints:
        cells = dataset.truth[MASK][dataset.truth["sample"] == sample].dropna()
        runs = Runs.unpacked(cells.iloc[0])
        return runs.painted(looked_up(runs.values, true_numbers(dataset)))

    def predicted_pixels(self, sample: int) -> Ints | None:
        if self._outcomes.status[sample] != Status.INFERRED:
            return None
        masks = self._outcomes.tables["masks"]
        runs = Runs.unpacked(masks[MASK][masks["sample"] == sample].iloc[0])
        return runs.painted(looked_up(runs.values, dict(self._info["numbers"])))
