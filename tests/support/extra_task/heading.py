"""A task that is not built in: a direction in degrees, where 359 is close to 1."""

import numpy as np
import pandas as pd

from slicewise.core.model.options import number_option
from slicewise.core.tasks.metrics import metric
from slicewise.core.tasks.per_sample import ColumnTask, SampleScorecard, per_sample
from slicewise.core.tasks.safeguards import Safeguard

WIDEST_TURN = number_option(
    "widest_turn",
    "Widest turn",
    "The angle within which a bearing passes.",
    default=15.0,
    least=0.0,
    most=180.0,
)


@metric("Mean turn", better="lower", kind="number", suffix="°")
def mean_turn(bearings):
    """The mean angle between the answer and the truth."""
    return bearings.mean(bearings["turn"])


@metric("Reversals", better="lower", is_plural=True)
def reversals(bearings):
    """Bearings that point more than a right angle away."""
    return bearings.mean(1.0 * (bearings["turn"] > 90))


class Heading(ColumnTask):
    name = "heading"
    unit = "bearing"
    result_words = ("on course", "off course")
    pass_rule = "A bearing passes when it is within the widest turn."
    pass_rate_label = "On course"
    metrics = (reversals, mean_turn)
    primary = mean_turn
    safeguards = (Safeguard("reversals"),)
    options = (WIDEST_TURN,)

    def is_plainly_truth(self, table, column):
        return False  # degrees look like any other numbers, so the task must be named

    def cells(self, table, column, findings):
        return pd.Series(table.numbers(column, findings))

    def judge(self, dataset, rows, info):
        truth, answer = dataset.truth["value"], per_sample(rows, dataset)["answer"]
        turn = np.abs((answer - truth + 180) % 360 - 180)
        units = pd.DataFrame({"truth": truth, "answer": answer, "turn": turn})
        return {"units": units}, {"notes": []}

    def scorecard(self, outcomes, samples, threshold, like):
        card = SampleScorecard(outcomes, self.metrics, threshold)
        card.passed = card.column("turn") <= self.chosen(WIDEST_TURN)
        return card


TASK = Heading()
