"""What a discovered slice's samples have in common, and which of them are typical."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import Scope, Slice
from slicewise.core.analysis.slices.attributes import Attribute
from slicewise.core.analysis.slices.search import Lead, Scan
from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.model.conditions import Condition, Contains, atoms, in_words
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.texts.telling_words import TellingWord, Vocabulary
from slicewise.core.model.texts.words import within_budget
from slicewise.core.parallel import cached_property
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import shortened
from slicewise.core.stats.standing_out import standing_out
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.capabilities import HasClasses, HasObjects

_MOST_TYPICAL, _MOST_WORDS, _MOST_TRAITS = 6, 6, 3
_MOST_BYTES = 500_000  # of text that is read, inside a slice and again outside it
_MOST_RANKED, _MOST_COUNTED = 2000, 20_000
_LEAST_SHARE, _LEAST_RATIO = 0.25, 1.5
_LONGEST_QUOTATION, _BEFORE_THE_WORD = 200, 60


@dataclass(frozen=True, slots=True, kw_only=True)
class Trait:
    """A class, or a value or range of a column, that is far more common in a slice than elsewhere.

    Attributes:
        name: It in words, such as "weather = rain".
        here: The share of the slice's samples, or of its objects, that have it.
        elsewhere: The share of the others that have it.
    """

    name: str
    here: float
    elsewhere: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Typical:
    """A typical member of a slice.

    Attributes:
        id: The sample's id.
        text: Up to 200 characters of its input text, or None if it has none.
        sample: Its position in the dataset.
        object: The row of the ground truth's object that is meant, or None for the whole sample.
    """

    id: str
    text: str | None
    sample: int
    object: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Explanation:
    """What sets a discovered slice apart, beyond its own condition. Nothing here is tested.

    Attributes:
        typical: Up to six of the members that show the loss, the most typical first.
        words: The words that best set its texts apart. Of much text, a random part is counted.
        traits: The classes and metadata that best set it apart, counted on up to 20,000 samples
            inside it and as many outside.
    """

    typical: tuple[Typical, ...] = ()
    words: tuple[TellingWord, ...] = ()
    traits: tuple[Trait, ...] = ()

    @property
    def summary(self) -> str:
        """The first words and traits in a sentence or two. It is empty if there are none."""
        words = ", ".join(f'"{each.word}" ({_shares(each)})' for each in self.words[:3])
        traits = ", ".join(f"{each.name} ({_shares(each)})" for each in self.traits)
        parts = {"Words that set it apart": words, "More common there": traits}
        return " ".join(f"{title}: {listing}." for title, listing in parts.items() if listing)

    def to_dict(self) -> dict[str, Any]:
        """Return the explanation as the JSON output has it."""
        return {
            "typical": [{"id": each.id, "text": each.text} for each in self.typical],
            "words": list(map(asdict, self.words)),
            "traits": list(map(asdict, self.traits)),
        }


def _shares(each: Trait | TellingWord) -> str:
    return f"{percent_text(each.here)} against {percent_text(each.elsewhere)}"


class Explainer:
    """Explains the leads of a scan.

    Args:
        scan: The finished search.
        models: Its one model, or the baseline and the candidate.
        scope: Its samples.
        task: The task.
    """

    def __init__(self, scan: Scan, models: Sequence[Judged], scope: Scope, task: Task) -> None:
        self._scan, self._models, self._scope, self._task = scan, models, scope, task
        self._first, self._facts = models[0], columns_of(scope.dataset)

    def explain(self, lead: Lead, whole: Slice) -> Explanation:
        """Return the explanation of a lead, given all of its samples."""
        first, card = self._first, self._first.card
        units = first.holds(whole)
        samples = first.marks(whole.samples if whole.objects is None else card.unit_sample[units])
        owners, objects = self._candidates(lead, samples, units)
        words, by_words = self._words(lead.condition, samples, owners)
        traits, by_traits = self._traits(lead.condition, whole, samples, units, owners)
        likeness = self._by_embeddings(samples, units, owners, objects)
        order = np.argsort(-(by_words + by_traits if likeness is None else likeness), kind="stable")
        typical: dict[str, Typical] = {}
        for at in order:
            sample = int(owners[at])
            own_id, text = self._facts.ids[sample], self._quotation(sample, lead.condition)
            row = None if objects is None else int(objects[at])
            typical.setdefault(
                text or own_id, Typical(id=own_id, text=text, sample=sample, object=row)
            )
            if len(typical) == _MOST_TYPICAL:
                break
        return Explanation(typical=tuple(typical.values()), words=words, traits=traits)

    def _candidates(self, lead: Lead, samples: Bools, units: Bools) -> tuple[Ints, Ints | None]:
        """Return the sample of each member that shows the loss, and its object if it is one."""
        *earlier, last = self._models
        if lead.kind == "pass rate":
            card, is_lost = last.card, units & ~last.card.passed
            for model in earlier:
                is_lost &= model.card.passed
            rows = _part_of(is_lost, _MOST_RANKED)
            objects = card.unit_object[rows] if isinstance(card, HasObjects) else None
            return card.unit_sample[rows], objects
        if lead.kind == "false alarms":
            *before, now = (np.asarray(model.alarm_counts) for model in self._models)
            samples = samples & (now > sum(before))
        if lead.losses is not None:
            samples = self._first.marks(lead.losses.worst_among(samples))
        return _part_of(samples, _MOST_RANKED), None

    @cached_property
    def _in_scope(self) -> Bools:
        return self._first.marks(self._scope.samples)

    def _words(
        self, condition: Condition, samples: Bools, owners: Ints
    ) -> tuple[tuple[TellingWord, ...], Floats]:
        """Return the words that set a slice apart, and how much each of `owners` uses them."""
        if not self._facts.input_texts:
            return (), np.zeros(len(owners))
        texts = self._facts.text_of(self._facts.input_texts[0]).texts
        inside, outside = (
            within_budget(texts, np.flatnonzero(mask), _MOST_BYTES)
            for mask in (samples, self._in_scope & ~samples)
        )
        read = np.concatenate([inside, outside])
        vocabulary = Vocabulary(texts.take(read))
        known = tuple(w for a in atoms(condition) if isinstance(a, Contains) for w in a.words)
        words = vocabulary.telling(samples[read], _MOST_WORDS, known)
        held = vocabulary.index.held[: len(inside)]
        uses = held[:, list(words)] @ np.array([each.here for each in words.values()])
        scores = np.zeros(len(samples))
        scores[inside] = uses / np.sqrt(np.diff(held.indptr) + 1)  # or the longest would win
        return tuple(words.values()), scores[owners]

    @cached_property
    def _attributes(self) -> list[tuple[Attribute, Sequence[Condition], Bools]]:
        return [(each, *each.options()) for each in self._scan.describing()]

    def _traits(
        self, condition: Condition, whole: Slice, samples: Bools, units: Bools, owners: Ints
    ) -> tuple[tuple[Trait, ...], Floats]:
        """Return the traits that set a slice apart, and how much each of `owners` has them."""
        first, named = self._first, {getattr(atom, "column", None) for atom in atoms(condition)}
        other_samples = self._in_scope & ~samples
        other_units = self._in_scope[first.card.unit_sample] & ~units
        sides = {
            False: [_part_of(samples, _MOST_COUNTED), _part_of(other_samples, _MOST_COUNTED)],
            True: [_part_of(units, _MOST_COUNTED), _part_of(other_units, _MOST_COUNTED)],
        }
        scored = list(self._classes(samples, other_samples))
        likeness = np.zeros(len(owners))
        for attribute, options, covers in self._attributes:
            if any(_are_one_quantity(attribute.name, each) for each in named if each):
                continue
            by_unit = attribute.of_objects or whole.objects is not None
            rows = sides[by_unit]
            codes = (attribute.of_units(first, r) if by_unit else attribute.codes[r] for r in rows)
            own, rest = (covers @ np.bincount(each, minlength=covers.shape[1]) for each in codes)
            for score, at, here, elsewhere in _best(own, len(rows[0]), rest, len(rows[1]), 1):
                scored.append(
                    (score, Trait(name=in_words(options[at]), here=here, elsewhere=elsewhere))
                )
                if not attribute.of_objects:
                    likeness += score * covers[at][attribute.codes[owners]]
        scored.sort(key=lambda each: -each[0])
        return tuple(trait for _, trait in scored[:_MOST_TRAITS]), likeness

    def _classes(self, samples: Bools, others: Bools) -> Iterator[tuple[float, Trait]]:
        """Yield the true classes that stand out, where no column holds them."""
        card, dataset = self._first.card, self._scope.dataset
        if not isinstance(card, HasClasses) or not card.classes:
            return
        if self._task.class_condition(dataset, card.classes[0]) is not None:
            return
        owners, codes = card.class_members()
        own, rest = (
            np.bincount(codes[m[owners]], minlength=len(card.classes)) for m in (samples, others)
        )
        counts = own, int(samples.sum()), rest, int(others.sum())
        for score, at, here, elsewhere in _best(*counts, _MOST_TRAITS):
            yield score, Trait(name=f"label = {card.classes[at]}", here=here, elsewhere=elsewhere)

    def _by_embeddings(
        self, samples: Bools, units: Bools, owners: Ints, objects: Ints | None
    ) -> Floats | None:
        """Return how near each candidate is to the slice's mean vector, if they have vectors."""
        if (embeddings := self._facts.embeddings) is None:
            return None
        members, rows = _part_of(samples, _MOST_RANKED), owners
        if embeddings.of_objects:
            if objects is None:
                return None
            members = self._first.objects_card.unit_object[_part_of(units, _MOST_RANKED)]
            rows = objects
        offsets = embeddings.vectors[rows] - embeddings.centre_of(members)
        return np.where(embeddings.known[rows], -np.linalg.norm(offsets, axis=1), -np.inf)

    def _quotation(self, sample: int, condition: Condition) -> str | None:
        """Return the start of a sample's text, or the part around a word that picked it."""
        if not self._facts.input_texts:
            return None
        picked = next((atom for atom in atoms(condition) if isinstance(atom, Contains)), None)
        column = picked.column if picked else self._facts.input_texts[0]
        text = " ".join(self._facts.text_of(column).texts[sample].as_py().split())
        place = text.lower().find(picked.words[0]) if picked else 0
        if place > _LONGEST_QUOTATION - _BEFORE_THE_WORD and len(text) > _LONGEST_QUOTATION:
            text = f"…{text[place - _BEFORE_THE_WORD :]}"
        return shortened(text, _LONGEST_QUOTATION) or None


def _best(
    own: Ints, rows: int, rest: Ints, other_rows: int, most: int
) -> list[tuple[float, int, float, float]]:
    """Return the score, the position and the two shares of the features that stand out most."""
    ranked = standing_out(
        own, rows, rest, other_rows, least_share=_LEAST_SHARE, least_ratio=_LEAST_RATIO
    )
    return [
        (ranked[at], at, float(own[at] / rows), float(rest[at] / other_rows))
        for at in list(ranked)[:most]
    ]


def _are_one_quantity(column: str, other: str) -> bool:
    """Return whether two columns say the same, as a date and its day or a size and an area do."""
    sizes = {f"object.{each}" for each in ("size", "area", "width", "height")}
    return column == other or {column, other} <= sizes or other.startswith(f"{column}.day")


def _part_of(mask: Bools, most: int) -> Ints:
    """Return the positions that are true in a mask, or of more than `most` a seeded random part."""
    rows = np.flatnonzero(mask)
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
