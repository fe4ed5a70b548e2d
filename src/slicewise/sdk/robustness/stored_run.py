"""Checking relations with a live model, into the workspace. Each input is inferred once."""

import io
import json
import os
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slicewise.cluster import spread_over
from slicewise.core.arrays import is_among
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.reading import UNLABELLED
from slicewise.core.model.conditions import Condition
from slicewise.core.model.data import Inferences, Status
from slicewise.core.model.evaluator_evidence import results_table
from slicewise.core.model.notes import Note
from slicewise.core.model.records import RunRecord
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.columns.labels import label_key
from slicewise.core.readers.images.image_files import for_display
from slicewise.core.robustness.intake.answers import gathered
from slicewise.core.robustness.intake.inputs import each_input, reason_of
from slicewise.core.robustness.relations.judging import own_verdicts
from slicewise.core.robustness.relations.outputs.base import NoAnswerError
from slicewise.core.robustness.relations.plan import Plan
from slicewise.core.robustness.relations.relation import Relation, Step, steps_of
from slicewise.core.tasks import answering_of, judge, task_for
from slicewise.db.journal import Journal
from slicewise.sdk.baselines import Named, baselines_of, check_baselines, last_run_of
from slicewise.sdk.current import current_workspace
from slicewise.sdk.inferring import Call, call_each, console
from slicewise.sdk.rejudging import Judging, TestedModel, with_evidence
from slicewise.sdk.sending import push_and_link
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.names import fitted_name
from slicewise.workspace.judged_alike import StoredRun

_IMAGES_AT_ONCE = 16
_REUSED = "reused"  # the key of the note that stored inferences were reused
_MOST_PICTURES, _PICTURE_SIDE = 48, 640  # for each of a user's own relations
_NOTHING_REPORTED: list[list[dict[str, Any]]] = [[{"slices": {}}]]  # one suite, judged in one way


def test(
    model: str,
    infer: Callable[[Any], Any],
    dataset: str | os.PathLike[str],
    *relations: Relation,
    task: str | None = None,
    name: str | None = None,
    on: Condition | None = None,
    most: int | None = None,
    column: str | None = None,
    reset: bool = False,
    executor: Executor | None = None,
    scheduler: str | None = None,
    baselines: Named | None = None,
    replace: bool = False,
) -> RunRecord:
    """Check a model under relations, and store a run that the Robustness screen shows.

    Only inputs that have no stored answer are inferred.

    Args:
        model: The model's name.
        infer: A function from one input to the model's output.
        dataset: The name of a stored dataset, or the path of images or a table with no labels.
        relations: The relations to check. They take the place of any others under `name`.
        task: The kind of output that the model gives. By default, the dataset's task.
        name: The name that the changed inputs are stored under. By default, "Robustness on
            DATASET".
        on: A condition that the inputs must meet. By default, all are used.
        most: The largest number of inputs to use. They are chosen at random.
        column: For relations of texts, the column that holds the texts.
        reset: Whether to discard the stored answers and infer every input again.
        executor: An executor to make the calls to the model. By default they run in this thread.
        scheduler: The address of a Dask scheduler whose workers make those calls instead.
        baselines: The runs whose stored answers your own relations also judge, as in
            `slicewise.workflow.test`.
        replace: Confirms replacing relations that have runs, and were prepared on the screen or
            with `prepare`.

    Returns:
        The stored run.

    Raises:
        SlicewiseError: If the dataset or the task does not suit the relations, or `replace` is
            needed.
    """
    if not isinstance(model, str) or not callable(infer):
        raise SlicewiseError("Give the model's name, its function, the dataset and the relations.")
    workspace, steps = current_workspace(), {step.name: step for step in steps_of(relations)}
    check_baselines(baselines)
    plans, has_own = workspace.robustness, any(step.key is None for step in steps.values())
    source = _stored_dataset_name(workspace, dataset, task)
    with workspace.lock("relations", source):
        record, changes = plans.prepare_live(
            source,
            list(steps.values()),
            task=task,
            name=name,
            on=on,
            most=most,
            column=column,
            replace=replace,
        )
        if changes:
            console().print(
                f"{record.name} is now at version {record.version}. {' '.join(changes)}"
            )
        plan = plans.plan(record.name)
        # A user's functions get the labels as the model gives them, and stored ones are text.
        is_judged = any(step.holds or step.expect for step in steps.values())
        with (
            closing(plans.journal(plan, model)) as journal,
            spread_over(scheduler, executor) as workers,
        ):
            reused = {} if reset or is_judged else plans.stored_originals(plan, model)
            work = _Inferring(plan, steps, journal)
            inferences = work.run(infer, reused, model, workers, reset=reset)
        if has_own and plan.medium == "image":
            _add_pictures(inferences, plan, steps, workspace.models.get(model.strip()).threshold)
        reported = None
        if has_own:
            tested = TestedModel(
                name=model.strip(),
                dataset=plan.dataset,
                samples=plan.dataset.ids,
                judging=Judging(results_table(inferences), _NOTHING_REPORTED),
                last_run=last_run_of(workspace, record.name, model.strip()),
            )
            with baselines_of(workspace, record.name, tested.name, baselines) as stored:
                (reported,) = with_evidence(tested, stored, partial(_judged_again, plan, steps))
        run = plans.store_run(record.name, model, inferences, reported)
    _announce(workspace, run)
    return run


