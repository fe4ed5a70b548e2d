"""A model scored on a scope, which is what `Evaluation` and `Comparison` are both built on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from slicewise.core.analysis.scoring.judged import Judged, Subject
from slicewise.core.analysis.scoring.pricing import apply_costs
from slicewise.core.analysis.scoring.primary_metric import Primary, choose_primary
from slicewise.core.analysis.scoring.scope import On, Scope
from slicewise.core.arrays import Bools, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Outcomes, Status
from slicewise.core.model.reported import Reported
from slicewise.core.model.settings import Settings
from slicewise.core.phrases import quoted
from slicewise.core.tasks import task_for
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.metrics import Weighted


@dataclass(frozen=True, kw_only=True, eq=False)
class ScoredModel:
    """A model's outcomes at its threshold, and the samples that it is scored on.

    Attributes:
        task: The task that judged the model.
        primary: The primary metric. A candidate has its baseline's.
        scope: The scope, narrowed to the samples that are scored.
        judged: Which of the model's units pass, and its metrics.
        reported: What the user's own code gave, for the slices whose samples are still the same.
        lacking: The samples of the original scope that the model has no inference for.
    """

    task: Task
    primary: Primary
    scope: Scope
    judged: Judged
    reported: Reported
    lacking: Ints

    def on(self, on: On) -> tuple[Judged, Ints]:
        """Return the model as it is judged within a slice, and that slice's samples."""
        chosen = self.scope.slice_of(on)
        return self.judged.within(chosen), chosen.samples


@dataclass(frozen=True, eq=False)
class Side:
    """One side of a comparison: its role, its model, and the model on the other side."""

    role: Literal["baseline", "candidate"]
    model: ScoredModel
    other: ScoredModel


def as_ruled(subject: Subject, scope: Scope, settings: Settings) -> Subject:
    """Return a model with its outcomes as they stand under the chosen primary metric."""
    outcomes, key = subject.outcomes, scope.with_settings(settings).rules.metric
    ruled = task_for(outcomes.configuration).decided_by(outcomes, key)
    return subject if ruled is outcomes else replace(subject, outcomes=ruled)


def score_model(
    subject: Subject,
    scope: Scope,
    settings: Settings,
    *,
    threshold: float | None = None,
    paired_samples: Bools | None = None,
    baseline: Outcomes | None = None,
    primary: Primary | None = None,
) -> ScoredModel:
    """Apply a model's threshold, and narrow the scope to the samples that it has inferences for.

    Args:
        subject: The model and its outcomes.
        scope: The samples, slices and rules.
        settings: It overrides the rules, and its threshold the model's own.
        threshold: A threshold for this model alone, which overrides both of those.
        paired_samples: In a comparison, a mask of the samples that both models have inferences for.
        baseline: For a candidate, the baseline's outcomes, whose conventions it then follows.
        primary: For a candidate, the baseline's primary metric.

    Raises:
        SlicewiseError: If no sample is left to score, or the metric or the costs cannot be used.
    """
    outcomes = subject.outcomes
    if (weights := scope.dataset.weights) is not None:
        outcomes = replace(outcomes, weights=weights)
    inferred = outcomes.status == Status.INFERRED
    scope = scope.with_settings(settings)
    slices = (scope.slice_of(None), *scope.slices, *scope.must_pass)
    reported = subject.reported.holding_on(scope.dataset, ((s.name, s.samples) for s in slices))
    scored = scope.keeping(inferred if paired_samples is None else inferred & paired_samples)
    task = task_for(outcomes.configuration)
    if not len(scored.samples):
        raise SlicewiseError(
            f"{quoted(subject.name)} has no inference for any sample that is to be scored. "
            "Upload its inferences, or choose another suite."
        )
    if weights is not None and not weights[scored.samples].any():
        raise SlicewiseError(
            f"Every sample that {quoted(subject.name)} is to be scored on has the weight 0. "
            "Correct the weights, or choose another suite."
        )
    given = (t for t in (threshold, settings.threshold, subject.threshold) if t is not None)
    card = task.scorecard(outcomes, scored.reference, next(given, None), baseline)
    apply_costs(card, task, scored, is_candidate=baseline is not None)
    rules = scope.rules
    named = [rules.metric, *(m.metric for m in rules.margins), *(m.metric for m in rules.limits)]
    asked = {key.casefold() for key in named if key}
    if requested := [m for m in card.on_request if m.key.casefold() in asked]:
        card.metrics = (*card.metrics, *requested)
    judged = Judged(scope.dataset, card)
    if primary is None:
        own = scope.samples[inferred[scope.samples]]
        primary = choose_primary(task, judged, own, scope.rules.metric)
    elif primary.metric not in card.metrics:
        # Such as F1 for a candidate that answers with a third class. Undefined never passes.
        card.metrics = (*card.metrics, replace(primary.metric, formula=Weighted.undefined))
    return ScoredModel(
        task=task,
        primary=primary,
        scope=scored,
        judged=judged,
        reported=reported,
        lacking=scope.rows[~inferred[scope.rows]],
    )


def paired(old: ScoredModel, new: ScoredModel) -> tuple[ScoredModel, ScoredModel, Sequence[str]]:
    """Return a baseline and a candidate as their task compares them, and what blocks a pass."""
    rules, dataset = new.scope.rules, new.scope.dataset
    keys = {
        *(m.key for m in (new.primary.metric, *new.primary.displaced)),
        *(m.metric for m in rules.margins),
        *(m.metric for m in rules.limits),
        *(m.metric for m in rules.gaps),
    }
    pairing = new.judged.card.paired_with(old.judged.card, new.scope.rows, keys)
    return (
        replace(old, judged=Judged(dataset, pairing.baseline)),
        replace(new, judged=Judged(dataset, pairing.candidate)),
        pairing.obstacles,
    )
