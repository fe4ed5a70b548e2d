"""Every screen, in every state of a workspace, without a browser."""

import pytest

import blobs
from examples import EXAMPLES
from making import check, source
from projects import share
from screens import opened, pressed, switched
from slicewise import Limit, Rules, Settings, metamorphic
from slicewise.pages.widgets.navigation import SECTIONS

SCREENS = [name for names in SECTIONS.values() for name in names]


def assert_no_error(app):
    assert not app.exception, app.exception
    assert not [e.value for e in app.error if "Fail" not in e.value and "worse" not in e.value]


def draw_every_screen(tabs):
    app = opened("home", resamples="20")
    for screen in SCREENS:
        assert_no_error(switched(app, screen))
        if screen == "runs":
            assert app.info or any("<table>" in each.proto.body for each in app.get("html"))
        else:
            assert app.dataframe or screen in ("home", "suites", "samples", "workspace") or app.info
        for tab in [each.label for each in app.tabs if each.label in (*tabs, "Trade-offs")]:
            app.query_params["tab"] = tab.lower().replace(" ", "-")
            assert_no_error(app.run())
            assert next(each for each in app.tabs if each.label == tab).children


def fill(workspace, task, models):
    example = EXAMPLES[task]()
    workspace.datasets.store(check(example.baseline, example.candidate, **example.files), "d")
    for model in models:
        workspace.runs.run(model, workspace.suites.get("d"), slice_by=["side"])


@pytest.mark.parametrize(
    "screen",
    [
        "suites",
        "runs",
        "compare",
        "slices",
        "calibration",
        "samples",
        "robustness",
        "batches",
        "history",
    ],
)
def test_an_empty_screen_says_what_to_do_next(screen):
    app = opened(screen)
    assert "yet" in app.info[0].value and app.get("page_link")


TABS = ["Discover", "Heat map", "Coverage", "Recalibrate", "Thresholds", "Rules", "Plots"]
TABS += ["Classes", "Decisions", "Likely wrong labels"]


@pytest.mark.parametrize("task", EXAMPLES)
@pytest.mark.long
def test_every_screen_draws_for_one_model_of_every_task(workspace, task):
    fill(workspace, task, ["baseline"])
    draw_every_screen([])


@pytest.mark.long
@pytest.mark.parametrize("task", EXAMPLES)
def test_every_screen_and_tab_draws_for_two_models_of_every_task(workspace, task):
    fill(workspace, task, ["baseline", "candidate"])
    workspace.decisions.record("reject", 1, 2, reason="r", settings=Settings(resamples=20))
    draw_every_screen(TABS)


@pytest.mark.long
def test_every_screen_draws_for_batches(workspace):
    for number in (1, 2):
        results = {
            f"{n}.png": {"metrics": {"psnr": 31 + n - number}, "tuning": {"odd": n % 2}}
            for n in range(4)
        }
        share(workspace, number, results, files={"same.txt": b"same"})
    draw_every_screen([*TABS, "Output files", "Tuning", "Bit accuracy"])


@pytest.mark.long
def test_every_screen_draws_for_relations_on_a_dataset_with_no_labels(workspace, tmp_path):
    blobs.on_disk(folder := tmp_path / "photos", 6)
    (folder / "s001.png").write_bytes(b"")
    draw = metamorphic.horizontal_flip(), metamorphic.shift([0.1, 0.2])
    for name, infer in (("v1", blobs.detect), ("v2", blobs.blind_on_the_right)):
        metamorphic.test(name, infer, folder, *draw, task="segmentation")
    own = ["Against strength", "By slice", "Baseline against candidate", "Examples", "Left out"]
    draw_every_screen([*TABS, *own])
    for screen in ("suites", "runs", "history"):
        assert_no_error(opened(screen, dataset="photos"))


@pytest.mark.parametrize(
    ("medium", "relation", "shown"),
    [("text", "letter_case", "RED"), ("row", "irrelevant_column", "→")],
)
def test_relations_on_texts_and_rows_are_chosen_and_shown(workspace, medium, relation, shown):
    workspace.datasets.store(workspace.check(metadata=source("id,text\na,red\nb,blue\n")), "d")
    app = opened("robustness", step="choose")
    app.selectbox[1].set_value(medium).run().pills[0].set_value([relation]).run()
    next(each for each in app.button if each.label == "Prepare the inputs").click().run()
    assert "Prepared 2 variants" in app.success[0].value
    chosen = getattr(metamorphic, relation)(*["text"] * (medium == "row"))
    assert metamorphic.test("v1", str, "d", chosen, task="text").samples == 2
    app = opened("robustness", show="failed" if medium == "row" else "passed", tab="examples")
    assert_no_error(app)
    assert shown in " ".join(each.value for each in app.markdown)


