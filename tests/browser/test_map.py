"""From a drag on the map to a saved test case."""

import re

from playwright.sync_api import expect

from questions import store_questions

_BOX_OF_THE_BROKEN = """marks => {
    const boxes = marks.map(mark => mark.getBoundingClientRect());
    const ends = side => boxes.map(box => box[side]);
    return [Math.min(...ends("left")), Math.min(...ends("top")),
            Math.max(...ends("right")), Math.max(...ends("bottom"))];
}"""


def test_a_drag_on_the_map_becomes_a_test_case(workspace, app):
    store_questions(workspace)
    app.page.set_viewport_size({"width": 1024, "height": 1200})
    app.go("Slices")
    app.tab("Map")
    app.sees("Every sample is drawn: 30 broken, 5 fixed and 205 unchanged")
    broken = app.main.locator('.mark-symbol.role-mark path[fill="#d1342f"]')
    expect(broken).to_have_count(30)
    left, top, right, bottom = broken.evaluate_all(_BOX_OF_THE_BROKEN)
    app.page.mouse.move(left, top)
    app.page.mouse.down()
    app.page.mouse.move(right, bottom, steps=4)
    app.page.mouse.up()
    app.sees("See what broke (30)")
    app.settle()
    app.sees("This is not confirmed")
    count = int(re.search(r"(\d+) samples selected", app.main.inner_text())[1])

    app.press(f"See its {count} samples")
    app.sees(f"All ({count})")
    app.sees("Broken (30)")
    app.page.go_back()
    app.sees(f"{count} samples selected")
    app.settle()

    app.field("Name of the test case").fill("Refunds")
    app.press("Save as a test case")
    app.sees(f"Saved {count} listed samples as the test case Refunds")
    (case,) = workspace.suites.cases("Questions")
    saved = {int(each) for each in case.condition.samples}
    assert case.name == "Refunds" and len(saved) == count
    assert set(range(0, 240, 8)) < saved <= set(range(0, 240, 4))
    assert workspace.suites.get("Questions").version == 1
