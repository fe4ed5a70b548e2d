"""The Thresholds tab: a slider for each model's decision threshold, and its effect."""

from collections.abc import Callable
from typing import Any, NoReturn

import streamlit as st

from slicewise.charts.thresholds import threshold_curves
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.thresholds import OperatingPoint, Thresholds
from slicewise.core.analysis.scoring.wording import flips_in_words, threshold_text
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import RunRecord
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import counted
from slicewise.core.stats.ranges import roundest
from slicewise.pages.views.calibration.costs import show_costs
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.navigation import page, samples_button
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.tables import offer_download
from slicewise.pages.widgets.text import announce, errors_shown, plain

_STEPS = 100
# At their usual size, the four figures do not fit in one row of half a narrow window.
_SMALLER_FIGURES = """<style>
[class*="st-key-operating-"] [data-testid="stMetricValue"] { font-size: clamp(1.3rem, 2vw, 2rem); }
</style>"""


def show_thresholds(selection: Selection) -> None:
    """Draw each selected model's threshold with its precision and recall, and the flips."""
    models = selection.models()
    if all(model.thresholds is None for model in models):
        st.info(
            "No threshold decides anything here. Thresholds apply to detections, and to scores "
            "for two classes."
        )
        if models[0].takes_costs:
            show_costs(selection)
        return
    st.caption(
        "Move a model's threshold to try it on every screen, and save it to keep it. A threshold "
        "that is chosen on the test data flatters the model a little."
    )
    st.html(_SMALLER_FIGURES)
    flips = st.container()
    sides = ["baseline", "candidate"][-len(models) :]
    for at, column in enumerate(st.columns(2)[: len(models)]):
        with column.container(border=True, height="stretch"):
            other = models[at - 1].thresholds if len(models) > 1 else None
            _show_model(selection, sides[at], selection.chosen[at], models[at], other)
    if models[0].takes_costs:
        show_costs(selection)
    if selection.baseline is not None:
        comparison = selection.comparison()
        with flips.container(horizontal=True, vertical_alignment="center", gap="medium"):
            words = flips_in_words(
                comparison.flips, selection.task.unit, exact=comparison.rules.exact
            )
            st.markdown(f"**At these thresholds:** {plain(words)}", width="content")
            samples_button(f"See what broke ({comparison.flips.broken:,})", show="Broken")


def _show_model(
    selection: Selection, side: str, run: RunRecord, model: Evaluation, other: Thresholds | None
) -> None:
    st.markdown(f"**{plain(selection.name(run))}** · {side}")
    if (thresholds := model.thresholds) is None:
        st.caption("It gives no scores, so it has no threshold.")
        return
    now, key = thresholds.current, f"{side}_threshold"
    if model.threshold:
        at = model.threshold.value
        _slide(thresholds, at, key, f"Threshold: {threshold_text(model.threshold)}")
    else:
        at = _slide_from_labels(thresholds, key)
    figures = {"Precision": now.precision, "Recall": now.recall, "F1": now.f1}
    row = st.container(
        horizontal=True, horizontal_alignment="distribute", gap="xsmall", key=f"operating-{side}"
    )
    for label, value in figures.items():
        row.metric(label, "-" if value is None else percent_text(value), width="content")
    row.metric("False alarms", f"{now.false_alarms:,}", width="content")
    flagged = f"keeps {now.flagged:,} of its detections" if model.ious else f"flags {now.flagged:,}"
    flagged = f"It {flagged}, which is {percent_text(now.flagged_share or 0)}"
    if model.weighting:
        flagged += " by weight"
    rate = "" if now.fpr is None else f", at a false-positive rate of {percent_text(now.fpr)}"
    st.caption(f"{flagged}{rate}.")
    st.altair_chart(threshold_curves(thresholds.table, at, selection.colour(run)))
    _offer_targets(thresholds, other, key)
    workspace = selection.workspace
    deployed = workspace.models.get(run.model).threshold
    is_new = now.threshold is not None and (
        now.threshold != deployed or now.threshold != run.threshold
    )
    production = workspace.decisions.production_run(run.dataset, selection.suite)
    is_released = production is not None and production.model == run.model
    with st.container(horizontal=True, vertical_alignment="center"):
        label = "Decide on it" if is_released else "Save as deployed"
        pressed = st.button(label, f"deploy-{side}", type="primary", disabled=not is_new)
        st.button(
            "Reset",
            f"reset-{side}",
            on_click=choices.keep,
            args=(key, None),
            disabled=not choices.get(key),
        )
        offer_download(lambda: thresholds.table, f"thresholds-{side}")
    if is_released:
        st.caption("This model is in production, so its threshold changes only by a decision.")
    if not pressed or now.threshold is None:
        return
    with errors_shown():
        if production is not None and is_released:
            _compare_with_production(selection, production, run, now.threshold)
        choices.change(side, workspace.runs.deploy(run, now.threshold).id)
        announce(f"{run.model} is deployed with the threshold {now.threshold:.4g} from now on.")


