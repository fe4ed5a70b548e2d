"""Reads the logs of Inspect: an `.eval` archive, the same as `.json`, or a folder of either."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.marks import is_grade, mark_value
from slicewise.core.readers.columns.score_columns import is_lower_better
from slicewise.core.readers.files.folders import Folder, ZipFolder
from slicewise.core.readers.files.json_text import read_json
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.logs.trials import (
    Trial,
    as_shape,
    canonical,
    json_opening,
    names_of_runs,
    plain_values,
    table_of,
)
from slicewise.core.readers.tables.table import Table, cell_text

TOOL = "Inspect"
_HEADERS = ("header.json", "_journal/start.json")  # a run that was cut short has only the second
_OPENING = re.compile(rb'\s*\{[^{}]*"eval"\s*:\s*\{')
_FILES_PROBED, _OPENING_BYTES = 20, 1000
_ATTACHMENT = "attachment://"


class _Score(msgspec.Struct):
    value: Any = None
    explanation: str | None = None


class _Message(msgspec.Struct):
    role: str
    content: str | list[dict[str, Any]] = ""
    tool_calls: list[dict[str, Any]] | None = None


class _Choice(msgspec.Struct):
    message: _Message


class _Output(msgspec.Struct):
    choices: list[_Choice] = []
    completion: str = ""
    error: str | None = None


class _Usage(msgspec.Struct):
    total_tokens: int = 0
    total_cost: float | None = None


class _Sample(msgspec.Struct):
    id: int | str
    input: str | list[_Message]
    epoch: int = 1
    choices: list[str] | None = None
    target: str | list[str] = ""
    messages: list[_Message] = []
    output: _Output = msgspec.field(default_factory=_Output)
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    model_usage: dict[str, _Usage] = {}
    total_time: float | None = None
    working_time: float | None = None
    error: dict[str, Any] | None = None
    invalidation: Any = None
    attachments: dict[str, str] = {}


class _Scorer(msgspec.Struct):
    name: str
    options: dict[str, Any] | None = None


class _Samples(msgspec.Struct):
    sample_ids: list[int | str] | None = None


class _Config(msgspec.Struct):
    epochs: int | None = None
    epochs_reducer: list[str] | None = None


class _Eval(msgspec.Struct):
    task: str
    model: str
    created: str = ""
    task_id: str = ""
    dataset: _Samples = msgspec.field(default_factory=_Samples)
    config: _Config = msgspec.field(default_factory=_Config)
    scorers: list[_Scorer] | None = None
    model_roles: dict[str, Any] | None = None


class _Header(msgspec.Struct):
    eval: _Eval
    status: str = "started"
    samples: list[_Sample] | None = None


@dataclass(frozen=True)
class _Log:
    """One run of one model on one task. The samples of an archive are read as they are needed."""

    header: _Header
    samples: Iterable[_Sample]


def is_log(source: Source) -> bool:
    """Return whether a source is a log of Inspect, or a folder that holds some."""
    if (folder := source.folder) is None:
        return bool(_OPENING.match(json_opening(source)[:_OPENING_BYTES]))
    probed = folder.having(".json")[:_FILES_PROBED]
    return bool(_is_archive(folder) or folder.having(".eval") or _json_logs(folder, probed))


def read_log(source: Source) -> Table:
    """Read a log or a folder of logs. Each epoch is a repeat, and each scorer a score."""
    logs, notes = _without_retried(list(_logs(source))), list[str]()
    specs = [log.header.eval for log in logs]
    names = names_of_runs([(each.model, each.created[:19], [each.task]) for each in specs])
    has_tasks = len({each.task for each in specs}) > 1
    trials, left_out, graded = [], dict[str, None](), set[str]()
    for log, spec, model in zip(logs, specs, names, strict=True):
        own = [(sample.epoch, _trial(sample, spec, left_out, graded)) for sample in log.samples]
        if log.header.status != "success":
            own += _never_run(spec, {(epoch, trial.id) for epoch, trial in own}, log.header.status)
        own.sort(key=lambda each: (each[1].id.zfill(20), each[0]))
        judge = _judge(spec)
        for _, trial in own:
            trial.model, trial.judge = model, judge
            if has_tasks:
                trial.task, trial.id = spec.task, f"{spec.task}/{trial.id}"
            trials.append(trial)
        if others := [each for each in spec.config.epochs_reducer or () if each != "mean"]:
            notes.append(f"its epochs are averaged, where Inspect took {examples(others)}.")
    if left_out:
        notes.append(f"left out the values of {examples(left_out)} that are no number or grade.")
    numeric = {name for trial in trials for name in trial.scores} - graded  # C is always good
    lower = set(filter(is_lower_better, numeric))
    title = specs[0].task if specs and not has_tasks else ""
    return table_of(source.name, TOOL, trials, notes=notes, lower_is_better=lower, title=title)


def _is_archive(folder: Folder) -> bool:
    return any(_json_logs(folder, [name]) for name in _HEADERS if name in folder.sizes)


def _json_logs(folder: Folder, members: Iterable[str]) -> list[str]:
    """Return those of a folder's members that open as a log does."""
    found = []
    for member in members:
        with folder.open(member) as stream:
            if _OPENING.match(stream.read(_OPENING_BYTES)):
                found.append(member)
    return found


def _logs(source: Source) -> Iterator[_Log]:
    if (folder := source.folder) is None:
        header = as_shape(read_json(source), _Header, source.name, TOOL)
        yield _Log(header, header.samples or ())
    elif _is_archive(folder):
        yield _archived(folder)
    else:
        members = [*folder.having(".eval"), *_json_logs(folder, folder.having(".json"))]
        for member, data in zip(members, folder.read_all(members), strict=True):
            name = folder.name_of(member)
            if member.lower().endswith(".eval"):
                yield _archived(ZipFolder(name, io.BytesIO(data)))
            else:
                yield from _logs(Source(name, data))


