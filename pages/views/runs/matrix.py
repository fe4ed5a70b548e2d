"""The matrix on Runs: test cases down, models across, and a cell that opens its comparison."""

from collections.abc import Mapping
from functools import partial
from math import ceil

import pandas as pd
import streamlit as st

from slicewise.core.model.conditions import key_of
from slicewise.core.model.rules import ALL_SAMPLES
from slicewise.core.phrases import quoted
from slicewise.pages.views.runs.lineup import Shown
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.navigation import link
from slicewise.pages.widgets.tables import offer_download
from slicewise.pages.widgets.tested_slices import first_to_explore
from slicewise.pages.widgets.text import plain
from slicewise.report.ranking_grids import matrix_html
from slicewise.report.ranking_text import LEGEND, worst_first

_MOST_CELLS = 2500  # on one page, since a browser is slow to lay out more
_FEW_ROWS, _FEW_MODELS = 12, 6
_ROWS_AT_A_GLANCE = 20
_OF_THE_SUITE = "suite"


def show_matrix(shown: Shown) -> None:
    """Draw the matrix with its controls. If its tests take resampling, the values come first."""
    ranking, key = shown.ranking, shown.metric.key
    if not (ranking.best or ranking.baseline):
        return
    columns = shown.workspace.datasets.slice_columns(shown.suite.dataset)
    if not (ranking.slice_names or columns):  # its one row would repeat the ranking
        link("data", "Add metadata to see where each model got worse")
        return
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        slice_by = _choose_rows(shown, columns)
    place, under = st.empty(), st.container(horizontal=True, vertical_alignment="center")
    is_ready = ranking.is_matrix_ready(key, slice_by=slice_by)
    cells = ranking.matrix(key, slice_by=slice_by, tested=is_ready)
    with controls:
        models = _choose_models(cells, ranking.baseline)
        rows = _Rows(cells[cells["model"].isin(models)], has_baseline=ranking.baseline is not None)
    conditions = ranking.conditions_by(slice_by)

    def link_to(model: str, name: str | None) -> str | None:
        filters = {} if name in (None, ALL_SAMPLES) else {"slice": str(name)}
        if shown.metric != ranking.primary:
            filters["metric"] = key
        if name in conditions and name not in ranking.slice_names:
            filters["where"] = key_of(conditions[name]).decode()
        return shown.address(model, filters)

    def draw(cells: pd.DataFrame) -> None:
        cells = cells[cells["model"].isin(models)]
        slices = rows.of(worst_first(cells, shown.metric))
        grid = partial(matrix_html, baseline=ranking.baseline, link_to=link_to)
        place.html(grid(cells, shown.metric, slices, shown.colours))

    draw(cells)
    with under:
        if not is_ready:
            with st.spinner("Testing each change"):
                cells = ranking.matrix(key, slice_by=slice_by)
            draw(cells)
        offer_download(lambda: cells, "matrix")
        st.caption(rows.remark + _how_to_read(shown, is_exploring=bool(slice_by)))


def _choose_rows(shown: Shown, columns: Mapping[str, int]) -> list[str]:
    """Return the column whose values make the rows, or nothing for the suite's test cases."""
    labels = {_OF_THE_SUITE: "The suite's test cases"} | {f":{c}": f"Each {c}" for c in columns}
    has_cases = bool(shown.ranking.slice_names)
    short_first = sorted(columns, key=lambda column: columns[column] > _ROWS_AT_A_GLANCE)
    # It opens on the same column as Slices, whose resamples then serve both.
    default = _OF_THE_SUITE if has_cases else f":{first_to_explore(columns) or short_first[0]}"
    chosen = choices.select("Rows", "rows", labels, default, width=240)
    return [] if chosen == _OF_THE_SUITE else [chosen[1:]]


def _choose_models(cells: pd.DataFrame, baseline: str | None) -> list[str]:
    """Return the models to show. If there are many, the user may pick some beside the baseline."""
    every = list(dict.fromkeys(cells["model"]))
    if len(every) <= _FEW_MODELS:
        return every
    others = {name: name for name in every if name != baseline}
    chosen = choices.multiselect(
        "Models", "contenders", others, placeholder=f"All {len(every):,}", width=240
    )
    return [name for name in every if name in chosen or name == baseline] if chosen else every


class _Rows:
    """The controls that find, order and page the rows of a long matrix.

    Attributes:
        remark: A sentence on any rows that are not shown, with a space after it.
    """

    def __init__(self, cells: pd.DataFrame, *, has_baseline: bool) -> None:
        self._every = list(dict.fromkeys(cells["slice"]))[1:]
        self._is_worst_first, sought = has_baseline, ""
        if len(self._every) > _FEW_ROWS:
            sought = choices.text("Find a row", "cases", width=200, icon=":material/search:")
        if has_baseline and len(self._every) > 1:
            orders = {"worst": "Worst first", "listed": "As listed"}
            self._is_worst_first = choices.segments("Order", "order", orders, "worst") == "worst"
        self._found = {name for name in self._every if sought.casefold() in name.casefold()}
        self.remark = "" if self._found or not sought else f"No row has {plain(quoted(sought))}. "
        size = max(_MOST_CELLS // cells["model"].nunique(), _FEW_ROWS)
        pages = {
            str(at + 1): f"{at * size + 1:,} to {min(at * size + size, len(self._found)):,}"
            for at in range(ceil(len(self._found) / size))
        }
        page = 1
        if len(pages) > 1:
            page = int(
                choices.select(f"Of {len(self._found):,} rows", "cells", pages, "1", width=140)
            )
        self._page = slice((page - 1) * size, page * size)

    def of(self, worst: list[str]) -> list[str]:
        """Return the slices to show, given all of them with the worst first."""
        ordered = worst[1:] if self._is_worst_first else self._every
        return [ALL_SAMPLES, *[name for name in ordered if name in self._found][self._page]]


def _how_to_read(shown: Shown, *, is_exploring: bool) -> str:
    sentences = []
    if shown.ranking.baseline is not None:
        unit = " in points" if shown.metric.kind == "rate" else ""
        legend = f": {LEGEND}" if shown.metric.directed else ""
        sentences.append(f"Under each figure is its change{unit}{legend}.")
        if is_exploring:
            sentences.append("These rows are for exploring: the verdicts do not rest on them.")
    if any(len(own) > 1 for own in shown.members.values()):
        sentences.append("To open a recipe's cell, rank each model alone.")
    else:
        sentences.append("Click a cell to open it.")
    return " ".join(sentences)
