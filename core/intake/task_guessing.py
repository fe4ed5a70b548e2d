"""Guesses the task from the files, and refuses formats that would be misread as a table."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from slicewise.core.errors import InputError, file_error
from slicewise.core.messages import option_hint
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.boxes import is_table
from slicewise.core.readers.columns.lists import listed
from slicewise.core.readers.columns.roles import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    REFERENCE_NAMES,
    TRUTH_NAMES,
    listing,
    named_like,
)
from slicewise.core.readers.columns.score_columns import (
    guess_columns,
    holds_labels,
    holds_own_scores,
    is_pass_mark,
    unexplained_score,
)
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.logs import log_reader
from slicewise.core.tasks import all_tasks, passed_over, task_named, task_of_format
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.guessing_evidence import Evidence, SeenTable, first_cells
from slicewise.core.tasks.per_sample import ColumnTask

_FALLBACK = "classification"  # any column of values can be read as labels
_LEAST_COMBINATIONS = 15
_ENTITY_TAG = re.compile(r"O|[BIESLU][-_].+")
_SCORED = "scores"


def guess_task(truth: Upload, models: Sequence[Upload]) -> Task:
    """Return the task that the files' format, or else their values, point to.

    Args:
        truth: The file of ground truth.
        models: The files of inferences.

    Raises:
        InputError: If two tasks fit, so that the user has to say which is meant.
    """
    if _are_scored(truth, models):
        return task_named(_SCORED)
    by_format = task_of_format(truth.source, _opened(models), without=_SCORED)
    values_decide = by_format.name == _FALLBACK or isinstance(by_format, ColumnTask)
    if not values_decide:
        return by_format
    truth_files = list(_tables([truth]))
    if not truth_files:
        return by_format
    model_files = list(_tables(models))
    column_tasks = [task for task in all_tasks().values() if isinstance(task, ColumnTask)]
    for task in sorted(column_tasks, key=lambda task: (-task.precedence, task is not by_format)):
        evidence = task.evidence_in(truth_files[0], model_files)
        if evidence and task.fits(evidence):
            _ask_about_rivals(task, evidence)
            if task.name == "text":
                _ask_about_several_tags(truth_files[0], only_codes=True)
                _ask_about_a_score_of_texts(model_files)
            return task
    chosen = task_named(_FALLBACK) if "truth" in truth.columns else by_format
    if chosen.name == _FALLBACK:
        _ask_about_several_tags(truth_files[0], only_codes=False)
        if truth in models:
            _ask_about_a_bare_score(truth_files[0])
    return chosen


def _are_scored(truth: Upload, models: Sequence[Upload]) -> bool:
    """Return whether any model's file holds its own scores, and the user chose no other reading."""
    chosen = {role for each in (truth, *models) for role, name in each.columns.items() if name}
    if "human" in chosen or any(map(log_reader, _opened([truth, *models]))):
        return True
    if chosen & {"truth", "prediction"}:
        return False
    has_labels = truth not in models and any(holds_labels(each.table) for each in _tables([truth]))
    return any(holds_own_scores(each.table, beside_labels=has_labels) for each in _tables(models))


def _ask_about_a_score_of_texts(model_files: Sequence[SeenTable]) -> None:
    """Raise an InputError if texts come with a score that may be a judge's, or the model's own."""
    for seen in model_files:
        if column := unexplained_score(seen.table):
            raise file_error(
                seen.table.file,
                f"Column {quoted(column)} may be a judge's score of each answer. Say whether to "
                "compare that"
                + option_hint("--task", _SCORED)
                + " or the words that the answers share with their references"
                + option_hint("--task", "text")
                + ".",
            )


def _ask_about_a_bare_score(seen: SeenTable) -> None:
    """Raise an InputError for a model's file of scores that may be a judge's or a classifier's."""
    table, names = seen.table, (*TRUTH_NAMES, *LABEL_NAMES, REFERENCE_NAMES)
    if "truth" in seen.chosen or named_like(table.columns, names):
        return
    guessed = guess_columns(table)
    may_be_judged = "question" in guessed.texts or any(map(is_pass_mark, guessed.scores))
    if named_like(table.columns, PREDICTION_NAMES) and not may_be_judged:
        return
    if found := list(filter(None, [seen.chosen.get("score")])) or guessed.scores:
        raise file_error(
            table.file,
            f"It has {examples(found)} and no ground truth. If that is a judge's score, say so"
            + option_hint("--task", _SCORED)
            + ". If it is a model's output, give the ground truth"
            + option_hint("--truth")
            + ", or choose its column"
            + option_hint("--column", "truth=NAME")
            + f". {listing(table)}",
        )


