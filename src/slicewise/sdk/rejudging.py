"""Judging other models' stored inferences with the evaluator in hand, as evidence for a new run."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import pandas as pd

from slicewise.core.arrays import is_among
from slicewise.core.model.data import Dataset
from slicewise.core.model.evaluator_evidence import (
    Evidence,
    Rejudged,
    Slices,
    answers_digest,
    changed_figures,
    count_changed,
    coverage,
    differences,
    results_digest,
    results_in,
    samples_digest,
)
from slicewise.core.phrases import counted, examples, quoted
from slicewise.sdk.baselines import Baselines
from slicewise.sdk.inferring import console
from slicewise.workspace.judged_alike import StoredRun, latest_first

# Further runs are left out once judging has taken this long, or given this many other results.
_SECONDS, _MOST_RESULTS = 10.0, 100_000


@dataclass(frozen=True)
class Judging:
    """What the evaluator gave for one model.

    Attributes:
        table: The results, by sample id.
        reported: For each suite, what was reported in each configuration.
    """

    table: pd.DataFrame
    reported: Sequence[list[dict[str, Any]]]


@dataclass(frozen=True)
class TestedModel:
    """The model whose runs are to have the evidence.

    Attributes:
        name: The model's.
        dataset: What it was tested on.
        samples: The ids of the samples in the suites that it was tested on.
        judging: Its results, with any that were kept from tests on other samples.
        last_run: Its run before this test.
    """

    __test__ = False

    name: str
    dataset: Dataset
    samples: pd.Index
    judging: Judging
    last_run: StoredRun | None


def with_evidence(
    model: TestedModel, baselines: Baselines, judge: Callable[[StoredRun], Judging]
) -> list[list[dict[str, Any]]]:
    """Return what was reported for each suite, with the evidence added.

    Args:
        model: The model that was just judged.
        baselines: The stored runs to judge as well.
        judge: Judges a stored run's inferences on the same suites, with the same evaluator.
    """
    rejudging = _Rejudging(model, baselines, judge)
    earlier = list(_still_holding(model))
    return [
        [first | {"evidence": msgspec.to_builtins([rejudging.evidence(suite), *earlier])}, *rest]
        for suite, (first, *rest) in enumerate(model.judging.reported)
    ]


def _still_holding(model: TestedModel) -> Iterator[Evidence]:
    """Yield the evidence of earlier tests on other samples, whose results are kept too."""
    if (last := model.last_run) is None:
        return
    table, covered = model.judging.table, model.samples
    for evidence in last.evidence:
        ids = evidence.covered_ids(last.table)
        is_needed = not is_among(ids, covered).all()
        if is_needed and results_digest(last.table, ids) == results_digest(table, ids):
            yield msgspec.structs.replace(evidence, covered=coverage(table, ids))
            covered = covered.union(ids)


class _Rejudging:
    """Judges the baselines with the current evaluator, and finds how their results changed."""

    def __init__(
        self, model: TestedModel, baselines: Baselines, judge: Callable[[StoredRun], Judging]
    ) -> None:
        self._model, self._judge, own = model, judge, model.judging.table
        self._covered = own.index[is_among(own.index, model.samples)]
        self._by_answers = {
            answers_digest(own, model.samples): Judging(
                own.loc[self._covered], model.judging.reported
            )
        }
        self._judgings: dict[StoredRun, Judging] = {}
        self._judge_all(baselines)
        self._unsteady = self._find_unsteady()
        self._changed = {
            run: count_changed(run.table, judging.table, self._unsteady)
            for run, judging in self._judgings.items()
        }

    def evidence(self, suite: int) -> Evidence:
        """Return the evidence for the run on one of the suites, given by its place."""
        models: dict[str, Rejudged] = {}
        for run in self._judgings:
            if not self._is_known_already(run, found := self._rejudged(run, suite)):
                models.setdefault(results_digest(run.table, self._covered), found)
        return Evidence(
            covered=coverage(self._model.judging.table, self._covered),
            samples=samples_digest(self._model.dataset, self._covered),
            unsteady=sorted(self._unsteady),
            models=models,
        )

    def _judge_all(self, baselines: Baselines) -> None:
        deadline, results, left_out = time.monotonic() + _SECONDS, 0, []
        for run in dict.fromkeys([*baselines.needed, *baselines.further]):
            is_affordable = time.monotonic() < deadline and results < _MOST_RESULTS
            if is_affordable or run in baselines.needed or self._is_free(run):
                self._add(run)
                results += len(self._new_results(run)) if run in self._judgings else 0
            else:
                left_out.append(run.record.model)
        if left_out:
            console().print(
                f"To save time, {counted(len(left_out), 'older run')} went unjudged, of "
                f"{examples(dict.fromkeys(left_out))}. To compare with one, name it in baselines=."
            )

    def _is_free(self, run: StoredRun) -> bool:
        """Whether it has inferences that were judged already, as the model's own runs mostly do."""
        is_own = run.record.model == self._model.name
        return is_own and answers_digest(run.table, self._model.samples) in self._by_answers

    def _add(self, run: StoredRun) -> None:
        if not is_among(run.table.index, self._covered).any():
            return
        answers = answers_digest(run.table, self._model.samples)
        if judging := self._by_answers.get(answers) or self._tried(run):
            self._judgings[run] = self._by_answers[answers] = judging

    def _tried(self, run: StoredRun) -> Judging | None:
        """Judge a run. If the evaluator raises, print why and return None."""
        try:
            return self._judge(run)
        except Exception as error:  # the user's code may raise anything on an old model's output
            console().print(
                f"The inferences of {quoted(run.record.model)} in run {run.record.id} could not be "
                f"judged, so this run cannot pass against them. {type(error).__name__}: {error}"
            )
            return None

    def _find_unsteady(self) -> set[str]:
        """Name the metrics that vary by chance or with time, by judging one changed run twice."""
        for run, first in self._judgings.items():
            if count_changed(run.table, first.table) or self._other_figures(run):
                if (second := self._tried(run)) is None:
                    continue
                marks = differences(first.table, second.table)
                names = set(marks.columns[marks.any()])
                for one, other in zip(first.reported, second.reported, strict=True):
                    for a, b in zip(one, other, strict=True):
                        names |= changed_figures(a["slices"], b["slices"])
                return names
        return set()

    def _other_figures(self, run: StoredRun) -> set[str]:
        """Name the metrics of test cases and suites that are not as the run has them."""
        return {
            name
            for suite in self._judgings[run].reported
            for old, new in zip(run.reported, suite, strict=False)
            for name in changed_figures(old.slices, new["slices"])
        }

    def _new_results(self, run: StoredRun) -> pd.DataFrame:
        """Return the run's new results on the samples where they differ from the stored ones."""
        new = results_in(self._judgings[run].table)
        new = new[is_among(new.index, self._covered)]
        if not set(new.columns) <= set(run.table.columns):
            return new
        return new[differences(run.table, new, exact=True).any(axis=1)]

    def _rejudged(self, run: StoredRun, suite: int) -> Rejudged:
        new, reported = self._new_results(run), self._judgings[run].reported[suite]
        plain = new.astype(object).where(new.notna(), None)
        return Rejudged(
            ids=new.index.tolist(),
            results={name: plain[name].tolist() for name in new.columns} if len(new) else {},
            reported=[_without_plots(each["slices"]) for each in reported],
            changed=self._changed[run],
            changed_elsewhere=0 if self._changed[run] else self._changed_elsewhere(run),
            is_retested=self._is_retested(run),
        )

    def _changed_elsewhere(self, run: StoredRun) -> int:
        """Count the changed results of a run that was last seen to be judged like this one.

        A looser evaluator leaves a flawless baseline as it was, but not a model that failed.
        """
        for other in (each for each, changed in self._changed.items() if changed):
            findings = (
                finding
                for by, of in latest_first(run, other)
                for finding in by.findings_on(of.table, self._model.dataset)
            )
            if (last := next(findings, None)) and last.rejudged.shows_no_change:
                return self._changed[other]
        return 0

    def _is_retested(self, run: StoredRun) -> bool:
        """Whether the user has tested that model again, and so has met the change already."""
        return any(
            other.record.model == run.record.model
            and other.record.created_at > run.record.created_at
            and judging is self._judgings[run]
            and not len(self._new_results(other))
            and results_digest(other.table, self._covered)
            != results_digest(run.table, self._covered)
            for other, judging in self._judgings.items()
        )

    def _is_known_already(self, run: StoredRun, found: Rejudged) -> bool:
        """Whether the finding adds nothing. Without it, a repeated test gives its earlier run."""
        own, ids = self._model.judging.table, self._covered
        is_own = run.record.model == self._model.name
        if is_own and results_digest(run.table, ids) == results_digest(own, ids):
            return True
        if found.ids or not found.shows_no_change or self._other_figures(run):
            return False
        if not self._was_tested_without(run):
            return False
        shared = ids[is_among(ids, run.table.index)]
        return any(
            each.rejudged.shows_no_change
            and not each.rejudged.ids
            and is_among(shared, each.ids).all()
            for each in run.findings_on(own, self._model.dataset)
        )

    def _was_tested_without(self, run: StoredRun) -> bool:
        """Whether the model's last test gave the same results, and had no finding on that run."""
        last, ids = self._model.last_run, self._covered
        if last is None or not last.evidence:
            return False
        is_same = results_digest(last.table, ids) == results_digest(self._model.judging.table, ids)
        return is_same and results_digest(run.table, ids) not in last.evidence[0].models


def _without_plots(slices: Slices) -> Slices:
    return {name: each | {"plots": []} for name, each in slices.items()}
