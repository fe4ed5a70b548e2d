"""The Data screen: upload ground truth, metadata and inferences, and list the datasets."""

import pandas as pd
import streamlit as st

from slicewise.pages.views.data.renaming import offer_renaming
from slicewise.pages.views.data.upload_form import upload_form
from slicewise.pages.widgets import tables
from slicewise.pages.widgets.files import offer_examples
from slicewise.pages.widgets.navigation import link
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import errors_shown, heading

workspace = current_workspace()
heading(
    "Data", "Ground truth, metadata and inferences. You see how each is read before it is stored."
)

with errors_shown():
    upload_form(workspace)
offer_examples()

if datasets := workspace.datasets.all():
    st.subheader("Stored datasets", anchor=False)
    uploads = workspace.models.uploads()
    rows = [
        {
            "Dataset": dataset.name,
            "Task": dataset.task,
            "Version": dataset.version,
            "Samples": dataset.samples,
            "Inferences of": ", ".join(
                uploads["model"][uploads["dataset"] == dataset.name].unique()
            ),
            "Files": ", ".join(dataset.files),
        }
        for dataset in datasets
    ]
    table = pd.DataFrame(rows)
    if any(weights := [workspace.datasets.weighted_by(each.name) or "" for each in datasets]):
        table.insert(4, "Weighted by", weights)
    if any(embedded := [workspace.datasets.has_embeddings(each.name) for each in datasets]):
        table.insert(4, "Embeddings", ["Yes" if each else "" for each in embedded])
    columns = {"Samples": tables.count_column()}
    tables.show_table(table, "datasets", shown=table.drop(columns="Files"), columns=columns)
    offer_renaming(workspace)
    with st.container(horizontal=True):
        link("suites", "Build test suites")
        link("runs", "Run models")
