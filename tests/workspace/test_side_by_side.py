"""`workspace.samples`: any number of runs, sample by sample."""

import pytest

from examples import EXAMPLES
from making import check, source
from slicewise import OneOf, SlicewiseError


def stored(workspace, truth, **models):
    files = {name: source(text) for name, text in models.items()}
    workspace.datasets.store(workspace.check(truth=source(truth), inferences=files), "d")
    return [workspace.runs.run(name, workspace.suites.get("d")) for name in models]


def labels(column, values):
    rows = (f"{name},{value}" for name, value in zip("abcdefg", values, strict=False))
    return "\n".join([f"id,{column}", *rows])


@pytest.fixture
def runs(workspace):
    answers = {"v1": "yzxyxyx", "v2": "zzyxxyy", "v3": "yzyyzy"}
    models = {name: labels("prediction", each) for name, each in answers.items()}
    return stored(workspace, labels("label", "xxyyxyz"), **models)


def test_each_sample_has_one_kind_and_every_models_answer(workspace, runs):
    table = workspace.samples(runs).set_index("id")
    assert table["kind"].to_dict() == {
        **{"a": "All fail", "b": "All fail", "c": "Fixed", "d": "Broken"},
        **{"e": "Others differ", "f": "All pass", "g": "Others differ"},
    }
    assert table.filter(like=" result").loc["g"].tolist() == ["x", "y", "no inference"]


def test_what_all_fail_with_one_answer_comes_first(workspace, runs):
    assert workspace.samples(runs, kind="All fail")["id"].tolist() == ["b", "a"]


def test_all_fail_is_known_for_any_number_of_runs_and_on_a_slice(workspace, runs):
    assert set(workspace.samples(runs[:2], kind="All fail")["id"]) == set("abg")
    assert set(workspace.samples(runs[:1], kind="all-fail")["id"]) == set("abcg")
    on = OneOf("label", ["z"])
    assert workspace.samples(runs[:2], kind="All fail", on=on)["id"].tolist() == ["g"]


def test_what_cannot_be_listed_is_refused(workspace, runs):
    other = EXAMPLES["regression"]()
    workspace.datasets.store(check(other.baseline, other.candidate, **other.files), "e")
    stranger = workspace.runs.run("baseline", workspace.suites.get("e"))
    with pytest.raises(SlicewiseError, match="is on 'e', and not on 'd'"):
        workspace.samples([*runs, stranger])
    with pytest.raises(SlicewiseError, match="The kinds are 'Broken'"):
        workspace.samples(runs, kind="Wrong")
    with pytest.raises(SlicewiseError, match="at least one run"):
        workspace.samples([])


def test_a_false_alarm_is_listed_once_however_many_models_raise_it(workspace):
    def boxes(*tops):
        rows = (f"a.jpg,car,0,{top},100,10,0.9" for top in (0, *tops))
        return "\n".join(["image,class,x,y,w,h,score", *rows])

    truth = "image,class,x,y,w,h\na.jpg,car,0,0,100,10"
    runs = stored(
        workspace, truth, v1=boxes(20, 40, 60), v2=boxes(20, 40, 80), v3=boxes(20, 80, 100)
    )
    table = workspace.samples(runs)
    assert sorted(zip(table["y"], table["kind"], strict=True)) == [
        (0, "All pass"),
        (20, "Shared false alarms"),
        (40, "Other false alarms"),
        (60, "Removed false alarms"),
        (80, "New false alarms"),
        (100, "Other false alarms"),
    ]
    answers = table.set_index("y").filter(like=" result").loc[80]
    assert answers.tolist() == ["no false alarm", "false alarm", "false alarm"]


@pytest.mark.long
@pytest.mark.parametrize("task", EXAMPLES)
def test_a_further_model_leaves_the_flips_of_every_task_as_they_are(workspace, task):
    example = EXAMPLES[task]()
    workspace.datasets.store(check(example.baseline, example.candidate, **example.files), "d")
    old, new = (workspace.runs.run(m, workspace.suites.get("d")) for m in ("baseline", "candidate"))
    flips = workspace.compare(old, new).flips
    counts = workspace.samples([old, new, old])["kind"].value_counts()
    expected = [flips.broken, flips.fixed, flips.both_fail, flips.both_pass]
    assert counts[["Broken", "Fixed", "All fail", "All pass"]].tolist() == expected
