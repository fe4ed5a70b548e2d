"""From dropped folders of masks to the pixels that a regressed class lost."""

import io
import re
import zipfile

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from slicewise.sample_data.make_mask_example import POND, VOID, file_named, write


def mask(part, name):
    with zipfile.ZipFile(io.BytesIO(file_named(f"parks-{part}.zip"))) as archive:
        return np.asarray(Image.open(io.BytesIO(archive.read(f"{name}.png"))))


def test_a_regressed_class_leads_to_its_broken_pixels(app, tmp_path):
    app.page.set_viewport_size({"width": 1024, "height": 1400})
    app.upload("Drop files", *sorted(write(tmp_path / "parks")))
    app.sees("Read as semantic")
    app.press("Compare")
    app.sees("Fail: parks-v2 may not replace parks-v1")
    app.sees("On the class pond")
    app.press("See what went wrong in")
    app.sees("Solid red pixels broke")
    app.sees("taken for grass")
    app.press("Look closer")

    expect(app.dialog).to_contain_text("Broken and fixed pixels")
    name = re.search(r"Broken: pond in sample (park-\d+)", app.dialog.inner_text())[1]
    truth, old, new = (mask(part, name) for part in ("truth", "v1", "v2"))
    was_right, is_right = (
        ((each == POND) == (truth == POND))[truth != VOID] for each in (old, new)
    )
    broken, fixed = (was_right & ~is_right).sum(), (is_right & ~was_right).sum()
    expect(app.dialog).to_contain_text(f"{broken:,} pixels broke (solid red), {fixed:,} pixel")
    expect(app.dialog.locator("img")).to_have_count(5)
    drawn = Image.open(io.BytesIO(app.dialog.locator("img").nth(1).screenshot())).convert("RGB")
    red, green, _ = np.moveaxis(np.asarray(drawn), 2, 0)
    assert ((red > 230) & (green < 80)).mean() > 0.03
