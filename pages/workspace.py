"""The Workspace screen: export, import, delete, and check the stored data."""

from functools import partial

from slicewise.pages.views.workspace.upkeep import (
    offer_deleting,
    offer_export_import,
    show_health,
    show_state,
)
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import errors_shown, heading

heading("Workspace", "Move data to another workspace, delete it, or check it for damage.")
workspace = current_workspace()
views = {"Export and import": offer_export_import, "Delete": offer_deleting, "Check": show_health}
with errors_shown():
    show_state(workspace)
with errors_shown():
    choices.show_tabs({name: partial(show, workspace) for name, show in views.items()})
