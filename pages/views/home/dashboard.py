"""The cards on Home: each dataset's model in production, its trend, and the candidates."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slicewise.charts.style import model_colour
from slicewise.charts.trend import small_trend
from slicewise.core.analysis.scoring.wording import DECIDED, value_text
from slicewise.core.analysis.verdict.outcome import Verdict
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import in_app
from slicewise.core.phrases import counted
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.navigation import go, link
from slicewise.pages.widgets.text import errors_shown, plain
from slicewise.pages.widgets.weights import show_weights
from slicewise.workspace import Workspace
from slicewise.workspace.releases.overview import ReleaseStatus, Standing

_DATASETS_AT_ONCE = 3
_MOST_CANDIDATES = 4
_MOST_IN_TREND = 30
_BADGES = {
    "pass": ":green-badge[:material/check_circle: Pass]",
    "fail": ":red-badge[:material/cancel: Fail]",
    "undecided": ":orange-badge[:material/help: Undecided]",
}
Later = Callable[[], None]


def show_dashboard(workspace: Workspace) -> list[Later]:
    """Draw a card for each of the datasets that were last worked on.

    Returns:
        A function for each verdict, which works it out and fills it in. They are slow, so they
        are to be called once the rest of the screen is drawn.
    """
    names = workspace.overview.datasets()
    most = st.session_state.get("home-datasets", _DATASETS_AT_ONCE)
    colours = {each.name: model_colour(each.id) for each in workspace.models.all(archived=True)}
    later: list[Later] = []
    for name in names[:most]:
        with st.container(border=True), errors_shown():
            later += _show_card(workspace, workspace.overview.status(name), colours)
    if len(names) > most:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"These are the {most} of {len(names):,} datasets that were last worked on.")
            more = "home-datasets", most + _DATASETS_AT_ONCE
            st.button("Show more", on_click=st.session_state.__setitem__, args=more)
    return later


def _show_card(workspace: Workspace, status: ReleaseStatus, colours: dict[str, str]) -> list[Later]:
    suite = status.suite
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(plain(suite.dataset), anchor=False, width="stretch")
        link("runs", "Rank the models", **_on_suite(status))
        link("history", "Open the history", **_on_suite(status))
    left, right = st.columns([2, 3], gap="large")
    with left.container(gap="xsmall"):
        _show_production(status)
        _show_trend(status, colours)
        show_weights(workspace, suite.dataset)
    with right.container(gap="xsmall"):
        return _show_waiting(workspace, status)


def _on_suite(status: ReleaseStatus) -> dict[str, object]:
    """Return the choices of the dataset, and of the suite unless nothing was run on it yet."""
    is_used = any(each.run.suite_id == status.suite.id for each in status.trend)
    return {"dataset": status.suite.dataset, "suite": status.suite.id if is_used else None}


def _name_and_value(model: Standing, status: ReleaseStatus) -> str:
    name = f"**{plain(model.run.model)}**"
    if model.value is None:
        return name
    return f"{name} · {plain(f'{status.metric.label} {value_text(model.value, status.metric)}')}"


def _show_production(status: ReleaseStatus) -> None:
    st.caption("In production")
    if status.production is None or status.release is None:
        st.markdown("No model yet. Open a candidate to approve it.")
        return
    release = status.release
    decided = f"{DECIDED[release.action]} on {release.created_at.astimezone():%Y-%m-%d}"
    st.markdown(f"{_name_and_value(status.production, status)}  \n:gray[{decided}]")


def _show_trend(status: ReleaseStatus, colours: dict[str, str]) -> None:
    metric, valued = status.metric, [each for each in status.trend if each.value is not None]
    recent = valued[-_MOST_IN_TREND:]
    drawn = [each for each in valued if each in recent or each is status.production]
    if len(drawn) < 2:
        return
    rows = [
        {
            "model": each.run.model,
            "value": each.value,
            "text": value_text(each.value, metric),
            "colour": colours[each.run.model],
            "is_in_production": each is status.production,
        }
        for each in drawn
    ]
    show_chart(small_trend, pd.DataFrame(rows), metric)
    sentences = [f"{metric.label}, oldest model first."]
    if not metric.higher_is_better:
        sentences.append("Lower is better.")
    if status.production in drawn:
        sentences.append("The diamond is in production.")
    if older := len(valued) - len(drawn):
        sentences.append(f"It leaves out {counted(older, 'older model')}.")
    if unlike := len(status.trend) - len(valued):
        sentences.append(
            f"It leaves out {counted(unlike, 'model')} with no figure on all of today's samples."
        )
    st.caption(plain(" ".join(sentences)))


def _show_waiting(workspace: Workspace, status: ReleaseStatus) -> list[Later]:
    st.caption(plain(f"Waiting for a decision, on the suite {status.suite.name}"))
    if not status.waiting:
        st.markdown("No candidate waits. Drop a model's file below to test it.")
    later: list[Later] = []
    verdict_of = workspace.overview.verdicts(status)
    for candidate in status.waiting[:_MOST_CANDIDATES]:
        with st.container(horizontal=True, vertical_alignment="center"):
            heading = st.container(width="stretch").empty()
            _offer_opening(workspace, status, candidate)
        heading.markdown(_name_and_value(candidate, status))
        if not candidate.is_current:
            st.caption("It has no run on today's rules, inferences and ground truth.")
        elif status.production:
            reason = st.empty()
            reason.caption("Still checking it against production.")
            later.append(partial(_fill_in_verdict, verdict_of, status, candidate, heading, reason))
    if more := len(status.waiting[_MOST_CANDIDATES:]):
        link("runs", f"And {counted(more, 'older candidate')}", **_on_suite(status))
    return later


def _offer_opening(workspace: Workspace, status: ReleaseStatus, candidate: Standing) -> None:
    """Draw a link to the candidate's comparison, or a button that first makes its run."""
    chosen = {
        "dataset": status.suite.dataset,
        "suite": status.suite.id,
        "baseline": status.production.run.id if status.production else "none",
    }
    if candidate.is_current:
        label = "Compare" if status.production else "Open"
        link("compare", label, **chosen, candidate=candidate.run.id)
    elif st.button("Run it", f"home-run-{candidate.run.id}", icon=":material/play_circle:"):
        with st.spinner("Running the model"):
            run = workspace.overview.run_again(status, candidate)
        go("compare", **chosen, candidate=run.id)


def _fill_in_verdict(
    verdict_of: Callable[[Standing], Verdict | None],
    status: ReleaseStatus,
    candidate: Standing,
    heading: DeltaGenerator,
    reason: DeltaGenerator,
) -> None:
    try:
        verdict = verdict_of(candidate)
    except SlicewiseError as error:
        reason.caption(plain(f"There is no verdict. {in_app(error.message)}"))
        return
    assert verdict is not None
    heading.markdown(f"{_BADGES[verdict.outcome]} {_name_and_value(candidate, status)}")
    reason.caption(plain(in_app(verdict.reason)))
