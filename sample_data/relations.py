"""The relations that the demo's models are checked under, and the digits as images for them."""

import io
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from slicewise import OneOf, Source
from slicewise.metamorphic import (
    Relation,
    blur,
    brightness,
    contrast,
    horizontal_flip,
    jpeg_quality,
    noise,
)
from slicewise.sample_data import DIGIT_PIXELS, DIGITS

RELATIONS: dict[str, tuple[list[Relation], dict[str, Any]]] = {
    "Handwritten digits": (
        [contrast([-0.25, -0.5, -0.75]), noise([0.05, 0.15]), jpeg_quality(90)],
        {"on": OneOf("condition", ["clean"])},
    ),
    "Synthetic streets": (
        [horizontal_flip(), brightness(-0.3), blur([0.5, 1, 2]), jpeg_quality(60)],
        {"most": 150},
    ),
}


def digit_pixels() -> np.ndarray:
    """Return each digit's pixels as a vector, in the order of the ground truth."""
    with np.load(DIGIT_PIXELS) as arrays:
        return np.asarray(arrays["grey"].reshape(len(arrays["grey"]), -1))


def digit_images() -> Source:
    """As files they would take five times the room."""
    files = {}
    with np.load(DIGIT_PIXELS) as arrays:
        for name, grey in zip(pd.read_csv(DIGITS / "truth.csv")["id"], arrays["grey"], strict=True):
            Image.fromarray(grey).save(buffer := io.BytesIO(), "PNG")
            files[f"{name}.png"] = buffer.getvalue()
    return Source.of_files("digits.zip", files)
