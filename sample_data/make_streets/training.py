"""Teach the network from scenes, dwelling on the background that it mistakes for objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from slicewise.sample_data.make_streets import detector, features, network
from slicewise.sample_data.make_streets.features import CELL, OBJECT, Cells, Floats
from slicewise.sample_data.make_streets.layout import CLASSES
from slicewise.sample_data.make_streets.network import BACKGROUND
from slicewise.sample_data.make_streets.scenes import Scene

UNSURE = -1  # neither on an object nor clear of it, so never taught
STEPS = 4000
RATES = (2e-3, 2e-3, 1e-3, 6e-4, 5e-5)  # the learning rate, between rounds
OBJECTS, HARD, EASY = 96, 96, 64  # the windows of each kind in a batch


@dataclass(frozen=True, slots=True, kw_only=True)
class _Lessons:
    """The bands of all scenes and scales side by side, and the answer for each window."""

    grid: Cells
    classes: NDArray[np.int8]
    corrections: NDArray[np.float16]

    def windows(self, numbers: NDArray[np.int64]) -> Cells:
        rows, columns = np.divmod(numbers, self.grid.shape[1])
        view = features.windows(self.grid)
        return view[rows, columns].reshape(len(numbers), -1)


def train(scenes: Sequence[Scene], design: detector.Design, *, seed: int = 0) -> network.Network:
    rng = np.random.default_rng(seed)
    lessons = _lessons(scenes, design)
    objects = np.flatnonzero((lessons.classes != BACKGROUND) & (lessons.classes != UNSURE))
    background = np.flatnonzero(lessons.classes == BACKGROUND)
    weights, hard = network.untrained(rng), rng.choice(background, 2000)
    per_round = STEPS // (len(RATES) - 1)

    def batches() -> Iterator[network.Batch]:
        for _ in range(per_round):
            kinds = (objects, OBJECTS), (hard, HARD), (background, EASY)
            drawn = np.concatenate([rng.choice(pool, count) for pool, count in kinds])
            classes, corrections = lessons.classes[drawn], lessons.corrections[drawn]
            yield lessons.windows(drawn), classes.astype(np.int64), corrections.astype(np.float32)

    for turn in range(len(RATES) - 1):
        if turn:
            tried = np.sort(rng.choice(background, len(background) // 5, replace=False))
            hard = np.concatenate([hard, _hardest(weights, lessons, tried)])
        rates = np.linspace(RATES[turn], RATES[turn + 1], per_round)
        network.fit(weights, batches(), rates.tolist())
    return network.as_stored(weights)


def _hardest(
    weights: network.Network, lessons: _Lessons, tried: NDArray[np.int64]
) -> NDArray[np.int64]:
    parts = np.array_split(tried, len(tried) // 1000 + 1)
    sure = [network.predict(weights, lessons.windows(part))[0][:, BACKGROUND] for part in parts]
    return tried[np.argsort(np.concatenate(sure))[: len(tried) // 80]]


def _lessons(scenes: Sequence[Scene], design: detector.Design) -> _Lessons:
    grids, classes, corrections = [], [], []
    for scene in scenes:
        image = features.decode(scene.jpeg, brighten=design.brightens)
        labels = [CLASSES.index(each.label) for each in scene.objects]
        corners = np.array([each.box for each in scene.objects], np.float32).reshape(-1, 4)
        corners[:, 2:] += corners[:, :2]
        mirrored = corners[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (image.width, 0, image.width, 0)
        for picture, boxes in ((image, corners), (ImageOps.mirror(image), mirrored)):
            for height in design.heights:
                grids.append(features.cells(picture, height))
                answers, offsets = _answers(labels, boxes, height, grids[-1].shape[1])
                classes.append(answers)
                corrections.append(offsets)
    return _Lessons(
        grid=np.hstack(grids),
        classes=np.hstack(classes).ravel(),
        corrections=np.hstack(corrections).reshape(-1, 4),
    )


def _answers(
    labels: list[int], boxes: Floats, height: int, columns: int
) -> tuple[NDArray[np.int8], NDArray[np.float16]]:
    centres = features.centres(height, columns)
    classes = np.full(centres.shape[:2], BACKGROUND, np.int8)
    corrections = np.zeros((*classes.shape, 4), np.float16)
    for label, box in zip(labels, boxes, strict=True):
        octaves = abs(np.log2((box[3] - box[1]) / height))
        apart = np.abs(centres - (box[:2] + box[2:]) / 2).max(axis=-1) / (CELL * height / OBJECT)
        if octaves < 0.65:
            classes[(apart < 2) & (classes == BACKGROUND)] = UNSURE
        if octaves < 0.36:
            on = apart < 1.1
            classes[on], corrections[on] = label, detector.corrections(box, centres[on], height)
    classes[:, 1 - features.WINDOW[1] :] = UNSURE  # these would run into the next band
    return classes, corrections
