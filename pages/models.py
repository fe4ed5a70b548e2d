"""The Models screen: register, edit and archive models, and list their uploads and runs."""

import pandas as pd
import streamlit as st

from slicewise.core.phrases import shortened
from slicewise.pages.views.models.model_form import edit_model, metadata_text, model_form
from slicewise.pages.widgets import choices, tables
from slicewise.pages.widgets.files import clear_form, form_key
from slicewise.pages.widgets.navigation import link
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import announce, errors_shown, heading

workspace = current_workspace()
heading("Models", "A model is a name and what you know of it. Slicewise needs only its inferences.")

models = workspace.models.all(archived=True)
runs, uploads = workspace.runs.all(), workspace.models.uploads()
with st.expander("Register a model", expanded=not models, icon=":material/add:"), errors_shown():
    if fields := model_form(form_key("register"), "Register"):
        registered = workspace.models.register(**fields)
        clear_form("register")
        announce(f"Registered {registered.name}. Upload its inferences under Data.")
if not models:
    st.stop()

has_archived = any(model.archived for model in models)
if not (has_archived and choices.toggle("Show archived models", "archived")):
    models = [model for model in models if not model.archived]
released = [
    d.candidate
    for each in workspace.datasets.all()
    if (d := workspace.decisions.production(each.name))
]
rows = [
    {
        "Model": f"{model.name} (archived)" if model.archived else model.name,
        "In production on": ", ".join(r.dataset for r in released if r.model == model.name) or None,
        "Runs": sum(run.model == model.name for run in runs),
        "Tags": ", ".join(model.tags) or None,
        "Description": model.description,
        "Metadata": metadata_text(dict(model.metadata), "; "),
        "Threshold": model.threshold,
    }
    for model in models
]
if not rows:
    st.info("Every model is archived. Show them to restore one, or register another.")
    st.stop()
listing = pd.DataFrame(rows).dropna(axis=1, how="all")
# The download and the form below have the whole texts.
brief = listing.assign(
    Description=[shortened(model.description, 90) for model in models],
    Metadata=[
        metadata_text({name: shortened(value, 16) for name, value in model.metadata.items()}, "; ")
        for model in models
    ],
)
tables.show_table(listing, "models", shown=brief)

if "choice-model" not in st.session_state:  # the screen has just been opened
    clear_form("model")
by_id = {str(model.id): model for model in models}
with st.container(border=True):
    labels = {key: model.name for key, model in by_id.items()}
    model = by_id[choices.select("Model", "model", labels, list(by_id)[-1], width=420)]
    details, inferences, its_runs = choices.tabs(["Edit", "Inferences", "Runs"])
    with details, errors_shown():
        edit_model(workspace, model)
        verb, icon = ("Restore", "unarchive") if model.archived else ("Archive", "archive")
        # With the model's id in its key, a second click cannot reach the model that is shown next.
        kept = "Its inferences and runs are kept."
        if st.button(verb, f"{verb}-{model.id}", help=kept, icon=f":material/{icon}:"):
            workspace.models.archive(model.name, not model.archived)
            clear_form("model")
            announce(f"{verb}d {model.name}.")
    with inferences:
        own = uploads[uploads["model"] == model.name].drop(columns="model")
        if len(own):
            names = {name: name.capitalize() for name in own.columns}
            tables.show_table(
                own, "uploads", columns=names | {"created_at": tables.time_column("Uploaded")}
            )
        link("data", "Upload inferences")
    with its_runs:
        made = [
            (r.id, r.dataset, r.suite, r.suite_version, r.created_at)
            for r in runs
            if r.model == model.name
        ]
        if made:
            table = pd.DataFrame(made, columns=["Run", "Dataset", "Suite", "Suite version", "Made"])
            tables.show_table(table, "runs", columns={"Made": tables.time_column("Made")})
        link("runs", "Run it on a suite")
