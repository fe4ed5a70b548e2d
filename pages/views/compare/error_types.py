"""Why a model failed: its errors by type, and precision against recall for each class."""

import pandas as pd
import streamlit as st

from slicewise.charts.errors import error_costs, precision_recall
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.scoring.scope import On
from slicewise.pages.widgets import choices, tables
from slicewise.pages.widgets.navigation import samples_button
from slicewise.pages.widgets.selection import Selection

_ACROSS = 3
_COUNTS = {"misses": "Misses", "false_alarms": "False alarms"}


def show_error_types(selection: Selection, comparison: Comparison, on: On) -> None:
    """Draw the cost in AP and the count of each type of detection error, on the slice `on`."""
    table = comparison.error_types(on)
    assert table is not None
    colours = selection.colours
    metric = f"AP at IoU {comparison.candidate.pass_iou:g}"
    costs = [
        table[["type"]].assign(model=name, cost=table[f"{side} cost"])
        for name, side in zip(colours, ("baseline", "candidate"), strict=False)
    ]
    left, right = st.columns([2, 3])
    left.altair_chart(error_costs(pd.concat(costs), colours, metric))
    shown = pd.DataFrame({"Type": table["type"], "Meaning": table["meaning"]})
    for key, label in _COUNTS.items():
        pairs = zip(table[f"baseline {key}"], table[f"candidate {key}"], strict=True)
        shown[label] = [f"{old:,} → {new:,}" if old or new else "" for old, new in pairs]
    with right:
        columns = dict.fromkeys(_COUNTS.values(), tables.figure_column(help="Baseline → candidate"))
        tables.show_table(table, "error-types", shown=shown, columns=columns)
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            st.caption("See the samples:", width="content")
            for kind in table["type"][table.filter(regex="misses|alarms").sum(axis=1) > 0]:
                samples_button(kind, slice=choices.get("slice"), error=kind)
    st.caption(
        f"A type's cost is the {metric} that a model would gain if that type alone were mended "
        "(TIDE), so the costs need not add up. The counts are at each model's threshold."
    )


def show_curves(selection: Selection, comparison: Comparison, on: On, worst: list[str]) -> None:
    """Draw both models' precision-recall curves for chosen classes, if the task has objects.

    Args:
        selection: The selected runs.
        comparison: Their comparison.
        on: The slice to draw.
        worst: The classes to offer, the one that lost most first.
    """
    if not comparison.candidate.has_objects:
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
    for at, name in enumerate(left.multiselect("Classes", offered, offered[:_ACROSS])):
        if at % _ACROSS == 0:
            row = st.columns(_ACROSS)
        own = curves[curves["class"] == name]
        row[at % _ACROSS].altair_chart(precision_recall(own, colours, name))
    tables.offer_download(lambda: curves, "precision-recall")
