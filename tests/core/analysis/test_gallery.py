"""The gallery's items: they add up to the counts, and every filter finds the right ones."""

import pandas as pd
import pytest

from examples import EXAMPLES
from making import compare
from slicewise import OneOf, Settings, SlicewiseError
from slicewise.core.analysis.gallery.items import GalleryFilter, gallery_of

AT_HALF = Settings(threshold=0.5, resamples=20)


@pytest.mark.long
@pytest.mark.parametrize("task", EXAMPLES)
@pytest.mark.parametrize("on", [None, OneOf("side", ["a"])])
def test_the_items_are_those_that_the_comparison_counts(task, on):
    example = EXAMPLES[task]()
    comparison = compare(example.baseline, example.candidate, **example.files)
    counts = gallery_of(comparison, on).items["kind"].value_counts()
    assert (counts["Broken"], counts["Fixed"]) == (
        len(comparison.broken(on)),
        len(comparison.fixed(on)),
    )
    alone = gallery_of(comparison.candidate, on).items["kind"].value_counts()
    assert alone["Failed"] == counts["Broken"] + counts["Both fail"]
    if (new := comparison.new_false_alarms(on)) is not None:
        assert counts["New false alarms"] == len(new)
        assert counts["Removed false alarms"] == len(comparison.removed_false_alarms(on))
        assert alone["False alarms"] == len(new) + counts["Shared false alarms"]


TRUTH = """image,class,x,y,w,h,distance,weather
a.jpg,car,0,0,100,10,near,light rain
a.jpg,car,0,20,100,10,far,light rain
a.jpg,bus,0,40,100,10,far,light rain
b.jpg,car,0,0,100,10,near,sun
b.jpg,car,0,20,100,10,far,sun
"""
OLD = "image,class,x,y,w,h,score\n" + "\n".join(
    f"{row.rsplit(',', 2)[0]},0.9" for row in TRUTH.splitlines()[1:]
)
NEW = """image,class,x,y,w,h,score
a.jpg,car,0,0,100,10,0.47
a.jpg,car,0,20,100,10,0.2
a.jpg,car,0,40,100,10,0.8
b.jpg,car,0,0,48,10,0.52
b.jpg,car,0,20,20,10,0.7
"""


@pytest.fixture(scope="module")
def gallery():
    return gallery_of(compare(OLD, NEW, truth=TRUTH, settings=AT_HALF), None)


def places(items, kind="Broken"):
    return {f"{row.id[0]}{row.y:g}" for row in items[items["kind"] == kind].itertuples()}


def test_flips_just_across_a_threshold_of_score_or_overlap_are_marked_and_come_last(gallery):
    marginal = gallery.items[gallery.items["marginal"]]
    assert (places(marginal), places(marginal, "New false alarms")) == ({"a0", "b0"}, {"b0"})
    assert gallery.items["marginal"].tolist()[:5] == [False, False, False, True, True]


def test_one_kind_alone_has_the_order_and_the_numbers_that_it_has_among_all(gallery):
    items = gallery.items
    assert not items.index.is_monotonic_increasing
    assert items.equals(gallery.unsorted.loc[items.index])
    for kind in gallery.kinds:
        assert gallery.of_kind(kind).equals(items[items["kind"] == kind])


@pytest.mark.parametrize(
    ("sieve", "expected"),
    [
        (GalleryFilter(classes=["bus"]), "a40"),
        (GalleryFilter(errors=["location"]), "b0 b20"),
        (GalleryFilter(errors=["missed"], least_score=0.3), "a0"),
        (GalleryFilter(most_score=0.3), "a20"),
        (GalleryFilter(least_score=0.6), "a40 b20"),
        (GalleryFilter(scored_by=0, least_score=0.9, classes=["bus"]), "a40"),
        (GalleryFilter(search="area >= 1000 height<11 id=a.jpg class=bus"), "a40"),
        (GalleryFilter(search="area>1000"), ""),
        (GalleryFilter(search="RAIN far"), "a20 a40"),
        (GalleryFilter(search='weather = "light rain" distance=near'), "a0"),
        (GalleryFilter(search="weather=rain"), ""),
        (GalleryFilter(search="b.jpg width=100"), "b0 b20"),
        (GalleryFilter(search="(.*"), ""),
    ],
)
def test_each_filter_keeps_what_it_should(gallery, sieve, expected):
    assert places(gallery.sifted(sieve)) == set(expected.split())


@pytest.mark.parametrize(
    ("search", "words"),
    [
        ("wether=sun", "'weather'"),
        ("area<x", "no number"),
        ("distance<10", "holds text.* 'far', 'near'.* 'object.area'"),
    ],
)
def test_a_search_that_cannot_find_anything_says_why(gallery, search, words):
    with pytest.raises(SlicewiseError, match=words):
        gallery.sifted(GalleryFilter(search=search))


@pytest.mark.parametrize(
    ("search", "words"),
    [
        ("weather=rain", "'weather' has 'light rain', 'sun'"),
        ("area>1000", "runs from 1000 to 1000"),
        ("sun snow", "contains 'snow'"),
        ("sun class=bus", "nothing here meets all of them"),
    ],
)
def test_a_search_that_finds_nothing_says_why(gallery, search, words):
    assert words in gallery.why_nothing_is_found(search)


def test_a_search_says_when_only_the_slice_keeps_it_from_finding_anything(gallery):
    sunny = gallery_of(compare(OLD, NEW, truth=TRUTH), OneOf("weather", ["sun"]))
    assert "The dataset has 'class=bus'" in sunny.why_nothing_is_found("class=bus")
    assert gallery.why_nothing_is_found("class=bus") is None


@pytest.mark.parametrize(
    "candidate",
    [
        {"score": [0.48, 0.1, 0.1]},
        {"p_0": [0.5, 0.9, 0.9], "p_1": [0.47, 0.1, 0.1], "p_2": [0.03, 0, 0]},
    ],
)
def test_a_classifiers_near_miss_is_marked(candidate):
    truth = pd.DataFrame({"id": list("abc"), "label": [1, 1, 0]})
    comparison = compare(truth.assign(prediction=[1, 1, 0]), truth.assign(**candidate))
    broken = gallery_of(comparison, None).items.query("kind == 'Broken'")
    assert broken[["id", "marginal", "error"]].to_numpy().tolist() == [
        ["b", False, "taken for 0"],
        ["a", True, "taken for 0"],
    ]
