"""`compare`, which puts its arguments to the same resolver as `slicewise compare` does."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.typed_thresholds import chosen_thresholds
from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.file_roles import columns_in
from slicewise.core.intake.reading import File, as_upload
from slicewise.core.intake.weight_column import WEIGHT
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.rules import Rules, SliceBy
from slicewise.core.model.settings import Settings
from slicewise.core.readers.columns.roles import is_role_name
from slicewise.core.readers.files.upload import ScoreType, Upload
from slicewise.notebook.keywords import errors_with_keywords
from slicewise.notebook.result import NotebookComparison
from slicewise.notebook.rows import is_file, text_of
from slicewise.notebook.tables import Arguments, Tables, as_tables
from slicewise.sdk.current import current_workspace
from slicewise.workspace.catalog.names import checked_name, fitted_name
from slicewise.workspace.resolve import Question

Threshold = float | str | None
_OF_THE_DATASET = ("id", "truth", WEIGHT)  # the roles that any of the tables may have


@errors_with_keywords
def compare(
    truth: Any,
    baseline: Any,
    candidate: Any,
    *,
    metadata: Any = None,
    embeddings: Any = None,
    names: Sequence[str] | None = None,
    task: str | None = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    score_type: ScoreType | None = None,
    class_map: Mapping[Any, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    metric: str | None = None,
    margin: float | None = None,
    slice_by: SliceBy = (),
    group_by: Any = None,
    weights: Any = None,
    threshold: Threshold | tuple[Threshold, Threshold] = None,
    rules: Rules | str | os.PathLike[str] | None = None,
    confirm: Sequence[str] = (),
    settings: Settings | None = None,
    configuration: Configuration | None = None,
) -> NotebookComparison:
    """Say whether a candidate model may replace a baseline, and where it got worse.

    The data may be arrays, lists, Series, DataFrames or paths of files. Rows that have ids or a
    pandas index are paired by those, and others by position. If that could go two ways, it is
    refused. The verdict is that of `slicewise compare` on the same data, and nothing is stored.

    Args:
        truth: Each sample's true label, number or text, or a matrix of 0 and 1 with a column for
            each label. None if the models' tables hold the truth or their own scores.
        baseline: The outputs of the model in use: labels, numbers, texts, the scores of the
            positive class, or a matrix with a column of scores for each class.
        candidate: The same for the model that would replace it.
        metadata: Columns that describe the samples, as a DataFrame or a dict of columns. They are
            searched for slices that got worse.
        embeddings: A vector for each sample. Their clusters are searched too.
        names: What to call the baseline and the candidate.
        task: The task's name, such as "regression". By default it is guessed from the values.
        classes: The class of each column of a matrix, such as `model.classes_`. By default they are
            the true labels in sorted order, which is scikit-learn's.
        positive: The positive one of two classes, which a single score is for.
        score_type: "probability", which is the default, "logit", "raw" or "distance".
        class_map: The true class for each class as the models write it.
        columns: The column for each role, such as `{"id": "name"}`, where a guess is wrong.
        metric: The key of the primary metric, which the verdict is on.
        margin: The loss that is tolerated in it. The default is 0.01.
        slice_by: Columns of metadata. Each of their values is a slice that is held to the margin.
        group_by: What marks samples that fail together, such as a patient: a column's name, or a
            value for each sample.
        weights: The sample weights: a column's name, or a number for each sample. False says that
            a column with a name such as "weight" only describes the samples.
        threshold: A threshold on the scores, or a target such as "recall=0.9" or "best-f1". A pair
            gives each model its own.
        rules: The rules to apply, or the path of a rules file.
        confirm: The ids of doubts that are unfounded, such as "baseline:chance".
        settings: Further settings, such as costs. The arguments above win over them.
        configuration: The task's options, such as a regression's tolerance.

    Returns:
        The comparison. A notebook shows it as the verdict and the worst slices, and its `open`
        shows it in the app.

    Raises:
        SlicewiseError: If the data cannot be read or paired, or an option does not fit it.
    """
    if truth is not None and not is_file(truth) and (truth is baseline or truth is candidate):
        raise SlicewiseError("The ground truth was given as a model's outputs too. Give its own.")
    more_columns: dict[str, Any] = {}
    if isinstance(metadata, Mapping):
        more_columns, metadata = {text_of(name): each for name, each in metadata.items()}, None
    if group_by is not None and not isinstance(group_by, str):
        group_by = _add_column(more_columns, group_by, "sample_group")
    roles = dict(columns or {})
    if weights is False or isinstance(weights, str):
        roles[WEIGHT] = weights or ""
    elif weights is not None:
        roles[WEIGHT] = _add_column(more_columns, weights, "sample_weight")
    tables = as_tables(
        Arguments(
            truth=truth,
            models=dict(
                zip(_names(names, baseline, candidate), (baseline, candidate), strict=True)
            ),
            metadata=metadata,
            more_columns=more_columns,
            embeddings=embeddings,
            classes=None if classes is None else [text_of(each) for each in classes],
            task=task,
            columns=roles,
            has_score_type=score_type is not None,
        )
    )
    of_models = _given(
        score_type=score_type,
        class_map=class_map and {text_of(old): text_of(new) for old, new in class_map.items()},
    )
    of_all = _given(positive=None if positive is None else text_of(positive))
    workspace = current_workspace()
    uploads = _uploads(tables, roles, of_all, of_models)
    check = workspace.check(**uploads, embeddings=tables.embeddings, task=tables.task)
    chosen = _given(metric=metric, margin=margin, group_by=group_by, confirm=confirm or None)
    question = workspace.resolve(
        check=check,
        rules=Rules.load(rules) if isinstance(rules, str | os.PathLike) else rules,
        slice_by=slice_by if isinstance(slice_by, str) else list(slice_by),
        settings=replace(settings or Settings(), **chosen),
        configurations=[configuration] if configuration else [],
    )
    question = replace(question, notes=(*question.notes, *tables.notes))
    return NotebookComparison(_at_threshold(question, threshold))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _add_column(columns: dict[str, Any], values: Any, usual: str) -> str:
    """Add a value for each sample to the columns of metadata, and return the column's name."""
    name = _title(values) or usual
    if name in columns and columns[name] is not values:
        name = f"{name} ({usual})"
    columns[name] = values
    return name


