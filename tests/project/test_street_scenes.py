"""The street demo's files are what its code makes, and they show what the demo says they show."""

import json
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from slicewise.sample_data import STREETS
from slicewise.sample_data.make_streets import ablation, detector, models, network, records, scenes


def read(name):
    return json.loads((STREETS / name).read_bytes())


def jpeg(image_id):
    return (STREETS / "images" / records.file_name(image_id)).read_bytes()


def pixels(data):
    return np.asarray(Image.open(BytesIO(data)), float)


TRUTH = read("truth.json")
ONE_PER_CONDITION = {f"{i['time_of_day']}-{i['weather']}": i["id"] for i in TRUTH["images"]}


@pytest.mark.parametrize("image_id", ONE_PER_CONDITION.values(), ids=list(ONE_PER_CONDITION))
def test_a_scene_is_redrawn_from_its_seed(image_id):
    scene = scenes.draw((models.TEST, image_id))
    redrawn = records.truth({image_id: scene})
    stored = [each for each in TRUTH["annotations"] if each["image_id"] == image_id]
    assert redrawn["images"] == [TRUTH["images"][image_id - 1]]
    assert redrawn["annotations"] == [{**each, "id": n} for n, each in enumerate(stored, start=1)]
    # Builds of Pillow differ slightly in their fonts and JPEG encoders.
    assert np.abs(pixels(scene.jpeg) - pixels(jpeg(image_id))).mean() < 1


@pytest.mark.parametrize("model", models.MODELS, ids=lambda model: model.name)
def test_the_stored_weights_find_the_stored_boxes_in_the_pixels(model):
    weights = network.load(STREETS / "weights" / f"{model.name}.npz")
    results = read(f"{model.name}.json")
    for image_id in ONE_PER_CONDITION.values():
        found = records.results({image_id: detector.detect(weights, model.design, jpeg(image_id))})
        stored = [each for each in results if each["image_id"] == image_id]
        assert found == [
            {
                **each,
                "bbox": pytest.approx(each["bbox"], abs=0.5),
                "score": pytest.approx(each["score"], abs=0.01),
            }
            for each in stored
        ]


def test_the_newer_detector_wins_overall_and_loses_near_pedestrians_at_night():
    older, newer = (read(f"{model.name}.json") for model in models.MODELS)

    def gain(truth):
        return ablation.average_precision(truth, newer) - ablation.average_precision(truth, older)

    assert gain(TRUTH) > 0.05
    for key in ("weather", "time_of_day"):
        for value in {image[key] for image in TRUTH["images"]}:
            assert gain({**TRUTH, "images": [i for i in TRUTH["images"] if i[key] == value]}) > 0
    for category in TRUTH["categories"]:
        assert gain({**TRUTH, "categories": [category]}) > 0
    assert gain(ablation.near_pedestrians_at_night(TRUTH)) < -0.1


def test_the_folder_holds_what_it_lists():
    assert read("models.json") == [records.about(model) for model in models.MODELS]
    names = sorted(path.name for path in (STREETS / "images").glob("*.jpg"))
    assert names == [image["file_name"] for image in TRUTH["images"]]
