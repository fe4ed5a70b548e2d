"""The details of one variant: the original input, the changed input, and each model's answers."""

import io
import json
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.errors import SlicewiseError
from slicewise.core.parallel import cached_property
from slicewise.core.readers.images.image_files import Size, as_saved
from slicewise.core.robustness.intake.inputs import Inputs, planned_input, reason_of
from slicewise.core.robustness.relations.judging import cases_in
from slicewise.core.robustness.relations.outputs.base import Answer, Case
from slicewise.core.robustness.relations.plan import Plan
from slicewise.core.tasks import answering_of
from slicewise.core.tasks.capabilities import HasVariants


@dataclass(frozen=True, slots=True, kw_only=True)
class Shown:
    """A variant's original and changed input. One that cannot be shown is None; see `remark`."""

    original: Any
    changed: Any
    sizes: tuple[Size, Size]  # of the two images, in the units of the answers
    remark: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Answered:
    """One model's answers for a variant.

    Attributes:
        before: Its answer on the original input.
        case: The answer that the relation expects on the changed input, and the actual one.
        threshold: The model's threshold, if it has one.
        passed: Whether the relation is kept.
    """

    before: Answer
    case: Case
    threshold: float | None
    passed: bool


class ChangedSamples:
    """Looks up the inputs and the answers of variants, for models that ran on one plan."""

    def __init__(self, models: Sequence[Judged]) -> None:
        self._models, self.plan = models, Plan(models[0].dataset)
        self.outputs = answering_of(self.plan.task).outputs

    def variant(self, sample: int) -> Any:
        """Return the plan's row for a sample, as a named tuple."""
        return next(self.plan.variants.iloc[[sample]].itertuples())

    def inputs(self, sample: int) -> Shown:
        """Return a variant's original and changed input.

        A built-in change of an image is made again. One in the user's Python cannot be, so it is
        shown only if a run kept its picture.
        """
        variant, plan = self.variant(sample), self.plan
        size, geometry = (variant.width, variant.height), plan.geometry(variant)
        sizes = size, geometry.new_size if geometry else size
        try:
            original = planned_input(self._inputs, variant)
        except SlicewiseError as error:
            return Shown(original=None, changed=None, sizes=sizes, remark=reason_of(error))
        if plan.medium != "image":
            return Shown(original=original, changed=plan.changed(variant), sizes=sizes)
        if (step := plan.steps[variant.relation]).key is not None:
            return Shown(
                original=original, changed=step.apply(original, variant.input, {}), sizes=sizes
            )
        pictures = (p for each in self._rows(sample) for p in each["picture"].dropna())
        if (kept := next(pictures, None)) is not None:
            data, width, height = json.loads(kept)
            picture = as_saved(io.BytesIO(b64decode(data)))
            return Shown(original=original, changed=picture, sizes=(size, (width, height)))
        remark = "Of a relation in Python, only the first violations' changed images are kept."
        return Shown(original=original, changed=None, sizes=sizes, remark=remark)

    def answers(self, sample: int) -> list[Answered]:
        """Return each model's answers for a variant."""
        return [
            Answered(
                before=json.loads(rows["before"].iloc[0]),
                case=cases_in(self.plan, self.outputs, rows.assign(sample=sample))[0],
                threshold=model.card.threshold_value,
                passed=bool(model.card.passed[sample]),
            )
            for model, rows in zip(self._models, self._rows(sample), strict=True)
        ]

    def _rows(self, sample: int) -> list[pd.DataFrame]:
        cards = (model.card for model in self._models)
        return [
            card.variants(np.array([sample])) for card in cards if isinstance(card, HasVariants)
        ]

    @cached_property
    def _inputs(self) -> Inputs:
        return Inputs.of(self.plan)
