"""Shared batches: references, and their metrics as outcomes."""

import pytest

from projects import PSNR, share
from slicewise import Report, Rules
from slicewise.core.batches.batch import MetricSpec
from slicewise.core.batches.input_changes import bit_accuracy, changes
from slicewise.core.tasks import task_for

CRASH = {"failure": "It crashed", "metrics": {"is_failed": True}}


def compared(workspace, old, new, **options):
    """The Batches screen and Compare must agree."""
    records = share(workspace, 1, old), share(workspace, 2, new, **options)
    batches = list(map(workspace.batches.load, records))
    comparison, stored = (
        workspace.batches.compare(*batches),
        workspace.compare(*(r.run for r in records)),
    )
    assert (comparison.verdict, comparison.change) == (stored.verdict, stored.change)
    return comparison, changes(*batches, task_for(comparison.configuration).metrics[0])


@pytest.mark.parametrize(
    ("b", "verdict", "status"),
    [
        (31, "pass", "worse"),
        (29.9, "fail", "broken"),
        ("inf", "pass", "better"),
        (CRASH, "fail", "now fails"),
        ({"metrics": {}}, "undecided", "same"),
        ({"finished": False}, "undecided", "not run"),
    ],
)
def test_one_input_decides_though_the_mean_rises(workspace, b, verdict, status):
    comparison, table = compared(workspace, {"a": 31, "b": 32}, {"a": 40, "b": b})
    assert (comparison.verdict.outcome, comparison.change.low) == (verdict, None)
    assert (table["input"][0], table["status"][0]) == ("a" if b == "inf" else "b", status)
    assert comparison.flips.broken == (verdict == "fail")


def test_dropping_an_input_blocks_a_pass_and_leaves_the_history_whole(workspace):
    comparison, _ = compared(workspace, {"a": 31, "b": 51}, {"a": 40}, branch="side")
    assert comparison.verdict.outcome == "undecided" and "lacks 'b'" in comparison.verdict.reason
    assert workspace.history.table(workspace.suites.get("p: ci"))["value"].tolist() == [41, 40]
    table = bit_accuracy(*map(workspace.batches.load, workspace.batches.all()))
    assert table.to_numpy().tolist() == [["b", "", "not run"]]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("inf", 35, "no longer infinite on 1 input"),
        (35, {"metrics": {"psnr": 35}, "commit": "abc1234"}, "came from abc1234"),
    ],
)
def test_what_no_mean_shows_blocks_a_pass(workspace, old, new, words):
    verdict = compared(workspace, {"a": 31, "b": old}, {"a": 31, "b": new})[0].verdict
    assert verdict.outcome == "undecided" and words in verdict.reason


def test_a_misspelt_metric_does_not_hand_the_verdict_to_another(workspace):
    listed = [MetricSpec(key="PSNR", label="PSNR", target=9), MetricSpec(key="t", label="Time")]
    old, new = ({"a": {"metrics": {"psnr": psnr, "t": 1}}} for psnr in (40, 10))
    comparison, _ = compared(workspace, old, new, metrics=listed)
    assert comparison.verdict.outcome == "undecided" and "No run returned" in str(comparison.notes)


def test_means_are_of_the_inputs_that_both_ran(workspace):
    comparison, table = compared(workspace, {"a": 50, "b": CRASH}, {"a": 50, "b": 31})
    assert (comparison.change.value, comparison.verdict.outcome) == (0, "pass")
    assert table["status"].tolist() == ["same", "fixed"]


def test_the_candidates_targets_apply_to_both_and_a_metric_that_vanishes_blocks_a_pass(workspace):
    strict = MetricSpec(key="psnr", label="PSNR", smaller_is_better=False, target=45)
    comparison, _ = compared(workspace, {"a": 40, "b": 50}, {"a": 40, "b": 50}, metrics=[strict])
    assert (comparison.flips.both_fail, comparison.verdict.outcome) == (1, "pass")
    last = share(workspace, 3, {"a": {"metrics": {"pnsr": 1}}, "b": {"metrics": {"pnsr": 1}}})
    assert workspace.compare(1, last.run).verdict.outcome == "undecided"


