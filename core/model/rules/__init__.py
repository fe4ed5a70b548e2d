"""The rules that a candidate model must meet: margins, limits, test cases and accepted losses.

Rules are plain data, so a suite can store them and a TOML file can hold them.
"""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Annotated, Any, Literal, get_args

import msgspec

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Condition
from slicewise.core.model.rules.document import as_document, as_toml, read_document, read_toml
from slicewise.core.model.rules.domain import Domain
from slicewise.core.model.settings import (
    COSTS,
    Cost,
    Settings,
    check_choice,
    check_margin,
    checked_cost,
)
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import quoted
from slicewise.core.readers.files.source import Source

ALL_SAMPLES = "All samples"
EVERY_SLICE = "*"
SAFEGUARD_WIDTH = 0.05

_LONGEST_REASON = 1000
_SLACK = 0.15  # a later loss may exceed an accepted one by this share of it

SliceBy = Sequence[str | Sequence[str]]  # each entry is a column, or columns to combine
_Samples = Literal["all", "cases"]
_Name = Annotated[str, msgspec.Meta(min_length=1)]


@dataclass(frozen=True, slots=True)
class Margin:
    """The largest loss against the baseline that is tolerated in one metric.

    Attributes:
        metric: The key of the metric.
        margin: For a rate, the absolute loss, so that 0.01 is one point. For any other metric, the
            loss as a share of the baseline's value.
        slice: The name of the slice that it applies to. None means the whole suite, and "*" means
            the whole suite and every slice.

    Raises:
        SlicewiseError: If the margin is negative or not finite.
    """

    metric: str
    margin: float
    slice: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.margin < math.inf:
            raise SlicewiseError(
                f"The margin of {quoted(self.metric)} cannot be {self.margin:g}. Give 0 or more."
            )


@dataclass(frozen=True, slots=True)
class Limit:
    """Bounds on one of the candidate's metrics, which apply whatever the baseline scores.

    Attributes:
        metric: The key of the metric.
        least: The lowest value that is allowed, if any.
        most: The highest value that is allowed, if any.
        slice: The name of the slice that it applies to. None means the whole suite, and "*" means
            the whole suite and every slice.

    Raises:
        SlicewiseError: If no bound is given, one is not finite, or `least` is above `most`.
    """

    metric: str
    least: float | None = field(default=None, kw_only=True)
    most: float | None = field(default=None, kw_only=True)
    slice: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        ends = [end for end in (self.least, self.most) if end is not None]
        if not ends or not all(map(math.isfinite, ends)) or ends != sorted(ends):
            raise SlicewiseError(
                f"The limit on {quoted(self.metric)} needs a least value, a most, or both in order."
            )


@dataclass(frozen=True, slots=True)
class GapLimit:
    """Bounds on the gap in a metric between the values of a column.

    Bounds are in the metric's own units, so that for a rate 0.05 is five points.

    Attributes:
        column: The column whose values are the groups.
        metric: The key of the metric, or `selection_rate`, `error_rate` or `ece`.
        most: The widest gap that the candidate may have, at any sample size.
        growth: How much wider than the baseline's the gap between any two values may be.
        values: The values to compare. By default, all that have enough samples.

    Raises:
        SlicewiseError: If no bound is given, one is negative or not finite, or one value is named.
    """

    column: str
    metric: str
    _: KW_ONLY
    most: float | None = None
    growth: float | None = None
    values: Sequence[str] = ()

    def __post_init__(self) -> None:
        named = [self.values] if isinstance(self.values, str) else self.values
        object.__setattr__(self, "values", tuple(dict.fromkeys(map(str, named))))
        rule = f"The rule on the gap in {quoted(self.metric)} by {quoted(self.column)}"
        bounds = [each for each in (self.most, self.growth) if each is not None]
        if not bounds or not all(0 <= each < math.inf for each in bounds):
            raise SlicewiseError(f"{rule} needs a most, a growth or both, each 0 or more.")
        if len(self.values) == 1:
            raise SlicewiseError(f"{rule} names one value. Name two or more, or none for all.")


