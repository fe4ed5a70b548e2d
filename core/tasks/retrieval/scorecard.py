"""The retrieval task's scorecard."""

from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints
from slicewise.core.model.notes import Note
from slicewise.core.model.plots import AxisConfig, Curve, CurvePlot, Plot, histogram
from slicewise.core.stats.chance import (
    skill_of_overlaps,
)
from slicewise.core.tasks.doubts import (
    OutputCounts,
    chance_doubts,
)
from slicewise.core.tasks.objections import HasObjections, objection_table
from slicewise.core.tasks.per_sample import SampleScorecard
from slicewise.core.tasks.scorecard import Grades

_DEEPEST_PLOTTED = 100


class RetrievalScorecard(SampleScorecard, HasObjections):
    """Each query's metrics, and the rank of its first relevant item.

    Attributes:
        top: The rank by which a query must have a relevant item to pass.
    """

    scored_by, score_meaning = "map", "average precision"
    top: int

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        return self.units[["answer", "top items", "map"]].iloc[units].reset_index(drop=True)

    def grades(self) -> list[Grades]:
        return [Grades(key, self.column(key)) for key in ("map", "ndcg_cut_10")]

    def doubts(self, samples: Ints) -> list[Note]:
        own, shuffled = self.column("own fit")[samples], self.column("shuffled fit")[samples]
        return chance_doubts(skill_of_overlaps(own, shuffled))

    def output_counts(self) -> OutputCounts:
        return OutputCounts.of_answers((self.units["top items"] != "").to_numpy(), "item")

    def objections(self, samples: Ints) -> pd.DataFrame:
        """Return the first item of each query that fails, which the judgements may have missed."""
        at = samples[~self.passed[samples] & (self.units["top items"].to_numpy()[samples] != "")]
        rows = self.units.iloc[at]
        first = rows["first item"].tolist()
        return objection_table(at, label=rows["truth"], answer=first, strength=np.nan)

    def errors(self, units: Ints) -> Any:
        return np.where(np.isnan(self.column("rank")[units]), "not found", "ranked too low")

    def nearly_passed(self, units: Ints) -> Bools:
        return np.asarray(self.column("rank")[units] == self.top + 1)

    def plots(self, samples: Ints) -> list[Plot]:
        depths, weights = np.arange(1, _DEEPEST_PLOTTED + 1), self.weights_of(samples)
        beyond = _DEEPEST_PLOTTED + 1  # also stands for "not found"
        ranks = np.fmin(self.column("rank")[samples], beyond).astype(int)
        so_far = np.bincount(ranks, weights, beyond + 1).cumsum()
        answered = 100 * so_far[depths] / so_far[-1]
        return [
            CurvePlot(
                "A relevant item by each rank",
                "Rank",
                "Queries, in percent",
                [Curve(depths.tolist(), answered.tolist())],
                AxisConfig("log"),
            ),
            histogram(
                "Average precision of each query",
                "Average precision",
                {"": self.column("map")[samples]},
                (0, 1),
                weights=[weights],
            ),
        ]
