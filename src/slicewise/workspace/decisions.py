"""`workspace.decisions`: what was decided about each candidate, and so what is in production."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any, get_args

from slicewise.core.account import user_name
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scope import as_applied
from slicewise.core.analysis.verdict import Verdict
from slicewise.core.arrays import json_rows
from slicewise.core.configuration import Configuration
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.core.records import Action, DecisionRecord, RunRecord, SuiteRecord
from slicewise.core.rules import Rules
from slicewise.core.settings import Settings, check_choice, settings_as_json
from slicewise.db import bulk, datasets, decisions, models, revisions
from slicewise.db.database import added
from slicewise.db.tables import DatasetVersionRow, DecisionRow, OutcomesRow, RevisionRow
from slicewise.report import Report
from slicewise.workspace.models import Models
from slicewise.workspace.resolve import SAME_RUN, Question, Resolve
from slicewise.workspace.runs import Runs
from slicewise.workspace.storage import Storage
from slicewise.workspace.suites import Suites

_LONGEST_REASON = 5000


class Decisions:
    def __init__(self, storage: Storage, resolve: Resolve) -> None:
        self._storage, self._resolve, self._runs = storage, resolve, Runs(storage)

    def all(self, dataset: str | None = None) -> list[DecisionRecord]:
        """Oldest first."""
        with self._storage.reading() as session:
            dataset_id = None if dataset is None else datasets.named(session, dataset).id
            return decisions.every(session, dataset_id)

    def production(self, dataset: str) -> DecisionRecord | None:
        """The latest approval or waiver, unless the same inferences have been rejected since."""
        standing: list[DecisionRecord] = []
        for each in self.all(dataset):
            if each.action == "reject":
                standing = [s for s in standing if not _withdraws(each, s.candidate)]
            else:
                standing.append(each)
        return standing[-1] if standing else None

    def production_run(self, dataset: str, suite: SuiteRecord | None = None) -> RunRecord | None:
        """The default baseline: the approved inferences, at the threshold now deployed.

        A run on this suite is preferred, and then one on the suite that it was approved on.
        """
        if (decision := self.production(dataset)) is None:
            return None
        approved = decision.candidate
        deployed = Models(self._storage).get(approved.model).threshold
        threshold = approved.threshold if deployed is None else deployed
        own = [r for r in self._runs.all() if r.is_like(approved) and r.threshold == threshold]
        wanted = suite.id if suite else None
        return max(
            own,
            key=lambda run: (run.suite_id == wanted, run.suite == approved.suite, run.id),
            default=approved,
        )

    def comparison(self, decision: DecisionRecord) -> Comparison:
        """Open what a decision was made on, with the rules and settings of that day.

        It is worked out by today's methods. `decision.evidence` has the figures as they were.
        """
        runs = [decision.baseline or decision.candidate, decision.candidate]
        settings = decision.settings
        if decision.baseline is None:  # a first model is held against itself, on purpose
            settings = replace(settings, confirm=[*settings.confirm, SAME_RUN])
        question = self._resolve(runs=runs, rules=decision.rules, settings=settings)
        return question.comparison(decision.configuration)

    def report(self, decision: DecisionRecord) -> Report:
        """With no baseline, it is the report on the model alone."""
        run = decision.candidate
        question = self._question(decision.baseline, run, decision.settings, decision.rules, None)
        subtitle = f"{run.dataset} · {run.suite} v{run.suite_version}"
        result = _result(question, decision.configuration)
        return Report(result, decision=decision, subtitle=subtitle)

    def verdict(
        self,
        baseline: RunRecord | int | None,
        candidate: RunRecord | int,
        *,
        settings: Settings | None = None,
        configuration: Configuration | None = None,
        rules: Rules | None = None,
        suite: SuiteRecord | str | None = None,
    ) -> Verdict:
        """The verdict that `record` would go by."""
        question = self._question(baseline, candidate, settings, rules, suite)
        return _result(question, configuration).verdict

    def obstacle(
        self,
        baseline: RunRecord | None,
        candidate: RunRecord,
        *,
        settings: Settings | None = None,
        suite: SuiteRecord | None = None,
    ) -> str | None:
        """Why a verdict on these runs can release no model, whatever it is.

        `suite` is the version that the verdict is on. By default it is the candidate's.
        """
        production = self.production_run(candidate.dataset)
        settings = settings or Settings()
        sides = (baseline, settings.baseline_threshold), (candidate, settings.candidate_threshold)
        judged = [(run, run.threshold if tried is None else tried) for run, tried in sides if run]
        if production and not any(production.is_like(run) for run, _ in judged):
            return (
                f"{quoted(production.model)} is in production, so only a comparison with it can "
                "release another model. Make it the baseline, or reject it first."
            )
        if production and not any(
            production.is_like(run) and at == production.threshold for run, at in judged
        ):
            own = production.threshold
            return (
                f"{quoted(production.model)} is in production with "
                f"{'no set threshold' if own is None else f'the threshold {own:.4g}'}, and is "
                f"judged here at another. Make run {production.id} the baseline, as it is."
            )
        newest = Suites(self._storage).get(
            candidate.dataset, suite.name if suite else candidate.suite
        )
        if newest.id != (suite.id if suite else candidate.suite_id):
            return (
                f"The suite {quoted(newest.name)} has changed since run {candidate.id}. Run the "
                f"model on version {newest.version}, and decide on that."
            )
        deployed = Models(self._storage).get(candidate.model).threshold
        if deployed is not None and judged[-1][1] is None:
            return (
                f"{quoted(candidate.model)} is deployed with the threshold {deployed:.4g}, and run "
                f"{candidate.id} was made without it. Decide on a run that has it."
            )
        return None

    def record(
        self,
        action: Action,
        baseline: RunRecord | int | None,
        candidate: RunRecord | int,
        *,
        reason: str,
        made_by: str | None = None,
        settings: Settings | None = None,
        configuration: Configuration | None = None,
        rules: Rules | None = None,
        suite: SuiteRecord | str | None = None,
    ) -> DecisionRecord:
        """Approve a candidate that passes, waive the verdict on one that does not, or reject one.

        The runs are held to what `Workspace.compare` would hold them to, and the candidate is run
        on that suite if it is not there. With no baseline, as for a first model, only doubts and
        the absolute rules can stand in the way.
        """
        question = self._question(baseline, candidate, settings, None, suite)
        assert question.suite is not None
        on_suite, own_rules = question.suite, question.applied_rules
        question = replace(question, rules=rules) if rules else question
        result = _result(question, configuration)
        old, new = (None if baseline is None else question.runs[0]), question.runs[-1]
        obstacle = self.obstacle(old, new, settings=settings, suite=on_suite)
        if obstacle and action in ("approve", "waive"):
            raise SlicewiseError(obstacle)
        _check_decision(action, reason, result.verdict)
        self._runs.record_confirmations(result.doubts, *question.runs, made_by=made_by)
        if new.suite_id != on_suite.id:
            new = self._runs.rescore(new, suite=on_suite)
        # A threshold that was tried on the screen is the one approved, so it becomes the run's.
        if old is not None and isinstance(result, Comparison):
            old = self._as_judged(old, result.baseline)
        new = self._as_judged(new, _candidate_of(result))
        frozen = self._frozen(result, old, new, own_rules)
        with self._storage.writing() as session:
            if action != "reject" and new.threshold is not None:
                models.named(session, new.model).threshold = new.threshold
            row = DecisionRow(
                dataset_id=datasets.named(session, new.dataset).id,
                baseline_id=None if old is None else old.id,
                candidate_id=new.id,
                action=action,
                reason=reason.strip(),
                verdict=result.verdict.outcome,
                made_by=made_by or user_name(),
                frozen=frozen,
            )
            return decisions.record(session, added(session, row))

    def _question(
        self,
        baseline: RunRecord | int | None,
        candidate: RunRecord | int,
        settings: Settings | None,
        rules: Rules | None,
        suite: SuiteRecord | str | None,
    ) -> Question:
        settings, runs = settings or Settings(), [candidate]
        if baseline is not None:
            runs = [baseline, candidate]
            is_one_run = self._runs.get(baseline).id == self._runs.get(candidate).id
            if is_one_run and settings.baseline_threshold == settings.candidate_threshold:
                raise SlicewiseError("A run cannot be its own baseline. Choose another, or none.")
        elif settings.candidate_threshold is not None:
            settings = replace(settings, threshold=settings.candidate_threshold)
        return self._resolve(runs=runs, suite=suite, rules=rules, settings=settings)

    def _as_judged(self, run: RunRecord, model: Evaluation) -> RunRecord:
        if model.threshold is None or model.threshold.origin != "given":
            return run
        return self._runs.rescore(run, threshold=model.threshold.value)

    def _frozen(
        self,
        result: Evaluation | Comparison,
        old: RunRecord | None,
        new: RunRecord,
        suite_rules: Rules,
    ) -> dict[str, Any]:
        """Return all that a decision rests on, as plain JSON."""
        dataset = self._storage.newest_dataset(new.dataset)
        frozen = {
            "slicewise": version("slicewise"),
            "why": result.verdict.reason,
            "suite": {"name": new.suite, "version": new.suite_version},
            "suite_rules_changed": result.rules != as_applied(suite_rules, dataset),
            "rules": result.rules.to_dict(),
            "settings": settings_as_json(
                replace(result.settings, group_by=result.settings.group_by or "")
            ),
            "configuration": result.configuration.to_dict(),
            "dataset": self._dataset([each for each in (old, new) if each]),
            "baseline": None,
            "candidate": self._side(new, _candidate_of(result)),
            "change": None,
            "flips": None,
            "checks": json_rows(result.checks),
            "warnings": [str(note) for note in result.notes if note.is_warning],
        }
        if old is not None and isinstance(result, Comparison):
            frozen["baseline"] = self._side(old, result.baseline)
            frozen |= {"change": asdict(result.change), "flips": asdict(result.flips)}
        return frozen

    def _dataset(self, runs: Sequence[RunRecord]) -> dict[str, Any]:
        number = max(run.dataset_version for run in runs)
        with self._storage.reading() as session:
            rows = datasets.versions(session, datasets.named(session, runs[0].dataset).id)[:number]
            digest = bulk.digest_of(session, rows[-1].bulk_id)
            return {"name": runs[0].dataset, "version": number, "digest": digest} | _hashes(rows)

    def _side(self, run: RunRecord, model: Evaluation) -> dict[str, Any]:
        with self._storage.reading() as session:
            last = session.get_one(
                RevisionRow, session.get_one(OutcomesRow, run.outcomes_id).revision_id
            )
            files = _hashes(revisions.of(session, last.model_id, last.dataset_id)[: run.revision])
        return {
            "run": run.id,
            "model": run.model,
            "revision": run.revision,
            "threshold": model.threshold and asdict(model.threshold),
            "metrics": model.values,
            **files,
        }


def _withdraws(rejection: DecisionRecord, released: RunRecord) -> bool:
    """Rejecting another threshold for the model in production leaves it there as it was."""
    old, new = rejection.baseline, rejection.candidate
    is_of_a_threshold = old is not None and old.is_like(new) and new.threshold != released.threshold
    return released.is_like(new) and not is_of_a_threshold


def _hashes(rows: Sequence[DatasetVersionRow | RevisionRow]) -> dict[str, Any]:
    """Every upload up to the one that was used, since a later one may hold only a part."""
    listed = (
        {"name": name, "sha256": file["sha256"]}
        for row in rows
        for name, file in zip(datasets.file_names(row.files), row.files, strict=True)
    )
    return {"files": list({(each["name"], each["sha256"]): each for each in listed}.values())}


def _result(question: Question, configuration: Configuration | None) -> Evaluation | Comparison:
    if len(question.runs) == 1:
        return question.evaluation(configuration)
    return question.comparison(configuration)


def _candidate_of(result: Evaluation | Comparison) -> Evaluation:
    return result.candidate if isinstance(result, Comparison) else result


def _check_decision(action: str, reason: str, verdict: Verdict) -> None:
    check_choice("decision", action, get_args(Action))
    if not 0 < len(reason.strip()) <= _LONGEST_REASON:
        raise SlicewiseError(f"Give the reason, in up to {_LONGEST_REASON:,} characters.")
    if action == "approve" and verdict.outcome != "pass":
        message = f"Only a pass can be approved, and the verdict is {verdict.outcome}."
        if verdict.outcome == "fail":  # its reason says what to do
            raise SlicewiseError(f"{message} {verdict.reason}")
        waiving = "To release the model all the same, waive the verdict."
        raise SlicewiseError(f"{message} {verdict.reason} {waiving}")
    if action == "waive" and verdict.outcome == "pass":
        raise SlicewiseError("The verdict is a pass, so there is nothing to waive. Approve it.")
