"""`workspace.robustness`: relations chosen for a dataset, and models' answers under them.

A plan is a dataset of its own. The answers are kept in the journal of the dataset that it was made
from, under keys that follow from each input's content, so all plans on that dataset share them.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.scope import Scope, as_applied
from slicewise.core.conditions import Condition
from slicewise.core.data import Dataset, Inferences
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.changed_answers import check_answers, gathered, labelled_source
from slicewise.core.intake.changed_inputs import Inputs, features_of, media_of
from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.planning import Planner
from slicewise.core.intake.reading import ModelFiles
from slicewise.core.metamorphic.changes import Medium
from slicewise.core.metamorphic.outputs.base import Answer
from slicewise.core.metamorphic.plan import INPUT, RELATION, TASK_NAME, Plan, is_plan
from slicewise.core.metamorphic.relation import Relation, Step, medium_of, steps_of
from slicewise.core.phrases import quoted
from slicewise.core.records import DatasetRecord, RunRecord
from slicewise.core.rules import Rules
from slicewise.core.tasks import answering_of
from slicewise.db import bulk, datasets, models, revisions
from slicewise.db.database import added
from slicewise.db.journal import Journal
from slicewise.db.tables import DatasetVersionRow, ModelRow
from slicewise.workspace.changed_zip import zipped
from slicewise.workspace.datasets import Datasets
from slicewise.workspace.names import checked_name, fitted_name
from slicewise.workspace.runs import make_run
from slicewise.workspace.storage import Storage
from slicewise.workspace.suites import Suites

_FIRST_RULES = Rules(slice_by=[RELATION])


class Plans:
    def __init__(self, storage: Storage) -> None:
        self._storage, self._datasets = storage, Datasets(storage)

    def all(self) -> list[DatasetRecord]:
        return [each for each in self._datasets.all() if each.task == TASK_NAME]

    def media(self, dataset: str) -> list[Medium]:
        """What a dataset's samples can be taken as: "image", "text" or "row"."""
        return media_of(self._storage.newest_dataset(dataset))

    def columns(self, dataset: str) -> list[str]:
        """Those that a model of its rows is given."""
        return list(features_of(self._storage.newest_dataset(dataset)).columns)

    def prepare(
        self,
        dataset: str,
        *relations: Relation,
        task: str | None = None,
        name: str | None = None,
        on: Condition | None = None,
        most: int | None = None,
        column: str | None = None,
    ) -> DatasetRecord:
        """Choose the relations for a dataset's inputs, or for `most` of those that meet `on`.

        This makes the dataset `name`, or its next version. `task` says what the model gives, and
        `column` holds the texts.
        """
        steps = steps_of(relations)
        if any(step.key is None for step in steps):
            raise SlicewiseError("A relation of your own needs a live model: metamorphic.test().")
        return self._prepare(dataset, steps, task, name, on, most, column)

    def zip(self, name: str) -> Iterator[bytes]:
        """The inputs to run a model on, with a manifest. Write the pieces out as they come."""
        return zipped(self._stored_relations(name))

    def check(self, name: str, inferences: ModelFiles) -> ImportCheck:
        """Read inferences on those inputs, and store nothing."""
        return check_answers(self._stored_relations(name), inferences)

    def store(self, name: str, check: ImportCheck) -> list[RunRecord]:
        """Add what a check holds to the models' answers, and return a run of each."""
        plan, imported = self._stored_relations(name), check.accepted()
        answering, originals = answering_of(plan.task), set(plan.variants["before"])
        if not imported.dataset.ids.isin([*originals, *plan.variants["after"]]).all():
            raise SlicewiseError("The relations changed since the check. Check the files again.")
        runs = []
        for model, read in imported.inferences.items():
            found = answering.answers(read, imported.dataset)
            # A file of detections is silent both where nothing was found and where nothing ran.
            if originals.isdisjoint(read.answered):
                found = {key: each for key, each in found.items() if key not in originals}
            runs.append(self._add_answers(name, model, found, answering.positive(read)))
        return runs

    def _add_answers(
        self, name: str, model: str, answers: Mapping[str, Answer], positive: str | None = None
    ) -> RunRecord:
        plan, given = self._plan(name), {key: json.dumps(each) for key, each in answers.items()}
        every = self._stored_originals(plan, model) | self._answers(plan, model) | given
        if every.keys().isdisjoint(plan.variants["before"]):
            raise SlicewiseError(
                f"{quoted(model)} has no inference on any of the originals. Run it on all that "
                "the manifest lists."
            )
        inferences = gathered(plan, every, {}, plan.steps, positive=positive)
        with closing(self._journal(plan, model)) as journal:
            journal.add_all(given.items())
        return self._run(name, model, inferences)

    def _prepare(
        self,
        dataset: str,
        steps: Sequence[Step],
        task: str | None,
        name: str | None,
        on: Condition | None,
        most: int | None,
        column: str | None,
    ) -> DatasetRecord:
        record = self._datasets.get(dataset)
        if is_plan(source := self._storage.dataset(record.id)):
            raise SlicewiseError(f"Name the dataset that {quoted(dataset)} was made from.")
        name = checked_name(name or fitted_name(f"Robustness on {dataset}"), "dataset")
        earlier = self._earlier(name, dataset)
        medium = medium_of(steps) or ("text" if column else next(iter(media_of(source)), "row"))
        planner = Planner(Inputs(source, medium, column), steps, task or source.task)
        rules = as_applied(Suites(self._storage).get(dataset).rules, source)
        with self._storage.reading() as session:
            digest = bulk.digest_of(session, session.get_one(DatasetVersionRow, record.id).bulk_id)
        info = {"source": [dataset, digest], "group_by": rules.group_by}
        planned = planner.plan(_chosen(source, on, most), earlier, info)
        packed = bulk.pack_dataset(planned)
        with self._storage.writing() as session:
            home = datasets.find(session, name) or datasets.create(
                session, name, TASK_NAME, _FIRST_RULES
            )
            version = datasets.add_version(session, home.id, packed, samples=len(planned), files=[])
            return datasets.record(session, version)

    def _earlier(self, name: str, source: str) -> Dataset | None:
        if name not in [each.name for each in self._datasets.all()]:
            return None
        earlier = self._storage.newest_dataset(name)
        if not is_plan(earlier) or earlier.info["source"][0] != source:
            raise SlicewiseError(f"There is another dataset called {quoted(name)}. Give a name.")
        return earlier

    def _plan(self, name: str) -> Plan:
        if not is_plan(dataset := self._storage.newest_dataset(name)):
            raise SlicewiseError(f"No relations were chosen under the name {quoted(name)}.")
        return Plan(dataset)

    def _stored_relations(self, name: str) -> Plan:
        plan = self._plan(name)
        for step in (each for each in plan.steps.values() if each.key is None):
            raise SlicewiseError(
                f"{quoted(step.name)} is a relation in Python, so it runs from there alone."
            )
        return plan

    def _journal(self, plan: Plan, model: str) -> Journal:
        """It registers the model if that is new."""
        with self._storage.writing() as session:
            name = checked_name(model, "model")
            row = models.find(session, name) or added(session, ModelRow(name=name))
            ids = row.id, datasets.named(session, plan.dataset.info["source"][0]).id
        return Journal(self._storage.database, *ids)

    def _is_registered(self, model: str) -> bool:
        with self._storage.reading() as session:
            return models.find(session, model.strip()) is not None

    def _answers(self, plan: Plan, model: str) -> dict[str, str]:
        if not self._is_registered(model):
            return {}
        with closing(self._journal(plan, model)) as journal:
            return journal.read().given

    def _stored_originals(self, plan: Plan, model: str) -> dict[str, str]:
        """The model's ordinary inferences on the dataset, by the keys of the originals."""
        if (source := labelled_source(plan)) is None or not self._is_registered(model):
            return {}
        with self._storage.reading() as session:
            row = datasets.named(session, plan.dataset.info["source"][0])
            uploads = revisions.of(session, models.named(session, model.strip()).id, row.id)
            stored = revisions.current(session, uploads)
        if (
            stored is None
            or stored.info["layout"].get("score_type", "probability") != "probability"
        ):
            return {}
        found = answering_of(plan.task).answers(stored, source)
        keys = zip(plan.variants[INPUT], plan.variants["before"], strict=True)
        return {key: json.dumps(found[name]) for name, key in dict(keys).items() if name in found}

    def _run(
        self,
        name: str,
        model: str,
        inferences: Inferences,
        reported: list[dict[str, Any]] | None = None,
    ) -> RunRecord:
        packed = bulk.pack_inferences(inferences)
        with self._storage.writing() as session:
            row, home = models.named(session, model.strip()), datasets.named(session, name).id
            revisions.add_if_changed(session, row, home, packed, samples=len(inferences.ids))
        suite = Suites(self._storage).get(name)
        return make_run(self._storage, model.strip(), suite, reported=reported)


def _chosen(source: Dataset, on: Condition | None, most: int | None) -> np.ndarray:
    """A random few, in such a way that asking for more keeps those that were chosen."""
    places = Scope.whole(source).slice_of(on).samples
    if not len(places) or (most is not None and most < 1):
        raise SlicewiseError("That chooses no input. Loosen the condition, or ask for more.")
    order = np.argsort(pd.util.hash_array(source.ids[places].to_numpy(object)), kind="stable")
    return np.sort(places[order[:most]])
