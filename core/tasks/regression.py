"""The regression task, in which each sample has one true number."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.core.arrays import Bools, Floats, Ints, ratio
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, InferencesInfo, JudgedInfo, Outcomes
from slicewise.core.model.notes import Note, doubt
from slicewise.core.model.options import Option, number_option
from slicewise.core.model.plots import Curve, CurvePlot, Plot, histogram
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.roles import PREDICTION_NAMES, named_like
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.tables.table import Table
from slicewise.core.robustness.relations.outputs.values import Numbers
from slicewise.core.stats.chance import (
    skill_of_numbers,
)
from slicewise.core.stats.tally import Median
from slicewise.core.stats.weighting import weighted_quantiles
from slicewise.core.tasks.answering import Answering
from slicewise.core.tasks.base import JudgedTables
from slicewise.core.tasks.doubts import (
    LEAST_FOR_A_COPY,
    chance_doubts,
    copy_doubt,
    repeated_placeholders,
    wild_value_doubt,
    wild_values,
)
from slicewise.core.tasks.guessing_evidence import Evidence
from slicewise.core.tasks.metrics import Metric, Weighted, metric
from slicewise.core.tasks.objections import HasObjections, objection_table
from slicewise.core.tasks.per_sample import PASSED, ColumnTask, SampleScorecard, as_text, per_sample
from slicewise.core.tasks.safeguards import Safeguard
from slicewise.core.tasks.scorecard import Grades, Scorecard

_LEAST_VALUES, _STEPS, _NEARLY = 10, 15, 1.1
_LEAST_STEPS = 3  # two values are classes, whatever the answers
_MOST_BAD = 0.1
_MOST_RANKED, _CLOSELY_FOLLOWS = 100_000, 0.8
_OUTLYING = 4  # times the median error: 2.7 standard deviations, if errors are normal
_ROUNDING = 1 + 1e-9  # 0.4 - 0.3 is a hair over a tolerance of 0.1
_LARGEST = 1e150  # whose square is still a number


TOLERANCE: Option[float | None] = number_option(
    "tolerance",
    "Tolerance",
    "The error within which a regression's sample passes.",
    default=None,
    least=0.0,
    most=_LARGEST,
)


class RegressionOutcomesInfo(JudgedInfo):
    """Regression's keys of `Outcomes.info`."""

    tolerance: float  # the largest error with which a sample passes


@metric("MAE", better="lower", kind="number")
def mae(samples: Weighted[Scorecard]) -> Floats:
    """The mean size of the error."""
    return samples.mean(np.abs(samples["error"]))


@metric("RMSE", better="lower", kind="number")
def rmse(samples: Weighted[Scorecard]) -> Floats:
    """The same, with large errors weighing more."""
    return np.sqrt(samples.mean(samples["error"] ** 2))


@metric("R²", kind="number", undefined_when="the truth does not vary")
def r2(samples: Weighted[Scorecard]) -> Floats:
    """The share of the truth's variance that is explained."""
    centred = samples["truth"] - samples["truth"][0]  # large values would lose their variance
    variance = samples.mean(centred**2) - samples.mean(centred) ** 2
    return 1 - ratio(samples.mean(samples["error"] ** 2), np.maximum(variance, 0))


@metric(
    "WAPE", better="lower", kind="number", scale=100, suffix="%", undefined_when="every truth is 0"
)
def wape(samples: Weighted[Scorecard]) -> Floats:
    """The summed size of the errors, as a share of that of the truth."""
    return ratio(samples.mean(np.abs(samples["error"])), samples.mean(np.abs(samples["truth"])))


@metric("Mean error", better=None, kind="number")
def mean_error(samples: Weighted[Scorecard]) -> Floats:
    """Answer minus truth: the bias."""
    return samples.mean(samples["error"])


@metric("Within tolerance", is_pass_rate=True)
def within_tolerance(samples: Weighted[Scorecard]) -> Floats:
    """Samples whose error is small enough."""
    return samples.mean(samples[PASSED])


@metric("Median error", better="lower", kind="number")
def median_error(samples: Weighted[Scorecard]) -> Floats:
    """The middle size of the error."""
    return samples.fold(_median_size)


def _median_size(card: Scorecard, samples: Ints) -> Median:
    return Median(np.abs(card.column("error")[samples]))