@pytest.mark.parametrize(
    ("name", "old", "new", "shown"),
    [
        ("a.txt", b"x\ny\n", b"x\nz\n", "-y\n+z"),
        ("a.html", b"<b>", b"<script>", "+<script>"),
        ("log.txt", b"\xff", b"done", "done"),
        ("a.json", b'{"a": [1]}', b'{"a": [25]}', "a[0]"),
        ("a.json", b"{", b"}", "+}"),
        ("a.csv", b"k,v\n1,2\n", b"k,v\n1,77\n", "The cells that differ"),
        ("a.bin", b"\0\1\2", b"\0\1\3", "no viewer"),
        ("a.png", b"no image", b"", "damaged"),
    ],
)
def test_each_kind_of_output_file_is_shown(workspace, name, old, new, shown):
    for number, data in enumerate((old, new), start=1):
        share(workspace, number, {"input": 31}, files={name: data})
    app = opened("batches", tab="output-files")
    kinds = (app.code, app.markdown, app.info, app.error, app.dataframe)
    assert shown in " ".join(str(each.value) for kind in kinds for each in kind)


def test_the_model_in_production_is_the_default_baseline_even_from_another_suite(workspace):
    fill(workspace, "classification", ["baseline"])
    workspace.decisions.record("approve", None, 1, reason="r")
    example = EXAMPLES["classification"]()
    later = {name: source(example.candidate) for name in ("v3", "v4")}
    workspace.datasets.store(workspace.check(inferences=later, dataset="d"), "d")
    suite = workspace.suites.save("d", "All samples", rules=Rules(margin=0.02))
    for name in later:
        workspace.runs.run(name, suite)
    labels = [metric.label for metric in opened("compare", resamples="20").metric]
    assert labels[:2] == ["Accuracy of baseline", "Accuracy of v4"]


def test_settings_that_a_link_garbles_fall_back_on_the_usual(workspace):
    fill(workspace, "classification", ["baseline", "candidate"])
    app = opened("compare", margin="nan", resamples="-5", group_by=":no")
    assert [metric.label for metric in app.metric][:2] == [
        "Accuracy of baseline",
        "Accuracy of candidate",
    ]


def test_the_results_follow_the_dataset_that_was_last_chosen(workspace):
    fill(workspace, "classification", ["baseline"])
    other = EXAMPLES["regression"]()
    workspace.datasets.store(check(other.baseline, other.candidate, **other.files), "e")
    workspace.runs.run("baseline", workspace.suites.get("e"))
    app = opened("compare")
    assert app.selectbox[0].value == "2"
    switched(app, "runs").selectbox[0].set_value("d").run()
    assert switched(app, "compare").selectbox[0].value == "1"


def test_the_slices_name_a_limit_that_fails_and_can_be_narrowed(workspace):
    fill(workspace, "classification", [])
    rules = Rules(slice_by=["side"], limits=[Limit("macro_f1", least=1, slice="side = a")])
    suite = workspace.suites.save("d", "All samples", rules=rules)
    for model in ("baseline", "candidate"):
        workspace.runs.run(model, suite)
    said = opened("slices").error[0].value.replace("\\", "")
    assert "On side = a, macro F1" in said and "side = b" not in said
    narrowed = opened("slices", baseline="none", among="side = a").dataframe[0].value
    assert narrowed["Slice"].tolist() == ["side = a"]


def test_running_again_keeps_the_slices_of_the_last_run(workspace):
    fill(workspace, "classification", ["baseline"])
    workspace.runs.run("candidate", workspace.suites.get("d"), slice_by=[["side", "label"]])
    assert opened("runs").multiselect[2].value == [("side", "label")]


def test_deleting_shows_what_goes_too_and_the_check_finds_the_rest_whole(workspace):
    fill(workspace, "classification", ["baseline", "candidate"])
    app = opened("workspace", tab="delete")
    app.run().selectbox[0].set_value("model")
    app.run().selectbox[1].select_index(1)
    assert "1 run" in app.run().warning[0].value and app.button[0].disabled
    app.checkbox[0].check().run()
    pressed(app, "Delete for good")
    assert [run.model for run in workspace.runs.all()] == ["baseline"]
    app.query_params["tab"] = "check"
    app.run()
    assert "are whole" in pressed(app, "Check the database and the files").success[0].value
