"""Finding a task by name, configuration or file format, and judging inferences with it.

The built-in tasks are the modules of this package that define `TASK`. To add one, add a module.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import pandas as pd

from slicewise.core.arrays import occurring
from slicewise.core.errors import InputError, SlicewiseError, file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import (
    Dataset,
    Inferences,
    Outcomes,
    OutcomesInfo,
    Status,
    Tables,
    fingerprints,
)
from slicewise.core.readers.files.source import Source
from slicewise.core.tasks.answering import Answering
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.reading import Contents


@cache
def all_tasks() -> Mapping[str, Task]:
    """Return every task by its name, each with its default configuration."""
    modules = (import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__))
    return {module.TASK.name: module.TASK for module in modules if hasattr(module, "TASK")}


def task_named(name: str) -> Task:
    """Return the task of this name, with its default configuration.

    Raises:
        SlicewiseError: If there is no such task.
    """
    if name not in all_tasks():
        choices = ", ".join(each.name for each in all_tasks().values() if each.reads_files)
        raise SlicewiseError(f"The task {name!r} is not available. Choose from: {choices}.")
    return all_tasks()[name]


def answering_of(task: str) -> Answering:
    """Return the converter between a task's inferences and the answers that relations compare.

    Raises:
        SlicewiseError: If there is no such task, or relations cannot be checked for it.
    """
    by_task = {name: each.answering for name, each in all_tasks().items() if each.answering}
    if task not in by_task:
        raise SlicewiseError(
            f"Relations cannot be checked for the task {task!r}. Say what the model gives, with "
            f"one of these tasks: {', '.join(by_task)}."
        )
    return by_task[task]


@lru_cache(maxsize=64)
def task_for(configuration: Configuration) -> Task:
    """Return the task that a configuration from `settled` names, set up with its options."""
    return type(task_named(configuration.task or ""))(configuration)


def settled(configuration: Configuration | None, dataset: Dataset | str) -> Configuration:
    """Return a configuration in its canonical form: the task named, and defaults left out.

    Args:
        configuration: The user's choices, or None for the defaults.
        dataset: The dataset, whose task is used if the configuration names none, and whose scores
            are described in it. The name of its task will do for one that is settled again later.

    Raises:
        SlicewiseError: If the task is unknown, does not fit the dataset, or lacks an option that
            was given.
    """
    chosen = configuration or Configuration()
    dataset_task = dataset if isinstance(dataset, str) else dataset.task
    task, own = task_named(chosen.task or dataset_task), task_named(dataset_task)
    if task.name not in (served := (own.name, *own.also_judged_as)):
        raise SlicewiseError(
            f"The dataset is for {own.name}, not for {task.name}. Choose {' or '.join(served)}."
        )
    choices: dict[str, Any] = chosen.to_dict() | {"task": task.name}
    if not isinstance(dataset, str):
        choices["scores"] = dataset.shared_info.get("scores")
    known = {"task", "scores", *(option.name for option in task.options)}
    if task.takes_evaluator:
        known.add("evaluator")
    if unknown := [name.replace("_", "-") for name in choices if name not in known]:
        option = unknown[0]
        raise SlicewiseError(
            f"The task {task.name} has no {option}. Leave that out"
            + option_hint(f"--{option}")
            + "."
        )
    # A default that is spelt out must give the same configuration, and so the same stored outcomes.
    defaults = Configuration(**{option.name: option.default for option in task.options}).to_dict()
    changed = {name: value for name, value in choices.items() if value != defaults.get(name)}
    return Configuration(**changed)


def task_of_format(truth: Source, inferences: Iterable[Source], *, without: str = "") -> Task:
    """Return the task whose format the ground truth is in, other than the one named `without`.

    A task that needs more than boxes is chosen only if every file has what it needs.
    """
    models = list(inferences)
    return next(
        task
        for task, _ in _recognising(truth)
        if task.name != without
        if not task.also_judged_as or all(_may_hold(task, each) for each in models)
    )


def passed_over(
    chosen: Task, truth: Source, inferences: Sequence[Source]
) -> Iterator[tuple[Task, list[Source]]]:
    """Yield each task that would have been chosen, had all the models' files been fit for it.

    It comes with the files that are not. A task that none of them is fit for is left out.
    """
    for task in all_tasks().values():
        is_preferred = task.files.precedence > chosen.files.precedence
        if is_preferred and task.also_judged_as and _may_hold(task, truth):
            lacking = [each for each in inferences if not _may_hold(task, each)]
            if 0 < len(lacking) < len(inferences):
                yield task, lacking


def _may_hold(task: Task, source: Source) -> bool:
    """Return whether a file is in the task's format, or cannot be parsed to find out."""
    try:
        return source.parsed(task.files.recognise) is not None
    except InputError:  # reading it will say why
        return True


def recognise(source: Source) -> tuple[Task, Contents]:
    """Return the task whose format the file is in, and what it holds.

    Raises:
        InputError: If no task can read the file.
    """
    return next(_recognising(source))


def _recognising(source: Source) -> Iterator[tuple[Task, Contents]]:
    """Yield each task that recognises the file, by precedence, and then raise an `InputError`.

    A file that one task cannot parse may be in another's format, so that error is kept until
    every task has been tried.
    """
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
    """Compare a model's inferences with the ground truth. No other step compares the two.

    Args:
        dataset: The ground truth.
        inferences: The model's outputs, which are matched to the samples by id.
        configuration: The task and its options. By default, the dataset's task with its defaults.

    Returns:
        The outcomes, with no threshold applied.

    Raises:
        SlicewiseError: If the configuration does not fit the dataset or the inferences.
    """
    status, rows = inferences.aligned(dataset)
    task = task_for(settled(configuration, dataset))
    tables, judged = task.judge(dataset, rows, inferences.info)
    common = Tables(
        {
            "status": pd.DataFrame({"status": status}),
            "fingerprints": lambda: pd.DataFrame({"hash": fingerprints(rows, len(dataset))}),
            **tables,
        }
    )
    notes = [*inferences.shared_info["notes"], *judged["notes"]]
    answered = occurring(rows["sample"].to_numpy(), len(dataset))
    empty = int(((status == Status.INFERRED) & ~answered).sum())
    shared = OutcomesInfo(notes=notes, empty=empty, configuration=task.configuration.to_dict())
    return Outcomes(tables=common, info={**judged, **shared})
