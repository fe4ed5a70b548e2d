"""What must hold for every task."""

import json
import random
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from examples import EXAMPLES
from making import check, compare, evaluate, source
from slicewise import Configuration, Report, Rules, Settings, Workspace
from slicewise.core.stats.tally import SharedWeights
from slicewise.core.tasks import all_tasks, task_for

AT_HALF = Settings(threshold=0.5, resamples=50)


@pytest.fixture(params=[name for name, each in all_tasks().items() if each.reads_files])
def task(request):
    return all_tasks()[request.param]


@pytest.fixture
def example(task):
    return EXAMPLES[task.name]()


@cache
def read_once(task, *models):
    example = EXAMPLES[task]()
    return check(*(getattr(example, model) for model in models), **example.files)


@pytest.fixture
def evaluation(task):
    """Of the example's baseline."""
    return Workspace().evaluate_files(read_once(task.name, "baseline"))


@pytest.fixture
def checked(task):
    """The files of both of the example's models."""
    return read_once(task.name, "baseline", "candidate")


def compared(checked, **how):
    return Workspace().compare_files(checked, settings=Settings(resamples=100), **how)


def assert_same(table, other):
    """A task that has no such table gives None for both."""
    if table is not other:
        assert_frame_equal(table, other)


def test_the_example_is_recognised_and_both_passes_and_fails(task, evaluation):
    assert evaluation.task == task.name and 0 < evaluation.pass_rate < 1
    task = task_for(evaluation.configuration)  # a dataset of given scores declares its metrics
    assert next(iter(evaluation.values)) == task.metrics[0].key
    assert set(evaluation.values) <= {metric.key for metric in task.metrics}


def test_a_model_compared_with_itself_has_no_flips_and_passes(example):
    comparison = compare(
        example.baseline, example.baseline[::-1], **example.files, slice_by=["side"]
    )
    assert (comparison.flips.broken, comparison.flips.fixed, comparison.flips.p_value) == (0, 0, 1)
    assert (comparison.metrics["change"].dropna() == 0).all()
    assert comparison.verdict.outcome == "pass" and "identical" in comparison.verdict.reason
    assert set(comparison.slices["status"]) == {"no worse"}
    assert comparison.new_false_alarms() is None or comparison.new_false_alarms().empty


def test_row_order_changes_nothing(example, evaluation):
    shuffled = random.Random(0).sample(example.baseline, len(example.baseline))
    assert evaluation.to_dict() == evaluate(shuffled, **example.files).to_dict()


@pytest.mark.long
def test_swapping_the_models_mirrors_the_comparison(task, example, checked):
    forth = compared(checked)
    back = compare(example.candidate, example.baseline, **example.files)
    assert forth.flips.broken == back.flips.fixed > 0 and forth.flips.p_value == back.flips.p_value
    ours, mirrored = (
        forth.metrics[["change", "low", "high"]],
        -back.metrics[["change", "high", "low"]],
    )
    # Where a sample has several units, the interval of a pass rate leans on the baseline's passes.
    leans = (forth.metrics["metric"] == task.pass_rate.key) & (forth.flips.units > forth.samples)
    assert ours[~leans].to_numpy() == pytest.approx(mirrored[~leans].to_numpy(), nan_ok=True)
    assert ours[leans].to_numpy() == pytest.approx(mirrored[leans].to_numpy(), abs=0.005)


def test_a_slice_equals_its_samples_evaluated_alone(task, example):
    checked = read_once(task.name, "baseline")
    dataset = checked.accepted().dataset
    ids = set(dataset.ids[dataset.metadata["side"] == "a"])
    # Left open, the tolerance would follow the spread of whatever ground truth is given.
    how = {
        "settings": AT_HALF,
        "configuration": Configuration(tolerance=3 if task.name == "regression" else None),
    }
    whole = Workspace().evaluate_files(checked, slice_by=["side"], **how)
    alone = evaluate(
        example.of(example.baseline, ids),
        truth=example.only(ids),
        task=example.task,
        **how,
    )
    assert whole.to_dict()["slices"][0]["metrics"] == pytest.approx(alone.values)
    assert_same(
        *(each and each.table for each in (whole.calibration(on="side = a"), alone.calibration()))
    )
    assert_same(whole.confusion("side = a"), alone.confusion())
    assert_same(whole.per_class("side = a"), alone.per_class())
    assert whole.plots("side = a") == alone.plots()


def test_weights_of_one_and_zero_equal_a_slice(evaluation):
    card, keys = evaluation._judged.card, list(evaluation.values)
    every = np.arange(evaluation.samples)
    weighted = card.fold(every, keys)((every % 3 > 0).astype(float)[None, :])
    sliced = card.fold(every[every % 3 > 0], keys)(None)
    assert np.array(list(weighted.values())) == pytest.approx(np.array(list(sliced.values())))


def test_a_metric_on_slices_is_the_same_alone_as_among_the_others(evaluation):
    every = evaluation.metrics_by_slice(["side"])
    for key in evaluation.values:
        alone = evaluation.metrics_by_slice(["side"], metrics=[key])
        pd.testing.assert_frame_equal(alone, every[["slice", "samples", key]])


