"""Collecting the metrics and plots that a user's code gives for test cases and suites."""

from collections.abc import Sequence
from typing import Any

from slicewise.core.analysis.scoring.scope import Scope, Slice
from slicewise.core.model.plots import Plot
from slicewise.core.model.reported import entry
from slicewise.sdk.metrics import flattened


def cases_in(scope: Scope) -> list[Slice]:
    """Return the suite's test cases, plus a slice of all its samples if they leave any out."""
    names = dict.fromkeys([*scope.rules.cases, *scope.rules.must_pass])
    cases = [scope.slice_of(name) for name in names]
    held = set().union(*(each.samples.tolist() for each in cases))
    if not held.issuperset(scope.samples.tolist()):
        cases.append(scope.slice_of(None))
    return cases


class Reporting:
    """Collects the metrics and plots of one suite and its test cases, in one configuration."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._values: dict[str, dict[str, Any]] = {}
        self._plots: dict[str, list[Plot]] = {}
        self._better: dict[str, str] = {}

    def add(self, name: str, metrics: Any = None, plots: Sequence[Plot] | None = None) -> None:
        """Add metrics, as a dataclass or a dict, and plots to the slice with this name."""
        if metrics is not None:
            for key, value, better in flattened(metrics):
                self._values.setdefault(name, {})[key] = value
                if better:
                    self._better[key] = better
        if plots:
            self._plots.setdefault(name, []).extend(plots)

    def as_json(self) -> dict[str, Any]:
        """Return the slices' metrics and plots, and the metrics' directions, as JSON."""
        scope = self._scope
        slices = {
            name: entry(
                scope.dataset,
                scope.slice_of(name).samples,
                self._values.get(name, {}),
                self._plots.get(name, []),
            )
            for name in dict.fromkeys([*self._values, *self._plots])
        }
        return {"slices": slices, "better": self._better}
