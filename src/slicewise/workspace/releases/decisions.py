"""`workspace.decisions`: what was decided about each candidate, and so what is in production."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any, get_args

from slicewise.core.account import user_name
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.scope import as_applied
from slicewise.core.analysis.verdict.outcome import Verdict
from slicewise.core.arrays import json_rows
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import Action, DecisionRecord, RunRecord, SuiteRecord
from slicewise.core.model.rules import Rules
from slicewise.core.model.rules.edits import changes_in_words
from slicewise.core.model.settings import Settings, check_choice, settings_as_json
from slicewise.core.phrases import quoted
from slicewise.db import bulk, datasets, decisions, models, revisions, suites
from slicewise.db.database import added
from slicewise.db.kept_connections import connections_kept
from slicewise.db.tables import DatasetVersionRow, DecisionRow, OutcomesRow, RevisionRow, SuiteRow
from slicewise.report import Report
from slicewise.report.decision import differences_in_terms, does_not_cover, metric_of
from slicewise.workspace.catalog.models import Models
from slicewise.workspace.catalog.runs import Runs
from slicewise.workspace.catalog.staleness import answers_added, continues
from slicewise.workspace.catalog.suites import Suites
from slicewise.workspace.releases.production import ONLY_THRESHOLD, standing_release, withdraws
from slicewise.workspace.resolve import SAME_RUN, Question, Resolve
from slicewise.workspace.storage import Storage

_LONGEST_REASON = 5000
_DRAWN_BY = "drawn_by"  # a record without this key drew its resamples by the order of the rows


class Decisions:
    """The release decisions: approvals, waivers and rejections of candidates."""

    def __init__(self, storage: Storage, resolve: Resolve) -> None:
        self._storage, self._resolve, self._runs = storage, resolve, Runs(storage)

    def all(self, dataset: str | None = None) -> list[DecisionRecord]:
        """Return the decisions on a dataset, or by default on all datasets, oldest first."""
        with self._storage.reading() as session:
            dataset_id = None if dataset is None else datasets.named(session, dataset).id
            return decisions.every(session, dataset_id)

    def production(self, dataset: str) -> DecisionRecord | None:
        """Return the decision that released the model in production on a dataset, if any.

        It is the latest approval or waiver whose inferences have not been rejected since.
        """
        return standing_release(self._storage, self.all(dataset))

    def production_run(self, dataset: str, suite: SuiteRecord | None = None) -> RunRecord | None:
        """Return the run of the model in production, which is the default baseline, or None.

        It has the released inferences, at the released threshold. If the model has since got
        inferences for further samples, a run with those is preferred.

        Args:
            dataset: The dataset's name.
            suite: The suite that the run should be on, if it has one there. Otherwise a run on the
                suite that the model was released on is preferred.
        """
        if (decision := self.production(dataset)) is None:
            return None
        released, wanted = decision.candidate, suite.id if suite else None

        def preference(run: RunRecord) -> tuple[int, ...]:
            added = answers_added(self._storage, released, run) or 0
            is_on_own_suite = run.suite == released.suite
            return (
                added,
                run.has_same_inferences(released),
                run.suite_id == wanted,
                is_on_own_suite,
                run.id,
            )

        own = (run for run in self._runs.all() if self._is_as_released(run, released))
        return max(own, key=preference)

    def is_in_production(self, run: RunRecord) -> bool:
        """Return whether a run has the inferences in production, at their released threshold."""
        decision = self.production(run.dataset)
        return decision is not None and self._is_as_released(run, decision.candidate)

    def usual_baseline(
        self, candidate: RunRecord, threshold: float | None = None
    ) -> RunRecord | None:
        """Return the run in production, which is the default baseline for a candidate.

        Args:
            candidate: The run that needs a baseline.
            threshold: A threshold to judge it at, in place of its own.

        Returns:
            None if nothing is in production, or the candidate itself is, at that threshold.
        """
        if threshold is not None:
            candidate = replace(candidate, threshold=threshold)
        return None if self.is_in_production(candidate) else self.production_run(candidate.dataset)

    def latest_on(
        self, question: Question, result: Evaluation | Comparison
    ) -> tuple[DecisionRecord, str | None] | None:
        """Return the last decision that covers a result, or else the last on its candidate.

        Args:
            question: What is shown.
            result: Its result, in the configuration that is shown.

        Returns:
            The decision, and a sentence on why it does not cover the result, or None if it does.
            None alone if nothing was decided on the candidate's inferences.
        """
        candidate = question.runs[-1]
        every = self.all(candidate.dataset)
        found = [
            (each, self._why_it_does_not_cover(each, every[at + 1 :], question, result))
            for at, each in enumerate(every)
            if each.candidate.has_same_inferences(candidate)
        ]
        covering = [each for each in found if each[1] is None]
        return (covering or found)[-1] if found else None

    def _why_it_does_not_cover(
        self,
        decision: DecisionRecord,
        later: Sequence[DecisionRecord],
        question: Question,
        result: Evaluation | Comparison,
    ) -> str | None:
        if any(_reverses(self._storage, each, decision) for each in later):
            return "A later decision has reversed it."
        old, shown = decision.baseline, question.runs[0] if len(question.runs) == 2 else None
        differences = []
        if not (old.has_same_inferences(shown) if old and shown else old is shown):
            differences.append("another baseline" if old else "no baseline")
        if question.dataset and decision.dataset_version != question.dataset.version:
            differences.append("other ground truth")
        differences += differences_in_terms(decision, result)
        if differences:
            return does_not_cover(differences)
        if result.verdict.outcome != decision.verdict:
            return f"It does not cover this result, since its verdict was {decision.verdict}."
        return None

    @connections_kept()
    def comparison(self, decision: DecisionRecord) -> Comparison:
        """Rebuild a decision's comparison, with the ground truth, rules and settings it had.

        It is worked out by today's methods. `decision.evidence` has the figures as they were.
        """
        runs = [decision.baseline or decision.candidate, decision.candidate]
        settings = decision.settings
        if decision.baseline is None:  # a first model is held against itself, on purpose
            settings = replace(settings, confirm=[*settings.confirm, SAME_RUN])
        question = self._resolve(runs=runs, rules=decision.rules, settings=settings)
        return _on_record(question, decision).comparison(decision.configuration)

    def report(self, decision: DecisionRecord) -> Report:
        """Return a decision's report. With no baseline, it is the report on the model alone."""
        run = decision.candidate
        question = self._question(decision.baseline, run, decision.settings, decision.rules, None)
        subtitle = f"{run.dataset} · {run.suite} v{run.suite_version}"
        result = _result(_on_record(question, decision), decision.configuration)
        return Report(result, decision=decision, subtitle=subtitle)

    @connections_kept()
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
        """Return the verdict that `record` would use, without recording anything.

        Args:
            baseline: The run to compare against, or its id. None for a first model.
            candidate: The run that would be decided on, or its id.
            settings: Thresholds, and options that override the rules.
            configuration: How to judge the inferences, if not in the default way.
            rules: Rules to apply in place of the suite's.
            suite: One version of a suite, or a name for its newest version.
        """
        question = self._question(baseline, candidate, settings, rules, suite)
        return _result(question, configuration).verdict

    @connections_kept()
    def obstacle(
        self,
        baseline: RunRecord | None,
        candidate: RunRecord,
        *,
        settings: Settings | None = None,
        suite: SuiteRecord | None = None,
    ) -> str | None:
        """Return why these runs cannot release a model whatever their verdict, or None.

        Args:
            baseline: The run to compare against, or None for a first model.
            candidate: The run to release.
            settings: Any thresholds that the runs are judged at, in place of their own.
            suite: The version of the suite that the verdict is on. By default, the candidate's.
        """
        decision = self.production(candidate.dataset)
        production = self.production_run(candidate.dataset)
        settings = settings or Settings()
        sides = (baseline, settings.baseline_threshold), (candidate, settings.candidate_threshold)
        judged = [
            (run, next((t for t in (tried, settings.threshold) if t is not None), run.threshold))
            for run, tried in sides
            if run
        ]
        if self._runs.staleness([candidate])[candidate.id].inferences and not (
            decision and continues(self._storage, decision.candidate, candidate)
        ):
            return (
                f"The inferences of {quoted(candidate.model)} have been replaced since run "
                f"{candidate.id}. Run the model again, and decide on that."
            )
        thresholds = [
            at
            for run, at in judged
            if decision and continues(self._storage, decision.candidate, run)
        ]
        if production and not thresholds:
            return (
                f"{quoted(production.model)} is in production, so only a comparison with it can "
                "release another model. Make it the baseline, or reject it first."
            )
        if production and production.threshold not in thresholds:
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
        if deployed is not None and judged[-1][1] is None and not self.is_in_production(candidate):
            return (
                f"{quoted(candidate.model)} is deployed with the threshold {deployed:.4g}, and run "
                f"{candidate.id} was made without it. Decide on a run that has it."
            )
        return None

    @connections_kept()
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
        """Record a decision on a candidate, and return it.

        The runs are judged as `Workspace.compare` would judge them. If the candidate has no run on
        that suite and the newest ground truth, one is made.

        Args:
            action: "approve" for a candidate that passes, "waive" to release one that does not, or
                "reject".
            baseline: The run to compare against, or its id. With None, as for a first model, only
                doubts and the absolute rules can prevent a pass.
            candidate: The run that is decided on, or its id.
            reason: Why this was decided, in up to 5,000 characters.
            made_by: Who decides. By default, the account on this machine.
            settings: Thresholds, and options that override the rules.
            configuration: How to judge the inferences, if not in the default way.
            rules: Rules to apply in place of the suite's.
            suite: One version of a suite, or a name for its newest version.

        Raises:
            SlicewiseError: If the action does not fit the verdict, or the dataset or the suite
                changed while the verdict was worked out. A release is also refused if the
                candidate's run is out of date, or the model in production is not its baseline.
        """
        # Two people who decide at once would otherwise both replace the same production model.
        with self._storage.lock("decisions", self._runs.get(candidate).dataset):
            question = self._question(baseline, candidate, settings, None, suite)
            return self._record(action, question, rules, configuration, reason, made_by)

    def _record(
        self,
        action: Action,
        question: Question,
        rules: Rules | None,
        configuration: Configuration | None,
        reason: str,
        made_by: str | None,
    ) -> DecisionRecord:
        assert question.suite is not None and question.dataset is not None
        on_suite, own_rules, dataset = question.suite, question.applied_rules, question.dataset
        question = replace(question, rules=rules) if rules else question
        result = _result(question, configuration)
        old, new = (question.runs[0] if len(question.runs) == 2 else None), question.runs[-1]
        obstacle = self.obstacle(old, new, settings=question.settings, suite=on_suite)
        if obstacle and action in ("approve", "waive"):
            raise SlicewiseError(obstacle)
        _check_decision(action, reason, result.verdict)
        self._runs.record_confirmations(result.doubts, *question.runs, made_by=made_by)
        if (new.suite_id, new.dataset_version) != (on_suite.id, dataset.version):
            new = self._runs.rescore(new, suite=on_suite)
        # A threshold that was tried on the screen is the one decided on, so it becomes the run's.
        if old is not None and isinstance(result, Comparison):
            old = self._as_judged(old, result.baseline)
        new = self._as_judged(new, _candidate_of(result))
        frozen = self._frozen(result, old, new, own_rules)
        if action == "reject":
            frozen[ONLY_THRESHOLD] = self._is_about_a_threshold(old, new)
        with self._storage.writing() as session:
            home = datasets.named(session, new.dataset)
            newest = suites.newest(session, SuiteRow, home.id)[on_suite.name]
            has_changed = datasets.version_to_judge(session, question.runs).id != dataset.id
            if has_changed or (action != "reject" and newest.id != on_suite.id):
                raise SlicewiseError(
                    "The ground truth or the suite changed just now. Look at the verdict again."
                )
            row = DecisionRow(
                dataset_id=home.id,
                baseline_id=None if old is None else old.id,
                candidate_id=new.id,
                action=action,
                reason=reason.strip(),
                verdict=result.verdict.outcome,
                made_by=made_by or user_name(),
                frozen=frozen,
            )
            before = standing_release(self._storage, decisions.every(session, home.id))
            made = decisions.record(session, added(session, row))
            standing = standing_release(self._storage, decisions.every(session, home.id))
            # A rejection may put an earlier model back, and with it the threshold of its release.
            if standing and standing.id != (before and before.id):
                released = standing.candidate
                models.named(session, released.model).threshold = released.threshold
            return made

    def _is_as_released(self, run: RunRecord, released: RunRecord) -> bool:
        return run.threshold == released.threshold and continues(self._storage, released, run)

    def _is_about_a_threshold(self, old: RunRecord | None, new: RunRecord) -> bool:
        """Whether a rejection is of one threshold for some inferences, and not of them all."""
        if old is not None and continues(self._storage, old, new):
            return True
        decision = self.production(new.dataset)
        if decision is None or not continues(self._storage, decision.candidate, new):
            return False
        return new.threshold not in (None, decision.candidate.threshold)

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
        """Return the run, scored again if the evaluation was given a threshold."""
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
        own_rules = as_applied(suite_rules, self._storage.newest_dataset(new.dataset))
        frozen = {
            "slicewise": version("slicewise"),
            "why": str(result.verdict.reason),
            "suite": {"name": new.suite, "version": new.suite_version},
            "suite_rules_changed": result.rules != own_rules,
            "overrides": changes_in_words(own_rules, result.rules),
            "metric": result.primary.key,
            "rules": result.rules.to_dict(),
            "settings": settings_as_json(
                replace(result.settings, group_by=result.settings.group_by or "")
            ),
            _DRAWN_BY: "id",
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
        """Describe the runs' dataset version for a decision's evidence."""
        number = max(run.dataset_version for run in runs)
        with self._storage.reading() as session:
            rows = datasets.versions(session, datasets.named(session, runs[0].dataset).id)[:number]
            digest = bulk.digest_of(session, rows[-1].bulk_id)
            return {"name": runs[0].dataset, "version": number, "digest": digest} | _hashes(rows)

    def _side(self, run: RunRecord, model: Evaluation) -> dict[str, Any]:
        """Describe the baseline or the candidate for a decision's evidence."""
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


def _on_record(question: Question, decision: DecisionRecord) -> Question:
    """Return the question as it stood at a decision, ignoring what has changed since."""
    key, by_position = metric_of(decision), _DRAWN_BY not in decision.evidence
    question = replace(question.on_own_truth(), is_on_record=True, draws_by_position=by_position)
    if _result(question, decision.configuration).primary.key == key:
        return question
    # The default has changed since.
    return replace(question, settings=replace(question.settings, metric=key))


def _reverses(storage: Storage, later: DecisionRecord, earlier: DecisionRecord) -> bool:
    """Whether a decision withdraws an earlier release, or releases what an earlier one rejected."""
    if earlier.action != "reject":
        return later.action == "reject" and withdraws(storage, later, earlier.candidate)
    return later.action != "reject" and withdraws(storage, earlier, later.candidate)


def _hashes(rows: Sequence[DatasetVersionRow | RevisionRow]) -> dict[str, Any]:
    """List the names and hashes of the files of these uploads, without duplicates.

    Callers pass every upload up to the one that was used, since a later one may hold only a part.
    """
    listed = (
        {"name": name, "sha256": file["sha256"]}
        for row in rows
        for name, file in zip(
            datasets.file_names(row.files), datasets.uploaded_files(row.files), strict=True
        )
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
            raise SlicewiseError(f"{message} " + verdict.reason)
        waiving = "To release the model all the same, waive the verdict."
        raise SlicewiseError(f"{message} " + verdict.reason + f" {waiving}")
    if action == "waive" and verdict.outcome == "pass":
        raise SlicewiseError("The verdict is a pass, so there is nothing to waive. Approve it.")
