"""The bar's settings: the controls under Advanced, the costs and the primary metric."""

from dataclasses import replace

import streamlit as st

from slicewise.core.analysis.scoring.pricing import costs_in
from slicewise.core.analysis.scoring.weighting import samples_in_words
from slicewise.core.analysis.scoring.wording import amount, threshold_text
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import in_app
from slicewise.core.model.settings import COSTS, LEAST_RESAMPLES, MOST_RESAMPLES, Settings
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.text import plain

_LARGEST_THRESHOLD = 1e12
_LARGEST_SEED = 2**53 - 1  # the most that a browser can hold
_PRIMARY_HELP = (
    "The margin and the verdict are on this metric, and the safeguards watch the usual one. Choose "
    "it before you look. To keep a choice for everyone, put it in the suite's rules."
)


def choose_settings(selection: Selection) -> Settings:
    """Draw the controls under Advanced, and return their settings."""
    suite, run = selection.suite, selection.candidate
    baseline_threshold, candidate_threshold = (
        choices.number(
            f"{side.capitalize()}'s threshold",
            f"{side}_threshold",
            low=-_LARGEST_THRESHOLD,
            high=_LARGEST_THRESHOLD,
            step=0.05,
            format="%g",
            placeholder="The model's own",
        )
        for side in ("baseline", "candidate")
    )
    margin = choices.number(
        "Margin (0.01 is one point)",
        "margin",
        low=0.0,
        high=0.99,
        step=0.005,
        format="%g",
        placeholder=f"The suite's: {suite.rules.margin:g}",
        help="The loss that is tolerated. Fix it before you look.",
    )
    columns = selection.workspace.datasets.metadata(run.dataset).columns
    groups = {"suite": "As the suite says", choices.NONE: "No groups"} | {
        f":{c}": c for c in columns
    }
    group = choices.select(
        "Samples that fail together",
        "group_by",
        groups,
        "suite",
        help="Frames of one video or scans of one patient count as one witness, not as many.",
    )
    resamples = choices.number(
        "Resamples", "resamples", low=LEAST_RESAMPLES, high=MOST_RESAMPLES, placeholder="1,000"
    )
    seed = choices.number("Seed", "seed", low=0, high=_LARGEST_SEED, placeholder="0")
    # Only a link, such as a notebook's, asks for a further search. Here it can be taken back.
    if discover_by := choices.get_several("discover_by"):
        discover_by = choices.multiselect(
            "Also search for regressions by", "discover_by", {each: each for each in discover_by}
        )
    return Settings(
        seed=int(seed or 0),
        discover_by=discover_by,
        margin=margin,
        group_by={"suite": None, choices.NONE: ""}.get(group, group[1:]),
        baseline_threshold=baseline_threshold,
        candidate_threshold=candidate_threshold,
        resamples=int(resamples or Settings().resamples),
    )


def with_costs(selection: Selection) -> Selection:
    """Return the selection with the costs in the URL, or say why they cannot be used."""
    false_positive, miss = map(choices.get, COSTS)
    if not (false_positive or miss):
        return selection
    try:
        settings = replace(selection.settings, false_positive_cost=false_positive, miss_cost=miss)
        priced = replace(selection, settings=settings)
        priced.models()
    except SlicewiseError as error:
        words = f"The costs under Calibration, Thresholds are not used. {in_app(error.message)}"
        st.warning(plain(words))
        return selection
    return priced


def choose_primary(selection: Selection) -> Selection:
    """Draw the choice of the primary metric, and return the selection with it."""
    chosen = replace(selection, settings=replace(selection.settings, metric=choices.get("primary")))
    try:
        model = chosen.models()[0]
    except SlicewiseError:
        if chosen.settings.metric is None:
            raise
        st.toast("The chosen metric does not apply here, so the usual one is shown.")
        choices.keep("primary", None)
        return choose_primary(selection)
    offered = {
        m.key: m.label for m in selection.task.metrics if m in model.known_metrics and m.directed
    }
    if len(offered) < 2:
        return chosen
    ruled = selection.suite.rules.metric
    usual = next(
        (k for k in offered if k.casefold() == (ruled or "").casefold()), model.default_metric.key
    )
    # The usual metric is stored as no choice, so that going back to it overrides no rule.
    if choices.get("primary") == usual:
        choices.keep("primary", None)
        return choose_primary(selection)
    offered[usual] += " (the suite's)" if ruled else " (default)"
    st.markdown(":small[Primary metric]", width="content", help=_PRIMARY_HELP)
    choices.select(
        "Primary metric", "primary", offered, usual, label_visibility="collapsed", width=250
    )
    return chosen


def settings_in_words(selection: Selection) -> str:
    """Return the line under the bar, which says what the results rest on."""
    runs, models = selection.chosen, selection.models()
    rules = models[-1].rules
    is_configured = selection.task.options or selection.task.takes_evaluator
    facts = [
        samples_in_words(models[-1].samples, models[-1].weighting),
        *filter(None, [selection.configuration.label if is_configured else ""]),
        f"margin {amount(rules.margin, selection.primary)}",
        *([f"grouped by {rules.group_by}"] if rules.group_by else []),
        *map(str, filter(None, [costs_in(rules)])),
        *([f"seed {seed}"] if (seed := selection.settings.seed) else []),
        *([f"also searched by {', '.join(by)}"] if (by := selection.settings.discover_by) else []),
        *(["exact, with no intervals"] if rules.exact else []),
        *([] if rules.safeguards else ["safeguards off"]),
        *(
            f"threshold of {selection.name(run)}: {threshold_text(model.threshold)}"
            for run, model in zip(runs, models, strict=True)
            if model.threshold
        ),
    ]
    return plain(" · ".join(facts))
