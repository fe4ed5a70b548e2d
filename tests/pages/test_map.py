"""The map, "more like this" and the likely wrong labels, on their screens."""

import re

from questions import store_questions
from screens import opened, pressed, said
from slicewise.pages.widgets.map_area import area_as_choice


def cards(app):
    return re.findall(r"· sample (\d+)", said(app.markdown))


def test_without_embeddings_the_map_says_what_to_do(workspace):
    store_questions(workspace, 40, embedded=False)
    assert "Add them to this dataset under Data" in said(opened("slices", tab="map").info)
    app = opened("samples", like="3")
    assert "no embeddings" in said(app.warning)
    assert "More like this" not in [each.label for each in app.button]


def test_an_area_opens_what_it_counts_and_one_of_another_map_opens_nothing(workspace):
    found = workspace.compare(*store_questions(workspace, 80)).map
    topic = found.points[::4]
    area = area_as_choice(found, *((topic[side].min(), topic[side].max()) for side in "xy"))
    app = opened("slices", tab="map", area=area, side="candidate")
    assert "20 samples selected" in said(app.markdown) and "not confirmed" in said(app.caption)
    assert "name" in said(pressed(app, "Save as a test case").error)
    assert cards(pressed(app, "See what fails (10)")) == [str(at) for at in range(0, 80, 8)]
    for stale in (f"0{area}", area.rpartition(",")[0], f"{found.digest},nan,1,0,1"):
        app = opened("samples", area=stale)
        assert "area of another map" in said(app.warning) and "area" not in app.query_params


def test_more_like_this_puts_the_same_topic_first(workspace):
    store_questions(workspace, 80)
    app = pressed(opened("samples"), "More like this")
    assert cards(app)[0] == "0" and {int(each) % 4 for each in cards(app)[:20]} == {0}
    assert "Among 80 samples" in said(pressed(app, "Show all samples").caption)


def test_wrong_labels_are_shown_with_what_ifs_that_leave_the_verdict_alone(workspace):
    runs = store_questions(workspace, 80)
    for broken in range(0, 80, 8):
        workspace.flags.add("Questions", str(broken))
    app = opened("samples", tab="likely-wrong-labels", evidence="duplicates")
    assert cards(app) == ["3", "7"]
    words = said(app.markdown)
    assert "Without these 3 samples the verdict would not change" in words
    assert (
        "flagged samples were left out?** Without these 10 samples the verdict would change"
        in words
    )
    assert words.count("the verdict is still fail") == 2 and not app.success
    assert workspace.compare(*runs).verdict.outcome == "fail"
    words = said(opened("samples", tab="likely-wrong-labels", evidence="models").markdown)
    assert "in no special order" in words and "likeliest" not in words
