"""A small neural network that names what a window holds and corrects its box."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from slicewise.sample_data.make_streets.features import CHANNELS, UNIT, WINDOW, Cells, Floats
from slicewise.sample_data.make_streets.layout import CLASSES

Network = list[Floats]  # the weights and the biases of each layer, in turn
Batch = tuple[Cells, NDArray[np.int64], Floats]  # windows, classes and box corrections
BACKGROUND = len(CLASSES)
SIZES = (WINDOW[0] * WINDOW[1] * CHANNELS, 96, 64, BACKGROUND + 1 + 4)


def untrained(rng: np.random.Generator) -> Network:
    network = []
    for inputs, outputs in pairwise(SIZES):
        weights = rng.standard_normal((inputs, outputs), np.float32) / np.float32(inputs**0.5)
        network += [weights, np.zeros(outputs, np.float32)]
    return network


def predict(network: Network, windows: Cells) -> tuple[Floats, Floats]:
    """Return the probabilities of the classes and of background, and the box corrections."""
    output = _activations(network, windows)[-1]
    return softmax(output[:, :-4], axis=1), output[:, -4:]


def fit(network: Network, batches: Iterable[Batch], rates: Iterable[float]) -> None:
    """Take one step of Adam, with weight decay, for each batch and learning rate."""
    means, squares = ([np.zeros_like(each) for each in network] for _ in range(2))
    for step, (batch, rate) in enumerate(zip(batches, rates, strict=True), start=1):
        size = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        gradients = _gradients(network, batch)
        for weights, gradient, mean, square in zip(network, gradients, means, squares, strict=True):
            # The tiny constant keeps dead units from decaying into slow subnormal numbers.
            gradient += 1e-12
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weights -= size * mean / (np.sqrt(square) + 1e-8) + rate * 0.2 * weights


def as_stored(network: Network) -> Network:
    """Round to the precision of the file, so that saving changes no detection."""
    return [each.astype(np.float16).astype(np.float32) for each in network]


def save(network: Network, file: Path) -> None:
    np.savez_compressed(file, *(each.astype(np.float16) for each in network))


def load(file: Path) -> Network:
    with np.load(file) as arrays:
        return [arrays[name].astype(np.float32) for name in arrays.files]


def _activations(network: Network, windows: Cells) -> list[Floats]:
    layers: list[Floats] = [windows.astype(np.float32) * np.float32(1 / UNIT)]
    for i in range(0, len(network), 2):
        total = layers[-1] @ network[i] + network[i + 1]
        layers.append(np.maximum(total, 0) if i + 2 < len(network) else total)
    return layers


def _gradients(network: Network, batch: Batch) -> Network:
    """Of cross-entropy on the class, plus Huber's loss on the boxes of objects."""
    windows, classes, corrections = batch
    *layers, output = _activations(network, windows)
    wrong = softmax(output[:, :-4], axis=1)
    wrong[np.arange(len(classes)), classes] -= 1
    off = np.clip((output[:, -4:] - corrections) * 8, -1, 1) * (classes != BACKGROUND)[:, None]
    error = np.asarray(np.hstack([wrong, off]) / len(classes), np.float32)
    gradients: Network = []
    for i in reversed(range(len(layers))):
        gradients = [layers[i].T @ error, error.sum(axis=0), *gradients]
        if i:
            error = (error @ network[2 * i].T) * (layers[i] > 0)
    return gradients
