"""Pairs of models whose true difference is known, for the simulations and their quick tests."""

import io
import json
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import make_coco
from slicewise import Comparison, ImportCheck, Rules, Settings, Source, Workspace
from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.tasks import judge

SHARES = {
    "weather": [0.45, 0.25, 0.2, 0.06, 0.04],
    "time": [0.55, 0.25, 0.12, 0.08],
    "camera": [0.4, 0.2, 0.2, 0.2],
    "scene": [0.5, 0.2, 0.15, 0.1, 0.05],
    "season": [0.25] * 4,
    "site": [0.125] * 8,
}
PAIRS = [*SHARES, *combinations(SHARES, 2)]  # 399 slices
FRAMES = 10  # in a detector's video


def metadata(rng: np.random.Generator, samples: int, *, frames: int = 1) -> pd.DataFrame:
    """Six columns of text and two of numbers. The frames of one video share the first two."""
    video = np.arange(samples) // frames
    columns: dict[str, ArrayLike] = {}
    for at, (name, shares) in enumerate(SHARES.items()):
        codes = rng.choice(len(shares), samples, p=shares)
        values = [f"{name} {code}" for code in range(len(shares))]
        columns[name] = np.array(values)[codes[video] if at < 2 else codes]
    columns["speed"] = rng.uniform(0, 120, samples).round(1)
    columns["light"] = rng.beta(4, 3, samples).round(3)
    return pd.DataFrame(columns | ({"video": video} if frames > 1 else {}))


def by_video(rng: np.random.Generator, mean: float, videos: int, frames: int) -> np.ndarray:
    """A rate that differs from video to video, and has this mean."""
    return np.repeat(rng.beta(2, 2 * (1 - mean) / mean, videos), frames)


def classifiers(
    rng: np.random.Generator, table: pd.DataFrame, *, broken: ArrayLike, fixed: ArrayLike
) -> ImportCheck:
    """Each sample is broken or fixed with these chances. Of the others, both models fail 10%."""
    draw, agreed = rng.random(len(table)), rng.random(len(table)) < 0.9
    is_broken, is_fixed = draw < np.asarray(broken), draw > 1 - np.asarray(fixed)
    is_fixed &= ~is_broken
    ids, truth = np.arange(len(table)), rng.integers(3, size=len(table))
    passes = {"old": is_broken | (agreed & ~is_fixed), "new": is_fixed | (agreed & ~is_broken)}
    answers = {
        name: as_parquet(pd.DataFrame({"id": ids, "prediction": (truth + ~passed) % 3}))
        for name, passed in passes.items()
    }
    return Workspace().check(
        truth=as_parquet(table.assign(id=ids, label=truth)),
        inferences=answers,
        task="classification",
    )


def as_parquet(table: pd.DataFrame) -> Source:
    buffer = io.BytesIO()
    table.to_parquet(buffer, index=False)
    return Source("table.parquet", buffer.getvalue())


@dataclass(frozen=True)
class Detectors:
    """Two detectors on many images, whose change in AP stands for the true one."""

    scope: Scope
    models: list[Subject]
    frames: int

    @classmethod
    def made(
        cls, images: int, *, handicap: float, videos: bool, seed: int, classes: int = 80
    ) -> "Detectors":
        rng, frames = np.random.default_rng(seed), FRAMES if videos else 1
        truth = make_coco.make_truth(rng, images)
        truth = replace(truth, label=truth.label % classes)
        shift = rng.normal(size=(len(truth.image), 4))
        files = {}
        for name, usual in (("old", 0.0), ("new", handicap)):
            # Each model has videos of its own that it finds hard.
            hardness = usual + np.repeat(rng.normal(0, 0.3 * videos, images // frames), frames)
            found = make_coco.make_detections(rng, truth, shift, hardness)
            files[name] = _json([each for each in found if each["score"] >= 0.15])  # type: ignore[operator]
        table = metadata(rng, images, frames=frames).assign(image_id=np.arange(images) + 1)
        check = Workspace().check(
            truth=_json(make_coco.to_coco(truth, images)),
            metadata=as_parquet(table),
            inferences=files,
        )
        dataset, inferences = check.accepted().dataset, check.accepted().inferences
        models = [Subject(name=n, outcomes=judge(dataset, each)) for n, each in inferences.items()]
        return cls(Scope.whole(dataset), models, frames)

    @property
    def true_change(self) -> float:
        return self._compare(self.scope.samples, Rules(exact=True)).change.value or 0.0

    def drawn(self, rng: np.random.Generator, images: int, *, margin: float = 0.01) -> Comparison:
        """A test set of so many images, in whole videos."""
        videos = rng.choice(len(self.scope.samples) // self.frames, images // self.frames, False)
        samples = (np.sort(videos)[:, None] * self.frames + np.arange(self.frames)).ravel()
        rules = Rules(margin=margin, group_by="video" if self.frames > 1 else None)
        return self._compare(samples, rules)

    def _compare(self, samples: np.ndarray, rules: Rules) -> Comparison:
        scope = Scope(dataset=self.scope.dataset, samples=samples, rules=rules)
        return Comparison(self.models[0], self.models[1], scope, Settings(resamples=100))


def _json(document: object) -> Source:
    return Source("file.json", json.dumps(document).encode())
