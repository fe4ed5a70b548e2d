"""The gallery's items for the typical samples of discovered slices."""

from collections.abc import Sequence

import pandas as pd

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.gallery.items import Gallery, gallery_of
from slicewise.core.analysis.slices.discovery import Finding
from slicewise.core.model.conditions import Listed


def typical_items(
    result: Evaluation | Comparison, findings: Sequence[Finding]
) -> tuple[Gallery, list[pd.DataFrame]]:
    """Return one gallery of all the findings' typical samples, and each finding's items in it."""
    ids = {each.id for finding in findings for each in finding.explanation.typical}
    gallery = gallery_of(result, Listed(sorted(ids)))
    items, sheets = gallery.items, []
    for finding in findings:
        chosen = []
        for each in finding.explanation.typical:
            own = items[items["sample"] == each.sample]
            if each.object is not None:
                own = own[own["object"] == each.object]
            elif finding.kind == "false alarms":
                own = own[own["owner"] == gallery.lineup.candidate]
            chosen += own.index[:1].tolist()
        sheets.append(items.loc[chosen])
    return gallery, sheets
