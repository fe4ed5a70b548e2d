"""What a candidate is held to. Rules are data: a suite stores them, and a TOML file holds them."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

from slicewise.core.conditions import Condition
from slicewise.core.errors import SlicewiseError
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import quoted
from slicewise.core.readers.source import Source
from slicewise.core.rules.domain import Domain
from slicewise.core.settings import Settings, check_choice, check_margin

ALL_SAMPLES = "All samples"
EVERY_SLICE = "*"
SAFEGUARD_WIDTH = 0.05

_LONGEST_REASON = 1000
_SLACK = 0.15  # of an accepted loss, by which a later one may exceed it

SliceBy = Sequence[str | Sequence[str]]  # each entry is a column, or columns to combine


@dataclass(frozen=True, slots=True)
class Margin:
    """The loss tolerated in one metric: in points of a rate, else as a share of the baseline's."""

    metric: str
    margin: float
    slice: str | None = None  # None for the whole suite; "*" for that and every slice

    def __post_init__(self) -> None:
        if not 0 <= self.margin < math.inf:
            raise SlicewiseError(
                f"The margin of {quoted(self.metric)} cannot be {self.margin:g}. Give 0 or more."
            )


@dataclass(frozen=True, slots=True)
class Limit:
    """Bounds on a figure of the candidate, whatever the baseline does."""

    metric: str
    least: float | None = field(default=None, kw_only=True)
    most: float | None = field(default=None, kw_only=True)
    slice: str | None = field(default=None, kw_only=True)  # as for a Margin

    def __post_init__(self) -> None:
        ends = [end for end in (self.least, self.most) if end is not None]
        if not ends or not all(map(math.isfinite, ends)) or ends != sorted(ends):
            raise SlicewiseError(
                f"The limit on {quoted(self.metric)} needs a least value, a most, or both in order."
            )


@dataclass(frozen=True, slots=True)
class AcceptedLoss:
    """A loss that no longer fails a margin or a safeguard, as long as it stays about this size.

    Attributes:
        metric: The key of the metric.
        slice: The name of the slice, class or discovered slice. None for the whole suite.
        baseline: The value before the loss.
        candidate: The value after it.
        reason: Why it is accepted. It is shown with the verdict.
    """

    metric: str
    _: KW_ONLY
    slice: str | None = None
    baseline: float
    candidate: float
    reason: str

    def __post_init__(self) -> None:
        if not 0 < len(self.reason.strip()) <= _LONGEST_REASON:
            raise SlicewiseError(
                f"Give the reason for accepting the loss, in up to {_LONGEST_REASON:,} characters."
            )
        if not math.isfinite(self.baseline - self.candidate):
            raise SlicewiseError(f"The accepted loss of {quoted(self.metric)} needs two numbers.")

    def covers(self, baseline: float, candidate: float, *, higher_is_better: bool) -> bool:
        """Whether a loss is hardly larger than this one, and ends hardly lower.

        The second matters, or each release could lose as much again.

        >>> rule = AcceptedLoss("recall", baseline=0.9, candidate=0.6, reason="Retired class")
        >>> [rule.covers(*pair, higher_is_better=True) for pair in [(0.9, 0.58), (0.6, 0.3)]]
        [True, False]
        """
        sign = 1 if higher_is_better else -1
        accepted = sign * (self.baseline - self.candidate)
        slack = _SLACK * accepted
        is_no_larger = sign * (baseline - candidate) <= accepted + slack
        return is_no_larger and sign * (self.candidate - candidate) <= slack


@dataclass(frozen=True, kw_only=True, eq=False)
class Rules:
    """A slice is named as its test case is, or like `weather = rain` if `slice_by` makes it."""

    margin: float = 0.01  # in the primary metric, on the suite and on every slice
    group_by: str | None = None  # a metadata column whose samples fail together
    exact: bool | None = None  # no sample of anything, so no intervals; by default only for batches
    samples: Literal["all", "cases"] | None = None  # "cases" holds only those in a test case
    slice_by: SliceBy = ()
    required: Sequence[str] = ()  # slices that must be shown to be no worse
    reference: Sequence[str] = ()  # the slices that thresholds are set on; by default, all samples
    cases: Mapping[str, Condition] = field(default_factory=dict)
    must_pass: Mapping[str, Condition] = field(default_factory=dict)  # one mistake fails
    margins: Sequence[Margin] = ()
    limits: Sequence[Limit] = ()
    coverage: Domain | None = None
    safeguards: bool = True  # fail any large loss that is shown, in what no other rule names
    safeguard_width: float = SAFEGUARD_WIDTH  # the loss in a rate that is large
    accepted: Sequence[AcceptedLoss] = ()

    def __post_init__(self) -> None:
        check_margin(self.margin)
        if not 0 <= self.safeguard_width < 1:
            raise SlicewiseError(
                f"A safeguard width of {self.safeguard_width:g} cannot be used. It runs from 0 to "
                "below 1: 0.05 is five points."
            )
        check_choice("choice of samples", self.samples or "all", ("all", "cases"))
        for kind, names in (("required", self.required), ("reference", self.reference)):
            listed = [names] if isinstance(names, str) else names
            object.__setattr__(self, kind, tuple(dict.fromkeys(listed)))
        object.__setattr__(self, "slice_by", tuple(combinations(self.slice_by)))
        for reserved in {ALL_SAMPLES, EVERY_SLICE} & {*self.cases, *self.must_pass}:
            raise SlicewiseError(f"A test case cannot be called {reserved!r}. Rename it.")
        for name in self.cases.keys() & self.must_pass.keys():
            if self.cases[name] != self.must_pass[name]:
                raise SlicewiseError(f"Two test cases are called {quoted(name)}. Rename one.")
        places = [(each.metric, each.slice or ALL_SAMPLES) for each in self.margins]
        for metric, name in (place for place in places if places.count(place) > 1):
            raise SlicewiseError(f"{quoted(metric)} has two margins on {quoted(name)}. Keep one.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def _key(self) -> str:
        return json.dumps(self.to_dict())

    def accepting(self, losses: Sequence[AcceptedLoss]) -> "Rules":
        """Return these rules with more accepted losses. Each replaces one of the same figure."""
        every = {(loss.metric, loss.slice): loss for loss in (*self.accepted, *losses)}
        return replace(self, accepted=tuple(every.values()))

    @staticmethod
    def load(file: str | os.PathLike[str] | Source) -> "Rules":
        """Read a TOML file."""
        from slicewise.core.rules.document import read_rules

        return read_rules(file if isinstance(file, Source) else Source.open(file))

    def to_dict(self) -> dict[str, Any]:
        """What the TOML file holds, as plain JSON."""
        from slicewise.core.rules.document import as_document

        return as_document(self)

    def to_toml(self) -> str:
        from slicewise.core.rules.document import as_toml

        return as_toml(self.to_dict())


def overridden(rules: Rules, settings: Settings) -> Rules:
    """A margin or a grouping in the settings wins over that of the rules."""
    return replace(
        rules,
        margin=rules.margin if settings.margin is None else settings.margin,
        group_by=rules.group_by if settings.group_by is None else settings.group_by or None,
    )


def combinations(slice_by: SliceBy) -> list[tuple[str, ...]]:
    entries = [slice_by] if isinstance(slice_by, str) else slice_by
    listed = (
        (entry,) if isinstance(entry, str) else tuple(dict.fromkeys(entry)) for entry in entries
    )
    return list(dict.fromkeys(columns for columns in listed if columns))