class Regression(ColumnTask):
    """Regression: a sample passes if its answer is within a tolerance of the true number."""

    name = "regression"
    answering = Answering(Numbers())
    metrics = (mae, rmse, r2, mean_error, within_tolerance, median_error, wape)
    primary = mae
    safeguards = (Safeguard("rmse", doubling=True), Safeguard("median_error", doubling=True))
    pass_rule = "A sample passes when its error is within the tolerance."
    pass_rate_label = "Within tolerance"
    options = (TOLERANCE,)

    def metrics_on(self, dataset: Dataset) -> tuple[Metric, ...]:
        return self.metrics

    def is_plainly_truth(self, table: Table, column: str) -> bool:
        """Return whether a column has many distinct numbers, and it or its answers fractions.

        Whole numbers with whole answers may be classes.
        """
        truth, *answers = (
            parse_numbers(table.columns[name], comma_is_decimal=True)
            for name in (column, *named_like(table.columns, PREDICTION_NAMES))
        )
        # A stray #DIV/0! is then refused by its row, and does not turn the rest into classes.
        many = truth.bad.mean() <= _MOST_BAD and len(np.unique(truth.values)) > _LEAST_VALUES
        finite = (each.values[np.isfinite(each.values)] for each in (truth, *answers))
        return many and any((each % 1 > 0).any() for each in finite)

    def fits(self, evidence: Evidence) -> bool:
        """Also accept a few true values, such as stars, if a model answers between them."""
        if super().fits(evidence):
            return True
        steps = np.unique(_numbers_in(evidence.truth))
        if len(steps) < _LEAST_STEPS:
            return False
        for answers in map(_numbers_in, evidence.answers):
            is_between = (answers % 1 > 0) & ~np.isin(answers, steps)
            # Beside class numbers, values from 0 to 1 are a classifier's confidence.
            may_be_confidence = (steps % 1 == 0).all() and ((answers >= 0) & (answers <= 1)).all()
            if is_between.sum() > len(answers) / 4 and not may_be_confidence:
                return True
        return False

    def cells(self, table: Table, column: str, findings: Findings) -> pd.Series:
        numbers = table.numbers(column, findings)
        table.flag(findings, np.abs(numbers) > _LARGEST, column, "It is too large to be squared.")
        return pd.Series(numbers)

    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: InferencesInfo
    ) -> tuple[JudgedTables, RegressionOutcomesInfo]:
        truth, answer = dataset.truth["value"], per_sample(rows, dataset)["answer"]
        tolerance, notes = self.chosen(TOLERANCE), []
        if tolerance is None:
            tolerance = _standard_deviation(truth, dataset.weights) / 4
            notes.append(
                f"A sample passes within {tolerance:.4g}, a quarter of the truth's standard "
                "deviation. Give the error that you tolerate" + option_hint("--tolerance") + "."
            )
        units = pd.DataFrame({"truth": truth, "answer": answer, "error": answer - truth})
        return {"units": units}, {"tolerance": tolerance, "notes": notes}

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        return _RegressionScorecard(outcomes, self.metrics, threshold)


