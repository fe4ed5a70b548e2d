"""Choosing the reference for a batch: the shared batch that it is compared with."""

import math
from collections.abc import Sequence

from slicewise.core.batches.batch import DEFAULT_LABEL, ID_LENGTH, SINGLE_RUNS, TUNED, Batch
from slicewise.core.batches.lineage import Lineage
from slicewise.core.model.records import BatchRecord

_SHORTEST_ID_PREFIX = 4


class References:
    """The shared batches that one batch could be compared with.

    Args:
        batch: The batch, which need not have been shared.
        sharings: Every sharing of the project's batches, in the order that they were made.
    """

    def __init__(self, batch: Batch, sharings: Sequence[BatchRecord]) -> None:
        self._batch = batch
        self._lineage = Lineage([*(each.batch.commit for each in sharings), batch.commit])
        self._kin = [e for e in sharings if not e.is_replaced and is_kin(e.batch, batch)]
        self._first_id = next((e.id for e in sharings if is_same(e.batch, batch)), math.inf)
        at_its_commit = (e.batch.commit for e in sharings if e.batch.commit.id == batch.commit.id)
        branches = {each.branch for each in (batch.commit, *at_its_commit) if not each.has_changes}
        self._own_side_branches = branches - {"", *batch.reference_branches}

    def usual(self) -> BatchRecord | None:
        """Return the default reference, if there is one.

        That is the latest batch on the reference branch. For a batch that is itself on that branch,
        it is the one before.
        """
        commit, others = self._batch.commit, self._others_on_branch()
        if self._is_on_branch(self._batch):
            return next(filter(self._comes_before, others), None)
        if not commit.has_changes:  # the reference branch may have merged it since
            later = self._lineage.descendants(commit)
            others = [each for each in others if each.batch.commit.id[:ID_LENGTH] not in later]
        return next(filter(self._is_still_on_branch, others), None)

    def latest(self) -> BatchRecord | None:
        """Return the latest batch on the reference branch, apart from the batch itself."""
        return next(filter(self._is_still_on_branch, self._others_on_branch()), None)

    def named(self, name: str) -> BatchRecord | None:
        """Return the batch that best fits a branch, a commit id, or a name it was shared under."""
        fitting = self._best_first([each for each in self._kin if self._is_named(each.batch, name)])
        if name in self._batch.reference_branches:
            fitting = list(filter(self._is_still_on_branch, fitting))
        return next(iter(fitting), None)

    def _others_on_branch(self) -> list[BatchRecord]:
        others = [each for each in self._kin if not _is_twin(each.batch, self._batch)]
        return self._best_first([each for each in others if self._is_on_branch(each.batch)])

    def _best_first(self, records: list[BatchRecord]) -> list[BatchRecord]:
        def merit(record: BatchRecord) -> tuple[object, ...]:
            commit = record.batch.commit
            is_as_committed = not commit.edits
            likeness = _likeness(record.batch, self._batch)
            return likeness, self._lineage.rank(commit), is_as_committed, record.id

        return sorted(records, key=merit, reverse=True)

    def _is_on_branch(self, batch: Batch) -> bool:
        """Return whether a batch is on a reference branch, or its commit has since joined one."""
        has_joined = self._lineage.is_on_reference_branch(batch.commit)
        return batch.is_on_reference_branch or (has_joined and not batch.commit.has_changes)

    def _is_still_on_branch(self, record: BatchRecord) -> bool:
        """Return False for a commit that an amend or a rebase took off the reference branch."""
        commit, tips = record.batch.commit.id, self._batch.commit.reference_tips
        leads = self._lineage.may_lead_to
        return not tips or any(leads(commit, tip) or leads(tip, commit) for tip in tips)

    def _comes_before(self, record: BatchRecord) -> bool:
        theirs, ours, lineage = record.batch.commit, self._batch.commit, self._lineage
        if ours.id and theirs.id == ours.id:
            return record.id < self._first_id or _is_plain(record.batch)
        # After a fast-forward, a branch's work is still held against what came before all of it.
        if theirs.branch in self._own_side_branches:
            return False
        is_earlier = (lineage.rank(theirs), record.id) < (lineage.rank(ours), self._first_id)
        return is_earlier and lineage.may_lead_to(theirs.id, ours.id)

    def _is_named(self, batch: Batch, name: str) -> bool:
        commit = batch.commit
        if name in (batch.model, commit.short):
            return True
        if name in self._batch.reference_branches and self._is_on_branch(batch):
            return commit.branch == name or commit.branch not in batch.reference_branches
        by_id = len(name) >= _SHORTEST_ID_PREFIX and commit.id.startswith(name)
        return (by_id or name == commit.branch) and not commit.has_changes


def milestone_for(
    batch: Batch, name: str, pinned: Sequence[tuple[str, BatchRecord]]
) -> BatchRecord | None:
    """Return the milestone of that name, or the newest for "milestone".

    Args:
        batch: The batch. A milestone of its own comes before one of another batch.
        name: The name.
        pinned: The project's milestones with their names, the one that was pinned last at the end.
    """
    fitting = [record for own_name, record in pinned if own_name == name]
    if not fitting and name == "milestone":
        fitting = [record for _, record in pinned]
    return max(reversed(fitting), key=lambda each: is_kin(each.batch, batch), default=None)


def is_same(batch: Batch, other: Batch) -> bool:
    """Return whether two batches have the same identity, so that sharing one replaces the other."""
    return (batch.dataset, batch.model) == (other.dataset, other.model)


def is_kin(reference: Batch, batch: Batch) -> bool:
    """Return whether the batches' names allow `batch` to be compared with `reference`.

    They do if they are equal, or `batch` is a tuned form of `reference` or holds single runs.
    """
    return batch.name in (SINGLE_RUNS, reference.name, reference.name + TUNED)


def _is_twin(batch: Batch, other: Batch) -> bool:
    """Return whether two batches differ at most in untracked files, as retries of a CI job may."""
    if not batch.commit.id or batch.commit.has_changes or other.commit.has_changes:
        return is_same(batch, other)
    ours, theirs = ((each.dataset, each.commit.id, each.marks) for each in (batch, other))
    return ours == theirs


def _is_plain(batch: Batch) -> bool:
    """Return whether a batch has no marks and is not the result of tuning."""
    return not batch.marks and not batch.name.endswith(TUNED)


def _likeness(reference: Batch, batch: Batch) -> tuple[bool, ...]:
    """Return a sort key that is larger for a more suitable reference.

    A label marks an experiment, which is compared with the unlabelled batch if there is one.
    """
    return (
        not _is_twin(reference, batch),
        not reference.name.endswith(TUNED),
        reference.platform == batch.platform,
        reference.label == DEFAULT_LABEL,
        reference.label == batch.label,
    )
