"""The text generation task: answers are scored against references, by rouge-score's ROUGE."""

import re
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.core.arrays import Ints
from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Dataset, InferencesInfo, JudgedInfo, Outcomes
from slicewise.core.model.options import number_option
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.labels import distinct, label_key
from slicewise.core.readers.columns.lists import listed, numbers_by_place
from slicewise.core.readers.columns.roles import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    REFERENCE_NAMES,
    TRUTH_NAMES,
    plain_name,
)
from slicewise.core.readers.columns.samples import adopt_table, read_samples
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import Table
from slicewise.core.robustness.relations.outputs.values import Texts
from slicewise.core.tasks.answering import Answering
from slicewise.core.tasks.base import JudgedTables
from slicewise.core.tasks.guessing_evidence import Evidence
from slicewise.core.tasks.per_sample import ColumnTask, per_sample
from slicewise.core.tasks.reading import Contents
from slicewise.core.tasks.regression import Regression
from slicewise.core.tasks.safeguards import Safeguard
from slicewise.core.tasks.scorecard import Scorecard
from slicewise.core.tasks.text.files import (
    LEAST_WORDS,
    holds_a_text_a_line,
    is_named_like_a_table,
    mean_words,
    own_verdict,
)
from slicewise.core.tasks.text.scorecard import (
    EXACT_MATCH,
    ROUGE_1,
    ROUGE_2,
    ROUGE_L,
    Overlaps,
    wer,
)
from slicewise.core.tasks.text.words import composed, words_of

_ROUGES = ["rougeL", "rouge1", "rouge2"]
_REFERENCES = {*REFERENCE_NAMES, "referencetext", "referencesummary", "targettext"}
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
_MOST_WORDS = 5000  # ROUGE-L fills a table of the two lengths' product, in plain Python
_LEAST_TO_REPEAT = 20  # rows, to tell values that repeat like classes


LEAST_ROUGE = number_option(
    "least_rouge",
    "Least ROUGE-L",
    "The ROUGE-L from which a text passes.",
    default=0.3,
    least=0.0,
    most=1.0,
)


