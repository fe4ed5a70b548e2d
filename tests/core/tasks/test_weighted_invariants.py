"""What must hold for every task under sample weights."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from examples import EXAMPLES
from making import source
from slicewise import Settings, Upload, Workspace
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.model.data import Inferences
from slicewise.core.stats.tally import SharedWeights
from slicewise.core.tasks import all_tasks, judge

TASKS = [name for name, each in all_tasks().items() if each.reads_files]


@cache
def imported(task):
    """A task's example, with whole weights from 0 to 3 in a file of metadata."""
    example = EXAMPLES[task]()
    models = {"old": source(example.baseline, "old"), "new": source(example.candidate, "new")}
    files = {"truth": source(example.truth), "task": example.task}
    ids = Workspace().check(**files, inferences=models).accepted().dataset.ids
    weights = pd.DataFrame({"id": ids, "w": np.random.default_rng(0).integers(4, size=len(ids))})
    if example.metadata is not None:
        weights = weights.merge(example.metadata)
    metadata = Upload(source(weights, "weights.csv"), columns={"weight": "w"})
    return Workspace().check(**files, inferences=models, metadata=metadata).accepted()


def evaluated(dataset, inferences):
    subject = Subject(name="model", outcomes=judge(dataset, inferences))
    return Evaluation(subject, Scope.whole(dataset).sliced_by(["side"]), Settings())


def with_weights(dataset, weights):
    return replace(dataset, metadata=dataset.metadata.assign(w=weights))


def unweighted(dataset):
    return replace(dataset, info={k: v for k, v in dataset.info.items() if k != "weight_column"})


def really_repeated(dataset, inferences):
    """The dataset and a model's inferences, with each sample there as often as its weight says."""
    originals = np.repeat(np.arange(len(dataset)), dataset.weights.astype(int))
    copies = pd.DataFrame({"sample": originals, "copy": np.arange(len(originals), dtype=np.int32)})

    def repeated(rows):
        merged = copies.merge(rows, on="sample")
        return merged.assign(sample=merged.pop("copy"))[rows.columns]

    ids, rows = pd.Index(copies["copy"].astype("str")), inferences.aligned(dataset)[1]
    metadata = dataset.metadata.iloc[originals].reset_index(drop=True)
    failed = np.zeros(len(ids), dtype=bool)
    return (
        replace(unweighted(dataset), ids=ids, metadata=metadata, truth=repeated(dataset.truth)),
        Inferences(ids=ids, failed=failed, rows=repeated(rows), info=inferences.info),
    )


def figures(table, *, without=()):
    numbers = table.drop(columns=list(without), errors="ignore").select_dtypes("number")
    return pytest.approx(numbers.to_numpy(), nan_ok=True, abs=1e-9)


def assert_same_figures(ours, theirs, *, without=()):
    if ours is not theirs:  # a task that has no such table gives None for both
        assert figures(ours, without=without).expected == figures(theirs, without=without)


@pytest.mark.long
@pytest.mark.parametrize("task", TASKS)
def test_whole_weights_equal_really_repeated_rows(task):
    dataset, model = imported(task).dataset, imported(task).inferences["old"]
    ours, theirs = evaluated(dataset, model), evaluated(*really_repeated(dataset, model))
    assert ours.values == pytest.approx(theirs.values)
    assert ours.values != pytest.approx(evaluated(unweighted(dataset), model).values)
    assert ours.pass_rate == pytest.approx(theirs.pass_rate)
    assert ours.threshold == theirs.threshold
    assert_same_figures(ours.metrics_by_slice(), theirs.metrics_by_slice(), without=["samples"])
    assert_same_figures(*(e.slices[["value", "pass_rate", "gap"]] for e in (ours, theirs)))
    for key in {"selection_rate", "error_rate", "ece"} & {each.key for each in ours.figures}:
        values = [each.gaps("side", key).figures_of("a") for each in (ours, theirs)]
        assert values[0] == pytest.approx(values[1])
    if ours.has_objects:
        assert_same_figures(ours.precision_recall(), theirs.precision_recall())
    if (errors := ours.error_types()) is not None:
        assert_same_figures(errors[["cost"]], theirs.error_types()[["cost"]])
    if (classes := theirs.per_class()) is not None:
        own = ours.per_class().set_index("class").loc[classes["class"]]
        assert_same_figures(own, classes, without=["count"])
    if (confusion := ours.confusion()) is not None:
        weights = confusion["weight"][confusion["weight"] > 0]
        assert weights.tolist() == theirs.confusion()["count"].tolist()
    if calibration := ours.calibration():
        expected = theirs.calibration()
        assert (calibration.ece, calibration.mce) == pytest.approx((expected.ece, expected.mce))
        assert calibration.table["weight"].tolist() == expected.table["count"].tolist()
        assert_same_figures(calibration.per_class[["ece"]], expected.per_class[["ece"]])


@pytest.mark.parametrize("task", TASKS)
def test_the_scale_of_the_weights_changes_no_rate(task):
    dataset, model = imported(task).dataset, imported(task).inferences["old"]
    uneven = np.random.default_rng(1).lognormal(size=len(dataset))
    pairs = [
        (with_weights(dataset, uneven), with_weights(dataset, uneven * 1e-6)),
        (unweighted(dataset), with_weights(dataset, 0.1)),
    ]
    for pair in pairs:
        one, other = (evaluated(each, model) for each in pair)
        keys = [m.key for m in one._judged.card.metrics if m.kind != "count"]
        assert [one.values[k] for k in keys] == pytest.approx([other.values[k] for k in keys])


@pytest.mark.parametrize("task", TASKS)
def test_resamples_that_groups_share_are_weighted_as_plain_ones_are(task):
    evaluation = evaluated(imported(task).dataset, imported(task).inferences["old"])
    every = np.arange(evaluation.samples)
    fold = evaluation._judged.fold(every, list(evaluation.values))
    shared = SharedWeights.of(np.random.default_rng(0).integers(3, size=(3, 7)) * 1.0, every % 7)
    ours, plain = (np.array(list(fold(each).values())) for each in (shared, np.asarray(shared)))
    assert ours == pytest.approx(plain, nan_ok=True)


@pytest.mark.long
@pytest.mark.parametrize("task", TASKS)
def test_a_weighted_comparison_says_so_and_still_counts_its_flips(task):
    dataset, models = imported(task).dataset, imported(task).inferences
    settings = Settings(resamples=20, threshold=0.5)
    subjects = [Subject(name=name, outcomes=judge(dataset, each)) for name, each in models.items()]
    comparison = Comparison(*subjects, Scope.whole(dataset).sliced_by(["side"]), settings)
    result = json.loads(json.dumps(comparison.to_dict(), allow_nan=False))
    assert result["weights"]["column"] == result["baseline"]["weights"]["column"] == "w"
    assert "weighted by 'w'" in result["reason"]
    assert "w" not in comparison.attributes()
    flips, old, new = result["flips"], comparison.baseline, comparison.candidate
    assert (flips["broken"], flips["fixed"]) == (len(comparison.broken()), len(comparison.fixed()))
    change = new.pass_rate - old.pass_rate
    assert flips["fixed_share"] - flips["broken_share"] == pytest.approx(change)
    assert comparison.change.candidate == pytest.approx(new.values[comparison.primary.key])
