"""Renaming datasets and models, and importing a dataset under another name."""

import io

import pytest
from streamlit.testing.v1 import AppTest

import shell
from histories import answers, labels, upload
from making import source
from slicewise import SlicewiseError, Workspace, classification, metamorphic
from slicewise.db.database import added
from slicewise.db.tables import JobRow

PLAN = "Robustness on Signs"


def bundle(workspace, *datasets):
    return io.BytesIO(
        b"".join(workspace.bundles.stream(workspace.bundles.select_datasets(datasets)))
    )


def names(workspace):
    return [each.name for each in workspace.datasets.all()]


def test_all_that_is_on_a_dataset_or_was_made_from_it_follows_its_new_name(filled, other):
    open_elsewhere = Workspace(filled.path)
    inputs = b"".join(open_elsewhere.robustness.zip(PLAN))
    request = {"runs": [{"model": "v1", "suite": ["Signs", "Release", 1]}]}
    with filled._storage.writing() as session:
        job = added(session, JobRow(kind="runs", request=request))
    with pytest.raises(SlicewiseError, match="is at work on 'Signs'"):
        filled.datasets.rename("Signs", "Plates")
    filled.jobs.cancel(job.id)

    assert filled.datasets.rename("Signs", " Plates ").name == "Plates"
    plan = "Robustness on Plates"
    assert names(filled) == ["Plates", "Cars", "p: ci", plan]
    assert filled.decisions.production("Plates").candidate.model == "v1"
    with filled._storage.reading() as session:
        assert session.get_one(JobRow, job.id).request["runs"][0]["suite"][0] == "Plates"
    filled.datasets.store(filled.check(truth=source(labels(30))), "Signs")
    robustness = open_elsewhere.robustness
    assert len(robustness.answers(robustness.plan(plan), "v1")) == 10
    assert len(b"".join(robustness.zip(plan))) == len(inputs)
    assert plan in str(filled.deletion.dependents("dataset", "Plates"))
    again = robustness.prepare("Plates", metamorphic.irrelevant_column("side"), most=5)
    assert (again.name, again.version) == (plan, 1)
    other.bundles.load(bundle(filled, plan))
    assert names(other) == ["Plates", plan]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Signs", "Cars", "There is a dataset 'Cars' already"),
        ("Signs", " ", "Give the dataset a name"),
        ("None", "x", "There is no dataset 'None'"),
        ("p: ci", "x", "named after its project and its batch"),
    ],
)
def test_a_renaming_that_cannot_be_done_says_why(filled, old, new, words):
    with pytest.raises(SlicewiseError, match=words):
        filled.datasets.rename(old, new)


def test_a_program_finds_its_dataset_under_a_new_name(workspace):
    def image(number):
        return classification.TestImage(f"{number}.png", labels=["ab"[number % 2]])

    case = classification.TestCase("Some", images=map(image, range(4)))
    suite = classification.TestSuite("Pets", test_cases=[case])
    pinned = classification.TestSuite.load("Pets", 1)
    workspace.datasets.rename("Classification", "Pets")
    workspace.datasets.store(workspace.check(truth=source(labels())), "Classification")
    with case.edit() as editor:
        editor.add(image(4))
    with suite.edit() as editor:
        editor.add(classification.TestCase("More", images=[image(5)]))
    model = classification.InferenceModel("m", infer=lambda _: [("a", 0.9)])
    runs = classification.test(model, suite, pinned)
    assert [(run.dataset, run.samples) for run in runs] == [("Pets", 6), ("Pets", 4)]
    assert names(workspace) == ["Pets", "Classification"]


