"""What other relations, or another file of answers, would do to those that are stored."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from slicewise.core.arrays import is_among
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.robustness.relations.plan import INPUT, RELATION, Plan

_NOTHING_FOUND = "[]"


def plan_differences(old: Plan, new: Plan) -> list[str]:
    """Say in a sentence each how one plan differs from another, given that it does."""
    return list(_differences(old, new)) or ["It takes the inputs' newest metadata and labels."]


def _differences(old: Plan, new: Plan) -> Iterator[str]:
    if old.task != new.task:
        yield f"The task changes from {old.task} to {new.task}."
    if dropped := [name for name in old.steps if name not in new.steps]:
        yield f"It drops {examples(dropped)}."
    if added := [name for name in new.steps if name not in old.steps]:
        yield f"It adds {examples(added)}."
    shared = [name for name in old.steps if name in new.steps]
    for name in shared:
        before, after = (plan.steps[name].tolerance for plan in (old, new))
        if before != after:
            ends = ("the default" if each is None else f"{each:g}" for each in (before, after))
            yield f"The tolerance of {quoted(name)} changes from {' to '.join(ends)}."
    old_inputs, new_inputs = (set(plan.variants[INPUT]) for plan in (old, new))
    if gone := old_inputs - new_inputs:
        yield f"It drops {len(gone):,} of {counted(len(old_inputs), 'input')}."
    if further := new_inputs - old_inputs:
        yield f"It adds {counted(len(further), 'input')}."
    stays = old.variants[RELATION].isin(shared) & is_among(old.variants[INPUT], list(new_inputs))
    if other := int((stays & ~is_among(old.dataset.ids, new.dataset.ids)).sum()):
        yield f"It makes {counted(other, 'variant')} anew, from other content or settings."


@dataclass(frozen=True, slots=True, kw_only=True)
class AnswersEffect:
    """How a file's answers stand to those that a model has on a plan's inputs.

    Attributes:
        stored: How many the model has.
        added: How many of the file's are on other inputs.
        differing: How many of the stored ones the file contradicts.
        left_out: How many of the stored ones the file lacks.
        may_be_part: Whether the file could be a further part of the same model's answers.
    """

    stored: int
    added: int
    differing: int
    left_out: int
    may_be_part: bool

    @property
    def needs_confirming(self) -> bool:
        """Whether storing the file would change answers, or join them with others."""
        return bool(self.differing or (self.added and self.left_out))

    def in_words(self, model: str) -> str:
        """Say what the file has that the model's answers do not.

        >>> effect = AnswersEffect(stored=9, added=0, differing=2, left_out=5, may_be_part=False)
        >>> effect.in_words("a")
        "'a' has 9 answers on these inputs already. This file differs in 2, and lacks 5."
        """
        counts = {"differs in": self.differing, "adds": self.added, "lacks": self.left_out}
        parts = ", and ".join(f"{verb} {count:,}" for verb, count in counts.items() if count)
        return (
            f"{quoted(model)} has {counted(self.stored, 'answer')} on these inputs already. "
            f"This file {parts or 'has the same'}."
        )


def effect_of_answers(
    given: Mapping[str, str], stored: Mapping[str, str], silent: Collection[str], *, is_drawn: bool
) -> AnswersEffect:
    """Hold a file's answers against the stored ones. Both are JSON, by the inputs' keys.

    Args:
        given: The file's.
        stored: The model's.
        silent: The inputs that the file has no row for.
        is_drawn: Whether they are detections, where one part finds nothing in the other's images.
    """
    differing = [key for key in given.keys() & stored.keys() if given[key] != stored[key]]
    is_explained = (
        is_drawn and (key in silent or stored[key] == _NOTHING_FOUND) for key in differing
    )
    return AnswersEffect(
        stored=len(stored),
        added=len(given.keys() - stored.keys()),
        differing=len(differing),
        left_out=len(stored.keys() - given.keys()),
        may_be_part=all(is_explained),
    )
