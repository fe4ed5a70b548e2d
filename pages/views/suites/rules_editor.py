"""The rules of a suite as a form."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from slicewise.core.analysis.scoring.pricing import costs_in
from slicewise.core.analysis.verdict.limits import limitable
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.rules import ALL_SAMPLES, EVERY_SLICE, AcceptedLoss, Limit, Margin, Rules
from slicewise.core.model.settings import typed_cost
from slicewise.core.phrases import quoted
from slicewise.core.tasks.costs import expected_cost
from slicewise.core.tasks.metrics import Metric
from slicewise.pages.views.suites.gap_rows import gaps_form
from slicewise.pages.widgets.domain_form import domain_form
from slicewise.pages.widgets.text import plain
from slicewise.workspace import Workspace

_FIELDS = {"margin": "Margin", "least": "At least", "most": "At most"}
_PLACES = {ALL_SAMPLES: "The whole suite", EVERY_SLICE: "The suite and every slice"}


def rules_form(workspace: Workspace, dataset: str, rules: Rules, key: str) -> Callable[[], Rules]:
    """Draw the form for a suite's rules.

    Args:
        workspace: The open workspace.
        dataset: The name of the suite's dataset.
        rules: The rules to fill the form with. Their test cases are kept as they are.
        key: A prefix for the widgets' keys.

    Returns:
        A function that builds the rules from the fields. It raises `SlicewiseError` if they are
        invalid.
    """
    metadata, metrics = workspace.datasets.metadata(dataset), workspace.suites.metrics(dataset)
    primary = workspace.suites.primary_metric(dataset)
    if f"{key}-margin" not in st.session_state:  # the fields were forgotten, so the rows go too
        for kind in ("margins", "limits", "gaps"):
            st.session_state.pop(f"{key}-{kind}", None)
    left, right = st.columns(2)
    labels = {None: f"Default: {primary.in_sentence}"} | {
        m.key: m.label for m in metrics if m.directed
    }
    keys = list(dict.fromkeys([*labels, rules.metric]))
    primary_key = left.selectbox(
        "Primary metric",
        keys,
        keys.index(rules.metric),
        lambda each: labels.get(each) or str(each),
        key=f"{key}-primary",
        placeholder=labels[None],
        help="The margin and the verdict are on it. The safeguards watch the default one.",
    )
    margin = right.number_input(
        "Margin",
        0.0,
        max(0.99, float(rules.margin)),
        float(rules.margin),
        0.005,
        "%g",
        key=f"{key}-margin",
        help="The loss in the primary metric that is tolerated, on the suite and on each "
        "slice: 0.01 is one point.",
    )
    columns: list[str | None] = [None, *metadata.columns]
    left, right = st.columns(2, vertical_alignment="bottom")
    group_by = left.selectbox(
        "Samples that fail together",
        columns,
        columns.index(rules.group_by) if rules.group_by in columns else 0,
        lambda column: column or "(none)",
        key=f"{key}-groups",
        help="Frames of one video or scans of one patient count as one witness, not as many.",
    )
    usually_exact = workspace.suites.is_exact_by_default(dataset)
    exact = right.checkbox(
        "Exact, with no intervals",
        usually_exact if rules.exact is None else rules.exact,
        key=f"{key}-exact",
        help="For a fixed set of inputs that is no sample of anything. Each observed change is "
        "held to its margin.",
    )
    left, middle, right = st.columns(3)
    offered = [*rules.slice_by, *((name,) for name in workspace.datasets.slice_columns(dataset))]
    slice_by = left.multiselect(
        "Also slice by",
        list(dict.fromkeys(offered)),
        rules.slice_by,
        " and ".join,
        key=f"{key}-slice-by",
        placeholder="Optional",
        help="One more slice for each value.",
    )
    slices = workspace.suites.slice_names(dataset, Rules(cases=rules.cases, slice_by=slice_by))
    kept = [*rules.required, *(m.slice for m in rules.margins), *(m.slice for m in rules.limits)]
    slices += [
        n
        for n in dict.fromkeys(kept)
        if n and n not in slices and n.startswith(tuple(f"{by[0]} = " for by in slice_by))
    ]
    required = middle.multiselect(
        "Required",
        slices,
        [name for name in rules.required if name in slices],
        key=f"{key}-required",
        placeholder="None",
        help="Any slice that is shown to be worse fails the candidate. A required one must also "
        "be shown to be no worse.",
    )
    reference = right.multiselect(
        "Set thresholds on",
        slices,
        [name for name in rules.reference if name in slices],
        key=f"{key}-reference",
        placeholder="All samples",
        help="Where a model has no threshold of its own, it is set once on these, for every slice.",
    )
    costs = rules.false_positive_cost, rules.miss_cost
    if expected_cost in metrics:
        with st.expander("Costs of mistakes (given)" if costs_in(rules) else "Costs of mistakes"):
            costs = _costs_form(rules, key)
    with st.expander(f"Further margins ({len(rules.margins)})"):
        st.caption(
            "For another metric, or for one slice. 0.01 is one point of a percentage, and 1% of "
            "the baseline's value for any other figure."
        )
        margins = list(_rows("margin", rules.margins, metrics, slices, ["margin"], key))
    with st.expander(f"Limits ({len(rules.limits)})"):
        st.caption("On the candidate alone, at any sample size. Write 95% as 0.95.")
        limits = list(
            _rows(
                "limit",
                rules.limits,
                limitable(metrics, workspace.suites.reported_metrics(dataset)),
                slices,
                ["least", "most"],
                key,
            )
        )
    with st.expander(f"Gaps between groups ({len(rules.gaps)})"):
        gaps = gaps_form(workspace, dataset, rules, key)
    state = "on" if rules.safeguards else "off"
    with st.expander(f"Safeguards ({state}) and accepted losses ({len(rules.accepted)})"):
        safeguards, width, accepted = _safeguards_form(rules, key)
    with st.expander("Coverage (declared)" if rules.coverage else "Coverage"):
        coverage = domain_form(workspace, dataset, rules.coverage, f"{key}-domain")
    is_exact_left_to_default = exact == usually_exact and rules.exact != usually_exact
    # Nothing is refused while drawing: Streamlit forgets the fields that a run does not reach.
    return lambda: replace(
        rules,
        metric=primary_key,
        margin=margin,
        false_positive_cost=costs[0],
        miss_cost=costs[1],
        group_by=group_by,
        exact=None if is_exact_left_to_default else exact,
        slice_by=slice_by,
        required=required,
        reference=reference,
        margins=[Margin(metric, _given(metric, size), on) for metric, on, (size,) in margins],
        limits=[Limit(metric, least=a, most=b, slice=on) for metric, on, (a, b) in limits],
        gaps=[build() for build in gaps],
        coverage=coverage(),
        safeguards=safeguards,
        safeguard_width=width,
        accepted=accepted,
    )


def _costs_form(rules: Rules, key: str) -> tuple[str, str]:
    """Draw the fields, and return the costs of a false positive and of a miss as they are typed."""
    st.caption(
        "Each is a number, or the name of a column such as the amount. With both, the expected "
        "cost can be the primary metric, or have a margin or a limit."
    )
    left, right = st.columns(2)
    false_positive, miss = typed_cost(rules.false_positive_cost), typed_cost(rules.miss_cost)
    return (
        left.text_input("Cost of a false positive", false_positive, key=f"{key}-false-positive"),
        right.text_input("Cost of a miss", miss, key=f"{key}-miss"),
    )


def _safeguards_form(rules: Rules, key: str) -> tuple[bool, float, list[AcceptedLoss]]:
    """Draw the controls, and return the switch, the width and the losses that stay accepted."""
    st.caption(
        "With no further rule, a candidate fails if a class, a discovered slice or another metric "
        "is shown to lose more than the width, or an error to more than double."
    )
    left, right = st.columns(2, vertical_alignment="bottom")
    width = left.number_input(
        "Width (0.05 is five points)",
        0.0,
        max(0.99, float(rules.safeguard_width)),
        float(rules.safeguard_width),
        0.01,
        "%g",
        key=f"{key}-safeguard-width",
    )
    is_on = right.checkbox("Safeguards are on", rules.safeguards, key=f"{key}-safeguards")
    kept = []
    for loss in rules.accepted:
        label = (
            f"Accept that {loss.metric} on {loss.slice or ALL_SAMPLES} goes from "
            f"{loss.baseline:g} to {loss.candidate:g}: {loss.reason}"
        )
        if st.checkbox(plain(label), True, key=f"{key}-accepted-{loss}"):
            kept.append(loss)
    return is_on, width, kept


def _given(metric: str, margin: float | None) -> float:
    """Return a margin, or raise `SlicewiseError` if its field is empty."""
    if margin is None:
        raise SlicewiseError(
            f"The margin on {quoted(metric)} needs a number. Give one, or remove it."
        )
    return margin


def _rows(
    kind: str,
    saved: Sequence[Margin | Limit],
    metrics: Sequence[Metric],
    slices: list[str],
    fields: list[str],
    key: str,
) -> Iterator[tuple[str, str | None, list[Any]]]:
    """Draw a row for each rule, and yield its metric, slice and numbers."""
    labels = {each.key: each.label for each in metrics}
    rows: dict[int, Margin | Limit | None] = st.session_state.setdefault(
        f"{key}-{kind}s", dict(enumerate(saved))
    )
    for place, (at, rule) in enumerate(list(rows.items()), start=1):
        own, name = f"{key}-{kind}-{at}", f"{kind} {place}"
        cells = st.columns([3, 3, *[1.6] * len(fields), 0.5], vertical_alignment="bottom")
        keys = list(dict.fromkeys([*labels, *([rule.metric] if rule else [])]))
        metric = cells[0].selectbox(
            f"Metric of {name}",
            keys,
            keys.index(rule.metric) if rule else 0,
            lambda k: labels.get(k, k),
            key=f"{own}-metric",
        )
        where = (rule.slice if rule else None) or ALL_SAMPLES
        places = list(dict.fromkeys([*_PLACES, *slices, where]))
        on = cells[1].selectbox(
            f"Slice of {name}",
            places,
            places.index(where),
            lambda p: _PLACES.get(p, p),
            key=f"{own}-slice",
        )
        numbers = [
            cell.number_input(
                f"{_FIELDS[field]} ({name})",
                value=None if (end := getattr(rule, field, None)) is None else float(end),
                step=0.01,
                format="%g",
                key=f"{own}-{field}",
            )
            for cell, field in zip(cells[2:-1], fields, strict=True)
        ]
        cells[-1].button(
            ":material/close:",
            f"{own}-remove",
            help=f"Remove {name}",
            on_click=rows.__delitem__,
            args=(at,),
            type="tertiary",
        )
        yield metric, None if on == ALL_SAMPLES else on, numbers
    fresh = st.session_state[f"{key}-{kind}-next"] = max(
        [st.session_state.get(f"{key}-{kind}-next", 0), *(at + 1 for at in rows)]
    )
    st.button(
        f"Add a {kind}",
        f"{key}-add-{kind}",
        on_click=rows.__setitem__,
        args=(fresh, None),
        icon=":material/add:",
        type="tertiary",
    )
