"""Home's dashboard, dropping files there, and the offer of a stored dataset there and on Data."""

from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from making import source
from screens import opened, pressed, said
from slicewise import Limit, Rules, demo
from slicewise.core.model.conditions import key_of
from slicewise.core.model.regions import abridged
from slicewise.workspace.catalog import jobs
from slicewise.workspace.catalog.worker import Worker
from topics import Topics

SAMPLES = pd.DataFrame(
    {
        "id": [f"s{number}" for number in range(600)],
        "label": ["cat", "dog", "bird"] * 200,
        "site": np.repeat(["north", "south"], 300),
    }
)


@pytest.fixture(autouse=True)
def jobs_in_this_process(monkeypatch):
    """Starting a process for each job would take most of these tests' time."""

    class Done:
        def __init__(self, command, **_):
            Worker(jobs.Storage(Path(command[-2])), int(command[-1])).work()

        def wait(self):
            return 0

    monkeypatch.setattr(jobs.subprocess, "Popen", Done)


def model(wrong):
    """Inferences that are wrong on the first samples."""
    guesses = SAMPLES["label"].where(SAMPLES.index >= wrong, np.roll(SAMPLES["label"], 1))
    return pd.DataFrame({"id": SAMPLES["id"], "prediction": guesses})


def field(elements, label):
    return next(each for each in elements if each.label == label)


@pytest.fixture
def drop(tmp_path):
    def dropped(screen="home", label="Drop files to compare models", **files):
        for name, table in files.items():
            table.to_csv(tmp_path / f"{name}.csv", index=False)
        app = opened(screen)
        paths = "\n".join(str(tmp_path / f"{name}.csv") for name in files)
        field(app.text_area, f"{label}: path").set_value(paths).run()
        assert not app.exception, app.exception
        return app

    return dropped


def shown(app, workspace, *keys):
    """The screen that is open, and the model of each run that the URL names."""
    assert not app.exception, app.exception
    runs = (app.session_state["choices"].get(key) for key in keys)
    return app.title[0].value, *(run and workspace.runs.get(int(run)).model for run in runs)


def store(workspace, tmp_path, samples=SAMPLES, **models):
    for name, table in {"stored": samples, **models}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    inferences = {name: tmp_path / f"{name}.csv" for name in models}
    check = workspace.check(truth=tmp_path / "stored.csv", inferences=inferences)
    workspace.datasets.store(check, "pets")


def test_several_models_open_runs_against_the_chosen_baseline(workspace, drop):
    app = drop(truth=SAMPLES, v1=model(30), v2=model(20), v10=model(10))
    assert field(app.selectbox, "Baseline").options == ["v1.csv", "v2.csv", "v10.csv"]
    field(app.selectbox, "Baseline").select_index(1).run()
    field(app.text_input, "Name of the dataset").set_value("Pets").run()
    assert "2 models are compared with v2." in said(app.markdown)
    assert shown(pressed(app, "Compare"), workspace, "against") == ("Runs", "v2")
    runs = [(run.dataset, run.model) for run in workspace.runs.all()]
    assert runs == [("Pets", "v2"), ("Pets", "v1"), ("Pets", "v10")]


def test_one_table_of_many_models_is_run_whole(workspace, drop):
    columns = {f"pred_v{n}": model(10 * n)["prediction"] for n in (1, 2, 3)}
    app = pressed(drop(wide=SAMPLES.assign(**columns)), "Compare")
    assert shown(app, workspace, "against") == ("Runs", "v1")
    assert [round(600 * run.metrics["accuracy"]) for run in workspace.runs.all()] == [590, 580, 570]


def test_one_file_is_held_to_productions_newest_rules_and_slices(workspace, drop, tmp_path):
    store(workspace, tmp_path, v1=model(30), v2=model(20))
    suite = workspace.suites.save("pets", "Release", rules=Rules(margin=0.02))
    released = workspace.runs.run("v1", suite, slice_by=["site"])
    workspace.decisions.record("approve", None, released, reason="First")
    workspace.runs.run("v2", workspace.suites.get("pets"))
    strict = Rules(limits=[Limit("accuracy", least=0.999)])
    newest = workspace.suites.save("pets", "Release", rules=strict)

    app = drop(v3=model(10))
    assert "600 of the 600 ids of 'pets' match." in said(app.markdown)
    assert "v3 is compared with v1, which is in production." in said(app.markdown)
    app = pressed(app, "Compare")
    assert shown(app, workspace, "baseline", "candidate") == ("Compare", "v1", "v3")
    assert "Fail: v3 may not replace v1" in said(app.error)
    run = workspace.runs.all()[-1]
    assert (run.suite_id, run.slice_by) == (newest.id, (("site",),))
    assert workspace.suites.get("pets", "Release") == newest


