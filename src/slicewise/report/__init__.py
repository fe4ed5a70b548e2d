"""`Report`: a result as one HTML file, as Markdown for a pull request, or as JUnit XML."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.slices.discovery import Discovery
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.settings import CalibrationSettings

if TYPE_CHECKING:
    from slicewise.core.model.records import DecisionRecord

_GRAVEST_FIRST = ["fail", "undecided", "pass"]


@dataclass(frozen=True, eq=False)
class Report:
    """An evaluation or a comparison, written out for people or for a CI system.

    Attributes:
        result: An evaluation, a comparison, or several comparisons of one pair of models in
            different configurations.
        discover: Whether to list discovered slices, or the names of the attributes to search.
        decision: A recorded decision to show in the HTML.
        subtitle: A line of context, such as the suite and the dataset.
        calibration: How the HTML bins the scores for calibration.
        colours: The colours of the baseline and the candidate in the HTML, as `#rrggbb`.
    """

    result: Evaluation | Comparison | Sequence[Comparison]
    _: KW_ONLY
    discover: bool | Sequence[str] = True
    decision: "DecisionRecord | None" = None
    subtitle: str = ""
    calibration: CalibrationSettings | None = None
    colours: Sequence[str] = ()

    def html(self) -> str:
        """Return the report as one HTML page, which opens offline and stays under 3 MB.

        Of several comparisons, it shows the one with the gravest verdict, and lists the others.

        Raises:
            SlicewiseError: If a colour is not written as `#rrggbb`, or `result` is an empty list.
        """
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
        )

    def markdown(self) -> str:
        """Return a summary in Markdown that fits in a comment on a pull request.

        Raises:
            SlicewiseError: If the report has no comparison.
        """
        from slicewise.report.markdown import as_markdown

        return as_markdown({c: self._discovery(c) for c in self._comparisons()}, self.subtitle)

    def junit(self) -> str:
        """Return JUnit XML with a test for each check.

        A check that blocks a pass is a failure, and one that is open is skipped.

        Raises:
            SlicewiseError: If the report has no comparison.
        """
        from slicewise.report.junit import as_junit

        return as_junit({each: self._discovery(each) for each in self._comparisons()})

    def _discovery(self, result: Evaluation | Comparison) -> Discovery | None:
        if not self.discover:
            return None
        return result.discover(None if self.discover is True else self.discover)

    def _comparisons(self) -> list[Comparison]:
        if isinstance(self.result, Evaluation) or not self.result:
            raise SlicewiseError("This report needs a verdict, so it takes a comparison.")
        every = [self.result] if isinstance(self.result, Comparison) else self.result
        return sorted(every, key=lambda each: _GRAVEST_FIRST.index(each.verdict.outcome))
