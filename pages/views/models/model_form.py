"""The fields of a model, for registering and for editing one."""

from typing import Any

import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import ModelRecord
from slicewise.core.phrases import quoted
from slicewise.pages.widgets.editing import as_opened
from slicewise.pages.widgets.files import clear_form, form_key
from slicewise.pages.widgets.text import announce
from slicewise.workspace import Workspace


def edit_model(workspace: Workspace, model: ModelRecord) -> None:
    """Draw a model's form, and save the fields that were changed in it and no others."""
    form = form_key("model")
    opened = as_opened(model, form, consequence="Saving changes only the fields that you change.")
    assert opened is not None
    if fields := model_form(f"{form}-{model.id}", "Save changes", opened):
        changed = {name: value for name, value in fields.items() if value != getattr(opened, name)}
        saved = workspace.models.edit(model.name, **changed)
        clear_form("model")
        announce(f"Saved {saved.name}.")


def model_form(key: str, button: str, model: ModelRecord | None = None) -> dict[str, Any] | None:
    """Draw the form for a model's name, description, threshold and metadata.

    Args:
        key: The form's key.
        button: The label of the submit button.
        model: The model to fill the form with, if one is being edited.

    Returns:
        The fields by name if the button was just pressed, and otherwise None.

    Raises:
        SlicewiseError: If a line of metadata is malformed or repeats a name.
    """
    earlier = dict(model.metadata) if model else {}
    with st.form(key, border=False, enter_to_submit=False):
        left, right = st.columns(2)
        name = left.text_input("Name", model.name if model else "")
        description = left.text_input("Description", model.description if model else "")
        threshold = left.number_input(
            "Deployed threshold",
            value=model.threshold if model else None,
            step=0.05,
            format="%g",
            placeholder="Optional",
            help="The score from which a detection, or a positive, counts in production.",
        )
        lines = right.text_area(
            "Metadata",
            metadata_text(earlier, "\n"),
            placeholder="architecture = ResNet-50\ncommit = 4f2a91c",
            help="Anything worth knowing, as one `name = value` a line.",
            height="stretch",
        )
        if not st.form_submit_button(button, type="primary"):
            return None
    metadata = _parsed(lines, earlier)
    return {"name": name, "description": description, "threshold": threshold, "metadata": metadata}


def metadata_text(metadata: dict[str, Any], separator: str) -> str:
    """Return metadata as `name = value` entries, joined by `separator`."""
    return separator.join(_line(name, value) for name, value in metadata.items())


def _line(name: str, value: Any) -> str:
    return " ".join(f"{name} = {value}".split())


def _parsed(text: str, earlier: dict[str, Any]) -> dict[str, Any]:
    """Parse lines of `name = value` into metadata."""
    # A line that was not touched keeps its value as it was, which may be a number or a list.
    untouched = {_line(name, value): (name, value) for name, value in earlier.items()}
    metadata = {}
    for line in filter(None, map(str.strip, text.splitlines())):
        name, sign, value = (part.strip() for part in line.partition("="))
        if line not in untouched and not (name and sign):
            raise SlicewiseError(f"The metadata line {quoted(line)} must read 'name = value'.")
        name, value = untouched.get(line, (name, value))
        if name in metadata:
            raise SlicewiseError(f"The metadata names {quoted(name)} twice. Keep one line.")
        metadata[name] = value
    return metadata
