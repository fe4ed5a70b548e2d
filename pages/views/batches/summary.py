"""The views of the Batches screen: the verdict, the inputs, tuning and bit accuracy."""

import pandas as pd
import streamlit as st

from slicewise.charts.tuning import against_setting
from slicewise.core.analysis.scoring.wording import signed_text, value_text
from slicewise.core.batches.batch import keyed, varying
from slicewise.core.batches.input_changes import IDENTICAL, bit_accuracy, by_setting, changes
from slicewise.core.phrases import counted
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.batch_choice import Chosen
from slicewise.pages.widgets.navigation import page
from slicewise.pages.widgets.selection import show_runs_next
from slicewise.pages.widgets.tables import figure_column, offer_download, show_table
from slicewise.pages.widgets.text import errors_shown, plain
from slicewise.pages.widgets.verdict import show_verdict

_MOST_TEXT_COLUMNS = 6


def show_batch_verdict(chosen: Chosen) -> None:
    """Draw the verdict on a batch against its reference, and warn of any runs that failed."""
    batch, reference, theirs = chosen.batch, chosen.reference, chosen.reference_record
    finished = [
        {k for k, o in keyed(b.outputs).items() if o.finished} for b in (batch, reference) if b
    ]
    if reference is None or theirs is None:
        st.info("Choose a reference above to see what changed.")
    elif not set.intersection(*finished):
        st.info("The two have no run in common, so there is no verdict.")
    else:
        with errors_shown():
            comparison = chosen.workspace.batches.compare(reference, batch)
            names = [each.run.model for each in (theirs, chosen.record)]
            if names[0] == names[1]:
                names = [each.name for each in (reference, batch)]
            show_verdict(comparison, names)
    if failed := sum(each.failure is not None for each in batch.outputs):
        st.warning(f"{failed:,} of {counted(len(batch.outputs), 'run')} failed.")


def show_inputs(chosen: Chosen) -> None:
    """Draw a table of each input's status and metric against the reference, worst first."""
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        chosen.offer_metric()
        st.button(
            "See the worst one's files",
            icon=":material/image:",
            type="tertiary",
            on_click=_open_files,
        )
        _offer_compare(chosen)
    metric, outputs = chosen.metric, keyed(chosen.batch.outputs)
    table = changes(chosen.reference, chosen.batch, metric)
    shown = table[["input", "status"]].rename(columns=str.capitalize)
    if metric is not None:
        sides = {"reference": "Reference", "value": "This batch"}
        for side in ["value"] if chosen.reference is None else list(sides):
            shown[sides[side]] = [value_text(each, metric) for each in table[side]]
        if chosen.reference:
            shown["Change"] = [signed_text(each, metric) for each in table["change"]]
    for name, title in (("missed", "Targets missed"), ("failure", "Failure")):
        if table[name].any():
            shown[title] = table[name]
    returned = pd.DataFrame([outputs[key].metrics for key in table["input"]], dtype=object)
    texts = [n for n in map(str, returned) if n not in chosen.metrics and n != "is_failed"]
    columns = {name: figure_column() for name in ("Reference", "This batch", "Change")}
    for at, name in enumerate(texts[:_MOST_TEXT_COLUMNS]):
        shown[key := f"text {at}"] = returned[name].fillna("").map(str)
        columns[key] = st.column_config.TextColumn(name)
    whole = table.join(returned.map(str, na_action="ignore").add_prefix("metrics."))
    show_table(whole, "inputs", shown=shown, columns=columns, status="Status")
    st.caption(
        "The worst come first. An input is broken when it misses a target that it used to meet."
    )


def _open_files() -> None:
    """Switch to the tab of output files, on the worst input."""
    choices.change("input", None)
    choices.keep("tab", "output-files")


def _offer_compare(chosen: Chosen) -> None:
    """Draw a button that scores the batches on the dataset's suite and opens Compare."""
    own, theirs, workspace = chosen.record.run, chosen.reference_record, chosen.workspace
    runs = [theirs.run, own] if theirs and theirs.run.dataset == own.dataset else [own]
    if st.button("See its slices, and decide", icon=":material/compare_arrows:", type="tertiary"):
        suite = workspace.suites.get(own.dataset)
        show_runs_next([workspace.runs.rescore(each, suite=suite) for each in runs])
        st.switch_page(page("compare"))


def show_tuning(chosen: Chosen) -> None:
    """Plot the selected metric against a setting that varies between the batch's runs."""
    settings = varying(chosen.batch.outputs)
    labels = {name: name for name in settings}
    with st.container(horizontal=True):
        chosen.offer_metric()
        setting = choices.select("Against", "setting", labels, settings[0], width=260)
    if (metric := chosen.metric) is None:
        st.info("The runs returned no number to plot. Have run() return some.")
        return
    runs = by_setting(chosen.batch, setting, metric.key, settings)
    target = next((each.target for each in chosen.batch.metrics if each.key == metric.key), None)
    st.altair_chart(against_setting(runs, setting, metric, target))
    with st.container(horizontal=True, vertical_alignment="center"):
        offer_download(lambda: runs, "tuning")
        lacking = int(runs["value"].isna().sum())
        caption = "A thick line is the mean over inputs, and a faint one is one input."
        if lacking:
            runs_lacking = counted(lacking, "run")
            caption += f" {runs_lacking} gave no value, so the means differ in their inputs."
        st.caption(caption)


def show_bit_accuracy(chosen: Chosen) -> None:
    """Show which output files are identical to the reference's. A reference must be selected."""
    assert chosen.reference is not None
    table = bit_accuracy(chosen.reference, chosen.batch)
    wrong = table[table["status"] != IDENTICAL]
    if table.empty:
        st.info("There is no output file to compare.")
        return
    if wrong.empty:
        st.success(
            f"Bit-accurate, in {counted(len(table), 'file')}.", icon=":material/check_circle:"
        )
    else:
        inputs = counted(len(chosen.batch.outputs), "input")
        st.error(
            f"Not bit-accurate, on {wrong['input'].nunique():,} of {inputs}.",
            icon=":material/cancel:",
        )
    show_table(table, "bit-accuracy", shown=table.rename(columns=str.capitalize), status="Status")
    left_out = ", ".join(["logs", "metrics", *chosen.batch.ignored])
    st.caption(plain(f"Files are compared by their SHA-256. Left out: {left_out}."))
