"""Choosing sample weights, and keeping them with their dataset wherever it goes."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from in_process import command
from making import answers, check, evaluate, refusal, said, source
from screens import opened
from slicewise import Report, Settings, SlicewiseError, Upload, Workspace
from slicewise.workspace.sharing.merging import Choices

BY_WEIGHT = {"columns": {"weight": "weight"}}
OLD = answers(np.arange(120) % 10 > 0, weight=np.arange(120) % 4 + 1)
NEW = answers(np.arange(120) % 8 > 0, weight=OLD["weight"])
TRUTH, ANSWERS = OLD.drop(columns="prediction"), NEW[["id", "prediction"]]
FLATTERING = NEW.assign(weight=(NEW["truth"] == NEW["prediction"]) * 1)
ACCURACY = np.average(NEW["truth"] == NEW["prediction"], weights=NEW["weight"])


def upload(table, weight=None):
    return Upload(source(table, "file.csv"), columns={} if weight is None else {"weight": weight})


def store(workspace, weight="weight"):
    checked = workspace.check(
        truth=upload(TRUTH, weight), inferences={"old": upload(OLD), "new": upload(ANSWERS)}
    )
    workspace.datasets.store(checked, "pets")
    return [workspace.runs.run(model, workspace.suites.get("pets")) for model in ("old", "new")]


@pytest.mark.parametrize("name", ["weight", "Sample Weight", "sample_weight"])
def test_a_column_named_like_weights_must_be_settled(name):
    table = NEW.rename(columns={"weight": name})
    assert f"--column weight={name}" in refusal(table)
    described, weighted = (evaluate(table, columns={"weight": each}) for each in ("", name))
    assert described.weighting is None and name in described.attributes()
    assert weighted.weighting.column == name and name not in weighted.attributes()
    assert weighted.values["accuracy"] == pytest.approx(ACCURACY)


def test_words_and_the_ground_truth_are_not_asked_about():
    assert "weight" in evaluate(NEW.assign(weight=["light", "heavy"] * 60)).attributes()
    kilos = pd.DataFrame({"weight": np.linspace(1, 9, 40), "prediction": np.linspace(2, 9, 40)})
    assert evaluate(kilos, task="regression", columns={"truth": "weight"}).weighting is None


@pytest.mark.parametrize("bad", ["-1", "", "NA", "inf", "heavy"])
def test_a_weight_that_is_none_is_refused_by_its_row(bad):
    table = NEW.assign(weight=NEW["weight"].astype(str).mask(NEW["id"] == 5, bad))
    message = refusal(table, **BY_WEIGHT)
    assert "row 7, column 'weight'" in message and "0 or more" in message


def test_other_unusable_weights_are_refused():
    assert "Every weight" in refusal(NEW.assign(weight=0), **BY_WEIGHT)
    assert "no such column" in refusal(NEW, columns={"weight": "amount"})
    some = upload(TRUTH[["id", "weight"]][2:], "weight")
    assert "no usable weight for 2 samples" in refusal(NEW.drop(columns="weight"), metadata=some)
    unlabelled = Workspace().check(metadata=upload(TRUTH[["id", "weight"]], "weight"))
    assert "cannot have sample weights" in str(unlabelled.error)


def test_weights_may_be_spelt_in_several_ways():
    spelt = NEW["weight"].map({1: "1", 2: "2.0", 3: "3e0", 4: "04"}).mask(NEW["id"] == 2, "3")
    assert evaluate(NEW.assign(weight=spelt), **BY_WEIGHT).values["accuracy"] == pytest.approx(
        ACCURACY
    )


def test_a_candidate_cannot_bring_weights():
    bare = OLD.drop(columns="weight")
    assert "a model's file cannot bring them" in str(check(bare, FLATTERING, **BY_WEIGHT).error)
    assert "another weight here" in str(check(OLD, FLATTERING, **BY_WEIGHT).error)
    assert "lacks the weights" in str(check(FLATTERING, bare, **BY_WEIGHT).error)
    scored = NEW[["id", "weight"]].assign(correct=FLATTERING["weight"])
    assert "lacks the weights" in str(check(scored, scored[["id", "correct"]], **BY_WEIGHT).error)
    beside_truth = evaluate(FLATTERING, truth=TRUTH, **BY_WEIGHT)
    assert beside_truth.values["accuracy"] == pytest.approx(ACCURACY)
    assert said(beside_truth, "differs from the dataset's weights")


def test_a_stored_dataset_keeps_its_weights_whatever_a_model_says(workspace):
    old, new = store(workspace)
    reopened = Workspace(workspace.path).compare(old, new, settings=Settings(resamples=50))
    assert reopened.change.candidate == pytest.approx(ACCURACY)
    assert "weighted by &#39;weight&#39;" in Report(reopened).html()
    for truth in (None, upload(TRUTH.drop(columns="weight"))):
        files = workspace.check(truth=truth, inferences={"m": upload(FLATTERING)}, dataset="pets")
        assert workspace.evaluate_files(files).values["accuracy"] == pytest.approx(ACCURACY)
    dropped = workspace.check(inferences={"m": upload(NEW, "")}, dataset="pets")
    assert "a model's file cannot change that" in str(dropped.error)
    assert workspace.matching_datasets(upload(NEW))[0].has_same_truth


def test_a_stored_column_is_not_asked_about_again_and_becomes_weights_by_a_correction(workspace):
    old, new = store(workspace, weight="")
    assert workspace.check(truth=upload(TRUTH), dataset="pets").error is None
    decision = workspace.decisions.record("reject", old, new, reason="Worse", made_by="ci")
    files = workspace.check(
        truth=upload(TRUTH, "weight"), inferences={"m": upload(NEW)}, dataset="pets"
    )
    correction = workspace.correction(files)
    assert correction.needs_confirming
    assert correction.changes.sentences == [
        "The samples were unweighted, and are now weighted by 'weight'."
    ]
    assert "not-stored" in [each.note.key for each in workspace.evaluate_files(files).doubts]
    workspace.datasets.store(files.without_inferences())
    assert workspace.compare(old, new).change.candidate == pytest.approx(ACCURACY)
    assert workspace.decisions.comparison(decision).weighting is None


def test_a_push_carries_weights_but_changes_them_only_if_confirmed(workspace, tmp_path):
    server = Workspace(tmp_path / "server")

    def push(**choices):
        pieces = workspace.bundles.stream(workspace.bundles.select_datasets(()))
        how = Choices(is_push=True, sender="ci", **choices)
        server.bundles.receive("It", io.BytesIO(b"".join(pieces)), how)

    store(workspace)
    push()
    assert server.evaluate(server.runs.all()[-1]).values["accuracy"] == pytest.approx(ACCURACY)
    other = upload(FLATTERING[["id", "weight"]])
    workspace.datasets.store(workspace.check(metadata=other, dataset="pets"))
    with pytest.raises(SlicewiseError, match="would change the sample weights"):
        push()
    push(replace=True)
    assert server.compare(*server.runs.all()).change.candidate == 1


@pytest.fixture
def files(tmp_path):
    for name, table in {"old": OLD, "new": NEW}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    return tmp_path / "old.csv", tmp_path / "new.csv"


def test_the_shell(files, workspace):
    code, printed = command("compare", *files)
    assert code == 2 and "--column weight=" in printed
    assert "weighted" not in command("evaluate", files[1], "--column", "weight=")[1]
    for arguments in (["evaluate", files[1]], ["compare", *files], ["rank", *files]):
        arguments += ["--column", "weight=weight", "--resamples", 50]
        assert "120 samples, weighted by 'weight'" in command(*arguments)[1]
        assert json.loads(command(*arguments, "--json")[1])["weights"]["effective_samples"] == 100


@pytest.mark.long
def test_lists_and_screens_name_the_weights(workspace):
    store(workspace)
    for listing in ("runs", "history"):
        assert "weighted by" in " ".join(command(listing)[1].split())
    for screen, tab in (("compare", "classes"), ("calibration", ""), ("history", "")):
        app = opened(screen, resamples="20", **({"tab": tab} if tab else {}))
        assert any("weighted by" in each.value for each in app.caption)


def test_the_app_asks(files, workspace):
    app = opened("home")
    paths = next(each for each in app.text_area if each.label.endswith(": path"))
    paths.set_value("\n".join(map(str, files))).run()
    assert any("hold sample weights?" in each.value for each in app.markdown)
    assert "Compare" not in [each.label for each in app.button]
    next(each for each in app.button if "weight by" in each.label).click().run()
    choice = next(each for each in app.selectbox if each.label == "Sample weights")
    assert choice.value == "weight" and "Compare" in [each.label for each in app.button]
    choice.set_value("").run()
    assert (
        next(each for each in app.multiselect if each.label == "Slice by").options[-1] == "weight"
    )
