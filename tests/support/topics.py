"""Made-up samples on a few topics, with embeddings, and a candidate that loses on one topic."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise import Source

TOPICS, LENGTH, LOST = 6, 16, 2


def as_file(table, name="file.csv"):
    return Source(name, table.to_csv(index=False).encode())


@dataclass
class Topics:
    """The first samples are the same whatever the size, so a larger one is the dataset grown."""

    size: int = 900

    def __post_init__(self):
        rng, most = np.random.default_rng(0), 1500
        topic, truth = rng.integers(TOPICS, size=most), rng.integers(2, size=most)
        vectors = rng.normal(size=(TOPICS, LENGTH))[topic] + rng.normal(0, 0.2, (most, LENGTH))
        old = rng.random(most) < 0.9
        new = old & ~((topic == LOST) & (rng.random(most) < 0.5))
        self.ids = np.array([f"s{at}" for at in range(self.size)])
        self.topic, self.vectors = topic[: self.size], vectors[: self.size].astype(np.float32)
        self.truth = pd.DataFrame({"id": self.ids, "truth": truth[: self.size]})
        answers = {"old": np.where(old, truth, 1 - truth), "new": np.where(new, truth, 1 - truth)}
        self.answers = {
            name: pd.DataFrame({"id": self.ids, "prediction": own[: self.size]})
            for name, own in answers.items()
        }

    @property
    def lost(self):
        return set(self.ids[self.topic == LOST])

    @property
    def table(self):
        return pd.DataFrame(self.vectors).add_prefix("e").assign(id=self.ids)

    @property
    def files(self):
        """The arguments of `Workspace.check`, without the embeddings."""
        models = {name: as_file(own, f"{name}.csv") for name, own in self.answers.items()}
        return {"truth": as_file(self.truth, "truth.csv"), "inferences": models}

    def write(self, folder):
        for name, table in {"truth": self.truth, **self.answers}.items():
            table.to_csv(folder / f"{name}.csv", index=False)
        np.save(folder / "embeddings.npy", self.vectors)
        return [folder / name for name in ("old.csv", "new.csv", "truth.csv", "embeddings.npy")]
