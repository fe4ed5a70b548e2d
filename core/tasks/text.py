"""Text generation: reference texts for a sample, and ROUGE as the rouge-score package has it."""

import re
from collections.abc import Collection
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.core.arrays import Bools, Floats, Ints, ratio
from slicewise.core.configuration import Configuration
from slicewise.core.data import Dataset, Info, Outcomes
from slicewise.core.errors import file_error
from slicewise.core.metamorphic.outputs.values import Texts
from slicewise.core.notes import Note
from slicewise.core.phrases import counted
from slicewise.core.plots import Plot, histogram
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.lists import listed
from slicewise.core.readers.roles import PREDICTION_NAMES, TRUTH_NAMES, plain_name
from slicewise.core.readers.samples import adopt_table, read_samples
from slicewise.core.readers.table import Table
from slicewise.core.readers.upload import Upload
from slicewise.core.stats.chance import (
    other_samples,
    skill_of_overlaps,
)
from slicewise.core.stats.tally import Weights
from slicewise.core.tasks.answering import Answering
from slicewise.core.tasks.base import NEARLY, Fold, JudgedTables, Metric, Scorecard
from slicewise.core.tasks.doubts import (
    LEAST_FOR_A_COPY,
    OutputCounts,
    chance_doubts,
    copy_doubt,
)
from slicewise.core.tasks.per_sample import ColumnTask, SampleScorecard, mean_of, per_sample
from slicewise.core.tasks.safeguards import Safeguard

