"""The evaluator of the workflow for object detection."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from slicewise.core.model.plots import Curve, CurvePlot, Plot
from slicewise.core.tasks.pooled_matches import ClassMatches, matches_as_text
from slicewise.sdk.cases import TestCase
from slicewise.sdk.evaluators import Evaluator, Matches, Triples
from slicewise.sdk.suites import TestSuite
from slicewise.sdk.sweeps import Sweep, points_for_each
from slicewise.workflow.annotation import ScoredLabel
from slicewise.workflow.classification import compute_confusion_matrix
from slicewise.workflow.metrics import (
    MulticlassInferenceMatches,
    compute_average_precision,
    f1_score,
    match_inferences,
    match_inferences_multiclass,
    precision,
    recall,
)
from slicewise.workflow.object_detection.datatypes import (
    ClassMetricsPerTestCase,
    TestCaseMetrics,
    TestCaseMetricsSingleClass,
    TestSampleMetrics,
    TestSuiteMetrics,
    ThresholdConfiguration,
)

_Matches = MulticlassInferenceMatches[Any, Any]
_ANY_CLASS = "any"


@dataclass
class _Tally:
    """One class's detections and objects in some images, before any threshold."""

    right: list[float] = field(default_factory=list)  # the scores of the matched detections
    wrong: list[float] = field(default_factory=list)
    missed: int = 0
    images: set[int] = field(default_factory=set)

    def sweep(self) -> Sweep:
        return Sweep.of(self.right, self.wrong, missed=self.missed)

    def figures(self, threshold: float) -> dict[str, Any]:
        """Return the counts and the rates at a threshold, and the average precision."""
        found, false = (sum(s >= threshold for s in own) for own in (self.right, self.wrong))
        missed, sweep = len(self.right) + self.missed - found, self.sweep()
        return _counts(found, false, missed) | {
            "Precision": precision(found, false),
            "Recall": recall(found, missed),
            "F1": f1_score(found, false, missed),
            "AP": compute_average_precision(sweep.precision.tolist(), sweep.recall.tolist()),
        }


def _counts(found: int, false: int, missed: int) -> dict[str, Any]:
    totals = {"Objects": found + missed, "Inferences": found + false}
    return totals | {"TP": found, "FP": false, "FN": missed}


