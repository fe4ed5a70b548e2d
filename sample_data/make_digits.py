"""Train three digit classifiers, run them under five conditions, and write digits/.

    python -m slicewise.sample_data.make_digits [FOLDER]

It needs scikit-learn, which ships the digits. README.md credits them.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, minmax_scale

from slicewise.sample_data import DIGIT_PIXELS, DIGITS

Images = NDArray[np.float64]  # 8 by 8 pixels each, from 0 for paper to 1 for ink
SEED = 0


def blurred(image: Images, rng: np.random.Generator) -> Images:
    return np.asarray(ndimage.gaussian_filter(image, rng.uniform(0.7, 1.2)))


def noisy(image: Images, rng: np.random.Generator) -> Images:
    return np.clip(image + rng.normal(0, rng.uniform(0.15, 0.3), image.shape), 0, 1)


def tilted(image: Images, rng: np.random.Generator) -> Images:
    degrees = rng.uniform(10, 25) * rng.choice([-1, 1])
    return np.asarray(ndimage.rotate(image, degrees, reshape=False, order=1))


def faded(image: Images, rng: np.random.Generator) -> Images:
    """Weak ink on grey paper."""
    return rng.uniform(0.2, 0.5) + image * rng.uniform(0.15, 0.4)


CONDITIONS: dict[str, Callable[[Images, np.random.Generator], Images]] = {
    "clean": lambda image, rng: image,
    "blurred": blurred,
    "noisy": noisy,
    "tilted": tilted,
    "faded": faded,
}


def under(conditions: list[str], images: Images, rng: np.random.Generator) -> Images:
    changed = [CONDITIONS[name](image, rng) for name in conditions for image in images]
    return np.array(changed).reshape(len(changed), -1)


def train(images: Images, labels: NDArray[np.int64]) -> list[Any]:
    """The third model learns from damaged copies, and drops the contrast step of the first two."""
    stretch = FunctionTransformer(minmax_scale, kw_args={"axis": 1})
    clean = images.reshape(len(images), -1)
    copies = ["clean", "blurred", "noisy", "tilted"] * 4
    damaged = under(copies, images, np.random.default_rng(SEED))

    def network() -> Any:
        return MLPClassifier((96,), alpha=0.01, max_iter=1000, random_state=SEED)

    return [
        make_pipeline(stretch, LogisticRegression(max_iter=1000)).fit(clean, labels),
        make_pipeline(stretch, network()).fit(clean, labels),
        network().fit(damaged, np.tile(labels, len(copies))),
    ]


MODELS = [
    {
        "name": "digits-v1",
        "file": "digits-v1.json",
        "description": "Logistic regression on clean digits, after stretching their contrast.",
        "metadata": {"kind": "linear", "trained on": "clean", "contrast step": "yes"},
    },
    {
        "name": "digits-v2",
        "file": "digits-v2.jsonl",
        "description": "A small neural network on clean digits, after stretching their contrast.",
        "metadata": {"kind": "network", "trained on": "clean", "contrast step": "yes"},
    },
    {
        "name": "digits-v3",
        "file": "digits-v3.csv",
        "description": "The same network, trained on damaged digits too, with no contrast step.",
        "metadata": {
            "kind": "network",
            "trained on": "clean, blurred, noisy, tilted",
            "contrast step": "no",
        },
    },
]


def write_inferences(folder: Path, ids: list[str], probabilities: list[Images]) -> None:
    """Each model's file is in another of the forms that Slicewise reads."""
    first, second, third = (each.round(6) for each in probabilities)
    top = pd.DataFrame(
        {"id": ids, "prediction": first.argmax(axis=1), "confidence": first.max(axis=1)}
    )
    records = ",\n".join(
        json.dumps(record, separators=(",", ":")) for record in top.to_dict("records")
    )
    (folder / "digits-v1.json").write_text(f"[\n{records}\n]\n", encoding="utf-8")

    with (folder / "digits-v2.jsonl").open("w", encoding="utf-8") as file:
        for sample, row in zip(ids, second.tolist(), strict=True):
            pairs = sorted(enumerate(row), key=lambda pair: -pair[1])
            print(
                json.dumps({"id": sample, "predictions": pairs}, separators=(",", ":")), file=file
            )

    columns = pd.DataFrame(third, index=pd.Index(ids, name="id")).add_prefix("prob_")
    columns.to_csv(folder / "digits-v3.csv")


def split_digits() -> tuple[Images, NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Return the images, their labels, the places of those that train, and of those that test."""
    digits = load_digits()
    taught, tested = train_test_split(
        np.arange(len(digits.target)), test_size=0.5, stratify=digits.target, random_state=SEED
    )
    return digits.images / 16, digits.target, taught, np.sort(tested)


def main(folder: Path) -> None:
    images, labels, taught, tested = split_digits()
    pixels = under(list(CONDITIONS), images[tested], np.random.default_rng(SEED + 1))
    originals = [f"d{number:04d}" for number in tested] * len(CONDITIONS)
    conditions = np.repeat(list(CONDITIONS), len(tested))
    ids = [f"{original}-{name}" for original, name in zip(originals, conditions, strict=True)]

    folder.mkdir(parents=True, exist_ok=True)
    truth = pd.DataFrame({"id": ids, "label": np.tile(labels[tested], len(CONDITIONS))})
    truth.to_csv(folder / "truth.csv", index=False)
    metadata = {
        "id": ids,
        "condition": conditions,
        "original": originals,
        "contrast": np.ptp(pixels, axis=1).round(3),
        "brightness": (1 - pixels.mean(axis=1)).round(3),
    }
    pd.DataFrame(metadata).to_csv(folder / "metadata.csv", index=False)
    grey = np.rint(255 * (1 - pixels.clip(0, 1))).astype(np.uint8)
    np.savez_compressed(folder / DIGIT_PIXELS.name, grey=grey.reshape(-1, 8, 8))
    models = train(images[taught], labels[taught])
    write_inferences(folder, ids, [model.predict_proba(pixels) for model in models])
    (folder / "models.json").write_text(json.dumps(MODELS, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else DIGITS)
