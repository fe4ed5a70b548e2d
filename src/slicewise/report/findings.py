"""The report's discovered slices, each with what sets it apart and its typical samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.gallery.typical import typical_items
from slicewise.core.analysis.slices.discovery import Finding, where_and_what
from slicewise.report.figures import Example, examples_of
from slicewise.report.tables import line

_MOST_ILLUSTRATED, _MOST_EXAMPLES = 3, 3  # pictures make the file large and slow to write


@dataclass(frozen=True, slots=True)
class Explained:
    """One finding in the report.

    Attributes:
        sentence: What was found.
        summary: What sets its samples apart. It may be empty.
        examples: Its typical samples, for the first findings, where they have a picture or a text.
    """

    sentence: str
    summary: str
    examples: list[Example]


def explained(
    result: Evaluation | Comparison, findings: Sequence[Finding], colours: Sequence[str]
) -> list[Explained]:
    """Return a result's findings as the report shows them, given each model's colour."""
    if not findings:
        return []
    gallery, sheets = typical_items(result, findings[:_MOST_ILLUSTRATED])
    parts = []
    for at, finding in enumerate(findings):
        examples = []
        if at < len(sheets):
            items = sheets[at].head(_MOST_EXAMPLES)
            quotations = {each.sample: each.text for each in finding.explanation.typical}
            drawn = zip(items["sample"], examples_of(gallery, items, colours), strict=True)
            examples = [replace(each, text=line(quotations[n] or "")) for n, each in drawn]
        where, what = where_and_what(finding)
        shown = [each for each in examples if each.picture or each.text]
        parts.append(
            Explained(line(f"On {where}, {what}"), line(finding.explanation.summary), shown)
        )
    return parts
