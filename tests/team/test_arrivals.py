"""What arrives in a bundle undoes nothing, loosens nothing, and is signed by whoever sent it."""

import io
import json
import shutil
from dataclasses import replace
from datetime import timedelta

import pandas as pd
import pytest

import histories
from histories import answers, labels, summary, upload
from making import source
from slicewise import Limit, Listed, OneOf, Settings, SlicewiseError, Workspace
from slicewise.db import tables
from slicewise.metamorphic import irrelevant_column
from slicewise.workspace.sharing.lineage import Lineage, Stamp
from slicewise.workspace.sharing.merging import Choices

EVERY = "All samples"


def send(origin, target, **choices):
    pieces = origin.bundles.stream(origin.bundles.select_datasets(()))
    return target.bundles.receive("It", io.BytesIO(b"".join(pieces)), Choices(**choices))


def push(origin, server, **choices):
    return send(origin, server, is_push=True, sender="ci", **choices)


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    """v1 is in production, and the better v2 and v3 have been run."""
    workspace = Workspace(tmp_path_factory.mktemp("begun"))
    suite = histories.begin(workspace)
    for name, wrong in (("v2", 4), ("v3", 2)):
        upload(workspace, name, answers(wrong))
        workspace.runs.run(name, suite)
    return workspace.path


@pytest.fixture
def sides(begun, tmp_path):
    return [Workspace(shutil.copytree(begun, tmp_path / name)) for name in ("server", "laptop")]


def edit_rules(workspace, suite="Release", **changes):
    rules = replace(workspace.suites.get("Signs", suite).rules, **changes)
    return workspace.suites.save("Signs", suite, rules=rules)


def correct(workspace, *samples):
    table = labels().assign(label=lambda t: t["label"].mask(t["id"].isin(samples), 0))
    workspace.datasets.store(workspace.check(truth=source(table, "truth.csv"), dataset="Signs"))


def in_production(workspace):
    return workspace.decisions.production("Signs").candidate.model


def approve(workspace, model):
    run = workspace.runs.run(model, workspace.suites.get("Signs", "Release"))
    baseline = workspace.decisions.production_run("Signs")
    return workspace.decisions.record("approve", baseline, run, reason="Better", made_by="alice")


def test_a_correction_that_was_taken_back_does_not_return_with_later_work(sides):
    server, laptop = sides
    correct(server, 59)
    send(server, laptop)
    correct(server)
    correct(laptop, 59, 58)
    with pytest.raises(SlicewiseError, match="has other ground truth here"):
        send(laptop, server)
    assert "stays as version 3" in send(laptop, server, replace=True).notes[0]


def test_a_test_case_edited_on_both_sides_keeps_both_edits_or_is_refused(sides):
    server, laptop = sides
    server.suites.save_case("Signs", "Hard", Listed(["1", "2"]))
    server.suites.add(server.suites.get("Signs", "Release"), "Hard")
    send(server, laptop)
    server.suites.save_case("Signs", "Hard", Listed(["1", "2", "3"]))
    laptop.suites.save_case("Signs", "Hard", Listed(["1", "2", "4"]))
    push(laptop, server)
    merged = server.suites.get("Signs", "Release")
    assert sorted(merged.rules.cases["Hard"].samples) == ["1", "2", "3", "4"]
    assert push(laptop, server).changes == [] and server.suites.get("Signs", "Release") == merged

    server.suites.save_case("Signs", "Left", OneOf("label", ["1"]))
    laptop.suites.save_case("Signs", "Left", OneOf("label", ["2"]))
    with pytest.raises(SlicewiseError, match="'Left' was edited both here and there"):
        send(laptop, server)


def test_relations_that_were_prepared_here_are_replaced_only_when_confirmed(sides):
    server, laptop = sides
    for workspace, most in ((server, 3), (laptop, 2)):
        plan = workspace.robustness.prepare("Signs", irrelevant_column("side"), most=most)
    with pytest.raises(SlicewiseError, match="'Robustness on Signs' has other ground truth"):
        push(laptop, server)
    push(laptop, server, replace=True)
    assert server.datasets.get(plan.name).samples == plan.samples


def test_descriptions_are_merged_as_rules_are(sides):
    server, laptop = sides
    rules = server.suites.get("Signs", "Release").rules
    server.suites.save("Signs", "Release", rules=rules, description="Before each release")
    edit_rules(laptop, margin=0.005)
    push(laptop, server)
    merged = server.suites.get("Signs", "Release")
    assert (merged.description, merged.rules.margin) == ("Before each release", 0.005)
    laptop.suites.save("Signs", "Release", rules=merged.rules, description="Weekly")
    with pytest.raises(SlicewiseError, match="for 'description'"):
        push(laptop, server)


