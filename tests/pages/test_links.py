"""The URL says what is shown, and a link to something that is gone says so."""

from urllib.parse import parse_qsl

import pytest

from examples import EXAMPLES
from making import check, source
from projects import share
from screens import opened, pressed, said, switched
from slicewise import Rules

#        a    b    c    d    e    f
TRUTH = ["x", "x", "y", "y", "x", "y"]
ANSWERS = {"v1": "yyxyxy", "v2": "yyyxxy", "v3": "yxyyxx", "v4": "yyyy"}


def table(column, values):
    rows = (
        f"{name},{value},{'ab'[at % 2]}"
        for at, (name, value) in enumerate(zip("abcdef", values, strict=False))
    )
    return source("\n".join([f"id,{column},side", *rows]))


@pytest.fixture
def stored(workspace):
    """Runs 1 to 4 are on suite 1. The last has no inference for two samples."""
    files = {name: table("prediction", answers) for name, answers in ANSWERS.items()}
    workspace.datasets.store(workspace.check(truth=table("label", TRUTH), inferences=files), "d")
    for model in ANSWERS:
        workspace.runs.run(model, workspace.suites.get("d"), slice_by=["side"])
    return workspace


PAIR = {"suite": "1", "baseline": "1", "candidate": "2", "resamples": "20"}


def address_of(app, label):
    (link,) = (each for each in app.get("page_link") if each.proto.label == label)
    return dict(parse_qsl(link.proto.query_string))


def models_on(app):
    return [each.label.removeprefix("Accuracy of ") for each in app.metric[:2]]


def kinds_on(app):
    return app.segmented_control(key="choice-show").options


@pytest.mark.long
@pytest.mark.parametrize(
    ("screen", "query", "named"),
    [
        ("compare", PAIR | {"candidate": "99"}, "run 99"),
        ("slices", PAIR | {"baseline": "x"}, "run 'x'"),
        ("calibration", PAIR | {"suite": "99"}, "suite 99"),
        ("samples", PAIR | {"models": "3,99"}, "run 99"),
        ("robustness", {"candidate": "99"}, "run 99"),
        ("history", {"decision": "7"}, "decision 7"),
        ("runs", {"suite": "99"}, "suite 99"),
        ("suites", {"dataset": "gone"}, "dataset 'gone'"),
        ("data", {"dataset": "gone"}, "dataset 'gone'"),
        ("models", {"model": "99"}, "model 99"),
        ("batches", {"batch": "99"}, "batch 99"),
    ],
)
def test_a_link_to_what_is_gone_says_so_and_shows_nothing_else(stored, screen, query, named):
    app = opened(screen, **query)
    assert f"This link is to {named}, which is not in this workspace" in said(app.warning)
    assert not (app.selectbox or app.metric or app.dataframe or app.success or app.error)
    assert app.query_params == query
    assert "This link" not in said(app.button[0].click().run().warning) and not app.exception


def test_a_link_to_a_deleted_reference_shows_no_verdict(workspace):
    first, second = (share(workspace, number, {"input": 31}) for number in (1, 2))
    workspace.deletion.delete("run", str(first.run.id), with_dependents=True)
    app = opened("batches", batch=str(second.id), reference=str(first.id))
    assert f"batch {first.id}" in said(app.warning) and not app.success


def test_deleting_the_chosen_run_forgets_it(stored):
    app = opened("workspace", **PAIR)
    stored.deletion.delete("run", "2")
    assert models_on(switched(app.run(), "compare")) == ["v1", "v4"]


def test_a_link_outlives_a_new_name_for_its_dataset(stored):
    stored.datasets.rename("d", "e")
    assert models_on(opened("compare", dataset="d", **PAIR)) == ["v1", "v2"]


def test_a_suite_with_no_runs_is_not_swapped_for_another(stored):
    suite = stored.suites.save("d", "Strict", rules=Rules(margin=0))
    app = opened("compare", suite=str(suite.id))
    assert "Strict v1, on d, has no runs" in said(app.info) and not app.metric
    assert models_on(pressed(app, "Show another suite")) == ["v3", "v4"]


def test_a_link_opens_the_runs_that_it_names_wherever_they_were_made(stored):
    suite = stored.suites.save("d", "Strict", rules=Rules(margin=0))
    late = [str(stored.runs.run(model, suite).id) for model in ("v3", "v4")]
    assert models_on(opened("compare", baseline="1", candidate="2")) == ["v1", "v2"]
    app = opened("compare", suite=str(suite.id), baseline="1", candidate=late[0])
    assert models_on(app) == ["v1", "v3"]

    other = EXAMPLES["regression"]()
    stored.datasets.store(check(other.baseline, other.candidate, **other.files), "e")
    stranger = stored.runs.run("baseline", stored.suites.get("e"))
    app = opened("compare", **PAIR | {"baseline": str(stranger.id)})
    assert "which is on e and not on d" in said(app.warning) and not app.metric


