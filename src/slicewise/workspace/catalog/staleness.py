"""Finding which runs are out of date, and which were made at a threshold that was only tried."""

from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import pandas as pd

from slicewise.core.intake.inference_parts import effect_of
from slicewise.core.model.records import RunRecord
from slicewise.core.tasks import task_named
from slicewise.db import bulk, datasets, decisions, models, revisions, suites
from slicewise.db.tables import OutcomesRow, RevisionRow, SuiteRow
from slicewise.workspace.storage import Storage

# Caches `_added_between`. Revisions never change, so an entry never goes out of date.
_ADDED: WeakKeyDictionary[Storage, dict[tuple[int, int], int | None]] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True, kw_only=True)
class Staleness:
    """What has changed since a run was made. It is false if nothing has.

    Attributes:
        inferences: Some of the inferences that it was made from have been replaced.
        truth: Its dataset has a newer version.
        rules: Its suite has a newer version.
    """

    inferences: bool = False
    truth: bool = False
    rules: bool = False

    def __bool__(self) -> bool:
        return self.inferences or self.truth or self.rules

    def __str__(self) -> str:
        states = {
            "replaced inferences": self.inferences,
            "older ground truth": self.truth,
            "older rules": self.rules,
        }
        return ", ".join(words for words, holds in states.items() if holds)


def staleness_of(storage: Storage, runs: Iterable[RunRecord]) -> dict[int, Staleness]:
    """Return what has changed since each run was made, by the run's id."""
    found = {}
    by_dataset: dict[str, list[RunRecord]] = {}
    for run in runs:
        by_dataset.setdefault(run.dataset, []).append(run)
    for name, own in by_dataset.items():
        with storage.reading() as session:
            dataset = datasets.named(session, name)
            version = len(datasets.versions(session, dataset.id))
            rules = suites.newest(session, SuiteRow, dataset.id)
            uploads = {
                model: revisions.of(session, models.named(session, model).id, dataset.id)
                for model in {run.model for run in own}
            }
        has_versions = task_named(dataset.task).newer_dataset_outdates_runs
        for run in own:
            made_from, newest = uploads[run.model][run.revision - 1], uploads[run.model][-1]
            found[run.id] = Staleness(
                inferences=_added_between(storage, made_from, newest) is None,
                truth=has_versions and run.dataset_version < version,
                rules=rules[run.suite].id != run.suite_id,
            )
    return found


def continues(storage: Storage, earlier: RunRecord, later: RunRecord) -> bool:
    """Return whether `later` has all of `earlier`'s inferences unchanged, and perhaps more."""
    return answers_added(storage, earlier, later) is not None


def answers_added(storage: Storage, earlier: RunRecord, later: RunRecord) -> int | None:
    """Return how many inferences a run adds to an earlier one's. None if it does not keep those."""
    if (earlier.dataset, earlier.model) != (later.dataset, later.model):
        return None
    if later.revision <= earlier.revision:
        return 0 if later.revision == earlier.revision else None
    with storage.reading() as session:
        old, new = (
            session.get_one(RevisionRow, session.get_one(OutcomesRow, run.outcomes_id).revision_id)
            for run in (earlier, later)
        )
    return _added_between(storage, old, new)


def tried_thresholds(storage: Storage) -> set[tuple[str, str, float | None]]:
    """Return each dataset, model and threshold that was only tried for a decision.

    A decision makes a run at such a threshold for its record. That run is not the model's own.
    """
    with storage.reading() as session:
        deployed = {model.name: model.threshold for model in models.every(session)}
        made = decisions.every(session, None)
    tried, released = set(), set()
    for decision in made:
        old, new, settings = decision.baseline, decision.candidate, decision.settings
        if old and (settings.baseline_threshold, settings.threshold) != (None, None):
            tried.add((old.dataset, old.model, old.threshold))
        if decision.action == "reject":
            tried.add((new.dataset, new.model, new.threshold))
            released.discard((new.dataset, new.model, new.threshold))
        else:
            released.add((new.dataset, new.model, new.threshold))
    return {
        (dataset, model, threshold)
        for dataset, model, threshold in tried - released
        if threshold not in (None, deployed[model])
    }


def _added_between(storage: Storage, earlier: RevisionRow, later: RevisionRow) -> int | None:
    """Return how many answers a later revision adds. None if it changes or lacks an earlier one."""
    if earlier.id == later.id:
        return 0
    known = _ADDED.setdefault(storage, {})
    if (earlier.id, later.id) not in known:
        known[earlier.id, later.id] = _compare_answers(storage, earlier, later)
    return known[earlier.id, later.id]


def _compare_answers(storage: Storage, earlier: RevisionRow, later: RevisionRow) -> int | None:
    with storage.reading() as session:
        # From Python, a revision also holds an evaluator's results, which are not the model's.
        if all("answers" in bulk.frames_in(session, row.bulk_id) for row in (earlier, later)):
            old, new = (bulk.load_frame(session, r.bulk_id, "answers") for r in (earlier, later))
            kept: pd.DataFrame = old.merge(new, on=["id", "answer"])
            return len(new) - len(old) if len(kept) == len(old) else None
        # Two other files for every sample differ somewhere, which spares loading them.
        every = datasets.versions(session, later.dataset_id)[-1].samples
        digests = {bulk.digest_of(session, row.bulk_id) for row in (earlier, later)}
        if earlier.samples == later.samples == every and len(digests) == 2 and later.files:
            return None
    effect = effect_of(storage.inferences_as_of(earlier.id), storage.inferences_as_of(later.id))
    return None if effect.replaced or effect.added else effect.kept
