"""Working out which model is in production. Only the decisions determine that."""

from collections.abc import Iterable

from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import Message
from slicewise.core.model.records import DecisionRecord, RunRecord
from slicewise.core.phrases import quoted
from slicewise.db import decisions
from slicewise.workspace.catalog.staleness import continues
from slicewise.workspace.storage import Storage

ONLY_THRESHOLD = "only_threshold"  # in a rejection's record: the model may stay, at another


def standing_release(storage: Storage, made: Iterable[DecisionRecord]) -> DecisionRecord | None:
    """Return the last approval or waiver that no rejection has withdrawn.

    Args:
        storage: The workspace that the decisions are in.
        made: The decisions on one dataset, oldest first.
    """
    standing: list[DecisionRecord] = []
    for decision in made:
        if decision.action == "reject":
            standing = [
                each for each in standing if not withdraws(storage, decision, each.candidate)
            ]
        else:
            standing.append(decision)
    return standing[-1] if standing else None


def withdraws(storage: Storage, rejection: DecisionRecord, released: RunRecord) -> bool:
    """Return whether a rejection takes a released run out of production.

    Rejecting only another threshold for the same inferences does not.
    """
    old, new = rejection.baseline, rejection.candidate
    if ONLY_THRESHOLD in rejection.evidence:
        is_same_model = continues(storage, released, new)
        is_of_a_threshold = rejection.evidence[ONLY_THRESHOLD]
    else:  # a record of the first format keeps the effect that it had when it was made
        is_same_model = released.has_same_inferences(new)
        is_of_a_threshold = old is not None and old.has_same_inferences(new)
    return is_same_model and (new.threshold == released.threshold or not is_of_a_threshold)


def check_not_in_production(storage: Storage, model: str, threshold: float | None) -> None:
    """Refuse to give a model a threshold while it is in production with another.

    Raises:
        SlicewiseError: If it is. The message says how to decide on the threshold.
    """
    with storage.reading() as session:
        made = decisions.every(session, None)
    by_dataset: dict[str, list[DecisionRecord]] = {}
    for decision in made:
        by_dataset.setdefault(decision.candidate.dataset, []).append(decision)
    standing = (standing_release(storage, own) for own in by_dataset.values())
    released = [each.candidate for each in standing if each and each.candidate.model == model]
    if released and threshold not in [run.threshold for run in released]:
        run = released[0]
        raise SlicewiseError(
            f"{quoted(model)} is in production on {quoted(run.dataset)}, so its threshold changes "
            f"only by a decision. Compare it at the new threshold with run {run.id}, and approve "
            "that"
            + Message(" (slicewise decide approve production --threshold X)", " under Compare")
            + "."
        )
