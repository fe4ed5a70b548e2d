"""`Weighting`: what a result says of the sample weights behind it."""

from dataclasses import asdict, dataclass
from typing import Any

from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.phrases import counted, quoted
from slicewise.core.stats.weighting import effective_count


@dataclass(frozen=True, slots=True, kw_only=True)
class Weighting:
    """The sample weights that a result's metrics are weighted by.

    Attributes:
        column: The name of the dataset's column of weights.
        effective_samples: Kish's effective size: how many unweighted samples they are worth.
        weightless_samples: The number of samples whose weight is 0.
    """

    column: str
    effective_samples: int
    weightless_samples: int

    @classmethod
    def of(cls, scope: Scope) -> "Weighting | None":
        """Return the weighting of a scope's samples, or None if its dataset has no weights."""
        column, weights = scope.dataset.weight_column, scope.dataset.weights
        if column is None or weights is None:
            return None
        own = weights[scope.samples]
        return cls(
            column=column,
            effective_samples=effective_count(own),
            weightless_samples=int((own == 0).sum()),
        )

    @property
    def label(self) -> str:
        """A few words for a heading: "weighted by 'amount'"."""
        return f"weighted by {quoted(self.column)}"

    @property
    def note(self) -> str:
        """What the weights do and do not change, in a few sentences."""
        note = (
            f"Every metric is {self.label}. The samples are worth "
            f"{self.effective_samples:,} unweighted ones. Counts of samples stay counts."
        )
        if self.weightless_samples:
            note += (
                f" The weight is 0 for {counted(self.weightless_samples, 'sample')}, which no "
                "metric sees, though must-pass rules and the check for missing inferences do."
            )
        return note


def samples_in_words(count: int, weighting: Weighting | None) -> str:
    """Return the number of samples for a heading, with what they are weighted by, if anything."""
    samples = counted(count, "sample")
    return samples if weighting is None else f"{samples}, {weighting.label}"


def weighting_as_json(weighting: Weighting | None) -> dict[str, Any]:
    """Return the entry `weights` of a result's JSON, or no entry if it is unweighted."""
    return {} if weighting is None else {"weights": asdict(weighting)}
