"""`workspace.robustness`: relations chosen for a dataset, and models' answers under them.

A plan is a dataset of its own. The answers are kept in the journal of the dataset that it was made
from, under keys that follow from each input's content, so all plans on that dataset share them.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.scope import Scope, as_applied
from slicewise.core.arrays import is_among
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.reading import ModelFiles
from slicewise.core.model.conditions import Condition
from slicewise.core.model.data import Dataset, Inferences
from slicewise.core.model.evaluator_evidence import results_table
from slicewise.core.model.notes import Note, as_notes
from slicewise.core.model.records import DatasetRecord, RunRecord
from slicewise.core.model.rules import Rules
from slicewise.core.phrases import examples, quoted
from slicewise.core.robustness.intake.answers import check_answers, gathered, labelled_source
from slicewise.core.robustness.intake.inputs import Inputs, features_of, media_of
from slicewise.core.robustness.intake.planning import Planner
from slicewise.core.robustness.intake.replacing import (
    AnswersEffect,
    effect_of_answers,
    plan_differences,
)
from slicewise.core.robustness.relations.change_table import Medium
from slicewise.core.robustness.relations.outputs.base import Answer
from slicewise.core.robustness.relations.plan import INPUT, RELATION, TASK_NAME, Plan, is_plan
from slicewise.core.robustness.relations.relation import Relation, Step, medium_of, steps_of
from slicewise.core.tasks import answering_of
from slicewise.db import bulk, datasets, models, revisions, runs
from slicewise.db.database import added
from slicewise.db.journal import Journal
from slicewise.db.kept_connections import connections_kept
from slicewise.db.tables import DatasetVersionRow, ModelRow
from slicewise.workspace.catalog.datasets import Datasets
from slicewise.workspace.catalog.names import checked_name
from slicewise.workspace.catalog.renaming import usual_plan_name
from slicewise.workspace.catalog.run_making import make_run
from slicewise.workspace.catalog.suites import Suites
from slicewise.workspace.robustness.inputs_zip import zipped
from slicewise.workspace.storage import Storage

_FIRST_RULES = Rules(slice_by=[RELATION])
_PREPARED = "prepared"  # the key of the note that marks a plan made by `prepare`
_FOR_UPLOADS = "These relations were prepared for a model that runs elsewhere."


class OtherPlanError(SlicewiseError):
    """Other relations or inputs are stored under a name, and replacing them was not confirmed.

    Attributes:
        name: That name.
        changes: What replacing them would change, in a sentence each.
    """

    def __init__(self, name: str, changes: Sequence[str]) -> None:
        super().__init__(name, changes)
        self.name, self.changes = name, changes

    def __str__(self) -> str:
        return (
            f"This would replace what is prepared as {quoted(self.name)}. {' '.join(self.changes)} "
            "Confirm that with replace=True, or give another name."
        )


@dataclass(frozen=True)
class _Upload:
    """One model's answers from a check, as JSON by the inputs' keys."""

    model: str
    given: dict[str, str]
    joined: dict[str, str]  # with the model's earlier answers
    effect: AnswersEffect
    positive: str | None


class Plans:
    """The robustness plans. A plan is a set of inputs, with relations that change them.

    For a model that runs elsewhere, `prepare` a plan, run the model on its `zip`, and then `check`
    and `store` the inferences. For a model that runs in this process, call
    `slicewise.metamorphic.test`.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage, self._datasets = storage, Datasets(storage)

    def all(self) -> list[DatasetRecord]:
        """Return the newest version of each plan's dataset."""
        return [each for each in self._datasets.all() if each.task == TASK_NAME]

    def media(self, dataset: str) -> list[Medium]:
        """Return the kinds of input that a dataset's samples offer: "image", "text" or "row"."""
        return media_of(self._storage.newest_dataset(dataset))

    def columns(self, dataset: str) -> list[str]:
        """Return the columns of a dataset that a tabular model gets as its features."""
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
        replace: bool = False,
    ) -> DatasetRecord:
        """Choose the relations for a dataset's inputs. They are stored as a dataset of their own.

        Args:
            dataset: The name of the dataset that has the inputs.
            relations: The relations to apply. They must be built-in ones.
            task: The kind of output that the model gives. By default, the dataset's task.
            name: The name of the new dataset. By default, "Robustness on DATASET".
            on: A condition that the inputs must meet. By default, all are used.
            most: The largest number of inputs to use. They are chosen at random.
            column: For relations of texts, the column that holds the texts.
            replace: Confirms that these take the place of other relations or inputs of that name.

        Raises:
            OtherPlanError: If another plan has that name, and `replace` is not set. It says what
                would change.
        """
        steps = steps_of(relations)
        if any(step.key is None for step in steps):
            raise SlicewiseError("A relation of your own needs a live model: metamorphic.test().")
        name, planned = self._planned(dataset, steps, task, name, on, most, column)
        planned.info["notes"].append(Note(_FOR_UPLOADS, key=_PREPARED))
        return self._store_plan(name, planned, may_replace=lambda _: replace)[0]

    def prepare_live(
        self,
        dataset: str,
        steps: Sequence[Step],
        *,
        task: str | None,
        name: str | None,
        on: Condition | None,
        most: int | None,
        column: str | None,
        replace: bool,
    ) -> tuple[DatasetRecord, list[str]]:
        """Store the plan for a model that runs in this process. The arguments are as in `prepare`.

        The `steps` may include relations written in Python. An earlier plan of the same name is
        replaced without `replace`, unless it was made by `prepare` and has runs.

        Returns:
            The plan's dataset, and a sentence for each way in which it differs from the last one.

        Raises:
            OtherPlanError: If `replace` is needed and not set.
        """
        name, planned = self._planned(dataset, steps, task, name, on, most, column)
        with self._storage.reading() as session:
            is_free = replace or all(run.dataset != name for run in runs.records(session))
        return self._store_plan(
            name, planned, may_replace=lambda earlier: is_free or not is_prepared(earlier)
        )

    def zip(self, name: str) -> Iterator[bytes]:
        """Return the pieces of a zip with a plan's inputs and a manifest.

        Write each piece out as it comes.

        Args:
            name: The name of the plan.

        Raises:
            SlicewiseError: If the plan is unknown or has a relation in Python, or an input has
                changed.
        """
        return zipped(self._stored_relations(name))

    def check(self, name: str, inferences: ModelFiles) -> ImportCheck:
        """Read and validate inferences on a plan's inputs, without storing anything.

        Args:
            name: The name of the plan.
            inferences: Each model's file, or the files of its parts, by the model's name.
        """
        return check_answers(self._stored_relations(name), inferences)

    def effects(self, name: str, check: ImportCheck) -> dict[str, AnswersEffect]:
        """Return how each model's answers in a check relate to those that it has already."""
        plan = self._stored_relations(name)
        return {each.model: each.effect for each in self._uploads(name, plan, check)}

    @connections_kept()
    def store(
        self, name: str, check: ImportCheck, *, replace: bool = False, add: bool = False
    ) -> list[RunRecord]:
        """Store the answers in a check, and return a run of each model.

        Args:
            name: The name of the plan.
            check: What `check` returned.
            replace: Confirms that the files take the place of all of the models' earlier answers
                under relations on these inputs' dataset. Earlier runs stay as they are.
            add: Confirms that the files are further parts of the same models' answers.

        Raises:
            SlicewiseError: If the files would change or join earlier answers, and neither is
                confirmed; or if a part contradicts them. Nothing is stored then.
        """
        if replace and add:
            raise SlicewiseError("A file replaces earlier answers or adds to them. Choose one.")
        plan = self._stored_relations(name)
        with self._storage.lock("uploaded answers", plan.dataset.info["source"][0]):
            uploads = self._uploads(name, plan, check)
            if not replace:
                for each in uploads:
                    _refuse_unconfirmed(each, add=add)
            answers = [each.given if replace else each.joined for each in uploads]
            inferences = [
                self._gathered(plan, each.model, own, each.positive)
                for each, own in zip(uploads, answers, strict=True)
            ]
            made = []
            for each, own, read in zip(uploads, answers, inferences, strict=True):
                with closing(self.journal(plan, each.model)) as journal:
                    if replace and each.effect.stored:
                        journal.forget(self._keys_of_all_plans(plan))
                    journal.add_all(own.items())
                made.append(self.store_run(name, each.model, read))
            return made

    def add_answers(self, name: str, model: str, answers: Mapping[str, Answer]) -> RunRecord:
        """Store the answers of a model that has none yet, and return its run.

        Unlike `store`, it takes answers that are already in memory, and does not validate them.

        Args:
            name: The name of the plan.
            model: The model's name. It is registered if it is new.
            answers: The model's answer on each input, by the input's id in the manifest.
        """
        plan, given = self.plan(name), {key: json.dumps(each) for key, each in answers.items()}
        inferences = self._gathered(plan, model, given, None)
        with closing(self.journal(plan, model)) as journal:
            journal.add_all(given.items())
        return self.store_run(name, model, inferences)

    def plan(self, name: str) -> Plan:
        """Load the newest version of a plan, with its relations and inputs.

        Raises:
            SlicewiseError: If there is no plan of that name.
        """
        if not is_plan(dataset := self._storage.newest_dataset(name)):
            raise SlicewiseError(f"No relations were chosen under the name {quoted(name)}.")
        return Plan(dataset)

    def journal(self, plan: Plan, model: str) -> Journal:
        """Open the journal that keeps a model's answers as they are made. The caller closes it.

        The model is registered if it is new. All plans on one source dataset share the journal.
        """
        with self._storage.writing() as session:
            name = checked_name(model, "model")
            row = models.find(session, name) or added(session, ModelRow(name=name))
            ids = row.id, datasets.named(session, plan.dataset.info["source"][0]).id
        return Journal(self._storage.database, *ids)

    def answers(self, plan: Plan, model: str) -> dict[str, str]:
        """Return all the answers in a model's `journal`, as JSON by the inputs' keys."""
        if not self._is_registered(model):
            return {}
        with closing(self.journal(plan, model)) as journal:
            return journal.read().given

    def stored_originals(self, plan: Plan, model: str) -> dict[str, str]:
        """Return a model's ordinary inferences on the plan's source dataset, as answers.

        They are JSON, by the keys of the unchanged inputs, which then need not be inferred again.
        """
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

    def store_run(
        self,
        name: str,
        model: str,
        inferences: Inferences,
        reported: list[dict[str, Any]] | None = None,
    ) -> RunRecord:
        """Store a model's inferences on a plan, unless they are unchanged, and return its run.

        Args:
            name: The name of the plan.
            model: The name of a registered model.
            inferences: Its inferences on the plan's dataset.
            reported: What the user's own relations reported, for each configuration.
        """
        packed = bulk.pack_inferences(inferences)
        with self._storage.writing() as session:
            row, home = models.named(session, model.strip()), datasets.named(session, name).id
            revisions.add_if_changed(session, row, home, packed, samples=len(inferences.ids))
        suite = Suites(self._storage).get(name)
        return make_run(self._storage, model.strip(), suite, reported=reported)

    def _uploads(self, name: str, plan: Plan, check: ImportCheck) -> list[_Upload]:
        imported, answering = check.accepted(), answering_of(plan.task)
        originals = set(plan.variants["before"])
        if not is_among(imported.dataset.ids, list(_keys_of(plan))).all():
            raise SlicewiseError("The relations changed since the check. Check the files again.")
        uploads = []
        for model, read in imported.inferences.items():
            found = answering.answers(read, imported.dataset)
            # A file of detections is silent both where nothing was found and where nothing ran.
            if originals.isdisjoint(read.answered):
                found = {key: each for key, each in found.items() if key not in originals}
            given = {key: json.dumps(each) for key, each in found.items()}
            stored, silent = self._earlier_answers(name, plan, model), given.keys() - read.answered
            effect = effect_of_answers(given, stored, silent, is_drawn=answering.outputs.is_drawn)
            joined = given | stored | {key: given[key] for key in given.keys() - silent}
            uploads.append(_Upload(model, given, joined, effect, answering.positive(read)))
        return uploads

    def _earlier_answers(self, name: str, plan: Plan, model: str) -> dict[str, str]:
        """Return a model's answers on a plan's inputs, other than its ordinary inferences."""
        keys = _keys_of(plan)
        journaled = {key: each for key, each in self.answers(plan, model).items() if key in keys}
        if journaled or not self._is_registered(model):
            return journaled
        # A run that was pushed came without its journal.
        with self._storage.reading() as session:
            ids = models.named(session, model.strip()).id, datasets.named(session, name).id
            current = revisions.current(session, revisions.of(session, *ids))
        if current is None:
            return {}
        table, variants = results_table(current), plan.variants.set_axis(plan.dataset.ids)
        table = table[is_among(table.index, variants.index)]
        ordinary = self.stored_originals(plan, model)
        return {
            key: answer
            for side in ("before", "after")
            for key, answer in zip(variants[side][table.index], table[side], strict=True)
            if key not in ordinary
        }

    def _keys_of_all_plans(self, plan: Plan) -> set[str]:
        """Return the keys of the inputs of every plan, past or present, on the same dataset."""
        with self._storage.reading() as session:
            homes = (datasets.named(session, each.name).id for each in self.all())
            ids = [version.id for home in homes for version in datasets.versions(session, home)]
        keys: set[str] = set()
        for other in map(self._storage.dataset, ids):
            if other.info["source"][0] == plan.dataset.info["source"][0]:
                keys |= _keys_of(Plan(other))
        return keys

    def _gathered(
        self, plan: Plan, model: str, answers: Mapping[str, str], positive: str | None
    ) -> Inferences:
        """Build a model's inferences on a plan from these answers and its ordinary inferences."""
        every = {**self.stored_originals(plan, model), **answers}
        if every.keys().isdisjoint(plan.variants["before"]):
            raise SlicewiseError(
                f"{quoted(model)} has no inference on any of the originals. Run it on all that "
                "the manifest lists."
            )
        return gathered(plan, every, {}, plan.steps, positive=positive)

    def _planned(
        self,
        dataset: str,
        steps: Sequence[Step],
        task: str | None,
        name: str | None,
        on: Condition | None,
        most: int | None,
        column: str | None,
    ) -> tuple[str, Dataset]:
        """Return the name and the dataset of a plan, and store nothing."""
        record = self._datasets.get(dataset)
        if is_plan(source := self._storage.dataset(record.id)):
            raise SlicewiseError(f"Name the dataset that {quoted(dataset)} was made from.")
        name = checked_name(name or usual_plan_name(dataset), "dataset")
        earlier = self._earlier(name, dataset)
        medium = medium_of(steps) or ("text" if column else next(iter(media_of(source)), "row"))
        planner = Planner(Inputs(source, medium, column), steps, task or source.task)
        rules = as_applied(Suites(self._storage).get(dataset).rules, source)
        with self._storage.reading() as session:
            digest = bulk.digest_of(session, session.get_one(DatasetVersionRow, record.id).bulk_id)
        info = {"source": [dataset, digest], "group_by": rules.group_by}
        return name, planner.plan(_chosen(source, on, most), earlier, info)

    def _store_plan(
        self, name: str, planned: Dataset, *, may_replace: Callable[[Dataset], bool]
    ) -> tuple[DatasetRecord, list[str]]:
        """Store a plan, and return it with how it differs from the one that it replaces.

        `may_replace` is asked about that one, if there is one and it differs.
        """
        packed, changes = bulk.pack_dataset(planned), []
        with self._storage.writing() as session:
            home = datasets.find(session, name) or datasets.create(
                session, name, TASK_NAME, _FIRST_RULES
            )
            if versions := datasets.versions(session, home.id):
                last = versions[-1]
                if bulk.digest_of(session, last.bulk_id) != packed.digest:
                    earlier = bulk.load_dataset(session, last.bulk_id, TASK_NAME)
                    # Its stored digest may be from before its source was renamed.
                    if bulk.pack_dataset(earlier).digest == packed.digest:
                        return datasets.record(session, last), []
                    changes = plan_differences(Plan(earlier), Plan(planned))
                    if tested := [r.model for r in runs.records(session) if r.dataset == name]:
                        changes.append(
                            f"The runs of {examples(dict.fromkeys(tested))} stay, and become "
                            "out of date."
                        )
                    if not may_replace(earlier):
                        raise OtherPlanError(name, changes)
            version = datasets.add_version(session, home.id, packed, samples=len(planned), files=[])
            return datasets.record(session, version), changes

    def _earlier(self, name: str, source: str) -> Dataset | None:
        """Return the plan stored under a name, if any. Refuse a name that other data has."""
        if name not in [each.name for each in self._datasets.all()]:
            return None
        earlier = self._storage.newest_dataset(name)
        if not is_plan(earlier) or earlier.info["source"][0] != source:
            raise SlicewiseError(f"There is another dataset called {quoted(name)}. Give a name.")
        return earlier

    def _stored_relations(self, name: str) -> Plan:
        """Return a plan, and refuse it if it has a relation that only Python code can apply."""
        plan = self.plan(name)
        in_python = [step for step in plan.steps.values() if step.key is None]
        if in_python:
            raise SlicewiseError(
                f"{quoted(in_python[0].name)} is a relation in Python, so it runs from there alone."
            )
        return plan

    def _is_registered(self, model: str) -> bool:
        with self._storage.reading() as session:
            return models.find(session, model.strip()) is not None


