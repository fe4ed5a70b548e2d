"""What only a browser can measure: the widths of tables, and the colours that are really drawn."""

from PIL import ImageColor

from driving import App, server
from slicewise.demo import filled_demo
from slicewise.web.styles import fill_colour

_OVERFLOWS = "grids => grids.map(grid => grid.scrollWidth - grid.clientWidth)"
_COLOURS = "each => [getComputedStyle(each).color, getComputedStyle(each).backgroundColor]"


def test_the_demo_at_1024_pixels_in_the_dark(browser, workspace):
    filled_demo(workspace)
    white_on_fill = ["rgb(255, 255, 255)", f"rgb{ImageColor.getrgb(fill_colour())}"]
    with server(workspace.path) as url:
        app = App(browser, f"{url}/calibration?demo=1", width=1024, color_scheme="dark")
        assert app.main.locator("[data-tag]:visible").first.evaluate(_COLOURS) == white_on_fill
        for screen, header in (("Batches", "Input"), ("Data", "Dataset"), ("Models", "Model")):
            app.go(screen)
            app.table(header)
            assert set(app.main.locator(".dvn-scroller:visible").evaluate_all(_OVERFLOWS)) == {0}
        button = app.main.get_by_role("button", name="Save changes")
        assert button.evaluate(_COLOURS) == white_on_fill

        app.go("Suites")
        for tab, header in (("Test cases", "Condition"), ("Suites and rules", "Margin")):
            app.tab(tab)
            app.table(header)
            assert set(app.main.locator(".dvn-scroller:visible").evaluate_all(_OVERFLOWS)) == {0}
        app.go("Compare")
        labels = app.main.get_by_test_id("stMetricLabel").locator("p")
        assert labels.all_inner_texts()[:2] == ["AP of detector-v1", "AP of detector-v2"]
        assert set(labels.evaluate_all(_OVERFLOWS)) == {0}
        app.page.close()
