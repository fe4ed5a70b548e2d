"""`SampleMap`: samples or objects by their embeddings, with how each fared."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.arrays import Bools, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Listed
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.embeddings import LEAST_LENGTH_SCALED, Embeddings
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import quoted

BROKEN, FIXED, UNCHANGED = "broken", "fixed", "unchanged"
FAILING, PASSING = "failing", "passing"
MOST_DRAWN = 4000
Span = tuple[float, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class Counts:
    """The units in a part of the map.

    Attributes:
        units: How many there are.
        bad: Those that are broken or, for one model, that fail.
        fixed: Those that are fixed. It is 0 for one model.
    """

    units: int
    bad: int
    fixed: int


class SampleMap:
    """The scored samples, or their objects, in the space of their embeddings.

    `Evaluation.map` and `Comparison.map` give one. Its tables have a row for each point, with the
    sample's `id`, for an object its key in `object`, and a `status`. That is `broken`, `fixed` or
    `unchanged`, or for one model `failing` or `passing`. A sample with several objects is broken
    if more of them are broken than fixed, and failing if any fails.

    Args:
        models: One model, or the baseline and the candidate.
        samples: The positions of the scored samples.
        embeddings: Those of the models' dataset.

    Attributes:
        of_objects: Whether the points are objects, and not samples.
        statuses: Those that a point can have, the worst first.
        lacking: How many samples or objects have no vector, and so no point.
    """

    def __init__(self, models: Sequence[Judged], samples: Ints, embeddings: Embeddings) -> None:
        model, self._embeddings = models[-1], embeddings
        self._dataset, self.of_objects = model.dataset, embeddings.of_objects
        self.statuses = [BROKEN, FIXED, UNCHANGED] if len(models) > 1 else [FAILING, PASSING]
        card = model.card
        self._row_of_unit = model.objects_card.unit_object if self.of_objects else card.unit_sample
        self._owners = np.arange(len(embeddings))
        self._is_scored = model.marks(samples)[card.unit_sample]
        if self.of_objects:
            self._owners[self._row_of_unit] = card.unit_sample
        rows = np.sort(self._row_of_unit[self._is_scored]) if self.of_objects else samples
        self._rows = rows[embeddings.known[rows]]
        self.lacking = len(rows) - len(self._rows)
        bad, fixed = ~card.passed, np.zeros_like(card.passed)
        if len(models) > 1:
            before = models[0].card.passed
            flaky = [own for each in models if (own := each.card.flaky()) is not None]
            is_steady = ~np.any(flaky, axis=0)
            bad, fixed = before & bad & is_steady, ~before & card.passed & is_steady
        self._units, self._bad, self._fixed = map(self._per_row, (self._is_scored, bad, fixed))

    def _per_row(self, marked: Bools) -> Ints:
        rows = self._row_of_unit[marked & self._is_scored]
        return np.bincount(rows, minlength=len(self._embeddings))

    def _described(self, rows: Ints) -> pd.DataFrame:
        """Return a table of some rows of the embeddings, whose index holds their positions."""
        table = pd.DataFrame({"id": self._dataset.ids[self._owners[rows]]}, index=rows)
        if self.of_objects:
            table["object"] = self._embeddings.keys[rows]
        net = self._bad[rows] - self._fixed[rows]
        codes = np.select([net > 0, net < 0], [0, 1], len(self.statuses) - 1)
        table["status"] = pd.Categorical.from_codes(codes, pd.Index(self.statuses))
        return table

    @cached_property
    def points(self) -> pd.DataFrame:
        """Every point, with its `x` and `y` from 0 to 1. The outcomes play no part in those."""
        x, y = self._embeddings.layout[self._rows].T
        return self._described(self._rows).assign(x=x, y=y)

    @cached_property
    def digest(self) -> str:
        """A short key of the layout. An area means the same on two maps that share it."""
        return hashlib.sha256(self._embeddings.layout.tobytes()).hexdigest()[:8]

    @cached_property
    def drawn(self) -> pd.DataFrame:
        """As many of the points as a chart can take, drawn at random, with the worst last.

        Those that broke or were fixed, or that fail, get up to half of the room, and any that the
        others leave. Broken and fixed ones have the same chance.
        """
        points = self.points.sample(frac=1, random_state=0)
        is_quiet = points["status"] == self.statuses[-1]
        marked = points[~is_quiet].head(max(MOST_DRAWN // 2, MOST_DRAWN - int(is_quiet.sum())))
        return pd.concat([points[is_quiet].head(MOST_DRAWN - len(marked)), marked])

    def within(self, x: Span, y: Span) -> pd.DataFrame:
        """Return the rows of `points` that lie in a rectangle, its edges included.

        Args:
            x: The two ends of the rectangle along x.
            y: Its two ends along y.
        """
        points = self.points
        return points[points["x"].between(min(x), max(x)) & points["y"].between(min(y), max(y))]

    def nearest(self, key: str, count: int = 24) -> pd.DataFrame:
        """Return a sample or an object and those that are most like it, the nearest first.

        The search is exact, and among the embeddings themselves, not their places on the map. Each
        row has its `distance` and, for vectors of 8 numbers or more, its cosine `similarity`.

        Args:
            key: The sample's id or, for embeddings of objects, the object's key.
            count: The most rows to return, itself included.

        Raises:
            SlicewiseError: If nothing has that key, or it has no vector.
        """
        embeddings = self._embeddings
        own = np.flatnonzero((embeddings.keys == key) & embeddings.known)
        if not len(own):
            noun = "object" if self.of_objects else "sample"
            raise SlicewiseError(f"There is no {noun} {quoted(key)} with an embedding here.")
        distances = embeddings.distances_to(embeddings.vectors[own[0]])[self._rows]
        first = np.lexsort((self._rows != own[0], distances))[:count]
        table = self._described(self._rows[first]).assign(distance=distances[first])
        if embeddings.length >= LEAST_LENGTH_SCALED:
            table["similarity"] = 1 - table["distance"] ** 2 / 2
        return table

    def counts(self, points: pd.DataFrame) -> Counts:
        """Count the units in a part of the map, and how many of them are broken or fixed.

        Args:
            points: Some rows of `points`, or a table that `within` or `nearest` returned.
        """
        rows = points.index.to_numpy()
        units, bad, fixed = (int(e[rows].sum()) for e in (self._units, self._bad, self._fixed))
        return Counts(units=units, bad=bad, fixed=fixed)

    def condition(self, points: pd.DataFrame) -> Listed:
        """Return a condition that lists a part of the map, which can be saved as a test case.

        Args:
            points: Some rows of `points`, or a table that `within` or `nearest` returned.
        """
        objects = points["object"].unique().tolist() if self.of_objects else None
        return Listed(points["id"].unique().tolist(), objects)

    def texts(self, points: pd.DataFrame) -> pd.Series | None:
        """Return the text of each point's sample, or None if the samples are not texts."""
        facts = columns_of(self._dataset)
        if (column := next(iter(facts.input_texts), facts.text_column)) is None:
            return None
        texts = facts.of_samples(column).iloc[self._owners[points.index]]
        return texts.set_axis(points.index)