def is_prepared(plan: Dataset) -> bool:
    """Whether a plan was chosen on the screen or with `prepare`, rather than by a live test."""
    return any(note.key == _PREPARED for note in as_notes(plan.info["notes"]))


def _keys_of(plan: Plan) -> set[str]:
    return {*plan.variants["before"], *plan.variants["after"]}


def _refuse_unconfirmed(upload: _Upload, *, add: bool) -> None:
    effect = upload.effect
    if not effect.needs_confirming or (add and effect.may_be_part):
        return
    remedy = "If it is another model's, give another name. To drop those answers, give replace=True"
    if effect.may_be_part:
        remedy += "; to join a further part with them, add=True"
    raise SlicewiseError(f"{effect.in_words(upload.model)} {remedy}.")


def _chosen(source: Dataset, on: Condition | None, most: int | None) -> np.ndarray:
    """Return the positions of up to `most` pseudo-random samples that meet a condition.

    They are ordered by a hash of their ids, so asking for more keeps those already chosen.
    """
    places = Scope.whole(source).slice_of(on).samples
    if not len(places) or (most is not None and most < 1):
        raise SlicewiseError("That chooses no input. Loosen the condition, or ask for more.")
    order = np.argsort(pd.util.hash_array(source.ids[places].to_numpy(object)), kind="stable")
    return np.sort(places[order[:most]])
