import streamlit as st

from slicewise.pages.widgets import choices
from slicewise.pages.widgets.flips import show_flipped_units, show_units
from slicewise.pages.widgets.navigation import samples_button, stop_empty
from slicewise.pages.widgets.selection import choose_runs
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.slice_choice import explored
from slicewise.pages.widgets.slice_views import show_changes, show_every_metric, show_weaknesses
from slicewise.pages.widgets.text import heading

workspace = current_workspace()
heading("Slices", "Where did it get worse, and where is a model weak? The worst come first.")
selection = choose_runs(workspace)
views = {
    "Comparison": None,
    "Baseline alone": selection.baseline,
    "Candidate alone": selection.candidate,
}

view = "Candidate alone"
left, right = st.columns(2)
if selection.baseline is not None:
    view = left.segmented_control("Show", list(views), default="Comparison", required=True)
offered = workspace.datasets.slice_columns(
    selection.candidate.dataset, selection.candidate.dataset_version
)
st.session_state["explored"] = explored(offered)
columns = (right if selection.baseline else left).multiselect(
    "Explore other slices",
    list(offered),
    key="explored",
    on_change=lambda: choices.keep("explore", "\n".join(st.session_state["explored"]) or None),
    placeholder="Choose columns",
    help="One slice for each value, or each combination. They do not change the verdict.",
)

run = views[view]
evaluation = selection.evaluation(run or selection.candidate)
result = evaluation if run else selection.comparison()
with st.spinner("Weighing the evidence"):
    slices = result.slices_by([columns]) if columns else result.slices
if slices.empty:
    stop_empty(
        "There are no slices yet. Choose columns above, or save test cases.",
        "suites",
        "Go to Suites",
    )
if run:
    show_weaknesses(selection, slices, evaluation.pass_rate)
else:
    show_changes(selection, slices)

every = st.expander("Every metric, by slice", key="every-metric", on_change="rerun")
if every.open:
    with every:
        show_every_metric(selection, [run] if run else selection.chosen, [columns] * bool(columns))

st.subheader("Inside a slice", anchor=False)
with st.container(horizontal=True, vertical_alignment="bottom"):
    name: str = st.selectbox("Slice", slices["slice"].tolist(), width=420)
    samples_button("See its samples", primary=True, slice=name)
on = evaluation.conditions_by([columns])[name] if columns else name
if run:
    st.caption(f"The {selection.task.unit}s that fail.")
    show_units(evaluation.failures(on), "failures")
else:
    show_flipped_units(selection.comparison(), on)
