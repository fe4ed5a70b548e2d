"""The warning that a candidate fails on clusters which may only repeat its own answers."""

from collections.abc import Sequence

import numpy as np

from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.verdict.checks import Check
from slicewise.core.model.notes import warning
from slicewise.core.model.regions import has_region
from slicewise.core.percentages import percent_text

_MOST = 0.75


def warnings_of_a_leak(failures: Sequence[Check], pair: Pair, scope: Scope) -> list[str]:
    """Warn if the clusters that fail a candidate are little more than a list of its mistakes.

    Vectors from the candidate's own last layer make such clusters for any two models. So does a
    shortcut that it has really learnt, and nothing tells the two apart, so the failure stands.
    """
    model = pair.candidate
    inside = np.zeros(len(model.card.passed), dtype=bool)
    for check in failures:
        if check.kind == "discovered" and check.condition and has_region(check.condition):
            inside |= model.holds(scope.slice_of(check.condition))
    wrong = model.holds(scope.slice_of(None)) & ~model.card.passed
    is_worse_overall = (pair.broken - pair.fixed)[scope.samples].sum() > 0
    held = int((inside & wrong).sum())
    if is_worse_overall or held <= _MOST * max(inside.sum(), wrong.sum()):
        return []
    return [
        warning(
            f"The clusters that fail the candidate hold {percent_text(held / wrong.sum())} of its "
            "mistakes, and little else. Embeddings that come from the candidate itself have that "
            "effect, however good it is.",
            "If they do, embed the inputs with another model.",
        )
    ]
