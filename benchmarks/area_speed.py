"""How long the paired intervals of average precision and ROC AUC take on a million rows.

    python benchmarks/area_speed.py [--samples N] [--resamples N]

Both models are resampled. The time is from the judged files to both intervals, and includes the
sorting. Reading the files is left out.
"""

import argparse
import time

import numpy as np
import pandas as pd

from simulated import as_parquet
from slicewise import Settings, Workspace
from slicewise.core.tasks.classification.metrics import average_precision, roc_auc

SHARES_OF_POSITIVES = (0.0005, 0.01, 0.5)


def measure(samples: int, share: float, resamples: int) -> str:
    """Compare two simulated risk models, and return a line with the times and the changes."""
    rng, workspace, ids = np.random.default_rng(0), Workspace(), np.arange(samples)
    truth = (rng.random(samples) < share) * 1
    logits = {"old": rng.normal(2 * truth), "new": rng.normal(2.1 * truth)}
    check = workspace.check(
        truth=as_parquet(pd.DataFrame({"id": ids, "label": truth})),
        inferences={
            name: as_parquet(pd.DataFrame({"id": ids, "score": 1 / (1 + np.exp(-each))}))
            for name, each in logits.items()
        },
    )
    comparison = workspace.compare_files(check, settings=Settings(resamples=resamples))
    wall, cpu = time.perf_counter(), time.process_time()
    both = comparison._pair.on(comparison._scope.slice_of(None))
    changes = [each.change for each in both.evidence({average_precision: 0.01, roc_auc: 0.01})]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    found = "; ".join(f"{each.metric} {each.low:+.4f} to {each.high:+.4f}" for each in changes)
    return f"{share:6.2%} positive: {wall:.1f} s, {cpu:.1f} s of CPU. {found}"


def main() -> None:
    """Print a line for each share of positives."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--resamples", type=int, default=1000)
    options = parser.parse_args()
    for share in SHARES_OF_POSITIVES:
        print(measure(options.samples, share, options.resamples), flush=True)


if __name__ == "__main__":
    main()
