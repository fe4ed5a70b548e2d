"""Judges a model's texts: the figures and counts that each sample adds to the metrics."""

import json
from collections.abc import Sequence
from functools import partial

import pandas as pd

from slicewise.core.model.data import JudgedInfo
from slicewise.core.readers.columns.lists import listed
from slicewise.core.tasks.base import JudgedTables
from slicewise.core.tasks.text.ngrams import bleu_counts, chrf_counts
from slicewise.core.tasks.text.normalising import normalisation_note, normalised
from slicewise.core.tasks.text.overlaps import Edits, character_edits, rouges, word_edits
from slicewise.core.tasks.text.words import composed

NGRAM_METRICS = ("bleu", "chrf")
# Beyond this many characters of references, BLEU and chrF take seconds, and wait to be asked for.
MOST_CHARACTERS_UNASKED = 2_000_000
_COLUMNS = ["rougeL", "rouge1", "rouge2", "exact_match", *Edits._fields[:3], "words"]
_COLUMNS += ["character_edits", "characters"]


class TextsInfo(JudgedInfo):
    """What is stored with the outcomes."""

    are_transcripts: bool


def judge_texts(
    truth: pd.Series, answer: pd.Series, without: Sequence[str], tokenizer: str
) -> tuple[JudgedTables, list[str]]:
    """Return the tables of outcomes, and the notes on them.

    Args:
        truth: Each sample's reference, or its list of them.
        answer: Each sample's answer, which may be empty.
        without: What the texts are normalised by.
        tokenizer: BLEU's.
    """
    references, answers = [[each] for each in truth], answer.tolist()
    notes, lists = [normalisation_note(without)], list(map(listed, truth))
    # If every answer is a list of several items too, the lists are the texts to compare.
    if all(lists) and not all(len(listed(each) or ()) > 1 for each in answer):
        references = [each or [] for each in lists]
        answers = [next(iter(listed(each) or ()), each) for each in answer]
        notes.append("Each sample has a list of references, and the closest counts. BLEU uses all.")
    references = [[composed(text) for text in each] for each in references]
    answers = list(map(composed, answers))
    figures = [_figures(*each, without) for each in zip(references, answers, strict=True)]
    units = pd.DataFrame(figures, columns=_COLUMNS, dtype=float)
    units = units.assign(
        edits=units[list(Edits._fields[:3])].sum(axis=1),
        truth=[" / ".join(each) for each in references],
        references=list(map(json.JSONEncoder(ensure_ascii=False).encode, references)),
        answer=answers,
    )
    if units["truth"].str.len().sum() > MOST_CHARACTERS_UNASKED:
        notes.append(
            "With so much text, BLEU and chrF are given only as the primary metric or in a rule."
        )
        return {"units": units}, notes
    counts = {key: partial(ngram_counts, key, units, without, tokenizer) for key in NGRAM_METRICS}
    return {"units": units, **counts}, notes


def _figures(references: list[str], answer: str, without: Sequence[str]) -> list[float]:
    true, said = [normalised(text, without) for text in references], normalised(answer, without)
    closest = min((word_edits(own, said) for own in true), key=lambda each: each.rate)
    return [*rouges(references, answer), said in true, *closest, *character_edits(true, said)]


def ngram_counts(
    key: str, units: pd.DataFrame, without: Sequence[str], tokenizer: str
) -> pd.DataFrame:
    """Return each sample's counts for "bleu" or "chrf", from the `units` of `judge_texts`."""
    references = [[normalised(t, without) for t in json.loads(own)] for own in units["references"]]
    answers = [normalised(text, without) for text in units["answer"]]
    if key == "bleu":
        return bleu_counts(references, answers, tokenizer)
    return chrf_counts(references, answers)
