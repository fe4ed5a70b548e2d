"""Reads the `samples_TASK_DATE.jsonl` files that lm-evaluation-harness writes with --log_samples.

A line holds one document under one filter. `results_DATE.json`, beside them, names the model.
"""

import hashlib
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import msgspec

from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.marks import mark_value
from slicewise.core.readers.files.json_text import read_json
from slicewise.core.readers.files.source import Source, stem_of
from slicewise.core.readers.tables.logs.trials import (
    Trial,
    as_shape,
    canonical,
    has_keys,
    names_of_runs,
    plain_values,
    table_of,
)
from slicewise.core.readers.tables.table import Table, cell_text

TOOL = "lm-evaluation-harness"
_DATE = r"\d{4}-\d\d-\d\dT[\d.-]*\d"
_SAMPLES = re.compile(rf"samples_(?P<task>.+)_(?P<date>{_DATE})\.jsonl?(\.gz)?")
_RESULTS = re.compile(rf"results_{_DATE}\.json")
_FIELDS = {
    *["doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"],
    *["doc_hash", "prompt_hash", "target_hash"],
}
# A document's `perplexity` is its log-likelihood, and `bypass` stands for no score at all.
_NO_MEANS = {"perplexity", "bypass"}
_AS_TEXT = re.compile(r"True|False|-?\d+\.\d+(e-?\d+)?")  # older logs have numbers as text
_QUESTIONS = ("question", "query", "problem", "prompt", "input")


class _Line(msgspec.Struct):
    doc_id: int | str
    filtered_resps: list[Any]
    doc: dict[str, Any] = {}
    target: Any = ""
    arguments: dict[str, dict[str, Any]] | list[list[Any]] = []  # a list in older logs
    resps: list[Any] = []
    filter: str = ""
    metrics: list[str] | None = None
    doc_hash: str = ""


class _TaskConfig(msgspec.Struct):
    metric_list: list[dict[str, Any]] | None = None
    filter_list: list[dict[str, Any]] | None = None


class _Results(msgspec.Struct):
    model_name: str | None = None
    configs: dict[str, _TaskConfig] = {}
    versions: dict[str, Any] = {}
    higher_is_better: dict[str, dict[str, bool | None]] = {}
    counts: dict[str, dict[str, int]] = msgspec.field(name="n-samples", default_factory=dict)


@dataclass
class _Run:
    """The files that one run of the harness wrote, with its samples by task."""

    date: str
    fallback_name: str
    results: _Results
    files: dict[str, Source] = field(default_factory=dict)


@dataclass
class _Remarks:
    """What is noticed in reading a log."""

    left_out: dict[str, None] = field(default_factory=dict)
    lower_is_better: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    cut_short: dict[str, str] = field(default_factory=dict)  # how many samples, by task


def is_part_of_a_run(name: str) -> bool:
    """Return whether a file is named as the harness names its samples or its results."""
    return bool(_SAMPLES.fullmatch(name) or _RESULTS.fullmatch(name))


def is_log(source: Source) -> bool:
    """Return whether a source is a file of samples, or a folder that holds some."""
    if _members(source):
        return True
    return has_keys(source, b'"doc_id"', b'"filtered_resps"')


def read_log(source: Source) -> Table:
    """Read a file or a folder of samples. Each run is a model, and each task a value of `task`."""
    runs, remarks = _runs(source), _Remarks()
    models = [(run.results.model_name or run.fallback_name, run.date, run.files) for run in runs]
    trials = [
        trial
        for run, model in zip(runs, names_of_runs(models), strict=True)
        for task, file in run.files.items()
        for trial in _trials(file, model, task, run.results, remarks)
    ]
    if remarks.cut_short:
        task, share = next(iter(remarks.cut_short.items()))
        remarks.warnings.append(
            f"For {counted(len(remarks.cut_short), 'task')} it holds fewer samples than its "
            f"results file counts, such as {share} for {quoted(task)}."
        )
    notes = []
    if remarks.left_out:
        notes.append(f"left out {examples(remarks.left_out)}, which is no mean over samples.")
    return table_of(
        source.name,
        TOOL,
        trials,
        notes=notes,
        warnings=remarks.warnings,
        lower_is_better=remarks.lower_is_better,
    )


