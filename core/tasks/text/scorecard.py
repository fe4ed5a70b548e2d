"""The text task's metrics and scorecard: how closely each answer follows its reference."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from threading import Lock
from typing import Any, Self

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, ratio
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Outcomes, Tables
from slicewise.core.model.notes import Note, doubt
from slicewise.core.model.plots import BarPlot, Plot, histogram
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import counted, quoted
from slicewise.core.stats.chance import (
    other_samples,
    skill_of_overlaps,
)
from slicewise.core.stats.tally import Weights
from slicewise.core.tasks.capabilities import NEARLY
from slicewise.core.tasks.doubts import (
    BREAKS,
    LEAST_FOR_A_COPY,
    OutputCounts,
    chance_doubts,
    copy_doubt,
    failed_call_doubts,
)
from slicewise.core.tasks.metrics import Metric, Weighted, metric
from slicewise.core.tasks.objections import HasObjections, objection_table
from slicewise.core.tasks.passages import HasPassages, Passages, Piece, Span
from slicewise.core.tasks.per_sample import SampleScorecard
from slicewise.core.tasks.scorecard import Grades
from slicewise.core.tasks.text.files import LEAST_WORDS
from slicewise.core.tasks.text.judging import NGRAM_METRICS, ngram_counts
from slicewise.core.tasks.text.ngrams import bleu_of, chrf_of
from slicewise.core.tasks.text.normalising import EVERYTHING, normalised
from slicewise.core.tasks.text.overlaps import Edits, aligned_words, word_edits
from slicewise.core.tasks.text.words import words_of

_MOST_PROBED, _LEAST_MOVED, _FAR_BETTER = 2000, 10, 0.2
_STEPS = (-2, -1, 1, 2)
_STYLE_POINTS = 0.01  # the usual margin, which a larger handicap would hide a loss within
_STYLE_POINTS_OF_PROSE, _FREE_WORDING = 0.05, 0.5  # word error rates
# What a tokenizer leaves in a text that was not decoded. <unk> is a true error, and is not here.
_TOKENIZER_MARK = re.compile(
    r"@@(?= )|[\u2581\u0120](?=\w)|(?<= )##(?=\w)|<\|[\w.]{1,30}\|>|</?s>|<(?:pad|[bes]os|sos/eos)>"
    r"|\[(?:CLS|SEP|PAD)\]|&(?:apos|quot);|@-@"
)
_LEAST_MARKED, _SHARE_MARKED = 3, 0.02
_EDITS = {"substituted": "substitution", "deleted": "deletion", "inserted": "insertion"}


# Each of these is the mean of a figure that every sample has.
ROUGE_L = Metric("rougeL", "ROUGE-L", "Words shared with the reference, in order")
ROUGE_1 = Metric("rouge1", "ROUGE-1", "Words shared with the reference")
ROUGE_2 = Metric("rouge2", "ROUGE-2", "Pairs of words shared with the reference")
EXACT_MATCH = Metric("exact_match", "Exact match", "Answers that are the reference, to the letter")


@metric("Word error rate", better="lower", undefined_when="the references have no words")
def wer(samples: Weighted[SampleScorecard]) -> Floats:
    """Words to change, add or drop, per true word."""
    return ratio(samples.mean(samples["edits"]), samples.mean(samples["words"]))


@metric("Character error rate", better="lower", undefined_when="the references have no words")
def cer(samples: Weighted[SampleScorecard]) -> Floats:
    """Characters to change, add or drop, per true character."""
    return ratio(samples.mean(samples["character_edits"]), samples.mean(samples["characters"]))


@metric("BLEU")
def bleu(samples: "Weighted[Overlaps]") -> Floats:
    """Runs of up to four words that the references have too, over all texts."""
    return bleu_of(samples.fold(_BLEU_SUMS))


@metric("chrF")
def chrf(samples: "Weighted[Overlaps]") -> Floats:
    """Runs of up to six characters shared with the references, over all texts."""
    return chrf_of(samples.fold(_CHRF_SUMS))


def _sums(key: str, card: "Overlaps", samples: Ints) -> Callable[[Weights], Floats]:
    counts = card.counts_for(key)[samples]
    return lambda weights: (
        counts.sum(axis=0)[None] if weights is None else np.asarray(weights) @ counts
    )


_BLEU_SUMS, _CHRF_SUMS = partial(_sums, "bleu"), partial(_sums, "chrf")
METRICS = (ROUGE_L, ROUGE_1, ROUGE_2, EXACT_MATCH, wer, cer, bleu, chrf)


class Overlaps(SampleScorecard, HasPassages, HasObjections):
    """A text model's scorecard: each answer's overlap with its reference.

    Args:
        outcomes: The model's outcomes.
        threshold: It is not used.
        least: The ROUGE-L from which a sample passes, unless it is a transcript.
        without: What the texts are normalised by.
        tokenizer: BLEU's.
    """

    scored_by = "rougeL"
    aligns_words = True
    passage_legend = "Bold words are added to the reference, and struck ones lacking."

    def __init__(
        self,
        outcomes: Outcomes,
        threshold: float | None,
        *,
        least: float,
        without: Sequence[str],
        tokenizer: str,
    ) -> None:
        is_counted = all(key in outcomes.tables for key in NGRAM_METRICS)
        self.on_request = () if is_counted else (bleu, chrf)
        super().__init__(outcomes, tuple(m for m in METRICS if m not in self.on_request), threshold)
        self._least, self._without = least, without
        self._are_transcripts = outcomes.info["are_transcripts"]
        late = {k: partial(ngram_counts, k, self.units, without, tokenizer) for k in NGRAM_METRICS}
        self._counts, self._counting = outcomes.tables if is_counted else Tables(late), Lock()
        if self._are_transcripts:
            self.scored_by, self.passed = "edits", self.column("edits") == 0
        else:
            self.passed = self.column("rougeL") >= least - 1e-12

    def counts_for(self, key: str) -> Floats:
        """Return each sample's counts of n-grams for BLEU or chrF, which are made on first use."""
        with self._counting:  # slices are folded on several threads
            return self._counts[key].to_numpy(dtype=np.float64)

    def passages(self, sample: int, around: Span | None) -> Passages:
        unit = self.units.iloc[sample]
        said = normalised(unit["answer"], self._without)
        references = (normalised(text, self._without) for text in json.loads(unit["references"]))
        closest = min(references, key=lambda text: word_edits(text, said).rate)
        remark = f"ROUGE-L {unit['rougeL']:.2f}"
        if self._are_transcripts:
            remark = counted(int(unit["edits"]), "error")
        return Passages([Piece(unit["truth"])], aligned_words(closest, said), remark)

    def grades(self) -> list[Grades]:
        return [Grades("rougeL", self.column("rougeL"))]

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
        wrong = self.units["answer"].iloc[samples[self.column("exact_match")[samples] == 0]]
        if found := failed_call_doubts(wrong, len(samples), self.units["truth"]):
            return found
        if found := _tokenizer_doubts(answers[probed].tolist(), truth[probed].tolist()):
            return found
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

    def doubts_beside(self, other: Self) -> list[Note]:
        """Doubt texts that are written in another style than the other model's.

        A baseline that loses by its capitals or commas alone would flatter any candidate.
        """
        if tuple(self._without) == EVERYTHING:
            return []
        (written, plain), (other_written, other_plain) = self._error_rates, other._error_rates
        if not self._are_transcripts and plain >= _FREE_WORDING:
            return []
        points = _STYLE_POINTS if self._are_transcripts else _STYLE_POINTS_OF_PROSE
        if written - plain < max(other_written - other_plain, 0) + points:
            return []
        finding = (
            f"Its word error rate is about {percent_text(written)} as written, and "
            f"{percent_text(plain)} without case and punctuation, which cost the other model less."
        )
        remedy = "Compare the words alone" + option_hint("--normalise", "case,punctuation") + "."
        return [doubt("text-style", finding, remedy)]

    @cached_property
    def _error_rates(self) -> tuple[float, float]:
        """The word error rate of some samples as they are judged, and when fully normalised."""
        probed = self.units.iloc[:: len(self.units) // _MOST_PROBED + 1]
        closest = []
        for references, answer in zip(probed["references"], probed["answer"], strict=True):
            said = normalised(answer, EVERYTHING)
            true = (normalised(text, EVERYTHING) for text in json.loads(references))
            closest.append(min((word_edits(own, said) for own in true), key=lambda e: e.rate))
        plain = Edits(*np.sum(closest, axis=0).tolist()).rate
        return float(probed["edits"].sum() / max(probed["words"].sum(), 1)), plain

    def output_counts(self) -> OutputCounts:
        counts = OutputCounts.of_answers((self.units["answer"] != "").to_numpy(), "answer")
        return replace(counts, wanted=counts.wanted * (self.column("words") > 0))

    def objections(self, samples: Ints) -> pd.DataFrame:
        """Return the answers that fail. The least like their references are the strongest."""
        failed = samples[~self.passed[samples]]
        claims = np.array(
            [" ".join(words_of(each)) for each in self.units["answer"].iloc[failed]], dtype=object
        )
        at, rows = failed[claims != ""], self.units.iloc[failed[claims != ""]]
        return objection_table(
            at,
            label=rows["truth"],
            answer=rows["answer"],
            strength=1 - rows["rougeL"],
            claim=claims[claims != ""],
        )

    def errors(self, units: Ints) -> Any:
        kinds: Any = "too different"
        if self._are_transcripts:
            made = self.units[list(_EDITS)].to_numpy()[units] > 0
            only = np.array(list(_EDITS.values()))[made.argmax(axis=1)]
            kinds = np.where(made.sum(axis=1) == 1, only, "several kinds")
        return np.where(self.units["answer"].iloc[units] == "", "empty", kinds)

    def nearly_passed(self, units: Ints) -> Bools:
        is_near = self.column("rougeL")[units] >= self._least - NEARLY
        return is_near & (not self._are_transcripts)

    def plots(self, samples: Ints) -> list[Plot]:
        said = self.units["answer"].iloc[samples].str.count(r"\S+").to_numpy(float)
        lengths = {"": ratio(said, self.column("words")[samples])}
        length = histogram(
            "Length", "Words in the answer, per word in the reference", lengths, (0, 3), 15
        )
        if self._are_transcripts:
            counts = [float(self.column(name)[samples].sum()) for name in _EDITS]
            return [BarPlot("Word errors", "Kind", "Words", list(_EDITS.values()), counts), length]
        scores = {"": self.column("rougeL")[samples]}
        return [histogram("ROUGE-L of each sample", "ROUGE-L", scores, (0, 1)), length]


def _tokenizer_doubts(answers: Sequence[str], references: Sequence[str]) -> list[Note]:
    """Doubt answers that still hold a tokenizer's marks, where their references do not."""
    marks = [
        found[0]
        for answer, reference in zip(answers, references, strict=True)
        if (found := _TOKENIZER_MARK.search(answer)) and found[0] not in reference
    ]
    if len(marks) < max(_LEAST_MARKED, _SHARE_MARKED * len(answers)):
        return []
    finding = (
        f"{percent_text(len(marks) / len(answers), 0)} of its answers hold a tokenizer's marks, "
        f"such as {quoted(marks[0])}, which count as errors."
    )
    return [doubt("tokenizer-marks", finding, "Decode them to plain text, with no special tokens.")]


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