@dataclass(frozen=True, slots=True)
class AcceptedLoss:
    """A loss that no longer fails a margin or a safeguard, as long as it stays about this size.

    Attributes:
        metric: The key of the metric.
        slice: The name of the slice, class or discovered slice. None for the whole suite.
        baseline: The value before the loss.
        candidate: The value after it.
        reason: Why it is accepted. It is shown with the verdict.

    Raises:
        SlicewiseError: If the reason is empty or over 1,000 characters, or a value is not finite.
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
        """Return whether this acceptance also covers a newly measured loss.

        The new loss must be no larger than the accepted one, and must end at a value that is no
        worse, each to within 15% of the accepted loss. Without the second condition, every release
        could lose as much again.

        Args:
            baseline: The metric's value before the new loss.
            candidate: Its value after the new loss.
            higher_is_better: The direction of the metric.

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
    """Everything that a candidate is checked against before it may replace the baseline.

    Its fields are the keys of a rules file. Rules refer to a slice by the name of its test case, or
    by a name such as `weather = rain` if `slice_by` makes it. Two sets of rules are equal if
    `to_dict` gives the same for both.

    Attributes:
        metric: The key of the primary metric. By default the task chooses it.
        margin: The loss that is tolerated in the primary metric, on the suite and on every slice.
        false_positive_cost: What a false positive costs: a number, or the name of a column.
        miss_cost: The same for a miss. With both, there is the metric `expected_cost`.
        group_by: A metadata column whose samples tend to fail together, such as a video's id.
        exact: Whether the suite is the whole population rather than a sample of one, so that no
            confidence intervals apply. By default this is so only for batches.
        samples: "cases" keeps only the samples that are in a test case, and "all" keeps every one.
        slice_by: Columns, or lists of columns to combine. Each value makes a slice.
        required: The slices that must be shown to be no worse.
        reference: The slices that thresholds are set on. By default they are set on all samples.
        cases: The test cases: a condition for each name.
        must_pass: Test cases in which a single mistake fails the candidate.
        margins: Margins on further metrics or on single slices.
        limits: Bounds on the candidate's own metrics.
        gaps: Bounds on the gaps between groups, and on their growth.
        coverage: The operating conditions that the suite should cover.
        safeguards: Whether a large, demonstrated loss fails the candidate even where no other rule
            names that metric or slice.
        safeguard_width: The loss in a rate that the safeguards count as large.
        accepted: The losses that no longer fail a margin or a safeguard.

    Raises:
        SlicewiseError: If a value is out of range, a test case has a reserved or repeated name, or
            a metric has two margins on one slice.
    """

    # To add a rule, add a field. Its "words" name it in messages, and `document.py` works out how
    # to check, read and write it from its type and the rest of its metadata.
    metric: str | None = field(
        default=None, metadata={"words": "primary metric", "file_type": _Name | None}
    )
    margin: float = field(default=0.01, metadata={"words": "margin", "always_written": True})
    false_positive_cost: Cost | None = field(
        default=None, metadata={"words": "cost of a false positive", "file_type": Cost | None}
    )
    miss_cost: Cost | None = field(
        default=None, metadata={"words": "cost of a miss", "file_type": Cost | None}
    )
    group_by: str | None = field(
        default=None, metadata={"words": "grouping", "file_type": _Name | None}
    )
    exact: bool | None = field(default=None, metadata={"words": "choice of exact tests"})
    samples: _Samples | None = field(
        default=None,
        metadata={"words": "choice of samples", "file_type": _Samples, "file_default": "all"},
    )
    slice_by: SliceBy = field(default=(), metadata={"words": "slices"})
    required: Sequence[str] = field(default=(), metadata={"words": "required slices"})
    reference: Sequence[str] = field(default=(), metadata={"words": "reference slices"})
    cases: Mapping[str, Condition] = field(default_factory=dict, metadata={"words": "test cases"})
    must_pass: Mapping[str, Condition] = field(
        default_factory=dict, metadata={"words": "must-pass samples"}
    )
    margins: Sequence[Margin] = field(default=(), metadata={"words": "further margins"})
    limits: Sequence[Limit] = field(default=(), metadata={"words": "limits"})
    gaps: Sequence[GapLimit] = field(default=(), metadata={"words": "limits on gaps"})
    coverage: Domain | None = field(default=None, metadata={"words": "coverage"})
    safeguards: bool = field(default=True, metadata={"words": "safeguards"})
    safeguard_width: float = field(
        default=SAFEGUARD_WIDTH, metadata={"words": "width of the safeguards"}
    )
    accepted: Sequence[AcceptedLoss] = field(default=(), metadata={"words": "accepted losses"})

    def __post_init__(self) -> None:
        check_margin(self.margin)
        for name in COSTS:
            object.__setattr__(self, name, checked_cost(getattr(self, name)))
        if (self.false_positive_cost is None) != (self.miss_cost is None):
            lacking = "a miss" if self.miss_cost is None else "a false positive"
            raise SlicewiseError(f"Give the cost of {lacking} too: a number, or a column.")
        if self.false_positive_cost == self.miss_cost == 0:
            raise SlicewiseError("Both costs are 0, so no mistake would count. Raise one of them.")
        if not 0 <= self.safeguard_width < 1:
            raise SlicewiseError(
                f"A safeguard width of {self.safeguard_width:g} cannot be used. It runs from 0 to "
                "below 1: 0.05 is five points."
            )
        check_choice("choice of samples", self.samples or "all", get_args(_Samples))
        for kind, names in (("required", self.required), ("reference", self.reference)):
            listed = [names] if isinstance(names, str) else names
            object.__setattr__(self, kind, tuple(dict.fromkeys(listed)))
        object.__setattr__(self, "slice_by", tuple(combinations(self.slice_by)))
        if reserved := {ALL_SAMPLES, EVERY_SLICE} & {*self.cases, *self.must_pass}:
            raise SlicewiseError(f"A test case cannot be called {min(reserved)!r}. Rename it.")
        for name in self.cases.keys() & self.must_pass.keys():
            if self.cases[name] != self.must_pass[name]:
                raise SlicewiseError(f"Two test cases are called {quoted(name)}. Rename one.")
        places = [(each.metric, each.slice or ALL_SAMPLES) for each in self.margins]
        if repeated := [place for place in places if places.count(place) > 1]:
            metric, name = repeated[0]
            raise SlicewiseError(f"{quoted(metric)} has two margins on {quoted(name)}. Keep one.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def _key(self) -> str:
        return json.dumps(self.to_dict())

    def accepting(self, losses: Sequence[AcceptedLoss]) -> "Rules":
        """Return a copy of these rules that also accepts `losses`.

        Each replaces any accepted loss of the same metric and slice.
        """
        every = {(loss.metric, loss.slice): loss for loss in (*self.accepted, *losses)}
        return replace(self, accepted=tuple(every.values()))

    @staticmethod
    def load(file: str | os.PathLike[str] | Source) -> "Rules":
        """Read rules from a TOML file, given as a path or as a `Source`.

        Raises:
            InputError: If the file cannot be read, or its rules are not valid.
        """
        return read_toml(Rules, file if isinstance(file, Source) else Source.open(file))

    def to_dict(self) -> dict[str, Any]:
        """Return the rules as plain JSON, with the keys of a rules file."""
        return as_document(Rules, self)

    def to_toml(self) -> str:
        """Return the rules as the text of a TOML file, which `load` reads back."""
        return as_toml(self.to_dict(), CASE_KEYS)


# The keys whose value is a table of test cases by name.
CASE_KEYS = tuple(each.name for each in fields(Rules) if each.type == Mapping[str, Condition])


def from_document(document: Mapping[str, Any]) -> Rules:
    """Build rules from a document, such as `Rules.to_dict` returns.

    Raises:
        SlicewiseError: If a key is unknown or missing, or a value cannot be used.
    """
    return read_document(Rules, document)


def overridden(rules: Rules, settings: Settings) -> Rules:
    """Return the rules with the settings' metric, margin, costs and grouping, where set.

    A `group_by` of "" in the settings turns grouping off.
    """
    names = (*COSTS, "metric", "margin", "group_by")
    given = {name: value for name in names if (value := getattr(settings, name)) is not None}
    if "group_by" in given:
        given["group_by"] = given["group_by"] or None
    return replace(rules, **given) if given else rules  # new rules take long to check and compare


def combinations(slice_by: SliceBy) -> list[tuple[str, ...]]:
    """Return each entry of `slice_by` as a tuple of columns, without repeats or empty entries."""
    entries = [slice_by] if isinstance(slice_by, str) else slice_by
    as_tuples = (
        (entry,) if isinstance(entry, str) else tuple(dict.fromkeys(entry)) for entry in entries
    )
    return list(dict.fromkeys(columns for columns in as_tuples if columns))