@pytest.mark.parametrize("edit", ["changed", "required"])
def test_a_test_case_that_one_side_removes_and_the_other_works_on_is_a_clash(sides, edit):
    server, laptop = sides
    if edit == "changed":
        server.suites.save_case("Signs", "Left", OneOf("side", ["r"]))
    else:
        edit_rules(server, required=["Left"])
    edit_rules(laptop, cases={})
    with pytest.raises(SlicewiseError, match="has other rules here, for 'Left'"):
        send(laptop, server)


def test_an_older_version_that_arrives_late_leaves_the_newest_in_force(sides, other):
    server, _ = sides
    other.datasets.store(other.check(truth=source(labels(), "truth.csv")), "Signs")
    for margin in (0.5, 0.01):
        edit_rules(other, EVERY, margin=margin)
    edit_rules(server, EVERY, margin=0.001)
    correct(server, 59)
    push(other, server)
    before = summary(server)
    assert push(other, server).changes == [] and summary(server) == before
    assert server.suites.get("Signs").rules.margin == 0.001
    assert server.datasets.get("Signs").version == 2


def test_a_server_refuses_looser_rules_unless_that_is_confirmed(sides):
    server, laptop = sides
    edit_rules(laptop, limits=[Limit("accuracy", least=0.5)], slice_by=["side"])
    assert "stricter for everyone" in push(laptop, server).notes[0]
    strict = server.suites.get("Signs", "Release")
    edit_rules(laptop, limits=[], exact=None)
    for choices in ({"is_push": True}, {"sender": "ci"}):
        with pytest.raises(SlicewiseError, match=r"'accuracy' is removed.*`exact` changes"):
            send(laptop, server, **choices)
    assert server.suites.get("Signs", "Release") == strict
    push(laptop, server, replace=True)
    assert not server.suites.get("Signs", "Release").rules.limits


def test_a_server_refuses_ground_truth_without_some_of_its_samples(sides):
    server, laptop = sides
    laptop.datasets.store(laptop.check(truth=source(labels()[6:], "truth.csv"), dataset="Signs"))
    with pytest.raises(SlicewiseError, match="lacks 6 samples"):
        push(laptop, server)


def test_decisions_and_confirmations_are_credited_to_the_token(sides, other):
    server, laptop = sides
    histories.add_a_settled_doubt_and_an_accepted_loss(laptop)
    approve(laptop, "v2")
    push(laptop, server)
    assert [each.made_by for each in server.decisions.all()] == ["release", "ci", "ci"]
    (decision,) = server.decisions.all("Doubts")
    (doubt,) = server.compare(decision.baseline, decision.candidate).doubts
    for words in (doubt.note.remedy, json.dumps(decision.to_dict())):
        assert "confirmed by ci on" in words and "by release" not in words
    send(server, other)
    other.decisions.record("approve", decision.baseline.id, decision.candidate.id, reason="Again")
    send(other, server, sender="bob")
    again = server.decisions.all("Doubts")[-1]
    assert again.made_by == "bob" and "confirmed by ci on" in json.dumps(again.to_dict())


def test_a_release_that_knows_what_is_here_takes_over(sides):
    server, laptop = sides
    approve(laptop, "v2")
    correct(laptop, 59)
    edit_rules(laptop, margin=0.005)
    approve(laptop, "v3")
    assert "'v3' is now in production on it." in push(laptop, server).changes
    assert in_production(server) == "v3"


MEANWHILE = {
    "production": (lambda server: approve(server, "v2"), "alice has put 'v2' into production"),
    "truth": (lambda server: correct(server, 59), "without the ground truth that is version 2"),
    "rules": (
        lambda server: edit_rules(server, margin=0),
        "without the rules that are 'Release' v2",
    ),
}


@pytest.mark.parametrize(
    ("kind", "is_first"),
    [("production", True), ("production", False), ("truth", True), ("rules", False)],
)
def test_a_release_that_does_not_know_what_is_here_is_refused(sides, kind, is_first):
    (server, laptop), (change, words) = sides, MEANWHILE[kind]
    steps = [lambda: change(server), lambda: approve(laptop, "v3")]
    for step in steps if is_first else steps[::-1]:
        step()
    before = server.decisions.all(), server.runs.all()
    with pytest.raises(SlicewiseError, match=words):
        push(laptop, server, replace=True) if is_first else send(laptop, server)
    assert (server.decisions.all(), server.runs.all()) == before


