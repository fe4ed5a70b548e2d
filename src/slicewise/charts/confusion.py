"""The confusion matrix."""

import altair as alt
import pandas as pd

from slicewise.charts.style import rate_tooltip
from slicewise.core.readers.columns.labels import in_natural_order

MOST_CLASSES = 15
_MOST_WRITTEN = 99_999  # larger counts, as of pixels, overflow their cells, so shares are written


def most_confused(*confusions: pd.DataFrame) -> list[str]:
    """Return the classes to draw: all if they fit, else those of the commonest mistakes."""
    cells = pd.concat(confusions)
    ranked = cells.assign(right=cells["truth"] == cells["predicted"]).sort_values(
        ["right", "count"], ascending=[True, False], kind="stable"
    )
    names = list(dict.fromkeys(ranked[["truth", "predicted"]].to_numpy().ravel().tolist()))
    return sorted(in_natural_order(names[:MOST_CLASSES]), key=lambda name: name.startswith("("))


def confusion_matrix(
    confusion: pd.DataFrame, classes: list[str], *, colour: str, ink: str
) -> alt.LayerChart:
    """Draw a confusion matrix, with each cell shaded by its share of the true class.

    Args:
        confusion: The `count` of each pair of `truth` and `predicted`. If it has their `weight`
            too, the shares are of that.
        classes: The classes to draw, in order.
        colour: The colour of the cells.
        ink: The colour of the numbers.
    """
    size = "weight" if "weight" in confusion else "count"
    cells = confusion.assign(
        share=confusion[size] / confusion.groupby("truth")[size].transform("sum")
    )
    cells = cells[cells["truth"].isin(classes) & cells["predicted"].isin(classes)]
    scale = alt.Scale(domain=classes, paddingInner=0.06)
    angle = 0 if max(map(len, classes), default=0) * len(classes) <= 50 else -45
    base = alt.Chart(cells).encode(
        x=alt.X(
            "predicted:N",
            title="Predicted",
            scale=scale,
            axis=alt.Axis(labelAngle=angle, labelOverlap=False),
        ),
        y=alt.Y("truth:N", title="True", scale=scale, axis=alt.Axis(labelOverlap=False)),
        tooltip=[
            alt.Tooltip("truth:N", title="True"),
            alt.Tooltip("predicted:N", title="Predicted"),
            alt.Tooltip("count:Q", title="Count", format=","),
            rate_tooltip(
                cells,
                "share",
                "Share of the true class" + (", by weight" if size == "weight" else ""),
            ),
        ],
    )
    # The square root lets a mistake made one time in fifty show beside the diagonal.
    shade = alt.Scale(type="sqrt", domain=[0, 1], range=[0.04, 0.7])
    text = alt.Text("count:Q", format=",")
    if confusion["count"].max() > _MOST_WRITTEN:
        text = alt.Text("share:Q", format=".0%")
    return alt.LayerChart(
        layer=[
            base.mark_rect(color=colour, cornerRadius=2).encode(
                opacity=alt.Opacity("share:Q", scale=shade, legend=None)
            ),
            base.mark_text(fontSize=12, color=ink).encode(text=text),
        ],
        height=max(260, 30 * len(classes) + 100),
    )
