"""The browser's Back undoes one choice, and Forward makes it again."""

from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from examples import EXAMPLES
from making import check
from slicewise.demo import filled_demo


def test_each_back_undoes_one_choice(app, workspace):
    example = EXAMPLES["classification"]()
    workspace.datasets.store(check(example.baseline, example.candidate, **example.files), "d")
    for model in ("baseline", "candidate"):
        workspace.runs.run(model, workspace.suites.get("d"), slice_by=["side"])
    page = app.page

    def state():
        address = urlsplit(page.url)
        tabs = app.main.get_by_role("tab", selected=True).all_inner_texts()
        fields = [each.input_value() for each in app.main.get_by_role("combobox").all()]
        return address.path, dict(parse_qsl(address.query)), tabs, fields

    entries = page.evaluate("history.length")
    app.visit(f"{page.url}compare?resamples=20")
    steps = [
        lambda: app.tab("Broken and fixed"),
        lambda: app.choose("Slice", "side = a"),
        lambda: app.press("See what broke here"),
        lambda: app.go("Slices"),
    ]
    states = [state()]
    for step in steps:
        step()
        states.append(state())
    assert states[1][1]["tab"] == "broken-and-fixed" and states[3][1]["slice"] == "side = a"
    assert page.evaluate("history.length") == entries + len(states)

    for earlier in reversed(states[:-1]):
        page.go_back()
        app.settle()
        assert state() == earlier
    page.go_forward()
    app.settle()
    assert state() == states[1]

    # What Back undid must not return with the next click.
    page.go_back()
    app.settle()
    app.choose("Baseline", "candidate")
    expect(app.main.get_by_role("tab", selected=True)).to_have_text("Metrics")
    assert "tab" not in state()[1]


def test_back_undoes_a_search_and_a_further_model_and_homes_links_keep_no_filter(app, workspace):
    filled_demo(workspace)
    app.visit(f"{app.page.url}samples?demo=1&dataset=Handwritten digits&slice=condition = faded")
    app.choose("More models", "digits-v1")
    app.type("Search", "nowhere")
    app.sees("The search finds nothing")
    app.page.go_back()
    expect(app.field("Search")).to_have_value("")
    app.sees("All fail (")
    app.page.go_back()
    app.sees("Both fail (")
    expect(app.main.locator("[data-tag]")).to_have_count(0)

    app.go("Home")
    app.press("See what broke", "link")
    app.sees("Among 360 samples")
    assert "slice=" not in app.page.url and "demo=1" in app.page.url