def test_the_remedy_for_a_refused_release_leads_on(sides):
    server, laptop = sides
    approve(laptop, "v3")
    for change, _ in MEANWHILE.values():
        change(server)
    laptop.decisions.record("reject", None, 3, reason="Withdrawn")
    send(server, laptop)
    approve(laptop, "v3")
    push(laptop, server)
    assert in_production(server) == "v3"


def test_a_release_under_rules_that_were_loosened_just_for_it_is_refused(sides):
    server, laptop = sides
    edit_rules(laptop, margin=0.5, safeguards=False)
    upload(laptop, "bad", answers(12))
    approve(laptop, "bad")
    edit_rules(laptop, margin=0.01, safeguards=True)
    with pytest.raises(SlicewiseError, match="made under looser rules"):
        push(laptop, server)


def test_a_rejection_does_not_withdraw_a_release_that_its_maker_never_saw(sides):
    server, laptop = sides
    approve(server, "v2")
    laptop.decisions.record("reject", 1, 2, reason="Not convinced")
    with pytest.raises(SlicewiseError, match="did not know that alice"):
        push(laptop, server)
    send(server, laptop)
    push(laptop, server)
    assert in_production(server) == "v1"


def test_a_decision_from_the_future_is_refused(sides):
    server, laptop = sides
    made = approve(laptop, "v2")
    with laptop._storage.writing() as session:
        session.get_one(tables.DecisionRow, made.id).created_at += timedelta(days=1)
    with pytest.raises(SlicewiseError, match="Check the clocks"):
        push(laptop, server)


def test_the_threshold_in_production_comes_only_with_a_decision(workspace, other):
    table = pd.DataFrame({"id": range(40), "label": [0, 1] * 20})
    scores = table[["id"]].assign(score=[0.1, 0.9] * 19 + [0.6, 0.95])
    check = workspace.check(truth=source(table), inferences={"m": source(scores)})
    workspace.datasets.store(check, "d")
    run = workspace.runs.run("m", workspace.suites.get("d"), threshold=0.5)
    send(workspace, other)
    other.models.edit("m", threshold=0.3)
    workspace.decisions.record("approve", None, run, reason="The first")
    push(other, workspace, replace=True)
    assert workspace.models.get("m").threshold == 0.5
    send(workspace, other)
    tried = Settings(candidate_threshold=0.7)
    other.decisions.record("waive", 1, 1, reason="Fewer false alarms", settings=tried)
    push(other, workspace)
    assert workspace.models.get("m").threshold == 0.7
    assert workspace.decisions.production_run("d").threshold == 0.7


def test_other_inferences_for_the_model_in_production_leave_it_as_it_was_released(sides):
    server, laptop = sides
    released = server.decisions.production_run("Signs")
    upload(laptop, "v1", answers(30), replace=True)
    laptop.runs.run("v1", laptop.suites.get("Signs", "Release"))
    push(laptop, server)
    assert server.decisions.production_run("Signs") == released


@pytest.mark.parametrize(
    ("ours", "theirs", "shared", "follows"),
    [("abc", "acdbd", "c", True), ("abcx", "acdbd", "c", False), ("acdbd", "abcx", "c", False)],
)
def test_a_version_that_arrived_late_is_not_taken_for_the_start_of_an_edit(
    ours, theirs, shared, follows
):
    """Versions are made in the order of the alphabet."""
    start = tables.now()
    stamps = ([Stamp(v, start + timedelta(ord(v))) for v in side] for side in (ours, theirs))
    lineage = Lineage(*stamps)
    assert (ours[lineage.shared], lineage.follows) == (shared, follows)


def test_a_release_does_not_overrule_a_rejection_that_its_maker_never_saw(sides):
    server, laptop = sides
    server.decisions.record("reject", 1, 2, reason="Unsafe", made_by="safety")
    laptop.decisions.record("approve", 1, 2, reason="Better")
    with pytest.raises(SlicewiseError, match="safety has rejected it here"):
        push(laptop, server, replace=True)
    assert in_production(server) == "v1"


def test_an_import_says_what_a_suite_loses(sides):
    ours, theirs = sides
    edit_rules(theirs, margin=0.5)
    assert "now asks less: the margin widens" in " ".join(send(theirs, ours).changes)
