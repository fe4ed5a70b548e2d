"""Finding a word or a phrase in texts of any script, and listing the words that texts contain."""

import re
import string
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Bools, Ints
from slicewise.core.model.texts.characters import (
    beyond_ascii,
    bytes_of,
    code_points,
    in_batches,
    matching,
    sizes_of,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Where no space marks the end of a word, runs of a few characters stand in for words. Korean has
# spaces, but joins particles to its words. Each entry is some letters, and the lengths of a run.
_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_KANA_AND_HANGUL = "\u3041-\u3096\u30a1-\u30fa\u30fc\uff66-\uff9f\uac00-\ud7a3"
_THAI_LAO_MYANMAR_KHMER = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1050-\u108f\u1780-\u17d3"
)
_RUNS = ((_HAN + _KANA_AND_HANGUL, 2), (_HAN, 1), (_THAI_LAO_MYANMAR_KHMER, 4))
_UNSPACED = _HAN + _KANA_AND_HANGUL + _THAI_LAO_MYANMAR_KHMER
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_EDGE = rf"[^\pL\pN\pM]|[{_UNSPACED}]"  # what may stand beside a whole word
_FURTHER_EDGES = rf"[^\x00-\x7f\pL\pN\pM]+|[{_UNSPACED}]+"
_SPACED_ASCII = bytes(
    code if code > 0x7F else ord(chr(code).lower() if chr(code).isalnum() else " ")
    for code in range(256)
)
_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
_DOTTED_I = "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}"
_SPELLINGS = {
    " ": r"[\s\pZ]+",
    **dict.fromkeys(_APOSTROPHES, f"[{_APOSTROPHES}]"),
    **dict.fromkeys(f"iI{_DOTTED_I}", f"[i{_DOTTED_I}]"),  # RE2 does not fold the Turkish capital
}
_NEARLY_ALWAYS, _LONGEST_RUN, _TEXTS_PROBED = 0.9, 10, 200


def containing(texts: pa.ChunkedArray, phrase: str) -> Bools:
    """Return a mask of the texts that contain a word or a phrase, in any case.

    It must stand as whole words, except in a script that does not mark where words end.

    >>> texts = pa.chunked_array([["A REFUND?", "refunded", "我要退款了"]], pa.large_string())
    >>> containing(texts, "refund").tolist(), containing(texts, "退款").tolist()
    ([True, False, False], [False, False, True])
    """
    phrase = " ".join(phrase.split())
    forms = sorted({unicodedata.normalize(form, phrase) for form in ("NFC", "NFD")})
    anywhere = "(?i:" + "|".join("".join(map(_pattern_of, form)) for form in forms) + ")"
    before = f"(?:^|{_EDGE})" if _is_of_a_spaced_word(phrase[0]) else ""
    after = f"(?:$|{_EDGE})" if _is_of_a_spaced_word(phrase[-1]) else ""

    def found(batch: pa.Array) -> Bools:
        # The pattern without edges is far cheaper to compile and to run, and leaves few texts.
        likely = matching(batch, anywhere)
        return matching(batch, before + anywhere + after, likely) if before or after else likely

    return np.concatenate(in_batches(found, texts))


def _pattern_of(character: str) -> str:
    return _SPELLINGS.get(character) or rf"\x{{{ord(character):x}}}"


def _is_of_a_spaced_word(character: str) -> bool:
    return unicodedata.category(character)[0] in "LNM" and not is_unspaced(character)


def is_unspaced(word: str) -> bool:
    """Return whether a word begins in a script that does not mark where words end."""
    return bool(_UNSPACED_LETTER.match(word))


@dataclass(frozen=True, eq=False)
class WordIndex:
    """Which words each of some texts contains.

    Attributes:
        words: The words, in lower case and in alphabetical order.
        held: A row for each text and a column for each word, true where the text contains it.
    """

    words: list[str]
    held: "csr_array"

    @classmethod
    def of(cls, texts: pa.ChunkedArray, least: int) -> "WordIndex":
        """Index the words that at least `least` of the texts contain.

        >>> WordIndex.of(pa.chunked_array([["Crème, 退款", "CRÈME"]], pa.large_string()), 1).words
        ['crème', '款', '退', '退款']
        """
        from scipy.sparse import csr_array, vstack

        batches = in_batches(_words_of_batch, texts)
        every = pa.concat_arrays([words for words, _ in batches]).dictionary_encode()
        starts = np.cumsum([0, *(len(words) for words, _ in batches)])
        numbers, size = np.asarray(every.indices), len(every.dictionary)
        parts = [
            csr_array((own.data, numbers[start + own.indices], own.indptr), (own.shape[0], size))
            for start, (_, own) in zip(starts, batches, strict=False)
        ]
        held = vstack(parts, format="csr")
        common = np.flatnonzero(np.bincount(held.indices, minlength=size) >= least)
        words = every.dictionary.take(common).to_pylist()
        kept = sorted((word, at) for word, at in zip(words, common, strict=True) if _is_word(word))
        return cls([word for word, _ in kept], held[:, [at for _, at in kept]])


