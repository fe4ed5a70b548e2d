"""Any number of stored runs side by side, sample by sample."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.gallery.items import Gallery
from slicewise.core.analysis.scoring.scope import On
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.model.settings import Settings
from slicewise.core.phrases import examples, quoted
from slicewise.db.kept_connections import connections_kept
from slicewise.workspace.resolve import Question

if TYPE_CHECKING:
    from slicewise.workspace import Workspace


def evaluated_beside(
    question: Question, runs: Sequence[RunRecord], configuration: Configuration | None = None
) -> list[Evaluation]:
    """Evaluate further runs on a question's ground truth and rules, each at its own threshold.

    Args:
        question: A question about stored runs.
        runs: The further runs.
        configuration: How to judge their inferences. By default, as the question's are.

    Raises:
        SlicewiseError: If a run is on another dataset.
    """
    dataset = question.runs[0].dataset
    for run in runs:
        if run.dataset != dataset:
            raise SlicewiseError(
                f"Run {run.id} is on {quoted(run.dataset)}, and not on {quoted(dataset)}. "
                "Only runs on one dataset can be shown side by side."
            )
    settings = replace(question.settings, baseline_threshold=None, candidate_threshold=None)
    alone = (replace(question, runs=(run,), settings=settings) for run in runs)
    return [each.evaluation(configuration) for each in alone]


@connections_kept()
def list_samples(
    workspace: "Workspace",
    runs: Sequence[RunRecord | int],
    *,
    kind: str | None = None,
    on: On = None,
    settings: Settings | None = None,
    configuration: Configuration | None = None,
    suite: SuiteRecord | str | None = None,
) -> pd.DataFrame:
    """Return a table of some stored runs side by side, with each model's answer.

    It has a row for each sample or true object, and for each false alarm. It is the table that the
    Samples screen downloads.

    Args:
        workspace: Where the runs are stored.
        runs: The runs, or their ids. Of several, the first is the baseline and the second the
            candidate, and the samples are those that both have an inference for.
        kind: Keeps one value of the column `kind`, such as "Broken". "All fail" keeps what every
            model fails, however many they are. There, the label itself is often wrong.
        on: A slice's name, or a condition.
        settings: Thresholds, and options that override the rules.
        configuration: How to judge the inferences, if not in the default way.
        suite: One version of a suite, or a name for its newest version.

    Raises:
        SlicewiseError: If a run, the slice or the kind is unknown, or the runs are on two datasets.
    """
    stored = [workspace.runs.get(run) for run in runs]
    if not stored:
        raise SlicewiseError("Give at least one run. `workspace.runs.all()` lists them.")
    question = workspace.resolve(runs=stored[:2], suite=suite, settings=settings)
    result = (question.comparison if len(stored) > 1 else question.evaluation)(configuration)
    gallery = Gallery(result, on, evaluated_beside(question, stored[2:], configuration))
    items = gallery.items
    if kind is not None:
        if (known := gallery.kind_named(kind)) is None:
            raise SlicewiseError(
                f"There is no kind {quoted(kind)}. The kinds are {examples(gallery.kinds, 10)}."
            )
        items = items[items["kind"] == known]
    return gallery.listing(items, [run_name(run, stored) for run in stored])


def run_name(run: RunRecord, among: Sequence[RunRecord]) -> str:
    """Return the name of a run's model, with the run's id if `among` has several of its runs."""
    several = sum(other.model == run.model for other in among) > 1
    return f"{run.model} (run {run.id})" if several else run.model