def _members(source: Source) -> dict[str, re.Match[str]]:
    every = source.folder.sizes if source.folder else ()
    return {each: name for each in every if (name := _SAMPLES.fullmatch(each.rpartition("/")[2]))}


def _runs(source: Source) -> list[_Run]:
    """Return the runs in a source, the oldest first."""
    if not (members := _members(source)):
        name = _SAMPLES.fullmatch(PurePosixPath(source.name.replace("\\", "/")).name)
        task, date = (name["task"], name["date"]) if name else ("", "")
        results = _results(source.beside(f"results_{date}.json") if date else None)
        return [_Run(date, source.stem, results, {task: source})]
    folder, runs = source.folder, dict[tuple[str, PurePosixPath], _Run]()
    assert folder is not None
    for (member, name), data in zip(members.items(), folder.read_all(list(members)), strict=True):
        date, parent = name["date"], PurePosixPath(member).parent
        if (date, parent) not in runs:
            path = str(parent / f"results_{date}.json")
            file = Source(folder.name_of(path), folder.read(path)) if path in folder.sizes else None
            runs[date, parent] = _Run(date, parent.name or stem_of(source.stem), _results(file))
        runs[date, parent].files[name["task"]] = Source(folder.name_of(member), data)
    return [runs[key] for key in sorted(runs)]


def _results(file: Source | None) -> _Results:
    return _Results() if file is None else as_shape(read_json(file), _Results, file.name, TOOL)


def _records(file: Source) -> Iterator[Any]:
    """Yield a file's records one by one, since all at once would take ten times their size."""
    done = 0
    with suppress(msgspec.DecodeError, RecursionError):
        if not file.utf8[:100].lstrip().startswith(b"["):
            for line in filter(bytes.strip, io.BytesIO(file.utf8)):
                yield msgspec.json.decode(line)
                done += 1
            return
    every = read_json(file)  # it takes a list, as early versions wrote, and NaN
    yield from (every if isinstance(every, list) else [every])[done:]


def _trials(
    file: Source, model: str, task: str, results: _Results, remarks: _Remarks
) -> list[Trial]:
    """Return a trial for each document of one task, with the scores of all its filters."""
    config = results.configs.get(task, _TaskConfig())
    judge = ""
    if task in results.configs:
        judge = _without_addresses(canonical([config, results.versions.get(task)]))
    no_means = _NO_MEANS | {
        str(each.get("metric"))
        for each in config.metric_list or ()
        if "mean" not in str(each.get("aggregation", "mean"))
    }
    named = [str(each.get("name")) for each in config.filter_list or ()]
    filters: list[str] = []
    by_document: dict[str, list[tuple[Trial, dict[str, dict[str, float]]]]] = {}
    for record in _records(file):
        line = as_shape(record, _Line, file.name, TOOL)
        repeats = by_document.setdefault(str(line.doc_id), [])
        name = line.filter
        if not name and repeats:  # in older logs, only their order tells filters apart
            name = f"filter-{len(repeats[0][1]) + 1}"
        if not repeats or name in repeats[-1][1]:
            repeats.append((_trial(line, model, task, judge), {}))
        if name not in filters:
            filters.append(name)
        trial, by_filter = repeats[-1]
        by_filter[name] = _scores(record, line, no_means, remarks)
        if (extracted := _first_text(line.filtered_resps)) not in (None, trial.answer):
            by = f" by {name}" if line.filter else ""
            trial.reason = f"{trial.reason}\nExtracted{by}: {extracted}".lstrip()

    shown = dict(zip(filters, filters, strict=True))
    if "" in shown:
        fitting = named if len(named) == len(filters) else ["filter-1", *filters[1:]]
        shown = dict(zip(filters, fitting, strict=True))
    lower = {key for key, up in results.higher_is_better.get(task, {}).items() if up is False}
    trials = []
    for trial, by_filter in (each for repeats in by_document.values() for each in repeats):
        for name, scores in by_filter.items():
            for metric, value in scores.items():
                key = f"{metric},{shown[name]}" if len(filters) > 1 else metric
                trial.scores[key] = value
                if metric in lower:
                    remarks.lower_is_better.add(key)
        trials.append(trial)
    if not any(trial.scores for trial in trials):
        remarks.warnings.append(f"The task {quoted(task)} has no score by sample, and is left out.")
        return []
    if (counted_there := results.counts.get(task, {}).get("effective", 0)) > len(by_document):
        remarks.cut_short[task] = f"{len(by_document):,} of {counted_there:,}"
    return trials


