"""Matches names of images, so that `images/val/a.jpg`, `a.JPG` and `a` count as the same."""

import os
import re
import unicodedata
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif")
_SUFFIX = re.compile(f"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})$", re.IGNORECASE)
# These folders hold the same samples in different forms, so they do not identify a sample.
_IGNORED_FOLDERS = {"", ".", "images", "labels", "annotations", "jpegimages"}
_MOST_FOLDERS, _MOST_ENDINGS = 4, 3
# Digits alone are no such word: they tell one image from another.
_LAST_WORDS = re.compile(r"(?=((?:[_. -]\d*[^\W\d_][^\W_]*)+)$)")


def _parts(name: str) -> list[str]:
    """Split a path into the folders that may identify a sample, and its name without a suffix."""
    *folders, last = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return [
        *(each for each in folders if each.lower() not in _IGNORED_FOLDERS),
        _SUFFIX.sub("", last),
    ]


def short_names(paths: Sequence[str]) -> list[str]:
    """Shorten paths by dropping image suffixes, and as many folders as leaves them distinct.

    If no shortening keeps them distinct, the paths are returned as they are.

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
    """Return the index in `known` of the file that each of `names` refers to, or -1.

    Names are first compared in full, and then with fewer and fewer of their folders. A shortened
    name that two files share, on either side, matches nothing.

    >>> match_files(["b", "day/a", "a"], ["x/day/a.jpg", "x/night/a.jpg", "x/b.PNG"]).tolist()
    [2, 0, -1]
    """
    places = _match_unique(names, known)
    if (places >= 0).all():
        return places
    ours, theirs = [_parts(name) for name in names], [_parts(name) for name in known]
    for kept in range(min(_MOST_FOLDERS + 1, max(map(len, ours))), 0, -1):
        our_endings = ["/".join(parts[-kept:]) for parts in ours]
        their_endings = ["/".join(parts[-kept:]) for parts in theirs]
        found = _match_unique(our_endings, their_endings)
        is_taken = np.isin(found, places[places >= 0])
        places = np.where((places < 0) & ~is_taken, found, places)
    return places


def common_endings(names: Sequence[str]) -> list[str]:
    """Return the words that all the names end in: the last one, the last two, and so on.

    >>> common_endings(["a_019_gtFine_labelIds", "b_019_gtFine_labelIds"])
    ['_labelIds', '_gtFine_labelIds']
    """
    shared = os.path.commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071 (not paths)
    endings: list[str] = _LAST_WORDS.findall(shared)
    return [ending for ending in endings[::-1][:_MOST_ENDINGS] if ending not in names]


def match_despite_endings(names: Sequence[str], known: Sequence[str]) -> tuple[Ints, list[str]]:
    """Match names as `match_files` does, where all those of a side may have an ending more.

    Returns:
        The index in `known` for each of `names`, or -1, and the ending that each side lost.

    >>> places, endings = match_despite_endings(["b_pred.png", "a_pred.png"], ["a", "b"])
    >>> places.tolist(), endings
    ([1, 0], ['_pred', ''])
    """
    sides = [[_SUFFIX.sub("", name) for name in side] for side in (names, known)]
    for endings in product(*(["", *common_endings(side)] for side in sides)):
        ours, theirs = (
            [name.removesuffix(ending) for name in side]
            for side, ending in zip(sides, endings, strict=True)
        )
        if ((places := match_files(ours, theirs)) >= 0).any():
            return places, list(endings)
    return np.full(len(names), -1), ["", ""]


def _match_unique(names: Sequence[str], known: Sequence[str]) -> Ints:
    """Return each name's index in `known`, or -1 if it is absent or repeats on either side."""
    ours, theirs = pd.Index(list(names)), pd.Index(list(known))
    single = np.flatnonzero(~theirs.duplicated(keep=False))
    places = np.append(single, -1)[theirs[single].get_indexer(ours)]
    return np.where(ours.duplicated(keep=False), -1, places)
