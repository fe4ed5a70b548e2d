import numpy as np
import pandas as pd
import pytest

from examples import EXAMPLES
from making import answers, compare, evaluate
from scenes import coco_metrics, pycocotools
from slicewise import Domain, OneOf, Settings, SlicewiseError


def test_the_heat_map_equals_a_group_by():
    rng = np.random.default_rng(0)
    facts = {
        "site": rng.choice(list("abc"), 3000, p=[0.8, 0.18, 0.02]),
        "age": rng.uniform(0, 100, 3000),
    }
    old, new = rng.random((2, 3000)) < [[0.8], [0.7]]
    cells = compare(answers(old, **facts), answers(new, **facts)).heat_map("site", "age")
    assert cells["column"][:5].tolist() == [
        "under 20",
        "20 to 40",
        "40 to 60",
        "60 to 80",
        "80 and up",
    ]
    grouped = pd.Series(new * 1.0 - old).groupby([facts["site"], facts["age"] // 20])
    assert cells["change"].tolist() == pytest.approx(grouped.mean().tolist())
    assert cells["thin"].tolist() == (grouped.size() < 20).tolist() and cells["thin"].any()


def test_the_heat_map_of_a_slice_has_only_its_samples():
    rng = np.random.default_rng(0)
    facts = {name: rng.choice(list("pq"), 400) for name in "abc"}
    right = rng.random(400) < 0.7
    cells = evaluate(answers(right, **facts)).heat_map("a", "b", on=OneOf("c", ["p"]))
    grouped = pd.DataFrame(facts).assign(right=right).query("c == 'p'").groupby(["a", "b"])["right"]
    cells = cells.sort_values(["row", "column"])
    assert cells["value"].tolist() == pytest.approx(grouped.mean().tolist())
    assert cells["samples"].tolist() == grouped.size().tolist()


def test_a_cell_of_many_frames_from_few_videos_is_thin_and_an_empty_one_has_no_value():
    video = np.arange(900) // 30
    file = answers(
        np.ones(900),
        video=video,
        a=np.where(video < 25, "x", "y"),
        b=np.where(video < 25, "p", "q"),
    )
    cells = evaluate(file, settings=Settings(group_by="video")).heat_map("a", "b")
    assert cells["thin"].tolist() == [False, True, True, True]
    assert cells["value"].isna().tolist() == [False, True, True, False]


def test_a_cell_of_objects_has_pycocotools_ap():
    example = EXAMPLES["detection"]()
    evaluation = evaluate(example.baseline, **example.files)
    cell = evaluation.heat_map("side", "object.size").set_index(["row", "column"])["value"]
    side = example.truth["images"][0]["side"]
    images = [each["id"] for each in example.truth["images"] if each["side"] == side]
    expected = coco_metrics(pycocotools(example.truth, example.baseline, images))
    assert cell[side, "large"] == pytest.approx(expected["AP_large"], abs=1e-9)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("a", "a"), "two different"),
        (("a", "z"), "no column 'z'"),
        (("a", "truth", "AP"), "no metric 'AP'"),
    ],
)
def test_a_bad_heat_map_is_refused(arguments, words):
    with pytest.raises(SlicewiseError, match=words):
        evaluate(answers([True, False], a=["x", "y"])).heat_map(*arguments)


def drives(rain, frames=1):
    """Two in a hundred fail. With frames, each sample is there so many times."""
    weather = np.repeat(["sun", "rain"], [1000 - rain, rain]).repeat(frames)
    video = np.arange(1000).repeat(frames)
    return answers(video % 50 > 0, weather=weather, speed=video % 100, video=video)


DOMAIN = Domain(values={"weather": ["sun", "rain", "snow"]}, weakness=0.04)


def test_each_gap_says_how_many_samples_would_close_it():
    table = evaluate(drives(100)).coverage(DOMAIN)
    assert table[["slice", "status", "samples", "more_samples"]].to_numpy().tolist() == [
        ["weather = snow", "no data", 0, 141],
        ["weather = rain", "too little", 100, 41],
        ["weather = sun", "covered", 900, 0],
    ]
    assert [evaluate(drives(n)).coverage(DOMAIN)["status"][1] for n in (140, 141)] == [
        "too little",
        "covered",
    ]


def test_copies_of_a_sample_cover_nothing_more_once_they_are_grouped():
    file = drives(100, frames=5)
    assert evaluate(file).coverage(DOMAIN)["status"][1] == "covered"
    grouped = evaluate(file, settings=Settings(group_by="video")).coverage(DOMAIN)
    assert grouped["more_samples"][1] == pytest.approx(5 * 41, abs=3)


def test_combinations_of_values_and_ranges_are_counted_except_the_impossible():
    domain = Domain(
        values={"weather": ["sun", "rain"], "speed": [(None, 90), (90, None)]},
        combine=[["weather", "speed"]],
        skip=[{"weather": "sun", "speed": (90, None)}],
    )
    counts = evaluate(drives(100)).coverage(domain).set_index("slice")["samples"]
    assert len(counts) == 7 and counts["weather = rain and speed ≥ 90"] == 10
