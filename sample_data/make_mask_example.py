"""Draw a small example of semantic segmentation. No real model or data is behind it.

Both models are the true scene, drawn again with errors. v2 places everything better, except that it
takes most of a pond at dusk for grass.

The files are drawn when they are asked for, which keeps the package small. To write them into a
folder, run `python -m slicewise.sample_data.make_mask_example FOLDER`.
"""

import io
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from slicewise.core.readers.files.folders import packed

Generator = np.random.Generator
Pixels = NDArray[np.uint8]
SCENES, WIDTH, HEIGHT = 60, 240, 160
COLOURS = {
    "sky": (150, 195, 235),
    "grass": (110, 160, 80),
    "road": (120, 118, 116),
    "house": (190, 120, 90),
    "tree": (40, 100, 55),
    "pond": (70, 125, 170),
}
SKY, GRASS, ROAD, HOUSE, TREE, POND = range(len(COLOURS))
VOID = 255
FILES = (*(f"parks-{part}.zip" for part in ("truth", "v1", "v2", "photos")), "parks-metadata.csv")


@dataclass(frozen=True)
class Shape:
    """A polygon of one class, with a row of x and y for each corner."""

    label: int
    corners: NDArray[np.float64]


def _blob(rng: Generator, label: int, x: float, y: float, wide: float, tall: float) -> Shape:
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    reach = rng.uniform(0.85, 1.1, len(angles))
    offsets = np.column_stack([wide * np.cos(angles), tall * np.sin(angles)])
    return Shape(label, offsets * reach[:, None] + (x, y))


def scene(rng: Generator) -> list[Shape]:
    """Return the shapes of a landscape, the farthest first."""
    horizon, road, house = rng.uniform(60, 80), rng.uniform(150, 200), rng.uniform(15, 100)
    outlines = {
        GRASS: [(-9, horizon), (WIDTH + 9, horizon), (WIDTH + 9, 200), (-9, 200)],
        ROAD: [(road - 4, horizon), (road + 4, horizon), (road + 60, 200), (road - 45, 200)],
        HOUSE: np.add([(0, 10), (0, -16), (20, -32), (40, -16), (40, 10)], (house, horizon)),
    }
    shapes = [Shape(label, np.array(corners, dtype=float)) for label, corners in outlines.items()]
    for x in rng.uniform(110, WIDTH, rng.integers(1, 4)):
        shapes.append(_blob(rng, TREE, x, horizon - 10, rng.uniform(7, 13), rng.uniform(14, 22)))
    if rng.random() < 0.8:
        middle = rng.uniform(35, 80), rng.uniform(115, 135)
        shapes.append(_blob(rng, POND, *middle, rng.uniform(16, 34), rng.uniform(8, 15)))
    return shapes


def drawn(shapes: list[Shape]) -> Pixels:
    """Return the class of each pixel."""
    image = Image.new("L", (WIDTH, HEIGHT), SKY)
    for shape in shapes:
        ImageDraw.Draw(image).polygon(shape.corners.ravel().tolist(), shape.label)
    return np.array(image)


def predicted(rng: Generator, shapes: list[Shape], error: float, *, misses_ponds: bool) -> Pixels:
    """Draw the shapes with their corners moved by about `error` pixels."""
    seen = []
    for shape in shapes:
        corners = shape.corners + rng.normal(0, error, 2) + rng.normal(0, 1, shape.corners.shape)
        if misses_ponds and shape.label == POND:
            corners = corners[0] + (corners - corners[0]) * rng.uniform(0.2, 0.5)
        seen.append(replace(shape, corners=corners))
    return drawn(seen)


def confidence(mask: Pixels, doubt: float) -> Pixels:
    """Return a confidence that is lower by `doubt` along the mask's outlines than far from them."""
    edges = (np.diff(mask, axis=0, prepend=mask[:1]) | np.diff(mask, prepend=mask[:, :1])) > 0
    near = Image.fromarray(edges * np.uint8(255)).filter(ImageFilter.GaussianBlur(3))
    nearness = np.minimum(np.asarray(near) // 10 / 3, 1)
    levels: Pixels = np.round(253 - 255 * doubt * nearness).astype(np.uint8)
    return levels


def photo(rng: Generator, mask: Pixels, *, is_dusk: bool) -> Pixels:
    """Return a picture of a scene, in the colours of its classes."""
    grain = Image.fromarray(rng.integers(110, 146, (HEIGHT // 8, WIDTH // 8), dtype=np.uint8))
    light = np.asarray(grain.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))[..., None] / 128
    colours = (
        np.array(list(COLOURS.values()))[mask] * light ** np.where(mask == SKY, 0.2, 1)[..., None]
    )
    pixels: Pixels = np.clip(colours * ((0.7, 0.55, 0.6) if is_dusk else 1), 0, 255).astype(
        np.uint8
    )
    return pixels


def encoded(pixels: Pixels, kind: str = "PNG") -> bytes:
    """Return the bytes of an image file."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, optimize=True)
    return file.getvalue()


def file_named(name: str) -> bytes:
    """Return the bytes of one of `FILES`."""
    return _files()[name]


@cache
def _files() -> dict[str, bytes]:
    """Draw a zip each of the truth, the two models and the pictures, and a table of metadata."""
    rng = np.random.default_rng(0)
    names = [f"park-{number:02}" for number in range(1, SCENES + 1)]
    light = np.resize(["day", "day", "dusk", "day", "dusk"], SCENES)
    zips: dict[str, dict[str, bytes]] = {name: {} for name in ("truth", "v1", "v2", "photos")}
    zips["truth"]["classes.txt"] = "".join(f"{name}\n" for name in COLOURS).encode()
    for name, is_dusk in zip(names, light == "dusk", strict=True):
        shapes = scene(rng)
        truth = drawn(shapes)
        zips["photos"][f"{name}.jpg"] = encoded(photo(rng, truth, is_dusk=is_dusk), "JPEG")
        truth[-4:] = VOID
        zips["truth"][f"{name}.png"] = encoded(truth)
        for model, error, doubt in (("v1", 3.5, 0.1), ("v2", 0.7, 0.3)):
            mask = predicted(rng, shapes, error, misses_ponds=model == "v2" and is_dusk)
            zips[model][f"{name}.png"] = encoded(mask)
            zips[model][f"confidence/{name}.png"] = encoded(confidence(mask, doubt))
    metadata = pd.DataFrame({"id": names, "light": light}).to_csv(index=False, lineterminator="\n")
    contents = [*(packed(sorted(files.items())) for files in zips.values()), metadata.encode()]
    return dict(zip(FILES, contents, strict=True))


def write(folder: Path) -> list[Path]:
    """Write all of `FILES` into a folder, and return their paths."""
    folder.mkdir(exist_ok=True)
    for name in FILES:
        (folder / name).write_bytes(file_named(name))
    return [folder / name for name in FILES]


if __name__ == "__main__":
    write(Path(sys.argv[1] if sys.argv[1:] else "parks"))