class _Judge:
    """Judges one model on one suite's test cases, in one configuration."""

    def __init__(
        self, cases: Sequence[Triples], configuration: ThresholdConfiguration | None
    ) -> None:
        self._how = configuration or ThresholdConfiguration()
        self._matched: tuple[Triples, list[_Matches | None]] = [], []
        self.locators: set[str] = set()
        self.is_tuned = self._how.threshold_strategy == "F1-Optimal"
        self._cases, tallies = cases, self.tallies(cases[0])
        self.is_multiclass = bool(self._how.multiclass) or len(tallies) > 1
        self._best = _best_thresholds(tallies)

    @cached_property
    def _best_on_the_suite(self) -> dict[str, float]:
        distinct = {id(triple): triple for case in self._cases for triple in case}
        return _best_thresholds(self.tallies(list(distinct.values())))

    def class_of(self, shape: Any) -> str:
        return "" if self._how.multiclass is False else str(shape.label)

    def threshold(self, name: str) -> float:
        """Return a class's threshold: from the first test case, if it is found there at all."""
        if not self.is_tuned:
            return float(self._how.threshold_strategy)
        best = self._best if name in self._best else self._best_on_the_suite
        return max(best.get(name, 0.0), self._how.min_confidence_score)

    def accepts(self, found: Any) -> bool:
        return found is not None and bool(found.score >= self.threshold(self.class_of(found)))

    def matches(self, triples: Triples) -> list[_Matches | None]:
        """Return each image's matches, or None for an ignored one. The last result is kept."""
        last = self._matched[0]
        if len(last) != len(triples) or any(a is not b for a, b in zip(last, triples, strict=True)):
            self._matched = list(triples), [self._match(true, said) for _, true, said in triples]
        return self._matched[1]

    def _match(self, truth: Any, inference: Any) -> _Matches | None:
        if inference.ignored:
            return None
        # Without a floor, scores below 0 are kept too. A NaN is left for the matcher to refuse.
        floor = self._how.min_confidence_score or -np.inf
        found = [each for each in inference.bboxes if not each.score < floor]
        options: dict[str, Any] = {
            "ignored_ground_truths": truth.ignored_bboxes,
            "iou_threshold": self._how.iou_threshold,
        }
        if self._how.multiclass is not False:
            return match_inferences_multiclass(truth.bboxes, found, **options)
        own = match_inferences(truth.bboxes, found, **options)
        misses = [(each, None) for each in own.unmatched_gt]
        return MulticlassInferenceMatches(own.matched, misses, own.unmatched_inf)

    def tallies(self, triples: Triples) -> dict[str, _Tally]:
        """Return the tally of each class that is in some images or is found in them."""
        return self._tallied(self.matches(triples))

    def as_text(self, matches: _Matches | None) -> str:
        """Return an image's matches as they are stored, or an empty text if it is ignored."""
        if matches is None:
            return ""
        return matches_as_text(
            [
                ClassMatches(
                    label=name or _ANY_CLASS,
                    threshold=float(self.threshold(name)),
                    missed=tally.missed,
                    right=list(map(float, tally.right)),
                    wrong=list(map(float, tally.wrong)),
                )
                for name, tally in self._tallied([matches]).items()
            ]
        )

    def _tallied(self, images: Sequence[_Matches | None]) -> dict[str, _Tally]:
        tallies: dict[str, _Tally] = defaultdict(_Tally)
        for at, matches in enumerate(images):
            if matches is None:
                continue
            for true, found in matches.matched:
                tallies[self.class_of(true)].right.append(found.score)
            for true, _ in matches.unmatched_gt:
                tallies[self.class_of(true)].missed += 1
            for true, _ in (*matches.matched, *matches.unmatched_gt):
                tallies[self.class_of(true)].images.add(at)
            for found in matches.unmatched_inf:
                tallies[self.class_of(found)].wrong.append(found.score)
        return dict(sorted(tallies.items()))

    def image_metrics(self, matches: _Matches | None) -> TestSampleMetrics:
        own = matches or MulticlassInferenceMatches([], [], [])
        hits = [found for _, found in own.matched if self.accepts(found)]
        false = [found for found in own.unmatched_inf if self.accepts(found)]
        missed = [true for true, _ in own.unmatched_gt]
        missed += [true for true, found in own.matched if not self.accepts(found)]
        confused = [found for _, found in own.unmatched_gt if found and self.accepts(found)]
        is_flawless = not false and not missed
        numbers: dict[str, Any] = {
            "F1": 1.0 if is_flawless else f1_score(len(hits), len(false), len(missed)),
            "count_TP": len(hits),
            "count_FP": len(false),
            "count_FN": len(missed),
            "count_Confused": len(confused),
        }
        names = sorted(set(map(self.class_of, [*hits, *false, *missed])))
        return TestSampleMetrics(
            **(dict.fromkeys(numbers) if matches is None else numbers),
            passed=is_flawless and matches is not None,
            ignored=matches is None,
            TP=hits,
            FP=false,
            FN=missed,
            Confused=confused,
            thresholds=[ScoredLabel(name, self.threshold(name)) for name in names],
        )


def _best_thresholds(tallies: dict[str, _Tally]) -> dict[str, float]:
    """Return the lowest threshold that gives the best F1, for each class that is ever found."""
    sweeps = {name: tally.sweep() for name, tally in tallies.items() if tally.right}
    return {name: float(own.thresholds[np.argmax(own.f1)]) for name, own in sweeps.items()}


