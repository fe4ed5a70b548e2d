"""The results on the Robustness screen, for one model or two."""

from collections.abc import Callable, Set
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from slicewise.charts.violations import against_strength, violations_by
from slicewise.core.analysis.gallery.items import gallery_of
from slicewise.core.model.conditions import OneOf
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import counted, upper_first
from slicewise.core.robustness.analysis.violations import Robustness
from slicewise.core.robustness.relations.outputs.base import WAVERED
from slicewise.core.robustness.relations.outputs.pairing import WAVER
from slicewise.core.robustness.relations.plan import INPUT, RELATION
from slicewise.core.robustness.relations.rates import percent
from slicewise.core.tasks import task_named
from slicewise.pages.views.robustness.relation_form import offer_choosing
from slicewise.pages.widgets import choices, tables
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.doubts_and_losses import show_doubts
from slicewise.pages.widgets.gallery.cards import show_cards
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.navigation import link
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.selection_bar import choose_runs
from slicewise.pages.widgets.slice_changes import show_changes
from slicewise.pages.widgets.text import plain, show_notes
from slicewise.pages.widgets.verdict import show_verdict
from slicewise.workspace import Workspace

_MOST_DRAWN = 20


class _Models:
    """The robustness results of the selected models.

    Attributes:
        selection: The selected runs.
        colours: Each model's colour, by name.
        each: Each model's results, by name.
        last: The last of those results, normally the candidate's.
    """

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.colours = selection.colours
        # Each on all of its own inputs, so that a gap in one does not hide the other's violations.
        found = (selection.evaluation(run).robustness for run in selection.chosen)
        self.each = {
            n: r for n, r in zip(map(selection.name, selection.chosen), found, strict=True) if r
        }
        self.last = list(self.each.values())[-1]

    def table(
        self,
        of: Callable[[Robustness], pd.DataFrame],
        by: str = RELATION,
        having: Set[str] = frozenset(),
    ) -> pd.DataFrame:
        """Concatenate a table from each model, with a `model` column.

        Args:
            of: Returns the table from one model's results.
            by: The column whose equal values are put in neighbouring rows.
            having: Relations that a model must have been tested on to be included.
        """
        own = {name: each for name, each in self.each.items() if having <= each.plan.steps.keys()}
        every = pd.concat([of(each).assign(model=name) for name, each in own.items()])
        order = {name: at for at, name in enumerate(of(self.last)[by].unique())}
        return every.sort_values(by, key=lambda c: c.map(order), kind="stable", ignore_index=True)

    def choose_relation(self) -> str:
        """Draw a selectbox of relations and return the choice, by default the most violated."""
        relations = self.last.relations
        worst = str(relations[RELATION].iloc[relations["violations"].argmax()])
        return choices.select(
            "Relation", "relation", {n: n for n in relations[RELATION]}, worst, width=340
        )


def show_results(workspace: Workspace) -> None:
    """Draw the selection bar, the verdict and the tabs of robustness results."""
    if not (runs := [r for r in workspace.runs.all() if task_named(r.task).is_of_relations]):
        st.info(
            "No model has been checked yet. A relation says how the output must change when the "
            "input does: in a flipped image, the boxes must flip too."
        )
        offer_choosing()
        link("home", "Or open the demo, from Home")
        return
    selection = choose_runs(workspace, runs)
    models = _Models(selection)
    if selection.baseline:
        show_verdict(selection.comparison(), map(selection.name, selection.chosen))
    show_doubts(selection)
    notes = selection.result().notes
    views: dict[str, Callable[[], object]] = {"Relations": partial(_show_relations, models)}
    if models.last.relations["family"].duplicated().any():
        views["Against strength"] = partial(_show_strengths, models)
    views["By slice"] = partial(_show_slices, models)
    if selection.baseline:
        views["Baseline against candidate"] = partial(_show_changes, selection)
    views["Examples"] = partial(_show_examples, models)
    if any(len(each.left_out) for each in models.each.values()):
        views["Left out"] = partial(_show_left_out, models)
    choices.show_tabs(views | {"Notes": partial(show_notes, notes)})


def _show_relations(models: _Models) -> None:
    def counts(found: Robustness) -> pd.DataFrame:
        wrong = found.wrong_both_times or {}
        return found.relations.assign(wrong_both_times=found.relations[RELATION].map(wrong))

    table = models.table(counts)
    show_chart(violations_by, table, RELATION, models.colours)
    optional = {
        "nothing_found": _nothing_found_column(),
        "wavered": tables.count_column("Wavered", "These are not among the violations"),
        "wrong_both_times": tables.count_column(
            "Wrong twice", "Inputs that keep the relation, though both answers are wrong"
        ),
        "left_out": tables.count_column("Left out", "Inputs that are in no count"),
    }
    has_labels = table["wrong_both_times"].notna().any()
    columns = {RELATION: "Relation"} | _rate_columns()
    columns |= {
        name: column
        for name, column in optional.items()
        if table[name].sum() or (name == "wrong_both_times" and has_labels)
    }
    shown = _with_rates_as_text(table)[list(columns)]
    tables.show_table(table, "relations", shown=shown, columns=columns)
    caption = (
        "A kept relation does not show that the answer is right: a model can be wrong in the same "
        "way both times."
    )
    if models.last.outputs.is_drawn:
        caption += (
            " A detection whose score crosses the threshold by moving "
            f"{WAVER:g} or less only wavers."
        )
    st.caption(caption)
    if models.last.outputs.is_drawn:
        with st.expander("What became of the detections"):
            _show_kinds(models)