def test_a_choice_that_the_url_no_longer_has_is_not_added_again(stored):
    app = opened("samples", **PAIR, slice="side = a", search="a")
    app.query_params = dict(PAIR)
    assert app.run().selectbox(key="choice-slice").value == "(all samples)"
    assert not {"slice", "search"} & app.query_params.keys()


def test_the_sidebar_takes_all_choices_along_but_the_tab(stored):
    app = opened("compare", **PAIR, slice="side = a", tab="notes")
    app.query_params = {}
    assert switched(app, "samples").query_params == PAIR | {"dataset": "d", "slice": "side = a"}


def test_a_link_passes_on_the_selection_and_no_filter(stored):
    app = opened("compare", **PAIR, margin="0.1", slice="side = a", side="baseline", tab="rules")
    address = address_of(app, "Edit the rules")
    own = {"tab": "suites-and-rules", "edit": "All samples"}
    assert address == PAIR | {"dataset": "d", "margin": "0.1"} | own
    assert opened("suites", **address).selectbox(key="choice-edit").value == "All samples"


def test_look_at_it_opens_the_findings_of_the_comparison(workspace):
    rows = [(n, n % 2, "ab"[n % 4 > 1]) for n in range(400)]
    old = "id,label,prediction,side\n" + "\n".join(f"{n},{y},{y},{s}" for n, y, s in rows)
    new = "id,label,prediction,side\n" + "\n".join(
        f"{n},{y},{y * (s == 'a')},{s}" for n, y, s in rows
    )
    workspace.datasets.store(check(old, new), "d")
    for model in ("baseline", "candidate"):
        workspace.runs.run(model, workspace.suites.get("d"))
    app = pressed(opened("compare", side="baseline", resamples="20"), "Look at it")
    assert app.query_params["tab"] == "discover" and "side" not in app.query_params
    assert "100 broken" in said(app.caption)


def test_compare_shows_the_linked_slice_and_keeps_the_verdict_of_the_suite(stored):
    whole, app = opened("compare", **PAIR), opened("compare", **PAIR, slice="side = b")
    assert "Accuracy is **66.7%** for v1 and **33.3%** for v2" in said(app.markdown)
    assert said([*app.warning, *app.error]) == said([*whole.warning, *whole.error]) != ""
    assert "On side = b" not in said(pressed(app, "Clear the slice").markdown)
    assert "slice" not in app.query_params

    app = pressed(opened("compare", **PAIR, slice="side = b"), "See what broke here (1)")
    assert app.title[0].value == "Samples" and "**y** · d" in said(app.markdown)


@pytest.mark.parametrize("screen", ["compare", "slices", "samples"])
def test_a_slice_that_is_gone_is_named(stored, screen):
    assert "There is no slice 'Night'" in said(opened(screen, **PAIR, slice="Night").warning)


def test_a_filter_that_nothing_meets_is_kept(stored):
    app = opened("samples", **PAIR, error="taken for z")
    assert all(kind.endswith("(0)") for kind in kinds_on(app))


def test_samples_lists_what_every_chosen_model_fails_and_its_label_can_be_flagged(stored):
    app = opened("samples", **PAIR, models="3,4", show="all-fail")
    assert kinds_on(app) == [
        *["Broken (1)", "Fixed (1)", "All fail (1)", "Others differ (3)", "All pass (0)"]
    ]
    assert "the label itself is often wrong" in said(app.info)
    assert "v4 has no inference for 2 samples" in said(app.caption)
    (card,) = (each.value for each in app.markdown if "**x** · a" in each.value)
    colours = {line.split('"')[1] for line in card.split("\n")[1:]}
    assert len(colours) == 4 and all(f"{name}:] y" in card for name in ANSWERS)
    assert "Model: v4" in said(pressed(app, "Look closer").markdown)
    assert "Flag the label" in [each.label for each in app.button]

    app = opened("samples", **PAIR, models="3,4", show="all-fail", slice="side = b")
    assert "All fail (0)" in kinds_on(app)
    app.multiselect(key="choice-models").set_value([]).run()
    assert "Both fail (1)" in kinds_on(app) and app.query_params["show"] == "all-fail"


def test_a_search_that_finds_nothing_says_why(stored):
    assert "'side' has 'a', 'b'" in said(opened("samples", search="side=c").info)
    assert "holds text" in said(opened("samples", search="side<3").error)
