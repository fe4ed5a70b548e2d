"""The tables of tested slices that the Slices screen shows, kept between clicks."""

from collections.abc import Mapping

import pandas as pd

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.model.conditions import from_key
from slicewise.core.model.data import OBJECT
from slicewise.core.model.periods import PERIODS
from slicewise.core.parallel import shared_cache
from slicewise.core.readers.columns.roles import is_named_like_an_output
from slicewise.pages.widgets.selection import Selection

_FEW_VALUES = 12


def first_to_explore(offered: Mapping[str, int]) -> str | None:
    """Return the last column with few values: metadata comes after the true class.

    One that is named like a model's output, such as a band of its scores, is the last resort.
    """
    few = [name for name, values in offered.items() if values <= _FEW_VALUES]
    few.sort(key=lambda name: not is_named_like_an_output(name))
    own = (name for name in reversed(few) if not name.startswith(OBJECT))
    return next((name for name in own if name.rpartition(".")[2] not in PERIODS), None)


@shared_cache(8)
def tested_slices(
    result: Evaluation | Comparison,
    metric: str | None,
    columns: tuple[str, ...],
    among: bytes | None,
) -> pd.DataFrame:
    """Return a table of slices with their tests. Callers share it, and must not change it.

    Args:
        result: One model, or two.
        metric: The key of the metric to test, or None for the usual one.
        columns: The columns to slice by together. With none, the suite's slices are tested.
        among: For one model, the key of a condition that the samples must meet.
    """
    slice_by = [columns] if columns else []
    if isinstance(result, Evaluation) and among is not None:
        on = from_key(among)
        return result.slices_on(metric, slice_by, on) if metric else result.slices_by(slice_by, on)
    if metric:
        return result.slices_on(metric, slice_by)
    return result.slices_by(slice_by) if columns else result.slices


def prepare_slices(selection: Selection) -> None:
    """Test the slices that Slices opens on now, while the user reads the verdict.

    Those of a column are left until then if they take no resampling.
    """
    comparison, run, column = selection.comparison(), selection.candidate, None
    if not comparison.slice_names and not comparison.primary.is_pass_rate:
        offered = selection.workspace.datasets.slice_columns(run.dataset, run.dataset_version)
        column = first_to_explore(offered)
    tested_slices(comparison, None, (column,) if column else (), None)