def test_counts_add_up(checked):
    comparison = compared(checked, slice_by=["side"])
    listed = comparison.new_false_alarms(), comparison.removed_false_alarms()
    assert comparison.false_alarm_flips == (None if listed[0] is None else tuple(map(len, listed)))
    flips, old, new = comparison.flips, comparison.baseline, comparison.candidate
    assert (len(comparison.broken()), len(comparison.fixed())) == (flips.broken, flips.fixed)
    assert comparison.slices[["units", "broken", "fixed"]].sum().tolist() == [
        flips.units,
        flips.broken,
        flips.fixed,
    ]
    assert len(old.failures()) == flips.fixed + flips.both_fail
    assert new.pass_rate - old.pass_rate == pytest.approx(
        (flips.fixed - flips.broken) / flips.units
    )
    if (confusion := old.confusion()) is not None:
        right = confusion["count"][confusion["truth"] == confusion["predicted"]]
        if "pixel_accuracy" in old.values:  # the matrix then counts pixels, and not units
            assert right.sum() / confusion["count"].sum() == old.values["pixel_accuracy"]
        else:
            assert right.sum() == flips.both_pass + flips.broken
        assert old.per_class() is None or old.per_class()["count"].sum() == flips.units
    if calibration := old.calibration():
        assert calibration.table["count"].sum() == calibration.per_class["count"].sum()


@pytest.mark.long
def test_the_same_seed_gives_the_same_json_and_another_seed_other_intervals(example, checked):
    read_again = check(example.baseline, example.candidate, **example.files)
    first, second, other = (
        Workspace().compare_files(files, settings=Settings(resamples=50, seed=seed))
        for files, seed in ((checked, 1), (read_again, 1), (checked, 2))
    )
    assert json.dumps(first.to_dict(), allow_nan=False) == json.dumps(second.to_dict())
    assert first.metrics.equals(second.metrics) and not first.metrics.equals(other.metrics)


@pytest.mark.long
def test_stored_runs_equal_the_files(checked, workspace):
    stored = workspace.datasets.store(checked, "example")
    suite = workspace.suites.get("example")
    runs = [workspace.runs.run(model, suite, slice_by=["side"]) for model in stored.models]
    from_files = workspace.compare_files(checked, slice_by=["side"], settings=AT_HALF)
    reopened = type(workspace)(workspace.path).compare(*runs, settings=AT_HALF)
    assert reopened.to_dict() == from_files.to_dict()
    assert_frame_equal(reopened.broken(), from_files.broken())
    assert_same(reopened.candidate.confusion(), from_files.candidate.confusion())


def test_weights_that_groups_share_fold_as_plain_ones_do(evaluation):
    every = np.arange(evaluation.samples)
    fold = evaluation._judged.card.fold(every, list(evaluation.values))
    shared = SharedWeights.of(np.random.default_rng(0).integers(3, size=(20, 7)) * 1.0, every % 7)
    ours, plain = (np.array(list(fold(each).values())) for each in (shared, np.asarray(shared)))
    assert ours == pytest.approx(plain, nan_ok=True)


@pytest.mark.long
def test_a_ranking_has_the_figures_of_a_comparison(checked):
    how = {"slice_by": ["side"], "settings": Settings(resamples=50)}
    comparison = Workspace().compare_files(checked, **how)
    ranking = Workspace().rank_files(checked, baseline="baseline", **how)
    models = {each["model"]: each for each in ranking.to_dict()["models"]}
    for model in (comparison.baseline, comparison.candidate):
        assert models[model.model]["metrics"] == pytest.approx(model.values)
    assert ranking.verdict_of("candidate") == comparison.verdict
    statuses = {each["name"]: each["status"] for each in models["candidate"]["slices"]}
    assert statuses == dict(comparison.slices[["slice", "status"]].to_numpy())
    assert ranking.best in Report(ranking).html()


@pytest.mark.long
def test_a_recipe_of_equal_seeds_changes_as_one_of_them_does(example, checked):
    models = {"a1": example.baseline, "a2": example.baseline, "b": example.candidate}
    files = {name: source(each, name) for name, each in models.items()}
    seeds = Workspace().check(truth=source(example.truth), inferences=files, task=example.task)
    ranking = Workspace().rank_files(
        seeds, baseline="a", recipes={"a": "a*"}, settings=Settings(resamples=50)
    )
    single = compared(checked)
    result = json.loads(json.dumps(ranking.comparison("b").to_dict(), allow_nan=False))
    assert result["change"]["value"] == pytest.approx(single.change.value)
    assert (result["flips"]["broken"], result["flips"]["fixed"]) == (
        single.flips.broken,
        single.flips.fixed,
    )
    assert result["verdict"] != "pass" or single.verdict.outcome == "pass"


@pytest.mark.long
def test_another_metric_can_be_primary_in_a_stored_suite_and_the_usual_is_guarded(
    evaluation, checked, workspace
):
    usual = evaluation
    chosen = [m for m in usual.known_metrics if m.directed and usual.values[m.key] is not None][1]
    workspace.datasets.store(checked, "d")
    suite = workspace.suites.save("d", "Chosen", rules=Rules(metric=chosen.key))
    runs = [workspace.runs.run(name, suite) for name in ("baseline", "candidate")]
    result = workspace.compare(*runs, settings=Settings(resamples=20))
    assert result.change.metric == chosen.key == workspace.overview.status("d").metric.key
    assert ("safeguard", usual.primary.key) in [(c.kind, c.metric) for c in result.all_checks]
