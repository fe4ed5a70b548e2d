"""Neither relations nor a model's answers under them are replaced, or mixed, unasked."""

import io
import zipfile

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

import blobs
from making import source
from slicewise import SlicewiseError, Workspace
from slicewise import metamorphic as m
from slicewise.pages import __path__ as folders
from slicewise.workspace.sharing.merging import Choices
from slicewise.workspace.sharing.writing import Wanted

NAME = "Robustness on Texts"


@pytest.fixture(autouse=True)
def plan(workspace):
    texts = pd.DataFrame({"id": range(10), "text": [f"a red fox number {n}" for n in range(10)]})
    workspace.datasets.store(workspace.check(metadata=source(texts)), "Texts")
    return workspace.robustness.prepare("Texts", m.letter_case(), task="text")


def listed(workspace, name=NAME, file="inputs.csv"):
    archive = zipfile.ZipFile(io.BytesIO(b"".join(workspace.robustness.zip(name))))
    return pd.read_csv(archive.open(file))


def saying(workspace, words, name=NAME):
    return listed(workspace, name)[["id"]].assign(prediction=words)


def stored(workspace, answers, name=NAME, **confirmed):
    check = workspace.robustness.check(name, {"predictions": source(answers)})
    return workspace.robustness.store(name, check, **confirmed)[0]


def test_a_second_file_changes_no_answer_until_it_is_to_replace_them_all(workspace):
    first = stored(workspace, saying(workspace, "yes"))
    assert stored(workspace, saying(workspace, "yes")) == first
    few = saying(workspace, "no")[:4]
    for confirmed in ({}, {"add": True}):
        with pytest.raises(SlicewiseError, match=r"has 20 answers .* differs in 4, and lacks 16"):
            stored(workspace, few, **confirmed)
    assert workspace.runs.all() == [first]
    replaced = stored(workspace, few, replace=True)
    assert (replaced.samples, replaced.missing) == (2, 8)
    assert workspace.evaluate(first).samples == 10
    assert stored(workspace, saying(workspace, "no")).missing == 0


def test_a_file_on_other_inputs_joins_the_first_only_as_a_part(workspace):
    answers = saying(workspace, "yes")
    stored(workspace, answers[:8])
    with pytest.raises(SlicewiseError, match=r"adds 12, and lacks 8.*add=True"):
        stored(workspace, answers[8:])
    assert stored(workspace, answers[8:], add=True).missing == 0


def test_a_part_of_a_detectors_answers_leaves_the_other_parts_boxes(workspace, tmp_path):
    blobs.on_disk(tmp_path / "photos", 4)
    workspace.datasets.store(workspace.check(images=tmp_path / "photos"), "Photos")
    name = workspace.robustness.prepare("Photos", m.blur(), task="detection").name
    boxes = [
        {"image_id": key, "category_id": 1, "bbox": [1, 1, 9, 9], "score": 0.9}
        for key in listed(workspace, name, "manifest.csv")["id"]
    ]

    def store(part, **confirmed):
        check = workspace.robustness.check(name, {"v1": source(part, "results.json")})
        return workspace.robustness.store(name, check, **confirmed)[0]

    store(boxes[:4])
    with pytest.raises(SlicewiseError, match="add=True"):
        store(boxes[4:])
    assert store(boxes[4:], add=True) == store(boxes)


def test_replaced_answers_do_not_come_back_under_other_relations(workspace):
    other = workspace.robustness.prepare("Texts", m.spacing(1), task="text", name="Spaces").name
    stored(workspace, saying(workspace, "yes", other), other)
    with pytest.raises(SlicewiseError, match="differs in 10"):
        stored(workspace, saying(workspace, "no"))
    stored(workspace, saying(workspace, "no"), replace=True)
    live = m.test("predictions", lambda _: "no", "Texts", m.spacing(1), task="text", name=other)
    assert live.metrics["violation_rate"] == 0


def test_answers_that_came_in_a_push_are_guarded_too(workspace, tmp_path):
    run, server = stored(workspace, saying(workspace, "yes")), Workspace(tmp_path / "server")
    sent = io.BytesIO(b"".join(workspace.bundles.stream(Wanted(runs=[run.id]))))
    server.bundles.receive("The push", sent, Choices())
    with pytest.raises(SlicewiseError, match="differs in 20"):
        stored(server, saying(server, "no"))


@pytest.mark.parametrize(
    ("relation", "options", "words"),
    [
        (m.spacing(1), {}, "It drops 'letter case.*It adds 'spacing"),
        (m.letter_case(tolerance=0.5), {}, "changes from the default to 0.5"),
        (m.letter_case(), {"most": 3}, "drops 7 of 10 inputs"),
    ],
)
def test_prepared_relations_are_replaced_only_when_that_is_confirmed(
    workspace, plan, relation, options, words
):
    stored(workspace, saying(workspace, "yes"))
    assert workspace.robustness.prepare("Texts", m.letter_case(), task="text") == plan
    with pytest.raises(SlicewiseError, match=f"{words}.*runs of 'predictions'"):
        workspace.robustness.prepare("Texts", relation, task="text", **options)
    with pytest.raises(SlicewiseError, match=words):
        m.test("live", str, "Texts", relation, task="text", **options)
    assert workspace.robustness.all() == [plan]
    again = workspace.robustness.prepare("Texts", relation, task="text", **options, replace=True)
    assert again.version == 2


def opened(step):
    app = AppTest.from_string("from slicewise.app import main; main()", default_timeout=60)
    app.query_params["step"] = step
    return app.run().switch_page(f"{folders[0]}/robustness.py").run()


def button(app, label):
    return next((each for each in app.button if each.label == label), None)


def test_the_screen_says_what_other_relations_would_change(workspace, plan):
    app = opened("choose")
    app.selectbox[1].set_value("text").run().pills[0].set_value(["spacing"]).run()
    button(app, "Prepare the inputs").click().run()
    assert "It drops" in app.warning[0].value and workspace.robustness.all() == [plan]
    app.pills[0].set_value(["typos"]).run()
    assert button(app, "Replace the relations") is None
    button(app, "Prepare the inputs").click().run()
    button(app, "Replace the relations").click().run()
    assert "Prepared" in app.success[0].value and workspace.robustness.all()[0].version == 2


def test_the_screen_asks_before_a_second_file_replaces_the_first(workspace, tmp_path):
    first = stored(workspace, saying(workspace, "yes"))
    saying(workspace, "no").to_csv(tmp_path / "predictions.csv", index=False)
    app = opened("run")
    app.text_area[0].set_value(str(tmp_path / "predictions.csv")).run()
    assert "differs in 20" in app.warning[0].value and button(app, "Store").disabled
    (asked,) = (each for each in app.radio if each.label == "If it is this model's")
    asked.set_value(asked.options[0]).run()
    button(app, "Store").click().run()
    assert [run.revision for run in workspace.runs.all()] == [first.revision, 2]
