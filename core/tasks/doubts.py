"""Signs of a misread file that several tasks look for in a model's outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints, is_among
from slicewise.core.messages import option_hint
from slicewise.core.model.notes import Note, doubt
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import counted, quoted
from slicewise.core.stats.chance import Skill

CHANCE = "chance"  # the key of the doubt that any other doubt about the same file explains
BREAKS = "breaks-part-way"
MANY = 3  # things to find in one sample, from which finding none of them is remarkable
LEAST_FOR_A_COPY = 20

_LEAST_FOR_A_GAP, _MOST_WILD = 20, 0.1
_LEAST_REPEATS, _TIMES_THE_USUAL_ERROR = 5, 5
_GAP, _TIMES_THE_RANGE, _LEAST_SHARE = 20, 5, 0.01
# What a script writes for a missing value, and how the clients of model providers word an error.
_NO_ANSWER = (
    r"(nan|NaN|None|null|NULL|<NA>|#N/A)$"
    r"|(Error code|HTTP Error|ERROR|Error):? [45]\d\d\b"
    r"|[\w.]*(RateLimit|Timeout|Connection|APIStatus|InternalServer|ServiceUnavailable)Error(:|\()"
    r"|Rate limit (exceeded|reached)|Request timed out"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class OutputCounts:
    """For each sample, how many things a model gave, and how many there were to find."""

    given: Ints
    wanted: Ints
    noun: str  # of one such thing

    @classmethod
    def of_answers(cls, is_answered: np.ndarray, noun: str) -> "OutputCounts":
        """Return counts for a task in which every sample calls for one answer, called `noun`.

        Each sample counts as `MANY`, so that a single missing answer is remarkable.
        """
        return cls(given=is_answered * MANY, wanted=np.full(len(is_answered), MANY), noun=noun)


def chance_doubts(skill: Skill | None) -> list[Note]:
    """Return a doubt if the answers are no better than chance, or else none."""
    if skill is None or not skill.is_chance:
        return []
    finding = "Its answers are no better than chance: they fit other samples as well as their own."
    return [doubt(CHANCE, finding, "Check the ids, the order of the rows and the columns read.")]


def copy_doubt() -> Note:
    """Return the doubt about a file whose every answer equals the ground truth."""
    return doubt(
        "copy-of-truth",
        "Every answer is exactly the ground truth.",
        "Give the model's own file, or choose its column"
        + option_hint("--column", "prediction=NAME")
        + ".",
    )


def failed_call_doubts(
    wrong_answers: pd.Series, total: int, right_answers: pd.Series | Sequence[str] = ()
) -> list[Note]:
    """Return a doubt if a hundredth of a model's answers seem to stand for a call that failed.

    Counted as wrong answers, they would flatter any model that this one is compared with.

    Args:
        wrong_answers: The texts of the answers that are counted as wrong.
        total: The number of all answers.
        right_answers: Texts that are right for some sample, and so are real answers.
    """
    texts = wrong_answers.astype("str")
    failed = texts[texts.str.match(f"({_NO_ANSWER})", na=False)]
    failed = failed[~is_among(failed, right_answers)] if len(failed) else failed
    if len(failed) < max(_LEAST_REPEATS, _LEAST_SHARE * total):
        return []
    finding = (
        f"{len(failed):,} of its {total:,} answers look like a call that failed, such as "
        f"{quoted(failed.iloc[0])}, and are counted as wrong."
    )
    return [doubt("failed-calls", finding, "Run the model again on those samples.")]


def wild_values(sizes: Floats, values: Floats) -> Ints:
    """Return the few positions whose sizes decide the mean of all, such as a code for "missing".

    They are 20 times as large as the next, and 5 times the range of the other `values`.

    >>> errors = np.append(np.linspace(0, 9, 99), 999_899)
    >>> wild_values(errors, np.linspace(50, 150, 100)).tolist()
    [99]
    """
    if len(sizes) < _LEAST_FOR_A_GAP:
        return np.zeros(0, dtype=int)
    count = int(len(sizes) * _MOST_WILD) + 1
    largest = np.argpartition(-sizes, count)[:count]
    largest = largest[np.argsort(-sizes[largest])]
    for last in np.flatnonzero(sizes[largest[:-1]] > _GAP * sizes[largest[1:]])[::-1][:10]:
        wild = largest[: last + 1]
        usual_range = np.ptp(np.delete(values, wild))
        is_far = usual_range > 0 and sizes[wild[-1]] > _TIMES_THE_RANGE * usual_range
        if is_far and sizes[wild].sum() > _LEAST_SHARE * sizes.sum():
            return wild
    return np.zeros(0, dtype=int)


def repeated_placeholders(answers: Floats, truth: Floats) -> Ints:
    """Return the positions of one answer that recurs far outside the truth, such as -1 for "none".

    >>> truth = np.linspace(50, 150, 200)
    >>> repeated_placeholders(np.where(np.arange(200) % 40, truth + 1, -1), truth).tolist()
    [0, 40, 80, 120, 160]
    """
    outside = answers[(answers < truth.min()) | (answers > truth.max())]
    values, counts = np.unique(outside, return_counts=True)
    if not len(values) or not _LEAST_REPEATS <= counts.max() <= len(answers) / 2:
        return np.zeros(0, dtype=int)
    is_that, sizes = answers == values[counts.argmax()], np.abs(answers - truth)
    is_far = np.median(sizes[is_that]) > _TIMES_THE_USUAL_ERROR * sizes[~is_that].mean()
    return np.flatnonzero(is_that & is_far)


def wild_value_doubt(sizes: Floats, wild: Ints, what: str, example: str) -> Note:
    """Return the doubt that a few extreme samples decide a mean.

    Args:
        sizes: Each sample's part in the mean.
        wild: The positions of the extreme samples.
        what: What is averaged, such as "its error".
        example: One of their values, in words.
    """
    verb = "makes" if len(wild) == 1 else "make"
    return doubt(
        "wild-value",
        f"{counted(len(wild), 'sample')} of {len(sizes):,} {verb} "
        f"{percent_text(sizes[wild].sum() / sizes.sum(), 0)} of {what}, such as {example}.",
        'If that is a code for "missing" or a row of sums, take it out.',
    )
