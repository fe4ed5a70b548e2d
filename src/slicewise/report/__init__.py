"""`Report`: a result as one HTML file, as Markdown for a pull request, or as JUnit XML."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from slicewise.core.analysis.breakdown.gaps import Gaps
from slicewise.core.analysis.breakdown.timeline import Timeline
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.analysis.slices.discovery import Discovery
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.settings import CalibrationSettings

if TYPE_CHECKING:
    from slicewise.core.model.records import DecisionRecord

_GRAVEST_FIRST = ["fail", "undecided", "pass"]


@dataclass(frozen=True, eq=False)
class Report:
    """An evaluation, a comparison or a ranking, written out for people or for a CI system.

    Attributes:
        result: An evaluation, a comparison or a ranking. Or several comparisons or rankings of the
            same models, in different configurations.
        discover: Whether to list discovered slices, or the names of the attributes to search.
        decision: A recorded decision to show in the HTML.
        subtitle: A line of context, such as the suite and the dataset.
        calibration: How the HTML bins the scores for calibration.
        colours: The colours of the baseline and the candidate in the HTML, as `#rrggbb`. For a
            ranking, those of its models in their order.
        gaps: Gaps between groups to show, beside those that the rules limit.
        over_time: The timeline for the HTML. By default, the primary metric by the first column of
            dates, if there is one.
        slice_metric: The key of a further metric, on which the HTML tests the slices.
    """

    result: Evaluation | Comparison | Ranking | Sequence[Comparison] | Sequence[Ranking]
    _: KW_ONLY
    discover: bool | Sequence[str] = True
    decision: "DecisionRecord | None" = None
    subtitle: str = ""
    calibration: CalibrationSettings | None = None
    colours: Sequence[str] = ()
    gaps: Sequence[Gaps] = ()
    over_time: Timeline | None = None
    slice_metric: str | None = None

    def html(self) -> str:
        """Return the report as one HTML page, which opens offline and stays under 3 MB.

        Of several comparisons, it shows the one with the gravest verdict, and lists the others.

        Raises:
            SlicewiseError: If a colour is not written as `#rrggbb`, or `result` is an empty list.
        """
        if not all(re.fullmatch("#[0-9a-fA-F]{6}", each) for each in self.colours):
            raise SlicewiseError("A report's colours are written like #0f7fc4.")
        if rankings := self._rankings():
            from slicewise.report.ranking_page import ranking_as_html

            return ranking_as_html(rankings, self.subtitle, self.colours)
        from slicewise.report.page import as_html

        shown: Evaluation | Comparison
        others: list[Comparison] = []
        if isinstance(self.result, Evaluation):
            shown = self.result
        else:
            shown, *others = self._comparisons()
        return as_html(
            shown,
            self._discovery(shown),
            others,
            subtitle=self.subtitle,
            decision=self.decision,
            calibration=self.calibration,
            colours=self.colours,
            gaps=list(dict.fromkeys([*self.gaps, *shown.ruled_gaps])),
            timeline=self.over_time or _usual_timeline(shown),
            slice_metric=self.slice_metric,
        )

    def markdown(self) -> str:
        """Return a summary in Markdown that fits in a comment on a pull request.

        Raises:
            SlicewiseError: If the report is of one model alone.
        """
        from slicewise.report.markdown import as_markdown, rankings_as_markdown

        if rankings := self._rankings():
            return rankings_as_markdown(rankings, self.subtitle)
        found = {each: self._discovery(each) for each in self._comparisons()}
        return as_markdown(found, self.subtitle, self.gaps)

    def junit(self) -> str:
        """Return JUnit XML with a test for each check.

        A check that blocks a pass is a failure, and one that is open is skipped.

        Raises:
            SlicewiseError: If the report has no comparison.
        """
        from slicewise.report.junit import as_junit, rankings_as_junit

        if rankings := self._rankings():
            return rankings_as_junit(rankings)
        return as_junit({each: self._discovery(each) for each in self._comparisons()})

    def _discovery(self, result: Evaluation | Comparison) -> Discovery | None:
        if not self.discover:
            return None
        return result.discover(None if self.discover is True else self.discover)

    def _results(self) -> Sequence[Evaluation | Comparison | Ranking]:
        return self.result if isinstance(self.result, Sequence) else [self.result]

    def _rankings(self) -> list[Ranking]:
        return [each for each in self._results() if isinstance(each, Ranking)]

    def _comparisons(self) -> list[Comparison]:
        if not (every := [each for each in self._results() if isinstance(each, Comparison)]):
            raise SlicewiseError("This report needs a verdict, so it takes a comparison.")
        return sorted(every, key=lambda each: _GRAVEST_FIRST.index(each.verdict.outcome))


def _usual_timeline(result: Evaluation | Comparison) -> Timeline | None:
    """Return the timeline that nobody asked for, or None if there are no dates to make one of."""
    try:
        timeline = result.over_time()
    except SlicewiseError:
        return None
    return timeline if len(timeline) > 1 else None
