"""The pictures in the docs. Each module has a `retake(browser)` for the pictures of one page."""

from pathlib import Path

from PIL import Image

IMAGES = Path(__file__).parents[3] / "docs/images"
WINDOW = {"width": 1360, "height": 820}


def keep(app, name):
    """Save what a tab shows as `docs/images/NAME.png`."""
    app.page.mouse.move(0, 0)
    app.page.screenshot(path=(file := IMAGES / f"{name}.png"))
    Image.open(file).save(file, optimize=True)  # a palette would turn thin green lines blue
