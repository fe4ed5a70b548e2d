"""One model's violations of metamorphic relations, by relation and by slice."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.arrays import Bools, Ints, json_rows
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import OneOf
from slicewise.core.model.data import Outcomes, Status
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import examples, quoted
from slicewise.core.robustness.intake.answers import scored
from slicewise.core.robustness.relations.plan import INPUT, RELATION, Plan, variant_outcomes_info
from slicewise.core.robustness.relations.rates import Violations
from slicewise.core.stats.design_effects import by_group, rate_design_effect
from slicewise.core.tasks import answering_of, task_for
from slicewise.core.tasks.capabilities import HasVariants

_FIGURES = [
    "samples",
    "violations",
    "rate",
    "low",
    "high",
    "upper_bound",
    "wavered",
    "finding",
    "nothing_found",
]


class Robustness:
    """The results of one model on changed inputs. Each sample is one variant of an input.

    Args:
        judged: The model, whose units pass where they keep their relation.
        scope: The variants that are scored.
        outcomes: The model's outcomes, which say why any inference failed.
        lacking: The variants that have no inference.
    """

    def __init__(self, judged: Judged, scope: Scope, outcomes: Outcomes, lacking: Ints) -> None:
        self._judged, self._scope, self._outcomes, self._lacking = judged, scope, outcomes, lacking
        self.plan = Plan(scope.dataset)
        self.outputs = answering_of(self.plan.task).outputs
        assert isinstance(judged.card, HasVariants)
        self._card = judged.card
        variants = self._card.variants(scope.samples)
        variants = variants.reindex(pd.RangeIndex(len(scope.dataset)))
        self._results = variants[["result", "answer"]]

    def of(self, relation: str) -> Violations:
        """Return the violations of one relation at one strength, with their bounds.

        Raises:
            SlicewiseError: If no relation has that name.
        """
        return self._counted(self._samples_of(relation))

    @cached_property
    def relations(self) -> pd.DataFrame:
        """A table with a row for each relation and strength.

        `left_out` counts the inputs that are not among its `samples`.
        """
        inputs, is_whole = self.plan.info["inputs"], self._scope.rules.samples != "cases"
        lacking = self.plan.variants[RELATION].iloc[self._lacking].value_counts()
        rows = []
        for step in self.plan.steps.values():
            found = self.of(step.name)
            about = step.name, step.family, step.strength, self.outputs.tolerance_of(step)
            left_out = inputs - found.samples if is_whole else int(lacking.get(step.name, 0))
            rows.append((*about, *_figures(found), left_out))
        columns = [RELATION, "family", "strength", "tolerance", *_FIGURES, "left_out"]
        return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_FIGURES[2:6], float))

    def slices_by(self, column: str, relation: str) -> pd.DataFrame:
        """Return a table of a relation's violations for each value of a column, worst first.

        Args:
            column: A column of the inputs' metadata.
            relation: The relation's name, as `relations` has it.
        """
        own = self._scope.keeping(self._judged.marks(self._samples_of(relation)))
        rows = [(s.name, *_figures(self._counted(s.samples))) for s in own.split([column])]
        table = pd.DataFrame(rows, columns=["slice", *_FIGURES])
        return table.sort_values("rate", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def kinds(self) -> pd.DataFrame:
        """How many variants of each relation had each `result`."""
        found = pd.DataFrame(
            {RELATION: self.plan.variants[RELATION], "result": self._results["result"]}
        )
        return found.dropna().value_counts(sort=False).reset_index()

    @cached_property
    def left_out(self) -> pd.DataFrame:
        """The inputs that could not be read or changed, and the variants that have no inference."""
        failures, ids = (
            variant_outcomes_info(self._outcomes)["failures"],
            self.plan.dataset.ids[self._lacking],
        )
        lacking = self.plan.variants[[INPUT, RELATION]].iloc[self._lacking]
        reasons = [failures.get(each, "It has no inference.") for each in ids]
        return pd.concat([self.plan.left_out, lacking.assign(reason=reasons)], ignore_index=True)

    @cached_property
    def wrong_both_times(self) -> dict[str, int] | None:
        """For each relation, the number of inputs that keep it though both answers are wrong.

        It is None without labels. A relation that lets the right answer change is left out.
        """
        threshold = self._judged.card.threshold_value
        kept = self._scope.samples[self._judged.card.passed[self._scope.samples]]
        answers = self._card.variants(kept)
        variants = self.plan.variants.iloc[kept].assign(
            old=answers["before"].array, new=answers["after"].array
        )
        originals = variants.drop_duplicates(INPUT)
        wrong = self._wrong(_decoded(originals, "old"), threshold)
        if wrong is None:
            return None
        found = {}
        for name, step in self.plan.steps.items():
            if step.key is not None and "direction" not in step.options:
                own = variants[
                    (variants[RELATION] == name) & wrong[variants["original"].to_numpy()]
                ]
                again = self._wrong(self._moved_back(own), threshold)
                found[name] = 0 if again is None else int(again.sum())
        return found

    def to_dict(self) -> list[dict[str, Any]]:
        """Return the rows of `relations`, with `wrong_both_times`, for the JSON output."""
        wrong = self.wrong_both_times or {}
        rows = json_rows(self.relations)
        return [
            {str(name): cell for name, cell in row.items()}
            | {"wrong_both_times": wrong.get(row[RELATION])}
            for row in rows
        ]

    def _moved_back(self, variants: pd.DataFrame) -> dict[str, Any]:
        """Return the answers on changed inputs, with any shapes moved back onto the originals."""
        plan, answers = self.plan, _decoded(variants, "new")
        for variant in variants.itertuples() if self.outputs.is_drawn else ():
            if geometry := plan.geometry(variant):
                step, name = plan.steps[str(variant.relation)], str(variant.input)
                answers[name] = self.outputs.moved(
                    answers[name], geometry.inverse, step, plan.swaps
                )
        return answers

    def _wrong(self, answers: Mapping[str, Any], threshold: float | None) -> Bools | None:
        """For each of the source's samples: whether its answer has a miss or a false alarm."""
        source = columns_of(self.plan.dataset).source
        if source is None or (outcomes := scored(self.plan, answers, threshold)) is None:
            return None
        inferred = outcomes.status == Status.INFERRED
        own = threshold if self.outputs.is_drawn else None  # a label has been decided by now
        task = task_for(outcomes.configuration)
        judged = Judged(source, task.scorecard(outcomes, np.flatnonzero(inferred), own, None))
        alarms = 0 if judged.alarm_counts is None else judged.alarm_counts
        return np.asarray(inferred & (judged.units - judged.passed + alarms > 0))

    def _samples_of(self, relation: str) -> Ints:
        if relation not in self.plan.steps:
            known = examples(self.plan.steps, 10)
            raise SlicewiseError(f"There is no relation {quoted(relation)}. These are: {known}.")
        return self._scope.slice_of(OneOf(RELATION, [relation])).samples

    def _counted(self, samples: Ints) -> Violations:
        violated = ~self._judged.card.passed[samples]
        groups = pd.factorize(self._scope.groups[samples])[0]
        hits, sizes = (
            by_group(violated.astype(np.float64), groups),
            by_group(np.ones(len(samples)), groups),
        )
        effect = rate_design_effect(hits, sizes) if len(sizes) < len(samples) else 1.0
        return replace(Violations.among(self._results.iloc[samples]), design_effect=effect)


def _figures(found: Violations) -> tuple[Any, ...]:
    counts, ends = (found.samples, found.violations, found.rate), found.interval or (None, None)
    return *counts, *ends, found.upper_bound, found.wavered, str(found), found.empty


def _decoded(variants: pd.DataFrame, column: str) -> dict[str, Any]:
    return dict(zip(variants[INPUT], map(json.loads, variants[column]), strict=True))
