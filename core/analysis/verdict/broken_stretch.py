"""Finding where a model's file breaks part-way: a lost line, or a shard that crashed."""

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.arrays import Floats, Ints, ratio
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.notes import Note, doubt
from slicewise.core.phrases import counted, quoted
from slicewise.core.tasks.capabilities import HasClasses, HasObjects
from slicewise.core.tasks.doubts import BREAKS, CHANCE

_LEAST_ROWS, _LEAST_SHARE, _PARTS = 30, 0.02, 10
_FAR_BELOW = 0.75  # of the usual pass rate; between two classes, chance still passes half
_CLEARLY_BETTER, _SAME_FROM = 0.05, 0.8
_LEAST_SURPRISE = 20  # the log of how unlikely the stretch is, at the pass rate elsewhere


def broken_stretch_doubts(model: Judged, samples: Ints, other: Judged | None) -> list[Note]:
    """Doubt a long run of samples on which a model that is good elsewhere is constant or at chance.

    Args:
        model: The model.
        samples: All that it has an inference for, in the order of the ground truth.
        other: The model that it is compared with, if any. Samples that it fails too are just hard.
    """
    card = model.card
    if isinstance(card, HasObjects) or len(card.passed) != len(model.dataset):
        return []
    if len(samples) < _PARTS * _LEAST_ROWS / 3:
        return []
    inside = np.zeros(len(samples), dtype=bool)
    inside[_worst_stretch(model.passed[samples])] = True
    rest, stretch = samples[~inside], samples[inside]
    # Data that is sorted by class may just end in the classes that a model does not know.
    if isinstance(card, HasClasses) and card.unit_class is not None:
        codes, size = card.unit_class[rest], len(card.classes)
        known = ratio(np.bincount(codes, model.passed[rest], size), np.bincount(codes, None, size))
        stretch = (
            stretch[known[card.unit_class[stretch]] > model.passed[rest].mean() / 2]
            if len(rest)
            else stretch
        )
    if len(stretch) < max(_LEAST_ROWS, _LEAST_SHARE * len(samples)) or not len(rest):
        return []
    # A file is damaged whatever its samples weigh, so these rates are unweighted.
    rate, usual = float(model.passed[stretch].mean()), float(model.passed[rest].mean())
    is_hard = other is not None and other.passed[stretch].mean() <= rate + _CLEARLY_BETTER
    if is_hard or _surprise(rate, usual) * len(stretch) < _LEAST_SURPRISE + np.log(len(samples)):
        return []
    if _is_one_slice(model, stretch):
        return []
    core = stretch[len(stretch) // _PARTS : -len(stretch) // _PARTS]  # its ends are uncertain
    is_constant = card.describe_answers(core).iloc[:, 0].nunique() == 1
    if not is_constant and all(note.key != CHANCE for note in card.doubts(core)):
        return []
    first, last = (quoted(model.dataset.ids[at]) for at in stretch[[0, -1]].tolist())
    finding = (
        f"It seems to break part-way: for about {counted(len(stretch), 'sample')} in a row, from "
        f"{first} to {last}, its answers are {'all alike' if is_constant else 'as good as random'}."
    )
    return [doubt(BREAKS, finding, "Check for a lost line, or a part of the run that crashed.")]


def _worst_stretch(passed: Floats) -> slice:
    """Return the run of samples that falls furthest short of the best tenth's pass rate."""
    level = max(part.mean() for part in np.array_split(passed, _PARTS)) * _FAR_BELOW
    shortfall = np.concatenate([[0], np.cumsum(level - passed)])
    end = int((shortfall - np.minimum.accumulate(shortfall)).argmax())
    return slice(int(shortfall[: end + 1].argmin()), end)


def _is_one_slice(model: Judged, stretch: Ints) -> bool:
    """Whether the stretch is one value of a column, and so a weak spot in data sorted by that."""
    for name in columns_of(model.dataset).informative_columns:
        codes = pd.factorize(model.dataset.metadata[name], use_na_sentinel=False)[0]
        every = np.bincount(codes)
        inside = np.bincount(codes[stretch], minlength=len(every))
        if (inside >= _SAME_FROM * (every + len(stretch) - inside)).any():
            return True
    return False


def _surprise(rate: float, usual: float) -> float:
    """Return the Kullback-Leibler divergence of a lower pass rate from the usual, per sample."""
    from scipy.special import rel_entr

    if rate >= usual * _FAR_BELOW:
        return 0.0
    return float(rel_entr(rate, usual) + rel_entr(1 - rate, 1 - usual))
