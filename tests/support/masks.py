"""Small label masks, as arrays and as the files that hold them."""

import io

import numpy as np
from PIL import Image

from making import source, zipped


def encoded(content, palette=None, kind="PNG"):
    """An array becomes an image, or with the kind "NPY" a NumPy file. Anything else stays."""
    if not isinstance(content, np.ndarray):
        return content
    file = io.BytesIO()
    if kind == "NPY":
        np.save(file, content)
        return file.getvalue()
    image = Image.fromarray(content)
    if palette is not None:
        image.putpalette(np.asarray(palette, dtype=np.uint8).tobytes())
    image.save(file, kind)
    return file.getvalue()


def folder(masks, pattern="img{}.png", name="masks.zip", more=None):
    """A zip of the masks under numbered names, and of `more` files by their own."""
    files = {pattern.format(at): mask for at, mask in enumerate(masks)} | (more or {})
    return source(zipped({path: encoded(each) for path, each in files.items()}), name)


def blocks(count, classes=4, seed=0):
    """Masks of 24 by 32 pixels, made of blocks of 4 by 4."""
    labels = np.random.default_rng(seed).integers(classes, size=(count, 6, 8), dtype=np.uint8)
    return labels.repeat(4, axis=1).repeat(4, axis=2)


def damaged(masks, share, classes=4, seed=1):
    """The masks with a share of their pixels given a class at random."""
    rng = np.random.default_rng(seed)
    noise = rng.integers(classes, size=masks.shape, dtype=np.uint8)
    return np.where(rng.random(masks.shape) < share, noise, masks)
