"""One example for each task: ground truth, two models, and a metadata column `side`."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from scenes import random_results, random_truth
from shapes import with_keypoints, with_masks


@dataclass
class Example:
    truth: object
    baseline: list
    candidate: list
    sample_key: str  # the field of an inference that names its sample
    only: object  # keeps the ground truth of some sample ids
    task: str | None = None  # if it cannot be guessed

    @property
    def files(self):
        return {"truth": self.truth, "task": self.task}

    def of(self, model, ids):
        return [record for record in model if str(record[self.sample_key]) in ids]


def classification():
    rng = np.random.default_rng(0)
    names, labels = ["cat", "dog", "owl"], rng.integers(3, size=300)
    ids = [f"s{at}" for at in range(300)]
    truth = pd.DataFrame({"id": ids, "label": np.array(names)[labels], "side": ["a", "b"] * 150})

    def model():
        scores = np.exp(rng.normal(size=(300, 3)) + 1.5 * np.eye(3)[labels])
        table = pd.DataFrame(scores / scores.sum(axis=1, keepdims=True), columns=names)
        return table.add_prefix("prob_").assign(id=ids).to_dict("records")

    return Example(truth, model(), model(), "id", lambda kept: truth[truth["id"].isin(kept)])


def detection(shaped=lambda rng, truth, *models: (truth, *models), task=None):
    rng = np.random.default_rng(0)
    truth = random_truth(rng, images=60)
    truth, *models = shaped(rng, truth, *(random_results(rng, truth, ties=False) for _ in range(2)))

    def only(kept):
        return truth | {
            "images": [each for each in truth["images"] if str(each["id"]) in kept],
            "annotations": [each for each in truth["annotations"] if str(each["image_id"]) in kept],
        }

    return Example(truth, *models, "image_id", only, task)


EXAMPLES = {
    "classification": classification,
    "detection": detection,
    "segmentation": partial(detection, with_masks),
    "boundary": partial(detection, with_masks, "boundary"),
    "keypoints": partial(detection, with_keypoints),
}