def _is_word(word: str) -> bool:
    """Return whether a piece of text could name a slice. The "t" of "don't" could not."""
    return word not in string.ascii_lowercase if len(word) == 1 else bool(word)


def _words_of_batch(texts: pa.Array) -> tuple[pa.Array, "csr_array"]:
    """Return the distinct words of some texts, and which texts contain which."""
    from scipy.sparse import csr_array, hstack

    found = []
    if beyond_ascii(texts).any():
        if (unspaced := np.flatnonzero(matching(texts, f"[{_UNSPACED}]"))).size:
            points, owners = code_points(texts.take(unspaced))
            found += [_runs(points, unspaced[owners], *kind) for kind in _RUNS]
        texts = pc.replace_substring_regex(pc.utf8_lower(texts), _FURTHER_EDGES, " ")
    data, ends = bytes_of(texts)
    spaced = pa.py_buffer(data.translate(_SPACED_ASCII))  # many times faster than a pattern
    split = pc.ascii_split_whitespace(
        pa.LargeStringArray.from_buffers(len(texts), pa.py_buffer(ends), spaced)
    )
    coded = split.flatten().dictionary_encode()
    found.append((coded.dictionary, np.asarray(coded.indices), np.asarray(split.offsets)))
    parts = []
    for words, numbers, starts in found:
        # The runs' starts stop at the last text that has one.
        starts = np.pad(starts, (0, len(texts) + 1 - len(starts)), mode="edge")
        marks = np.ones(len(numbers), dtype=bool)
        # Going by way of columns sorts each row, and so merges a repeated word, in linear time.
        part = csr_array((marks, numbers, starts), (len(texts), len(words))).tocsc()
        part.sum_duplicates()
        parts.append(part)
    return pa.concat_arrays([words for words, _, _ in found]), hstack(parts).tocsr()


def _runs(points: Ints, owners: Ints, letters: str, length: int) -> tuple[pa.Array, Ints, Ints]:
    """Return the distinct runs of some letters, the number of each run met, and texts' starts."""
    is_letter = np.zeros(0x110000, dtype=bool)
    for first, last in re.findall("(.)(?:-(.))?", letters):
        is_letter[ord(first) : ord(last or first) + 1] = True
    inside, count = is_letter[points], max(len(points) - length + 1, 0)
    fits = [inside[step : step + count] for step in range(length)]
    places = np.flatnonzero(np.all([*fits, owners[:count] == owners[length - 1 :]], axis=0))
    # A run's letters fill the 8 bytes of one key. Runs of four are of letters that take 2 each.
    kind, encoding = (np.uint16, "utf-16-le") if length > 2 else (np.uint32, "utf-32-le")
    keys = np.zeros((len(places), 8 // np.dtype(kind).itemsize), dtype=kind)
    for step in range(length):
        keys[:, step] = points[places + step]
    numbers, distinct = pd.factorize(keys.view(np.uint64).ravel())
    joined, width = distinct.tobytes().decode(encoding), keys.shape[1]
    words = [joined[at : at + length] for at in range(0, len(joined), width)]
    starts = np.cumsum(np.append(0, np.bincount(owners[places])))
    return pa.array(words, pa.large_string()), numbers, starts


def completed(word: str, texts: pa.ChunkedArray) -> str:
    """Return a word of an index as a reader would know it, given some texts that contain it.

    A run of an unspaced script grows by the letters that nearly always stand beside it, and the
    first part of a word with an apostrophe gets its ending.

    >>> completed("didn", pa.chunked_array([["I didn't", "Didn't you?"]]))
    "didn't"
    >>> completed("คืนเ", pa.chunked_array([["ขอคืนเงินค่ะ", "จะคืนเงินไหม"]]))
    'คืนเงิน'
    """
    probed = [each.lower() for each in texts[:_TEXTS_PROBED].to_pylist()]

    def usual(pattern: str) -> str | None:
        search = re.compile(pattern).findall
        counts = Counter(each for text in probed for each in sorted(set(search(text))))
        most = counts.most_common(1)
        return most[0][0] if most and most[0][1] >= _NEARLY_ALWAYS * len(probed) else None

    if not is_unspaced(word):
        word = usual(rf"\b{re.escape(word)}[{_APOSTROPHES}]\w+") or word
        return unicodedata.normalize("NFC", word)
    letter = f"[{_UNSPACED}]"
    while len(word) < _LONGEST_RUN and (longer := usual(word + letter) or usual(letter + word)):
        word = longer
    return word


def within_budget(texts: pa.ChunkedArray, rows: Ints, most_bytes: int) -> Ints:
    """Return some rows, or a seeded random part of them whose texts have about `most_bytes`."""
    sizes = sizes_of(texts)[rows]
    if sizes.sum() <= most_bytes:
        return rows
    order = np.random.default_rng(0).permutation(len(rows))
    return np.sort(rows[order[: np.searchsorted(np.cumsum(sizes[order]), most_bytes) + 1]])
