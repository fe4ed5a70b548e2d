"""`Ranking`: many models side by side, with their ties, their verdicts and the matrix of slices."""

from collections.abc import Collection
from dataclasses import asdict, replace
from itertools import product
from threading import RLock
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.ranking.contest import AnyComparison, Contest
from slicewise.core.analysis.ranking.entries import Entry
from slicewise.core.analysis.ranking.matrix import matrix_of
from slicewise.core.analysis.ranking.order import Standing, standings, value_of
from slicewise.core.analysis.scoring.weighting import Weighting, weighting_as_json
from slicewise.core.analysis.verdict.doubts import Doubt
from slicewise.core.analysis.verdict.outcome import Verdict
from slicewise.core.arrays import json_rows, or_none
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Condition
from slicewise.core.model.notes import Note, as_notes, warning
from slicewise.core.model.rules import SliceBy, combinations
from slicewise.core.model.settings import settings_as_json
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.stats.pareto import on_pareto_front
from slicewise.core.tasks.metrics import Metric, metric_named

_FIGURES = ["value", "low", "high", "gap", "gap_low", "gap_high"]


class Ranking:
    """Any number of models in order of one metric, each with a verdict if there is a baseline.

    `Workspace.rank` and `Workspace.rank_files` return one. The seeds of a recipe count as one
    model, whose figures are the means of theirs. Each figure is computed when it is first asked
    for. Methods take a model by its name in `models`, and raise `SlicewiseError` for another.

    Attributes:
        task: The task's name.
        configuration: The options with which the task judged the models.
        rules: The rules that apply, with any overrides from the settings.
        settings: The settings, with the margin and the grouping that apply.
        primary: The primary metric, which the verdicts rest on.
        metric: The metric that the models are ranked by.
        metrics: All that any of the models has.
        baseline: The name of the model that the others get a verdict against, or None.
        samples: The number of samples in the suite.
        weighting: The sample weights that every metric is weighted by, or None without any.
    """

    def __init__(self, contest: Contest, metric: str | None = None) -> None:
        self._contest, task, scope = contest, contest.task, contest.scope
        self.task, self.configuration, self.primary = task.name, task.configuration, contest.primary
        self.rules, self.samples = scope.rules, len(scope.samples)
        self.weighting = Weighting.of(scope)
        self.settings = replace(
            contest.settings, margin=self.rules.margin, group_by=self.rules.group_by
        )
        self.baseline = contest.baseline.name if contest.baseline else None
        cards = [model.card for entry in contest.entries for model in entry.judged]
        self.metrics = list(dict.fromkeys(each for card in cards for each in card.metrics))
        self.metric = self._metric(metric) if metric else self.primary
        if not self.metric.directed and self.metric != self.primary:
            raise SlicewiseError(
                f"Neither way is better for {quoted(self.metric.key)}, so nothing can be ranked by "
                "it. Choose another metric."
            )
        self._by_metric = {self.metric: self}
        self._matrices: dict[object, pd.DataFrame] = {}
        self._making_a_matrix = {False: RLock(), True: RLock()}  # by whether it is tested
        self._values: dict[tuple[Entry, Metric], float] = {}

    def by(self, metric: str) -> "Ranking":
        """Return the ranking of the same models by the metric with this key.

        Raises:
            SlicewiseError: If there is no such metric, or neither way is better for it.
        """
        if (chosen := self._metric(metric)) not in self._by_metric:
            self._by_metric[chosen] = Ranking(self._contest, chosen.key)
        return self._by_metric[chosen]

    @cached_property
    def standings(self) -> list[Standing]:
        """Where each model stands, in the order of `models`."""
        return standings(self._contest, self.metric)

    @cached_property
    def models(self) -> pd.DataFrame:
        """A table of the models, the best first and those that do not rank last.

        `low` and `high` bound the 95% interval of `value`. `gap` is the difference from the best,
        and has a paired interval. A model is `tied_with_best` unless it is shown to be worse, after
        a correction over all pairs. `not_ranked` says why a model has no `rank`.
        """
        rows = [
            {
                "rank": each.rank,
                "model": each.entry.name,
                "run": each.entry.members[0].run if len(each.entry.members) == 1 else None,
                "seeds": len(each.entry.members),
                "value": each.value,
                **dict(zip(("low", "high"), each.interval or (None, None), strict=True)),
                "gap": each.gap,
                **dict(
                    zip(("gap_low", "gap_high"), each.gap_interval or (None, None), strict=True)
                ),
                "tied_with_best": each.is_tied,
                "in_production": any(member.is_in_production for member in each.entry.members),
                "missing": each.entry.missing,
                "not_ranked": each.not_ranked,
            }
            for each in self.standings
        ]
        whole_numbers = dict.fromkeys(["rank", "run", "missing"], "Int64")
        types = dict.fromkeys(_FIGURES, float) | whole_numbers | {"not_ranked": "str"}
        return pd.DataFrame(rows).astype(types)

    @property
    def best(self) -> str | None:
        """The name of the best model, or None if none ranks."""
        first = self.standings[0]
        return first.entry.name if first.rank else None

    @property
    def tied(self) -> list[str]:
        """The names of the best model, and of those that are not shown to be worse than it."""
        return [each.entry.name for each in self.standings if each.is_tied]

    def verdict_of(self, model: str) -> Verdict | None:
        """Return a model's verdict against the baseline, or None for the baseline or without one.

        It is that of `comparison`, except that a pass must also hold after a correction for the
        number of candidates. It runs the search for regressed slices, which can take time.
        """
        return self._contest.verdict(self._entry(model))

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """The verdict of each model that has one, in the order of `models`."""
        found = {each.entry.name: self._contest.verdict(each.entry) for each in self.standings}
        return {name: verdict for name, verdict in found.items() if verdict}

    def is_verdict_ready(self, model: str) -> bool:
        """Return whether a model's verdict has been worked out, so that it takes no time."""
        return self._contest.is_verdict_ready(self._entry(model))

    def comparison(self, model: str) -> AnyComparison | None:
        """Return a model's comparison with the baseline, or None if they cannot be compared."""
        return self._contest.comparisons.get(self._entry(model))

    def evaluations(self, model: str) -> list[Evaluation]:
        """Return a model's evaluation, or one for each seed. None is there if it is not scored."""
        entry = self._entry(model)
        return [self._contest.evaluation(each) for each in entry.members] if entry.scored else []

    @property
    def single_models(self) -> dict[str, Evaluation]:
        """The evaluation of each model that ranks, the best first. Recipes are left out."""
        entries = (each.entry for each in self.standings if each.rank)
        return {
            e.name: self._contest.evaluation(e.members[0]) for e in entries if len(e.members) == 1
        }

    def doubts(self, model: str) -> list[Doubt]:
        """Return the unconfirmed reasons to distrust a model's files, and so its rank."""
        every = [doubt for each in self.evaluations(model) for doubt in each.doubts]
        every += self._doubts_beside_others.get(model, [])
        return [
            each for each in dict.fromkeys(every) if each.about == "model" and not each.is_confirmed
        ]

    @cached_property
    def _doubts_beside_others(self) -> dict[str, list[Doubt]]:
        """For each model, the signs that it cannot be compared with the best, such as its judge.

        The best is set beside all the others, since its rank rests on each of them.
        """
        ranked = [each.entry.name for each in self.standings if each.rank]
        found = {}
        for name in ranked:
            rivals = ranked[1:] if name == ranked[0] else ranked[:1]
            by_kind: dict[str, Doubt] = {}
            for own, rival in product(self.evaluations(name), rivals):
                for each in own.doubts_beside(self.evaluations(rival)[0]):
                    by_kind.setdefault(each.note.key, _naming(each, rival))
            found[name] = list(by_kind.values())
        return found

    def value(self, model: str, metric: str) -> float | None:
        """Return one model's value of a metric, or None if it is undefined.

        Args:
            model: The model's name, as `models` has it.
            metric: The metric's key.
        """
        key = self._entry(model), self._metric(metric)
        if key not in self._values:
            self._values[key] = value_of(key[0], self._contest.scope.slice_of(None), key[1])
        return or_none(self._values[key])

    @property
    def slice_names(self) -> list[str]:
        """The names of the suite's slices. Unlike `matrix`, this computes nothing."""
        return [each.name for each in self._contest.scope.slices]

    def conditions_by(self, slice_by: SliceBy) -> dict[str, Condition]:
        """Return the condition of each slice that `matrix` has for `slice_by`, by its name."""
        return self._contest.scope.conditions_by(slice_by)

    def matrix(
        self, metric: str | None = None, *, slice_by: SliceBy = (), tested: bool = True
    ) -> pd.DataFrame:
        """Return a table with a row for each model on each slice, "All samples" first.

        It holds the baseline and the models that rank, in that order.

        Args:
            metric: The metric's key. By default, the one that the models are ranked by.
            slice_by: Columns with a slice for each value, in place of the suite's slices. These
                are for exploring, and do not affect the verdicts.
            tested: Whether to test each change. Without that, no resampling is needed.

        Returns:
            The columns `slice`, `model`, `samples` and `value`, then the `change` against the
            baseline with its 95% interval from `low` to `high`. `status` is as in
            `Comparison.slices`, and is missing where nothing was tested.
        """
        key = self._matrix_key(metric, slice_by, tested)
        if key not in self._matrices:
            shown = [each.entry for each in self.standings if each.rank or each.entry.is_baseline]
            shown.sort(key=lambda entry: not entry.is_baseline)
            with self._making_a_matrix[tested]:
                if key not in self._matrices:  # another browser may have asked first
                    self._matrices[key] = matrix_of(
                        self._contest, shown, key[0], slice_by, tested=tested
                    )
        return self._matrices[key]

    def is_matrix_ready(self, metric: str | None = None, *, slice_by: SliceBy = ()) -> bool:
        """Return whether `matrix` needs no resampling for these arguments, and so is quick."""
        key = self._matrix_key(metric, slice_by, True)
        is_quick = key[0].is_pass_rate or self.rules.exact or self.baseline is None
        return bool(is_quick) or key in self._matrices

    @property
    def numbers(self) -> list[str]:
        """The keys in the models' metadata, such as `latency`, that hold a number for any model."""
        entries = self._contest.entries
        keys = dict.fromkeys(key for e in entries for each in e.members for key in each.metadata)
        keys.pop("seed", None)
        return [key for key in keys if any(not np.isnan(entry.number(key)) for entry in entries)]

    def trade_off(self, x: str, y: str, *, higher_is_better: Collection[str] = ()) -> pd.DataFrame:
        """Return two figures of each model that ranks, and whether it is on their Pareto front.

        Args:
            x: The key of a metric or of one of `numbers`. A metric wins where both have the key.
            y: The key of the second figure, in the same form.
            higher_is_better: The `numbers` of which more is better, such as a throughput. Of the
                others less is, as of a latency. Of a metric with no direction, nearer to 0 is.

        Returns:
            The columns `model`, `x`, `y` and `on_front`. A model is on the front unless another is
            as good in both figures, and better in one.

        Raises:
            SlicewiseError: If a key is neither a metric's nor a number's.
        """
        entries = [each.entry for each in self.standings if each.rank]
        table, goodness = pd.DataFrame({"model": [each.name for each in entries]}, dtype="str"), []
        for axis, key in (("x", x), ("y", y)):
            if key in self.numbers and key not in [each.key for each in self.metrics]:
                values = np.array([entry.number(key) for entry in entries])
                goodness.append(values if key in higher_is_better else -values)
            else:
                metric = self._metric(key)
                values = np.array([self.value(each.name, key) for each in entries], dtype=float)
                signed = values if metric.higher_is_better else -values
                goodness.append(signed if metric.directed else -np.abs(values))
            table[axis] = values
        return table.assign(on_front=on_pareto_front(*goodness))

    @cached_property
    def notes(self) -> list[Note]:
        """The doubts about any model's files, and what the ranking leaves out."""
        entries, notes = [each.entry for each in self.standings if each.rank], list[str]()
        for entry in self._contest.entries:
            for evaluation in self.evaluations(entry.name):
                notes += evaluation.notes
            notes += [each.note for each in self._doubts_beside_others.get(entry.name, [])]
            notes += self._cost_warnings(entry.name)
        if entries and (missing := entries[0].missing):
            notes.append(
                warning(f"No model has an inference for {counted(missing, 'sample')} of the suite.")
            )
        single = [entry.name for entry in entries if len(entry.members) == 1]
        alike = [each.members[0].metadata.get("recipe") for each in entries if each.name in single]
        if any(recipe and alike.count(recipe) > 1 for recipe in alike):
            notes.append(
                warning(
                    "Some of these models are seeds of one recipe, and are ranked one by one.",
                    "To judge a recipe, rank its seeds as one.",
                )
            )
        if len(single) == len(entries):
            notes.append("Each model is one seed, so the luck of training is not covered.")
        elif single:
            notes.append(f"With one seed, the luck of training is not covered: {examples(single)}.")
        return as_notes(notes)

    def to_dict(self) -> dict[str, Any]:
        """Return the results as `slicewise rank --json` prints them."""
        cells = dict(list(self.matrix().groupby("model", sort=False)))
        models = []
        for row, standing in zip(json_rows(self.models), self.standings, strict=True):
            name, own = row["model"], cells.get(row["model"])
            verdict, comparison = self.verdict_of(name), self.comparison(name)
            slices = [] if own is None else json_rows(own[1:].drop(columns="model"))
            models.append(
                row
                | {
                    "seeds": [each.name for each in standing.entry.members],
                    "metrics": {each.key: self.value(name, each.key) for each in self.metrics},
                    "verdict": verdict and verdict.outcome,
                    "reason": verdict and str(verdict.reason),
                    "change": comparison and asdict(comparison.change),
                    "slices": [{"name": each.pop("slice"), **each} for each in slices],
                    "doubts": [each.to_dict() for each in self.doubts(name)],
                }
            )
        return {
            "task": self.task,
            "metric": self.metric.key,
            "configuration": self.configuration.to_dict(),
            "samples": self.samples,
            **weighting_as_json(self.weighting),
            "baseline": self.baseline,
            "models": models,
            "settings": settings_as_json(self.settings),
            "rules": self.rules.to_dict(),
            "notes": [*map(str, self.notes)],
        }

    def _cost_warnings(self, model: str) -> list[Note]:
        """Return a warning if a model passes, though it is far slower or dearer."""
        comparison = self.comparison(model)
        if not isinstance(comparison, Comparison) or not comparison.cost_warnings:
            return []
        verdict = self.verdict_of(model)
        has_passed = verdict is not None and verdict.outcome == "pass"
        return [note.about(model) for note in comparison.cost_warnings if has_passed]

    def _matrix_key(
        self, metric: str | None, slice_by: SliceBy, tested: bool
    ) -> tuple[Metric, object, bool]:
        chosen = self._metric(metric) if metric else self.metric
        return chosen, tuple(combinations(slice_by)), tested

    def _metric(self, key: str) -> Metric:
        return metric_named(key, self.metrics, "a ranking")

    def _entry(self, model: str) -> Entry:
        entries = self._contest.entries
        for entry in entries:
            if entry.name == model:
                return entry
        known = examples((each.name for each in entries), 20)
        raise SlicewiseError(f"The ranking has no model {quoted(model)}. It has: {known}.")


def _naming(doubt: Doubt, rival: str) -> Doubt:
    """Return a doubt with the name of the model that it calls "the other model"."""
    note = doubt.note
    finding = note.finding.replace("the other model", rival)
    named = Note(finding, level=note.level, remedy=note.remedy, key=note.key, file=note.file)
    return replace(doubt, note=named)
