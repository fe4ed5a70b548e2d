import io
import json
import zipfile

import pandas as pd
import pytest

from histories import answers, labels, summary, upload
from making import source, zipped
from slicewise import Limit, Listed, Rules, SlicewiseError
from slicewise.workspace.sharing.writing import Wanted


def move(origin, target, *datasets, **how):
    pieces = origin.bundles.stream(origin.bundles.select_datasets(datasets))
    return target.bundles.load(io.BytesIO(b"".join(pieces)), **how)


@pytest.mark.long
def test_all_arrives_and_arriving_twice_changes_nothing(filled, other, tmp_path):
    filled.tokens.add("secret")
    filled.images.mirror("s3://a/", tmp_path)
    filled.bundles.export(bundle := tmp_path / "all.zip")
    assert other.bundles.load(bundle).new_runs == 7 and summary(other) == summary(filled)
    for workspace in (other, filled):
        again = workspace.bundles.load(bundle)
        assert (again.new_runs, again.changes) == (0, [])
    assert summary(other) == summary(filled) and other.upkeep.check().problems == []
    assert other.tokens.all() == other.images.all() == []
    plan = other.robustness.plan("Robustness on Signs")
    assert len(other.robustness.answers(plan, "v1")) == 10
    with pytest.raises(SlicewiseError, match="is there already"):
        filled.bundles.export(bundle)


@pytest.mark.long
def test_later_work_follows_on_and_a_plan_brings_its_source(filled, other):
    move(filled, other, "Robustness on Signs")
    assert [each.name for each in other.datasets.all()] == ["Signs", "Robustness on Signs"]
    third = type(other)(other.path / "third")
    move(filled, third)
    filled.suites.save("Signs", "All samples", rules=Rules(margin=0.2))
    filled.suites.save("Signs", "All samples", rules=Rules())
    upload(filled, "v2", answers(3), replace=True)
    filled.runs.run("v2", filled.suites.get("Signs"))
    assert move(filled, third, "Signs").new_runs == 1 and summary(third) == summary(filled)


def test_other_ground_truth_or_inferences_take_over_only_when_confirmed(filled, other):
    other.datasets.store(other.check(truth=source(labels(30))), "Signs")
    before = summary(filled)
    with pytest.raises(SlicewiseError, match="'Signs' has other ground truth here"):
        move(other, filled)
    third = type(other)(other.path / "third")
    third.datasets.store(third.check(truth=source(labels(), "truth.csv")), "Signs")
    upload(third, "v1", answers(2)[:20])
    run = third.runs.run("v1", third.suites.get("Signs"))
    with pytest.raises(SlicewiseError, match="'v1' has other inferences"):
        move(third, filled)
    assert summary(filled) == before
    arrived = filled.runs.get(move(third, filled, replace=True).runs[run.id])
    assert (arrived.dataset_version, filled.datasets.get("Signs").version) == (1, 2)
    assert filled.runs.repeat(arrived).samples == filled.evaluate(arrived).samples == 20


def test_a_suite_edited_on_both_sides_keeps_both_edits_or_is_refused(filled, other):
    move(filled, other)
    limit = Limit("accuracy", least=0.9)
    filled.suites.save("Signs", "All samples", rules=Rules(limits=[limit], margin=0.001))
    other.suites.add(other.suites.get("Signs"), Listed(["1"]))
    for _ in range(2):
        move(other, filled)
        both = filled.suites.get("Signs")
        assert (both.version, len(both.cases), list(both.rules.limits)) == (4, 1, [limit])
    other.suites.save("Signs", "All samples", rules=Rules(margin=0.5))
    with pytest.raises(SlicewiseError, match="has other rules here, for 'margin'"):
        move(other, filled)
    move(other, filled, replace=True)
    assert filled.suites.get("Signs").rules.margin == 0.5


def test_a_damaged_file_is_neither_exported_nor_backed_up_unsaid(filled, tmp_path):
    next(filled.path.glob("files/*/*")).write_bytes(b"other")
    assert len(filled.upkeep.backup(tmp_path / "copy")) == 1
    with pytest.raises(SlicewiseError, match="A stored file is damaged"):
        filled.bundles.export(tmp_path / "all.zip")
    assert not list(tmp_path.glob("all.zip*"))


def edited(change):
    def damage(members):
        contents = json.loads(members["bundle.json"])
        change(contents)
        return zipped(members | {"bundle.json": json.dumps(contents)})

    return damage


def swapped(prefix):
    return lambda members: zipped(
        {n: b"x" if n.startswith(prefix) else d for n, d in members.items()}
    )


DAMAGES = {
    "no zip": (lambda members: b"id,label", "is no bundle"),
    "cut short": (lambda members: zipped(members)[:-40], "is no bundle"),
    "other part": (swapped("parts/"), "damaged"),
    "other file": (swapped("files/"), "has other contents"),
    "newer": (edited(lambda c: c.update(format=99, models=5)), "from a newer Slicewise"),
    "a path": (edited(lambda c: c["files"].append("../../x")), "damaged"),
    "no such run": (
        edited(lambda c: c["datasets"][0]["decisions"][0].update(candidate=9)),
        "do not fit",
    ),
    "no such task": (edited(lambda c: c["datasets"][0].update(task="os.system")), "not available"),
    "no source": (edited(lambda c: c["datasets"].pop(0)), "no dataset 'Signs'"),
}


@pytest.mark.parametrize(("damage", "words"), DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_bundle_stores_nothing(filled, other, tmp_path, damage, words):
    filled.bundles.export(tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with pytest.raises(SlicewiseError, match=words):
        other.bundles.load(io.BytesIO(damage(members)))
    assert other.datasets.all() == other.models.all() == []


def test_history_that_arrives_late_does_not_take_over(workspace, other):
    def table(column, ones):
        return source(pd.DataFrame({"id": range(40), column: ["x"] * ones + ["y"] * (40 - ones)}))

    def accuracy(where):
        return where.runs.run("m", where.suites.get("d")).metrics["accuracy"]

    store, check = workspace.datasets.store, workspace.check
    store(check(truth=table("label", 10), inferences={"m": table("prediction", 30)}), "d")
    assert accuracy(workspace) == 0.5
    store(check(truth=table("label", 20), dataset="d"))
    store(check(inferences={"m": table("prediction", 20)}, dataset="d"), replace=["m"])
    latest = workspace.runs.run("m", workspace.suites.get("d"))
    workspace.decisions.record("approve", None, latest, reason="Good")
    other.bundles.load(io.BytesIO(b"".join(workspace.bundles.stream(Wanted(runs=[latest.id])))))
    assert move(workspace, other).new_runs == 1 and move(workspace, other).new_runs == 0
    assert accuracy(other) == 1 and other.upkeep.check().problems == []
    (decision,) = other.decisions.all()
    assert decision.to_dict()["candidate"]["run"] == decision.candidate.id != latest.id
