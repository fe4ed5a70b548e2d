"""How often a candidate that loses exactly the margin passes, where positives are rare.

    python benchmarks/rare_class_trials.py [--trials N] [--noise X]

Each trial draws 2,000 samples, of which 5% are positive. A test at 2.5% should pass about that
share of them, and its interval should cover the true change in about 95%.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from simulated import as_parquet
from slicewise import Rules, Settings, Workspace

SAMPLES, SHARE = 2000, 0.05
RULES = Rules(safeguards=False, false_positive_cost=5, miss_cost="amount")


def drawn(rng: np.random.Generator, samples: int, noise: float) -> pd.DataFrame:
    """Return the truth, an amount, and the scores of two models that each add some noise."""
    truth = (rng.random(samples) < SHARE) * 1
    shared = rng.normal(size=samples)
    old, new = (gap * truth + shared + rng.normal(0, noise, samples) for gap in (2.5, 2.46))
    scores = {name: 1 / (1 + np.exp(2 - each)) for name, each in (("old", old), ("new", new))}
    return pd.DataFrame({"label": truth, "amount": rng.lognormal(4, 1, samples), **scores})


def true_values(rows: pd.DataFrame, model: str) -> dict[str, float]:
    """Return a model's metrics on so many samples that they stand for the population's."""
    truth, flagged = rows["label"] == 1, rows[model] >= 0.5
    return {
        "average_precision": average_precision_score(truth, rows[model]),
        "recall": flagged[truth].mean(),
        "f1": 2 * (flagged & truth).sum() / (flagged.sum() + truth.sum()),
        "expected_cost": np.where(truth, rows["amount"] * ~flagged, 5 * flagged).mean(),
    }


def main() -> None:
    """Print each metric's share of false passes, and its interval's coverage."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--noise", type=float, default=0.05, help="How unlike the models are.")
    options, rng, workspace = parser.parse_args(), np.random.default_rng(0), Workspace()
    population = drawn(rng, 4_000_000, options.noise)
    old, new = (true_values(population, model) for model in ("old", "new"))
    margins = {key: abs(new[key] - old[key]) for key in old}
    margins["expected_cost"] /= old["expected_cost"]
    rows = []
    for _ in range(options.trials):
        table = drawn(rng, SAMPLES, options.noise).rename_axis("id").reset_index()
        check = workspace.check(
            truth=as_parquet(table[["id", "label", "amount"]]),
            inferences={
                m: as_parquet(table[["id"]].assign(score=table[m])) for m in ("old", "new")
            },
        )
        for key, margin in margins.items():
            rules = replace(RULES, metric=key, margin=margin)
            result = workspace.compare_files(check, rules=rules, settings=Settings(resamples=100))
            change, truth = result.change, new[key] - old[key]
            covers = (change.low or 0) <= truth <= (change.high or 0)
            rows.append((key, margin, result.verdict.outcome == "pass", covers))
    found = pd.DataFrame(rows, columns=["metric", "margin", "passes", "covers"])
    print(found.groupby("metric", sort=False).mean().round(3))


if __name__ == "__main__":
    main()
