"""The bar at the top of the Batches screen, which selects a batch and its reference."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import pandas as pd
import streamlit as st

from slicewise.core.batches.batch import Batch, with_dropped
from slicewise.core.batches.input_changes import for_single_inputs
from slicewise.core.batches.intake import configuration_of
from slicewise.core.model.records import BatchRecord
from slicewise.core.tasks import task_for
from slicewise.core.tasks.metrics import Metric
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.tables import show_table, time_column
from slicewise.pages.widgets.text import announce, errors_shown, plain
from slicewise.workspace import Workspace

_LONGEST_SUBJECT = 60


@dataclass(frozen=True, kw_only=True)
class Chosen:
    """The batch and the reference that are selected on the Batches screen.

    Attributes:
        workspace: The workspace that holds them.
        record: The batch's record.
        reference_record: The record of the batch that it is compared with, if any.
    """

    workspace: Workspace
    record: BatchRecord
    reference_record: BatchRecord | None

    @cached_property
    def batch(self) -> Batch:
        """The loaded batch, with any inputs that it dropped from the reference as not run."""
        return with_dropped(self.workspace.batches.load(self.record), self.reference)

    @cached_property
    def reference(self) -> Batch | None:
        """The loaded reference batch, or None if none is selected."""
        other = self.reference_record
        return self.workspace.batches.load(other) if other else None

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The numeric metrics that the user's code returned, by key."""
        batches = [self.batch, *filter(None, [self.reference])]
        every = task_for(configuration_of(*batches)).metrics
        return {m.key: for_single_inputs(m, *batches) for m in every if m.kind == "number"}

    @property
    def metric(self) -> Metric | None:
        """The selected metric, which is the first by default. None if there are no metrics."""
        return self.metrics.get(choices.get("shown") or "", next(iter(self.metrics.values()), None))

    def offer_metric(self) -> None:
        """Draw the selectbox for `metric`, if there are any metrics."""
        if self.metrics:
            labels = {key: each.label for key, each in self.metrics.items()}
            choices.select("Metric", "shown", labels, next(iter(labels)), width=260)


def choose_batches(workspace: Workspace, records: list[BatchRecord]) -> Chosen:
    """Draw the bar that selects a batch and its reference, and return the selection.

    A batch that has been shared again since is offered only if it is pinned or the URL names it.

    Args:
        workspace: The open workspace.
        records: The latest version of each shared batch. It must not be empty.
    """
    projects = {each.batch.project for each in records}
    pinned = [each for project in projects for each in workspace.batches.pinned(project)]
    marks = {record.id: f"Milestone {name}: " for name, record in pinned}
    linked = choices.get("batch"), choices.get("reference")
    earlier = [
        each
        for each in workspace.batches.sharings()
        if each.is_replaced and (each.id in marks or str(each.id) in linked)
    ]
    by_id = {str(each.id): each for each in reversed([*earlier, *records])}
    with st.container(border=True, gap="xsmall"):
        left, right, last = st.columns([5, 5, 2.8], vertical_alignment="bottom")
        with left:
            labels = {key: _label(each, len(projects) > 1) for key, each in by_id.items()}
            record = by_id[choices.select("Batch", "batch", labels, next(iter(by_id)))]
        project, usual = record.batch.project, workspace.batches.reference(record.batch)
        others = [e for e in by_id.values() if e.batch.project == project and e is not record]
        others.sort(key=lambda each: (each.id not in marks, each.batch.name != record.batch.name))
        with right:
            labels = {str(e.id): marks.get(e.id, "") + _label(e, False) for e in others}
            labels[choices.NONE] = "(no reference)"
            key = choices.select(
                "Reference", "reference", labels, str(usual.id) if usual else choices.NONE
            )
        with last:
            _offer_milestone(workspace, record, len(pinned))
        st.caption(plain(_commit_summary(record.batch)))
    if record.is_replaced:
        _offer_latest(record, records)
    return Chosen(workspace=workspace, record=record, reference_record=by_id.get(key))


def _label(record: BatchRecord, with_project: bool) -> str:
    batch = record.batch
    parts = [
        batch.dataset if with_project else batch.name,
        batch.commit.short,
        f"earlier run {record.run.id}" if record.is_replaced else "",
        batch.commit.branch,
        *batch.marks,
        batch.commit.subject[:_LONGEST_SUBJECT],
    ]
    return " · ".join(filter(None, parts))


def _offer_latest(record: BatchRecord, records: list[BatchRecord]) -> None:
    """Warn that a batch has been shared again, with a button that selects the latest version."""
    run = record.run
    latest = next(e for e in records if (e.run.dataset, e.run.model) == (run.dataset, run.model))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning(
            f"These are the outputs of run {run.id}. The batch has been shared again since, as run "
            f"{latest.run.id}.",
            icon=":material/history:",
        )
        st.button("See the latest", on_click=choices.change, args=("batch", latest.id))


def _commit_summary(batch: Batch) -> str:
    """Return a line with a batch's project, its commit and who shared it."""
    commit = batch.commit
    committed = datetime.fromisoformat(commit.date).astimezone()
    facts = [
        batch.project,
        commit.subject[:200],
        f"committed {committed:%Y-%m-%d %H:%M}" if commit.id else "",
        "with changes that were not committed" if commit.has_changes else "",
        f"shared by {batch.user}" if batch.user else "",
    ]
    return " · ".join(filter(None, facts))


def _offer_milestone(workspace: Workspace, record: BatchRecord, pinned: int) -> None:
    place = st.popover("Milestone", icon=":material/flag:", width="stretch", key=f"pin-{pinned}")
    with place, errors_shown():
        st.caption(
            "A milestone keeps these very outputs, whatever is shared later. It heads the list of "
            "references, and a command can name it as its reference.",
            width=340,
        )
        name = st.text_input("Name of the milestone", placeholder=record.run.model, width=340)
        if st.button("Pin this batch", type="primary"):
            announce(
                f"Pinned the milestone {workspace.history.pin(record.run, name.strip()).name}."
            )


def show_commits(workspace: Workspace, dataset: str) -> None:
    """Draw a table of the commits of a dataset's batches, newest first, if it has any."""
    rows = [
        (
            each.run.model,
            each.batch.commit.branch,
            each.batch.commit.subject,
            datetime.fromisoformat(each.batch.commit.date),
            each.batch.user,
        )
        for each in workspace.batches.all()[::-1]
        if each.run.dataset == dataset
    ]
    if rows:
        table = pd.DataFrame(
            rows, columns=["Commit", "Branch", "Message", "Committed", "Shared by"]
        )
        show_table(table, "commits", columns={"Committed": time_column("Committed")})
