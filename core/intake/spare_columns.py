"""Reports the columns of a model's file that go unused, because the stored dataset lacks them."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, ratio
from slicewise.core.messages import option_hint
from slicewise.core.model.conditions import sliceable_columns, value_text
from slicewise.core.model.data import Dataset, Inferences, Status
from slicewise.core.model.rules import SAFEGUARD_WIDTH
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.metadata import metadata_frame
from slicewise.core.readers.columns.roles import is_named_like_an_outcome, is_role_name
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.tables.table import UNNAMED_INDEX
from slicewise.core.tasks import judge, task_for

_LEAST_Z = 4  # standard errors; high, because a column may have hundreds of values to test


def report_spare_columns(
    dataset: Dataset, inferences: Inferences, findings: Findings, in_use: Collection[str]
) -> None:
    """Note the unused columns of a model's file, and record a doubt if one shows a weak spot.

    Together with new ground truth, such columns would become metadata. But a model's file never
    changes a stored dataset, so discovery cannot search them, and a regression there would go
    unseen.

    Args:
        dataset: The stored dataset.
        inferences: What was read from the model's file.
        findings: The findings of that file.
        in_use: The columns that the same import adds as metadata, or reads for another model.
    """
    table, places = findings.table, findings.places
    if table is None or places is None:
        return
    used = {*findings.outputs, *findings.roles.values(), *dataset.metadata.columns, UNNAMED_INDEX}
    names = [name for name in table.columns if name not in used and not is_role_name(name)]
    names = [name for name in names if name not in in_use and not is_named_like_an_outcome(name)]
    spare = metadata_frame(table, names, places, len(dataset))
    if not (sliceable := list(sliceable_columns(spare))):
        return
    findings.note(f"the stored dataset has no column {examples(sliceable)}, so that is not used.")
    units, passed = _units_and_passes(dataset, inferences)
    for name in sliceable:
        if weakest := _weak_value(spare[name], units, passed):
            findings.doubt(
                "unused-column",
                f"It is weak where its column {quoted(name)} is {quoted(weakest)}. The stored "
                "dataset lacks that column, so a loss there would go unseen.",
                "Give the file as metadata too" + option_hint("--metadata", "FILE") + ".",
            )
            return


def _units_and_passes(dataset: Dataset, inferences: Inferences) -> tuple[Floats, Floats]:
    """Return how many units each sample has, and how many of them the model passes."""
    outcomes = judge(dataset, inferences)
    inferred = outcomes.status == Status.INFERRED
    card = task_for(outcomes.configuration).scorecard(
        outcomes, np.flatnonzero(inferred), None, None
    )
    units = np.bincount(card.unit_sample, minlength=len(dataset)) * inferred
    passed = np.bincount(card.unit_sample, weights=card.passed, minlength=len(dataset)) * inferred
    return units.astype(np.float64), passed.astype(np.float64)


def _weak_value(cells: pd.Series, units: Floats, passed: Floats) -> str | None:
    """Return a value of a column at which the pass rate is clearly below average, if any."""
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    counts = np.bincount(codes, units)
    overall = float(ratio(passed.sum(), units.sum()))
    gaps = overall - ratio(np.bincount(codes, passed), counts)
    is_weak = (gaps > SAFEGUARD_WIDTH) & (gaps**2 * counts > _LEAST_Z**2 * overall * (1 - overall))
    return value_text(values[int(np.argmax(is_weak))]) if is_weak.any() else None
