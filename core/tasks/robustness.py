"""The task that checks a model against metamorphic relations.

Each sample is a variant: one input under one relation at one strength. A violation is then a
failed unit like any other, and the variants of one input form a group.
"""

from collections.abc import Collection
from typing import Any, Self

import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.model.data import Dataset, Outcomes
from slicewise.core.model.notes import doubt
from slicewise.core.phrases import counted
from slicewise.core.robustness.relations.judging import compared_on, results_of
from slicewise.core.robustness.relations.outputs.base import (
    KEEPING,
    NOTHING_FOUND,
    WAVERED,
    Outputs,
)
from slicewise.core.robustness.relations.plan import (
    RELATION,
    TASK_NAME,
    AnswersInfo,
    Plan,
    VariantOutcomesInfo,
    variant_outcomes_info,
)
from slicewise.core.tasks import answering_of
from slicewise.core.tasks.base import JudgedTables, Task
from slicewise.core.tasks.capabilities import HasVariants
from slicewise.core.tasks.metrics import Metric, Weighted, metric
from slicewise.core.tasks.per_sample import PASSED, SampleScorecard
from slicewise.core.tasks.reading import NoFiles
from slicewise.core.tasks.scorecard import Pairing, Scorecard, Threshold

_MOST_FURTHER_IDLE = 0.1  # the share of the variants that may newly be idle in a candidate


@metric("Consistency", is_pass_rate=True)
def kept(variants: Weighted[SampleScorecard]) -> Floats:
    """Variants that keep their relation."""
    return variants.mean(variants[PASSED])


@metric("Violation rate", better="lower", decimals=2)
def violation_rate(variants: Weighted[SampleScorecard]) -> Floats:
    """Variants that break it."""
    return variants.mean(1 - variants[PASSED])


@metric("Waver rate", better="lower")
def waver_rate(variants: Weighted[SampleScorecard]) -> Floats:
    """Variants that only waver at a threshold."""
    return variants.mean(variants["wavered"])


class Metamorphic(Task):
    """A task whose dataset is a `Plan`, and whose variants pass if they keep their relation."""

    name = TASK_NAME
    is_of_relations = True
    metrics = (kept, violation_rate, waver_rate)
    primary = kept
    unit = "variant"
    pass_rule = (
        "A variant is one input under one relation. It passes when the output on the changed input "
        "is what the relation expects, which does not show that either output is right."
    )
    pass_rate_label = "Consistency"
    files = NoFiles("Inferences on changed inputs are uploaded on the Robustness screen.")
    has_truth = False
    result_words = ("kept", "violated")
    verdict_scope = ", as far as these relations go"

    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: AnswersInfo
    ) -> tuple[JudgedTables, VariantOutcomesInfo]:
        plan = Plan(dataset)
        tables = dict(compared_on(plan, answering_of(plan.task).outputs, rows, info["positive"]))
        tables["cases"] = tables["units"].assign(sample=rows["sample"].to_numpy())
        own = {"units": pd.DataFrame({"truth": dataset.metadata[RELATION]}), "answers": rows}
        return tables | own, {
            "notes": [],
            "task": plan.task,
            "threshold": info["threshold"],
            "failures": info["failures"],
            "positive": info["positive"],
            "is_constant": len(rows) > len(plan.steps) and rows["before"].nunique() == 1,
        }

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        return _Variants(outcomes, self.metrics, threshold)


class _Variants(SampleScorecard, HasVariants):
    """The scorecard of a plan: whether each variant keeps its relation at the threshold.

    A variant is idle if the model found nothing in it, or gives the same output on every input.
    Such a variant keeps any relation, so many of them raise a doubt.
    """

    def __init__(
        self, outcomes: Outcomes, metrics: tuple[Metric, ...], threshold: float | None
    ) -> None:
        info = variant_outcomes_info(outcomes)
        outputs: Outputs = answering_of(info["task"]).outputs
        tables = outcomes.tables
        uses_threshold = outputs.usual_threshold is not None or len(tables.get("scored", ())) > 0
        super().__init__(outcomes, metrics, None if uses_threshold else threshold)
        self._tables = tables
        if uses_threshold and threshold is not None:
            self.threshold = Threshold(threshold, "given")
        elif info["threshold"] is not None:
            self.threshold = Threshold(info["threshold"], "best F1 on this data")
        elif outputs.usual_threshold is not None:
            self.threshold = Threshold(outputs.usual_threshold, "default")
        compared = {
            name: tables[name] for name in tables if name not in ("answers", "fingerprints")
        }
        compared["units"] = tables["cases"]
        found = results_of(outputs, compared, self.threshold_value)
        found = found.set_axis(tables["cases"]["sample"]).reindex(self.units.index)
        self.units = self.units.assign(result=found["result"], answer=found["answer"].fillna(""))
        self.units["wavered"] = self.units["result"] == WAVERED
        self.passed = self.units["result"].isin(KEEPING).to_numpy()
        self._is_idle = (self.units["answer"] == NOTHING_FOUND).to_numpy()
        self._idleness = "finds nothing" if outputs.is_drawn else "gives one and the same output"
        if info["is_constant"] and not outputs.is_drawn:
            self._is_idle = self.passed
        if (idle := int(self._is_idle.sum())) > len(found) / 2:
            self.notes.append(
                doubt(
                    "idle",
                    f"The model {self._idleness} in {idle:,} of {len(found):,} variants, which "
                    "keeps any relation.",
                    "Check its threshold, and that its inferences are whole.",
                )
            )

    def errors(self, units: Ints) -> Any:
        return self.units["result"].iloc[units].to_numpy()

    def variants(self, samples: Ints) -> pd.DataFrame:
        answers = self._tables["answers"].set_index("sample").reindex(samples)
        return answers.assign(**{n: self.units[n].array[samples] for n in ("result", "answer")})

    def paired_with(self, baseline: Self, samples: Ints, keys: Collection[str]) -> Pairing:
        """Block a pass if the candidate is idle on far more variants than the baseline."""
        old, new = (int(card._is_idle[samples].sum()) for card in (baseline, self))
        if new - old <= _MOST_FURTHER_IDLE * len(samples):
            return Pairing(baseline, self)
        obstacle = (
            f"The candidate {self._idleness} in {counted(new, 'variant')}, and the baseline in "
            f"{old:,}; that keeps any relation, so it blocks a pass."
        )
        return Pairing(baseline, self, [obstacle])


TASK = Metamorphic()
