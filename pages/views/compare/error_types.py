"""Why a model failed: its errors by type, and precision against recall for each class."""

import pandas as pd
import streamlit as st

from slicewise.charts.errors import error_costs, precision_recall
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.scoring.scope import On
from slicewise.pages.widgets import choices, tables
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.navigation import samples_button
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.text import plain

_ACROSS, _CURVES_AT_FIRST = 2, 4
_COUNTS = {"misses": "Misses", "false_alarms": "False alarms"}
_KINDS = {"misses": "Failed", "false_alarms": "False alarms"}
_SIDES = ("baseline", "candidate")
_TYPES_IN_WORDS = {
    "class": "wrong class",
    "location": "badly placed",
    "both": "wrong class and place",
    "background": "on no object",
    "missed": "not found",
}


def show_error_types(selection: Selection, comparison: Comparison, on: On) -> None:
    """Draw the cost and the count of each type of error, on the slice `on`."""
    table = comparison.error_types(on)
    metric = comparison.candidate.cost_metric
    assert table is not None and metric is not None
    if comparison.candidate.pass_iou is not None:
        metric += f" at IoU {comparison.candidate.pass_iou:g}"
    colours = selection.colours
    costs = [
        table[["type"]].assign(model=name, cost=table[f"{side} cost"])
        for name, side in zip(colours, _SIDES, strict=False)
    ]
    show_chart(error_costs, pd.concat(costs), colours, metric)
    shown = pd.DataFrame({"Type": table["type"], "Meaning": table["meaning"]})
    for key, label in _COUNTS.items():
        pairs = zip(table[f"baseline {key}"], table[f"candidate {key}"], strict=True)
        shown[label] = [f"{old:,} → {new:,}" if old or new else "" for old, new in pairs]
    columns = dict.fromkeys(_COUNTS.values(), tables.figure_column(help="Baseline → candidate"))
    tables.show_table(table, "error-types", shown=shown, columns=columns)
    counts = " The counts are at each model's threshold." if comparison.candidate.threshold else ""
    st.caption(
        f"A type's cost is the {metric} that a model would gain if that type alone were mended, "
        f"so the costs need not add up.{counts}"
    )
    for column, side, run in zip(st.columns(2), _SIDES, selection.chosen, strict=True):
        with column.container(border=True, gap=None, height="stretch"):
            st.markdown(f"**See the errors of {plain(selection.name(run))}**")
            _link_to_errors(table, side)


def _link_to_errors(table: pd.DataFrame, side: str) -> None:
    """Draw a button for each of one model's counts in a table of error types."""
    for row in table.to_dict("records"):
        for key, label in _COUNTS.items():
            if count := row[f"{side} {key}"]:
                samples_button(
                    f"{label}: {_TYPES_IN_WORDS.get(row['type'], row['type'])} ({count:,})",
                    key=f"{side}-{key}-{row['type']}",
                    show=_KINDS[key],
                    error=row["type"],
                    side=side,
                    paired="1",
                    **choices.slice_in_url(),
                )


def show_curves(selection: Selection, comparison: Comparison, on: On, worst: list[str]) -> None:
    """Draw both models' precision-recall curves for chosen classes, if the task has boxes.

    Args:
        selection: The selected runs.
        comparison: Their comparison.
        on: The slice to draw.
        worst: The classes to offer, the one that lost most first.
    """
    if not comparison.candidate.ious:
        return
    st.subheader("Precision and recall", anchor=False)
    left, right = st.columns([5, 1])
    with right:
        ious = {f"{iou:g}": f"{iou:g}" for iou in comparison.candidate.ious}
        iou = float(choices.select("IoU", "iou", ious, f"{comparison.candidate.pass_iou:g}"))
    colours, models = selection.colours, (comparison.baseline, comparison.candidate)
    each = {
        name: model.precision_recall(on, iou=iou)
        for name, model in zip(colours, models, strict=False)
    }
    curves = pd.concat(each, names=["model"]).reset_index("model")
    with_curves = set(curves["class"])
    offered = [name for name in worst if name in with_curves]
    with left:
        names = {name: name for name in offered}
        chosen = choices.multiselect("Classes", "classes", names, offered[:_CURVES_AT_FIRST])
    for at, name in enumerate(chosen):
        if at % _ACROSS == 0:
            row = st.columns(_ACROSS)
        own = curves[curves["class"] == name]
        with row[at % _ACROSS]:
            show_chart(precision_recall, own, colours, name)
    tables.offer_download(lambda: curves, "precision-recall")
