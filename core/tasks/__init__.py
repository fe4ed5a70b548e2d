"""The built-in tasks. A new one is a new module here that defines `TASK`."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.configuration import Configuration
from slicewise.core.data import (
    Dataset,
    Inferences,
    Outcomes,
    OutcomesInfo,
    Status,
    Tables,
    fingerprints,
)
from slicewise.core.errors import InputError, SlicewiseError, file_error
from slicewise.core.readers.source import Source
from slicewise.core.tasks.answering import Answering
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.reading import Contents


@cache
def all_tasks() -> Mapping[str, Task]:
    modules = (import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__))
    return {module.TASK.name: module.TASK for module in modules if hasattr(module, "TASK")}


def task_named(name: str) -> Task:
    if name not in all_tasks():
        raise SlicewiseError(
            f"The task {name!r} is not available. Choose from: {', '.join(all_tasks())}."
        )
    return all_tasks()[name]


def answering_of(task: str) -> Answering:
    able = {name: each.answering for name, each in all_tasks().items() if each.answering}
    if task not in able:
        raise SlicewiseError(
            f"Relations cannot be checked for the task {task!r}. Say what the model gives, with "
            f"one of these tasks: {', '.join(able)}."
        )
    return able[task]


@lru_cache(maxsize=64)
def task_for(configuration: Configuration) -> Task:
    """`configuration` names its task, as `settled` leaves it."""
    return type(task_named(configuration.task or ""))(configuration)


def settled(configuration: Configuration | None, dataset_task: str) -> Configuration:
    """Name the task, and check that it fits the dataset and reads every choice that was made."""
    chosen = configuration or Configuration()
    task, own = task_named(chosen.task or dataset_task), task_named(dataset_task)
    if task.name not in (served := (own.name, *own.also_judged_as)):
        raise SlicewiseError(
            f"The dataset is for {own.name}, not for {task.name}. Choose {' or '.join(served)}."
        )
    made: dict[str, Any] = chosen.to_dict() | {"task": task.name}
    known = {"task", *(option.name for option in task.options)}
    if task.takes_evaluator:
        known.add("evaluator")
    if unknown := [name.replace("_", "-") for name in made if name not in known]:
        option = unknown[0]
        raise SlicewiseError(f"The task {task.name} has no {option}. Leave that out (--{option}).")
    # A default that is spelt out must give the same configuration, and so the same stored outcomes.
    defaults = Configuration(**{option.name: option.default for option in task.options}).to_dict()
    return Configuration(**{n: value for n, value in made.items() if value != defaults.get(n)})


def task_of_format(truth: Source, inferences: Iterable[Source]) -> Task:
    """Return the task whose format the ground truth is in.

    A task that needs more than boxes is chosen only if every file has what it needs.
    """
    models = list(inferences)
    return next(
        task
        for task, _ in _recognising(truth)
        if not task.also_judged_as or all(_may_hold(task, each) for each in models)
    )


def _may_hold(task: Task, source: Source) -> bool:
    try:
        return source.parsed(task.files.recognise) is not None
    except InputError:  # reading it will say why
        return True


def recognise(source: Source) -> tuple[Task, Contents]:
    """Return the task whose format the file is in, and what it holds."""
    return next(_recognising(source))


def _recognising(source: Source) -> Iterator[tuple[Task, Contents]]:
    """What one task cannot parse may be in another's format, so its error waits."""
    errors = []
    for task in sorted(all_tasks().values(), key=lambda task: -task.files.precedence):
        try:
            contents = source.parsed(task.files.recognise)
        except InputError as error:
            errors.append(error)
            continue
        if contents:
            yield task, contents
    raise next(iter(errors), file_error(source.name, "No task reads this format. Give a table."))


def judge(
    dataset: Dataset, inferences: Inferences, configuration: Configuration | None = None
) -> Outcomes:
    """Turn ground truth and inferences into outcomes: the one step that compares the two."""
    status, rows = inferences.aligned(dataset)
    task = task_for(settled(configuration, dataset.task))
    tables, judged = task.judge(dataset, rows, inferences.info)
    common = Tables(
        {
            "status": pd.DataFrame({"status": status}),
            "fingerprints": lambda: pd.DataFrame({"hash": fingerprints(rows, len(dataset))}),
            **tables,
        }
    )
    notes = [*inferences.shared_info["notes"], *judged["notes"]]
    answered = np.bincount(rows["sample"].to_numpy(), minlength=len(dataset)) > 0
    empty = int(((status == Status.INFERRED) & ~answered).sum())
    shared = OutcomesInfo(notes=notes, empty=empty, configuration=task.configuration.to_dict())
    return Outcomes(tables=common, info={**judged, **shared})
