"""Calling a user's evaluator, and turning what it returns into rows that can be stored."""

import copy
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.arrays import is_among
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Inferences, truth_hashes
from slicewise.core.model.evaluator_evidence import count_changed, results_table
from slicewise.core.model.notes import doubt
from slicewise.core.model.python_objects import in_words
from slicewise.core.model.rules import ALL_SAMPLES
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.files.memory import bulk_reading
from slicewise.core.tasks.pooled_matches import MATCHES
from slicewise.core.tasks.workflow import result_column
from slicewise.sdk.evaluators import EvaluationResults, Evaluator, TestCases
from slicewise.sdk.metrics import sample_metrics
from slicewise.sdk.reporting import Reporting, cases_in
from slicewise.sdk.serialization import encode, from_json, key_of, to_json
from slicewise.sdk.suites import TestSuite
from slicewise.sdk.workflows import Judged, Tested

Triple = tuple[Any, Any, Any]


@dataclass(frozen=True)
class Judge:
    """A user's evaluator together with its configurations."""

    evaluator: Evaluator | Callable[..., EvaluationResults] | None
    configurations: dict[str, Any]  # by name

    @classmethod
    def of(cls, evaluator: Any, configurations: Sequence[Any] | None) -> "Judge":
        """Check an evaluator, and name its configurations. By default they are the evaluator's own.

        Raises:
            SlicewiseError: If it is neither a function, an `Evaluator` instance nor None, two
                configurations have the same name, or a function cannot take its arguments.
        """
        if isinstance(evaluator, type) or not (
            evaluator is None or isinstance(evaluator, Evaluator) or callable(evaluator)
        ):
            raise SlicewiseError(
                "The evaluator must be a function, or an instance of an Evaluator."
            )
        given = configurations or getattr(evaluator, "configurations", ())
        named = {str(each.display_name()): each for each in given}
        if len(named) < len(given):
            raise SlicewiseError(
                "Two configurations have the same display_name(). Tell them apart."
            )
        if callable(evaluator) and not isinstance(evaluator, Evaluator):
            _check_arguments(evaluator, has_configurations=bool(named))
        return cls(evaluator, named or {"": None})

    def copy(self) -> "Judge":
        """Return one that shares no cache with this, so that each model is judged afresh.

        An evaluator's own lists and dicts are copied. A network or a client in it is shared.
        """
        if inspect.isroutine(self.evaluator) or not hasattr(self.evaluator, "__dict__"):
            return self
        try:
            evaluator = copy.copy(self.evaluator)
        except TypeError:  # it refuses to be copied
            return self
        vars(evaluator).update(_with_own_containers(vars(self.evaluator)))
        return replace(self, evaluator=evaluator)


def _argument_count(function: Callable[..., Any]) -> int:
    """Return how many of the five arguments an evaluator function is given."""
    return min(max(len(inspect.signature(function).parameters), 3), 5)


def _check_arguments(function: Callable[..., Any], *, has_configurations: bool) -> None:
    """Refuse an evaluator function that cannot be called, before any inference is made."""
    count = _argument_count(function)
    if has_configurations and count < 5:
        raise SlicewiseError(
            "There are configurations, so the evaluator must take a fifth argument."
        )
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        raise SlicewiseError(
            "An evaluator function takes the samples, the ground truths and the inferences, and "
            "optionally the test cases and a configuration."
        ) from None


def _with_own_containers(value: Any) -> Any:
    """Copy a list, set or dict, and those among a dict's values. Other objects stay shared."""
    if not isinstance(value, dict | list | set):
        return value
    own = copy.copy(value)
    if isinstance(own, dict):
        for key, each in list(own.items()):
            own[key] = _with_own_containers(each)
    return own


