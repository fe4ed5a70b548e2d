"""What the SDK stores shows in an app that has never seen the user's code."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from playwright.sync_api import expect

from slicewise import workflow
from slicewise.workflow import annotation

EXAMPLE = Path(__file__).parents[2] / "examples/four_cameras.py"


@dataclass(frozen=True)
class Incident(workflow.Composite):
    clip: workflow.Video
    still: workflow.Image
    claim: workflow.Document
    question: workflow.Text


@dataclass(frozen=True)
class Found:
    clip: list[annotation.LabeledTimeSegment]
    still: list[annotation.Annotation]


def test_four_cameras_and_every_other_kind_of_part(app, workspace, tmp_path):
    done = subprocess.run([sys.executable, EXAMPLE, tmp_path], capture_output=True, text=True)
    link = workspace.link(workspace.runs.all()[-1])
    assert link in done.stderr and app.page.url.split(":")[2].strip("/") in link
    app.visit(link.replace("localhost", "127.0.0.1"))
    app.sees("Fail: by-colour-ratio may not replace by-redness")
    app.sees("On Wet road, day")
    app.tab("Plots")
    app.sees("Miscounts by camera")
    app.press("See all that broke")
    app.press("Look closer")
    expect(app.dialog.locator("img")).to_have_count(12)
    expect(app.dialog.get_by_test_id("stImageCaption")).to_have_text(
        ["front", "right", "rear", "left"] * 3
    )
    app.page.keyboard.press("Escape")

    (tmp_path / "clip.webm").write_bytes(app.record_a_clip())
    (tmp_path / "claim.txt").write_text("The *van* hit <b>a cone</b>")
    Pillow.fromarray(np.pad(np.ones((30, 40), np.uint8), 20)).save(tmp_path / "mask.png")
    files = (str(tmp_path / name) for name in ("clip.webm", "0-front.png", "claim.txt"))
    kinds = workflow.Video, workflow.Image, workflow.Document
    sample = Incident(
        *(kind(file) for kind, file in zip(kinds, files, strict=True)),
        workflow.Text("![x](//a.test)"),
    )
    corners = [(10, 10), (60, 20), (30, 70)]
    shapes = [
        annotation.Polygon(corners),
        annotation.Keypoints(corners),
        annotation.Polyline(corners),
    ]
    found = Found(
        [annotation.LabeledTimeSegment(0.1, 0.4, "impact")],
        [*shapes, annotation.SegmentationMask({1: "road"}, str(tmp_path / "mask.png"))],
    )
    _, case, suite, model = workflow.define_workflow("Incidents", Incident, Found, Found)
    (run,) = workflow.test(
        model("m", infer=lambda _: found),
        suite("s", test_cases=[case("c", test_samples=[(sample, found)])]),
    )
    app.visit(workspace.link(run).replace("localhost", "127.0.0.1").replace("compare", "samples"))
    app.press("Look closer")
    for words in ("The *van* hit <b>a cone</b>", "![x](//a.test)", "impact"):
        expect(app.dialog).to_contain_text(words)
    expect(app.dialog.locator("video")).to_have_js_property("videoWidth", 160)
    expect(app.dialog.locator("img")).to_have_count(2)
