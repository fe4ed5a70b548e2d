"""The task of texts that are scored against references: summaries, translations, transcripts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.core.arrays import Ints, is_among
from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Dataset, InferencesInfo, Outcomes
from slicewise.core.model.options import number_option
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.labels import distinct, label_key
from slicewise.core.readers.columns.lists import listed, numbers_by_place
from slicewise.core.readers.columns.roles import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    REFERENCE_NAMES,
    TRUTH_NAMES,
    Tiers,
    named_like,
    plain_name,
)
from slicewise.core.readers.columns.samples import adopt_table, open_table, read_samples
from slicewise.core.readers.columns.unlabelled_rows import without_unlabelled
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.text_sets import lines_in, text_set_in
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.table import Table
from slicewise.core.robustness.relations.outputs.values import Texts
from slicewise.core.tasks.answering import Answering
from slicewise.core.tasks.base import DefaultMetric, JudgedTables, References
from slicewise.core.tasks.guessing_evidence import ROWS_PROBED, Evidence, SeenTable
from slicewise.core.tasks.metrics import PASS_RATE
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
from slicewise.core.tasks.text.judging import TextsInfo, judge_texts
from slicewise.core.tasks.text.ngrams import BLEU_TOKENIZER
from slicewise.core.tasks.text.normalising import NORMALISE
from slicewise.core.tasks.text.scorecard import METRICS, ROUGE_L, Overlaps, cer, wer
from slicewise.core.tasks.text.transcripts import (
    TRANSCRIPT_NAMES,
    audio_column,
    holds_transcripts,
    keyed_lines,
    with_recordings_as_ids,
)
from slicewise.core.tasks.text.words import is_unspaced

_REFERENCES = {*REFERENCE_NAMES, "referencetext", "referencesummary", "targettext"}
_BESIDE_RECORDINGS = {"sentence"}  # as in Common Voice; elsewhere it is the model's input
_OUTPUTS = {
    "predtext",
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
# The columns that NeMo adds to a manifest about the model's own errors.
_OWN_ERRORS = {"wer", "cer", "tokens", "ins_rate", "del_rate", "sub_rate"}
_TRANSCRIPTS = "transcripts"  # the key of a dataset's info that says that its texts are those
_MOST_CHARACTERS = 200_000  # aligning two unlike texts takes time by their lengths' product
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
    """Texts against references. A transcript must have no error, and others enough ROUGE-L."""

    name = "text"
    answering = Answering(Texts())
    metrics = METRICS
    primary = ROUGE_L
    safeguards = (
        Safeguard("exact_match"),
        # Where wording is free, as in a summary, the word error rate is high and means little.
        Safeguard("wer", if_baseline_under=0.5),
        # Small gains on most texts can make up, in a mean, for many that became useless.
        Safeguard(PASS_RATE),
    )
    pass_rate_label = "Close enough"
    options = (LEAST_ROUGE, NORMALISE, BLEU_TOKENIZER)
    truth_names = (
        _REFERENCES,
        *TRUTH_NAMES,
        {"summary", "answer"},
        LABEL_NAMES[0],
        TRANSCRIPT_NAMES,
        {"text"},
        _BESIDE_RECORDINGS,
    )
    answer_names = (*PREDICTION_NAMES, _OUTPUTS, {"summary", "answer", "text", *TRANSCRIPT_NAMES})
    empty_is_an_answer = True

    def __init__(self, configuration: Configuration | None = None) -> None:
        super().__init__(configuration)
        self._least = self.chosen(LEAST_ROUGE)
        self.pass_rule = (
            f"A sample passes when its ROUGE-L is {self._least:g} or more, and a transcript when "
            "it has no word error."
        )

    def is_plainly_truth(self, table: Table, column: str) -> bool:
        """Return whether a column holds references: by its name, or as long and varied texts.

        Classes may have long names too, but they repeat.
        """
        if holds_transcripts(table, column) and not named_like([column], TRUTH_NAMES):
            return True
        texts = pd.Series(table.text(column).to_pylist(), dtype="str")
        words, name = texts.str.count(r"\S+").mean(), plain_name(column)
        if name in _REFERENCES:
            return bool(words >= 2)
        is_varied = texts.nunique() > 0.9 * len(texts) > 1
        is_named_as_truth = any(name in tier for tier in TRUTH_NAMES)
        return bool(words >= LEAST_WORDS and is_varied and is_named_as_truth)

    def recognise(self, source: Source) -> Contents | None:
        is_set = source.folder is not None and text_set_in(source.folder)
        if is_set or keyed_lines(source) or holds_a_text_a_line(source):
            return Contents(truth=True, inferences=False)
        contents = super().recognise(source)
        if contents and contents.inferences:
            table = read_table(source)  # one column of `text` is not both
            truth = named_like(table.columns, self.truth_names)[:1]
            others = [name for name in table.columns if name not in truth]
            if truth and holds_transcripts(table, truth[0]):
                has_answers = named_like(others, self.answer_names) or self._by_model(table)
                return replace(contents, inferences=bool(has_answers))
        return contents

    def _truth_names_in(self, table: Table) -> Tiers:
        if named_like(table.columns, [_BESIDE_RECORDINGS]) and audio_column(table):
            return self.truth_names
        return [tier for tier in self.truth_names if tier != _BESIDE_RECORDINGS]

    def evidence_in(self, truth: SeenTable, models: Sequence[SeenTable]) -> Evidence | None:
        has_truth = truth.column_for("truth", self._truth_names_in(truth.table)) is not None
        return super().evidence_in(truth, models) if has_truth else None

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
                    "right, and the words that two texts share may tell another story. Say whether "
                    "to compare those marks"
                    + option_hint("--task", "scores")
                    + " or those words"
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
        if dataset.info.get(_TRANSCRIPTS):
            findings.outputs.update(_OWN_ERRORS.intersection(table.columns))
        return super().answers(table, upload, dataset, findings)

    def ids_in(self, source: Source) -> list[str] | None:
        table = keyed_lines(source)
        if table is None and not holds_a_text_a_line(source):
            table = with_recordings_as_ids(read_table(source))
        return None if table is None else list(dict.fromkeys(table.text("id").to_pylist()))

    def open_samples(
        self, upload: Upload, findings: Findings, dataset: Dataset | None = None
    ) -> tuple[Table, pd.Index]:
        table = _lines_of(upload, findings, dataset)
        if table is not None:
            return read_samples(upload, findings, dataset, table=adopt_table(table, findings))
        table, known = open_table(upload, findings), dataset or findings.companions.stored
        if (folder := upload.source.folder) and (members := text_set_in(folder)):
            findings.note(f"joined {examples((PurePosixPath(m).name for m in members), 10)}.")
        # Rows stay paired by position with a dataset that was stored without ids.
        may_have_ids = "id" not in upload.columns and (not known or known.shared_info["id_column"])
        if may_have_ids and (manifest := with_recordings_as_ids(table)):
            named = manifest.text("id")
            if manifest.is_unique("id") and (not dataset or is_among(named, dataset.ids).any()):
                findings.note("each sample's id is the recording that it names.")
                table = manifest
        return read_samples(upload, findings, dataset, table=table)

    def read_truth(self, upload: Upload, findings: Findings) -> Dataset:
        table, ids = self.open_samples(upload, findings)
        column = self.needed_column(table, upload, findings, "truth", self._truth_names_in(table))
        cells, stored = self.cells(table, column, findings), findings.companions.stored
        if holds_transcripts(table, column) or (stored and stored.info.get(_TRANSCRIPTS)):
            # An empty transcript is silence, in which every word that a model hears is an error.
            if cells.isna().all():
                raise file_error(table.file, "Every transcript is empty. Give the ground truth.")
            if silent := int(cells.isna().sum()):
                findings.note_about_dataset(
                    f"read {counted(silent, 'empty transcript')} as silence."
                )
            dataset = self.dataset_of(ids, cells.fillna(""), column, findings)
            return replace(dataset, info=dataset.info | {_TRANSCRIPTS: True})
        dataset = self.dataset_of(ids, cells, column, findings)
        if findings.faults:
            return dataset
        return without_unlabelled(dataset, cells.isna().to_numpy(), column, findings)

    def set_truth_aside(
        self, table: Table, upload: Upload, dataset: Dataset, findings: Findings
    ) -> None:
        """Leave the transcripts of a model's manifest as its answers, if it has no others."""
        others = [name for name in table.columns if name != dataset.shared_info["truth_column"]]
        has_answers = named_like(others, self.answer_names) or self._by_model(table)
        may_hold_truth = has_answers or findings.truth_from_inferences or upload.columns
        if may_hold_truth or not dataset.info.get(_TRANSCRIPTS):
            super().set_truth_aside(table, upload, dataset, findings)

    def cells(self, table: Table, column: str, findings: Findings) -> pd.Series:
        texts = pd.Series(table.text(column).to_pandas(), dtype="str")
        too_long = (texts.str.len() > _MOST_CHARACTERS).to_numpy()
        remedy = f"A text may have {_MOST_CHARACTERS:,} characters. Split it."
        table.flag(findings, too_long, column, remedy)
        return texts.where(texts != "")

    def references_of(self, dataset: Dataset) -> References:
        firsts = [next(iter(listed(each) or ()), each) for each in dataset.truth["value"].tolist()]
        return References(pd.Series(firsts, dtype="str"), bool(dataset.info.get(_TRANSCRIPTS)))

    def default_metrics(self, dataset: Dataset) -> Sequence[DefaultMetric]:
        if not dataset.info.get(_TRANSCRIPTS):
            return ()
        if is_unspaced(dataset.truth["value"].head(ROWS_PROBED)):
            return [DefaultMetric(cer, "The texts are transcripts with no spaces between words.")]
        return [DefaultMetric(wer, "The texts are transcripts.")]

    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: InferencesInfo
    ) -> tuple[JudgedTables, TextsInfo]:
        truth, answer = dataset.truth["value"], per_sample(rows, dataset)["answer"].fillna("")
        tokenizer = self.chosen(BLEU_TOKENIZER)
        tables, notes = judge_texts(truth, answer, self.chosen(NORMALISE), tokenizer)
        if tokenizer == BLEU_TOKENIZER.default and is_unspaced(truth.head(ROWS_PROBED)):
            notes.append(
                "The references have no spaces between words, so the word error rate says little, "
                "and BLEU needs another tokenizer" + option_hint("--bleu-tokenizer", "zh") + "."
            )
        return tables, {"notes": notes, "are_transcripts": bool(dataset.info.get(_TRANSCRIPTS))}

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        without, tokenizer = self.chosen(NORMALISE), self.chosen(BLEU_TOKENIZER)
        return Overlaps(
            outcomes, threshold, least=self._least, without=without, tokenizer=tokenizer
        )


def _lines_of(upload: Upload, findings: Findings, dataset: Dataset | None) -> Table | None:
    """Return the table of a file with a text on each line, after any id. None for a table."""
    source, known = upload.source, dataset or findings.companions.stored
    chosen = {name for role, name in upload.columns.items() if role != "weight"}
    table = keyed_lines(source, dataset)
    if table is None or not chosen <= {"", *table.columns}:
        if source.folder is not None or is_named_like_a_table(source) or chosen:
            return None
    elif upload.columns.get("id") != "":
        if known is None or known.shared_info["id_column"]:
            return table
        if dataset is not None and table.cell("id", 0) not in str(dataset.truth["value"].iloc[0]):
            findings.doubt(
                "ids-in-text",
                "Its lines seem to hold ids, which count as words, as the ground truth has none.",
                "Give the ground truth the same ids, or take them out.",
            )
    if not source.utf8.strip():
        raise file_error(source.name, "It has no text. Check that it was written in full.")
    lines = pa.array(lines_in(source.utf8.decode()), pa.large_string())
    findings.note("each line was read as one text.")
    return Table(file=source.name, columns={"text": lines}, rows=np.arange(len(lines)) + 1)


TASK = Text()
