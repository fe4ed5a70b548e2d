"""Signs that two models' scores cannot be compared, or that one's were misread."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats
from slicewise.core.messages import option_hint
from slicewise.core.model.notes import Note, doubt
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.tasks.doubts import wild_value_doubt, wild_values
from slicewise.core.tasks.scores.declared import Score

_SOME, _LEAST_AT_AN_END = 0.1, 3
_BEYOND_CHANCE = 4  # standard errors


def other_questions(differs: Bools, ids: pd.Series, whose: str) -> Iterator[Note]:
    """Yield a doubt if some samples have another question or reference than `whose` file has."""
    if differs.any():
        yield doubt(
            "other-questions",
            f"For {counted(int(differs.sum()), 'sample')}, such as {examples(ids[differs], 3)}, "
            f"its question, document or reference is not the one in {whose}.",
            "Run both models on the same data, with the same ids.",
        )


def other_judge(differs: Bools, ids: pd.Series) -> Iterator[Note]:
    """Yield a doubt if some samples were scored in another way than the other model's."""
    if differs.any():
        yield doubt(
            "other-judge",
            f"For {counted(int(differs.sum()), 'sample')}, such as {examples(ids[differs], 3)}, it "
            "was scored by another judge or scorer, or with other settings, than the other model.",
            "Score both with the same one. A model that grades itself is a judge of its own.",
        )


def unscored_repeats(count: int) -> Iterator[Note]:
    """Yield a doubt if some samples have a score for only a part of their repeats."""
    if count:
        yield doubt(
            "unscored-repeats",
            f"For {counted(count, 'sample')}, some repeats have an error or no score, and the mean "
            "is of the others.",
            "Run those again, since the hardest attempts are the likeliest to be lost.",
        )


def with_fewer_repeats(own: Floats, theirs: Floats) -> Bools:
    """Return which samples have fewer repeats than those that the other model repeated as often.

    One model may have more repeats throughout, and a task may have more than another.

    >>> with_fewer_repeats(np.array([2, 2, 6, 5]), np.array([1, 1, 3, 3])).tolist()
    [False, False, False, True]
    """
    most = pd.Series(own).groupby(theirs).transform("max").to_numpy()
    return np.asarray((own < most) & (own > 0) & (theirs > 0))


def uneven_repeats(has_fewer: Bools, ids: pd.Series) -> Iterator[Note]:
    """Yield a doubt if some samples lack repeats, as where a run stops at the first success."""
    if has_fewer.any():
        yield doubt(
            "uneven-repeats",
            f"It has fewer repeats for {counted(int(has_fewer.sum()), 'sample')}, such as "
            f"{examples(ids[has_fewer], 3)}, than for others, unlike the other model.",
            "Repeat each sample equally often. Retrying only failures, or leaving them out, "
            "flatters a model.",
        )


def unknown_way(score: Score) -> Note:
    """Return the doubt about a score that seems to gain, if its direction was guessed right."""
    key, way = score["key"], "lower" if score["lower_is_better"] else "higher"
    return doubt(
        "which-way",
        f"Its {quoted(key)} is {way} than the other model's, and nothing says that this is good.",
        "Say whether higher or lower is better" + option_hint("--better", f"{key}=lower") + ".",
    )


def marks_not_random(is_marked: Bools, values: Floats, what: str) -> Iterator[Note]:
    """Yield a doubt if the samples that people marked are unlike the others in some values."""
    is_known = ~np.isnan(values)
    marked, others = values[is_known & is_marked], values[is_known & ~is_marked]
    if not (len(marked) and len(others)):
        return
    error = values[is_known].std() * np.sqrt(1 / len(marked) + 1 / len(others))
    if abs(marked.mean() - others.mean()) > _BEYOND_CHANCE * error + 1e-9:
        yield doubt(
            "marks-not-random",
            f"The samples that people marked do not seem random: {what} is {marked.mean():.2f} on "
            f"them and {others.mean():.2f} on the others, so the correction may be far off.",
            "Have a random part marked, or judge without the correction"
            + option_hint("--human-marks", "chosen")
            + ".",
        )


def lacking_score(key: str, count: int) -> Note:
    """Return the doubt about a candidate that lacks a further score for some samples."""
    return doubt(
        "lacking-score",
        f"It has no {quoted(key)} for {counted(count, 'sample')} where the baseline has, so a loss "
        "there would go unseen.",
        "Score those too.",
    )


def off_scale(values: Floats, score: Score) -> Iterator[Note]:
    """Yield a doubt if a score that runs from 0 to 1 in the dataset leaves that scale."""
    if score["is_share"] and len(outside := values[(values < 0) | (values > 1)]):
        name = quoted(score["key"])
        finding = f"It has {outside[0]:g} for {name}, which runs from 0 to 1 in this dataset."
        yield doubt("scale", finding, "Put all models' scores on one scale.")


def odd_values(values: Floats, score: Score) -> Iterator[Note]:
    """Yield a doubt if a model's scores leave their scale, or hold a code for "missing"."""
    name, values = quoted(score["key"]), values[~np.isnan(values)]
    negative = np.unique(values[values < 0])
    if outside := list(off_scale(values, score)):
        yield from outside
    elif len(wild := wild_values(np.abs(values), values)):
        yield wild_value_doubt(np.abs(values), wild, f"the sum of {name}", f"{values[wild[0]]:g}")
    elif negative.tolist() in ([-1], [-99], [-999]) and (values >= 0).any():
        finding = f"The only negative value of {name} is {negative[0]:g}."
        yield doubt(
            "wild-value", finding, 'If that is a code for "no score", leave the cell empty.'
        )


def other_scale(own: Floats, theirs: Floats, score: Score) -> Iterator[Note]:
    """Yield a doubt if many scores lie beyond what seems to be the top of the other model's scale.

    A top is a highest score of 1 or less, or one that many samples share.
    """
    own, theirs = own[~np.isnan(own)], theirs[~np.isnan(theirs)]
    if score["is_share"] or not (len(own) and len(theirs)):
        return
    top = theirs.max()
    is_shared = (theirs == top).sum() >= _LEAST_AT_AN_END
    if (is_shared or (theirs.min() >= 0 and top <= 1)) and (own > top).mean() > _SOME:
        yield doubt(
            "scale",
            f"Its {quoted(score['key'])} reaches {own.max():g}, the other model's only {top:g}.",
            "Check that both are on one scale.",
        )
