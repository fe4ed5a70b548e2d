"""The round trip for a model that lives elsewhere, on images with no labels."""

import io
import json
import zipfile

from PIL import Image
from playwright.sync_api import expect

import blobs


def test_changed_inputs_go_out_and_inferences_come_back(app, workspace, tmp_path):
    images = blobs.on_disk(folder := tmp_path / "photos", 30)
    reds = sum(blobs.colour_of(image) == "red" for image in images.values())
    app.go("Data")
    app.type("Images: path", str(folder))
    app.sees("no ground truth")
    app.press("Store")
    app.go("Robustness")
    app.press("Choose relations")
    app.choose("Its task", "detection")
    app.type("Gaussian sigma, in pixels", "0.5, 1")
    app.press("Prepare the inputs")
    with app.page.expect_download() as download:
        app.main.get_by_role("link", name="Download the zip").click()
    archive = zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes()))
    results = [
        {"image_id": image["id"], "category_id": 1, "bbox": each["bbox"], "score": 0.9}
        for image in json.load(archive.open("images.json"))["images"]
        for each in blobs.blind_on_the_right(Image.open(archive.open(image["file_name"])))
    ]
    (tmp_path / "remote.json").write_text(json.dumps(results))
    app.upload("Inferences", tmp_path / "remote.json")
    app.sees("150 of 150 matched")
    app.press("Store")

    found = {row["Relation"]: row for row in app.table("Relation", "Violations")}
    assert found["horizontal flip"]["Violations"] == f"{reds} of 30"
    kept = found["blur 1 px"]
    assert (kept["Violations"], kept["Likely rate"]) == ("0 of 30", "under 10%")
    app.tab("Examples")
    expect(app.main.get_by_role("button", name="Look closer")).to_have_count(reds)
    app.press("Look closer")
    expect(app.dialog.locator("img")).to_have_count(2)
    expect(app.dialog).to_contain_text("violated")