def _ask_about_several_tags(seen: SeenTable, *, only_codes: bool) -> None:
    """Raise an InputError that asks for the task, if the true labels look like sets of tags.

    Tags combine a few words in many ways, which class names do not.

    Args:
        seen: The file of the ground truth.
        only_codes: Whether to ask only about upper-case codes, since a text may also use few words.
    """
    if (column := seen.column_for("truth", (*TRUTH_NAMES, *LABEL_NAMES))) is None:
        return
    cells = [_tags_in(cell) for cell in set(first_cells(seen.table, column))]
    tags = {tag for each in cells for tag in each}
    is_varied = len(cells) >= max(_LEAST_COMBINATIONS, 2 * len(tags))
    are_codes = all(tag == tag.upper() and tag.isascii() for tag in tags)
    if is_varied and len(set(map(len, cells))) > 2 and (are_codes or not only_codes):
        raise file_error(
            seen.table.file,
            f"Column {quoted(column)} holds several tags in a cell. If they are a set of labels, "
            "say so"
            + option_hint("--task", "multilabel")
            + ". If each token has one, give each token a row of its own. A whole cell can also be "
            "one class"
            + option_hint("--task", "classification")
            + " or text"
            + option_hint("--task", "text")
            + ".",
        )


def _tags_in(cell: str) -> list[str]:
    return listed(cell) or re.split(r"[\s,;|]+", cell)


def _ask_about_rivals(task: ColumnTask, evidence: Evidence) -> None:
    """Raise an InputError with the task's question, if the evidence fits another task too."""
    if question := task.question_about(evidence):
        raise file_error(evidence.truth_file.table.file, question)


def refuse_unread_formats(uploads: Sequence[Upload], task: str | None) -> None:
    """Refuse formats that look like a table but would give a meaningless figure if read as one.

    Args:
        uploads: The ground truth and the inferences.
        task: The task that the user named, if any.

    Raises:
        InputError: If a tool's log, or sequences of BIO tags, are given for another task.
    """
    for seen in _tables(uploads):
        table = seen.table
        if table.log is not None and task not in (None, _SCORED):
            raise file_error(
                table.file,
                f"It is a log of {table.log.tool}, whose answers are already scored. Read it as "
                "that" + option_hint("--task", _SCORED) + ", on a dataset of its own.",
            )
        if task not in (None, "text", "entities", _SCORED) and (
            column := _column_of_entity_tags(seen)
        ):
            raise file_error(
                table.file,
                f"Column {quoted(column)} holds sequences of BIO tags. Score their entities"
                + option_hint("--task", "entities")
                + ", or to score each token's tag, give each token a row of its own.",
            )


def _column_of_entity_tags(seen: SeenTable) -> str | None:
    """Return the column of truth or answers that has a tag per token, such as `O B-PER I-PER`."""
    tags = task_named("multilabel")
    assert isinstance(tags, ColumnTask)
    for column in (
        seen.column_for("truth", tags.truth_names),
        seen.column_for("prediction", tags.answer_names),
    ):
        cells = first_cells(seen.table, column) if column else []
        sequences = [_tags_in(cell) for cell in cells]
        kinds = {tag for each in sequences for tag in each}
        has_entities = "O" in kinds and len(kinds) > 1 and all(map(_ENTITY_TAG.fullmatch, kinds))
        if has_entities and any(len(each) > 1 for each in sequences):
            return column
    return None


def _opened(uploads: Sequence[Upload]) -> Iterator[Source]:
    """Yield the source of each upload that can be opened."""
    for upload in uploads:
        with suppress(InputError):  # reading it will say why
            yield upload.source


def _tables(uploads: Sequence[Upload]) -> Iterator[SeenTable]:
    """Yield the table of each upload that can be read as one."""
    for upload in uploads:
        with suppress(InputError):  # reading it will say why
            if is_table(upload.source):
                yield SeenTable(read_table(upload.source), upload.columns)


def doubt_lost_shapes(
    chosen: Task, truth: Upload, models: Sequence[Upload], upload: Upload, findings: Findings
) -> None:
    """Doubt a model's file that lacks masks or keypoints which the other files have.

    Comparing the boxes in their place would hide an export that lost them.

    Args:
        chosen: The task that was guessed.
        truth: The ground truth.
        models: All the models' files.
        upload: The one among them that is being read.
        findings: Its findings.
    """
    if len(models) < 2:
        return
    for task, lacking in passed_over(chosen, truth.source, list(_opened(models))):
        if upload.source in lacking:
            findings.doubt(
                "lesser-task",
                "It lacks masks or keypoints that the ground truth and another model have, so the "
                f"task is {chosen.name} and not {task.name}.",
                f"Save it again with them, or choose {chosen.name}"
                + option_hint("--task", chosen.name)
                + ".",
            )
            return
