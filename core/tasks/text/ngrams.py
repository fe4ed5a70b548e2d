"""BLEU and chrF: each sample's counts of n-grams, and the scores of their sums.

Both follow sacreBLEU's defaults. It counts BLEU's n-grams here too, but has no public way to give
chrF's counts, which are therefore made with NumPy.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, ratio
from slicewise.core.model.options import Option
from slicewise.core.model.settings import check_choice

_WORD_ORDER, _CHARACTER_ORDER, _BETA = 4, 6, 2
_TOKENIZERS = ("13a", "zh", "intl", "char", "none")  # those that need no download
_BATCH_CHARACTERS = 2**17  # keeps the hash tables in the processor's cache


def _checked_tokenizer(name: str) -> str:
    check_choice("BLEU tokenizer", name, _TOKENIZERS)
    return name


BLEU_TOKENIZER = Option(
    name="bleu_tokenizer",
    label="BLEU tokenizer",
    help=f"How BLEU parts words, by sacreBLEU's name: {', '.join(_TOKENIZERS)}.",
    default="13a",
    read=str.strip,
    check=_checked_tokenizer,
    write=str,
    describe="BLEU tokenizer {}".format,
    metavar="NAME",
)


def bleu_counts(
    references: Sequence[Sequence[str]], answers: Sequence[str], tokenizer: str
) -> pd.DataFrame:
    """Return each sample's two lengths, and then its matched and its total n-grams by order."""
    from sacrebleu.metrics.bleu import BLEU

    # The effective order changes no count. Without it, every sentence logs a warning.
    scorer = BLEU(tokenize=tokenizer, effective_order=True)
    scores = map(scorer.sentence_score, answers, references)
    rows = [[each.sys_len, each.ref_len, *each.counts, *each.totals] for each in scores]
    return pd.DataFrame(rows, dtype=float).rename(columns=str)


def bleu_of(sums: Floats) -> Floats:
    """Return the BLEU of each row of summed `bleu_counts`, with mteval's smoothing."""
    said, true = sums[:, 0], sums[:, 1]
    matched, total = sums[:, 2 : 2 + _WORD_ORDER], sums[:, 2 + _WORD_ORDER :]
    smoothed = np.where(matched > 0, matched, 0.5 ** np.cumsum(matched == 0, axis=1))
    precision = np.nan_to_num(ratio(smoothed, total)).prod(axis=1) ** (1 / _WORD_ORDER)
    brevity = np.exp(np.minimum(1 - np.nan_to_num(ratio(true, said)), 0))
    return np.where(matched.any(axis=1), brevity * precision, 0.0)


def chrf_counts(references: Sequence[Sequence[str]], answers: Sequence[str]) -> pd.DataFrame:
    """Return each sample's n-grams of characters by order: the answer's, the reference's, and both.

    Of several references, the first with the highest chrF counts.
    """
    owners = np.repeat(np.arange(len(answers)), [len(own) for own in references])
    true = ["".join(text.split()) for own in references for text in own]
    said = ["".join(answers[at].split()) for at in owners.tolist()]
    sizes = np.cumsum([len(a) + len(b) for a, b in zip(said, true, strict=True)])
    starts = np.flatnonzero(np.diff(sizes // _BATCH_CHARACTERS, prepend=-1)).tolist()
    batches = zip(starts, [*starts[1:], len(true)], strict=True)
    counts = np.concatenate([_character_counts(said[a:b], true[a:b]) for a, b in batches])
    best = pd.Series(chrf_of(counts)).groupby(owners).idxmax().to_numpy()
    return pd.DataFrame(counts[best]).rename(columns=str)


def _character_counts(answers: list[str], references: list[str]) -> Floats:
    """Count the n-grams of pairs of texts, all at once.

    An n-gram is numbered by its first n - 1 characters' number and its last character. The empty
    n-gram has its pair's number, so no two pairs share one.
    """
    texts, pairs = [*answers, *references], len(answers)
    lengths = np.array([len(text) for text in texts])
    characters = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    text_of = np.repeat(np.arange(len(texts)), lengths)
    ends, start, gram = np.cumsum(lengths)[text_of], np.arange(len(characters)), text_of % pairs
    counts = np.zeros((pairs, 3, _CHARACTER_ORDER))
    for extra in range(_CHARACTER_ORDER):
        fits = start + extra < ends[start]
        start = start[fits]
        gram, distinct = pd.factorize(gram[fits] << 21 | characters[start + extra])
        is_said, pair_of = text_of[start] < pairs, np.zeros(len(distinct), dtype=np.int64)
        pair_of[gram] = text_of[start] % pairs
        said, true = (
            np.bincount(gram[side], minlength=len(distinct)) for side in (is_said, ~is_said)
        )
        for place, each in enumerate((said, true, np.minimum(said, true))):
            counts[:, place, extra] = np.bincount(pair_of, each, pairs)
    counts[:, 0] *= counts[:, 1] > 0  # as in sacreBLEU, where the reference is too short for any
    return counts.reshape(pairs, -1)


def chrf_of(sums: Floats) -> Floats:
    """Return the chrF of each row of summed `chrf_counts`."""
    said, true, both = sums.reshape(len(sums), 3, _CHARACTER_ORDER).transpose(1, 0, 2)
    counts = (said > 0) & (true > 0)
    precision, recall = (
        ratio(np.where(counts, ratio(both, total), 0).sum(axis=1), counts.sum(axis=1))
        for total in (said, true)
    )
    return np.nan_to_num(ratio((1 + _BETA**2) * precision * recall, _BETA**2 * precision + recall))