def test_a_taken_name_keeps_its_inferences_and_the_newest_other_is_the_baseline(
    workspace, drop, tmp_path
):
    store(workspace, tmp_path, v1=model(30), v2=model(20))
    app = drop(v1=model(5))
    assert "This file is stored as 'v1 (2)'" in said(app.info)
    app = pressed(app, "Compare")
    assert shown(app, workspace, "baseline", "candidate") == ("Compare", "v2", "v1 (2)")
    assert workspace.runs.run("v1", workspace.suites.get("pets")).metrics["accuracy"] == 0.95


def test_the_same_truth_in_another_order_is_the_stored_dataset(workspace, drop, tmp_path):
    store(workspace, tmp_path, v1=model(30))
    by_position = model(60)[::-1][["prediction"]]
    app = pressed(drop(truth=SAMPLES[::-1], v2=by_position), "Compare")
    assert shown(app, workspace, "baseline", "candidate") == ("Compare", "v1", "v2")
    assert [(each.name, each.version) for each in workspace.datasets.all()] == [("pets", 1)]
    assert workspace.runs.all()[-1].metrics["accuracy"] == 0.9


def test_other_truth_neither_corrects_nor_forks_unasked(workspace, drop, tmp_path):
    store(workspace, tmp_path, v1=model(30))
    corrected = SAMPLES.assign(label=["dog", *SAMPLES["label"][1:]])
    app = drop(truth=corrected, v1=model(20))
    assert "The ground truth differs on 1 sample." in said(app.info)
    assert "Compare" not in [each.label for each in app.button]
    field(app.selectbox, "Dataset").set_value("pets").run()
    assert field(app.button, "Compare").disabled
    field(app.checkbox, "Store this as a new version of pets").check().run()
    assert shown(pressed(app, "Compare"), workspace, "candidate") == ("Compare", "v1 (2)")
    assert [(each.name, each.version) for each in workspace.datasets.all()] == [("pets", 2)]


def test_running_numbers_are_asked_about_and_a_taken_dataset_name_is_refused(
    workspace, drop, tmp_path
):
    numbers = {"id": range(600)}
    store(workspace, tmp_path, SAMPLES.assign(**numbers), v1=model(30).assign(**numbers))
    app = drop(v2=model(20).assign(**numbers))
    assert field(app.selectbox, "Dataset").value is None and "running numbers" in said(app.info)

    other = model(0).assign(**numbers, truth=["cat", "dog"] * 300)
    app = drop(v2=other)
    field(app.text_input, "Name of the dataset").set_value("pets").run()
    assert "There is a dataset 'pets' already." in said(app.error)
    field(app.text_input, "Name of the dataset").set_value("more pets").run()
    assert shown(pressed(app, "Test it alone"), workspace, "candidate") == ("Compare", "v2")
    assert [each.name for each in workspace.datasets.all()] == ["pets", "more pets"]


def test_data_offers_the_matching_dataset(workspace, drop, tmp_path):
    store(workspace, tmp_path, v1=model(30))
    app = drop("data", "Inferences", v2=model(20))
    assert "600 of the 600 ids of 'pets' match." in said(app.info)
    pressed(pressed(app, "Add to pets"), "Store")
    assert workspace.models.uploads()[["model", "dataset"]].to_numpy().tolist()[-1] == [
        "v2",
        "pets",
    ]


def links(app, label):
    found = (each.proto for each in app.get("page_link") if each.proto.label == label)
    return [dict(parse_qsl(each.query_string)) for each in found]


def test_each_waiting_candidate_has_its_verdict_and_a_link_to_that_comparison(workspace, tmp_path):
    store(workspace, tmp_path, v1=model(30), worse=model(90), better=model(10))
    runs = [workspace.runs.run(m, workspace.suites.get("pets")) for m in ("v1", "worse", "better")]
    assert "No model yet." in said(opened("home").markdown)
    workspace.decisions.record("approve", None, runs[0], reason="First")

    app = opened("home", slice="site = north", margin="0.5")
    words = said(app.markdown)
    assert "**v1** · Accuracy 95.0%" in words
    assert "Pass] **better** · Accuracy 98.3%" in words and "Fail] **worse**" in words
    assert workspace.compare(1, 2).verdict.reason in said(app.caption)
    both = {"dataset": "pets", "suite": "1", "baseline": "1"}
    assert links(app, "Compare") == [both | {"candidate": "3"}, both | {"candidate": "2"}]

    strict = Rules(limits=[Limit("accuracy", least=0.999)])
    workspace.suites.save("pets", "All samples", rules=strict)
    app = opened("home")
    assert "Pass]" not in said(app.markdown) and not links(app, "Compare")
    assert "Fail: better may not replace v1" in said(pressed(app, "Run it").error)


def test_the_dashboard_says_how_many_datasets_it_leaves_out(workspace):
    for number in range(4):
        table = SAMPLES.assign(prediction=model(number)["prediction"])
        workspace.datasets.store(workspace.check(inferences={"m": source(table)}), f"d{number}")
        workspace.runs.run("m", workspace.suites.get(f"d{number}"))
    app = opened("home")
    assert said(app.subheader) == "d3 d2 d1" and "the 3 of 4 datasets" in said(app.caption)
    assert said(pressed(app, "Show more").subheader) == "d3 d2 d1 d0"


