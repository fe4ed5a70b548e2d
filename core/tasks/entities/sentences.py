"""The sentences of a dataset: their text, their tokens, and the entities in them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.model.data import OBJECT, Dataset
from slicewise.core.readers.columns.labels import Classes
from slicewise.core.tasks.base import Objects
from slicewise.core.tasks.entities.cells import Entity, Tagged, in_characters, unpacked
from slicewise.core.tasks.passages import Span

UNKNOWN_TOKEN = "\N{MIDDLE DOT}"  # stands for each token of a file that gives only the tags
_UNKNOWN_WORDS = {UNKNOWN_TOKEN, "", "<unk>", "[unk]", "unk", "$unk$"}


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sample's text, which is empty if it is not known, and where each token is in it."""

    text: str
    tokens: Sequence[Span]

    @classmethod
    def of(cls, text: str, words: Sequence[str]) -> "Sentence":
        """Find the tokens in a text. Where they cannot be found, they are joined into one.

        >>> Sentence.of("Hi, Bo", ["Hi", ",", "Bo"]).tokens, Sentence.of("", ["a", "b"]).text
        ([(0, 2), (2, 3), (4, 6)], 'a b')
        """
        words = [word or UNKNOWN_TOKEN for word in words]
        tokens, end = [], 0
        for word in words:
            if (start := text.find(word, end)) < 0:
                ends = accumulate(len(each) + 1 for each in words)
                joined = [(e - len(w) - 1, e - 1) for w, e in zip(words, ends, strict=True)]
                return cls(" ".join(words), joined)
            tokens.append((start, end := start + len(word)))
        return cls(text, tokens)

    @property
    def words(self) -> list[str]:
        """The text of each token."""
        return [self.text[start:end] for start, end in self.tokens]

    def packed_tokens(self) -> str:
        """Return the tokens' places as they are stored, which is as `json.dumps` writes them."""
        return msgspec.json.encode(self.tokens).decode().replace(",", ", ")

    def length_of(self, entity: Entity) -> float:
        """Return the tokens in an entity, or its words if there are no tokens. NaN if unknown."""
        if self.tokens:
            first, stop = entity.start, entity.end
            return len([1 for start, end in self.tokens if start < stop and first < end])
        return len(self.text[entity.start : entity.end].split()) or np.nan


def sentences_of(dataset: Dataset) -> list[Sentence]:
    """Return each sample's sentence."""
    cells = zip(dataset.truth["text"].tolist(), dataset.truth["tokens"].tolist(), strict=True)
    return [Sentence(text, msgspec.json.decode(tokens)) for text, tokens in cells]


def first_parting(ours: Sequence[str], theirs: Sequence[str]) -> int | None:
    """Return the first place at which two lists of tokens differ, or None if they line up.

    Taggers often write tokens in lower case, with zeros for digits, or as unknown words.

    >>> first_parting(["in", "0000", "<unk>"], ["In", "1984", "Oslo"]), first_parting("ab", "abc")
    (None, 2)
    """
    for at, pair in enumerate(zip(ours, theirs, strict=False)):
        if pair[0] != pair[1]:
            forms = {re.sub(r"\d", "0", unicodedata.normalize("NFKC", w).casefold()) for w in pair}
            if len(forms) > 1 and forms.isdisjoint(_UNKNOWN_WORDS):
                return at
    return None if len(ours) == len(theirs) else min(len(ours), len(theirs))


def entity_table(
    tagged: Iterable[tuple[int, Tagged]], sentences: Sequence[Sentence], classes: Classes
) -> pd.DataFrame:
    """Return a row for each entity: its `sample`, `start`, `end`, `label`, `length` and `score`.

    Args:
        tagged: Samples with their entities.
        sentences: The sentence of each of the dataset's samples.
        classes: Numbers the types. It gains those that it lacks.
    """
    rows = [
        (sample, *entity, sentences[sample].length_of(entity))
        for sample, own in tagged
        for entity in in_characters(own, sentences[sample].text, sentences[sample].tokens)
    ]
    table = pd.DataFrame(rows, columns=["sample", "start", "end", "label", "score", "length"])
    table["label"] = classes.codes(table["label"].tolist())
    places = dict.fromkeys(["sample", "start", "end"], np.int64)
    table = table.astype(places | {"score": float, "length": float})
    return table.drop_duplicates([*places, "label"], ignore_index=True)


def true_entities(dataset: Dataset, sentences: Sequence[Sentence]) -> pd.DataFrame:
    """Return the `entity_table` of a dataset's ground truth."""
    tagged = enumerate(map(unpacked, dataset.truth["value"].tolist()))
    classes = Classes(dataset.shared_info["classes"])
    return entity_table(tagged, sentences, classes).drop(columns="score")


def described(entities: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """Return the columns by which conditions choose entities, true or predicted."""
    names = pd.Categorical.from_codes(entities["label"], pd.Index(classes, dtype="str"))
    return pd.DataFrame(
        {
            "sample": entities["sample"].to_numpy(),
            f"{OBJECT}class": names,
            f"{OBJECT}length": entities["length"].to_numpy(),
        }
    )


def objects_of(dataset: Dataset) -> Objects:
    """Return a dataset's true entities, with their type and length as columns."""
    entities = true_entities(dataset, sentences_of(dataset))
    table = described(entities, dataset.shared_info["classes"])

    def keys() -> pd.Series:
        ids, types = dataset.ids[entities["sample"]], table[f"{OBJECT}class"]
        rows = zip(ids, types, entities["start"], entities["end"], strict=True)
        return pd.Series(["{}: {} at {}-{}".format(*row) for row in rows], dtype="str")

    return Objects(table=table, counts=np.ones(len(table), dtype=bool), keys=keys, attributes=[])
