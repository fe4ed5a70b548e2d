"""Signs that a classifier's file was misread, or is no classifier's."""

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.data import Dataset, Inferences
from slicewise.core.notes import Note, doubt, with_statement
from slicewise.core.phrases import quoted
from slicewise.core.readers.labels import label_number, mapping_option
from slicewise.core.stats.chance import skill_of_labels, skill_of_scores
from slicewise.core.tasks.doubts import chance_doubts

_LEAST_CONFUSED, _MOSTLY = 10, 0.6
_REVERSED = -0.2  # the skill of a score whose ROC AUC is 0.4
_LEAST_STEPS, _LEAST_MISTAKES = 4, 30


def doubts_about_labels(truth: Ints, predicted: Ints, classes: list[str]) -> list[Note]:
    """Doubt labels that mean other classes, or that are no better than chance."""
    if not np.ptp(predicted):
        return []
    return _exchanged_classes(truth, predicted, classes) or chance_doubts(
        skill_of_labels(truth, predicted)
    )


def doubts_about_scores(scores: Floats, is_class: Bools, name: str, *, stated: bool) -> list[Note]:
    """Doubt a score for the class `name` that is the other class's, or is no better than chance."""
    if not np.ptp(scores) or (skill := skill_of_scores(scores, is_class)) is None:
        return []
    if skill.size > _REVERSED or skill.p_value < 0.999:
        return chance_doubts(skill)
    note = doubt(
        "score-direction",
        f"Its score fits far better as that of the other class: it is lower for {quoted(name)}.",
        "Say which class it is for (--positive CLASS), or that it is a distance "
        "(--score-type distance).",
    )
    return with_statement(note, stated)


def _exchanged_classes(truth: Ints, predicted: Ints, classes: list[str]) -> list[Note]:
    """Look for a label that mostly lands on another class, whose own label lands elsewhere too."""
    wrong = truth != predicted
    pairs, counts = np.unique(
        predicted[wrong].astype(np.int64) * len(classes) + truth[wrong], return_counts=True
    )
    written, meant = np.divmod(pairs, len(classes))
    lands_there = counts >= _MOSTLY * np.bincount(predicted, minlength=len(classes))[written]
    lands_there &= counts >= _LEAST_CONFUSED
    exchanged = np.flatnonzero(lands_there & np.isin(meant, written[lands_there]))
    if not len(exchanged):
        return []
    first, second = classes[written[exchanged[0]]], classes[meant[exchanged[0]]]
    finding = (
        f"Its labels fit far better with some classes exchanged: what it calls {quoted(first)} is "
        f"mostly {quoted(second)}."
    )
    remedy = f"If it orders the classes in another way, say so ({mapping_option(first, second)})."
    return [doubt("class-numbers", finding, remedy)]


def are_amounts(dataset: Dataset, inferences: Inferences) -> bool:
    """Whether whole numbers behave as ages or ratings do: most mistakes fall just to either side.

    A classifier's mistakes do not care which classes have neighbouring numbers.
    """
    steps = np.array([label_number(name) for name in dataset.info["classes"]], dtype=float)
    if "label" not in inferences.rows or len(steps) < _LEAST_STEPS or np.isnan(steps).any():
        return False
    rows = inferences.aligned(dataset)[1]
    labels = rows["label"].cat
    said = np.array([*map(label_number, labels.categories), None], dtype=float)[labels.codes]
    true = steps[dataset.truth["label"].cat.codes.to_numpy()[rows["sample"].to_numpy()]]
    gaps = said - true
    is_mistake = ~np.isnan(gaps) & (gaps != 0)
    if is_mistake.sum() < _LEAST_MISTAKES:
        return False
    shuffled = np.abs(np.random.default_rng(0).permutation(said) - true)
    by_chance = np.nanmean(shuffled[shuffled != 0])
    is_two_sided = 0.1 < (gaps[is_mistake] > 0).mean() < 0.9
    # With four or five steps, even a miss by one is over half of what chance gives.
    near = max(0.35 * by_chance, min(1.3 * np.diff(np.sort(steps)).min(), 0.8 * by_chance))
    return bool(is_two_sided and np.abs(gaps[is_mistake]).mean() < near)
