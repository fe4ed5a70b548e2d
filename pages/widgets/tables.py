"""Tables with a CSV download, and formats for their columns.

Each `*_column` function returns a Streamlit column configuration. Its `label` is the header, by
default the column's name, and its `help` is the header's tooltip.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import pandas as pd
import streamlit as st

from slicewise.charts.style import BAD, GOOD, GUIDE, OPEN
from slicewise.core.analysis.scoring.wording import NO_INTERVAL, rough_decimals
from slicewise.core.percentages import decimals_for
from slicewise.core.phrases import short_name
from slicewise.core.tasks.metrics import Metric
from slicewise.pages.widgets.table_layout import layout_of
from slicewise.pages.widgets.text import plain
from slicewise.report.spreadsheet import to_csv

_MOST_ROWS_SHOWN = 1000
_MOST_ROWS_UNSCROLLED = 16
_WRAPPED_ROWS_IN_SIGHT = 9
_LONGEST_HEADER = 30
_LONGEST_NAME, _NAME_WIDTH = 40, 260
_PERCENT, _POINTS = "%.1f%%", "%+.2f"
_DECIMALS = {_PERCENT: 1, _POINTS: 2}
_STATUS_LOOKS = {
    "worse": ("▼", BAD),
    "weaker": ("▼", BAD),
    "wider": ("▼", BAD),
    "narrower": ("▲", GOOD),
    "fail": ("▼", BAD),
    "no data": ("▼", BAD),
    **dict.fromkeys(
        ["broken", "now fails", "fails", "run failed", "differs", "missing"], ("▼", BAD)
    ),
    **dict.fromkeys(
        ["not run", "no reference", "input differs", "added", "from another commit"], ("◆", OPEN)
    ),
    "identical": ("●", GOOD),
    "fixed": ("▲", GOOD),
    "undecided": ("◆", OPEN),
    "too little": ("◆", OPEN),
    "open": ("◇", GUIDE),
    "pass": ("●", GOOD),
    "covered": ("●", GOOD),
    "better": ("▲", GOOD),
    "stronger": ("▲", GOOD),
}


def show_table(
    table: pd.DataFrame,
    name: str,
    *,
    shown: pd.DataFrame | None = None,
    columns: Mapping[str, Any] | None = None,
    status: str | None = None,
) -> None:
    """Draw a table, with a button that downloads it as CSV.

    Long texts are narrowed and wrapped, if that lets the table fit a window of 1024 pixels.

    Args:
        table: The data. The download has all of it, unrounded.
        name: The name of the download, without a suffix. It must be unique on the screen.
        shown: A formatted version to draw in place of `table`.
        columns: Streamlit's configuration, or a label, for each column.
        status: A column of statuses, such as "worse", to mark with a symbol and a colour.
    """
    whole = table if shown is None else shown
    shown = whole.head(_MOST_ROWS_SHOWN)
    if "95% interval" in shown and (shown["95% interval"] == NO_INTERVAL).all():
        shown = shown.drop(columns="95% interval")
    configs = _fitted(shown, _with_enough_decimals(shown, columns or {}))
    layout = layout_of(shown, configs)
    for column, width in layout.widths.items():
        configs[column] = {**configs.get(column, {}), "width": width}
    # Streamlit keeps the columns' widths when the rows change, unless the table gets a new key.
    place = st.container(gap=None, key=f"table-{name}-{layout.natural_width}")
    place.dataframe(
        shown if status is None else _with_status(shown, status),
        hide_index=True,
        column_config=configs,
        row_height=layout.row_height,
        placeholder="",
        height=_height(len(shown), layout.row_height),
    )
    with place.container(horizontal=True, vertical_alignment="center"):
        offer_download(lambda: table, name)
        if len(whole) > len(shown):
            st.caption(f"The first {len(shown):,} of {len(whole):,} rows. The download has all.")


def _height(rows: int, row_height: int | None) -> int | Literal["content", "auto"]:
    """Return a table's height. Streamlit's own would show only four rows of wrapped text."""
    if rows <= _MOST_ROWS_UNSCROLLED:
        return "content"
    return "auto" if row_height is None else row_height * _WRAPPED_ROWS_IN_SIGHT


def _with_enough_decimals(table: pd.DataFrame, columns: Mapping[str, Any]) -> dict[str, Any]:
    """Return the configuration with more decimals where a rate would be rounded to 0 or to 100."""
    widened = dict(columns)
    for name, config in columns.items():
        kind = config.get("type_config") if isinstance(config, dict) else None
        if name in table and kind and (usual := _DECIMALS.get(kind.get("format"))):
            decimals = decimals_for(table[name].dropna(), usual)
            form = kind["format"].replace(str(usual), str(decimals))
            widened[name] = {**config, "type_config": {**kind, "format": form}}
    return widened


def _fitted(table: pd.DataFrame, columns: Mapping[str, Any]) -> dict[str, Any]:
    """Return the columns' configuration with long headers shortened and long names narrowed.

    A model's or a slice's long name would otherwise push the figures after it out of sight.
    """
    fitted = {n: {"label": each} if isinstance(each, str) else each for n, each in columns.items()}
    for name in table.columns:
        config = fitted.get(name, {})
        is_long = (
            name in ("slice", "Slice", "Test case") and table[name].map(len).max() > _LONGEST_NAME
        )
        if config is not None and is_long:
            fitted[name] = {**config, "width": _NAME_WIDTH}
        if config is not None and len(label := str(config.get("label") or name)) > _LONGEST_HEADER:
            help = "\n\n".join(filter(None, [plain(label), config.get("help")]))
            fitted[name] = {**config, "label": short_name(label), "help": help}
    return fitted


def offer_download(
    table: Callable[[], pd.DataFrame], name: str, label: str = "Download CSV"
) -> None:
    """Draw a button that downloads `name`.csv. `table` is called only on a click."""
    st.download_button(
        label,
        lambda: to_csv(table()),
        f"{name}.csv",
        "text/csv",
        key=f"download-{name}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )


def _with_status(table: pd.DataFrame, column: str) -> Any:
    """Return a styled table in which each status in a column has its symbol and colour."""

    def marked(status: str) -> str:
        return f"{_STATUS_LOOKS.get(status, '●')[0]} {status}" if status else ""

    def coloured(text: Any) -> str:
        look = _STATUS_LOOKS.get(text[2:])
        return f"color: {look[1]}; font-weight: 600" if look else ""

    return table.assign(**{column: table[column].map(marked)}).style.map(coloured, subset=[column])


def show_metric_columns(
    table: pd.DataFrame, name: str, before: dict[str, Any], metrics: Sequence[Metric], **after: Any
) -> None:
    """Draw a table that has a column for each metric, formatted by the metric's kind.

    Args:
        table: The data, with each metric's column named by its key.
        name: The name of the download.
        before: The configuration of the columns to draw before the metrics.
        metrics: The metrics to draw. One that has no value in the table is left out.
        **after: The configuration of the columns to draw after the metrics.
    """
    defined = [m for m in metrics if m.key in table and table[m.key].notna().any()]
    formats = {"rate": percent_column, "number": decimal_column, "count": count_column}
    columns = before | {m.key: formats[m.kind](m.title, plain(m.meaning)) for m in defined} | after
    shown = table.assign(**{m.key: table[m.key] * m.factor for m in defined})
    for rough in (m for m in defined if m.is_rough):
        digits = max(map(rough_decimals, shown[rough.key].dropna()))
        columns[rough.key] = decimal_column(rough.title, plain(rough.meaning), digits)
    show_table(table, name, shown=shown[list(columns)], columns=columns)


def count_column(label: str | None = None, help: str | None = None) -> Any:
    """Return the format for whole numbers, with thousands separators."""
    return st.column_config.NumberColumn(label, format="localized", help=help)


def decimal_column(label: str | None = None, help: str | None = None, digits: int = 4) -> Any:
    """Return the format for numbers with `digits` decimal places."""
    return st.column_config.NumberColumn(label, format=f"%.{digits}f", help=help)


def percent_column(label: str | None = None, help: str | None = None) -> Any:
    """Return the format for percentages. The values must already be multiplied by 100."""
    return st.column_config.NumberColumn(label, format=_PERCENT, help=help)


def points_column(label: str | None = None, help: str | None = None) -> Any:
    """Return the format for signed changes in percentage points."""
    return st.column_config.NumberColumn(label, format=_POINTS, help=help)


def figure_column(label: str | None = None, help: str | None = None) -> Any:
    """Return the format for numbers that are already text, which aligns them to the right."""
    return st.column_config.TextColumn(label, alignment="right", help=help)


def time_column(label: str) -> Any:
    """Return the format for dates and times, in the browser's time zone."""
    return st.column_config.DatetimeColumn(
        label, format="YYYY-MM-DD HH:mm", timezone=st.context.timezone
    )
