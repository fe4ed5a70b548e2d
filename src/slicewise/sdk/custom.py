"""A workflow that a user defines with three dataclasses."""

import json
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.cluster import spread_over
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import COVERED_BY, Dataset, Record, Records, records_in
from slicewise.core.model.evaluator_evidence import results_table
from slicewise.core.model.python_objects import in_words, locators_in, scalars
from slicewise.core.model.records import RunRecord
from slicewise.core.phrases import quoted
from slicewise.core.readers.files.memory import bulk_reading
from slicewise.sdk import cases, models, suites
from slicewise.sdk.baselines import Named, baselines_of, check_baselines, last_run_of
from slicewise.sdk.evaluator_calls import Judge, evaluated
from slicewise.sdk.narrowing import covering_rows, sample_of
from slicewise.sdk.rejudging import Judging, TestedModel, with_evidence
from slicewise.sdk.running import SampleRun
from slicewise.sdk.serialization import decode, encode, key_of, to_json
from slicewise.sdk.workflows import Judged, Tested, Workflow, with_records
from slicewise.workspace.catalog.names import checked_name
from slicewise.workspace.judged_alike import StoredRun


class CustomWorkflow(Workflow):
    """A workflow with the user's own dataclasses for samples, ground truths and inferences."""

    def __init__(self, name: str, sample: type, truth: type, inference: type) -> None:
        for kind in (sample, truth, inference):
            if not (isinstance(kind, type) and is_dataclass(kind)):
                raise SlicewiseError(
                    f"A workflow is made of three dataclasses, and {quoted(kind)} is none."
                )
        self.name = checked_name(name, "workflow")
        self.datasets = [self.name]
        self.test_sample_type = sample
        self.ground_truth_type = truth
        self.inference_type = inference

    def record_of(self, item: Any) -> tuple[str, Record]:
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise SlicewiseError(
                f"Give each sample with its ground truth, as a pair, not {quoted(item)}."
            )
        sample, truth = _checked(item[0], self.test_sample_type), item[1]
        truth = None if truth is None else _checked(truth, self.ground_truth_type)
        return key_of(sample), (to_json(encode(sample)), to_json(encode(truth)))

    def item_of(self, record: Record) -> tuple[Any, Any]:
        return self.input_of(record), decode(record[1], self.ground_truth_type)

    def input_of(self, record: Record) -> Any:
        return decode(record[0], self.test_sample_type)

    def key_of(self, sample: Any) -> str:
        return key_of(sample)

    def encoded(self, inference: Any) -> Any:
        return encode(_checked(inference, self.inference_type))

    def with_inference(self, record: Record, answer: str) -> tuple[Any, Any, Any]:
        return *self.item_of(record), decode(answer, self.inference_type, "inference")

    def build(self, dataset: str, records: Records) -> Dataset:
        """Build the dataset, with a column to slice by for each number and text in the records."""
        truths = [json.loads(truth) for _, truth in records.values()]
        columns = (
            dict(scalars(json.loads(sample))) | dict(scalars(truth or {}, "truth."))
            for (sample, _), truth in zip(records.values(), truths, strict=True)
        )
        words = ["(none)" if each is None else in_words(each) for each in truths]
        bare = Dataset(
            task="workflow",
            ids=pd.Index(list(records), dtype="str"),
            metadata=pd.DataFrame(index=pd.RangeIndex(len(records))),
            truth=pd.DataFrame({"sample": np.arange(len(records), dtype=np.int32), "value": words}),
            info={"id_column": "id"},
        )
        if any(sample_of(key) != key for key in records):
            # Copies of one image fail together, and must not count as separate evidence.
            truth = bare.truth.assign(**{COVERED_BY: covering_rows(records)})
            bare = replace(bare, truth=truth, info=bare.info | {"group_by": "locator"})
        return with_records(bare, records, columns)

    def judged(self, tested: Tested) -> Judged:
        samples = np.unique(np.concatenate([scope.rows for _, scope in tested.scopes]))
        with bulk_reading():
            triples = {
                key: self.with_inference(record, tested.answers[key])
                for key, record in records_in(tested.dataset, samples).items()
                if key in tested.answers
            }
        return evaluated(tested, triples)


def _checked(value: Any, kind: type) -> Any:
    """Return the value, or raise `SlicewiseError` if it is not an instance of `kind`."""
    # By name, since a notebook that runs a cell again defines its classes again.
    if type(value) is not kind and kind.__name__ not in [
        each.__name__ for each in type(value).__mro__
    ]:
        raise SlicewiseError(f"The workflow takes a {kind.__name__} here, and not {quoted(value)}.")
    return value


def define_workflow(
    name: str, test_sample_type: type, ground_truth_type: type, inference_type: type
) -> tuple[CustomWorkflow, type[cases.TestCase], type[suites.TestSuite], type[models.Model]]:
    """Define a workflow from three dataclasses.

    Args:
        name: The name of the workflow, and of the dataset that holds its test cases.
        test_sample_type: The dataclass of a model's input.
        ground_truth_type: The dataclass of the expected answer.
        inference_type: The dataclass of a model's output.

    Returns:
        The workflow, and its `TestCase`, `TestSuite` and `Model` classes.

    Raises:
        SlicewiseError: If a type is not a dataclass, or the name cannot be used.
    """
    defined = CustomWorkflow(name, test_sample_type, ground_truth_type, inference_type)

    class TestCase(cases.TestCase):
        workflow = defined

    class TestSuite(suites.TestSuite):
        workflow, _case_type = defined, TestCase

    class Model(models.Model):
        workflow = defined

    return defined, TestCase, TestSuite, Model


