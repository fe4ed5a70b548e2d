"""Telling that `images/val/a.jpg`, `a.JPG` and `a` name one image."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif")
_SUFFIX = re.compile(f"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})$", re.IGNORECASE)
# These folders hold the same samples in another form, so they tell none apart.
_FORMS = {"", ".", "images", "labels", "annotations", "jpegimages"}
_MOST_FOLDERS = 4


def _parts(name: str) -> list[str]:
    *folders, last = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return [*(each for each in folders if each.lower() not in _FORMS), _SUFFIX.sub("", last)]


def short_names(paths: Sequence[str]) -> list[str]:
    """Drop the suffixes, and as many folders as leave the names distinct.

    >>> short_names(["x/a.jpg", "x/b.jpg"]), short_names(["x/day/a.jpg", "x/night/a.jpg"])
    (['a', 'b'], ['day/a', 'night/a'])
    """
    parts = [_parts(path) for path in paths]
    for kept in range(1, _MOST_FOLDERS + 2):
        names = ["/".join(each[-kept:]) for each in parts]
        if len(set(names)) == len(names):
            return names
    return list(paths)


def match_files(names: Sequence[str], known: Sequence[str]) -> Ints:
    """Return each name's place among the known ones, or -1.

    Names are compared whole, then by ever fewer folders. A short name that two files share on
    either side matches nothing.

    >>> match_files(["b", "day/a", "a"], ["x/day/a.jpg", "x/night/a.jpg", "x/b.PNG"]).tolist()
    [2, 0, -1]
    """
    places = _match_unique(names, known)
    if (places >= 0).all():
        return places
    ours, theirs = [_parts(name) for name in names], [_parts(name) for name in known]
    for kept in range(min(_MOST_FOLDERS + 1, max(map(len, ours))), 0, -1):
        found = _match_unique(*(["/".join(p[-kept:]) for p in side] for side in (ours, theirs)))
        places = np.where((places < 0) & ~np.isin(found, places[places >= 0]), found, places)
    return places


def _match_unique(names: Sequence[str], known: Sequence[str]) -> Ints:
    ours, theirs = pd.Index(list(names)), pd.Index(list(known))
    single = np.flatnonzero(~theirs.duplicated(keep=False))
    places = np.append(single, -1)[theirs[single].get_indexer(ours)]
    return np.where(ours.duplicated(keep=False), -1, places)