class Text(ColumnTask):
    """Text generation: a sample passes if its ROUGE-L against its reference is high enough."""

    name = "text"
    answering = Answering(Texts())
    metrics = (ROUGE_L, ROUGE_1, ROUGE_2, EXACT_MATCH, wer)
    primary = ROUGE_L
    # Where wording is free, as in a summary, the word error rate is high and means little.
    safeguards = (Safeguard("exact_match"), Safeguard("wer", if_baseline_under=0.5))
    pass_rate_label = "Close enough"
    options = (LEAST_ROUGE,)
    truth_names = (_REFERENCES, *TRUTH_NAMES, {"summary", "answer"}, LABEL_NAMES[0], {"text"})
    answer_names = (*PREDICTION_NAMES, _OUTPUTS, {"summary", "answer", "text"})
    empty_is_an_answer = True

    def __init__(self, configuration: Configuration | None = None) -> None:
        super().__init__(configuration)
        self._least = self.chosen(LEAST_ROUGE)
        self.pass_rule = f"A sample passes when its ROUGE-L is {self._least:g} or more."

    def is_plainly_truth(self, table: Table, column: str) -> bool:
        """Return whether a column holds references: by its name, or as long and varied texts.

        Classes may have long names too, but they repeat.
        """
        texts = pd.Series(table.text(column).to_pylist(), dtype="str")
        words, name = texts.str.count(r"\S+").mean(), plain_name(column)
        if name in _REFERENCES:
            return bool(words >= 2)
        is_varied = texts.nunique() > 0.9 * len(texts) > 1
        is_named_as_truth = any(name in tier for tier in TRUTH_NAMES)
        return bool(words >= LEAST_WORDS and is_varied and is_named_as_truth)

    def recognise(self, source: Source) -> Contents | None:
        if holds_a_text_a_line(source):
            return Contents(truth=True, inferences=False)
        return super().recognise(source)

    def fits(self, evidence: Evidence) -> bool:
        """Also accept long true values that repeat, if a model words its answers freely."""
        if plain_name(evidence.column) in _REFERENCES:
            return True
        if numbers_by_place(evidence.first_rows, evidence.column) is not None:
            return False
        if super().fits(evidence):
            return True
        if mean_words(evidence.truth) < LEAST_WORDS:
            return False
        known = set(map(label_key, distinct(evidence.truth_file.table.text(evidence.column))[0]))
        for answers in evidence.answers:
            free = [each for each in answers if label_key(each) not in known]
            if len(free) > len(answers) / 4 and mean_words(free) >= LEAST_WORDS:
                return True
        return False

    def question_about(self, evidence: Evidence) -> str | None:
        truth, column = evidence.truth, quoted(evidence.column)
        for model in evidence.model_files:
            if verdict := own_verdict(model.table):
                return (
                    f"Column {quoted(verdict)} of the inferences says whether each answer is "
                    "right. Slicewise does not score such a column, and the words that two texts "
                    "share may tell another story. To score those words, say so"
                    + option_hint("--task", "text")
                    + "."
                )
        if len(truth) < _LEAST_TO_REPEAT or super().fits(evidence):
            return None
        if mean_words(truth) < LEAST_WORDS and len(set(truth)) <= len(truth) / 4:
            return (
                f"Column {column} holds a few short values: {examples(sorted(set(truth)))}. Say "
                "whether they are classes"
                + option_hint("--task", "classification")
                + ", amounts"
                + option_hint("--task", "regression")
                + " or answers to match to the letter"
                + option_hint("--task", "text")
                + "."
            )
        if Regression().fits(evidence):
            return (
                f"Column {column} holds numbers. Say whether a near miss is better than a far one"
                + option_hint("--task", "regression")
                + ", or they are answers to match to the letter"
                + option_hint("--task", "text")
                + "."
            )
        return None

    def answers(
        self, table: Table, upload: Upload, dataset: Dataset, findings: Findings
    ) -> tuple[Mapping[str, Any], dict[str, Any]]:
        if verdict := own_verdict(table):
            findings.outputs.add(verdict)
            findings.doubt(
                "own-verdict",
                f"Its column {quoted(verdict)} says whether each answer is right, and is not used.",
                "Check that the words which an answer shares with its reference are what matters.",
            )
        return super().answers(table, upload, dataset, findings)

    def open_samples(
        self, upload: Upload, findings: Findings, dataset: Dataset | None = None
    ) -> tuple[Table, pd.Index]:
        source = upload.source
        if is_named_like_a_table(source) or upload.columns.keys() - {"weight"}:
            return read_samples(upload, findings, dataset)
        if not source.utf8.strip():
            raise file_error(source.name, "It has no text. Check that it was written in full.")
        without_last_newline = re.sub(r"\r?\n?\Z", "", source.utf8.decode(), count=1)
        lines = pa.array(re.split(r"\r\n|[\r\n]", without_last_newline), pa.large_string())
        table = Table(file=source.name, columns={"text": lines}, rows=np.arange(len(lines)) + 1)
        findings.note("each line was read as one text.")
        return read_samples(upload, findings, dataset, table=adopt_table(table, findings))

    def cells(self, table: Table, column: str, findings: Findings) -> pd.Series:
        texts = pd.Series(table.text(column).to_pandas(), dtype="str")
        too_long = (texts.str.count(r"\S+") > _MOST_WORDS).to_numpy()
        table.flag(findings, too_long, column, f"A text may have {_MOST_WORDS:,} words. Split it.")
        return texts.where(texts != "")

    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: InferencesInfo
    ) -> tuple[JudgedTables, JudgedInfo]:
        from rouge_score.rouge_scorer import RougeScorer

        truth, answer = dataset.truth["value"], per_sample(rows, dataset)["answer"].fillna("")
        references, answers, notes = [[each] for each in truth], answer.tolist(), []
        lists = list(map(listed, truth))
        # If every answer is a list of several items too, the lists are the texts to compare.
        if all(lists) and not all(len(listed(each) or ()) > 1 for each in answer):
            references = [each or [] for each in lists]
            answers = [next(iter(listed(each) or ()), each) for each in answer]
            notes.append("Each sample has a list of references, and the closest counts.")
        references = [[composed(text) for text in each] for each in references]
        answers = list(map(composed, answers))
        scorer = RougeScorer(_ROUGES, tokenizer=SimpleNamespace(tokenize=words_of))
        figures = []
        for own, said in zip(references, answers, strict=True):
            scored = scorer.score_multi(own, said)
            figures.append([*(scored[key].fmeasure for key in _ROUGES), said in own])
        units = pd.DataFrame(figures, columns=[*_ROUGES, "exact_match"], dtype=float)
        counts = np.array(list(map(_word_edits, references, answers)), dtype=float)
        units["edits"], units["words"] = counts.T
        shown = [" / ".join(each) for each in references]
        return {"units": units.assign(truth=shown, answer=answers)}, {"notes": notes}

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        card = Overlaps(outcomes, self.metrics, threshold)
        card.least = self._least
        card.passed = card.column("rougeL") >= self._least - 1e-12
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


TASK = Text()
