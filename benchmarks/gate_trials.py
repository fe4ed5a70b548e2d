"""Trials of the whole gate with no rules file: on equal models, and on one that lost a part."""

import json
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from simulated import Detectors, as_parquet, metadata
from slicewise import Comparison, Settings, Source, Workspace

Generator = np.random.Generator
LOST_UNITS, LOSS = 200, 0.3
_SETTINGS = Settings(resamples=200)


def _compared(truth: pd.DataFrame, old: pd.DataFrame, new: pd.DataFrame) -> Comparison:
    truth_file, *files = (as_parquet(each.reset_index(names="id")) for each in (truth, old, new))
    check = Workspace().check(truth=truth_file, inferences=dict(zip("ab", files, strict=True)))
    return Workspace().compare_files(check, settings=_SETTINGS)


def _labels(rng: Generator, truth: np.ndarray, classes: int, wrong: np.ndarray) -> pd.DataFrame:
    """A classifier that is wrong on each sample with the given chance."""
    others = (truth + rng.integers(1, classes, len(truth))) % classes
    return pd.DataFrame({"prediction": np.where(rng.random(len(truth)) < wrong, others, truth)})


def equal_classifiers(rng: Generator, classes: int, samples: int) -> Comparison:
    """Both are wrong on a fifth of the samples, and independently, which is the noisiest case."""
    truth = rng.integers(classes, size=samples)
    old, new = (_labels(rng, truth, classes, np.full(samples, 0.2)) for _ in range(2))
    return _compared(metadata(rng, samples).assign(label=truth), old, new)


def equal_scorers(rng: Generator, positives: float, samples: int = 5000) -> Comparison:
    """Two calibrated models of two classes, each with noise of its own and a ROC AUC of 0.96."""
    truth, gap = (rng.random(samples) < positives) * 1, 2.5
    models = []
    for _ in range(2):
        evidence = gap * rng.normal(gap * truth, 1) - gap**2 / 2
        odds = np.exp(evidence) * positives / (1 - positives)
        models.append(pd.DataFrame({"score": odds / (1 + odds)}))
    return _compared(metadata(rng, samples).assign(label=truth), *models)


def equal_regressors(rng: Generator, samples: int = 3000) -> Comparison:
    """The truth is skewed, as prices are, and the errors have heavy tails."""
    truth = rng.lognormal(5, 1, samples)
    errors = 1 + 0.1 * rng.standard_t(3, (2, samples))
    old, new = (pd.DataFrame({"prediction": truth * each}) for each in errors)
    return _compared(metadata(rng, samples).assign(target=truth), old, new)


def equal_detectors(rng: Generator) -> Comparison:
    """On 500 images of 80 classes, many of them rare."""
    detectors = Detectors.made(500, handicap=0, videos=False, seed=int(rng.integers(2**31)))
    return detectors.drawn(rng, 500)


EQUAL_MODELS: dict[str, Callable[[Generator], Comparison]] = {
    "2 classes": partial(equal_scorers, positives=0.5),
    "1% positives": partial(equal_scorers, positives=0.01),
    "10 classes": partial(equal_classifiers, classes=10, samples=2000),
    "1,000 classes": partial(equal_classifiers, classes=1000, samples=20_000),
    "regression": equal_regressors,
    "detectors": equal_detectors,
}


@lru_cache(maxsize=4096)
def _outcome_of_equals(kind: str, seed: int) -> tuple[bool, bool]:
    comparison = EQUAL_MODELS[kind](np.random.default_rng(seed))
    return comparison.verdict.outcome == "fail", bool(comparison.doubts)


def equals_fail(rng: Generator, kind: str) -> bool:
    return _outcome_of_equals(kind, int(rng.integers(2**31)))[0]


def equals_are_doubted(rng: Generator, kind: str) -> bool:
    return _outcome_of_equals(kind, int(rng.integers(2**31)))[1]


def lost_part_fails(rng: Generator, part: str, classes: int, samples: int = 20_000) -> bool:
    """200 samples fall from 90% to 60%, while the others rise by enough to hide it."""
    inside, table = np.arange(samples) < LOST_UNITS, metadata(rng, samples)
    if part == "class":
        truth = np.where(inside, 0, rng.integers(1, classes, samples))
    else:
        truth, table["light"] = rng.integers(classes, size=samples), np.where(inside, "dim", "day")
    old = _labels(rng, truth, classes, np.full(samples, 0.1))
    new = _labels(rng, truth, classes, np.where(inside, 0.1 + LOSS, 0.09))
    return _compared(table.assign(label=truth), old, new).verdict.outcome == "fail"


def lost_objects_fail(rng: Generator, part: str, images: int = 2000) -> bool:
    """The same for a detector: 200 of 8,000 objects, which are a class or lie in 50 images."""
    image, slot = np.divmod(np.arange(4 * images), 4)
    label = rng.integers(1, 40, len(image))
    inside = image < LOST_UNITS / 4
    if part == "class":
        inside = rng.permutation(inside)
        label[inside] = 0
    boxes = [
        {"image_id": at, "category_id": own, "bbox": [100 * place, 50, 60, 60]}
        for at, own, place in zip(image.tolist(), label.tolist(), slot.tolist(), strict=True)
    ]
    lights = np.where((np.arange(images) < LOST_UNITS / 4) & (part == "slice"), "dim", "day")
    truth = {
        "images": [{"id": at, "light": light} for at, light in enumerate(lights.tolist())],
        "categories": [{"id": at, "name": f"class {at}"} for at in range(40)],
        "annotations": boxes,
    }
    files: list[object] = [truth]
    for recall in (np.full(len(boxes), 0.9), np.where(inside, 0.9 - LOSS, 0.91)):
        found = np.flatnonzero(rng.random(len(boxes)) < recall)
        files.append([boxes[at] | {"score": rng.uniform(0.5, 1)} for at in found])
    truth_file, *models = (Source("file.json", json.dumps(each).encode()) for each in files)
    check = Workspace().check(truth=truth_file, inferences=dict(zip("ab", models, strict=True)))
    return Workspace().compare_files(check, settings=_SETTINGS).verdict.outcome == "fail"