def test_the_demos_links_name_their_runs_and_keep_no_slice(workspace, monkeypatch):
    tables = (SAMPLES.assign(prediction=model(n)["prediction"]) for n in (30, 20, 10))
    files = dict(zip([*demo.STORY_MODELS, "a visitor's"], map(source, tables), strict=True))
    workspace.datasets.store(workspace.check(inferences=files), demo.STORY_DATASET)
    suite = workspace.suites.save(demo.STORY_DATASET, demo.STORY_SUITE, rules=Rules())
    for name in files:
        workspace.runs.run(name, suite)
    monkeypatch.setattr(demo, "is_demo", lambda _: True)
    app = opened("home", suite=str(suite.id), candidate="3", slice="site = north")
    runs = {"suite": str(suite.id), "baseline": "1", "candidate": "2"}
    assert links(app, "See what broke") == [{"dataset": demo.STORY_DATASET, **runs}]


def test_dropped_embeddings_lead_to_a_cluster_and_its_samples(workspace, drop):
    made = Topics()
    app = drop(truth=made.truth, **made.answers, vectors=made.table)
    assert field(app.selectbox, "Embeddings").value.endswith("vectors.csv")
    pressed(app, "Compare")
    runs = workspace.runs.all()
    region = workspace.compare(*runs).discover().findings[0].condition
    assert str(region) in said(app.markdown) + said(app.error)
    where = key_of(abridged(region)).decode()
    app = opened("samples", slice=str(region), where=where)
    assert len(where) < 200 and not said(app.warning)
    assert field(app.selectbox, "Slice").value == str(region)

    workspace.suites.save_case("truth", "lost", region)
    app = opened("suites", dataset="truth", edit_case="lost")
    pressed(app, "Save as a new version")
    assert [case.version for case in workspace.suites.cases("truth")] == [1]


def test_data_adds_embeddings_to_a_stored_dataset(workspace, tmp_path):
    *_, truth, vectors = Topics(100).write(tmp_path)
    workspace.datasets.store(workspace.check(truth=truth, task="classification"), "topics")
    app = opened("data")
    field(app.selectbox, "Add to").set_value("topics")
    field(app.text_input, "Embeddings: path").set_value(str(vectors)).run()
    assert "It adds embeddings of 16 numbers for 100 samples." in said(app.markdown)
    pressed(app, "Store")
    assert workspace.datasets.has_embeddings("topics")


def wide_table():
    """A table of outcomes, one model's points and another's labels, under unusual names."""
    random = np.random.default_rng(0)
    outcome = np.arange(400) % 2
    points = random.integers(1, 7, 400) + 4 * outcome
    return pd.DataFrame(
        {"id": range(400), "reoffended": outcome, "points": points, "officer": (points > 8) * 1}
    )


def test_home_asks_for_the_columns_of_one_wide_table(workspace, drop):
    table = wide_table()
    app = drop(cases=table)
    assert not app.error
    field(app.selectbox, "Column of the ground truth").set_value("reoffended")
    field(app.multiselect, "Columns of the models").set_value(["points", "officer"]).run()
    assert "Compare" not in [each.label for each in app.button]  # nothing is assumed of the scores
    app.radio[0].set_value("raw").run()
    assert shown(pressed(app, "Compare"), workspace, "baseline", "candidate") == (
        "Compare",
        "points",
        "officer",
    )
    result = workspace.compare(1, 2)
    assert result.baseline.values["roc_auc"] == pytest.approx(
        roc_auc_score(table["reoffended"], table["points"])
    )
    assert result.candidate.values["accuracy"] == (table["officer"] == table["reoffended"]).mean()


def test_the_chosen_columns_of_a_wide_table_can_be_a_regression(drop):
    price = np.random.default_rng(0).normal(100, 20, 200)
    app = drop(homes=pd.DataFrame({"sold_for": price, "agent": price + 3, "formula": price - 9}))
    field(app.selectbox, "Column of the ground truth").set_value("sold_for")
    field(app.multiselect, "Columns of the models").set_value(["agent", "formula"]).run()
    assert not app.error and "Read as regression" in said(app.caption)


def test_logits_that_are_named_like_embeddings_are_asked_about(tmp_path):
    truth = np.arange(60) % 3
    arrays = {"labels": truth, "old": np.eye(3)[truth], "resnet_features": np.eye(3)[truth[::-1]]}
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    app, paths = opened("home"), "\n".join(str(tmp_path / f"{name}.npy") for name in arrays)
    field(app.text_area, "Drop files to compare models: path").set_value(paths).run()
    assert not {"Test it alone", "Compare"} & {each.label for each in app.button}
    (question,) = (each for each in app.radio if "features" in each.label)
    question.set_value("scores").run()
    assert "resnet_features is compared with old" in said(app.markdown)