def evaluated(tested: Tested, triples: dict[str, Triple]) -> Judged:
    """Call the evaluator on each suite in each configuration, and collect its results.

    Args:
        tested: The model's answers, the suites and the evaluator.
        triples: The sample, ground truth and inference of the suites' answered samples, by id.

    Raises:
        SlicewiseError: If the evaluator's results cannot be used.
    """
    judge: Judge = tested.judge
    passes = [_Pass(judge, name, triples) for name in judge.configurations if judge.evaluator]
    reported = [[each.run(suite, scope) for each in passes] for suite, scope in tested.scopes]
    with bulk_reading():
        answers = {key: from_json(tested.answers[key]) for key in triples}
    places = tested.dataset.ids.get_indexer(pd.Index(list(triples)))
    rows = pd.DataFrame(
        {
            "truth": truth_hashes(tested.dataset)[places],
            "inference": _hashes(tested.answers[key] for key in triples),
            "answer": [in_words(each["inference"]) for each in answers.values()],
            **{name: column for each in passes for name, column in each.columns().items()},
        },
        index=pd.Index(list(triples), dtype="str"),
    )
    descriptions = [{"task": "workflow", "evaluator": each.described()} for each in passes]
    if not descriptions:
        descriptions = [{"task": "workflow"}]
    rows = _with_earlier(rows, descriptions, tested)
    shown = {key: tested.answers[key] for key in rows.index}
    for key, answer in answers.items():
        if details := {k: v for each in passes for k, v in each.details(key).items()}:
            shown[key] = to_json(answer | {"details": details})
    inferences = Inferences(
        ids=rows.index,
        failed=np.zeros(len(rows), dtype=bool),
        rows=rows.reset_index(drop=True).assign(sample=np.arange(len(rows), dtype=np.int32)),
        info={
            "layout": {},
            "configurations": descriptions,
            "notes": [n for each in passes for n in each.notes()],
        },
    )
    return Judged(inferences=inferences, shown=shown, reported=reported)


def _hashes(answers: Iterable[str]) -> Any:
    return pd.util.hash_array(np.array(list(answers), dtype=object), categorize=False)


def _with_earlier(
    rows: pd.DataFrame, descriptions: list[dict[str, Any]], tested: Tested
) -> pd.DataFrame:
    """Keep the results on other suites' samples, unless the inference or the evaluator changed."""
    earlier = tested.earlier() if len(rows) < len(tested.answers) else None
    if earlier is not None and earlier.info["configurations"] == descriptions:
        old = results_table(earlier)
        old = old[is_among(old.index, list(tested.answers))]
        old = old[old["inference"].to_numpy() == _hashes(tested.answers[key] for key in old.index)]
        if not count_changed(old, rows[is_among(rows.index, old.index)]):
            rows = pd.concat([rows, old[~is_among(old.index, rows.index)]])
    return rows.iloc[np.argsort(tested.dataset.ids.get_indexer(rows.index))]