class ObjectDetectionEvaluator(Evaluator):
    """Matches detections to true objects, and gives counts, rates, AP and curves.

    The margin is on the mean of each image's F1. Safeguards watch AP, each class's AP, and the
    recall and F1 over all objects. An image passes if it has no miss and no false alarm.

    Args:
        configurations: Some `ThresholdConfiguration`s. Without any, that class's defaults apply.
    """

    _judge: _Judge | None = None

    def _start_suite(self, cases: Sequence[Triples], configuration: Any) -> None:
        self._judge = _Judge(cases, configuration)

    def _matches_of(self, inferences: Triples, configuration: Any) -> Matches:
        judge = self._judge_of(inferences, configuration)
        texts = list(map(judge.as_text, judge.matches(inferences)))
        return Matches(texts, "tuned" if judge.is_tuned else "given")

    def _judge_of(self, inferences: Triples, configuration: Any) -> _Judge:
        """Return the suite's judge. Called outside a test, a test case is judged by itself."""
        return self._judge or _Judge([inferences], configuration)

    def compute_test_sample_metrics(
        self, test_case: TestCase, inferences: Triples, configuration: Any = None
    ) -> list[tuple[Any, TestSampleMetrics]]:
        judge = self._judge_of(inferences, configuration)
        judge.locators.update(sample.locator for sample, _, _ in inferences)
        pairs = zip(inferences, judge.matches(inferences), strict=True)
        return [(triple[0], judge.image_metrics(matches)) for triple, matches in pairs]

    def compute_test_case_metrics(
        self,
        test_case: TestCase,
        inferences: Triples,
        metrics: list[Any],
        configuration: Any = None,
    ) -> TestCaseMetrics | TestCaseMetricsSingleClass:
        judge = self._judge_of(inferences, configuration)
        tallies = judge.tallies(inferences)
        ignored = sum(each is None for each in judge.matches(inferences))
        if not judge.is_multiclass and len(tallies) < 2:
            name, tally = next(iter(tallies.items()), ("", _Tally()))
            figures = tally.figures(judge.threshold(name))
            return TestCaseMetricsSingleClass(**figures, nIgnored=ignored)
        classes = [
            ClassMetricsPerTestCase(
                **tally.figures(judge.threshold(name)),
                Class=name,
                nImages=len(tally.images),
                Threshold=judge.threshold(name),
            )
            for name, tally in tallies.items()
        ]
        found, false, missed = (sum(getattr(c, n) for c in classes) for n in ("TP", "FP", "FN"))
        return TestCaseMetrics(
            **_counts(found, false, missed),
            nIgnored=ignored,
            macro_Precision=_mean(each.Precision for each in classes),
            macro_Recall=_mean(each.Recall for each in classes),
            macro_F1=_mean(each.F1 for each in classes),
            mean_AP=_mean(each.AP for each in classes),
            micro_Precision=precision(found, false),
            micro_Recall=recall(found, missed),
            micro_F1=f1_score(found, false, missed),
            PerClass=classes,
        )

    def compute_test_case_plots(
        self,
        test_case: TestCase,
        inferences: Triples,
        metrics: list[Any],
        configuration: Any = None,
    ) -> list[Plot]:
        judge = self._judge_of(inferences, configuration)
        tallies = judge.tallies(inferences)
        by_threshold, by_recall = [], []
        for name, tally in tallies.items():
            sweep = tally.sweep().thinned(points_for_each(len(tallies)))
            steps, f1 = sweep.thresholds.tolist(), sweep.f1.tolist()
            right, found = sweep.precision.tolist(), sweep.recall.tolist()
            by_threshold.append(Curve(steps, f1, name, {"Precision": right, "Recall": found}))
            by_recall.append(Curve(found, right, name, {"F1": f1, "Threshold": steps}))
        labels = [
            (judge.class_of(true), judge.class_of(found))
            for matches in filter(None, judge.matches(inferences))
            for true, found in (*matches.matched, *matches.unmatched_gt)
            if judge.accepts(found)
        ]
        matrix = compute_confusion_matrix([a for a, _ in labels], [b for _, b in labels])
        return [
            CurvePlot("F1 by threshold", "Threshold", "F1", by_threshold),
            CurvePlot("Precision and recall", "Recall", "Precision", by_recall),
            *filter(None, [matrix]),
        ]

    def compute_test_suite_metrics(
        self,
        test_suite: TestSuite,
        metrics: Sequence[tuple[TestCase, Any]],
        configuration: Any = None,
    ) -> TestSuiteMetrics:
        judge, self._judge = self._judge_of([], configuration), None
        areas = (own.mean_AP if hasattr(own, "mean_AP") else own.AP for _, own in metrics)
        return TestSuiteMetrics(n_images=len(judge.locators), mean_AP=_mean(areas))


def _mean(values: Iterable[float]) -> float:
    return fmean(list(values) or [0.0])
