"""Results per class, and the confusion matrices."""

import pandas as pd
import streamlit as st

from slicewise.charts.confusion import MOST_CLASSES, confusion_matrix, most_confused
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.model.conditions import Condition, from_key, key_of
from slicewise.core.parallel import shared_cache
from slicewise.core.phrases import upper_first
from slicewise.pages.views.compare.error_types import show_curves
from slicewise.pages.widgets import tables
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.text import plain

_MOST_FIGURES = 9  # that fit in a window of 1024 pixels


def show_classes(selection: Selection, comparison: Comparison, on: Condition | None) -> None:
    """Draw the results per class and both confusion matrices, on the slice `on`."""
    table, confusions = _results(comparison, None if on is None else key_of(on))
    if table is not None:
        _show_table(selection, table)
        show_curves(selection, comparison, on, table["class"].tolist())
    if confusions:
        _show_confusions(selection, confusions)


@shared_cache(4)
def _results(
    comparison: Comparison, key: bytes | None
) -> tuple[pd.DataFrame | None, list[pd.DataFrame]]:
    """Return the table of classes and each model's confusions, on an encoded condition."""
    on = None if key is None else from_key(key)
    confusions = (model.confusion(on) for model in (comparison.baseline, comparison.candidate))
    return comparison.per_class(on), [each for each in confusions if each is not None]


def _show_table(selection: Selection, table: pd.DataFrame) -> None:
    words = "The class that lost most comes first. Old is the baseline, and changes are in points."
    figures = table.columns[2:]
    if len(figures) > _MOST_FIGURES:
        old = [name for name in figures if name.startswith("baseline ")]
        figures = figures.drop(old[1:])
        words += " The download has every old figure."
    st.caption(words)
    columns = {
        "class": st.column_config.TextColumn("Class", pinned=True),
        "count": tables.count_column(f"{selection.task.units.capitalize()}"),
    }
    for name in figures:
        kind = tables.points_column if name.endswith("change") else tables.percent_column
        short = name.replace("baseline ", "old ").replace("candidate ", "new ")
        short = "Change" if name.endswith("change") else short
        columns[name] = kind(upper_first(short), upper_first(name))
    shown = pd.concat([table.iloc[:, :2], table[figures] * 100], axis=1)
    tables.show_table(table, "classes", shown=shown, columns=columns)


def _show_confusions(selection: Selection, confusions: list[pd.DataFrame]) -> None:
    st.subheader("Confusion matrix", anchor=False)
    if selection.models()[0].ious:
        st.caption(
            "Each object counts once: as found, as the class of a false alarm on it, or as "
            "background if missed. The background row holds all other false alarms, of any type."
        )
    classes = most_confused(*confusions)
    if len(classes) == MOST_CLASSES:
        st.caption(f"The {MOST_CLASSES} classes of the commonest mistakes. The table has all.")
    ink = "#e6eaf0" if st.context.theme.type == "dark" else "#1b2430"
    for column, run, confusion in zip(st.columns(2), selection.chosen, confusions, strict=True):
        column.markdown(f"**{plain(selection.name(run))}**")
        with column:
            show_chart(confusion_matrix, confusion, classes, colour=selection.colour(run), ink=ink)
    as_table = st.expander("As a table", key="confusion-table", on_change="rerun")
    if as_table.open:
        with as_table:
            _show_pairs(confusions)


def _show_pairs(confusions: list[pd.DataFrame]) -> None:
    pairs = confusions[0].merge(confusions[1], on=["truth", "predicted"], how="outer").fillna(0)
    names = {
        "truth": "True",
        "predicted": "Predicted",
        "count_x": "Baseline",
        "count_y": "Candidate",
    }
    names |= {"weight_x": "Baseline, by weight", "weight_y": "Candidate, by weight"}
    pairs = pairs.rename(columns=names)
    pairs = pairs.astype({"Baseline": int, "Candidate": int})
    tables.show_table(pairs, "confusion")
