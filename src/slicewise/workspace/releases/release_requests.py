"""What the commands `decide`, `history` and `rules` ask of a workspace, and what it answers.

Both are plain data. A server therefore carries out a request with the same code as a local
workspace, on its own runs and rules, and the command prints either answer in the same way.
"""

from typing import Any, cast

import msgspec

from slicewise.core.analysis.verdict.limits import ECE
from slicewise.core.arrays import json_rows
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.records import Action
from slicewise.core.model.rules import ALL_SAMPLES, Rules
from slicewise.core.model.rules.notation import written
from slicewise.core.model.settings import Settings
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.files.source import Source
from slicewise.core.tasks.metrics import metric_named
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.names import checked_name
from slicewise.workspace.catalog.run_names import find_runs, only_dataset


class _OnSuite(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of all requests.

    Unknown fields are refused, so that an older server never ignores a newer option.
    """

    dataset: str | None = None
    suite: str | None = None


class DecisionRequest(_OnSuite, kw_only=True):
    """The arguments of `slicewise decide`."""

    action: str  # approve, reject or waive
    candidate: str  # as the command line names a run
    reason: str
    baseline: str | None = None
    rules: str | None = None  # as TOML
    threshold: float | None = None  # for the candidate, in place of its run's
    metric: str | None = None  # the primary one, in place of the rules'
    false_positive_cost: str | None = None  # as it was typed
    miss_cost: str | None = None
    confirm: list[str] = []
    report: bool = False
    account: str | None = None  # who decides, where there is no token to say so


class DecisionAnswer(msgspec.Struct, kw_only=True):
    """The result of `slicewise decide`."""

    decision: dict[str, Any]  # what `decide --json` prints
    dataset: str
    production: str | None  # the model that is in production afterwards
    report: str | None  # as HTML


class HistoryRequest(_OnSuite, kw_only=True):
    """The arguments of `slicewise history`."""

    metric: str | None = None
    pin: str | None = None


class HistoryAnswer(msgspec.Struct, kw_only=True):
    """The result of `slicewise history`."""

    history: dict[str, Any]  # what `history --json` prints
    metric: dict[str, Any]  # the fields of a `Metric`
    suite_version: int
    decided_models: list[str]  # each decision's candidate, under the name that it has today
    drift_models: tuple[str, str] | None  # the milestone, and the model that is held against it


class RulesRequest(_OnSuite, kw_only=True):
    """The arguments of `slicewise rules`."""

    load: str | None = None  # as TOML
    replace: bool = False


class RulesAnswer(msgspec.Struct, kw_only=True):
    """The result of `slicewise rules`."""

    dataset: str
    suite: str
    version: int
    rules: str  # as TOML
    runs: list[tuple[str, int]]  # each model that was run on loaded rules, and its run's id


def decide(workspace: Workspace, asked: DecisionRequest, made_by: str | None) -> DecisionAnswer:
    """Record a decision, by default against the model in production.

    Args:
        workspace: Where the runs are looked up, judged and decided on.
        asked: The command's arguments.
        made_by: The name of the token that the request came with, if any.

    Raises:
        SlicewiseError: If a run is unknown, or the verdict does not allow the decision.
    """
    names = [asked.candidate, *filter(None, [asked.baseline])]
    new, *old = find_runs(workspace, names, asked.dataset, asked.suite)
    settings = Settings(
        metric=asked.metric,
        false_positive_cost=asked.false_positive_cost,
        miss_cost=asked.miss_cost,
        confirm=asked.confirm,
        candidate_threshold=asked.threshold,
    )
    decision = workspace.decisions.record(
        cast(Action, asked.action),
        old[0] if old else workspace.decisions.usual_baseline(new, asked.threshold),
        new,
        reason=asked.reason,
        made_by=made_by or asked.account,
        settings=settings,
        rules=None if asked.rules is None else _read_rules(asked.rules),
        suite=asked.suite,
    )
    standing = workspace.decisions.production(new.dataset)
    return DecisionAnswer(
        decision=decision.to_dict(),
        dataset=new.dataset,
        production=standing.candidate.model if standing else None,
        report=workspace.decisions.report(decision).html() if asked.report else None,
    )


def history(workspace: Workspace, asked: HistoryRequest) -> HistoryAnswer:
    """Return a dataset's decisions and a metric over its runs, after pinning any milestone.

    Raises:
        SlicewiseError: If the run, dataset, suite or metric is unknown. Nothing is then pinned.
    """
    pinned = None if asked.pin is None else find_runs(workspace, [asked.pin], asked.dataset)[0]
    dataset = only_dataset(workspace, pinned.dataset if pinned else asked.dataset)
    suite = workspace.suites.get(dataset, asked.suite or _usual_suite(workspace, dataset))
    table = workspace.history.table(suite, asked.metric)
    metrics = workspace.suites.metrics(dataset)
    primary = workspace.suites.primary_metric(dataset, suite)
    key = next(iter(table["metric"]), asked.metric or primary.key)
    metric = metric_named(key, [*metrics, primary, ECE], "the history")
    if pinned:
        workspace.history.pin(pinned)
        table = workspace.history.table(suite, asked.metric)
    drift, decisions = workspace.history.drift(suite), workspace.decisions.all(dataset)
    runs = table.assign(created_at=[each.isoformat() for each in table["created_at"]])
    weights = workspace.datasets.weighted_by(dataset)
    return HistoryAnswer(
        history={
            "dataset": dataset,
            "suite": suite.name,
            "metric": metric.key,
            **({"weighted_by": weights} if weights else {}),
            "drift": drift and {"verdict": drift.verdict.outcome, "reason": drift.verdict.reason},
            "runs": json_rows(runs),
            "left_out": json_rows(workspace.history.left_out(suite, asked.metric)),
            "decisions": [each.to_dict() for each in decisions],
        },
        metric=metric.to_dict(),
        suite_version=suite.version,
        decided_models=[each.candidate.model for each in decisions],
        drift_models=(drift.baseline.model, drift.candidate.model) if drift else None,
    )


def rules(workspace: Workspace, asked: RulesRequest, *, is_shared: bool) -> RulesAnswer:
    """Return a suite's rules, after saving any that are loaded and running its models on them.

    Args:
        workspace: Where the suite is.
        asked: The command's arguments.
        is_shared: Whether others go by these rules, so that changing them must be confirmed.

    Raises:
        SlicewiseError: If the rules cannot be used, or would replace shared ones unconfirmed.
    """
    dataset, name = only_dataset(workspace, asked.dataset), asked.suite or ALL_SAMPLES
    if asked.load is None:
        suite, runs = workspace.suites.get(dataset, name), []
    else:
        loaded = _read_rules(asked.load)
        with workspace.lock("suites", dataset):
            if is_shared and not asked.replace:
                _refuse_changes(workspace, dataset, name, loaded)
            suite = workspace.suites.save(dataset, name, rules=loaded)
        runs = workspace.runs.carry_over(suite)
    return RulesAnswer(
        dataset=suite.dataset,
        suite=suite.name,
        version=suite.version,
        rules=suite.rules.to_toml(),
        runs=[(run.model, run.id) for run in runs],
    )


def _read_rules(text: str) -> Rules:
    return Rules.load(Source("The rules", text.encode()))


def _usual_suite(workspace: Workspace, dataset: str) -> str:
    """Return the suite that production was released on, or else that of the newest run."""
    if production := workspace.decisions.production(dataset):
        return production.candidate.suite
    used = [run.suite for run in workspace.runs.all() if run.dataset == dataset]
    return used[-1] if used else ALL_SAMPLES


def _refuse_changes(workspace: Workspace, dataset: str, name: str, loaded: Rules) -> None:
    """Refuse rules that differ from the suite's, or a new suite that redefines a test case."""
    name = checked_name(name, "suite")
    suite = next((each for each in workspace.suites.all(dataset) if each.name == name), None)
    if suite is not None:
        old, new = suite.rules.to_dict(), loaded.to_dict()
        changed = [key for key in old | new if old.get(key) != new.get(key)]
        what = f"those of {quoted(name)} on the server, in {examples(changed)}"
    else:
        saved = {case.name: written(case.condition) for case in workspace.suites.cases(dataset)}
        defined = {**loaded.cases, **loaded.must_pass}
        changed = [
            case
            for case, condition in defined.items()
            if case in saved and saved[case] != written(condition)
        ]
        what = f"the server's test cases {examples(changed)}"
    if changed:
        raise SlicewiseError(
            f"These rules differ from {what}, and would become everyone's. Confirm that"
            + option_hint("--replace")
            + ". `slicewise rules` prints the server's."
        )
