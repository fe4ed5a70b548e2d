"""Single trials of rankings and of recipes, which `simulations.py` repeats and counts."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simulated import as_parquet, metadata
from slicewise import ImportCheck, Ranking, Rules, Settings, Workspace

Generator = np.random.Generator
_OWN = 0.2  # the share of samples, or of videos, on which a model has luck of its own


def classifiers(
    rng: Generator, table: pd.DataFrame, accuracies: Mapping[str, ArrayLike], frames: int = 1
) -> ImportCheck:
    """Models that mostly find the same samples hard. Each has an accuracy, or one per sample."""
    ids, truth = np.arange(len(table)), rng.integers(3, size=len(table))
    hardness, answers = rng.random(len(table) // frames), {}
    for name, accuracy in accuracies.items():
        own = np.where(rng.random(len(hardness)) < _OWN, rng.random(len(hardness)), hardness)
        # Half of a video's frames share its luck, and the others have their own.
        luck = np.repeat(own, frames)
        if frames > 1:
            luck = np.where(rng.random(len(ids)) < 0.5, luck, rng.random(len(ids)))
        wrong = luck >= np.asarray(accuracy)
        answers[name] = as_parquet(pd.DataFrame({"id": ids, "prediction": (truth + wrong) % 3}))
    return Workspace().check(
        truth=as_parquet(table.assign(id=ids, label=truth)), inferences=answers
    )


def best_is_tied(rng: Generator, frames: int = 1, metric: str = "accuracy") -> bool:
    """Of ten models the first is the best by a hair, which is the hardest case."""
    accuracies = {f"model {at}": 0.85 - 0.0001 * at for at in range(10)}
    check = classifiers(rng, metadata(rng, 1500, frames=frames), accuracies, frames)
    settings = Settings(group_by="video" if frames > 1 else None, resamples=200)
    return "model 0" in Workspace().rank_files(check, metric=metric, settings=settings).tied


def worse_is_tied(rng: Generator) -> bool:
    """One of ten models is five points worse than the others."""
    accuracies = {f"model {at}": 0.85 for at in range(9)} | {"worse": 0.80}
    return "worse" in Workspace().rank_files(classifiers(rng, metadata(rng, 3000), accuracies)).tied


def any_at_the_margin_passes(rng: Generator) -> bool:
    """Each of ten candidates loses exactly the margin."""
    accuracies = {"old": 0.85} | {f"model {at}": 0.84 for at in range(10)}
    check = classifiers(rng, metadata(rng, 1500)[[]], accuracies)
    verdicts = Workspace().rank_files(check, baseline="old").verdicts
    return any(each.outcome == "pass" for each in verdicts.values())


def recipes(
    rng: Generator, *, luck: float, loss: float = 0, at_night: float = 0, margin: float = 0.01
) -> Ranking:
    """Two recipes of three seeds on 10,000 samples, sliced by two columns.

    Args:
        rng: The source of chance.
        luck: The standard deviation of a seed's accuracy. Each time of day adds as much again.
        loss: What the new recipe loses everywhere.
        at_night: What it also loses at one time of day, which holds an eighth of the samples.
        margin: The margin.
    """
    table = metadata(rng, 10_000)[["weather", "time"]]
    times, names = pd.factorize(table["time"])
    is_night = (table["time"] == "time 2").to_numpy(float)
    losses = {"old": np.zeros(len(table)), "new": loss + at_night * is_night}
    accuracies = {
        f"{recipe} {seed}": 0.85
        - own
        + rng.normal(0, luck)
        + rng.normal(0, luck, len(names))[times]
        for recipe, own in losses.items()
        for seed in range(3)
    }
    return Workspace().rank_files(
        classifiers(rng, table, accuracies),
        baseline="old",
        recipes={"old": "old *", "new": "new *"},
        rules=Rules(margin=margin, slice_by=["weather", "time"]),
    )


def recipe_gets(rng: Generator, outcome: str, **how: float) -> bool:
    return recipes(rng, **how).verdicts["new"].outcome == outcome