_ROUGES = ["rougeL", "rouge1", "rouge2"]
_REFERENCES = {"ref", "reference", "references", "referencetext", "referencesummary", "targettext"}
_OUTPUTS = {
    "hyp",
    "hypothesis",
    "generated",
    "generation",
    "generatedtext",
    "completion",
    "response",
    "sys",
    "system",
}
_TABLE_SUFFIXES = {"", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls"}
_LEAST_WORDS, _MOST_PROBED = 5, 2000
_MOST_WORDS = 5000  # ROUGE-L fills a table of the two lengths' product, in plain Python
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese
_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+")


class Text(ColumnTask):
    name = "text"
    answering = Answering(Texts())
    metrics = (
        Metric("rougeL", "ROUGE-L", "Words shared with the reference, in order"),
        Metric("rouge1", "ROUGE-1", "Words shared with the reference"),
        Metric("rouge2", "ROUGE-2", "Pairs of words shared with the reference"),
        Metric("exact_match", "Exact match", "Answers that are the reference, to the letter"),
        Metric("wer", "Word error rate", "Words to change, add or drop, per true word", False),
    )
    # Where wording is free, as in a summary, the word error rate is high and means little.
    safeguards = (Safeguard("exact_match"), Safeguard("wer", if_baseline_under=0.5))
    pass_rate_label = "Close enough"
    configurable = ("least_rouge",)
    usual = Configuration(least_rouge=0.3)
    truth_names = (_REFERENCES, *TRUTH_NAMES, {"summary", "answer", "text"})
    answer_names = (*PREDICTION_NAMES, _OUTPUTS, {"summary", "answer", "text"})
    empty_is_an_answer = True

    def __init__(self, configuration: Configuration | None = None) -> None:
        super().__init__(configuration)
        self._least = self.chosen.least_rouge or 0
        self.pass_rule = f"A sample passes when its ROUGE-L is {self._least:g} or more."

    def is_plainly_truth(self, table: Table, column: str) -> bool:
        """Classes may have long names too, but they repeat."""
        texts = pd.Series(table.text(column).to_pylist(), dtype="str")
        words, name = texts.str.count(r"\S+").mean(), plain_name(column)
        is_varied = texts.nunique() > 0.9 * len(texts) > 1 and name not in self.truth_names[-1]
        return bool(words >= 2 if name in _REFERENCES else words >= _LEAST_WORDS and is_varied)

    def open_samples(
        self, upload: Upload, findings: Findings, dataset: Dataset | None = None
    ) -> tuple[Table, pd.Index]:
        source = upload.source
        if (
            PurePath(source.name.lower().removesuffix(".gz")).suffix in _TABLE_SUFFIXES
            or upload.columns
        ):
            return read_samples(upload, findings, dataset)
        if not source.utf8.strip():
            raise file_error(source.name, "It has no text. Check that it was written in full.")
        lines = pa.array(
            re.split(r"\r\n|[\r\n]", re.sub(r"\r?\n?\Z", "", source.utf8.decode(), count=1)),
            pa.large_string(),
        )
        table = Table(file=source.name, columns={"text": lines}, rows=np.arange(len(lines)) + 1)
        findings.note("each line was read as one text.")
        return read_samples(upload, findings, dataset, table=adopt_table(table, findings))

    def cells(self, table: Table, column: str, findings: Findings) -> pd.Series:
        texts = pd.Series(table.text(column).to_pandas(), dtype="str")
        too_long = (texts.str.count(r"\S+") > _MOST_WORDS).to_numpy()
        table.flag(findings, too_long, column, f"A text may have {_MOST_WORDS:,} words. Split it.")
        return texts.where(texts != "")

    def judge(self, dataset: Dataset, rows: pd.DataFrame, info: Info) -> tuple[JudgedTables, Info]:
        from rouge_score.rouge_scorer import RougeScorer

        truth, answer = dataset.truth["value"], per_sample(rows, dataset)["answer"].fillna("")
        references, answers, notes = [[each] for each in truth], answer.tolist(), []
        if all(lists := list(map(listed, truth))) and not all(
            len(listed(a) or ()) > 1 for a in answer
        ):
            references = [each or [] for each in lists]
            answers = [next(iter(listed(each) or ()), each) for each in answer]
            notes.append("Each sample has a list of references, and the closest counts.")
        is_latin = [_is_latin("".join(each)) for each in references]
        scorers = [RougeScorer(_ROUGES, tokenizer=each) for each in (_AnyScript(), _Latin())]
        units = pd.DataFrame(
            [
                [*(scored[key].fmeasure for key in _ROUGES), said in own]
                for own, said, latin in zip(references, answers, is_latin, strict=True)
                for scored in [scorers[latin].score_multi(own, said)]
            ],
            columns=[*_ROUGES, "exact_match"],
            dtype=float,
        )
        if others := is_latin.count(False):
            notes.append(
                f"In {counted(others, 'sample')} the reference is not in Latin letters, which "
                "alone rouge-score reads, so words of any script count there."
            )
        counts = np.array(list(map(_word_edits, references, answers)), dtype=float)
        units["edits"], units["words"] = counts.T
        shown = [" / ".join(each) for each in references]
        return {"units": units.assign(truth=shown, answer=answers)}, {"notes": notes}

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        card = _Overlaps(outcomes, self.metrics, threshold)
        card.least, card.passed = self._least, card.column("rougeL") >= self._least - 1e-12
        return card


def _word_edits(references: list[str], answer: str) -> tuple[int, int]:
    """Return the edits that turn the answer into the closest reference, and that one's words.

    >>> _word_edits(["the cat sat", "a dog"], "the cat sits down")
    (2, 3)
    """
    from rapidfuzz.distance import Levenshtein

    said = answer.split()
    counts = [(Levenshtein.distance(own, said), len(own)) for own in map(str.split, references)]
    return min(counts, key=lambda each: each[0] / max(each[1], 1))


def _is_latin(text: str) -> bool:
    letters = [] if text.isascii() else list(filter(str.isalpha, text))
    return sum(map(str.isascii, letters)) >= len(letters) / 2


class _Latin:
    """The package's own, which it would otherwise announce by configuring the root logger."""

    def tokenize(self, text: str) -> Any:
        from rouge_score.tokenize import tokenize

        return tokenize(text, None)


class _AnyScript:
    def tokenize(self, text: str) -> list[str]:
        """
        >>> _AnyScript().tokenize("Привет, мир 你好")
        ['привет', 'мир', '你', '好']
        """
        return _WORD.findall(text.casefold())


class _Overlaps(SampleScorecard):
    scored_by, answers_are_texts = "rougeL", True
    least: float

    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        means = super().fold(samples, [key for key in keys if key != "wer"])
        edits, words = self.column("edits")[samples], self.column("words")[samples]

        def fold(weights: Weights) -> dict[str, Floats]:
            found = means(weights)
            if "wer" in keys:
                found["wer"] = ratio(mean_of(edits, weights), mean_of(words, weights))
            return found

        return fold

    def doubts(self, samples: Ints) -> list[Note]:
        is_long = self.column("words")[samples].mean() >= _LEAST_WORDS
        if (
            len(samples) >= LEAST_FOR_A_COPY
            and is_long
            and self.column("exact_match")[samples].all()
        ):
            return [copy_doubt()]
        probed = self.units.iloc[samples].query("answer != ''")
        probed = probed.iloc[:: len(probed) // _MOST_PROBED + 1]
        if probed["answer"].nunique() < 2:
            return []
        said, true = (
            [set(_AnyScript().tokenize(text)) for text in probed[name]]
            for name in ("answer", "truth")
        )
        own, shuffled = (
            np.array(
                [
                    len(a & true[at]) / max(len(a | true[at]), 1)
                    for a, at in zip(said, order, strict=True)
                ]
            )
            for order in (range(len(true)), other_samples(len(true)))
        )
        return chance_doubts(skill_of_overlaps(own, shuffled))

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
                "ROUGE-L of each sample", "ROUGE-L", {"": self.column("rougeL")[samples]}, (0, 1)
            ),
            histogram(
                "Length",
                "Words in the answer, per word in the reference",
                {"": words[0] / words[1]},
                (0, 3),
                15,
            ),
        ]


TASK = Text()