@pytest.mark.parametrize(
    ("renamed", "made"), [("here", "there"), ("here", "on both sides"), ("there", "on both sides")]
)
def test_what_was_renamed_is_not_imported_again(filled, other, renamed, made):
    if made == "on both sides":
        other.datasets.store(other.check(truth=source(labels(), "truth.csv")), "Signs")
        upload(other, "v1", answers(6))
    other.bundles.load(bundle(filled, "Signs", PLAN))
    side = other if renamed == "here" else filled
    side.datasets.rename("Signs", "Plates")
    side.models.edit("v1", name="first")
    side.models.register("v1")
    before = names(other), other.models.all(), other.runs.all(), other.decisions.all()
    merged = other.bundles.load(bundle(filled, *names(filled)[::3]))
    assert (names(other), other.models.all(), other.runs.all(), other.decisions.all()) == before
    assert merged.changes == [] and len(merged.notes) == 3


def test_a_dataset_whose_name_is_taken_is_imported_under_another(filled, other):
    other.datasets.store(other.check(truth=source(labels(30))), "Signs")
    other.robustness.prepare("Signs", metamorphic.irrelevant_column("side"), most=2)
    file = bundle(filled, "Signs", PLAN)
    with pytest.raises(SlicewiseError, match=r"Import it under another name \(--name\)"):
        other.bundles.load(file)
    with pytest.raises(SlicewiseError, match="has no dataset 'Cars'"):
        other.bundles.load(file, name={"Cars": "x"})
    assert other.bundles.load(file, name="Theirs").new_runs == 4
    assert names(other) == ["Signs", PLAN, "Theirs", "Robustness on Theirs"]
    assert [other.datasets.get(name).version for name in ("Signs", PLAN)] == [1, 1]
    assert len(other.robustness.answers(other.robustness.plan(names(other)[3]), "v1")) == 10
    again = other.bundles.load(file)
    assert (again.changes, again.new_runs) == ([], 0)


def test_a_copy_that_went_its_own_way_can_be_imported_beside_the_original(filled, other):
    other.bundles.load(bundle(filled, "Signs"))
    for workspace, size in ((filled, 50), (other, 40)):
        workspace.datasets.store(workspace.check(truth=source(labels(size)), dataset="Signs"))
    filled.bundles.load(bundle(other), name="Theirs")
    other.flags.add("Signs", "3", note="Later work")
    filled.bundles.load(bundle(other))
    assert [len(filled.flags.all(name)) for name in ("Signs", "Theirs")] == [1, 2]
    assert [filled.datasets.get(name).samples for name in ("Signs", "Theirs")] == [50, 40]


def test_the_commands_import_under_another_name_and_rename(filled, other, tmp_path):
    filled.bundles.export(file := tmp_path / "two.zip", ["Signs", "Cars"])
    there = "--workspace", other.path
    with pytest.raises(SlicewiseError, match="Say which gets the name"):
        other.bundles.load(file, name="New")
    assert "called 'a=b' here" in shell.run("import", file, "--name", "Cars=a=b", *there).stdout
    assert shell.run("rename", "dataset", "Signs", "Plates", *there).returncode == 0
    assert names(other) == ["Plates", "a=b"]


def test_the_app_renames_a_dataset(filled):
    def screen():
        from slicewise import Workspace
        from slicewise.pages.views.data.renaming import offer_renaming

        offer_renaming(Workspace())

    app = AppTest.from_function(screen, default_timeout=60).run()
    app.selectbox[0].select("Signs")
    app.text_input[0].input("Cars")
    assert "already" in app.button[0].click().run().error[0].value
    app.text_input[0].input("Plates")
    assert not app.button[0].click().run().exception and names(filled)[0] == "Plates"


def test_the_app_imports_under_another_name(filled, other):
    def screen():
        from slicewise import Workspace
        from slicewise.pages.views.workspace.bundle_import import import_form

        import_form(Workspace())

    other.datasets.store(other.check(truth=source(labels(30))), "Signs")
    app = AppTest.from_function(screen, default_timeout=60).run()
    app.file_uploader[0].upload("theirs.zip", bundle(other).getvalue()).run()
    app.text_input[0].input("Theirs")
    assert not app.button[0].click().run().exception
    assert [filled.datasets.get(name).samples for name in ("Signs", "Theirs")] == [60, 30]
