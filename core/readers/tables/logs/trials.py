"""`Trial`, one scored answer in any tool's log, and the table that a log's trials make."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa

from slicewise.core.errors import file_error
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.size_checks import BINARY_OPENINGS, opens_as_json
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.table import Log, Table, cell_text

_Shape = TypeVar("_Shape")
MAIN_SCORE = "main_score"
_TEXTS = ("question", "prompt", "reference", "answer", "reason", "error", "judge", "document")
_MEASURES = ("latency", "tokens", "cost")
_LONGEST_METADATA, _MOST_METADATA = 100, 50


@dataclass(slots=True, kw_only=True)
class Trial:
    """One answer of one model to one sample. Text that the log lacks is empty.

    Attributes:
        model: The model's name.
        id: The sample's id, which its repeats share.
        task: The part of the evaluation that the sample belongs to.
        scores: The value of each score, the main one first.
        question: What the sample asks.
        prompt: What the model was sent: text, or a JSON list of messages.
        reference: The right answer.
        answer: The model's answer.
        reason: Why it got its score.
        error: Why it has no score.
        judge: How it was scored, in any form that is equal for equal judges.
        document: What the sample is, in any form that is equal for equal samples.
        latency: How long the answer took, in seconds.
        tokens: How many tokens it took.
        cost: What it cost.
        metadata: Whatever else the log says about the sample.
    """

    model: str
    id: str
    task: str = ""
    scores: dict[str, float] = field(default_factory=dict)
    question: str = ""
    prompt: str = ""
    reference: str = ""
    answer: str = ""
    reason: str = ""
    error: str = ""
    judge: str = ""
    document: str = ""
    latency: float | None = None
    tokens: float | None = None
    cost: float | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)


def json_opening(source: Source) -> bytes:
    """Return the opening of a file's text if it opens as JSON, and otherwise nothing."""
    if source.opening.startswith(BINARY_OPENINGS):
        return b""
    opening = source.utf8_opening
    return opening if opens_as_json(opening[:1000]) else b""


def has_keys(source: Source, *keys: bytes) -> bool:
    """Return whether a file opens as JSON and has all these quoted keys.

    A log has one of them early on, so that a large file of another kind is not searched through.
    """
    opening = json_opening(source)
    return any(key in opening for key in keys) and all(key in source.utf8 for key in keys)


def as_shape(value: Any, shape: type[_Shape], file: str, tool: str) -> _Shape:
    """Return parsed JSON as a typed structure, or raise an InputError that says what is amiss."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise file_error(
            file, f"It is no whole log of {tool}: {error}. Give the file as the tool wrote it."
        ) from None


def canonical(value: Any) -> str:
    """Return JSON that is the same for equal values, whatever the order of their keys."""
    return msgspec.json.encode(value, order="sorted").decode()


def plain_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries that could be metadata: numbers, flags and short texts."""
    return {
        name: value
        for name, value in values.items()
        if isinstance(value, int | float)
        or (isinstance(value, str) and len(value) <= _LONGEST_METADATA)
    }


def names_of_runs(runs: Sequence[tuple[str, str, Collection[str]]]) -> list[str]:
    """Name each run after its model, with its date if that model ran one of the tasks twice.

    Runs of one model on different tasks so make one model.

    Args:
        runs: Each run's model, its date, and its tasks.

    >>> names_of_runs([("a", "May", ["x"]), ("a", "June", ["y"]), ("b", "May", ["x"])])
    ['a', 'a', 'b']
    >>> names_of_runs([("a", "May", ["x"]), ("a", "June", ["x"]), ("a", "June", ["x"])])
    ['a (May)', 'a (June)', 'a (June, 2)']
    """
    times = Counter((model, task) for model, _, tasks in runs for task in tasks)
    repeated = {model for (model, _), count in times.items() if count > 1}
    names, seen = [], Counter[tuple[str, str, str]]()
    for model, date, tasks in runs:
        seen.update((model, date, task) for task in tasks)
        place = max((seen[model, date, task] for task in tasks), default=1)
        which = date if place == 1 else f"{date}, {place}"
        names.append(f"{model} ({which})" if model in repeated else model)
    return names


