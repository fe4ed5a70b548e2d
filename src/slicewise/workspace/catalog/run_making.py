"""Judging a model's stored inferences, and storing their scores as a run."""

from collections.abc import Sequence
from typing import Any

from sqlmodel import Session

from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.model.rules import SliceBy, combinations
from slicewise.core.model.settings import Settings, check_threshold
from slicewise.core.phrases import quoted
from slicewise.core.robustness.relations.plan import is_plan
from slicewise.core.tasks import settled
from slicewise.db import bulk, datasets, models, revisions, runs
from slicewise.db.kept_connections import connections_kept
from slicewise.db.tables import RevisionRow, RunRow
from slicewise.workspace.storage import Storage


@connections_kept()
def make_run(
    storage: Storage,
    model: str,
    suite: SuiteRecord,
    *,
    slice_by: SliceBy = (),
    threshold: float | None = None,
    configurations: Sequence[Configuration] = (),
    reported: list[dict[str, Any]] | None = None,
) -> RunRecord:
    """Score a model's current inferences and store the run, as `Runs.run` describes.

    `reported` holds what a user's evaluator reported, with an entry for each configuration.
    """
    check_threshold(threshold)
    deployed, upload, version_id, wanted = _to_judge(storage, model, suite.dataset, configurations)
    threshold = deployed if threshold is None else threshold
    return score_and_store(
        storage, model, upload, version_id, suite, slice_by, threshold, wanted, reported
    )


def judge_ahead(
    storage: Storage, model: str, dataset: str, configurations: Sequence[Configuration]
) -> None:
    """Store the outcomes that `make_run` would need, without making a run."""
    _, upload, version_id, wanted = _to_judge(storage, model, dataset, configurations)
    for configuration in wanted:
        storage.judged(version_id, upload.id, configuration)


def _to_judge(
    storage: Storage, model: str, name: str, configurations: Sequence[Configuration]
) -> tuple[float | None, RevisionRow, int, list[Configuration]]:
    """Return a model's threshold and newest upload, the dataset's version, and how to judge."""
    with storage.reading() as session:
        row, dataset = models.named(session, model), datasets.named(session, name)
        version = datasets.versions(session, dataset.id)[-1]
        if not (uploads := revisions.of(session, row.id, dataset.id)):
            raise SlicewiseError(
                f"{quoted(model)} has no inferences for {quoted(name)}. Upload them first."
            )
        # An evaluator has judged them in its own configurations, and no others can be asked for.
        own = [
            Configuration(**each)
            for each in bulk.info_of(session, uploads[-1].bulk_id).get("configurations", ())
        ]
    newest = storage.dataset(version.id)
    wanted = dict.fromkeys(settled(c, newest) for c in own or configurations or [Configuration()])
    return row.threshold, uploads[-1], version.id, list(wanted)


def score_and_store(
    storage: Storage,
    model: str,
    upload: RevisionRow,
    version_id: int,
    suite: SuiteRecord,
    slice_by: SliceBy,
    threshold: float | None,
    wanted: Sequence[Configuration],
    reported: list[dict[str, Any]] | None = None,
) -> RunRecord:
    """Score one revision of inferences on one version of a dataset, and store the run."""
    scope = Scope.under(storage.dataset(version_id), suite.rules, slice_by, are_stored=True)
    judged = [storage.judged(version_id, upload.id, each) for each in wanted]
    evaluations = [
        Evaluation(Subject(name=model, outcomes=each, threshold=threshold), scope, Settings())
        for each in map(storage.outcomes, judged)
    ]
    options: dict[str, Any] = {
        "slice_by": list(map(list, combinations(slice_by))),
        "threshold": threshold,
        "configurations": [each.to_dict() for each in wanted],
    }
    with storage.writing() as session:
        if reported:
            options["reported"] = bulk.store_once(session, bulk.pack({}, {"reported": reported}))
        elif (scope.dataset.records is not None or is_plan(scope.dataset)) and (
            earlier := _last_reported(session, model, upload, suite)
        ):
            options["reported"] = earlier
        run = RunRow(
            model_id=upload.model_id,
            suite_id=suite.id,
            outcomes_id=judged[0],
            options=options,
            samples=evaluations[0].samples,
            missing=evaluations[0].missing,
            metrics=[each.values for each in evaluations],
        )
        return runs.records(session, runs.add(session, run))[0]


def _last_reported(
    session: Session, model: str, upload: RevisionRow, suite: SuiteRecord
) -> int | None:
    """Return the bulk id of what was last reported on these inferences, preferably on `suite`.

    Those figures still hold for each test case that has not changed.
    """
    alike = [
        run
        for run in runs.records(session)
        if run.reported_id
        and (run.dataset, run.model, run.revision) == (suite.dataset, model, upload.revision)
    ]
    if not alike:
        return None
    return max(alike, key=lambda run: (run.suite == suite.name, run.id)).reported_id