def _compare_with_production(
    selection: Selection, production: RunRecord, run: RunRecord, threshold: float
) -> NoReturn:
    """Open Compare on a run at a new threshold, against the model as it is in production."""
    if run.suite_id != selection.suite.id:
        run = selection.workspace.runs.rescore(run, suite=selection.suite)
    choices.change("baseline", production.id)
    choices.change("candidate", run.id)
    choices.keep("candidate_threshold", threshold)
    st.switch_page(page("compare"))


def _slide_from_labels(thresholds: Thresholds, key: str) -> float:
    """Draw the slider of a model whose own labels decide, and return where it stands."""
    at, changed = thresholds.nearest_to_labels()
    if changed:
        _slide(thresholds, at, key, "Threshold: none, so its own labels decide")
        st.caption(
            f"The figures are of its own labels, which no threshold gives. The nearest is "
            f"{at:.4g}, and would change {counted(changed, 'label')}."
        )
    else:
        _slide(thresholds, at, key, f"Threshold: {at:.4g} (as its own labels)")
    return at


def _slide(thresholds: Thresholds, now: float, key: str, label: str) -> None:
    """Draw the slider of a threshold at `now`, over a range with round ends and steps."""
    levels = thresholds.table["threshold"]
    low, high = min(float(levels.min()), now), max(float(levels.max()), now)
    if low >= 0 and high <= 1:
        low, high = 0.0, 1.0
    span = (high - low) or 1.0
    step = roundest(span / _STEPS / 2, span / _STEPS, span / _STEPS)
    if span > 1 and not (levels % 1).any() and not now % 1:  # deciles or points
        step = max(step, 1.0)
    st.session_state[f"slide-{key}"] = now
    st.slider(
        label,
        low // step * step,
        max(-(-high // step) * step, low + step) if high != 1 else high,
        step=step,
        format="%.4g",
        key=f"slide-{key}",
        on_change=lambda: choices.keep(key, float(f"{st.session_state[f'slide-{key}']:.12g}")),
    )


def _offer_targets(thresholds: Thresholds, other: Thresholds | None, key: str) -> None:
    """Draw buttons that set the threshold for the best F1, a target, a budget and so on."""

    def target(field: str = "target") -> float:
        return float(st.session_state[f"{field}-{key}"]) / 100

    def button(label: str, point: Callable[[], OperatingPoint], **more: Any) -> None:
        st.button(label, f"{label}-{key}", on_click=_move, args=(key, point), **more)

    with st.container(horizontal=True, gap="xsmall"):
        button("Best F1", thresholds.best_f1)
        with st.popover("Reach a target"):
            st.number_input("Target, in percent", 0.1, 100.0, 90.0, 1.0, "%g", key=f"target-{key}")
            with st.container(horizontal=True):
                button("For precision", lambda: thresholds.for_precision(target()))
                button("For recall", lambda: thresholds.for_recall(target()))
            if thresholds.current.fpr is not None:
                st.number_input(
                    "False-positive rate, in percent", 0.0, 100.0, 1.0, 0.1, "%g", key=f"fpr-{key}"
                )
                button("For at most that rate", lambda: thresholds.for_fpr(target("fpr")))
        with st.popover("Keep to a budget"):
            st.number_input("Share, in percent", 0.001, 100.0, 1.0, 0.1, "%g", key=f"share-{key}")
            button("Flag that top share", lambda: thresholds.for_top_share(target("share")))
            st.number_input("Number", 1, value=500, step=50, key=f"top-{key}")
            button(
                "Flag that top number", lambda: thresholds.for_top(st.session_state[f"top-{key}"])
            )
        if thresholds.current.cost is not None:
            button("Cheapest", thresholds.cheapest)
        if other is not None:
            button(
                "Equal false alarms",
                lambda: thresholds.for_false_alarms(other.current.false_alarms),
                help="No more than the other model raises on these samples.",
            )
    if refusal := st.session_state.pop(f"refused-{key}", None):
        st.error(plain(refusal))


def _move(key: str, point: Callable[[], OperatingPoint]) -> None:
    """Set the threshold to an operating point, or keep the error to show if there is none."""
    try:
        choices.keep(key, point().threshold)
    except SlicewiseError as error:
        st.session_state[f"refused-{key}"] = str(error)
