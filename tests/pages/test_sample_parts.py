"""The screens show the tags, sounds, assets and segments that a program stores."""

import io
import wave
from dataclasses import dataclass

import numpy as np
from PIL import Image

from screens import opened, pressed, said, switched
from slicewise import workflow
from slicewise.charts.sample_parts import Panel, timeline
from slicewise.core.model.python_objects import annotations_by_part, parts_of
from slicewise.sdk.serialization import encode
from slicewise.workflow import annotation, asset, visualization


@dataclass(frozen=True)
class Question(workflow.ImageText):
    spoken: workflow.Audio
    notes: asset.PlainTextAsset


@dataclass(frozen=True)
class Reply(workflow.GroundTruth, workflow.Inference):
    marks: list[annotation.Annotation]
    files: list[asset.Asset]


MARKS = [
    annotation.LabeledBoundingBox((2, 2), (20, 20), "sign"),
    annotation.LabeledTimeSegment(0, 0.5, "which", group="Speaker 2"),
    annotation.LabeledTextSegment("text", 6, 12, "subject"),
]


def question(folder):
    Image.new("RGB", (40, 30)).save(folder / "street.png")
    (folder / "notes").write_text("Taken at *dusk*")
    with wave.open(str(folder / "asked.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    return Question(
        workflow.Image(str(folder / "street.png")),
        workflow.Text("Which *sign* is it?"),
        workflow.Audio(str(folder / "asked.wav")),
        asset.PlainTextAsset(str(folder / "notes")),
    )


def test_an_annotation_goes_on_the_only_part_that_can_have_it(tmp_path):
    found = annotations_by_part(encode(Reply(MARKS, [])), parts_of(encode(question(tmp_path))))
    assert [[each["label"] for each in own] for own in found] == [["sign"], ["subject"], ["which"]]
    rows = timeline([(found[2], "#123456")], ["Truth"]).to_dict()["layer"][0]["encoding"]["y"]
    assert rows["scale"]["domain"] == ["Truth · Speaker 2"]


def test_a_mask_with_transparency_keeps_its_colours(tmp_path):
    strong_on_the_right = np.tile(np.arange(40) >= 20, (30, 1)).astype(float)
    heat = visualization.colorize_activation_map(strong_on_the_right)

    class Files:
        def open_locator(self, locator):
            if locator == "heat":
                return visualization.encode_png(heat, "RGBA")
            return io.BytesIO((tmp_path / "street.png").read_bytes())

    panel = Panel(Files(), parts_of(encode(question(tmp_path)))[0], 40)
    picture = panel.drawn([([encode(annotation.BitmapMask("heat"))], "#0000ff")], (40, 30)).image
    assert picture.getpixel((5, 15)) == (0, 0, 0) and np.argmax(picture.getpixel((35, 15))) == 0


def test_tags_sounds_assets_and_text_segments_are_shown(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/logits.npy").write_bytes(b"0")
    Image.new("RGB", (8, 8)).save(tmp_path / "out/crop.png")
    files = [
        asset.ImageAsset(str(tmp_path / "out/crop.png"), similarity=0.25),
        asset.BinaryAsset(str(tmp_path / "out/logits.npy")),
        asset.AudioAsset(str(tmp_path / "asked.wav")),
    ]
    _, case, suite, model = workflow.define_workflow("Signs", Question, Reply, Reply)
    cases = [case("c", test_samples=[(question(tmp_path), Reply(MARKS, []))])]
    (run,) = workflow.test(
        model("m", infer=lambda _: Reply([], files), tags={"nightly"}),
        suite("s", test_cases=cases, tags={"roads"}),
    )

    app = opened("samples", candidate=str(run.id))
    assert len(app.get("audio")) == 1
    app = pressed(app, "Look closer")
    assert not app.exception and len(app.get("audio")) == 3
    words = said(app.markdown) + said(app.caption)
    assert "Which :color[*sign*]" in words and "badge[subject]" in words
    assert "Taken at *dusk*" in words and "similarity: 0.25" in words and "logits.npy" in words
    assert "image source" not in words
    assert switched(app, "models").dataframe[0].value["Tags"].tolist() == ["nightly"]
    assert "roads" in switched(app, "suites").dataframe[-1].value["Tags"].tolist()
