"""Test cases of objects, must-pass samples, flags, and runs in several configurations."""

import copy

import pytest

from examples import EXAMPLES
from making import check, evaluate, source
from slicewise import AllOf, Configuration, Listed, OneOf, SlicewiseError, Workspace
from slicewise.core.analysis.gallery.items import GalleryFilter, gallery_of

MODELS = ("baseline", "candidate")


@pytest.fixture
def example(workspace):
    example = EXAMPLES["segmentation"]()
    workspace.datasets.store(check(example.baseline, example.candidate, **example.files), "d")
    return example


def compared(workspace, suite, models=MODELS):
    return workspace.compare(*(workspace.runs.run(model, suite) for model in models))


def test_a_test_case_of_objects_is_counted_stored_and_judged(workspace, example):
    condition = AllOf([OneOf("object.class", ["class 1"]), OneOf("side", ["a"])])
    ids = {image["id"] for image in example.truth["images"] if image["side"] == "a"}
    own = [
        a for a in example.truth["annotations"] if a["image_id"] in ids and a["category_id"] == 1
    ]
    own = [each["image_id"] for each in own if not each["iscrowd"]]
    assert workspace.suites.count_objects("d", condition) == len(own)
    assert workspace.suites.count("d", condition) == len(set(own))
    workspace.suites.save_case("d", "case", condition)
    suite = workspace.suites.save("d", "suite", ["case"])
    row = compared(Workspace(workspace.path), suite).slices.iloc[0]
    assert (row["samples"], row["units"]) == (len(ids), len(own))
    assert len(workspace.suites.save_cases_by("d", "object.size")) == 3


def test_one_run_holds_several_configurations(workspace, example):
    ways = [
        Configuration(),
        Configuration(task="detection"),
        Configuration(task="boundary", ious=[0.3]),
    ]
    suite = workspace.suites.get("d")
    run = workspace.runs.run("candidate", suite, configurations=ways)
    expected = [evaluate(example.candidate, **example.files, configuration=w).values for w in ways]
    assert list(run.configurations.values()) == expected and expected[0] != expected[1]
    assert workspace.runs.repeat(run) == run != workspace.runs.run("candidate", suite)
    other = workspace.runs.run("baseline", suite)
    assert workspace.runs.leaderboard(suite, ways[2])["AP30"].tolist() == [expected[2]["AP30"]]
    comparison = workspace.compare(other, run, configuration=ways[1])
    assert (comparison.task, comparison.candidate.values) == ("detection", expected[1])
    assert any("in another configuration" in note for note in comparison.notes)


def test_one_mistake_on_must_pass_objects_fails_even_an_identical_model(workspace, example):
    everything = workspace.suites.get("d")
    gallery = gallery_of(compared(workspace, everything), None)
    broken = gallery.sifted(GalleryFilter()).query("kind == 'Broken'").head(3)
    workspace.suites.save_case("d", "Never again", gallery.as_condition(broken))
    suite = workspace.suites.add(everything, "Never again", must_pass=True)
    failing = compared(workspace, suite, ["candidate", "candidate"])
    assert (
        failing.verdict.outcome == "fail" and "3 mistakes on Never again" in failing.verdict.reason
    )
    itself = compared(workspace, suite, ["baseline", "baseline"])
    assert itself.blocking["rule"].tolist() == ["No doubt about the candidate (same-run)"]
    assert (suite.version, failing.samples, len(failing.slices)) == (2, 60, 0)


def test_a_false_alarm_is_a_mistake_on_a_whole_sample(workspace, example):
    everything = workspace.suites.get("d")
    items = gallery_of(compared(workspace, everything), None).items
    sample = items.query("kind == 'New false alarms'")["id"].iloc[0]
    workspace.suites.save_case("d", "Clean", Listed([sample]))
    comparison = compared(workspace, workspace.suites.add(everything, "Clean", must_pass=True))
    theirs = ["Broken", "Both fail", "New false alarms", "Shared false alarms"]
    mistakes = items[(items["id"] == sample) & items["kind"].isin(theirs)]
    assert comparison.must_pass["candidate"].tolist() == [len(mistakes)]
    assert (
        f"(the baseline makes {comparison.must_pass['baseline'][0]})" in comparison.verdict.reason
    )


def test_listed_objects_outlive_a_correction_unless_they_are_corrected(workspace, example):
    gallery = gallery_of(compared(workspace, workspace.suites.get("d")), None)
    units = gallery.items.query("object >= 0")
    workspace.suites.save_case("d", "All", gallery.as_condition(units))
    truth = copy.deepcopy(example.truth)
    truth["annotations"].reverse()
    next(a for a in truth["annotations"] if not a["iscrowd"])["bbox"][0] += 1
    workspace.datasets.store(workspace.check(truth=source(truth), dataset="d"))
    comparison = compared(workspace, workspace.suites.save("d", "suite", ["All"]))
    assert 0 < len(units) - comparison.slices["units"][0] <= 2  # it may have a twin
    assert any("since lost or corrected" in note for note in comparison.notes)


def test_flags_are_kept_replaced_and_removed(filled):
    filled.flags.add("d", "7", note="a dog")
    filled.flags.add("d", "7", note="an owl")
    filled.flags.add("d", "8")
    filled.flags.remove("d", "8")
    assert [(f.sample, f.note) for f in Workspace(filled.path).flags.all("d")] == [("7", "an owl")]
    with pytest.raises(SlicewiseError, match="no sample 'x'"):
        filled.flags.add("d", "x")
