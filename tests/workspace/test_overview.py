"""What is in production on each dataset, and which candidates wait."""

import numpy as np
import pytest

from making import answers, source
from projects import share
from slicewise import Rules, metamorphic
from slicewise.core.model.conditions import OneOf


def add(workspace, name, wrong, *, samples=600, suite="All samples"):
    table = answers(np.arange(600) >= wrong, side=["a", "b"] * 300)[:samples]
    dataset = "d" if workspace.datasets.all() else None
    check = workspace.check(inferences={name: source(table)}, dataset=dataset)
    workspace.datasets.store(check, "d", replace=True)
    return workspace.runs.run(name, workspace.suites.get("d", suite))


def waiting(workspace):
    status = workspace.overview.status("d")
    verdicts = (workspace.overview.verdict(status, each) for each in status.waiting)
    return [(e.run.model, v and v.outcome) for e, v in zip(status.waiting, verdicts, strict=True)]


@pytest.mark.long
def test_only_undecided_models_wait(workspace):
    wrong = {"first": 60, "released": 30, "rejected": 90, "archived": 0, "good": 10, "bad": 80}
    runs = {name: add(workspace, name, count) for name, count in wrong.items()}
    assert waiting(workspace) == [(name, None) for name in reversed(wrong)]
    workspace.decisions.record("approve", runs["first"], runs["released"], reason="Better")
    workspace.decisions.record("reject", runs["released"], runs["rejected"], reason="Worse")
    workspace.models.archive("archived")
    assert waiting(workspace) == [("bad", "fail"), ("good", "pass")]

    add(workspace, "rejected", 5)
    add(workspace, "released", 100)
    assert waiting(workspace)[:2] == [("released", "fail"), ("rejected", "pass")]
    assert workspace.overview.status("d").production.run == runs["released"]


def test_the_trend_holds_only_figures_of_the_same_samples(workspace):
    first = add(workspace, "v1", 60)
    workspace.decisions.record("approve", None, first, reason="First")
    workspace.suites.save_case("d", "A", OneOf("side", ["a"]))
    workspace.suites.save("d", "Narrow", ["A"])
    workspace.suites.save("d", "Wide", rules=Rules(margin=0.5))
    add(workspace, "short", 0, samples=20)
    add(workspace, "narrow", 0, suite="Narrow")
    add(workspace, "wide", 30, suite="Wide")
    status = workspace.overview.status("d")
    assert [each.value for each in status.trend] == [0.9, None, None, 0.95]
    assert waiting(workspace) == [("wide", None), ("narrow", None), ("short", "undecided")]
    workspace.overview.run_again(status, status.waiting[0])
    assert waiting(workspace)[0] == ("wide", "pass")


@pytest.mark.parametrize("change", ["inferences", "truth", "threshold"])
def test_a_pass_does_not_outlive_what_it_rests_on(workspace, change):
    workspace.decisions.record("approve", None, add(workspace, "v1", 60), reason="First")
    add(workspace, "v2", 10)
    assert waiting(workspace) == [("v2", "pass")]
    table = answers(np.arange(600) >= 300)
    if change == "inferences":
        check = workspace.check(inferences={"v2": source(table)}, dataset="d")
        workspace.datasets.store(check, replace=True)
    elif change == "truth":
        truth = table[["id"]].assign(truth=table["prediction"])
        workspace.datasets.store(workspace.check(truth=source(truth), dataset="d"))
    else:
        workspace.models.edit("v2", threshold=0.3)
    assert waiting(workspace) == [("v2", "undecided" if change == "threshold" else None)]


def test_batches_and_robustness_tests_have_no_place(workspace):
    add(workspace, "v1", 60)
    share(workspace, 1, {"a.png": {"metrics": {"psnr": 30}}})
    workspace.datasets.store(workspace.check(metadata=source("id,text\na,red\nb,blue\n")), "texts")
    metamorphic.test("v1", str, "texts", metamorphic.letter_case(), task="text")
    assert len({run.dataset for run in workspace.runs.all()}) == 3
    assert workspace.overview.datasets() == ["d"]


def test_a_pass_allows_for_the_number_of_candidates(workspace):
    first = add(workspace, "v1", 60)
    workspace.decisions.record("approve", None, first, reason="First")
    passes = np.arange(600) >= 60
    passes[[0, 1, 100]] = True, True, False
    for name, own in {
        "close": passes,
        **{f"bad{n}": np.arange(600) >= 99 + n for n in range(5)},
    }.items():
        workspace.datasets.store(
            workspace.check(inferences={name: source(answers(own))}, dataset="d")
        )
        workspace.runs.run(name, workspace.suites.get("d"))
    assert workspace.compare(first, 2).verdict.outcome == "pass"
    assert waiting(workspace)[-1] == ("close", "undecided")