class TestRun(SampleRun):
    """A test in which your own loop makes the inferences, in batches or with several workers.

    Call it as `TestRun(model, *suites, evaluator)`. Each inference is stored as it is added.
    Leaving the `with` block calls the evaluator, stores a run on each suite, and puts them in
    `runs`.

    Args:
        model: The model to test.
        test_suites: The suites, and after them the evaluator and its configurations, if any.
        test_suite: A suite given by keyword, which comes before the others.
        evaluator: An `Evaluator`, or a function that returns `EvaluationResults`.
        configurations: The evaluator's configurations. Each has results of its own.
        reset: Whether to discard the model's stored inferences on these suites and infer them
            again.
        baselines: The runs that the evaluator also judges, as records, ids, or names such as
            "production". By default they are the run in production, the milestone, the last run of
            another model, and further runs for up to ten seconds.
    """

    def __init__(
        self,
        model: models.Model,
        *test_suites: Any,
        test_suite: suites.TestSuite | None = None,
        evaluator: Any = None,
        configurations: Sequence[Any] | None = None,
        reset: bool = False,
        baselines: Named | None = None,
    ) -> None:
        check_baselines(baselines)
        self._baselines = baselines
        test_suites = (*filter(None, [test_suite]), *test_suites)
        tested = [each for each in test_suites if isinstance(each, suites.TestSuite)]
        if len(others := test_suites[len(tested) :]) > 2:
            raise SlicewiseError(
                "Give the model, the suites, the evaluator and its configurations."
            )
        evaluator = others[0] if others else evaluator
        configurations = others[1] if len(others) > 1 else configurations
        if not isinstance(model.workflow, CustomWorkflow):
            raise SlicewiseError(f"Use the `test` of the module for {model.workflow.name.lower()}.")
        super().__init__(model, tested, Judge.of(evaluator, configurations), reset=reset)
        self.evaluator = evaluator
        self.configurations = [e for e in self._judge.configurations.values() if e is not None]

    def _judged(self, tested: Tested) -> Judged:
        """Judge the model, and then its baselines with the same evaluator."""
        if tested.judge.evaluator is None:
            return super()._judged(tested)
        unused: Judge = tested.judge.copy()
        judged = super()._judged(tested)
        others: list[StoredRun] = []

        def judge_again(run: StoredRun) -> Judging:
            others.append(run)
            answers = dict(zip(run.answers.index.tolist(), run.answers.tolist(), strict=True))
            other = replace(tested, answers=answers, earlier=lambda: None, judge=unused.copy())
            again = self._workflow.judged(other)
            return Judging(results_table(again.inferences), again.reported)

        workspace, dataset, name = self._home.workspace, self._home.name, self.model.name
        model = TestedModel(
            name=name,
            dataset=tested.dataset,
            samples=pd.Index(list(self._rows), dtype="str"),
            judging=Judging(results_table(judged.inferences), judged.reported),
            last_run=last_run_of(workspace, dataset, name),
        )
        with baselines_of(workspace, dataset, name, self._baselines) as baselines:
            reported = with_evidence(model, baselines, judge_again)
        if others and _names_own_files(judged):
            # The evaluator cannot know that it judged other models, and may have written their
            # files, such as masks of errors, over this model's. One more pass restores them.
            self._workflow.judged(replace(tested, earlier=lambda: None, judge=unused.copy()))
        return replace(judged, reported=reported)


def _names_own_files(judged: Judged) -> bool:
    """Return whether the evaluator's results for some sample hold a mask or an asset."""
    answers = (json.loads(text) for text in judged.shown.values() if '"locator"' in text)
    return any(any(locators_in(each.get("details"))) for each in answers)


def test(
    model: models.Model,
    *test_suites: Any,
    test_suite: suites.TestSuite | None = None,
    evaluator: Any = None,
    configurations: Sequence[Any] | None = None,
    reset: bool = False,
    executor: Executor | None = None,
    scheduler: str | None = None,
    baselines: Named | None = None,
) -> list[RunRecord]:
    """Run a model on the samples that have no inference yet, and store a run on each suite.

    Call it as `test(model, *suites, evaluator)`.

    The evaluator also judges the stored inferences of other models, so that a comparison can score
    both of its runs by one evaluator.

    Args:
        model: The model to test.
        test_suites: The suites, and after them the evaluator and its configurations, if any.
        test_suite: A suite given by keyword, which comes before the others.
        evaluator: An `Evaluator`, or a function that returns `EvaluationResults`.
        configurations: The evaluator's configurations. Each has results of its own.
        reset: Whether to discard the model's stored inferences on these suites and infer them
            again.
        executor: An executor to make the calls to the model. By default they run in this thread.
        scheduler: The address of a Dask scheduler whose workers make those calls instead.
        baselines: The runs that the evaluator also judges, as records, ids, or names such as
            "production". By default they are the run in production, the milestone, the last run of
            another model, and further runs for up to ten seconds.

    Returns:
        One run for each suite, in order.

    Raises:
        SlicewiseError: If the model has no inference on a suite, the evaluator's results cannot be
            used, or a baseline that was named is not there. The inferences are kept.
    """
    run = TestRun(
        model,
        *test_suites,
        test_suite=test_suite,
        evaluator=evaluator,
        configurations=configurations,
        reset=reset,
        baselines=baselines,
    )
    with spread_over(scheduler, executor) as workers:
        return run.run(workers)


test.__test__ = False  # type: ignore[attr-defined]
