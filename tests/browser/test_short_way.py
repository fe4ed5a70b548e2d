"""Dropping files on Home."""

import json

import numpy as np
from playwright.sync_api import expect

from labelled import jpeg
from making import answers, flipping, source
from scenes import coco_metrics, pycocotools, random_results, random_truth
from slicewise import Rules

IMAGE, TAG = (
    "![x](http://127.0.0.1:9/x.png)",
    "<b>:streamlit: :material/home: a -> b -- $1$ www.a.test c@a.test",
)


def test_dropped_coco_files_lead_to_a_comparison(app, tmp_path):
    rng = np.random.default_rng(0)
    truth = random_truth(rng, images=80)
    files = {"new": random_results(rng, truth), "gt": truth, "old": random_results(rng, truth)}
    for name, content in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    photos = [tmp_path / image["file_name"] for image in truth["images"][:2]]
    for photo in photos:
        photo.write_bytes(jpeg((200, 200)))
    app.upload("Drop files", *photos, *(tmp_path / f"{name}.json" for name in files))
    app.sees("2 of 80 matched")
    app.sees("Read as detection")
    app.press("Compare")
    app.sees("may replace old")
    shown = app.table("Metric")[0]
    for name in ("old", "new"):
        assert shown[name] == f"{coco_metrics(pycocotools(truth, files[name]))['AP']:.1%}"
    app.tab("Broken and fixed")
    app.sees("New false alarms (")
    app.tab("Classes")
    app.sees("(background)")
    app.go("Slices")
    assert {row["Slice"] for row in app.table("Slice")} == {"side = a", "side = b"}
    app.go("Calibration")
    before = app.table("ECE")
    app.press("More options")
    app.choose("IoU", "0.75")
    app.sees("right at IoU 0.75")
    assert app.table("ECE") != before


def test_one_file_of_several_models_is_enough(app, tmp_path):
    old, new = (answers(passes) for passes in flipping(both=150, broken=50))
    table = old.rename(columns={"prediction": "pred_v9"}).assign(pred_v10=new["prediction"])
    table.assign(site=["north", "south"] * 100).to_csv(tmp_path / "all.csv", index=False)
    app.upload("Drop files", tmp_path / "all.csv")
    app.sees("Inferences of v10")
    app.press("Compare")
    app.sees("Fail: v10 may not replace v9")
    app.go("Slices")
    app.click_text("Every metric, by slice")
    rows = [row for row in app.table("Model", "Macro F1") if row["Slice"] == "site = north"]
    assert [(row["Model"], float(row["Accuracy"])) for row in rows] == [("v9", 100), ("v10", 75)]


def test_a_bad_file_is_explained_and_stores_nothing(app, workspace, tmp_path):
    (tmp_path / "old.csv").write_text("id,truth,pred,conf\n1,cat,cat,0.9\n2,dog,cat,0.6\n")
    (tmp_path / "new.csv").write_text("id,truth,pred,conf\n1,cat,cat,0.9\n2,dog,cat,high\n")
    app.upload("Drop files", tmp_path / "old.csv", tmp_path / "new.csv")
    app.sees("new.csv, row 3, column 'conf': cannot use 'high'. Write a finite number")
    assert app.main.get_by_text("Compare", exact=True).count() == 0
    assert workspace.models.all() == [] and not any((workspace.path / "files").iterdir())


def test_markdown_and_html_in_names_show_as_typed(app, workspace):
    old, new = flipping(broken=60, both=140)
    site = np.where(np.arange(200) >= 120, IMAGE, TAG)
    files = {IMAGE: source(answers(old, site=site)), TAG: source(answers(new, site=site))}
    workspace.datasets.store(workspace.check(inferences=files), TAG)
    for model in files:
        workspace.runs.run(model, workspace.suites.get(TAG), slice_by=["site"])
    app.go("Compare")
    app.sees(f"Fail: {TAG} may not replace {IMAGE}")
    app.tab("Classes")
    app.go("Slices")
    assert app.table("Slice")[0]["Slice"] == f"site = {IMAGE}"
    app.press("See them one by one")
    app.sees(f"site: {IMAGE}")
    app.press("Look closer")
    expect(app.dialog).to_contain_text(f"Baseline: {IMAGE}")
    assert app.dialog.locator("img, b").count() == 0
    app.page.keyboard.press("Escape")
    for screen in ("Samples", "Calibration", "Runs", "Suites", "Data", "Models", "Home"):
        app.go(screen)
        # Our own links carry the dataset's name in their query.
        links = "a:is([href*='a.test'], [href*=':9/']):not([data-testid='stPageLink-NavLink'])"
        links += ":not([href^='compare?'])"
        assert app.main.locator(f"img, b, .katex, {links}").count() == 0
    app.sees(f"{TAG} · Accuracy 70.0%")


def test_a_fail_on_a_slice_holds_for_later_runs_and_in_ci(app, workspace, tmp_path):
    old, new = flipping(both=900, broken=40, fixed=200)
    side = np.repeat(["day", "night", "day"], [800, 140, 200])
    for name, passes in (("old", old), ("new", new)):
        answers(passes, side=side).to_csv(tmp_path / f"{name}.csv", index=False)
    app.upload("Drop files", tmp_path / "old.csv", tmp_path / "new.csv")
    app.choose("Slice by", "side")
    app.press("Compare")
    app.sees("Fail: new may not replace old")
    app.press("For CI")
    with app.page.expect_download() as download:
        app.page.get_by_role("button", name="Rules as TOML").click()
    assert ("side",) in Rules.load(download.value.path()).slice_by
    suite = workspace.suites.get(workspace.datasets.all()[0].name)
    again = (workspace.runs.run(name, suite) for name in ("old", "new"))
    assert workspace.compare(*again).verdict.outcome == "fail"
