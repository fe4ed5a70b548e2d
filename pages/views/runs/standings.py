"""The first tab of Runs: the models in order with their verdicts, and under them the matrix."""

import time
from contextlib import AbstractContextManager

import pandas as pd
import streamlit as st

from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.analysis.ranking.wording import METHOD, ranking_headline, verdicts_in_words
from slicewise.core.messages import in_app
from slicewise.pages.views.runs.grids import prepare_grids
from slicewise.pages.views.runs.lineup import Shown
from slicewise.pages.views.runs.matrix import show_matrix
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.navigation import page
from slicewise.pages.widgets.tables import offer_download
from slicewise.pages.widgets.text import plain, show_notes
from slicewise.report import Report
from slicewise.report.ranking_grids import standings_html

_TIME_TO_SEND = 0.25  # seconds for the matrix to be sent, before the verdicts take every core
_MOST_WARNINGS, _ROWS_IN_SIGHT = 3, 7


def show_standings(shown: Shown) -> None:
    """Draw the ranking and the matrix at once, and then fill in what takes longer."""
    ranking = shown.ranking
    prepare_grids()
    headline, warnings, table = st.empty(), st.container(), st.empty()

    def link_to(model: str, _: str | None) -> str | None:
        return shown.address(model, {})

    def draw_table(*, waits: bool) -> None:
        table.html(standings_html(ranking, shown.colours, link_to=link_to, waits=waits))

    draw_table(waits=False)
    if len(shown.members) > _ROWS_IN_SIGHT:
        st.caption(f"The table scrolls through all {len(shown.members):,} models.")
    of_matrix = st.container()
    _offer_more(shown)
    with of_matrix:
        show_matrix(shown)
    headline.markdown(f"**{plain(ranking_headline(ranking))}**")  # it looks for doubts
    if not all(map(ranking.is_verdict_ready, shown.members)):
        time.sleep(_TIME_TO_SEND)
    for name in shown.members:
        if not ranking.is_verdict_ready(name):
            ranking.verdict_of(name)
            draw_table(waits=False)
    draw_table(waits=True)
    if ranking.verdicts:
        headline.markdown(
            f"**{plain(ranking_headline(ranking))}** {plain(verdicts_in_words(ranking))}"
        )
    _show_notes(ranking, warnings)


def _offer_more(shown: Shown) -> None:
    ranking, suite = shown.ranking, shown.suite
    subtitle = f"{suite.dataset} · {suite.name} v{suite.version}"
    with st.container(horizontal=True, vertical_alignment="center"):
        _link_to_shared_failures(shown)
        st.download_button(
            "Download the report",
            lambda: Report(ranking, subtitle=subtitle, colours=[*shown.colours.values()]).html(),
            "ranking.html",
            "text/html",
            on_click="ignore",
            type="tertiary",
            icon=":material/description:",
        )
        offer_download(lambda: _with_verdicts(ranking), "ranking", label="Download the ranking")


def _with_verdicts(ranking: Ranking) -> pd.DataFrame:
    verdicts, table = ranking.verdicts, ranking.models
    return table.assign(
        verdict=table["model"].map({name: each.outcome for name, each in verdicts.items()}),
        reason=table["model"].map({name: str(each.reason) for name, each in verdicts.items()}),
    )


def _link_to_shared_failures(shown: Shown) -> None:
    ranked = (each.entry for each in shown.ranking.standings if each.rank)
    entries = sorted(ranked, key=lambda entry: not entry.is_baseline)
    runs = [member.run for entry in entries for member in entry.members]
    if len(runs) < 2:
        return
    query = shown.selection(runs[1], runs[0]) | {"show": "all-fail"}
    if runs[2:]:
        query["models"] = choices.joined(runs[2:])
    st.page_link(
        page("samples"),
        label="See what every model fails",
        icon=":material/photo_library:",
        query_params=query,
    )


def _show_notes(ranking: Ranking, for_warnings: AbstractContextManager[object]) -> None:
    warnings = [note for note in ranking.notes if note.is_warning]
    with for_warnings:
        for note in warnings[:_MOST_WARNINGS]:
            st.warning(plain(in_app(note.text)), icon=":material/warning:")
        if len(warnings) > _MOST_WARNINGS:
            st.caption(f"And {len(warnings) - _MOST_WARNINGS:,} more, under *Method and notes*.")
    with st.expander("Method and notes"):
        st.markdown(METHOD)
        show_notes(ranking.notes)
