"""Reads the JSON that `promptfoo eval --output` writes. Each provider and prompt is a model."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from slicewise.core.readers.files.json_text import read_json
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.logs.trials import (
    Trial,
    as_shape,
    canonical,
    has_keys,
    plain_values,
    table_of,
)
from slicewise.core.readers.tables.table import Table, cell_text

TOOL = "promptfoo"
_PROVIDER_FAILED = 2  # of `failureReason`, which is 1 where an assertion failed
_LONGEST_LABEL = 40
_REFERENCES = ("equals", "contains", "icontains", "similar", "factuality", "llm-rubric")


class _Provider(msgspec.Struct):
    id: str = ""
    label: str | None = None


class _Prompt(msgspec.Struct):
    raw: str = ""
    label: str = ""


class _Response(msgspec.Struct, rename="camel"):
    output: Any = None
    cached: bool | None = None
    token_usage: dict[str, Any] | None = None


class _Grading(msgspec.Struct, rename="camel"):
    reason: Any = None
    metadata: dict[str, Any] | None = None
    component_results: "list[_Grading | None] | None" = None


class _Test(msgspec.Struct):
    description: str | None = None
    vars: dict[str, Any] | None = None
    assertions: list[dict[str, Any]] | None = msgspec.field(name="assert", default=None)
    threshold: float | None = None
    options: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None


class _Row(msgspec.Struct, rename="camel"):
    provider: _Provider
    prompt: _Prompt
    success: bool
    score: float | None = None
    prompt_id: str | None = None
    prompt_idx: int = 0
    test_idx: int | None = None
    test_case: _Test = msgspec.field(default_factory=_Test)
    vars: dict[str, Any] | None = None
    response: _Response | None = None
    grading_result: _Grading | None = None
    named_scores: dict[str, float | None] | None = None
    error: str | None = None
    failure_reason: int | None = None
    latency_ms: float | None = None
    cost: float | None = None

    @property
    def variables(self) -> dict[str, Any]:
        """The test's own variables, without those that are added as it runs."""
        given = self.test_case.vars or self.vars or {}
        return {name: value for name, value in given.items() if not name.startswith("_")}


def is_log(source: Source) -> bool:
    """Return whether a source holds promptfoo's results, as JSON or as JSON Lines."""
    return has_keys(source, b'"namedScores"', b'"provider"', b'"success"')


def read_log(source: Source) -> Table:
    """Read promptfoo's results. A test is a sample, and `--repeat` gives it repeats."""
    found = read_json(source)
    while isinstance(found, dict) and "results" in found:
        found = found["results"]
    rows = as_shape([found] if isinstance(found, dict) else found, list[_Row], source.name, TOOL)
    rows.sort(key=lambda row: (row.test_idx or 0, row.prompt_idx))
    # Each repeat of a test has a `testIdx` of its own, so tests are told apart by what they hold.
    numbers: dict[str, int] = {}
    trials = []
    for row, model in zip(rows, _models(rows), strict=True):
        test = canonical([row.variables, row.test_case.description, row.test_case.assertions])
        trials.append(_trial(row, model, str(numbers.setdefault(test, len(numbers)))))
    notes = []
    if any(row.response and row.response.cached for row in rows):
        notes.append("answers from promptfoo's cache have no latency and no cost.")
    return table_of(source.name, TOOL, trials, notes=notes)


def _models(rows: Sequence[_Row]) -> list[str]:
    """Name each row's model by its provider, and by its prompt if there are several."""
    prompts = list(dict.fromkeys((row.prompt.label, row.prompt_id) for row in rows))
    labels = Counter(label for label, _ in prompts)
    prompt_names = {}
    for at, (label, key) in enumerate(prompts, start=1):
        is_a_name = 0 < len(label) <= _LONGEST_LABEL and label.isprintable() and labels[label] == 1
        prompt_names[label, key] = label if is_a_name else f"prompt {at}"
    names = [row.provider.label or row.provider.id or "provider" for row in rows]
    if len(prompts) > 1:
        own = (prompt_names[row.prompt.label, row.prompt_id] for row in rows)
        names = [f"{provider}, {prompt}" for provider, prompt in zip(names, own, strict=True)]
    # One provider may be listed twice with no label, as for two temperatures.
    columns: dict[tuple[str, int | None], set[int]] = {}
    for name, row in zip(names, rows, strict=True):
        columns.setdefault((name, row.test_idx), set()).add(row.prompt_idx)
    twice = {name for (name, _), places in columns.items() if len(places) > 1}
    return [
        f"{name} (column {row.prompt_idx + 1})" if name in twice else name
        for name, row in zip(names, rows, strict=True)
    ]


def _trial(row: _Row, model: str, sample: str) -> Trial:
    test, response, variables = row.test_case, row.response or _Response(), row.variables
    grading = row.grading_result or _Grading()
    parts = [each for each in grading.component_results or () if each] or [grading]
    # `error` is also set where an assertion merely failed.
    has_failed = row.failure_reason == _PROVIDER_FAILED or (row.error and not row.grading_result)
    has_failed = has_failed or any((each.metadata or {}).get("graderError") for each in parts)
    scores = {"success": float(row.success), "score": row.score}
    scores |= {name: each for name, each in (row.named_scores or {}).items() if name not in scores}
    assertions, options = test.assertions or [], test.options or {}
    judge = [assertions, test.threshold, options.get("provider"), options.get("rubricPrompt")]
    expected = (cell_text(a.get("value")) for a in assertions if a.get("type") in _REFERENCES)
    tokens = (response.token_usage or {}).get("total")
    is_timed = row.latency_ms is not None and not response.cached
    lines = (f"{name}: {cell_text(value)}" for name, value in variables.items())
    return Trial(
        model=model,
        id=sample,
        scores={} if has_failed else {k: v for k, v in scores.items() if v is not None},
        question=cell_text(*variables.values()) if len(variables) == 1 else "\n".join(lines),
        prompt=row.prompt.raw,
        reference="\n".join(expected),
        answer=cell_text(response.output),
        reason="\n".join(cell_text(each.reason) for each in parts if each.reason),
        error=(row.error or "The provider or the grader failed.") if has_failed else "",
        judge=canonical(judge),
        document=canonical(variables),
        latency=(row.latency_ms or 0) / 1000 if is_timed else None,
        tokens=tokens if isinstance(tokens, int | float) else None,
        cost=None if response.cached else row.cost,
        metadata=plain_values(
            {"description": test.description, **(test.metadata or {})}
            | (variables if len(variables) > 1 else {})
        ),
    )
