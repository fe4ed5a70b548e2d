"""Single trials under sample weights, which `simulations.py` repeats and counts.

Each trial draws a test set from a large population that was judged once, and whose weighted change
stands for the true one.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from simulated import as_parquet
from slicewise import Comparison, Rules, Settings, Upload, Workspace
from slicewise.core.analysis.scoring.judged import Subject
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.model.data import Dataset, Inferences
from slicewise.core.tasks import judge

Generator = np.random.Generator
POPULATION = 200_000
_FRAMES = 20  # in a group, where there are groups
_Models = tuple[Dataset, dict[str, Inferences]]


def _read(truth: pd.DataFrame, task: str, **answers: pd.DataFrame) -> _Models:
    imported = (
        Workspace()
        .check(
            truth=Upload(as_parquet(truth), columns={"weight": "w"}),
            inferences={name: as_parquet(each) for name, each in answers.items()},
            task=task,
        )
        .accepted()
    )
    return imported.dataset, dict(imported.inferences)


@cache
def _population(weights: str, task: str, size: int) -> _Models:
    """Two models whose difference depends on the weights, which are of one of five kinds."""
    rng = np.random.default_rng(0)
    group, positive = np.arange(size) // _FRAMES, rng.random(size) < 0.3
    by_kind = {
        "whole": rng.integers(1, 6, size).astype(float),
        "lognormal": rng.lognormal(size=size),
        "by class": np.where(positive, 1.0, 10.0),
        "of 1 and 50": np.where(positive, 1.0, 50.0),
        "by group": rng.lognormal(0, 0.5, size)[group],
    }
    table = pd.DataFrame({"w": by_kind[weights], "group": group})
    # The new model is noisier on the heavier samples.
    noise = np.where(table["w"] > table["w"].mean(), 0.6, 0.4)
    shared, old, new = rng.normal(size=(3, size))
    if weights == "by group":
        new += rng.normal(0, 0.7, size)[group]
    errors = {"old": shared + 0.5 * old, "new": shared + noise * new}
    if task == "regression":
        truth = rng.normal(10, 3, size)
        answers = {name: pd.DataFrame({"prediction": truth + e}) for name, e in errors.items()}
        return _read(table.assign(target=truth), task, **answers)
    logits = {name: 2.0 * positive - 1.5 + error for name, error in errors.items()}
    answers = {n: pd.DataFrame({"score": 1 / (1 + np.exp(-each))}) for n, each in logits.items()}
    return _read(table.assign(label=positive.astype(int)), task, **answers)


def _compared(models: _Models, rows: np.ndarray, rules: Rules, metric: str) -> Comparison:
    """Compare the models on some rows, as a dataset of their own."""
    whole, inferences = models

    def taken(table: pd.DataFrame) -> pd.DataFrame:
        return table.iloc[rows].reset_index(drop=True).assign(sample=np.arange(len(rows)))

    metadata = whole.metadata.iloc[rows].reset_index(drop=True)
    dataset = replace(whole, ids=whole.ids[rows], metadata=metadata, truth=taken(whole.truth))
    parts = {
        name: replace(each, ids=dataset.ids, failed=each.failed[rows], rows=taken(each.rows))
        for name, each in inferences.items()
    }
    old, new = (Subject(name=name, outcomes=judge(dataset, each)) for name, each in parts.items())
    settings = Settings(resamples=200, metric=metric)
    return Comparison(old, new, Scope.under(dataset, rules), settings)


@cache
def _true_change(weights: str, task: str, metric: str, size: int) -> float:
    models = _population(weights, task, size)
    return _compared(models, np.arange(size), Rules(exact=True), metric).change.value or 0.0


def change_is_covered(
    rng: Generator, metric: str, weights: str, population: int = POPULATION
) -> bool:
    """On 1,000 samples, which for weights by group are 50 groups of 20."""
    task, frames = "regression" if metric == "mae" else "classification", 1
    if weights == "by group":
        frames = _FRAMES
    firsts = np.sort(rng.choice(population // frames, 1000 // frames, replace=False)) * frames
    rows = (firsts[:, None] + np.arange(frames)).ravel()
    rules = Rules(group_by="group" if frames > 1 else None)
    change = _compared(_population(weights, task, population), rows, rules, metric).change
    true = _true_change(weights, task, metric, population)
    return change.low is not None and change.high is not None and change.low <= true <= change.high


def passes_at_the_margin(rng: Generator, heavy: int, share: float) -> bool:
    """A few samples of 3,000 hold a share of the weight, and the loss of one point is all theirs.

    The others flip both ways, so that resampling does see some spread.
    """
    size = 3000
    is_heavy, truth, draw = np.arange(size) < heavy, rng.integers(3, size=size), rng.random(size)
    weights = np.where(is_heavy, share / heavy, (1 - share) / (size - heavy))
    broken = draw < np.where(is_heavy, 0.01 / share, 0.005)
    fixed = ~is_heavy & (draw > 0.995)
    answers = {
        name: pd.DataFrame({"prediction": (truth + wrong) % 3})
        for name, wrong in (("old", fixed), ("new", broken))
    }
    models = _read(pd.DataFrame({"label": truth, "w": weights}), "classification", **answers)
    comparison = _compared(models, np.arange(size), Rules(safeguards=False), "accuracy")
    return comparison.verdict.outcome == "pass"
