"""Several classifiers on one dataset, for rankings."""

import numpy as np
import pandas as pd

from making import source
from slicewise import Rules, Workspace

CLASSES = np.array(["cat", "dog", "fox"])


class Animals:
    """Labelled samples with some weather, and models that mostly find the same ones hard."""

    def __init__(self, samples=3000, seed=0):
        self._rng = rng = np.random.default_rng(seed)
        self._codes, self._hardness = rng.integers(3, size=samples), rng.random(samples)
        weather = rng.choice(["clear", "rain", "snow"], samples, p=[0.6, 0.25, 0.15])
        ids = [f"s{at}" for at in range(samples)]
        self.truth = pd.DataFrame({"id": ids, "label": CLASSES[self._codes], "weather": weather})
        self.is_snow = weather == "snow"

    def model(self, accuracy, *, in_snow=0.0):
        size = len(self.truth)
        own = np.where(self._rng.random(size) < 0.05, self._rng.random(size), self._hardness)
        return self.answering(own < accuracy + in_snow * self.is_snow)

    def answering(self, passes):
        return self.truth[["id"]].assign(prediction=CLASSES[(self._codes + ~passes) % 3])

    def five(self):
        """v3 is as good as the best on average, and 25 points worse in snow."""
        return {
            "v1": self.model(0.85),
            "v2": self.model(0.88),
            "v3": self.model(0.945, in_snow=-0.345),
            "v4": self.model(0.895),
            "v5": self.model(0.80),
        }

    def passes(self, model):
        return (model["prediction"] == self.truth["label"]).to_numpy()

    def check(self, models, workspace=None):
        inferences = {name: source(each, f"{name}.csv") for name, each in models.items()}
        truth = source(self.truth, "truth.csv")
        return (workspace or Workspace()).check(truth=truth, inferences=inferences)

    def stored(self, workspace, models):
        """Store and run the models, sliced by weather. Return the suite, and the runs by name."""
        workspace.datasets.store(self.check(models, workspace), "animals")
        suite = workspace.suites.save("animals", "All samples", rules=Rules(slice_by=["weather"]))
        return suite, {name: workspace.runs.run(name, suite) for name in models}

    def written(self, folder, models):
        """Write truth.csv and a file for each model. Return the paths of the models."""
        self.truth.to_csv(folder / "truth.csv", index=False)
        for name, each in models.items():
            each.to_csv(folder / f"{name}.csv", index=False)
        return [folder / f"{name}.csv" for name in models]

    def seeds(self, *accuracies, in_snow=0.0):
        """One table with a model for each seed."""
        parts = (self.model(a, in_snow=in_snow).assign(seed=at) for at, a in enumerate(accuracies))
        return pd.concat(parts, ignore_index=True)