def _without_addresses(text: str) -> str:
    """Remove the memory addresses with which a filter's function is written."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def _scores(
    record: dict[str, Any], line: _Line, no_means: set[str], remarks: _Remarks
) -> dict[str, float]:
    scores = {}
    for name in line.metrics or [key for key in record if key not in _FIELDS]:
        value = record.get(name)
        if isinstance(value, str) and _AS_TEXT.fullmatch(value):
            value = mark_value(value)
        if isinstance(value, int | float) and name not in no_means and abs(value) < 1e300:
            scores[name] = float(value)
        elif value is not None and value == value:
            remarks.left_out[name] = None
    return scores


def _trial(line: _Line, model: str, task: str, judge: str) -> Trial:
    requests = line.arguments
    if isinstance(requests, dict):
        requests = [list(each.values()) for each in requests.values()]
    prompt = _first_text([each[:1] for each in requests]) or ""
    answer, reference = _first_text(line.resps or line.filtered_resps), cell_text(line.target)
    if choices := _choices(requests, line.filtered_resps):
        answer, options = max(choices, key=lambda each: each[1])[0], [text for text, _ in choices]
        by_number = {str(at): text for at, text in enumerate(options)}
        if reference not in options:
            reference = by_number.get(reference, reference)
    question = next((line.doc[key] for key in _QUESTIONS if key in line.doc), "")
    return Trial(
        model=model,
        id=f"{task}/{line.doc_id}" if task else str(line.doc_id),
        task=task,
        question=question if isinstance(question, str) and not choices else prompt[-2000:],
        prompt=prompt,
        reference=reference,
        answer=answer or "",
        reason="\n".join(f"Log-likelihood {value:.4g}: {text}" for text, value in choices),
        judge=judge,
        document=line.doc_hash or _document_hash(line.doc),
        metadata=plain_values({k: v for k, v in line.doc.items() if k not in _QUESTIONS}),
    )


def _document_hash(document: dict[str, Any]) -> str:
    """Return the hash that the harness writes for a document, which older logs lack."""
    text = json.dumps(document, indent=2, ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


def _first_text(nested: Any) -> str | None:
    """Return the first text within nested lists. The log-likelihood of a choice is none."""
    while isinstance(nested, list) and nested:
        if len(nested) == 2 and nested[1] in (True, False, "True", "False"):
            return None
        nested = nested[0]
    return nested if isinstance(nested, str) else None


def _choices(requests: list[list[Any]], responses: list[Any]) -> list[tuple[str, float]]:
    """Return each choice with its log-likelihood, or nothing if the model wrote its answer."""
    try:
        pairs = list(zip(requests, responses, strict=True))
        if not all(isinstance(r[1], str) and isinstance(scored, list) for r, scored in pairs):
            return []
        # Some tasks vary the context, and keep the continuation.
        by_context = len(pairs) > 1 and len({request[1] for request in requests}) == 1
        return [
            (f"{request[0] if by_context else ''}{request[1]}".strip(), float(scored[0]))
            for request, scored in pairs
        ]
    except (ValueError, TypeError, IndexError):
        return []
