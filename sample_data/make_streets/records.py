"""Put scenes, detections and models into the form of the demo's JSON files."""

import json
from collections.abc import Mapping
from typing import Any

from slicewise.sample_data.make_streets import layout
from slicewise.sample_data.make_streets.detector import Detection
from slicewise.sample_data.make_streets.models import Model
from slicewise.sample_data.make_streets.scenes import Scene

Record = dict[str, Any]
CATEGORY_IDS = {label: number for number, label in enumerate(layout.CLASSES, start=1)}
PARTLY_HIDDEN = 0.1


def file_name(image_id: int) -> str:
    return f"street-{image_id:03d}.jpg"


def truth(scenes: Mapping[int, Scene]) -> Record:
    images = [
        {
            "id": image_id,
            "file_name": file_name(image_id),
            "width": layout.WIDTH,
            "height": layout.HEIGHT,
            "weather": scene.street.weather,
            "time_of_day": scene.street.time_of_day,
        }
        for image_id, scene in scenes.items()
    ]
    objects = [(image_id, each) for image_id, scene in scenes.items() for each in scene.objects]
    annotations = [
        {
            "id": number,
            "image_id": image_id,
            "category_id": CATEGORY_IDS[each.label],
            "bbox": list(each.box),
            "area": round(each.box[2] * each.box[3], 2),
            "iscrowd": 0,
            "distance_m": each.distance,
            "distance": layout.distance_band(each.distance),
            "occlusion": "partial" if each.hidden > PARTLY_HIDDEN else "none",
        }
        for number, (image_id, each) in enumerate(objects, start=1)
    ]
    return {
        "info": {"description": "Synthetic street scenes, drawn by seeded code."},
        "categories": [{"id": number, "name": label} for label, number in CATEGORY_IDS.items()],
        "images": images,
        "annotations": annotations,
    }


def results(detections: Mapping[int, list[Detection]]) -> list[Record]:
    return [
        {
            "image_id": image_id,
            "category_id": CATEGORY_IDS[each.label],
            "bbox": list(each.box),
            "score": each.score,
        }
        for image_id, found in detections.items()
        for each in found
    ]


def about(model: Model) -> Record:
    return {
        "name": model.name,
        "file": f"{model.name}.json",
        "description": model.description,
        "metadata": {
            "scales": str(len(model.design.heights)),
            "trained on": f"{model.n_scenes} scenes",
            "brightening step": "yes" if model.design.brightens else "no",
        },
    }


def one_a_line(document: Record | list[Record]) -> str:
    """Compact JSON, with each record on a line of its own."""
    return json.dumps(document, separators=(",", ":")).replace("},{", "},\n{") + "\n"
