"""The built-in tasks. A new one is a new module here that defines `TASK`."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

import numpy as np
import pandas as pd

from slicewise.core.data import Dataset, Inferences, Outcomes, Status, Tables, fingerprints
from slicewise.core.errors import SlicewiseError, file_error
from slicewise.core.readers.source import Source
from slicewise.core.tasks.base import Contents, Task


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


def recognise(source: Source) -> tuple[Task, Contents]:
    """Return the task whose format the file is in, and what it holds."""
    for task in sorted(all_tasks().values(), key=lambda task: -task.precedence):
        if contents := source.parsed(task.recognise):
            return task, contents
    raise file_error(source.name, "No task reads this format. Give a table or COCO JSON.")


def judge(dataset: Dataset, inferences: Inferences) -> Outcomes:
    """Turn ground truth and inferences into outcomes: the one step that compares the two."""
    status, rows = inferences.aligned(dataset)
    tables, info = task_named(dataset.task).judge(dataset, rows, inferences.info)
    common = Tables(
        {
            "status": pd.DataFrame({"status": status}),
            "fingerprints": lambda: pd.DataFrame({"hash": fingerprints(rows, len(dataset))}),
            **tables,
        }
    )
    notes = [*inferences.info["notes"], *info["notes"]]
    answered = np.bincount(rows["sample"].to_numpy(), minlength=len(dataset)) > 0
    empty = int(((status == Status.INFERRED) & ~answered).sum())
    return Outcomes(task=dataset.task, tables=common, info=info | {"notes": notes, "empty": empty})