def _archived(archive: Folder) -> _Log:
    def parsed(member: str) -> Any:
        return read_json(Source(archive.name_of(member), archive.read(member)))

    first: Any = next((parsed(name) for name in _HEADERS if name in archive.sizes), {})
    members = [each for each in archive.having(".json") if each.startswith("samples/")]
    samples = (as_shape(parsed(each), _Sample, archive.name_of(each), TOOL) for each in members)
    return _Log(as_shape(first, _Header, archive.name, TOOL), samples)


def _without_retried(logs: list[_Log]) -> list[_Log]:
    """Return the logs, oldest first, without those that a retry or another copy replaces."""
    logs.sort(key=lambda log: log.header.eval.created)
    latest: dict[object, _Log] = {}
    for at, log in enumerate(logs):
        spec = log.header.eval
        key = spec.task_id or at, spec.task, spec.model
        earlier = latest.get(key)
        if earlier is None or earlier.header.status != "success" or log.header.status == "success":
            latest[key] = log
    return list(latest.values())


def _never_run(spec: _Eval, found: set[tuple[int, str]], status: str) -> list[tuple[int, Trial]]:
    """Return a failed trial for each one that an unfinished run was to make, and did not."""
    error = f"The run did not get to it. Its status is {quoted(status)}."
    return [
        (epoch, Trial(model="", id=sample, error=error))
        for sample in map(str, spec.dataset.sample_ids or ())
        for epoch in range(1, min(spec.config.epochs or 1, 1000) + 1)
        if (epoch, sample) not in found
    ]


def _judge(spec: _Eval) -> str:
    """Describe the scorers. One that is given no grader has the evaluated model grade itself."""
    described = []
    for scorer in spec.scorers or ():
        options = {key: value for key, value in (scorer.options or {}).items() if value is not None}
        role = (spec.model_roles or {}).get(str(options.get("model_role", "grader")))
        if "model" not in options and (role or "model_graded" in scorer.name):
            options["model"] = role.get("model") if isinstance(role, dict) else role or spec.model
        described.append(f"{scorer.name} {canonical(options)}" if options else scorer.name)
    return ", ".join(sorted(described))


def _trial(sample: _Sample, spec: _Eval, left_out: dict[str, None], graded: set[str]) -> Trial:
    """Return a sample's trial, and collect the scores that are `left_out` or `graded` in words."""
    scores, reasons = {}, []
    for scorer, score in (sample.scores or {}).items():
        parts = score.value if isinstance(score.value, dict) else {"": score.value}
        for part, value in parts.items():
            name = f"{scorer}.{part}" if part else scorer
            if (number := mark_value(value)) is not None:
                scores[name] = number
                if is_grade(value):
                    graded.add(name)
            elif value is not None:
                left_out[name] = None
        if score.explanation:
            reasons.append((scorer, _resolved(score.explanation, sample.attachments)))
    answer = sample.output.completion
    if sample.output.choices:
        answer = _text(sample.output.choices[0].message, sample.attachments)
    turns = [{"role": m.role, "content": _text(m, sample.attachments)} for m in sample.messages]
    if turns and turns[-1] == {"role": "assistant", "content": answer}:
        turns.pop()
    # A scorer that only matches text gives the answer itself as its explanation.
    reasons = [(scorer, text) for scorer, text in reasons if text.strip() != answer.strip()]
    error = sample.output.error or ""
    if sample.error is not None:
        error = str(sample.error.get("message") or "It ended in an error.")
    if sample.invalidation:
        error = "It was marked as invalid."
    usage = sample.model_usage.get(spec.model)  # without what a grader used
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    return Trial(
        model=spec.model,
        id=str(sample.id),
        scores=scores,
        question=_question(sample),
        prompt=msgspec.json.encode(turns).decode() if turns else "",
        reference="\n".join(targets),
        answer=answer,
        reason="\n\n".join(f"{by}: {text}" if len(scores) > 1 else text for by, text in reasons),
        error=error,
        latency=sample.total_time if sample.working_time is None else sample.working_time,
        tokens=usage.total_tokens if usage else None,
        cost=usage.total_cost if usage else None,
        metadata=plain_values(sample.metadata or {}),
    )


def _question(sample: _Sample) -> str:
    """Return a sample's input and choices, without any system message, which is the prompt's."""
    if isinstance(sample.input, str):
        parts = [_resolved(sample.input, sample.attachments)]
    else:
        parts = [_text(each, sample.attachments) for each in sample.input if each.role != "system"]
    return "\n".join([*parts, *(f"- {choice}" for choice in sample.choices or ())])


def _text(message: _Message, attachments: Mapping[str, str]) -> str:
    """Return a message's text and tool calls. An image or a sound is only named."""
    content = message.content
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    lines = [
        _resolved(str(part.get("text", "")), attachments)
        if part.get("type") == "text"
        else f"[{part.get('type')}]"
        for part in parts
        if part.get("type") != "reasoning"
    ]
    calls = message.tool_calls or ()
    lines += [f"{call.get('function')}({cell_text(call.get('arguments'))})" for call in calls]
    return "\n".join(filter(None, lines))


def _resolved(text: str, attachments: Mapping[str, str]) -> str:
    """Return a text, or the one that it points to, since Inspect stores long ones apart."""
    if text.startswith(_ATTACHMENT):
        return attachments.get(text.removeprefix(_ATTACHMENT), text)
    return text
