"""One example for each task: ground truth, two models, and a metadata column `side`."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from making import MaskRecord
from scenes import random_results, random_truth
from shapes import with_keypoints, with_masks
from slicewise.sample_data import TASKS
from slicewise.sample_data import make_mask_example as parks


@dataclass
class Example:
    truth: object
    baseline: list
    candidate: list
    sample_key: str  # the field of an inference that names its sample
    only: object  # keeps the ground truth of some sample ids
    task: str | None = None  # if it cannot be guessed
    metadata: object = None  # if the ground truth cannot hold it

    @property
    def files(self):
        return {"truth": self.truth, "task": self.task, "metadata": self.metadata}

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


def of_table(name, answer):
    """From the task's example file."""
    table = pd.read_csv(TASKS / f"{name}.csv", dtype=str, keep_default_na=False)
    table["side"] = np.resize(list("aabb"), len(table))
    models = [
        table[["id"]].assign(**{answer: table.pop(column)})
        for column in table.filter(regex="_v[12]$")
    ]
    old, new = (each.to_dict("records") for each in models)
    return Example(table, old, new, "id", lambda kept: table[table["id"].isin(kept)])


def retrieval():
    truth, *runs = (
        pd.read_csv(TASKS / f"retrieval{part}", sep=" ", header=None).rename(
            columns={0: "query", 2: "document"}
        )
        for part in (".qrels", "-v1.run", "-v2.run")
    )
    truth = truth[["query", "document"]].assign(
        relevance=1, side=np.resize(list("aaabbb"), len(truth))
    )
    old, new = (
        each[["query", "document"]].assign(score=each[4]).to_dict("records") for each in runs
    )
    return Example(truth, old, new, "query", lambda kept: truth[truth["query"].isin(kept)])


@cache
def semantic():
    """Some of the example's scenes, at a quarter of their width."""
    rng, ids = np.random.default_rng(0), [f"park-{at}" for at in range(24)]
    truth, old, new = [], [], []
    for name in ids:
        shapes = parks.scene(rng)
        files = {f"{name}.png": parks.encoded(parks.drawn(shapes)[::4, ::4])}
        truth.append(MaskRecord(id=name, files=files))
        for model in (old, new):
            mask = parks.predicted(rng, shapes, 4, misses_ponds=False)[::4, ::4]
            maps = {"": mask, "_confidence": parks.confidence(mask, 0.3)}
            files = {f"{name}{ending}.png": parks.encoded(each) for ending, each in maps.items()}
            model.append(MaskRecord(id=name, files=files))
    sides = pd.DataFrame({"id": ids, "side": list("ab") * 12})
    return Example(
        truth, old, new, "id", lambda kept: [t for t in truth if t["id"] in kept], metadata=sides
    )


def scores():
    rng = np.random.default_rng(0)
    ids, ease = [f"q{at}" for at in range(120)], rng.normal(size=120)
    truth = pd.DataFrame({"id": ids, "question": [f"Why {at}?" for at in range(120)]})
    truth["side"] = ["a", "b"] * 60

    def model(name):
        table = pd.DataFrame({"id": ids, "output": [f"As {name} says of {each}." for each in ids]})
        passed, latency = ease + rng.normal(size=120) > -0.5, rng.gamma(3, size=120).round(3)
        return table.assign(passed=passed, latency=latency).to_dict("records")

    old, new = model("one"), model("two")
    return Example(truth, old, new, "id", lambda kept: truth[truth["id"].isin(kept)])


EXAMPLES = {
    "scores": scores,
    "semantic": semantic,
    "regression": partial(of_table, "regression", "prediction"),
    "multilabel": partial(of_table, "multilabel", "prediction"),
    "verification": partial(of_table, "verification", "similarity"),
    "text": partial(of_table, "text", "prediction"),
    "entities": partial(of_table, "entities", "prediction"),
    "retrieval": retrieval,
    "classification": classification,
    "detection": detection,
    "segmentation": partial(detection, with_masks),
    "boundary": partial(detection, with_masks, "boundary"),
    "keypoints": partial(detection, with_keypoints),
}
