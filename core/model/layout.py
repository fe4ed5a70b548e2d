"""Laying embeddings out in two dimensions, so that those that are alike lie together."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats
from slicewise.core.model.clusters import on_main_axes, shuffled_rows
from slicewise.core.model.neighbours import Vectors, in_blocks, squared_distances

DECIMALS = 4  # of a place on the map, so that an area's edges can be written in a link

_LANDMARKS, _PERPLEXITY = 1500, 25
_EARLY_STEPS, _LATE_STEPS, _EXAGGERATION = 80, 170, 12
_NEAREST_LANDMARKS = 6


def layout_of(vectors: Vectors, keys: pd.Index) -> Floats:
    """Return each row's x and y, from 0 to 1. A row of zeros has no vector, and gets NaN.

    A sample of the rows is laid out by t-SNE (van der Maaten and Hinton, 2008), and every other row
    is placed among the nearest of those landmarks. So time and memory are linear in the rows. The
    start is fixed, and the order of the rows makes no difference. Vectors of two numbers are kept.

    Args:
        vectors: A vector for each row.
        keys: Each row's id.
    """
    rows, layout = shuffled_rows(vectors, keys), np.full((len(vectors), 2), np.nan)
    if not len(rows):
        return layout
    if vectors.shape[1] == 2:
        places = vectors[rows]
    else:
        points = on_main_axes(vectors, rows).astype(np.float32)
        landmarks = points[:_LANDMARKS]
        places = _tsne(landmarks)
        others = np.arange(len(landmarks), len(points))
        blocks = [each for each in in_blocks(others, _LANDMARKS) if len(each)]
        places = np.vstack([places, *(_among(points[each], landmarks, places) for each in blocks)])
    low, span = places.min(axis=0), np.ptp(places, axis=0)
    layout[rows] = np.where(span > 0, (places - low) / np.where(span > 0, span, 1), 0.5)
    return layout.round(DECIMALS)


def _tsne(points: Vectors) -> Vectors:
    """Return places from exact t-SNE, which is quicker than its approximations on so few points."""
    count = len(points)
    places = np.zeros((count, 2), dtype=np.float32)
    left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    places[:, : len(sizes)] = (left * sizes)[:, :2]
    if count < 5:
        return places
    places += np.random.default_rng(0).normal(0, 1e-3, places.shape)  # or copies would never part
    places *= 1e-4 / places.std()
    affinities, step, gains = _affinities(points), np.zeros_like(places), np.ones_like(places)
    phases = (_EARLY_STEPS, _EXAGGERATION, 0.5), (_LATE_STEPS, 1, 0.8)
    for steps, exaggeration, momentum in phases:
        # The rate is that of Belkina et al. (2019), which needs far fewer steps than a fixed one.
        pull, rate = affinities * exaggeration, count / exaggeration
        for _ in range(steps):
            gradient = _gradient(places, pull)
            gains = np.where(gradient * step < 0, gains + 0.2, np.maximum(gains * 0.8, 0.01))
            step = momentum * step - rate * gains * gradient
            places += step
    return places


def _affinities(points: Vectors) -> Vectors:
    """Return t-SNE's joint probabilities, from a Gaussian over each point's nearest others."""
    count = len(points)
    perplexity = min(_PERPLEXITY, (count - 1) / 3)
    distances = squared_distances(points, points)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : int(3 * perplexity)]
    gaps = np.take_along_axis(distances, nearest, axis=1).astype(np.float64)
    gaps -= gaps[:, :1]
    low, high = np.full((count, 1), -20.0), np.full((count, 1), 30.0)
    for _ in range(30):  # a bisection for each Gaussian's precision, on a log scale
        middle = (low + high) / 2
        energy = gaps * np.exp(middle)
        total = np.exp(-energy).sum(axis=1, keepdims=True)
        shares = np.exp(-energy) / total
        entropy = np.log(total) + (shares * energy).sum(axis=1, keepdims=True)
        is_too_wide = entropy > np.log(perplexity)
        low, high = np.where(is_too_wide, middle, low), np.where(is_too_wide, high, middle)
    joint = np.zeros((count, count), dtype=np.float32)
    # Subnormal numbers would slow down every step.
    np.put_along_axis(joint, nearest, np.where(shares > 1e-12, shares / (2 * count), 0), axis=1)
    return joint + joint.T


def _gradient(places: Vectors, pull: Vectors) -> Vectors:
    """Return a quarter of the gradient of t-SNE's cost."""
    squares, ones = np.square(places).sum(axis=1), np.ones(len(places), dtype=np.float32)
    # One product gives 1 plus each squared distance.
    kernel = np.column_stack([-2 * places, squares + 1, ones]) @ np.vstack(
        [places.T, ones, squares]
    )
    np.reciprocal(kernel, out=kernel)
    np.fill_diagonal(kernel, 0)
    forces = kernel * (-1 / (kernel @ ones).sum())
    forces += pull
    forces *= kernel
    return np.asarray((forces @ ones)[:, None] * places - forces @ places)


def _among(points: Vectors, landmarks: Vectors, places: Vectors) -> Vectors:
    """Place points at a weighted mean of the places of their nearest landmarks."""
    distances, every = squared_distances(points, landmarks), np.arange(len(points))
    nearest = np.empty((len(points), _NEAREST_LANDMARKS), dtype=np.int64)
    for rank in range(_NEAREST_LANDMARKS):
        nearest[:, rank] = distances.argmin(axis=1)
        distances[every, nearest[:, rank]] = np.inf
    around = places[nearest]
    # A landmark on another island of the map would pull the point into the gap between the two.
    apart = np.square(around - around[:, :1]).sum(axis=2) / (0.05 * places.var(axis=0).sum() + 1e-9)
    weights = np.exp(-apart) / np.arange(1, _NEAREST_LANDMARKS + 1)
    return np.asarray(np.einsum("pn,pnd->pd", weights, around) / weights.sum(axis=1)[:, None])
