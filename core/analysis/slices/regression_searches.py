"""The searches for regressed slices in one comparison, each of which is run once."""

from collections.abc import Sequence

from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.slices.discovery import Discovery, regressions
from slicewise.core.analysis.slices.search import MOST_DEPTH, Scan
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.metrics import Metric


class RegressionSearches:
    """Runs discovery on two models, and keeps what each search found."""

    def __init__(self, pair: Pair, scope: Scope, task: Task, primary: Metric) -> None:
        self._pair, self._scope, self._task, self._primary = pair, scope, task, primary
        self._found: dict[object, Discovery] = {}

    def for_the_verdict(self) -> list[Discovery]:
        """Run the usual searches, and another on any attributes that the settings name."""
        named = self._pair.settings.discover_by
        return [*self.usual(MOST_DEPTH), *([self.among(named, MOST_DEPTH)] if named else [])]

    def usual(self, depth: int) -> list[Discovery]:
        """Search the usual attributes, and again without any clusters, which could crowd others."""
        searches = [self.among(None, depth)]
        if columns_of(self._scope.dataset).clusters:
            searches.append(self.among(None, depth, with_clusters=False))
        return searches

    def among(
        self, attributes: Sequence[str] | None, depth: int, *, with_clusters: bool = True
    ) -> Discovery:
        """Search some attributes, or with None the usual ones."""
        key = None if attributes is None else tuple(attributes), depth, with_clusters
        if key not in self._found:
            pair, scope, seed = self._pair, self._scope, self._pair.settings.seed
            scan = Scan(pair.models, scope, attributes, depth, seed, with_clusters=with_clusters)
            self._found[key] = regressions(scan, pair, scope, self._task, self._primary)
        return self._found[key]

    def adopt(self, other: "RegressionSearches") -> None:
        """Take over what was found for the same models and samples, with the same seed."""
        self._found |= other._found
