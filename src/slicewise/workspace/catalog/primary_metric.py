"""A stored suite's primary metric, for the screens that list runs without comparing them."""

from dataclasses import replace

from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.scoring.scored_model import score_model
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import SuiteRecord
from slicewise.core.model.rules import Rules
from slicewise.core.model.settings import Settings
from slicewise.core.tasks import settled, task_for
from slicewise.core.tasks.metrics import Metric
from slicewise.db import datasets, decisions, runs
from slicewise.db.tables import OutcomesRow
from slicewise.workspace.releases.production import standing_release
from slicewise.workspace.storage import Storage


def primary_metric_of(
    storage: Storage,
    dataset: str,
    suite: SuiteRecord | None = None,
    configuration: Configuration | None = None,
) -> Metric:
    """Return the metric that a candidate on a suite would be judged by.

    A default may depend on the baseline, as on whether it gives scores. The model in production
    stands for that, or else the dataset's first run.

    Args:
        storage: The workspace.
        dataset: The dataset's name.
        suite: The suite. With None, the result is the default on the whole dataset.
        configuration: How runs are judged. By default, as the dataset's last run was.
    """
    with storage.reading() as session:
        home = datasets.named(session, dataset)
        own = [run for run in runs.records(session) if run.dataset == dataset]
        decided = decisions.every(session, home.id)
    if configuration or own:
        task = task_for(configuration or own[-1].configuration)
    else:
        task = task_for(settled(None, storage.newest_dataset(dataset)))
    rules = suite.rules if suite else Rules()
    named = [m for m in task.metrics if m.key.casefold() == (rules.metric or "").casefold()]
    if named:
        return min(named, key=lambda each: each.key != rules.metric)
    if not own or task.has_one_default or not task.default_metrics(storage.newest_dataset(dataset)):
        return task.primary
    release = standing_release(storage, decided)
    baseline = release.candidate if release else own[0]
    with storage.reading() as session:
        revision_id = session.get_one(OutcomesRow, baseline.outcomes_id).revision_id
        version_id = datasets.versions(session, datasets.named(session, dataset).id)[-1].id
    try:
        outcomes = storage.outcomes(storage.judged(version_id, revision_id, task.configuration))
        scope = Scope.under(
            storage.dataset(version_id), replace(rules, metric=None), are_stored=True
        )
        subject = Subject(name=baseline.model, outcomes=outcomes, threshold=baseline.threshold)
        return score_model(subject, scope, Settings()).primary.metric
    except SlicewiseError:  # such as that it was not run on the suite's samples
        return task.primary
