"""What is ranked: models, or recipes that each gather several seeds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from slicewise.core.analysis.scoring.judged import Judged, Subject
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.scoring.scored_model import ScoredModel, score_model
from slicewise.core.arrays import Bools
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Status
from slicewise.core.model.settings import Settings
from slicewise.core.parallel import on_all_cores
from slicewise.core.phrases import counted, quoted


@dataclass(frozen=True, kw_only=True, eq=False)
class Contestant:
    """One model, as it is put forward for a ranking.

    Attributes:
        name: A name that no other contestant has.
        subject: Its outcomes and threshold, or None if it could not be judged.
        threshold: A threshold that was given for it, in place of its own.
        run: The id of its stored run, or None for a file.
        recipe: The recipe that it is a seed of, if it is ranked as part of one.
        metadata: The model's metadata.
        is_baseline: Whether the others get a verdict against it.
        is_in_production: Whether it is what was last released.
        is_rejected: Whether the last decision on it was a rejection.
        not_ranked: Why it must not rank, such as "replaced inferences".
    """

    name: str
    subject: Subject | None = None
    threshold: float | None = None
    run: int | None = None
    recipe: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    is_baseline: bool = False
    is_in_production: bool = False
    is_rejected: bool = False
    not_ranked: str | None = None

    def judged_as(self, subject: Subject) -> "Contestant":
        """Return the contestant with its outcomes, at any threshold that was given for it."""
        if self.threshold is not None:
            subject = replace(subject, threshold=self.threshold)
        return replace(self, subject=subject)

    @property
    def inferred(self) -> Bools:
        """Whether it has an inference for each sample of the dataset."""
        assert self.subject is not None
        return np.asarray(self.subject.outcomes.status == Status.INFERRED)


@dataclass(frozen=True, kw_only=True, eq=False)
class Entry:
    """One row of a ranking: a model, or a recipe.

    Attributes:
        name: The model's or the recipe's name.
        members: The model, or the recipe's seeds.
        scored: Each member on its own samples. Empty if one of them could not be scored.
        not_ranked: Why the entry does not rank, or None if it does.
    """

    name: str
    members: tuple[Contestant, ...]
    scored: tuple[ScoredModel, ...]
    not_ranked: str | None

    @property
    def judged(self) -> list[Judged]:
        """Each member's scorecard."""
        return [each.judged for each in self.scored]

    @property
    def is_baseline(self) -> bool:
        """Whether the other entries get a verdict against this one."""
        return any(each.is_baseline for each in self.members)

    @property
    def missing(self) -> int | None:
        """The most samples that a member has no inference for, or None if it was not scored."""
        return max((len(each.lacking) for each in self.scored), default=None)

    def number(self, key: str) -> float:
        """Return the mean of a number in the members' metadata, or NaN if one of them lacks it."""
        return float(np.mean([_as_number(each.metadata.get(key)) for each in self.members]))


def entries_of(contestants: Sequence[Contestant], scope: Scope, settings: Settings) -> list[Entry]:
    """Gather the seeds of each recipe, score every model, and mark those that cannot rank.

    A model ranks only if it has an inference for every sample that any current model has one for,
    since it could otherwise win by skipping the hard ones.

    Raises:
        SlicewiseError: If a recipe has the name of a model that is not among its seeds.
    """
    by_name: dict[str, list[Contestant]] = {}
    for each in contestants:
        by_name.setdefault(each.recipe or each.name, []).append(each)
    for name, members in by_name.items():
        if len({each.recipe for each in members}) > 1:
            raise SlicewiseError(
                f"A model and a recipe are both called {quoted(name)}. Rename one."
            )
    judged = [each for each in contestants if each.subject is not None]
    judged.sort(key=lambda each: not each.is_baseline)

    def score(contestant: Contestant) -> ScoredModel:
        # All follow the first's conventions, such as which class is the positive one.
        assert contestant.subject is not None and judged[0].subject is not None
        like = None if contestant is judged[0] else judged[0].subject.outcomes
        return score_model(contestant.subject, scope, settings, baseline=like)

    entries = on_all_cores(lambda each: _entry(*each, score), by_name.items())
    answered = np.zeros(len(scope.dataset), dtype=bool)
    for entry in entries:
        for member in () if entry.not_ranked else entry.members:
            answered |= member.inferred
    return [_unless_incomplete(entry, answered, len(scope.rows)) for entry in entries]


def _entry(
    name: str, members: Sequence[Contestant], score: Callable[[Contestant], ScoredModel]
) -> Entry:
    reasons = [each.not_ranked for each in members if each.not_ranked]
    scored: tuple[ScoredModel, ...] = ()
    if all(each.subject is not None for each in members):
        try:
            scored = tuple(map(score, members))
        except SlicewiseError as error:
            reasons.append(str(error))
    return Entry(
        name=name, members=tuple(members), scored=scored, not_ranked=next(iter(reasons), None)
    )


def _unless_incomplete(entry: Entry, answered: Bools, samples: int) -> Entry:
    if entry.not_ranked or not any(answered[each.lacking].any() for each in entry.scored):
        return entry
    held = samples - (entry.missing or 0)
    whose = "a seed has " if len(entry.members) > 1 else ""
    return replace(
        entry, not_ranked=f"incomplete: {whose}{held:,} of {counted(samples, 'inference')}"
    )


def _as_number(value: object) -> float:
    """Return a value of metadata as a number, or NaN. One that was typed in the app is text."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return np.nan
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return np.nan
    return number if np.isfinite(number) else np.nan
