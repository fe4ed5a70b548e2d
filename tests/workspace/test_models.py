import pytest

from slicewise import SlicewiseError, Workspace


def test_a_model_is_registered_edited_and_archived(workspace):
    name = "x'); DROP TABLE model; --"
    workspace.models.register(f" {name} ", metadata={"layers": [3, 4]}, threshold=0.3)
    workspace.models.edit(name, description="First")
    model = Workspace(workspace.path).models.get(name)
    assert (model.description, model.metadata, model.threshold) == (
        "First",
        {"layers": [3, 4]},
        0.3,
    )
    workspace.models.archive(name)
    assert workspace.models.all() == []
    assert [model.archived for model in workspace.models.all(archived=True)] == [True]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("baseline", {}, "already"),
        (" ", {}, "Give the model a name"),
        ("two\nlines", {}, "one line"),
        ("m", {"metadata": {"loss": float("nan")}}, "plain JSON"),
        ("m", {"threshold": float("inf")}, "finite"),
    ],
)
def test_a_bad_model_is_refused(filled, name, options, words):
    with pytest.raises(SlicewiseError, match=words):
        filled.models.register(name, **options)
    assert len(filled.models.all()) == 2


def test_a_renamed_model_keeps_its_runs(filled):
    run = filled.runs.run("baseline", filled.suites.get("d"))
    assert filled.evaluate(run).model == "baseline"
    filled.models.edit("baseline", name="v1")
    assert filled.evaluate(run).model == filled.runs.get(run.id).model == "v1"
    with pytest.raises(SlicewiseError, match="already"):
        filled.models.edit("v1", name="candidate")