def _title(value: Any) -> str | None:
    """Return the name that a Series or a file has."""
    if is_file(value):
        return fitted_name(as_upload(value).source.stem)
    is_named = isinstance(value, pd.Series) and isinstance(value.name, str)
    return fitted_name(value.name) if is_named else None


def _names(given: Sequence[str] | None, baseline: Any, candidate: Any) -> list[str]:
    """Return the names that were given, or else the data's own if they tell the models apart."""
    if given is None:
        own = [
            name for name in map(_title, (baseline, candidate)) if name and not is_role_name(name)
        ]
        return own if len(set(own)) == 2 else ["baseline", "candidate"]
    names = [] if isinstance(given, str) else [checked_name(str(each), "model") for each in given]
    if len(names) != 2 or names[0] == names[1]:
        raise SlicewiseError("Give two different names, as in names=('v1', 'v2').")
    return names


def _uploads(
    tables: Tables, roles: Mapping[str, str], of_all: dict[str, Any], of_models: dict[str, Any]
) -> dict[str, Any]:
    """Return the arguments of `Workspace.check`, each file with the options that apply to it."""
    shared = {role: name for role, name in roles.items() if role in _OF_THE_DATASET}
    of_truth = shared | tables.chosen
    anywhere = {role: name for role, name in shared.items() if role != "truth"}
    if tables.chosen.get("id"):
        anywhere["id"] = tables.chosen["id"]
    own = {role: name for role, name in roles.items() if role not in _OF_THE_DATASET}

    def with_options(file: File, columns: Mapping[str, str], **options: Any) -> Upload:
        upload = as_upload(file)
        chosen = {**columns_in(upload.source, anywhere), **columns, **upload.columns}
        # The source is passed on, so that the file is not opened and parsed again.
        return replace(upload, file=upload.source, columns=chosen, **of_all, **options)

    # A column that no table has goes to the ground truth, whose error then lists what it has.
    is_lent = tables.truth is None
    return {
        "truth": None if tables.truth is None else with_options(tables.truth, of_truth),
        "metadata": None if tables.metadata is None else with_options(tables.metadata, {}),
        "inferences": {
            name: with_options(file, own | (shared if is_lent else {}), **of_models)
            for name, file in tables.models.items()
        },
    }


def _at_threshold(question: Question, given: Threshold | Sequence[Threshold]) -> Question:
    """Return the question at a threshold or a target for both models, or at one for each."""
    if given is None:
        return question
    both = list(given) if isinstance(given, tuple | list) else [given, given]
    if len(both) != 2:
        raise SlicewiseError("Give one threshold, or the baseline's and the candidate's as a pair.")

    def models_at(thresholds: list[float | None]) -> list[Evaluation]:
        comparison = question.at_thresholds(thresholds).comparison()
        return [comparison.baseline, comparison.candidate]

    typed = [None if each is None else str(each) for each in both]
    return question.at_thresholds(chosen_thresholds(typed, models_at))