class _Pass:
    """Calls the evaluator in one configuration, and holds its result for each sample."""

    def __init__(self, judge: Judge, name: str, triples: dict[str, Triple]) -> None:
        self._evaluator: Any = judge.evaluator
        self._name, self._configuration, self._triples = name, judge.configurations[name], triples
        self._keys = {id(triple[0]): key for key, triple in triples.items()}
        self._results: dict[str, Any] = {}
        self._conflicts: set[str] = set()
        self._matches: dict[str, str] = {}  # only an evaluator of detections has these two
        self._thresholds: str | None = None

    def run(self, suite: TestSuite, scope: Scope) -> dict[str, Any]:
        """Evaluate one suite, and return the metrics and plots of it and its test cases as JSON."""
        members = {
            suite._case_type(each.name): [
                k for k in scope.dataset.ids[each.samples].tolist() if k in self._triples
            ]
            for each in cases_in(scope)
        }
        members = {case: keys for case, keys in members.items() if keys}
        if not members:  # a baseline that is judged again may lack one of the suites
            return Reporting(scope).as_json()
        results = (
            self._by_class(suite, members)
            if isinstance(self._evaluator, Evaluator)
            else self._by_function(members)
        )
        reporting = Reporting(scope)
        for case, metrics in results.metrics_test_case:
            reporting.add(case.name, metrics)
        for case, plots in results.plots_test_case:
            reporting.add(case.name, plots=plots)
        reporting.add(ALL_SAMPLES, results.metrics_test_suite)
        return reporting.as_json()

    def _by_class(self, suite: TestSuite, members: dict[Any, list[str]]) -> EvaluationResults:
        evaluator, how = self._evaluator, self._configuration
        case_metrics, plots = [], []
        cases = [[self._triples[key] for key in keys] for keys in members.values()]
        evaluator._start_suite(cases, how)
        for (case, keys), triples in zip(members.items(), cases, strict=True):
            found = self._keep_results(
                evaluator.compute_test_sample_metrics(case, triples, how), keys
            )
            if matches := evaluator._matches_of(triples, how):
                self._thresholds = matches.thresholds
                for key, text in zip(keys, matches.texts, strict=True):
                    self._matches.setdefault(key, text)
            case_metrics.append(
                (case, evaluator.compute_test_case_metrics(case, triples, found, how))
            )
            plots.append((case, evaluator.compute_test_case_plots(case, triples, found, how)))
        return EvaluationResults(
            [], case_metrics, plots, evaluator.compute_test_suite_metrics(suite, case_metrics, how)
        )

    def _by_function(self, members: dict[Any, list[str]]) -> EvaluationResults:
        keys = list(dict.fromkeys(key for own in members.values() for key in own))
        lists = map(list, zip(*(self._triples[key] for key in keys), strict=True))
        arguments = [*lists, TestCases(members, self._key_of), self._configuration]
        results = self._evaluator(*arguments[: _argument_count(self._evaluator)])
        if not isinstance(results, EvaluationResults):
            raise SlicewiseError(
                f"An evaluator returns EvaluationResults, and not {quoted(results)}."
            )
        self._keep_results(results.metrics_test_sample, keys)
        return results

    def _key_of(self, sample: Any) -> str:
        return self._keys.get(id(sample)) or key_of(sample)

    def _keep_results(self, returned: Iterable[tuple[Any, Any]], keys: list[str]) -> list[Any]:
        """Keep the samples' metrics, note any conflicts, and return them in the order of `keys`."""
        try:
            found = {self._key_of(sample): own for sample, own in returned}
        except (TypeError, ValueError) as error:
            raise SlicewiseError(
                "An evaluator returns pairs of a sample and its metrics."
            ) from error
        if lacking := [key for key in keys if key not in found]:
            raise SlicewiseError(
                f"The evaluator gave no metrics for {counted(len(lacking), 'sample')}, such as "
                f"{quoted(self._triples[lacking[0]][0])}. Return some for each; a value "
                "may be None."
            )
        for key in keys:
            result = found[key]
            first = self._results.setdefault(key, result)
            if first is not result and to_json(encode(first)) != to_json(encode(result)):
                self._conflicts.add(key)
        return [found[key] for key in keys]

    @cached_property
    def _metrics(self) -> list[dict[str, Any]]:
        if len(kinds := set(map(type, self._results.values()))) > 1:
            raise SlicewiseError(
                "Every sample's metrics must be of one class, in one configuration."
            )
        return sample_metrics(kinds.pop())

    def described(self) -> dict[str, Any]:
        """Return the configuration's name, metrics and fields, as they are stored."""
        return {
            "name": self._name,
            "metrics": self._metrics,
            "fields": encode(self._configuration, identity=True),
            **({"thresholds": self._thresholds} if self._thresholds else {}),
        }

    def columns(self) -> dict[str, Any]:
        """Return each metric's values over the samples, by the name of its stored column."""
        columns = {each["key"]: self._column(each) for each in self._metrics}
        if self._matches:
            columns[MATCHES] = [self._matches[key] for key in self._triples]
        return {result_column(self._name, key): values for key, values in columns.items()}

    def _column(self, metric: dict[str, Any]) -> Any:
        name = metric["key"]
        try:
            values = np.array(
                [getattr(self._results[key], name) for key in self._triples], dtype=float
            )
        except (TypeError, ValueError) as error:
            raise SlicewiseError(f"The metric {quoted(name)} must be a number: {error}.") from None
        if metric["is_pass_rate"] and np.isnan(values).any():
            raise SlicewiseError(
                f"{quoted(name)} says whether a sample passes, so it cannot be None."
            )
        if np.isinf(values).any() or (
            metric["kind"] == "rate" and ((values < 0) | (values > 1)).any()
        ):
            raise SlicewiseError(
                f"The metric {quoted(name)} must be finite, and from 0 to 1 if it is a rate. Give "
                "None where it is undefined."
            )
        return values

    def details(self, key: str) -> dict[str, Any]:
        """Return the fields of a sample's result that are neither numbers nor flags."""
        suffix = f" ({self._name})" if self._name else ""
        result = self._results[key]
        return {name + suffix: encode(getattr(result, name)) for name in self._other_fields}

    @cached_property
    def _other_fields(self) -> list[str]:
        names = (each.name for each in fields(next(iter(self._results.values()))))
        return [name for name in names if name not in [each["key"] for each in self._metrics]]

    def notes(self) -> list[str]:
        """Return a doubt if any sample got different results in different test cases."""
        if not self._conflicts:
            return []
        note = doubt(
            "evaluator",
            f"The evaluator judged {counted(len(self._conflicts), 'sample')} "
            "differently in different test cases. The first result stands for all.",
            "Make a sample's result independent of the test case that it is in.",
        )
        return [note]