def table_of(
    file: str,
    tool: str,
    trials: Sequence[Trial],
    *,
    notes: Iterable[str] = (),
    warnings: Iterable[str] = (),
    lower_is_better: Collection[str] = (),
    title: str = "",
) -> Table:
    """Return the table of a log's trials.

    Args:
        file: The log's name.
        tool: The name of the tool that wrote it.
        trials: Its answers.
        notes: Remarks on how it was read.
        warnings: Those that the user should see beside the verdict.
        lower_is_better: The scores of which the log says so.
        title: The name of the evaluation that was run, if it is of just one.

    Raises:
        InputError: If no trial has a score.
    """
    limits.check_shape(file, rows=len(trials))
    remarks = [f"read it as a log of {tool}.", *notes]
    names = list(dict.fromkeys(name for trial in trials for name in trial.scores))
    if not names:
        errors = [trial.error for trial in trials if trial.error]
        cause = f" Its first error is {quoted(errors[0])}." if errors else ""
        raise file_error(
            file,
            f"It is a log of {tool} with no score for any sample.{cause} Give the log of a run "
            "that finished, was scored and kept its samples.",
        )
    limits.check_shape(file, rows=len(trials), columns=len(names))
    scores = {name: np.array([t.scores.get(name, np.nan) for t in trials]) for name in names}
    if main := _main_scores(trials, scores, lower_is_better):
        tasks = np.array([main.get(trial.task, "") for trial in trials])
        own = list(dict.fromkeys(main.values()))
        combined = np.select([tasks == name for name in own], [scores[n] for n in own], np.nan)
        scores = {MAIN_SCORE: combined, **scores}
        remarks.append(f"its tasks have different scores, so {MAIN_SCORE} joins {examples(own)}.")

    columns = {name: _texts(getattr(trial, name) for trial in trials) for name in ("id", "model")}

    def add(name: str, cells: pa.Array) -> str:
        while name in columns:
            name += "_"
        columns[name] = cells
        return name

    lower = {add(name, pa.array(each)): name in lower_is_better for name, each in scores.items()}
    roles = {
        name: add(name, _texts(getattr(trial, name) for trial in trials))
        for name in (*_TEXTS, "task")
        if any(getattr(trial, name) for trial in trials)
    }
    measures = [
        add(name, pa.array([getattr(trial, name) for trial in trials], pa.float64()))
        for name in _MEASURES
        if any(getattr(trial, name) is not None for trial in trials)
    ]
    keys = Counter(key for trial in trials for key in trial.metadata)
    for key, _ in keys.most_common(_MOST_METADATA):
        name = f"metadata.{key}" if key in columns or key == "seed" else key
        add(name, _texts(cell_text(trial.metadata.get(key)) for trial in trials))
    return Table(
        file=file,
        columns=columns,
        rows=np.arange(1, len(trials) + 1),
        notes=tuple(dict.fromkeys(remarks)),
        log=Log(
            tool=tool,
            roles=roles,
            scores=lower,
            measures=measures,
            warnings=list(warnings),
            title=title,
        ),
    )


def _texts(cells: Iterable[str]) -> pa.Array:
    return pa.array(list(cells), pa.large_string())


def _main_scores(
    trials: Sequence[Trial], scores: Mapping[str, np.ndarray], lower_is_better: Collection[str]
) -> dict[str, str]:
    """Return each task's first score from 0 to 1, unless that is the same for all tasks.

    A verdict on one task's score would say nothing of the other tasks.
    """
    shares = {
        name
        for name, values in scores.items()
        if name not in lower_is_better and not ((values < 0) | (values > 1)).any()
    }
    first: dict[str, str] = {}
    for trial in trials:
        if trial.task not in first and (own := [n for n in trial.scores if n in shares]):
            first[trial.task] = own[0]
    return first if trials[0].task and len(set(first.values())) > 1 else {}
