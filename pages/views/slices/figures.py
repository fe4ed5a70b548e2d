"""What the tabs of Slices that take any metric share: its selectbox, and their tables."""

from collections.abc import Sequence

import pandas as pd

from slicewise.core.tasks.metrics import Metric
from slicewise.pages.widgets import choices, tables

_WORDS = ("Group", "Between", "Period", "Slice", "Status", "Against the rest")


def choose_figure(figures: Sequence[Metric], usual: Metric, key: str) -> Metric:
    """Draw a selectbox of metrics whose choice the URL keeps under `key`, and return the choice."""
    by_key = {each.key: each for each in (*figures, usual)}
    labels = {name: each.label for name, each in by_key.items()}
    return by_key[choices.select("Metric", key, labels, usual.key, width=220)]


def show_figures(
    table: pd.DataFrame, name: str, shown: pd.DataFrame, models: Sequence[str] = ()
) -> None:
    """Draw a table whose figures are text already.

    Args:
        table: The data, for the download.
        name: The name of the download.
        shown: Its rows as text.
        models: The names of the baseline and the candidate, which head their columns.
    """
    names = dict(zip(("Baseline", "Candidate"), models, strict=False))
    columns = {n: tables.figure_column(names.get(n)) for n in shown.columns if n not in _WORDS}
    status = next((each for each in ("Status", "Against the rest") if each in shown), None)
    tables.show_table(table, name, shown=shown, columns=columns, status=status)
