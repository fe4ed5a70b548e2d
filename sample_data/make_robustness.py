"""Run the demo's detectors and digit models under its relations, and write robustness.json.xz.

    python -m slicewise.sample_data.make_robustness

For each dataset and model, the file lists the answers in the order of the manifest.
"""

import json
import lzma
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from PIL.Image import Image

import slicewise
from slicewise import metamorphic
from slicewise.core.robustness.intake.answers import manifest_of
from slicewise.sample_data import DIGITS, ROBUSTNESS, STREETS, make_digits
from slicewise.sample_data.make_streets import detector, models, network
from slicewise.sample_data.relations import RELATIONS, digit_images

Live = Iterator[tuple[str, Callable[[Image], Any]]]


def detectors() -> Live:
    def detect(weights: network.Network, design: detector.Design, image: Image) -> Any:
        return [
            {"label": each.label, "score": each.score, "bbox": each.box}
            for each in detector.detect(weights, design, image)
        ]

    for model in models.MODELS:
        weights = network.load(STREETS / "weights" / f"{model.name}.npz")
        yield model.name, partial(detect, weights, model.design)


def classifiers() -> Live:
    def classify(model: Any, image: Image) -> tuple[str, float]:
        (chances,) = model.predict_proba(1 - np.asarray(image).reshape(1, -1) / 255)
        return str(chances.argmax()), round(float(chances.max()), 2)

    images, labels, taught, _ = make_digits.split_digits()
    trained = make_digits.train(images[taught], labels[taught])
    for about, model in zip(make_digits.MODELS, trained, strict=True):
        yield str(about["name"]), partial(classify, model)


def main() -> None:
    digits = {"truth": DIGITS / "truth.csv", "metadata": DIGITS / "metadata.csv"}
    sources: dict[str, tuple[dict[str, Any], Live]] = {
        "Handwritten digits": (digits | {"images": digit_images()}, classifiers()),
        "Synthetic streets": (
            {"truth": STREETS / "truth.json", "images": STREETS / "images"},
            detectors(),
        ),
    }
    found: dict[str, dict[str, list[Any]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        workspace = slicewise.use_workspace(folder)
        for dataset, (files, live) in sources.items():
            workspace.datasets.store(workspace.check(**files), dataset)
            relations, choices = RELATIONS[dataset]
            for model, infer in live:
                run = metamorphic.test(model, infer, dataset, *relations, **choices)
                plan = workspace.robustness.plan(run.dataset)
                answers = workspace.robustness.answers(plan, model)
                in_order = [json.loads(answers[key]) for key in manifest_of(plan)["id"]]
                found.setdefault(dataset, {})[model] = in_order
    ROBUSTNESS.write_bytes(lzma.compress(json.dumps(found, separators=(",", ":")).encode()))


if __name__ == "__main__":
    main()
