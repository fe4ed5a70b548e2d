"""Finding the stored dataset that some files are for."""

import numpy as np
import pandas as pd
import pytest

from examples import EXAMPLES
from making import check, source
from slicewise.core.tasks import task_named

NAMES = [f"photo-{number}" for number in range(40)]
LABELS = ["cat", "dog"] * 20


def table(name="file.csv", **columns):
    return source(pd.DataFrame(columns), name)


def store(workspace, name, **columns):
    workspace.datasets.store(workspace.check(truth=table(**columns)), name)


def found(workspace, *inferences, **files):
    matches = workspace.matching_datasets(*inferences, **files)
    return [(each.dataset.name, each.matched, each.is_certain) for each in matches]


def test_named_ids_find_their_dataset_among_others(workspace):
    store(workspace, "pets", id=NAMES, label=LABELS)
    store(workspace, "others", id=[f"x{name}" for name in NAMES], label=LABELS)
    store(workspace, "weights", id=NAMES, target=np.arange(40) + 0.5)
    model = table(id=NAMES[:3:-1], prediction=LABELS[:36])
    assert found(workspace, model) == [("pets", 36, True)]
    assert str(workspace.matching_datasets(model)[0]) == "36 of the 40 ids of 'pets' match."
    assert found(workspace, table(id=NAMES, prediction=np.arange(40) + 0.25))[0][0] == "weights"
    assert found(workspace, table(id=["a", "b"], prediction=["cat", "dog"])) == []


def test_ids_that_the_dataset_lacks_leave_it_to_the_user(workspace):
    store(workspace, "pets", id=NAMES[:30], label=LABELS[:30])
    (match,) = workspace.matching_datasets(table(id=NAMES, prediction=LABELS))
    assert (match.matched, match.unknown, match.is_certain) == (30, 10, False)


def test_two_datasets_with_the_same_ids_are_told_apart_only_by_their_truth(workspace):
    store(workspace, "first", id=NAMES, label=LABELS)
    store(workspace, "second", id=NAMES, label=["dog", *LABELS[1:]])
    bare = table(id=NAMES, prediction=LABELS)
    assert found(workspace, bare) == [("second", 40, False), ("first", 40, False)]
    labelled = table(id=NAMES, truth=LABELS, prediction=LABELS[::-1])
    assert found(workspace, labelled) == [("first", 40, True), ("second", 40, False)]


@pytest.mark.parametrize("ids", [{"id": range(40)}, {"id": range(1, 41)}, {}])
def test_running_numbers_and_rows_are_certain_only_with_the_same_truth(workspace, ids):
    store(workspace, "pets", **ids, label=LABELS)
    model = table(**ids, prediction=LABELS)
    assert found(workspace, model) == [("pets", 40, False)]
    assert found(workspace, model, truth=table(**ids, label=LABELS)) == [("pets", 40, True)]
    assert found(workspace, model, truth=table(**ids, label=LABELS[::-1])) == []


def test_truth_that_differs_is_offered_and_never_certain(workspace):
    store(workspace, "pets", id=NAMES, label=LABELS)
    for truth, words in (
        (table(id=NAMES, label=["dog", *LABELS[1:]]), "differs on 1 sample."),
        (table(id=NAMES[2:], label=LABELS[2:]), "lacks 2 samples."),
        (table(id=[*NAMES, "new"], label=[*LABELS, "cat"]), "have 1 sample that it lacks."),
    ):
        (match,) = workspace.matching_datasets(truth=truth)
        assert not match.is_certain and match.has_same_truth is False and words in str(match)
    assert found(workspace, truth=table(id=NAMES[::-1], y=LABELS[::-1])) == [("pets", 40, True)]


def test_a_file_that_needs_a_correction_still_finds_its_dataset(workspace):
    store(workspace, "pets", id=NAMES, label=LABELS)
    model = table(id=NAMES, seen=LABELS, other=LABELS)
    assert workspace.check(inferences={"m": model}, dataset="pets").error
    assert found(workspace, model) == [("pets", 40, True)]
    assert found(workspace, source(b"\x00\x01\x02", "broken.parquet")) == []


@pytest.mark.parametrize("task", EXAMPLES)
def test_every_tasks_files_find_their_dataset(workspace, task):
    example = EXAMPLES[task]()
    workspace.datasets.store(check(example.baseline, **example.files), "d")
    assert task_named(task).reads_files
    model, truth = source(example.candidate), source(example.files.get("truth"))
    assert [name for name, _, _ in found(workspace, model)] == ["d"]
    (match,) = workspace.matching_datasets(model, truth=truth)
    assert match.has_same_truth and match.is_certain


def test_the_truth_finds_the_oldest_of_many_datasets_that_are_numbered_alike(workspace):
    labels = np.random.default_rng(0).choice(["cat", "dog", "bird"], (10, 40))
    for number, own in enumerate(labels):
        store(workspace, f"d{number}", id=range(40), label=own)
    assert found(workspace, truth=table(id=range(40), label=labels[0])) == [("d0", 40, True)]


def test_a_trec_run_finds_its_queries(workspace):
    qrels = source("q1 0 d1 1\nq2 0 d2 1\nq3 0 d1 1\n", "qrels.txt")
    workspace.datasets.store(workspace.check(truth=qrels), "search")
    run = source("q1 Q0 d1 1 0.9 a\nq1 Q0 d2 2 0.5 a\nq2 Q0 d2 1 0.8 a\n", "run.txt")
    assert found(workspace, run) == [("search", 2, True)]
