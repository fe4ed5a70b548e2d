"""From a regressed slice to the picture of what broke, and what can be done from there."""

import io
import json

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import expect

from labelled import as_images, on_disk
from making import check
from scenes import random_results, random_truth
from shapes import with_masks


def picture(app, image):
    expect(image).to_be_visible()
    return Image.open(io.BytesIO(app.page.request.get(image.evaluate("i => i.src")).body()))


def likeness(shown, photo):
    """The correlation of two pictures' brightness."""
    small = (np.ravel(each.convert("L").resize((24, 24))) for each in (shown, photo))
    return np.corrcoef(*small)[0, 1]


def test_from_a_regressed_slice_to_a_broken_object_on_a_real_photo(app, data, tmp_path):
    folder = data / "voc100-formats"
    truth_file = folder / "gts/coco_format_v1/instances_default.json"
    truth, results = (
        json.loads(f.read_text()) for f in (truth_file, folder / "converted/results.json")
    )
    person = next(each["id"] for each in truth["categories"] if each["name"] == "person")
    blind = [r for r in results if r["category_id"] != person or r["bbox"][3] < 100]
    on_disk(tmp_path, {"old.json": json.dumps(results), "new.json": json.dumps(blind)})
    app.go("Data")
    app.upload("Ground truth", truth_file)
    app.type("Images: path", str(folder / "images"))
    app.upload("Inferences", tmp_path / "old.json", tmp_path / "new.json")
    app.press("Store")
    app.go("Runs")
    app.choose("Also slice by", "object.class")
    app.press("Run")
    app.sees("Finished 2 runs")
    app.go("Slices")
    worst = app.table("Slice")[0]
    assert (worst["Slice"], worst["Status"]) == ("object.class = person", "▼ worse")

    app.press("See what broke in object.class = person")
    app.sees(f"Broken ({worst['Broken']})")
    expect(app.main.locator("img")).to_have_count(min(int(worst["Broken"]), 24))
    first = pd.read_csv(io.BytesIO(app.download("Download CSV"))).iloc[0]
    assert (first["class"], first["old result"]) == ("person", "found") and first["height"] > 50
    app.press("Look closer")
    expect(app.dialog).to_contain_text(f"Broken: person in sample {first['id']}")
    zoomed = picture(app, app.dialog.locator("img").nth(2))
    app.dialog.get_by_text("Whole image").click()
    app.settle()
    whole, photo = (
        picture(app, app.dialog.locator("img").nth(2)),
        Image.open(folder / "images" / first["file_name"]),
    )
    assert likeness(whole, photo) > 0.9 and zoomed.size != whole.size
    pixels = np.asarray(whole).astype(int)
    green = np.nonzero(np.abs(pixels - (0x19, 0xE3, 0x7A)).max(axis=2) < 30)
    scale = whole.width / photo.width
    assert abs(green[1].min() - first["x"] * scale) < 6 > abs(green[0].min() - first["y"] * scale)


def test_masks_from_object_test_cases_to_must_pass_samples(app, workspace, tmp_path):
    rng = np.random.default_rng(0)
    truth = random_truth(rng, images=40)
    on_disk(tmp_path, as_images(truth))
    for image in truth["images"]:
        image["file_name"] = f"s3://bucket/set/{image['file_name']}"
    truth, *models = with_masks(rng, truth, random_results(rng, truth), random_results(rng, truth))
    workspace.datasets.store(check(*models, truth=truth), "d")
    large = [a for a in truth["annotations"] if a["area"] >= 96**2 and not a["iscrowd"]]

    app.go("Suites")
    app.choose("Column 1", "object.size")
    app.choose("Values 1", "large")
    app.sees(f"{len(large)} of ")
    app.press("Save test case")
    app.go("Runs")
    app.click_text("Advanced")
    app.type("IoU thresholds 1", "50")
    app.sees("cannot be used")
    app.type("IoU thresholds 1", "0.3, 0.5")
    app.press("Add a configuration")
    app.choose("Task 2", "boundary")
    app.press("Run")
    app.sees("Finished 2 runs")
    app.tab("Every run")
    assert "AP at IoU 0.3" in app.table("Model")[0]
    app.go("Compare")
    app.choose("Configuration", "boundary")
    app.sees("over boundary IoU 0.5 to 0.95")
    app.tab("Classes")
    app.sees("Precision and recall")
    app.tab("Why it failed")
    assert [row["Type"] for row in app.table("Meaning")][:2] == ["class", "location"]

    app.main.get_by_role("button", name="Misses: badly placed").last.click()
    app.sees("badly placed")
    app.click_text("Comparison")
    app.main.get_by_text("Broken (").click()
    app.settle()
    app.sees("No image source covers 's3://bucket/set/")
    app.click_text("Image sources")
    app.type("Paths or URLs that begin with", "s3://bucket/set/")
    app.type("Are in the folder", str(tmp_path / "images"))
    app.press("Add the source")
    expect(app.main).not_to_contain_text("No image source covers")
    app.choose("Error type", "(any)")
    app.type("Search", "side=a")
    app.page.reload()
    expect(app.field("Search")).to_have_value("side=a")
    app.settle()

    app.press("Look closer")
    app.type("Is the label wrong?", "a truck")
    app.dialog.get_by_role("button", name="Flag the label").click()
    app.sees("Flagged labels (1)")
    assert [flag.note for flag in workspace.flags.all("d")] == ["a truck"]

    for card in (0, 1):
        app.click_text("Select", card)
    app.press("Save 2 selected")
    app.page.get_by_text("Must-pass samples").click()
    app.type("Name of the test case", "Never again")
    app.page.get_by_role("button", name="Save", exact=True).click()
    app.sees("Saved 2 listed objects as the test case Never again")
    app.go("Compare")
    app.sees("makes 2 mistakes on Never again")


def test_texts_are_shown_as_texts_and_paged(app, workspace):
    texts = [f"The parcel number {n} came **late** and wet" for n in range(60)]
    table = pd.DataFrame({"id": range(60), "review": texts, "label": ["bad", "good"] * 30})
    workspace.datasets.store(check(table.assign(pred="good")), "d")
    workspace.runs.run("model", workspace.suites.get("d"))
    app.go("Samples")
    app.sees("Failed (30)")
    expect(app.main.locator("blockquote")).to_have_count(24)
    app.main.get_by_test_id("stPagination").get_by_text("2", exact=True).click()
    expect(app.main.locator("blockquote")).to_have_count(6)
    app.type("Search", '"number 28"')
    expect(app.main.locator("blockquote")).to_have_text([texts[28]])
