"""The text task's metrics and scorecard: how closely each answer follows its reference."""

from typing import Any

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints, ratio
from slicewise.core.model.notes import Note, doubt
from slicewise.core.model.plots import Plot, histogram
from slicewise.core.percentages import percent_text
from slicewise.core.stats.chance import (
    other_samples,
    skill_of_overlaps,
)
from slicewise.core.tasks.capabilities import NEARLY
from slicewise.core.tasks.doubts import (
    BREAKS,
    LEAST_FOR_A_COPY,
    OutputCounts,
    chance_doubts,
    copy_doubt,
)
from slicewise.core.tasks.metrics import Metric, Weighted, metric
from slicewise.core.tasks.per_sample import SampleScorecard
from slicewise.core.tasks.scorecard import Grades
from slicewise.core.tasks.text.files import LEAST_WORDS
from slicewise.core.tasks.text.words import words_of

_MOST_PROBED, _LEAST_MOVED, _FAR_BETTER = 2000, 10, 0.2
_STEPS = (-2, -1, 1, 2)


# Each of these is the mean of a figure that every sample has.
ROUGE_L = Metric("rougeL", "ROUGE-L", "Words shared with the reference, in order")
ROUGE_1 = Metric("rouge1", "ROUGE-1", "Words shared with the reference")
ROUGE_2 = Metric("rouge2", "ROUGE-2", "Pairs of words shared with the reference")
EXACT_MATCH = Metric("exact_match", "Exact match", "Answers that are the reference, to the letter")


@metric("Word error rate", better="lower")
def wer(samples: Weighted[SampleScorecard]) -> Floats:
    """Words to change, add or drop, per true word."""
    return ratio(samples.mean(samples["edits"]), samples.mean(samples["words"]))


class Overlaps(SampleScorecard):
    """A text model's scorecard: each answer's overlap with its reference.

    Attributes:
        least: The ROUGE-L from which a sample passes.
    """

    scored_by = "rougeL"
    answers_are_texts = True
    least: float

    def grades(self) -> Grades:
        return Grades("rougeL", self.column("rougeL"))

    def doubts(self, samples: Ints) -> list[Note]:
        is_long = self.column("words")[samples].mean() >= LEAST_WORDS
        if (
            len(samples) >= LEAST_FOR_A_COPY
            and is_long
            and self.column("exact_match")[samples].all()
        ):
            return [copy_doubt()]
        answers, truth = (self.units[name].to_numpy()[samples] for name in ("answer", "truth"))
        probed = np.flatnonzero(answers != "")
        probed = probed[:: len(probed) // _MOST_PROBED + 1]
        if len(set(answers[probed])) < 2:
            return []
        said = [set(words_of(text)) for text in answers[probed]]

        def overlaps_with(places: Ints) -> Floats:
            true = (set(words_of(text)) for text in truth[places % len(truth)])
            return np.array(
                [len(a & b) / max(len(a | b), 1) for a, b in zip(said, true, strict=True)]
            )

        own = overlaps_with(probed)
        shuffled = overlaps_with(probed[other_samples(len(probed))])
        if found := chance_doubts(skill_of_overlaps(own, shuffled)):
            return found
        if not is_long:
            return []
        return _lost_line_doubts(own, [overlaps_with(probed + step) for step in _STEPS])

    def output_counts(self) -> OutputCounts:
        return OutputCounts.of_answers((self.units["answer"] != "").to_numpy(), "answer")

    def errors(self, units: Ints) -> Any:
        return np.where(self.units["answer"].iloc[units] == "", "empty", "too different")

    def nearly_passed(self, units: Ints) -> Bools:
        return self.column("rougeL")[units] >= self.least - NEARLY

    def plots(self, samples: Ints) -> list[Plot]:
        words = [
            self.units[n].iloc[samples].str.count(r"\S+").to_numpy(float)
            for n in ("answer", "truth")
        ]
        return [
            histogram(
                "ROUGE-L of each sample",
                "ROUGE-L",
                {"": self.column("rougeL")[samples]},
                (0, 1),
                weights=[self.weights_of(samples)],
            ),
            histogram(
                "Length",
                "Words in the answer, per word in the reference",
                {"": words[0] / words[1]},
                (0, 3),
                15,
                weights=[self.weights_of(samples)],
            ),
        ]


def _lost_line_doubts(own: Floats, of_neighbours: list[Floats]) -> list[Note]:
    """Doubt answers that fit a nearby sample far better, always as many rows away."""
    counts = sorted(int((each > own + _FAR_BETTER).sum()) for each in of_neighbours)
    if counts[-1] < max(_LEAST_MOVED, 0.01 * len(own), 5 * counts[0]):
        return []
    finding = (
        f"It seems to break part-way: {percent_text(counts[-1] / len(own), 0)} of its answers "
        "fit a neighbouring sample far better than their own."
    )
    return [doubt(BREAKS, finding, "Check for a lost line, or a text that spans two.")]