test.__test__ = False  # type: ignore[attr-defined]


def _stored_dataset_name(
    workspace: Workspace, dataset: str | os.PathLike[str], task: str | None
) -> str:
    """Return a dataset's name, first storing it if it is a path. Changed files add a version."""
    tasks = {each.name: each.task for each in workspace.datasets.all()}
    is_labelled = isinstance(dataset, str) and tasks.get(dataset, UNLABELLED) != UNLABELLED
    if isinstance(dataset, str) and (is_labelled or not os.path.exists(dataset)):  # noqa: PTH110
        return dataset
    if not isinstance(dataset, str | os.PathLike):
        raise SlicewiseError(
            "Give a stored dataset's name, or the path of a folder, a zip or a table. For inputs "
            "that are in memory, use metamorphic.check()."
        )
    answering_of(task or UNLABELLED)  # refuse an unsuitable task before anything is stored
    name = fitted_name(Path(dataset).resolve().stem)
    if tasks.get(name) == UNLABELLED:
        again = workspace.check(truth=dataset, dataset=name)
        if not again.error:
            return workspace.datasets.store(again).dataset.name
    check = workspace.check(truth=dataset, task=UNLABELLED)
    return workspace.datasets.store(check, name, renumber=True).dataset.name


class _Inferring:
    def __init__(self, plan: Plan, steps: Mapping[str, Step], journal: Journal) -> None:
        self._plan, self._steps, self._journal = plan, steps, journal
        self._outputs = answering_of(plan.task).outputs
        self._first_error: BaseException | None = None

    def run(
        self,
        infer: Callable[[Any], Any],
        reused: Mapping[str, str],
        title: str,
        executor: Executor | None,
        *,
        reset: bool,
    ) -> Inferences:
        plan, journal = self._plan, self._journal
        keys = {*plan.variants["before"], *plan.variants["after"]}
        if reset:
            journal.forget(keys)
        due = keys - journal.read().given.keys() - reused.keys()
        more: dict[str, Any] = {"at_once": _IMAGES_AT_ONCE} if plan.medium == "image" else {}
        call_each(
            infer,
            self._calls(due),
            self._keep,
            executor=executor,
            title=title,
            total=len(due),
            **more,
        )
        found = journal.read()
        reused = {key: answer for key, answer in reused.items() if key not in found.given}
        _check_same_classes(reused, [found.given[key] for key in keys & found.given.keys()])
        try:
            inferences = gathered(
                plan, reused | found.given, found.errors, self._steps, positive=None
            )
        except SlicewiseError as error:
            raise error from self._first_error
        if reused:
            finding = f"The model's stored inferences stand for {counted(len(reused), 'original')}."
            inferences.info["notes"].append(Note(finding, key=_REUSED))
        return inferences

    def _calls(self, due: set[str]) -> Iterator[Call]:
        for _, key, made in each_input(self._plan, self._steps, due):
            if isinstance(made, SlicewiseError):
                self._keep(key, None, made)
            else:
                yield key, (made,)

    def _keep(self, key: str, output: Any, error: BaseException | None) -> None:
        if error is None:
            try:
                self._journal.add(key, json.dumps(self._outputs.answer(output)))
                return
            except NoAnswerError as nothing:
                error = nothing
        self._first_error = self._first_error or error
        self._journal.add(key, None, reason_of(error))


