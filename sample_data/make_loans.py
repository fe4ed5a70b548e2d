"""Draw synthetic loan applications, train two models of default on them, and write their scores.

Run it with `python -m slicewise.sample_data.make_loans`. It needs scikit-learn. No real person or
lender is behind any row.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from slicewise.sample_data import LOANS

TRAINING, TUNING, TESTING = 40_000, 20_000, 8_000
RECALL = 0.7  # of the defaults, which each model's threshold is set to catch
_FIRST_FEATURES = ["log_income", "debt_ratio", "late_payments"]
_ALL_FEATURES = [*_FIRST_FEATURES, "credit_used", "years_of_history"]


def applications(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Draw applicants. Age causes no default, but the young earn less and have less history."""
    is_young = rng.random(count) < 0.3
    table = pd.DataFrame(
        {
            "applied": pd.Timestamp("2025-01-01")
            + pd.to_timedelta(np.sort(rng.integers(273, size=count)), unit="D"),
            "age": np.where(is_young, "under 30", "30 and over"),
            "channel": rng.choice(["branch", "broker", "online"], count, p=[0.25, 0.25, 0.5]),
            "log_income": rng.normal(-0.4 * is_young, 1),
            "debt_ratio": rng.beta(2, 5, count),
            "late_payments": rng.poisson(0.5, count),
            "credit_used": rng.beta(2, 3, count),
            "years_of_history": rng.gamma(3, np.where(is_young, 1.0, 3.5)),
        }
    )
    risk = (
        -6.4
        - 0.75 * table["log_income"]
        + 3.5 * table["debt_ratio"]
        + 0.6 * table["late_payments"]
        + 4.5 * table["credit_used"] ** 2
        + 2.3 * np.exp(-table["years_of_history"] / 3)
    )
    return table.assign(label=np.where(rng.random(count) < expit(risk), "default", "repaid"))


def models() -> dict[str, tuple[Any, list[str], str]]:
    """Return each model, untrained, with its features and its description."""
    return {
        "risk-v1": (
            LogisticRegression(),
            _FIRST_FEATURES,
            "Logistic regression on income, debt and late payments.",
        ),
        "risk-v2": (
            HistGradientBoostingClassifier(max_depth=3, early_stopping=False, random_state=0),
            _ALL_FEATURES,
            "Boosted trees that also see the credit in use and the length of the credit history.",
        ),
    }


def main(folder: Path) -> None:
    """Write the ground truth, each model's scores and decisions, and `models.json`."""
    rng = np.random.default_rng(0)
    training, tuning, testing = (applications(rng, n) for n in (TRAINING, TUNING, TESTING))
    folder.mkdir(exist_ok=True)
    _write(testing[["label", "age", "channel", "applied"]], folder / "truth.csv.gz")
    described = []
    for name, (model, features, description) in models().items():
        model.fit(training[features], training["label"] == "default")
        defaults = tuning.loc[tuning["label"] == "default", features]
        threshold = round(np.quantile(model.predict_proba(defaults)[:, 1], 1 - RECALL), 4)
        score = model.predict_proba(testing[features])[:, 1].round(4)
        decision = np.where(score >= threshold, "default", "repaid")
        _write(
            pd.DataFrame({"prediction": decision, "prob_default": score}), folder / f"{name}.csv.gz"
        )
        metadata = {"features": len(features), "refers from": threshold}
        described.append(
            {
                "name": name,
                "file": f"{name}.csv.gz",
                "description": description,
                "metadata": metadata,
            }
        )
    (folder / "models.json").write_text(json.dumps(described, indent=2) + "\n", newline="\n")


def _write(table: pd.DataFrame, file: Path) -> None:
    # With no time in it, the same table gives the same file.
    compression: Any = {"method": "gzip", "mtime": 0}
    table.to_csv(file, index_label="id", lineterminator="\n", compression=compression)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else LOANS)