def test_metadata_gives_slices_smaller_is_better_and_a_scale_is_only_shown(workspace):
    time = MetricSpec(key="t", label="*Time*", scale=1000, suffix="ms")

    def results(*times):
        return {
            f"{n}": {"metrics": {"t": t, "note": "<b>"}, "metadata": {"night": n < 2}}
            for n, t in enumerate(times)
        }

    runs = [
        share(workspace, n, results(*t), metrics=[time]).run
        for n, t in ((1, [0.02] * 4), (2, [0.03, 0.03, 0, 0]))
    ]
    comparison = workspace.compare(*runs, rules=Rules(margin=0.1))
    assert runs[1].metrics["t"] == 0.015
    assert comparison.verdict.reason.lower().startswith(
        "on night = true, *time* is worse by 10.00 ms"
    )
    assert "20.00 ms" in Report(comparison).html()
    assert workspace.compare(*runs, rules=Rules(exact=False)).verdict.outcome == "undecided"


def test_the_reference_is_mains_latest_or_what_is_named(workspace):
    feature, second, first = (
        share(workspace, n, {"a": 30 + n}, branch=branch)
        for n, branch in ((3, "feature"), (2, "main"), (1, "main"))
    )
    labelled = share(workspace, 2, {"a": 1}, label="try")
    other = share(workspace, 4, {"a": 1}, name="nightly")
    workspace.history.pin(other.run, "v1")

    def reference(record, name=None):
        return workspace.batches.reference(record.batch, name)

    assert [reference(each) for each in (feature, second, first, labelled)] == [
        second,
        first,
        None,
        second,
    ]
    assert [reference(second, n) for n in ("feature", "1c1c1", "v1", "milestone")] == [
        feature,
        first,
        other,
        other,
    ]


def test_sharing_again_makes_a_new_run_and_keeps_what_was_not_finished_this_time(workspace):
    first = share(workspace, 1, {"a": 31, "b": 33})
    assert share(workspace, 1, {"a": 31, "b": 33}) == first
    second = share(workspace, 1, {"a": 41, "b": {"finished": False}}, branch="copy")
    assert workspace.batches.all() == [second] and second.batch.commit.branch == "main"
    assert [run.metrics["psnr"] for run in workspace.runs.all()] == [32, 37]


def test_bit_accuracy_names_each_kind_of_difference(workspace):
    inputs = {"a": 31, "b": 31, "c": 31}
    old = share(
        workspace, 1, inputs, files={"same": b"1", "other": b"1", "gone": b"", "x.tmp": b"1"}
    )
    inputs |= {"b": CRASH, "c": {"input_digest": "new", "files": {}}, "d": 31}
    files = {"same": b"1", "other": b"2", "new": b"", "log.txt": b"!"}
    new = share(workspace, 2, inputs, files=files, ignored=["*.tmp"], metrics=[PSNR])
    table = bit_accuracy(*map(workspace.batches.load, (old, new))).query(
        "input != 'c' or file == ''"
    )
    assert table.to_numpy().tolist() == [
        ["a", "gone", "missing"],
        ["a", "new", "added"],
        ["a", "other", "differs"],
        ["b", "", "run failed"],
        ["c", "", "input differs"],
        ["d", "", "no reference"],
        ["a", "same", "identical"],
    ]
    assert "different contents of 'c'" in " ".join(workspace.compare(old.run, new.run).notes)


def test_a_confirmed_doubt_holds_for_a_batch_as_for_its_run(workspace):
    usual = {f"input {at}": 31 + at / 100 for at in range(30)}
    comparison, _ = compared(workspace, usual, usual | {"input 0": 999_999})
    (doubt,) = comparison.doubts
    assert (doubt.id, comparison.verdict.outcome) == ("candidate:wild-value", "undecided")
    records = workspace.batches.all()
    workspace.runs.confirm(doubt, *(each.run for each in records))
    batches = map(workspace.batches.load, records)
    assert workspace.batches.compare(*batches).verdict.outcome == "pass"