class _RegressionScorecard(SampleScorecard, HasObjections):
    """Each sample's error, and whether it is within the tolerance."""

    score_meaning = "the size of the error"

    def __init__(
        self, outcomes: Outcomes, metrics: tuple[Metric, ...], threshold: float | None
    ) -> None:
        super().__init__(outcomes, metrics, threshold)
        info = cast(RegressionOutcomesInfo, outcomes.info)
        self._error, self._tolerance = self.column("error"), info["tolerance"]
        self.passed = np.abs(self._error) <= self._tolerance * _ROUNDING

    def grades(self) -> list[Grades]:
        return [Grades("mae", np.abs(self._error)), Grades("rmse", self._error**2)]

    def answers_like_truth(self) -> pd.Series:
        return self.units["answer"]

    def doubts(self, samples: Ints) -> list[Note]:
        truth, answers = self.column("truth")[samples], self.column("answer")[samples]
        sizes = np.abs(self._error[samples])
        if len(samples) >= LEAST_FOR_A_COPY and not sizes.any() and (truth % 1).any():
            return [copy_doubt()]
        if len(wild := wild_values(sizes, truth)):
            example = f"the answer {answers[wild[0]]:g} for the truth {truth[wild[0]]:g}"
            return [wild_value_doubt(sizes, wild, "its error", example)]
        if len(coded := repeated_placeholders(answers, truth)):
            return [
                wild_value_doubt(sizes, coded, "its error", f"the answer {answers[coded[0]]:g}")
            ]
        step = len(samples) // _MOST_RANKED + 1
        skill = skill_of_numbers(truth[::step], answers[::step])
        is_worse_than_a_constant = sizes.mean() > np.abs(truth - np.median(truth)).mean()
        if skill and skill.size > _CLOSELY_FOLLOWS and is_worse_than_a_constant:
            finding = (
                "Its answers follow the truth, but on another scale: their median is "
                f"{np.median(answers):.4g}, and the truth's {np.median(truth):.4g}."
            )
            return [doubt("scale", finding, "Check its units, and undo any log or scaling.")]
        return chance_doubts(skill)

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        return self.units[["answer", "error"]].iloc[units].reset_index(drop=True)

    def review(self, units: Ints) -> pd.DataFrame:
        return super().review(units).assign(score=np.abs(self._error[units]))

    @property
    def states_confidence(self) -> bool:
        return True  # by how far its answer lies from the truth

    def objections(self, samples: Ints) -> pd.DataFrame:
        """Return the failures whose error is far larger than the model's usual one."""
        size = np.abs(self._error[samples])
        bar = max(_OUTLYING * float(np.median(size)), self._tolerance)
        is_outlying = (size > bar) & ~self.passed[samples]
        at = samples[is_outlying]
        label, answer = (as_text(self.units[name].iloc[at]) for name in ("truth", "answer"))
        strength = 1 - bar / size[is_outlying]
        return objection_table(
            at, label=label, answer=answer, strength=strength, claim=self.errors(at)
        )

    def sample_labels(self, samples: Ints) -> pd.Series:
        return self.units["truth"].iloc[samples]

    @property
    def label_tolerance(self) -> float:
        return 2 * self._tolerance  # no answer can pass on both of two labels further apart

    def errors(self, units: Ints) -> Any:
        return np.where(self._error[units] > 0, "too high", "too low")

    def nearly_passed(self, units: Ints) -> Bools:
        return np.asarray(np.abs(self._error[units]) <= self._tolerance * _NEARLY)

    def plots(self, samples: Ints) -> list[Plot]:
        error, truth = self._error[samples], self.column("truth")[samples]
        weights = self.weights_of(samples)
        reach = float(weighted_quantiles(np.abs(error), np.array([0.995]), weights)[0])
        edges = np.unique(weighted_quantiles(truth, np.linspace(0, 1, _STEPS + 1)[1:-1], weights))
        step, middles, percentiles = np.digitize(truth, edges), [], []
        for inside in (step == each for each in np.flatnonzero(np.bincount(step))):
            own = self.weights_of(samples[inside])
            middles.append(float(np.average(truth[inside], weights=own)))
            percentiles.append(weighted_quantiles(error[inside], np.array([0.5, 0.1, 0.9]), own))
        labels = "median", "10th percentile", "90th percentile"
        curves = [
            Curve(middles, values, label)
            for label, values in zip(labels, np.transpose(percentiles).tolist(), strict=True)
        ]
        return [
            histogram(
                "Residuals",
                "Answer minus truth",
                {"": error},
                (-reach, reach),
                21,
                weights=[weights],
            ),
            CurvePlot("Residuals by true value", "True value", "Answer minus truth", curves),
        ]


def _standard_deviation(values: pd.Series, weights: Floats | None) -> float:
    if weights is None:
        return float(values.std(ddof=0))
    centred = values - np.average(values, weights=weights)
    return float(np.sqrt(np.average(centred**2, weights=weights)))


def _numbers_in(cells: Sequence[str]) -> Floats:
    """Return the numbers among some cells, or none if too many cells hold something else."""
    read = parse_numbers(pa.array(cells, pa.large_string()), comma_is_decimal=True)
    is_numeric = read.bad.sum() <= _MOST_BAD * len(cells)
    return np.compress(np.isfinite(read.values) & is_numeric, read.values)


TASK = Regression()