def _judged_again(plan: Plan, steps: Mapping[str, Step], run: StoredRun) -> Judging:
    """Put a stored run's answers to the tests of the user's own relations."""
    outputs, table = answering_of(plan.task).outputs, run.table
    table = table[is_among(table.index, plan.dataset.ids)]
    relations = plan.variants["relation"].set_axis(plan.dataset.ids)[table.index]
    verdicts = [
        own_verdicts(steps[relation], outputs, json.loads(before), json.loads(after))
        for relation, before, after in zip(relations, table["before"], table["after"], strict=True)
    ]
    kinds = {"holds": "float", "expected": "str"}
    results = pd.DataFrame(verdicts, table.index, list(kinds)).astype(kinds)
    return Judging(results, _NOTHING_REPORTED)


def _check_same_classes(reused: Mapping[str, str], live: list[str]) -> None:
    """Refuse stored answers that have no class in common with the live model's.

    That happens if classes were renamed at upload, and would make every variant a violation.
    """
    old, new = (
        {label_key(str(name)) for answer in side for name in _labels(json.loads(answer))}
        for side in (reused.values(), live)
    )
    if len(old) > 1 and len(new) > 1 and old.isdisjoint(new):
        raise SlicewiseError(
            f"The model's stored inferences name classes such as {quoted(min(old))}, and its "
            f"function gives {quoted(min(new))}. Return the same names, and give reset=True."
        )


def _labels(answer: Any) -> list[Any]:
    if isinstance(answer, list):
        return [each["label"] if isinstance(each, dict) else each for each in answer]
    return list(answer) if isinstance(answer, dict) else [answer]


def _add_pictures(
    inferences: Inferences, plan: Plan, steps: Mapping[str, Step], threshold: float | None
) -> None:
    """Store the changed images of the first violations of each of the user's own relations.

    The app cannot make them again, since it never runs the user's code.
    """
    outcomes, every = judge(plan.dataset, inferences), np.arange(len(plan.dataset))
    card = task_for(outcomes.configuration).scorecard(outcomes, every, threshold, None)
    is_own = plan.variants["relation"].map(lambda name: steps[name].key is None)
    violated = plan.variants[is_own & ~card.passed & (outcomes.status == Status.INFERRED)]
    wanted, pictures = violated.groupby("relation").head(_MOST_PICTURES), {}
    for _, key, image in each_input(plan, steps, set(wanted["after"])):
        if not isinstance(image, SlicewiseError):
            small = for_display(image).copy()
            small.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
            buffer = io.BytesIO()
            small.save(buffer, "JPEG", quality=88)
            pictures[key] = json.dumps([b64encode(buffer.getvalue()).decode(), *image.size])
    keys = plan.variants["after"].set_axis(plan.dataset.ids)[
        inferences.ids[inferences.rows["sample"]]
    ]
    inferences.rows["picture"] = keys.map(pictures).astype("str").array


def _announce(workspace: Workspace, run: RunRecord) -> None:
    out, found = console(), workspace.evaluate(run).robustness
    for note in workspace.evaluate(run).notes:
        if note.is_warning or note.key == _REUSED:
            out.print(note)
    assert found is not None
    for relation, finding in found.relations[["relation", "finding"]].itertuples(index=False):
        out.print(f"{relation}: {finding}")
    for name, _, reason in found.left_out.head(1).itertuples(index=False):
        out.print(f"{len(found.left_out):,} left out. The first, {quoted(name)}: {reason}")
    (link,), last = push_and_link(workspace, [run])
    out.print(f"{run.model} on {run.dataset}: {link}\n{last}")