def _rate_columns() -> dict[str, Any]:
    return {
        "model": "Model",
        "violations": tables.figure_column("Violations"),
        "rate": tables.figure_column("Rate"),
        "interval": tables.figure_column("Likely rate", "With 95% confidence"),
    }


def _nothing_found_column() -> Any:
    return tables.count_column("Empty", "Inputs that keep the relation because nothing was found")


def _with_rates_as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table of violations with their count, rate and interval as they are shown."""

    def interval(row: Any) -> str:
        if not row.samples:
            return ""
        if not row.violations:
            return f"under {percent(row.upper_bound, up=True)}"
        return f"{percent_text(row.low)} to {percent_text(row.high)}"

    rows = list(table.itertuples())
    return table.assign(
        violations=[f"{row.violations:,} of {row.samples:,}" for row in rows],
        rate=table["rate"].map(percent_text, na_action="ignore").fillna(""),
        interval=list(map(interval, rows)),
    )


def _show_kinds(models: _Models) -> None:
    st.caption("Each image counts once, under the gravest thing that happened in it.")
    kinds = models.table(lambda found: found.kinds)
    table = kinds.pivot_table("count", [RELATION, "model"], "result", "sum", 0, sort=False)
    table = table.rename(columns={WAVERED: "only wavered"}).reset_index()
    tables.show_table(table.rename(columns=str.capitalize), "kinds-of-violation")


def _show_strengths(models: _Models) -> None:
    table = models.table(lambda found: found.relations)
    steps = {n: step for each in models.each.values() for n, step in each.plan.steps.items()}
    families = [
        own for _, own in table.groupby("family", sort=False) if own[RELATION].nunique() > 1
    ]
    for at, own in enumerate(families):
        if at % 2 == 0:
            row = st.columns(min(len(families), 2))
        step = steps[own[RELATION].iloc[0]]
        row[at % 2].markdown(f"**{plain(upper_first(step.family))}**")
        with row[at % 2]:
            show_chart(against_strength, own, step.strength_meaning, models.colours)
    tables.offer_download(lambda: pd.concat(families), "strengths")


def _show_slices(models: _Models) -> None:
    run = models.selection.candidate
    offered = models.selection.workspace.datasets.slice_columns(run.dataset, run.dataset_version)
    columns = {n: n for n in sorted(offered, key=offered.__getitem__) if n != RELATION}
    if columns:
        with st.container(horizontal=True):
            relation = models.choose_relation()
            column = choices.select("Slice by", "by", columns, next(iter(columns)), width=260)
        table = models.table(lambda found: found.slices_by(column, relation), "slice", {relation})
        drawn = table[table["slice"].isin(table["slice"].unique()[:_MOST_DRAWN])]
        show_chart(violations_by, drawn, "slice", models.colours)
        names = {"slice": "Slice"} | _rate_columns()
        if table["nothing_found"].any():
            names["nothing_found"] = _nothing_found_column()
        shown = _with_rates_as_text(table)[list(names)]
        tables.show_table(table, "violations-by-slice", shown=shown, columns=names)
    else:
        st.caption("These inputs have no metadata to slice by.")
    link("slices", "Search for the slices with the most violations", tab="discover")


def _show_changes(selection: Selection) -> None:
    st.caption("Consistency is the share of variants that keep their relation.")
    comparison = selection.comparison()
    is_sliced = (RELATION,) in comparison.rules.slice_by
    slices = comparison.slices if is_sliced else comparison.slices_by([RELATION])
    show_changes(selection, slices, selection.primary, decides=is_sliced, unsaid=f"{RELATION} = ")
    link("compare", "Decide, or download the report")


def _show_examples(models: _Models) -> None:
    selection = models.selection
    with st.container(horizontal=True, vertical_alignment="bottom"):
        relation = models.choose_relation()
        gallery = gallery_of(selection.result(), OneOf(RELATION, [relation]))
        counts = gallery.items["kind"].value_counts()
        kinds = {choices.url_name(kind): kind for kind in _KINDS if kind in gallery.kinds}
        labels = {name: f"{_KINDS[kind]} ({counts[kind]:,})" for name, kind in kinds.items()}
        filled = max(kinds, key=lambda name: counts[kinds[name]] > 0)
        kind = kinds[choices.segments("Show", "show", labels, filled)]
    if (items := gallery.items[gallery.items["kind"] == kind]).empty:
        st.info("There is nothing of this kind here.")
    else:
        show_cards(
            Viewer(selection, gallery, selection.chosen), items, kind, f"{id(gallery)}-{kind}"
        )


_KINDS = {
    "Failed": "Violated",
    "Broken": "Only the candidate violates",
    "Both fail": "Both",
    "Fixed": "Only the baseline",
    "Both pass": "Neither",
    "Passed": "Kept",
}


def _show_left_out(models: _Models) -> None:
    table = pd.concat([each.left_out.assign(model=name) for name, each in models.each.items()])
    st.caption(
        f"{counted(table[INPUT].nunique(), 'input')}. What is left out never counts as kept."
    )
    table = table.replace({RELATION: {"": "(all)"}})[["model", INPUT, RELATION, "reason"]]
    tables.show_table(table.rename(columns=str.capitalize), "left-out")
