"""Stored runs opened as evaluations, comparisons and rankings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from weakref import WeakValueDictionary

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.ranking.contest import Contest
from slicewise.core.analysis.ranking.entries import Contestant
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.paired_change import Memory
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Dataset
from slicewise.core.model.notes import Note
from slicewise.core.model.records import RunRecord
from slicewise.core.model.reported import Reported
from slicewise.core.model.rules import Rules, SliceBy
from slicewise.core.model.settings import Settings
from slicewise.core.parallel import SharedCache, on_all_cores
from slicewise.core.phrases import quoted
from slicewise.core.tasks import judge, settled
from slicewise.db import bulk, datasets
from slicewise.db.kept_connections import connections_kept
from slicewise.db.tables import DatasetRow, DatasetVersionRow, OutcomesRow, RevisionRow
from slicewise.workspace.catalog.runs import Runs
from slicewise.workspace.interval_cache import IntervalCache
from slicewise.workspace.judged_alike import JudgedAlike, is_judged_by_user
from slicewise.workspace.storage import Storage

Notes = tuple[str, ...]
_RANKINGS_KEPT = 6


@dataclass(frozen=True, slots=True)
class _Model:
    """A cache key for a run. It holds all that can change later, so a change misses the cache."""

    run_id: int
    name: str
    notes: Notes
    truth_notes: Notes


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    """The dataset version, rules and settings that stored runs are judged by.

    Attributes:
        version_id: The version of the dataset.
        rules: The rules, with any further slices.
        are_rules_stored: Whether they are a stored suite's, and were not given for the occasion.
        draws_by_position: As in `Scope`.
    """

    version_id: int
    rules: Rules
    are_rules_stored: bool
    settings: Settings
    configuration: Configuration
    draws_by_position: bool = False


@dataclass(frozen=True, slots=True)
class _Lineup:
    """A cache key for a ranking. Contestants hold dicts, so their text stands for them."""

    models: tuple[_Model, ...]
    described: str
    runs: Sequence[RunRecord] = field(compare=False)
    contestants: Sequence[Contestant] = field(compare=False)


class Results:
    """Opens stored runs as evaluations and comparisons, on the terms that `resolve` chose.

    A result keeps what it has computed, so the latest few are kept and handed out again.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage, self._runs = storage, Runs(storage)
        self._evaluation = SharedCache(self._evaluate, 16)
        self._comparison = SharedCache(self._compare, 8)
        self._ranking = SharedCache(self._rank, _RANKINGS_KEPT)
        self._scope = SharedCache(self._make_scope, 4)
        # A ranking and a comparison of the same two runs share their work, while either is kept.
        self._in_use: WeakValueDictionary[tuple[_Model, _Model, Terms], Comparison]
        self._in_use = WeakValueDictionary()

    def evaluation(self, run: RunRecord, notes: Notes, terms: Terms) -> Evaluation:
        """Return the evaluation of one run, with `notes` added to its own."""
        (model,) = self._models([run], [notes], terms.version_id)
        return self._evaluation(model, self._settled(run, terms))

    def comparison(
        self, runs: Sequence[RunRecord], notes: Sequence[Notes], terms: Terms
    ) -> Comparison:
        """Compare a baseline and a candidate. `notes` holds the notes to add to each."""
        old, new = self._models(runs, notes, terms.version_id)
        return self._comparison(old, new, self._settled(runs[-1], terms))

    def ranking(
        self,
        runs: Sequence[RunRecord],
        notes: Sequence[Notes],
        contestants: Sequence[Contestant],
        terms: Terms,
    ) -> Ranking:
        """Rank some runs by the primary metric. Each has its notes and its contestant, in order."""
        models, terms = self._models(runs, notes, terms.version_id), self._settled(runs[-1], terms)
        return self._ranking(_Lineup(tuple(models), repr(contestants), runs, contestants), terms)

    def rescored(
        self,
        run_id: int,
        version_id: int,
        rules: Rules,
        slice_by: SliceBy,
        configuration: Configuration,
    ) -> Evaluation:
        """Evaluate a run on a given dataset version and suite's rules, with default settings."""
        subject = self._subject(self._runs.get(run_id), version_id, configuration)
        return Evaluation(
            subject, self._scope(version_id, rules, tuple(slice_by), True), Settings()
        )

    def judged_on(
        self, run: RunRecord, notes: Notes, dataset: Dataset, configuration: Configuration
    ) -> Subject:
        """Judge a stored run's inferences against ground truth that need not be stored."""
        inferences = self._storage.inferences_as_of(self._outcomes_row(run).revision_id)
        outcomes = judge(dataset, inferences, configuration)
        return Subject(
            name=run.model,
            outcomes=outcomes,
            threshold=run.threshold,
            notes=notes,
            reported=self._reported(run, configuration),
        )

    def dataset_of_version(self, version_id: int) -> str:
        """Return the name of the dataset that a version's id belongs to."""
        with self._storage.reading() as session:
            version = session.get_one(DatasetVersionRow, version_id)
            return session.get_one(DatasetRow, version.dataset_id).name

    def version_to_judge(self, runs: Sequence[RunRecord]) -> int:
        """Return the number of the dataset version that a verdict on these runs is given on."""
        with self._storage.reading() as session:
            return datasets.version_to_judge(session, runs).version

    def confirmations_of_truth(self, version_id: int) -> tuple[Note, ...]:
        """Return the confirmed doubts about a dataset version's ground truth."""
        with self._storage.reading() as session:
            version = session.get_one(DatasetVersionRow, version_id)
            return tuple(bulk.confirmations_of(session, version.bulk_id))

    def _models(
        self, runs: Sequence[RunRecord], notes: Sequence[Notes], version_id: int
    ) -> list[_Model]:
        """Return the runs with the doubts that have been confirmed about them."""
        with self._storage.reading() as session:
            rows = [session.get_one(OutcomesRow, run.outcomes_id) for run in runs]
            uploads = (session.get_one(RevisionRow, row.revision_id) for row in rows)
            confirmed = [bulk.confirmations_of(session, upload.bulk_id) for upload in uploads]
        of_truth = self.confirmations_of_truth(version_id)
        return [
            _Model(run.id, run.model, (*own, *given), of_truth)
            for run, own, given in zip(runs, confirmed, notes, strict=True)
        ]

    def _settled(self, run: RunRecord, terms: Terms) -> Terms:
        """Return the terms with their configuration completed for the run's task."""
        if terms.configuration in run.configurations:
            return terms
        dataset = self._storage.dataset(terms.version_id)
        return replace(terms, configuration=settled(terms.configuration, dataset))

    def _evaluate(self, model: _Model, terms: Terms) -> Evaluation:
        scope = self._scope_of(terms)
        (subject,) = self._subjects([model], terms.version_id, terms.configuration, scope)
        return Evaluation(subject, scope, terms.settings)

    def _compare(self, baseline: _Model, candidate: _Model, terms: Terms) -> Comparison:
        key = baseline, candidate, terms
        return self._in_use.get(key) or self._in_use.setdefault(key, self._compare_anew(*key))

    def _compare_anew(self, baseline: _Model, candidate: _Model, terms: Terms) -> Comparison:
        version_id, settings, configuration = terms.version_id, terms.settings, terms.configuration
        old, new = runs = [self._runs.get(each.run_id) for each in (baseline, candidate)]
        if old.suite != new.suite:
            note = (
                f"Runs {old.id} and {new.id} were made on two suites, and are scored here on one."
            )
            baseline = replace(baseline, notes=(*baseline.notes, note))
        scope = self._scope_of(terms)
        before, after = self._subjects([baseline, candidate], version_id, configuration, scope)
        if is_judged_by_user(scope.dataset, configuration):  # the outcomes may not be stored ones
            return Comparison(before, after, scope, settings)
        memory = self._memory([(run, run.threshold) for run in runs], terms)
        return Comparison(before, after, scope, settings, memory)

    def _rank(self, lineup: _Lineup, terms: Terms) -> Ranking:
        scope = self._scope_of(terms)
        by_id = {
            run.id: (run, model) for run, model in zip(lineup.runs, lineup.models, strict=True)
        }

        @connections_kept()
        def judged(each: Contestant) -> Contestant:
            model = by_id[each.run or 0][1]
            try:
                (subject,) = self._subjects([model], terms.version_id, terms.configuration, scope)
            except SlicewiseError as error:
                return replace(each, not_ranked=str(error))
            for table in ("status", "fingerprints", "units"):  # read now, on this connection
                subject.outcomes.tables[table]
            return each.judged_as(subject)

        def memory_of(chosen: Sequence[Contestant]) -> Memory:
            own = [(by_id[e.run or 0][0], e.subject.threshold) for e in chosen if e.subject]
            return self._memory(own, terms)

        def by_one_evaluator(old: Contestant, new: Contestant) -> Comparison:
            settings = replace(
                terms.settings, baseline_threshold=old.threshold, candidate_threshold=new.threshold
            )
            own = replace(terms, settings=settings)
            return self._comparison(by_id[old.run or 0][1], by_id[new.run or 0][1], own)

        def compared(old: Contestant, new: Contestant) -> Comparison:
            assert old.subject is not None and new.subject is not None
            (old_run, before), (new_run, after) = by_id[old.run or 0], by_id[new.run or 0]
            anew = partial(
                Comparison, old.subject, new.subject, scope, terms.settings, memory_of([old, new])
            )
            # The key holds neither a contestant's own threshold, nor the note on two suites.
            if (old.threshold, new.threshold) != (None, None) or old_run.suite != new_run.suite:
                return anew()
            key = before, after, terms
            return self._in_use.get(key) or self._in_use.setdefault(key, anew())

        every, settings = on_all_cores(judged, lineup.contestants), terms.settings
        if is_judged_by_user(scope.dataset, terms.configuration):
            return Ranking(Contest(every, scope, settings, compare=by_one_evaluator))
        return Ranking(Contest(every, scope, settings, memory_of=memory_of, compare=compared))

    def _memory(self, runs: Sequence[tuple[RunRecord, float | None]], terms: Terms) -> Memory:
        """Return the disk cache of resampled errors for some runs, each at its threshold."""

        @cache
        def opened() -> IntervalCache:
            version_id, configuration = terms.version_id, terms.configuration
            data = [(self._digest_of(run, version_id, configuration), at) for run, at in runs]
            facts = (
                (data, terms.draws_by_position),
                terms.settings,
                configuration,
                terms.rules.to_dict(),
            )
            return IntervalCache.of(self._storage.folder, *facts)

        return lambda question, work_out: opened()(question, work_out)

    def _subjects(
        self, models: Sequence[_Model], version_id: int, configuration: Configuration, scope: Scope
    ) -> list[Subject]:
        runs = [self._runs.get(model.run_id) for model in models]
        as_stored = partial(self._subject, version_id=version_id, configuration=configuration)
        if is_judged_by_user(scope.dataset, configuration):
            subjects = JudgedAlike(self._storage, runs, scope, configuration).subjects(as_stored)
        else:
            subjects = list(map(as_stored, runs))
        return [
            replace(subject, notes=(*subject.notes, *model.notes), truth_notes=model.truth_notes)
            for subject, model in zip(subjects, models, strict=True)
        ]

    def _digest_of(self, run: RunRecord, version_id: int, configuration: Configuration) -> str:
        """Return a digest of a run's outcomes and dataset.

        An id would not do, since it could mean other data after a restore.
        """
        judged = self._storage.judged(
            version_id, self._outcomes_row(run).revision_id, configuration
        )
        with self._storage.reading() as session:
            truth = bulk.digest_of(session, session.get_one(DatasetVersionRow, version_id).bulk_id)
        return self._storage.outcomes_digest(judged) + truth

    def _subject(self, run: RunRecord, version_id: int, configuration: Configuration) -> Subject:
        row = self._outcomes_row(run)
        notes = []
        if row.dataset_version_id != version_id:
            notes.append(
                f"Run {run.id} was made on version {run.dataset_version} of the ground truth, and "
                "is scored here on a newer one."
            )
        if configuration not in run.configurations:
            notes.append(f"Run {run.id} is scored here in another configuration: {configuration}.")
        try:
            judged = self._storage.judged(version_id, row.revision_id, configuration)
        except SlicewiseError as error:
            raise SlicewiseError(
                f"Run {run.id}, of {quoted(run.model)}: " + error.message
            ) from None
        outcomes = self._storage.outcomes(judged)
        return Subject(
            name=run.model,
            outcomes=outcomes,
            threshold=run.threshold,
            notes=tuple(notes),
            reported=self._reported(run, configuration),
        )

    def _reported(self, run: RunRecord, configuration: Configuration) -> Reported:
        own = self._storage.reported(run.reported_id) if run.reported_id else []
        ways = list(run.configurations)
        place = ways.index(configuration) if configuration in ways else 0
        return own[min(place, len(own) - 1)] if own else Reported()

    def _scope_of(self, terms: Terms) -> Scope:
        scope = self._scope(terms.version_id, terms.rules, (), terms.are_rules_stored)
        return replace(scope, draws_by_position=True) if terms.draws_by_position else scope

    def _make_scope(
        self, version_id: int, rules: Rules, slice_by: SliceBy, are_stored: bool
    ) -> Scope:
        dataset = self._storage.dataset(version_id)
        return Scope.under(dataset, rules, slice_by, are_stored=are_stored)

    def _outcomes_row(self, run: RunRecord) -> OutcomesRow:
        with self._storage.reading() as session:
            return session.get_one(OutcomesRow, run.outcomes_id)
