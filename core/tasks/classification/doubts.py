"""Signs that a classifier's file was misread, or is no classifier's."""

import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.core.arrays import Bools, Floats, Ints, occurring
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, Inferences
from slicewise.core.model.notes import Note, doubt, with_statement
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.columns.labels import class_map_hint
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.stats.chance import skill_of_labels, skill_of_scores
from slicewise.core.tasks.doubts import chance_doubts, failed_call_doubts

_LEAST_CONFUSED, _MOSTLY = 10, 0.6
_LEAST_SHARE_MISSPELT = 0.01
_AROUND_A_LABEL = " '\"`*.,;:!()[]"  # no plus or minus, which would change a number or a grade
_REVERSED = -0.2  # the skill of a score whose ROC AUC is 0.4
_MOST_SHUFFLED = 100_000
_LEAST_STEPS, _LEAST_MISTAKES, _LEAST_NEAR_MISSES = 4, 30, 8


def doubts_about_labels(truth: Ints, predicted: Ints, classes: list[str]) -> list[Note]:
    """Doubt labels that mean other classes, or that are no better than chance.

    Args:
        truth: Each sample's true class number.
        predicted: Its predicted class number.
        classes: The classes' names.
    """
    if not np.ptp(predicted):
        return []
    return (
        _stray_labels(truth, predicted, classes)
        or _exchanged_classes(truth, predicted, classes)
        or chance_doubts(skill_of_labels(truth, predicted))
    )


def doubts_about_scores(scores: Floats, is_class: Bools, name: str, *, stated: bool) -> list[Note]:
    """Doubt a score that seems to be for the other class, or is no better than chance.

    Args:
        scores: Each sample's score, which should be higher for the class.
        is_class: Whether each sample is truly of the class.
        name: The class's name.
        stated: Whether the user insists that the score is for this class.
    """
    if not np.ptp(scores) or (skill := skill_of_scores(scores, is_class)) is None:
        return []
    if skill.size > _REVERSED or skill.p_value < 0.999:
        return chance_doubts(skill)
    note = doubt(
        "score-direction",
        f"Its score fits far better as that of the other class: it is lower for {quoted(name)}.",
        "Say which class it is for"
        + option_hint("--positive", "CLASS")
        + ", or that it is a distance"
        + option_hint("--score-type", "distance")
        + ".",
    )
    return with_statement(note, stated)


def _stray_labels(truth: Ints, predicted: Ints, classes: list[str]) -> list[Note]:
    """Doubt labels that the ground truth never uses, if they seem to be written by mistake.

    They may be a true label in quotes or brackets, or what a script wrote for a failed call.
    """
    is_true = occurring(truth, len(classes))
    strays = predicted[(predicted >= 0) & ~is_true[predicted]]
    if not len(strays):
        return []
    true = {classes[code].casefold(): classes[code] for code in np.flatnonzero(is_true)}
    bare = [name.strip(_AROUND_A_LABEL).casefold() for name in classes]
    misspelt = strays[np.array([name in true for name in bare])[strays]]
    if len(misspelt) < max(_LEAST_CONFUSED, _LEAST_SHARE_MISSPELT * len(predicted)):
        return failed_call_doubts(pd.Series(pd.array(classes, "str").take(strays)), len(predicted))
    written, meant = classes[misspelt[0]], true[bare[misspelt[0]]]
    finding = (
        f"{counted(len(misspelt), 'label')} of {len(predicted):,} differ from a class only in "
        f"punctuation, and are counted as wrong, such as {quoted(written)} for {quoted(meant)}."
    )
    return [doubt("class-names", finding, "Write them as the ground truth does.")]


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
    remedy = "If it orders the classes in another way, say so" + class_map_hint(first, second) + "."
    return [doubt("class-numbers", finding, remedy)]


def looks_like_regression(dataset: Dataset, inferences: Inferences) -> bool:
    """Return whether numeric labels behave like ages or ratings, with mistakes near the truth.

    That suggests regression: a classifier's mistakes do not favour classes with neighbouring
    numbers.
    """
    steps = labels_as_numbers(dataset.shared_info["classes"])
    if "label" not in inferences.rows or len(steps) < _LEAST_STEPS or np.isnan(steps).any():
        return False
    rows = inferences.aligned(dataset)[1]
    labels = rows["label"].cat
    predicted = np.append(labels_as_numbers(labels.categories.tolist()), np.nan)[labels.codes]
    true = steps[dataset.truth["label"].cat.codes.to_numpy()[rows["sample"].to_numpy()]]
    gaps = (predicted - true)[~np.isnan(predicted) & (predicted != true)]
    spread = slice(None, None, len(true) // _MOST_SHUFFLED + 1)
    shuffled = np.abs(np.random.default_rng(0).permutation(predicted[spread]) - true[spread])
    by_chance = shuffled[shuffled > 0]
    if len(gaps) < _LEAST_NEAR_MISSES or not len(by_chance):
        return False
    sizes, chance_error = np.abs(gaps), by_chance.mean()
    is_a_shift = np.unique(gaps, return_counts=True)[1].max() > 0.9 * len(gaps)
    if is_a_shift:  # class numbers that count from another start have a doubt of their own
        return False
    if sizes.max() < 0.1 * chance_error:
        return True
    # Amounts with many steps are seldom hit exactly, and are still nearer than chance has them.
    is_nearer = sizes.mean() < min(
        0.85 * chance_error, chance_error - 3.5 * by_chance.std() / np.sqrt(len(gaps))
    )
    if len(gaps) > len(predicted) / 2 and is_nearer:
        return True
    # With four or five steps, even a miss by one is over half of what chance gives.
    near = max(0.35 * chance_error, min(1.3 * np.diff(np.sort(steps)).min(), 0.8 * chance_error))
    is_two_sided = 0.1 < (gaps > 0).mean() < 0.9
    return bool(len(gaps) >= _LEAST_MISTAKES and is_two_sided and sizes.mean() < near)


def labels_as_numbers(labels: list[str]) -> Floats:
    """Return each label as a number, or NaN if it is none."""
    return parse_numbers(pa.array(labels, pa.large_string()), comma_is_decimal=True).values
